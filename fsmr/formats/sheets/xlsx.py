"""Looks inside an xlsx archive for what calamine would misread or run out of memory on.

calamine gives an empty cell or 0 for a formula that was never computed, and a time of day for a negative
time. To visit every cell in Python would cost more than calamine does, so each search is for a rarity.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from functools import cached_property
from xml.etree import ElementTree

from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.inspection import SMALL_SHEET, UNCOMPUTED, Extent, Findings
from fsmr.formats.sheets.number_formats import Formats, format_codes
from fsmr.formats.sheets.sheet import MAX_CELLS, cell_name, column_index

_CELL_WITH_CONTENT = re.compile(rb"<(?:\w+:)?c\s([^<>]*+)(?<!/)>\s*+(?!</)")
_CELL_TAG = re.compile(rb"<(?:\w+:)?c[\s>][^<>]*+")
_REFERENCE = re.compile(rb"""\br=["']([A-Za-z]{1,7})([0-9]{1,10})""")
_IS_TEXT = re.compile(rb"""\bt=["']str""")
_IS_TRUTH = re.compile(rb"""\bt=["']b""")
_NEGATIVE = re.compile(rb"v>-")
_SUM = re.compile(rb"SU(?:M|BTOTAL)\([^<]*+(?=</(?:\w+:)?f>)")
_FIRST_CELL = re.compile(rb'<c r="A([0-9]++)"[^<>/]*+><(?:v|is><t)>[^\s<&_\x80-\xff]')  # surely with a value
_BLANK_STRING = re.compile(r"<si/>|<si>(?:<[^<>]*+>|\s|&#\w+;|_x\w{4}_)*?</si>")
_LARGE_SHEET_BYTES = 1 << 20


class FilledRows:
    """A sheet with a value in column A of each row from some line on. Single rows can be cut out of it."""

    def __init__(self, archive: zipfile.ZipFile, member: str, xml: bytes, lines: list[bytes]) -> None:
        self._archive, self._member, self.xml, self._lines = archive, member, xml, lines

    def below(self, after: int) -> range | None:
        """The lines after one, if each is filled."""
        lines = range(after + 1, int(self._lines[-1]) + 1)
        is_filled = 0 < len(lines) <= len(self._lines) and int(self._lines[-len(lines)]) == lines[0]
        return lines if is_filled else None

    def workbook_of(self, first: int, last: int) -> bytes:
        """One whose sheet has only these lines. The last is filled, and the first too unless it is 1."""
        xml, content = self.xml, io.BytesIO()
        top = xml.index(b"<row")
        start = xml.rindex(b"<row", 0, xml.index(b'<c r="A%d"' % first)) if first > 1 else top
        end = xml.index(b"</row>", xml.index(b'<c r="A%d"' % last, start)) + len(b"</row>")
        with zipfile.ZipFile(content, "w") as excerpt:
            excerpt.writestr(self._member, xml[:top] + xml[start:end] + xml[xml.rindex(b"</sheetData>") :])
            for name in self._archive.namelist():
                if name != self._member:  # calamine reads no other sheet, and no picture
                    is_read = name.endswith((".xml", ".rels")) and "/worksheets/" not in name
                    excerpt.writestr(name, self._archive.read(name) if is_read else b"")
        return content.getvalue()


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

    def inspect(self, sheet: str, filled: FilledRows | None = None) -> Findings:
        """Raises LoadError if the sheet is too large."""
        xml = filled.xml if filled else self.read(self.paths[sheet])
        if not _is_compact(xml):
            extent = Extent(sheet)
            for cell in _CELL_WITH_CONTENT.finditer(xml):
                # A cell that does not say where it is follows the one before, so it is not far away.
                if reference := _REFERENCE.search(cell[1]):
                    extent.add(*_place(reference))
        return Findings(dict.fromkeys(self._uncomputed(xml), UNCOMPUTED), [], dict(_sums(xml)))

    def filled_rows(self, sheet: str) -> FilledRows | None:
        """Of a large sheet, if it is written plainly enough to tell."""
        member = self._members[self.paths[sheet].lower()]
        if self._archive.getinfo(member).file_size < _LARGE_SHEET_BYTES:
            return None
        strings = map(self.read, self.linked(self.main, "sharedStrings"))
        if any(_BLANK_STRING.search(each.decode(errors="replace")) for each in strings):
            return None
        if not (lines := _FIRST_CELL.findall(xml := self.read(self.paths[sheet]))):
            return None
        rest = xml[xml.find(b"</row>", xml.rindex(b'<c r="A%b"' % lines[-1])) : xml.rfind(b"</sheetData>")]
        return (
            None
            if _CELL_WITH_CONTENT.search(rest) or b"<c>" in rest
            else FilledRows(self._archive, member, xml, lines)
        )

    def negative_cells(self, sheet: str) -> set[tuple[int, int]]:
        xml = self.read(self.paths[sheet])
        references = (_REFERENCE.search(_cell_tag(xml, found.start())) for found in _NEGATIVE.finditer(xml))
        return {_place(reference) for reference in references if reference}

    def formats(self, sheet: str) -> Formats:
        if not (codes := self.format_codes):
            return lambda place: None
        xml = self.read(self.paths[sheet])
        # A cell that names no style has the first, so then every other style counts.
        wanted = b"[0-9]{1,9}" if 0 in codes else b"|".join(b"%d" % style for style in codes)
        name, style = rb""" r=["'](\w+)["']""", rb""" s=["'](%b)["']""" % wanted
        styles = dict(re.findall(name + rb"[^<>]*?" + style, xml))
        styles |= {cell: number for number, cell in re.findall(style + rb"[^<>]*?" + name, xml)}
        return lambda place: codes.get(int(styles.get(cell_name(*place).encode(), 0)))

    @cached_property
    def format_codes(self) -> dict[int, str]:
        if not (paths := self.linked(self.main, "styles")):
            return {}
        styles = ElementTree.fromstring(self.read(paths[0]))
        own = {
            int(each.get("numFmtId", 0)): each.get("formatCode", "")
            for each in styles.iterfind("{*}numFmts/*")
        }
        return format_codes([int(each.get("numFmtId", 0)) for each in styles.iterfind("{*}cellXfs/*")], own)

    def _uncomputed(self, xml: bytes) -> Iterator[tuple[int, int]]:
        root = re.search(rb"<(\w+:)?sheetData\b", xml)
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


def _is_compact(xml: bytes) -> bool:
    """Whether the rectangle of all cells is surely no larger than the sheet's own size would explain."""
    last = re.compile(rb'r="[A-Z]*([0-9]{1,9})"').match(xml, max(xml.rfind(b' r="') + 1, 0))
    if last is None or b"r='" in xml:
        return False
    height = int(last[1])
    # Nearly all cells have one letter, and no more digits than the last row.
    others = set(
        re.findall(rb'r="(?![A-Z]?[0-9]{1,%d}")([A-Za-z]*+)([0-9]{%d})?' % (n := len(last[1]), n + 1), xml)
    )
    width = max((column_index(letters.decode()) + 1 for letters, _ in others if len(letters) < 8), default=0)
    allowed = min(MAX_CELLS, max(SMALL_SHEET, len(xml) // 2))
    return not any(digits for _, digits in others) and height * max(width, 26) <= allowed


def _sums(xml: bytes) -> Iterator[tuple[tuple[int, int], str]]:
    for found in _SUM.finditer(xml) if b"(" in xml else ():
        if reference := _REFERENCE.search(_cell_tag(xml, found.start())):
            yield _place(reference), found[0].decode(errors="replace")


def _cell_tag(xml: bytes, inside: int) -> bytes:
    """The opening tag of the cell whose formula or value is at this offset, or nothing if it is no cell's."""
    for _ in range(4):  # At most a formula's two tags and the value's come between.
        inside = xml.rfind(b"<", 0, inside)
        if found := _CELL_TAG.match(xml, max(inside, 0)):
            return found[0]
    return b""


def _place(reference: re.Match[bytes]) -> tuple[int, int]:
    return int(reference[2]), column_index(reference[1].decode())
