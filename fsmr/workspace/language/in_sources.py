"""What stands at a cursor in a source file, and what may, by the type that directs its reading."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from fsmr import formats
from fsmr.config.model import Job
from fsmr.core.fields import FieldPath, part_at, values_at
from fsmr.core.keys import decode_key, elements_of
from fsmr.core.markers import LIST_EDITS, REPLACE
from fsmr.formats.content import RawFile
from fsmr.formats.sheets.document import SheetDocument
from fsmr.formats.sheets.records import is_workbook
from fsmr.plan.mappers import ENTRIES
from fsmr.sources.origins import path_of, source_of
from fsmr.types.model import (
    AssetIn,
    Child,
    Enumeration,
    Flags,
    ListOf,
    MapOf,
    Named,
    RefTo,
    Scalar,
    Struct,
    TextIn,
    Type,
    Union,
    required,
    without_list,
)
from fsmr.types.syntax import folded, spell
from fsmr.types.system import extra_fields
from fsmr.worker.locating.records import record_paths
from fsmr.worker.mappers import FILE_KEY, ROW_KEY
from fsmr.worker.plugin.inputs import InputError
from fsmr.workspace.choices import Choice, choices, label_of
from fsmr.workspace.columns import name_of
from fsmr.workspace.language.cursor import MARK, Cursor, Word, content_of, cursor_at, inside_quotes
from fsmr.workspace.language.project import Project, Source, Spot, Target
from fsmr.workspace.model import Path

_ITEM_SEPARATORS = r"[,;|\n]"
_LIST_EDIT = r"!(?:append|remove|replace) "
_ROWS_TRIED = 50  # of a file that a plugin maps


def spot_in_source(project: Project, source: Source, text: str, offset: int) -> Spot | None:
    if source.job is None or not source.loader.format.structured or source.loader.is_plugin:
        return None
    if source.loader.format.tabular:
        return _in_sheet(project, source, text, offset)
    if (cursor := cursor_at(text, offset, source.loader)) is None:
        return None
    records: list[Path] = []
    if source.loader.is_defaults or not source.job.mapper.reads_files:
        is_list = isinstance(cursor.data, list)
        records = [(number,) for number in range(len(cursor.data))] if is_list else [()]
    elif source.job.mapper is not ENTRIES or isinstance(cursor.data, dict):
        with suppress(InputError):
            records = record_paths(source.job, cursor.data)
    at = next((each for each in records if cursor.path[: len(each)] == each), None)
    if at is None:
        return None
    record = _Record(project, source, at, part_at(cursor.data, at))
    record.neighbours = ((each, part_at(cursor.data, each)) for each in records if each != at)
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    record.may_start_mapping = bool(re.fullmatch(r"\s*- +\w*", line))
    return record.spot(cursor._replace(data=record.value, path=cursor.path[len(at) :]))


def _in_sheet(project: Project, source: Source, text: str, offset: int) -> Spot | None:
    loader, offset = source.loader, inside_quotes(text, offset)
    is_blank = not re.search(
        r'[^\s,;"]', re.split("[\r\n]", text[:offset])[-1] + text[offset:].split("\n")[0]
    )
    text = text[:offset] + MARK * is_blank + text[offset:]  # or else the line would be no record
    if text.count('"') % 2 and text.count('"', 0, offset) % 2:  # the cell's closing quote is yet to be typed
        text = f'{text[:offset]}"{text[offset:]}'
    file = RawFile(loader.use, content_of(text, "utf-16"), loader.options, 1)
    if is_workbook(file):
        return None
    document = project.types.document(loader, file) if loader.typed else formats.document(*file)
    if not (found := isinstance(document, SheetDocument) and document.cell_at(offset)):
        if "\n" in text[:offset]:
            return None
        # A header with a half-typed name gives no layout.
        names = re.findall(r"[^,;\t\r]+", header := text.partition("\n")[0].replace(MARK, ""))
        word = Word(header[:offset], header[offset:]).between(r'[,;\t"]')
        data = dict.fromkeys(each for each in names if each != word.text)
        return _Record(project, source, (), data).spot(Cursor(data, (word.text,), word, True))
    number, field, span = found
    start, end = document.text.offsets(span)
    lead, rest = text[start:offset], text[offset:end].removeprefix(MARK)
    word = Word(lead.removeprefix('"').lstrip(), rest.removesuffix('"').rstrip())
    if number is None:
        word, field = word.between(r"\."), field[: max(len(field) - word.rest.count("."), 1)]
        return (
            _Record(project, source, (), {}).spot(Cursor({}, field, word, True))._replace(offers_keys=False)
        )
    record = _Record(project, source, (number,), document.value_at((number,)))
    return record.spot(Cursor(record.value, field, word, False))


class _Record:
    """One record of a file, at a path in its data."""

    def __init__(self, project: Project, source: Source, at: Path, value: Any) -> None:
        assert source.job
        self._project, self._source, self._at, self.value = project, source, at, value
        self._job: Job = project.config.jobs[source.job.shown_name or source.job.name]
        self._system, self._type = project.system.written, required(Scalar.ANY)
        self._extra: Mapping[str, Type] = extra_fields(self._job)
        if source.loader.typed:
            self._system, self._type, _, _ = project.types.schema(source.loader)
            self._type = without_list(self._type) if source.loader.format.tabular else self._type
        self.neighbours: Iterable[tuple[Path, Any]] = ()  # the file's other records
        self.may_start_mapping = False  # after a dash in YAML, a word may yet become a key

    def spot(self, cursor: Cursor) -> Spot:
        """The cursor's data is the record."""
        if cursor.is_key and not cursor.path:
            table = self._project.system.tables.get(self._job.name)
            is_typed = table and len(table.key) == 1 and not isinstance(table.key[0], Scalar)
            spot = self._value(Child(table.key[0]), cursor.word) if table and is_typed else Spot(cursor.word)
            own = self._own_key(self._at, self.value)
            return spot._replace(target=spot.target or own, record=own, offers_keys=True)
        spot = self._key(cursor) if cursor.is_key else self._at_value(cursor)
        if not self._job.mapper.reads_files:
            return spot if spot.target else spot._replace(target=self._in_rows_made(cursor.word.text))
        if self._source.loader.is_defaults or not cursor.path:
            return spot
        name = ".".join(map(str, cursor.path)).replace(MARK, "")
        if cursor.path[0] == self._job.extends and not cursor.is_key:
            own_table, typed = RefTo((self._job.name,)), spot.word.lead
            return spot._replace(
                choices=lambda: self._choices(own_table, typed, self._abstract_records(typed))
            )
        written = [each for each in self._job.key_fields if each not in (FILE_KEY, ROW_KEY)]
        is_start = not written and cursor.is_key and [cursor.path[0]] == cursor.siblings[:1]
        if name in written or (is_start and self._job.mapper is not ENTRIES):
            own = self._own_key(self._at, self.value)
            is_whole = len(self._job.key_fields) == 1 and not cursor.is_key
            if is_whole and not spot.target and self._job.reducer.merges and source_of(self._source.origin):
                patched = RefTo((self._job.name,))  # a mod names the row that it changes
                spot = spot._replace(choices=partial(self._choices, patched, cursor.word.lead))
            return spot._replace(target=spot.target or (own if is_whole else None), record=own)
        return spot

    # Types

    def _child_at(self, path: Path) -> tuple[Child, Any]:
        """What is declared at a path, and the value there."""
        child, value = Child(self._type), self.value
        names = [step for step in path if isinstance(step, str) and step not in (REPLACE, *LIST_EDITS)]
        for ref in self._job.refs:
            if [step for step in FieldPath.parse(ref.field) if step != "*"] == names or any(
                found == path for found, _ in values_at(self.value, ref.field)
            ):
                return Child(RefTo((ref.table,))), part_at(value, path)
        for step in path:
            if step not in (REPLACE, *LIST_EDITS):
                child = self._inside(child, step, value)
            value = part_at(value, [step])
        return child, value

    def _inside(self, holder: Child, step: Any, value: Any) -> Child:
        system, type = self._system, required(holder.type)
        if isinstance(type, ListOf) and not isinstance(step, int):  # a lone item
            type = required(type.item)
        if isinstance(union := system.declared(type), Union) and step == union.tag:
            return Child(type, None, _TAG)
        if isinstance(type, RefTo):  # a part of a key
            return holder
        if value is self.value and step in self._extra and step not in system.fields_of(type):
            return Child(self._extra[step])
        found = next(iter(system.children(type, step, value)), None)
        for child in () if found else chain(*system.fields_of(system.variant(type, value)).values()):
            found = child if child.field and step in child.field.aliases else found
        if found and not found.field:  # an item is still a value of its list's field
            return holder._replace(type=found.type)
        return found or Child(Scalar.ANY)

    def _key(self, cursor: Cursor) -> Spot:
        word, (holder, value) = cursor.word, self._child_at(cursor.path[:-1])
        type = without_list(holder.type)
        if isinstance(type, MapOf):
            return self._value(holder._replace(type=type.key), word)._replace(offers_keys=True)
        if type is not Scalar.ANY and not self._system.structs_of(type):
            return self._value(holder, word)  # a value on a line of its own, or a flag's column
        name = cursor.path[-1] if self._source.loader.format.tabular else word.text
        child = self._inside(holder, name, value)
        is_tag = child.owner is _TAG
        target = Target("field", spell(child.type), name) if is_tag else _field_of(child)
        return Spot(word, target, lambda: self._fields(type, value), offers_keys=True)

    def _fields(self, type: Type, value: Any) -> Iterator[Choice]:
        """Those that it does not have yet."""
        union, given = self._system.declared(type), value if isinstance(value, dict) else {}
        found = {union.tag: " | ".join(union.variants)} if isinstance(union, Union) else {}
        for name, (child, *_) in self._system.fields_of(self._system.variant(type, value)).items():
            if given.keys().isdisjoint(child.field.aliases if child.field else ()):
                found[name] = spell(child.type)
        if value is self.value:
            found = found | {name: spell(each) for name, each in self._extra.items()}
        return (Choice(name, detail, name) for name, detail in found.items() if name not in given)

    def _at_value(self, cursor: Cursor) -> Spot:
        (child, _), word = self._child_at(cursor.path), cursor.word
        type, holder = required(child.type), part_at(cursor.data, cursor.path[:-1])
        is_part = isinstance(holder, list) and required(self._child_at(cursor.path[:-1])[0].type) == type
        if isinstance(type, RefTo) and is_part and len(holder) == self._parts_of(type) > 1:
            return Spot(word, self._project.key(type.tables, list(map(str, holder))), field=_field_of(child))
        spot = self._value(child, word)
        if self.may_start_mapping and child.owner is not _TAG and self._system.structs_of(type):
            given = self.value if not cursor.path else None
            return spot._replace(choices=lambda: self._fields(type, given), offers_keys=True)
        return spot

    def _value(self, child: Child, word: Word) -> Spot:
        """A text may stand for a list, a map or a struct, and the word is then one part of it."""
        system, type, field = self._system, required(child.type), _field_of(child)
        declared, own = system.declared(type), child.field.separator if child.field else None
        if isinstance(type, ListOf | MapOf) or isinstance(declared, Flags):
            own = own or self._source.loader.options.get("list_separator")
            item = type.item if isinstance(type, ListOf) else type.value if isinstance(type, MapOf) else type
            inner = [each.separator for each in system.structs_of(required(item)) if each.separator]
            pattern = "".join(f"(?!{re.escape(each)})" for each in inner) + _ITEM_SEPARATORS
            word = word.between(f"{re.escape(own) if own else pattern}|{_LIST_EDIT}")
            if isinstance(type, MapOf):
                item = type.value if ":" in word.lead else type.key
                word = Word(word.lead.split(":", 1)[-1].lstrip(), word.rest.split(":")[0])
            if not isinstance(declared, Flags):
                spot = self._value(Child(item), word)
                return spot._replace(field=spot.field or field)
        elif isinstance(declared, Struct | Union) and child.owner is not _TAG:
            return self._part_of_text(declared, word, own)
        target = None
        if isinstance(type, RefTo) and word.text:
            target = self._project.key(type.tables, word.text.split(own or ":", self._parts_of(type) - 1))
        elif isinstance(type, TextIn | AssetIn) and word.text:
            is_text = isinstance(type, TextIn)
            target = Target("key" if is_text else "asset", spell(type).partition("<")[2][:-1], word.text)
        elif isinstance(declared, Enumeration | Flags):
            named = (each for each in declared.members if word.text in (each.name, *each.aliases))
            target = next((Target("member", declared.name, each.name) for each in named), None)
        elif isinstance(declared, Union) and word.text in declared.variants:
            target = Target("member", declared.name, word.text)
        return Spot(word, target, lambda: self._choices(type, word.lead), field=field)

    def _part_of_text(self, declared: Struct | Union, word: Word, separator: str | None) -> Spot:
        separator = separator or (isinstance(declared, Struct) and declared.separator) or ":"
        before, part = word.lead.split(separator)[:-1], word.between(re.escape(separator))
        struct = declared.name
        if isinstance(declared, Union):
            if not before:
                return self._value(Child(Named(struct), None, _TAG), part)
            struct = declared.variants.get(before.pop(0).strip(), "")
        fields = list(self._system.fields_of(Named(struct)).values()) if struct else []
        if len(before) >= len(fields) or self._system.structs_of(without_list(fields[len(before)][0].type)):
            return Spot(part)
        return self._value(fields[len(before)][0], part)

    def _parts_of(self, type: RefTo) -> int:
        is_typed = all(each in self._project.system.tables for each in type.tables)
        return len(self._project.system.key_of(type)) if is_typed else 1

    # Rows

    def _choices(self, type: Type, typed: str, parents: Iterable[Choice] = ()) -> Iterator[Choice]:
        """A file that does not parse has no rows, so its own keys are taken from its text."""
        project, seen = self._project, set()
        own: list[Choice] = []
        if isinstance(type, RefTo) and self._job.name in type.tables and not self._source.loader.is_defaults:
            words = ((self._key_words(at, record), record) for at, record in self.neighbours)
            own = [Choice(":".join(each), name_of(record), each[0]) for each, record in words if each]
        own = [each for each in own if folded(typed) in folded(each.label)]
        for choice in chain(parents, choices(project.config, project.shown, type, typed), own):
            if choice.label not in seen:
                seen.add(choice.label)
                yield choice

    def _abstract_records(self, typed: str) -> Iterator[Choice]:
        """They have no rows, and are the likeliest parents."""
        analysis, table = self._project.analysis, self._job.name
        if analysis and self._job.abstract and table in analysis.tables:
            for key in analysis.records_table(table):
                if folded(typed) in folded(label_of(key)) and key not in analysis.tables[table]:
                    yield Choice(label_of(key), "abstract", key)

    def _own_key(self, at: Path, record: Any) -> Target | None:
        words = self._key_words(at, record)
        return self._project.key([self._job.name], words) if words else None

    def _key_words(self, at: Path, record: Any) -> list[str]:
        if self._job.single:
            return ["0"]
        if self._job.mapper is ENTRIES:
            return [label_of(at[-1]).replace(MARK, "")] if at else []
        record = record.get(REPLACE, record) if isinstance(record, dict) else {}
        record = {key.replace(MARK, "") if isinstance(key, str) else key: record[key] for key in record}
        made = {
            FILE_KEY: posixpath.splitext(posixpath.basename(path_of(self._source.origin)))[0],
            ROW_KEY: at[-1] + 1 if at and isinstance(at[-1], int) else 1,
        }
        parts = [
            made.get(field) or next((value for _, value in values_at(record, field)), None)
            for field in self._job.key_fields
        ]
        return list(map(str, parts)) if all(isinstance(each, str | int) for each in parts) else []

    def _in_rows_made(self, word: str) -> Target | None:
        """No type says what a plugin makes of a word. But one of the file's rows may have it as a key."""
        analysis, table = self._project.analysis, self._job.name
        if not (analysis and self._source.job and table in analysis.tables):
            return None
        summary = analysis.build.bookkeeping.summary(self._source.job, self._source.origin)
        keys, found = (summary.keys if summary else None) or [], set()
        for key in map(decode_key, keys):
            if label_of(key) == word:
                found.add(Target("key", table, elements_of(key)[-1]))
            elif len(keys) <= _ROWS_TRIED and key in analysis.tables[table]:
                links = (each for each in analysis.links(table, key) if str(each.value) == word)
                found |= {Target("key", each.table, each.value) for each in links}
        return found.pop() if len(found) == 1 else None


_TAG = Struct("a union's tag", ())  # as the owner of a child: it is of this union, and names only the variant


def _field_of(child: Child) -> Target | None:
    return Target("field", child.owner.name, child.field.name) if child.owner and child.field else None
