"""What a large file's records were, so that an edit redoes only those that changed.

A record is known by a digest of what is written in it. Its number, which its entry carries, rises through
the file with gaps, so that an inserted record renumbers no other. The records of an unchanged stretch
are kept together, without being parsed.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, compress, groupby, pairwise
from typing import Any, NamedTuple

import msgpack

from fsmr.state.summaries import seal, unseal

_GAP = 1 << 10
_LOOK_AHEAD = 4096  # records. After a longer deletion, only whole stretches are found again.
_RARE_SEARCH = 8  # batches


class RecordIndex:
    def __init__(self) -> None:
        self.digests, self.numbers = array("Q"), array("Q")
        self.keys, self.key_sizes = bytearray(), array("H")  # a record that gave no pair has an empty key
        # By context and opening: a stretch's first record, its count of them, and the `Stretch` itself.
        self.stretches: dict[int, dict[int, Sequence[Any]]] = {}

    @classmethod
    def decode(cls, record: bytes) -> "RecordIndex":
        index = cls()
        digests, numbers, keys, sizes, index.stretches = msgpack.unpackb(unseal(record), strict_map_key=False)
        index.digests.frombytes(digests)
        index.keys += keys
        index.numbers.frombytes(numbers)
        index.key_sizes.frombytes(sizes)
        return index

    def encode(self) -> bytes:
        digests, numbers, sizes = (
            memoryview(each).cast("B") for each in (self.digests, self.numbers, self.key_sizes)
        )
        return seal(msgpack.packb((digests, numbers, self.keys, sizes, self.stretches)))

    def position(self, number: int) -> int:
        """A record's place in the file, from 0."""
        return bisect_left(self.numbers, number)

    def keys_of(self, start: int, stop: int, offset: int) -> Iterator[bytes]:
        """`offset` is where the first of them begins."""
        ends = accumulate(self.key_sizes[start:stop], initial=offset)
        return (bytes(self.keys[low:high]) for low, high in pairwise(ends) if high > low)


class RecordChanges(NamedTuple):
    """How a file's records differ from those of the last build."""

    new_index: bytes
    dropped: list[tuple[int, int]]  # the first and last number of each range of records that are gone
    keys: list[bytes] | None  # of the records that are gone or new; None if there are too many to list
    keeps_any: bool


class Matching:
    """Compares a file's records with an earlier index, a batch at a time, and makes the new index."""

    def __init__(self, old: RecordIndex, most_keys: int) -> None:
        self._old, self._new, self._most_keys = old, RecordIndex(), most_keys
        self._next = self._offset = 0  # the first old record that is neither kept nor dropped, and its key
        self._number = 0  # the last one given
        self._dropped: list[tuple[int, int]] = []
        self._keys: list[bytes] | None = []
        self._batch: list[bytes | range] = []  # kept keys, joined, and the places of new records
        self._unmatched = 0  # new records since the last that was kept
        self._batches, self._keeps_any = 0, False

    @property
    def count(self) -> int:
        return len(self._new.numbers)

    def is_searching(self) -> bool:
        """After many records in a row that are new, only a batch now and then is looked for."""
        return self._unmatched <= _LOOK_AHEAD or self._batches % _RARE_SEARCH == 0

    def choose(self, digests: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
        """The places in this batch of the records that are new, and their numbers. Then call `add_keys`."""
        old, new = self._old, self._new
        first, places, numbers = self.count, list[int](), list[int]()
        following = old.digests[self._next : self._next + len(digests)].tolist()
        if following == digests and self._is_free(self._next):
            self._keep(self._next, len(digests))
            return (), ()
        positions = self._find(digests) if self.is_searching() else {}
        self._batches += 1
        if not positions:
            self._add_new(digests, self._gap())
            return range(len(digests)), new.numbers[first:]
        # Neighbours that were neighbours are kept together.
        shifts = (
            positions[each] - place if each in positions else None for place, each in enumerate(digests)
        )
        for shift, run in groupby(shifts):
            start = self.count - first
            stop = start + len(list(run))
            if shift is not None and self._is_free(start + shift):
                self._keep(start + shift, stop - start)
            else:
                self._add_new(digests[start:stop], 1)
                places += range(start, stop)
                numbers += new.numbers[first + start :]
        return places, numbers

    def old_stretches(self, context: int) -> dict[int, Sequence[int]]:
        return {opening: each[2] for opening, each in self._old.stretches.get(context, {}).items()}

    def note_stretch(self, context: int, stretch: Sequence[int], count: int) -> None:
        """The next `count` records are those of a stretch, whose first part is its opening."""
        self._new.stretches.setdefault(context, {}).setdefault(stretch[0], (self.count, count, stretch))

    def keep_stretch(self, context: int, may_move: bool, stretch: Sequence[int]) -> bool:
        """Keeps the records of the old one with this opening, if it can."""
        start, count, _ = self._old.stretches[context][stretch[0]]
        if not (self._is_free(start) and (may_move or start == self.count)):
            return False
        self.note_stretch(context, stretch, count)
        self._keep(start, count)
        return True

    def add_keys(self, keys: Sequence[bytes]) -> None:
        """Those of the new records of the last batch."""
        done = 0
        for part in self._batch:
            if isinstance(part, range):
                some = keys[done : (done := done + len(part))]
                self._new.key_sizes[part.start : part.stop] = array("H", map(len, some))
                part = b"".join(some)
            self._new.keys += part
        self._batch = []
        self._note(list(filter(None, keys)))

    def finish(self) -> RecordChanges:
        self.add_keys([])
        self._drop(len(self._old.numbers))
        self._old = RecordIndex()  # let go before encoding makes copies of the new one
        return RecordChanges(self._new.encode(), self._dropped, self._keys, self._keeps_any)

    def _find(self, digests: Sequence[int]) -> dict[int, int]:
        """Their old positions, if these records were inserted or took the place of as many others."""
        old, wanted, positions = self._old, set(digests), dict[int, int]()
        first = bisect_right(old.numbers, self._number, self._next)
        for start in sorted({first, max(first, self._next + self._unmatched)}, reverse=True):
            near = old.digests[start : start + len(digests) + _LOOK_AHEAD]
            if not wanted.isdisjoint(near):
                found = compress(enumerate(near, start), map(wanted.__contains__, near))
                positions |= {digest: position for position, digest in reversed(list(found))}
        return positions

    def _gap(self) -> int:
        """For a batch that is all new. A narrow one lets the old records below soon keep their numbers."""
        old = self._old.numbers
        return _GAP if 2 * self._unmatched >= len(old) - self._next else max(old[-1] // len(old) // 4, 1)

    def _is_free(self, position: int) -> bool:
        """Whether an old record can keep its number here."""
        return self._next <= position < len(self._old.numbers) and self._old.numbers[position] > self._number

    def _add_new(self, digests: Sequence[int], gap: int) -> None:
        new, count = self._new, len(digests)
        self._batch.append(range(self.count, self.count + count))
        new.digests.extend(digests)
        new.numbers.extend(range(self._number + gap, self._number + gap * (count + 1), gap))
        new.key_sizes.frombytes(bytes(new.key_sizes.itemsize * count))
        self._number += gap * count
        self._unmatched += count

    def _keep(self, start: int, count: int) -> None:
        self._drop(start)
        old, new, stop = self._old, self._new, start + count
        end = self._offset + sum(old.key_sizes[start:stop])
        new.digests += old.digests[start:stop]
        new.numbers += old.numbers[start:stop]
        new.key_sizes += old.key_sizes[start:stop]
        self._batch.append(bytes(old.keys[self._offset : end]))
        self._next, self._offset, self._unmatched = stop, end, 0
        self._keeps_any |= bool(count)
        self._number = old.numbers[stop - 1] if count else self._number

    def _drop(self, stop: int) -> None:
        old, start = self._old, self._next
        if stop > start:
            self._dropped.append((old.numbers[start], old.numbers[stop - 1]))
            self._note(
                None if stop - start > self._most_keys else list(old.keys_of(start, stop, self._offset))
            )
            self._next, self._offset = stop, self._offset + sum(old.key_sizes[start:stop])

    def _note(self, keys: list[bytes] | None) -> None:
        if keys is None or self._keys is None or len(self._keys) + len(keys) > self._most_keys:
            self._keys = None
        else:
            self._keys += keys
