"""A pack with its patches is the pack that a new export would be."""

import random
from dataclasses import replace

import pytest
from codegen import samples
from codegen.test_conformance import grown as grown_types
from codegen.test_conformance import mismatches

from fsmr.export.pack.patch import write_patch
from fsmr.export.pack.reader import Mode, PackError
from fsmr.export.pack.tables import Pack
from fsmr.types.model import Field, Member, Scalar, TypeSystem
from packs import PLAIN_ITEM, ROWS, SYSTEM, write_pack


def grown(system, name, **more):
    old = system.declarations[name]
    new = replace(old, **{part: (*getattr(old, part), added) for part, added in more.items()})
    return TypeSystem({**system.declarations, name: new}, system.tables)


def packed(path, rows, system=SYSTEM):
    write_pack(path, system, rows)
    return str(path)


def edited(draw, rows):
    rows = {name: dict(rows.get(name, ROWS[name])) for name in ROWS if draw.random() < 0.9}
    for name in draw.choices(list(rows), k=4):
        keys = [*ROWS[name], *(range(20) if name in ("items", "loose", "numbers") else ())]
        for key in draw.sample(keys, min(len(keys), 3)):
            if draw.random() < 0.4:
                rows[name].pop(key, None)
            else:
                rows[name][key] = draw.choice(list(ROWS[name].values()))
    return rows


@pytest.mark.parametrize("seed", range(8))
def test_patched_equals_rebuilt(tmp_path, seed):
    draw, rows, system, patches = random.Random(seed), ROWS, SYSTEM, []
    base = old = packed(tmp_path / "base", rows)
    for step in range(6):
        rows = edited(draw, rows)
        if draw.random() < 0.3:
            system = grown(system, "Rarity", members=Member(f"a{step}", 20 + step))
        if draw.random() < 0.3:
            system = grown(system, "Numbers", fields=Field(f"f{step}", Scalar.BOOL))
        blank = {field.name: True for field in system.declarations["Numbers"].fields}
        if "numbers" in rows:
            rows["numbers"] = {key: blank | row for key, row in rows["numbers"].items()}
        new = packed(tmp_path / f"{step}.pack", rows, system)
        patches.append(str(tmp_path / f"{step}.patch"))
        write_patch(old, new, patches[-1], breaking=True)
        patched, rebuilt, old = Pack(base, patches), Pack(new), new
        assert list(patched) == list(rebuilt)
        for name, table in patched.items():
            assert (len(table), list(table.raw())) == (len(rebuilt[name]), list(rebuilt[name].raw()))
            for key in [*ROWS[name], *range(20)]:
                assert table.get(key, "absent") == rows[name].get(key, "absent")


def test_a_patch_holds_only_what_changed(tmp_path):
    items = {id: PLAIN_ITEM | {"id": id, "icon": f"icon {id}"} for id in range(500)}
    old = packed(tmp_path / "old", ROWS | {"items": items})
    system = grown(SYSTEM, "Rarity", members=Member("cursed", 20))
    new = packed(tmp_path / "new", ROWS | {"items": items | {7: items[7] | {"rarity": "cursed"}}}, system)
    summary = write_patch(old, new, str(tmp_path / "patch"))
    assert (summary.rows, summary.removed) == (1, 0)
    assert summary.size < 1000


def test_a_table_whose_fields_changed_is_replaced_whole(tmp_path):
    system = grown(SYSTEM, "Item", fields=Field("more", Scalar.INT))
    old, new = packed(tmp_path / "old", {"empty": {}}), packed(tmp_path / "new", {"empty": {}}, system)
    write_patch(old, new, patch := str(tmp_path / "patch"))
    assert Pack(old, [patch]).files[1].entries["empty"].mode is Mode.WHOLE


def test_a_table_that_lost_a_flag_is_replaced_whole(tmp_path):
    system = grown(SYSTEM, "Element", members=Member("mud", 2**20))
    old, new = packed(tmp_path / "old", {"items": {}}, system), packed(tmp_path / "new", {"items": {}})
    write_patch(old, new, patch := str(tmp_path / "patch"))
    assert Pack(old, [patch]).files[1].entries["items"].mode is Mode.WHOLE


def test_a_row_can_go_together_with_the_enum_name_that_is_its_key(tmp_path):
    system = grown(SYSTEM, "Rarity", members=Member("cursed", 20))
    old = packed(tmp_path / "old", {"by_rarity": {"cursed": [], "rare": [7]}}, system)
    new = packed(tmp_path / "new", {"by_rarity": {"rare": [7]}})
    write_patch(old, new, patch := str(tmp_path / "patch"))
    assert Pack(old, [patch])["by_rarity"] == {"rare": [7]}
    with pytest.raises(PackError, match='"by_rarity" has other types'):
        write_patch(old, new, patch, overlay=True)


def test_files_in_the_wrong_places_are_refused(tmp_path):
    old, new = packed(tmp_path / "old", ROWS), packed(tmp_path / "new", ROWS | {"loose": {}})
    write_patch(old, new, patch := str(tmp_path / "patch"))
    for first, *rest, message in [
        (new, patch, "was not made to follow"),
        (old, patch, patch, "was not made to follow"),
        (patch, "is a patch"),
        (old, new, "is a pack, not a patch"),
    ]:
        with pytest.raises(PackError, match=message):
            Pack(first, rest)
    with pytest.raises(PackError, match="is not a patch"):
        write_patch(old, new, old)
    assert write_patch(old, new, patch).removed == len(ROWS["loose"])


def test_a_patch_that_old_readers_could_not_open_names_the_place(tmp_path):
    empty = {name: {} for name in samples.SYSTEM.tables}
    old, patch = packed(tmp_path / "old", empty, samples.SYSTEM), str(tmp_path / "patch")
    unindexed = samples.changed(samples.SYSTEM, tables=[SYSTEM.tables["items"]])
    for system, place in [*mismatches(), (unindexed, "on rarity is gone")]:
        new = packed(tmp_path / "new", {name: {} for name in system.tables}, system)
        with pytest.raises(PackError, match=f"(?s){place}.*--breaking"):
            write_patch(old, new, patch)
        with pytest.raises(PackError, match=f"(?s){place}.*same types"):
            write_patch(old, new, patch, overlay=True)
    assert not (tmp_path / "patch").exists()
    system, rows = grown_types()
    assert write_patch(old, packed(tmp_path / "new", rows, system), patch).rows


def test_the_last_overlay_with_a_key_wins(tmp_path):
    def overlay(name, loose):
        new = packed(tmp_path / "new", {"loose": loose})
        write_patch(made_for, new, path := str(tmp_path / name), overlay=True)
        return path

    made_for = packed(tmp_path / "old", {"loose": {1: "a", 2: "a", 3: "a", 9: "a"}})
    first, second = overlay("b", {1: "b", 3: "a", 4: "b"}), overlay("c", {2: "c", 3: "a", 9: "a"})
    game = packed(tmp_path / "game", {"loose": {1: "z", 2: "z", 3: "z", 5: "z"}})
    one, other = Pack(game, [first, second]), Pack(game, [second, first])
    assert (dict(one["loose"]), len(one["loose"])) == ({2: "c", 3: "z", 4: "b", 5: "z"}, 4)
    assert (dict(other["loose"]), len(other["loose"])) == ({1: "b", 3: "z", 4: "b", 5: "z"}, 4)
    assert len({one.identity, other.identity, Pack(game).identity}) == 3


def test_an_overlay_needs_the_same_types(tmp_path):
    system = grown(SYSTEM, "Heal", fields=Field("more", Scalar.INT))
    later = packed(tmp_path / "later", {"rules": {0: {"amount": 1, "more": 2}}}, system)
    old, new = (packed(tmp_path / str(each), {"rules": {0: {"amount": each}}}) for each in (1, 2))
    with pytest.raises(PackError, match=r"Heal\.more"):
        write_patch(old, later, str(tmp_path / "mod"), overlay=True)
    write_patch(old, new, mod := str(tmp_path / "mod"), overlay=True)
    with pytest.raises(PackError, match=r"does not fit.*Heal\.more"):
        Pack(later, [mod])


def test_each_lookup_gives_a_row_of_its_own(tmp_path):
    loose = {1: {"a": 1}, 2: {"a": [1]}, 3: {"a": [[1]]}}
    table = Pack(packed(tmp_path / "pack", {"loose": loose}))["loose"]
    for part in (table[1], table[2]["a"], table[3]["a"][0]):
        part.clear()
    assert {key: table[key] for key in loose} == loose
    assert not any(key in table for key in (1.0, True, {}))
