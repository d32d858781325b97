"""Works out a row's computed fields. Each waits until it is first read, so they need no order."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.keys import decode_key, encode_if_key
from fsmr.core.markers import INVALID, marker_of
from fsmr.core.wording import arrows, dotted, show
from fsmr.types.errors import invalid
from fsmr.types.expressions import Reported
from fsmr.types.formulas import Formula, formulas_of
from fsmr.types.model import Path, Struct, Type, TypeSystem, Union, Wanted, element_of, required

_MAX_NESTING = 20  # formulas that wait for each other on Python's stack
_NOT_BEGUN = object()

Step = tuple["_Fields", str]  # one computed field of one value


class _TooDeep(Exception):
    """Empties Python's stack. The solver's own remembers what was waiting."""


class _Fields(dict[str, Any]):
    """A struct's value, which gains each computed field as that is read."""

    __hash__, __eq__ = object.__hash__, object.__eq__  # type: ignore[assignment]
    __slots__ = ("failed", "path", "plan", "row")

    def __init__(self, value: dict[str, Any], plan: "_Plan", row: "LazyRow", path: Path) -> None:
        super().__init__(value)
        self.plan, self.row, self.path, self.failed = plan, row, path, set[str]()

    def __missing__(self, name: str) -> Any:
        if name not in self.plan.formulas:
            raise KeyError(name)
        return self.row.solver.value(self, name)

    def items(self) -> Any:
        return [(name, self[name]) for name in self.plan.names]


class _Plan(NamedTuple):
    """What there is to do for the values of one struct."""

    names: list[str]  # of all fields in their declared order, after a union's tag
    formulas: Mapping[str, Formula]
    holders: Mapping[str, Type]  # the written fields that have computed parts


class _Order(NamedTuple):
    """For rows that have all their computed fields at the top."""

    blank: dict[str, Any]  # every field, with a marker
    steps: list[tuple[str, Callable[..., Any]]]  # each formula after those that it names


class LazyRow:
    """A row that lacks its computed fields, with what working them out has read and found wrong."""

    def __init__(self, solver: "Solver", table: str, key: bytes, value: Any) -> None:
        self.solver, self.table, self.key, self.written = solver, table, key, value
        self.reads: dict[tuple[str, bytes], None] = {}
        self.problems: list[Diagnostic] = []
        self.consequences: list[Diagnostic] = []  # of references to missing rows, which are checked elsewhere
        self.cycles: dict[Diagnostic, list[tuple[str, bytes]]] = {}  # of its problems, with their rows
        self._value: Any = _NOT_BEGUN

    @property
    def value(self) -> Any:
        if self._value is _NOT_BEGUN:
            self._value = self._lazy(self.solver.formulas.system.tables[self.table].value, self.written, ())
        return self._value

    def follow(self, table: str, key: Any) -> Any:
        self.reads[table, encoded := encode_if_key(key)] = None
        return self.solver.row(table, encoded) if encoded else None

    def finished(self) -> Any:
        """Plain, with a marker for each field that could not be computed."""
        if self._value is _NOT_BEGUN and (row := self._in_order()):
            self._value = row
            return row
        return _finished(self.value)

    def _in_order(self) -> dict[str, Any] | None:
        """On a plain row, which takes half the time. None if anything is wrong."""
        order, written, problems = self.solver.order(self.table), self.written, list[Diagnostic]()
        if not (order and type(written) is dict and len(row := order.blank | written) == len(order.blank)):
            return None
        try:
            for name, compute in order.steps:
                row[name] = compute(row, self.follow, problems)
        except Reported:
            return None
        return None if problems else row

    def reference_to(self, key: bytes) -> Path:
        """Where the row names this key, if it does."""
        system = self.solver.formulas.system
        found = system.visit(system.tables[self.table].value, Wanted.REFS)(self.written)
        return next((path for path, _, _, value, _ in found if encode_if_key(value) == key), ())

    def _lazy(self, type: Type, value: Any, path: Path) -> Any:
        if value is None or marker_of(value):
            return value
        if element := element_of(type):
            if isinstance(value, list):
                return [self._lazy(element, item, (*path, at)) for at, item in enumerate(value)]
            return {key: self._lazy(element, item, (*path, key)) for key, item in value.items()}
        plan = self.solver.plan(type, self.solver.formulas.system.variant(type, value))
        fields = _Fields(value, plan, self, path)
        for name, held in plan.holders.items():
            fields[name] = self._lazy(held, value[name], (*path, name))
        return fields


class Solver:
    """`row` gives a table's row by its encoded key, if formulas read other rows."""

    def __init__(self, system: TypeSystem, row: Callable[[str, bytes], Any] = lambda *_: None) -> None:
        self.formulas, self.row = formulas_of(system), row
        self._waiting: dict[Step, None] = {}  # each for the next
        self._nesting = 0
        self.plan, self.order = cache(self._plan), cache(self._order)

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

    def _plan(self, type: Type, variant: Type) -> _Plan:
        formulas = self.formulas
        union, [struct] = formulas.system.declared(required(type)), formulas.system.structs_of(variant)
        return _Plan(
            [*([union.tag] if isinstance(union, Union) else []), *(field.name for field in struct.fields)],
            formulas.of_struct(struct),
            {
                each.name: each.type
                for each in struct.fields
                if not each.compute and formulas.within(each.type)
            },
        )

    def _order(self, table: str) -> _Order | None:
        system = self.formulas.system
        type = system.tables[table].value
        if not isinstance(system.declared(type), Struct) or (plan := self.plan(type, type)).holders:
            return None
        expressions = {name: formula.expression for name, formula in plan.formulas.items()}
        needs = {name: sorted(each.fields & expressions.keys()) for name, each in expressions.items()}
        steps = [(name, expressions[name].compute) for name in TopologicalSorter(needs).static_order()]
        return _Order(dict.fromkeys(plan.names, invalid()), steps)

    def _work_out(self, fields: _Fields, name: str) -> None:
        row, problems = fields.row, list[Diagnostic]()
        self._nesting += 1
        try:
            value = fields.plan.formulas[name].expression.compute(fields, row.follow, problems)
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
        for each in problems:
            message = f"{dotted(fields.path)}: " * bool(fields.path) + each.message
            row.problems.append(each._replace(message=message, field=(*fields.path, *each.field)))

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
        row.cycles[row.problems[-1]] = [(table, key) for table, key, _ in places]


def _finished(value: Any) -> Any:
    if type(value) is list:
        return list(map(_finished, value))
    if type(value) is dict:
        return {key: _finished(item) for key, item in value.items()}
    if type(value) is not _Fields:
        return value
    row = {}
    for name in value.plan.names:
        try:
            row[name] = _finished(value[name]) if name in value.plan.holders else value[name]
        except Reported:
            row[name] = invalid()
    return row
