"""Random input for the C functions that exports and searches use, each checked against the Python path."""

import sys
from array import array
from types import SimpleNamespace
from unittest.mock import patch

import msgpack

from fsmr.core.keys import decode_key, encode_key
from fsmr.core.unpacking import packed_fields, quick_unpack
from fsmr.export.pack import columns
from fsmr.export.pack.reader import Block
from fsmr.platform import native


def both_ways(function, *arguments):
    with patch.object(native, "compiled", None):
        expected = function(*arguments)
    assert function(*arguments) == expected, arguments
    return expected


def check_cells(chance):
    typecode, width = chance.choice("qQ"), chance.choice([chance.randint(1, 32), 64])
    least = -(1 << 63) if typecode == "q" else 0
    most = least + (1 << 64) - (1 << width)
    step = chance.choice([0, chance.getrandbits(chance.randint(1, 31))]) if width < 64 else 0
    start = chance.getrandbits(31) if step else chance.choice([least, most, chance.randint(least, most)])
    count = chance.choice([chance.randint(1, 20), chance.randint(1, 300)])
    cells = array(typecode, [start + at * step + chance.getrandbits(width) for at in range(count)])
    references = sys.getrefcount(cells)
    both_ways(columns.bounds, cells, 0, 0)
    both_ways(columns.bounds, cells, chance.getrandbits(33) if step else 0, step)
    if width < 64:
        bits = both_ways(columns.packed, cells, start, step, width)
        base = start % (1 << 64)
        entry = columns.number(width) + columns.number(0) + columns.number(step) + base.to_bytes(8, "little")
        file = SimpleNamespace(data=bits + entry, count_cells=int)
        column = Block(file, len(bits), len(file.data)).column(count)
        assert both_ways(columns.unpacked, file.data, column, typecode) == cells
    assert sys.getrefcount(cells) == references


def check_keys(chance):
    def element():
        number = chance.getrandbits(chance.randint(0, 64))
        return chance.choice([number] * 6 + [-(number >> 1), "\x15\0", b"\x14"])

    keys = [encode_key([element() for _ in range(chance.choice([1, 1, 2, 5]))]) for _ in range(20)]
    assert native.compiled.decode_keys(tuple(keys), decode_key) == list(map(decode_key, keys))
    # What is cut short, or is no key at all, is passed on or else is read as Python reads it.
    noise = tuple(bytes(chance.choices(range(0x12, 0x1F), k=chance.randrange(12))) for _ in range(20))
    noise += tuple(key[: chance.randrange(len(key))] for key in keys)
    for given, found in zip(noise, native.compiled.decode_keys(noise, lambda key: None), strict=True):
        assert found is None or found == decode_key(given)


def value(chance, depth=0):
    size = chance.choice([0, 1, 2, 3, 15, 16, 31, 32, 255, 256] * 40 + [65_536])
    match chance.randrange(9 if depth < 2 else 7):
        case 0:
            return chance.choice([None, True, False, chance.random()])
        case 1 | 2 | 3:
            return chance.getrandbits(chance.randint(0, 63)) * chance.choice([1, -1])
        case 4 | 5:
            return chance.choice("x剣") * size
        case 6:
            return bytes(size)
        case 7:
            return [value(chance, depth + 1) for _ in range(size)] if size < 4 else [7] * size
    return {n: value(chance, depth + 1) for n in range(size)} if size < 4 else dict.fromkeys(range(size))


def check_rows(chance):
    fields = [f"f{number}" for number in range(chance.choice([1, 2, 3, 17]))]
    pack = msgpack.Packer(use_single_float=chance.random() < 0.2).pack
    rows = [pack({field: value(chance) for field in fields}) for _ in range(chance.randint(1, 4))]
    assert by_column(rows, fields)
    for row in rows:
        assert native.compiled.texts_only(row) == packed_texts(msgpack.unpackb(row, strict_map_key=False))
    row = rows.pop()
    for _ in range(8):
        at = chance.randrange(min(len(row), chance.choice([20, 1 << 20])))
        rest = chance.choice([b"", row[at:], row[at + 1 :], row[at + 1 :]])
        by_column([*rows, damaged := row[:at] + chance.randbytes(chance.randrange(3)) + rest], fields)
        assert len(native.compiled.texts_only(damaged)) <= len(damaged)
        assert native.compiled.texts_only(row[:at]) == row[:at]
    references = sys.getrefcount(row)
    assert by_column([row], fields[::-1]) == (len(fields) == 1)
    assert sys.getrefcount(row) == references


def packed_texts(value):
    if isinstance(value, dict | list):
        return b"".join(map(packed_texts, value.values() if isinstance(value, dict) else value))
    return msgpack.packb(value) if isinstance(value, str) else b""


def by_column(rows, fields):
    """Whether the C module took the rows. If so, it gave what unpacking each of them gives."""
    try:
        records = [msgpack.unpackb(row, strict_map_key=False) for row in rows]
    except (ValueError, TypeError):
        records = None
    try:
        columns = list(map(quick_unpack, packed_fields(rows, fields).values()))
    except (ValueError, TypeError):
        assert records is None
        return False
    if columns and records:
        assert all(list(record) == fields for record in records)
        assert repr(columns) == repr([[record[field] for record in records] for field in fields])
    return bool(columns)
