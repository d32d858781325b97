"""Turns the rows of a CSV file or a worksheet into records, and a place in them into a cell."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fsmr.loaders.errors import MAX_ERRORS, shown
from fsmr.loaders.limits import is_too_deep, too_deep
from fsmr.loaders.positions import Locator, Position, item_index
from fsmr.loaders.sheets.cells import Converter, Unreadable, as_text
from fsmr.loaders.sheets.column_types import column_reader
from fsmr.loaders.sheets.headers import (
    HEADER_HINT,
    CellError,
    Column,
    SheetRow,
    find_header,
    names,
    read_columns,
)


class Grid:
    def __init__(self, rows: Sequence[SheetRow], options: Mapping[str, Any]) -> None:
        self._options = options
        self.columns: list[Column] = []
        self.header, self.rows = SheetRow(1, []), rows
        if isinstance(options.get("header"), list | tuple):
            self.header = SheetRow(1, options["header"])
        elif rows or "header" in options:
            index = find_header(rows, options)
            self.header, self.rows = rows[index], rows[index + 1 :]
        if self.header.cells:
            self.columns = read_columns(self.header, options)

    def records(self, usual_mark: str | None, trim: bool, blank: str | None) -> list[dict[str, Any]]:
        """One dict for each row. `blank` stands for a cell that the row does not reach."""
        typed = [(column, column.kind) for column in self.columns if column.kind]
        converter = Converter(self._options, usual_mark)
        named = {column.position: column.name for column in self.columns}
        width = max(named, default=-1) + 1
        unnamed = [position for position in range(width) if position not in named]
        header = names(self.header)
        records, errors = [], []
        for row in self.rows:
            cells = row.cells
            if len(cells) < width:
                cells = [*cells, *[blank] * (width - len(cells))]
            if unnamed or len(cells) > width:
                _check_unnamed(row, [*unnamed, *range(width, len(cells))])
            if len(named) > 1 and cells[0] == self.header.cells[0] and names(row) == header:
                raise CellError("the header is repeated here", row, 0, "Remove this row.")
            if trim:
                cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
            record = {name: cells[position] for position, name in named.items()}
            for column, kind in typed:
                try:
                    value = record[column.name]
                    is_given = as_text(value).strip()
                    record[column.name] = column_reader(kind, converter)(value) if is_given else None
                except Unreadable as error:
                    cell = shown(record[column.name])
                    message = f"column {shown(column.name)} holds {cell}, which {error.problem}"
                    errors.append(CellError(message, row, column.position, error.hint))
            if len(errors) >= MAX_ERRORS:
                break
            records.append(self._nested(record) if self._options.get("nest") else record)
        if errors:
            raise CellError.first_of(errors)
        if any(kind in ("json", "list") for _, kind in typed) and is_too_deep(records):
            raise too_deep(
                next(r.line for r, record in zip(self.rows, records, strict=True) if is_too_deep([record]))
            )
        return records

    def _nested(self, flat: dict[str, Any]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for column in self.columns:
            inner = record
            for part in column.path[:-1]:
                inner = inner.setdefault(part, {})
            inner[column.path[-1]] = flat[column.name]
        return record

    def locator(self, where: Callable[[SheetRow, int], Position]) -> Locator:
        """`where` gives the position of a row's cell."""
        # A group of nested columns stands at the first of them.
        positions = {
            column.path[:length]: column.position
            for column in reversed(self.columns)
            for length in range(1, len(column.path) + 1)
        }

        def locate(at: Sequence[Any]) -> Position:
            index = item_index(at, len(self.rows))
            if index is None:
                return where(self.header, 0)
            position = self.columns[0].position
            path: tuple[str, ...] = ()
            for step in at[1:]:
                if not isinstance(step, str) or (path := (*path, step)) not in positions:
                    break
                position = positions[path]
            return where(self.rows[index], position)

        return locate


def _check_unnamed(row: SheetRow, positions: list[int]) -> None:
    for position in positions:
        if position < len(row.cells) and as_text(row.cells[position]).strip():
            message = f"{shown(row.cells[position])} is in a column that has no name in the header"
            raise CellError(message, row, position, f"Name the column, or clear the cell. {HEADER_HINT}")
