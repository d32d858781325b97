"""A workbook's parts, its worksheets' cells, and the archive that they make."""

import copy
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fsmr.core.spans import Span
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.inspection import open_archive
from fsmr.formats.sheets.sheet import Area, column_index, column_letters, row_span
from fsmr.formats.sheets.xlsx import XlsxArchive
from fsmr.formats.sheets.xlsx_writer.formulas import Formula, area_named, sheet_named
from fsmr.formats.sheets.xlsx_writer.markup import (
    ATTRIBUTES,
    Element,
    decoded,
    element_pattern,
    elements,
    first,
    replaced,
)

_LARGE_PART = 1 << 22  # bytes. The quickest compression takes a third of the time, for a fifth more bytes.
_AS_IT_IS = "surrogateescape"  # Excel may save the boxes of comments in the local encoding.
_START_TAG_END = re.compile(rf"({ATTRIBUTES})(/?)>")


class Address(NamedTuple):
    sheet: str
    line: int
    column: int  # its index

    @property
    def span(self) -> Span:
        return row_span(*self, [])._replace(excerpt=None, within=None)


class FormulaCell(NamedTuple):
    place: Address
    formula: Formula  # its own, also if it is shared
    element: Element
    area: Area  # the cells that show its result


class Table(NamedTuple):
    path: str
    sheet: str
    name: str
    area: Area
    data: Area  # less the header and the totals
    columns: list[str]


@dataclass
class Row:
    attributes: str
    cells: dict[int, Element]  # by index, and without the attribute that says where they are
    end: str

    def forget_columns(self) -> None:
        """A row may say which it has."""
        if "spans" in self.attributes:
            self.attributes = Element("", self.attributes).set("spans", None).attributes


class Package:
    def __init__(self, content: bytes) -> None:
        self._content, self._zip = content, open_archive(content)
        self.archive = XlsxArchive(self._zip)
        self._changed: dict[str, str | None] = {}
        paths = self.archive.linked(self.archive.main, "worksheet")
        self.sheets = {
            name: Worksheet(self, name, path) for name, path in self.archive.paths.items() if path in paths
        }

    def __getitem__(self, path: str) -> str:
        return self._changed.get(path.lower()) or self.archive.read(path).decode(errors=_AS_IT_IS)

    def __setitem__(self, path: str, xml: str) -> None:
        if xml != self[path]:
            self._changed[path.lower()] = xml

    def remove(self, kind: str) -> None:
        """A part of the workbook, with the two entries that list it."""
        for path in self.archive.linked(self.archive.main, kind):
            self._changed[path.lower()] = None
            types, links = "[Content_Types].xml", self.archive.links_path(self.archive.main)
            self[types] = replaced(
                self[types], "Override", lambda each: f".{kind}+" not in each.get("ContentType") and each
            )
            self[links] = replaced(
                self[links], "Relationship", lambda each: not each.get("Type").endswith(f"/{kind}") and each
            )

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By their folded names."""
        tables = {}
        for sheet in self.sheets.values():
            for path in self.archive.linked(sheet.path, "table"):
                for table in elements(self[path], "table"):
                    area, name = area_named(table.get("ref")), table.get("displayName")
                    header = int(table.get("headerRowCount", "1"))
                    totals = int(table.get("totalsRowCount", "0"))
                    data = area._replace(top=area.top + header, bottom=area.bottom - totals)
                    columns = [decoded(each.get("name")) for each in elements(table.content, "tableColumn")]
                    tables[name.casefold()] = Table(path, sheet.name, name, area, data, columns)
        return tables

    def table_named(self, name: str, place: Address | None) -> Table | None:
        """Within a table, a formula need not name it."""
        if name or not place:
            return self.tables.get(name.casefold())
        around = (each for each in self.tables.values() if each.sheet == place.sheet)
        return next((each for each in around if each.area.holds(place.line, place.column)), None)

    def sheets_named(self, prefix: str, own: str) -> list[str]:
        """Those that a reference with this prefix is to: none in another workbook, and many as `A:C!`."""
        if not prefix.strip("!"):
            return [own] if own else []
        ends = sheet_named(prefix).removeprefix("[0]").casefold().split(":")
        found = [self._order[each] for each in ends if each in self._order]
        return [*self.sheets][min(found) : max(found) + 1] if len(found) == len(ends) else []

    @cached_property
    def _order(self) -> dict[str, int]:
        return {name.casefold(): number for number, name in enumerate(self.sheets)}

    @cached_property
    def shared_strings(self) -> list[str]:
        """The XML of each."""
        paths = self.archive.linked(self.archive.main, "sharedStrings")
        return [each[2] for path in paths for each in element_pattern("si").findall(self[path])]

    def saved(self, is_compressed: bool = True) -> bytes:
        """The parts that have not changed are copied as they are packed."""
        sheets = {sheet.path.lower(): sheet.xml() for sheet in self.sheets.values() if sheet.is_changed}
        changed, result = self._changed | sheets, io.BytesIO()
        starts = sorted(member.header_offset for member in self._zip.infolist())
        ends = dict(zip(starts, [*starts[1:], self._zip.start_dir], strict=True))
        with zipfile.ZipFile(result, "w") as archive:
            for member in map(copy.copy, self._zip.infolist()):
                if (path := member.filename.replace("\\", "/").lower()) not in changed:
                    packed = self._content[member.header_offset : ends[member.header_offset]]
                    member.header_offset = result.tell()
                    archive.start_dir += result.write(packed)
                    archive.filelist.append(member)
                elif xml := changed[path]:
                    method = zipfile.ZIP_DEFLATED if is_compressed else zipfile.ZIP_STORED
                    fresh = zipfile.ZipInfo(member.filename, member.date_time)
                    level = 1 if len(xml) > _LARGE_PART else 6
                    archive.writestr(fresh, xml.encode(errors=_AS_IT_IS), method, level)
        return result.getvalue()


class Worksheet:
    """A row stays text until one of its cells is wanted. `head` and `tail` are the XML around the rows."""

    def __init__(self, package: Package, name: str, path: str) -> None:
        self._package, self.name, self.path = package, name, path
        self.is_changed = False
        self._above = self._below = ""
        xml = package[path]
        if not (start := re.search(rf"<(\w+:|)sheetData{ATTRIBUTES}(/?)>", xml)):
            raise ValueError(f"{path} has no cells")
        self.prefix = start[1]
        self._has_formula = re.compile(rf"<{self.prefix}f[\s>/]").search
        end = start.end() if start[2] else xml.rindex(f"</{self.prefix}sheetData")
        self.head, self._body = xml[: start.start()], xml[start.end() : end]
        self.tail = xml[end:] if start[2] else xml[xml.index(">", end) + 1 :]

    def xml(self) -> str:
        start, tag = f'<{self.prefix}row r="', f"{self.prefix}sheetData"
        rows = [
            f'{start}{line}"{row if isinstance(row, str) else self._spelt(line, row)}'
            for line, row in sorted(self.rows.items())
        ]
        return "".join([self.head, f"<{tag}>", self._above, *rows, self._below, f"</{tag}>", self.tail])

    def confine(self, first: int, last: int | None) -> None:
        """Says that only these rows are needed. That halves the time for one cell."""
        if "rows" in vars(self):  # the search for formulas has read them all
            return
        body, start = self._body, f'<{self.prefix}row r="'
        top = max(body.find(f'{start}{first}"'), 0)
        if last is None or (end := body.find(f'{start}{last + 1}"', top)) < 0:
            end = len(body)
        self._above, self._body, self._below = body[:top], body[top:end], body[end:]

    def frame(self, head: str, tail: str) -> None:
        self.is_changed |= (head, tail) != (self.head, self.tail)
        self.head, self.tail = head, tail

    @cached_property
    def rows(self) -> dict[int, str | Row]:
        """By line. Text is what follows the row's number."""
        start, line = f"<{self.prefix}row", 0

        def numbered(found: re.Match[str]) -> str:
            nonlocal line
            row = Element("", found[1])
            line = int(row.get("r") or line + 1)
            return f'{start} r="{line}"{row.set("r", None).attributes}'

        # One search both cuts the rows apart and notices any that does not start with its number.
        cut = re.compile(rf'{start}(?: r="([0-9]+)")?').split
        if None in (pieces := cut(self._body))[1::2]:
            pieces = cut(re.sub(rf"{start}({ATTRIBUTES})", numbered, self._body))
        rows: dict[int, str | Row] = dict(zip(map(int, pieces[1::2]), pieces[2::2], strict=True))
        if len(rows) < len(pieces) // 2:
            raise ValueError(f"{self.path} has a row twice")
        return rows

    def row(self, line: int) -> Row:
        row = self.rows.get(line, "/>")
        if isinstance(row, str):
            row = self._parsed(line, row)
            if line in self.rows:
                self.rows[line] = row
        return row

    def cell(self, line: int, index: int) -> Element:
        """One that the file leaves out has the format of its row or its column."""
        row = self.row(line)
        if index in row.cells:
            return row.cells[index]
        if (own := Element("", row.attributes)).get("customFormat") in ("1", "true"):
            style = own.get("s")
        else:
            style = next((style for indexes, style in self._column_styles if index in indexes), "")
        return Element(f"{self.prefix}c").set("s", style or None)

    def put(self, line: int, index: int, cell: Element) -> None:
        row = self.rows[line] = self.row(line)
        if index not in row.cells:
            row.forget_columns()
        row.cells[index], self.is_changed = cell, True

    def may_have_style(self, line: int) -> bool:
        row = self.rows[line]
        return isinstance(row, Row) or "s=" in row.replace("spans=", "")

    def move_cells(self, first: int, deleted: Collection[int], new_index: Callable[[int], int]) -> None:
        """No column before the `first` moves."""
        name = re.compile(rf'<{self.prefix}c r="([A-Z]+)').match
        for line, row in self.rows.items():
            last = name(row, row.rfind(f"<{self.prefix}c")) if isinstance(row, str) else None
            if not last or column_index(last[1]) >= first:
                row = self.row(line)
                row.forget_columns()
                row.cells = {new_index(at): cell for at, cell in row.cells.items() if at not in deleted}

    def renumbered(self, line: int, new_line: int) -> str | Row:
        """Most rows need not be parsed: their number is nowhere but in each cell's name."""
        row, start = self.rows[line], f"<{self.prefix}c"
        if line == new_line or isinstance(row, Row):
            return row
        if row.count(old := f'{line}"') == row.count(start) == row.count(f'{start} r="'):
            return row.replace(old, f'{new_line}"')
        return self._parsed(line, row)

    def formulas(self, without: Container[int] = ()) -> Iterator[FormulaCell]:
        """But for those on some lines, which must share none with other lines."""
        shared: dict[str, tuple[Formula, int, int]] = {}
        for line in [line for line in self._formula_rows() if line not in without]:
            for index, element, area in self._formulas_on(line):
                if (is_shared := element.get("t") == "shared") and not element.content:
                    formula, top, left = shared[element.get("si")]
                    formula = formula.copied(line - top, index - left)
                else:
                    formula = Formula.parse(element.text)
                    if is_shared:
                        shared[element.get("si")] = formula, line, index
                yield FormulaCell(Address(self.name, line, index), formula, element, area)

    def filled_down(self) -> list[list[int]]:
        """Groups of lines with formulas, which differ only in their values and in their own numbers."""
        groups, without_values = defaultdict(list), element_pattern("v|is").sub
        for line, row in self._formula_rows().items():
            if isinstance(row, str):
                groups[without_values("", row).replace(str(line), "\0")].append(line)
        return [lines for row, lines in groups.items() if not re.search(r"si\s*=\s*.\d*\0", row)]

    def is_computed(self, line: int, index: int) -> bool:
        return (line, index) in self._array_cells or any(at == index for at, *_ in self._formulas_on(line))

    @cached_property
    def _array_cells(self) -> set[tuple[int, int]]:
        lines = [line for line, row in self._formula_rows().items() if isinstance(row, Row) or "ref" in row]
        return {cell for line in lines for *_, area in self._formulas_on(line) for cell in area.cells()}

    def _formula_rows(self) -> dict[int, str | Row]:
        """Those that may have one."""
        rows = self.rows.items() if self._has_formula(self._body) else ()
        return {line: row for line, row in rows if isinstance(row, Row) or self._has_formula(row)}

    def _formulas_on(self, line: int) -> Iterator[tuple[int, Element, Area]]:
        """Each with its column's index, and the cells that show its result."""
        for index, cell in self.row(line).cells.items():
            if self._has_formula(cell.content) and (element := first(cell.content, "f")):
                kind, area = element.get("t"), Area(line, index, line, index)
                if kind != "shared" and element.get("ref"):
                    area = area_named(element.get("ref"))
                # LibreOffice saves a plain truth value as a formula.
                if element.content not in ("TRUE()", "FALSE()") or kind not in ("", "normal"):
                    yield index, element, area

    def value(self, cell: Element) -> str | float | bool | None:
        """As it is saved: a date is a number."""
        kind, saved = cell.get("t", "n"), first(cell.content, "v|is")
        if saved is None or not (saved.content or kind == "str"):
            return None
        if kind in ("s", "inlineStr"):
            runs = self._package.shared_strings[int(saved.content)] if kind == "s" else saved.content
            return decoded(
                "".join(each.text for each in elements(replaced(runs, "rPh", lambda _: None), "t"))
            )
        if kind == "n":
            return float(saved.content)
        return saved.content == "1" if kind == "b" else decoded(saved.text)

    def span(self, line: int, index: int | None) -> Span:
        cells = self.row(line).cells
        values = [self.value(cells[at]) if at in cells else "" for at in range(max(cells, default=-1) + 1)]
        return row_span(self.name, line, index, values)

    def error(self, message: str, line: int, index: int | None, hint: str | None = None) -> LoadError:
        return LoadError.at(self.span(line, index), message, hint)

    @cached_property
    def _column_styles(self) -> list[tuple[range, str]]:
        columns = elements(self.head, "col")
        return [
            (range(int(each.get("min")) - 1, int(each.get("max"))), each.get("style")) for each in columns
        ]

    def _parsed(self, line: int, text: str) -> Row:
        if not (start := _START_TAG_END.match(text)):
            raise ValueError(f"{self.path} has a broken row")
        cells, index, done, number = {}, -1, start.end(), str(line)
        for found in element_pattern("c").finditer(text, done):
            tag, attributes, content = found.groups("")
            if attributes.startswith(' r="'):  # as nearly all do, and this is three times as quick
                name, _, attributes = attributes[4:].partition('"')
            else:
                cell = Element(tag, attributes)
                name, attributes = cell.get("r"), cell.set("r", None).attributes
            if name and (letters := name.rstrip("0123456789")) + number != name:
                raise ValueError(f"{self.path} has the cell {name} in row {line}")
            index = column_index(letters) if name else index + 1
            cells[index], done = Element(tag, attributes, content), found.end()
        if text.count(f"<{self.prefix}c ") > len(cells):  # calamine may read one that would be lost here
            raise ValueError(f"{self.path} has a broken cell")
        return Row(start[1], cells, f"</{self.prefix}row>" * bool(start[2]) + text[done:])

    def _spelt(self, line: int, row: Row) -> str:
        cells = (
            f'<{tag} r="{column_letters(index)}{line}"{attributes}'
            + (f">{content}</{tag}>" if content else "/>")
            for index, (tag, attributes, content) in sorted(row.cells.items())
        )
        return f"{row.attributes}>{''.join(cells)}{row.end}"
