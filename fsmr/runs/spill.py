"""Writes sorted runs to spill files, and reads them back block by block."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import BinaryIO, NamedTuple

from fsmr.runs.blocks import BLOCK_BYTES, BLOCK_ENTRIES, HEADER, Entry, encode_block, head_of

_BLOCKS_PER_MARK = 16
_WRITE_BYTES = 256 << 10
READ_AHEAD_BYTES = 4 * BLOCK_BYTES


class SpillError(Exception):
    """A spill file could not be written. Not an OSError, so that it is never blamed on a plugin."""


class Run(NamedTuple):
    """A stretch of a spill file. Its marks, the first key and offset of some blocks, let ranges be cut."""

    file: str
    start: int
    end: int
    mark_keys: Sequence[bytes] = ()
    mark_offsets: Sequence[int] = ()

    def between(self, low: bytes, high: bytes | None) -> "Run":
        """The part that may hold keys from `low` up to but not including `high`."""
        first = max(bisect_left(self.mark_keys, low) - 1, 0)
        last = len(self.mark_keys) if high is None else bisect_left(self.mark_keys, high)
        offsets = [*self.mark_offsets, self.end]
        return Run(self.file, offsets[first], offsets[last])


class Spill:
    """One new file in the scratch folder, made on the first write."""

    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, f"{os.urandom(8).hex()}.spill")
        self.size = 0
        self._file: BinaryIO | None = None

    def __enter__(self) -> "Spill":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._file:
                self._file.close()
        except OSError as error:
            raise SpillError(error.strerror) from None

    def write(self, data: bytes) -> None:
        try:
            self._file = self._file or open(self.path, "xb", _WRITE_BYTES)  # noqa: SIM115
            self.size += self._file.write(data)
        except OSError as error:
            raise SpillError(error.strerror) from None

    def write_run(self, blocks: Iterable[bytes]) -> Run:
        start, keys, offsets = self.size, [], []
        for number, block in enumerate(blocks):
            if number % _BLOCKS_PER_MARK == 0:
                keys.append(head_of(block).first[0])
                offsets.append(self.size)
            self.write(block)
        return Run(self.path, start, self.size, keys, offsets)


def into_blocks(entries: list[Entry]) -> Iterator[bytes]:
    """Encode sorted entries."""
    start, step = 0, BLOCK_ENTRIES
    while start < len(entries):
        # Sorted entries lie all over memory, so a block is measured only just before it is packed.
        block = entries[start : start + step]
        size = sum(map(len, map(itemgetter(3), block)))
        step = max(1, min(BLOCK_ENTRIES, len(block) * BLOCK_BYTES // (size + 1)))
        if size <= 2 * BLOCK_BYTES or len(block) == 1:
            yield encode_block(block)
            start += len(block)


def read_blocks(run: Run) -> Iterator[bytes]:
    offset = run.start
    while offset < run.end:
        blocks, stop = [], min(offset + READ_AHEAD_BYTES, run.end)
        # Opened anew for every few blocks, so that no number of runs can reach the open-file limit.
        with open(run.file, "rb", buffering=0) as file:
            file.seek(offset)
            while offset < stop:
                header = file.read(HEADER.size)
                head_size, body_size, _ = HEADER.unpack(header)
                blocks.append(header + file.read(head_size + body_size))
                offset += len(blocks[-1])
        yield from blocks
