"""Changes to the cells, lines and columns of a file's sheets.

Each is addressed in the file as it is now, whatever other changes go with it. Lines count from 1 and columns'
indexes from 0, as the file has them: not turned. `sheet` is a worksheet's name, and "" in delimited text.
"""

from bisect import insort
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from operator import attrgetter
from typing import Any

from fsmr.formats.sheets.cells import DateText, as_text, iso_text, moment_of, stored

Plain = str | int | float | bool | date | time | timedelta | None  # None and "" are an empty cell


@dataclass(frozen=True)
class SetCell:
    sheet: str
    line: int
    index: int
    value: Plain


@dataclass(frozen=True, eq=False)
class InsertColumn:
    """It goes after the column at `index`, or before it, and looks like it. `cells` are by line."""

    sheet: str
    index: int
    cells: Mapping[int, Plain]
    before: bool = False


@dataclass(frozen=True, eq=False)
class InsertLine:
    """It goes after `line`, or before it, and looks like it. `cells` are by index, or by new column."""

    sheet: str
    line: int
    cells: Mapping[int, Plain] | Mapping[int | InsertColumn, Plain]
    before: bool = False


@dataclass(frozen=True)
class DeleteLine:
    sheet: str
    line: int


@dataclass(frozen=True)
class DeleteColumn:
    sheet: str
    index: int


CellChange = SetCell | InsertLine | DeleteLine | InsertColumn | DeleteColumn


@dataclass
class SheetChanges:
    """Those of one sheet. New lines and columns are listed under the old one that they will precede."""

    cells: dict[int, dict[int, Plain]] = field(default_factory=dict)
    new_lines: dict[int, list[InsertLine]] = field(default_factory=dict)
    new_columns: dict[int, list[InsertColumn]] = field(default_factory=dict)
    deleted_lines: set[int] = field(default_factory=set)
    deleted_columns: set[int] = field(default_factory=set)

    @property
    def moves_columns(self) -> bool:
        return bool(self.new_columns or self.deleted_columns)

    @property
    def added_lines(self) -> list[InsertLine]:
        return [each for some in self.new_lines.values() for each in some]

    @property
    def added_columns(self) -> list[InsertColumn]:
        return [each for some in self.new_columns.values() for each in some]

    def columns(self, width: int) -> list[int | InsertColumn]:
        """What becomes of the first columns, with the new ones among and just after them."""
        columns: list[int | InsertColumn] = []
        for index in range(width + 1):
            columns += self.new_columns.get(index, ())
            if index < width and index not in self.deleted_columns:
                columns.append(index)
        return columns

    def values(self, line: int | InsertLine) -> dict[int | InsertColumn, Plain]:
        """The new values of a line, by column."""
        if isinstance(line, InsertLine):
            return dict(line.cells.items())
        new = (column for column in self.added_columns if line in column.cells)
        return {column: column.cells[line] for column in new} | dict(self.cells.get(line, {}).items())


def by_sheet(changes: Iterable[CellChange]) -> dict[str, SheetChanges]:
    """What is inserted at one place keeps its order. Of two values for a cell, the later holds."""
    sheets: dict[str, SheetChanges] = {}
    side = attrgetter("before")  # each stays beside the one that it looks like
    for change in changes:
        sheet = sheets.get(change.sheet) or sheets.setdefault(change.sheet, SheetChanges())
        match change:
            case SetCell():
                sheet.cells.setdefault(change.line, {})[change.index] = change.value
            case InsertLine():
                insort(sheet.new_lines.setdefault(change.line + (not change.before), []), change, key=side)
            case InsertColumn():
                insort(sheet.new_columns.setdefault(change.index + (not change.before), []), change, key=side)
            case DeleteLine():
                sheet.deleted_lines.add(change.line)
            case DeleteColumn():
                sheet.deleted_columns.add(change.index)
    return sheets


def plain_of(cell: Any) -> Plain:
    """What writes a cell that has been read."""
    if type(cell := stored(cell)) is DateText:
        return moment_of(cell)
    return cell if isinstance(cell, int | float) else as_text(cell)


def plain_text(value: Plain) -> str:
    """What delimited text gets for a value. A Speller's text is more like its neighbours'."""
    if isinstance(value, date | time | timedelta):
        return iso_text(value)
    return repr(value).removesuffix(".0") if isinstance(value, float) else as_text(value)


def width_of(values: Mapping[int | InsertColumn, Plain]) -> int:
    """How many old columns a line needs to hold these."""
    filled = (column for column, value in values.items() if value not in (None, ""))
    return max((each + 1 if isinstance(each, int) else each.index + 1 for each in filled), default=0)
