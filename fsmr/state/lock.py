"""A lock between commands. SQLite's, on an empty database, works everywhere and ends with its process."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from fsmr.store.environment import StoreError


def wait_for_lock(path: str, on_wait: Callable[[], None]) -> sqlite3.Connection:
    """Closing the result lets go. Raises StoreError."""
    has_waited = False
    while (lock := _try_lock(path)) is None:
        if not has_waited:
            on_wait()
        has_waited = True
        time.sleep(0.05)
    return lock


@contextmanager
def passing_lock(path: str, on_wait: Callable[[], None]) -> Iterator[None]:
    """One whose file is there only while it is held, or if its holder was killed."""
    lock = wait_for_lock(path, on_wait)
    try:
        yield
    finally:
        if os.name == "nt":  # Windows removes no open file, and so spares one that the next holder has opened
            lock.close()
        with closing(lock), suppress(PermissionError, FileNotFoundError):
            os.remove(path)


def _try_lock(path: str) -> sqlite3.Connection | None:
    while True:
        before = _identity(path)
        try:
            database = sqlite3.connect(path, timeout=0, isolation_level=None)
        except sqlite3.Error as error:
            raise StoreError(f"cannot open {path}: {error}") from None
        try:
            database.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
            if before is not None and _identity(path) == before:  # its last holder may have removed it
                return database
            database.close()
        except sqlite3.Error as error:
            database.close()
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                return None
            if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                os.truncate(path, 0)
            elif os.path.exists(path) and _identity(path) == before:
                raise StoreError(f"cannot lock {path}: {error}") from None


def _identity(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None
