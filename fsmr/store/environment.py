"""Opens a store's LMDB environment, and shares it among the readers of one process.

LMDB's locks belong to a process, so it may open an environment only once. Readers share one
`Connection`; a builder `claim`s the folder, which it can only do while there are no readers.
"""

import os
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import lmdb

FORMAT = 1
BOOKKEEPING = ".fsmr"  # the prefix of fsmr's own databases, and the name of its folder in the output
DATA_FILE, LOCK_FILE = "data.mdb", "lock.mdb"
EXPORT_SEAL = "export.seal"  # beside an export's data file: its format, size and CRC-32
SIZE_FILE = os.path.join(BOOKKEEPING, "size")  # the data file's size after the last build
MAX_TABLES = 1000
MAX_DATABASES = 8 * MAX_TABLES  # with their bookkeeping
# Only address space: the file grows inside it, so neither readers nor the builder ever remap.
MAP_SIZE = 1 << 40


class StoreError(Exception):
    """The store is missing, damaged or not fsmr's, or a table has gone from it."""


class CutShort(StoreError):
    """Reading on would crash the process."""


def open_environment(folder: str, **options: Any) -> lmdb.Environment:
    env = lmdb.open(
        os.fsencode(folder), map_size=MAP_SIZE, max_readers=1024, mode=0o777, lib_version=0, **options
    )
    if _is_cut_short(folder, env):
        env.close()
        raise CutShort(f"{os.path.join(folder, DATA_FILE)} is cut short; build or copy it again")
    return env


def recorded_size(folder: str) -> int | None:
    try:
        with open(os.path.join(folder, SIZE_FILE), "rb") as file:
            return int(file.read())
    except (OSError, ValueError):
        return None


def _is_cut_short(folder: str, env: lmdb.Environment) -> bool:
    needed = (env.info()["last_pgno"] + 1) * env.stat()["psize"]
    size = os.path.getsize(os.path.join(folder, DATA_FILE))
    # A healthy file may end before its last page, if that page is free. It never shrinks, though.
    recorded = recorded_size(folder)
    return size < (needed if recorded is None else min(needed, recorded))


def export_seal(folder: str) -> bytes:
    checksum = size = 0
    with open(os.path.join(folder, DATA_FILE), "rb") as file:
        while chunk := file.read(1 << 20):
            checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
    return f"fsmr-export {FORMAT} {size} {checksum:08x}\n".encode()


def identity(folder: str) -> tuple[int, int] | None:
    try:
        status = os.stat(os.path.join(folder, DATA_FILE))
    except OSError:
        return None
    return status.st_dev, status.st_ino


class View:
    """A way to get a read transaction: a new one each time, or always the same."""

    def __init__(self, begin: Callable[[], Any], connection: "Connection | None" = None) -> None:
        self.begin = begin
        self.connection = connection  # kept alive, so that the process knows that it is still open
        _views.add(self)

    def pinned(self) -> "View":
        transaction = self.begin()
        return View(repeat(transaction).__next__, self.connection)  # as a lambda would, but in C

    def end(self, why: str) -> None:
        def refuse() -> Any:
            raise StoreError(why)

        self.begin, self.connection = refuse, None


class Connection:
    """One open environment. A store that is deleted and built again needs a new one."""

    def __init__(self, folder: str) -> None:
        self.identity = identity(folder)
        if self.identity is None:
            raise StoreError(f"there is no store in {folder}; run `fsmr build` first")
        try:
            # Nothing writes to an export, so it needs no lock file and may sit in a read-only folder.
            lock = not self._is_sealed_export(folder)
            self.env = open_environment(
                folder, readonly=True, lock=lock, max_dbs=MAX_DATABASES, max_spare_txns=1
            )
        except (lmdb.Error, OSError) as error:
            raise StoreError(f"cannot open the store in {folder}: {error}") from None
        self.handles: dict[str, Any] = {}

    def newest(self) -> View:
        return View(self.env.begin, self)

    def handle(self, name: str) -> Any:
        """The database's handle, or None. Only transactions that begin later may use it."""
        with _guard:
            if name not in self.handles:
                try:
                    self.handles[name] = self.env.open_db(name.encode(), create=False)
                except (lmdb.NotFoundError, lmdb.BadValsizeError):
                    return None
            return self.handles[name]

    @staticmethod
    def _is_sealed_export(folder: str) -> bool:
        try:
            with open(os.path.join(folder, EXPORT_SEAL), "rb") as file:
                seal = file.read().split()
        except FileNotFoundError:
            return False
        if seal != export_seal(folder).split():
            raise StoreError(
                f"the export in {folder} is truncated, damaged or from a newer fsmr: "
                f"{DATA_FILE} does not match {EXPORT_SEAL}. Export or copy it again"
            )
        return True


# Per process by nature, as LMDB's rule is.
_guard = threading.Condition()
_connections: "weakref.WeakValueDictionary[str, Connection]" = weakref.WeakValueDictionary()
_views: "weakref.WeakSet[View]" = weakref.WeakSet()
_claimed: set[str] = set()
_held_over_fork: list[object] = []


def connect(folder: str) -> Connection:
    """This process's connection to a folder, given by its real path. It closes with its last holder."""
    with _guard:
        _guard.wait_for(lambda: folder not in _claimed)
        connection = _connections.get(folder)
        if connection is None or connection.identity != identity(folder):
            connection = _connections[folder] = Connection(folder)
        return connection


@contextmanager
def claim(folder: str) -> Iterator[bool]:
    """Keep this process's readers out of a folder. Yields False if it is already in use here."""
    folder = os.path.realpath(folder)
    with _guard:
        if free := folder not in _connections and folder not in _claimed:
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
    _held_over_fork.extend(connection.env.begin() for connection in _connections.values())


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
