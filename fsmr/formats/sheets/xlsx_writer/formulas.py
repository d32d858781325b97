"""A formula, as far as to know what it refers to."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from fsmr.formats.sheets.sheet import Area, column_index, column_letters

LAST_LINE, LAST_INDEX = 1_048_576, 16_383

_COLUMN, _LINE = r"\$?(?a:[A-Z]{1,2}|[A-W][A-Z]{2}|X[A-E][A-Z]|XF[A-D])", r"\$?[0-9]{1,7}"
_IN_BRACKETS = r"(?>'.|[^\[\]'])"  # atomic, or `*+` after it takes too much before Python 3.11.5
# A token takes all that it has read, even if it is not closed, so nothing is searched again and again.
_TOKEN = re.compile(
    rf"""  "(?>[^"]|"")*+" | \#[A-Z/0]+[!?]?
    | (?P<prefix> (?: '(?>[^']|'')++' | (?:\[[^\[\]]*+\])? [\w.]*+ (?::[\w.]++)? ) ! )?
      (?: (?P<area> {_COLUMN}{_LINE} (?::{_COLUMN}{_LINE})? | {_COLUMN}:{_COLUMN} | {_LINE}:{_LINE} )
          (?![\w.(\[!?\\])
        | (?P<name> [\w.\\?]++ | (?=\[) )
          (?P<brackets> \[ (?> {_IN_BRACKETS} | \[{_IN_BRACKETS}*+\] )*+ \]? )? )
    | '(?>[^']|'')*+'?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CORNER = re.compile(r"(?:(\$?)([A-Za-z]+))?(?:(\$?)([0-9]+))?")
_COLUMN_NAME = re.compile(rf"(?<=[\[@])(?<!'.)(?![#@]){_IN_BRACKETS}+(?=\])")


class Reference(NamedTuple):
    prefix: str  # such as 'My sheet'!
    area: Area
    marks: tuple[str | None, ...]  # for each side of the area: "$", "", or None if it is not written
    is_range: bool

    def __str__(self) -> str:
        area = self.area
        texts = str(area.top), column_letters(area.left), str(area.bottom), column_letters(area.right)
        top, left, bottom, right = (
            "" if mark is None else mark + text for mark, text in zip(self.marks, texts, strict=True)
        )
        return f"{self.prefix}{left}{top}" + f":{right}{bottom}" * self.is_range

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(prefix: str, text: str) -> "Reference":
        start, colon, end = text.partition(":")
        sides: list[int] = []
        marks: list[str | None] = []
        for corner, ends in ((start, (1, 0)), (end or start, (LAST_LINE, LAST_INDEX))):
            if not (found := _CORNER.fullmatch(corner)):
                raise ValueError(f"{text} is no range of cells")
            sides += int(found[4] or ends[0]), column_index(found[2]) if found[2] else ends[1]
            marks += found[3], found[1]
        for low, high in ((0, 2), (1, 3)):
            if sides[low] > sides[high]:
                sides[low], sides[high] = sides[high], sides[low]
                marks[low], marks[high] = marks[high], marks[low]
        return Reference(prefix, Area(*sides), tuple(marks), bool(colon))

    def copied(self, down: int, across: int) -> "Reference":
        """As in a copy of its formula in another cell. Past a sheet's edge, it comes round."""
        top, left, bottom, right = (
            side + step * (mark == "")
            for side, step, mark in zip(self.area, (down, across) * 2, self.marks, strict=True)
        )
        top, bottom = ((line - 1) % LAST_LINE + 1 for line in (top, bottom))
        area = Area(top, left % (LAST_INDEX + 1), bottom, right % (LAST_INDEX + 1))
        return Reference(self.prefix, area, self.marks, self.is_range)


class Name(NamedTuple):
    """A defined name, a function, or a table with some of its columns in brackets."""

    prefix: str
    name: str
    brackets: str

    def __str__(self) -> str:
        return "".join(self)

    @property
    def columns(self) -> list[str]:
        return [_column_name(each) for each in _COLUMN_NAME.findall(self.brackets)]

    @property
    def is_own_line(self) -> bool:
        return self.brackets.startswith("[@") or "[#this row]" in self.brackets.lower()

    def with_columns(self, new_name: Callable[[str], str | None]) -> "Name":
        def spelt(found: re.Match[str]) -> str:
            new = new_name(_column_name(found[0]))
            return found[0] if new is None else re.sub(r"[\[\]#'@]", r"'\g<0>", new)

        return self._replace(brackets=_COLUMN_NAME.sub(spelt, self.brackets))


class Formula(NamedTuple):
    parts: tuple[str | Reference | Name, ...]
    functions: frozenset[str]  # with ":", if that joins anything but two plain cells

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    @classmethod
    def parse(cls, text: str) -> "Formula":
        parts: list[str | Reference | Name] = []
        functions, done = set(), 0
        for token in _TOKEN.finditer(text):
            prefix, area, name, brackets = token.groups("")
            parts.append(between := text[done : token.start()])
            done = token.end()
            if ":" in between:
                functions.add(":")
            if area:
                parts.append(Reference.parse(prefix, area))
            else:
                parts.append(
                    Name(prefix, name, brackets) if brackets or name[:1].strip("0123456789.") else token[0]
                )
                if text.startswith("(", done):
                    functions.add(name.upper().rpartition(".")[2])
        return cls((*parts, text[done:]), frozenset(functions))

    def copied(self, down: int, across: int) -> "Formula":
        parts = (each.copied(down, across) if isinstance(each, Reference) else each for each in self.parts)
        return Formula(tuple(parts), self.functions)


def sheet_named(prefix: str) -> str:
    """The name in a reference's prefix, without its quotes."""
    return prefix[1:-2].replace("''", "'") if prefix.startswith("'") else prefix[:-1]


def area_named(text: str) -> Area:
    return Reference.parse("", text).area


def _column_name(spelt: str) -> str:
    return re.sub("'(.)", r"\1", spelt).casefold()
