"""The write transaction of one build. Readers see all of it or none."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import filterfalse
from threading import Thread
from typing import Any

import lmdb

from fsmr.platform.windows.file_calls import rename_over
from fsmr.state.transaction import Transaction
from fsmr.store import soundness
from fsmr.store.environment import (
    BOOKKEEPING,
    DATA_FILE,
    EXPORT_SEAL,
    LOCK_FILE,
    SIZE_FILE,
    DamagedStore,
    StoreError,
    open_environment,
    recorded_size,
)
from fsmr.store.soundness import CHECKSUM_KEY, checksum_of
from fsmr.store.table import database_size

_KEYS_NOTED = 3
_BATCH_BYTES = 8 << 20


class Writer:
    """A first build has no readers, so it keeps its memory flat by committing batches to a staging folder."""

    def __init__(
        self,
        output: str,
        staging: str,
        replace: bool = False,
        was_killed: bool = False,
        verify: bool = False,
        sync: bool = True,
    ) -> None:
        """Raises DamagedStore. `was_killed` is said of the last builder; `verify` checks the whole file."""
        self._output, self._staging, self._sync = output, staging, sync
        self._unsaved = 0
        self._flusher: Thread | None = None
        self.first_changes: dict[str, list[bytes]] = {}  # a few of the keys written or deleted in each table
        self.is_new = replace or not os.path.exists(os.path.join(output, DATA_FILE))
        os.makedirs(staging)
        if not self.is_new:
            if recorded_size(output) is None and not _has_bookkeeping(output):
                raise self._not_ours()
            soundness.check(output, even_if_untouched=verify or was_killed)
        folder = staging if self.is_new else output
        self._transaction = Transaction(folder, staging, sync=sync and not self.is_new, was_killed=was_killed)
        try:
            self._checksums = defaultdict(int, self._transaction.checksums())
        except BaseException:
            self._transaction.close()
            raise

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
        return int(self._transaction.lmdb.id())

    def names(self) -> list[str]:
        return [name.decode() for name in self._transaction.lmdb.cursor().iternext(values=False)]

    def has(self, name: str) -> bool:
        return self._transaction.has(name)

    def cursor(self, name: str) -> Any:
        """For reading, and good until the next write. Makes the database if there is none."""
        return self._transaction.cursor(name)

    def get(self, name: str, key: bytes) -> bytes | None:
        return self._transaction.get(name, key)

    def lacking(self, name: str, keys: list[bytes]) -> list[bytes]:
        """Those of the sorted keys that it does not have. No row is read."""
        if not self.has(name):
            return keys
        empty = [b""] * (b"" in keys[:1])  # which LMDB refuses to look for
        return [*empty, *filterfalse(self.cursor(name).set_key, keys[len(empty) :])]

    def scan(self, name: str, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Good until the next write."""
        if not self.has(name):
            return iter(())
        cursor = self.cursor(name)
        return iter(cursor if cursor.set_range(start) else ())

    def measure(self, name: str) -> tuple[int, int]:
        """A database's rows and bytes."""
        if not self.has(name):
            return 0, 0
        stat = self._transaction.stat(name)
        return stat["entries"], database_size(stat)

    def put(self, name: str, keys: list[bytes], values: list[bytes], append: bool = False) -> None:
        old: Iterable[tuple[bytes, bytes]] = ()
        if name != BOOKKEEPING and not append:
            rows = dict(zip(keys, values, strict=True))
            keys, values = list(rows), list(rows.values())
            old = self.cursor(name).getmulti(keys)
        self.replace(name, keys, values, old, append)

    def replace(
        self,
        name: str,
        keys: list[bytes],
        values: list[bytes],
        old: Iterable[tuple[bytes, bytes]],
        append: bool = False,
    ) -> None:
        """As `put`, for distinct keys whose `old` rows have been read."""
        if name != BOOKKEEPING:
            self._checksums[name] += checksum_of(zip(keys, values, strict=True)) - checksum_of(old)
        self._transaction.put(name, keys, values, append)
        self._note(name, keys)
        if self.is_new:
            self._unsaved += sum(map(len, values)) + sum(map(len, keys))
            if self._unsaved > _BATCH_BYTES:
                self._transaction.commit()
                self._transaction.begin()
                self._unsaved = 0
                self._start_flushing()

    def _start_flushing(self) -> None:
        """The disk works meanwhile, so the commit has little left to wait for."""

        def flush() -> None:
            # A file of its own, so that the commit's sync still hears of any error.
            with suppress(OSError), open(os.path.join(self._staging, DATA_FILE), "r+b") as file:
                os.fsync(file.fileno())

        if self._sync and not (self._flusher and self._flusher.is_alive()):
            self._flusher = Thread(target=flush)
            self._flusher.start()

    def _close_transaction(self) -> None:
        if self._flusher:
            self._flusher.join()
        self._transaction.close()

    def seal(self, key: bytes, value: bytes) -> None:
        """A last write to `.fsmr`. Unlike `put` it never commits a batch, so `number` stays true."""
        self._transaction.put(BOOKKEEPING, [key], [value], False)

    def delete(self, name: str, keys: Iterable[bytes]) -> list[bytes]:
        """Returns the keys that were there."""
        if not self.has(name):
            return []
        get, found = self.cursor(name).get, []
        for key in dict.fromkeys(keys):
            if (value := get(key)) is not None:
                self._checksums[name] -= checksum_of([(key, value)])
                found.append(key)
        self._transaction.delete(name, found)
        self._note(name, found)
        return found

    def drop(self, name: str) -> None:
        if self.has(name):
            self._checksums.pop(name, None)
            self._transaction.drop(name)

    def commit(self) -> None:
        self.seal(CHECKSUM_KEY, soundness.encode_checksums(self.number, self._checksums))
        self._transaction.commit()
        data = os.path.join(self._output, DATA_FILE)
        if self.is_new:
            if self._sync:
                self._transaction.sync()
            self._close_transaction()
            self._record_size(0)
            # Readers of a deleted store may still hold its lock file, which must not serve the new one.
            for stale in (data, os.path.join(self._output, LOCK_FILE)):
                with suppress(FileNotFoundError):
                    os.remove(stale)
            rename_over(os.path.join(self._staging, DATA_FILE), data)
            soundness.vouch_for(self._output)
        with suppress(OSError):  # the build has happened, even if the disk is full now
            self._record_size(os.path.getsize(data))

    def close(self) -> None:
        """Abandons whatever is not committed."""
        self._close_transaction()
        if not self.is_new:
            soundness.vouch_for(self._output)

    def _note(self, name: str, keys: list[bytes]) -> None:
        if keys and not name.startswith(BOOKKEEPING):
            noted = self.first_changes.get(name, [])
            self.first_changes[name] = sorted({*noted, *keys[:_KEYS_NOTED]})[:_KEYS_NOTED]

    def _record_size(self, size: int) -> None:
        if size != recorded_size(self._output):
            draft = os.path.join(os.path.dirname(self._staging), "size")
            with open(draft, "w") as file:
                file.write(str(size))
            rename_over(draft, os.path.join(self._output, SIZE_FILE))


def _has_bookkeeping(folder: str) -> bool:
    """Only reads, so that another program's database stays as it is."""
    try:
        with open_environment(folder, readonly=True, lock=False) as env, env.begin() as transaction:
            cursor, prefix = transaction.cursor(), BOOKKEEPING.encode()
            return bool(cursor.set_range(prefix) and cursor.key().startswith(prefix))
    except (DamagedStore, lmdb.Error):
        return False
