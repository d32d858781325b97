"""What a large file's records were, so that an edit redoes only those that changed.

A record is known by a digest of what is written in it. Its number, which its entry carries, rises through
the file with gaps, so that an inserted record renumbers no other.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import msgpack

from fsmr.state.summaries import seal, unseal

DIGEST_SIZE = 8
_GAP = 1 << 10
_LOOK_AHEAD = 4096  # records. After a longer deletion, the rest of the file counts as new.


class RecordIndex:
    def __init__(self) -> None:
        self.digests, self.numbers = bytearray(), array("Q")
        self.keys, self.key_sizes = bytearray(), array("H")  # a record that gave no pair has an empty key

    @classmethod
    def decode(cls, record: bytes) -> "RecordIndex":
        index = cls()
        digests, numbers, keys, sizes = msgpack.unpackb(unseal(record))
        index.digests += digests
        index.keys += keys
        index.numbers.frombytes(numbers)
        index.key_sizes.frombytes(sizes)
        return index

    def encode(self) -> bytes:
        numbers, sizes = memoryview(self.numbers).cast("B"), memoryview(self.key_sizes).cast("B")
        return seal(msgpack.packb((self.digests, numbers, self.keys, sizes)))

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
    dropped: list[tuple[int, int]]  # the first and last number of each stretch of records that are gone
    keys: list[bytes] | None  # of the records that are gone or new; None if there are too many to list


class Matching:
    """Compares a file's records with an earlier index, a batch at a time, and makes the new index."""

    def __init__(self, old: RecordIndex, most_keys: int) -> None:
        self._old, self._new, self._most_keys = old, RecordIndex(), most_keys
        self._next = self._offset = 0  # the first old record that is neither kept nor dropped, and its key
        self._number = 0  # the last one given
        self._dropped: list[tuple[int, int]] = []
        self._keys: list[bytes] | None = []
        self._batch: list[bytes | range] = []  # kept keys, joined, and the places of new records
        self.count = 0

    def choose(self, digests: Sequence[bytes]) -> tuple[Sequence[int], Sequence[int]]:
        """The places in this batch of the records that are new, and their numbers. Then call `add_keys`."""
        joined, old = b"".join(digests), self._old
        self._new.digests += joined
        self.count += len(digests)
        if self._next == len(old.numbers):
            numbers = range(self._number + _GAP, self._number + _GAP * (len(digests) + 1), _GAP)
            self._add_new(numbers)
            return range(len(digests)), numbers
        if (
            old.digests.startswith(joined, self._next * DIGEST_SIZE)
            and old.numbers[self._next] > self._number
        ):
            self._keep(len(digests))
            return (), ()
        places, new_numbers = [], []
        for place, digest in enumerate(digests):
            if (found := self._find(digest)) is not None:
                self._drop(found)
                self._keep(1)
            else:
                places.append(place)
                new_numbers.append(self._number + (1 if self._next < len(old.numbers) else _GAP))
                self._add_new(new_numbers[-1:])
        return places, new_numbers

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
        self._drop(len(self._old.numbers))
        self._old = RecordIndex()  # let go before encoding makes copies of the new one
        return RecordChanges(self._new.encode(), self._dropped, self._keys)

    def _find(self, digest: bytes) -> int | None:
        """An old record that can keep its number here."""
        old = self._old
        start = bisect_left(old.numbers, self._number + 1, self._next) * DIGEST_SIZE
        offset = old.digests.find(digest, start, start + _LOOK_AHEAD * DIGEST_SIZE)
        return offset // DIGEST_SIZE if offset >= 0 and offset % DIGEST_SIZE == 0 else None

    def _add_new(self, numbers: Sequence[int]) -> None:
        new = self._new
        self._batch.append(range(len(new.numbers), len(new.numbers) + len(numbers)))
        new.numbers.extend(numbers)
        new.key_sizes.frombytes(bytes(new.key_sizes.itemsize * len(numbers)))
        self._number = numbers[-1] if numbers else self._number

    def _keep(self, count: int) -> None:
        old, start, stop = self._old, self._next, self._next + count
        end = self._offset + sum(old.key_sizes[start:stop])
        self._new.numbers += old.numbers[start:stop]
        self._new.key_sizes += old.key_sizes[start:stop]
        self._batch.append(bytes(old.keys[self._offset : end]))
        self._next, self._offset = stop, end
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
