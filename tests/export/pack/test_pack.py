"""A pack gives back what went in, and a bad one is an error."""

import hashlib
import random
from contextlib import suppress

import pytest
from msgpack import packb

from fsmr.core.keys import encode_key
from fsmr.export.pack import writer
from fsmr.export.pack.reader import PackError
from fsmr.export.pack.tables import Pack
from fsmr.types.model import ListOf, Named, Nullable, Scalar, TableType
from packs import ROWS, SYSTEM, record, resealed, system_of, write_pack


def written(folder, system=SYSTEM, rows=ROWS):
    write_pack(folder / "game.pack", system, rows)
    return Pack(str(folder / "game.pack"))


def everything(pack):
    return {name: list(table.raw()) for name, table in pack.items()}


def test_every_type_comes_back_exactly_and_in_key_order(tmp_path):
    pack = written(tmp_path)
    assert everything(pack) == {
        name: sorted((encode_key(key), packb(value)) for key, value in rows.items())
        for name, rows in ROWS.items()
    }
    for name, rows in ROWS.items():
        assert len(pack[name]) == len(rows)
        assert {key: pack[name][key] for key in rows} == rows
        assert not any(key in pack[name] for key in (1, "x", ("ash",), ("ash", 7, 1), None, 1.5))


def test_ranges_and_prefixes_work_as_in_a_store(tmp_path):
    pack = written(tmp_path)
    assert list(pack["prices"].prefix("ash")) == [(("ash", -4), None), (("ash", 7), 30)]
    assert [key for key, _ in pack["items"].range(0, 8)] == [7]
    assert pack["strings"].size > pack["by_rarity"].size > 0


def test_the_same_rows_give_these_bytes_on_every_platform(tmp_path):
    written(tmp_path, rows={name: dict(reversed(rows.items())) for name, rows in reversed(ROWS.items())})
    assert hashlib.sha256((tmp_path / "game.pack").read_bytes()).hexdigest()[:16] == "2bc4fe1e6594f26e"


@pytest.mark.parametrize("bits", [0, 1, 7, 13, 31, 32, 33, 63])
def test_long_columns_of_any_width(tmp_path, bits):
    draw = random.Random(bits)
    values = [None] * 300 + [draw.choice([None, draw.getrandbits(bits) - 5]) for _ in range(4500)]
    rows = {3 * index - 99 + draw.randrange(3): value for index, value in enumerate(values)}
    system = system_of([], [TableType("a", (Scalar.INT,), Nullable(Scalar.INT64))])
    assert dict(written(tmp_path, system, {"a": rows})["a"].items()) == rows


def test_a_key_that_repeats_a_field_costs_nothing(tmp_path):
    ids = random.Random(1).sample(range(1 << 24), 2000)
    system = system_of([record("A", id=Scalar.INT)], [TableType("a", (Scalar.INT,), Named("A"))])
    written(tmp_path, system, {"a": {id: {"id": id} for id in ids}})
    assert (tmp_path / "game.pack").stat().st_size < 3 * len(ids)


def test_constant_rows_and_forgotten_strings_are_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_REMEMBERED_BYTES", 0)
    system = system_of([], [TableType("a", (Scalar.INT,), ListOf(Scalar.STR))])
    rows = dict.fromkeys(range(600), ["x"] * 100)
    assert dict(written(tmp_path, system, {"a": rows})["a"].items()) == rows
    zeros = system_of([], [TableType("a", (Scalar.INT,), Scalar.INT)])
    assert len(written(tmp_path, zeros, {"a": dict.fromkeys(range(20_000), 0)})["a"]) == 20_000


def test_a_row_without_its_type_is_refused(tmp_path):
    with pytest.raises(PackError, match='the table "rules" does not have its type'):
        written(tmp_path, rows={"rules": {0: {"amount": "many"}}})


def test_a_cut_or_a_changed_byte_is_an_error_wherever_it_is(tmp_path):
    written(tmp_path)
    good, path = (tmp_path / "game.pack").read_bytes(), tmp_path / "bad.pack"
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
            path.write_bytes(bad)
            with pytest.raises(PackError, match=r"damaged|not a pack|has format"):
                Pack(str(path))


def test_a_wrong_file_with_a_right_checksum_raises_nothing_else(tmp_path):
    written(tmp_path)
    good, path, draw = (tmp_path / "game.pack").read_bytes(), tmp_path / "bad.pack", random.Random(0)
    read = 0
    for at in draw.sample(range(20, len(good)), 500):
        path.write_bytes(resealed(good[:at] + bytes([draw.choice([0, 1, 17, 127, 255])]) + good[at + 1 :]))
        with suppress(PackError):
            pack = Pack(str(path))
            read += bool(everything(pack) and [table.size for table in pack.values()])
    assert 0 < read < 400


def test_a_record_that_holds_itself_is_an_error(tmp_path, monkeypatch):
    add = writer.Encoder.add_records
    monkeypatch.setattr(writer.Encoder, "add_records", lambda *given: [0] * len(add(*given)))
    system = system_of([record("A", next=Nullable(Named("A")))], [TableType("a", (Scalar.INT,), Named("A"))])
    with pytest.raises(PackError, match="holds itself"):
        written(tmp_path, system, {"a": {1: {"next": {"next": None}}}})["a"][1]
