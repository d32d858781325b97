"""A table as a mapping, and how a store gives its rows."""

from abc import abstractmethod
from bisect import bisect_left
from collections.abc import Callable, ItemsView, Iterator, Mapping, ValuesView
from itertools import chain, islice
from time import monotonic
from typing import Any

import lmdb
from msgpack import unpackb

from fsmr.core.keys import BadKey, Key, after_prefix, decode_key, encode_key
from fsmr.core.values import unpack
from fsmr.store.connection import View
from fsmr.store.environment import StoreError

# How long a held table goes without checking whether its store was deleted and built again.
_RECHECK_SECONDS = 0.05
# How many are read at once. A new cursor for every few small rows would triple the time of a scan.
_FEW_ROWS, _MANY_ROWS, _SMALL_ROW_BYTES = 32, 256, 1024

Batch = list[tuple[bytes, bytes]]


class Table(Mapping[Key, Any]):
    """A read-only mapping in key order, from a store or a pack. One iteration sees one build.

    Each of those looks keys up in a subclass of its own, since a game's hot path cannot spare a call.
    """

    name: str

    def __repr__(self) -> str:
        return f"<fsmr table {self.name!r}>"

    def items(self) -> ItemsView[Key, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def prefix(self, prefix: Any) -> Iterator[tuple[Key, Any]]:
        """The rows whose keys start with these whole elements."""
        start = encode_key(prefix) if prefix not in ((), []) else b""
        return self._rows(start, after_prefix(start))

    def range(self, lo: Any = None, hi: Any = None) -> Iterator[tuple[Key, Any]]:
        """The rows from `lo` up to but not including `hi`. None leaves that end open."""
        return self._rows(b"" if lo is None else encode_key(lo), None if hi is None else encode_key(hi))

    @property
    @abstractmethod
    def size(self) -> int:
        """The bytes that the table takes in its file."""

    @abstractmethod
    def raw(self, start: bytes = b"", stop: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        """Encoded keys and packed values, from `start` up to but not including `stop`."""

    def raw_value(self, key: bytes) -> bytes | None:
        return next((value for _, value in self.raw(key, key + b"\0")), None)

    def raw_keys(self) -> list[bytes]:
        """All encoded keys at once, several times faster than `raw` gives them."""
        return list(map(encode_key, self))

    @abstractmethod
    def _rows(self, start: bytes, stop: bytes | None) -> Iterator[tuple[Key, Any]]:
        """As `raw`, but decoded."""

    def _values(self) -> Iterator[Any]:
        return (value for _, value in self.range())


class StoredTable(Table):
    def __init__(self, name: str, reach: Callable[[str], tuple[View, Any]]) -> None:
        """`reach` gives the view to read from now, and a database's handle in it or None."""
        self.name = name
        self._reach = reach
        self._reconnect()

    def __getitem__(self, key: Any) -> Any:
        # A game's hot path, held to 1.5 times a raw get and unpack: no call is made that can be spared.
        if monotonic() > self._checked_until:
            self._reconnect()
        try:
            packed = self._view.begin().get(encode_key(key), None, self._handle)
            if packed is None and self._view.begin().get(self.name.encode()) is None:
                raise self._dropped()
        except BadKey:
            raise KeyError(key) from None
        except (lmdb.Error, StoreError):  # the table was dropped, the file has grown, or the view has ended
            packed = self._read(lambda transaction, handle: transaction.get(encode_key(key), None, handle))
        if packed is None:
            raise KeyError(key)
        return unpackb(packed, strict_map_key=False)

    def __iter__(self) -> Iterator[Key]:
        return (decode_key(key) for key, _ in self.raw())

    def __len__(self) -> int:
        return int(self._stat()["entries"])

    @property
    def size(self) -> int:
        return database_size(self._stat())

    def raw(self, start: bytes = b"", stop: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        return chain.from_iterable(self._batches(start, stop))

    def raw_value(self, key: bytes) -> bytes | None:
        value: bytes | None = self._read(lambda transaction, handle: transaction.get(key, None, handle))
        return value

    def raw_keys(self) -> list[bytes]:
        return list(
            self._read(lambda transaction, handle: list(transaction.cursor(handle).iternext(values=False)))
        )

    def _rows(self, start: bytes, stop: bytes | None) -> Iterator[tuple[Key, Any]]:
        return ((decode_key(key), unpack(packed)) for key, packed in self.raw(start, stop))

    def _values(self) -> Iterator[Any]:
        return (unpack(packed) for _, packed in self.raw())

    def _batches(self, start: bytes, stop: bytes | None) -> Iterator[Batch]:
        return _scan(self._pin(), self.name, start, stop)

    def _reconnect(self) -> None:
        view, handle = self._reach(self.name)
        if handle is None:
            raise self._dropped()
        self._view, self._handle, self._checked_until = view, handle, monotonic() + _RECHECK_SECONDS

    def _pin(self) -> View:
        self._reconnect()
        view = self._view.pinned()
        if not view.has(self.name):
            raise self._dropped()
        return view

    def _read(self, look: Callable[[Any, Any], Any]) -> Any:
        view = self._view if self._view.is_pinned else self._pin()
        return view.read(lambda: look(view.begin(), view.handle(self.name)))

    def _stat(self) -> Any:
        return self._read(lambda transaction, handle: transaction.stat(handle))

    def _dropped(self) -> StoreError:
        return StoreError(f'a later build dropped the table "{self.name}"')


class _Items(ItemsView[Key, Any]):
    _mapping: Table

    def __iter__(self) -> Iterator[tuple[Key, Any]]:
        return self._mapping.range()


class _Values(ValuesView[Any]):
    _mapping: Table

    def __iter__(self) -> Iterator[Any]:
        return self._mapping._values()


def database_size(stat: Mapping[str, Any]) -> int:
    return int(stat["psize"] * (stat["branch_pages"] + stat["leaf_pages"] + stat["overflow_pages"]))


def _scan(view: View, name: str, start: bytes, stop: bytes | None) -> Iterator[Batch]:
    def next_batch() -> Batch:
        # No cursor is held across a yield, so that a forked child can let go of the environment.
        cursor = view.begin().cursor(view.handle(name))
        return list(islice(cursor, count)) if cursor.set_range(start) else []

    count = _FEW_ROWS
    while batch := view.read(next_batch):
        if stop is not None and batch[-1][0] >= stop:
            yield batch[: bisect_left(batch, (stop,))]
            return
        yield batch
        if batch[-1][0] < start:
            raise StoreError(f'the keys of the table "{name}" are out of order; run `fsmr build --force`')
        start = batch[-1][0] + b"\0"
        count = _MANY_ROWS if len(batch[-1][1]) < _SMALL_ROW_BYTES else _FEW_ROWS
