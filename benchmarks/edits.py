"""Edits source files as a designer would, one number at a time."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

# fsmr reads a file again if its stamp is under 2 seconds old.
TRUSTED_AGE = 2.1


@dataclass(frozen=True)
class Edit:
    """A file's new text, and the value that then appears in a field of one row."""

    path: Path
    text: str
    key: int
    field: str
    value: float

    def save(self) -> None:
        self.path.write_text(self.text, encoding="utf-8")


def edits(files: list[Path], key_field: str, field: str) -> Iterator[Edit]:
    random = Random(1)
    while True:
        path = random.choice(files)
        text = path.read_text(encoding="utf-8")
        (key,) = re.findall(rf"(?m)^{key_field}: (\d+)$", text)
        (old,) = re.findall(rf"(?m)^{field}: (.*)$", text)
        value = round(float(old) + 1, 3)
        yield Edit(path, re.sub(rf"(?m)^{field}: .*$", f"{field}: {value}", text), int(key), field, value)


def system_edits(universe: Path) -> Iterator[Edit]:
    """Each changes a row of the table `systems`."""
    return edits(sorted(universe.rglob("solarsystem.yaml")), "solarSystemID", "security")


def let_age(tree: Path) -> None:
    """Wait until a tree that was just written looks like one that was checked out earlier."""
    newest = max(path.stat().st_ctime for path in tree.rglob("*"))
    time.sleep(max(0, newest + TRUSTED_AGE - time.time()))
