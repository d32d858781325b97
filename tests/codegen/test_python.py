"""The Python reader, as a program uses it."""

import copy
import runpy
from collections.abc import Mapping
from types import SimpleNamespace

import pytest
from codegen.drivers import write_reader
from codegen.read_back import read_back
from codegen.samples import ROWS, SYSTEM, with_rarities

from fsmr.cli.main import main
from packs import resealed


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    write_reader("python", SYSTEM, folder := tmp_path_factory.mktemp("reader"))
    return SimpleNamespace(**runpy.run_path(str(folder / "tables.py")))


@pytest.fixture
def tables(game, files):
    return game.Tables.open(files.pack())


def test_a_table_is_a_mapping(game, tables):
    assert isinstance(tables.items, Mapping)
    assert list(tables.items) == [-4, 7, 8]
    assert tables.prices["ash", 7] == 30
    assert tables.prices.get(("ash", -4), "missing") is None
    assert tables.by_rarity[game.Rarity.RARE] == [7]
    assert tables.loose["7", 1] == "longer"
    with pytest.raises(KeyError):
        tables.items[9]


@pytest.mark.parametrize(
    "key", ["7", 7.5, None, (), (7, 7), ("ash",), (7, "ash"), ("\ud800", 7), 2**70, b"ash"]
)
def test_a_key_of_another_type_is_missing(tables, key):
    assert not any(key in table for table in (tables.items, tables.prices, tables.by_rarity, tables.links))


def test_rows(game, tables):
    bow = tables.items[7]
    assert (bow.name, bow.name_text, bow.price, bow.price_ref) == ("bow", "Bow", ("ash", 7), 30)
    assert bow.rarity is game.Rarity.RARE
    assert bow.elements == game.Element.FIRE | game.Element.ICE
    assert tables.links[1].one_ref == tables.items[8] != bow
    assert len({bow, tables.items[7]}) == 1
    assert repr(tables.rules) == "Heal(amount=100)"
    tables.language = "de"
    assert bow.name_text == "Bögen"
    with pytest.raises(AttributeError):
        bow.id = 1


def test_a_row_shows_what_is_inside_it(tables):
    assert "effect=Effect_Heal(amount=-3)" in repr(tables.items[8])
    assert f"parts={tables.items[7].parts}" in repr(tables.items[7])


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_view_is_its_own_copy(game, tables, copied):
    row = tables.language_["2024-01-31", game.Error.UNKNOWN]
    assert copied(row) is row
    assert copied(tables.items) is tables.items
    assert copied(row.table)[0] is row.table[0]
    assert copied({"held": row})["held"] is row
    assert copied(tables.items[7].parts) == tables.items[7].parts


def test_new_keys_are_members_that_outlast_a_copy_and_a_reload(game, files):
    rows = ROWS | {"by_rarity": {"bold": [7], "odd": [8]}}
    pack = files.pack(rows, with_rarities("bold", "odd"))
    table = game.Tables.open(pack).by_rarity
    assert {key.name: row for key, row in dict(table).items()} == rows["by_rarity"]
    assert [game.Tables.open(pack).by_rarity[key] for key in copy.deepcopy(list(table))] == [[7], [8]]
    assert game.Rarity.UNRECOGNIZED not in table
    assert [each.name for each in game.Rarity] == ["RARE", "COMMON", "EPIC", "UNRECOGNIZED"]


def test_a_union_matches_by_class_or_by_tag(game, tables):
    match tables.items[8].effect:
        case game.Heal(amount=amount, kind=kind):
            assert (amount, kind) == (-3, "heal")
        case other:
            pytest.fail(repr(other))


def test_escaped_names(game, tables):
    row = tables.language_["2024-01-31", game.Error.UNKNOWN]
    assert (row.class_, row.int, row._2d, row.道具.value) == (0, 1, 9, 3)
    assert game.Error.UNRECOGNIZED_ == 0 != game.Error.UNRECOGNIZED


def test_a_patched_pack_has_the_new_id(game, files):
    old, new = files.pack(), files.pack(ROWS | {"rules": {0: {"amount": 1}}})
    tables = game.Tables.from_bytes(old.read_bytes(), files.patch(old, new).read_bytes())
    assert tables.rules.amount == 1
    assert tables.pack_id == new.read_bytes()[24:40].hex() != game.Tables.open(old).pack_id


def test_only_what_is_used_is_decoded(game, files):
    tables = game.Tables.from_bytes(resealed(files.pack().read_bytes().replace(b"bow.png", b"\xffow.png")))
    assert tables.items[7].name == "bow"
    with pytest.raises(game.PackError, match="damaged"):
        _ = tables.items[7].icon


def test_a_built_project_reads_back(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/items.yaml").write_text("axe: {parts: [iron]}\niron: {}\n")
    (tmp_path / "config.yaml").write_text(
        """
        source: data
        types: {Item: {fields: {parts: list<ref<items>>}}}
        jobs:
          items: {files: items.yaml, map: entries, type: Item}
          loose: {files: items.yaml, map: entries}
        exports: {game: {format: pack, path: dist/game.pack}}
        """
    )
    assert main(["export", str(tmp_path / "config.yaml")]) == 0
    assert read_back(tmp_path / "config.yaml", tmp_path / "dist/game.pack", "python", tmp_path) == 4


def test_what_one_lookup_gives_cannot_be_changed_for_the_next(tables):
    bow = tables.items[7]
    for change in (lambda: bow.grid[0].append(1), bow.grid.clear, bow.parts.popitem):
        with pytest.raises(TypeError, match="read-only"):
            change()
    for own in (
        copy.copy(bow.grid),
        copy.deepcopy(bow.grid)[0],
        bow.parts.copy(),
        bow.extra,
        tables.loose[7],
    ):
        own.clear()
    again, row = tables.items[7], ROWS["items"][7]
    assert (again.grid, again.parts, again.extra) == (row["grid"], row["parts"], row["extra"])
    assert tables.loose[7] == ROWS["loose"][7]


def test_a_key_that_was_found_does_not_make_its_equals_keys(tables):
    assert 7 in tables.items and ("ash", 7) in tables.prices
    assert not (7.0 in tables.items or ("ash", 7.0) in tables.prices or {} in tables.items)


def test_ranges_of_keys_that_have_no_type(tables):
    assert tables.loose.with_prefix("7") == [[], "longer"]
    assert tables.loose.floor(6) is None
    assert tables.loose.between(-1, 7) == [None, {"x": 1.0}, 1]


@pytest.mark.parametrize("values", [(None,), ("chain", None)])
def test_an_index_is_not_searched_by_none(tables, values):
    with pytest.raises(TypeError, match="not searched by None"):
        tables.items.by_look(*values)


def test_a_bound_may_be_any_number(tables):
    assert tables.loose.between(6.5, float("inf")) == [{"x": 1.0}, 1]
    assert (tables.loose.floor(7.5), tables.items.floor(7.5).id) == (1, 7)
    assert tables.items.floor(float("nan")) is None
