"""Merges runs by sorting whole blocks, which Python does in C, not with a heap step for each entry."""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

from fsmr.runs.blocks import ENTRY_OVERHEAD, Entry, decode_block, head_of
from fsmr.runs.spill import Run, read_blocks

CHUNK_BYTES = 1 << 20
_KEY = itemgetter(0)

Sieve = Callable[[list[Entry]], list[Entry]]


def merge(
    runs: Iterable[tuple[Run, Sieve | None]], low: bytes = b"", high: bytes | None = None
) -> Iterator[list[Entry]]:
    """The entries with keys in [low, high), in order, in chunks. A run's sieve may drop some of them.

    Blocks are taken in the order of their first entries, so whatever is below the next block's
    first entry is complete. What stays behind is at most one block of each run.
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
