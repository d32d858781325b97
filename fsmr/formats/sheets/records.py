"""Reads a file's sheets into records by a layout, less a last row that is a total."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from operator import attrgetter
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.formats.content import RawFile, lfs_pointer
from fsmr.formats.errors import LoadError, Unfit, shown
from fsmr.formats.sheets.cells import Converter, is_number
from fsmr.formats.sheets.grid import Fits, Grid
from fsmr.formats.sheets.headers import loosely
from fsmr.formats.sheets.layout import OMITTED, Part
from fsmr.formats.sheets.sheet import Block, SheetRow
from fsmr.formats.stretches import Chooser, Earlier, Stretch

LayOut = Callable[[Grid], Part]
_PAGE = 256
_NAMES = frozenset(
    (
        *("total", "totals", "grandtotal", "subtotal", "sum", "sums", "σ", "∑"),  # noqa: RUF001
        *("summe", "gesamt", "gesamtsumme", "insgesamt", "ergebnis", "totaal", "totalt", "summa", "yhteensä"),
        *("somme", "totaux", "suma", "soma", "somma", "totale", "razem", "celkem", "toplam"),
        *("итого", "итог", "всего", "сумма", "합계", "총계"),
        *("合计", "总计", "总和", "小计", "汇总", "合計", "總計", "總和", "小計", "総計", "集計", "計"),
    )
)


class SheetRecords:
    """Where each record of a file is. A record's cells are read only when it is asked for."""

    def __init__(self, file: RawFile, lay_out: LayOut, is_checked: bool = False) -> None:
        """Only if it `is_checked` is a row that may be no data sure to raise LoadError."""
        self.file, self.lay_out = file, lay_out
        self.sheets: list[tuple[Grid, Part]] = []
        self.numbers: list[range] = []  # of each sheet's records
        self._values: dict[int, Any] = {}  # an edit asks for a record as it is planned, and as it is made
        self._pages: dict[tuple[int, int], Block] = {}
        # Of each sheet: its records' lines, if those are known unread, or else their blocks and rows.
        self._places: list[range | list[tuple[Block, int]]] = []
        for grid in grids(file):
            if isinstance(grid, LoadError):
                raise grid
            layout, start = lay_out(grid), len(self)
            places = (not is_checked and grid.plain_lines(layout.indexes)) or [
                (block, row) for block in data_blocks(grid, layout) for row in layout.rows_with_values(block)
            ]
            self.sheets.append((grid, layout))
            self.numbers.append(range(start, start + len(places)))
            self._places.append(places)

    def __len__(self) -> int:
        return self.numbers[-1].stop if self.numbers else 0

    def place(self, number: int) -> tuple[Grid, Part, Block, range]:
        """A block with the record, and its rows there."""
        sheet = bisect_right(self.numbers, number, key=attrgetter("stop"))
        (grid, layout), places = self.sheets[sheet], self._places[sheet]
        at = number - self.numbers[sheet].start
        if isinstance(places, range):
            page, row = divmod(at, _PAGE)
            if (sheet, page) not in self._pages:
                self._pages[sheet, page] = grid.plain_block(places[at - row :][:_PAGE], layout.indexes)
            return grid, layout, self._pages[sheet, page], range(row, row + 1)
        block, start = places[at]
        ends = (row for other, row in places[at + 1 : at + 2] if other is block)
        return grid, layout, block, range(start, next(ends, len(block.lines)))

    def rows(self, number: int) -> Block:
        _, _, block, rows = self.place(number)
        return block.only(rows)

    def value(self, number: int) -> Any:
        if number not in self._values:
            grid, layout, block, rows = self.place(number)
            size = page_size(grid)
            above = rows[0] % size  # records on its page
            page = range(number - above, number - above + size)
            if self._values.keys().isdisjoint(page):
                self._values[number] = layout.read(block.only(rows))[0]
            else:  # a neighbour was asked for too, and a page costs no more than a few records alone
                rows = range(rows[0] - above, len(block.lines))[:size]
                self._values.update(zip(page, layout.read(block.only(rows)), strict=False))
            grid.errors.clear()  # a bad cell is a marker in the value
        return self._values[number]

    def cell(self, number: int, path: Sequence[Any]) -> tuple[Grid, int, int | None]:
        """The line and the column's index of a part of a record."""
        grid, layout, block, rows = self.place(number)
        row, index = (layout.find(path, block, rows[0]) if path else None) or (rows[0], None)
        return grid, block.lines[row], index


def record_blocks(
    file: RawFile,
    lay_out: LayOut,
    errors: list[Diagnostic],
    chooser: Chooser | None = None,
    fits: Fits | None = None,
) -> Iterator[list[Any]]:
    """The records, some thousands at a time. The errors of bad cells are added to `errors`.

    A fault of a whole sheet is raised once the other sheets are read, with all the errors.
    """
    is_refused = False
    for grid in grids(file, fits):
        if isinstance(grid, LoadError):
            errors += grid.diagnostics
            is_refused = True
            continue
        fault = []
        try:
            layout = lay_out(grid)
            context = grid.context
            for block in data_blocks(grid, layout, chooser.earlier(context) if chooser else None):
                if chooser:
                    rows = chooser.choose(context, list(zip(*block.columns, strict=True)), block.stretch)
                    block = block.only(rows) if len(rows) < len(block.lines) else block
                yield [record for record in layout.read(block) if record is not OMITTED]
        except LoadError as error:
            fault = [error.first]
        is_refused = is_refused or grid.is_refused or bool(fault)
        errors += sorted(grid.errors, key=lambda error: (error.line or 0, error.column or 0)) + fault
    if is_refused:
        raise LoadError.of(errors)


def page_size(grid: Grid) -> int:
    """How many records an edit reads at once. Those of several rows might run into each other."""
    return 1 if "multi_row" in grid.options else _PAGE


def is_workbook(file: RawFile) -> bool:
    return file.loader not in ("csv", "tsv")


def data_blocks(grid: Grid, layout: Part, earlier: Earlier | None = None) -> Iterator[Block]:
    read = layout.indexes
    blocks = grid.blocks(read, earlier) if grid.options.get("totals") else without_total(grid, read, earlier)
    if "multi_row" not in grid.options:
        yield from blocks
    elif (whole := Block.joined(blocks)).lines:
        yield whole


def grids(file: RawFile, fits: Fits | None = None) -> Iterator[Grid | LoadError]:
    """Each chosen sheet that is not blank, or why it cannot be read."""
    if not file.content:
        hint = "A save may have failed: restore the file. If it is not wanted, delete it."
        raise LoadError("the file is empty", hint=hint)
    if pointer := lfs_pointer(file):
        raise pointer
    if is_workbook(file):
        from fsmr.formats.sheets.workbook import chosen_grids

        yield from chosen_grids(file, fits)
    else:
        from fsmr.formats.sheets.delimited import DelimitedSheet

        if (grid := Grid(DelimitedSheet(file), file.options)).header:
            yield grid


def without_total(grid: Grid, read: Sequence[int], earlier: Earlier | None = None) -> Iterator[Block]:
    """The grid's blocks. A total is reported to the grid, and left out."""
    is_claimed = False  # Then a block is held back, and no stretch may be kept before it.

    def pass_over(stretch: Stretch) -> bool:
        return bool(earlier and not is_claimed and earlier.pass_over(stretch))

    blocks = grid.blocks(read, earlier and earlier._replace(pass_over=pass_over))
    block = next(blocks, None)
    while block:
        if not (is_claimed := _claims_total(grid, last := block.row(-1))):
            yield block
            block = next(blocks, None)
        elif (following := next(blocks, None)) or not _adds_up(grid, last, read):
            yield block._replace(stretch=None)
            block = following
        else:
            _report(grid, last)
            if len(block.lines) > 1:
                yield block.only(range(len(block.lines) - 1))
            return


def _claims_total(grid: Grid, row: SheetRow) -> bool:
    return any(_is_name(text) or grid.sheet.sums_column(row.line, at) for at, text in enumerate(row.texts()))


def _is_name(text: str) -> bool:
    return loosely(text).rstrip(":\uff1a") in _NAMES


def _adds_up(grid: Grid, last: SheetRow, read: Sequence[int]) -> bool:
    """So few sheets get here that they are read again, rather than all being summed as they are read."""
    above = [row for row in grid.sheet.rows() if grid.header[-1].line < row.line < last.line]
    numeric = [at for at, text in enumerate(last.texts()) if is_number(text)]
    numeric = [at for at in numeric if at in read] or numeric
    again = grid.with_columns(grid.columns, grid.type_names)  # which keeps its errors to itself
    data = {line for block in again.blocks(read) for line in block.lines} if numeric else set()
    # A formula counts the rows that are passed over, unless they are subtotals.
    return bool(numeric) and any(
        all(_is_sum(last, rows, at, Converter({"decimal": mark})) for at in numeric)
        for rows in (above, [row for row in above if row.line in data])
        for mark in grid.options.get("decimal", ".,")
    )


def _is_sum(last: SheetRow, rows: Sequence[SheetRow], at: int, converter: Converter) -> bool:
    terms = list(_numbers((row.cells[at] for row in rows if at < len(row.cells)), converter))
    return bool(terms) and any(
        math.isclose(total, sum(terms), rel_tol=1e-12, abs_tol=1e-9)
        for total in _numbers([last.cells[at]], converter)
    )


def _numbers(cells: Iterable[Any], converter: Converter) -> Iterator[float]:
    for cell in cells:
        with suppress(Unfit):
            yield converter.number(cell)


def _report(grid: Grid, row: SheetRow) -> None:
    texts = row.texts()
    labels = [each for each in grid.columns if texts[each.at] and not is_number(texts[each.at])]
    label = max(labels, key=lambda each: _is_name(texts[each.at]), default=None)
    # A line would name another row once one is added, and in every other sheet.
    entry = f"{{{shown(label.name)}: {shown(texts[label.at])}}}" if label else row.line
    hint = f"To pass over it, add {entry} to `skip_rows`. If it is data, set `totals: true`."
    message = "this row looks like a total: its numbers are the sums of those above"
    grid.report(message, row.line, label.at if label else row.filled()[0], hint)
