"""Bookkeeping records. Each has a checksum, so that damage leads to a rebuild and never to a wrong row."""

from collections.abc import Sequence
from typing import NamedTuple

import msgpack
import xxhash

from fsmr.store.runs import Damaged

# Indexing a read costs as much as making it. An input with more reads than this is indexed once, as
# MANY_READS, and its record is searched instead.
_MAX_INDEXED_READS = 24
MANY_READS = b"\xfe"
_FILE_READ = b"\xff"
# Among the reads of a file that has its job's optional section, if only an empty one. No file has this name.
HAS_SECTION = _FILE_READ + b"section"
_MAX_NAME = 490


def seal(payload: bytes) -> bytes:
    return xxhash.xxh3_64_digest(payload) + payload


def unseal(record: bytes) -> bytes:
    payload = record[8:]
    if xxhash.xxh3_64_digest(payload) != record[:8]:
        raise Damaged
    return payload


class InputSummary(NamedTuple):
    """What one input of a job did. `keys` is None if there are too many to list."""

    digest: bytes  # of all its pairs and reads
    keys: list[bytes] | None
    reads: list[bytes]

    @classmethod
    def decode(cls, record: bytes) -> "InputSummary":
        return cls(*msgpack.unpackb(unseal(record)))


def as_indexed(reads: list[bytes]) -> list[bytes]:
    """An input's keys in the ledger of reads."""
    return reads if len(reads) <= _MAX_INDEXED_READS else [MANY_READS]


def lookup_read(table: int, key: bytes) -> bytes:
    """A looked-up row, as the ledger of reads names it. `table` is its place in the job's `needs`."""
    return table.to_bytes(2) + key


def read_prefixes(needs: Sequence[str]) -> dict[str, bytes]:
    """By table, what `lookup_read` puts before a key."""
    return {table: lookup_read(number, b"") for number, table in enumerate(needs)}


def file_read(kind: str, origin: bytes) -> bytes:
    """A file's content or existence, as the ledger of reads names it."""
    return _FILE_READ + xxhash.xxh3_128_digest(kind.encode() + origin)


def split_read(read: bytes) -> tuple[int | None, bytes]:
    """A table's number and a key, or None if a file was read."""
    return (None, read[1:]) if read.startswith(_FILE_READ) else (int.from_bytes(read[:2]), read[2:])


def short_name(origin: bytes) -> bytes:
    """A file's or row's origin, cut to what LMDB takes as a key with room for a piece's number."""
    return origin if len(origin) <= _MAX_NAME else origin[: _MAX_NAME - 16] + xxhash.xxh3_128_digest(origin)
