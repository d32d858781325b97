"""Which rows a filter keeps, what it says of a slip, and how rows are sorted."""

import json
import re
from unicodedata import normalize

import pytest

from fsmr.core.keys import decode_key
from fsmr.workspace.columns import BadQuery, ShownTables
from fsmr.workspace.filter import in_order, passing, passing_keys, quoted
from fsmr.workspace.stores import open_build
from harness import Project

FILES = {
    "config.yaml": """
        source: data
        types:
          Rarity: {enum: [common, rare, epic]}
          Element: {fields: {id: int, name: str}}
          Part: {fields: {item: ref<moves>, count: int}}
          Burn: {fields: {turns: int}}
          Heal: {fields: {points: int}}
          Effect: {union: {heal: Heal, burn: Burn}, tag: kind}
          Move:
            fields:
              id: str
              name: str
              title: text<strings>?
              type_id: ref<elements>
              power: int?
              share: float?
              rarity: Rarity
              tradable: bool
              since: date?
              radius: str?
              stats: map<str, int>
              against: map<ref<elements>, int>
              recipe: list<Part>
              effect: Effect?
        jobs:
          elements: {files: elements.csv, map: records, type: Element, params: {key: id}}
          strings: {files: strings.csv, map: translations, params: {key: key}, languages: [en, de]}
          moves: {files: moves.yaml, map: records, type: Move, params: {key: id}}
          sheet: {files: sheet.csv, map: records, params: {key: id}}
          many: {files: many.json, map: records, params: {key: id}, refs: {element: elements}}
        exports:
          game: {format: pack, path: game.pack}
        """,
    "data/elements.csv": "id,name\n1,normal\n10,fire\n11,water\n12,10\n",
    "data/strings.csv": "key,en,de\nt1,Rescue the pilot,Rette\nt2,Poké Ball,Pokéball\n",
    "data/moves.yaml": """
        - {id: a, name: Fire Punch, title: t1, type_id: 10, power: 120, rarity: epic, tradable: true,
           stats: {damage: 9}, recipe: [{item: b, count: 1}, {item: c, count: 5}], since: 2024-03-01}
        - {id: b, name: c, title: t2, type_id: 1, power: 40, rarity: common, tradable: false, radius: 5 km,
           stats: {damage: 2}, against: {1: 10}, share: 0.333333333333333, effect: {kind: burn, turns: 2}}
        - {id: c, name: Slam, type_id: 12, rarity: rare, tradable: true, against: {10: 2},
           recipe: [{item: a, count: 2}], effect: {kind: heal, points: 1}}
        """,
    "data/sheet.csv": "id,price,code,kind\na,100.0,007,weapon\nb,,7,weapon\nc,9,8,\nd,100,,armour\n",
    "data/many.json": json.dumps(
        [{"id": n, "element": 1} for n in range(6000)]
        + [{"id": 6000, "element": 11, "odd": {"deep": {"er": {"est": 1}}}, "none": None}]
    ),
}


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("game"))
    project.write(FILES)
    project.build(executor="thread")
    yield project
    project.close()


@pytest.fixture(scope="module")
def shown(game):
    with open_build(str(game.root / "build")) as tables:
        yield ShownTables.of(tables)


def keys(shown, table, filter):
    return "".join(str(decode_key(key)) for key in passing_keys(shown, table, filter))


# fmt: off
KEPT = {
    "moves": {
        "type_id=fire": "a", "type_id!=FIRE": "bc", 'type_id="10 fire"': "a", "type_id~orma": "b",
        "type_id=water": "", "type_id=11": "", "type_id>5": "ac", "against=fire": "c", "normal": "b",
        "type_id=10": "a", "recipe.item=c": "a", "recipe.item=slam": "a",  # a key comes before a name
        'title="rescue the pilot"': "a", "title~rescue": "a", "title=t2": "b", "pilot": "a", "rette": "",
        "poke ball": "b", normalize("NFD", "title~poké"): "b",
        "rarity>=rare": "ac", "rarity<Epic": "bc", "rarity~ar": "c",
        "effect.kind>heal": "b", "effect.turns=2": "b",
        "stats.damage>5": "a", "recipe.count>=2": "ac", "recipe.*.item=a": "c", "recipe.1.count=5": "a",
        "recipe.item!=b": "bc", "key=a": "a", "id>a": "bc",
        "power=>120": "a", "power=<40": "b", "power==40": "b", "power<>40": "ac", "power ≥ 41": "a",
        "tradable=no": "b", "tradable!=YES": "b", "power>1 and stats.damage>2": "a", "name!~punch": "bc",
        "power=null": "c", "recipe=null": "b", "title!=null": "ab", "power=41": "", "share=0.3333333": "b",
        "since>2024": "a", "since<2024-02": "", 'name="Slim"': "", "name=zzz": "", '"and" power>1': "",
    },
    "sheet": {
        "price=null": "b", "price=100": "ad", 'price="100"': "d", "price<100": "c", "price!=null": "acd",
        "code=7": "b", "code=007": "a", "kind<b": "d", "kind=WEAPON": "ab",
    },
    "many": {"odd.deep.er.est=1": "6000", "element=water": "6000", "water": "6000", "none!=null": ""},
    "strings": {"value=rette": "('de', 't1')", 'key="en, t2"': "('en', 't2')"},
}
SLIPS = {
    "moves": {
        "powr>1": 'no column "powr". Did you mean "power"?', "stats.damge>1": 'mean "stats.damage"',
        "recipe.itme!=a": 'mean "recipe.item"', "power=abc": 'holds numbers, and "abc" is not one',
        "power!=1,000": "holds numbers", 'power="40"': "needs no quotes", "rarity!=rar": 'mean "rare"',
        "rarity>1": "They are: common, rare, epic.", "effect.kind=brun": 'mean "burn"',
        "tradable=maybe": "true or false", "tradable>0": "true or false", "since>1/2/24": "2024-12-31",
        "radius>5": 'no numbers, but values such as "5 km"', "type_id!=fier": 'mean "fire"',
        "type_id=99": 'No row of elements has the key or name "99"', "type_id>fire": "holds numbers",
        "name!=Slim": 'mean "Slam"', "name!=Fire Punch": 'name="Fire Punch"',
        "name='Fire Punch'": 'name="Fire Punch"', "title=Rescue the pilot": 'title="Rescue the pilot"',
        "power>1 or power<0": 'no "or"', "not power>1": 'no "not"', "power>": "lacks a value",
        "name= power>1": "lacks a value", 'name="Slam': "closing quote", ">5": "lacks a column",
        "!slam": "lacks a column", " ": "is empty", '""': "is empty", "a " * 21: "20 terms",
        "zzz powr>1": "no column",
    },
    "sheet": {"kind!=wepon": 'mean "weapon"', "price<abc": "holds numbers", "prise=null": 'mean "price"'},
    "many": {"odd.deep.err=null": "no column", "none>1": "No row has a value"},
}
# fmt: on


def cases(by_table):
    return [(table, *each) for table, some in by_table.items() for each in some.items()]


@pytest.mark.parametrize(("table", "filter", "expected"), cases(KEPT))
def test_the_rows_that_a_filter_keeps(shown, table, filter, expected):
    assert keys(shown, table, filter) == expected


@pytest.mark.parametrize(("table", "filter", "message"), cases(SLIPS))
def test_a_slip_is_named(shown, table, filter, message):
    with pytest.raises(BadQuery, match=re.escape(message)):
        keys(shown, table, filter)


def test_a_pack_is_filtered_but_no_order_is_guessed(game):
    game.cli("export", "config.yaml", "-j1")
    found = game.cli("dump", "game.pack", "moves", "--where", "power>100")
    assert (json.loads(found.stdout)["key"], "knows no types" in found.stderr) == ("a", True)
    refused = game.cli("dump", "game.pack", "moves", "--where", "rarity>=rare")
    assert (refused.returncode, refused.stdout) == (1, "")


def test_a_term_that_is_still_being_typed_is_passed_over(shown):
    assert list(passing(shown, "moves", 'name~"fire p', is_being_typed=True)) == [0]
    assert list(passing(shown, "moves", "power>", is_being_typed=True)) == [0, 1, 2]


@pytest.mark.parametrize("text", ["or", "null", "a=b", '"', "!a", "a b", "≥"])
def test_any_text_can_be_quoted(shown, text):
    assert keys(shown, "sheet", f"price=9 {quoted(text)}") == ""


@pytest.mark.parametrize(
    ("table", "label", "rising", "falling"),
    [
        ("moves", "rarity", "bca", "acb"),
        ("moves", "stats.damage", "bac", "abc"),
        ("moves", "recipe.item", "cab", "acb"),
        ("moves", "effect.kind", "cba", "bca"),
        ("sheet", "price", "cadb", "adcb"),
        ("sheet", "kind", "dabc", "abdc"),
    ],
)
def test_blanks_come_last_in_either_order(shown, table, label, rising, falling):
    column, names = shown.column(table, label), list(shown.tables[table])
    orders = (in_order(shown, table, range(len(names)), column, each) for each in (False, True))
    assert ["".join(names[at] for at in each) for each in orders] == [rising, falling]
