"""Finds a built-in mapper's records in their file, and their fields there or in a directory file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from fsmr.config.model import Job, Loader
from fsmr.core.fields import part_at
from fsmr.core.keys import decode_key, elements_of
from fsmr.core.list_edits import UNTYPED, ListRules, as_items
from fsmr.core.markers import APPEND, EDITED, LIST_EDITS, REMOVE, REPLACE, UNSET, marker_of
from fsmr.core.merging import Winners, merge_all, settle_but_edits, unwrapped, with_blanks
from fsmr.plan.mappers import ENTRIES, RECORDS, TRANSLATIONS
from fsmr.tasks import Query
from fsmr.worker.mappers import find_records, is_list_of_records, texts_in

Path = tuple[Any, ...]  # into a file's data, such as (3, "stats", "hp")
_RECORD = 1  # of the two layers: what is inherited, and the record


class Loaded(Protocol):
    @property
    def loader(self) -> Loader: ...

    @property
    def data(self) -> Any: ...


File = TypeVar("File", bound=Loaded)


class Written(NamedTuple, Generic[File]):
    file: File
    path: Path
    is_unset: bool


class Records(Generic[File]):
    def __init__(
        self, job: Job, file: File, directory_files: Sequence[File], rules: ListRules = UNTYPED
    ) -> None:
        """The directory files come outermost first."""
        self._job, self.file, self._rules = job, file, rules
        self.beneath = directory_files if job.params.get("inherit") else ()
        self._winners = lru_cache(1)(self._merge)

    def path(self, number: int) -> Path:
        """Where the mapper took a pair from. A sheet need not be read for that."""
        if self._job.mapper is RECORDS and self.file.loader.format.tabular:
            return (number,)
        return self._paths[number] if number < len(self._paths) else ()

    def text(self, key: bytes | None) -> Path | None:
        """Where a string table's file has the text of a (language, key), if it has just one."""
        language, name = elements_of(decode_key(key)) if key else (None, None)
        found = (follow(self.file.data, (*each, language)) for each in self._by_key.get(name, ()))
        paths = [each[0] for each in found if each and each[1] and isinstance(each[1], str)]
        return paths[0] if len(paths) == 1 else None

    @cached_property
    def _by_key(self) -> dict[Any, list[Path]]:
        data, field, found = self.file.data, self._job.key_fields[0], defaultdict(list)
        for path in record_paths(self._job, data):
            if isinstance(record := unwrapped(part_at(data, path)), dict):
                found[str(record.get(field))].append(path)
        return found

    def writer(self, record: Path, query: Query) -> Written[File] | None:
        """The record or directory file that had the last word on a field, which may have been to unset it."""
        field = tuple(query.field)
        may_be_edited = int in map(type, field)
        won = self._winners(record).at(field) if self.beneath or may_be_edited else (_RECORD, field)
        file, start, (winner, field) = self.file, record, won or (None, field)
        if winner != _RECORD:
            if (won := self._inherited_from.at(field)) is None:
                return None
            file, start, field = self.beneath[won[0]], (), won[1]
        if not (found := follow(file.data, (*start, *field))):
            return None
        is_unset = marker_of(found[1]) == UNSET
        is_hidden = winner is None or query.lacks_field
        return None if is_hidden and not is_unset else Written(file, found[0], is_unset)

    def inherited(self, field: Sequence[Any], value: Any) -> Written[File] | None:
        """The directory file that gives a record this value, unless the record has its own."""
        if field and (won := self._inherited_from.at(tuple(field))):
            file = self.beneath[won[0]]
            if (found := follow(file.data, won[1])) and found[1] == value:
                return Written(file, found[0], is_unset=False)
        return None

    def _merge(self, path: Path) -> Winners:
        record, loader = part_at(self.file.data, path), self.file.loader
        if loader.format.tabular and not loader.typed:
            record = with_blanks(record, loader.options)
        return Winners([self._inherited, record], rules=self._rules)

    @cached_property
    def _inherited(self) -> Any:
        return settle_but_edits(merge_all(each.data or {} for each in self.beneath))

    @cached_property
    def _inherited_from(self) -> Winners:
        return Winners(each.data or {} for each in self.beneath)

    @cached_property
    def _paths(self) -> list[Path]:
        job, data = self._job, self.file.data
        records = record_paths(job, data)
        if job.mapper is not TRANSLATIONS:
            return records
        return [  # a string table has a pair for each language that a record has
            (*path, *[REPLACE] * (marker_of(record) == REPLACE), language)
            for path in records
            if isinstance(record := part_at(data, path), dict)
            for language, _ in texts_in(record, job.languages)
        ]


def is_as_written(job: Job) -> bool:
    """Whether its rows are its files' records, at most merged or listed."""
    reducer = job.reducer
    return job.mapper.reads_files and (reducer.keeps_record or reducer.keeps_order) and not job.combine


def record_paths(job: Job, data: Any) -> list[Path]:
    """Where the built-in mappers find the records in a file's data."""
    if job.mapper is ENTRIES:
        return [(name,) for name in data or ()]
    start, found = find_records(data, job)
    if is_list_of_records(job, found):
        return [(*start, number) for number in range(len(found))]
    return [] if found is None else [start]


def walk(top: Any, start: Path) -> Iterator[tuple[Path, Any]]:
    """Every value with its path, in the order of the file."""
    waiting = [(start, top)]
    while waiting:
        yield (found := waiting.pop())
        path, value = found
        if isinstance(value, dict | list):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += [((*path, step), item) for step, item in items][::-1]


def follow(data: Any, steps: Sequence[Any]) -> tuple[Path, Any] | None:
    """The value at a path of a row, with its path in the file, which also passes through markers.

    In `!append` and `!remove`, an index is that of a written item.
    """
    path: list[Any] = []
    for step in steps:
        if marker_of(data) == REPLACE and step != REPLACE:
            path.append(REPLACE)
            data = data[REPLACE]
        if step == EDITED:
            continue
        if type(step) is int and marker_of(data) in LIST_EDITS:
            removed = as_items(data.get(REMOVE))
            marker, step = (REMOVE, step) if step < len(removed) else (APPEND, step - len(removed))
            path.append(marker)
            data = data.get(marker)
            if step == 0 and as_items(data) == [data]:  # a lone item
                continue
        is_item = isinstance(data, list) and isinstance(step, int) and 0 <= step < len(data)
        if not (is_item or (isinstance(data, dict) and step in data)):
            return None
        path.append(step)
        data = data[step]
    return tuple(path), data[REPLACE] if marker_of(data) == REPLACE else data


def is_table(data: Any) -> bool:
    """Whether a mapping's entries are records, and not the fields of one."""
    return isinstance(data, dict) and bool(data) and all(isinstance(each, dict) for each in data.values())
