"""A workbook's sheets, as calamine reads them, and which of them are read."""

import io
import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from itertools import chain, groupby, islice, repeat, starmap, takewhile
from typing import Any, TypeVar

import python_calamine as calamine

from fsmr.core.spans import Span
from fsmr.core.suggest import did_you_mean
from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.sheets.cells import EXACT_INTEGERS, DateText, formula_error, iso_text
from fsmr.formats.sheets.grid import Fits, Grid
from fsmr.formats.sheets.headers import loosely
from fsmr.formats.sheets.inspection import NEGATIVE_TIME, Findings, damaged, open_archive
from fsmr.formats.sheets.number_formats import Formats, formatted, xls_formats
from fsmr.formats.sheets.ods import OdsArchive
from fsmr.formats.sheets.options import listed
from fsmr.formats.sheets.sheet import Area, Block, Sheet, SheetRow, by_column, in_batches, row_span
from fsmr.formats.sheets.xlsx import XlsxArchive, check_extent, negative_cells
from fsmr.formats.sheets.xlsx_stretches import Cut, CutSheet, cut_up
from fsmr.formats.stretches import Earlier

KnownRows = dict[int | None, Any]  # the cells of rows, by a digest of their XML
_T = TypeVar("_T")
_STRETCHES_AHEAD = 2
_OLD_FORMAT = b"\xd0\xcf\x11\xe0"
_HIDDEN_HINT = (
    "Set `hidden_sheets: true` to read hidden sheets too, or `hidden_sheets: false` to pass over them."
)


class Workbook:
    """The content decides between the formats, since people rename files."""

    def __init__(self, file: RawFile) -> None:
        self._content, self._options = file.content, file.options
        self.xlsx: XlsxArchive | None = None
        self._ods: OdsArchive | None = None
        is_old = file.content.startswith(_OLD_FORMAT)
        if is_old and file.loader != "xls":
            hint = "Save it as .xlsx, without a password. The loader `xls` reads the old format."
            raise LoadError("the workbook has a password, or is in the old .xls format", hint=hint)
        if not is_old and not file.content.startswith(b"PK"):
            hint = f"Save it as .{file.loader}. If it is delimited text, read it with the `csv` loader."
            raise LoadError(f"the file is not an {file.loader} workbook", hint=hint)
        with reading():
            if not is_old:
                archive = open_archive(file.content)
                if "content.xml" in archive.namelist():
                    self._ods = OdsArchive(archive)
                else:
                    self.xlsx = XlsxArchive(archive)
            self._book = _opened(file.content)
        self.names = self._book.sheet_names
        sheets = [each for each in self._book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
        self.with_cells = [each.name for each in sheets]
        self.visible = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]

    def sheet(self, name: str) -> Sheet:
        sheet = None
        with suppress(LoadError), reading():  # It reads the styles, which the whole sheet may not need.
            sheet = self._in_stretches(name)
        with reading():
            sheet = sheet or self._whole(name)
        sheet.trim = self._options.get("trim", False)
        return sheet

    def _in_stretches(self, name: str) -> Sheet | None:
        if not self.xlsx or self._options.get("transpose") or not (cut := cut_up(self.xlsx, name)):
            return None
        sheet = LargeWorksheet(name, self.xlsx, cut, partial(self._whole, name))
        # A merged name covers only columns that have values, which the top of this sheet does not tell.
        return sheet if all(area.right < sheet.top_width for area in sheet.merged) else None

    def _whole(self, name: str) -> "Worksheet":
        formats: Callable[[], Formats]
        if xlsx := self.xlsx:
            read = partial(xlsx.read, xlsx.paths[name])
            check_extent(name, xml := read())
            found, may_have_merged = xlsx.inspect(xml), b"mergeCell" in xml
            negative, formats = (lambda: negative_cells(read())), partial(xlsx.formats, read)
            del xml
        elif ods := self._ods:
            found, may_have_merged = ods.findings.get(name, Findings({}, [], {})), False
            negative, formats = set, lambda: ods.formats.get(name, {}).get
        else:
            found, may_have_merged = Findings({}, [], {}), True
            negative, formats = set, partial(xls_formats, self._content, name)
        cells = self._book.get_sheet_by_name(name, load_merged_cells=may_have_merged)
        found.merged.extend(_merged_areas(cells) if may_have_merged else ())
        return Worksheet(cells, found, negative, formats)


class Worksheet(Sheet):
    """`negative` and `formats` cost a second look at the file, and are called only when a cell needs them."""

    def __init__(
        self,
        cells: calamine.CalamineSheet,
        found: Findings,
        negative: Callable[[], set[tuple[int, int]]],
        formats: Callable[[], Formats],
        first_line: int = 1,
    ) -> None:
        super().__init__()
        self.name = cells.name
        self._cells, self._negative, self._formats = cells, cache(negative), cache(reading()(formats))
        self._first_line = first_line
        self.merged, self.sums = found.merged, found.sums
        self._misread: dict[int, dict[int, Any]] = {}
        for (line, index), value in found.misread.items():
            self._misread.setdefault(line, {})[index] = value

    def blocks(self, earlier: Earlier | None = None) -> Iterator[Block]:
        return filter(None, starmap(self._block, in_batches(self._rows(), self._first_line)))

    def block_on(self, lines: range) -> Block | None:
        return self._block(lines, self.rows_on(lines))

    def plain_rows(self, lines: Sequence[int]) -> Iterable[Sequence[Any]]:
        """Of some lines, in order."""
        rows = self.rows_on(range(lines[0], lines[-1] + 1))
        block = self._block(lines, [rows[line - lines[0]] for line in lines])
        return zip(*block.columns, strict=True) if block else [()] * len(lines)

    def _block(self, lines: Sequence[int], rows: list[list[Any]]) -> Block | None:
        """None if the rows are empty."""
        if all(row.count("") == len(row) for row in rows):
            return None
        return Block(lines, [self._plain_column(lines, *each) for each in enumerate(by_column(rows))])

    def span(self, line: int, index: int | None) -> Span:
        return row_span(self.name, line, index, list(map(_plain, *self.rows_on(range(line, line + 1)))))

    def as_written(self, line: int, index: int, cell: Any) -> Any:
        if type(cell) not in (int, float, DateText):
            return super().as_written(line, index, cell)
        code = self._formats()((line, index))
        return formatted(cell, code) if code else cell

    def rows_on(self, lines: range) -> list[list[Any]]:
        """As calamine gives them."""
        rows = self._all_rows[lines.start - self._first_line : lines.stop - self._first_line]
        return rows + [[]] * (len(lines) - len(rows))

    def _rows(self) -> Iterator[list[Any]]:
        rows = _rows_in(self._cells, self._first_line)
        return self._mended(rows) if self._misread else rows

    def _mended(self, rows: Iterator[list[Any]]) -> Iterator[list[Any]]:
        last = max(*self._misread, (self._cells.end or (0, 0))[0] + 1)
        for line, row in zip(range(self._first_line, last + 1), chain(rows, repeat([])), strict=False):
            for index, value in self._misread.get(line, {}).items():
                row = row + [""] * (index + 1 - len(row))
                row[index] = value
            yield row

    @cached_property
    def _all_rows(self) -> list[list[Any]]:
        return list(self._rows())

    def _plain_column(self, lines: Sequence[int], index: int, cells: Sequence[Any]) -> Sequence[Any]:
        with suppress(TypeError):  # No number is larger than their `hypot`, which is quicker than `max`.
            if all(map(float.is_integer, cells)) and math.hypot(*cells) < EXACT_INTEGERS:
                return list(map(float.__trunc__, cells))
        kinds = set(map(type, cells))
        if kinds == {str} and "\r" not in "".join(cells):
            return cells
        if kinds <= {float, str}:  # Most columns repeat a few values.
            return list(map({cell: _plain(cell) for cell in set(cells)}.__getitem__, cells))
        if time in kinds:
            cells = [
                NEGATIVE_TIME if type(cell) is time and (line, index) in self._negative() else cell
                for line, cell in zip(lines, cells, strict=True)
            ]
        return list(map(_plain, cells))


class LargeWorksheet(Sheet):
    """Each stretch of its rows is a small worksheet, parsed when it is wanted. In doubt, the `whole` is."""

    def __init__(
        self, name: str, archive: XlsxArchive, xml: CutSheet, whole: Callable[[], Worksheet]
    ) -> None:
        super().__init__()
        self.name, self._archive, self._xml, self._whole = name, archive, xml, cache(reading()(whole))
        self._kept = cache(self._checked_part)
        if b"mergeCell" in xml.tail:
            self.merged = _merged_areas(self._cells_of(xml.workbook_of(b"", xml.tail), with_merged=True))
        self._all_blocks: list[Block] = []
        lines = xml.usual[0].lines
        self._current = lines, (top := self._kept(xml.usual[0]))
        self.top_width = max(map(len, top.rows_on(lines)))

    def rows(self) -> Iterator[SheetRow]:
        """The search for the header seldom leaves the top, and then costs no look at the rest."""
        lines = self._xml.usual[0].lines
        yield from takewhile(lambda row: row.line < lines.stop, self._part_at(lines.start).rows())
        yield from (row for row in super().rows() if row.line >= lines.stop)

    def blocks(self, earlier: Earlier | None = None) -> Iterator[Block]:
        if self._all_blocks and self.is_orderly:
            return iter(self._all_blocks)
        # All are checked first, since a block that has been given cannot be taken back.
        cuts = list(self._xml.cuts(earlier))
        self.is_orderly &= all(cut.unchanged or self._xml.is_orderly(cut) for cut in cuts)
        return self._parsed_blocks(cuts, earlier) if self.is_orderly else self._whole().blocks()

    def read_beside(self, known: KnownRows) -> None:
        """Reads and keeps all, but parses only the rows that no other version has. It adds those."""
        for cut in self._xml.usual:
            block = self._known_block(cut, known) or self._kept(cut).block_on(cut.lines)
            self._all_blocks += [block.widened(self.top_width)] if block else []
        self._xml.release()

    def _known_block(self, cut: Cut, known: KnownRows) -> Block | None:
        """None unless each row can be read alone."""
        digests, rows = self._xml.by_line(cut)
        if new := [line for line, digest in digests.items() if digest not in known]:
            xml = b"".join(map(rows.__getitem__, new))
            if not (self._xml.is_orderly(cut, xml) and (part := self._part(cut, xml))):
                return None
            known.update(zip(map(digests.__getitem__, new), part.plain_rows(new), strict=True))
        cells = list(map(known.get, map(digests.get, cut.lines), repeat(())))
        return Block(cut.lines, by_column(cells)) if any(cells) else None

    def _parsed_blocks(self, cuts: list[Cut], earlier: Earlier | None) -> Iterator[Block]:
        def parsed(cut: Cut) -> tuple[bytes, Worksheet | None]:
            return (rows := self._xml.rows(cut)), self._part(cut, rows)

        changed = _map_ahead(parsed, [cut for cut in cuts if not cut.unchanged])
        for cut in cuts:
            if earlier and cut.unchanged and earlier.pass_over(cut.unchanged):
                continue
            rows, part = parsed(cut) if cut.unchanged else next(changed)
            self._current = cut.lines, part or self._whole()
            if block := self._current[1].block_on(cut.lines):
                stretch = self._xml.stretch(cut.lines, rows) if earlier and part else None
                yield block._replace(stretch=stretch).widened(self.top_width)

    def span(self, line: int, index: int | None) -> Span:
        return self._part_at(line).span(line, index)

    def as_written(self, line: int, index: int, cell: Any) -> Any:
        return self._part_at(line).as_written(line, index, cell)

    def sums_column(self, line: int, index: int) -> bool:
        return self._part_at(line).sums_column(line, index)

    def filled_lines(self, after: int) -> range | None:
        if any(area.bottom > after for area in self.merged) or not (lines := self._xml.filled_lines(after)):
            return None
        self.is_orderly &= all(map(self._xml.is_orderly, self._xml.usual))
        return lines if self.is_orderly else None

    def block_of(self, lines: range) -> Block:
        runs = ((part, list(some)) for part, some in groupby(lines, self._part_at))
        return Block.joined(
            part.block_on(range(some[0], some[-1] + 1)) or Block(some, []) for part, some in runs
        )

    def _part_at(self, line: int) -> Worksheet:
        if not self.is_orderly:
            return self._whole()
        if line in self._current[0]:
            return self._current[1]
        cuts = self._xml.usual
        return self._kept(cuts[bisect_right(cuts, line, lo=1, key=lambda cut: cut.lines.start) - 1])

    def _checked_part(self, cut: Cut) -> Worksheet:
        self.is_orderly &= self._xml.is_orderly(cut)
        return (self._part(cut, self._xml.rows(cut)) if self.is_orderly else None) or self._whole()

    def _part(self, cut: Cut, rows: bytes) -> Worksheet | None:
        """Of orderly rows. None if they cannot be read alone."""
        try:
            with reading():
                cells, found = self._cells_of(self._xml.workbook_of(rows)), self._archive.inspect(rows)
        except LoadError:
            return None
        negative, formats = partial(negative_cells, rows), partial(self._archive.formats, lambda: rows)
        return Worksheet(cells, found, negative, formats, cut.lines.start)

    def _cells_of(self, content: bytes, with_merged: bool = False) -> calamine.CalamineSheet:
        return _opened(content).get_sheet_by_name(self.name, load_merged_cells=with_merged)


def _map_ahead(parse: Callable[[Cut], _T], cuts: list[Cut]) -> Iterator[_T]:
    """calamine releases the GIL, so threads parse the next stretches while the caller reads one."""
    if len(cuts) <= _STRETCHES_AHEAD:
        yield from map(parse, cuts)
        return
    from concurrent.futures import ThreadPoolExecutor

    # Its threads end when it is dropped. A caller that stops early need not wait for them.
    threads = ThreadPoolExecutor(_STRETCHES_AHEAD)
    futures = (threads.submit(parse, cut) for cut in cuts)
    waiting = deque(islice(futures, _STRETCHES_AHEAD))
    while waiting:
        waiting.extend(islice(futures, 1))
        yield waiting.popleft().result()


def _opened(content: bytes) -> calamine.CalamineWorkbook:
    return calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))


def _merged_areas(cells: calamine.CalamineSheet) -> list[Area]:
    return [Area(start[0] + 1, start[1], end[0] + 1, end[1]) for start, end in cells.merged_cell_ranges]


def _rows_in(cells: calamine.CalamineSheet, first_line: int) -> Iterator[list[Any]]:
    """From column A on. calamine gives the empty rows above the first value, but no column before it."""
    if not (start := cells.start):
        return iter(())
    if first_line == 1:
        rows = _guarded(cells.iter_rows(preserve_errors=True))
    else:
        with reading():
            rows = chain([[]] * (start[0] + 1 - first_line), cells.to_python(preserve_errors=True))
    return ([""] * start[1] + row for row in rows) if start[1] else rows


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < EXACT_INTEGERS else cell
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n")
    if isinstance(cell, date | time | timedelta):
        return iso_text(cell)
    return formula_error(cell.value) if isinstance(cell, calamine.CellError) else cell


def _guarded(rows: Iterator[list[Any]]) -> Iterator[list[Any]]:
    with reading():
        yield from rows


@contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except (LoadError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except calamine.PasswordError:
        raise LoadError("the workbook has a password", hint="Save it without one.") from None
    except BaseException as error:  # A panic in Rust is no Exception.
        raise damaged(error) from None


def chosen_grids(file: RawFile, fits: Fits | None) -> Iterator[Grid | LoadError]:
    """Each chosen sheet that is not blank, or why it cannot be read."""
    choice = _Choice(Workbook(file), file.options, fits)
    if "sheet" in file.options:
        yield from choice.named_grids()
    elif (grid := choice.first_grid()).header:
        yield grid


def chosen_names(book: Workbook, options: Mapping[str, Any]) -> list[str]:
    """The sheets that the options ask for, as far as the workbook has them. None is read."""
    choice, names = _Choice(book, options, None), []
    for wanted in listed(options, "sheet"):
        with suppress(LoadError):
            names += choice.sheets_named(wanted)
    return names if "sheet" in options else (choice.found or book.with_cells)[:1]


class _Choice:
    def __init__(self, book: Workbook, options: Mapping[str, Any], fits: Fits | None) -> None:
        self._book, self._options, self._fits = book, options, fits
        self.found = book.with_cells if options.get("hidden_sheets") else book.visible
        self._hidden = [name for name in book.with_cells if name not in self.found]

    def named_grids(self) -> Iterator[Grid | LoadError]:
        wanted = listed(self._options, "sheet")
        names = dict.fromkeys(name for each in wanted for name in self.sheets_named(each))
        patterns = [each for each in wanted if isinstance(each, str) and each not in self._book.names]
        unread = self._hidden_tables(
            name for name in self._hidden if name not in names and any(fnmatchcase(name, p) for p in patterns)
        )
        for name in names:
            try:
                sheet = self._book.sheet(name)
                # A pattern finds the blank sheets that a new workbook has, too.
                if name not in wanted and next(sheet.rows(), None) is None and len(names) > 1:
                    continue
                grid = Grid(sheet, self._options)
            except LoadError as error:
                if not error.first.cell:
                    error.reword(message=f"sheet {shown(name)}: {error.first.message}")
                yield error
            else:
                if grid.header:
                    yield grid
                    for hidden in self._like(grid, unread):
                        yield _hidden_error(hidden, unread.pop(hidden))

    def first_grid(self) -> Grid:
        book = self._book
        # The first that a person sees: a hidden sheet in front usually feeds drop-down lists.
        first = (self.found or book.with_cells or self.sheets_named(1))[0]
        others = [name for name in book.with_cells if name != first]
        hint = f"If the table is on another sheet ({_quoted(others)}), set the `sheet` option."
        try:
            grid = Grid(book.sheet(first), self._options)
        except LoadError as error:
            if others:
                error.reword(hint=f"{error.first.hint or ''} {hint}".lstrip())
            raise
        if others and len(grid.columns) <= 1 and not _has_rows(grid):
            raise LoadError(f"the first sheet, {shown(first)}, holds no table", hint=hint)
        tables = self._tables(name for name in self.found if name != first)
        if len(grid.columns) == 1 and any(len(_names_of(each)) > 1 for each in tables.values()):
            message = f"the first sheet, {shown(first)}, has one column, so it may be only a cover"
            raise LoadError(message, hint=f"{hint} If this is the table, set `sheet: {shown(first)}`.")
        grid.other_sheets_hint = hint if others else ""
        if alike := self._like(grid, tables):
            hint = f"Set `sheet: [{_quoted([first, *alike])}]` to read them all, or `sheet: {shown(first)}`."
            message = (
                f"sheet {shown(alike[0])} has rows like those of sheet {shown(first)}, but would not be read"
            )
            raise _header_error(tables[alike[0]], message, hint)
        # Such a sheet was the one that is read until it was hidden.
        in_front = self._hidden_tables(book.with_cells[: book.with_cells.index(first)])
        if alike := self._like(grid, in_front):
            raise _hidden_error(alike[0], in_front[alike[0]])
        return grid

    def sheets_named(self, wanted: str | int) -> list[str]:
        book = self._book
        name = (
            book.names[wanted - 1] if isinstance(wanted, int) and wanted <= len(book.names) else str(wanted)
        )
        if name in book.with_cells:
            return [name]
        if name in book.names:
            hint = f"The sheets with cells are {_quoted(book.with_cells)}."
            raise LoadError(
                f"sheet {shown(name)} is a chart, or another kind of sheet with no cells", hint=hint
            )
        if matching := [each for each in self.found if fnmatchcase(each, name)]:
            return matching
        if hidden := [each for each in self._hidden if fnmatchcase(each, name)]:
            hint = f"Show {_quoted(hidden)}, or set `hidden_sheets: true`."
            raise LoadError(f"the workbook has no visible sheet like {shown(wanted)}", hint=hint)
        hint = did_you_mean(name, book.names) or f"Its sheets are {_quoted(book.names)}."
        kind = "visible sheet like" if set(name) & set("*?[") else "sheet"
        raise LoadError(f"the workbook has no {kind} {shown(wanted)}", hint=hint)

    def _tables(self, names: Iterable[str]) -> dict[str, Grid]:
        """Each of these sheets that has rows under a header."""
        tables = {}
        for name in names:
            with suppress(LoadError):  # Then it is no table, or not one that these options fit.
                if _has_rows(grid := Grid(self._book.sheet(name), self._options)):
                    tables[name] = grid
        return tables

    def _hidden_tables(self, names: Iterable[str]) -> dict[str, Grid]:
        """The same for hidden sheets, unless the option has settled what becomes of them."""
        return {} if "hidden_sheets" in self._options else self._tables(names)

    def _like(self, grid: Grid, tables: Mapping[str, Grid]) -> list[str]:
        """The sheets whose rows may belong with this one's."""
        return [
            name
            for name, other in tables.items()
            if _are_alike(_names_of(grid), _names_of(other)) or (self._fits and self._fits(grid, other))
        ]


def _hidden_error(name: str, grid: Grid) -> LoadError:
    return _header_error(grid, f"sheet {shown(name)} is hidden, so its rows would not be read", _HIDDEN_HINT)


def _header_error(grid: Grid, message: str, hint: str) -> LoadError:
    return grid.sheet.error(message, max(grid.header[0].line, 1), None, hint)


def _names_of(grid: Grid) -> set[str]:
    return {loosely(column.name) for column in grid.columns}


def _are_alike(first: set[str], other: set[str]) -> bool:
    """Whether the other header has all of the first one's names, or nearly the same names."""
    return first <= other or 4 * len(first & other) >= 3 * len(first | other)


def _has_rows(grid: Grid) -> bool:
    return bool(grid.header) and any(row.line > grid.header[-1].line for row in grid.sheet.rows())


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names))
