"""Looks inside an ods archive for what calamine hides: merged cells, failed formulas and formats."""

import re
import zipfile
from bisect import bisect_right
from datetime import timedelta
from functools import cached_property
from itertools import product, takewhile
from xml.etree.ElementTree import Element, fromstring, iterparse

from fsmr.formats.sheets.cells import BrokenCell, as_text, formula_error
from fsmr.formats.sheets.inspection import NEGATIVE_TIME, UNCOMPUTED, Extent, Findings
from fsmr.formats.sheets.sheet import Area

_TABLE, _OFFICE, _STYLE, _DATA_STYLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("table", "office", "style", "datastyle", "text")
)
_VALUE_TYPE = f"{_OFFICE}value-type"
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SUM = re.compile(r"SU(?:M|BTOTAL)\(.*")
_TIME = re.compile(r"(-?)P(?:([0-9]+)D)?T?(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+\.?[0-9]*)S)?")


class OdsArchive:
    """Raises LoadError if a sheet is too large: calamine reads all of them as it opens the file."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.findings: dict[str, Findings] = {}
        self.formats: dict[str, dict[tuple[int, int], str]] = {}  # each is the shown text, as a format
        self._start("")
        with archive.open("content.xml") as content:
            for event, element in iterparse(content, ("start", "end")):
                if event == "start":
                    if element.tag == f"{_TABLE}table":
                        self._start(element.get(f"{_TABLE}name", ""))
                elif element.tag == f"{_TABLE}table-row":
                    self._inspect_row(element)
                    element.clear()
                elif element.tag == f"{_TABLE}table-column":
                    end = self._columns[-1][0] + _number(element, "columns-repeated")
                    self._columns.append((end, element.get(f"{_TABLE}default-cell-style-name")))

    def _start(self, sheet: str) -> None:
        self._found = self.findings[sheet] = Findings({}, [], {})
        self._formats = self.formats[sheet] = {}
        self._extent, self._line = Extent(sheet), 1
        self._columns: list[tuple[int, str | None]] = [(0, None)]  # where each run ends, and its style

    def _inspect_row(self, row: Element) -> None:
        found, indexes = self._found, range(0)
        lines = range(self._line, self._line + _number(row, "rows-repeated"))
        self._line = lines.stop
        for cell in row:
            indexes = range(indexes.stop, indexes.stop + _number(cell, "columns-repeated"))
            height, width = _number(cell, "rows-spanned"), _number(cell, "columns-spanned")
            if height > 1 or width > 1:
                found.merged.append(Area(lines[0], indexes[0], lines[0] + height - 1, indexes[0] + width - 1))
            kind, formula = cell.get(_VALUE_TYPE), cell.get(f"{_TABLE}formula")
            if kind is None and formula is None:
                continue
            self._extent.add(lines[0], indexes[0])
            self._extent.add(lines[-1], indexes[-1])
            if formula and (total := _SUM.search(formula)):
                found.sums[lines[0], indexes[0]] = total[0]
            value: BrokenCell | timedelta | None = None
            if cell.get(_CALC_TYPE) == "error":
                value = formula_error("".join(cell.itertext()).strip())
            elif kind is None and len(cell) == 0:  # Empty text leaves an empty paragraph.
                value = UNCOMPUTED
            elif kind == "time":
                value = self._duration(cell, row, indexes[0])
            if value is not None:
                found.misread.update(dict.fromkeys(product(lines, indexes), value))
            if kind != "string" and (shows := _shown_otherwise(cell)):
                self._formats.update(dict.fromkeys(product(lines, indexes), f'"{shows}"'))

    def _duration(self, cell: Element, row: Element, index: int) -> BrokenCell | timedelta | None:
        """None for a time of day. Only the cell's style tells the two apart."""
        if not (written := _TIME.fullmatch(cell.get(f"{_OFFICE}time-value", ""))):
            return None
        days, hours, minutes, seconds = map(float, written.groups("0")[1:])
        time = timedelta(days, seconds, hours=hours, minutes=minutes) * (-1 if written[1] else 1)
        run = bisect_right(self._columns, index, key=lambda each: each[0])
        style = cell.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name")
        style = style or (self._columns[run][1] if run < len(self._columns) else None)
        if style in self._duration_styles or time.days > 0:
            return time
        return NEGATIVE_TIME if time.days < 0 else None

    @cached_property
    def _duration_styles(self) -> set[str | None]:
        with self._archive.open("content.xml") as content:
            ends = (element for _, element in iterparse(content))
            styles = list(takewhile(lambda each: not each.tag.startswith(_TABLE), ends))
        if "styles.xml" in self._archive.namelist():
            styles += fromstring(self._archive.read("styles.xml")).iter()
        name = f"{_STYLE}name"
        found = {
            each.get(name) for each in styles if each.get(f"{_DATA_STYLE}truncate-on-overflow") == "false"
        }
        # A cell's style names a format, or else has its parent's.
        bases = {
            each.get(name): each.get(f"{_STYLE}data-style-name") or each.get(f"{_STYLE}parent-style-name")
            for each in styles
            if each.tag == f"{_STYLE}style"
        }
        while more := {style for style, base in bases.items() if base in found} - found:
            found |= more
        return found


def _shown_otherwise(cell: Element) -> str | None:
    """The text that the file has for a cell, unless that is just its number, with either decimal mark."""
    paragraph, number = cell.find(f"{_TEXT}p"), cell.get(f"{_OFFICE}value")
    if paragraph is None or paragraph.text == number:
        return None
    shows = "".join(paragraph.itertext()).strip().replace('"', "'")
    return None if number and shows.replace(",", ".") == as_text(float(number)) else shows


def _number(element: Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)
