"""Mends what killed processes leave in `lock.mdb`, where LMDB cannot.

LMDB starts that file afresh when nobody has the store open, so all this matters only beside a game.
Except on Windows, closing any handle on the file drops this process's locks on it.
"""

import os
import sys
from typing import BinaryIO

from fsmr.store.environment import LOCK_FILE, StoreError

_HEADER_BYTES = 192  # at most. The readers' slots fill the rest of the file
_SLOT_BYTES, _PID_OFFSET, _PID_BYTES = 64, 8 if sys.maxsize > 2**32 else 4, 4
_SEMAPHORE_PREFIX = b"/MDBw"


def free_dead_readers_slots(folder: str) -> None:
    """For a process that found every slot taken. Except on Windows, it must not have the store open."""
    has_room = False
    with open(os.path.join(folder, LOCK_FILE), "r+b", buffering=0) as file:
        for slot in range(file.seek(0, os.SEEK_END) - _SLOT_BYTES, _HEADER_BYTES - 1, -_SLOT_BYTES):
            file.seek(slot + _PID_OFFSET)
            pid = int.from_bytes(file.read(_PID_BYTES), sys.byteorder)
            if pid and _is_reading(file, pid):
                continue
            has_room = True
            if pid:
                file.seek(slot + _PID_OFFSET)
                file.write(bytes(_PID_BYTES))
            # One slot lets LMDB free the rest under its own lock, but on Windows it can miss the dead.
            if not pid or sys.platform != "win32":
                break
    if not has_room:
        raise StoreError(f"the store in {folder} has too many readers; close some programs or snapshots")


def _is_reading(file: BinaryIO, pid: int) -> bool:
    if sys.platform == "win32":
        import _winapi

        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError as error:
            return isinstance(error, PermissionError)
        try:
            return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(process)
    else:
        import fcntl

        try:  # each reader locks the byte at its process's number
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, pid)
        except OSError:
            return True
        return False


def free_the_write_lock(folder: str, lock_file: BinaryIO, builder_was_killed: bool) -> None:
    """On macOS the write lock is a semaphore, which stays taken when its holder is killed.

    For a builder that holds fsmr's own lock and has the store open, so that the name is current.
    """
    _, prefix, rest = lock_file.read(_HEADER_BYTES).partition(_SEMAPHORE_PREFIX)
    if not prefix:
        return
    import ctypes

    system = ctypes.CDLL(None)
    system.sem_open.restype = ctypes.c_ssize_t
    address = system.sem_open(prefix + rest.partition(b"\0")[0], 0)
    if address in (0, -1):
        return
    semaphore = ctypes.c_void_p(address)
    try:
        if system.sem_trywait(semaphore) != 0 and not builder_was_killed:
            raise StoreError(
                f"another program is writing to the store in {folder}, or was killed while it did; "
                "close every program that has the store open, and build again"
            )
        system.sem_post(semaphore)
    finally:
        system.sem_close(semaphore)
