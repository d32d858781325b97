"""Typed jobs, built as a user would build them."""

import pytest

from harness import places

TYPES = """
Rarity: {enum: {common: 0, rare: {aliases: [selten]}}}
Item:
  fields:
    id: int32
    count: {type: int32, default: 1, max: 9, aliases: [amount]}
    rarity: Rarity?
    parts: list<ref<items>>
Heal: {fields: {id: str, amount: int}}
Say: {fields: {id: str, amount: str}}
Effect: {union: {heal: Heal, say: Say}, tag: kind}
"""
ITEMS = {"files": "items.*", "map": "records", "params": {"key": "id"}, "type": "Item"}
EFFECTS = {**ITEMS, "files": "effects.*", "type": "Effect"}


@pytest.fixture
def typed(project):
    project.options["executor"] = "thread"
    project.write({"types.yaml": TYPES})
    project.config(types="types.yaml", jobs={"items": ITEMS})
    return project


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("items.csv", "id,amount,rarity,parts\n10,,selten,9\n9,2,,"),
        ("items.yaml", "- {id: 10, rarity: selten, parts: 9}\n- {id: '9', amount: 2}"),
        ("items.json", '[{"id": 10, "rarity": "rare", "parts": [9]}, {"count": 2, "id": 9}]'),
    ],
)
def test_each_format_gives_the_same_table(typed, name, text):
    typed.write({f"data/{name}": text})
    assert list(typed.rebuilt()["items"].items()) == [
        (9, {"id": 9, "count": 2, "rarity": None, "parts": []}),
        (10, {"id": 10, "count": 1, "rarity": "rare", "parts": [9]}),
    ]


def test_a_changed_type_reruns_only_the_jobs_that_use_it(typed):
    typed.config(types="types.yaml", jobs={"items": ITEMS, "effects": EFFECTS})
    typed.write({"data/items.yaml": "id: 1", "data/effects.yaml": "{id: a, kind: heal, amount: 1}"})
    typed.build()
    typed.write({"types.yaml": TYPES.replace("max: 9", "max: 9, doc: How many.")})
    assert typed.mapped() == {}
    typed.write({"types.yaml": TYPES.replace("default: 1", "default: 3")})
    assert typed.mapped() == {"items": 1}
    assert typed.tables()["items"][1]["count"] == 3


def test_one_run_reports_reading_limits_and_references(typed):
    typed.write(
        {"data/items.yaml": "- id: 1\n  amount: 12\n  rarity: rar\n- id: 2\n  parts: 1;77\n  cont: 1"}
    )
    assert places(typed.errors()) == [("items.yaml", line) for line in (2, 3, 5, 6)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("effects.yaml", "- {id: a, amount: 02}\n- {id: b, amount: 02}"),
        ("effects.csv", "id,amount\na,02\nb,02"),
    ],
)
def test_a_mod_may_leave_out_the_tag(typed, name, text):
    jobs = {"items": ITEMS, "effects": {**EFFECTS, "reduce": "patch"}}
    typed.config(source=["data", "mod"], types="types.yaml", jobs=jobs)
    base = "- {id: a, kind: heal, amount: 1}\n- {id: b, kind: say, amount: x}"
    typed.write({"data/effects.yaml": base, f"mod/{name}": text})
    assert [row["amount"] for row in typed.rebuilt()["effects"].values()] == [2, "02"]


def test_a_child_gets_its_parents_value_before_the_default(typed):
    typed.config(types="types.yaml", jobs={"items": {**ITEMS, "extends": "base", "abstract": "abstract"}})
    parents = "- {id: 1, count: 5, rarity: rare, abstract: true}\n- {id: 2, base: 1, rarity: !unset}"
    typed.write({"data/items.yaml": parents, "data/items.csv": "id,base,count\n3,1,"})
    found = {key: (row["count"], row["rarity"]) for key, row in typed.rebuilt()["items"].items()}
    assert found == {2: (5, None), 3: (5, "rare")}


def test_a_plugin_gets_typed_data_and_its_rows_are_checked(typed):
    job = {"files": "*.csv", "map": "game:doubled", "loader": {"use": "csv", "type": "Item"}, "type": "Item"}
    typed.config(types="types.yaml", jobs={"items": job})
    plugin = "def doubled(file):\n  for row in file.data: yield row['id'], row | {'count': row['count'] * 2}"
    typed.write({"game.py": plugin, "data/a.csv": "id,count\n1,4"})
    assert typed.rebuilt()["items"] == {1: {"id": 1, "count": 8, "rarity": None, "parts": []}}
    typed.write({"data/a.csv": "id,count\n1,4\n2,5"})
    assert places(typed.errors()) == [("a.csv", 3)]


def test_a_first_build_sends_rows_to_the_check_of_references_only_if_one_is_broken(typed):
    sheet = "id,parts\n" + "".join(f"{number},{number + 1}\n" for number in range(5000))
    typed.write({"data/items.csv": sheet})
    assert places(typed.errors()) == [("items.csv", 5001)]
    typed.write({"data/items.csv": sheet + "5000,0\n"})
    assert not any("references" in each.label for each in typed.build().timeline)
    typed.write({"data/items.csv": sheet})
    assert places(typed.errors()) == [("items.csv", 5001)]
