"""Makes the model of a config's types and tables, and checks what no declaration shows by itself."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from fsmr.config.exports import require_groups
from fsmr.config.model import Config, Job, once_for_a_config
from fsmr.config.section import Section, choice_hint
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath
from fsmr.core.graphs import cycles
from fsmr.core.suggest import Suggestion
from fsmr.core.wording import arrows, counted, show
from fsmr.plan.mappers import ENTRIES, INDEX, RECORDS
from fsmr.types.declarations import read_declarations, read_type
from fsmr.types.errors import invalid
from fsmr.types.model import (
    ABSENT,
    FLOATS,
    INT_RANGES,
    AssetIn,
    Declaration,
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
    TableIndex,
    TableType,
    TextIn,
    Type,
    TypeSystem,
    Union,
    element_of,
    parts_of,
    required,
    without_list,
)
from fsmr.types.syntax import BadType, folded, spell

KEY_HINT = "A key is a whole number, text, bytes, a date, an enum, or a reference to a key of one part."
_UNCHECKED = (Scalar.ANY,)
_PLACES = {"@row": Scalar.INT32, "@file": Scalar.STR}


@once_for_a_config
def type_system(config: Config) -> TypeSystem:
    """The types of a config that has been checked."""
    return _with_defaults(_draft(config)[0], Section({}, (), config.folder, []))


def check_types(config: Config) -> tuple[TypeSystem, list[Diagnostic]]:
    system, mistakes = _draft(config)
    top = Section({}, (), config.folder, list(mistakes))
    uses = [(at, read_type(config, top, at, text)) for at, text in config.loader_types.items()]
    uses += [(("jobs", name, "type"), table.value) for name, table in system.tables.items()]
    faulty = {mistake.field[:4] for mistake in top.mistakes}
    for _, field in _fields(system):
        uses.append((field.place("type"), field.type))
        if faulty.isdisjoint({field.place(), field.place("type")[:-1]}):
            for key, message in _unfit_options(system, field):
                top.wrong(field.place(key), message)
    for at, type in uses:
        _check_use(system, type, at, top)
    has_groups = any(field.groups is not None for _, field in _fields(system))
    if has_groups and all(job.groups is None for job in config.jobs.values()):
        require_groups(top.section("exports"), config.exports)
    _check_tags(system, top)
    _check_finite(system, top)
    system = _with_defaults(system, top)
    if system.has_formulas and not top.mistakes:  # a bad type would be blamed on its formulas too
        from fsmr.types.formulas import check_formulas

        check_formulas(system, top)
    return system, list(dict.fromkeys(top.mistakes))  # what is wrong with a base is found again in each heir


def extra_fields(job: Job) -> dict[str, Type]:
    """The fields that a typed job's records may have without a declaration. Parents are read as a list."""
    fields: dict[str | None, Type] = {
        job.extends: Nullable(ListOf(RefTo((job.name,)))),
        job.abstract: Nullable(Scalar.BOOL),
    }
    return {name: type for name, type in fields.items() if name}


@once_for_a_config
def _draft(config: Config) -> tuple[TypeSystem, list[Diagnostic]]:
    top = Section({}, (), config.folder, [])
    types = Section(dict(config.types.declarations), ("types",), top.folder, top.mistakes)
    return read_tables(config, read_declarations(config, types), top.section("jobs")), top.mistakes


def _fields(system: TypeSystem) -> Iterator[tuple[str, Field]]:
    for name, declared in system.declarations.items():
        for field in declared.fields if isinstance(declared, Struct) else ():
            yield name, field


def _unfit_options(system: TypeSystem, field: Field) -> Iterator[tuple[str, str]]:
    type = system.stored(required(field.type))
    is_collection = system.is_collection(type)
    has_size = is_collection or type in (*INT_RANGES, *FLOATS, Scalar.STR, Scalar.BYTES)
    has_parts = is_collection or isinstance(type, RefTo) or bool(system.structs_of(type))
    points = any(isinstance(part, RefTo | AssetIn | TextIn) for part in parts_of(field.type))
    for key, is_given, fits, what in (
        ("min", field.min is not None, has_size, "a number, or what has a length"),
        ("max", field.max is not None, has_size, "a number, or what has a length"),
        ("pattern", field.pattern is not None, type is Scalar.STR, "text"),
        ("separator", field.separator is not None, has_parts, "a list, a map, flags or a struct"),
        ("level", field.is_warning, points, "a reference, an asset or a text"),
    ):
        if is_given and not fits:
            yield key, f'"{key}" goes with {what}, not with {spell(field.type)}'
    if field.min is not None and field.max is not None and field.min > field.max:
        later = "min" if field.place("min")[:-1] == field.place() else "max"
        yield later, f"min is {field.min}, which is more than max"


def _check_use(system: TypeSystem, type: Type, at: Path, top: Section) -> None:
    for part in parts_of(type):
        if isinstance(part, MapOf) and (part.key is Scalar.ANY or not can_be_key(system, part.key)):
            top.wrong(at, f"a map's key cannot be of type {spell(part.key)}", KEY_HINT)
        elif isinstance(part, RefTo) and Scalar.ANY in system.key_of(part):
            keys = {name: system.key_of(RefTo((name,))) for name in part.tables}
            if not any(Scalar.ANY in key for key in keys.values()):
                listed = "; ".join(f"{name} has {', '.join(map(spell, key))}" for name, key in keys.items())
                top.wrong(at, f"the tables of {spell(part)} have keys of different types: {listed}")


def _check_tags(system: TypeSystem, top: Section) -> None:
    for name, union in system.declarations.items():
        for struct in system.structs_of(Named(name)) if isinstance(union, Union) else ():
            assert isinstance(union, Union)
            if any(
                folded(each) == folded(union.tag)
                for field in struct.fields
                for each in (field.name, *field.aliases)
            ):
                hint = f"The union adds its tag to the row: remove the field from {struct.name}."
                top.wrong(
                    ("types", name, "tag"),
                    f"the tag {show(union.tag)} is also a field of {struct.name}",
                    hint,
                )


def _check_finite(system: TypeSystem, top: Section) -> None:
    """A struct ends if all that it must hold does, and a union if one of its variants does."""
    endless = {name for name, each in system.declarations.items() if isinstance(each, Struct | Union)}

    def needs(name: str) -> set[str]:
        declared = system.declarations[name]
        if isinstance(declared, Struct):
            return {field.type.name for field in declared.fields if isinstance(field.type, Named)} & endless
        variants = set(declared.variants.values()) if isinstance(declared, Union) else set()
        return variants if variants <= endless else set()

    while ending := {name for name in endless if not needs(name)}:
        endless -= ending
    # What only holds an endless type is not at fault.
    while bystanders := endless - {each for name in endless for each in needs(name)}:
        endless -= bystanders
    for name, field in _fields(system):
        if name in endless and isinstance(field.type, Named) and field.type.name in endless:
            hint = f"Make the field optional, as {field.type.name}?, or a list."
            top.wrong(field.place("type")[:-1], f"every {name} would have to hold another, without end", hint)


def _with_defaults(draft: TypeSystem, top: Section) -> TypeSystem:
    """All defaults are read before any is completed, since one may need those of its own fields."""
    if all(field.default is ABSENT for _, field in _fields(draft)):
        return draft
    from fsmr.types.completing import Completers
    from fsmr.types.reading import Readers
    from fsmr.types.scalars import Reading

    def read(field: Field, problems: list[Diagnostic]) -> Any:
        reading = Reading()
        value = readers.of_field(field)(field.default, (field.name,), reading)
        problems += reading.problems
        if value is None and not isinstance(field.type, Nullable) and field.type is not Scalar.ANY:
            problems.append(
                Diagnostic(f"{field.name} cannot be null", hint=f"Its type would be {spell(field.type)}?.")
            )
            return invalid()
        return value

    readers = Readers(draft.written)
    partial = _map_defaults(draft, read, top)
    completers = Completers(partial.written)

    def complete(field: Field, problems: list[Diagnostic]) -> Any:
        return completers.of_field(field)(field.default, problems)

    return _map_defaults(partial, complete, top)


def _map_defaults(
    system: TypeSystem, change: Callable[[Field, list[Diagnostic]], Any], top: Section
) -> TypeSystem:
    def changed(field: Field) -> Field:
        if any(_unfit_options(system, field)):  # reported already; no check could be compiled from them
            field = replace(field, min=None, max=None, pattern=None)
        if field.default is ABSENT:
            return field
        problems: list[Diagnostic] = []
        default = change(field, problems)
        for each in problems:
            at = (*field.place(), "default", *each.field[1:])
            top.wrong(at, f"the default does not fit: {each.message}", each.hint)
        return replace(field, default=default)

    declarations = {
        name: replace(each, fields=tuple(changed(field) for field in each.fields))
        if isinstance(each, Struct)
        else each
        for name, each in system.declarations.items()
    }
    return TypeSystem(declarations, system.tables)


def read_tables(config: Config, declarations: Mapping[str, Declaration], jobs: Section) -> TypeSystem:
    sections = {name: jobs.section(name) for name, job in config.jobs.items() if job.is_typed}
    tables = {}
    for name, section in sections.items():
        job = config.jobs[name]
        value = read_type(config, section, ("type",), job.type or "str")
        groups = None if job.groups is None else tuple(job.groups)
        tables[name] = TableType(name, _UNCHECKED, value, (), job.single, groups, tuple(job.languages))
    system = TypeSystem(declarations, tables)
    for name, section in sections.items():
        tables[name] = _with_key(config, system, config.jobs[name], section)
    targets = {
        name: [other for part in table.key if isinstance(part, RefTo) for other in part.tables]
        for name, table in tables.items()
    }
    for circle, cycle in cycles(targets):
        hint = "Give one of these keys a plain type."
        sections[cycle[0]].wrong(("type",), f"keys refer to each other in a cycle: {arrows(cycle)}", hint)
        tables.update({name: replace(tables[name], key=_UNCHECKED) for name in circle})
    for name, section in sections.items():
        job, table = config.jobs[name], tables[name]
        if unfit := [part for part in table.key if not can_be_key(system, part)]:
            if job.key_type or job.mapper is RECORDS:
                at = ("key_type",) if job.key_type else ("params", "key")
                section.wrong(at, f"a key cannot be of type {spell(unfit[0])}", KEY_HINT)
            tables[name] = replace(table, key=_UNCHECKED)
    for name, section in sections.items() if not jobs.mistakes else ():  # a bad type would be blamed again
        job, table = config.jobs[name], tables[name]
        if job.constants:
            _check_constants(system, table, job.constants, section)
        if job.indexes:
            tables[name] = replace(table, indexes=tuple(_read_indexes(system, table, job, section)))
    return system


def _check_constants(system: TypeSystem, table: TableType, field: str | bool, section: Section) -> None:
    key = [system.stored(part) for part in table.key[bool(table.languages) :]]
    try:
        if len(key) > 1 or key[0] in (Scalar.ANY, Scalar.BYTES):
            hint = 'Declare it by "key_type".' if key == [Scalar.ANY] else None
            raise BadType("constants need a key of one part: a whole number, text or an enum", hint)
        if not isinstance(field, str):
            if key != [Scalar.STR]:
                raise BadType("the keys are not text, so they are no names", "Name a field that has names.")
        elif system.stored(type := type_at(system, table.value, FieldPath.parse(field))) is not Scalar.STR:
            raise BadType(f"constants are named by text, and {show(field)} is of type {spell(type)}")
        elif "*" in FieldPath.parse(field):
            raise BadType(f"a row has one name, and {show(field)} may give several")
    except BadType as error:
        section.wrong(("constants",), error.message, error.hint)


def _read_indexes(system: TypeSystem, table: TableType, job: Job, section: Section) -> Iterator[TableIndex]:
    for name, fields in job.indexes.items():
        types, lists = [], []
        for at, field in enumerate(fields):
            try:
                type = type_at(system, table.value, path := FieldPath.parse(field))
                types.append(item := system.stored(without_list(type)))
                if item is Scalar.ANY or not (item is Scalar.BOOL or can_be_key(system, item)):
                    hint = "It takes what a key does, a bool, or a list of those."
                    raise BadType(f"an index cannot have {show(field)}, of type {spell(type)}", hint)
                lists += [field] * (isinstance(type, ListOf) or "*" in path)
                if lists[1:2] == [field]:
                    raise BadType(f"an index takes one list, and has {show(lists[0])} and {show(field)}")
            except BadType as error:
                section.wrong(("indexes", name, at), error.message, error.hint)
        yield TableIndex(name, tuple(fields), tuple(types))


def can_be_key(system: TypeSystem, type: Type) -> bool:
    type = system.stored(type)
    if isinstance(type, Scalar):
        return type not in (Scalar.BOOL, *FLOATS)
    return isinstance(system.declared(type), Enumeration)


def type_at(system: TypeSystem, type: Type, path: FieldPath) -> Type:
    """The type of a field such as "recipe.*.item", without its `?`. Raises BadType."""
    type = required(type)
    if not path or type is Scalar.ANY:
        return type
    if isinstance(union := system.declared(type), Union) and str(path) == union.tag:
        return Scalar.STR
    fields = system.fields_of(type)
    name, rest = (str(path), ()) if str(path) in fields else (path[0], path[1:])
    if not element_of(type) and name not in fields:
        if any(name in struct.computed for struct in system.structs_of(type)):
            raise BadType(f"{spell(type)} computes the field {show(name)}", "Name one that sources write.")
        declared = (each.field for some in fields.values() for each in some if each.field)
        meant = next((Suggestion(name, each.name) for each in declared if name in each.aliases), None)
        raise BadType(f"{spell(type)} has no field {show(name)}", meant or choice_hint(name, fields))
    if (child := system.child(type, name)) is None:
        raise BadType(f"the variants of {spell(type)} give {show(name)} different types")
    return type_at(system, child.type, FieldPath(rest))


def _key_part(system: TypeSystem, record: Type, field: str) -> Type:
    """A record with None in its key is refused, so the key itself is never optional."""
    return _PLACES.get(field) or type_at(system, record, FieldPath.parse(field))


def _with_key(config: Config, system: TypeSystem, job: Job, section: Section) -> TableType:
    table = system.tables[job.name]
    if job.languages:
        return replace(table, key=(Scalar.STR, Scalar.STR))
    if job.single:
        return replace(table, key=(Scalar.INT32,))
    given = tuple(read_type(config, section, ("key_type", at), text) for at, text in enumerate(job.key_type))
    if job.mapper is RECORDS:
        return _with_record_key(system, job, section, given)
    if job.mapper is ENTRIES and not given:
        return replace(table, key=(Scalar.STR,), is_key_implied=True)
    if job.mapper is INDEX and not given:
        return replace(table, key=_indexed(system, job))
    return replace(table, key=given or _UNCHECKED)


def _with_record_key(system: TypeSystem, job: Job, section: Section, given: tuple[Type, ...]) -> TableType:
    table, named = system.tables[job.name], job.params.get("key")
    paths: list[Any] = named if isinstance(named, list) else [named]
    if not paths or not all(isinstance(path, str) for path in paths):
        return table  # reported with the mapper's other parameters
    if given and len(given) != len(paths):
        section.wrong(("key_type",), f"key_type has {counted(len(given), 'part')}, and the key {len(paths)}")
        return table
    if not job.reducer.keeps_record:
        # The rows are made of records, so the type need not have the key's fields.
        record = table.value.item if isinstance(table.value, ListOf) else table.value
        try:
            return replace(
                table,
                key=given or tuple(_key_part(system, record, at) for at in paths),
            )
        except BadType:
            return table
    parts = []
    for index, path in enumerate(paths):
        try:
            parts.append(_key_part(system.written, table.value, path))
        except BadType as error:
            section.wrong(("params", "key", index), f"{error.message}, which is the key", error.hint)
            return table
    key_fields = () if any(path in _PLACES for path in paths) else tuple(paths)
    return replace(
        table, key=given or tuple(parts), key_fields=key_fields if given in ((), tuple(parts)) else ()
    )


def _indexed(system: TypeSystem, job: Job) -> tuple[Type, ...]:
    field = job.params.get("field")
    if not isinstance(field, str) or not all(name in system.tables for name in job.tables):
        return _UNCHECKED
    try:
        found = {type_at(system, system.tables[name].value, FieldPath.parse(field)) for name in job.tables}
    except BadType:
        return _UNCHECKED
    items = set(map(without_list, found))
    if any(isinstance(system.declared(each), Flags) for each in items):
        return (Scalar.STR,)
    return tuple(items) if len(items) == 1 else _UNCHECKED
