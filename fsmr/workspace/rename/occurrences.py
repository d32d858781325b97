"""The key that is renamed, and where source files have it: as a key, or as a declared reference.

Files are searched rather than rows, since a value that a mod or a child overrides reaches no row.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from fsmr.config.model import Config, Job
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import part_at, values_at
from fsmr.core.keys import BadKey, decode_key, elements_of, encode_key
from fsmr.core.list_edits import written_items
from fsmr.core.markers import REPLACE, marker_of
from fsmr.core.merging import parents_named, settle
from fsmr.core.values import pack, unpack
from fsmr.core.wording import show
from fsmr.export.omitting import tables_referred_to
from fsmr.formats import Change
from fsmr.formats.changes import MISSING
from fsmr.plan.mappers import ENTRIES, INDEX
from fsmr.sources.origins import origins_at
from fsmr.state.writing import why_no_file_name
from fsmr.store.environment import StoreError
from fsmr.tasks import Certainty
from fsmr.types.expressions import Use
from fsmr.types.file_schema import schema_of_job
from fsmr.types.model import INT_RANGES, RefTo, Scalar, Type, TypeSystem
from fsmr.types.references import ReferenceFinder
from fsmr.types.system import type_system
from fsmr.worker.locating.records import follow, is_as_written, record_paths, walk
from fsmr.worker.mappers import FILE_KEY, ROW_KEY
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.model import Occurrence, Path, Place, refusal_at
from fsmr.workspace.rename.drafts import Drafts
from fsmr.workspace.rename.in_config import ConfigEdits
from fsmr.workspace.source_files import SourceFile, SourceFiles
from fsmr.workspace.stores import find_table, readings


class Spot(NamedTuple):
    path: Path
    is_key: bool = False  # it is the last step of the path, and not the value there


class Name(NamedTuple):
    table: str
    old: int | str
    new: int | str
    holders: dict[str, set[int]]  # each table with keys that hold the name, and in which of their parts

    def is_old(self, value: Any) -> bool:
        return type(value) is type(self.old) and value == self.old

    def is_use(self, use: Use) -> bool:
        return (use.what, use.name) == ("key", self.old) and use.owner in self.holders

    def fields_in(self, table: str, job: Job) -> list[str]:
        """Those of a table's key fields that hold the name. A text's record has no language in its key."""
        parts = {0} if job.languages and table in self.holders else self.holders.get(table, ())
        return [field for part, field in enumerate(job.key_fields) if part in parts]

    def parts_in(self, table: str, value: Any) -> list[tuple[int, ...]]:
        """The paths within a reference to a table that hold the name."""
        parts = self.holders.get(table, set())
        if isinstance(value, list):
            return [(part,) for part in sorted(parts) if part < len(value) and self.is_old(value[part])]
        return [()] * (bool(parts) and self.is_old(value))


def name_of(analysis: Analysis, table: str, old_word: str, word: str) -> Name:
    """Raises StoreError if `old_word` names no key that can be renamed, or `word` cannot be its new name."""
    job = analysis.config.jobs[find_table(analysis.tables, table).name]
    if job.single:
        raise StoreError(f"the table {show(table)} has one row, and no key of its own")
    if not job.languages and len(elements_of(next(iter(analysis.records_table(table)), 0))) > 1:
        raise StoreError(f"the keys of table {show(table)} have several parts; only a key of one is renamed")
    old = elements_of(analysis.record_key(table, [old_word]))[-1]
    if isinstance(old, bytes):
        raise StoreError("a key of bytes cannot be renamed")
    new = number if isinstance(old, int) and isinstance(number := readings(word)[0], int) else word
    if analysis.types and (typed := analysis.types.tables.get(table)):
        kind = analysis.types.stored(typed.key[-1])
        if enum := analysis.types.declared(kind):
            hint = f"Rename it with --member {enum.name}.{old}."
            raise StoreError(f"the keys of table {show(table)} are members of {enum.name}\n  {hint}")
        if isinstance(kind, Scalar) and kind in INT_RANGES:
            low, high = INT_RANGES[kind]
            if not isinstance(new, int) or not low <= new <= high:
                raise StoreError(
                    f"the keys of table {show(table)} are of type {kind.value}, and {show(new)} is not"
                )
    if not word.strip() or "\n" in word or "\r" in word:
        raise StoreError("the new name must be one line of text")
    languages = job.languages
    try:
        keys = [encode_key((each, new)) for each in languages] or [encode_key(new)]
    except BadKey as error:
        raise StoreError(f"the key {show(new)} {error}") from None
    if any(analysis.build.databases.get(analysis.build.reading_job(table).name, key) for key in keys):
        raise StoreError(f"the table {show(table)} has a key {show(new)} already")
    name = Name(table, old, new, {table: {int(bool(languages))}})
    while any(_add_holder(analysis, name, each) for each in analysis.config.jobs):
        pass
    return name


def _add_holder(analysis: Analysis, name: Name, table: str) -> bool:
    """Whether a further part of the table's key turned out to refer to a key that holds the name."""
    typed = analysis.types.tables.get(table) if analysis.types else None
    targets = [
        (n, each.tables) for n, each in enumerate(typed.key if typed else ()) if isinstance(each, RefTo)
    ]
    for number, field in enumerate(analysis.config.jobs[table].key_fields):
        targets += [(number, (ref.table,)) for ref in analysis.config.jobs[table].refs if ref.field == field]
    for number, tables in targets:
        if number not in name.holders.get(table, ()) and not name.holders.keys().isdisjoint(tables):
            keys = (elements_of(decode_key(key)) for key, _ in analysis.build.databases.scan(table))
            if any(name.is_old(key[number]) for key in keys if number < len(key)):
                name.holders.setdefault(table, set()).add(number)
                return True
    return False


class Tracer:
    """Finds a name at the places that rows were traced to."""

    def __init__(self, analysis: Analysis, files: SourceFiles, old: int | str) -> None:
        self._build, self._files, self._old = analysis.build, files, old
        self.found: dict[SourceFile, set[Spot]] = defaultdict(set)
        self._spelt: dict[SourceFile, dict[Any, list[Spot]]] = {}  # all that spell the name, by position

    def add_at(self, table: str, place: Place) -> bool:
        """Whether the name itself is written at this place."""
        build, job = self._build, self._build.reading_job(table)
        origin = next(origins_at(build.config.sources, place.file), None)
        if origin is None or not place.line:
            return False
        readers = [each for each in build.readers(origin) if not build.jobs[each].is_check]
        if readers:
            file = self._files.input(build, job if job.name in readers else build.jobs[readers[0]], origin)
        else:
            file = self._files.directory_file(build, job, origin)
        if not file.is_readable:
            return False
        if file not in self._spelt:
            self._spelt[file] = defaultdict(list)
            for spot in _all_spots(file.data, self._old):
                at = file.place(spot.path)
                self._spelt[file][at.line, at.column, at.cell].append(spot)
        if here := self._spelt[file].get((place.line, place.column, place.cell)):
            self.found[file].update(here)
        return bool(here)


def rename_at(file: SourceFile, spots: set[Spot], old: int | str, new: int | str, drafts: Drafts) -> None:
    """Another job that reads the file may have renamed some of them, or keys on the way to them."""
    draft = drafts.of_source(file)
    document = file.document_of(draft.content) if draft.hunks else file.document
    changes = []
    for spot in spots:
        path: Path = ()
        for step in spot.path:
            is_gone = draft.hunks and part_at(document.data, (*path, step), MISSING) is MISSING
            path += (new if is_gone else step,)
        written = path[-1] if spot.is_key else part_at(document.data, path)
        if str(written) == str(old):  # a cell or a key may hold a number as text
            changes.append(
                Change("rename" if spot.is_key else "set", path, new if written == old else str(new))
            )
    with drafts.going_on():
        draft.change(document, changes)


def rename_in_sources(name: Name, analysis: Analysis, files: SourceFiles, drafts: Drafts) -> None:
    finder = _Finder(analysis, files, name)
    drafts.obstacles += finder.obstacles
    for file, spots in finder.found.items():
        rename_at(file, spots, name.old, name.new, drafts)
    for path, to in finder.moves.items():
        drafts.move(path, to)


class _Finder:
    def __init__(self, analysis: Analysis, files: SourceFiles, name: Name) -> None:
        self._analysis, self._build, self._files, self._name = analysis, analysis.build, files, name
        self._tracer = Tracer(analysis, files, name.old)
        self.found = self._tracer.found
        self.moves: dict[str, str] = {}  # of files and folders
        self.obstacles: list[Diagnostic] = []
        for table in analysis.config.jobs:
            job = self._build.reading_job(table)
            if name.holders.keys().isdisjoint([table, *analysis.references.targets(table)]):
                continue
            if is_as_written(job):
                self._search_files(table, job)
            elif job.mapper is not INDEX:
                self._search_rows(table, job)

    def _search_files(self, table: str, job: Job) -> None:
        build, parents = self._build, dict[bytes, None]()
        for origin in build.files():
            if job.name not in build.readers(origin):
                continue
            file = self._files.input(build, job, origin)
            if not file.is_readable:
                self._search_rows(table, job, only=file.whole.file)
                continue
            if spots := set(self._in_input(table, job, file)):
                self.found[file] |= spots
            parents |= dict.fromkeys(build.parents(job, origin) if job.params.get("inherit") else ())
        for file in (self._files.directory_file(build, job, origin) for origin in parents):
            if file.is_readable and (spots := set(self._in_record(table, job, file.data))):
                self.found[file] |= spots

    def _in_input(self, table: str, job: Job, file: SourceFile) -> Iterator[Spot]:
        # Not its bytes: a small number is one byte, which may be a letter of a field's name.
        name = self._name
        spelt = re.escape(repr(name.old))
        may_hold = re.compile(rf"{spelt}(?<!\d{spelt})(?![\d.])").search
        given_by = name.fields_in(table, self._analysis.config.jobs[table])
        for number, start in enumerate(record_paths(job, file.data)):
            record = part_at(file.data, start)
            if job.mapper is ENTRIES and table in name.holders and name.is_old(start[0]):
                yield Spot(start, is_key=True)
            if FILE_KEY in given_by:
                self._move(file.whole, is_folder_too=False)
            if ROW_KEY in given_by and name.is_old(number + 1):
                self.obstacles.append(refusal_at(file.place(start), "the key is the record's position"))
            if may_hold(repr(record)):
                yield from (
                    each._replace(path=(*start, *each.path)) for each in self._in_record(table, job, record)
                )

    def _in_record(self, table: str, job: Job, record: Any) -> Iterator[Spot]:
        name, own, plain = self._name, self._analysis.config.jobs[table], settle(record, written_items)
        keys = (each for field in name.fields_in(table, own) for each in values_at(plain, field))
        paths = [path for path, value in keys if name.is_old(value)]
        references = [(table, *each) for each in parents_named(plain, own.extends)]
        is_listed = job.reducer.keeps_order  # then `refs` start at the list
        for each in ReferenceFinder(None, Scalar.ANY, own.refs).in_value([plain] if is_listed else plain):
            references.append((each.tables[0], tuple(each.path or ())[is_listed:], each.value))
        paths += [
            (*path, *part) for target, path, value in references for part in name.parts_in(target, value)
        ]
        for path in paths:
            if written := follow(record, path):
                yield Spot(_inside_replace(record, written[0]))
        if self._analysis.types and (schema := schema_of_job(self._analysis.types, own)):
            yield from _typed(schema.system, schema.type, record, name)

    def _search_rows(self, table: str, job: Job, only: str | None = None) -> None:
        """What a plugin passed on can be traced to its file. A later stage's rows may just follow suit."""
        occurrences = list(self._occurrences(table, job))
        least = Certainty.VALUE if job.files else Certainty.DEFAULT
        for occurrence, some in zip(occurrences, self._analysis.candidates(occurrences), strict=True):
            some = [each for each in some if only in (None, each.place.file)]
            best = max(some, key=lambda each: each.certainty, default=None)
            # Each record has the key, but only one gave the row a field.
            for certainty, place in some if occurrence.field is None else [best] if best else []:
                is_sure = certainty >= least or occurrence.field is None
                if is_sure and self._tracer.add_at(table, place):
                    continue
                if job.files and not self._move(place, is_folder_too=True):
                    what = "key" if occurrence.field is None else "reference"
                    self.obstacles.append(
                        refusal_at(place, f'a plugin of job "{table}" computes this {what}')
                    )

    def _occurrences(self, table: str, job: Job) -> Iterator[Occurrence]:
        name, scan = self._name, self._build.databases.scan
        parts, needle = name.holders.get(table, set()) if job.files else set(), pack(name.old)
        for encoded, packed in scan(table):
            key = decode_key(encoded)
            if any(name.is_old(each) for number, each in enumerate(elements_of(key)) if number in parts):
                yield Occurrence(table, key, None, name.old)
            if needle not in packed:
                continue
            for each in self._analysis.references.in_row(table, encoded, unpack(packed)):
                paths = {part for target in each.tables for part in name.parts_in(target, each.value)}
                if each.path is not None:
                    yield from (Occurrence(table, key, (*each.path, *part), name.old) for part in paths)
        for encoded, packed in scan(job.name) if job.extends and table in name.holders else ():
            for path, value in parents_named(unpack(packed), job.extends):
                if name.is_old(value):
                    yield Occurrence(job.name, decode_key(encoded), path, value)

    def _move(self, place: Place, is_folder_too: bool) -> bool:
        """Whether the place's file has the name, or a folder that it is in. That is then renamed."""
        old, new = str(self._name.old), str(self._name.new)
        path, ending = os.path.splitext(place.file)
        for _ in place.path.split("/") if is_folder_too else range(1):
            if os.path.basename(path) == old:
                if why := why_no_file_name(new):
                    self.obstacles.append(refusal_at(place, why))
                self.moves[path + ending] = os.path.join(os.path.dirname(path), new + ending)
                return True
            path, ending = os.path.dirname(path), ""
        return False


def _all_spots(data: Any, old: int | str) -> Iterator[Spot]:
    """A cell is text, of which a plugin may have made a number."""
    for path, value in walk(data, ()):
        if type(value) in (int, str) and value in (old, str(old)):
            yield Spot(path)
        if path and isinstance(part_at(data, path[:-1]), dict) and path[-1] in (old, str(old)):
            yield Spot(path, is_key=True)


def _inside_replace(record: Any, path: Path) -> Path:
    return (*path, REPLACE) if marker_of(part_at(record, path)) == REPLACE else path


def _typed(system: TypeSystem, type: Type, value: Any, name: Name) -> Iterator[Spot]:
    for each in ReferenceFinder(system, type).in_value(value):
        for part in (part for table in each.tables for part in name.parts_in(table, each.value)):
            path = tuple(each.path or ())
            yield Spot(path, is_key=True) if each.is_key else Spot((*path, *part))


def rename_in_config(name: Name, system: TypeSystem | None, edits: ConfigEdits) -> None:
    def in_default(type: Type, value: Any) -> Iterator[Change]:
        assert system
        for path, is_key in _typed(system, type, value, name):
            yield Change("rename" if is_key else "set", path, name.new)

    if system:
        edits.change_defaults(system.written, in_default)
        edits.change_expressions(name.is_use, str(name.new))
    for export in edits.config.exports.values():
        for table, fields in export.omit_rows.items():
            for field in (field for field in fields if _holds_the_name(edits.config, name, table, field)):
                for at, value in edits.each_at("exports", export.name, "omit_rows", table, field):
                    edits.change(at, [Change("set", (), name.new)] * (str(value) == str(name.old)))


def _holds_the_name(config: Config, name: Name, table: str, field: str) -> bool:
    job = config.jobs[table]
    if field in name.fields_in(table, job):
        return True
    return not name.holders.keys().isdisjoint(tables_referred_to(job, type_system(config), field))
