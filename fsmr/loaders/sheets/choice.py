"""Which of a workbook's sheets are read."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from fsmr.loaders.content import RawFile
from fsmr.loaders.errors import LoadError, shown
from fsmr.loaders.sheets.columns import loosely
from fsmr.loaders.sheets.grid import Grid
from fsmr.loaders.sheets.options import listed
from fsmr.loaders.sheets.workbook import Workbook
from fsmr.suggest import did_you_mean


def chosen_grids(file: RawFile) -> Iterator[Grid | LoadError]:
    """Each chosen sheet that is not blank, or why it cannot be read."""
    book = Workbook(file)
    if "sheet" not in file.options:
        if (grid := _first_grid(book, file.options)).header:
            yield grid
        return
    wanted = listed(file.options, "sheet")
    names = dict.fromkeys(name for each in wanted for name in _sheets_named(book, each))
    for name in names:
        try:
            sheet = book.sheet(name)
            # A pattern finds the blank sheets that a new workbook has, too.
            if name not in wanted and next(sheet.rows(), None) is None and len(names) > 1:
                continue
            grid = Grid(sheet, file.options)
        except LoadError as error:
            error.message = error.message if error.cell else f"sheet {shown(name)}: {error.message}"
            yield error
        else:
            if grid.header:
                yield grid


def _sheets_named(book: Workbook, wanted: str | int) -> list[str]:
    name = book.names[wanted - 1] if isinstance(wanted, int) and wanted <= len(book.names) else str(wanted)
    if name in book.with_cells:
        return [name]
    if name in book.names:
        hint = f"The sheets with cells are {_quoted(book.with_cells)}."
        raise LoadError(f"sheet {shown(name)} is a chart, or another kind of sheet with no cells", hint=hint)
    if matching := [each for each in book.visible if fnmatchcase(each, name)]:
        return matching
    hint = did_you_mean(name, book.names) or f"Its sheets are {_quoted(book.names)}."
    kind = "visible sheet like" if set(name) & set("*?[") else "sheet"
    raise LoadError(f"the workbook has no {kind} {shown(wanted)}", hint=hint)


def _first_grid(book: Workbook, options: Mapping[str, Any]) -> Grid:
    # The first that a person sees: a hidden sheet in front usually feeds drop-down lists.
    first = (book.visible or book.with_cells or _sheets_named(book, 1))[0]
    others = [name for name in book.with_cells if name != first]
    hint = f"If the table is on another sheet ({_quoted(others)}), set the `sheet` option."
    try:
        grid = Grid(book.sheet(first), options)
    except LoadError as error:
        error.hint = f"{error.hint or ''} {hint}".lstrip() if others else error.hint
        raise
    if others and len(grid.columns) <= 1 and not _has_rows(grid):
        raise LoadError(f"the first sheet, {shown(first)}, holds no table", hint=hint)
    tables = list(_tables(book, [name for name in book.visible if name != first], options))
    if len(grid.columns) == 1 and any(len(names) > 1 for _, names in tables):
        message = f"the first sheet, {shown(first)}, has one column, so it may be only a cover"
        raise LoadError(message, hint=f"{hint} If this is the table, set `sheet: {shown(first)}`.")
    grid.other_sheets_hint = hint if others else ""
    if alike := [name for name, names in tables if _are_alike(_names_of(grid), names)]:
        hint = f"Set `sheet: [{_quoted([first, *alike])}]` to read them all, or `sheet: {shown(first)}`."
        message = f"sheet {shown(alike[0])} has the header of sheet {shown(first)}, but would not be read"
        raise LoadError(message, hint=hint)
    return grid


def _tables(book: Workbook, sheets: list[str], options: Mapping[str, Any]) -> Iterator[tuple[str, set[str]]]:
    """Each of these sheets that has rows under a header, with its columns' names."""
    for name in sheets:
        with suppress(LoadError):  # Then it is no table, or not one that these options fit.
            if _has_rows(grid := Grid(book.sheet(name), options)):
                yield name, _names_of(grid)


def _names_of(grid: Grid) -> set[str]:
    return {loosely(column.name) for column in grid.columns}


def _are_alike(first: set[str], other: set[str]) -> bool:
    """Whether the other header has all of the first one's names, or nearly the same names."""
    return first <= other or 4 * len(first & other) >= 3 * len(first | other)


def _has_rows(grid: Grid) -> bool:
    return bool(grid.header) and any(row.line > grid.header[-1].line for row in grid.sheet.rows())


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(map(shown, names))
