"""Runs a locate task: the positions in one file of some parts of rows.

The merge says where a built-in mapper's field is. A plugin's can only be looked for, by name and by value.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, islice
from typing import Any

from fsmr.config.model import Job
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import values_at
from fsmr.core.keys import decode_key, elements_of, encode_if_key
from fsmr.core.list_edits import UNTYPED
from fsmr.core.spans import Span
from fsmr.core.values import pack, unpack
from fsmr.formats import LoadError
from fsmr.plan.mappers import ENTRIES, RECORDS, TRANSLATIONS
from fsmr.plan.pairs import key_of
from fsmr.plan.reducers import LAST
from fsmr.sources.origins import about_file, path_of
from fsmr.tasks import Certainty, Locate, Located, Query
from fsmr.worker.locating.records import Path, Records, follow, is_table, walk
from fsmr.worker.locating.replay import DistinctLine, Replay, Sighting, is_shared
from fsmr.worker.parsing.files import LoadedFile
from fsmr.worker.plugin.inputs import File, InputError, Scope
from fsmr.worker.session import Session

_LONGEST_TEXT = 5000  # lines
_ROWS_READ_ALONE = 1000


def run_locate(session: Session, task: Locate) -> list[Located]:
    try:
        file = _Locating(session, task)
        return [file.locate(query) for query in task.queries]
    except (Failure, InputError):  # it has changed since it was mapped
        about = about_file(session.setup.config.sources, task.origin)
        return [Located(Certainty.FILE, about)] * len(task.queries)


class _Locating:
    def __init__(self, session: Session, task: Locate) -> None:
        self._session, self._task = session, task
        self._job = job = session.setup.jobs[task.job]
        loaded_files, path = session.loaded_files, path_of(task.origin)
        loader = loaded_files.router.loader(path, loaded_files.router.of_path(path), job)
        is_by_row = job.mapper is RECORDS and job.numbers_records and loader.format.tabular
        if is_by_row and len(task.queries) <= _ROWS_READ_ALONE and all(each.key for each in task.queries):
            loaded = loaded_files.unread(task.origin, loader)
            data = _some_records(loaded, {query.number for query in task.queries})
            self._file = _WrittenFile(loaded, data)
        else:
            self._file = _whole(loaded_files.open(task.origin, loader, piece=task.piece, was_mapped=True))
        if task.digest and task.digest != self._file.loaded.digest:
            raise Failure(self._file.loaded.about)
        self._parents = [_whole(loaded_files.directory_file(each, job)) for each in task.parents]
        self._numbers: dict[bytes | None, set[int]] = defaultdict(set)  # that are asked about, by key
        for query in task.queries:
            self._numbers[query.key].add(query.number)
        rules = loaded_files.types.list_rules(job, of_record=True) if loaded_files.types else UNTYPED
        self._records = Records(job, self._file, self._parents, rules)

    def locate(self, query: Query) -> Located:
        if query.key is not None and self._job.numbers_records:
            record = self._records.path(query.number)
            return self._within(query, record, _key_path(self._job, self._file.data, record))
        if (
            self._job.mapper is TRANSLATIONS
            and not query.is_about_key
            and (path := self._records.text(query.key))
        ):
            return self._file.at(Certainty.FIELD, path)
        sightings = [] if self._task.has_state else self._replay.sightings.get(query.key, [])
        # A combiner does not keep a pair's number.
        reducer = self._job.reducer
        takes_last = reducer.takes == LAST
        is_combined = self._job.combine or reducer.always_combines or takes_last
        if query.is_uncombined or not is_combined:
            sightings = [each for each in sightings if each.number == query.number] or sightings
        found = [self._sighted(query, each) for each in sightings] or [self._in_whole_file(query)]
        best = max(found[::-1] if takes_last else found, key=lambda each: each.certainty)
        is_any = self._job.combine or reducer.always_combines
        return best._replace(is_one_of_many=bool(is_any) and len(set(found)) > 1)

    def _sighted(self, query: Query, sighting: Sighting) -> Located:
        file = self._file
        if (query.value is not None or query.field) and (
            path := self._copied_from(sighting.value, query)
        ) is not None:
            return file.at(Certainty.FIELD, path)
        if sighting.record is None:
            return self._in_whole_file(query, sighting.key_path)
        record = _whole_record(file.data, sighting.record)
        return self._within(query, record, sighting.key_path or (None if record else sighting.record))

    def _in_whole_file(self, query: Query, key_path: Path | None = None) -> Located:
        """With the record unknown, a value counts only if it is written once and could be no coincidence."""
        file, key = self._file, query.key and elements_of(decode_key(query.key))[-1]
        is_telling = query.value is not None and not is_shared(unpack(query.value))
        if (is_telling or not file.has_many_records) and (
            found := _find_field(query, (), file, self._parents[::-1])
        ):
            return found
        twins = sorted(self._numbers[query.key]) if query.is_about_key else []
        if len(twins) > 1 and (paths := file.column_with(key, len(twins))):
            return file.at(Certainty.RECORD, paths[twins.index(query.number)])
        if query.field and query.value and (path := file.only_record_with(tuple(query.field), query.value)):
            return file.at(Certainty.VALUE, path)
        if (
            not key_path
            and key
            and not is_shared(key)
            and (found := file.only((), key))
            and found.certainty > Certainty.TEXT
        ):
            return found._replace(certainty=Certainty.RECORD)
        is_unknown = query.key is None or (file.has_many_records and not key_path)
        return file.at(Certainty.FILE, None) if is_unknown else self._within(query, (), key_path)

    def _copied_from(self, value: Any, query: Query) -> Path | None:
        """Where the field is, if the mapper passed on the file's own object, or one that holds it."""
        whole = tuple(query.field)
        # A reducer such as `list` puts a number in front.
        for field in (whole, whole[1:]) if query.value is not None else (whole,):
            for size in range(len(field), -1, -1):
                if (part := follow(value, field[:size])) and (
                    start := self._replay.path_of(part[1])
                ) is not None:
                    found = follow(self._file.data, (*start, *field[size:]))
                    if found and query.value in (None, _packed(found[1])):
                        return found[0]
        return None

    def _within(self, query: Query, record: Path, key_path: Path | None) -> Located:
        file, field = self._file, tuple(query.field)
        if not query.is_as_written:
            if found := _find_field(query, record, file, self._parents[::-1]):
                return found
        elif (field or query.value) and (written := self._records.writer(record, query)):
            certainty = Certainty.FIELD if written.file is file else Certainty.DEFAULT
            return written.file.at(certainty, written.path)
        is_sheet = file.loader.format.tabular
        if query.is_as_written and field[: len(field) if is_sheet else -1]:
            # The field is missing, and belongs in its column, or in the deepest part that is there.
            return file.at(Certainty.RECORD, (*record, *field))
        if key_path and (query.is_about_key or not is_sheet):
            return file.at(Certainty.RECORD, key_path)
        if not record and query.key is None:
            return file.at(Certainty.FILE, None)
        found = file.at(Certainty.RECORD, record)
        return found._replace(diagnostic=found.diagnostic.without_columns()) if is_sheet else found

    @cached_property
    def _replay(self) -> Replay:
        session, job, loaded = self._session, self._job, self._file.loaded
        bound = session.bind(job)
        scope = Scope(job, False, session.loaded_files, session.lookups, {}, session.depend_on_loader)
        parents = [each.loaded for each in self._parents]

        def run(data: Any) -> Any:
            file = File(scope, loaded, parents, is_last=False)
            file.data = iter(data) if loaded.loader.format.streamed else data
            session.status.enter(job.name, loaded.origin, job.timeout)
            return bound.map(file)

        def copy() -> Any:
            if not loaded.loader.format.streamed:
                return loaded.parsed.copy()
            return [
                DistinctLine(each) if type(each) is str and is_shared(each) else each
                for each in self._file.data
            ]

        types = session.loaded_files.types
        read_key = types and types.key_reader(job)

        def typed_key_of(pair: Any) -> bytes:
            written = key_of(pair)
            return (read_key and encode_if_key(read_key(pair[0], []))) or written

        replay = Replay(run, copy, typed_key_of, set(self._numbers))
        session.status.leave()
        return replay


class _Index:
    """The values and keys of one record."""

    def __init__(self, data: Any, record: Path) -> None:
        self.paths: dict[tuple[type, Any], list[Path]] = defaultdict(list)
        top = follow(data, record)
        for path, value in walk(top[1], record) if top else ():
            if isinstance(value, dict):
                for key in value:
                    self.paths[type(key), key].append((*path, key))
            elif isinstance(value, str | int | float | bytes):
                self.paths[type(value), value].append(path)
        self._texts = [
            (path, text) for (kind, text), some in self.paths.items() if kind is str for path in some
        ]
        self._joined = "".join(f"{text}\0" for _, text in self._texts)
        self._ends = list(accumulate(len(text) + 1 for _, text in self._texts))

    def only_text_with(self, part: str) -> tuple[Path, str] | None:
        if (start := self._joined.find(part)) < 0:
            return None
        number = bisect_right(self._ends, start)
        return self._texts[number] if self._joined.find(part, self._ends[number]) < 0 else None


class _WrittenFile:
    """A file's data as it is written, which no mapper has touched."""

    def __init__(self, loaded: LoadedFile, data: Any) -> None:
        self.loaded, self.loader, self.data = loaded, loaded.loader, data
        self.has_many_records = isinstance(self.data, list) or is_table(self.data)
        # Thousands of errors may be about one file, so none may search all of it.
        self._index = cache(lambda record: _Index(self.data, record))
        self.only_record_with = cache(self._only_record_with)

    def at(self, certainty: Certainty, path: Path | None) -> Located:
        return Located(certainty, self.loaded.diagnostic("", path))

    def has(self, path: Path, query: Query) -> tuple[Certainty, Path] | None:
        """Whether the query's value is written at a path of the row. With none, a mapping or list will do."""
        if (found := follow(self.data, path)) is None:
            return None
        if query.value is None:
            return (Certainty.PATH, found[0]) if isinstance(found[1], dict | list) else None
        return (Certainty.FIELD, found[0]) if _is_spelled_alike(found[1], unpack(query.value)) else None

    def only(self, record: Path, value: Any) -> Located | None:
        """The one value or key in a record that is this value, or else the one text that holds it."""
        index = self._index(record)
        paths = [] if isinstance(value, list | dict) else index.paths.get((type(value), value), [])
        if len(paths) == 1:
            return self.at(Certainty.VALUE, paths[0])
        if paths or not isinstance(value, str) or len(value) < 3 or not (text := index.only_text_with(value)):
            return None
        return Located(Certainty.TEXT, self._within_text(*text, value))

    def column_with(self, value: Any, count: int) -> list[Path]:
        """Where a value is, if just one field has it in exactly so many records."""
        by_field: dict[Path, list[Path]] = defaultdict(list)
        for path, each in self._by_spelling.get(_spelling(value), ()):
            if _is_spelled_alike(each, value):
                by_field[path[1:]].append(path)
        fitting = [paths for paths in by_field.values() if len(paths) == count]
        return fitting[0] if len(fitting) == 1 else []

    def _only_record_with(self, field: Path, packed: bytes) -> Path | None:
        """A field, if just one record has this very value there."""
        value = unpack(packed)
        names = {path[0] for path, _ in self._by_spelling.get(_spelling(value), ())}
        found = filter(None, (follow(self.data, (name, *field)) for name in names))
        paths = [path for path, each in found if _is_spelled_alike(each, value)]
        return paths[0] if len(paths) == 1 else None

    @cached_property
    def _by_spelling(self) -> dict[Any, list[tuple[Path, Any]]]:
        """All that is in a file of many records."""
        found = defaultdict(list)
        for path, value in islice(walk(self.data, ()), 1, None) if self.has_many_records else ():
            found[_spelling(value)].append((path, value))
        return found

    def _within_text(self, path: Path, whole: str, part: str) -> Diagnostic:
        """The line that has `part`, in a text that starts at `path` and may run over many."""
        found = self.loaded.diagnostic("", path)
        is_text = found.line and not self.loader.format.tabular
        first = found.line or 0
        lines = range(first, first + _LONGEST_TEXT) if is_text else ()
        for line in lines if whole.count(part) == 1 else ():
            if (text := self.loaded.excerpt(line)) is not None and part in text:
                column = text.index(part) + 1
                return found.at(Span(line, column, line, column + len(part)), text)
        return found


def _whole(loaded: LoadedFile) -> _WrittenFile:
    data = loaded.data(read_only=True)
    return _WrittenFile(loaded, list(data) if isinstance(data, Iterator) else data)


def _some_records(sheet: LoadedFile, numbers: set[int]) -> list[Any]:
    """With None for the others, so that an error in a large sheet does not have all its cells read again."""
    try:
        records = {number: sheet.document.value_at((number,)) for number in numbers}
    except LoadError as error:
        raise sheet.load_failure(error) from None
    return list(map(records.get, range(max(numbers, default=-1) + 1)))


def _find_field(
    query: Query, record: Path, file: _WrittenFile, parents: Sequence[_WrittenFile]
) -> Located | None:
    """`parents` come nearest first."""
    field = tuple(query.field)
    # A mapper may have been at a part of a record, and have taken the field from further out.
    scopes = [
        record[:size] for size in range(len(record), int(file.has_many_records and bool(record)) - 1, -1)
    ]
    if field:
        for scope in scopes:
            if found := file.has((*scope, *field), query):
                return file.at(*found)
        for parent in parents:
            if found := parent.has(field, query):
                return parent.at(Certainty.DEFAULT, found[1])
    if query.value is None:
        return None
    value = unpack(query.value)
    if isinstance(value, list) and value:  # a key that the mapper put together; its last part says the most
        value = value[-1]
    places = [*((file, scope) for scope in scopes), *((parent, ()) for parent in parents)]
    return next(filter(None, (written.only(scope, value) for written, scope in places)), None)


def _spelling(value: Any) -> Any:
    """The same for all values that are spelled alike, and for few others."""
    try:
        return str(float(value))
    except (TypeError, ValueError, OverflowError):
        return value if isinstance(value, str) else type(value)


def _is_spelled_alike(written: Any, value: Any) -> bool:
    """The same value, or text that a mapper has made a number of."""
    if isinstance(written, str) and type(value) in (int, float):
        try:
            return bool(float(written) == value)
        except ValueError:
            return False
    return type(written) is type(value) and bool(written == value)


def _key_path(job: Job, data: Any, record: Path) -> Path | None:
    """Where a built-in mapper took the key from."""
    fields: str | Sequence[str] = job.params.get("key") or ()
    if job.mapper is ENTRIES:
        return record
    found = follow(data, record)
    paths: Iterator[Path] = (
        path
        for field in ([fields] if isinstance(fields, str) else fields[::-1])
        for path, _ in values_at(found and found[1], field)
    )
    return next(((*record, *path) for path in paths), None)


def _whole_record(data: Any, path: Path) -> Path:
    """The innermost record on a path: a mapping in a list or a table, or an item of the file's own list."""
    for size in range(len(path), 0, -1):
        holder, found = follow(data, path[: size - 1]), follow(data, path[:size])
        if (
            holder
            and found
            and isinstance(found[1], dict)
            and (isinstance(holder[1], list) or is_table(holder[1]))
        ):
            return path[:size]
    return path[:1] if isinstance(data, list) else ()


def _packed(value: Any) -> bytes | None:
    try:
        return pack(value)
    except ValueError:
        return None
