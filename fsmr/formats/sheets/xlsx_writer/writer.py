"""Makes changes to a workbook's cells: refuses those that cannot be exact, and leads the other modules."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from xml.etree.ElementTree import ParseError

from fsmr.core.spans import Edit
from fsmr.formats.content import RawFile
from fsmr.formats.documents import Edited
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.sheets.cells import as_text, iso_text
from fsmr.formats.sheets.changes import InsertColumn, InsertLine, Plain, SheetChanges, plain_text
from fsmr.formats.sheets.inspection import damaged, open_archive
from fsmr.formats.sheets.number_formats import shown_kind
from fsmr.formats.sheets.sheet import Area, cell_name, row_span
from fsmr.formats.sheets.xlsx_writer.calculation import Calculation, formulas_in_question
from fsmr.formats.sheets.xlsx_writer.following import follow
from fsmr.formats.sheets.xlsx_writer.formulas import LAST_INDEX, LAST_LINE, Formula, area_named
from fsmr.formats.sheets.xlsx_writer.markup import Element, elements, encoded, replaced
from fsmr.formats.sheets.xlsx_writer.package import Address, FormulaCell, Package, Row, Worksheet
from fsmr.formats.sheets.xlsx_writer.shift import BY_HAND, Owner, Shift

_LONGEST_TEXT = 32_767
_EXACT_DIGITS = 15  # A spreadsheet program rounds a longer number.
_FIRST_TRUE_DAY = 61  # The days are counted as if 1900 had a 29 February.


def write_workbook(file: RawFile, changes: dict[str, SheetChanges]) -> Edited:
    try:
        if not _is_xlsx(file.content):
            hint = f"{BY_HAND} Or save the workbook as .xlsx."
            raise LoadError.at(_first_place(changes).span, "fsmr writes only .xlsx and .xlsm workbooks", hint)
        return _write(Package(file.content), changes)
    except (zipfile.BadZipFile, zlib.error, ParseError, LookupError, ValueError) as error:
        raise damaged(error) from error


def worksheets(content: bytes) -> dict[str, Worksheet]:
    """Empty if fsmr does not write the file."""
    return Package(content).sheets if _is_xlsx(content) else {}


def _is_xlsx(content: bytes) -> bool:
    names = open_archive(content).namelist() if content.startswith(b"PK") else []
    return "[Content_Types].xml" in names and not any(name.endswith("workbook.bin") for name in names)


def _first_place(changes: dict[str, SheetChanges]) -> Address:
    name, sheet = next(iter(changes.items()))
    line = min([*sheet.cells, *sheet.new_lines, *sheet.deleted_lines], default=1)
    indexes = [*sheet.cells.get(line, ()), *sheet.new_columns, *sheet.deleted_columns]
    return Address(name, line, min(indexes, default=0))


def _write(package: Package, changes: dict[str, SheetChanges]) -> Edited:
    if missing := changes.keys() - package.sheets.keys():
        raise LoadError(f"the workbook has no sheet {shown(min(missing))}")
    shift = Shift(package, changes)
    formulas = formulas_in_question(package, shift, changes)
    writers = [_SheetWriter(package, shift, name, each, formulas) for name, each in changes.items()]
    edits = [edit for writer in writers for edit in writer.edits()]
    staying = [each for each in formulas if _stays(each, package, shift)]
    changed = [place for writer in writers for place in writer.set_places]
    calculation = Calculation(package, shift, staying, changed)
    if shift:
        follow(package, shift, changes)
        _move_formulas(staying, package, shift)
    for writer in writers:
        writer.write()
    for writer in writers:
        writer.move()
    calculation.save_results([place for writer in writers for place in writer.added_formulas])
    for writer in writers:
        writer.check_added_formulas()
    return Edited(edits, package.saved())


def _stays(cell: FormulaCell, package: Package, shift: Shift) -> bool:
    (name, line, index), own = cell.place, shift.sheets[cell.place.sheet]
    if own and own.area(cell.area) is None:
        return False
    if own and (own.alters(cell.area) or cell.element.get("t") == "dataTable"):
        message = f"the change would disturb {cell.area}, which holds the results of this formula"
        raise package.sheets[name].error(message, line, index, BY_HAND)
    return True


def _owner(place: Address) -> Owner:
    return Owner(f"the formula in {place.sheet}!{cell_name(*place[1:])}", place.sheet, place)


def _move_formulas(cells: list[FormulaCell], package: Package, shift: Shift) -> None:
    """Formulas that were shared no longer are, in a sheet where any of them may now differ from the rest."""
    moved = [(cell, shift.formula(cell.formula, _owner(cell.place))) for cell in cells]
    sheets = {name for name, own in shift.sheets.items() if own}
    sheets |= {cell.place.sheet for cell, new in moved if new != cell.formula}
    for (place, old, element, area), new in moved:
        if place.sheet not in sheets:
            continue
        if element.get("t") == "shared":
            element = Element(element.tag).with_text(str(new))
        elif new != old:
            element = element.with_text(str(new))
        if element.get("ref"):
            element = element.set("ref", shift.sheets[place.sheet].area(area))
        sheet = package.sheets[place.sheet]
        cell = sheet.cell(*place[1:])
        sheet.put(*place[1:], cell.holding(str(element) + replaced(cell.content, "f", lambda _: None)))


class _SheetWriter:
    """`write` sets cells where they are now and makes the new ones, and `move` puts all in their places."""

    def __init__(
        self, package: Package, shift: Shift, name: str, changes: SheetChanges, formulas: list[FormulaCell]
    ) -> None:
        self._package, self._shift, self._changes = package, shift, changes
        self._sheet: Worksheet = package.sheets[name]
        self._own = shift.sheets[name]
        own = [each for each in formulas if each.place.sheet == name]
        self._formulas = {cell: each for each in own for cell in each.area.cells()}
        self._new_rows: dict[int, Row] = {}
        self._new_cells: dict[tuple[int, int], Element] = {}
        self.added_formulas: dict[Address, tuple[Address, Plain]] = {}  # the one copied, and the value wanted
        self.set_places = [
            Address(name, line, index)
            for line, cells in changes.cells.items()
            for index in cells
            if not self._own.deletes(line, index)
        ]
        if not own and not changes.moves_columns:
            lines = [*changes.cells, *changes.deleted_lines, *(each.line for each in changes.added_lines)]
            self._sheet.confine(min(lines), None if self._own else max(lines))
        self._check_computed()
        self._check_merged()

    def edits(self) -> Iterator[Edit]:
        sheet, changes = self._sheet, self._changes
        for _, line, index in self.set_places:
            yield Edit(sheet.span(line, index), plain_text(changes.cells[line][index]))
        for line in sorted(changes.deleted_lines):
            yield Edit(sheet.span(line, None), "")
        for slot, lines in sorted(changes.new_lines.items()):
            for new in lines:
                values = {self._index(column): value for column, value in new.cells.items()}
                texts = (plain_text(values.get(index)) for index in range(max(values, default=-1) + 1))
                yield Edit(row_span(sheet.name, slot, None, []), " | ".join(texts).rstrip(" |"))
        for index in sorted(changes.deleted_columns):
            for line in sorted(sheet.rows):
                if sheet.cell(line, index).content:
                    yield Edit(sheet.span(line, index), "")
        for slot, columns in sorted(changes.new_columns.items()):
            for column in columns:
                for line, value in column.cells.items():
                    yield Edit(row_span(sheet.name, line, slot, []), plain_text(value))

    def write(self) -> None:
        sheet, changes, (lines, _) = self._sheet, self._changes, self._own
        for new in changes.added_lines:
            self._add_line(new, lines.places[new])
        for column in changes.added_columns:
            styled = (line for line in sheet.rows if sheet.may_have_style(line))
            for line in {*styled, *column.cells} - changes.deleted_lines:
                value = column.cells.get(line)
                self._add_cell(lines.new(line), self._index(column), line, column.index, value)
        for _, line, index in self.set_places:
            value = changes.cells[line][index]
            if value not in (None, "") or index in sheet.row(line).cells:
                sheet.put(line, index, self._cell(value, line, index))

    def move(self) -> None:
        sheet, (lines, columns) = self._sheet, self._own
        if self._own:
            kept = [(line, lines.new(line)) for line in sheet.rows if line not in lines.deleted]
            if columns:
                sheet.move_cells(columns.first, columns.deleted, cache(columns.new))
            sheet.rows = {new: sheet.renumbered(line, new) for line, new in kept} | self._new_rows
            sheet.is_changed = True
        for (line, index), cell in self._new_cells.items():
            sheet.put(line, index, cell)
        cells = [*self._new_cells, *(self._shift.place(place)[1:] for place in self.set_places)]
        if max(sheet.rows, default=0) > LAST_LINE or any(index > LAST_INDEX for _, index in cells):
            raise LoadError(f"sheet {shown(sheet.name)} would have more rows or columns than a workbook can")

        def extent(dimension: Element) -> Element:
            # Some readers stop where this says that the cells do.
            top, left, bottom, right = self._own.area(area_named(dimension.get("ref"))) or (1, 0, 1, 0)
            down, across = zip((top, left), (bottom, right), *cells, strict=True)
            return dimension.set("ref", Area(min(down), min(across), max(down), max(across)))

        sheet.frame(replaced(sheet.head, "dimension", extent), sheet.tail)

    def check_added_formulas(self) -> None:
        for new, (old, wanted) in self.added_formulas.items():
            found = self._sheet.value(self._sheet.cell(new.line, new.column))
            if wanted is not None and as_text(found) != as_text(wanted):
                gives = f"{as_text(found)} and not {plain_text(wanted)}"
                message = f"the new row takes this formula, which gives {gives}"
                raise LoadError.at(old.span, message, "Give no value for it.")

    def _check_computed(self) -> None:
        pivots = self._package.archive.linked(self._sheet.path, "pivotTable")
        areas = [
            area_named(each.get("ref"))
            for path in pivots
            for each in elements(self._package[path], "location")
        ]
        for _, line, index in self.set_places:
            if formula := self._formulas.get((line, index)):
                hint = f"Change the cells that it reads, or edit {cell_name(*formula.place[1:])} by hand."
                raise self._sheet.error("the cell is computed by a formula", line, index, hint)
            if any(area.holds(line, index) for area in areas):
                raise self._sheet.error("the cell is part of a pivot table", line, index, BY_HAND)

    def _check_merged(self) -> None:
        """By the new places, since merged cells take in what is inserted within them."""
        changes = self._changes
        covering: dict[tuple[int, int], str] = {}
        written: list[int | InsertLine] = [*changes.cells, *changes.added_lines]
        written += {line for column in changes.added_columns for line in column.cells}
        lines = {self._line(line): line for line in written if line not in changes.deleted_lines}
        for merged in elements(self._sheet.tail, "mergeCell"):
            if area := self._own.area(area_named(merged.get("ref"))):
                for new in lines.keys() & range(area.top, area.bottom + 1):
                    cells = area._replace(top=new, bottom=new).cells()
                    covering |= dict.fromkeys(cells[new == area.top :], merged.get("ref"))
        for new, line in lines.items() if covering else ():
            for column, value in changes.values(line).items():
                is_old = isinstance(line, int) and isinstance(column, int)
                is_written = column not in changes.deleted_columns and (is_old or value not in (None, ""))
                if is_written and (name := covering.get((new, self._index(column)))):
                    raise self._sheet.error(
                        f"the cell is covered by the merged cells {name}",
                        line if isinstance(line, int) else line.line,
                        column if isinstance(column, int) else column.index,
                        "Unmerge them in a spreadsheet program.",
                    )

    def _line(self, line: int | InsertLine) -> int:
        return self._own.lines.new(line) if isinstance(line, int) else self._own.lines.places[line]

    def _index(self, column: int | InsertColumn) -> int:
        return self._own.columns.new(column) if isinstance(column, int) else self._own.columns.places[column]

    def _add_line(self, new: InsertLine, line: int) -> None:
        like, values = self._sheet.row(new.line), self._changes.values(new)
        row = Element("", like.attributes).set("hidden", None).set("collapsed", None).set("spans", None)
        self._new_rows[line] = Row(row.attributes, {}, f"</{self._sheet.prefix}row>")
        for column in {*like.cells, *values, *self._changes.added_columns} - self._changes.deleted_columns:
            index, value = column if isinstance(column, int) else column.index, values.get(column)
            formula = self._formulas.get((new.line, index)) if isinstance(column, int) else None
            if formula and self._is_filled_down(formula, value):
                self._add_formula(Address(self._sheet.name, line, self._index(column)), formula, value)
            else:
                self._add_cell(line, self._index(column), new.line, index, value)

    def _is_filled_down(self, cell: FormulaCell, wanted: Plain) -> bool:
        """Not one such as =60*60, which is only a way to type a value, nor a lone one if a value is given."""
        _, line, index = cell.place
        is_column = any((line + step, index) in self._formulas for step in (-1, 1))
        has_inputs = cell.formula.functions or not all(isinstance(each, str) for each in cell.formula.parts)
        return bool(has_inputs) and cell.area.size == (1, 1) and (wanted is None or is_column)

    def _add_formula(self, new: Address, like: FormulaCell, wanted: Plain) -> None:
        owner = _owner(like.place)._replace(copy=(new.line - self._own.lines.new(like.place.line), 0))
        formula: Formula = self._shift.formula(like.formula, owner)
        element = Element(like.element.tag).with_text(str(formula))
        if like.element.get("t") == "array":
            element = element.set("t", "array").set("ref", cell_name(*new[1:]))
        self._new_cells[new[1:]] = self._sheet.cell(*like.place[1:]).set("t", None).holding(str(element))
        self.added_formulas[new] = like.place, wanted

    def _add_cell(self, line: int, index: int, like_line: int, like_index: int, value: Plain) -> None:
        if (cell := self._cell(value, like_line, like_index)).attributes or cell.content:
            self._new_cells[line, index] = cell

    def _cell(self, value: Plain, line: int, index: int) -> Element:
        """A value, in the format of the cell at a place."""
        like, prefix = self._sheet.cell(line, index), self._sheet.prefix
        cell = Element(like.tag, f' s="{int(style)}"' if (style := like.get("s")) else "")
        if isinstance(value, date | time | timedelta):
            value = self._serial(value, int(style or 0))
        elif type(value) is int and abs(value) >= 10**_EXACT_DIGITS:
            value = str(value)
        if value is None or value == "":
            return cell
        if isinstance(value, str):
            if len(value.encode("utf-16le", "surrogatepass")) > 2 * _LONGEST_TEXT:
                raise self._sheet.error(f"a cell holds at most {_LONGEST_TEXT:,} characters", line, index)
            # In the cell itself, so that the list of shared texts stays as it is.
            text = Element(f"{prefix}t", ' xml:space="preserve"').with_text(encoded(value))
            return cell.set("t", "inlineStr").holding(f"<{prefix}is>{text}</{prefix}is>")
        if not math.isfinite(value):
            raise self._sheet.error(f"a workbook cannot hold the number {value}", line, index)
        cell = cell.set("t", "b") if isinstance(value, bool) else cell
        return cell.holding(f"<{prefix}v>{repr(value + 0).removesuffix('.0')}</{prefix}v>")

    def _serial(self, moment: date | time | timedelta, style: int) -> float | str:
        """Days, if the cell's format would show them as such. Otherwise text, which fsmr reads alike."""
        kind, day = shown_kind(self._package.archive.format_codes.get(style, "")), timedelta(days=1)
        if isinstance(moment, timedelta):
            return moment / day if kind is timedelta else iso_text(moment)
        if kind is not datetime or getattr(moment, "tzinfo", None):
            return iso_text(moment)
        if isinstance(moment, time):
            return (datetime.combine(date.min, moment) - datetime.min) / day
        start = datetime(1904, 1, 1) if self._package.archive.counts_from_1904 else datetime(1899, 12, 30)
        whole = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
        days = (whole - start) / day
        return days if days >= _FIRST_TRUE_DAY else iso_text(moment)
