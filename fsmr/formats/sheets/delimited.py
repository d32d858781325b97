"""A CSV or TSV file as a sheet: its delimiter, its rows, and where in the text each cell is."""

import csv
import io
import re
import sys
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from io import IncrementalNewlineDecoder
from itertools import accumulate, chain, islice
from typing import Any

import webencodings
import xxhash

from fsmr.core.spans import Span
from fsmr.formats.content import ZIP_START, RawFile, conflict_marker
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.outline import LineCounter
from fsmr.formats.sheets.cells import Spaces
from fsmr.formats.sheets.headers import SEARCHED_ROWS, may_be_header, naming_all_columns
from fsmr.formats.sheets.options import header_lines
from fsmr.formats.sheets.sheet import Block, Sheet, SheetRow, block_sizes, by_column
from fsmr.formats.stretches import Earlier, Stretch

# The default refuses a cell over 128 KiB, and the csv module has only this global setting.
csv.field_size_limit(2**31 - 1)

_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\t]*', re.IGNORECASE)
_QUOTE_HINT = (
    'A cell that starts with a quote must end with one. Inside it, write a quote as "". '
    "If quotes are ordinary characters in this file, set `quote: false`."
)
DELIMITERS = ",;\t|"
_PIECE_BYTES = 1 << 16


class DelimitedSheet(Sheet):
    empty = ""

    def __init__(self, file: RawFile) -> None:
        super().__init__()
        if file.content.startswith((ZIP_START, b"\xd0\xcf\x11\xe0")):
            hint = "Save it as CSV, or read it with the loader `xlsx`, `xls` or `ods`."
            raise LoadError("this is a workbook or an archive, not delimited text", hint=hint)
        # A conflict's markers can pass for a title and short rows.
        if b"<<<<<<<" in file.content.replace(b"\0", b"") and (conflict := conflict_marker(file)):
            raise conflict
        check_text(file)
        self._file, self._options = file, file.options
        self._is_turned = self._options.get("transpose", False)
        self._quoting = self._options.get("quote", True)
        has_own_header = header_lines(self._options) or "header" not in self._options
        if has_own_header and all(map(str.isspace, pieces_of(file))):
            raise LoadError("the file is blank", hint="Restore it. A table with no rows still has a header.")
        declared = _SEP_LINE.fullmatch(next(pieces_of(file), "").partition("\n")[0])
        self.has_sep_line = bool(declared)
        named = self._options.get("delimiter") or (declared and declared[1])
        self._title = self._title_rows(named or DELIMITERS)
        usual = "\t" if file.loader == "tsv" else ","
        self.delimiter: str = named or find_delimiter(self._sample, usual, self._options)
        self.usual_mark = "," if self.delimiter == ";" else "."
        self.trim = self._options.get("trim", is_spaced(self._sample(self.delimiter)))
        self._last_located: tuple[int, list[Span]] = 0, []  # a line, and its cells

    def blocks(self, earlier: Earlier | None = None) -> Iterator[Block]:
        names = [] if header_lines(self._options) or self._is_turned else self._options.get("header", [])
        widest = len(names)
        for lines, rows, stretch in self._batches(earlier):
            widths = set(map(len, rows))
            widest = max(widest, *widths)
            enough = sys.maxsize if self._is_turned else widest  # there a later row may be the longest
            if min(widths) < enough and not self._options.get("short_rows"):
                self.short_rows.update(
                    (line, len(row)) for line, row in zip(lines, rows, strict=True) if len(row) < enough
                )
            yield Block(lines, by_column(rows), stretch).widened(widest)

    def _batches(self, earlier: Earlier | None) -> Iterator[tuple[range, list[list[str]], Stretch | None]]:
        style = self._style(self.delimiter, self.trim)
        rows = [next(csv.reader(row.split("\n"), **style)) for row in self._title]
        source, ahead, line = self._lines_below_title(), list[str](), 1

        def stretch(height: int, text_lines: int) -> Stretch:
            """Of the first lines ahead. The style is found at the top, and decides how they are parsed."""
            texts = ahead[0], f"{style}{''.join(ahead[:text_lines])}"
            opening, digest = (xxhash.xxh3_64_intdigest(text.encode()) for text in texts)
            return Stretch(opening, digest, line, height, text_lines)

        for size in block_sizes():
            ahead += islice(source, 2 * size - len(ahead))
            if not (ahead or rows):
                return
            if earlier and earlier.stretches and not rows:
                old = earlier.stretches.get(xxhash.xxh3_64_intdigest(ahead[0].encode()))
                same = old and stretch(old.height, old.size)
                if old and same and same.digest == old.digest and earlier.pass_over(same):
                    del ahead[: old.size]
                    line += old.height
                    continue
                size = earlier.records_to_next(map(str.encode, ahead), size // 8 + 1) or size
            reader = csv.reader(chain(ahead, source), strict=True, **style)
            try:
                for row in reader:
                    rows.append(row)
                    if reader.line_num >= size:
                        break
            except csv.Error as error:
                is_open = "end of data" in str(error)
                problem = "is never closed" if is_open else "has text after its closing quote"
                message = f"a quoted cell in this row {problem}"
                raise LoadError(message, self._row_starts[-1], 1, _QUOTE_HINT) from None
            lines, taken = range(line, line + len(rows)), reader.line_num
            # Only a quoted cell with a line break makes a row longer than a line of text.
            if taken != len(rows) or self._title:
                self._check_quotes(lines, rows)
            yield lines, rows, stretch(len(rows), taken) if earlier and 0 < taken <= len(ahead) else None
            del ahead[:taken]
            rows, line = [], lines.stop

    def span(self, line: int, index: int | None) -> Span:
        """A cell has its quotes. For one that the row lacks, where the row ends."""
        line = min(line, max(len(self._row_starts) - 1, 1))
        if index is None:
            first, after = self._lines_of(line)
            return Span(first, None, max(first, after - 1), None)
        if self._last_located[0] != line:
            self._last_located = line, self._cell_spans(line)
        cells = self._last_located[1]
        return cells[min(index, len(cells) - 1)]

    def as_written(self, line: int, index: int, cell: Any) -> Any:
        if cell.isspace():
            start = self.span(line, index)
            if self._text_lines[start.line - 1].startswith('"', (start.column or 1) - 1):
                return Spaces(cell)
        return super().as_written(line, index, cell)

    def unquoted(self, cell: str) -> str:
        return cell[1:-1].replace('""', '"') if self._quoting and cell.startswith('"') else cell

    def spelt(self, text: str, like: str) -> str:
        """A cell's text, in quotes if it needs them or the cell `like` has them."""
        is_quoted = self._quoting and (like.startswith('"') or self.needs_quotes(text) or text.isspace())
        return '"' + text.replace('"', '""') + '"' if is_quoted else text

    def needs_quotes(self, text: str) -> bool:
        return not {self.delimiter, '"', "\n", "\r"}.isdisjoint(text)

    @property
    def line_count(self) -> int:
        return len(self._row_starts) - 1

    def filled_lines(self, after: int) -> range | None:
        starts = self._row_starts
        body = (
            "\n".join(["", *self._text_lines[starts[after] - 1 :]]).rstrip("\n")
            if after < len(starts)
            else ""
        )
        if not body or re.search(rf'\n"?[\s"{re.escape(self.delimiter)}]', body):
            return None
        return range(after + 1, bisect_right(starts, starts[after] + body.count("\n") - 1) + 1)

    def block_of(self, lines: range) -> Block:
        texts = self._text_lines[self._row_starts[lines[0] - 1] - 1 : self._row_starts[lines[-1]] - 1]
        rows = csv.reader((each + "\n" for each in texts), **self._style(self.delimiter, self.trim))
        return Block(lines, by_column(list(rows)))

    def _style(self, delimiter: str, trim: bool) -> dict[str, Any]:
        quoting = csv.QUOTE_MINIMAL if self._quoting else csv.QUOTE_NONE
        return {"delimiter": delimiter, "skipinitialspace": trim, "quoting": quoting}

    def _title_rows(self, delimiters: str) -> list[str]:
        """The text of each row above the `header`. It need not be valid CSV."""
        lines = [] if self._is_turned else header_lines(self._options)
        if not lines or lines[0] == 1:
            return []
        other = rf"[^{re.escape(delimiters)}\n]"
        quoted = rf'(?<!{other})"(?>[^"]++|"")*+"(?!{other})|' if self._quoting else ""
        rows = re.finditer(rf"(?>{quoted}[^\n])*+(?:\n|\Z)", "".join(self._pieces()))
        return [row[0] for row in islice(rows, lines[0] - 1)]

    def _lines_below_title(self) -> Iterator[str]:
        title_lines = sum(row.removesuffix("\n").count("\n") + 1 for row in self._title)
        return islice(chain.from_iterable(map(io.StringIO, self._pieces())), title_lines, None)

    def _pieces(self) -> Iterator[str]:
        """The text, in which a `sep=` line is blank."""
        pieces = pieces_of(self._file)
        if self.has_sep_line:
            yield "\n" + next(pieces).partition("\n")[2]
        yield from pieces

    def _sample(self, delimiter: str) -> list[SheetRow]:
        reader = csv.reader(self._lines_below_title(), **self._style(delimiter, trim=False))
        rows = (SheetRow(*row) for row in enumerate(reader, len(self._title) + 1) if "".join(row[1]).strip())
        fitting = (row for row in rows if self._is_turned or may_be_header(row, self._options))
        return list(islice(fitting, SEARCHED_ROWS))

    def _check_quotes(self, lines: range, rows: list[list[str]]) -> None:
        """Refuses a row that is as likely to be several, which two stray quotes have joined."""
        if "quote" in self._options:
            return
        mark = self.delimiter
        for line, cells in zip(lines, rows, strict=True):
            if "\n" not in (text := mark.join(cells)):
                continue
            counts = {part.count(mark) for part in text.split("\n") if part.strip()}
            index = next(index for index, cell in enumerate(cells) if "\n" in cell)
            is_prose = mark != "\t" and not self.trim and f"{mark} " in cells[index]
            if len(counts) == 1 and mark in cells[index] and "\n" in text.strip("\n") and not is_prose:
                message = "this quote joins several lines into one cell, though each line is a whole row"
                hint = "If they are rows, set `quote: false`. If they are one cell, set `quote: true`."
                raise self.error(message, line, index, hint)

    @cached_property
    def _row_starts(self) -> Sequence[int]:
        """The line of text on which each row starts, and that after the last row which can be read."""
        if not any('"' in piece for piece in self._pieces()):
            return range(1, len(self._text_lines) + 1 + bool(self._text_lines[-1]))
        starts = list(accumulate((max(row.count("\n"), 1) for row in self._title), initial=1))
        first = starts[-1]
        reader = csv.reader(self._lines_below_title(), strict=True, **self._style(self.delimiter, self.trim))
        with suppress(csv.Error):
            for _ in reader:
                starts.append(first + reader.line_num)
        return starts

    @cached_property
    def _text_lines(self) -> list[str]:
        return "".join(self._pieces()).split("\n")

    def _lines_of(self, line: int) -> tuple[int, int]:
        """The line of text on which a row starts, and that on which the next does."""
        return self._row_starts[line - 1], self._row_starts[min(line, len(self._row_starts) - 1)]

    @cached_property
    def cell_pattern(self) -> re.Pattern[str]:
        """In a row that ends in a line feed: the spaces that are trimmed before a cell, and the cell."""
        end = re.escape(self.delimiter) + r"\n"
        quoted = r'(?:"(?>[^"]++|"")*+")?' if self._quoting else ""
        return re.compile(rf"({' *+' if self.trim else ''})({quoted}[^{end}]*+)[{end}]")

    def _cell_spans(self, line: int) -> list[Span]:
        """Each cell of a row, and then where the row ends."""
        first, after = self._lines_of(line)
        text = "\n".join(self._text_lines[first - 1 : after - 1]) + "\n"
        cells = [*(match.span(2) for match in self.cell_pattern.finditer(text)), (len(text) - 1,) * 2]
        at = LineCounter(text, first).at
        return [Span(*at(start), *at(end)) for start, end in cells]


def find_delimiter(sample: Callable[[str], list[SheetRow]], usual: str, options: Mapping[str, Any]) -> str:
    """The delimiter that cuts the most of the first rows into the same number of cells."""
    samples = {delimiter: sample(delimiter) for delimiter in DELIMITERS}
    if fitting := [mark for mark, rows in samples.items() if naming_all_columns(rows, options) is not None]:
        return usual if usual in fitting else fitting[0]
    # Of two that cut as many rows, the one that cuts the first row, the likely header, wins.
    scores = {
        mark: (_regular_rows(rows), bool(rows) and len(rows[0].cells) > 1) for mark, rows in samples.items()
    }
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    if scores[best][0] == 0:
        return usual
    first, *rest = samples[best]
    if scores[best] == scores[second]:
        message = f"the delimiter is ambiguous: {shown(best)} and {shown(second)} fit equally well"
        raise LoadError(message, first.line, 1, 'Name the delimiter with an option such as `delimiter: ";"`.')
    # A title directly above a table, or the header of one column of text like "a;b" or "Doe, Jo"?
    if len(first.cells) == 1 and rest[0].line == first.line + 1 and (best != usual or is_spaced(rest)):
        message = f"the delimiter is ambiguous: the rows hold {shown(best)}, but the first line does not"
        hint = (
            f"If this line is a title, set `delimiter: {shown(best)}`. "
            f"If it is the header, set `delimiter: {shown(';' if best == usual else usual)}`."
        )
        raise LoadError(message, first.line, 1, hint)
    return best


def is_spaced(rows: list[SheetRow]) -> bool:
    """Whether the first rows are typed as `id, name`, or in aligned columns."""
    spaced = [[cell[0] == " " for cell in row.cells[1:] if cell] for row in rows if any(row.cells[1:])]
    # The second row confirms it, so that a title with a comma does not decide.
    return bool(spaced) and all(spaced[0]) and all(map(any, spaced[1:2]))


def _regular_rows(rows: list[SheetRow]) -> int:
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.values(), default=0)


def pieces_of(file: RawFile) -> Iterator[str]:
    """Whole lines, which add up to `file.document()`. The file must have passed `check_text`."""
    content, line_ends = file.content, IncrementalNewlineDecoder(None, translate=True)
    chunks = (content[start : start + _PIECE_BYTES] for start in range(0, len(content), _PIECE_BYTES))
    held: list[str] = []
    for text in webencodings.iter_decode(chunks, file.encoding, "strict")[0]:
        lines, end, rest = line_ends.decode(text).rpartition("\n")
        if end:
            yield "".join([*held, lines, end])
            held.clear()
        held.append(rest)
    if last := "".join(held) + line_ends.decode("", final=True):
        yield last


def check_text(file: RawFile) -> None:
    """Raises what `file.document()` would."""
    try:
        is_text = not any("\0" in piece for piece in pieces_of(file))
    except UnicodeDecodeError:
        is_text = False
    if not is_text:
        file.document()
