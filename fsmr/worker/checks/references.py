"""Checks that values are keys of tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from fsmr.config.model import Ref
from fsmr.fields import values_in_any_shape
from fsmr.markers import INVALID, marker_of
from fsmr.sources.origins import row_of
from fsmr.store.keys import encode_if_key
from fsmr.store.values import pack, unpack
from fsmr.tasks import Absence
from fsmr.wording import dotted, show
from fsmr.worker.plugin.inputs import Row
from fsmr.worker.plugin.lookups import Lookups


class Reference(NamedTuple):
    path: Sequence[Any] | None  # None if it is a part of the row's key
    value: Any
    tables: Sequence[str]  # exactly one of them must have the key
    is_warning: bool
    language: str | None = None  # of a string table, the one that must have it

    @property
    def key(self) -> bytes:
        return encode_if_key((self.language, self.value) if self.language else self.value)


Finder = Callable[[bytes, Any], Iterator[Reference]]  # from a row's encoded key and its value


def field_finder(refs: Sequence[Ref]) -> Finder:
    """For a job's `refs`, which say by paths what a type says with ref<...>."""

    def find(_: bytes, row: Any) -> Iterator[Reference]:
        for field, table, level in refs:
            for path, value in values_in_any_shape(row, field):
                if value is not None and marker_of(value) != INVALID:
                    yield Reference(path, value, (table,), level == "warning")

    return find


class References:
    def __init__(self, finders: Sequence[Finder]) -> None:
        self._finders = finders

    def screen(self, origins: Sequence[bytes], rows: Sequence[bytes], lookups: Lookups) -> set[int]:
        """Which rows need a closer look. Each distinct key is tested once, with one trip for each table."""
        users: dict[Sequence[str], dict[bytes, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, (origin, row) in enumerate(zip(origins, map(unpack, rows), strict=True)):
            for find in self._finders:
                for reference in find(row_of(origin)[1], row):
                    users[reference.tables][reference.key].append(number)
        suspects: set[int] = set()
        for tables, by_key in users.items():
            lookups.fetch(tables[0], filter(None, by_key))
            # With several tables, a row must hear of each that gains its key.
            is_sound = (key for key in by_key if key and len(tables) == 1 and lookups.get(tables[0], key))
            suspects.update(*map(by_key.__getitem__, by_key.keys() - is_sound))
        return suspects

    def __call__(self, row: Row) -> None:
        for find in self._finders:
            for reference in find(row_of(row._origin)[1], row.value):
                self._check(row, reference)

    def _check(self, row: Row, reference: Reference) -> None:
        (path, value, tables, is_warning, language), key = reference, reference.key
        holders = [table for table in tables if key and row._has(table, key)]
        if len(holders) == 1:
            return
        if holders:
            problem = f"a key of both {show(holders[0])} and {show(holders[1])}"
        else:
            problem = f"not a key of table {' or '.join(map(show, tables))}"
            problem += f" in {show(language)}" if language else ""
        subject = "the key" if path is None else dotted(path) or "the value"
        message = f"{subject} is {show(value)}, which is {problem}"
        finding = row._finding(
            message, path or (), "Rename one of the two." if holders else _hint(row, reference)
        )
        finding = finding._replace(value=pack(value), absence=Absence(tables, key), row=show(row.key))
        (row._warnings if is_warning else row._errors).append(finding)


def _hint(row: Row, reference: Reference) -> str | None:
    value, table = reference.value, reference.tables[0]
    if value == "":
        return "An empty cell is text, unless the loader's `columns` gives its column a type such as str."
    # A list may also be one key of several parts.
    if isinstance(value, list) and (not value or row.lookup(table, value[0], None) is not None):
        return 'To check each item, end the reference\'s field with ".*".'
    return None
