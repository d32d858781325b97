"""The parse cache: parsed files as msgpack, named by their content's digest and their loader.

It is one SQLite database, since making a file for each entry costs 7% of a build. Each entry has a
checksum, and any trouble with the database is a miss.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import msgpack
import xxhash

from fsmr.config.model import Loader

FILE = "parses.sqlite"
MAX_BYTES = 1 << 30
MAX_ENTRY_BYTES = 64 << 20
_MAX_BLOB_BYTES = 999_000_000  # just below SQLite's own limit
_BATCH_BYTES = 1 << 20
_PAGE_BYTES = 16 << 10
_WAIT_SECONDS = 5.0


def entry_name(digest: bytes, loader: Loader, engine: bytes) -> bytes:
    return xxhash.xxh3_128_digest(digest + engine + msgpack.packb(loader))


class Cache:
    """Other workers see what was kept once it is closed. It opens again by itself."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, FILE)
        self._connection: sqlite3.Connection | None = None
        self._unwritten: dict[bytes, bytes] = {}
        self._unwritten_bytes = 0
        self._is_locked = False  # by another program, which is waited for only once

    def fetch(self, name: bytes) -> bytes | None:
        if name in self._unwritten:
            return self._unwritten[name]
        if self._connection or (os.path.exists(self._path) and not self._is_locked):
            with self._tolerating():
                query = "SELECT checksum, packed FROM entries WHERE name = ?"
                for checksum, packed in self._database().execute(query, [name]).fetchall():
                    if isinstance(packed, bytes) and checksum == _checksum(name, packed):
                        return packed
        return None

    def keep(self, name: bytes, packed: bytes) -> None:
        if len(packed) <= _MAX_BLOB_BYTES and not self._is_locked:
            self._unwritten[name] = packed
            self._unwritten_bytes += len(packed)
        if self._unwritten_bytes > _BATCH_BYTES:
            self._write()

    def trim(self, outdated: Iterable[bytes], limit: int = MAX_BYTES) -> None:
        """Remove entries of files that have since changed and then, if over the limit, the oldest ones."""
        if not os.path.exists(self._path):
            return
        with self._tolerating():
            with self._database() as database:
                database.executemany("DELETE FROM entries WHERE name = ?", zip(outdated))
            if (size := os.path.getsize(self._path)) > limit:
                with database:
                    database.execute(
                        """DELETE FROM entries WHERE rowid IN (SELECT rowid FROM (
                            SELECT rowid, 1.0 * sum(length(packed)) OVER (ORDER BY rowid DESC)
                                / sum(length(packed)) OVER () AS share FROM entries
                        ) WHERE share > ?)""",
                        [0.75 * limit / size],
                    )

    def close(self) -> None:
        if self._unwritten:
            self._write()
        self._disconnect()

    def _write(self) -> None:
        rows = [(name, _checksum(name, packed), packed) for name, packed in self._unwritten.items()]
        self._unwritten, self._unwritten_bytes = {}, 0
        with self._tolerating(), self._database() as database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            # A mapper may call `file.read` from a thread of its own.
            self._connection = database = sqlite3.connect(
                self._path, timeout=_WAIT_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False
            )
            database.execute("PRAGMA synchronous = OFF")
            if database.execute("PRAGMA page_count").fetchall() == [(0,)]:
                database.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = FULL")
            database.execute("CREATE TABLE IF NOT EXISTS entries (name PRIMARY KEY, checksum, packed)")
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    @contextmanager
    def _tolerating(self) -> Iterator[None]:
        """Unless the database is only busy, it is damaged or the disk is full. Either way it can go."""
        try:
            yield
        except (sqlite3.Error, UnicodeDecodeError, OSError) as error:  # a message may quote damaged text
            self._disconnect()
            self._is_locked = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not self._is_locked:
                with suppress(OSError):
                    os.remove(self._path)


def _checksum(name: bytes, packed: bytes) -> bytes:
    return xxhash.xxh3_64_digest(packed, xxhash.xxh3_64_intdigest(name))
