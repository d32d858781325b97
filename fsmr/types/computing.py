"""Works out a row's computed fields. Each waits until it is first read, so they need no order."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.keys import decode_key, encode_if_key
from fsmr.core.markers import INVALID, marker_of
from fsmr.core.wording import arrows, dotted, show
from fsmr.types.errors import invalid
from fsmr.types.expressions import Reported
from fsmr.types.formulas import formulas_of
from fsmr.types.model import Path, Struct, Type, TypeSystem, Wanted, element_of

_MAX_NESTING = 20  # formulas that wait for each other on Python's stack

Step = tuple["_Fields", str]  # one computed field of one value


class _TooDeep(Exception):
    """Empties Python's stack. The solver's own remembers what was waiting."""


class _Fields(dict[str, Any]):
    """A struct's value, which gains each computed field as that is read."""

    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]

    def __init__(self, value: dict[str, Any], struct: Struct, row: "LazyRow", path: Path) -> None:
        super().__init__(value)
        self.struct, self.row, self.path = struct, row, path
        self.formulas, self.failed = row.solver.formulas.of_struct(struct), set[str]()

    def __missing__(self, name: str) -> Any:
        if name not in self.formulas:
            raise KeyError(name)
        return self.row.solver.value(self, name)

    def names(self) -> dict[str, None]:
        """In their declared order, after a union's tag."""
        declared = dict.fromkeys(field.name for field in self.struct.fields)
        return dict.fromkeys(name for name in self if name not in declared) | declared

    def items(self) -> Any:
        return [(name, self[name]) for name in self.names()]


class LazyRow:
    """A row that lacks its computed fields, with what working them out has read and found wrong."""

    def __init__(self, solver: "Solver", table: str, key: bytes, value: Any) -> None:
        self.solver, self.table, self.key, self.written = solver, table, key, value
        self.reads: dict[tuple[str, bytes], None] = {}
        self.problems: list[Diagnostic] = []
        self.consequences: list[Diagnostic] = []  # of references to missing rows, which are checked elsewhere
        self.value = self._lazy(solver.formulas.system.tables[table].value, value, ())

    def follow(self, table: str, key: Any) -> Any:
        self.reads[table, encoded := encode_if_key(key)] = None
        return self.solver.row(table, encoded) if encoded else None

    def finished(self) -> Any:
        """A plain copy, with a marker for each field that could not be computed."""
        return _finished(self.value)

    def reference_to(self, key: bytes) -> Path:
        """Where the row names this key, if it does."""
        system = self.solver.formulas.system
        found = system.visit(system.tables[self.table].value, Wanted.REFS)(self.written)
        return next((path for path, _, _, value, _ in found if encode_if_key(value) == key), ())

    def _lazy(self, type: Type, value: Any, path: Path) -> Any:
        formulas, system = self.solver.formulas, self.solver.formulas.system
        if value is None or not formulas.within(type) or marker_of(value):
            return value
        if element := element_of(type):
            if isinstance(value, list):
                return [self._lazy(element, item, (*path, at)) for at, item in enumerate(value)]
            return {key: self._lazy(element, item, (*path, key)) for key, item in value.items()}
        [struct] = system.structs_of(system.variant(type, value))
        fields = _Fields(value, struct, self, path)
        for field in formulas.holders(struct):
            fields[field.name] = self._lazy(field.type, value[field.name], (*path, field.name))
        return fields


class Solver:
    """`row` gives a table's row by its encoded key, if formulas read other rows."""

    def __init__(self, system: TypeSystem, row: Callable[[str, bytes], Any] = lambda *_: None) -> None:
        self.formulas, self.row = formulas_of(system), row
        self._waiting: dict[Step, None] = {}  # each for the next
        self._nesting = 0

    def begin(self, table: str, key: bytes, value: Any) -> LazyRow:
        return LazyRow(self, table, key, value)

    def value(self, fields: _Fields, name: str) -> Any:
        """Raises Reported if it has none, which ends the formula that asked."""
        if (fields, name) in self._waiting:
            self._report_cycle((fields, name))
        elif name not in fields.failed:
            self._waiting[fields, name] = None
            if self._nesting >= _MAX_NESTING:
                raise _TooDeep
            if self._nesting:
                self._work_out(fields, name)
            while self._waiting and not self._nesting:
                with suppress(_TooDeep):
                    self._work_out(*next(reversed(self._waiting)))
        if name not in fields:
            raise Reported
        return fields[name]

    def _work_out(self, fields: _Fields, name: str) -> None:
        row, problems = fields.row, list[Diagnostic]()
        self._nesting += 1
        try:
            value = fields.formulas[name].expression.compute(fields, row.follow, problems)
        except Reported as cause:
            value = invalid()
            if cause.tables:
                missing = f"{show(cause.key)} is not a key of table {' or '.join(map(show, cause.tables))}"
                at = row.reference_to(encode_if_key(cause.key))
                row.consequences.append(Diagnostic(f"{name} cannot be computed: {missing}", field=at))
        finally:
            self._nesting -= 1
        self._waiting.popitem()
        if marker_of(value) == INVALID:
            fields.failed.add(name)
        else:
            fields[name] = value
        row.problems += [each._replace(field=(*fields.path, *each.field)) for each in problems]

    def _report_cycle(self, closing: Step) -> None:
        """At its least row, so that the error is one and the same wherever the work began."""
        steps = list(self._waiting)
        steps = steps[steps.index(closing) :]
        places = [(each.row.table, each.row.key, dotted((*each.path, name))) for each, name in steps]
        start = places.index(min(places))
        places = [*places[start:], *places[: start + 1]]
        names = [f"{table}[{show(decode_key(key))}].{field}" for table, key, field in places]
        row, message = steps[start][0].row, f"{places[0][2]} is computed from itself: {arrows(names)}"
        others = [key for table, key, _ in places if (table, key) != (row.table, row.key)]
        row.problems.append(Diagnostic(message, field=row.reference_to(next(iter(others), row.key))))


def _finished(value: Any) -> Any:
    if type(value) is list:
        return list(map(_finished, value))
    if type(value) is dict:
        return {key: _finished(item) for key, item in value.items()}
    if type(value) is not _Fields:
        return value
    row = {}
    for name in value.names():
        try:
            row[name] = _finished(value[name])
        except Reported:
            row[name] = invalid()
    return row
