"""What a look inside a workbook finds that calamine does not tell, and the limits that protect it."""

import io
import zipfile
from datetime import timedelta
from typing import NamedTuple

from fsmr.core.spans import Span
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.cells import BrokenCell
from fsmr.formats.sheets.sheet import MAX_CELLS, Area, cell_name

MAX_UNPACKED_BYTES = 1 << 30
SMALL_SHEET = 2_000_000  # cells, of which any number may be empty
_LONGEST_GAP = 100_000  # rows

UNCOMPUTED = BrokenCell(
    "=",
    "the formula has no saved value",
    "Open the workbook in a spreadsheet program, recalculate it, and save it. "
    "In LibreOffice that is Ctrl+Shift+F9: saving alone may keep a 0 for each formula.",
)
NEGATIVE_TIME = BrokenCell(
    "#####",
    "the cell is formatted as a date or a time of day, but is negative",
    "Format it as a number, or as a duration such as [h]:mm.",
)


class Findings(NamedTuple):
    misread: dict[tuple[int, int], BrokenCell | timedelta]  # true values, by line and column's index
    merged: list[Area]
    sums: dict[tuple[int, int], str]  # each formula with SUM or SUBTOTAL, from that word on


class Extent:
    """Follows a sheet's values, since calamine allocates the whole rectangle that they span."""

    def __init__(self, sheet: str) -> None:
        self._sheet = sheet
        self._height = self._width = 0
        self._stray: tuple[int, int] | None = None

    def add(self, line: int, index: int) -> None:
        if line > self._height + _LONGEST_GAP:
            self._stray = self._stray or (line, index)
        self._height, self._width = max(self._height, line), max(self._width, index + 1)
        size = self._height * self._width
        if size > MAX_CELLS:
            raise self._error(line, index, f"makes the sheet span over {MAX_CELLS:,} cells")
        if size > SMALL_SHEET and self._stray:
            raise self._error(*self._stray, f"lies over {_LONGEST_GAP:,} rows below the rest of the sheet")

    def _error(self, line: int, index: int, problem: str) -> LoadError:
        span = Span(line, index + 1, line, index + 2, f"{self._sheet}!{cell_name(line, index)}")
        return LoadError.at(span, f"this cell {problem}", "Clear any stray cell, or split the sheet.")


def damaged(error: BaseException) -> LoadError:
    return LoadError(f"the workbook cannot be read: {error}", hint="Open it and save it again as .xlsx.")


def open_archive(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise LoadError(f"the workbook unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
    return archive
