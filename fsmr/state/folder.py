"""fsmr's own folder inside the output: the builder's lock, scratch space, and the parse cache."""

import os
import sqlite3
import time
from collections.abc import Callable

import lmdb

from fsmr.runs.spill import SpillError
from fsmr.store.environment import BOOKKEEPING, StoreError
from fsmr.windows.file_calls import remove_folder

WRITE_ERRORS = (OSError, SpillError, lmdb.Error)


class OutputFolder:
    """Entering it waits for any other builder, and leaving it removes every spill file."""

    def __init__(self, path: str, notice: Callable[[str], None]) -> None:
        self.path, self._notice = path, notice
        self._ours = os.path.join(path, BOOKKEEPING)
        self._scratch = os.path.join(self._ours, "scratch")
        self.cache = os.path.join(self._ours, "cache")

    def __enter__(self) -> "OutputFolder":
        os.makedirs(self.cache, exist_ok=True)
        self._lock = self._wait_for_lock()
        self.was_killed = os.path.exists(self._scratch)  # said of the last builder
        remove_folder(self._scratch)
        return self

    def __exit__(self, kind: object, error: object, _: object) -> None:
        try:
            if isinstance(error, WRITE_ERRORS):  # the disk may be full, and the cache can be spared
                remove_folder(self.cache)
            remove_folder(self._scratch)
        finally:
            self._lock.close()

    def new_scratch(self) -> str:
        """A new name each time, so that a worker left over from a killed build can write nowhere."""
        path = os.path.join(self._scratch, os.urandom(8).hex())
        os.makedirs(path)
        return path

    def has_cache(self) -> bool:
        with os.scandir(self.cache) as entries:
            return any(entries)

    def _wait_for_lock(self) -> sqlite3.Connection:
        """SQLite's lock on an empty database works on every system, and ends with its process."""
        path = os.path.join(self._ours, "lock")
        has_waited = False
        while True:
            try:
                database = sqlite3.connect(path, timeout=0, isolation_level=None)
            except sqlite3.Error as error:
                raise StoreError(f"cannot open {path}: {error}") from None
            try:
                database.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
                return database
            except sqlite3.Error as error:
                database.close()
                if error.sqlite_errorcode == sqlite3.SQLITE_NOTADB:
                    os.truncate(path, 0)
                    continue
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise StoreError(f"cannot lock {path}: {error}") from None
            if not has_waited:
                self._notice(f"waiting for another build of {self.path} to finish")
            has_waited = True
            time.sleep(0.05)
