"""A small file in which a worker notes the call that it is in.

The host reads it to enforce `timeout`, and to name the input that killed a worker. It is mapped
into memory, so a note costs no system call and outlives any crash.
"""

import mmap
import os
import struct
from typing import NamedTuple

from fsmr.store.runs import SpillError

_HEAD = struct.Struct("<QdHH")
_IDLE = bytes(_HEAD.size)
_SIZE = 8192


class Call(NamedTuple):
    number: int
    timeout: float  # 0 for none
    job: str
    subject: bytes


class Status:
    def __init__(self) -> None:
        self._memory: mmap.mmap | bytearray = bytearray(_SIZE)
        self._calls = 0

    def attach(self, path: str | None) -> None:
        if isinstance(self._memory, mmap.mmap):
            self._memory.close()
        self._memory = bytearray(_SIZE)
        if path:
            try:
                # Not emptied first, or ext4 would flush it after each task.
                with open(path, "r+b" if os.path.exists(path) else "w+b") as file:
                    # Written, not sparse: on a full disk, touching an unbacked page would crash.
                    file.write(self._memory)
                    file.flush()
                    self._memory = mmap.mmap(file.fileno(), _SIZE)
            except OSError as error:
                raise SpillError(error.strerror) from None

    def enter(self, job: str, subject: bytes, timeout: float | None = None) -> None:
        self._calls += 1
        name = job.encode()
        note = _HEAD.pack(self._calls, timeout or 0, len(name), len(subject)) + name + subject
        self._memory[: len(note)] = note

    def leave(self) -> None:
        self._memory[: _HEAD.size] = _IDLE

    def call(self) -> Call | None:
        return _parse(bytes(self._memory))


def read_call(path: str) -> Call | None:
    try:
        with open(path, "rb") as file:
            return _parse(file.read())
    except (OSError, struct.error):
        return None


def _parse(note: bytes) -> Call | None:
    number, timeout, name_size, subject_size = _HEAD.unpack_from(note)
    name, rest = note[_HEAD.size :][:name_size], note[_HEAD.size + name_size :]
    return Call(number, timeout, name.decode(errors="replace"), rest[:subject_size]) if name else None
