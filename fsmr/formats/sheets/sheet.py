"""A sheet of cells, whatever file it is in. A line is the row's number as a spreadsheet shows it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat, zip_longest
from types import MappingProxyType
from typing import Any, NamedTuple

from fsmr.core.spans import Span
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.cells import Spaces, are_numbers, as_text, is_blank
from fsmr.formats.stretches import Earlier, Stretch

MAX_CELLS = 20_000_000
_FIRST_BLOCK_ROWS = 64  # The search for the header reads it too, so it is small.
_BLOCK_ROWS = 2048


class SheetRow(NamedTuple):
    line: int
    cells: Sequence[Any]

    def texts(self) -> list[str]:
        return [as_text(cell).strip() for cell in self.cells]

    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if not is_blank(cell)]


class Block(NamedTuple):
    """Some rows, held by column. An empty cell is "". A `row` is an offset into `lines`."""

    lines: Sequence[int]
    columns: list[Sequence[Any]]
    stretch: Stretch | None = None  # the one that it was read from, if that may be passed over next time

    @classmethod
    def joined(cls, blocks: Iterable["Block"]) -> "Block":
        blocks = list(blocks)
        width = max((len(block.columns) for block in blocks), default=0)
        pieces = zip(*(block.widened(width).columns for block in blocks), strict=True)
        lines = [line for block in blocks for line in block.lines]
        return cls(lines, [list(chain.from_iterable(column)) for column in pieces])

    def widened(self, width: int) -> "Block":
        return self._replace(columns=self.columns + [[""] * len(self.lines)] * (width - len(self.columns)))

    def row(self, row: int) -> SheetRow:
        return SheetRow(self.lines[row], [column[row] for column in self.columns])

    def only(self, rows: Sequence[int]) -> "Block":
        return Block(
            [self.lines[row] for row in rows], [[each[row] for row in rows] for each in self.columns]
        )

    def without(self, rows: Iterable[int]) -> "Block":
        dropped = set(rows)
        return self.only([row for row in range(len(self.lines)) if row not in dropped]) if dropped else self

    def blank_rows(self, indexes: Iterable[int] | None = None) -> Sequence[int]:
        """The rows that are blank in these columns, or in all."""
        rows: Sequence[int] = range(len(self.lines))
        for column in self.columns if indexes is None else map(self.columns.__getitem__, indexes):
            if len(rows) == len(column) and _has_no_blank(column):
                return ()
            rows = [row for row in rows if isinstance(cell := column[row], str) and not cell.strip()]
        return rows

    def has_value(self, row: int, indexes: Iterable[int]) -> bool:
        return not all(is_blank(self.columns[index][row]) for index in indexes)


class Area(NamedTuple):
    """A rectangle of cells, by its first and last line, and its first and last column's index."""

    top: int
    left: int
    bottom: int
    right: int

    def __str__(self) -> str:
        start, end = cell_name(self.top, self.left), cell_name(self.bottom, self.right)
        return start if start == end else f"{start}:{end}"

    @property
    def size(self) -> tuple[int, int]:
        return self.bottom - self.top + 1, self.right - self.left + 1

    def holds(self, line: int, index: int) -> bool:
        return self.top <= line <= self.bottom and self.left <= index <= self.right

    def cells(self) -> list[tuple[int, int]]:
        indexes = range(self.left, self.right + 1)
        return [(line, index) for line in range(self.top, self.bottom + 1) for index in indexes]


class Sheet(ABC):
    name = ""  # in its workbook
    usual_mark: str | None = None  # the decimal mark that this kind of file has
    empty: str | None = None  # what an empty cell is in an untyped record
    trim = False
    is_orderly = True  # as far as has been seen. If not, a stretch that was read alone may have lacked cells.
    merged: Sequence[Area] = ()
    sums: Mapping[tuple[int, int], str] = MappingProxyType({})  # SUM formulas, by line and column's index

    def __init__(self) -> None:
        # The lines that may end too soon, each with the index of the first cell that it lacks.
        self.short_rows: dict[int, int] = {}

    @abstractmethod
    def blocks(self, earlier: Earlier | None = None) -> Iterator[Block]:
        """The rows from the top, blank ones too. The lines of each block are a range."""

    @abstractmethod
    def span(self, line: int, index: int | None) -> Span:
        """Where a cell is written, or a whole row."""

    def as_written(self, line: int, index: int, cell: Any) -> Any:
        """A cell with what its value does not tell: its format, or that its spaces are meant."""
        return Spaces(cell) if type(cell) is str and cell.isspace() and not cell.isascii() else cell

    def sums_column(self, line: int, index: int) -> bool:
        """Whether a cell's formula adds up cells of other rows."""
        return (line, index) in self.sums and not _names_line(self.sums[line, index], line)

    def filled_lines(self, after: int) -> range | None:
        """The lines below one, if it is quickly seen that each has a value in its first cell."""
        return None

    def block_of(self, lines: range) -> Block:
        """Some of those lines alone."""
        raise NotImplementedError

    def error(self, message: str, line: int, index: int | None, hint: str | None = None) -> LoadError:
        return LoadError.at(self.span(line, index), message, hint)

    def rows(self) -> Iterator[SheetRow]:
        """The rows that are not blank."""
        for block in self.blocks():
            filled = block.without(block.blank_rows())
            yield from map(filled.row, range(len(filled.lines)))


class TurnedSheet(Sheet):
    """A sheet whose columns are read as rows."""

    def __init__(self, upright: Sheet) -> None:
        super().__init__()
        self._upright, self.name = upright, upright.name
        self.usual_mark, self.empty, self.trim = upright.usual_mark, upright.empty, upright.trim
        self.merged = [Area(s.left + 1, s.top - 1, s.right + 1, s.bottom - 1) for s in upright.merged]
        rows = {row.line: row.cells for row in upright.rows()}
        height, width = max(map(len, rows.values()), default=0), max(rows, default=0)
        check_size(height, width)
        blank = [""] * height
        columns = [[*rows.get(line, ()), *blank][:height] for line in range(1, width + 1)]
        self._block = Block(range(1, height + 1), list(columns))
        for line, index in upright.short_rows.items():
            # A title has one cell, and lacks none.
            if line in rows and index > 1:
                self.short_rows.setdefault(index + 1, line - 1)

    def blocks(self, earlier: Earlier | None = None) -> Iterator[Block]:
        yield self._block

    def span(self, line: int, index: int | None) -> Span:
        if index is None:
            first = SheetRow(line, [each[line - 1] for each in self._block.columns if line <= len(each)])
            index = next(iter(first.filled()), 0)
        return self._upright.span(index + 1, line - 1)

    def as_written(self, line: int, index: int, cell: Any) -> Any:
        return self._upright.as_written(index + 1, line - 1, cell)

    def sums_column(self, line: int, index: int) -> bool:
        return _names_line(self._upright.sums.get((index + 1, line - 1), ""), index + 1)


def _names_line(formula: str, line: int) -> bool:
    return bool(formula and re.search(rf"[A-Z$]{line}\b|#This Row", formula))


def _has_no_blank(cells: Sequence[Any]) -> bool:
    """Whether that is seen without a Python step for each cell, as all are text or all numbers."""
    try:
        return all(map(str.strip, cells))
    except TypeError:
        return are_numbers(cells)


def block_sizes() -> Iterator[int]:
    return chain([_FIRST_BLOCK_ROWS], repeat(_BLOCK_ROWS))


def in_batches(rows: Iterator[list[Any]], line: int) -> Iterator[tuple[range, list[list[Any]]]]:
    """Some rows at a time, with their lines from this one on."""
    for size in block_sizes():
        if not (batch := list(islice(rows, size))):
            return
        yield range(line, line + len(batch)), batch
        line += len(batch)


def by_column(rows: list[list[Any]]) -> list[Sequence[Any]]:
    check_size(len(rows), max(map(len, rows)))
    return list(zip_longest(*rows, fillvalue=""))


def check_size(height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise LoadError(
            f"the sheet spans over {MAX_CELLS:,} cells", hint="Clear any stray cell, or split it."
        )


def cell_name(line: int, index: int) -> str:
    return f"{column_letters(index)}{line}"


@lru_cache(maxsize=1024)
def column_letters(index: int) -> str:
    return "" if index < 0 else column_letters(index // 26 - 1) + chr(ord("A") + index % 26)


@lru_cache(maxsize=1024)
def column_index(letters: str) -> int:
    return (column_index(letters[:-1]) + 1) * 26 + ord(letters[-1].upper()) - ord("A") if letters else -1


def row_span(sheet: str, line: int, index: int | None, cells: Sequence[Any]) -> Span:
    """Of a workbook's cell or whole row, with the row's `cells` to show."""
    texts = [as_text(cell).replace("\n", " ") for cell in cells]
    excerpt = " | ".join(texts).rstrip(" |")
    if index is None:
        return Span(line, None, line, None, f"{sheet}!{line}:{line}", excerpt)
    start = sum(map(len, texts[:index])) + index * len(" | ")
    within = start, start + len("".join(texts[index : index + 1]))
    return Span(line, index + 1, line, index + 2, f"{sheet}!{cell_name(line, index)}", excerpt, within)
