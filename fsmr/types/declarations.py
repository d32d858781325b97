"""Reads declarations into the model, each by itself. `system` checks what takes several of them."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from fsmr.config.model import Config
from fsmr.config.rules import read_rules
from fsmr.config.section import Section, choice_hint
from fsmr.core.suggest import did_you_mean
from fsmr.core.wording import arrows, show
from fsmr.types.model import (
    ABSENT,
    AssetIn,
    Declaration,
    Enumeration,
    Field,
    Flags,
    Member,
    Named,
    Nullable,
    Path,
    RefTo,
    Scalar,
    Struct,
    TextIn,
    Type,
    Union,
    parts_of,
    required,
)
from fsmr.types.syntax import GENERICS, SCALARS, BadType, folded, parse_type

MAX_FLAGS = 64
KINDS = ("fields", "enum", "flags", "union")
_MORE_KEYS = {"fields": ["extends", "separator", "checks"], "union": ["tag"]}
FIELD_KEYS = (
    *("type", "default", "doc", "aliases", "min", "max", "pattern"),
    *("unique", "none", "separator", "level", "groups", "compute"),
)
_FIXED_KEYS = ("type", "none")  # they make a field's type, which an heir cannot change
_WRITING_KEYS = ("default", "aliases", "none", "separator")
_OTHER_WORDS = {"string": "str", "integer": "int", "long": "int64", "double": "float", "number": "float"}


def read_type(config: Config, section: Section, at: Path, text: str) -> Type:
    """A bad type is reported and stands as `any`, about which nothing more can be wrong."""
    try:
        found = parse_type(text)
        for part in parts_of(found):
            _check_names(config, part)
    except BadType as error:
        section.wrong(at, error.message, error.hint)
        return Scalar.ANY
    return found


def _check_names(config: Config, type: Type) -> None:
    declared, jobs = config.types.declarations, config.jobs
    if isinstance(type, Named) and type.name not in declared:
        word = _OTHER_WORDS.get(type.name.lower(), type.name)
        hint = did_you_mean(word, [*SCALARS, *map(str, declared)]) or 'Declare it under "types".'
        raise BadType(f"there is no type {show(type.name)}", hint)
    if isinstance(type, AssetIn) and type.root not in config.assets:
        hint = (
            choice_hint(type.root, config.assets) or f"Add `assets: {{{type.root}: FOLDER}}` to the config."
        )
        raise BadType(f"there is no folder of assets named {show(type.root)}", hint)
    for table in type.tables if isinstance(type, RefTo) else [type.table] if isinstance(type, TextIn) else []:
        if table not in jobs:
            raise BadType(f"no job makes the table {show(table)}", choice_hint(table, jobs))
        if isinstance(type, TextIn) and not jobs[table].languages:
            raise BadType(f"{show(table)} is not a string table", 'Its job needs "languages".')
        if not jobs[table].is_typed:
            raise BadType(
                f"the table {show(table)} has no type", 'Give its job a "type", so that its keys have one.'
            )


def read_declarations(config: Config, types: Section) -> dict[str, Declaration]:
    """A default is still as it was written."""
    names = list(types.names())
    check_distinct(types, [((name,), name) for name in names])
    for name in names:
        if name in SCALARS or name in GENERICS:
            types.wrong((name,), f"{show(name)} is the name of a built-in type")
        elif not name.isidentifier():
            types.wrong((name,), "a type's name is letters, digits and _, and does not start with a digit")
    read: dict[str, Declaration] = {}
    for first in names:
        line = [] if first in read else [first]  # each extends the next
        while line and (base := _base_of(types, line)) and base not in read:
            line.append(base)
        for name in reversed(line):
            read[name] = _declaration(config, name, types, read)
    return {name: read[name] for name in names}


def _base_of(types: Section, line: list[str]) -> str | None:
    """The struct that the last of these extends, unless that is a mistake."""
    if kind_of(types.data[line[-1]]) != "fields":
        return None
    section = types.section(line[-1])
    if (base := section.text("extends")) is None:
        return None
    if base not in types.data:
        structs = [name for name, each in types.data.items() if kind_of(each) == "fields"]
        others = [str(name) for name in structs if name not in line]
        section.wrong(("extends",), f"there is no struct {show(base)}", choice_hint(base, others))
    elif kind_of(types.data[base]) not in ("fields", None):
        section.wrong(("extends",), f"{base} has no fields, and only a struct can be extended")
    elif base in line:
        cycle = arrows([line[-1], *line[line.index(base) :]])
        section.wrong(("extends",), f"structs extend each other in a cycle: {cycle}")
    else:
        return base
    return None


def kind_of(declaration: Any) -> str | None:
    kinds = [kind for kind in KINDS if isinstance(declaration, dict) and kind in declaration]
    if not kinds and isinstance(declaration, dict) and "extends" in declaration:
        return "fields"
    return kinds[0] if len(kinds) == 1 else None


def _declaration(config: Config, name: str, types: Section, read: Mapping[str, Declaration]) -> Declaration:
    kind = kind_of(types.data[name])
    if kind is None:
        keys = types.data[name] if isinstance(types.data[name], dict) else ()
        near = next(
            (hint for key in keys if key not in KINDS and (hint := did_you_mean(str(key), KINDS))), None
        )
        hint = near or "A struct is written as in `Cost: {fields: {count: int}}`."
        types.wrong((name,), f'{name} must have exactly one of "fields", "enum", "flags" and "union"', hint)
        return Struct(name, ())
    section = types.section(name)
    section.allow([kind, "doc", *_MORE_KEYS.get(kind, ())])
    doc = section.text("doc")
    if kind == "fields":
        base = read.get(str(section.data.get("extends")))
        return _struct(config, name, section, doc, base if isinstance(base, Struct) else None)
    if not section.data[kind]:
        section.wrong((kind,), f"{name} has no names")
    if kind == "union":
        return _union(config, name, section, doc)
    return (Flags if kind == "flags" else Enumeration)(name, read_members(section, kind), doc)


def _struct(config: Config, name: str, section: Section, doc: str | None, base: Struct | None) -> Struct:
    given = section.section("fields")
    given.mend_cut_type()
    fields = {field.name: field for field in base.fields} if base else {}
    for key in given.names():
        field = _changed(fields[key], given) if key in fields else _field(config, given, key)
        keys = frozenset(given.data[key] if isinstance(given.data[key], dict) else ["type"])
        fields[key] = replace(field, writers=(*field.writers, (name, keys)))
    _check_spellings(section, list(fields.values()), name)
    separator = section.text("separator") or (base.separator if base else None)
    return Struct(
        name,
        tuple(fields.values()),
        doc,
        separator,
        base.name if base else None,
        checks=tuple(read_rules(section)),
    )


def _check_spellings(section: Section, fields: list[Field], struct: str) -> None:
    names = [(field.place("type")[:-1], field.name) for field in fields]
    for field in fields:
        # An alias may be another spelling of its own field.
        aliases = {folded(alias): alias for alias in field.aliases if folded(alias) != folded(field.name)}
        names += [(field.place("aliases"), alias) for alias in aliases.values()]
    names.sort(key=lambda each: each[0][1] == struct)  # a clash is the heir's doing, not its base's
    check_distinct(Section({}, (), section.folder, section.mistakes), names)


def _changed(field: Field, fields: Section) -> Field:
    """A base's field, with the options that an heir gives it."""
    given = fields.data[field.name]
    if not isinstance(given, dict) or any(key in given for key in _FIXED_KEYS):
        message = f"{field.declared_in} declares {show(field.name)}, and an heir cannot change its type"
        hint = f"Give only the options that differ, as in `{field.name}: {{default: ...}}`."
        fields.wrong((field.name,), message, hint)
        return field
    section = fields.section(field.name)
    section.allow(FIELD_KEYS)
    return _with_options(field, section)


def _field(config: Config, fields: Section, name: str) -> Field:
    given = fields.data[name]
    if name.startswith("!"):
        fields.wrong((name,), 'a field\'s name cannot start with "!"')
    if isinstance(given, str):
        return Field(name, read_type(config, fields, (name,), given))
    if not isinstance(given, dict):
        hint = "A list is written as in list<int>." if isinstance(given, list) else None
        fields.wrong((name,), f"the field {show(name)} needs a type, not {show(given)}", hint)
        return Field(name, Scalar.ANY)
    section = fields.section(name)
    section.mend_cut_type()
    if section.allow(FIELD_KEYS) and not section.has("type"):
        section.wrong((), f'the field {show(name)} needs "type"')
    type = read_type(config, section, ("type",), section.text("type") or "any")
    none = section.data["none"] if section.has("none") else ABSENT
    if not isinstance(none, str | int | float) and none is not ABSENT:
        section.wrong(("none",), f"none must be a number or text, not {show(none)}")
        none = ABSENT
    return _with_options(
        Field(name, type if none is ABSENT else Nullable(required(type)), none=none), section
    )


def _with_options(field: Field, section: Section) -> Field:
    options: dict[str, Any] = {
        "default": section.data.get("default"),
        "doc": section.text("doc"),
        "aliases": tuple(section.distinct("aliases")),
        "min": _bound(section, "min"),
        "max": _bound(section, "max"),
        "pattern": _pattern(section),
        "unique": section.switch("unique"),
        "separator": section.text("separator"),
        "compute": section.text("compute"),
        "groups": tuple(section.distinct("groups")) if section.has("groups") else None,
    }
    given = {key: value for key, value in options.items() if key in section.data}
    for key in _WRITING_KEYS if given.get("compute", field.compute) else ():
        if section.has(key):
            section.wrong((key,), f'"{key}" does not go with "compute", since no source writes the field')
    if "level" in section.data:
        given["is_warning"] = section.choice("level", ["error", "warning"]) == "warning"
    return replace(field, **given)


def _bound(section: Section, key: str) -> float | None:
    bound: float | None = section.data.get(key)
    if bound is None or (type(bound) in (int, float) and -math.inf < bound < math.inf):
        return bound
    section.wrong((key,), f"{key} must be a number, not {show(bound)}")
    return None


def _pattern(section: Section) -> str | None:
    pattern = section.text("pattern")
    try:
        re.compile(pattern or "")
    except (re.error, OverflowError, RecursionError) as error:
        section.wrong(("pattern",), f"the pattern is not a regular expression: {error}")
        return None
    return pattern


def _union(config: Config, name: str, section: Section, doc: str | None) -> Union:
    if not section.has("tag"):
        section.wrong((), f'{name} needs "tag"', "Name the field that says which variant it is: `tag: kind`.")
    given, variants = section.section("union"), {}
    for variant in given.names():
        text = given.text(variant)
        before = len(given.mistakes)
        type = read_type(config, given, (variant,), text or "any")
        if isinstance(type, Named) and kind_of(config.types.declarations[type.name]) in ("fields", None):
            variants[variant] = type.name
        elif len(given.mistakes) == before and (text or not given.has(variant)):
            given.wrong((variant,), f"the variant {show(variant)} must name a type that has fields")
    check_distinct(given, [((variant,), variant) for variant in variants])
    return Union(name, section.text("tag") or "", variants, doc)


def read_members(declaration: Section, kind: str) -> tuple[Member, ...]:
    given, is_flags = declaration.data[kind], kind == "flags"
    members: dict[Path, Member] = {}
    names_by_value: dict[int, str] = {}
    value = 1 if is_flags else 0
    if not isinstance(given, list | dict | None):
        declaration.wrong((kind,), f"{kind} must be a list of names or a mapping, not {show(given)}")
        return ()
    for index, name in enumerate(given or ()):
        at = (kind, name if isinstance(given, dict) else index)
        if not isinstance(name, str) or not name or name != name.strip():
            declaration.wrong(at, f"the name {show(name)} must be text", "Put it in quotes.")
            continue
        details = given[name] if isinstance(given, dict) else None
        details = details if isinstance(details, dict) else {"value": details}
        section = Section(details, (*declaration.at, *at), declaration.folder, declaration.mistakes)
        section.allow(["value", "aliases", "doc"])
        if section.has("value") and type(details["value"]) is not int:
            section.wrong(("value",), f"the value of {show(name)} must be a whole number")
        elif section.has("value"):
            value = details["value"]
        if is_flags and (not 0 < value < 2**MAX_FLAGS or value.bit_count() > 1):
            section.wrong((), f"the value of {show(name)} must be one of {MAX_FLAGS} bits: 1, 2, 4, 8, ...")
        elif not is_flags and not -(2**31) <= value < 2**31:
            section.wrong((), f"the value of {show(name)} is outside the range of int32")
        elif (twin := names_by_value.setdefault(value, name)) != name:
            hint = "For a second name, use `aliases`."
            section.wrong((), f"{show(name)} and {show(twin)} both have the value {value}", hint)
        members[at] = Member(name, value, tuple(section.distinct("aliases")), section.text("doc"))
        value = value * 2 if is_flags else value + 1
    check_distinct(declaration, [(at, each.name) for at, each in members.items()])
    owners = {each.name: each.name for each in members.values()}
    for at, member in members.items():
        for alias in member.aliases:
            if owners.setdefault(alias, member.name) != member.name:
                declaration.wrong((*at, "aliases"), f"{show(alias)} already stands for {show(owners[alias])}")
    return tuple(members.values())


def check_distinct(section: Section, names: Iterable[tuple[Path, str]]) -> None:
    """Columns find their fields by folded names, and generated code changes their case."""
    seen: dict[str, str] = {}
    for at, name in names:
        if (first := seen.get(folded(name))) is None:
            seen[folded(name)] = name
        elif first == name:
            section.wrong(at, f"the name {show(name)} is used twice")
        else:
            hint = "Names must differ by more than letter case, spaces, _ and -."
            section.wrong(at, f"{show(name)} is too like {show(first)}", hint)
