"""The `csv` and `tsv` loaders: which delimiter a file uses, its rows, and where its cells are."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from fsmr.loaders.checkout import conflict_marker
from fsmr.loaders.content import RawFile
from fsmr.loaders.errors import LoadError, shown
from fsmr.loaders.positions import Cursor, Locator, Position
from fsmr.loaders.sheets.grid import Grid
from fsmr.loaders.sheets.headers import SEARCHED_ROWS, CellError, SheetRow, typed_header

# The default refuses a cell over 128 KiB, and the csv module has only this global setting.
csv.field_size_limit(2**31 - 1)

_DELIMITERS = ",;\t|"
_DELIMITER_HINT = 'Name the delimiter with an option such as `delimiter: ";"`.'
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t]*\n?', re.IGNORECASE)
_QUOTE_HINT = 'A cell that starts with a quote must end with one. Inside it, write a quote as "".'


def load(file: RawFile) -> list[dict[str, Any]]:
    # A conflict's markers can pass for a title and short rows.
    if b"<" in file.content and (conflict := conflict_marker(file)):
        raise conflict
    sheet = _Delimited(file)
    try:
        table = sheet.table()
        if not file.options.get("short_rows"):
            _check_widths(table)
        return table.records("," if sheet.delimiter == ";" else ".", sheet.trim, "")
    except CellError as error:
        placed = [
            LoadError.at(sheet.where(each.row, each.index), each.message, each.hint)
            for each in (error, *error.others)
        ]
        raise LoadError.first_of(placed) from None


def locator(file: RawFile) -> Locator:
    sheet = _Delimited(file)
    return sheet.table().locator(sheet.where)


def _check_widths(table: Grid) -> None:
    width = table.columns[-1].position + 1 if table.columns else 0
    for row in table.rows:
        if len(row.cells) < width:
            message = f"the row ends after {len(row.cells)} of the header's {width} columns"
            hint = "Add the missing cells, or set `short_rows: true` to read the last ones as empty."
            raise CellError(message, row, len(row.cells), hint)


class _Delimited:
    def __init__(self, file: RawFile) -> None:
        if file.content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            hint = "Save it as CSV, or as .xlsx for the `xlsx` loader."
            raise LoadError("this is a workbook or an archive, not delimited text", hint=hint)
        self._options = file.options
        self._lines = [line + "\n" for line in file.document().split("\n")]
        declared = _SEP_LINE.fullmatch(self._lines[0])
        if declared:
            self._lines[0] = "\n"
        self.delimiter: str = (
            self._options.get("delimiter")
            or (declared and declared[1])
            or self._find_delimiter("\t" if file.loader == "tsv" else ",")
        )
        self.trim: bool = self._options.get("trim", _is_spaced(self._sample(self.delimiter)))
        self._starts = lru_cache(maxsize=1024)(self._cell_starts)

    def table(self) -> Grid:
        return Grid(list(self._rows(self.delimiter, self.trim, strict=True)), self._options)

    def where(self, row: SheetRow, position: int) -> Position:
        """Where a cell starts; for one that the row lacks, where the row ends."""
        starts = self._starts(row.line, sum(cell.count("\n") for cell in row.cells) + 1)
        return Position(*starts[min(position, len(starts) - 1)])

    def _cell_starts(self, line: int, line_count: int) -> list[tuple[int, int]]:
        text = "".join(self._lines[line - 1 : line - 1 + line_count])
        end = re.escape(self.delimiter) + r"\n"
        cell = rf'{" *+" if self.trim else ""}((?:"(?:[^"]++|"")*+")?[^{end}]*+)[{end}]'
        cursor = Cursor(text, line)
        offsets = [*(match.start(1) for match in re.finditer(cell, text)), len(text) - 1]
        return [(place.line, place.column) for place in map(cursor.place, offsets)]

    def _rows(self, delimiter: str, trim: bool = False, strict: bool = False) -> Iterator[SheetRow]:
        header = self._options.get("header")
        skipped = header - 1 if isinstance(header, int) else 0  # A title need not be valid CSV.
        reader = csv.reader(self._lines[skipped:], delimiter=delimiter, skipinitialspace=trim, strict=strict)
        line = skipped + 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield SheetRow(line, cells)
                line = skipped + reader.line_num + 1
        except csv.Error as error:
            problem = "is never closed" if "end of data" in str(error) else "has text after its closing quote"
            raise LoadError(f"a quoted cell in this row {problem}", line, 1, _QUOTE_HINT) from None

    def _sample(self, delimiter: str) -> list[SheetRow]:
        return list(islice(self._rows(delimiter), SEARCHED_ROWS))

    def _find_delimiter(self, usual: str) -> str:
        """The delimiter that cuts the most rows into the same number of cells."""
        samples = {delimiter: self._sample(delimiter) for delimiter in _DELIMITERS}
        if fitting := [
            mark for mark, rows in samples.items() if typed_header(rows, self._options) is not None
        ]:
            return usual if usual in fitting else fitting[0]
        # Of two that cut as many rows, the one that cuts the first row, the likely header, wins.
        scores = {
            mark: (_regular_rows(rows), bool(rows) and len(rows[0].cells) > 1)
            for mark, rows in samples.items()
        }
        best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        if scores[best][0] == 0:
            return usual
        first, *rest = samples[best]
        if scores[best] == scores[second]:
            message = f"the delimiter is ambiguous: {shown(best)} and {shown(second)} fit equally well"
            raise LoadError(message, first.line, 1, _DELIMITER_HINT)
        # A title directly above a table, or the header of one column of text like "a;b" or "Doe, Jo"?
        if len(first.cells) == 1 and rest[0].line == first.line + 1 and (best != usual or _is_spaced(rest)):
            message = f"the delimiter is ambiguous: the rows hold {shown(best)}, but the first line does not"
            hint = (
                f"If this line is a title, set `delimiter: {shown(best)}`. "
                f"If it is the header, set `delimiter: {shown(';' if best == usual else usual)}`."
            )
            raise LoadError(message, first.line, 1, hint)
        return best


def _is_spaced(rows: list[SheetRow]) -> bool:
    """Whether the first rows are typed as `id, name`, or in aligned columns."""
    spaced = [[cell[0] == " " for cell in row.cells[1:] if cell] for row in rows if any(row.cells[1:])]
    # The second row confirms it, so that a title with a comma does not decide.
    return bool(spaced) and all(spaced[0]) and all(map(any, spaced[1:2]))


def _regular_rows(rows: list[SheetRow]) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.values(), default=0)
