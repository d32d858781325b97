"""The `xlsx` loader: one worksheet as a table. A line is a row of the sheet, and a column its column."""

import io
from datetime import date, time, timedelta
from typing import Any

import python_calamine as calamine

from fsmr.loaders import xlsx_archive
from fsmr.loaders.cells import as_text
from fsmr.loaders.errors import LoadError, shown
from fsmr.loaders.headers import CellError, Row
from fsmr.loaders.places import Locator
from fsmr.loaders.source import Source
from fsmr.loaders.tables import Table
from fsmr.suggest import did_you_mean

_EXACT_INTEGERS = 2**53


def load(source: Source) -> list[dict[str, Any]]:
    sheet, grid, unsaved = _read(source)
    try:
        if unsaved:
            line, column = unsaved
            hint = "Open the workbook in a spreadsheet program and save it, which computes its formulas."
            raise CellError("the formula has no saved value", Row(line, []), column - 1, hint)
        table = Table(_rows(grid), source.options)
        _spread_merged_cells(sheet, grid, table)
        for row in [table.header, *table.rows]:
            for position, cell in enumerate(row.cells):
                if isinstance(cell, _Failure):
                    raise CellError(f"the formula gives the error {cell}", row, position, "Mend the formula.")
        return table.records(None, source.options.get("trim", False), None)
    except CellError as error:
        line, column = error.row.line, error.position + 1
        message = f"cell {xlsx_archive.cell_name(line, column)} of sheet {shown(sheet.name)}: {error.message}"
        raise LoadError(message, line, column, error.hint) from None


def locator(source: Source) -> Locator:
    table = Table(_rows(_read(source)[1]), source.options)
    return table.locator(lambda row, position: (row.line, position + 1))


def excerpts(source: Source) -> list[str]:
    """Each row of the sheet as one line of text."""
    try:
        grid = _read(source)[1]
    except LoadError:
        return []
    return [" | ".join(map(as_text, cells)).replace("\n", " ").rstrip(" |") for cells in grid]


class _Failure(str):
    """A cell that shows an error, such as #DIV/0!."""


def _read(source: Source) -> tuple[calamine.CalamineSheet, list[list[Any]], tuple[int, int] | None]:
    """The chosen sheet, its cells from A1 on, and the first formula that has no saved value."""
    archive = xlsx_archive.open_archive(source.content)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.content))
        name = _sheet_name(workbook, source.options.get("sheet"))
        unsaved = xlsx_archive.inspect_sheet(archive, name)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        grid = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except (LoadError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        raise xlsx_archive.damaged(error) from None
    return sheet, [[_plain(cell) for cell in cells] for cells in grid], unsaved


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


def _rows(grid: list[list[Any]]) -> list[Row]:
    return [Row(line, cells) for line, cells in enumerate(grid, 1) if any(as_text(c).strip() for c in cells)]


def _spread_merged_cells(sheet: calamine.CalamineSheet, grid: list[list[Any]], table: Table) -> None:
    """Gives every row that a merged cell spans its value, which the file holds only in the first."""
    if not table.rows:
        return
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if table.rows[0].line <= top + 1 <= len(grid) and left < len(grid[top]):
            for cells in grid[top + 1 : bottom + 1]:
                cells[left] = grid[top][left]
