"""Compiles a type into the function that makes a finished row of a merged value, or of a plugin's.

It fills in defaults and checks limits. Each step gives a marker in place of a bad value.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import part_at
from fsmr.core.markers import INVALID, marker_of
from fsmr.core.wording import counted, show
from fsmr.formats.errors import MAX_DEPTH, Unfit
from fsmr.types.errors import TooDeep, as_key, choices, invalid, subject, undeclared, unfit
from fsmr.types.model import (
    ABSENT,
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    Named,
    Nullable,
    Path,
    RefTo,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.reading import disputed, is_none, mark_meant, readers_of
from fsmr.types.scalars import Check, Reading, float32, member_check, scalar_check
from fsmr.types.syntax import spell

Complete = Callable[[Any, list[Diagnostic]], Any]
Step = Callable[[Any, Path, list[Diagnostic]], Any]
CheckLimits = Callable[[Any, Path], Diagnostic | None]


class Completers:
    def __init__(self, system: TypeSystem, drops_computed: bool = False) -> None:
        """`drops_computed` is for rows that may be copies of finished ones, and will be computed anew."""
        self._system, self._drops_computed = system, drops_computed
        self._steps: dict[Type, Step] = {}

    def of(self, type: Type) -> Complete:
        return from_top(self._step(type), ())

    def of_field(self, field: Field) -> Complete:
        return from_top(self.field_step(field), (field.name,))

    def _step(self, type: Type) -> Step:
        if type not in self._steps:
            self._steps[type] = self._compile(self._system.stored(type))
        return self._steps[type]

    def _compile(self, type: Type) -> Step:
        match type:
            case Scalar():
                return leaf_step(scalar_check(type))
            case Nullable(inner):
                step = self._step(inner)
                return lambda value, path, problems: None if value is None else step(value, path, problems)
            case ListOf(item):
                return list_step(self._step(item))
            case MapOf(key, value):
                return map_step(self._step(key), self._step(value))
            case RefTo():
                return key_step([self._step(part) for part in self._system.key_of(type)])
        match declared := self._system.declared(type):
            case Enumeration():
                return leaf_step(member_check(declared))
            case Flags():
                return flags_step(declared)
            case Struct():
                return self._struct(declared)
        assert isinstance(declared, Union)
        return self._union(declared)

    def _struct(self, struct: Struct) -> Step:
        names = dict.fromkeys(field.name for field in struct.fields)
        # Compiled on first use, since a field may be of this very type.
        steps = cache(lambda: [(field.name, self.field_step(field)) for field in struct.fields])

        def complete(row: Any, path: Path, problems: list[Diagnostic]) -> Any:
            if not is_container(row, dict, f"a mapping of the fields of {struct.name}", path, problems):
                return invalid()
            for name in [name for name in row if name not in names and marker_of(row[name]) != INVALID]:
                if not (self._drops_computed and name in struct.computed):
                    problems.append(undeclared((*path, name), struct, names))
                    mark_meant(row, name, struct.fields)
            return {name: step(row.get(name, ABSENT), (*path, name), problems) for name, step in steps()}

        return complete

    def field_step(self, field: Field) -> Step:
        type, check_limits = required(field.type), limits_check(field)
        step, is_optional = self._step(type), isinstance(field.type, Nullable)
        fallback = self._system.fallback_of(field)

        def complete(value: Any, path: Path, problems: list[Diagnostic]) -> Any:
            is_missing = value is ABSENT or (value is None and not is_optional and type is not Scalar.ANY)
            if is_missing:
                if fallback is ABSENT:
                    hint = f"Give it a value of type {spell(type)}, or declare a default or `{spell(type)}?`."
                    state = "is missing" if value is ABSENT else "has no value"
                    problems.append(
                        Diagnostic(f"{subject(path)} {state}", hint=hint, field=path, is_missing=True)
                    )
                    return invalid()
                value = fallback
            if value is None or (field.none is not ABSENT and is_none(value, field.none)):
                return None
            value = step(value, path, problems)
            if check_limits and not marker_of(value) and (problem := check_limits(value, path)):
                problems.append(problem._replace(is_missing=is_missing))
            return value

        return complete

    def _union(self, union: Union) -> Step:
        tag, unread = union.tag, disputed(self._system.structs_of(Named(union.name)))

        def complete(row: Any, path: Path, problems: list[Diagnostic]) -> Any:
            if not is_container(row, dict, f"a mapping with the {tag} of {union.name}", path, problems):
                return invalid()
            fields = dict(row)
            name, place = fields.pop(tag, None), (*path, tag)
            if not isinstance(name, str) or name not in union.variants:
                hint = choices(name or "", union.variants)
                if name is None:
                    problems.append(
                        Diagnostic(f"{subject(place)} is missing", hint=hint, field=place, is_missing=True)
                    )
                elif marker_of(name) != INVALID:
                    problems.append(unfit(place, name, f"is not a variant of {union.name}", hint))
                return invalid()
            variant = Named(union.variants[name])
            if late := {key: fields.pop(key) for key in unread if key in fields}:
                # They may come from a record without a tag, where they could not be read.
                fields |= readers_of(self._system).of(variant)(late, path, reading := Reading())
                problems += reading.problems
            return {tag: name, **self._step(variant)(fields, path, problems)}

        return complete


def from_top(step: Step, path: Path) -> Complete:
    def complete(value: Any, problems: list[Diagnostic]) -> Any:
        try:
            return step(value, path, problems)
        except TooDeep as error:
            problems[:] = [each for each in problems if each.field[:1] != error.problem.field]
            problems.append(error.problem)
            return invalid()

    return complete


def is_container(value: Any, kind: Any, expected: str, path: Path, problems: list[Diagnostic]) -> bool:
    if len(path) >= MAX_DEPTH:
        raise TooDeep(path)
    if marker_of(value) == INVALID:
        return False
    if not isinstance(value, kind):
        problems.append(unfit(path, value, f"is not {expected}"))
        return False
    return True


def leaf_step(check: Check) -> Step:
    def complete(value: Any, path: Path, problems: list[Diagnostic]) -> Any:
        try:
            return check(value)
        except Unfit as error:
            if marker_of(value) != INVALID:
                problems.append(unfit(path, value, error.reason, error.hint))
            return invalid()

    return complete


def list_step(step: Step) -> Step:
    def complete(value: Any, path: Path, problems: list[Diagnostic]) -> Any:
        if not is_container(value, (list, tuple), "a list", path, problems):
            return invalid()
        return [step(item, (*path, index), problems) for index, item in enumerate(value)]

    return complete


def map_step(complete_key: Step, complete_value: Step) -> Step:
    def complete(value: Any, path: Path, problems: list[Diagnostic]) -> Any:
        if not is_container(value, dict, "a mapping", path, problems):
            return invalid()
        found = {}
        for given, item in value.items():
            wrong: list[Diagnostic] = []
            key, place = complete_key(given, (), wrong), (*path, given)
            if wrong:
                problems += [as_key(each, place) for each in wrong]
            elif key in found:
                problems.append(Diagnostic(f"{subject(path)} has the key {show(key)} twice", field=place))
            else:
                found[key] = complete_value(item, place, problems)
        return found

    return complete


def key_step(parts: list[Step]) -> Step:
    def complete(value: Any, path: Path, problems: list[Diagnostic]) -> Any:
        if not is_container(value, (list, tuple), f"a key of {len(parts)} parts", path, problems):
            return invalid()
        if len(value) != len(parts):
            problems.append(unfit(path, value, f"is not a key of {len(parts)} parts"))
            return invalid()
        found = [step(value[index], (*path, index), problems) for index, step in enumerate(parts)]
        return invalid() if any(map(marker_of, found)) else found

    return complete


def flags_step(flags: Flags) -> Step:
    step, names = list_step(leaf_step(member_check(flags))), [each.name for each in flags.members]

    def complete(value: Any, path: Path, problems: list[Diagnostic]) -> Any:
        given = step(value, path, problems)
        if type(given) is dict or dict in map(type, given):
            return invalid()
        return [name for name in names if name in given]

    return complete


def bounds(field: Field) -> tuple[float | None, float | None]:
    """A float32's are rounded as its values are, so that 0.1 is within `max: 0.1`."""
    if required(field.type) is not Scalar.FLOAT32:
        return field.min, field.max
    low, high = (
        each if each is None or abs(each) > 3e38 else float32(each) for each in (field.min, field.max)
    )
    return low, high


def limits_check(field: Field) -> CheckLimits | None:
    """A check of a value that is of the field's type already."""
    if field.min is None and field.max is None and field.pattern is None:
        return None
    low, high = bounds(field)
    pattern = None if field.pattern is None else re.compile(field.pattern)

    def check(value: Any, path: Path) -> Diagnostic | None:
        if pattern and not pattern.fullmatch(value):
            return unfit(path, value, f"does not match the pattern {field.pattern}")
        is_number = isinstance(value, int | float)
        size = value if is_number else len(value)
        if low is not None and size < low:
            limit = f"the minimum is {field.min}"
        elif high is not None and size > high:
            limit = f"the maximum is {field.max}"
        else:
            return None
        if is_number:
            return Diagnostic(f"{subject(path)} is {show(value)}, and {limit}", field=path)
        unit = "character" if isinstance(value, str) else "byte" if isinstance(value, bytes) else "item"
        return Diagnostic(f"{subject(path)} has {counted(size, unit)}, and {limit}", field=path)

    return check


def default_with(system: TypeSystem, table: str, path: Sequence[Any], value: Any) -> tuple[Any, ...] | None:
    """The place in the config of the innermost default that gives a table's rows this value at this path."""
    found = None
    types: list[Type] = [system.tables[table].value] if table in system.tables else []
    for depth, step in enumerate(path, 1):
        children = [child for type in types for child in system.children(type, step)]
        types = list(dict.fromkeys(child.type for child in children))
        for _, field, _ in children:
            if field and part_at(system.fallback_of(field), path[depth:], ABSENT) == value:
                found = (*field.place("default"), *path[depth:])
    return found
