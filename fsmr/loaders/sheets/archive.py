"""Looks inside an xlsx archive for what calamine would misread or run out of memory on.

calamine gives an empty cell for a formula that was never computed, and allocates the whole
rectangle of a sheet, which aborts the process when one stray cell is far away.
"""

import io
import posixpath
import re
import zipfile
from xml.etree import ElementTree

from fsmr.loaders.errors import LoadError, shown

MAX_CELLS = 20_000_000
MAX_UNPACKED_BYTES = 1 << 30

# A cell that has content, with its attributes and, if it starts with one, its formula.
_CELL = re.compile(
    rb"<(?:\w+:)?c\s([^<>]*+)(?<!/)>\s*+(?!</)"
    rb"(<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<]*+<[^<>]*+>)\s*+(?:<(?:\w+:)?v\b[^<>]*+>([^<]*+))?)?"
)
_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]{1,7})([0-9]{1,10})""")
_IS_TEXT = re.compile(rb"""\bt=["']str""")


def damaged(error: BaseException) -> LoadError:
    return LoadError(f"the workbook cannot be read: {error}", hint="Open it and save it again as .xlsx.")


def open_archive(content: bytes) -> zipfile.ZipFile:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        message = "the workbook has a password, or is in the old .xls format"
        raise LoadError(message, hint="Save it as .xlsx, without a password.")
    if not content.startswith(b"PK"):
        hint = "Save it as .xlsx. If it is delimited text, read it with the `csv` loader."
        raise LoadError("the file is not an xlsx workbook" if content else "the file is empty", hint=hint)
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except Exception as error:  # zipfile raises many kinds for a damaged directory.
        raise damaged(error) from None
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise LoadError(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
    return archive


def inspect_sheet(archive: zipfile.ZipFile, name: str) -> tuple[int, int] | None:
    """The row and column of the first formula without a saved value. Raises if the sheet is too large."""
    unsaved = None
    height = width = 0
    for cell in _CELL.finditer(archive.read(_sheet_path(archive, name))):
        attributes, formula, value = cell.groups()
        reference = _REFERENCE.search(attributes)
        if reference is None:
            continue  # It follows the cell before it, so it is not far away.
        row, column = int(reference[2]), 0
        for letter in reference[1].upper():
            column = column * 26 + letter - ord("A") + 1
        height, width = max(height, row), max(width, column)
        if height * width > MAX_CELLS:
            message = f"cell {cell_name(row, column)} makes sheet {shown(name)} span over {MAX_CELLS:,} cells"
            raise LoadError(message, row, column, "Clear any stray cell, or split the sheet.")
        # A formula may give empty text, and then its cell says that it is text.
        if formula and not value and not _IS_TEXT.search(attributes):
            unsaved = unsaved or (row, column)
    return unsaved


def cell_name(row: int, column: int) -> str:
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


def _sheet_path(archive: zipfile.ZipFile, name: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    link = next(value for key, value in sheet.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
