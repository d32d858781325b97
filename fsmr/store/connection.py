"""Shares a store's LMDB environment among the readers of one process.

LMDB's locks belong to a process, so it may open an environment only once. Readers share one
`Connection`; a builder `claim`s the store, which it can only do while there are no readers.
"""

import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any, TypeVar

import lmdb

from fsmr.store.environment import (
    DATA_FILE,
    DamagedStore,
    StoreError,
    free_dead_readers_slots,
    is_sealed_export,
    open_environment,
    small_map,
)

Result = TypeVar("Result")
FileId = tuple[int, int | str]
_TRIES = 4  # a builder may grow the file again while a reader catches up


def file_id(folder: str) -> FileId | None:
    """Tells data files apart as py-lmdb does: by inode, whatever they are called now."""
    path = os.path.join(folder, DATA_FILE)
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino or os.path.realpath(path)


class View:
    """A way to get a read transaction: a new one each time, or always the same."""

    def __init__(self, begin: Callable[[], Any], connection: "Connection") -> None:
        self.begin = begin
        self.connection: Connection | None = connection  # keeps it open
        self.is_pinned = False
        _views.add(self)

    def read(self, look: Callable[[], Result]) -> Result:
        """Calls `look`, again if the file has outgrown the map or dead readers hold every slot."""
        for _ in range(_TRIES):
            try:
                return look()
            except lmdb.Error as error:
                failure = error.with_traceback(None)
                self._open().recover()
        if isinstance(failure, lmdb.CorruptedError | lmdb.PageNotFoundError):
            raise DamagedStore(self._open().folder, "damaged")
        raise StoreError(f"cannot read the store in {self._open().folder}: {failure}")

    def handle(self, name: str) -> Any:
        """The database's handle, or None. Only transactions that begin later may use it."""
        return self.read(lambda: self._open().handle(name))

    def databases(self) -> list[str]:
        return self.read(lambda: [name.decode() for name in self.begin().cursor().iternext(values=False)])

    def has(self, name: str) -> bool:
        return self.read(lambda: self.begin().get(name.encode()) is not None)

    def pinned(self) -> "View":
        with _guard:
            view = View(self.begin, self._open())
            view.pin(self.read(lambda: self.begin()), self._open())
            return view

    def pin(self, transaction: Any, connection: "Connection") -> None:
        self.begin = repeat(transaction).__next__  # as a lambda would, but in C
        self.connection, self.is_pinned = connection, True

    def end(self, why: str) -> None:
        def refuse() -> Any:
            raise StoreError(why)

        self.begin, self.connection = refuse, None

    def _open(self) -> "Connection":
        if self.connection is None:
            self.begin()  # raises, and says why it ended
        assert self.connection
        return self.connection


class Connection:
    """One open environment. A store that is deleted and built again needs a new one."""

    def __init__(self, folder: str) -> None:
        self.folder, self.file_id = folder, file_id(folder)
        if self.file_id is None:
            raise StoreError(f"there is no store in {folder}; run `fsmr build` first")
        try:
            # Nothing writes to an export, so it needs no lock file and may sit in a read-only folder.
            lock = not is_sealed_export(folder)
            self.env = open_environment(folder, readonly=True, lock=lock, max_spare_txns=1)
        except (lmdb.Error, OSError) as error:
            raise StoreError(f"cannot open the store in {folder}: {error}") from None
        self._handles: dict[str, Any] = {}

    def newest(self) -> View:
        return View(self.env.begin, self)

    def handle(self, name: str) -> Any:
        with _guard:
            if name not in self._handles:
                try:
                    self._handles[name] = self.env.open_db(name.encode(), create=False)
                except (lmdb.NotFoundError, lmdb.BadValsizeError):
                    return None
            return self._handles[name]

    def recover(self) -> None:
        with _guard:
            try:
                self.env.reader_check()
                _ = self.env.begin(), self.env.begin()  # the first may be the spare one, which has a slot
            except lmdb.ReadersFullError:
                if sys.platform == "win32":
                    free_dead_readers_slots(self.folder)
            except lmdb.MapResizedError:
                self._map_again()
            except lmdb.Error:
                pass  # the caller's own attempt will report it

    def _map_again(self) -> None:
        """This ends every transaction, so snapshots and iterations go on in copies of their builds."""
        copies: dict[int, tuple[Any, Connection]] = {}
        try:
            for view in [view for view in _views if view.connection is self and view.is_pinned]:
                transaction = view.begin()
                if transaction.id() not in copies:
                    copies[transaction.id()] = self._copy(transaction)
                view.pin(*copies[transaction.id()])
            self.env.set_mapsize(small_map(self.folder))
        except (lmdb.Error, OSError) as error:
            raise StoreError(f"cannot follow the store in {self.folder} as it grows: {error}") from None

    def _copy(self, transaction: Any) -> tuple[Any, "Connection"]:
        import shutil
        import tempfile

        folder = tempfile.mkdtemp(prefix="fsmr-snapshot-")
        try:
            self.env.copy(folder, compact=True, txn=transaction)
            copy = Connection(folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        weakref.finalize(copy, _discard, copy.env, folder)
        for name in copy.newest().databases():
            copy.handle(name)
        return copy.env.begin(), copy


def _discard(env: lmdb.Environment, folder: str) -> None:
    import shutil

    env.close()
    shutil.rmtree(folder, ignore_errors=True)


# Per process by nature, as LMDB's rule is.
_guard = threading.Condition()
_connections: "weakref.WeakValueDictionary[FileId | None, Connection]" = weakref.WeakValueDictionary()
_views: "weakref.WeakSet[View]" = weakref.WeakSet()
_claimed: set[str] = set()
_held_over_fork: list[object] = []


def guard() -> threading.Condition:
    """Held while a connection is opened, mapped again or exchanged for another."""
    return _guard


def connect(folder: str) -> Connection:
    """This process's connection to the store that is in a folder now. It closes with its last holder."""
    folder = os.path.realpath(folder)
    with _guard:
        _guard.wait_for(lambda: folder not in _claimed)
        while (connection := _connections.get(file_id(folder))) is None:
            opened = Connection(folder)
            if opened.file_id == file_id(folder):
                _connections[opened.file_id] = opened
            else:  # replaced while it was being opened
                opened.env.close()
        connection.folder = folder  # it may have been renamed
        return connection


def disconnect(folder: str) -> None:
    """Ends this process's reads of a store, even unfinished iterations. Windows removes no open file."""
    with _guard:
        if connection := _connections.pop(file_id(folder), None):
            for view in [view for view in _views if view.connection is connection]:
                view.end("the tables have been closed")
            connection.env.close()


@contextmanager
def claim(folder: str) -> Iterator[bool]:
    """Keep this process's readers out of a folder. Yields False if it is already in use here."""
    folder = os.path.realpath(folder)
    with _guard:
        if free := file_id(folder) not in _connections and folder not in _claimed:
            _claimed.add(folder)
    try:
        yield free
    finally:
        if free:
            with _guard:
                _claimed.discard(folder)
                _guard.notify_all()


def _before_fork() -> None:
    # A child that lets go of an environment aborts its spare transaction, and so frees a reader
    # slot that is the parent's. Transactions in use are left alone, so use the spare one.
    for connection in _connections.values():
        with suppress(lmdb.Error):  # failing uses up the spare one too
            _held_over_fork.append(connection.env.begin())


def _forget_after_fork() -> None:
    global _guard
    _guard = threading.Condition()
    _claimed.clear()
    _held_over_fork.clear()
    inherited = list(_connections.values())
    for view in list(_views):
        view.end("a snapshot or an iteration cannot go on in a forked process")
    for connection in inherited:
        del connection.env
    _connections.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_held_over_fork.clear, after_in_child=_forget_after_fork
    )
