"""What stands at a cursor in the config or a file of types, and what may. The keys are its schema's."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from fsmr.core.fields import FieldPath, part_at
from fsmr.types.expressions import BadExpression, Expression
from fsmr.types.expressions.compiler import FUNCTIONS
from fsmr.types.model import Named, Type, TypeSystem, element_of, required, without_list
from fsmr.types.syntax import GENERICS, SCALARS, BadType, spell
from fsmr.types.system import type_at
from fsmr.workspace.choices import Choice, choices
from fsmr.workspace.language.cursor import MARK, Cursor, Word, cursor_at, unclosed
from fsmr.workspace.language.project import YAML, Project, Spot, Target, is_same_file
from fsmr.workspace.model import Path

_NOT_IN_NAME = r"[^\w.-]"
_PATHS_OF_A_CHECK = ("unique", "group_by", "sequence", "acyclic", "at")


def spot_in_config(project: Project, path: str, text: str, offset: int) -> Spot | None:
    if (cursor := cursor_at(text, offset, YAML)) is None:
        return None
    if not is_same_file(path, project.config.text.file or ""):
        cursor = cursor._replace(data={"types": cursor.data}, path=("types", *cursor.path))
    spot = (_at_key if cursor.is_key else _at_value)(project, cursor)
    return spot or _by_schema(cursor)


def _at_key(project: Project, cursor: Cursor) -> Spot | None:
    word = cursor.word
    match cursor.path:
        case ("types", _):
            return Spot(word, Target("type", "", word.text))
        case ("types", owner, "fields", _):
            return Spot(word, Target("field", owner, word.text))
        case ("types", owner, "enum" | "flags" | "union", _):
            return Spot(word, Target("member", owner, word.text))
        case ("jobs", _):
            return Spot(word, Target("table", "", word.text))
        case ("exports", _, "keep" | "drop" | "omit_rows", _):
            return _table(project, word)._replace(offers_keys=True)
        case ("exports", _, "omit_rows", table, _):
            return _field_path(project.system, _row_type(project, "jobs", table), word)
    return None


def _at_value(project: Project, cursor: Cursor) -> Spot | None:
    system, word = project.system, cursor.word
    match cursor.path:
        case (
            ("types", _, "fields", _)
            | ("types", _, "fields", _, "type")
            | ("types", _, "extends" | "union", *_)
            | ("jobs", _, "type" | "key_type", *_)
            | ("jobs", _, "loader", "type")
            | ("loaders", _, "type")
        ):
            return _in_type(project, cursor)
        case ("types", owner, "enum" | "flags", int()):
            return Spot(word, Target("member", owner, word.text))
        case ("types", owner, "tag"):
            return Spot(word, Target("field", owner, word.text))
        case ("types", owner, "fields", _, "compute"):
            return _in_expression(system, _row_type(project, "types", owner), word)
        case ("types", owner, "fields", name, "default") if owner in system.declarations:
            if child := system.child(Named(owner), name):
                return Spot(word, None, lambda: choices(project.config, project.shown, child.type, word.lead))
        case ("types" | "jobs" as section, owner, "checks", int(), *inner):
            return _in_check(project, _row_type(project, section, owner), cursor, inner)
        case (
            ("jobs", _, "from" | "uses", *_)
            | ("jobs", _, "refs", _)
            | ("jobs", _, "refs", _, "table")
            | ("exports", _, "tables", *_)
        ):
            return _table(project, word)
        case (
            ("jobs", table, "params", "key", *_)
            | ("jobs", table, "extends" | "abstract")
            | ("exports", _, "keep" | "drop", table, *_)
        ):
            return _field_path(system, _row_type(project, "jobs", table), word)
    return None


def _row_type(project: Project, section: str, name: str) -> Type | None:
    if section == "types":
        return Named(name) if name in project.system.declarations else None
    return table.value if (table := project.system.tables.get(name)) else None


def _among(word: Word, target: Target | None, names: Iterable[tuple[str, str]]) -> Spot:
    return Spot(word, target, lambda: (Choice(*each) for each in names))


def _table(project: Project, word: Word) -> Spot:
    names = ((name, job.type or "") for name, job in project.config.jobs.items())
    return _among(word, Target("table", "", word.text), names)


def _in_type(project: Project, cursor: Cursor) -> Spot:
    config, word = project.config, cursor.word.between(_NOT_IN_NAME)
    inside = re.search(r"\b(ref|text|asset) *<[^<>]*$", cursor.word.lead)
    if inside and inside[1] == "asset":
        return _among(word, None, ((name, config.root.relative(at)) for name, at in config.assets.items()))
    if inside and inside[1] == "text":
        strings = ((name, "") for name, job in config.jobs.items() if job.languages)
        return _among(word, Target("table", "", word.text), strings)
    if inside:
        return _table(project, word)
    written = cursor.data.get("types")  # which may have names that the last good config lacks
    names = dict.fromkeys(map(str, written if isinstance(written, dict) else ()), "")
    names |= {name: each.doc or "" for name, each in project.system.declarations.items()}
    return _among(
        word, Target("type", "", word.text), (names | dict.fromkeys(SCALARS, "") | GENERICS).items()
    )


def _field_path(system: TypeSystem, row: Type | None, word: Word) -> Spot | None:
    before = word.lead.split(".")[:-1]
    try:
        holder = row and (type_at(system, row, FieldPath(before)) if before else row)
    except BadType:
        return None
    if holder is None:
        return None
    word, fields = word.between(r"\."), system.fields_of(without_list(holder))
    owner = fields[word.text][0].owner if word.text in fields else None
    names = [(name, spell(some[0].type)) for name, some in fields.items()]
    names = [("*", "each item")] if before and element_of(required(holder)) else names
    return _among(word, Target("field", owner.name, word.text) if owner else None, names)


def _in_check(project: Project, row: Type | None, cursor: Cursor, inner: list[Any]) -> Spot | None:
    if inner and inner[0] in _PATHS_OF_A_CHECK:
        return _field_path(project.system, row, cursor.word)
    if inner and inner[0] == "uses":
        return _table(project, cursor.word)
    if inner not in ([], ["assert"], ["message"]):
        return None
    rule = part_at(cursor.data, cursor.path[:4]) if inner else {}
    grouping = [rule[key] for key in ("group_by", "unique") if rule.get(key) is not None]
    group_by = [str(name) for each in grouping for name in (each if isinstance(each, list) else [each])]
    is_group = grouping or "sequence" in rule or "acyclic" in rule
    options = {"group_by": group_by if is_group else None, "is_message": inner == ["message"]}
    return _in_expression(project.system, row, cursor.word, **options)


def _in_expression(system: TypeSystem, row: Type | None, whole: Word, **options: Any) -> Spot | None:
    if row is None:
        return None
    word, at, target = whole.between(r"\W"), len(whole.lead), None
    with suppress(BadExpression):
        for what, owner, name, start, end in Expression(system, whole.text, row, **options).uses:
            if start <= at <= end:
                word = Word(whole.text[start:at], whole.text[at:end])
                target = Target(what, "" if what == "table" else owner, name)

    def expected() -> Iterator[Choice]:
        """The compiler refuses the mark, and says which names it would have taken."""
        for text in (whole.lead + MARK + whole.rest, whole.lead + MARK):
            try:
                Expression(system, text + unclosed(text), row, **options)
            except BadExpression as error:
                if error.names and error.start <= at <= error.end:
                    fields = (
                        system.fields_of(Named(error.owner)) if error.owner in system.declarations else {}
                    )
                    for name in error.names:
                        yield Choice(name, spell(fields[name][0].type) if name in fields else "")
                    if not whole.lead.removesuffix(word.lead).endswith((".", "'", '"')):
                        yield from (Choice(name, "function") for name in FUNCTIONS)
                    return

    return Spot(word, target, expected)


def _by_schema(cursor: Cursor) -> Spot:
    word = cursor.word
    if cursor.is_key:
        keys = {
            name: each.get("description", "")
            for schema in _schemas_at(cursor.path[:-1])
            for name, each in schema.get("properties", {}).items()
        }
        spot = _among(word, None, (each for each in keys.items() if each[0] not in cursor.siblings))
        return spot._replace(offers_keys=True, doc=keys.get(word.text))
    schemas = _schemas_at(cursor.path)
    values = [str(value) for schema in schemas for value in schema.get("enum", ())]
    values += ["true", "false"] * any(each.get("type") == "boolean" for each in schemas)
    spot = _among(word, None, ((each, "") for each in values))
    return spot._replace(doc=schemas[0].get("description") if schemas else None)


def _schemas_at(path: Path) -> list[dict[str, Any]]:
    schemas = [_schema()]
    for step in path:
        inner = (
            each.get("items")
            if isinstance(step, int)
            else each.get("properties", {}).get(step, each.get("additionalProperties"))
            for each in schemas
        )
        schemas = [part for each in inner if isinstance(each, dict) for part in _alternatives(each)]
    return schemas


def _alternatives(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield schema
    named = [_schema()["$defs"][schema["$ref"].rpartition("/")[2]]] if "$ref" in schema else []
    for each in (*named, *schema.get("anyOf", ())):
        yield from _alternatives(each)


@cache
def _schema() -> Any:
    return json.loads(files("fsmr.config").joinpath("schema.json").read_bytes())
