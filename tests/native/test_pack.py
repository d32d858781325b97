"""The C functions that exports use give what the Python path gives."""

import tracemalloc
from array import array
from random import Random

import pytest

from fsmr import native
from fsmr.store.keys import encode_key

from . import pack_cases


@pytest.mark.parametrize("check", [pack_cases.check_cells, pack_cases.check_keys])
def test_it_agrees_with_python_on_random_input(check):
    chance = Random(1)
    for _ in range(500):
        check(chance)


def test_keys_of_ints_need_no_help():
    keys = [0, 255, 256, (1 << 64) - 1, (0, 0), (7, 1 << 40, 0)]
    assert native.compiled.decode_keys(tuple(map(encode_key, keys)), pytest.fail) == keys


def test_decoded_keys_are_freed_even_after_an_error():
    encoded = tuple(map(encode_key, [*((n, n) for n in range(1000, 3000)), "other"]))
    tracemalloc.start()
    try:
        native.compiled.decode_keys(encoded, bytes)
        with pytest.raises(ZeroDivisionError):
            native.compiled.decode_keys(encoded, lambda key: 1 / 0)
        assert sum(each.size for each in tracemalloc.take_snapshot().statistics("filename")) < 50_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("width", [-1, 33])
def test_a_width_that_does_not_fit_is_refused(width):
    with pytest.raises(ValueError, match="bits"):
        native.compiled.pack_cells(array("q", [1]), 0, 0, width)
