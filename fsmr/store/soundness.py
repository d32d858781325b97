"""Finds damage in a data file before LMDB trips over it.

LMDB trusts its file: a bad page can end the process, and a bad row is read like any other. So a
store keeps a checksum of all its rows, and the builder notes the file's stamp as it leaves. A file
with another stamp, because it was copied or written to, is checked from end to end.
"""

import os
import struct
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

import lmdb
from xxhash import xxh3_64_intdigest

from fsmr.store.environment import BOOKKEEPING, DATA_FILE, DamagedStore, StoreError, open_environment

CHECKSUM_KEY = b"checksum"
_CHECKSUM = struct.Struct("<QQ")  # LMDB's count of commits when it was written, and the sum
_STAMP_FILE = os.path.join(BOOKKEEPING, "stamp")


def checksum_of(keys_and_values: Iterable[bytes]) -> int:
    """A sum, so that a build adds and subtracts only the rows that it changes."""
    return sum(map(xxh3_64_intdigest, keys_and_values))


def encode_checksum(commit: int, checksum: int) -> bytes:
    return _CHECKSUM.pack(commit, checksum % 2**64)


def recorded_checksum(env: lmdb.Environment, transaction: Any, commit: int) -> int | None:
    """None if there is none, or another program has committed since."""
    if transaction.get(BOOKKEEPING.encode()) is None:
        return None
    record = transaction.get(CHECKSUM_KEY, b"", env.open_db(BOOKKEEPING.encode(), transaction, create=False))
    written_at, checksum = _CHECKSUM.unpack(record) if len(record) == _CHECKSUM.size else (None, None)
    return checksum if written_at == commit else None


def measured_checksum(env: lmdb.Environment, transaction: Any) -> int:
    total = 0
    for name in set(transaction.cursor().iternext(values=False)) - {BOOKKEEPING.encode()}:
        with suppress(lmdb.IncompatibleError):  # a row that another program put among the names
            rows = transaction.cursor(env.open_db(name, transaction, create=False))
            total += checksum_of(chain.from_iterable(rows))
    return total % 2**64


def check(folder: str, even_if_untouched: bool = False) -> None:
    """Raises DamagedStore. This process must not have the store open."""
    stamp = _stamp(folder)
    if stamp == _noted_stamp(folder) and not even_if_untouched:
        return
    if _is_sound(folder):
        _note_stamp(folder, stamp)
    elif _stamp(folder) == stamp:  # or else a builder is at work, and has made its own check
        _note_stamp(folder, b"")
        raise DamagedStore(folder, "damaged")


def vouch_for(folder: str) -> None:
    """For the builder, which checked the file and has been its only writer since."""
    with suppress(OSError):
        _note_stamp(folder, _stamp(folder))


def _is_sound(folder: str) -> bool:
    from lmdb.verify import VerifyError, verify  # reads the pages itself, so that none can crash it

    try:
        if verify(folder):  # type: ignore[no-untyped-call]
            return False
    except (VerifyError, struct.error, ValueError, IndexError, OverflowError, MemoryError, RecursionError):
        return False
    try:
        with open_environment(folder, readonly=True) as env, env.begin() as transaction:
            for name in transaction.cursor().iternext(values=False):
                name.decode()
            recorded = recorded_checksum(env, transaction, transaction.id())
            return recorded is None or recorded == measured_checksum(env, transaction)
    except (*DAMAGE_ERRORS, UnicodeDecodeError):
        return False
    except lmdb.Error as error:
        raise StoreError(f"cannot open the store in {folder}: {error}") from None


# What LMDB raises for damage that it notices itself.
DAMAGE_ERRORS = (
    lmdb.CorruptedError,
    lmdb.PageNotFoundError,
    lmdb.InvalidError,
    lmdb.VersionMismatchError,
    lmdb.IncompatibleError,
)


def _stamp(folder: str) -> bytes:
    status = os.stat(os.path.join(folder, DATA_FILE))
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}".encode()


def _noted_stamp(folder: str) -> bytes | None:
    try:
        with open(os.path.join(folder, _STAMP_FILE), "rb") as file:
            return file.read().rstrip()
    except OSError:
        return None


def _note_stamp(folder: str, stamp: bytes) -> None:
    """A note that is lost or torn costs one more check."""
    if stamp != _noted_stamp(folder):
        with suppress(OSError):
            # Overwritten in place: ext4 flushes a file that was emptied first, which a save would wait for.
            descriptor = os.open(os.path.join(folder, _STAMP_FILE), os.O_WRONLY | os.O_CREAT, 0o666)
            with open(descriptor, "wb") as file:
                file.write(stamp.ljust(128))
