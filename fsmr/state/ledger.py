"""A ledger holds a job's entries in sorted blocks, so that a build takes out only the keys it touches.

A block is named by its last key, so one seek finds the block that holds a key or would hold it.
No key is split between blocks, except a huge one, which has numbered blocks to itself.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from fsmr.store.runs import Entry, decode_block

if TYPE_CHECKING:
    from fsmr.state.writer import Writer

_SUFFIX = 5
_KEPT_BLOCKS = 64  # a string table is read in one place for each of its languages


def block_name(last_key: bytes, number: int = 0) -> bytes:
    return last_key + b"\0" + number.to_bytes(_SUFFIX - 1)


def entries_of(
    key: bytes, blocks: Iterable[tuple[bytes, bytes]], decoded: dict[bytes, list[Entry]]
) -> Iterator[Entry]:
    """A key's entries, from a scan of a ledger that starts at that key. `decoded` keeps recent blocks."""
    for name, block in blocks:
        if name not in decoded:
            if len(decoded) >= _KEPT_BLOCKS:
                del decoded[next(iter(decoded))]
            decoded[name] = decode_block(block)
        entries = decoded[name]
        yield from entries[bisect_left(entries, (key,)) : bisect_left(entries, (key + b"\0",))]
        if name[:-_SUFFIX] != key:
            return


def take_out(
    writer: "Writer", ledger: str, keys: Iterable[bytes] | None, fences: list[bytes], taken: list[bytes]
) -> Iterator[bytes]:
    """Yield, in order, the blocks that hold or would hold these keys; None takes them all.

    Adds their names to `taken`, for a Rewrite, and to `fences` the last key of each remaining block that
    comes just before a gap.
    """
    cursor = writer.cursor(ledger)
    if keys is None:
        for name, block in cursor:
            taken.append(name)
            yield block
        return
    covered = b""
    for key in sorted(keys):
        if key <= covered:
            continue
        # A key past the end joins the last block. Else a growing table would gain a tiny block with each row.
        if not cursor.set_range(key) and not (cursor.last() and cursor.key()[:-_SUFFIX] > covered):
            break
        covered = cursor.key()[:-_SUFFIX]
        cursor.set_range(covered)
        if cursor.prev() and [cursor.key()] != taken[-1:]:
            fences.append(cursor.key()[:-_SUFFIX])
        cursor.set_range(covered)
        for name, block in cursor:
            if name[:-_SUFFIX] != covered:
                break
            taken.append(name)
            yield block


class Rewrite:
    """Puts new blocks in the place of some of a ledger's, leaving alone those whose bytes are the same."""

    def __init__(self, writer: "Writer", ledger: str, old: Iterable[bytes]) -> None:
        self._writer, self._ledger, self._old = writer, ledger, set(old)
        self._is_empty = not writer.measure(ledger)[0]

    def put(self, names: list[bytes], blocks: list[bytes]) -> None:
        if self._old:
            get = self._writer.cursor(self._ledger).get
            fresh = {name: block for name, block in zip(names, blocks, strict=True) if get(name) != block}
            self._old.difference_update(names)
            names, blocks = list(fresh), list(fresh.values())
        self._writer.put(self._ledger, names, blocks, append=self._is_empty)

    def finish(self) -> None:
        self._writer.delete(self._ledger, self._old)
