"""The sheet loaders without a declared type: each column is a field, under the name that it has."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.formats.content import RawFile
from fsmr.formats.documents import Document
from fsmr.formats.errors import MAX_DEPTH, LoadError, Unfit, is_too_deep, shown, too_deep
from fsmr.formats.notation import Notation
from fsmr.formats.sheets import records
from fsmr.formats.sheets.cells import Holds
from fsmr.formats.sheets.grid import Grid
from fsmr.formats.sheets.headers import HEADER_HINT, Column
from fsmr.formats.sheets.layout import Cell, Group, MultiRow, Part, UntypedCell
from fsmr.formats.sheets.options import listed
from fsmr.formats.sheets.type_names import type_in_option, type_in_row
from fsmr.formats.stretches import Chooser

Path = tuple[str, ...]
Reader = tuple[Callable[[Any], Any], Holds, Notation]


def load(file: RawFile) -> list[dict[str, Any]]:
    return [record for block in blocks(file) for record in block]


def blocks(file: RawFile, chooser: Chooser | None = None) -> Iterator[list[dict[str, Any]]]:
    """The records, some thousands at a time. After a bad cell the rest is only checked, and then raises."""
    errors: list[Diagnostic] = []
    grids: list[Grid] = []

    def noting(grid: Grid) -> Part:
        grids.append(grid)
        return lay_out(grid)

    for block in records.record_blocks(file, noting, errors, chooser):
        if not errors and not grids[-1].errors:
            yield block
    if errors:
        raise LoadError.of(errors)


def document(file: RawFile) -> Document:
    from fsmr.formats.sheets.document import SheetDocument

    return SheetDocument(file, lay_out)


def excerpts(file: RawFile) -> list[str]:
    """A workbook has none here: each of its spans carries its own, since a line names no sheet."""
    return [] if records.is_workbook(file) else file.lines()


def lay_out(grid: Grid) -> Part:
    lists = listed(grid.options, "multi_row")
    cells: dict[Path, Part] = {}
    for column, reader in _columns(grid):
        is_nested = grid.options.get("nest") or column.parts[0].partition(".")[0] in lists
        path = tuple(part.strip() for part in column.name.split(".")) if is_nested else column.parts
        _check_path(grid, column, path, cells)
        label = f"column {shown(column.name)} holds"
        cells[path] = (
            Cell(grid, column.at, label, _within_depth(reader[0], path), None, *reader[1:])
            if reader
            else UntypedCell(grid, column.at)
        )
    if not cells:
        hint = "Name those to read in `columns`, or narrow `comment` and `ignore_columns`."
        raise grid.sheet.error("every column is passed over", max(grid.header[0].line, 1), None, hint)
    parts = dict(_nested(grid, cells, 0).parts)
    if not lists:
        return Group(grid, parts)
    for name in lists:
        if name not in parts:
            raise grid.lacks_column(name, "multi_row")
    items = {name: parts.pop(name) for name in dict.fromkeys(lists)}
    return MultiRow(grid, Group(grid, parts), items, keep_empty=True)


def _columns(grid: Grid) -> Iterator[tuple[Column, Reader | None]]:
    """The columns that are read, each with its type's reader if it has a type."""
    kinds = grid.options.get("columns", {})
    columns = [column for column in grid.columns if not column.is_merged]
    # A typed column is found in any letter case, and is then spelled as the config spells it.
    written = {column.name for column in columns}
    respelled = {name.casefold(): name for name in kinds if name not in written}
    for name in respelled.values():
        if name.casefold() not in map(str.casefold, written - kinds.keys()):
            raise grid.lacks_column(name, "columns")
    types = grid.type_names
    for column in columns:
        if column.name not in kinds and (name := respelled.get(column.name.casefold())):
            column = column._replace(parts=tuple(name.split(".", len(column.parts) - 1)))
        if column.name in kinds:
            yield column, _reader(grid, type_in_option(kinds[column.name]))
        elif not grid.is_ignored(column.name, by_star=not types.get(column.at)):
            yield column, _reader_in_row(grid, column, types.get(column.at, ""))


def _reader(grid: Grid, type: str | None) -> Reader | None:
    if type is None:
        return None
    from fsmr.types.columns import column_reader

    return column_reader(type, grid.converter)


def _reader_in_row(grid: Grid, column: Column, type_name: str) -> Reader | None:
    reader = _reader(grid, type_in_row(type_name))
    if type_name and reader is None:
        hint = (
            "Write a type such as int, float, bool, str, date or list<int>. For a declared type, a reference "
            "or an asset, give the job a `type`. To pass over the column, list it in `ignore_columns`."
        )
        message = f"column {shown(column.name)} has the unknown type {shown(type_name)}"
        grid.report(message, grid.options["type_row"], column.at, hint)
    return reader


def _check_path(grid: Grid, column: Column, path: Path, cells: dict[Path, Part]) -> None:
    if len(path) >= MAX_DEPTH:
        raise too_deep(column.line)
    if path in cells:
        hint = f"Rename or remove one of the two, or give the job a `type` with a list. {HEADER_HINT}"
        raise grid.sheet.error(f"duplicate column {shown(column.name)}", column.line, column.at, hint)
    if "" in path:
        message = f"column {shown(column.name)} cannot nest: a part of its name is empty"
        raise grid.sheet.error(message, column.line, column.at, "Rename it, or turn off the `nest` option.")


def _nested(grid: Grid, cells: dict[Path, Part], depth: int) -> Group:
    groups: dict[str, dict[Path, Part]] = {}
    for path, cell in cells.items():
        groups.setdefault(path[depth], {})[path] = cell
    parts: dict[str, Part] = {}
    for name, group in groups.items():
        outer, *inner = sorted(group, key=len)
        if len(outer) == depth + 1 and inner:
            message = f"column {shown('.'.join(inner[0]))} cannot nest inside column {shown('.'.join(outer))}"
            hint = "Rename one, or turn off the `nest` option."
            raise grid.sheet.error(message, max(grid.header[-1].line, 1), group[inner[0]].indexes[0], hint)
        parts[name] = group[outer] if len(outer) == depth + 1 else _nested(grid, group, depth + 1)
    return Group(grid, parts)


def _within_depth(reader: Callable[[Any], Any], path: Sequence[str]) -> Callable[[Any], Any]:
    def read(cell: Any) -> Any:
        value = whole = reader(cell)
        if isinstance(value, list | dict):
            for _ in range(len(path) + 1):
                whole = [whole]
            if is_too_deep(whole):
                raise Unfit(f"is nested more than {MAX_DEPTH} levels deep")
        return value

    return read
