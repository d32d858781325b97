"""Writes a job's rows to its table, leaving alone those whose bytes are the same."""

import sys
from collections.abc import Iterable
from itertools import compress, islice, takewhile
from operator import itemgetter, ne

from fsmr.report import RowChange
from fsmr.state.writer import Writer

# Past this many changed keys, later stages start over instead of being told which.
MAX_NAMED_KEYS = 500_000
# So much of a table is remembered as it was, to show what a build changed.
_ROWS_KEPT, _BYTES_KEPT = 200, 1 << 20
_KEY, _VALUE = itemgetter(0), itemgetter(1)


class TableUpdate:
    """`replaces_all` means that the rows to come, in key order, are the whole table."""

    def __init__(
        self, writer: Writer, table: str, replaces_all: bool, is_needed: bool, lists_all: bool = False
    ) -> None:
        self._writer, self._table, self._replaces_all = writer, table, replaces_all
        self.is_new = not writer.has(table)
        self._is_empty = writer.measure(table)[0] == 0
        self._next = b""  # old rows below this have been dealt with
        self.count = 0
        self._rows_before = writer.measure(table)[0]
        self._deleted = 0
        self.lost: set[bytes] = set()  # those of `keys` that were deleted
        self.keys: set[bytes] | None = set() if is_needed and not self.is_new else None
        self._old: dict[bytes, bytes | None] = {}
        self._room = 0 if self.is_new else sys.maxsize if lists_all else _BYTES_KEPT
        self._most_rows = sys.maxsize if lists_all else _ROWS_KEPT
        writer.cursor(table)

    def start_over(self) -> None:
        """The rows to come are the whole table after all, whatever has been written so far."""
        self._replaces_all, self._next = True, b""
        self._is_empty = self._writer.measure(self._table)[0] == 0
        if self.is_new:
            self._writer.drop(self._table)
            self._writer.cursor(self._table)
            self._is_empty, self.count = True, 0

    def write(self, keys: list[bytes], values: list[bytes], deleted: list[bytes]) -> None:
        writer, table = self._writer, self._table
        if self._is_empty:
            self._keep_old(keys)
            writer.put(table, keys, values, append=True)
            self._changed(keys)
            return
        old: list[tuple[bytes, bytes]] = []
        if self._replaces_all and keys:
            start, self._next = self._next, keys[-1] + b"\0"
            if list(map(_KEY, old := list(islice(writer.scan(table, start), len(keys))))) != keys:
                self._delete_others(start, self._next, set(keys))
                old = []
        old_values = list(map(_VALUE, old) if old else map(writer.cursor(table).get, keys))
        if old_values != values:
            differs = list(map(ne, old_values, values))
            keys, values, old_values = (list(compress(each, differs)) for each in (keys, values, old_values))
            self._keep_old(keys)
            writer.replace(table, keys, values, filter(_VALUE, zip(keys, old_values, strict=True)))
            self._changed(keys)
        self._delete(deleted)

    def finish(self) -> None:
        if self._replaces_all and not self._is_empty:
            self._delete_others(self._next, b"\xff", set())

    def _delete_others(self, start: bytes, stop: bytes, kept: set[bytes]) -> None:
        while True:
            old = takewhile(lambda key: key < stop, (key for key, _ in self._writer.scan(self._table, start)))
            if not (keys := list(islice(old, 10_000))):
                return
            self._delete([key for key in keys if key not in kept])
            start = keys[-1] + b"\0"

    @property
    def has_new_keys(self) -> bool:
        """Whether the set of keys has changed, and not only some rows."""
        return bool(self._deleted) or self._writer.measure(self._table)[0] != self._rows_before

    def changes(self) -> list[RowChange]:
        """The first of the rows that changed, or with `lists_all` all of them."""
        rows = (RowChange(key, old, self._writer.get(self._table, key)) for key, old in self._old.items())
        return sorted(row for row in rows if row.old != row.new)

    def _keep_old(self, keys: Iterable[bytes]) -> None:
        for key in keys:
            if self._room <= 0 or len(self._old) >= self._most_rows:
                return
            self._room -= len(self._old.setdefault(key, self._writer.get(self._table, key)) or b"")

    def _delete(self, keys: list[bytes]) -> None:
        self._keep_old(keys)
        self._changed(deleted := self._writer.delete(self._table, keys))
        self._deleted += len(deleted)
        if self.keys is not None:
            self.lost.update(deleted)

    def _changed(self, keys: list[bytes]) -> None:
        self.count += len(keys)
        if self.count > MAX_NAMED_KEYS:
            self.keys = None
        elif self.keys is not None:
            self.keys.update(keys)
