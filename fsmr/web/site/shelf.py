"""The store as the site reads it: a snapshot for each request, and answers kept until their table changes."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar

from fsmr.config.model import Config
from fsmr.desk.desk import Desk
from fsmr.desk.places import Places
from fsmr.desk.references import ReferenceGraph
from fsmr.store.connection import file_id
from fsmr.store.reader import Snapshot, Tables
from fsmr.types.model import TableType, TypeSystem
from fsmr.types.system import type_system

Answer = TypeVar("Answer")
# Kept answers may hold this many values in all, which is some columns and orders of a very large table.
_VALUES_KEPT, _ANSWERS_KEPT = 6_000_000, 500


class Unwanted(Exception):
    """The browser has dropped its request, as it does when another letter is typed."""


class _Kept:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # so that two requests for the same do the work once
        self.build: tuple[str | None, int] | None = None
        self.answer: Any = None


class Shelf:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._places = Places()
        self._tables: Tables | None = None
        self._config: Config | None = None
        self._types: TypeSystem | None = None
        self._kept: dict[Hashable, _Kept] = {}

    @contextmanager
    def visit(self, output: str | None) -> Iterator["Visit | None"]:
        """None if nothing has been built. Raises StoreError. A page is finished inside, and sent outside."""
        if output is None or file_id(output) is None:
            yield None
            return
        with self._lock:
            if self._tables is None or self._tables.folder != output:
                self._tables, self._kept = Tables(output), {}
            tables = self._tables
        with tables.snapshot() as snapshot:
            desk = Desk(snapshot, self._places)
            with self._lock:
                if desk.config != self._config:
                    self._types = type_system(desk.config) if desk.config.is_typed else None
                    self._config, self._kept = desk.config, {}
                visit = Visit(snapshot, desk, self._types, self._kept, self._lock)
            yield visit

    def close(self) -> None:
        self._places.close()


class Visit:
    """One request's view of one build."""

    def __init__(
        self,
        tables: Snapshot,
        desk: Desk,
        types: TypeSystem | None,
        kept: dict[Hashable, _Kept],
        lock: threading.Lock,
    ) -> None:
        self.tables, self.desk, self.types, self._kept, self._lock = tables, desk, types, kept, lock
        self.config = desk.config
        self.is_unwanted: Callable[[], bool] = lambda: False

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each table's count of rows, in the order of the config."""
        return {name: len(self.tables[name]) for name in self.config.jobs if name in self.tables}

    @cached_property
    def references(self) -> ReferenceGraph:
        return ReferenceGraph(self.desk.build, self.types)

    def type_of(self, table: str) -> TableType | None:
        return self.types.tables.get(table) if self.types else None

    def keys(self, table: str) -> list[bytes]:
        return self.kept(table, "keys", self.tables[table].raw_keys)

    def scan(self, table: str) -> Iterator[tuple[bytes, bytes]]:
        """The encoded keys and packed values. Raises Unwanted."""
        rows = self.tables[table].raw()

        def next_batch() -> list[tuple[bytes, bytes]]:
            if self.is_unwanted():
                raise Unwanted
            return list(islice(rows, 1000))

        return chain.from_iterable(iter(next_batch, []))

    def kept(self, table: str, question: Hashable, work: Callable[[], Answer]) -> Answer:
        """The answer to a question about one table, worked out only if that has changed."""
        with self._lock:
            kept = self._kept.pop((table, question), _Kept())
            self._kept[table, question] = kept  # the most recently used go last
        with kept.lock:
            if not self._still_holds(table, kept):
                kept.answer = work()
                kept.build = self.tables.identity, self.tables.build
                self._forget_the_oldest()
            return kept.answer  # type: ignore[no-any-return]

    def _still_holds(self, table: str, kept: _Kept) -> bool:
        if kept.build is None or kept.build[0] != self.tables.identity:
            return False
        return table not in self.tables.changed_since(kept.build[1])

    def _forget_the_oldest(self) -> None:
        with self._lock:
            values = 0
            for count, (name, kept) in enumerate(reversed(list(self._kept.items()))):
                values += len(kept.answer) if isinstance(kept.answer, list) else 0
                if count > _ANSWERS_KEPT or (values > _VALUES_KEPT and count > 8):
                    del self._kept[name]
