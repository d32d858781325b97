"""Reads tables. This is all of fsmr that a game loads, and it needs only lmdb and msgpack."""

import os
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from itertools import islice
from time import monotonic
from typing import Any, Self

import lmdb
from msgpack import unpackb

from fsmr.store.environment import BOOKKEEPING, FORMAT, StoreError, View, connect, identity
from fsmr.store.keys import BadKey, Key, after_prefix, decode_key, encode_key
from fsmr.store.values import unpack

# How long a held table goes without checking whether its store was deleted and built again.
_RECHECK_SECONDS = 0.05


def open(folder: str | os.PathLike[str]) -> "Tables":
    """Open a store or an lmdb export."""
    return Tables(os.fspath(folder))


class _Reader(Mapping[str, "Table"]):
    """What the newest build and a snapshot have in common."""

    _view: View

    def _reach(self, name: str) -> tuple[View, Any]:
        """A view, and the handle of a database that it may have."""
        raise NotImplementedError

    def __getitem__(self, name: str) -> "Table":
        if not isinstance(name, str) or name.startswith(BOOKKEEPING) or not self._has(name):
            raise KeyError(name)
        return Table(self, name)

    def __iter__(self) -> Iterator[str]:
        view, _ = self._reach(BOOKKEEPING)
        return iter([name for name in _databases(view.begin()) if not name.startswith(BOOKKEEPING)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._view.end("the tables have been closed")

    @property
    def build(self) -> int:
        """The build's number. It rises with each build that changes a table; an export's is 0."""
        return int(self._entry(b"build", {"number": 0})["number"])

    @property
    def changed(self) -> set[str]:
        """The tables that this build changed, added or dropped."""
        entry = self._entry(b"build", {"tables": {}})
        return {name for name, number in entry["tables"].items() if number == entry["number"]}

    def changed_since(self, build: int) -> set[str]:
        """The tables that any build after number `build` changed, added or dropped."""
        entry = self._entry(b"build", {"tables": {}})
        # A number from the future means that the store was deleted and counts from 1 again.
        return {name for name, number in entry["tables"].items() if not number <= build <= entry["number"]}

    def database(self, name: str) -> "Table | None":
        """Any named database, bookkeeping included."""
        return Table(self, name) if self._has(name) else None

    def _has(self, name: str) -> bool:
        view, handle = self._reach(name)
        return handle is not None and view.begin().get(name.encode()) is not None

    def _entry(self, key: bytes, default: Any) -> Any:
        view, handle = self._reach(BOOKKEEPING)
        packed = handle and view.begin().get(key, None, handle)
        try:
            return unpack(packed) if packed else default
        except ValueError:
            return default  # damaged bookkeeping does not make the tables unreadable


class Tables(_Reader):
    """A store's tables by name. Each read sees the newest build."""

    def __init__(self, folder: str) -> None:
        self.folder = os.path.realpath(folder)
        self._view = connect(self.folder).newest()
        self._closed = False
        version = self._entry(b"format", FORMAT)
        if isinstance(version, int) and version > FORMAT:
            self.close()
            raise StoreError(f"the store in {folder} has format {version}; upgrade fsmr to read it")

    def snapshot(self) -> "Snapshot":
        """The newest build, unchanging until it is closed. The file grows while one is held."""
        while True:
            # A handle must be older than the transaction, and a build may add a table in between.
            view = self._reach(BOOKKEEPING)[0]
            assert view.connection
            handles = {name: view.connection.handle(name) for name in _databases(view.begin())}
            pinned = view.pinned()
            if all(handles.get(name) is not None for name in _databases(pinned.begin())):
                return Snapshot(pinned, handles)

    def close(self) -> None:
        self._closed = True
        super().close()

    def _reach(self, name: str) -> tuple[View, Any]:
        if self._closed:
            raise StoreError(f"the store in {self.folder} has been closed")
        connection = self._view.connection
        # While a deleted store has no successor, its last build is better than none.
        if connection is None or identity(self.folder) not in (None, connection.identity):
            self._view.end("the store was replaced")
            connection = connect(self.folder)
            self._view = connection.newest()
        return self._view, connection.handle(name)


class Snapshot(_Reader):
    """The tables of one build."""

    def __init__(self, view: View, handles: dict[str, Any]) -> None:
        self._view = view
        self._handles = handles

    def _reach(self, name: str) -> tuple[View, Any]:
        return self._view, self._handles.get(name)


class Table(Mapping[Key, Any]):
    """A read-only mapping in key order. One iteration sees one build."""

    def __init__(self, reader: _Reader, name: str) -> None:
        self.name = name
        self._reader = reader
        self._reconnect()

    def __getitem__(self, key: Any) -> Any:
        # A game's hot path, held to 1.5 times a raw get and unpack: no call is made that can be spared.
        if monotonic() > self._checked_until:
            self._reconnect()
        try:
            packed = self._view.begin().get(encode_key(key), None, self._handle)
        except BadKey:
            raise KeyError(key) from None
        except (lmdb.Error, StoreError):  # the table was dropped, or the view has ended
            packed = self._pin().begin().get(encode_key(key), None, self._handle)
        if packed is None:
            if self._view.begin().get(self.name.encode()) is None:
                raise self._dropped()
            raise KeyError(key)
        return unpackb(packed, strict_map_key=False)

    def __iter__(self) -> Iterator[Key]:
        return (decode_key(key) for key, _ in self.raw())

    def __len__(self) -> int:
        return int(self._pin().begin().stat(self._handle)["entries"])

    def __repr__(self) -> str:
        return f"<fsmr table {self.name!r}>"

    def items(self) -> ItemsView[Key, Any]:
        return _Items(self)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def prefix(self, prefix: Any) -> Iterator[tuple[Key, Any]]:
        """The rows whose keys start with these whole elements."""
        start = encode_key(prefix) if prefix not in ((), []) else b""
        return _decoded(self.raw(start, after_prefix(start)))

    def range(self, lo: Any = None, hi: Any = None) -> Iterator[tuple[Key, Any]]:
        """The rows from `lo` up to but not including `hi`. None leaves that end open."""
        return _decoded(
            self.raw(b"" if lo is None else encode_key(lo), None if hi is None else encode_key(hi))
        )

    @property
    def size(self) -> int:
        """The bytes that the table takes in the store."""
        return database_size(self._pin().begin().stat(self._handle))

    def raw(self, start: bytes = b"", stop: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        """Encoded keys and packed values, from `start` up to but not including `stop`."""
        return _scan(self._pin(), self._handle, start, stop)

    def _reconnect(self) -> None:
        view, handle = self._reader._reach(self.name)
        if handle is None:
            raise self._dropped()
        self._view, self._handle, self._checked_until = view, handle, monotonic() + _RECHECK_SECONDS

    def _pin(self) -> View:
        self._reconnect()
        view = self._view.pinned()
        if view.begin().get(self.name.encode()) is None:
            raise self._dropped()
        return view

    def _dropped(self) -> StoreError:
        return StoreError(f'a later build dropped the table "{self.name}"')


class _Items(ItemsView[Key, Any]):
    _mapping: Table

    def __iter__(self) -> Iterator[tuple[Key, Any]]:
        return self._mapping.range()


class _Values(ValuesView[Any]):
    _mapping: Table

    def __iter__(self) -> Iterator[Any]:
        return (unpack(packed) for _, packed in self._mapping.raw())


def database_size(stat: Mapping[str, Any]) -> int:
    return int(stat["psize"] * (stat["branch_pages"] + stat["leaf_pages"] + stat["overflow_pages"]))


def _databases(transaction: Any) -> list[str]:
    return [name.decode() for name in transaction.cursor().iternext(values=False)]


def _decoded(rows: Iterator[tuple[bytes, bytes]]) -> Iterator[tuple[Key, Any]]:
    return ((decode_key(key), unpack(packed)) for key, packed in rows)


def _scan(view: View, handle: Any, start: bytes, stop: bytes | None) -> Iterator[tuple[bytes, bytes]]:
    # No cursor is held across a yield, so that a forked child can let go of the environment.
    while batch := _batch(view.begin().cursor(handle), start):
        for row in batch:
            if stop is not None and row[0] >= stop:
                return
            yield row
        start = batch[-1][0] + b"\0"


def _batch(cursor: Any, start: bytes) -> list[tuple[bytes, bytes]]:
    return list(islice(cursor, 16)) if cursor.set_range(start) else []
