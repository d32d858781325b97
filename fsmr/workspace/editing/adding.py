"""Adds a record: beside its neighbours, or in a file of its own if each of them has one."""

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import FieldPath, part_at
from fsmr.core.keys import BadKey, Key, decode_key, elements_of, encode_key
from fsmr.core.markers import marker_of
from fsmr.core.merging import merge_all, settle, unwrapped
from fsmr.core.paths import relative_if_inside
from fsmr.core.wording import counted, dotted, show
from fsmr.formats import Change, EditError
from fsmr.formats.changes import MISSING, is_same
from fsmr.plan.mappers import ENTRIES
from fsmr.sources.origins import (
    about_file,
    absolute_path,
    file_origin,
    origins_at,
    path_of,
    source_of,
    whole_file,
)
from fsmr.state.writing import why_no_file_name
from fsmr.types.model import Scalar
from fsmr.types.reading import KeyReader
from fsmr.worker.mappers import FILE_KEY, ROW_KEY
from fsmr.workspace.editing.records import EditedTable, Record, edited_files
from fsmr.workspace.editing.values import Assignment, Values
from fsmr.workspace.model import Path, refusal_at
from fsmr.workspace.proposal import Before, EditedFile, Plan, Trial
from fsmr.workspace.source_files import SourceFile
from fsmr.workspace.stores import readings

_NEIGHBOURS = 50  # on each side of a new key: they show whether a file is sorted
_FILE_HINT = "Name the file with --file."


class AddRow(NamedTuple):
    table: str
    key: Key | None  # None if the assignments give it
    assignments: tuple[Assignment, ...] = ()
    like: Key | None = None  # the row whose record is copied
    file: str | None = None  # absolute, or from the config's folder

    def describe(self) -> tuple[str, str]:
        return "add", f"a row to {self.table}" if self.key is None else f"{self.table}[{show(self.key)}]"

    def plan(self, before: Before) -> Plan:
        table = EditedTable.of(before.analysis, self.table, before.report)
        if why := table.why_not_editable():
            raise Failure(Diagnostic(why, hint="Add to what it is made from."))
        table.check_complete()
        adding = _Adding(table, self)
        return Plan(adding.files(), adding.check)


class _Adding:
    def __init__(self, table: EditedTable, request: AddRow) -> None:
        self._table, self._request, self._values = table, request, Values(table)
        self._job, self._build = table.job, table.build
        self._is_entries, self._is_grouped = table.job.mapper is ENTRIES, table.job.reducer.keeps_order
        self._like = None if request.like is None else table.key(request.like)
        self._key = self._new_key()
        self._smaller, self._greater = table.keys_around(self._key, _NEIGHBOURS)
        self._expected: dict[Path, Any] = {}
        self._path = ""  # of the file that gets the record

    def files(self) -> list[EditedFile]:
        table, neighbour = self._table, self._neighbour()
        if not self._is_grouped and table.row(self._key) is not MISSING:
            why = f"{table.shown(self._key)} exists already"
            raise Failure(table.records(self._key)[0].refusal(why, "Change it with `fsmr set`."))
        if self._request.file:
            origin = self._named_origin(self._request.file)
        elif neighbour:
            origin = self._origin_beside(neighbour) if self._is_alone(neighbour) else neighbour.file.origin
        elif not (origin := next(filter(self._is_read, self._build.files()), b"")):
            raise Failure(Diagnostic(f"the table {show(table.name)} has no file yet", hint=_FILE_HINT))
        self._path = absolute_path(self._build.config.sources, origin)
        if not self._build.digest(origin):
            return [self._new_file(origin, neighbour)]
        if origin == whole_file(origin):  # of a file that is split, its last piece
            origin = max(
                (each for each, _ in self._build.bookkeeping.summaries(self._job, origin)), default=origin
            )
        file = table.file(origin)
        beside = neighbour if neighbour and neighbour.file is file else None
        change = self._insertion(file, beside, self._record(file, beside or neighbour))
        return edited_files({file: [change]})

    def check(self, trial: Trial) -> Iterator[Diagnostic]:
        after = EditedTable.of(trial.after, self._table.name)
        changes, row, shown = after.changes(trial), after.row(self._key), after.shown(self._key)
        at = Diagnostic("", path=relative_if_inside(self._path, self._build.config.folder), file=self._path)
        if changes.pop(self._key, None) is None:
            yield at._replace(message=f"a record here would not make {shown}", hint=_FILE_HINT)
            return
        for key in islice(changes, 1):
            yield at._replace(message=f"{after.shown(key)} would change too", hint="Add it by hand.")
        for path, value in self._expected.items():
            if not any(is_same(part_at(each, path), value) for each in (row if self._is_grouped else [row])):
                yield at._replace(
                    message=f"{dotted((shown, *path))} would not be {show(value)}", hint="Add it by hand."
                )

    # The key

    def _new_key(self) -> Key:
        table, (_, given, assignments, *_) = self._table, self._request
        if table.declared.single:
            return 0
        fields, first = table.key_fields, next(table.row_keys(), None)
        if given is None and fields == [ROW_KEY]:
            return max((key for key in table.row_keys() if isinstance(key, int)), default=0) + 1
        assigned = {each.field: each.given for each in assignments if each.form != "expression"}
        if given is None and not (fields and assigned.keys() >= set(fields)):
            hint = f"Give its {' and '.join(fields) or 'key'} after the table's name."
            raise Failure(Diagnostic("the new row has no key", hint=hint))
        parts = [assigned[each] for each in fields] if given is None else list(elements_of(given))
        if fields and len(parts) != len(fields):
            has = f"{counted(len(fields), 'part')}: {', '.join(fields)}"
            raise Failure(Diagnostic(f"a key of table {show(table.name)} has {has}"))
        types, problems = table.analysis.types, list[Diagnostic]()
        typed = types.tables.get(table.name) if types else None
        if table.declared.languages:
            parts = list(map(str, parts))
        elif types and typed and typed.key != (Scalar.ANY,):
            parts = list(elements_of(KeyReader(types, typed)(parts, problems)))
        else:  # a part is text if its neighbours are
            usual = ["" if each == FILE_KEY else 0 for each in fields]
            models = usual if first is None else elements_of(first)
            texts = [number for number, each in enumerate(models) if isinstance(each, str)]
            parts = [str(each) if n in texts else readings(str(each))[0] for n, each in enumerate(parts)]
        if problems:
            raise Failure(*problems)
        try:
            return decode_key(encode_key(parts))
        except BadKey as error:
            raise Failure(Diagnostic(f"the key {error}")) from None

    # The place

    def _neighbour(self) -> Record | None:
        """The record that the new one is to be like. That of a mod is taken only for want of any other."""
        keys = [self._like] if self._like is not None else [*self._smaller, *self._greater]
        found = [some[-1 if self._is_grouped else 0] for key in keys if (some := self._table.numbers(key))]
        if self._request.file:  # one that is in that file, or else in one of its kind
            ending, path = os.path.splitext(self._request.file)[1], self._absolute(self._request.file)
            paths = {origin: absolute_path(self._build.config.sources, origin) for origin, _ in found}
            found.sort(key=lambda each: (paths[each[0]] != path, not paths[each[0]].endswith(ending)))
        else:
            found.sort(key=lambda each: source_of(each[0]))
        return self._table.record(*found[0]) if found else None

    def _is_alone(self, record: Record) -> bool:
        """Whether its file is for it alone."""
        is_listed = self._is_entries or (record.path and isinstance(record.path[-1], int))
        is_named = FILE_KEY in self._table.key_fields and self._stem() != _stem_of(record.file.origin)
        return is_named or not is_listed

    def _stem(self) -> str:
        fields, parts = self._table.key_fields, elements_of(self._key)
        return str(parts[fields.index(FILE_KEY)]) if FILE_KEY in fields else "_".join(map(str, parts))

    def _origin_beside(self, neighbour: Record) -> bytes:
        """Named for its key as the neighbour's file, or that file's folder, is for the neighbour's."""
        origin, name = neighbour.file.origin, self._stem()
        if why := why_no_file_name(name):
            raise Failure(Diagnostic(why, hint=_FILE_HINT))
        folder, file = posixpath.split(path_of(origin))
        theirs = "_".join(
            str(part_at(unwrapped(neighbour.value), FieldPath.parse(each))) for each in self._table.key_fields
        )
        word = re.compile(rf"(?<![^\W_]){re.escape(theirs)}(?![^\W_])")
        stem, ending = posixpath.splitext(file)
        if posixpath.basename(folder) == theirs:
            folder = posixpath.join(posixpath.dirname(folder), name)
        elif not word.search(stem):
            stem = name
        path = posixpath.join(folder, (stem if stem == name else word.sub(lambda _: name, stem, 1)) + ending)
        return self._checked(file_origin(source_of(origin), path), must_be_new=True)

    def _absolute(self, path: str) -> str:
        return os.path.abspath(os.path.join(self._build.config.folder, path))

    def _named_origin(self, path: str) -> bytes:
        origins = list(origins_at(self._build.config.sources, self._absolute(path)))
        if not origins:
            raise Failure(Diagnostic(f"{path} is in no source folder"))
        return self._checked(next(filter(self._is_read, origins), origins[0]), must_be_new=False)

    def _is_read(self, origin: bytes) -> bool:
        return self._job.name in self._build.readers(origin)

    def _checked(self, origin: bytes, must_be_new: bool) -> bytes:
        about = about_file(self._build.config.sources, origin)
        if not self._is_read(origin):
            why = f"the job {show(self._table.name)} would not read this file"
            raise Failure(
                about._replace(message=why, hint=f"Its files are: {', '.join(self._job.files)}. {_FILE_HINT}")
            )
        if must_be_new and self._build.digest(origin):
            raise Failure(about._replace(message="this file exists already", hint=_FILE_HINT))
        return origin

    def _insertion(self, file: SourceFile, neighbour: Record | None, record: Any) -> Change:
        if self._is_entries:
            return Change("insert", (self._key,), record)
        start = neighbour.path[:-1] if neighbour and neighbour.path else self._section()
        if neighbour and (index := self._index_in_order(neighbour)) is not None:
            return Change("insert", (*start, index), record)
        if isinstance(records := Record(file, start).value, dict):
            why = "this file holds one record, and no list to add to"
            raise Failure(refusal_at(file.whole, why, "Name another file."))
        return Change("insert", (*start, len(records or ())), record)

    def _index_in_order(self, neighbour: Record) -> int | None:
        """None for the end of the file."""
        if not neighbour.path or not isinstance(neighbour.path[-1], int) or ROW_KEY in self._table.key_fields:
            return None

        def indexes(keys: list[Key]) -> list[int]:
            found = (
                each for key in keys for each in self._table.numbers(key) if each[0] == neighbour.file.origin
            )
            return [self._table.record(*each).path[-1] for each in found]

        smaller, greater = indexes(self._smaller[::-1]), indexes(self._greater)
        if all(one <= other for one, other in pairwise(smaller + greater)) and (smaller or greater):
            return smaller[-1] + 1 if smaller else greater[0]
        # A record stays with the one that it copies, and with those whose key starts as its own does.
        is_kin = self._smaller and elements_of(self._smaller[0])[0] == elements_of(self._key)[0]
        return neighbour.path[-1] + 1 if self._like is not None or is_kin else None

    def _section(self) -> Path:
        return tuple(FieldPath.parse(at)) if (at := self._job.params.get("at")) else ()

    def _new_file(self, origin: bytes, neighbour: Record | None) -> EditedFile:
        loader = self._build.loader(origin, self._job)
        model = neighbour and neighbour.file
        if not model or model.loader != loader:
            model = self._table.files.input(self._build, self._job, origin)
        data = self._record(model, neighbour)
        is_in_list = neighbour and neighbour.path[len(self._section()) :]
        if self._is_entries:
            data = {self._key: data}
        elif loader.format.tabular or loader.format.streamed or is_in_list:
            data = [data]
        for name in reversed(self._section()):
            data = {name: data}
        try:
            content = model.document.new_file(data)
        except EditError as error:
            hint = "Make the file by hand, or name another with --file."
            raise Failure(
                about_file(self._build.config.sources, origin, str(error))._replace(hint=hint)
            ) from None
        return EditedFile.whole(self._path, model.raw._replace(content=content, first_line=1), is_new=True)

    # The record

    def _record(self, file: SourceFile, neighbour: Record | None) -> Any:
        table, values = self._table, self._values
        record = {} if self._like is None else self._copy(self._like, file)
        item = (0,) * self._is_grouped
        start = values.field_at(item, [record])
        parts = [] if self._is_entries else zip(table.key_fields, elements_of(self._key), strict=False)
        keys = [Assignment(name, part, "value") for name, part in parts if name not in (ROW_KEY, FILE_KEY)]
        given = self._request.assignments
        given = tuple(
            each for each in given if self._request.key is not None or each.field not in table.key_fields
        )
        for assignment in [*keys, *given]:
            for target in values.targets(assignment.field, record or None, start):
                path, old = target.path, part_at(record or MISSING, target.path, MISSING)
                value = values.value(assignment, target._replace(path=(*item, *path)), self._like, old, file)
                record = values.with_values(start, record, {path: value})
                if value is not MISSING and not marker_of(value) and assignment not in keys:
                    self._expected[path] = values.completed(target.field, value)
        theirs = neighbour.value if neighbour and self._like is None else None
        if not (isinstance(record, dict) and isinstance(theirs, dict)):
            return record
        return {name: record[name] for name in theirs if name in record} | record

    def _copy(self, key: Key, file: SourceFile) -> Any:
        """Of its own records, so that what it inherits the copy inherits too."""
        records = self._table.records(key)
        if not self._table.declared.languages:
            records = records[-1:] if self._is_grouped else records[self._job.reducer.takes]
        first, *others = records
        copy = settle(merge_all(each.layer for each in records)) if others else unwrapped(first.value)

        def without_formulas(value: dict[Any, Any], path: Path) -> dict[Any, Any]:
            """A new row of that sheet takes the formulas themselves."""
            return {
                name: without_formulas(item, (*path, name)) if isinstance(item, dict) else item
                for name, item in value.items()
                if isinstance(item, dict) or not (first.file is file and first.has_formula((*path, name)))
            }

        if not isinstance(copy, dict):
            return copy
        return without_formulas(
            {name: copy[name] for name in copy if name != self._table.declared.abstract}, ()
        )


def _stem_of(origin: bytes) -> str:
    return posixpath.splitext(posixpath.basename(path_of(origin)))[0]
