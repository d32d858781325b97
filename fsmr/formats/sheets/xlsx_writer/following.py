"""Makes all that names cells, other than the cells' own formulas, follow a Shift."""

import re
from collections.abc import Callable
from functools import partial
from itertools import count, groupby

from fsmr.formats.errors import shown
from fsmr.formats.sheets.changes import InsertColumn, SheetChanges
from fsmr.formats.sheets.sheet import Area
from fsmr.formats.sheets.xlsx_writer.formulas import Formula, area_named
from fsmr.formats.sheets.xlsx_writer.markup import Element, elements, encoded, first, recounted, replaced
from fsmr.formats.sheets.xlsx_writer.package import Address, Package, Table, Worksheet
from fsmr.formats.sheets.xlsx_writer.shift import BY_HAND, Axis, Owner, Shift

_GROWING_NAMES = ("_xlnm._FilterDatabase", "_xlnm.Print_Area")
_LISTS = {
    "dataValidations": "dataValidation",
    "conditionalFormattings": "conditionalFormatting",
    "sparklineGroup": "sparkline",
    "sparklineGroups": "sparklineGroup",
    "mergeCells": "mergeCell",
    "hyperlinks": "hyperlink",
    "ignoredErrors": "ignoredError",
    "protectedRanges": "protectedRange",
}


def follow(package: Package, shift: Shift, changes: dict[str, SheetChanges]) -> None:
    """Before the cells move, so that a refusal shows them where they are."""
    archive = package.archive

    def defined(name: Element) -> Element:
        owner = Owner(
            f"the name {shown(name.get('name'))}", grows=name.get("name") in _GROWING_NAMES, is_name=True
        )
        return _with_formula(name, shift, owner)

    package[archive.main] = replaced(package[archive.main], "definedName", defined)
    for sheet in package.sheets.values():
        _SheetFollower(package, shift, sheet, changes.get(sheet.name) or SheetChanges()).follow()
    for path in archive.paths.values():  # a chart may be a sheet of its own
        for drawing in archive.linked(path, "drawing"):
            for chart in archive.linked(drawing, "chart", "chartEx"):
                package[chart] = replaced(
                    package[chart], "f", partial(_with_formula, shift=shift, owner=Owner("a chart"))
                )

    def source(cells: Element) -> Element:
        moved = shift.sheets.get(cells.get("sheet")) if cells.get("ref") and not cells.get("r:id") else None
        return cells.set("ref", moved.area(area_named(cells.get("ref")))) if moved else cells

    for path in archive.linked(archive.main, "pivotCacheDefinition"):
        package[path] = replaced(package[path], "worksheetSource", source)
    if shift.moves_cells:
        package.remove("calcChain")  # It only lists the formulas' cells, and is made again on opening.


def _moved(text: str, shift: Shift, owner: Owner) -> str:
    old = Formula.parse(text)
    return text if (new := shift.formula(old, owner)) == old else str(new)


def _with_formula(element: Element, shift: Shift, owner: Owner) -> Element:
    if "<" in element.content:  # a later version of the format wraps it once more
        return element.holding(
            replaced(element.content, "f", partial(_with_formula, shift=shift, owner=owner))
        )
    new = _moved(element.text, shift, owner)
    return element if new == element.text else element.with_text(new)


class _SheetFollower:
    def __init__(self, package: Package, shift: Shift, sheet: Worksheet, changes: SheetChanges) -> None:
        self._package, self._shift, self._sheet, self._changes = package, shift, sheet, changes
        self._own = shift.sheets[sheet.name]

    def follow(self) -> None:
        head, tail = self._sheet.head, self._sheet.tail
        tail = replaced(tail, "dataValidation|conditionalFormatting", self._rule)
        tail = replaced(tail, "sparkline", self._sparkline)
        tail = replaced(tail, "hyperlink", self._hyperlink)
        if self._own:
            head = replaced(head, "cols", self._widths)
            tail = self._filters(replaced(tail, "mergeCell", self._merged))
            tail = replaced(
                tail, "ignoredError|protectedRange", partial(self._ranges, name="sqref", grows=True)
            )
            tail = replaced(tail, "rowBreaks", partial(_breaks, axis=self._own.lines, offset=1))
            tail = replaced(tail, "colBreaks", partial(_breaks, axis=self._own.columns, offset=0))
            tail = replaced(tail, "anchor", self._anchor)
            self._in_parts("comments threadedComment", "comment|threadedComment", self._ranges)
            self._in_parts("drawing", "twoCellAnchor|oneCellAnchor", self._anchor)
            self._in_parts("pivotTable", "location", partial(self._whole, noun="a pivot table"))
        self._in_parts("vmlDrawing", "shape", self._shape)
        self._in_parts("ctrlProp", "formControlPr", self._control)
        self._in_parts("drawing", "sp", partial(self._formula_in, name="textlink", noun="a text box"))
        for table in self._package.tables.values():
            if table.sheet == self._sheet.name:
                self._package[table.path] = replaced(
                    self._package[table.path], "table", partial(self._table, table)
                )
        if tail != self._sheet.tail:
            for lists, items in _LISTS.items():
                tail = recounted(tail, lists, items)
        self._sheet.frame(head, tail)

    def _in_parts(self, kinds: str, names: str, change: Callable[[Element], object]) -> None:
        for path in self._package.archive.linked(self._sheet.path, *kinds.split()):
            self._package[path] = replaced(self._package[path], names, change)

    def _areas(self, text: str, grows: bool) -> str:
        old = list(map(area_named, text.split()))
        new = [self._own.area(area, grows, grows) for area in old]
        return text if new == old else " ".join(map(str, filter(None, new)))

    def _ranges(self, element: Element, name: str = "ref", grows: bool = False) -> Element | None:
        if not (old := element.get(name)) or (new := self._areas(old, grows)) == old:
            return element
        return element.set(name, new) if new else None

    def _whole(self, element: Element, noun: str) -> Element | None:
        if self._own.alters(area := area_named(element.get("ref"))):
            raise self._sheet.error(f"the change would cut through {noun}", area.top, area.left, BY_HAND)
        return self._ranges(element)

    def _formula_in(self, element: Element, name: str, noun: str) -> Element:
        new = _moved(element.get(name), self._shift, Owner(noun, self._sheet.name))
        return element if new == element.get(name) else element.set(name, new)

    def _rule(self, rule: Element, grows: bool = True) -> Element | None:
        """Its formulas are written for the first of its cells, and hold for the others as copies."""
        inner = first(rule.content, "sqref")
        old = inner.text if inner else rule.get("sqref")
        if not (new := self._areas(old, grows)):
            return None if old else rule
        start, new_start = (area_named(each.split()[0]) for each in (old, new))
        copy = (
            new_start.top - self._own.lines.new(start.top),
            new_start.left - self._own.columns.new(start.left),
        )
        owner = Owner(f"the validation or format of {self._sheet.name}!{old}", self._sheet.name, copy=copy)
        content = replaced(
            rule.content, "formula[12]?|f", partial(_with_formula, shift=self._shift, owner=owner)
        )
        content = replaced(content, "cfvo", partial(self._formula_in, name="val", noun=owner.noun))
        rule = rule.holding(replaced(content, "sqref", lambda each: each.holding(new)))
        return rule if inner or new == old else rule.set("sqref", new)

    def _sparkline(self, sparkline: Element) -> Element | None:
        return self._rule(sparkline, grows=False)

    def _hyperlink(self, link: Element) -> Element | None:
        moved = self._ranges(link)
        return (
            moved if not moved or link.get(r"\w+:id") else self._formula_in(moved, "location", "a hyperlink")
        )

    def _control(self, control: Element) -> Element:
        for name in ("fmlaLink", "fmlaRange"):
            control = self._formula_in(control, name, "a form control")
        return control

    def _merged(self, merged: Element) -> str:
        old = area_named(merged.get("ref"))
        new, sheet = self._own.area(old), self._sheet
        if new and self._own.deletes(old.top, old.left) and sheet.cell(old.top, old.left).content:
            message = f"this cannot be deleted: it holds the value of the merged cells {old}"
            raise sheet.error(message, old.top, old.left, BY_HAND)
        areas = [new]
        if old.top == old.bottom:  # then it is part of its line's format
            left, right = self._own.columns.stretch(old.left, old.right, grows=False)
            for line in (each for slot in (0, 1) for each in self._changes.new_lines.get(old.top + slot, ())):
                covered = (line.cells.get(index) for index in range(old.left + 1, old.right + 1))
                if line.line == old.top and left < right and all(value in (None, "") for value in covered):
                    areas.append(Area(at := self._own.lines.places[line], left, at, right))
        return "".join(str(merged.set("ref", area)) for area in areas if area and area.size != (1, 1))

    def _widths(self, widths: Element) -> Element | None:
        if not self._own.columns:
            return widths

        def moved(column: Element) -> Element | None:
            start, end = self._own.columns.stretch(
                int(column.get("min")) - 1, int(column.get("max")) - 1, True
            )
            return column.set("min", start + 1).set("max", end + 1) if start <= end else None

        return (
            widths.holding(content) if (content := replaced(widths.content, "col", moved)).strip() else None
        )

    def _filters(self, xml: str) -> str:
        def moved(found: Element) -> Element | None:
            if not found.get("ref"):
                return found
            old = area_named(found.get("ref"))
            if not (new := self._own.area(old, True, True)):
                return None
            top = max(new.top, self._own.lines.new(old.top))  # nothing joins it above its header

            def column(each: Element) -> Element | None:
                index = old.left + int(each.get("colId"))
                is_deleted = index in self._own.columns.deleted
                return None if is_deleted else each.set("colId", self._own.columns.new(index) - new.left)

            return found.set("ref", new._replace(top=top)).holding(
                replaced(found.content, "filterColumn", column)
            )

        xml = replaced(xml, "autoFilter", moved)
        for name in ("sortCondition", "sortState"):
            xml = replaced(xml, name, partial(self._sorted_by, name))
        return xml

    def _sorted_by(self, name: str, element: Element) -> Element | None:
        area = self._own.area(area_named(element.get("ref")), True, name == "sortState")
        return area and element.set("ref", area)

    def _anchor(self, anchor: Element) -> Element:
        """A picture or a chart moves with its first corner, and stretches only if it is set to."""
        corner = first(anchor.content, "from")
        if corner is None or anchor.get("editAs") == "absolute":
            return anchor
        for name, axis, offset in (("row", self._own.lines, 1), ("col", self._own.columns, 0)):
            start = int(next(elements(corner.content, name)).content) + offset
            rigid = start if anchor.get("editAs") == "oneCell" else None
            anchor = anchor.holding(replaced(anchor.content, name, partial(_numbered, axis, offset, rigid)))
        return anchor

    def _shape(self, shape: Element) -> Element | None:
        """The box of a comment, or a form control."""
        owner = Owner("a form control", self._sheet.name)
        content = replaced(
            shape.content, "Fmla(?:Link|Range)", partial(_with_formula, shift=self._shift, owner=owner)
        )
        box = first(content, "Anchor")
        if not self._own or not box:
            return shape.holding(content)
        sides = [int(each) for each in re.findall(r"-?\d+", box.content)]  # each with an offset after it
        row, column = first(content, "Row"), first(content, "Column")
        line, index = (
            (int(row.content) + 1, int(column.content)) if row and column else (sides[2] + 1, sides[0])
        )
        if row and self._own.deletes(line, index):
            return None
        steps = [self._own.columns.new(index) - index, 0, self._own.lines.new(line) - line, 0] * 2
        text = ", ".join(str(max(side + step, 0)) for side, step in zip(sides, steps, strict=True))
        content = replaced(content, "Anchor", lambda each: each.holding(text) if any(steps) else each)
        content = replaced(content, "Row", partial(_numbered, self._own.lines, 1, None))
        return shape.holding(replaced(content, "Column", partial(_numbered, self._own.columns, 0, None)))

    def _table(self, table: Table, element: Element) -> Element:
        old, (lines, _) = table.area, self._own
        if self._own or table.name in self._shift.headers:
            data = self._own.area(table.data, True, True)
            ends = {old.top, old.bottom} - {table.data.top, table.data.bottom}
            if not data or not ends.isdisjoint(lines.deleted):
                message = f"the table {shown(table.name)} needs its header, its totals and at least one row"
                raise self._sheet.error(message, old.top, old.left, BY_HAND)
            top = lines.new(old.top) if old.top in ends else data.top
            bottom = lines.new(old.bottom) if old.bottom in ends else data.bottom
            content = replaced(self._filters(element.content), "tableColumns", partial(self._columns, table))
            new = Area(top, data.left, bottom, data.right)
            content = replaced(
                content, "autoFilter", lambda each: each.set("ref", new._replace(bottom=data.bottom))
            )
            element = element.set("ref", new).holding(content)
        first_row = Address(table.sheet, table.data.top, old.left)
        down = lines.stretch(table.data.top, table.data.bottom, True)[0] - lines.new(first_row.line)
        owner = Owner(f"the table {shown(table.name)}", table.sheet, first_row, copy=(down, 0))
        change = partial(_with_formula, shift=self._shift, owner=owner)
        return element.holding(replaced(element.content, "calculatedColumnFormula|totalsRowFormula", change))

    def _columns(self, table: Table, columns: Element) -> Element:
        """A table keeps the names of its columns too, and they must be those of its header."""
        if not self._own.columns and table.name not in self._shift.headers:
            return columns
        area, changes = table.area, self._changes
        old = dict(enumerate(elements(columns.content, "tableColumn"), area.left))
        numbers = count(max(int(each.get("id")) for each in old.values()) + 1)
        header = changes.values(area.top) if area.top < table.data.top else {}
        new = []
        for column in changes.columns(area.right + 1):
            index = column.index if isinstance(column, InsertColumn) else column
            if index not in old:
                continue
            each = old[index]
            if isinstance(column, InsertColumn):
                each = Element(each.tag).set("id", next(numbers))
            if column in header or isinstance(column, InsertColumn):
                if not (isinstance(name := header.get(column), str) and name):
                    message = f"each column of the table {shown(table.name)} needs text as its name"
                    raise self._sheet.error(message, area.top, index, BY_HAND)
                each = each.set("name", encoded(name).replace("\n", "_x000a_"))
            new.append(each)
        for name, same in groupby(sorted(each.get("name").casefold() for each in new)):
            if len(list(same)) > 1:
                message = f"the table {shown(table.name)} would have two columns {shown(name)}"
                raise self._sheet.error(message, area.top, area.left)
        return columns.set("count", len(new)).holding("".join(map(str, new)))


def _numbered(axis: Axis, offset: int, along_with: int | None, element: Element) -> Element:
    """An element that holds a line's or a column's number, less `offset`."""
    old = int(element.content) + offset
    leader = old if along_with is None else along_with
    return element.holding(str(old + axis.new(leader) - leader - offset))


def _breaks(breaks: Element, axis: Axis, offset: int) -> Element:
    def moved(each: Element) -> Element:
        return each.set("id", axis.new(int(each.get("id", "0")) + offset) - offset)

    return breaks.holding(replaced(breaks.content, "brk", moved))
