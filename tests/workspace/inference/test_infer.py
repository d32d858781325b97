"""Drafts from data. Each is pasted into its config, and must build."""

import json
import random
from itertools import cycle

import pytest
import yaml

import fsmr
from fsmr import formats
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.workspace.inference import observing
from fsmr.workspace.inference.infer import as_yaml, infer


def records(name, key="id", **more):
    return {"files": f"{name}.*", "map": "records", "params": {"key": key}, **more}


def paste(project, config, draft):
    jobs = {name: job | draft["jobs"].get(name, {}) for name, job in config["jobs"].items()}
    project.config(config | {"types": config.get("types", {}) | draft["types"], "jobs": jobs})


@pytest.fixture
def drafted(project):
    """From files, whose lists and dicts are written as JSON, to the draft. Then `project` is typed."""

    def drafted(files, jobs=None, **keys):
        texts = {name: each if isinstance(each, str) else json.dumps(each) for name, each in files.items()}
        project.write({f"data/{name}": text for name, text in texts.items()})
        stems = [name.partition(".")[0] for name in files]
        config = {"source": "data", "jobs": {name: records(name) for name in stems} | (jobs or {}), **keys}
        project.config(config)
        project.build(executor="thread")
        with fsmr.open(project.root / "build") as tables:
            text = as_yaml(infer(read_config(str(project.root / "config.yaml"), Overrides()), tables))
        draft = formats.load("yaml", text.encode(), {})
        paste(project, config, draft)
        project.build(executor="thread")
        return {name: each.get("fields", each) for name, each in draft["types"].items()} | draft["jobs"]

    return drafted


def test_cells_are_what_they_spell(drafted, project):
    draft = drafted(
        {
            "items.csv": "id,code,price,rare,is_new,count,added,levels,note,big,version,none\n"
            "1,007,1.5,TRUE,1,1,2024-01-02,1;2,a;b,9007199254740993,1.10,\n"
            "2,12,2,no,0,0,,3,So it goes,1,1.1,\n"
        }
    )
    assert draft["Item"] == {
        **{"id": "int32", "code": "str", "price": "float", "rare": "bool", "is_new": "bool"},
        **{"count": "int32", "added": "date?", "levels": "list<int32>", "note": "str", "big": "int64"},
        **{"version": "str", "none": "str?"},
    }
    row = [1, "007", 1.5, True, True, 1, "2024-01-02", [1, 2], "a;b", 9007199254740993, "1.10", None]
    assert list(project.tables()["items"][1].values()) == row


def test_columns_that_are_parts_of_a_value(drafted, project):
    draft = drafted({"waves.csv": "id,stats.hp,stats.mp,Boss:1,Boss:2,No.\n1,5,6,rat,elk,1\n2,,,bat,,2\n"})
    assert draft["Wave"] == {"id": "int32", "stats": "Stats?", "Boss": "list<str>", "No.": "int32"}
    assert project.tables()["waves"] == {
        1: {"id": 1, "stats": {"hp": 5, "mp": 6}, "Boss": ["rat", "elk"], "No.": 1},
        2: {"id": 2, "stats": None, "Boss": ["bat"], "No.": 2},
    }


def test_a_sheet_with_options(drafted, project):
    options = {"use": "csv", "columns": {"hp": "int"}, "decimal": ",", "nest": True}
    drafted({"items.csv": "id;hp;rate;lot;a.b\n1;5;0,5;1.250;\n2;;1;2.500;3\n"}, loaders={"*.csv": options})
    assert project.tables()["items"][1] == {"id": 1, "hp": 5, "rate": 0.5, "lot": "1.250", "a": None}


def test_other_text_is_text(drafted):
    rows = [{"id": "1", "n": "5", "mixed": 1, "list": [], "rare": 1}, {"id": "2", "n": "", "mixed": "x"}]
    expected = {"id": "str", "n": "str", "mixed": "any", "list": "list<any>", "rare": "int32?"}
    assert drafted({"items.json": rows})["Item"] == expected


def test_enums_are_words_that_recur(drafted):
    rows = [
        {
            "id": n,
            "rarity": ["common", "No"][n % 2],
            "name": "ab"[n % 2],
            "model": f"m{n}",
            "hash": f"a1b2c3d{n % 2}",
        }
        for n in range(12)
    ]
    draft = drafted({"items.json": rows, "spells.json": rows})
    assert draft["Item"] == {"id": "int32", "rarity": "Rarity", "name": "str", "model": "str", "hash": "str"}
    assert draft["Spell"]["rarity"] == "Rarity"
    assert draft["Rarity"] == {"enum": ["common", "No"]}


def test_references_need_more_than_small_numbers(drafted):
    draft = drafted(
        {
            "types.csv": "id\n" + "".join(f"{n}\n" for n in range(1, 20)),
            "ores.json": [{"id": name} for name in ("iron", "tin", "gold")],
            "moves.json": [
                {
                    **{"id": n + 1, "level": n + 1, "type_id": n + 1, "contest_type_id": n + 1},
                    **{"parent": n, "drop": ore, "other_type": 20 + n, "prices": {ore: 1}},
                }
                for n, ore in enumerate(["iron", "tin", "gold"])
            ],
        }
    )
    assert draft["Move"] == {
        **{"id": "int32", "level": "int32", "type_id": "ref<types>", "contest_type_id": "int32"},
        **{"parent": {"type": "ref<moves>?", "none": 0}, "drop": "ref<ores>", "other_type": "int32"},
        "prices": "map<ref<ores>, int32>",
    }


def test_a_value_past_the_sample_still_counts(drafted, monkeypatch):
    monkeypatch.setattr(observing, "MAX_SAMPLE", 2)
    drops = [{"id": n, "item_id": n, "item": 9 if n == 5 else n} for n in range(1, 6)]
    draft = drafted({"items.json": [{"id": n} for n in range(1, 6)], "drops.json": drops})
    assert draft["Drop"] == {"id": "int32", "item_id": "ref<items>", "item": "int32"}


def test_unions_maps_and_shared_structs(drafted):
    effects = [{"kind": "heal", "amount": 5}, {"kind": "buff", "stat": "str", "turns": 2}]
    rows = [
        {
            **{"id": n, "effects": effects, "cost": {"gold": 1, "gems": 2}, "refund": {"gold": 0, "gems": 1}},
            **{"levels": {"1": 0.5}, "slots": {f"s{n}": {"id": f"s{n}", "size": n}}},
        }
        for n in range(3)
    ]
    draft = drafted({"abilities.json": rows})
    assert draft["Ability"] == {
        **{"id": "int32", "effects": "list<Effect>", "cost": "Cost", "refund": "Cost"},
        **{"levels": "map<str, float>", "slots": "map<str, Slot>"},
    }
    assert draft["Effect"] == {"tag": "kind", "union": {"heal": "HealEffect", "buff": "BuffEffect"}}
    assert draft["HealEffect"] == {"amount": "int32"}


def units(names):
    """Each lacks one of three fields."""
    return [
        {"type": name, **{field: 1 for field in ("speed", "range", "cost") if field != lacking}}
        for name, lacking in zip(names, cycle(("speed", "range", "cost")))
    ]


UNIT = {"type": "str", "range": "int32?", "cost": "int32?", "speed": "int32?"}


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize("mapper", ["records", "entries"])
def test_a_key_that_is_named_like_a_tag_makes_no_union(drafted, count, mapper):
    rows, job = units([f"unit{n}" for n in range(count)]), records("units", "type")
    if mapper == "entries":
        rows, job = {row["type"]: row for row in rows}, {"files": "units.json", "map": mapper}
    assert drafted({"units.json": rows}, {"units": job})["Unit"] == UNIT


def test_nor_does_a_tag_that_hardly_repeats(drafted):
    army = {"id": 1, "units": units([f"unit{n % 27}" for n in range(30)])}
    assert drafted({"armies.json": [army]})["Unit"] == UNIT


def test_a_tag_that_repeats_makes_one_even_as_part_of_the_key(drafted):
    rows = [row | {"level": n} for n, row in enumerate(units(["archer", "knight", "tower"] * 2))]
    draft = drafted({"units.json": rows}, {"units": records("units", ["type", "level"])})
    assert list(draft["Unit"]["union"]) == ["archer", "knight", "tower"]


def test_a_tree_is_a_recursive_type(drafted):
    def node(depth):
        return {"text": "Hi", "weight": 1, **({"replies": [node(depth - 1)]} if depth else {})}

    draft = drafted({"talks.json": [{"id": 1, "line": node(9)}]})
    assert draft["Line"] == {"text": "str", "weight": "int32", "replies": "list<Line>"}


def test_xml_lists_of_one(drafted, project):
    text = """<r>
      <i id="1"><tag>a, b</tag><cost n="1"/></i>
      <i id="2"><tag>c</tag><tag>d</tag><cost n="1"/><cost n="2"/></i>
    </r>"""
    draft = drafted({"items.xml": text}, loaders={"*.xml": {"use": "xml", "items": ["i"]}})
    assert draft["Item"] == {"id": "int32", "tag": "list<str>", "cost": "list<Cost>"}
    assert project.tables()["items"][1] == {"id": 1, "tag": ["a, b"], "cost": [{"n": 1}]}


def test_plugins_entries_and_indexes(drafted, project):
    project.write({"plug.py": "def pairs(row):\n    yield ('a', row.key), {'hp': row.value['hp'], 'n': 1}\n"})
    draft = drafted(
        {"items.csv": "id,hp\n1,5\n2,5\n", "rates.yaml": "1: 0.5\n2: 1\n", "empty.json": []},
        {
            "rates": {"files": "rates.yaml", "map": "entries"},
            "by_hp": {"from": "items", "map": "index", "params": {"field": "hp"}, "reduce": "list"},
            "pairs": {"from": "items", "map": "plug:pairs"},
            "counts": records("items", "hp", reduce="count"),
            "groups": records("items", "hp", reduce="list"),
        },
    )
    assert draft["rates"] == {"type": "float", "key_type": "int32"}
    assert draft["by_hp"] == {"type": "list<ref<items>>"}
    assert draft["Pair"] == {"hp": "any", "n": "int32"}  # the cell is text today, and a number once typed
    assert "empty" not in draft
    tables = project.tables()
    assert (tables["by_hp"], tables["counts"]) == ({5: [1, 2]}, {5: 2})


def test_declared_types_are_kept_and_referred_to(drafted):
    draft = drafted(
        {"ores.json": [{"id": "tin"}], "items.json": [{"id": 1, "ore": "tin"}]},
        {"ores": records("ores", type="Item")},
        types={"Item": {"fields": {"id": "str"}}},
    )
    assert draft == {"ItemRow": {"id": "int32", "ore": "ref<ores>"}, "items": {"type": "ItemRow"}}


def test_of_two_tables_that_have_the_keys_the_smaller_is_meant(drafted):
    units = [{"id": each} for each in ("scout", "sniper", "medic")]
    races = [{"id": 1, "members": ["scout", "sniper", "medic"]}]
    draft = drafted({"items.json": [*units, {"id": "rifle"}], "units.json": units, "races.json": races})
    assert draft["Race"]["members"] == "list<ref<units>>"


MOBS = [{"id": 1, "hp": 5, "mp": 0, "LUK": 1.5}, *({"id": n, "hp": 5, "mp": 0, "Luk": n} for n in (2, 3))]


def test_a_slip_in_the_case_of_a_name_is_an_alias(drafted, project):
    assert drafted({"mobs.json": MOBS})["Mob"]["Luk"] == {"type": "float", "aliases": ["LUK"]}
    assert project.tables()["mobs"][1] == {"id": 1, "hp": 5, "mp": 0, "Luk": 1.5}


def test_names_that_one_record_has_together_are_no_aliases(drafted):
    draft = drafted({"mobs.json": [*MOBS, {"id": 4, "Luk": 1, "LUK": 2}]})
    assert draft["mobs"]["type"] == "map<str, any>"  # and not floats, since the key is among them


def test_a_plugins_rows_get_no_aliases(drafted, project):
    project.write({"own.py": "def mobs(file):\n    return ((each['id'], each) for each in file.data)\n"})
    draft = drafted({"mobs.json": MOBS}, {"mobs": {"files": "mobs.json", "map": "own:mobs"}})
    assert draft["mobs"]["type"] == "map<str, any>"


def random_value(chance, depth):
    if depth and chance.random() < 0.55:
        if chance.random() < 0.3:
            return [random_value(chance, depth - 1) for _ in range(chance.randrange(3))]
        names = chance.sample(
            ["a", "b", "c", "type", "id", "items", *chance.choice([[], [], [], ["A", "1"]])], 3
        )
        return {
            name: chance.choice("xyz") if name == "type" else random_value(chance, depth - 1)
            for name in names
        }
    return chance.choice([None, 0, 1, 2, 2**40, 0.5, True, "", "x", "y", "1", "2024-01-02", "[x"])


def varied(chance, value):
    """Much like it, as the rows of one table are."""
    if chance.random() < 0.03:
        return random_value(chance, 1)
    if isinstance(value, dict):
        return {name: varied(chance, each) for name, each in value.items() if chance.random() < 0.9}
    return [varied(chance, each) for each in value * 2] if isinstance(value, list) else value


def holds(after, before):
    if isinstance(before, dict):
        added = [after[name] for name in after.keys() - before.keys()]
        return all(each in (None, [], {}) for each in added) and all(
            holds(after[k], before[k]) for k in before
        )
    if isinstance(before, list):
        return len(after) == len(before) and all(map(holds, after, before))
    return after == before and isinstance(after, bool) == isinstance(before, bool)


@pytest.mark.parametrize("seed", range(12))
def test_any_rows_build_and_lose_nothing(drafted, project, seed):
    chance = random.Random(seed)
    models = [random_value(chance, 4) for _ in range(3)]
    files = {
        f"t{number}.json": [
            {"id": n, "one": varied(chance, models[number]), "two": varied(chance, chance.choice(models))}
            for n in range(chance.randint(1, 9))
        ]
        for number in range(3)
    }
    drafted(files)
    tables = project.tables()
    for name, rows in files.items():
        assert holds(list(tables[name[:2]].values()), rows)


def test_the_command_prints_only_the_draft(project):
    project.write({"data/items.csv": "id,hp\nrat,1\n"})
    project.config(jobs={"items": records("items"), "spells": records("spells")})
    result = project.cli("types", "--infer", "-j1")
    assert yaml.safe_load(result.stdout) == {
        "types": {"Item": {"fields": {"id": "str", "hp": "int32"}}},
        "jobs": {"items": {"type": "Item"}},
    }
    assert '"spells" has no rows' in result.stderr
    assert project.cli("types", "--infer", "--json").returncode == 2  # and not YAML all the same
    project.write({"data/items.csv": "id,hp\n,1\n"})
    result = project.cli("types", "--infer", "-j1")
    assert (result.returncode, result.stdout) == (1, "")
