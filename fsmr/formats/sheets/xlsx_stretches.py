"""Cuts a large sheet's XML into stretches of rows, which calamine can read one at a time.

A stretch of the last version is found again by its bytes. Programs number the shared strings anew on every
save, so those are written out first. Rows that have moved are given their old numbers to be compared.
A sheet whose rows or cells are out of order cannot be read so, and is parsed whole.
"""

import io
import operator
import re
import zipfile
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import xxhash

from fsmr.formats.sheets.sheet import block_sizes, column_letters
from fsmr.formats.sheets.xlsx import CELL_WITH_CONTENT, XlsxArchive, is_compact, rough_extent, sum_formulas
from fsmr.formats.stretches import Earlier, Stretch

_LARGE_SHEET_BYTES = 1 << 20
_COMMON_PARTS = ("_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml")
_MOST_COMMON_BYTES = 1 << 18  # calamine reads those parts again for each stretch
_STRINGS = "xl/sharedstrings.xml"
_MOST_STRING_BYTES = 1 << 26  # of one stretch, when they are written out

_ROW_START = b'<row r="'
_ROW = re.compile(rb'<row r="(?=([1-9][0-9]{0,6}+"))')
# Gives a row's number only if each other name in it is a cell's on that line. It is quick to go from r to r.
_ORDERLY_ROW = (
    rb'<row(?: r="([1-9][0-9]{0,6}+)"'
    rb'(?:(?>[^r]*+r="[A-Z]\1")*+[^r]*+(?<=</)row>(?=<row)'  # the usual row, which this takes a third sooner
    rb'|(?>[^r]*+r(?:="%b[A-Z]\1"|(?!(?<=\sr)\s*=|(?<=<r)ow)))*+(?=[^r]*+(?:(?<=<)row|\Z))))?'
)
_SHARED_STRING = re.compile(rb't="s"><v>(?<=\st="s"><v>)([0-9]++)</v>')
_STRING_ITEM = re.compile(rb"<si>(?=<[tr][ >/])")
# Surely with a value: the bytes that are left out may start a space.
_FIRST_CELL = re.compile(
    rb'<c r="A([0-9]++)"(?![^<>]*t=.s\b)[^<>/]*+><(?:v|is><t[^<>/]*+)>'
    rb"(?:[^\s<&_\xc2\xe1-\xe3]|\xe3(?!\x80\x80))"
)


class Cut(NamedTuple):
    """Where a stretch is, in the sheet and in its XML."""

    lines: range
    start: int
    end: int
    unchanged: Stretch | None = None  # if an earlier version had the same


def cut_up(archive: XlsxArchive, sheet: str) -> "CutSheet | None":
    """If it is large, and written plainly enough."""
    path, common = archive.paths[sheet], list(filter(archive.has, _COMMON_PARTS))
    if archive.size(path) < _LARGE_SHEET_BYTES or sum(map(archive.size, common)) > _MOST_COMMON_BYTES:
        return None
    xml = archive.read(path)
    start, end = xml.find(b"<sheetData>") + len(b"<sheetData>"), xml.rfind(b"</sheetData>")
    last = xml.rfind(b"<row", 0, max(xml.rfind(b"</c>", 0, end), 0))
    if archive.main not in common or not (_ROW.match(xml, start) and _ROW.match(xml, max(last, 0))):
        return None
    # LibreOffice may add empty rows at the very bottom. In a comment, what looks like a row is none.
    empty = end if (found := xml.find(b"<row", last + 1, end)) < 0 else found
    if CELL_WITH_CONTENT.search(xml, empty, end) or (b"!" in xml and b"<!" in xml):
        return None
    cut = CutSheet(archive, path, xml, Cut(range(_line_at(xml, last) + 1), start, empty), xml[end:])
    return cut if cut.is_compact and all(each.lines for each in cut.usual) else None


class CutSheet:
    def __init__(self, archive: XlsxArchive, path: str, xml: bytes, rows: Cut, tail: bytes) -> None:
        self._archive, self._path, self._xml, self.tail = archive, path, xml, tail
        self._start, self._end, self._height = rows.start, rows.end, rows.lines[-1]
        self.usual = list(self.cuts(None))
        # The top sets the width, since a stray cell far to the right can make a sheet too large to read.
        _, width = rough_extent(xml[self._start : self.usual[0].end]) or (0, 26)
        width += -width % 26
        first_letter = column_letters(width - 1)[:-1].encode()
        self._orderly_row = re.compile(_ORDERLY_ROW % (first_letter and b"[A-%b]?" % first_letter))
        self._seed = archive.cell_context ^ width
        self.is_compact = is_compact((self._height, width), len(xml))

    @cached_property
    def _xml(self) -> bytes:
        return self._archive.read(self._path)

    def release(self) -> None:
        """Frees the XML until it is next needed."""
        del self._xml

    def cuts(self, earlier: Earlier | None) -> Iterator[Cut]:
        """From the top. Where it can, it cuts as the earlier version was cut."""
        start, changed = self._start, 0
        for size in block_sizes():
            if start == self._end:
                return
            size_bytes = size * (self._end - self._start) // self._height
            cut = self._cut(start, start + size_bytes)
            if earlier and earlier.stretches:
                if same := self._unchanged(start, earlier.stretches):
                    cut, changed = same, 0
                elif (changed := changed + 1).bit_count() == 1:  # ever more rarely, since a search is slow
                    ahead = self._cut(start, start + 2 * size_bytes)
                    if count := earlier.records_to_next(_Rows.of(self.rows(ahead)).marked(), size // 8 + 1):
                        numbers = _ROW.findall(self._xml, start, ahead.end)
                        cut = self._up_to(start, int(numbers[count][:-1])) or cut
            yield cut
            start = cut.end

    def is_orderly(self, cut: Cut, some_rows: bytes | None = None) -> bool:
        """Whether its lines rise, and each cell is on its row's line and within the sheet's width."""
        numbers = self._orderly_row.findall(some_rows or self._xml[cut.start : cut.end])
        return all(numbers) and _rise_within(list(map(int, numbers)), cut)

    def rows(self, cut: Cut) -> bytes:
        """A shared string that is not written out here makes calamine refuse their workbook."""
        xml = self._xml[cut.start : cut.end]
        if not (self._strings and b't="s"' in xml):
            return xml
        pieces = _SHARED_STRING.split(xml)
        pieces[1::2] = map(self._strings.get, pieces[1::2], repeat(b't="s"><v>0</v>'))
        return b"".join(pieces) if sum(map(len, pieces)) < _MOST_STRING_BYTES else xml

    def by_line(self, cut: Cut) -> tuple[dict[int, int], dict[int, bytes]]:
        """A digest of each row that does not depend on its line, and its XML. Nothing if that is in doubt."""
        rows = _Rows.of(xml := self.rows(cut))
        lines, marked = rows.lines(), rows.marked_surely(xml)
        if not (marked and xml.count(b"<row") == len(lines) and _rise_within(lines, cut)):
            return {}, {}
        digests = map(xxhash.xxh3_128_intdigest, marked, repeat(self._archive.cell_context))
        texts = map(_ROW_START.__add__, rows.texts)
        return dict(zip(lines, digests, strict=True)), dict(zip(lines, texts, strict=True))

    def stretch(self, lines: range, rows: bytes) -> Stretch:
        return Stretch(_opening(rows), self._digest(rows), lines.start, len(lines))

    def workbook_of(self, rows: bytes, tail: bytes = b"</sheetData></worksheet>") -> bytes:
        """One whose sheet has only these rows."""
        content = io.BytesIO(self._common_parts)
        with zipfile.ZipFile(content, "a") as excerpt:
            excerpt.writestr(self._path, b"<worksheet><sheetData>%b%b" % (rows, tail))
        return content.getvalue()

    def filled_lines(self, after: int) -> range | None:
        """The lines below one, if each has a value in column A down to the last that has any."""
        found = [line for cut in self.usual for line in _FIRST_CELL.findall(self.rows(cut))]
        lines = range(after + 1, int(found[-1]) + 1 if found else 0)
        if not 0 < len(lines) <= len(found) or list(map(int, found[-len(lines) :])) != list(lines):
            return None
        xml = self._xml
        rest = xml[xml.find(b"</row>", xml.rindex(b'<c r="A%d"' % lines[-1])) : self._end]
        return None if CELL_WITH_CONTENT.search(rest) or b"<c>" in rest else lines

    def _cut(self, start: int, least_end: int) -> Cut:
        following = _ROW.search(self._xml, max(least_end, start + 1), self._end)
        stop = _line_at(self._xml, following.start()) if following else self._height + 1
        return Cut(
            range(_line_at(self._xml, start), stop), start, following.start() if following else self._end
        )

    def _up_to(self, start: int, stop: int) -> Cut | None:
        """If a row is on the line `stop`, or the last is above it."""
        end = self._end if stop == self._height + 1 else self._xml.find(b'%b%d"' % (_ROW_START, stop), start)
        return self._cut(start, end) if start < end <= self._end else None

    def _unchanged(self, start: int, stretches: Mapping[int, Stretch]) -> Cut | None:
        first = self._cut(start, start)
        old = stretches.get(_opening(self.rows(first)))
        if not (old and (cut := self._up_to(start, first.lines.start + old.height))):
            return None
        new = self.stretch(cut.lines, rows := self.rows(cut))
        digest = new.digest if new.line == old.line else self._digest(_moved_up(rows, new.line - old.line))
        return cut._replace(unchanged=new) if digest == old.digest else None

    def _digest(self, rows: bytes) -> int:
        return xxhash.xxh3_64_intdigest(rows, self._seed)

    @cached_property
    def _common_parts(self) -> bytes:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as excerpt:
            for name in filter(self._archive.has, _COMMON_PARTS):
                excerpt.writestr(name, self._archive.read(name))
        return content.getvalue()

    @cached_property
    def _strings(self) -> dict[bytes, bytes]:
        """By its number, each shared string as a cell would hold it, if all are written plainly."""
        archive = self._archive
        is_usual = [path.lower() for path in archive.linked(archive.main, "sharedStrings")] == [_STRINGS]
        xml = archive.read(_STRINGS) if is_usual else b""
        whole = xml[: xml.rfind(b"</si>") + len(b"</si>")].replace(b"</si>", b"</is>")
        items = _STRING_ITEM.sub(b'\0t="inlineStr"><is>', whole).split(b"\0")[1:]
        if len(items) != xml.count(b"<si") or b"<!" in xml:
            return {}
        return dict(zip(map(b"%d".__mod__, range(len(items))), items, strict=True))


def _line_at(xml: bytes, row: int) -> int:
    return int(xml[row + len(_ROW_START) : xml.index(b'"', row + len(_ROW_START))])


def _rise_within(lines: list[int], cut: Cut) -> bool:
    return all(map(operator.lt, lines, [*lines[1:], cut.lines.stop]))


class _Rows(NamedTuple):
    numbers: list[bytes]  # each with the quote that ends it
    texts: list[bytes]  # each from its number on

    @classmethod
    def of(cls, xml: bytes) -> "_Rows":
        pieces = _ROW.split(xml)
        return cls(pieces[1::2], pieces[2::2])

    def lines(self) -> list[int]:
        return list(map(int, b"".join(self.numbers)[:-1].split(b'"')))

    def marked(self) -> Iterator[bytes]:
        """With NUL for the row's number, in its own name and in those of its cells."""
        return map(bytes.replace, self.texts, self.numbers, repeat(b"\0"))

    def marked_surely(self, xml: bytes) -> list[bytes]:
        """Nothing if a row's number also ends that of a style, or a text."""
        marked = list(self.marked())
        return marked if 0 not in xml and b"".join(marked).count(0) == xml.count(b' r="') else []


def _opening(xml: bytes) -> int:
    second = _ROW.search(xml, 1)
    return xxhash.xxh3_64_intdigest(next(_Rows.of(xml[: second.start()] if second else xml).marked()))


def _moved_up(xml: bytes, lines: int) -> bytes:
    """Nothing if that may change the rows' meaning, as it does for a sum of their own line."""
    rows = _Rows.of(xml)
    marked = [] if any(sum_formulas(xml)) else rows.marked_surely(xml)
    numbers = (b'%d"' % (line - lines) for line in rows.lines())
    return _ROW_START.join([b"", *map(bytes.replace, marked, repeat(b"\0"), numbers)])
