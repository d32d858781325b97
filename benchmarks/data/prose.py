"""Invented text: a tree of rule-book records (45 MB at scale 1), and one plain file (120 MB)."""

from itertools import accumulate
from pathlib import Path
from random import Random
from string import ascii_lowercase

RECORDS = 4400
TEXT_BYTES = 120_000_000

# Tags, anchors and aliases are marked by characters that prose is also full of.
MARKUP = ["&amp;", "&Reference[prone]", "Halt!", "*", "<em>", "</em>", "—", "naïve"]

RECORD = """\
_id: {id}
name: {name}
description: >-
  {description}
revised: 2024-05-17
stackable: no
activities:
{activities}_key: '!items!{id}'
"""
ACTIVITY = """\
  - name: {name}
    activation:
      type: action
      value: null
      condition: ''
    range:
      units: ft
      value: '{number}'
    damage:
      dice: {number}
      critical: false
      types:
        - fire
    effects: []
"""


class Language:
    """Words whose frequencies fall with their rank, as in real text."""

    def __init__(self, size: int) -> None:
        self.random = random = Random(1)
        words = ["".join(random.choices(ascii_lowercase, k=random.randint(2, 11))) for _ in range(size)]
        self.words = words[:50] + MARKUP + words[50:]
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def lines(self, count: int) -> list[str]:
        words = self.random.choices(self.words, cum_weights=self.weights, k=10 * count)
        return [" ".join(words[start : start + 10]) for start in range(0, len(words), 10)]


def write_prose(root: Path, scale: float) -> None:
    language = Language(5000)
    for index in range(max(10, round(RECORDS * scale))):
        outer = root / f"pack{index // 200}" / f"chapter{index // 50}"
        inner = outer / f"section{index // 25}"
        if not inner.exists():
            inner.mkdir(parents=True)
            for folder in outer, inner:
                (folder / "_folder.yml").write_text(f"name: {folder.name.title()}\n")
        uses = range(language.random.randint(1, 40))
        record = RECORD.format(
            id=f"id{index:014}",
            name=f"Record {index}",
            description="\n  ".join(language.lines(language.random.randint(5, 140))),
            activities="".join(ACTIVITY.format(name=f"Use {use}", number=use * 5) for use in uses),
        )
        (inner / f"record{index}.yml").write_text(record, encoding="utf-8")


def write_text(path: Path, scale: float) -> None:
    language = Language(max(1000, round(500_000 * scale)))
    with path.open("wb") as file:
        file.write(b"x" * 600 + b" is too long to count\r\n")
        while file.tell() < TEXT_BYTES * scale:
            file.write("\n".join(language.lines(1000)).encode() + b"\n")
