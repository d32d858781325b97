"""Reads a version's Contents: values as a build reads them, and the rest of a workbook from its XML.

Only what is known to be no edit is left out. So a part that is unknown here can cause a conflict, but
cannot be lost.
"""

import colorsys
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, fromstring

from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.cells import as_text
from fsmr.formats.sheets.delimited import DelimitedSheet
from fsmr.formats.sheets.number_formats import BUILT_IN
from fsmr.formats.sheets.records import is_workbook
from fsmr.formats.sheets.sheet import Block, Sheet, column_index
from fsmr.formats.sheets.workbook import KnownRows, LargeWorksheet, Workbook, reading
from fsmr.formats.sheets.xlsx import XlsxArchive
from fsmr.formats.sheets.xlsx_writer.formulas import LAST_INDEX, LAST_LINE, Formula
from fsmr.formats.sheets.xlsx_writer.package import Package
from fsmr.workspace.branches.model import (
    Contents,
    Feature,
    Region,
    Rounded,
    Row,
    RowFormats,
    Special,
    Tab,
    without_regions,
)

Runs = list[tuple[str, str]]

_KINDS = {
    "conditionalFormatting": "a conditional format",
    "dataValidation": "a validation",
    "definedName": "a named range",
    "mergeCell": "a merged cell",
    "hyperlink": "a link",
    "comment": "a comment",
    "tablePart": "a table",
    "autoFilter": "a filter",
    **dict.fromkeys(("oneCellAnchor", "twoCellAnchor", "absoluteAnchor"), "a chart or a picture"),
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Each child of these is a feature of its own.
_LISTS = _words(
    "worksheet chartsheet workbook dataValidations definedNames mergeCells hyperlinks tableParts comments "
    "commentList wsDr"
)
_NO_EDITS = _words(
    # How it is shown, and what programs note for themselves.
    "sheetViews sheetFormatPr dimension bookViews fileVersion calcPr extCalcPr absPath revisionPtr "
    "workbookPr calcFeatures sortState authors phoneticPr rPh outlinePr ignoredErrors axId crossAx numCache "
    "strCache creationId legacyDrawing to family charset scheme "
    # These are compared in other ways.
    "sheets cols rowBreaks colBreaks"
)
_NO_EDITS_AMONG_PARTS = _words(
    "worksheet chartsheet styles sharedStrings theme calcChain customXml printerSettings vmlDrawing "
    "volatileDependencies person"
)
_NO_EDITS_AMONG_ATTRIBUTES = _words(
    "id uid count priority authorId shapeId space Ignorable codeName filterMode display totalsRowShown "
    "dataDxfId headerRowDxfId totalsRowDxfId header footer horizontalDpi verticalDpi gridLinesSet "
    "localSheetId Requires uri"
)
_OFF_BY_DEFAULT = _words(
    "allowBlank showDropDown showErrorMessage showInputMessage equalAverage bottom percent rank headings "
    "gridLines horizontalCentered verticalCentered blackAndWhite draft differentFirst differentOddEven "
    "fitToPage totalsRowCount function hidden vbProcedure textRotation wrapText indent shrinkToFit "
    "diagonalUp diagonalDown useFirstPageNumber readingOrder"
)
# LibreOffice writes them all out, and a font with no name is Cambria to it.
_DEFAULTS = {
    **dict.fromkeys(_OFF_BY_DEFAULT, "0"),
    **dict.fromkeys(_words("fitToWidth fitToHeight copies headerRowCount locked"), "1"),
    **{"errorStyle": "stop", "operator": "between", "text": "", "paperSize": "9", "scale": "100"},
    **{"pageOrder": "downThenOver", "orientation": "portrait", "cellComments": "none"},
    **{"horizontal": "general", "vertical": "bottom"},
}
_DEFAULT_FONT = {"name": "Cambria", "sz": "11", "color": "000000"}
_WITH_REGIONS = _words(
    "ref sqref f formula formula1 formula2 definedName calculatedColumnFormula totalsRowFormula"
)
_TRUTHS = {"true": "1", "false": "0"}

_SHEET_DATA = re.compile(rb"<(\w+:)?sheetData\b[^<>]*+(?:(?<=/)>|>)")
_ATTRIBUTE = re.compile(rb"""([\w:]+)=["']([^"']*)""")


def read_contents(file: RawFile, known: KnownRows | None = None) -> Contents:
    """Versions of one file may share what is `known`. Raises LoadError."""
    if not is_workbook(file):
        sheet = DelimitedSheet(file)
        line_end = re.search(rb"\r\n?|\n", file.content.replace(b"\0", b""))
        mark = re.match(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|", file.content)
        traits = {"the delimiter": sheet.delimiter, "the encoding": repr(mark and mark[0])}
        features = [Feature(kind, None, text) for kind, text in traits.items()]
        view = repr((line_end and line_end[0], sheet.trim))
        return Contents(file, {"": _with_values(Tab(""), sheet)}, features, view)
    book = Workbook(file)
    if book.xlsx is None:
        raise LoadError("fsmr writes no workbook but .xlsx")
    with reading():
        return _WorkbookReader(file, book, book.xlsx, {} if known is None else known).contents()


def _with_values(tab: Tab, sheet: Sheet) -> Tab:
    tab.sheet, block = sheet, Block.joined(sheet.blocks())
    columns = [_comparable(column, sheet.trim) for column in block.columns]
    width = max((at + 1 for at, column in enumerate(columns) if column.count("") < len(column)), default=0)
    width = max([width, *(at + 1 for _, at in tab.formulas)])
    columns = (columns + [[""] * len(block.lines)] * width)[:width]
    blank: Row = ("",) * width
    tab.rows = rows = [blank] * max([0, *block.lines[-1:], *(row + 1 for row, _ in tab.formulas)])
    for line, cells in zip(block.lines, zip(*columns, strict=True), strict=False):
        rows[line - 1] = cells
    for row, at in tab.formulas:
        tab.saved[row, at] = rows[row][at]
        rows[row] = (*rows[row][:at], Special.FORMULA, *rows[row][at + 1 :])
    while rows and rows[-1] == blank:
        rows.pop()
    return tab


def _comparable(cells: Sequence[Any], trim: bool) -> Sequence[Any]:
    if not trim and {bool, float}.isdisjoint(map(type, cells)):
        return cells
    return [cell.strip() if trim and type(cell) is str else _comparable_cell(cell) for cell in cells]


def _comparable_cell(cell: Any) -> Any:
    if type(cell) is bool:
        return Special.TRUE if cell else Special.FALSE
    if type(cell) is float and (shown := float(as_text(cell))) != cell:
        rounded = Rounded(shown)
        rounded.exact = cell
        return rounded
    return cell


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attributes(tag: bytes) -> dict[str, str]:
    return _with_digits((name.decode(), value.decode()) for name, value in _ATTRIBUTE.findall(tag))


def _with_digits(attributes: Iterable[tuple[str, str]]) -> dict[str, str]:
    """In order of name, with 1 and 0 for true and false: programs differ in both."""
    return {name: _TRUTHS.get(value, value) for name, value in sorted(attributes)}


class _WorkbookReader:
    def __init__(self, file: RawFile, book: Workbook, archive: XlsxArchive, known: KnownRows) -> None:
        self._file, self._book, self._archive, self._known = file, book, archive, known
        self._features: list[Feature] = []
        self._view: list[Any] = []
        parts = dict(archive.links(archive.main).values())
        self._styles = _Styles(*(self._tree(parts.get(kind)) for kind in ("styles", "theme")))
        strings = archive.read(parts["sharedStrings"]) if "sharedStrings" in parts else b""
        items = enumerate(fromstring(strings)) if re.search(rb"[<:]rPr>", strings) else ()
        self._rich_texts = {b"%d" % n: runs for n, item in items if (runs := self._styles.runs(item))}

    def contents(self) -> Contents:
        main, book = self._archive.main, self._book
        self._add_features(None, main, self._tree(main))
        names = [(name, name in book.visible) for name in book.names]
        self._features.append(Feature("the list of tabs", None, repr(names)))
        self._features.append(Feature("the default format", None, self._styles.default))
        tabs = {name: self._tab(name) for name in book.names}
        return Contents(self._file, tabs, self._features, repr(self._view), book)

    @cached_property
    def _package(self) -> Package:
        return Package(self._file.content)

    def _tree(self, path: str | None) -> Element:
        return fromstring(self._archive.read(path)) if path else Element("")

    def _tab(self, name: str) -> Tab:
        tab, path = Tab(name), self._archive.paths[name]
        xml, cells, prefix = self._archive.read(path), b"", b""
        if (start := _SHEET_DATA.search(xml)) and not start[0].endswith(b"/>"):
            prefix = start[1] or b""
            end = xml.rindex(b"</%bsheetData" % prefix)
            xml, cells = xml[: start.end()] + xml[end:], xml[start.end() : end]
        root = fromstring(xml)
        self._add_features(name, path, root)
        self._features += [*_page_breaks(name, root), *_precedences(name, root)]
        self._add_columns(tab, root)
        self._add_rows(tab, cells, prefix)
        for each in self._package.sheets[name].formulas() if b"<%bf" % prefix in cells else ():
            tab.formulas.update(((line - 1, at), each.formula) for line, at in each.area.cells())
        self._view += [(each.get("xSplit"), each.get("ySplit")) for each in root.iterfind(".//{*}pane")]
        if name in self._book.with_cells:
            del xml, cells  # the sheet has its own
            if isinstance(sheet := self._book.sheet(name), LargeWorksheet):
                sheet.read_beside(self._known)
            _with_values(tab, sheet)
        self._add_formats_outside(tab)
        return tab

    def _add_columns(self, tab: Tab, root: Element) -> None:
        traits = {}
        for each in root.iterfind("{*}cols/*"):
            given = _with_digits(each.items())
            columns = range(int(given["min"]) - 1, min(int(given["max"]), LAST_INDEX + 1))
            if format := self._styles.format(given.get("style")):
                tab.column_formats.update(dict.fromkeys(columns, format))
            traits.update(dict.fromkeys(columns, _line_traits(given, format)))
            self._view.append((columns, given.get("width")))
        for text, first, last in _runs(traits):
            region = Region(tab.name, 0, first, LAST_LINE - 1, last)
            self._features.append(Feature("a column's format", tab.name, text, (region,)))

    def _add_rows(self, tab: Tab, xml: bytes, prefix: bytes) -> None:
        """A Python step for each cell would cost more than a build, so rows that look alike are read once."""
        cell = re.compile(rb'<%bc(?: r="([A-Z]+)\d+")?((?=[\s/>])[^<>]*+)>' % prefix)
        row_tag = re.compile(rb'(?: r="(\d+)")?([^<>]*+)')
        has_rich_texts = bool(self._rich_texts) or b"rPr" in xml
        has_formats = self._styles.has_formats
        known: dict[Any, tuple[RowFormats, str, str | None]] = {}
        row, traits = -1, {}
        for text in xml.split(b"<%brow" % prefix)[1:]:
            number, rest = row_tag.match(text).groups()  # type: ignore[union-attr]
            key: tuple[Any, ...] = (rest, *cell.findall(text)) if has_formats else (rest,)
            if key not in known:
                given = _attributes(rest)
                own = self._styles.format(given.get("s")) if given.get("customFormat") == "1" else None
                cells = {at: self._styles.format(each.get("s")) for at, each in _columns(key[1:])}
                known[key] = RowFormats(own, cells), _line_traits(given, own or ""), given.get("r")
            formats, trait, other_number = known[key]
            row = int(number or other_number or row + 2) - 1
            if trait:
                traits[row] = trait
            if has_rich_texts:
                pieces = cell.split(text)
                tags = list(zip(pieces[1::3], pieces[2::3], strict=True))
                for (at, given), inner in zip(_columns(tags), pieces[3::3], strict=True):
                    if runs := self._rich_text(given.get("t"), inner):
                        cells = {**formats.cells, at: self._styles.with_runs(tab.format(formats, at), runs)}
                        formats = RowFormats(formats.own, cells)
            if has_formats or formats.cells:
                tab.row_formats[row] = formats
        for trait, first, last in _runs(traits):
            region = Region(tab.name, first, 0, last, LAST_INDEX)
            self._features.append(Feature("a row's format", tab.name, trait, (region,)))

    def _rich_text(self, kind: str | None, inner: bytes) -> Runs | None:
        if b"rPr" in inner and (found := re.search(rb"<(?:\w+:)?is>.*is>", inner, re.DOTALL)):
            return self._styles.runs(fromstring(re.sub(rb"(</?)\w+:", rb"\1", found[0])))
        if kind == "s":
            return self._rich_texts.get(inner.partition(b">")[2].partition(b"<")[0])
        return None

    def _add_formats_outside(self, tab: Tab) -> None:
        """Those of the empty cells below and to the right of all values."""
        columns: dict[int, dict[int, str]] = {}
        ends = {each: max(each.cells, default=-1) for each in set(tab.row_formats.values())}
        for row, formats in tab.row_formats.items():
            start = tab.width if row < len(tab.rows) else 0
            if ends[formats] >= start:
                empty = RowFormats(formats.own, {})
                for at, format in formats.cells.items():
                    if at >= start and format != tab.format(empty, at):
                        columns.setdefault(at, {})[row] = format or "none"
        for at, cells in columns.items():
            for format, first, last in _runs(cells):
                # Where they start moves with each row that is filled in.
                region = Region(tab.name, last if first == len(tab.rows) else first, at, last, at)
                self._features.append(Feature("the format of an empty cell", tab.name, format, (region,)))

    def _add_features(self, tab: str | None, path: str, root: Element) -> None:
        links = self._archive.links(path)
        named = {value for each in root.iter() for name, value in each.items() if "relationships}" in name}
        for element in _entries(root):
            tag, regions = _local(element.tag), list[Region]()
            if tag == "drawing":
                target = links[next(iter(element.attrib.values()))][1]
                self._add_features(tab, target, self._tree(target))
            elif element.get("name") != "_xlnm._FilterDatabase" and (
                text := self._text(element, _Scope(tab or "", path, regions, {path}))
            ):
                self._features.append(Feature(_KINDS.get(tag, f"the setting {tag}"), tab, text, (*regions,)))
        for id, (kind, target) in links.items():
            if kind == "comments":
                self._add_features(tab, target, self._tree(target))
            elif id not in named and (kind not in _NO_EDITS_AMONG_PARTS or self._has_queries(kind, target)):
                regions = []
                text = self._part(target, _Scope(tab or "", path, regions, {path}))
                self._features.append(Feature(f"the part {kind}", tab, text, (*regions,)))

    def _has_queries(self, kind: str, path: str) -> bool:
        """Excel keeps Power Query's code, in UTF-16, among the notes of other programs."""
        is_custom = kind == "customXml" and self._archive.has(path)
        return is_custom and b"DataMashup" in self._archive.read(path).replace(b"\0", b"")

    def _part(self, path: str, scope: "_Scope") -> str:
        if path in scope.seen or "printerSettings" in path:
            return ""
        scope.seen.add(path)
        try:
            content = self._archive.read(path)
        except KeyError:  # an address outside the workbook
            return path
        if not path.endswith(".xml"):
            return hashlib.sha256(content).hexdigest()
        scope = scope._replace(part=path)
        links = sorted(self._archive.links(path).values())
        return self._text(fromstring(content), scope) + "".join(self._part(each, scope) for _, each in links)

    def _text(self, element: Element, scope: "_Scope") -> str:
        """The same for the same meaning, and "" if it has only defaults."""
        tag, text = _local(element.tag), (element.text or "").strip()
        if tag in _NO_EDITS or (tag, text) == ("formula2", "0") or (tag == "ext" and element.get("cx")):
            return ""
        if tag == "from":
            row, column = (int(element.findtext(f"{{*}}{each}", "0")) for each in ("row", "col"))
            scope.regions.append(Region(scope.tab, row, column, row, column))
            return ""
        if tag == "text":
            return "".join(each.text or "" for each in element.iterfind(".//{*}t"))
        words = [
            without_regions(Formula.parse(text), scope.tab, scope.regions) if tag in _WITH_REGIONS else text
        ]
        for key, value in _with_digits(element.items()).items():
            name = _local(key)
            if "relationships}" in key:
                words.append(self._part(self._archive.links(scope.part).get(value, ("", ""))[1], scope))
            elif name == "dxfId":
                words.append(self._styles.difference(value))
            elif name in _WITH_REGIONS:
                words.append(without_regions(Formula.parse(value), scope.tab, scope.regions))
            elif not _is_no_edit(element, name, value):
                words.append(f"{name}={round(float(value), 2) if tag == 'pageMargins' else value}")
        words += [self._text(each, scope) for each in element]
        inside = " ".join(filter(None, words))
        # In a chart or a text, an empty element may mean something: no fill, or bold.
        return f"{tag}({inside})" if inside or "drawingml" in element.tag else ""


class _Scope(NamedTuple):
    tab: str
    part: str
    regions: list[Region]
    seen: set[str]


def _is_no_edit(element: Element, name: str, value: str) -> bool:
    return (
        name in _NO_EDITS_AMONG_ATTRIBUTES
        or _DEFAULTS.get(name) == value
        or (name == "firstPageNumber" and element.get("useFirstPageNumber") not in ("1", "true"))
        or (name == "aboveAverage" and element.get("type") != name)
        or (name == "name" and element.tag.endswith("}tableColumn"))  # it is the header's cell
    )


def _entries(element: Element) -> Iterator[Element]:
    if _local(element.tag) in _LISTS:
        for child in element:
            yield from _entries(child)
    else:
        yield element


def _page_breaks(tab: str, sheet: Element) -> Iterator[Feature]:
    for kind in ("row", "col"):
        for each in sheet.iterfind(f"{{*}}{kind}Breaks/*"):
            at = int(each.get("id", 0))
            edges = (at, 0, at, LAST_INDEX) if kind == "row" else (0, at, LAST_LINE - 1, at)
            yield Feature("a page break", tab, kind, (Region(tab, *edges),))


def _precedences(tab: str, sheet: Element) -> Iterator[Feature]:
    """Which conditional format wins where two overlap. Their numbers alone are no edit."""
    rules = []
    for each in sheet.iterfind("{*}conditionalFormatting"):
        without_regions(Formula.parse(each.get("sqref", "")), tab, regions := list[Region]())
        for rule in each.iterfind("{*}cfRule"):
            test = without_regions(Formula.parse(rule.findtext("{*}formula", "")), tab, [])
            rank = int(rule.get("priority", 0)), f"{rule.get('type')} {test}"
            rules += [(region, rank) for region in regions]
    above: list[tuple[Region, tuple[int, str]]] = []
    for region, rank in sorted(rules):
        above = [each for each in above if each[0].bottom >= region.top]
        for other, other_rank in above:
            if other.left <= region.right and region.left <= other.right:
                names = [name for _, name in sorted([rank, other_rank])]
                yield Feature("the order of conditional formats", tab, repr(names))
        above.append((region, rank))


def _line_traits(given: Mapping[str, str], format: str) -> str:
    traits = (f"{name}={given[name]}" for name in ("hidden", "outlineLevel") if given.get(name, "0") != "0")
    return format + " ".join(traits)


def _runs(texts: Mapping[int, str]) -> Iterator[tuple[str, int, int]]:
    """Each text but "", with the first and the last of the neighbours that have it."""
    numbered = enumerate(sorted(texts))
    for (text, _), some in groupby(numbered, lambda pair: (texts[pair[1]], pair[1] - pair[0])):
        if text:
            run = [number for _, number in some]
            yield text, run[0], run[-1]


def _columns(tags: Sequence[tuple[bytes | None, bytes]]) -> Iterator[tuple[int, dict[str, str]]]:
    """The column and the attributes of each of a row's cells."""
    at = -1
    for letters, rest in tags:
        given = _attributes(rest)
        name = letters.decode() if letters else given.get("r", "").rstrip("0123456789")
        at = column_index(name) if name else at + 1
        yield at, given


class _Styles:
    """What styles look like, whatever their numbers."""

    def __init__(self, styles: Element, theme: Element) -> None:
        colours = [
            each[0].get("lastClr") or each[0].get("val") for each in theme.iterfind(".//{*}clrScheme/*")
        ]
        # Cells count the first two pairs in the other order.
        self._theme = [*colours[1::-1], *colours[3:1:-1], *colours[4:]] if colours else ["FFFFFF", "000000"]
        self._codes = {
            each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/*")
        }
        self._lists = {_local(each.tag): list(each) for each in styles}
        formats = [self._cell_format(each) for each in self._lists.get("cellXfs", ())]
        self.default = formats[0] if formats else ""
        self._formats = {str(n): each for n, each in enumerate(formats) if each != self.default}
        self.has_formats = bool(self._formats)

    def format(self, style: str | None) -> str:
        return self._formats.get(style or "0", "")

    def difference(self, number: str) -> str:
        """What a conditional format changes."""
        return repr([self._plain(each) for each in self._lists["dxfs"][int(number)]])

    def runs(self, item: Element) -> Runs:
        """The pieces of one text, each with its font if it has its own."""
        pieces = ((run.findtext("{*}t", ""), run.find("{*}rPr")) for run in item.iterfind("{*}r"))
        return [(text, "" if font is None else repr(self._font(font))) for text, font in pieces]

    def with_runs(self, format: str, runs: Runs) -> str:
        """A cell's format. Programs also cut up a text whose pieces all have the cell's font."""
        own = [(text, "" if font in (format or self.default) else font) for text, font in runs]
        pieces = [(font, "".join(text for text, _ in some)) for font, some in groupby(own, itemgetter(1))]
        return format + repr(pieces) if any(font for font, _ in pieces) else format

    def _cell_format(self, style: Element) -> str:
        number = style.get("numFmtId", "0")
        code = self._codes.get(number) or ("@" if number == "49" else BUILT_IN.get(int(number), number))
        font, fill, border = (
            self._lists[f"{kind}s"][int(style.get(f"{kind}Id", 0))] for kind in ("font", "fill", "border")
        )
        solid = fill.find("{*}patternFill[@patternType='solid']/{*}fgColor")
        parts = [
            self._plain(fill) if solid is None else self._colour(solid),
            *map(self._plain, (border, *style)),
        ]
        return repr([re.sub(r'[\\"]', "", code).lower(), self._font(font), *filter(None, parts)])

    def _font(self, font: Element) -> list[tuple[str, str]]:
        given = dict(_DEFAULT_FONT)
        for each in font:
            name, value = _local(each.tag).replace("rFont", "name"), each.get("val", "1")
            given[name] = self._colour(each) if name == "color" else _TRUTHS.get(value, value)
        given["u"] = given.get("u", "none").replace("single", "1")
        return sorted(
            each for each in given.items() if each[0] not in _NO_EDITS and each[1] not in ("0", "none")
        )

    def _plain(self, element: Element) -> str:
        tag = _local(element.tag)
        if tag.lower().endswith("color"):
            return self._colour(element).replace("000000", "" if tag == "color" else "000000")
        if tag == "font":
            return repr(self._font(element))
        given = _with_digits(element.items()).items()
        words = [
            f"{k}={v}" for k, v in given if v not in (_DEFAULTS.get(k), "none", "solid") and k != "numFmtId"
        ]
        inside = " ".join(filter(None, [*words, *map(self._plain, element)]))
        return inside and f"{tag}({inside})"

    def _colour(self, element: Element) -> str:
        number, indexed = int(element.get("theme", -1)), element.get("indexed", "64")
        given = self._theme[number] if 0 <= number < len(self._theme) else element.get("rgb")
        if not given:
            return "000000" if indexed in ("8", "64") else f"number {indexed}"
        tint = float(element.get("tint", 0))
        hue, light, saturation = colorsys.rgb_to_hls(*(each / 255 for each in bytes.fromhex(given[-6:])))
        light += tint * (1 - light if tint > 0 else light)
        return bytes(round(each * 255) for each in colorsys.hls_to_rgb(hue, light, saturation)).hex()
