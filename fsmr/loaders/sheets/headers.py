"""Finds a table's header among its first rows, and reads the columns from it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fsmr.loaders.errors import LoadError, shown
from fsmr.loaders.limits import MAX_DEPTH, too_deep
from fsmr.loaders.sheets.cells import as_text, is_number
from fsmr.suggest import did_you_mean

SEARCHED_ROWS = 50
HEADER_HINT = "If the header is on another line, give its number with the `header` option."


class SheetRow(NamedTuple):
    """A row that is not blank. A worksheet's cells may be numbers and the like."""

    line: int
    cells: Sequence[Any]


class Column(NamedTuple):
    position: int
    name: str
    path: tuple[str, ...]
    kind: str | None


class CellError(LoadError):
    """A fault in one cell, counted from 0. The format knows where that cell is written."""

    def __init__(self, message: str, row: SheetRow, position: int, hint: str | None = None) -> None:
        super().__init__(message, row.line, None, hint)
        self.row = row
        self.index = position


def filled(row: SheetRow) -> list[int]:
    return [position for position, cell in enumerate(row.cells) if as_text(cell).strip()]


def names(row: SheetRow) -> list[str]:
    return [as_text(cell).strip() for cell in row.cells]


def find_header(rows: Sequence[SheetRow], options: Mapping[str, Any]) -> int:
    """The index of the header. The rows above it are a title."""
    if "header" in options:
        for index, row in enumerate(rows):
            if row.line == options["header"]:
                return index
        raise LoadError(f"the `header` option names line {options['header']}, where no row starts")
    first = rows[:SEARCHED_ROWS]
    if (named := typed_header(first, options)) is not None:
        return named
    index = _after_title(first)
    header = rows[index]
    numbers = [position for position in filled(header) if is_number(header.cells[position])]
    # Levels or years may name columns, but hardly the first one, and under a title it is a guess.
    if numbers and (index or numbers[0] == filled(header)[0]):
        hint = (
            f"If it is the header, set `header: {header.line}`. Otherwise give `header` the header's "
            "line, or a list of names for a file that has none."
        )
        raise CellError("the header is unclear: this row looks like data", header, numbers[0], hint)
    below = {position for row in first[index + 1 :] for position in filled(row)}
    if index and len(below) == 1:
        hint = f"Set `header: {rows[0].line}` or `header: {header.line}`."
        message = "the header is unclear: this may be it, or a row of one column with a note beside it"
        raise CellError(message, header, filled(header)[-1], hint)
    return index


def typed_header(rows: Sequence[SheetRow], options: Mapping[str, Any]) -> int | None:
    """The index of the first row that names every column of the `columns` option."""
    typed = {name.casefold() for name in options.get("columns", ())}
    fitting = (index for index, row in enumerate(rows) if typed <= set(map(str.casefold, names(row))))
    return next(fitting, None) if typed else None


def _after_title(rows: Sequence[SheetRow]) -> int:
    widths = [len(filled(row)) for row in rows]
    index = next((index for index, width in enumerate(widths) if width > 1), 0)
    # A title of several cells shows by a gap below it, and a wider row below that.
    for below in range(index + 1, len(rows)):
        if widths[below] > max(widths[:below]):
            is_text = not any(map(is_number, rows[below].cells))
            return below if is_text and rows[below].line > rows[below - 1].line + 1 else index
    return index


def read_columns(header: SheetRow, options: Mapping[str, Any]) -> list[Column]:
    kinds = options.get("columns", {})
    columns: dict[str, Column] = {}
    written = names(header)
    # A typed column is found in any letter case, and is then spelled as the config spells it.
    respelled = {name.casefold(): name for name in kinds if name not in written}
    for position, name in enumerate(written):
        name = name if name in kinds else respelled.get(name.casefold(), name)
        if name in columns:
            message = f"duplicate column {shown(name)}"
            raise CellError(message, header, position, f"Rename or remove one of the two. {HEADER_HINT}")
        if name:
            path = tuple(part.strip() for part in name.split(".")) if options.get("nest") else (name,)
            columns[name] = Column(position, name, path, kinds.get(name))
    for name in kinds:
        if name not in columns:
            hint = did_you_mean(name, columns) or f"It has {', '.join(map(shown, columns))}. {HEADER_HINT}"
            message = f"the header has no column {shown(name)}, which the `columns` option names"
            raise LoadError(message, header.line, 1, hint)
    if options.get("nest"):
        _check_paths(header, list(columns.values()))
    return list(columns.values())


def _check_paths(header: SheetRow, columns: list[Column]) -> None:
    previous = None
    for column in sorted(columns, key=lambda column: column.path):
        if len(column.path) >= MAX_DEPTH:
            raise too_deep(header.line)
        if "" in column.path:
            message = f"column {shown(column.name)} cannot nest: a part of its name is empty"
            raise CellError(message, header, column.position, "Rename it, or turn off the `nest` option.")
        if previous and column.path[: len(previous.path)] == previous.path:
            message = f"column {shown(column.name)} cannot nest inside column {shown(previous.name)}"
            raise CellError(message, header, column.position, "Rename one, or turn off the `nest` option.")
        previous = column
