"""Looks inside an xlsx archive for what calamine would misread or run out of memory on.

calamine gives an empty cell or 0 for a formula that was never computed, and a time of day for a negative
time. To visit every cell in Python would cost more than calamine does, so each search is for a rarity.
"""

import math
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from xml.etree import ElementTree

import xxhash

from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.inspection import SMALL_SHEET, UNCOMPUTED, Extent, Findings
from fsmr.formats.sheets.number_formats import Formats, format_codes
from fsmr.formats.sheets.sheet import MAX_CELLS, cell_name, column_index

CELL_WITH_CONTENT = re.compile(rb"<(?:\w+:)?c\s([^<>]*+)(?<!/)>\s*+(?!</)")
_CELL_TAG = re.compile(rb"<(?:\w+:)?c[\s>][^<>]*+")
_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]{1,7})([0-9]{1,10})""")
_LINE = re.compile(rb'r="[A-Z]*([0-9]{1,9})"')
_IS_TEXT = re.compile(rb"""\bt=["']str""")
_IS_TRUTH = re.compile(rb"""\bt=["']b""")
_NEGATIVE = re.compile(rb"v>-")
_SUM = re.compile(rb"SU(?:M|BTOTAL)\([^<]*+(?=</(?:\w+:)?f>)")


class XlsxArchive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        self.main = main = next(iter(self.linked("", "officeDocument")), "xl/workbook.xml")
        workbook, links = ElementTree.fromstring(self.read(main)), self.links(main)
        self.paths = {
            sheet.get("name", ""): links[link][1]
            for sheet in workbook.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and link in links
        }
        self.counts_from_1904 = any(
            each.get("date1904") in ("1", "true") for each in workbook.iterfind("{*}workbookPr")
        )
        # A library that cannot compute saves 0 for each formula, and asks the next program to do it.
        self.awaits_computing = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr")
        )

    def inspect(self, xml: bytes) -> Findings:
        sums = {
            _place(reference): found[0].decode(errors="replace")
            for found in sum_formulas(xml)
            if (reference := _REFERENCE.search(_cell_tag(xml, found.start())))
        }
        return Findings(dict.fromkeys(self._uncomputed(xml), UNCOMPUTED), [], sums)

    def formats(self, xml: Callable[[], bytes]) -> Formats:
        if not (codes := self.format_codes):
            return lambda place: None
        cells = xml()
        # A cell that names no style has the first, so then every other style counts.
        wanted = b"[0-9]{1,9}" if 0 in codes else b"|".join(b"%d" % style for style in codes)
        name, style = rb""" r=["'](\w+)["']""", rb""" s=["'](%b)["']""" % wanted
        styles = dict(re.findall(name + rb"[^<>]*?" + style, cells))
        styles |= {cell: number for number, cell in re.findall(style + rb"[^<>]*?" + name, cells)}
        return lambda place: codes.get(int(styles.get(cell_name(*place).encode(), 0)))

    @cached_property
    def format_codes(self) -> dict[int, str]:
        return format_codes(*self._number_formats)

    @cached_property
    def cell_context(self) -> int:
        """A digest of all outside a cell that decides its value, but for shared strings."""
        numbers, own = self._number_formats
        formats = [
            each for each in enumerate(map(own.get, numbers, numbers)) if each[1] not in (0, "General")
        ]
        return xxhash.xxh3_64_intdigest(
            ascii((formats, self.counts_from_1904, self.awaits_computing)).encode()
        )

    @cached_property
    def _number_formats(self) -> tuple[list[int], dict[int, str]]:
        """The number of each style's format, and the codes of the workbook's own formats."""
        if not (paths := self.linked(self.main, "styles")):
            return [], {}
        styles = ElementTree.fromstring(self.read(paths[0]))
        own = {
            int(each.get("numFmtId", 0)): each.get("formatCode", "")
            for each in styles.iterfind("{*}numFmts/*")
        }
        return [int(each.get("numFmtId", 0)) for each in styles.iterfind("{*}cellXfs/*")], own

    def _uncomputed(self, xml: bytes) -> Iterator[tuple[int, int]]:
        root = re.search(rb"<(\w+:)?(?:sheetData|row)\b", xml)
        tag = re.escape(root[1] or b"") if root else b""
        formula = rb"<%bf\b[^<>]*+(?:(?<=/)>|>[^<]*+<[^<>]*+>)\s*+(?:<%b(?:v|(is))\b[^<>]*+>([^<]*+))?"
        for found in re.finditer(formula % (tag, tag), xml):
            is_inline, value = found.groups()
            if is_inline or (value and not (value == b"0" and self.awaits_computing)):
                continue
            cell = _cell_tag(xml, found.start())
            # A formula may give empty text or FALSE, and then its cell says so.
            is_meant = value is not None and (_IS_TEXT.search(cell) or (value and _IS_TRUTH.search(cell)))
            if cell and not is_meant:
                if not (reference := _REFERENCE.search(cell)):
                    raise LoadError("a formula has no saved value", hint=UNCOMPUTED.hint)
                yield _place(reference)

    def read(self, path: str) -> bytes:
        return self._archive.read(self._members[path.lower()])

    def size(self, path: str) -> int:
        return self._archive.getinfo(self._members[path.lower()]).file_size

    def has(self, path: str) -> bool:
        return path.lower() in self._members

    def links_path(self, part: str) -> str:
        folder, name = posixpath.split(part)
        return posixpath.join(folder, "_rels", f"{name}.rels")

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by id."""
        folder, path = posixpath.dirname(part), self.links_path(part)
        links = {}
        for link in ElementTree.fromstring(self.read(path)) if self.has(path) else ():
            target = posixpath.join("/", folder, link.get("Target", "").replace("\\", "/"))
            kind = link.get("Type", "").rpartition("/")[2]
            links[link.get("Id", "")] = kind, posixpath.normpath(target).lstrip("/")
        return links

    def linked(self, part: str, *kinds: str) -> list[str]:
        """The paths of those of some kinds."""
        return [path for kind, path in self.links(part).values() if kind in kinds and self.has(path)]


def check_extent(sheet: str, xml: bytes) -> None:
    """Raises LoadError if the sheet is too large."""
    if not is_compact(rough_extent(xml), len(xml)):
        extent = Extent(sheet)
        for cell in CELL_WITH_CONTENT.finditer(xml):
            # A cell that does not say where it is follows the one before, so it is not far away.
            if reference := _REFERENCE.search(cell[1]):
                extent.add(*_place(reference))


def negative_cells(xml: bytes) -> set[tuple[int, int]]:
    references = (_REFERENCE.search(_cell_tag(xml, found.start())) for found in _NEGATIVE.finditer(xml))
    return {_place(reference) for reference in references if reference}


def rough_extent(xml: bytes) -> tuple[int, int] | None:
    """A height that no cell's line has more digits than, and a width that holds all, if quickly seen."""
    if not (last := _LINE.match(xml, max(xml.rfind(b' r="') + 1, 0))):
        return None
    # Nearly all cells have one letter, and no more digits than the last row.
    pattern = rb"""r=(?!"[A-Z]?[0-9]{1,%d}")(?<=\sr=)(?:"([A-Za-z]*+)([0-9]{%d})?|('))"""
    others = set(re.findall(pattern % (len(last[1]), len(last[1]) + 1), xml))
    if any(digits or apostrophe for _, digits, apostrophe in others):
        return None
    widths = (column_index(letters.decode()) + 1 for letters, *_ in others if len(letters) < 8)
    return int(last[1]), max([26, *widths])


def is_compact(extent: tuple[int, int] | None, size: int) -> bool:
    """Whether the rectangle of all cells is no larger than the `size` of the sheet's XML would explain."""
    return extent is not None and math.prod(extent) <= min(MAX_CELLS, max(SMALL_SHEET, size // 2))


def sum_formulas(xml: bytes) -> Iterable[re.Match[bytes]]:
    return _SUM.finditer(xml) if b"(" in xml else ()


def _cell_tag(xml: bytes, inside: int) -> bytes:
    """The opening tag of the cell whose formula or value is at this offset, or nothing if it is no cell's."""
    for _ in range(4):  # At most a formula's two tags and the value's come between.
        inside = xml.rfind(b"<", 0, inside)
        if found := _CELL_TAG.match(xml, max(inside, 0)):
            return found[0]
    return b""


def _place(reference: re.Match[bytes]) -> tuple[int, int]:
    return int(reference[2]), column_index(reference[1].decode())
