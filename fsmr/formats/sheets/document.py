"""Finds the cell for a path in a sheet's records, and edits those records."""

from bisect import bisect_right
from collections.abc import Collection
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

from fsmr.core.fields import part_at
from fsmr.core.spans import Span
from fsmr.formats.changes import Change, EditError
from fsmr.formats.content import RawFile
from fsmr.formats.documents import Document, Edited
from fsmr.formats.errors import LoadError
from fsmr.formats.outline import Extent, Path, item_index
from fsmr.formats.sheets.records import LayOut, SheetRecords, is_workbook

if TYPE_CHECKING:
    from fsmr.formats.sheets.xlsx_writer.package import Worksheet


class SheetDocument(Document):
    """A record's span is its row, and that of any part of it a whole cell."""

    def __init__(self, file: RawFile, lay_out: LayOut) -> None:
        super().__init__(file)
        self._records = SheetRecords(file, lay_out)

    def value_at(self, path: Path) -> Any:
        if not path:
            return self.data
        number = item_index(path, len(self._records))
        return None if number is None else part_at(self._records.value(number), path[1:])

    def cell_at(self, offset: int) -> tuple[int | None, tuple[Any, ...], Span] | None:
        """Of a text: the record that has a cell, or None in the header; its column's field; and its span.

        This finds a blank cell too, and reads no other record.
        """
        records, position = self._records, self.text.position(offset)
        numbers: Any = range(len(records))
        if "transpose" not in self.file.options:
            after = bisect_right(
                numbers, position[0], key=lambda each: (self._span((each,), "entry") or [0])[0]
            )
            numbers = numbers[max(after - 1, 0) : after]
        for grid, layout in records.sheets:
            lines: list[tuple[int | None, int]] = [(None, row.line) for row in grid.header]
            lines += [(number, line) for number in numbers for line in records.rows(number).lines]
            for (number, line), index in product(lines, sorted(layout.indexes)):
                span = grid.sheet.span(line, index)
                if span[:2] <= position <= span[2:4]:
                    fields = (each.steps for each in layout.named_parts(()) if index in each.indexes)
                    return number, max(map(tuple, fields), key=len, default=()), span
        return None

    def has_column(self, field: str) -> bool:
        """In each of its sheets."""
        layouts = (layout for _, layout in self._records.sheets)
        found = [any(part.steps == (field,) for part in each.named_parts(())) for each in layouts]
        return bool(found) and all(found)

    def has_formula(self, path: Path) -> bool:
        if not (is_workbook(self.file) and (span := self._span(path, "value")) and span.column):
            return False
        grid, *_ = self._records.place(path[0])
        sheet = self._worksheets.get(grid.sheet.name)
        return bool(sheet and sheet.is_computed(span.line, span.column - 1))

    @cached_property
    def _worksheets(self) -> "dict[str, Worksheet]":
        from fsmr.formats.sheets.xlsx_writer.writer import worksheets

        return worksheets(self.file.content)

    def rename_columns(self, owners: Collection[str], old: str, new: str) -> Edited:
        """Renames a field or a member of some declared types in the header. This is not read back."""
        from fsmr.formats.sheets.editing import RecordsEditor

        return RecordsEditor(self._records).with_columns_renamed(owners, old, new)

    def _made(self, changes: list[Change], *_: Any) -> Edited:
        from fsmr.formats.sheets.editing import RecordsEditor

        try:
            return RecordsEditor(self._records).edited(changes)
        except LoadError:  # in rows that had not been read yet
            raise EditError("the file does not parse", (each.path for each in changes)) from None

    def _span(self, path: Path, extent: Extent) -> Span | None:
        if (number := item_index(path, len(self._records))) is None:
            grids = (grid for grid, _ in self._records.sheets)
            return next((grid.sheet.span(max(grid.header[0].line, 1), 0) for grid in grids), None)
        grid, line, index = self._records.cell(number, path[1:])
        return grid.sheet.span(line, index)
