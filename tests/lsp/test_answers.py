"""What an editor is told about texts that are not saved."""

import pytest
from pygls.exceptions import JsonRpcException

from editors import GAME

AXE, ORES, ZONES = "data/items/axe.yaml", "data/items/ores.yaml", "data/zones.csv"
YAML, JSON, TOML = (f"data/items/new.{each}" for each in ("yaml", "json", "toml"))
ITEMS, RARITIES = ["axe", "iron", "oak"], ["common", "rare"]
FIELDS = ["name", "price", "rarity", "zone", "icon", "lore", "effect", "recipe", "base"]


@pytest.mark.parametrize(
    ("name", "old", "new", "underlined"),
    [
        (AXE, "price: 9", "price: -9\nrarity: rare", [f"{AXE}:3 price: -9"]),
        (AXE, "price: 9", "price: 5", [f"{AXE}:3 price: 5"]),
        (AXE, "name: Axe", "name: a: b", [f"{AXE}:2 :"]),
        (AXE, "count: 3}", "count: 3", [f"{AXE}:6 {{"]),
        (ORES, "id: oak", "id: elm", [f"{ZONES}:2 oak", f"{ZONES}:3 oak:2"]),
        (ZONES, "2,Mine", "two,Mine", [f"{ZONES}:3 two"]),
        ("types.yaml", "min: 0", "min: 2", [f"{ORES}:4 price: 1"]),
        ("config.yaml", "map: records", "map: [records", ["config.yaml:9 :"]),
    ],
)
def test_an_edit_is_underlined_where_it_breaks_something(editor, name, old, new, underlined):
    editor.replace(name, old, new)
    assert editor.underlined() == underlined
    editor.discard()
    assert editor.underlined() == []


@pytest.mark.parametrize(
    ("name", "text", "wrong", "right"),
    [
        (AXE, "item: iron", "item: irom", "irom"),
        (AXE, "price: 9", "prise: 9", "prise"),
        (ZONES, "oak:2", "oakk:2", "oakk"),
        (ZONES, "loot", "lot", "lot"),
        ("data/items/_defaults.yaml", "common", "comon", "comon"),
        ("types.yaml", "c.count", "c.cuont", "cuont"),
        ("types.yaml", "list<Cost>", "list<Cots>", "Cots"),
        ("config.yaml", "assets", "asets", "asets"),
    ],
)
def test_did_you_mean_is_a_quick_fix(editor, name, text, wrong, right):
    before = editor.text(name)
    editor.replace(name, text, wrong)
    assert right in [each.partition(" ")[2] for each in editor.underlined()]
    [fix] = editor.fixes()
    editor.apply(name, *fix.edit.changes.values())
    assert editor.text(name) == before
    assert editor.underlined() == []


@pytest.mark.parametrize(
    ("name", "text", "labels"),
    [
        (YAML, "id: a\n‸", FIELDS),
        (YAML, "id: a\npr‸\nzone: 1\n", [each for each in FIELDS if each != "zone"]),
        (YAML, "id: a\r\nrarity: ‸\r\nprice: 1\r\n", RARITIES),
        (YAML, "- id: a\n- ‸", ["id", *FIELDS]),
        (YAML, "id: a\nrecipe:\n  - ‸\n", ["item", "count"]),
        (YAML, "id: a\nrecipe:\n  - item: oak\n    ‸\n", ["count"]),
        (YAML, "id: a\nrecipe: [{item: i‸\nprice: 1\n", ["iron"]),
        (YAML, "id: a\nrecipe: !append [{item: i‸}]\n", ["iron"]),
        (YAML, 'id: a\nrecipe: "oak:2, i‸\n', ["iron"]),
        (YAML, "id: a\neffect: {kind: ‸}\n", ["heal", "burn"]),
        (YAML, "id: a\neffect:\n  ‸\n  kind: burn\n", ["turns"]),
        (YAML, "id: a\nicon: ‸\n", ["icons/axe.png"]),
        (YAML, "id: a\nlore: ‸\n", ["sharp"]),
        (YAML, "id: a\nzone: for‸\n", ["1"]),
        (YAML, "id: a\nbase: ir‸\n", ["iron"]),
        (YAML, "name: a: b\nrarity: ‸\nprice: [\n", RARITIES),
        (YAML, "id: a\n# rarity: ‸\n", []),
        (YAML, "id: a\nname: ‸\n", []),
        (ORES, "- {id: coal, name: Coal}\n- id: b\n  name: [\n  base: co‸", ["coal"]),
        ("data/items/_defaults.yaml", "rarity: ‸", RARITIES),
        (JSON, '{"id": "a", "‸"}', FIELDS),
        (JSON, '{\n  "id": "a"\n  ‸\n}', FIELDS),
        (JSON, '{\n  "rarity": ‸\n  "id": "a"\n}', RARITIES),
        (JSON, '[{"id": "a",\n  "recipe": [{"item": "ir‸', ["iron"]),
        (TOML, 'id = "a"\n‸\n', FIELDS),
        (TOML, 'id = "a"\nrarity = ‸\n', RARITIES),
        (TOML, 'id = "a"\n[[recipe]]\nitem = "ir‸\ncount = 1\n', ["iron"]),
        (ZONES, "id,name,loot,finds\n1,Forest,‸,\n", ITEMS),
        (ZONES, "id,name,loot,finds\n1,Forest,,\n2,Mine,ir‸", ["iron"]),
        (ZONES, 'id;name;loot;finds\r\n1;Forest;;"oak:2, ir‸"\r\n', ["iron"]),
        (ZONES, 'id,name,loot,finds\n1,Forest,,"oak:2, ir‸\n2,"Mine",,\n', ["iron"]),
        (ZONES, "id,name,lo‸\n1,Forest,\n", ["loot", "finds"]),
    ],
)
def test_completion_in_sources(editor, name, text, labels):
    editor.diagnostics()
    cursor = editor.type(name, text)
    assert list(editor.complete(cursor)) == labels
    editor.diagnostics()
    assert list(editor.complete(cursor)) == labels


@pytest.mark.parametrize(
    ("name", "text", "label", "detail", "written"),
    [
        (YAML, "id: a\npr‸", "price", "int32", "id: a\nprice: "),
        (YAML, "pr‸ise: 1", "price", "int32", "price: 1"),
        (YAML, "name: 🪓\nrecipe: [{item: i‸x}]", "iron", "Iron Ore", "name: 🪓\nrecipe: [{item: iron}]"),
        (YAML, "lore: ‸", "sharp", "It is sharp.", "lore: sharp"),
        (JSON, '{"name": "🪓", "rarity": ‸}', "rare", "One in ten.", '{"name": "🪓", "rarity": "rare"}'),
        (JSON, '{"rarity": "r‸"}', "rare", "One in ten.", '{"rarity": "rare"}'),
        (JSON, '{"zone": ‸}', "2", "Mine", '{"zone": 2}'),
        (JSON, "{‸}", "zone", "ref<zones>?", '{"zone": }'),
        (TOML, "zo‸", "zone", "ref<zones>?", "zone = "),
        (TOML, "[[re‸", "recipe", "list<Cost>", "[[recipe"),
    ],
)
def test_a_completion_is_written_as_its_format_needs(editor, name, text, label, detail, written):
    editor.diagnostics()
    item = editor.complete(editor.type(name, text))[label]
    editor.apply(name, [item.text_edit])
    assert (item.detail, editor.text(name)) == (detail, written)


@pytest.mark.parametrize(
    ("name", "old", "new", "some", "absent"),
    [
        ("config.yaml", "    extends: base", "    ‸", {"reduce", "checks", "extends"}, "map"),
        ("config.yaml", "map: records", "map: ‸", {"records", "entries"}, "files"),
        ("config.yaml", "type: Item", "type: I‸", {"Item", "int32", "list"}, "items"),
        ("config.yaml", "key: id", "key: ‸", {"id", "price"}, "Item"),
        ("config.yaml", "extends: base", "uses: [‸", {"zones"}, "Zone"),
        ("types.yaml", "zone: ref<zones>?", "zone: ref<‸", {"zones", "items"}, "Zone"),
        ("types.yaml", "min: 0", "‸", {"max", "compute"}, "type"),
        ("types.yaml", "c.item.price", "c.item.‸", {"price", "zone"}, "count"),
        ("types.yaml", 'price >= cost or rarity == "rare"', "len(rec‸", {"recipe", "sum"}, "count"),
        ("types.yaml", '"rare"', '"‸"', {"common", "rare"}, "sum"),
    ],
)
def test_completion_in_the_config(editor, name, old, new, some, absent):
    cursor = editor.replace(name, old, new)
    editor.diagnostics()
    labels = editor.complete(cursor).keys()
    assert some <= labels and absent not in labels


@pytest.mark.parametrize(
    ("name", "marked", "parts"),
    [
        (AXE, "pr‸ice", ["Item.price: int32", "min: 0", r"In \*gold\*."]),
        (
            AXE,
            "‸iron",
            ['items["iron"]', 'name: "Iron Ore"', 'rarity: "common"', "cost: 0", "items/ores.yaml:1"],
        ),
        (AXE, "zone: ‸1", ["zones[1]", '"Forest"', "zones.csv:2"]),
        (AXE, "id: a‸xe", ['rarity: "common"  # from items/_defaults.yaml:1', "cost: 6  # sum(c.item.price"]),
        (ZONES, "o‸ak:2", ['"Oak Log"']),
        (ZONES, "lo‸ot", ["Zone.loot: ref<items>?"]),
        ("types.yaml", "c.item.pr‸ice", ["Item.price: int32"]),
        ("types.yaml", '"ra‸re"', ["Rarity.rare: 1", "One in ten."]),
        ("types.yaml", "list<C‸ost>", ["item: ref<items>"]),
        ("config.yaml", "sou‸rce", ["The folders that hold the data."]),
    ],
)
def test_hover(editor, name, marked, parts):
    text = editor.hover(editor.at(name, marked))
    assert [each for each in parts if each not in text] == []


def test_hover_shows_a_text_and_what_a_parent_gave(editor):
    text = editor.hover(editor.type(YAML, "id: big\nbase: axe\nlore: sh‸arp\n"))
    assert 'en: "It is sharp."' in text and 'de: "Sie ist scharf."' in text
    assert 'price: 9  # from "axe", items/axe.yaml:3' in editor.hover(editor.at(YAML, "b‸ig"))


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        (YAML, "recipe: [{item: o‸ak}]", f"{ORES}:4 oak"),
        (YAML, "id: a\nprice: [\nzone: ‸2", f"{ZONES}:3 2"),
        (YAML, "icon: icons/a‸xe.png", "art/icons/axe.png"),
        (YAML, "lore: s‸harp", "data/strings.csv:2 sharp"),
        (YAML, "rar‸ity: rare", "types.yaml:14 rarity"),
        (YAML, "effect: {kind: bu‸rn}", "types.yaml:8 burn"),
        (JSON, '{"base": ‸"axe"}', f"{AXE}:1 axe"),
        (TOML, "zone = ‸1", f"{ZONES}:2 1"),
    ],
)
def test_definition(editor, name, text, place):
    assert editor.definition(editor.type(name, text)) == [place]


def test_a_text_is_defined_at_its_key(editor):
    editor.type("data/strings.csv", "key,en,de\nsharp,Keen.,Scharf.\n")
    assert editor.definition(editor.type(YAML, "lore: s‸harp")) == ["data/strings.csv:2 sharp"]


def test_the_fix_at_the_cursor_goes_first(editor):
    editor.replace(AXE, "{item: iron, count: 3}", "{item: irom, cuont: 3}")
    titles = [each.title.split('"')[1] for each in editor.fixes()]
    assert sorted([titles[:2], titles[2:]]) == [["cuont", "irom"], ["irom", "cuont"]]


def test_definition_in_the_config(editor):
    assert editor.definition(editor.at("config.yaml", "Zo‸ne")) == ["types.yaml:23 Zone"]
    assert editor.definition(editor.at("types.yaml", "ref<zo‸nes>")) == ["config.yaml:12 zones"]
    assert editor.definition(editor.at("types.yaml", "c.cou‸nt")) == ["types.yaml:5 count"]


def test_a_key_that_is_given_twice_has_both_definitions(editor):
    editor.type(YAML, "{id: iron, price: 1}")
    assert editor.definition(editor.at(AXE, "ir‸on")) == [f"{YAML}:1 iron", f"{ORES}:1 iron"]
    assert "items/new.yaml:1, items/ores.yaml:1" in editor.hover(editor.at(AXE, "ir‸on"))


def test_references(editor):
    editor.type(YAML, "id: a\nbase: iron\nrarity: rare\n")
    assert editor.references(editor.at(ORES, "ir‸on")) == [
        f"{AXE}:6 iron",
        f"{YAML}:2 iron",
        f"{ZONES}:3 iron",
    ]
    assert editor.references(editor.at(YAML, "ra‸re\n")) == [f"{YAML}:3 rare", "types.yaml:22 rare"]
    assert editor.references(editor.at(AXE, "zo‸ne")) == [f"{AXE}:4 zone"]
    assert editor.references(editor.at("types.yaml", "Co‸st")) == ["types.yaml:19 Cost", "types.yaml:28 Cost"]


def test_symbols_are_found_by_key_and_by_name(editor):
    assert editor.symbols("iron") == [("iron Iron Ore", "items", f"{ORES}:1 iron")]
    assert editor.symbols("mine") == [("2 Mine", "zones", f"{ZONES}:3 2")]


@pytest.mark.parametrize(
    ("name", "marked", "old", "new", "files"),
    [
        (AXE, "ir‸on", "iron", "steel", {AXE, ORES, ZONES}),
        (ORES, "pri‸ce", "price", "worth", {AXE, ORES, "types.yaml"}),
        ("types.yaml", "com‸mon", "common", "plain", {"types.yaml", "data/items/_defaults.yaml"}),
    ],
)
def test_rename(editor, name, marked, old, new, files):
    editor.replace(AXE, "name: Axe", "# 🪓, not yet saved\nname: Axe")
    expected = {each: editor.text(each).replace(old, new) for each in {*files, AXE}}
    cursor = editor.at(name, marked)
    assert editor.prepare_rename(cursor).placeholder == old
    editor.rename(cursor, new)
    assert editor.texts == expected
    assert editor.underlined() == []


def test_a_rename_that_cannot_be_says_why(editor):
    with pytest.raises(JsonRpcException, match='has a key "oak" already'):
        editor.rename(editor.at(AXE, "ir‸on"), "oak")
    with pytest.raises(JsonRpcException, match="only a key"):
        editor.prepare_rename(editor.at(AXE, "A‸xe"))
    editor.replace(ORES, "price: 2", "price: [")
    with pytest.raises(JsonRpcException, match="while the build fails"):
        editor.rename(editor.at(ZONES, "‸1,Forest"), "7")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_byte_order_mark_that_the_editor_counts_shifts_no_column(project, start, encoding):
    project.write(GAME | {YAML: "\ufeff{id: saw, name: Saw, price: 9, recipe: [{item: oak}]}\n"})
    editor = start(encoding=encoding)
    editor.replace(YAML, "oak", "oakk")
    assert editor.underlined() == [f"{YAML}:1 oakk"]
    editor.replace(YAML, "\ufeff", "")
    assert editor.underlined() == [f"{YAML}:1 oakk"]
    editor.replace(YAML, "{", "\ufeff{")
    [fix] = editor.fixes()
    editor.apply(YAML, *fix.edit.changes.values())
    assert editor.definition(editor.at(YAML, "‸oak")) == [f"{ORES}:4 oak"]
    editor.rename(editor.at(YAML, "oak‸"), "elm")
    assert editor.text(YAML) == "\ufeff{id: saw, name: Saw, price: 9, recipe: [{item: elm}]}\n"
