"""Sorted runs of entries: their blocks, the spill files that hold them, and their merging.

An entry is (key, origin, number, value): the encoded key, the input that emitted it, its place in
that input's output, and the packed value. Entries sort as plain tuples, in exactly the order that
reducers see, so no step has to know how work was divided. A block is a few hundred sorted entries,
as spill files and ledgers hold them.
"""

import heapq
import os
import struct
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import BinaryIO, NamedTuple

import msgpack
import xxhash

Entry = tuple[bytes, bytes, int, bytes]

# Small, because a merge holds a block of every run. A ledger's are smaller still.
BLOCK_BYTES = 48 << 10
BLOCK_ENTRIES = 256
ENTRY_OVERHEAD = 200  # what Python's objects add to an entry in memory

HEADER = struct.Struct("<IQQ")  # the sizes of the head and the body, and the body's checksum

_BLOCKS_PER_MARK = 4
_WRITE_BYTES = 256 << 10

CHUNK_BYTES = 1 << 20
_KEY = itemgetter(0)

Sieve = Callable[[list[Entry]], list[Entry]]


class Damaged(Exception):
    """Bookkeeping does not hold what fsmr wrote."""


class Head(NamedTuple):
    first: tuple[bytes, bytes, int]  # no entry of the block is below this
    last_key: bytes


def encode_block(entries: Sequence[Entry], with_values: bool = True) -> bytes:
    import ormsgpack  # faster than msgpack, but slow to import, and only workers encode

    keys, origins, numbers, values = zip(*entries, strict=True)
    distinct = {origin: index for index, origin in enumerate(dict.fromkeys(origins))}
    columns = keys, list(distinct), list(map(distinct.__getitem__, origins)), numbers
    head = ormsgpack.packb((entries[0][:3], keys[-1]))
    body = ormsgpack.packb((*columns, values if with_values else None))
    return b"".join((HEADER.pack(len(head), len(body), xxhash.xxh3_64_intdigest(body)), head, body))


def head_of(block: bytes) -> Head:
    try:
        size = HEADER.unpack_from(block)[0]
        return Head(*msgpack.unpackb(block[HEADER.size : HEADER.size + size], use_list=False))
    except (struct.error, ValueError, TypeError):
        raise Damaged from None


def decode_block(block: bytes) -> list[Entry]:
    size, _, checksum = HEADER.unpack_from(block.ljust(HEADER.size))
    body = memoryview(block)[HEADER.size + size :]
    if xxhash.xxh3_64_intdigest(body) != checksum:
        raise Damaged
    keys, distinct, indexes, numbers, values = msgpack.unpackb(body, use_list=False)
    origins = map(distinct.__getitem__, indexes)
    return list(zip(keys, origins, numbers, values or (b"",) * len(keys), strict=True))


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
        blocks, stop = [], min(offset + BLOCK_BYTES // 2, run.end)
        # Opened anew for every few blocks, so that no number of runs can reach the open-file limit.
        with open(run.file, "rb", buffering=0) as file:
            while offset < stop:
                file.seek(offset)
                head_size, body_size, _ = HEADER.unpack(file.read(HEADER.size))
                file.seek(offset)
                blocks.append(file.read(HEADER.size + head_size + body_size))
                offset += len(blocks[-1])
        yield from blocks


def merge(
    runs: Iterable[tuple[Run, Sieve | None]], low: bytes = b"", high: bytes | None = None
) -> Iterator[list[Entry]]:
    """The entries with keys in [low, high), in order, in chunks. A run's sieve may drop some of them.

    Whole blocks are sorted, which Python does in C, and not each entry put on a heap. They are taken in
    the order of their first entries, so whatever is below the next block's first entry is complete.
    What stays behind is at most one block of each run.
    """
    pool: list[Entry] = []
    added = added_entries = 0

    def complete(below: tuple[bytes, bytes, int] | None) -> Iterator[list[Entry]]:
        pool.sort()
        end = len(pool) if below is None else bisect_left(pool, below)
        step = max(1, added_entries * CHUNK_BYTES // max(added, 1))
        yield from (pool[start : min(start + step, end)] for start in range(0, end, step))
        del pool[:end]

    for first, block, sieve in heapq.merge(*(_blocks(*run, low) for run in runs), key=_KEY):
        if high is not None and first[0] >= high:
            break
        # Waiting until the pool has grown by half keeps the total cost of sorting it again linear.
        if added >= CHUNK_BYTES and 3 * added_entries >= len(pool):
            yield from complete(first)
            added = added_entries = 0
        entries = decode_block(block)
        added += len(block) + ENTRY_OVERHEAD * len(entries)
        added_entries += len(entries)
        if entries[0][0] < low or (high is not None and entries[-1][0] >= high):
            end = len(entries) if high is None else bisect_left(entries, (high,))
            entries = entries[bisect_left(entries, (low,)) : end]
        pool += sieve(entries) if sieve else entries
    yield from complete(None)


def _blocks(
    run: Run, sieve: Sieve | None, low: bytes
) -> Iterator[tuple[tuple[bytes, bytes, int], bytes, Sieve | None]]:
    for block in read_blocks(run):
        head = head_of(block)
        if head.last_key >= low:
            yield head.first, block, sieve


class HugeKey(NamedTuple):
    """A key with more entries than are held at once. Its chunks must be used up before going on."""

    key: bytes
    chunks: Iterator[list[Entry]]


def whole_keys(chunks: Iterator[list[Entry]]) -> Iterator[list[Entry] | HugeKey]:
    """Cut chunks anew, so that each holds all the entries of its keys."""
    held: list[Entry] = next(chunks, [])

    def rest_of(key: bytes) -> Iterator[list[Entry]]:
        nonlocal held
        while held and held[0][0] == key:
            end = bisect_left(held, (key + b"\0",))
            chunk, held = held[:end], held[end:] or next(chunks, [])
            yield chunk

    while held:
        more = next(chunks, [])
        key = held[-1][0]
        if not more or more[0][0] != key:
            yield held
            held = more
        elif held[0][0] != key:
            start = bisect_left(held, (key,))
            yield held[:start]
            held = held[start:] + more
        else:
            held += more
            yield HugeKey(key, rest_of(key))
