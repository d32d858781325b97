"""A name that the types declare, of a field or a member, and all that changes with it.

Sources are read by types that have both names: the new one in the old one's place, with its aliases, and the
old one as an extra. The old name is then in the data just where a file spells it, and not where an alias or
a position stands for it. And a document can read its own edits back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Literal, NamedTuple

from fsmr.config.model import Job
from fsmr.config.section import choice_hint
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import part_at, values_at
from fsmr.core.keys import decode_key, encode_key
from fsmr.core.markers import REPLACE, marker_of
from fsmr.core.wording import show
from fsmr.formats import Change, Document, LoadError
from fsmr.formats.changes import changed
from fsmr.formats.sheets.document import SheetDocument
from fsmr.types import loading
from fsmr.types.expressions import Use
from fsmr.types.file_schema import FileSchema
from fsmr.types.model import (
    Child,
    Declaration,
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    Member,
    Named,
    Path,
    RefTo,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    Union,
    required,
    without_list,
)
from fsmr.types.rules import rules_in
from fsmr.types.syntax import folded
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.model import Occurrence
from fsmr.workspace.rename.drafts import Draft, Drafts
from fsmr.workspace.rename.in_config import ConfigEdits
from fsmr.workspace.rename.occurrences import Tracer, rename_at
from fsmr.workspace.source_files import SourceFile, SourceFiles

What = Literal["field", "member"]

_NO_TAG, _ALIASED = "\0tag", "\0aliased"


class DeclaredName(NamedTuple):
    """A union's tag counts as its field, and a variant as its member."""

    what: What
    owners: frozenset[str]  # a struct and its heirs, an enum, flags or a union
    old: str
    new: str

    def is_use(self, use: Use) -> bool:
        return (use.what, use.name) == (self.what, self.old) and use.owner in self.owners

    def types_after(self, system: TypeSystem, keeps_old: bool = False) -> TypeSystem:
        declarations = dict(system.declarations)
        for name in self.owners:
            declarations[name] = self._after(declarations[name], keeps_old)
            if keeps_old and self.what == "field" and isinstance(declarations[name], Union):
                tags = Field(self.old, Scalar.STR), Field(self.new, Scalar.STR)
                for struct in system.structs_of(Named(name)):
                    declarations[struct.name] = replace(struct, fields=(*struct.fields, *tags))
        return TypeSystem(declarations, system.tables)

    def _after(self, declared: Declaration, keeps_old: bool) -> Declaration:
        old, new = self.old, self.new
        if isinstance(declared, Struct):
            fields = [_renamed(each, new) if each.name == old else each for each in declared.fields]
            extra = [replace(each, aliases=()) for each in declared.fields if keeps_old and each.name == old]
            return replace(declared, fields=(*fields, *extra))
        if not isinstance(declared, Union):
            members = [_renamed(each, new) if each.name == old else each for each in declared.members]
            if keeps_old:  # and its aliases apart, or a cell might be spelt by one, as its neighbours are
                members = [replace(each, name=_ALIASED) if each.name == new else each for each in members]
                members += [Member(new, 0), Member(old, 0)]
            return replace(declared, members=tuple(members))
        if self.what == "field":  # a union has only one tag, so with both names it goes by neither
            return replace(declared, tag=_NO_TAG if keeps_old else new)
        variants = {new if name == old else name: struct for name, struct in declared.variants.items()}
        return replace(declared, variants=variants | ({old: variants[new]} if keeps_old else {}))


def _renamed(named: Any, new: str) -> Any:
    return replace(named, name=new, aliases=tuple(each for each in named.aliases if each != new))


def declared_name(system: TypeSystem | None, what: What, given: str, new: str) -> DeclaredName:
    """`given` is TYPE.NAME. Raises Failure."""
    owner, _, old = given.partition(".")
    declarations = system.declarations if system else {}
    if not old:
        raise Failure(Diagnostic(f"{show(given)} does not name a {what}", hint="Write it as TYPE.NAME."))
    if system is None or owner not in declarations:
        raise Failure(Diagnostic(f"there is no type {show(owner)}", hint=choice_hint(owner, declarations)))
    names = _names_in(system, owner, what)
    if old not in names:
        other: What = "field" if what == "member" else "member"
        hint = f"It is a {other}." if old in _names_in(system, owner, other) else choice_hint(old, names)
        raise Failure(Diagnostic(f"{owner} has no {what} {show(old)}", hint=hint))
    if not new or new != new.strip() or "\n" in new or "\r" in new:
        raise Failure(Diagnostic("the new name must be one line of text, with no space around it"))
    owners = {owner}
    if what == "field" and (children := system.fields_of(Named(owner)).get(old)):
        bases = {each.field.declared_in for each in children if each.field}
        if isinstance(declarations[owner], Struct) and bases != {owner}:
            hint = f"Rename it as {bases.pop()}.{old}, for all structs that have it."
            raise Failure(Diagnostic(f"{owner} only inherits {show(old)}", hint=hint))
        fields = (
            (name, system.child(Named(name), old))
            for name, each in declarations.items()
            if isinstance(each, Struct)
        )
        owners = {name for name, each in fields if each and each.field and each.field.declared_in in bases}
    for name in sorted(owners):
        if new in _names_in(system, name, what):
            raise Failure(Diagnostic(f"{name} has a {what} {show(new)} already"))
    return DeclaredName(what, frozenset(owners), old, new)


def _names_in(system: TypeSystem, owner: str, what: What) -> list[str]:
    declared = system.declarations[owner]
    if what == "field":
        return [*system.fields_of(Named(owner)), *([declared.tag] if isinstance(declared, Union) else [])]
    if isinstance(declared, Enumeration | Flags):
        return [each.name for each in declared.members]
    return list(declared.variants) if isinstance(declared, Union) else []


class Search:
    """Finds the old name in values of some types, and in paths into them."""

    def __init__(self, name: DeclaredName, system: TypeSystem) -> None:
        self.name, self.system = name, system
        self.reaches, self._leading_on = cache(self._reaches), cache(self._fields_that_lead_on)

    def _reaches(self, type: Type) -> bool:
        return any(each.name in self.name.owners for each in self.system.reachable([type]))

    def _fields_that_lead_on(self, type: Type) -> set[str]:
        """Of a struct or a union. The others are most of a large row, and need no look."""
        fields, union = self.system.fields_of(type), self.system.declared(type)
        found = {name for name, some in fields.items() if any(self.reaches(each.type) for each in some)}
        return {self.name.old, *found, *([union.tag] if isinstance(union, Union) else [])}

    def changes(self, type: Type, value: Any, path: Path = ()) -> Iterator[Change]:
        """The value may be a patch."""
        if value is None or not self.reaches(type):
            return
        system, (what, owners, old, new) = self.system, self.name
        type = system.stored(required(type))
        declared = system.declared(type)
        is_list = isinstance(declared or type, ListOf | Flags | RefTo)
        if isinstance(value, dict) and (is_list or marker_of(value) == REPLACE):  # it tells the merge
            for marker, inner in value.items():
                yield from self.changes(type, inner, (*path, marker))
        elif isinstance(value, list) and isinstance(type, RefTo):
            for index, (part, each) in enumerate(zip(system.key_of(type), value, strict=False)):
                yield from self.changes(part, each, (*path, index))
        elif isinstance(value, list) and is_list:
            for index, each in enumerate(value):
                yield from self.changes(type.item if isinstance(type, ListOf) else type, each, (*path, index))
        elif isinstance(value, dict) and isinstance(type, MapOf):
            yield from self.entries([type.key], type.value, value, path)
        elif isinstance(value, dict) and declared:
            for key in filter(self._leading_on(type).__contains__, value):
                each = value[key]
                if self._is_field(type, key, value):
                    yield Change("rename", (*path, key), new)
                if isinstance(declared, Union) and key == declared.tag:
                    yield from self.changes(type, each, (*path, key))
                elif child := self._child(type, key, value):
                    yield from self.changes(child, each, (*path, key))
        elif what == "member" and declared and declared.name in owners and value == old:
            yield Change("set", path, new)

    def entries(self, key: Sequence[Type], type: Type, value: Any, path: Path = ()) -> Iterator[Change]:
        for name, each in value.items():
            if (renamed := self.key(key, name)) != name:
                yield Change("rename", (*path, name), renamed)
            yield from self.changes(type, each, (*path, name))

    def key(self, types: Sequence[Type], key: Any) -> Any:
        """What it becomes."""
        if isinstance(key, tuple) and len(key) == len(types):
            return tuple(self.value(*each) for each in zip(types, key, strict=True))
        return self.value(types[0], key)

    def row(self, table: str, key: bytes, row: Any) -> tuple[bytes, Any] | None:
        """What it becomes. None if the types do not tell, or if it is a list, whose order may be by name."""
        typed = self.system.tables.get(table)
        if typed is None or not self.reaches(typed.value) or isinstance(required(typed.value), ListOf):
            return None
        if Scalar.ANY in typed.key and self.name.what == "member":
            return None
        return encode_key(self.key(typed.key, decode_key(key))), self.value(typed.value, row)

    def value(self, type: Type, value: Any) -> Any:
        return changed(value, list(self.changes(type, value)))

    def path(self, type: Type, text: str, is_column: bool = False) -> tuple[str, Type]:
        """What a dotted path becomes, and the type at its end. A column's name is matched loosely."""
        steps, done = text.split("."), 0
        while done < len(steps):
            type, step = required(type), steps[done]
            if isinstance(type, ListOf):
                type, done = type.item, done + (step == "*" or step.isdecimal())
            elif isinstance(type, MapOf) or isinstance(self.system.declared(type), Flags):
                steps[done] = self.value(type.key if isinstance(type, MapOf) else type, step)
                type, done = type.value if isinstance(type, MapOf) else Scalar.BOOL, done + 1
            else:
                fields, union = self.system.fields_of(type), self.system.declared(type)
                dotted = (".".join(steps[done:end]) for end in range(len(steps), done, -1))
                step = next((each for each in dotted if each in fields), step)
                key = self.name.old if is_column and folded(step) == folded(self.name.old) else step
                renamed = self.name.new if self._is_field(type, key) else step
                steps[done : done + step.count(".") + 1], done = [renamed], done + 1
                if not (isinstance(union, Union) and key == union.tag):
                    type = self._child(type, key) or Scalar.ANY
        return ".".join(steps), type

    def _is_field(self, type: Type, key: Any, value: Any = None) -> bool:
        """Of a union's patch, which need not say its variant, only if it is so in all that it may be."""
        if (self.name.what, self.name.old) != ("field", key) or not isinstance(type, Named):
            return False
        structs = [each.owner.name for each in self._children(type, key, value) if each.owner]
        return type.name in self.name.owners or (bool(structs) and self.name.owners.issuperset(structs))

    def _child(self, type: Type, key: Any, value: Any = None) -> Type | None:
        types = {required(each.type) for each in self._children(type, key, value)}
        return types.pop() if len(types) == 1 else None

    def _children(self, type: Type, key: Any, value: Any) -> Sequence[Child]:
        found, union = self.system.children(type, key, value), self.system.declared(type)
        if len(found) < 2 or not isinstance(value, dict) or not isinstance(union, Union):
            return found
        if union.tag == _NO_TAG:
            return self.system.children(type, key, {_NO_TAG: value.get(self.name.old)})
        return [
            each for each in found if each.owner and {f.name for f in each.owner.fields} >= {*value}
        ] or found


def rename_in_config(search: Search, edits: ConfigEdits) -> None:
    name, system, config = search.name, search.system, edits.config
    both = Search(name, name.types_after(system.written, keeps_old=True))

    def rename_paths(type: Type, *at: Any) -> None:
        for place, text in edits.each_at(*at):
            if isinstance(text, str):
                edits.change(place, [Change("set", (), search.path(type, text)[0])])

    for owner in name.owners:
        edits.change(("types", owner), _in_declaration(name, config.types.declarations[owner]))
    edits.change_defaults(both.system, both.changes)
    edits.change_expressions(name.is_use, name.new)
    for at, rule, type, _ in rules_in(config, system):
        for key in {inner[0] for inner, _ in rule.paths}:
            rename_paths(type, *at, key)
    for table, job in config.jobs.items():
        at = ("jobs", table)
        for source in job.tables if job.mapper.is_builtin else ():
            if source in system.tables:
                rename_paths(system.tables[source].value, *at, "params", "field")
        if table not in system.tables:
            continue
        row = system.tables[table].value
        for option in ("extends", "abstract", "constants"):
            rename_paths(row, *at, option)
        for index in job.indexes:
            rename_paths(row, *at, "indexes", index)
        if job.mapper.has_key_fields:
            rename_paths(row, *at, "params", "key")
        for ref in job.refs:
            edits.change((*at, "refs"), [Change("rename", (ref.field,), search.path(row, ref.field)[0])])
        for export in config.exports:
            for option in ("keep", "drop"):
                rename_paths(row, "exports", export, option, table)
            for field in config.exports[export].omit_rows.get(table, ()):
                place = ("exports", export, "omit_rows", table, field)
                renamed, end = search.path(row, field)
                edits.change(place, [Change("rename", (), renamed)])
                for inner, value in edits.each_at(*place):
                    edits.change(inner, search.changes(without_list(end), value))
            for place, text in edits.each_at("exports", export, "vouch"):
                if text not in config.jobs and text.startswith(f"{table}."):
                    renamed = search.path(row, text.removeprefix(f"{table}."))[0]
                    edits.change(place, [Change("set", (), f"{table}.{renamed}")])


def _in_declaration(name: DeclaredName, declaration: dict[str, Any]) -> Iterator[Change]:
    if name.what == "field" and "tag" in declaration:
        yield Change("set", ("tag",), name.new)
        return
    kind = next((each for each in ("fields", "enum", "flags", "union") if each in declaration), "fields")
    given = declaration.get(kind) or {}
    if isinstance(given, list):
        yield Change("set", (kind, given.index(name.old)), name.new)
    elif name.old in given:  # an heir need not mention it
        yield Change("rename", (kind, name.old), name.new)


def rename_in_sources(
    search: Search, analysis: Analysis, files: SourceFiles, drafts: Drafts, edits: ConfigEdits
) -> None:
    """In each file that a type directs the reading of, and in what plugins pass on from others."""
    build, sources = analysis.build, _Sources(search.name, search.system.written)
    jobs = {job.name: job for job in map(build.reading_job, build.config.jobs)}
    parents: dict[tuple[str, bytes], None] = {}

    def rename(file: SourceFile, job: Job) -> None:
        schema = files.types.schema(file.loader) if files.types and file.loader.typed else None
        if schema and file.is_readable and sources.concerns(schema):
            options = list(sources.in_options(schema.type, file.loader.options))
            for place in _places_of_loader(edits, job, file) if options else ():
                edits.change(place, options)
            with drafts.going_on():
                sources.rename(file, schema, drafts.of_source(file), changed(file.loader.options, options))

    for origin in build.files():
        for job in (jobs[each] for each in build.readers(origin) if each in jobs):
            rename(files.input(build, job, origin), job)
            parents |= dict.fromkeys((job.name, each) for each in build.parents(job, origin))
    for reader, origin in parents:
        rename(files.directory_file(build, jobs[reader], origin), jobs[reader])
    tracer = Tracer(analysis, files, search.name.old)
    for table, typed in search.system.tables.items():
        job = build.reading_job(table)
        if job.files and not job.reads_as and search.reaches(typed.value):
            _trace(search, analysis, table, tracer)
    for file, spots in tracer.found.items():
        if not file.loader.typed:
            keys = {each for each in spots if each.is_key}
            rename_at(
                file, keys if search.name.what == "field" else spots, search.name.old, search.name.new, drafts
            )


def _trace(search: Search, analysis: Analysis, table: str, tracer: Tracer) -> None:
    """What is not found here, the trial will point at."""
    type = search.system.tables[table].value
    occurrences = [
        Occurrence(table, key, change.path, part_at(row, change.path))
        for key, row in analysis.tables[table].items()
        for change in search.changes(type, row)
    ]
    for some in analysis.candidates(occurrences):
        if best := max(some, key=lambda each: each.certainty, default=None):
            tracer.add_at(table, best.place)


def _places_of_loader(edits: ConfigEdits, job: Job, file: SourceFile) -> list[Path]:
    if job.loader:
        return [("jobs", job.shown_name, "loader")]
    same = (glob for glob, each in edits.config.loaders.items() if each[:2] == file.loader[:2])
    return [("loaders", glob) for glob in same]


class _Sources:
    def __init__(self, name: DeclaredName, system: TypeSystem) -> None:
        self._name, self._after = name, name.types_after(system)
        self._before = Search(name, system)
        self._both = Search(name, name.types_after(system, keeps_old=True))

    def concerns(self, schema: FileSchema) -> bool:
        if self._name.owners.isdisjoint(schema.system.declarations):  # a string table has types of its own
            return False
        key = schema.shape.table.key if isinstance(schema.shape, loading.Entries) else ()
        return any(map(self._before.reaches, (schema.type, *key, *schema.extra_fields.values())))

    def in_options(self, type: Type, options: dict[str, Any]) -> Iterator[Change]:
        """Those of a sheet's loader that name columns."""

        def column(text: Any) -> tuple[Any, Type]:
            return (
                self._before.path(type, text, is_column=True) if isinstance(text, str) else (text, Scalar.ANY)
            )

        for text in options.get("columns") or ():
            if column(text)[0] != text:
                yield Change("rename", ("columns", text), column(text)[0])
        for option in ("multi_row", "skip_rows"):
            given: Any = options.get(option)
            for index, each in enumerate(given) if isinstance(given, list) else [(None, given)]:
                at = (option,) if index is None else (option, index)
                for text in each if isinstance(each, dict) else ():
                    yield from self._before.changes(column(text)[1], each[text], (*at, text))
                    if column(text)[0] != text:
                        yield Change("rename", (*at, text), column(text)[0])
                if option == "multi_row" and column(each)[0] != each:
                    yield Change("set", at, column(each)[0])

    def rename(self, file: SourceFile, schema: FileSchema, draft: Draft, options: dict[str, Any]) -> None:
        """`options` are its loader's after the rename."""
        name, is_sheet = self._name, file.loader.format.tabular

        def document(system: TypeSystem, options: dict[str, Any]) -> Document:
            raw = file.raw._replace(content=draft.content, options=options)
            return loading.document(system, schema.type, raw, schema.shape, schema.extra_fields)

        def is_done() -> bool:
            raw = file.raw._replace(content=draft.content, options=options)
            try:
                return not loading.load(self._after, schema.type, raw, schema.shape, schema.extra_fields)[1]
            except LoadError:
                return False

        if is_sheet:
            if draft.hunks and is_done():  # for another job
                return
            if isinstance(sheet := document(self._before.system, file.loader.options), SheetDocument):
                with draft.locating(sheet):
                    draft.take(sheet.file, sheet.rename_columns(name.owners, name.old, name.new))
            # Only a cell that holds a whole struct can name a field.
            if name.what == "field" and (not self._is_nested(schema.type) or is_done()):
                return
        elif not self._may_spell(file):
            return
        both = document(self._both.system, options)
        try:
            draft.change(both, list(self._in_file(schema, both.data, is_sheet)))
        except (Failure, LoadError):
            if not is_done():  # or else the extra field has only caught a part of the last one
                raise

    def _is_nested(self, type: Type) -> bool:
        fields = self._before.system.fields_of(without_list(type)).values()
        return not fields or any(self._before.reaches(each.type) for some in fields for each in some)

    def _may_spell(self, file: SourceFile) -> bool:
        """Most files need not be parsed."""
        content = file.raw.content
        return not self._name.old.isascii() or b"\0" in content or self._name.old.encode() in content

    def _in_file(self, schema: FileSchema, data: Any, is_sheet: bool) -> Iterator[Change]:
        search, shape, type = self._both, schema.shape, schema.type
        if isinstance(shape, loading.Entries):
            yield from search.entries(shape.table.key, type, data or {})
            records: list[Path] = [(key,) for key in data or ()]
        else:
            section = None if is_sheet or isinstance(shape, loading.Defaults) else shape.at
            found: Any
            start, found = next(values_at(data, section), ((), None)) if section else ((), data)
            is_listed = (
                is_sheet or isinstance(shape, loading.Records) or not isinstance(required(type), ListOf)
            )
            is_list = isinstance(found, list) and is_listed
            records = [(*start, number) for number in range(len(found))] if is_list else [start]
            for at in records:
                yield from search.changes(without_list(type) if is_sheet else type, part_at(data, at), at)
        for field, extra in schema.extra_fields.items():
            for at in records if field not in search.system.fields_of(type) else ():
                yield from search.changes(extra, part_at(data, (*at, field)), (*at, field))
