"""Writes small sheets in each format that fsmr reads."""

import csv
import io
import re
import zipfile

import openpyxl
from openpyxl.utils import range_boundaries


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
            sheet.append([None if cell == "" else cell for cell in row])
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
            if cell != "":
                sheet.write(line, index, cell)
    book.save(content)
    return content.getvalue()


def _ods(rows, merged):
    from odf.opendocument import OpenDocumentSpreadsheet
    from odf.table import Table, TableCell, TableRow
    from odf.text import P

    spans = {
        (top, left): {"numberrowsspanned": bottom - top + 1, "numbercolumnsspanned": right - left + 1}
        for left, top, right, bottom in map(range_boundaries, merged)
    }
    book, table, content = OpenDocumentSpreadsheet(), Table(name="First"), io.BytesIO()
    for line, row in enumerate(rows, 1):
        table.addElement(element := TableRow())
        for column, cell in enumerate(row or [""], 1):
            kind = {"valuetype": "string"} if isinstance(cell, str) else {"valuetype": "float", "value": cell}
            element.addElement(
                holder := TableCell(**({} if cell == "" else kind), **spans.get((line, column), {}))
            )
            if cell != "":
                holder.addElement(P(text=str(cell)))
    book.spreadsheet.addElement(table)
    book.save(content)
    return content.getvalue()
