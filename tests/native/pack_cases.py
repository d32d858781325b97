"""Random input for the C functions that exports use, each checked against the Python path."""

import sys
from array import array
from unittest.mock import patch

from fsmr import native
from fsmr.pack import bits
from fsmr.store.keys import decode_key, encode_key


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
    both_ways(bits.bounds, cells, 0, 0)
    both_ways(bits.bounds, cells, chance.getrandbits(33) if step else 0, step)
    if width < 64:
        both_ways(bits.packed, cells, start, step, width)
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
