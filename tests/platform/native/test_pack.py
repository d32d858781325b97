"""The C functions that exports use give what the Python path gives."""

import tracemalloc
from array import array
from random import Random

import msgpack
import pytest

from fsmr.core.keys import encode_key
from fsmr.export.pack.schema import Definition, Schema, Shape, TableShape, ValueKind
from fsmr.export.pack.writer import Content, write_file
from fsmr.platform import native

from . import pack_cases


@pytest.mark.parametrize("check", [pack_cases.check_cells, pack_cases.check_keys, pack_cases.check_rows])
def test_it_agrees_with_python_on_random_input(check):
    chance = Random(1)
    for _ in range(200):
        check(chance)


def test_texts_that_are_nested_very_deeply_are_left_in_their_value():
    packed = b"\x91" * 100_000 + b"\xa1x"
    assert native.compiled.texts_only(packed) == packed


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


@pytest.mark.parametrize("names", ["ab", "ba", "abc"])
def test_packed_rows_make_the_pack_that_unpacked_ones_do(tmp_path, monkeypatch, names):
    """Their fields may be in another order than the type's, or more."""
    node = Shape(ValueKind.STRUCT, name="Node")
    fields = {"a": Shape(ValueKind.STR), "b": node._replace(optional=True)}
    schema = Schema(
        {"Node": Definition(ValueKind.STRUCT, fields)}, {"t": TableShape((Shape(ValueKind.INT),), node)}
    )
    values = [{"a": str(n), "b": {"a": "inner", "b": None} if n % 3 else None, "c": n} for n in range(100)]
    rows = [{name: each[name] for name in names} for each in values]

    def pack(rows, is_raw=False):
        write_file(str(tmp_path / "pack"), schema, {"t": Content(rows, is_raw=is_raw)})
        return (tmp_path / "pack").read_bytes()

    raw = [(encode_key(key), msgpack.packb(row)) for key, row in enumerate(rows)]
    with_c = pack(raw, is_raw=True)
    monkeypatch.setattr(native, "compiled", None)
    assert with_c == pack(raw, is_raw=True) == pack(enumerate(rows))
