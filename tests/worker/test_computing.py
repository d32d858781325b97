"""Computed fields: their values, their errors, and what an edit works out again."""

import random

import pytest
import yaml
from declared import system_of

import fsmr
from fsmr.types.computing import Solver
from fsmr.types.errors import invalid
from harness import places

COST = "sum(c.item.cost * c.count for c in recipe) if recipe else price"
ITEMS = """
    - {id: ore, price: 2}
    - {id: wood, price: 1}
    - {id: bar, recipe: [{item: ore, count: 3}]}
    - {id: axe, recipe: [{item: bar, count: 2}, {item: wood, count: 1}]}
    - {id: bow, recipe: [{item: wood, count: 4}]}
"""


def job(name, type, **more):
    return {"files": f"{name}.*", "map": "records", "params": {"key": "id"}, "type": type, **more}


def computed(type, formula, **more):
    return {"type": type, "compute": formula, **more}


def struct(**fields):
    return {"fields": {"id": "str", **fields}}


def crafting(project, cost=COST, item="ref<items>", jobs=(), **fields):
    types = {
        "Item": struct(
            price={"type": "int32", "default": 0}, cost=computed("int32", cost), recipe="list<Cost>"
        ),
        "Cost": {"fields": {"item": item, "count": "int32"}},
    }
    types["Item"]["fields"] |= fields
    project.config(types=types, jobs={"items": job("items", "Item"), **dict(jobs)})
    project.write({"data/items.yaml": ITEMS})


def column(project, table, field):
    return {key: row[field] for key, row in project.rebuilt()[table].items()}


def recomputed(project):
    """How many rows of each table the next build computes."""
    counts = {}
    for activity in project.build().timeline:
        table, is_computing, rows = activity.label.partition(":computed: ")
        if is_computing:
            counts[table] = counts.get(table, 0) + int(rows.split()[0].replace(",", ""))
    return counts


def edit(project, name, old, new):
    text = (project.root / name).read_text()
    assert old in text
    project.write({name: text.replace(old, new, 1).encode()})


def test_a_field_is_computed_from_its_own_row_after_merging_and_defaults(project):
    weapon = struct(
        dps=computed("float32", "round(damage / delay, 1)"),
        damage="int32",
        delay={"type": "float", "default": 3},
        label=computed("str", "f'{id}: {dps}'"),
    )
    jobs = {"weapons": job("weapons", "Weapon", extends="base", reduce="merge")}
    project.config(source=["data", "mod"], types={"Weapon": weapon}, jobs=jobs)
    project.write(
        {
            "data/weapons.csv": "id,base,damage,delay\naxe,,10,\nbig,axe,,4\n",
            "mod/weapons.csv": "id,damage\naxe,20\n",
        }
    )
    assert recomputed(project) == {}  # it needs no job of its own
    rows = project.tables()["weapons"]
    assert list(rows["big"].items()) == [
        ("id", "big"),
        ("dps", 5),
        ("damage", 20),
        ("delay", 4),
        ("label", "big: 5.0"),
    ]
    assert rows["axe"]["label"] == "axe: 6.7"


def test_an_edit_computes_only_the_rows_above_it(project):
    crafting(project)
    assert column(project, "items", "cost") == {"ore": 2, "wood": 1, "bar": 6, "axe": 13, "bow": 4}
    edit(project, "data/items.yaml", "price: 2", "price: 5")
    assert recomputed(project) == {"items": 3}
    assert column(project, "items", "cost") == {"ore": 5, "wood": 1, "bar": 15, "axe": 31, "bow": 4}
    edit(project, "data/items.yaml", "item: bar, count: 2", "item: bow, count: 2")
    assert recomputed(project) == {"items": 1}
    edit(project, "data/items.yaml", "count: 4", "count: 5")
    assert recomputed(project) == {"items": 2}
    assert column(project, "items", "cost") == {"ore": 5, "wood": 1, "bar": 15, "axe": 11, "bow": 5}


def test_reading_a_written_field_goes_no_further_than_the_next_row(project):
    crafting(project, "sum(c.item.price for c in recipe)")
    project.build()
    edit(project, "data/items.yaml", "price: 2", "price: 5")
    assert recomputed(project) == {"items": 2}


def test_a_new_formula_reads_no_file_again(project):
    crafting(project)
    project.build()
    crafting(project, f"1 + ({COST})")
    assert project.mapped() == {}
    assert column(project, "items", "cost")["bar"] == 10
    crafting(project, "price * 2")
    assert column(project, "items", "cost")["ore"] == 4
    with fsmr.open(project.root / "build") as tables, tables.snapshot() as snapshot:
        assert snapshot.database(".fsmr.uncomputed.items") is None
    crafting(project)
    assert column(project, "items", "cost")["axe"] == 13


def test_nested_structs_and_variants_have_computed_fields_too(project):
    types = {
        "Item": struct(
            price="int32",
            parts="map<str, Part>",
            total=computed("int", "sum(parts[at].worth for at in parts)"),
            first=computed("Part?", "parts['a'] if parts else None"),
        ),
        "Part": {"tag": "kind", "union": {"bought": "Bought", "found": "Found"}},
        "Bought": {"fields": {"worth": computed("int", "item.price + item.total"), "item": "ref<items>"}},
        "Found": {"fields": {"worth": "int"}},
    }
    project.config(types=types, jobs={"items": job("items", "Item")})
    rows = [
        {
            "id": "a",
            "price": 1,
            "parts": {"a": "bought:b", "z": "found:7"},
        },  # a text holds only what is written
        {"id": "b", "price": 2, "parts": {"a": "found:30"}},
    ]
    project.write({"data/items.yaml": yaml.safe_dump(rows)})
    row = project.rebuilt()["items"]["a"]
    assert list(row["parts"]["a"].items()) == [("kind", "bought"), ("worth", 32), ("item", "b")]
    assert (row["total"], row["first"]) == (39, row["parts"]["a"])


def test_two_tables_may_be_computed_from_each_other_and_from_a_single_one(project):
    types = {
        "Quest": struct(
            giver="ref<people>?", depth=computed("int", "giver.depth + rules.step if giver else 0")
        ),
        "Person": struct(after="ref<quests>", depth=computed("int", "after.depth + 1")),
        "Rules": {"fields": {"step": "int"}},
        "Sign": struct(of="ref<quests>", text=computed("str", "f'depth {of.depth}'")),
    }
    rules = {"files": "rules.yaml", "map": "records", "type": "Rules", "single": True}
    jobs = {
        "quests": job("quests", "Quest"),
        "people": job("people", "Person"),
        "signs": job("signs", "Sign"),
    }
    project.config(types=types, jobs={**jobs, "rules": rules})
    files = {"quests.csv": "id,giver\nq0,\nq1,p0\nq2,p1\nq9,\n", "people.csv": "id,after\np0,q0\np1,q1\n"}
    files |= {"signs.csv": "id,of\ns2,q2\ns9,q9\n", "rules.yaml": "step: 10"}
    project.write({f"data/{name}": text for name, text in files.items()})
    assert column(project, "signs", "text") == {"s2": "depth 22", "s9": "depth 0"}
    edit(project, "data/quests.csv", "q1,p0", "q1,")
    assert recomputed(project) == {"quests": 2, "people": 1, "signs": 1}
    project.write({"data/rules.yaml": "step: 100"})
    assert column(project, "signs", "text")["s2"] == "depth 101"


@pytest.mark.parametrize("is_reversed", [False, True])
def test_a_long_chain(project, is_reversed):
    level = struct(
        before="ref<levels>?", xp="int", total=computed("int", "xp + (before.total if before else 0)")
    )
    project.config(types={"Level": level}, jobs={"levels": job("levels", "Level")})
    names = [f"l{number:05}" for number in range(10_000)][:: -1 if is_reversed else 1]
    lines = [f"{name},{before},1\n" for name, before in zip(names, ["", *names], strict=False)]
    project.write({"data/levels.csv": "id,before,xp\n" + "".join(lines)})
    assert column(project, "levels", "total")[names[-1]] == 10_000
    edit(project, "data/levels.csv", lines[-3], lines[-3].replace(",1\n", ",5\n"))
    assert recomputed(project) == {"levels": 3}
    edit(project, "data/levels.csv", lines[0], f"{names[0]},,2\n")
    assert column(project, "levels", "total")[names[-1]] == 10_005
    edit(project, "data/levels.csv", f"{names[0]},,2", f"{names[0]},{names[-1]},2")
    [error] = project.errors()
    assert error.message.count("->") == 10


@pytest.mark.parametrize("workers", [1, 2])
def test_a_cycle_is_one_error_that_shows_it(project, workers):
    crafting(project)
    project.build()
    edit(project, "data/items.yaml", "price: 2", "recipe: [{item: axe, count: 1}]")
    [error] = project.errors(workers=workers)
    cycle = 'items["axe"].cost -> items["bar"].cost -> items["ore"].cost -> items["axe"].cost'
    assert error.message == f"cost is computed from itself: {cycle}"
    assert (error.path, error.line, error.column) == ("items.yaml", 4, 23)


@pytest.mark.parametrize(
    ("checks", "start"),
    [
        ([], "cost is computed from itself"),
        ([{"acyclic": "recipe.*.item"}], "recipe.*.item leads in a cycle"),
        ([{"acyclic": "recipe.*.item", "level": "warning"}], "cost is computed from itself"),
    ],
)
def test_a_cycle_is_one_error_however_many_rules_meet_it(project, checks, start):
    depth = computed("int32", "max((c.item.depth + 1 for c in recipe), default=0)")
    crafting(project, jobs={"items": job("items", "Item", checks=checks)}, depth=depth)
    edit(project, "data/items.yaml", "price: 2", "recipe: [{item: axe, count: 1}]")
    [error] = project.errors()
    assert error.message.startswith(start)
    edit(project, "data/items.yaml", "item: wood, count: 4", "item: bow, count: 4")
    assert [each.line for each in project.errors()] == [4, 5]


def test_a_broken_reference_is_not_reported_again_where_a_formula_copies_it(project):
    first = computed("ref<items>?", "recipe[0].item if recipe else None")
    root = computed("ref<items>?", "recipe[0].item.first if id == 'axe' else None")
    crafting(project, first=first, root=root, copy=computed("list<Cost>", "recipe"))
    edit(project, "data/items.yaml", "item: ore", "item: oar")
    [error] = project.errors()
    assert error.message.startswith('recipe.0.item is "oar"')


def test_an_error_in_a_nested_formula_says_which_item(project):
    part = {"fields": {"count": "int32", "half": computed("int32", "count / 2")}}
    project.config(
        types={"Item": struct(parts="list<Part>"), "Part": part}, jobs={"items": job("items", "Item")}
    )
    project.write({"data/items.csv": "id,parts\naxe,2;3\n"})
    [error] = project.errors()
    assert error.message.startswith("parts.1: half is 1.5")
    assert "round()" in error.hint


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("price: 2", "price: cheap", 'price is "cheap"', 1),
        ("item: ore", "item: oar", '"oar", which is not a key', 3),
        ("count: 3", "count: 2000000000", "cost is 4000000000", 3),
        ("id: ore,", "id: ore, cost: 2,", '"cost" is a field that Item computes', 1),
    ],
)
def test_one_mistake_is_one_error_and_reaches_no_plugin(project, old, new, message, line):
    crafting(project, jobs={"double": {"from": "items", "map": "game:double"}})
    project.write({"game.py": "def double(row):\n    yield row.key, row.value['cost'] * 2\n"})
    assert project.rebuilt()["double"]["axe"] == 26
    edit(project, "data/items.yaml", old, new)
    [error] = project.errors()
    assert message in error.message
    assert places([error]) == [("items.yaml", line)]


def test_a_reference_that_is_only_warned_of_cannot_be_followed(project):
    crafting(project, item={"type": "ref<items>", "level": "warning"})
    edit(project, "data/items.yaml", "item: ore", "item: oar")
    [error] = project.errors()
    assert error.message == 'cost cannot be computed: "oar" is not a key of table "items"'
    assert error.line == 3


def test_a_division_by_zero_is_at_the_divisor(project):
    crafting(project, share=computed("float", "cost / price"))
    project.write({"data/items.yaml": "id: ore\n\nprice: 0\n"})
    [error] = project.errors()
    assert (error.line, error.message) == (
        3,
        "share cannot be computed: price is 0, and cannot be divided by",
    )


def test_a_sheet_may_keep_its_own_column_only_if_that_is_ignored(project):
    project.config(types={"T": struct(a="int", b=computed("int", "a * 2"))}, jobs={"t": job("t", "T")})
    project.write({"data/t.csv": "id,a,B\nx,1,7\ny,2,7\n"})
    [error] = project.errors()
    assert (error.line, error.hint) == (1, "Remove it, or list the column in `ignore_columns`.")
    jobs = {"t": job("t", "T", loader={"use": "csv", "ignore_columns": ["B"]})}
    project.config(types={"T": struct(a="int", b=computed("int", "a * 2"))}, jobs=jobs)
    assert column(project, "t", "b") == {"x": 2, "y": 4}


def test_a_row_that_a_plugin_passes_on_is_computed_anew(project):
    crafting(project, jobs={"sale": {"from": "items", "map": "game:sale", "type": "Item"}})
    project.write({"game.py": "def sale(row):\n    yield row.key, row.value | {'price': 9}\n"})
    assert column(project, "sale", "cost") == {"ore": 9, "wood": 9, "bar": 6, "axe": 13, "bow": 4}


def test_a_field_that_is_computed_no_more_cannot_be_passed_on(project):
    jobs = {"sale": {"from": "items", "map": "game:sale", "type": "Item"}}
    project.write({"game.py": "def sale(row):\n    yield row.key, row.value | {'tax': 9}\n"})
    crafting(project, jobs=jobs, tax=computed("int32", "price"))
    assert column(project, "sale", "tax")["ore"] == 2
    crafting(project, jobs=jobs)
    assert '"tax" is not a field of Item' in project.errors()[0].message


def test_a_computed_reference_is_checked_and_indexed(project):
    jobs = {"made_of": {"from": "items", "map": "index", "params": {"field": "main"}, "reduce": "list"}}
    crafting(project, jobs=jobs, main=computed("ref<items>?", "recipe[0].item if recipe else None"))
    assert project.rebuilt()["made_of"] == {"bar": ["axe"], "ore": ["bar"], "wood": ["bow"]}
    crafting(project, main=computed("ref<items>", "'ore' if price < 2 else id + 's'"))
    [error] = project.errors()
    assert (error.line, error.message) == (
        1,
        'main is "ores", which is not a key of table "items" (in row "ore")',
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"a": computed("int", "prize")}, '"prize" is not a field of Item'),
        ({"a": computed("str", "price")}, "price is int, and a is str"),
        ({"a": computed("int", "b"), "b": computed("int", "a")}, "is computed from itself: "),
        (
            {"a": computed("int", "c + b"), "b": computed("int", "c"), "c": computed("int", "b")},
            "b is computed from itself: b -> c -> b",
        ),
        ({"a": computed("int", "1", default=2)}, '"default" does not go with "compute"'),
        ({"id": computed("str", "'x'")}, 'Item computes the field "id", which is the key'),
        ({"copy": "ref<copies>?", "a": computed("int", "copy.price")}, 'read "copies", which cannot be made'),
    ],
)
def test_mistakes_in_the_config(project, fields, message):
    copies = {"from": "items", "map": "game:copy", "type": "Item", "key_type": "str"}
    crafting(project, jobs={"copies": copies}, **fields)
    with pytest.raises(fsmr.ConfigError) as failure:
        project.build()
    [error] = failure.value.errors
    assert message in error.message
    assert error.path == "config.yaml" and error.line


def test_formulas_in_order_give_what_those_that_wait_do():
    system = system_of(
        """
        Row:
          fields:
            last: {type: int32, compute: "middle // b", max: 40}
            a: int?
            middle: {type: int32, compute: "first * 3 if a is None or a < 8 else a / 2"}
            b: int
            first: {type: "int32?", compute: "a and a + b"}
        """,
        "rows: {files: '*', map: records, params: {key: b}, type: Row}",
    )
    chance, solver, sound = random.Random(1), Solver(system), 0
    for _ in range(300):
        written = {"a": chance.choice([None, invalid(), *range(20)]), "b": chance.randrange(-2, 4)}
        quick, lazy = (solver.begin("rows", b"", dict(written)) for _ in range(2))
        assert lazy.value.keys() == written.keys()  # from now on it waits
        assert (list(quick.finished().items()), quick.problems) == (
            list(lazy.finished().items()),
            lazy.problems,
        )
        sound += type(quick.value) is dict
    assert 50 < sound < 250
