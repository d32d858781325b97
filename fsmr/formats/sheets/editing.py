"""Turns changes to a file's records into changes to its cells, lines and columns.

Each changed record is written into a draft of its rows by the sheet's layout, and read back from there.
The work is that of those records, not of the sheet.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic
from fsmr.formats.changes import MISSING, Change, EditError, Reasons, blaming, by_step, changed, plain_changes
from fsmr.formats.content import RawFile
from fsmr.formats.documents import CHANGES_MORE, Edited
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.sheets.cells import DateText, Formatted, as_text, is_blank, is_comment
from fsmr.formats.sheets.changes import (
    CellChange,
    DeleteColumn,
    DeleteLine,
    InsertColumn,
    InsertLine,
    SetCell,
    plain_of,
)
from fsmr.formats.sheets.delimited import DelimitedSheet
from fsmr.formats.sheets.drafts import LacksColumns, Name, Row, block_of, with_step
from fsmr.formats.sheets.grid import Grid
from fsmr.formats.sheets.headers import Column
from fsmr.formats.sheets.layout import OMITTED, NamedPart, Part
from fsmr.formats.sheets.options import listed
from fsmr.formats.sheets.records import SheetRecords, data_blocks, is_workbook, page_size
from fsmr.formats.sheets.sheet import Area, Block
from fsmr.formats.sheets.type_names import spelt_as_in
from fsmr.formats.sheets.writing import write_changes

_NEIGHBOURS = 200  # distinct cells of a column, which show how it is written
_FEW_RECORDS = 2000  # Up to here, reading a file again costs next to nothing.
_MOST_NEW_COLUMNS = 1000
# After another sign, it takes a call or a link to a program. "+5 damage" is common, and runs nothing.
_FORMULA = re.compile(r"\s*+(?:=|[-+@](?:.*\w\(|[^|]*+\|.*!))", re.DOTALL)


class _New(NamedTuple):
    """A line or a column that is inserted beside an old one. Both count from 0, so that they can swap."""

    beside: int
    before: bool
    number: int


class _Draft(NamedTuple):
    """A record as it is to be. One that is removed has no `row`."""

    sheet: "_SheetEditor"
    value: Any
    row: Row | None
    lines: Sequence[int]  # those that it has now
    paths: Sequence[tuple[Any, ...]]  # of its changes

    @property
    def rows(self) -> list[Row]:
        return [self.row, *self.row.below] if self.row else []


class _SheetEditor:
    """One sheet, with its header as it is to be."""

    def __init__(self, records: SheetRecords, grid: Grid, layout: Part, numbers: range) -> None:
        self.old_grid, self.old_layout, self.numbers = grid, layout, numbers
        self._lay_out, self._is_workbook = records.lay_out, is_workbook(records.file)
        self.grid = grid.with_columns(grid.columns, grid.type_names)
        self.layout = self._lay_out(self.grid)
        self._neighbours = cache(self._distinct_cells)
        self._cells: dict[tuple[int | _New, int], Any] = {}  # by line and column's index
        self._new_lines: list[_New] = []
        self._deleted_lines: list[int] = []

    def rows(self, block: Block | None) -> Row:
        if block is None:
            return Row(None, (), self._neighbours)
        first, *below = (Row(*block.row(row), self._neighbours) for row in range(len(block.lines)))
        first.below = below
        return first

    def read(self, block: Block) -> list[Any]:
        values = self.layout.read(block.widened(max(self.layout.indexes) + 1))
        self.grid.errors.clear()
        return [value for value in values if value is not OMITTED]

    def written(self, block: Block | None, old: Any, value: Any) -> Row:
        """A record's rows with a value for the `old`. The header gets the columns that this takes."""
        if not isinstance(value, dict):
            raise EditError("a row is a mapping")
        while True:
            if block and self.has_new_header:
                old = next(iter(self.read(block)), OMITTED)
            try:
                self.layout.change(old, value, row := self.rows(block), ())
                break
            except LacksColumns as lack:
                self._add_columns(lack)
        if not self.layout.is_in(row):
            raise EditError("a row with no value is no record")
        return row

    def misread(self, drafts: Iterable[_Draft]) -> Iterator[_Draft]:
        """Those whose rows would not give their value."""
        own, size = [each for each in drafts if each.sheet is self and each.row], page_size(self.grid)
        for page in (own[start : start + size] for start in range(0, len(own), size)):
            rows = [row for each in page for row in each.rows]
            values = iter(self.layout.read(block_of(rows, max(self.layout.indexes) + 1)))
            self.grid.errors.clear()
            yield from (
                each for each in page if not _gives(self.layout, islice(values, len(each.rows)), each.value)
            )

    def rename(self, parts: Iterable[NamedPart], new: Any) -> list[Column]:
        """The columns, with a new name for some parts."""
        steps = {index: part.steps for part in parts for index in part.indexes}
        return [
            column._replace(parts=with_step(column, steps[column.at], new)) if column.at in steps else column
            for column in self.grid.columns
        ]

    def take_header(
        self, columns: list[Column], types: dict[int, str], kept: Collection[int] | None = None
    ) -> bool:
        """Unless the layout would not read it, or a record other than those `kept` would change."""
        grid, read = self.grid.with_columns(columns, types), {*self.layout.indexes}
        read.update(column.at for column in columns[len(self.grid.columns) :])
        try:
            layout = self._lay_out(grid)
        except LoadError:
            return False
        if not read.issubset(layout.indexes) or (kept is not None and self.others_differ(layout, kept)):
            return False
        self.grid, self.layout = grid, layout
        return True

    def others_differ(self, layout: Part, numbers: Collection[int]) -> bool:
        """Whether a layout reads any record but these in another way than the sheet's own does."""
        pairs = (
            pair
            for block in data_blocks(self.old_grid, self.old_layout)
            for pair in zip(
                self.old_layout.read(block), layout.read(block.widened(max(layout.indexes) + 1)), strict=True
            )
            if pair[0] is not OMITTED
        )
        return any(
            number not in numbers and old != new
            for number, (old, new) in enumerate(pairs, self.numbers.start)
        )

    def place(self, draft: _Draft, line: int, before: bool = False) -> None:
        """Notes a draft's cells and lines. If its first row is new, that goes beside `line`."""
        rows = draft.rows
        kept = {row.line for row in rows}
        for gone in (each for each in draft.lines if each not in kept):
            self._check_moved(gone + 1)
            self._deleted_lines.append(gone)
        for row in rows:
            key: int | _New
            if row.line is None:
                self._check_moved(line + (not before))
                self._new_lines.append(key := _New(line - 1, before, len(self._new_lines)))
            else:
                key = line = row.line
            for index, cell in row.changed_cells().items():
                # Only a workbook can mark a cell as text.
                if not self._is_workbook and isinstance(cell, str) and _FORMULA.match(cell):
                    raise EditError(
                        f"a spreadsheet that opens this file would run {shown(cell)} as a formula"
                    )
                # The file has a merged cell's value only on its first line.
                merged = self.merged.get((key, index))
                self._cells[merged.top if merged else key, index] = cell

    def first_free_line(self) -> int:
        """The last of the header, and of the rows beneath it that describe the columns."""
        line, comment = self.grid.header[-1].line, self.grid.options.get("comment")
        skipped = self.grid.skipped_lines
        comments = {
            row.line
            for row in self.grid.sheet.rows()
            if comment and is_comment(row.cells[row.filled()[0]], comment)
        }
        while line + 1 in skipped or line + 1 in comments:
            line += 1
        return line

    def shared_lines(self) -> set[int]:
        """Those with a merged cell that changes, or that may lose its first line."""
        deleted = set(self._deleted_lines)
        spans = {span for cell, span in self.merged.items() if cell in self._cells or cell[0] in deleted}
        return {line for span in spans for line in range(span.top, span.bottom + 1)}

    def is_local(self) -> bool:
        """Whether the changes can mean nothing for which rows are records, or for how they are cut up."""
        first = self.grid.columns[0].at
        skips = (
            each.values() for each in listed(self.grid.options, "skip_rows") if not isinstance(each, int)
        )
        skipped = {as_text(value).strip() for values in skips for value in values}
        texts = list(map(as_text, self._cells.values()))
        return (
            self.grid.sheet.is_orderly  # or a cell that is written may stand again in another row
            and not self.grid.options.get("transpose")  # a line that grows may leave the others short
            and not (self._new_lines or self._deleted_lines or self.has_new_header or self.shared_lines())
            and all(index != first for _, index in self._cells)
            and all(text.isprintable() and text == text.strip() and text not in skipped for text in texts)
        )

    @property
    def has_new_header(self) -> bool:
        return self.grid.columns != self.old_grid.columns

    @cached_property
    def merged(self) -> dict[tuple[int | _New, int], Area]:
        spans = (
            span for span in self.grid.sheet.merged if span.bottom > span.top > self.grid.header[-1].line
        )
        return {(line, span.left): span for span in spans for line in range(span.top, span.bottom + 1)}

    def changes(self, columns: Sequence[Column]) -> Iterator[CellChange]:
        """As the file has its sheet, which may be on its side."""
        name, is_turned = self.grid.sheet.name, self.grid.options.get("transpose")
        new = columns[len(self.old_grid.columns) :]
        # A new column looks like the last. Where that has a number format, cells are only filled in.
        added = {each.at: _New(self._width - 1, False, each.at) for each in new if not self._ends_in_format}
        lines, indexes = (added.values(), self._new_lines) if is_turned else (self._new_lines, added.values())
        rows: dict[int | _New, dict[Any, Any]] = {each: {} for each in lines}
        new_columns: dict[int | _New, dict[int, Any]] = {each: {} for each in indexes}
        inserted = {each: InsertColumn(name, each.beside, new_columns[each], each.before) for each in indexes}
        yield from inserted.values()
        for (line, index), cell in (self._header_cells(columns) | self._cells).items():
            place = line - 1 if isinstance(line, int) else line, added.get(index, index)
            row, column = reversed(place) if is_turned else place
            value = plain_of(cell)
            if isinstance(row, _New):
                rows[row][inserted[column] if isinstance(column, _New) else column] = value
            elif isinstance(column, _New):
                new_columns[column][row + 1] = value
            else:
                yield SetCell(name, row + 1, column, value)
        yield from (InsertLine(name, each.beside + 1, rows[each], each.before) for each in lines)
        for line in self._deleted_lines:
            yield DeleteColumn(name, line - 1) if is_turned else DeleteLine(name, line)

    def _header_cells(self, columns: Sequence[Column]) -> dict[tuple[int | _New, int], Any]:
        cells: dict[tuple[int | _New, int], Any] = {}
        header, old_names = self.grid.header, {each.at: each.parts for each in self.old_grid.columns}
        for column in (each for each in columns if each.parts != old_names.get(each.at)):
            if not header[0].line:
                raise EditError("the sheet's columns are named by the `header` option, so change that too")
            if column.at not in old_names:
                cells |= {
                    (row.line, column.at): part for row, part in zip(header, column.parts, strict=False)
                }
                if line := self.grid.options.get("type_row"):
                    cells[line, column.at] = self.grid.type_names[column.at]
                continue
            # An upper name is written only over the first of its columns.
            written = [
                (row.line, as_text(row.cells[column.at])) for row in header if column.at in row.filled()
            ]
            for old, new in reversed(list(zip(old_names[column.at], column.parts, strict=False))):
                if written and written[-1][1].strip() == old:
                    line, text = written.pop()
                    cells |= {(line, column.at): text.replace(old, new)} if old != new else {}
        return cells

    def _add_columns(self, lack: LacksColumns) -> None:
        count = len(self.grid.columns) - len(self.old_grid.columns)
        for names in lack.choices if count < _MOST_NEW_COLUMNS else ():
            columns, types = list(self.grid.columns), dict(self.grid.type_names)
            for at, (name, type) in enumerate(names, self._width + count):
                columns.append(Column(at, self._on_header_lines(name), self.grid.header[-1].line, False))
                if types:
                    types[at] = (
                        types.get(type, "") if isinstance(type, int) else spelt_as_in(type, types.values())
                    )
            if names and self.take_header(columns, types):
                return
        raise EditError(f"the sheet has no column for {shown(str(lack))}, and none can be added")

    def _on_header_lines(self, name: Name) -> Name:
        """Without a type, only the header's lines set a name's steps apart."""
        return tuple(name[0].split(".", len(self.grid.header) - 1)) if len(name) == 1 else name

    def _check_moved(self, first: int) -> None:
        if moved := [line for line in self.grid.skipped_lines if line >= first]:
            raise EditError(
                f"this would move line {min(moved)}, which the loader's options name by its number; "
                "`skip_rows` can name a row by its cells, as in {name: Total}"
            )

    @cached_property
    def _width(self) -> int:
        """New columns go to the right of all, so that none takes the place of notes."""
        widths = (len(block.columns) for block in self.grid.sheet.blocks())
        return max(len(self.grid.header[0].cells), *widths, 0)

    @cached_property
    def _ends_in_format(self) -> bool:
        """Whether the last column shows its numbers as dates, percent or the like."""
        index, sheet = self._width - 1, self.grid.sheet
        cells = zip(self._sample.lines, self._sample.widened(index + 1).columns[index], strict=True)
        written = (sheet.as_written(line, index, cell) for line, cell in cells)
        return any(isinstance(cell, DateText | Formatted) for cell in written)

    @cached_property
    def _sample(self) -> Block:
        return Block.joined(islice(self.old_grid.blocks(self.old_layout.indexes), 2))

    def _distinct_cells(self, index: int) -> list[Any]:
        cells = (cell for column in self._sample.columns[index : index + 1] for cell in column)
        return list(islice(dict.fromkeys(cell for cell in cells if not is_blank(cell)), _NEIGHBOURS))


class RecordsEditor:
    """Makes one edit of a file."""

    def __init__(self, records: SheetRecords) -> None:
        self._records = records
        self._sheets = [
            _SheetEditor(records, grid, layout, numbers)
            for (grid, layout), numbers in zip(records.sheets, records.numbers, strict=True)
        ]
        self._drafts: dict[int, _Draft] = {}  # of the old records, by number
        self._added: dict[int, list[_Draft]] = {}  # by the number of the old record that follows

    def edited(self, changes: list[Change]) -> Edited:
        """Raises EditError."""
        old = self._old_values(changes := [each for change in changes for each in self._by_record(change)])
        if not (changes := plain_changes(old, changes)):
            return Edited([], self._records.file.content)
        reasons: Reasons = {}
        self._rename_in_headers([each for each in changes if each.action == "rename"])
        for number, some in sorted(by_step(changes, 0).items()):
            is_new = [each.action == "insert" and len(each.path) == 1 for each in some]
            for change in (each for each, new in zip(some, is_new, strict=True) if new):
                with blaming([change], reasons):
                    self._add(number, change)
            if own := [each for each, new in zip(some, is_new, strict=True) if not new]:
                with blaming(own, reasons):
                    self._change(number, changed(old[number], own, 1), [each.path for each in own])
        drafts = [*self._drafts.values(), *chain.from_iterable(self._added.values())]
        for draft in (each for sheet in self._sheets for each in sheet.misread(drafts)):
            reasons |= {path: CHANGES_MORE for path in draft.paths if path not in reasons}
        if not reasons:
            with blaming(changes, reasons):
                return self._checked()
        raise EditError(reasons)

    def with_columns_renamed(self, owners: Collection[str], old: str, new: str) -> Edited:
        changes: list[CellChange] = []
        for sheet in self._sheets:
            parts = sheet.layout.named_parts(())
            found = (part for part in parts if part.owner.name in owners and part.steps[-1] == old)
            changes += sheet.changes(sheet.rename(found, new))
        return self._written(changes)

    def _by_record(self, change: Change) -> list[Change]:
        """The whole file is set by removing each record and adding the new ones."""
        if change.path or change.action != "set":
            return [change]
        if not isinstance(change.value, list):
            raise EditError("a sheet is a list of rows")
        count = len(self._records)
        removed = [Change("delete", (number,)) for number in range(count)]
        return [*removed, *(Change("insert", (count,), each) for each in change.value)]

    def _old_values(self, changes: list[Change]) -> list[Any]:
        """The file's data, with None for the records that no change reaches."""
        values: list[Any] = [None] * len(self._records)
        for number in {each.path[0] for each in changes if each.path}:
            if number in range(len(values)):
                values[number] = self._records.value(number)
        return values

    def _sheet_of(self, number: int) -> _SheetEditor:
        if not self._sheets:
            raise EditError("the file has no header")
        return next((each for each in self._sheets if number in each.numbers), self._sheets[0])

    def _rename_in_headers(self, renames: list[Change]) -> None:
        """Where a key is a column's name, and each record that has it is to be renamed."""
        numbers: dict[tuple[_SheetEditor, int, tuple[Any, ...], Any], set[int]] = {}
        for _, (number, *path), new in renames:
            if (index := self._records.cell(number, path)[2]) is not None:
                numbers.setdefault((self._sheet_of(number), index, _names(path), new), set()).add(number)
        renamed: dict[tuple[_SheetEditor, tuple[Any, ...], Any], set[int]] = {}
        for (sheet, index, names, new), some in numbers.items():
            for part in sheet.layout.named_parts(()):
                if index in part.indexes and _names(part.steps) == names:
                    renamed.setdefault((sheet, part.steps, new), set()).update(some)
        for (sheet, steps, new), some in sorted(renamed.items(), key=lambda each: -len(each[0][1])):
            parts = (part for part in sheet.layout.named_parts(()) if part.steps == steps)
            sheet.take_header(sheet.rename(parts, new), sheet.grid.type_names, some)

    def _change(self, number: int, value: Any, paths: Sequence[tuple[Any, ...]]) -> None:
        sheet, block = self._sheet_of(number), self._records.rows(number)
        row = None if value is MISSING else sheet.written(block, self._records.value(number), value)
        self._drafts[number] = draft = _Draft(sheet, value, row, block.lines, paths)
        sheet.place(draft, block.lines[0])

    def _add(self, number: int, change: Change) -> None:
        """It goes straight after the record before it, and so above any total."""
        sheet = self._sheet_of(max(number - 1, 0))
        draft = _Draft(sheet, change.value, sheet.written(None, OMITTED, change.value), (), [change.path])
        self._added.setdefault(number, []).append(draft)
        if number:
            sheet.place(draft, self._records.rows(number - 1).lines[-1])
        elif self._records:
            sheet.place(draft, self._records.rows(0).lines[0], before=True)
        else:
            line = sheet.first_free_line()
            sheet.place(draft, line or 1, before=not line)

    def _checked(self) -> Edited:
        for sheet in self._sheets:
            if sheet.has_new_header and sheet.others_differ(sheet.layout, self._drafts):
                raise EditError(f"{CHANGES_MORE}: without a type, each row would get the new column's field")
        edited = self._written([each for sheet in self._sheets for each in sheet.changes(sheet.grid.columns)])
        file = self._records.file._replace(content=edited.content)
        try:
            if len(self._records) <= _FEW_RECORDS or not self._is_local(file):
                self._compare(self._read_back(file))
        except LoadError as error:
            raise EditError(f"{CHANGES_MORE}: {error.first.message}") from None
        return edited

    def _is_local(self, file: RawFile) -> bool:
        """A text's first rows also decide its delimiter, and whether its cells are trimmed."""
        if not all(sheet.is_local() for sheet in self._sheets):
            return False
        texts = () if is_workbook(file) else map(DelimitedSheet, (self._records.file, file))
        return len({(each.delimiter, each.trim) for each in texts}) < 2

    def _read_back(self, file: RawFile) -> SheetRecords:
        """Raises LoadError if it has more rows of a wrong shape, such as short ones, than before."""

        def read(file: RawFile) -> tuple[SheetRecords, list[Diagnostic]]:
            records = SheetRecords(file, self._records.lay_out, is_checked=True)
            return records, [error for grid, _ in records.sheets for error in grid.errors]

        found, errors = read(file)
        if errors and len(errors) > len(read(self._records.file)[1]):
            raise LoadError.of(errors)
        return found

    def _written(self, changes: list[CellChange]) -> Edited:
        try:
            return write_changes(self._records.file, changes)
        except LoadError as error:
            reasons = (": ".join(filter(None, (each.cell, each.message))) for each in error.diagnostics[:5])
            raise EditError("; ".join(reasons)) from None

    def _compare(self, found: SheetRecords) -> None:
        """The new file must have the drafts' cells in their places, and as many other records as before."""
        self._draft_those_that_share_cells()
        drafts: dict[int, _Draft] = {}
        shift = 0
        for number in sorted({*self._added, *self._drafts}):
            for draft in self._added.get(number, ()):
                drafts[number + shift] = draft
                shift += 1
            if number in self._drafts and self._drafts[number].row:
                drafts[number + shift] = self._drafts[number]
            elif number in self._drafts:
                shift -= 1
        names = ([each.parts for each in grid.columns] for grid, _ in found.sheets)
        if len(found) != len(self._records) + shift or list(names) != [
            [each.parts for each in sheet.grid.columns] for sheet in self._sheets
        ]:
            raise EditError(CHANGES_MORE)
        wrong = [draft for number, draft in drafts.items() if not self._holds(found, number, draft)]
        if any(not draft.paths for draft in wrong):
            raise EditError("this cell is merged with those of other rows, which would change too")
        if wrong:
            raise EditError(CHANGES_MORE, (path for draft in wrong for path in draft.paths))

    def _draft_those_that_share_cells(self) -> None:
        for sheet in self._sheets:
            lines = sheet.shared_lines()
            for number in sheet.numbers if lines else ():
                if number not in self._drafts and not lines.isdisjoint(
                    (block := self._records.rows(number)).lines
                ):
                    value = sheet.read(block)[0]
                    self._drafts[number] = _Draft(sheet, value, sheet.rows(block), block.lines, ())

    def _holds(self, found: SheetRecords, number: int, draft: _Draft) -> bool:
        rows, (grid, layout, *_) = draft.rows, found.place(number)
        block = found.rows(number)
        if len(block.lines) != len(rows):
            return False
        # In a workbook, a cell that was not written may have a formula, and so a new value.
        columns = [list(column) for column in block.columns]
        for at, row in enumerate(rows if is_workbook(found.file) else ()):
            for index in set(layout.indexes).difference(row.changed_cells()):
                was_merged = (row.line, index) in draft.sheet.merged
                if not was_merged and (block.lines[at], index) not in grid.merged_cells:
                    columns[index][at] = row.cells[index]
        return _gives(layout, layout.read(Block(block.lines, list(columns))), draft.value)


def _gives(layout: Part, found: Iterable[Any], value: Any) -> bool:
    """`found` is what it reads from each of a record's rows."""
    first, *others = found
    return all(each is OMITTED for each in others) and layout.notation.agrees(value, first)


def _names(path: Sequence[Any]) -> tuple[Any, ...]:
    """Without the places of items, which a header numbers in its own way."""
    return *(step for step in path[:-1] if type(step) is not int), path[-1]
