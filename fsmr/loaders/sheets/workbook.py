"""The `xlsx` loader: one worksheet as a table. A line is a row of the sheet, and a column its column."""

import io
from datetime import date, time, timedelta
from typing import Any, NamedTuple

import python_calamine as calamine

from fsmr.loaders.content import RawFile
from fsmr.loaders.errors import LoadError, shown
from fsmr.loaders.positions import Locator, Position
from fsmr.loaders.sheets import archive
from fsmr.loaders.sheets.cells import as_text
from fsmr.loaders.sheets.grid import Grid
from fsmr.loaders.sheets.headers import CellError, SheetRow
from fsmr.suggest import did_you_mean

_EXACT_INTEGERS = 2**53


class _Worksheet(NamedTuple):
    name: str
    grid: list[list[Any]]  # From A1 on.
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    unsaved_formula: tuple[int, int] | None
    others: list[str]


def load(file: RawFile) -> list[dict[str, Any]]:
    sheet = _read(file)
    try:
        if sheet.unsaved_formula:
            line, column = sheet.unsaved_formula
            hint = "Open the workbook in a spreadsheet program and save it, which computes its formulas."
            raise CellError("the formula has no saved value", SheetRow(line, []), column - 1, hint)
        table = _table(sheet, file)
        for row in [table.header, *table.rows]:
            for position, cell in enumerate(row.cells):
                if isinstance(cell, _Failure):
                    raise CellError(f"the formula gives the error {cell}", row, position, "Mend the formula.")
        return table.records(None, file.options.get("trim", False), None)
    except CellError as error:
        raise LoadError.first_of([_in_cell(each, sheet) for each in (error, *error.others)]) from None


def _in_cell(error: CellError, sheet: _Worksheet) -> LoadError:
    line, column = error.row.line, error.index + 1
    message = f"cell {archive.cell_name(line, column)} of sheet {shown(sheet.name)}: {error.message}"
    return LoadError.at(_position(sheet, line, column), message, error.hint)


def _position(sheet: _Worksheet, line: int, column: int) -> Position:
    cell = f"{sheet.name}!{archive.cell_name(line, column)}"
    if line > len(sheet.grid):
        return Position(line, column, cell)
    texts = [as_text(each).replace("\n", " ") for each in sheet.grid[line - 1]]
    caret = sum(len(text) + len(" | ") for text in texts[: column - 1])
    return Position(line, column, cell, " | ".join(texts).rstrip(" |"), caret)


def locator(file: RawFile) -> Locator:
    sheet = _read(file)
    return _table(sheet, file).locator(lambda row, position: _position(sheet, row.line, position + 1))


def _table(sheet: _Worksheet, file: RawFile) -> Grid:
    rows = [
        SheetRow(line, cells)
        for line, cells in enumerate(sheet.grid, 1)
        if "".join(map(as_text, cells)).strip()
    ]
    may_be_cover = sheet.others and "sheet" not in file.options
    hint = (
        f"If the table is on another sheet ({', '.join(map(shown, sheet.others))}), set the `sheet` option."
    )
    try:
        table = Grid(rows, file.options)
    except LoadError as error:
        error.hint = f"{error.hint or ''} {hint}".lstrip() if may_be_cover else error.hint
        raise
    if may_be_cover and not table.rows and len(table.columns) <= 1:
        raise LoadError(f"the first sheet, {shown(sheet.name)}, holds no table", hint=hint)
    # The file holds a merged cell's value only once; a person sees it in every row that it spans.
    for (top, left), (bottom, _) in sheet.merged if table.rows else ():
        if table.rows[0].line <= top + 1 <= len(sheet.grid) and left < len(sheet.grid[top]):
            for cells in sheet.grid[top + 1 : bottom + 1]:
                cells[left] = sheet.grid[top][left]
    return table


def excerpts(file: RawFile) -> list[str]:
    """Each row of the sheet as one line of text."""
    try:
        grid = _read(file).grid
    except LoadError:
        return []
    return [" | ".join(map(as_text, cells)).replace("\n", " ").rstrip(" |") for cells in grid]


class _Failure(str):
    """A cell that shows an error, such as #DIV/0!."""


def _read(file: RawFile) -> _Worksheet:
    zipped = archive.open_archive(file.content)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        name = _sheet_name(workbook, file.options.get("sheet"))
        unsaved = archive.inspect_sheet(zipped, name)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        grid = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except (LoadError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        raise archive.damaged(error) from None
    grid = [[_plain(cell) for cell in cells] for cells in grid]
    others = [other for other in workbook.sheet_names if other != name]
    return _Worksheet(name, grid, sheet.merged_cell_ranges, unsaved, others)


def _sheet_name(workbook: calamine.CalamineWorkbook, wanted: str | int | None) -> str:
    names = workbook.sheet_names
    if wanted is None:
        # The first that a person sees: a hidden sheet in front usually feeds drop-down lists.
        for sheet in workbook.sheets_metadata:
            if (sheet.visible, sheet.typ) == (
                calamine.SheetVisibleEnum.Visible,
                calamine.SheetTypeEnum.WorkSheet,
            ):
                return sheet.name
        wanted = 1
    if isinstance(wanted, int) and wanted <= len(names):
        return names[wanted - 1]
    if str(wanted) in names:
        return str(wanted)
    hint = did_you_mean(str(wanted), names) or f"Its sheets are {', '.join(map(shown, names))}."
    raise LoadError(f"the workbook has no sheet {shown(wanted)}", hint=hint)


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) <= _EXACT_INTEGERS else cell
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n") or None
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        seconds = f"{abs(cell).total_seconds():f}".rstrip("0").rstrip(".")
        return f"{'-' if cell < timedelta() else ''}PT{seconds}S"
    return _Failure(cell.value) if isinstance(cell, calamine.CellError) else cell
