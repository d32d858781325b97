"""Finds the formulas that changes reach, and saves their new values.

Which they are is told from their references, so one that cannot be computed matters only if it is reached.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.changes import SheetChanges
from fsmr.formats.sheets.inspection import MAX_UNPACKED_BYTES
from fsmr.formats.sheets.sheet import MAX_CELLS, Area, cell_name
from fsmr.formats.sheets.xlsx_writer.formulas import (
    LAST_INDEX,
    LAST_LINE,
    Formula,
    Name,
    Reference,
)
from fsmr.formats.sheets.xlsx_writer.markup import Element, elements, encoded, first, replaced
from fsmr.formats.sheets.xlsx_writer.package import Address, FormulaCell, Package
from fsmr.formats.sheets.xlsx_writer.shift import BY_HAND, Owner, Shift

_READ_ANY_CELL = frozenset(("INDIRECT", "OFFSET", ":"))
_TELL_PLACES = frozenset(("ROW", "COLUMN", "CELL", "FORMULATEXT", "SINGLE"))
_SHORT = 8  # lines, of a range that is listed under each of them
_KINDS = {"number": None, "text": "str", "logical": "b", "error": "e"}
_REASONS = {
    "calculation.unsupported_function": "fsmr does not know the function {detail}",
    "calculation.volatile_input_missing": "it depends on the time or on chance",
    "calculation.blocked_by_upstream": "it needs another formula that fsmr cannot compute",
}

Result = Mapping[str, Any]  # cellrune's: a value, or why there is none


class _Input(NamedTuple):
    sheet: str
    area: Area
    is_altered: bool  # by the lines and columns that come and go


def formulas_in_question(
    package: Package, shift: Shift, changes: Mapping[str, SheetChanges]
) -> list[FormulaCell]:
    """All, less the rows that are filled down and which the changes cannot reach. Those are not parsed.

    Two rows stand for their group. If each input of theirs is either the same for both or on their own line,
    a change that reaches neither of them, nor a cell on the group's lines, reaches none of the group.
    """
    sheets, groups = package.sheets.values(), list[tuple[str, list[int]]]()
    passed = {sheet.name: set[int]() for sheet in sheets}
    for sheet in () if shift else sheets:
        edited = changes[sheet.name].cells if sheet.name in changes else {}
        for group in sheet.filled_down():
            if len(lines := [line for line in group if line not in edited]) > 2:
                groups.append((sheet.name, lines))
                passed[sheet.name].update(lines[2:])
    formulas = [each for sheet in sheets for each in sheet.formulas(without=passed[sheet.name])]
    if not groups:
        return formulas
    cells = [
        Address(name, line, index)
        for name in changes
        for line, row in changes[name].cells.items()
        for index in row
    ]
    if Calculation(package, shift, formulas, cells).spares(groups):
        return formulas
    return [each for sheet in sheets for each in sheet.formulas()]


class Calculation:
    """Is made before the package changes. Its places are the old ones, unless they are called new."""

    def __init__(
        self, package: Package, shift: Shift, formulas: list[FormulaCell], changed: list[Address]
    ) -> None:
        self._package, self._shift, self._changed = package, shift, changed
        self._formulas = {each.place: each for each in formulas}
        self._names: dict[tuple[str, str], Formula] = {}  # by their sheet, if any, and their folded name
        self._readers: dict[tuple[str, Area], list[Address]] = defaultdict(list)
        self._altered: set[Address] = set()
        sheets = list(package.archive.paths)
        for name in elements(package[package.archive.main], "definedName"):
            sheet = sheets[int(name.get("localSheetId"))] if name.get("localSheetId") else ""
            self._names[sheet, name.get("name").casefold()] = Formula.parse(name.text)
        for each in formulas:
            self._note(each)
        self._pivot_sources = list(self._pivots())

    def spares(self, groups: list[tuple[str, list[int]]]) -> bool:
        """Whether the first two lines of each group show that the changes reach none of its lines."""
        by_line: dict[tuple[str, int], list[list[Any]]] = defaultdict(list)
        for place, cell in self._formulas.items():
            by_line[place[:2]].append(self._pattern(cell))
        outputs = {cell[:2] for place in self._reached(lambda place: True) for cell in self._outputs(place)}
        return all(
            by_line[name, lines[0]] == by_line[name, lines[1]]
            and outputs.isdisjoint((name, n) for n in lines)
            for name, lines in groups
        )

    def _pattern(self, cell: FormulaCell) -> list[Any]:
        """Equal for formulas on two lines that differ only in reading their own."""
        place = cell.place
        inputs = self._inputs(cell.formula, Owner("", place.sheet, place), set(), ())
        areas = [(place.sheet, cell.area), *(each[:2] for each in inputs)]
        return [
            *(part.prefix if isinstance(part, Reference) else part for part in cell.formula.parts),
            *(
                (area.left, area.right)
                if (sheet, area.top, area.bottom) == (*place[:2], place.line)
                else (sheet, area)
                for sheet, area in areas
            ),
        ]

    def save_results(self, added: list[Address]) -> None:
        """In the changed package, which has formulas at the new places `added` too."""
        reached = self._reached(lambda place: True)
        areas = {place: self._new_area(place) for place in reached}
        targets = [(place.sheet, area) for place, area in areas.items()]
        targets += [(sheet, Area(line, index, line, index)) for sheet, line, index in added]
        targets += [(place.sheet, each) for place in reached for each in self._beyond(place, areas[place])]
        results = self._computed(targets, reached) if targets else {}
        differing = {place for place in reached if self._save(place, areas[place], results)}
        # What reads only formulas whose values stay needs no new value itself.
        reached = self._reached(differing.__contains__)
        for place in sorted(reached, key=lambda each: (_is_blocked(results[self._shift.place(each)]), each)):
            why = self._fault(place, areas[place], results)
            if why and self._is_saved(self._shift.place(place)):
                raise self._refusal(place, "this formula would need a new value", why)
        for place in added:
            if why := _why_unavailable(results[place]):
                raise self._refusal(place, "the new row would take the formula of the row beside it", why)
            self._put(place, results[place]["value"])
        cells = [*self._changed, *(cell for place in reached & differing for cell in self._outputs(place))]
        for sheet, area, is_altered in self._pivot_sources:
            if is_altered or any(each.sheet == sheet and area.holds(*each[1:]) for each in cells):
                place = Address(sheet, area.top, area.left)
                raise self._refusal(place, "a pivot table sums up these cells", "fsmr cannot refresh it")

    def _note(self, cell: FormulaCell) -> None:
        place, functions = cell.place, set[str]()
        inputs = list(self._inputs(cell.formula, Owner("", place.sheet, place), functions, ()))
        if cell.element.get("t") == "dataTable":  # It tries the formulas along its edges.
            edges = cell.area._replace(top=max(cell.area.top - 1, 1), left=max(cell.area.left - 1, 0))
            inputs.append(_Input(place.sheet, edges, False))
        sizes = sorted(each.area.size for each in inputs)
        # SUMIF adds as many cells as it tests, however few it is given.
        if not functions.isdisjoint(("SUMIF", "AVERAGEIF")) and sizes[-1:] != sizes[-2:-1]:
            functions.add("OFFSET")
        # A range where one value is wanted gives the cell in line with the formula.
        tells_places = functions & _TELL_PLACES or (not functions and sizes[-1:] > [(1, 1)])
        corners = chain([place], (Address(sheet, area.top, area.left) for sheet, area, _ in inputs))
        is_moved = tells_places and any(self._shift.place(each) != each for each in corners)
        if functions & _READ_ANY_CELL or is_moved or any(each.is_altered for each in inputs):
            self._altered.add(place)
        for sheet, area, _ in inputs:
            self._readers[sheet, area].append(place)

    def _inputs(
        self, formula: Formula, owner: Owner, functions: set[str], within: tuple[Formula, ...]
    ) -> Iterator[_Input]:
        """Through names too, which are `within`. It adds to `functions` those that it meets."""
        functions |= formula.functions
        for part in formula.parts:
            if isinstance(part, Reference):
                if within and "" in part.marks:  # it means another cell wherever the name is used
                    functions.add("OFFSET")
                writer = owner._replace(place=None) if within else owner
                for sheet in self._package.sheets_named(part.prefix, owner.sheet):
                    yield _Input(sheet, part.area, self._shift.alters(sheet, part, writer))
            elif isinstance(part, Name):
                yield from self._table_inputs(part, owner)
                scopes = [*self._package.sheets_named(part.prefix, owner.sheet), ""]
                named = (self._names.get((scope, part.name.casefold())) for scope in scopes)
                if (defined := next(filter(None, named), None)) and defined not in within:
                    yield from self._inputs(defined, owner, functions, (*within, defined))

    def _table_inputs(self, name: Name, owner: Owner) -> Iterator[_Input]:
        if not (table := self._package.table_named(name.name, owner.place)):
            return
        wanted, shift = name.columns, self._shift.sheets[table.sheet]
        indexes = [at for at, each in enumerate(table.columns, table.area.left) if each.casefold() in wanted]
        area = table.area if "[#" in name.brackets else table.data
        area = area._replace(left=min(indexes), right=max(indexes)) if indexes else area
        if name.is_own_line and owner.place:
            area = area._replace(top=owner.place.line, bottom=owner.place.line)
        # A line that is inserted just under the header is one of the table's too.
        whole = area if name.is_own_line else area._replace(top=table.area.top, bottom=table.area.bottom)
        yield _Input(table.sheet, area, shift.alters(whole, not name.is_own_line, not indexes))

    def _pivots(self) -> Iterator[_Input]:
        package = self._package
        for path in package.archive.linked(package.archive.main, "pivotCacheDefinition"):
            for source in elements(package[path], "worksheetSource"):
                if not source.get(r"\w+:id"):  # in another workbook
                    owner = Owner("", source.get("sheet") if source.get("sheet") in package.sheets else "")
                    yield from self._inputs(
                        Formula.parse(source.get("ref") or source.get("name")), owner, set(), ()
                    )

    def _outputs(self, place: Address) -> list[Address]:
        return [Address(place.sheet, *cell) for cell in self._formulas[place].area.cells()]

    def _reached(self, passes_on: Callable[[Address], bool]) -> set[Address]:
        """The formulas that read a changed cell, or a formula that is reached and `passes_on` the change."""
        by_line: dict[tuple[str, int], list[Area]] = defaultdict(list)
        tall: dict[tuple[str, int, int], set[Area]] = defaultdict(set)  # by their columns
        for sheet, area in self._readers:
            if area.bottom - area.top < _SHORT:
                for line in range(area.top, area.bottom + 1):
                    by_line[sheet, line].append(area)
            else:
                tall[sheet, area.left, area.right].add(area)
        reached: set[Address] = set()
        cells, found = self._changed, self._altered
        while cells or found:
            hit = {
                (sheet, area)
                for sheet, *cell in cells
                for area in by_line.get((sheet, cell[0]), ())
                if area.holds(*cell)
            }
            for (sheet, index), lines in _by_column(cells).items():
                for (name, left, right), areas in tall.items():
                    if name == sheet and left <= index <= right:
                        some = {area for area in areas if _any_in(lines, area)}
                        areas -= some
                        hit.update((sheet, area) for area in some)
            found = {*found, *(place for key in hit for place in self._readers[key])} - reached
            reached |= found
            cells = [cell for place in found if passes_on(place) for cell in self._outputs(place)]
            found = set()
        return reached

    def _new_area(self, place: Address) -> Area:
        area = self._shift.sheets[place.sheet].area(self._formulas[place].area)
        assert area
        return area

    def _beyond(self, place: Address, area: Area) -> list[Area]:
        """The cells into which a result would spill first if it grew."""
        if not self._cell(self._shift.place(place)).get("cm"):
            return []
        cells = (area.bottom + 1, area.left), (area.top, area.right + 1)
        return [Area(*cell, *cell) for cell in cells if cell[0] <= LAST_LINE and cell[1] <= LAST_INDEX]

    def _computed(self, targets: list[tuple[str, Area]], reached: set[Address]) -> dict[Address, Result]:
        try:
            import cellrune
        except ModuleNotFoundError:
            sheet, area = targets[0]
            span, hint = Address(sheet, area.top, area.left).span, 'Run `pip install "fsmr[formulas]"`.'
            raise LoadError.at(span, "to compute this formula again, fsmr needs cellrune", hint) from None

        cells = [Address(sheet, *cell) for sheet, area in targets for cell in area.cells()]
        names = {(each.sheet, cell_name(*each[1:])): each for each in cells}
        wanted: Any = [{"sheet": sheet, "start": name} for sheet, name in names]
        limits: Any = dict.fromkeys(("max_targets", "max_result_cells", "max_evaluated_cells"), MAX_CELLS)
        sizes: Any = dict.fromkeys(
            ("max_archive_bytes", "max_entry_uncompressed_bytes", "max_total_uncompressed_bytes"),
            2 * MAX_UNPACKED_BYTES,
        )
        sizes |= dict.fromkeys(("max_cells_per_sheet", "max_total_cells"), MAX_CELLS)
        try:
            with cellrune.Workbook.from_bytes(
                self._package.saved(is_compressed=False), read_limits=sizes
            ) as book:
                found = book.calculate_targets(wanted, limits=limits)["cells"]
                # A link to another workbook, say, has not changed, so its saved value serves.
                if any(_is_blocked(each["result"]) for each in found) and (kept := list(self._kept(reached))):
                    book.apply_changes(book.summary()["semantic_revision"], kept)
                    found = book.calculate_targets(wanted, limits=limits)["cells"]
        except cellrune.CellRuneError as error:
            return dict.fromkeys(cells, {"kind": "unavailable", "code": error.code, "message": str(error)})  # noqa: RUF024
        return {names[each["cell"]["sheet_name"], each["cell"]["address"]]: each["result"] for each in found}

    def _kept(self, reached: set[Address]) -> Iterator[Any]:
        """cellrune's changes that put its saved value in the place of each formula that is not reached."""
        everywhere = (cell for sheet in self._package.sheets.values() for cell in sheet.formulas())
        for cell in self._formulas.values() if self._shift else everywhere:  # with those not in question
            place = self._shift.place(old := cell.place)
            if old not in reached and cell.area.size == (1, 1) and self._is_saved(place):
                address, value = cell_name(*place[1:]), self._value(place)
                yield {"kind": "set_value", "sheet": place.sheet, "address": address, "value": value}

    def _fault(self, place: Address, area: Area, results: Mapping[Address, Result]) -> str | None:
        if self._formulas[place].element.get("t") == "dataTable":
            return "it is a what-if table"
        own = [results[Address(place.sheet, *cell)] for cell in area.cells()]
        if why := next(filter(None, map(_why_unavailable, own)), None):
            return why
        beyond = [Address(place.sheet, each.top, each.left) for each in self._beyond(place, area)]
        blank, spill = {"kind": "blank"}, {"kind": "error", "value": "#SPILL!"}
        grows = any(results[each].get("value") != blank and not self._cell(each).content for each in beyond)
        if beyond and (grows or any(each["value"] in (blank, spill) for each in own)):
            return "its result would fill other cells than it does now"
        return None

    def _save(self, place: Address, area: Area, results: Mapping[Address, Result]) -> bool:
        """Says whether its value may differ."""
        if self._fault(place, area, results):
            return True
        cells = [Address(place.sheet, *cell) for cell in area.cells()]
        return sum(self._put(each, results[each]["value"]) for each in cells) > 0

    def _put(self, new: Address, value: Mapping[str, Any]) -> bool:
        value = value if value["kind"] in _KINDS else {"kind": "number", "value": 0.0}
        if self._is_saved(new) and value == self._value(new):
            return False
        cell, sheet, plain = self._cell(new), self._package.sheets[new.sheet], value["value"]
        text = encoded(plain) if isinstance(plain, str) else repr(plain + 0).removesuffix(".0")
        if text == "0" and isinstance(plain, float):
            text = "0.0"  # unlike what stands for no value
        content = f"{first(cell.content, 'f') or ''}{Element(f'{sheet.prefix}v').with_text(text)}"
        rest = replaced(cell.content, "f|v|is", lambda _: None)
        sheet.put(*new[1:], cell.set("t", _KINDS[value["kind"]]).set("vm", None).holding(content + rest))
        return True

    def _cell(self, new: Address) -> Element:
        return self._package.sheets[new.sheet].cell(new.line, new.column)

    def _value(self, new: Address) -> dict[str, Any]:
        cell = self._cell(new)
        value = self._package.sheets[new.sheet].value(cell)
        kind = "logical" if isinstance(value, bool) else "text" if isinstance(value, str) else "number"
        return {"kind": "error" if cell.get("t") == "e" else kind, "value": value}

    def _is_saved(self, new: Address) -> bool:
        """Whether a formula has a value. A library that cannot compute saves none, or 0."""
        cell = self._cell(new)
        is_zero = cell.get("t", "n") == "n" and "v>0</" in cell.content
        is_stand_in = is_zero and self._package.archive.awaits_computing
        return not is_stand_in and self._package.sheets[new.sheet].value(cell) is not None

    def _refusal(self, place: Address, message: str, why: str) -> LoadError:
        return LoadError.at(place.span, f"{message}, and {why}", BY_HAND)


def _why_unavailable(result: Result) -> str | None:
    if result["kind"] == "value":
        return None
    if "[" in (detail := result.get("detail") or "")[:2]:
        return "it refers to another workbook"
    return _REASONS.get(result["code"], "fsmr cannot compute it: {message}").format(
        detail=detail, message=result["message"]
    )


def _is_blocked(result: Result) -> bool:
    return result.get("code") == "calculation.blocked_by_upstream"


def _by_column(cells: Iterable[Address]) -> dict[tuple[str, int], list[int]]:
    columns = defaultdict(list)
    for sheet, line, index in sorted(cells):
        columns[sheet, index].append(line)
    return columns


def _any_in(lines: list[int], area: Area) -> bool:
    return bisect_left(lines, area.top) < bisect_left(lines, area.bottom + 1)
