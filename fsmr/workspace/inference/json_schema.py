"""JSON Schemas of source files, for editors. They allow the short forms too, so fsmr checks more."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fsmr.config.model import Config, Job
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath
from fsmr.core.markers import LIST_EDITS, REPLACE, UNSET
from fsmr.plan.mappers import ENTRIES
from fsmr.report import BuildError, Report
from fsmr.types.model import (
    ABSENT,
    FLOATS,
    INT_RANGES,
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    Named,
    Nullable,
    RefTo,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    Union,
    parts_of,
    required,
)
from fsmr.types.syntax import parse_type
from fsmr.types.system import extra_fields, type_system

Schema = dict[str, Any]

SUFFIX = ".schema.json"
SIGNATURE = "Written by `fsmr types --json-schema`, which replaces it. Edit the types instead."

_DIALECT = "http://json-schema.org/draft-07/schema#"  # the newest that editors all know
_SCALAR = ["string", "number", "boolean"]  # YAML's are kept as written where text belongs
_NUMERAL = r"^\W*[0-9][\W0-9eE]*$"
_INDEX = re.compile("[0-9]{1,3}")
_MARKER = {"type": "object", "propertyNames": {"enum": [REPLACE, UNSET]}, "minProperties": 1}
_SCALARS: dict[Type, Schema] = {
    Scalar.BOOL: {"anyOf": [{"type": "boolean"}, {"enum": [0, 1]}, {"type": "string"}]},
    Scalar.STR: {"type": _SCALAR},
    Scalar.BYTES: {"type": _SCALAR},
    Scalar.DATE: {"type": "string", "pattern": r"^\s*[0-9]{4}[-/.]"},
    Scalar.ANY: {},
    **{scalar: {"type": ["number", "string"], "pattern": _NUMERAL} for scalar in FLOATS},
    **{
        scalar: {"type": ["integer", "string"], "pattern": _NUMERAL, "minimum": low, "maximum": high}
        for scalar, (low, high) in INT_RANGES.items()
    },
}


def schemas(config: Config) -> dict[str, Schema]:
    """By file name: one for each type, and one for each job whose files hold more than its records."""
    system = type_system(config)
    jobs = [job for job in config.jobs.values() if job.name in system.tables and job.mapper.reads_files]
    # A merge or a plugin may supply what a file leaves out.
    merged = [system.tables[job.name].value for job in jobs if _merges(job)]
    partial = _reached(system, [*merged, *map(parse_type, config.loader_types.values())])
    extra: dict[str, dict[str, Type]] = {}
    for job in jobs:
        for struct in system.structs_of(_record_of(system, job)):
            extra.setdefault(struct.name, {}).update(extra_fields(job))
    writer = _Writer(system, partial, extra)
    found = {
        name + SUFFIX: writer.document(name, Named(name), writer.records(Named(name)))
        for name in system.declarations
    }
    for job in jobs:
        record = _record_of(system, job)
        if job.mapper is ENTRIES:
            body: Schema = {"type": ["object", "null"], "additionalProperties": writer.value(record)}
        elif at := job.params.get("at"):
            body = writer.records(record)
            for step in reversed(FieldPath.parse(str(at))):
                body = (
                    {"items": [*[{}] * int(step), body]}
                    if _INDEX.fullmatch(step)
                    else {"properties": {step: body}}
                )
        else:
            continue
        found[f"{job.name}.job{SUFFIX}"] = writer.document(job.name, record, body)
    return found


def _merges(job: Job) -> bool:
    is_whole = job.reducer.collects or (job.reducer.keeps_record and not job.reducer.merges)
    return bool(job.extends or job.abstract or job.params.get("inherit")) or not is_whole


def _record_of(system: TypeSystem, job: Job) -> Type:
    value = required(system.tables[job.name].value)
    return value.item if isinstance(value, ListOf) and job.reducer.collects else value


def _reached(system: TypeSystem, types: Iterable[Type]) -> dict[str, None]:
    """The names of the declarations that these types lead to."""
    waiting, found = list(types), dict[str, None]()
    for type in waiting:
        for part in parts_of(type):
            if isinstance(part, Named) and part.name not in found:
                found[part.name] = None
                waiting += [field.type for struct in system.structs_of(part) for field in struct.fields]
    return found


def _list(item: Schema, as_one: list[str]) -> Schema:
    """A list may be edited wherever it is, since a type's default is always beneath it."""
    edit = {"propertyNames": {"enum": list(LIST_EDITS)}, "minProperties": 1}
    # The items of a list of lists are not repeated, which would double the schema at each level.
    named = {} if "items" in str(item) else {"additionalProperties": {"items": item}}
    return {"type": ["array", "object", *as_one], "items": item, **edit, **named}


def _described(schema: Schema, doc: str | None) -> Schema:
    return {"description": doc, **schema} if doc else schema


class _Writer:
    def __init__(
        self, system: TypeSystem, partial: dict[str, None], extra: dict[str, dict[str, Type]]
    ) -> None:
        self._system, self._partial, self._extra = system, partial, extra
        self._definitions = {name: self._definition(name) for name in system.declarations}

    def document(self, title: str, type: Type, body: Schema) -> Schema:
        """Whole in itself, since editors differ in how they find other files."""
        definitions = {name: self._definitions[name] for name in _reached(self._system, [type])}
        return {
            "$schema": _DIALECT,
            "$comment": SIGNATURE,
            "title": title,
            **body,
            "definitions": definitions,
        }

    def records(self, type: Type) -> Schema:
        """A file of one record, of a list of them, or of none."""
        one = self.value(type)
        if not self._system.structs_of(type):
            return one
        many = {"items": {"type": "object", "allOf": [one]}}
        return {"type": ["object", "array", "null"], "if": {"type": "object"}, "then": one, "else": many}

    def value(self, type: Type) -> Schema:
        match type := self._system.stored(type):
            case Nullable(inner):
                return {"anyOf": [self.value(inner), {"enum": [None, ""]}]}
            case ListOf(item):
                return _list(self.value(item), _SCALAR)
            case MapOf(key, value):
                names = (
                    {"propertyNames": self.value(key)} if isinstance(self._system.stored(key), Named) else {}
                )
                return {"type": ["object", "string"], **names, "additionalProperties": self.value(value)}
            case RefTo():
                return {"type": ["array", "string"]}
            case Named(name):
                return {"$ref": f"#/definitions/{name}"}
        return _SCALARS[type]

    def _definition(self, name: str) -> Schema:
        declared = self._system.declarations[name]
        is_partial = name in self._partial
        if isinstance(declared, Struct):
            return self._struct(declared, is_partial)
        if isinstance(declared, Union):
            return _described(self._union(declared, is_partial), declared.doc)
        names = _names(declared)
        is_flags = isinstance(declared, Flags)
        return _described(_list(names, ["string"]) if is_flags else names, declared.doc)

    def _struct(self, struct: Struct, is_partial: bool, tag: str | None = None) -> Schema:
        """As text, it is its fields in order."""
        properties: Schema = {
            name: {} for name in [*self._extra.get(struct.name, ()), *([tag] if tag else [])]
        }
        demanded, either = [], []
        for field in struct.fields:
            if field.compute:
                refusal = f"{field.name} is computed: {field.compute}"
                properties[field.name] = {"not": {}, "description": refusal, "doNotSuggest": True}
                continue
            is_needed = not is_partial and self._system.fallback_of(field) is ABSENT
            properties[field.name] = schema = self._field(field, is_needed, is_partial)
            for alias in field.aliases:
                properties[alias] = {**schema, "description": f"Another name for {field.name}."}
            if is_needed and field.aliases:
                either.append({"anyOf": [{"required": [each]} for each in (field.name, *field.aliases)]})
            elif is_needed:
                demanded.append(field.name)
        found = {"type": ["object", "string"], "properties": properties, "additionalProperties": False}
        rules = {"required": demanded, "allOf": either}
        return _described(found | {key: rule for key, rule in rules.items() if rule}, struct.doc)

    def _field(self, field: Field, is_needed: bool, is_partial: bool) -> Schema:
        type = self._system.stored(required(field.type))
        schema = self.value(type) | _limits(field, type)
        blanks = [] if is_needed else [None, *([""] if isinstance(field.type, Nullable) else [])]
        if field.none is not ABSENT:
            blanks = list(dict.fromkeys([*blanks, field.none, str(field.none)]))
        others: list[Schema] = [*([{"enum": blanks}] if blanks else []), *([_MARKER] if is_partial else [])]
        # Whatever stands beside a $ref is ignored.
        found: Schema = {"anyOf": [schema, *others]} if others or "$ref" in schema else schema
        if isinstance(field.default, str | int | float):
            found["default"] = field.default
        return _described(found, field.doc)

    def _union(self, union: Union, is_partial: bool) -> Schema:
        structs = dict(zip(union.variants, self._system.structs_of(Named(union.name)), strict=True))
        tag: Schema = {
            "enum": list(structs),
            "enumDescriptions": [each.doc or "" for each in structs.values()],
        }
        cases = [
            {
                "if": {"properties": {union.tag: {"const": name}}, "required": [union.tag]},
                "then": self._struct(struct, is_partial, union.tag),
            }
            for name, struct in structs.items()
        ]
        return {
            "type": ["object", "string"],
            "properties": {union.tag: {"anyOf": [tag, _MARKER]} if is_partial else tag},
            **({} if is_partial else {"required": [union.tag]}),
            "allOf": cases,
        }


def _names(declared: Enumeration | Flags) -> Schema:
    docs: dict[Any, str] = {each.name: each.doc or "" for each in declared.members}
    docs |= {alias: f"Another name for {each.name}." for each in declared.members for alias in each.aliases}
    # YAML reads these as numbers, and fsmr as they are written.
    docs |= {int(name): doc for name, doc in docs.items() if name.isascii() and name.isdigit()}
    return {"enum": list(docs), **({"enumDescriptions": list(docs.values())} if any(docs.values()) else {})}


def _limits(field: Field, type: Type) -> Schema:
    """A `pattern` is left to fsmr, as editors have another dialect."""
    if type in INT_RANGES or type in FLOATS:
        names = ("minimum", "maximum")
    elif type is Scalar.STR:
        names = ("minLength", "maxLength")
    elif isinstance(type, ListOf):
        names = ("minItems", "maxItems")
    else:
        return {}
    bounds = {
        name: bound for name, bound in zip(names, (field.min, field.max), strict=True) if bound is not None
    }
    return bounds if "minimum" in names else {name: max(0, int(bound)) for name, bound in bounds.items()}


def write_schemas(schemas: Mapping[str, Schema], folder: Path) -> None:
    """Raises BuildError, having written nothing, if another file is in the way."""
    targets = {folder / name: schema for name, schema in schemas.items()}
    hint = "Move it away, or name another folder."
    in_the_way = [
        Diagnostic("fsmr did not write this file, and will not replace it", path=str(path), hint=hint)
        for path in targets
        if path.is_symlink() or (path.exists() and not _is_ours(path))
    ]
    if in_the_way:
        raise BuildError(Report(in_the_way))
    folder.mkdir(parents=True, exist_ok=True)
    # First, since a type that changed only its letter case may have the same file.
    for path in list(folder.glob(f"*{SUFFIX}")):
        if path not in targets and _is_ours(path):
            path.unlink()
    for path, schema in targets.items():
        content = (json.dumps(schema, indent=2, ensure_ascii=False) + "\n").encode()
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)


def _is_ours(path: Path) -> bool:
    """A copy under another name is its maker's, even if it is signed."""
    try:
        schema = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return False
    name = path.name.removesuffix(SUFFIX).removesuffix(".job").casefold()
    is_signed = isinstance(schema, dict) and schema.get("$comment") == SIGNATURE
    return is_signed and str(schema.get("title")).casefold() == name
