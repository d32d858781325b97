"""Comparing and amending work on a pack's columns, and agree with going row by row."""

from dataclasses import replace
from random import Random

import pytest
from msgpack import packb

from fsmr.export.pack.amending import amend
from fsmr.export.pack.comparing import Comparison
from fsmr.export.pack.tables import Pack, PackedTable
from fsmr.types.model import Named, Scalar, TableIndex, TypeSystem
from fsmr.workspace import diff
from packs import ROWS, SYSTEM, write_pack

INDEXED = TypeSystem(
    SYSTEM.declarations,
    SYSTEM.tables
    | {
        "items": replace(
            SYSTEM.tables["items"],
            indexes=(TableIndex("rarity", ("rarity", "added"), (Named("Rarity"), Scalar.DATE)),),
        )
    },
)


def some_rows(draw):
    rows = dict(ROWS)
    for name in ("items", "numbers", "loose"):
        count = draw.choice([1, 5, 70])
        rows[name] = {2 * key: draw.choice(list(ROWS[name].values())) for key in range(count)}
    return rows


def with_other_numbers(draw, value, field=None):
    """Only values that are one cell change."""
    if field == "real":
        return draw.choice([None, None, 0.0, -0.0, float("nan"), value])
    if field == "elements":
        return draw.choice([[], ["ice"], ["ice", "fire"]])
    if type(value) is dict and field != "extra":
        return {name: with_other_numbers(draw, item, name) for name, item in value.items()}
    if type(value) is list:
        return [with_other_numbers(draw, item, field) for item in value]
    if field == "grid" and value is not None:
        return draw.choice([None, value, 2**40])
    if type(value) is int and draw.random() < 0.5:
        return draw.choice([0, 1, 300, 2**31 - 1])
    return draw.choice([False, True]) if type(value) is bool else value


def with_other_parts(draw, value):
    """One field becomes that of another item, or a list or map loses something."""
    field = draw.choice(list(value))
    changed = {field: draw.choice(list(ROWS["items"].values()))[field]}
    if value["effect"] and value["effect"].get("rest") and draw.random() < 0.5:
        effect = draw.choice([{"note": "new"}, {"first": None}, {"rest": [{"kind": "nothing"}]}])
        changed = {"effect": value["effect"] | effect}
    return value | changed


def edited(draw, rows, moves):
    edits = {
        name: {
            key: with_other_numbers(draw, rows[name][key])
            for key in draw.choices(list(rows[name]), k=draw.choice([1, 3, 100]))
        }
        for name in draw.sample(["items", "numbers", "prices", "by_rarity", "rules"], 2)
    }
    if moves:
        key = draw.choice(list(rows["items"]))
        edits["items"] = {key + draw.choice([0, 0, 1]): with_other_parts(draw, rows["items"][key])}
    return edits, {name: table | edits.get(name, {}) for name, table in rows.items()}


@pytest.mark.parametrize("seed", range(6))
def test_an_amended_pack_has_the_bytes_of_a_written_one(tmp_path, seed):
    draw, written, amended = Random(seed), tmp_path / "written", tmp_path / "amended"
    write_pack(written, INDEXED, rows := some_rows(draw))
    for step in range(24):
        before, (edits, rows) = written.read_bytes(), edited(draw, rows, moves := step % 2)
        write_pack(written, INDEXED, rows)
        if amend(before, {name: table.items() for name, table in edits.items()}, str(amended)):
            assert amended.read_bytes() == written.read_bytes()
        else:
            assert moves


@pytest.mark.parametrize("seed", range(6))
def test_just_the_rows_that_differ_are_found_and_decoded(tmp_path, monkeypatch, seed):
    draw, path, decoded, rows_at = Random(seed), tmp_path / "pack", [], PackedTable.rows_at

    def counted(table, places):
        decoded.extend(places := list(places))
        return rows_at(table, places)

    monkeypatch.setattr(PackedTable, "rows_at", counted)
    write_pack(path, SYSTEM, rows := some_rows(draw))
    for step in range(16):
        old, before, (_, rows) = Pack(str(path)), rows, edited(draw, rows, step % 2)
        name = draw.choice(["items", "loose", "strings", "blobs"])
        rows[name] = {key: row for key, row in rows[name].items() if key == 0 or draw.random() < 0.9}
        write_pack(path, SYSTEM, rows)
        new = Pack(str(path))
        by_columns, by_rows = diff.Comparison.of(old, new), diff.Comparison.of(dict(old), dict(new))
        assert list(by_columns.as_json()) == list(by_rows.as_json())
        comparison = Comparison(old.files[0], new.files[0])
        for name, table in new.items():
            was, now = before[name], rows[name]
            differing = [key for key in table if key not in was or packb(was[key]) != packb(now[key])]
            decoded.clear()
            changed, gone = comparison.differences(old[name], table)
            assert [list(table)[place] for place in changed] == differing
            assert gone == [key for key in old[name] if key not in now]
            assert len(decoded) == len(changed) + len(gone) + len(was.keys() & differing)
