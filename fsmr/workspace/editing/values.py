"""Reads an assignment: which parts of a row it names, and what value it gives each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from fsmr import formats
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import WHOLE_NUMBER, FieldPath, part_at
from fsmr.core.keys import Key, encode_if_key
from fsmr.core.list_edits import as_items
from fsmr.core.markers import APPEND, REMOVE, UNSET, edit_in, marker_of
from fsmr.core.values import unpack
from fsmr.core.wording import counted, dotted, show
from fsmr.formats.changes import MISSING, is_same, steps_of
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.cells import Converter, as_text
from fsmr.types.completing import Completers
from fsmr.types.errors import subject, undeclared
from fsmr.types.file_schema import schema_of_job
from fsmr.types.model import (
    Field,
    Flags,
    ListOf,
    MapOf,
    Named,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.reading import readers_of
from fsmr.types.scalars import Reading
from fsmr.types.system import extra_fields
from fsmr.workspace.editing.records import EditedTable
from fsmr.workspace.model import Path
from fsmr.workspace.source_files import SourceFile

if TYPE_CHECKING:
    from fsmr.types.expressions import Expression

WHOLE = "value"  # the name of a row that has no fields, as `dump` shows it
_ITEM = "each"  # an expression's name for what * stands for
_ROWS_SAMPLED = 1000
_UNTYPED = Field("", Scalar.ANY)


class Assignment(NamedTuple):
    field: str | Path  # dotted, where * is each item; or its steps
    given: Any  # as JSON can hold it. The empty text takes the value out
    form: Literal["text", "value", "expression"] = "text"
    was: str | None = None  # the value that its author saw, as JSON. Any other is a clash


class Target(NamedTuple):
    path: Path
    field: Field  # an item of a list or a map has one that is made up
    is_tag: bool = False  # of a union
    item: Path = ()  # what the path's last * stands for


class Values:
    """Its methods raise Failure, with diagnostics that have a field but no place."""

    def __init__(self, table: EditedTable) -> None:
        self._table, self._extra = table, extra_fields(table.declared)
        self._system: TypeSystem = table.analysis.types or TypeSystem({}, {})
        typed = self._system.tables.get(table.name)
        self.row = Field("", typed.value) if typed else _UNTYPED
        if table.declared.languages and (schema := schema_of_job(self._system, table.declared)):
            self._system, self.row = schema.system, Field("", schema.type)
        self._complete = cache(Completers(self._system.written).of)
        self._read = cache(readers_of(self._system).of_field)
        self._item = cache(lambda name, type: Field(name, type))
        self._expression, self._examples = cache(self._compile), cache(self._sample)
        self._of_typed_text = lru_cache(self._of_text)  # it is the same for each of a file's rows

    # Paths

    def targets(self, field: str | Path, row: Any, start: Field | None = None) -> list[Target]:
        """`start` is what the row is, if it is not the table's."""
        names: list[str | None] = list(map(str, field))
        if field and isinstance(field, str):  # among steps, * is a key like any other
            names = [None if each == "*" else each for each in FieldPath.parse(field)]
        start = start or self.row
        has_fields = self._system.structs_of(required(start.type)) or (
            isinstance(row, dict) and not marker_of(row)
        )
        names = [] if names == [WHOLE] and not has_fields else names
        return list(self._follow(names, row, Target((), start)))

    def field_at(self, path: Path, row: Any) -> Field:
        field = self.row
        for depth, step in enumerate(path):
            field = self._child(field, step, part_at(row, path[:depth])) or _UNTYPED
        return field

    def _follow(self, names: Sequence[str | None], value: Any, reached: Target) -> Iterator[Target]:
        """None stands for each item."""
        if not names:
            yield reached
            return
        path, field, *_ = reached
        union = self._system.declared(required(field.type))
        if is_each := names[0] is None:
            steps = [(each, 1) for each in steps_of(value)]
        else:
            steps = [self._step(["*" if each is None else each for each in names], value, reached)]
        for step, count in steps:
            is_tag = isinstance(union, Union) and step == union.tag
            child = self._item(step, Scalar.STR) if is_tag else self._child(field, step, value)
            if child is None and field is self.row and step in self._extra:
                child = self._item(step, self._extra[step])
            if child is None:
                raise Failure(self._undeclared((*path, step), field.type, value))
            if child.compute:
                why = f"{dotted((*path, step))} is computed, as {' '.join(child.compute.split())}"
                hint = f"Change the fields that it reads, or its formula in the type {child.declared_in}."
                raise Failure(Diagnostic(why, hint=hint))
            inner = Target((*path, step), child, is_tag, (*path, step) if is_each else reached.item)
            yield from self._follow(names[count:], part_at(value, [step]), inner)

    def _step(self, names: Sequence[str], value: Any, reached: Target) -> tuple[Any, int]:
        """A key or an index, and how many of the names spell it: a key may have dots of its own."""
        name, type = names[0], required(reached.field.type)
        number = int(name) if WHOLE_NUMBER.fullmatch(name) else None
        if isinstance(self._system.declared(type), Flags):
            raise Failure(
                Diagnostic(
                    f"{subject(reached.path)} is flags, which have no order",
                    hint="Set them all, or use !append and !remove.",
                )
            )
        if isinstance(value, list) or isinstance(type, ListOf):
            size = len(value) if isinstance(value, list) else 0
            if number not in range(size + 1):
                why = f"{subject(reached.path)} is a list of {counted(size, 'item')}, and has no {show(name)}"
                raise Failure(
                    Diagnostic(why, hint=f"Items count from 0, * is each, and {size} is a new one.")
                )
            return number, 1
        keys = value if isinstance(value, dict) else {}
        for count, joined in enumerate(accumulate(names, "{}.{}".format), 1):
            if joined in keys:
                return joined, count
        if isinstance(type, MapOf):
            return self._converted(name, self._item("", type.key), reached.path, Reading()), 1
        if type is Scalar.ANY and not (isinstance(value, dict) or value in (None, "", MISSING)):
            raise Failure(Diagnostic(f"{subject(reached.path)} is {show(value)}, which has no {show(name)}"))
        return number if number is not None and any(isinstance(key, int) for key in keys) else name, 1

    def _child(self, field: Field, step: Any, value: Any) -> Field | None:
        type = required(field.type)
        if type is Scalar.ANY:
            return _UNTYPED
        # The same request may change a union's variant.
        if not (children := self._system.children(type, step, value) or self._system.children(type, step)):
            return None
        return children[0].field or self._item("", children[0].type)

    def _undeclared(self, path: Path, type: Type, value: Any) -> Diagnostic:
        if not (structs := self._system.structs_of(self._system.variant(type, value))):
            hint = None if path[:-1] else f"Set the row itself, as in {WHOLE}=TEXT."
            return Diagnostic(f"{subject(path[:-1])} has no fields, and so no {show(path[-1])}", hint=hint)
        return undeclared(path, structs[0], self._system.fields_of(type))._replace(field=())

    # Values

    def value(
        self, assignment: Assignment, target: Target, key: Key | None, old: Any, file: SourceFile
    ) -> Any:
        """As the type's reader gives it, or MISSING to take it out. An expression reads the row of `key`."""
        _, given, form, _ = assignment
        path, field, *_ = target
        if form == "text" and field.type is not Scalar.ANY:
            return self._of_typed_text(given, target, None, file)
        if form == "text":
            return self._of_text(given, target, old, file)
        if form == "expression":
            given = self.as_written(field, self._computed(given, target, key))
        if field.type is not Scalar.ANY:
            return self._converted(given, field, path, Reading())
        kinds = self._kinds(path, old)
        if file.loader.format.tabular and kinds == {str} and isinstance(given, int | float):
            return as_text(given)  # a column without a type holds text
        return int(given) if kinds == {int} and type(given) is float and given.is_integer() else given

    def completed(self, field: Field, value: Any) -> Any:
        """What a row holds for it. If it is bad, the trial says so."""
        problems: list[Diagnostic] = []
        finished = value if value is None else self._complete(field.type)(value, problems)
        return value if problems else finished

    def edited_list(self, field: Field, old: Any, edit: Any, path: Path) -> list[Any]:
        """What `!append` or `!remove` makes of a row's list."""
        if not (isinstance(old, list) or old is None or old is MISSING):
            raise Failure(Diagnostic(f"{subject(path)} is {show(old)}, which is not a list"))
        removed = self.completed(field, as_items(edit.get(REMOVE)))
        kept = [item for item in as_items(None if old is MISSING else old) if item not in removed]
        return [*self.as_written(field, kept), *as_items(edit.get(APPEND))]

    def with_values(self, field: Field, data: Any, values: Mapping[Path, Any]) -> Any:
        """A copy. MISSING takes a value out, and the index after a list's last makes a new item."""
        inside: dict[Any, dict[Path, Any]] = defaultdict(dict)
        for path, value in values.items():
            if path:
                inside[path[0]][path[1:]] = value
        data = values.get((), data)
        is_list = isinstance(data, list) or isinstance(required(field.type), ListOf)
        is_open = isinstance(data, list | dict) and not marker_of(data)
        if not inside or (not is_open and all(each is MISSING for each in values.values())):
            return data
        parts = {step: data[step] for step in steps_of(data)} if is_open else {}
        for step, some in inside.items():
            child = self._child(field, step, data) or _UNTYPED
            parts[step] = self.with_values(child, parts.get(step, MISSING), some)
        kept = {step: part for step, part in parts.items() if part is not MISSING}
        return list(kept.values()) if is_list else kept

    def as_written(self, field: Field, value: Any) -> Any:
        """A finished value, less what completing it would add."""
        type = required(field.type)
        if type is Scalar.ANY or not isinstance(value, list | dict):
            return value
        children = {step: self._child(field, step, value) or _UNTYPED for step in steps_of(value)}
        if isinstance(value, list):
            return [self.as_written(children[index], item) for index, item in enumerate(value)]
        return {
            name: self.as_written(child, value[name])
            for name, child in children.items()
            if not (child.compute or (child.name and is_same(self._system.fallback_of(child), value[name])))
        }

    def _of_text(self, text: str, target: Target, old: Any, file: SourceFile) -> Any:
        if not text:
            return MISSING
        if text.strip() == UNSET:
            return {UNSET: True}
        path, field, *_ = target
        options = file.loader.options if file.loader.format.tabular else {}
        known: dict[str, Any] = {
            name: options[name] for name in ("list_separator", "date_format") if name in options
        }
        # A point is a decimal point anywhere, but only the sheet can say what 1,250 is.
        known |= {"decimal": options["decimal"]} if "," in text and "decimal" in options else {}
        reading = Reading(Converter(known, None if "," in text else "."))
        if field.type is not Scalar.ANY:
            return self._converted(text, field, path, reading)
        if edit := edit_in(text):
            return {name: self._untyped(items, path, old, reading) for name, items in edit.items()}
        return self._untyped(text, path, old, reading)

    def _converted(self, given: Any, field: Field, path: Path, reading: Reading) -> Any:
        value = self._read(field)(given, path, reading)
        if reading.problems:
            raise Failure(*reading.problems)
        return value

    def _untyped(self, text: str, path: Path, old: Any, reading: Reading) -> Any:
        """The text is of the kind that the field has now, or that it has in the other rows."""
        hint = f"For a value of another kind, write an expression, as in {dotted(path) or WHOLE}:=\"'text'\"."
        kinds = self._kinds(path, old)
        if kinds == {str}:
            return text
        if (type := _scalar_of(kinds)) is None and kinds == {list} and not text.lstrip().startswith("["):
            items = [item for each in [old, *self._examples(path)] if isinstance(each, list) for item in each]
            type = ListOf(_scalar_of({item.__class__ for item in items}) or Scalar.STR)
        if type is None:
            value = as_in_yaml(text)
            if value is MISSING or (kinds in ({list}, {dict}) and value.__class__ not in kinds):
                raise Failure(
                    Diagnostic(f"it is not clear what {show(text)} is as {subject(path)}", hint=hint)
                )
            return value
        if type is Scalar.FLOAT and kinds != {float} and re.fullmatch(r"[-+]?[0-9]+", text.strip()):
            return int(text)
        try:
            return self._converted(text, self._item("", type), path, reading)
        except Failure as failure:
            if type is not Scalar.INT64:
                raise Failure(failure.first._replace(hint=hint)) from None
        return self._untyped(text, path, 0.0, Reading(reading.converter))

    def _kinds(self, path: Path, old: Any) -> set[type]:
        values = self._examples(path) if old is MISSING or old is None or old == "" else [old]
        return {type(each) for each in values if each != ""} or {str for each in [old, *values] if each == ""}

    def _sample(self, path: Path) -> list[Any]:
        """What other rows have there. Any item of a list will do for another."""
        values = self._rows
        for step in path:
            items = [item for each in values if isinstance(each, list) for item in each]
            values = items + [each[step] for each in values if isinstance(each, dict) and step in each]
        return [each for each in values if each is not None]

    @cached_property
    def _rows(self) -> list[Any]:
        return list(islice(self._table.analysis.tables[self._table.name].values(), _ROWS_SAMPLED))

    # Expressions

    def _computed(self, text: str, target: Target, key: Key | None) -> Any:
        from fsmr.types.expressions import Reported

        row = {} if key is None else self._table.row(key, is_computed=True)
        shape = item_type = None
        if key is not None and target.item:
            item_type, item = self.field_at(target.item, row).type, part_at(row, target.item)
            is_map = isinstance(required(self.row.type), MapOf)
            row = {_ITEM: item} | (row if isinstance(row, dict) and not is_map else {WHOLE: row})
        if key is None or self.row.type is Scalar.ANY:
            row = row if isinstance(row, dict) else {WHOLE: row}
            # Rows that differ only in what it cannot read then share one compiled expression.
            shape = _shape({name: item if str(name) in text else None for name, item in row.items()})
        field = self._item(dotted(target.path) or WHOLE, target.field.type)
        problems: list[Diagnostic] = []
        try:
            value = self._expression(text, shape, item_type, field).compute(row, self._row_of, problems)
        except (Reported, KeyError):
            raise Failure(Diagnostic(f"{text} reads a value that is missing or has an error")) from None
        if problems:
            raise Failure(*(each._replace(field=()) for each in problems))
        return _rounded(value)

    def _compile(self, text: str, shape: Any, item: Type | None, field: Field) -> "Expression":
        """Without a type, a row's `shape` stands for one."""
        from fsmr.types.expressions import BadExpression, Expression

        system, scope = self._system, self.row.type
        if shape is not None:
            system = TypeSystem(declarations := dict(system.declarations), system.tables)
            scope = _type_of(shape, declarations)
        elif item:
            system, scope = _with_item(system, scope, item)
        try:
            expression = Expression(system, text, scope, field)
        except BadExpression as error:
            hint = f"The item that * stands for is called `{_ITEM}`." if item and _ITEM not in text else None
            raise Failure(Diagnostic(f"in {show(text)}, {error.message}", hint=hint or error.hint)) from None
        for written in expression.keys:
            if all(self._row_of(table, written.key) is None for table in written.tables):
                raise Failure(Diagnostic(f"in {show(text)}, {written.problem}"))
        return expression

    def _row_of(self, table: str, key: Any) -> Any:
        packed = self._table.build.databases.get(table, encode_if_key(key) or b"\xff")
        return packed and unpack(packed)


def _scalar_of(kinds: set[type]) -> Type | None:
    if kinds == {int, float}:
        return Scalar.FLOAT
    scalars = {bool: Scalar.BOOL, int: Scalar.INT64, float: Scalar.FLOAT, str: Scalar.STR}
    return scalars.get(next(iter(kinds))) if len(kinds) == 1 else None


def as_in_yaml(text: str) -> Any:
    """MISSING if that would lose some of its spelling, as with 007 or 1.10."""
    is_collection = text.lstrip().startswith(("[", "{"))
    try:
        value = formats.load("yaml", text.encode(errors="replace"), {})
    except LoadError:
        return MISSING if is_collection else text
    if is_collection:
        return value
    if isinstance(value, bool | int | float):
        return value if show(value) == text else MISSING
    return text


def _shape(value: Any) -> Any:
    """Equal for values of one type, and hashable."""
    if isinstance(value, dict):
        return dict, tuple((name, _shape(item)) for name, item in value.items() if isinstance(name, str))
    if isinstance(value, list):
        shapes = set(map(_shape, value))
        shapes -= {Scalar.INT64} if Scalar.FLOAT in shapes else set()
        return list, shapes.pop() if len(shapes) == 1 else Scalar.ANY
    return _scalar_of({type(value)}) or Scalar.ANY


def _type_of(shape: Any, declarations: dict[str, Any]) -> Type:
    if isinstance(shape, Scalar):
        return shape
    if shape[0] is list:
        return ListOf(_type_of(shape[1], declarations))
    fields = tuple(Field(name, _type_of(each, declarations)) for name, each in shape[1])
    name = f"the mapping of {', '.join(each.name for each in fields[:3])}"
    while name in declarations:
        name += " "
    declarations[name] = Struct(name, fields)
    return Named(name)


def _with_item(system: TypeSystem, row: Type, item: Type) -> tuple[TypeSystem, Type]:
    """A struct that has the row's fields, and one more for the item."""
    struct = system.declared(required(row))
    struct = struct if isinstance(struct, Struct) else Struct("the row", (Field(WHOLE, row),))
    fields = {each.name: each for each in (Field(_ITEM, item), *struct.fields)}
    declarations = {**system.declarations, struct.name: replace(struct, fields=tuple(fields.values()))}
    return TypeSystem(declarations, system.tables), Named(struct.name)


def _rounded(value: Any) -> Any:
    """To the 15 digits that expressions work at."""
    from fsmr.types.expressions import rounded

    if isinstance(value, dict):
        return {name: _rounded(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return rounded(value) if isinstance(value, float) else value
