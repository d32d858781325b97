"""Finds the place in a source file that a part of a row came from.

A plugin may reshape data freely, so this searches. It finds the record that has the row's key,
and then prefers, in order: the same field with the same value there; that in a directory file;
the value anywhere in the record; the value anywhere else; the record itself.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from fsmr.config.model import Job
from fsmr.diagnostics import Diagnostic
from fsmr.fields import values_at
from fsmr.sources.origins import about_file, path_of
from fsmr.store.keys import decode_key, elements_of
from fsmr.store.values import unpack
from fsmr.tasks import CERTAIN, Locate, Place, Query
from fsmr.wording import dotted
from fsmr.worker.failures import Failure
from fsmr.worker.parsing.documents import Document
from fsmr.worker.session import Session

At = tuple[Any, ...]

_EXACT, _INHERITED = CERTAIN + 100, CERTAIN
_IN_RECORD, _IN_TEXT, _ELSEWHERE, _FIELD, _RECORD, _FILE = range(CERTAIN - 100, -1, -100)
_CANDIDATES = 100  # for a value that a file holds thousands of times
_ABSENT = object()


def run_locate(session: Session, task: Locate) -> list[Place]:
    documents, job, path = session.documents, session.setup.jobs[task.job], path_of(task.origin)
    try:
        loader = documents.router.loader(path, documents.router.of_path(path), job)
        file = _Index(documents.open(task.origin, loader, piece=task.piece))
        parents = [_Index(documents.kept(parent)) for parent in task.parents[::-1]]
        return [_locate(query, job, file, parents) for query in task.queries]
    except Failure:  # it has changed since it was mapped
        return [Place(_FILE, about_file(documents.config.sources, task.origin))] * len(task.queries)


class _Index:
    def __init__(self, document: Document) -> None:
        self.document = document
        data = document.data(read_only=True)
        self.data = list(data) if isinstance(data, Iterator) else data

    @cached_property
    def _places(self) -> tuple[dict[Any, list[At]], dict[Any, list[At]]]:
        by_value, by_key = defaultdict(list), defaultdict(list)
        for at, value in _walk(self.data, ()):
            if isinstance(value, dict):
                for key in value:
                    by_key[type(key), key].append((*at, key))
            elif isinstance(value, str | int | float | bytes | None):
                by_value[type(value), value].append(at)
        return by_value, by_key

    def with_value(self, value: Any) -> list[At]:
        return [] if isinstance(value, list | dict) else self._places[0].get((type(value), value), [])

    def with_key(self, key: Any) -> list[At]:
        return [] if isinstance(key, list | dict) else self._places[1].get((type(key), key), [])

    def mentions(self, value: Any) -> list[At]:
        return self.with_value(value)[:_CANDIDATES] + self.with_key(value)[:_CANDIDATES]

    def containing(self, part: str) -> At | None:
        """The first text that has this in it."""
        joined, starts, places = self._texts
        offset = joined.find(part)
        return None if offset < 0 else places[bisect_right(starts, offset) - 1]

    @cached_property
    def _texts(self) -> tuple[str, list[int], list[At]]:
        texts = {value: places[0] for (kind, value), places in self._places[0].items() if kind is str}
        return (
            "\0".join(texts),
            list(accumulate((len(text) + 1 for text in texts), initial=0)),
            list(texts.values()),
        )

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
    field, value = tuple(query.field), _ABSENT if query.value is None else unpack(query.value)
    fields = [
        (index, at, index.get(at))
        for index, at in [(file, (*record, *field)), *((each, field) for each in parents)]
    ]
    for index, at, found in fields:
        if _is_same(found, value) and value is not _ABSENT:
            return index.place(_EXACT if index is file else _INHERITED, at)
    if isinstance(value, list):  # a tuple key that the mapper put together; its last part says the most
        value = value[-1] if value else _ABSENT
    if value is not _ABSENT and (place := _search(value, record, field, file, parents)):
        return place
    for index, at, found in fields if field else ():
        if found is not _ABSENT:  # the mapper converted it, or it is no single value
            return index.place(_FIELD - (index is not file), at)
    return file.place(_FILE if key_at is None else _RECORD, key_at)


def _search(value: Any, record: At, field: At, file: _Index, parents: list[_Index]) -> Place | None:
    inside = list(_walk(file.get(record), record)) if record else []
    same = [at for at, found in inside if _is_same(found, value)] if record else file.mentions(value)
    if best := _most_alike(same, field):
        return file.place(_IN_RECORD + best[0], best[1])
    if isinstance(value, str) and len(value) > 2:
        texts = (at for at, text in inside if isinstance(text, str) and value in text)
        if (at := next(texts, None) if record else file.containing(value)) is not None:
            return Place(_IN_TEXT, _within_text(file.document, at, value))
    for index in (file, *parents):
        if best := _most_alike(index.mentions(value), field):
            return index.place(_ELSEWHERE + best[0], best[1])
    return None


def _is_same(one: Any, other: Any) -> bool:
    return type(one) is type(other) and bool(one == other)


def _find_record(query: Query, job: Job, file: _Index) -> tuple[At, At | None]:
    """Where the row's record is, and where its key is written, if it is."""
    if query.key is None:
        return (), None
    elements = elements_of(decode_key(query.key))
    if job.map == "records":
        return _find_listed(elements, query.number, job.params["key"], file)
    is_listed = isinstance(file.data, list) and query.number < len(file.data)
    for element in elements[::-1]:
        found = [(at, at) for at in file.with_key(element)[:_CANDIDATES]]
        found += [(at[:-1], at) for at in file.with_value(element)[:_CANDIDATES]]
        if found:
            best = min(found, key=lambda each: _unlikeliness(each[0], each[1], query.number))
            if not (is_listed and isinstance(element, int) and _unlikeliness(*best, query.number)[0]):
                return best
    # The mapper made the key up. Most likely, it yields one pair for each record.
    return ((query.number,), (query.number,)) if is_listed else ((), None)


def _find_listed(key: At, number: int, fields: str | list[str], file: _Index) -> tuple[At, At]:
    """The same for the mapper `records`, which tells where keys are."""
    name = fields[-1] if isinstance(fields, list) else fields
    if [value for _, value in values_at(file.get((number,)), name)] == [key[-1]]:
        return (number,), (number, *next(values_at(file.data[number], name))[0])
    places = [at for at in file.with_value(key[-1]) if name in (dotted(at), dotted(at[1:]))]
    if not isinstance(file.data, list):
        return (), next(iter(places), (None,))
    at = next(iter(places), (number,))  # an aggregating reducer does not keep a pair's number
    return at[:1], at


def _unlikeliness(record: At, key_at: At, number: int) -> tuple[bool, int, bool]:
    """An entry's name or an id field beats a mere mention, and the nth pair is likeliest the nth record."""
    is_named = record == key_at or (bool(key_at) and str(key_at[-1]).lower().endswith(("id", "key")))
    return not is_named, len(record), record[-1:] != (number,)


def _most_alike(places: list[At], field: At) -> tuple[int, At] | None:
    """The place that ends most like the field, and how many steps they share."""

    def shared(at: At) -> int:
        pairs = zip(at[::-1], field[::-1], strict=False)
        return next((count for count, (a, b) in enumerate(pairs) if a != b), min(len(at), len(field)))

    return max(((shared(at), at) for at in places), key=lambda each: each[0], default=None)


def _within_text(document: Document, at: At, part: str) -> Diagnostic:
    """The line that has `part`, in a text that starts at `at` and may run over many."""
    found = document.diagnostic("", at)
    line = found.line or 0
    while line and line < (found.line or 0) + 5000 and (text := document.excerpt(line)) is not None:
        if part in text:
            return found.at(line, text.index(part) + 1, text)
        line += 1
    return found


def _walk(top: Any, start: At) -> Iterator[tuple[At, Any]]:
    """Every value with its place, in the order of the file."""
    waiting = [(start, top)]
    while waiting:
        yield (found := waiting.pop())
        at, value = found
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [((*at, step), item) for step, item in items][::-1]
