"""Writes small sheets in each format that fsmr reads."""

import csv
import io
import re
import subprocess
import zipfile
from datetime import date, time, timedelta
from typing import NamedTuple

import openpyxl
from openpyxl.utils import range_boundaries

from harness import require


class Shown(NamedTuple):
    """A number or a date with a format's code. An ods file has the `text` that it shows instead."""

    value: object
    code: str
    text: str


def saved_by_libreoffice(folder, names, suffix, *options):
    """Each of these files, converted. Only `make test-slow` installs LibreOffice."""
    require("soffice")
    command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless", *options]
    command += ["--convert-to", suffix, "--outdir", "saved", *names]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return [(folder / "saved" / name).with_suffix(f".{suffix}").read_bytes() for name in names]


def grid(text):
    """Rows from `id,hp / rat,1`. Whole numbers are numbers, as a spreadsheet would make them."""
    rows = csv.reader(line.strip() for line in re.split(" /(?= )", text))
    return [
        [int(cell) if cell.isdigit() and (cell[0] != "0" or cell == "0") else cell for cell in row]
        for row in rows
    ]


def saved(loader, rows, merged=()):
    """The file's bytes. `merged` has ranges such as "A2:A3"."""
    rows = grid(rows) if isinstance(rows, str) else rows
    if loader in ("csv", "tsv"):
        text = io.StringIO()
        csv.writer(text, delimiter="," if loader == "csv" else "\t").writerows(rows)
        return text.getvalue().encode()
    return {"xlsx": _xlsx, "xls": _xls, "ods": _ods}[loader](rows, merged)


def workbook(rows, change=None, **later_sheets):
    """An xlsx file whose first sheet is "First"."""
    book = openpyxl.Workbook()
    book.active.title = "First"
    for name, sheet_rows in {"First": rows, **later_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for row in grid(sheet_rows) if isinstance(sheet_rows, str) else sheet_rows:
            sheet.append([_xlsx_cell(sheet, cell) for cell in row])
    if change:
        change(book["First"])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def rewritten(content, change, rename=lambda name: name):
    """An archive with `change` applied to each part's bytes."""
    original, result = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    with zipfile.ZipFile(result, "w") as changed:
        for name in original.namelist():
            changed.writestr(rename(name), change(original.read(name)))
    return result.getvalue()


def _xlsx_cell(sheet, cell):
    if not isinstance(cell, Shown):
        return None if cell == "" else cell
    styled = openpyxl.cell.Cell(sheet, value=cell.value)
    styled.number_format = cell.code
    return styled


def _xlsx(rows, merged):
    return workbook(rows, lambda sheet: [sheet.merge_cells(each) for each in merged])


def _xls(rows, merged):
    import xlwt

    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("First", cell_overwrite_ok=True)
    for left, top, right, bottom in map(range_boundaries, merged):
        sheet.merge(top - 1, bottom - 1, left - 1, right - 1)
    for line, row in enumerate(rows):
        for index, cell in enumerate(row):
            if isinstance(cell, Shown):
                days = cell.value / timedelta(1) if isinstance(cell.value, timedelta) else cell.value
                sheet.write(line, index, days, xlwt.easyxf(num_format_str=cell.code))
            elif cell != "":
                sheet.write(line, index, cell)
    book.save(content)
    return content.getvalue()


def _ods(rows, merged):
    from odf.number import TimeStyle
    from odf.opendocument import OpenDocumentSpreadsheet
    from odf.style import Style
    from odf.table import Table, TableCell, TableRow
    from odf.text import P

    spans = {
        (top, left): {"numberrowsspanned": bottom - top + 1, "numbercolumnsspanned": right - left + 1}
        for left, top, right, bottom in map(range_boundaries, merged)
    }
    book, table, content = OpenDocumentSpreadsheet(), Table(name="First"), io.BytesIO()
    book.styles.addElement(TimeStyle(name="Hours", truncateonoverflow="false"))
    book.styles.addElement(Style(name="Long", family="table-cell", datastylename="Hours"))
    book.automaticstyles.addElement(Style(name="Duration", family="table-cell", parentstylename="Long"))
    for line, row in enumerate(rows, 1):
        table.addElement(element := TableRow())
        for column, cell in enumerate(row or [""], 1):
            value, code, text = cell if isinstance(cell, Shown) else (cell, "", str(cell))
            element.addElement(
                holder := TableCell(**_ods_value(value, code), **spans.get((line, column), {}))
            )
            if cell != "":
                holder.addElement(P(text=text))
    book.spreadsheet.addElement(table)
    book.save(content)
    return content.getvalue()


def _ods_value(value, code):
    if isinstance(value, str):
        return {"valuetype": "string"} if value else {}
    if isinstance(value, date):
        return {"valuetype": "date", "datevalue": value.isoformat()}
    if isinstance(value, time):
        return {"valuetype": "time", "timevalue": f"PT{value:%HH%MM%SS}"}
    if isinstance(value, timedelta):
        hours, seconds = divmod(int(abs(value).total_seconds()), 3600)
        written = f"{'-' * (value.days < 0)}PT{hours:02}H{seconds // 60:02}M{seconds % 60:02}S"
        return {"valuetype": "time", "timevalue": written} | (
            {"stylename": "Duration"} if "[h" in code else {}
        )
    return {"valuetype": "float", "value": value}
