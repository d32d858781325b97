"""Where lines and columns go when others are inserted and deleted, and what a formula then says."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.changes import InsertColumn, InsertLine, SheetChanges
from fsmr.formats.sheets.sheet import Area
from fsmr.formats.sheets.xlsx_writer.formulas import (
    LAST_INDEX,
    LAST_LINE,
    Formula,
    Name,
    Reference,
)
from fsmr.formats.sheets.xlsx_writer.package import Address, Package, Table

BY_HAND = "Make this change in a spreadsheet program."


class Axis:
    """The lines of a sheet, or its columns."""

    def __init__(
        self, inserted: Mapping[int, Sequence[InsertLine | InsertColumn]], deleted: Collection[int], last: int
    ) -> None:
        self._inserted, self.deleted, self._last = inserted, deleted, last
        self._gaps = sorted(deleted)
        self._slots = sorted(slot for slot, some in inserted.items() for _ in some)
        self.first = min(self._slots[:1] + self._gaps[:1], default=last + 1)  # that moves
        self.places = {
            each: self.new(slot) - len(some) + number
            for slot, some in inserted.items()
            for number, each in enumerate(some)
        }

    def __bool__(self) -> bool:
        return self.first <= self._last

    def new(self, old: int) -> int:
        """For a deleted one, where whatever follows it is."""
        return old + bisect_right(self._slots, old) - bisect_left(self._gaps, old)

    def stretch(self, first: int, last: int, grows: bool) -> tuple[int, int]:
        """One that `grows` takes in what is inserted beside its ends in their likeness."""
        start, end = self.new(first), self.new(last) - (last in self.deleted)
        if grows:
            start -= sum(each.before for each in self._inserted.get(first, ()))
            end += sum(not each.before for each in self._inserted.get(last + 1, ()))
        return start, self._last if last == self._last else min(end, self._last)

    def alters(self, first: int, last: int, grows: bool) -> bool:
        """Whether a stretch gains or loses any."""
        start, end = self.stretch(first, last, grows)
        gains = bisect_right(self._slots, first) < bisect_right(self._slots, last)
        loses = bisect_left(self._gaps, first) < bisect_right(self._gaps, last)
        return gains or loses or end - start != last - first


class SheetShift(NamedTuple):
    lines: Axis
    columns: Axis

    def __bool__(self) -> bool:
        return bool(self.lines or self.columns)

    def area(self, old: Area, grows_down: bool = False, grows_across: bool = False) -> Area | None:
        """None if all of it is deleted."""
        top, bottom = self.lines.stretch(old.top, old.bottom, grows_down)
        left, right = self.columns.stretch(old.left, old.right, grows_across)
        return Area(top, left, bottom, right) if top <= bottom and left <= right else None

    def alters(self, old: Area, grows_down: bool = False, grows_across: bool = False) -> bool:
        return self.lines.alters(old.top, old.bottom, grows_down) or self.columns.alters(
            old.left, old.right, grows_across
        )

    def deletes(self, line: int, index: int) -> bool:
        return line in self.lines.deleted or index in self.columns.deleted


class Owner(NamedTuple):
    """Whose formula it is."""

    noun: str
    sheet: str = ""  # that of its references with no prefix
    place: Address | None = None
    # It stands for cells in this direction from its own, so its relative references need not stay.
    copy: tuple[int, int] | None = None
    grows: bool = False  # its ranges do
    is_name: bool = False  # its relative references count from wherever it is used, and stay


class Shift:
    """That of the whole workbook."""

    def __init__(self, package: Package, changes: Mapping[str, SheetChanges]) -> None:
        self._package = package
        self.sheets = {}
        for name in package.sheets:
            each = changes.get(name) or SheetChanges()
            lines = Axis(each.new_lines, each.deleted_lines, LAST_LINE)
            self.sheets[name] = SheetShift(lines, Axis(each.new_columns, each.deleted_columns, LAST_INDEX))
        # For each table, the columns whose header is set or deleted: the new name or None, by the old one.
        self.headers: dict[str, dict[str, str | None]] = {}
        for table in package.tables.values():
            if table.sheet in changes and (headers := _headers(table, changes[table.sheet])):
                self.headers[table.name] = headers
        self.moves_cells = any(self.sheets.values())

    def __bool__(self) -> bool:
        return self.moves_cells or bool(self.headers)

    def place(self, old: Address) -> Address:
        lines, columns = self.sheets[old.sheet]
        return Address(old.sheet, lines.new(old.line), columns.new(old.column))

    def formula(self, old: Formula, owner: Owner) -> Formula:
        """Raises LoadError if something that it refers to is deleted."""

        def moved(part: str | Reference | Name) -> str | Reference | Name:
            if isinstance(part, Reference):
                return self._reference(part, owner)
            return self._name(part, owner) if isinstance(part, Name) else part

        return Formula(tuple(map(moved, old.parts)), old.functions)

    def alters(self, sheet: str, reference: Reference, owner: Owner) -> bool:
        """Whether a reference gains or loses cells."""
        if not (shift := self.sheets[sheet]):
            return False
        return shift.alters(reference.area, self._grows(sheet, reference, owner), reference.marks[1] is None)

    def _grows(self, sheet: str, reference: Reference, owner: Owner) -> bool:
        """Whether a line added at its end joins a range: if it is a table's rows, or just above its total."""
        area, place = reference.area, owner.place
        if owner.grows or reference.marks[0] is None:
            return True
        if not reference.is_range:
            return False
        if place and place[:2] == (sheet, area.bottom + 1) and area.left <= place.column <= area.right:
            return True
        # A running total in a table's last row is no range of all its rows.
        return reference.marks[0] == reference.marks[2] and any(
            table.sheet == sheet
            and table.data.holds(area.bottom, area.left)
            and table.data.bottom == area.bottom
            and area.top in (table.area.top, table.data.top)
            and not (place and place.sheet == sheet and table.data.holds(place.line, place.column))
            for table in self._package.tables.values()
        )

    def _reference(self, old: Reference, owner: Owner) -> Reference:
        sheets = self._package.sheets_named(old.prefix, owner.sheet)
        areas = {self._area(sheet, old, owner) for sheet in sheets}
        if len(areas) > 1:
            message = f"{owner.noun} refers to {old}, which would move in only some of those sheets"
            raise self._error(message, next(filter(self.sheets.get, sheets)), old.area)
        new = Reference(old.prefix, areas.pop(), old.marks, old.is_range) if areas else old
        return new.copied(*owner.copy) if owner.copy else new

    def _area(self, sheet: str, reference: Reference, owner: Owner) -> Area:
        old, marks = reference.area, reference.marks
        if not (shift := self.sheets[sheet]):
            return old
        top, bottom = shift.lines.stretch(old.top, old.bottom, self._grows(sheet, reference, owner))
        left, right = shift.columns.stretch(old.left, old.right, owner.grows or marks[1] is None)
        if owner.copy:
            if marks[2] == "" and (bottom < top or marks[0] == "$"):
                bottom = shift.lines.new(old.bottom)
            right = left if marks[3] == "" and right < left else right
        if owner.is_name and "" in marks:
            sides = zip(marks, old, (top, left, bottom, right), strict=True)
            return Area(*(kept if mark == "" else moved for mark, kept, moved in sides))
        if bottom < top or right < left:
            raise self._error(f"this cannot be deleted: {owner.noun} refers to {reference}", sheet, old)
        return Area(top, left, bottom, right)

    def _name(self, old: Name, owner: Owner) -> Name:
        table = self._package.table_named(old.name, owner.place) if old.brackets else None
        if not table or not (headers := self.headers.get(table.name)):
            return old
        if any(headers.get(column, column) is None for column in old.columns):
            raise self._error(
                f"a column cannot be deleted: {owner.noun} refers to {old}", table.sheet, table.area
            )
        return old.with_columns(headers.get)

    def _error(self, message: str, sheet: str, area: Area) -> LoadError:
        return self._package.sheets[sheet].error(message, area.top, area.left, BY_HAND)


def _headers(table: Table, changes: SheetChanges) -> dict[str, str | None]:
    cells = changes.cells.get(table.area.top, {}) if table.area.top < table.data.top else {}
    return {
        name.casefold(): None if index in changes.deleted_columns else str(cells[index])
        for index, name in enumerate(table.columns, table.area.left)
        if index in cells or index in changes.deleted_columns
    }
