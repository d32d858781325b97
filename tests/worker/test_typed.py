"""Declared types in whole builds: with directory files, mods, inheritance, plugins and later edits."""

import pytest
import yaml

from harness import places

TYPES = """
Rarity: {enum: [common, rare]}
Item:
  fields:
    id: int32
    name: {type: str, unique: true}
    rarity: {type: Rarity, default: common}
    next: {type: "ref<items>?", none: 0}
    icon: asset<art>?
    tags: list<str>
Rules: {fields: {speed: float}}
"""
ITEMS = {"files": "**/items*", "map": "records", "params": {"key": "id", "inherit": True}, "type": "Item"}
RULES = {"files": "rules.*", "map": "records", "single": True, "type": "Rules"}
BLANK = {"rarity": "common", "next": None, "icon": None, "tags": []}


@pytest.fixture
def game(project):
    project.options = {"executor": "thread"}

    def game(files, types=TYPES, items=None, **jobs):
        project.write(
            {"types.yaml": types, "art/icons/axe.png": "", "data/.keep": "", "mod/.keep": "", **files}
        )
        top = {"types": "types.yaml", "assets": {"art": "art"}, "directory_files": "**/_dir.yaml"}
        project.config(source=["data", "mod"], **top, jobs={"items": ITEMS | (items or {}), **jobs})
        return project

    return game


def test_defaults_mods_and_parents_are_typed_and_rows_completed_last(game):
    files = {
        "data/_dir.yaml": "tags: 1.10",
        "data/items.yaml": "- {id: 1, base: true, rarity: rare}\n- {id: 2, name: 007, like: 1}",
        "mod/items.csv": "ID,Name,like,next\n2,,,3\n3,Bow,2,0\n",
    }
    project = game(files, items={"reduce": "patch", "extends": "like", "abstract": "base"})
    assert project.rebuilt()["items"] == {
        2: {"id": 2, "name": "007", "rarity": "rare", "next": 3, "icon": None, "tags": ["1.10"]},
        3: {"id": 3, "name": "Bow", "rarity": "rare", "next": None, "icon": None, "tags": ["1.10"]},
    }


def test_one_run_reports_every_kind_of_mistake_at_its_cell_and_changes_no_table(game):
    project = game({"data/items.csv": "id,name\n1,Axe\n"})
    before = project.rebuilt()
    rows = ["1,Axe,raer,,", "2,Bow,,9,", "3,Cap,,1,icons/Axe.png", "4,,,,", "5,Bow,,,", "2,Elk,,,"]
    project.write({"data/items.csv": "\n".join(["id,name,rarity,next,icon", *rows[:5]])})
    errors = project.errors()
    assert [(each.line, each.column) for each in errors] == [(2, 7), (3, 8), (4, 10), (5, 3), (6, 3)]
    assert errors[2].hint == 'Letter case counts: the name is "axe.png".'
    assert (
        errors[4].message
        == 'name must be unique, and has "Bow" twice: at data/items.csv:3 and data/items.csv:6'
    )
    assert project.tables() == before


def test_a_typo_in_a_directory_file_is_one_error_with_the_count(game):
    files = {
        "data/_dir.yaml": "rarity: raer",
        "data/items.csv": "id,name\n1,A\n2,B",
        "data/items.yaml": "{id: 3, name: C}",
    }
    [error] = game(files).errors()
    assert (error.path, error.message.endswith("(in 3 rows)")) == ("_dir.yaml", True)


def test_a_deleted_asset_is_reported_at_the_unchanged_file(game):
    project = game({"data/items.yaml": "id: 1\nname: Axe\nicon: icons/axe.png"})
    project.build()
    project.write({"art/icons/axe.png": None})
    assert places(project.errors()) == [("items.yaml", 3)]
    project.write({"art/icons/axe.png": "new"})
    assert project.mapped() == {}


def test_a_changed_type_reruns_only_the_jobs_that_use_it(game):
    project = game({"data/items.yaml": "{id: 1, name: Axe}", "data/rules.toml": "speed = 2"}, rules=RULES)
    assert project.rebuilt()["rules"] == {0: {"speed": 2.0}}
    project.write({"types.yaml": TYPES.replace("default: common", "default: rare")})
    assert project.mapped() == {"items": 1}
    assert project.tables()["items"][1]["rarity"] == "rare"
    project.write({"types.yaml": TYPES.replace("default: common", "default: rare, doc: How rare.")})
    assert project.mapped() == {}


def test_a_single_table_has_exactly_one_record(game):
    project = game({"data/rules.yaml": "- speed: 1\n- speed: 2"}, rules=RULES)
    assert places(project.errors()) == [("rules.yaml", 2)]
    project.write({"data/rules.yaml": ""})
    assert "has 0 rows" in project.errors()[0].message


def test_a_plugins_rows_and_keys_are_checked_and_completed(game):
    plugin = """
        def rows(file):
            for r in file.data:
                yield r["k"], {"id": 1, "name": r["k"], "rarity": r["r"]}
    """
    files = {"game.py": plugin, "data/items.csv": "k,r\n10,rare\n"}
    project = game(files, items={"map": "game:rows", "params": {}, "key_type": "int"})
    assert project.rebuilt()["items"] == {10: BLANK | {"id": 1, "name": "10", "rarity": "rare"}}
    project.write({"data/items.csv": "k,r\n10,rare\nxx,rare\n12,raer\n"})
    assert [(each.line, each.column) for each in project.errors()] == [(3, 1), (4, 4)]


def test_the_loader_option_types_a_plugins_data(game):
    plugin = "def rows(file):\n    for r in file.data:\n        yield 1, r['speed'] * 2"
    doubled = {"files": "rules.csv", "loader": {"use": "csv", "type": "Rules"}, "map": "game:rows"}
    project = game({"game.py": plugin, "data/rules.csv": "speed\n2.5"}, doubled=doubled)
    assert project.rebuilt()["doubled"] == {1: 5.0}
    project.write({"types.yaml": TYPES.replace("speed: float", "speed: int")})
    assert places(project.errors()) == [("rules.csv", 2)]


def test_at_and_keys_from_the_position_and_the_files_name(game):
    params = {"key": ["@file", "@row"], "at": "Body"}
    files = {"data/items.yaml": "Header: {v: 1}\nBody:\n- {id: 5, name: A}\n- {id: 6, name: B}"}
    project = game(files, TYPES.replace("ref<items>", "int"), {"params": params})
    assert list(project.rebuilt()["items"]) == [("items", 1), ("items", 2)]
    project.write({"data/items.yaml": "Body:\n- {id: 5, name: A}\n- {id: 6}"})
    assert places(project.errors()) == [("items.yaml", 3)]


def test_a_reference_to_either_of_two_tables_needs_exactly_one(game):
    types = TYPES + "Drop: {fields: {what: 'ref<items|more>'}}"
    more = {"files": "more.yaml", "map": "entries", "key_type": "int32", "type": "str"}
    drops = {"files": "drops.yaml", "map": "entries", "type": "Drop"}
    files = {
        "data/items.yaml": "{id: 1, name: A}",
        "data/more.yaml": "2: b",
        "data/drops.yaml": "a: {what: 1}\nb: {what: 2}",
    }
    project = game(files, types, more=more, drops=drops)
    project.build()
    project.write({"data/more.yaml": "1: a\n2: b"})
    [error] = project.errors()
    assert (error.line, 'both "items" and "more"' in error.message) == (1, True)
    project.write({"data/more.yaml": "3: c"})
    assert places(project.errors()) == [("drops.yaml", 2)]


def test_an_index_is_typed_as_a_list_of_references(game):
    index = yaml.safe_load(
        "{from: items, map: index, params: {field: tags}, reduce: set, type: list<ref<items>>}"
    )
    project = game({"data/items.csv": "id,name,tags\n1,A,x;y\n2,B,y"}, by_tag=index)
    assert project.rebuilt()["by_tag"] == {"x": [1], "y": [1, 2]}


STRINGS = {
    "files": "text.csv",
    "map": "translations",
    "params": {"key": "id"},
    "languages": ["en", "de", "ja"],
}


def test_a_string_table_warns_once_for_each_language_with_gaps(game):
    text = "id,en,de,ja\naxe,Axe {n},Axt {n},\nbow,Bow,,\n"
    types = TYPES.replace("{type: str, unique: true}", "text<strings>")
    project = game({"data/text.csv": text, "data/items.yaml": "id: 1\nname: axe"}, types, strings=STRINGS)
    for _ in range(2):
        assert [(each.line, each.message) for each in project.build().warnings] == [
            (2, '"ja" lacks 2 translations, such as that of "axe"'),
            (3, '"de" lacks 1 translation, such as that of "bow"'),
        ]
    assert project.tables()["strings"] == {
        ("de", "axe"): "Axt {n}",
        ("en", "axe"): "Axe {n}",
        ("en", "bow"): "Bow",
    }

    project.write({"data/text.csv": text.replace("Axe {n}", "Axe {count}")})
    [error] = project.errors()
    assert (error.line, error.column) == (2, 17)
    assert error.message == 'the "de" text of "axe" has {n}, which its source lacks'
    project.write({"data/text.csv": text.replace("axe,", "axes,")})
    [error] = project.errors()
    assert (error.path, error.line, error.hint) == ("items.yaml", 2, 'Did you mean "axes"?')


@pytest.mark.parametrize(
    "effect",
    ["{kind: give, items: [1, 9]}", "{kind: trade, prices: {9: 1}}", "{kind: trade, prices: {1: 9}}"],
)
def test_references_inside_unions_lists_and_maps_are_checked(game, effect):
    types = (
        TYPES
        + """
Give: {fields: {items: list<ref<items>>}}
Trade: {fields: {prices: "map<ref<items>, ref<items>>"}}
Effect: {union: {give: Give, trade: Trade}, tag: kind}
"""
    )
    effects = {"files": "effects.yaml", "map": "entries", "type": "Effect"}
    files = {"data/items.yaml": "{id: 1, name: A}", "data/effects.yaml": f"a: {{kind: give}}\nb: {effect}"}
    [error] = game(files, types, effects=effects).errors()
    assert (error.line, "is 9, which is not a key" in error.message) == (2, True)


def test_a_single_list_is_read_by_its_type_at_a_path(game):
    sizes = RULES | {"type": "list<int>", "params": {"at": "sizes"}}
    assert game({"data/rules.yaml": 'sizes: [1, "2"]'}, sizes=sizes).rebuilt()["sizes"] == {0: [1, 2]}


@pytest.mark.parametrize(("reduce", "type"), [("sum", "int"), ("set", "list<int>"), ("max", "int")])
def test_a_bad_value_is_reported_and_not_what_a_combiner_makes_of_it(game, reduce, type):
    totals = {"files": "totals.yaml", "map": "entries", "reduce": reduce, "type": type}
    [error] = game({"data/totals.yaml": "b: x"}, totals=totals).errors()
    assert '"x", which is not a' in error.message


def test_a_source_cannot_write_the_marker_of_a_reported_error(game):
    [error] = game({"data/rules.json": '{"speed": {"!invalid": true}}'}, rules=RULES).errors()
    assert error.message.startswith("speed is ")


def test_rows_that_inherit_a_unique_value_are_named(game):
    files = {"data/_dir.yaml": "name: Axe", "data/items.yaml": "- {id: 1}\n- {id: 2}"}
    [error] = game(files).errors()
    assert error.message.endswith("at data/_dir.yaml:1 (row 1) and data/_dir.yaml:1 (row 2)")


def test_a_translation_may_replace_and_a_blank_one_gives_no_row(game):
    files = {"data/text.yaml": "- !replace {id: a, en: A}", "mod/text.csv": "id,en,de\nb,B,\n"}
    text = {"files": "text.*", "map": "translations", "params": {"key": "id"}, "languages": ["en", "de"]}
    assert game(files, text=text).rebuilt()["text"] == {("en", "a"): "A", ("en", "b"): "B"}


def test_a_cell_replaces_a_map(game):
    types = "Item: {fields: {id: int, prices: 'map<str, int>'}}"
    files = {
        "data/items.csv": "id,prices\n1,x:1\n",
        "mod/items.csv": 'id,prices\n1,"{""!replace"": {y: 2}}"\n',
    }
    assert game(files, types, {"reduce": "patch"}).rebuilt()["items"][1]["prices"] == {"y": 2}
