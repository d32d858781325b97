"""Finds the place in a source file that a part of a row came from.

A plugin may reshape data freely, so this searches. It finds the record that has the row's key,
and then prefers, in order: the same field with the same value there; that in a directory file;
the value anywhere in the record; the value anywhere else; the record itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from fsmr.config.model import Job
from fsmr.diagnostics import Diagnostic
from fsmr.sources.origins import about_file, path_of
from fsmr.store.keys import decode_key, elements_of
from fsmr.store.values import unpack
from fsmr.tasks import Locate, Place, Query
from fsmr.worker.documents import Document
from fsmr.worker.failures import Failure
from fsmr.worker.session import Session

At = tuple[Any, ...]

_EXACT, _INHERITED, _IN_RECORD, _IN_TEXT, _ELSEWHERE, _FIELD, _RECORD, _FILE = range(700, -1, -100)
_CANDIDATES = 100  # for a value that a file holds thousands of times
_ABSENT = object()


def run_locate(session: Session, task: Locate) -> list[Place]:
    library, job, path = session.library, session.setup.jobs[task.job], path_of(task.origin)
    try:
        loader = library.roles.loader(path, library.roles.of_path(path), job)
        file = _Index(library.open(task.origin, loader, piece=task.piece))
        parents = [_Index(library.kept(parent)) for parent in task.parents[::-1]]
        return [_locate(query, job, file, parents) for query in task.queries]
    except Failure:  # it has changed since it was mapped
        return [Place(_FILE, about_file(library.config.sources, task.origin))] * len(task.queries)


class _Index:
    def __init__(self, document: Document) -> None:
        self.document = document
        data = document.data(read_only=True)
        self.data = list(data) if isinstance(data, Iterator) else data

    @cached_property
    def _places(self) -> tuple[dict[Any, list[At]], dict[Any, list[At]]]:
        by_value, by_key = defaultdict(list), defaultdict(list)
        for at, value in _walk(self.data, ()):
            if at and isinstance(self.get(at[:-1]), dict):
                by_key[type(at[-1]), at[-1]].append(at)
            if isinstance(value, str | int | float | bytes | None):
                by_value[type(value), value].append(at)
        return by_value, by_key

    def with_value(self, value: Any) -> list[At]:
        return [] if isinstance(value, list | dict) else self._places[0].get((type(value), value), [])

    def with_key(self, key: Any) -> list[At]:
        return [] if isinstance(key, list | dict) else self._places[1].get((type(key), key), [])

    def get(self, at: Sequence[Any]) -> Any:
        value = self.data
        for step in at:
            if not (
                step in value
                if isinstance(value, dict)
                else isinstance(value, list) and step in range(len(value))
            ):
                return _ABSENT
            value = value[step]
        return value

    def place(self, score: int, at: At | None) -> Place:
        return Place(score, self.document.diagnostic("", at))


def _locate(query: Query, job: Job, file: _Index, parents: list[_Index]) -> Place:
    record, key_at = _find_record(query, job, file)
    field = tuple(query.field)
    if query.value is None:
        for score, index, at in [
            (_FIELD, file, (*record, *field)),
            *((_FIELD - 1, each, field) for each in parents),
        ]:
            if field and index.get(at) is not _ABSENT:
                return index.place(score, at)
        return file.place(_FILE if key_at is None else _RECORD, key_at)

    value = unpack(query.value)
    for score, index, at in [
        (_EXACT, file, (*record, *field)),
        *((_INHERITED, each, field) for each in parents),
    ]:
        found = index.get(at)
        if type(found) is type(value) and found == value:
            return index.place(score, at)

    inside = list(_walk(file.get(record), record)) if record else []
    same = [at for at, found in inside if type(found) is type(value) and found == value]
    if best := _most_alike(same if record else file.with_value(value) + file.with_key(value), field):
        return file.place(_IN_RECORD + best[0], best[1])
    if isinstance(value, str) and len(value) > 2:
        for at, text in inside or _walk(file.data, ()):
            if isinstance(text, str) and value in text:
                return Place(_IN_TEXT, _within_text(file.document, at, value))
    for index in (file, *parents):
        if best := _most_alike(index.with_value(value) + index.with_key(value), field):
            return index.place(_ELSEWHERE + best[0], best[1])
    if field and file.get((*record, *field)) is not _ABSENT:  # the mapper converted it
        return file.place(_FIELD, (*record, *field))
    return file.place(_FILE if key_at is None else _RECORD, key_at)


def _find_record(query: Query, job: Job, file: _Index) -> tuple[At, At | None]:
    """Where the row's record is, and where its key is written, if it is."""
    if query.key is None:
        return (), None
    if job.map == "records" and job.reduce not in ("sum", "count", "min", "max", "first", "last", "set"):
        record = (query.number,) if isinstance(file.data, list) else ()
        fields = job.params["key"]
        name = fields[-1] if isinstance(fields, list) else fields
        return record, (
            *record,
            *([name] if file.get((*record, name)) is not _ABSENT else str(name).split(".")),
        )
    for element in elements_of(decode_key(query.key))[::-1]:
        found = [(at, at) for at in file.with_key(element)[:_CANDIDATES]]
        found += [(at[:-1], at) for at in file.with_value(element)[:_CANDIDATES]]
        if found:
            return min(found, key=lambda each: _unlikeliness(each[0], each[1], query.number))
    return (), None


def _unlikeliness(record: At, key_at: At, number: int) -> tuple[bool, int, bool]:
    """An entry's name or an id field beats a mere mention, and the nth pair is likeliest the nth record."""
    is_named = record == key_at or (bool(key_at) and str(key_at[-1]).lower().endswith(("id", "key")))
    return not is_named, len(record), record[-1:] != (number,)


def _most_alike(places: list[At], field: At) -> tuple[int, At] | None:
    """The place that ends most like the field, and how many steps they share."""

    def shared(at: At) -> int:
        pairs = zip(at[::-1], field[::-1], strict=False)
        return next((count for count, (a, b) in enumerate(pairs) if a != b), min(len(at), len(field)))

    return max(
        ((shared(at), at) for at in islice(places, _CANDIDATES)), key=lambda each: each[0], default=None
    )


def _within_text(document: Document, at: At, part: str) -> Diagnostic:
    """The line that has `part`, in a text that starts at `at` and may run over many."""
    found = document.diagnostic("", at)
    line = found.line or 0
    while line and line < (found.line or 0) + 5000 and (text := document.excerpt(line)) is not None:
        if part in text:
            return found.at(line, text.index(part) + 1, text)
        line += 1
    return found


def _walk(value: Any, at: At) -> Iterator[tuple[At, Any]]:
    yield at, value
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(item, (*at, step))
