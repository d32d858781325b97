"""Values as people type them: a cell's text, the form that a type calls for, and the requests they make.

A form's content is made of texts, lists and mappings, so that no front end has to know a number.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import part_at
from fsmr.core.keys import Key, elements_of
from fsmr.core.markers import INVALID, marker_of
from fsmr.export.jsonform import to_json
from fsmr.formats.changes import MISSING, is_same
from fsmr.formats.content import with_line_feeds
from fsmr.formats.sheets.spelling import flow
from fsmr.types.model import (
    ABSENT,
    AssetIn,
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    RefTo,
    Scalar,
    Struct,
    TextIn,
    Type,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.syntax import spell
from fsmr.worker.mappers import ROW_KEY
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.editing.adding import AddRow
from fsmr.workspace.editing.records import EditedTable
from fsmr.workspace.editing.removing import RemoveRows
from fsmr.workspace.editing.setting import SetFields, Update, refusal_to_set
from fsmr.workspace.editing.values import Assignment, Values, as_in_yaml
from fsmr.workspace.model import Path
from fsmr.workspace.rename.renaming import RenameKey

Shape = dict[str, Any]  # how to ask for a value, as JSON can hold it

# A spreadsheet quotes a cell only if it must, so other quotes are a part of the text.
_CELL = re.compile(r'"((?>[^"]|"")*+)"(?=[\t\n]|\Z)|[^\t\n]*')
_LIKE_A_FORMULA = re.compile(r"'*\s*([=@]|[+-](?![0-9.,]*\Z))")


class Input(NamedTuple):
    """What it takes to edit one value."""

    path: Path  # a union's tag is edited as the whole union
    shape: Shape
    declared: dict[str, Shape]  # the structs and unions that shapes name, since one may hold itself
    content: Any
    text: str
    was: str
    refusal: Diagnostic | None


class Inputs:
    """Of one table, whose rows are named as it stores them. Raises Failure or StoreError.

    Each update that it makes sets one value of one row, and says what that was.
    """

    def __init__(self, analysis: Analysis, table: str) -> None:
        self._table = EditedTable.of(analysis, table)
        self._analysis, self._values = analysis, Values(self._table)
        self._system = analysis.types or TypeSystem({}, {})
        self._row = cache(self._table.row)
        self._shown_row = cache(analysis.tables[table].get)

    def held(self, key: Key, field: Path) -> str:
        """For an assignment's `was`. The key and the field are those of an update."""
        if (row := self._row(key)) is MISSING and not self._table.declared.languages:
            return "no row"
        return to_json(part_at(row, field))

    def as_of_now(self, update: Update) -> Update:
        """The same, whatever it overwrites."""
        [key], [assignment] = update.keys or (), update.assignments
        was = self.held(key, tuple(assignment.field))
        return update._replace(assignments=(assignment._replace(was=was),))

    def input(self, key: Key, path: Path) -> Input:
        row = self._shown_row(key)
        union = self._system.declared(required(self._field(path[:-1], row).type))
        if isinstance(union, Union) and path[-1:] == (union.tag,):
            path = path[:-1]
        field = self._field(path, row)
        edited_key, edited_path = self._edited(key, path)
        refusal = refusal_to_set(self._analysis, self._table.name, edited_key, edited_path)
        content = self._content(field.type, self._written(key, path))
        was = self.held(edited_key, edited_path)
        return Input(path, *self._shapes(field), content, self.text(key, path), was, refusal)

    def text(self, key: Key, path: Path | None) -> str:
        """As it is typed. A path of None stands for the key."""
        return _text(self._written(key, path))

    def copied(self, keys: Sequence[Key], paths: Sequence[Path | None]) -> str:
        """As a spreadsheet takes cells from the clipboard."""
        return "".join("\t".join(_for_clipboard(self._written(k, p)) for p in paths) + "\n" for k in keys)

    # Requests

    def set(self, key: Key, path: Path, content: Any, was: str) -> SetFields:
        """From a text or a form. Of a form, only what differs is set, so all else stays as it is written."""
        field, edited_key = self._field(path, self._shown_row(key)), self._edited(key, path)[0]
        if self.held(*self._edited(key, path)) != was:  # which is refused, with both values
            assignment = self._assignment(self._edited(key, path)[1], field.type, content)
            return self._request([Update((assignment._replace(was=was),), (edited_key,))])
        if content == self.text(key, path):
            return self._request([])
        differences = self._differences(field.type, self._written(key, path), _filled(content), path)
        return self._request(self._update(key, each) for each in differences)

    def paste(
        self, keys: Sequence[Key], paths: Sequence[Path | None], texts: Sequence[Sequence[str]]
    ) -> SetFields:
        """The texts repeat until they fill the cells. One that is the cell's own already is no edit."""
        updates = []
        for down, key in enumerate(keys):
            line = texts[down % len(texts)]
            for across, path in enumerate(paths):
                if (text := line[across % len(line)]) != self.text(key, path):
                    updates.append(self._update(key, Assignment(self._unless_key(key, path), text)))
        return self._request(updates)

    def fill(self, first: Key, keys: Sequence[Key], paths: Sequence[Path | None]) -> SetFields:
        """Gives these rows the values of the first."""
        return self._request(
            self._update(key, self._repeating(first, self._unless_key(key, path)))
            for key in keys
            for path in paths
            if not is_same(self._written(key, path), self._written(first, path))
        )

    def compute(self, keys: Iterable[Key], path: Path, expression: str) -> SetFields:
        return self._request(self._update(key, Assignment(path, expression, "expression")) for key in keys)

    @property
    def key_names(self) -> list[str]:
        """What a new row's key is asked for as."""
        return [] if self._table.declared.single else self._table.key_fields or ["key"]

    def new_row(self, like: Key | None) -> tuple[Shape, dict[str, Shape]]:
        """The form for a new row. For a copy it has the plain fields, with the original's as defaults."""
        if why := self._table.why_not_editable():
            raise Failure(Diagnostic(why, hint="Add to what it is made from."))
        shape, declared = self._shapes(self._new_field)
        if self._new_field.type is Scalar.ANY:  # it is taken to have the fields of another
            row = self._row(
                self._edited(like, ())[0] if like is not None else next(self._table.row_keys(), "")
            )
            if names := self._table.declared.languages or (isinstance(row, dict) and row):
                shape = {"fields": [self._shape(Field(str(name), Scalar.ANY)) for name in names]}
        if like is None:
            return shape, declared
        row = self._row(self._edited(like, ())[0])
        fields = declared.get(shape.get("declared", ""), shape).get("fields", [])
        plain = (each for each in fields if "choices" in each)
        return {"fields": [x | {"default": _text(part_at(row, [x["name"]]))} for x in plain]}, {}

    def add(self, words: Sequence[str], content: Any, like: Key | None) -> AddRow:
        if self.key_names != [ROW_KEY] and not all(words):
            raise Failure(Diagnostic(f"the new row needs its {' and '.join(self.key_names)}"))
        type = self._new_field.type
        if isinstance(content, dict):
            given = {name: each for name, each in content.items() if each and name not in self.key_names}
            assignments = [self._assignment((x,), self._inside(type, x, content), given[x]) for x in given]
        else:
            assignments = [self._assignment((), type, content)] if content else []
        key = None if not any(words) else tuple(words) if words[1:] else words[0]
        like = None if like is None else self._edited(like, ())[0]
        return AddRow(self._table.name, key, tuple(assignments), like)

    def remove(self, keys: Iterable[Key]) -> RemoveRows:
        return RemoveRows(self._table.name, tuple(self._edited(key, ())[0] for key in keys))

    def rename(self, key: Key, new: str) -> RenameKey:
        return RenameKey(self._table.name, " ".join(map(str, elements_of(self._edited(key, ())[0]))), new)

    def _request(self, updates: Iterable[Update]) -> SetFields:
        return SetFields(self._table.name, tuple(updates))

    def _update(self, key: Key, assignment: Assignment) -> Update:
        key, path = self._edited(key, tuple(assignment.field))
        return self.as_of_now(Update((assignment._replace(field=path),), (key,)))

    def _unless_key(self, key: Key, path: Path | None) -> Path:
        if path is None:
            why = f"the key of {self._table.shown(key)} would change"
            raise Failure(Diagnostic(why, hint="Rename the row, or leave the keys out."))
        return path

    def _repeating(self, key: Key, path: Path) -> Assignment:
        """A blank text means the default, and one without a type is of the kind that it replaces."""
        value, field = self._written(key, path), self._field(path, self._shown_row(key))
        if field.type is Scalar.ANY:
            is_text_enough = value is None
        else:
            is_text_enough = bool(_text(value)) or is_same(value, self._system.fallback_of(field))
        return Assignment(path, _text(value)) if is_text_enough else Assignment(path, value, "value")

    def _edited(self, key: Key, path: Path) -> tuple[Key, Path]:
        """To an edit, the languages of a string table are fields."""
        if self._table.declared.languages:
            return elements_of(key)[-1], elements_of(key)[:1]
        return key, path

    def _differences(self, type: Type, old: Any, new: Any, path: Path) -> Iterator[Assignment]:
        shown = _filled(self._content(type, old))
        if shown == new:
            return
        is_alike = shown.__class__ is new.__class__
        if (
            is_alike
            and isinstance(new, dict)
            and self._system.variant(type, old) == self._system.variant(type, new)
        ):
            steps = {name: name for name in new} | {_text(step): step for step in old}
            for name, step in steps.items():
                inner = self._inside(type, step, old)
                yield from self._differences(inner, old.get(step), new.get(name, ""), (*path, step))
        elif is_alike and isinstance(new, list) and isinstance(listed := required(type), ListOf):
            gone = next((n for n, each in enumerate(shown) if new[n : n + 1] != [each]), len(shown))
            if new == shown[:gone] + shown[gone + 1 :]:
                yield Assignment((*path, gone), "")
            elif len(new) - len(old) in (0, 1) and "" not in new:
                for index, (was, item) in enumerate(zip([*old, None], new, strict=False)):
                    yield from self._differences(listed.item, was, item, (*path, index))
            else:
                items = [old[shown.index(x)] if x in shown else self._value(listed.item, x) for x in new]
                yield Assignment(path, items, "value")
        else:
            yield self._assignment(path, type, new)

    def _assignment(self, path: Path, type: Type, content: Any) -> Assignment:
        if isinstance(content, str):
            return Assignment(path, content)
        return Assignment(path, self._value(type, content), "value")

    def _value(self, type: Type, content: Any) -> Any:
        """As a document would give it. The type's reader makes numbers of its texts."""
        if isinstance(content, list):
            return [self._value(self._inside(type, 0, content), each) for each in content]
        if isinstance(content, dict):
            filled = _filled(content)
            return {
                name: self._value(self._inside(type, name, content), each) for name, each in filled.items()
            }
        if required(type) is Scalar.ANY and (value := as_in_yaml(content)) is not MISSING:
            return value
        return content or None

    # Forms

    @property
    def _new_field(self) -> Field:
        if self._table.declared.languages:
            return Field("", Scalar.ANY)
        return self._values.field_at((0,) * self._table.job.reducer.keeps_order, [{}])

    def _field(self, path: Path, row: Any) -> Field:
        return Field("", Scalar.STR) if self._table.declared.languages else self._values.field_at(path, row)

    def _inside(self, type: Type, step: Any, value: Any) -> Type:
        child = self._system.child(type, step, value)
        is_tag = isinstance(union := self._system.declared(required(type)), Union) and step == union.tag
        return child.type if child else Scalar.STR if is_tag else Scalar.ANY

    def _written(self, key: Key, path: Path | None) -> Any:
        """Without the defaults inside it."""
        if path is None:
            return list(key) if isinstance(key, tuple) else key
        value = part_at(row := self._shown_row(key), path)
        if marker_of(value) == INVALID:
            return None
        return (
            self._values.as_written(self._field(path, row), value)
            if isinstance(value, list | dict)
            else value
        )

    def _content(self, type: Type, value: Any) -> Any:
        declared = self._system.declared(bare := required(type)) or bare
        if isinstance(declared, ListOf | Flags) and isinstance(value, list):
            return [self._content(self._inside(type, 0, value), each) for each in value]
        if isinstance(declared, MapOf | Struct | Union) and isinstance(value, dict):
            return {_text(x): self._content(self._inside(type, x, value), value[x]) for x in value}
        return _text(value)

    def _shapes(self, field: Field) -> tuple[Shape, dict[str, Shape]]:
        declared: dict[str, Shape] = {}
        for each in self._system.reachable([field.type]):
            if isinstance(each, Struct):
                declared[each.name] = {"fields": [self._shape(x) for x in each.fields if not x.compute]}
            elif isinstance(each, Union):
                declared[each.name] = {"tag": each.tag, "variants": list(each.variants.items())}
        return self._shape(field), declared

    def _shape(self, field: Field) -> Shape:
        bare = required(field.type)
        declared = self._system.declared(bare) or bare
        shape: Shape = {
            "name": field.name,
            "type": spell(field.type) * (bare is not Scalar.ANY),
            "doc": field.doc,
        }
        shape["default"] = "" if field.default is ABSENT else _text(field.default)
        shape["is_optional"] = bare != field.type
        if isinstance(declared, ListOf):
            return shape | {"item": self._shape(Field("", declared.item))}
        if isinstance(declared, MapOf):
            return shape | {
                "key": self._shape(Field("", declared.key)),
                "item": self._shape(Field("", declared.value)),
            }
        if isinstance(declared, Flags):
            return shape | {"flags": [each.name for each in declared.members]}
        if isinstance(declared, Struct | Union):
            return shape | {"declared": declared.name}
        return shape | {
            "choices": spell(bare)
            * (isinstance(declared, Enumeration | RefTo | AssetIn | TextIn) or bare is Scalar.BOOL)
        }


def _filled(content: Any) -> Any:
    """Without the fields that were left blank."""
    if isinstance(content, dict):
        return {name: _filled(each) for name, each in content.items() if each != ""}
    return list(map(_filled, content)) if isinstance(content, list) else content


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return flow(value, is_json=False) if value else ""
    if isinstance(value, bytes):
        return flow(value, is_json=True).strip('"')
    return "" if value is None else with_line_feeds(value) if isinstance(value, str) else to_json(value)


def _for_clipboard(value: Any) -> str:
    """A spreadsheet would run text that looks like a formula, unless it starts with an apostrophe."""
    text = _text(value)
    if not isinstance(value, int | float) and _LIKE_A_FORMULA.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if re.search(r'^"|[\t\n]', text) else text


def pasted_cells(text: str) -> list[list[str]]:
    """The lines of cells that a spreadsheet put on the clipboard, made equally long."""
    text = with_line_feeds(text).removesuffix("\n")
    lines, at = [list[str]()], 0
    while at <= len(text):
        found = _CELL.match(text, at)
        assert found
        is_quoted = found[1] is not None and re.search(r'[\t\n"]', found[1])
        cell = found[1].replace('""', '"') if is_quoted else found[0]
        lines[-1].append(cell.removeprefix("'") if _LIKE_A_FORMULA.match(cell) else cell)
        at = found.end() + 1
        lines += [[]] if text[at - 1 : at] == "\n" else []
    width = max(map(len, lines))
    return [each + [""] * (width - len(each)) for each in lines]
