"""What a layout writes a record into: rows of cells that no file has yet, and the columns that they lack."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from fsmr.formats.sheets.headers import Column, loosely
from fsmr.formats.sheets.sheet import Block

Steps = tuple[Any, ...]  # those of a column's name
Name = tuple[str, ...]  # a column's, on each of the header's lines
_STEP = re.compile(r"[^.:\[\]\n\s](?:[^.:\[\]\n]*[^.:\[\]\n\s])?")


class Row:
    """A record's first row has its others `below` it. One that is new has no line."""

    def __init__(
        self, line: int | None, cells: Sequence[Any], neighbours: Callable[[int], Sequence[Any]]
    ) -> None:
        self.line, self._old = line, cells
        self.cells: dict[int, Any] = defaultdict(str, enumerate(cells))
        self.neighbours = neighbours  # gives some cells of a column
        self.below: list[Row] = []

    def changed_cells(self) -> dict[int, Any]:
        return {
            index: cell
            for index, cell in self.cells.items()
            if cell != (old := self._old[index] if index < len(self._old) else "")
            or (type(cell) is bool) != (type(old) is bool)
        }

    def blank(self) -> "Row":
        return Row(None, (), self.neighbours)


def block_of(rows: Sequence[Row], width: int) -> Block:
    return Block([row.line or 1 for row in rows], [[row.cells[at] for row in rows] for at in range(width)])


class LacksColumns(Exception):
    """Each of `choices` is some names, which may do. Each name has its type, or the column that has that."""

    def __init__(self, steps: Steps, *choices: Sequence[tuple[Name, str | int]]) -> None:
        super().__init__(".".join(map(str, steps)))
        self.choices = choices

    @classmethod
    def beside(cls, sibling: Column | None, steps: Steps, type_name: str) -> "LacksColumns":
        """One column, whose name starts as that of its sibling does if it can."""
        names: list[Name] = [(".".join(map(str, steps)),)]
        found = list(_STEP.finditer("\n".join(sibling.parts))) if sibling else []
        if len(found) >= len(steps):
            start = found[0].string[: found[len(steps) - 1].start()]
            names.insert(0, tuple(f"{start}{steps[-1]}".split("\n")))
        return cls(steps, *([(name, type_name)] for name in names))


def with_step(column: Column, steps: Steps, new: Any) -> Name:
    """A column's name with the last of some steps replaced. An alias for that step stays."""
    text, old = "\n".join(column.parts), str(steps[-1])
    found = list(_STEP.finditer(text))
    # The name may leave out a `multi_row` list, and a key may have dots of its own.
    for at in sorted(range(len(found)), key=lambda at: (abs(at + 1 - len(steps)), at)):
        if at < len(steps) - 1 and loosely(found[at][0]) == loosely(str(steps[at])):
            continue
        for end in (each.end() for each in found[at:]):
            if loosely(text[found[at].start() : end]).lstrip("0") == loosely(old).lstrip("0"):
                return tuple(f"{text[: found[at].start()]}{new}{text[end:]}".split("\n"))
    return column.parts
