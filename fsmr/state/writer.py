"""The write transaction of one build. Readers see all of it or none."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import lmdb

from fsmr.store.environment import (
    BOOKKEEPING,
    DATA_FILE,
    EXPORT_SEAL,
    LOCK_FILE,
    MAX_DATABASES,
    SIZE_FILE,
    CutShort,
    StoreError,
    open_environment,
    recorded_size,
)
from fsmr.store.reader import database_size

_BATCH_BYTES = 16 << 20


class Writer:
    """A first build has no readers, so it keeps its memory flat by committing batches to a staging folder."""

    def __init__(self, output: str, staging: str, replace: bool = False) -> None:
        self._output, self._staging = output, staging
        self._handles: dict[str, Any] = {}
        self._unsaved = 0
        self.is_new = replace or not os.path.exists(os.path.join(output, DATA_FILE))
        is_marked = recorded_size(output) is not None
        if not self.is_new:
            try:
                self._begin(output)
            except (CutShort, lmdb.InvalidError, lmdb.VersionMismatchError) as error:
                raise Unusable(str(error)) if is_marked else self._not_ours() from None
            if not is_marked and not any(name.startswith(BOOKKEEPING) for name in self.names()):
                self.close()
                raise self._not_ours()
        else:
            self._begin(staging)

    def _begin(self, folder: str) -> None:
        self._env = open_environment(folder, max_dbs=MAX_DATABASES, sync=not self.is_new)
        self._env.reader_check()
        self._transaction = self._env.begin(write=True)

    def _not_ours(self) -> StoreError:
        what = (
            "an export"
            if os.path.exists(os.path.join(self._output, EXPORT_SEAL))
            else f"a {DATA_FILE} of another program's"
        )
        return StoreError(f"the output folder {self._output} holds {what}; choose another folder")

    @property
    def number(self) -> int:
        """LMDB's count of commits, as it will be after this one."""
        return int(self._transaction.id())

    def names(self) -> list[str]:
        return [name.decode() for name in self._transaction.cursor().iternext(values=False)]

    def has(self, name: str) -> bool:
        return name in self._handles or self._transaction.get(name.encode()) is not None

    def cursor(self, name: str) -> Any:
        """Good until the next `put`. Makes the database if there is none."""
        return self._transaction.cursor(self._handle(name))

    def get(self, name: str, key: bytes) -> bytes | None:
        return self._transaction.get(key, None, self._handle(name)) if self.has(name) else None

    def scan(self, name: str, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        if not self.has(name):
            return iter(())
        cursor = self.cursor(name)
        return iter(cursor if cursor.set_range(start) else ())

    def measure(self, name: str) -> tuple[int, int]:
        """A database's rows and bytes."""
        if not self.has(name):
            return 0, 0
        stat = self._transaction.stat(self._handle(name))
        return stat["entries"], database_size(stat)

    def put(self, name: str, keys: list[bytes], values: list[bytes], append: bool = False) -> None:
        given, written = self.cursor(name).putmulti(zip(keys, values, strict=True), append=append)
        assert given == written, "appending drops keys that are out of order"
        if self.is_new:
            self._unsaved += sum(map(len, values)) + sum(map(len, keys))
            if self._unsaved > _BATCH_BYTES:
                self._transaction.commit()
                self._transaction, self._unsaved = self._env.begin(write=True), 0

    def seal(self, name: str, key: bytes, value: bytes) -> None:
        """The last write. Unlike `put` it never commits a batch, so `number` stays true."""
        self.cursor(name).put(key, value)

    def delete(self, name: str, keys: Iterable[bytes]) -> list[bytes]:
        """Returns the keys that were there."""
        if not self.has(name):
            return []
        handle = self._handle(name)
        return [key for key in keys if self._transaction.delete(key, db=handle)]

    def drop(self, name: str) -> None:
        if self.has(name):
            self._transaction.drop(self._handle(name))
            del self._handles[name]

    def commit(self) -> None:
        self._transaction.commit()
        data = os.path.join(self._output, DATA_FILE)
        if self.is_new:
            self._env.sync(True)
            self._env.close()
            self._record_size(0)
            # Readers of a deleted store may still hold its lock file, which must not serve the new one.
            for stale in (data, os.path.join(self._output, LOCK_FILE)):
                with suppress(FileNotFoundError):
                    os.remove(stale)
            os.replace(os.path.join(self._staging, DATA_FILE), data)
        with suppress(OSError):  # the build has happened, even if the disk is full now
            self._record_size(os.path.getsize(data))

    def close(self) -> None:
        """Abandons whatever is not committed."""
        self._env.close()

    def _record_size(self, size: int) -> None:
        if size != recorded_size(self._output):
            draft = os.path.join(os.path.dirname(self._staging), "size")
            with open(draft, "w") as file:
                file.write(str(size))
            os.replace(draft, os.path.join(self._output, SIZE_FILE))

    def _handle(self, name: str) -> Any:
        if name not in self._handles:
            self._handles[name] = self._env.open_db(name.encode(), txn=self._transaction)
        return self._handles[name]


class Unusable(Exception):
    """fsmr's own data file is past repair, and a new one must take its place."""
