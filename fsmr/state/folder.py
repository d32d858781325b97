"""fsmr's own folder inside the output: the lock, scratch space, and the parse cache."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

import lmdb

from fsmr.platform.windows.file_calls import remove_folder
from fsmr.state.idle_note import is_being_written
from fsmr.state.lock import wait_for_lock
from fsmr.store.environment import BOOKKEEPING, JOURNAL_FILE
from fsmr.store.runs import SpillError

WRITE_ERRORS = (OSError, SpillError, lmdb.Error)


class OutputFolder:
    """One command's use of an output. Its first build takes the lock, which is held until this is left.

    So whatever the command reads in between is of its own build.
    """

    is_private = False  # nobody else reads it, and it ends with this process

    def __init__(self, path: str, notice: Callable[[str], None]) -> None:
        self.path, self.notice = path, notice
        self._ours = os.path.join(path, BOOKKEEPING)
        self._scratch = os.path.join(self._ours, "scratch")  # only a killed command leaves it behind
        self._spills = os.path.join(self._scratch, "build")
        self.cache = os.path.join(self._ours, "cache")
        self._written = os.path.join(self._ours, "written")
        self._lock: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._lock:
            try:
                remove_folder(self._scratch)
            finally:
                self._lock.close()

    def lock(self) -> None:
        """Waits for any other command, and mends what a killed one left."""
        os.makedirs(self.cache, exist_ok=True)
        if not self._lock:
            waiting = f"waiting for another build of {self.path} to finish"
            self._lock = wait_for_lock(os.path.join(self._ours, "lock"), lambda: self.notice(waiting))
            self.was_killed = os.path.exists(self._scratch)  # said of the last holder
            remove_folder(self._scratch)
            if os.path.exists(os.path.join(self.path, JOURNAL_FILE)):
                from fsmr.state.journal import Journal

                Journal(self.path, JOURNAL_FILE).mend(self.notice)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Takes the lock. Its end removes all spill files."""
        self.lock()
        try:
            yield
        except WRITE_ERRORS:  # the disk may be full, and the cache can be spared
            remove_folder(self.cache)
            raise
        finally:
            remove_folder(self._spills)

    def new_scratch(self) -> str:
        """A new name each time, so that a worker left over from a killed build can write nowhere."""
        path = os.path.join(self._spills, os.urandom(8).hex())
        os.makedirs(path)
        return path

    def has_cache(self) -> bool:
        with os.scandir(self.cache) as entries:
            return any(entries)

    def note_write(self) -> None:
        """Before the project's files are written, under the lock."""
        with open(self._written, "wb") as file:
            file.write(os.urandom(8))

    def last_write(self) -> bytes:
        """It differs after each write, of which a watcher may so far have heard only a part."""
        with suppress(FileNotFoundError), open(self._written, "rb") as file:
            return file.read()
        return b""


def finish_writing(project: str, notice: Callable[[str], None]) -> bool:
    """Before the project in this folder is read: wait for a writer, or mend a killed one's work.

    Returns whether there was any. Raises StoreError.
    """
    if not is_being_written(project):
        return False
    from fsmr.state.journal import projects_journal

    with projects_journal(project, notice):
        return True
