"""The block: a few hundred sorted entries, as spill files and ledgers hold them.

An entry is (key, origin, number, value): the encoded key, the input that emitted it, its place in
that input's output, and the packed value. Entries sort as plain tuples, in exactly the order that
reducers see, so no step has to know how work was divided.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import msgpack
import xxhash

Entry = tuple[bytes, bytes, int, bytes]

# Small, because a merge holds a block of every run and an edit rewrites whole blocks of a ledger.
BLOCK_BYTES = 12 << 10
BLOCK_ENTRIES = 256
ENTRY_OVERHEAD = 200  # what Python's objects add to an entry in memory

HEADER = struct.Struct("<IQQ")  # the sizes of the head and the body, and the body's checksum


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
