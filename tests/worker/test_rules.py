"""Checks on structs and jobs: what they find, where they say it, and what an edit makes them redo."""

import random
import re

import pytest

import fsmr
from harness import places
from workbooks import saved

TYPES = {
    "Rarity": {"enum": ["common", "rare"]},
    "Cost": {"fields": {"item": "ref<items>", "count": "int"}},
    "Item": {
        "fields": {"id": "str", "low": "int", "high": "int?", "parent": "ref<items>?", "recipe": "list<Cost>"}
    },
    "Drop": {"fields": {"monster": "ref<items>", "item": "ref<items>?", "chance": "float", "rank": "int?"}},
    "Tuning": {"fields": {"cap": "int"}},
}
ITEMS = "id,low,high,parent\nbat,1,5,\nore,2,6,bat\nwolf,3,9,ore\n"
DROPS = "monster,item,chance,rank\nbat,ore,99.9,1\nbat,bat,0.1,2\nwolf,ore,60,1\nwolf,bat,40,2\n"
SUM = {"group_by": ["monster"], "assert": "sum(r.chance for r in rows) == 100"}


def game(project, item=(), cost=(), items=(), drops=(), files=None, types=None, **more):
    declared = TYPES | {
        "Item": TYPES["Item"] | {"checks": list(item)},
        "Cost": TYPES["Cost"] | {"checks": list(cost)},
    }
    records = {"map": "records", "params": {"key": "id"}}
    jobs = {
        "items": {"files": "items.*", **records, "type": "Item", "checks": list(items)},
        "drops": {
            "files": "drops.csv",
            **records,
            "params": {"key": "@row"},
            "type": "Drop",
            "checks": list(drops),
        },
        "tuning": {"files": "tuning.yaml", "map": "records", "type": "Tuning", "single": True},
    }
    project.options["executor"] = "thread"
    project.config(types=declared | (types or {}), jobs=jobs | more.pop("jobs", {}), **more)
    project.write(
        {"data/items.csv": ITEMS, "data/drops.csv": DROPS, "data/tuning.yaml": "cap: 9"} | (files or {})
    )


def said(diagnostics):
    return [(each.path, each.line, each.message) for each in diagnostics]


def checked(report):
    """What checks other than that of references were given."""
    tasks = (each.label.rpartition(": ") for each in report.timeline if each.kind == "map")
    found = [(kind, rows) for jobs, _, rows in tasks for kind in re.findall(":(assertions|groups)", jobs)]
    return sorted(map(" ".join, found))


def test_an_assertion_fails_at_the_cell_of_its_first_value(project):
    game(project, item=["high >= low"], files={"data/items.csv": ITEMS + "imp,12,9,\nelk,1,,\nyak,x,0,\n"})
    errors = project.errors()
    assert [(each.line, each.column, each.message) for each in errors] == [
        (5, 8, "high >= low is false: 9 >= 12"),
        (6, 7, 'high >= low cannot be checked: high is None (in row "elk")'),
        (7, 5, errors[2].message),
    ]
    assert "is None or" in errors[1].hint


def test_a_structs_checks_hold_in_lists_unions_and_heirs(project):
    types = {
        "Fee": {"extends": "Cost", "checks": ["count < 9"]},
        "Need": {"union": {"fee": "Fee"}, "tag": "kind"},
        "Quest": {"fields": {"needs": "map<str, list<Need>>"}},
    }
    needs = (
        "q:\n  needs:\n    a:\n    - {kind: fee, item: ore, count: 0}\n"
        "    - {kind: fee, item: ore, count: 9}\n"
    )
    quests = {"quests": {"files": "quests.yaml", "map": "entries", "type": "Quest"}}
    game(project, cost=["count > 0"], types=types, jobs=quests, files={"data/quests.yaml": needs})
    assert said(project.errors()) == [
        ("quests.yaml", 4, "needs.a.0: count > 0 is false: 0 > 0"),
        ("quests.yaml", 5, "needs.a.1: count < 9 is false: 9 < 9"),
    ]


def test_a_warning_stands_until_it_is_mended(project):
    rule = {"assert": "low < 3", "message": "{id} starts at {low}", "at": "id", "level": "warning"}
    game(project, items=[rule], drops=[SUM | {"level": "warning"}])
    project.write({"data/drops.csv": DROPS.replace("60", "55")})
    expected = [("drops.csv", 4), ("items.csv", 4)]
    *_, warning = warnings = project.build().warnings
    assert (warning.column, warning.message, warning.hint) == (
        1,
        "wolf starts at 3",
        "low < 3 is false: 3 < 3",
    )
    assert places(warnings) == places(project.build().warnings) == expected
    project.write({"data/items.csv": ITEMS.replace("\n", "\nant,0,1,\n", 1), "data/drops.csv": DROPS})
    assert places(project.build().warnings) == [("items.csv", 5)]


def test_a_group_is_one_error_that_lists_its_places(project):
    game(project, drops=[SUM], files={"data/drops.csv": DROPS.replace("60", "55")})
    [error] = project.errors()
    assert (error.line, error.column) == (4, 10)
    assert error.message == (
        'sum(r.chance for r in rows) == 100 is false: 95.0 == 100, where monster is "wolf"'
        ": at drops.csv:4 and drops.csv:5"
    )


@pytest.mark.parametrize("line", ["wolf,ore,6o,1", "wolff,ore,60,1", ",ore,60,1"])
def test_a_group_is_not_blamed_for_a_row_that_has_an_error(project, line):
    game(project, drops=[SUM, {"sequence": "rank", "group_by": "monster"}])
    project.write({"data/drops.csv": DROPS.replace("wolf,ore,60,1", line)})
    [error] = project.errors()
    assert error.line == 4
    assert "sum" not in error.message


def test_the_whole_table_is_a_group_even_with_no_rows(project):
    game(project, drops=[{"group_by": [], "assert": "len(rows) > 0"}])
    project.build()
    project.write({"data/drops.csv": DROPS.splitlines()[0]})
    assert [each.message for each in project.errors()] == ["len(rows) > 0 is false: 0 > 0"]
    assert project.errors(force=True) == project.errors()


@pytest.mark.parametrize(
    ("rule", "lines", "line", "words"),
    [
        (
            {"unique": ["monster", "item"]},
            "ore,,1,\nore,,1,\nbat,ore,1,",
            8,
            '("bat", "ore") twice: at drops.csv:2 and',
        ),
        (
            {"sequence": "rank", "group_by": "monster"},
            "bat,,1,\nbat,,1,4",
            7,
            'from 2 to 4, where monster is "bat"',
        ),
        ({"sequence": "rank", "group_by": "monster"}, "wolf,,1,2", 6, "has 2 twice"),
        (
            {"unique": "rank", "group_by": "monster", "message": "{monster} has two"},
            "wolf,,1,2",
            6,
            "wolf has two",
        ),
        (
            {"assert": "all(r.chance > 0 for r in rows)", "group_by": []},
            "ore,,1,\n" * 30 + "bat,,0,",
            36,
            "25 more",
        ),
    ],
)
def test_rules_about_several_rows(project, rule, lines, line, words):
    game(project, drops=[rule])
    project.build()
    project.write({"data/drops.csv": DROPS + lines})
    [error] = project.errors()
    assert error.line == line
    assert words in error.message


def test_an_empty_table_is_checked_again_when_a_single_table_changes(project):
    game(project, drops=[{"group_by": [], "assert": "len(rows) < tuning.cap"}])
    project.write({"data/drops.csv": DROPS.splitlines()[0]})
    project.build()
    project.write({"data/tuning.yaml": "cap: 0"})
    assert [each.message for each in project.errors()] == ["len(rows) < tuning.cap is false: 0 < 0"]


def test_a_check_blames_the_layer_that_won(project):
    fields = {"id": "str", "low": "int", "high": "int", "needs": "map<ref<t>, int>"}
    job = {"files": "*.*", "map": "records", "params": {"key": "id"}, "reduce": "patch", "extends": "like"}
    checks = ["low <= high", {"acyclic": "needs"}]
    project.config(
        source=["data", "mod"],
        types={"T": {"fields": fields}},
        jobs={"t": job | {"type": "T", "checks": checks}},
    )
    project.write({"data/a.xlsx": saved("xlsx", "id,low,high,like / a,7,5, / b,,,a / c,1,5,")})
    project.write({"mod/a.yaml": "id: c\nlow: 6\nneeds:\n  a: 1\n  c: 2\n"})
    assert [(each.cell or each.line, each.message) for each in project.errors()] == [
        ("First!B2", 'low <= high is false: 7 <= 5 (in 2 rows, such as "a")'),
        (2, "low <= high is false: 6 <= 5"),
        (5, 'needs leads in a cycle: "c" -> "c"'),
    ]


def test_random_edits_leave_the_warnings_that_a_plain_script_finds(project):
    rules = [
        {
            "group_by": "monster",
            "assert": "sum(r.item.parent.low for r in rows) < tuning.cap",
            "message": "sum {monster}",
        },
        {"unique": ["monster", "item"], "message": "twins {monster} {item}"},
        {"sequence": "rank", "group_by": "monster", "message": "gap {monster}"},
        {"assert": "item.low >= rank", "message": "low {chance:.0f}"},
    ]
    game(project, drops=[each | {"level": "warning"} for each in rules])
    choose, names = random.Random(1), "abcd"
    items, drops, cap = dict.fromkeys(names, (1, "a")), {}, 4
    for _ in range(40):
        if (what := choose.random()) < 0.3:
            items[choose.choice(names)] = choose.randrange(4), choose.choice(names)
        elif what < 0.8:
            drops[choose.randrange(8)] = choose.choice("ab"), choose.choice(names), choose.randrange(3)
        elif what < 0.9:
            cap = choose.randrange(8)
        else:
            drops.pop(choose.randrange(8), None)
        item_lines = "".join(f"{key},{low},,{parent}\n" for key, (low, parent) in items.items())
        drop_lines = "".join(f"{by},{item},{key},{rank}\n" for key, (by, item, rank) in drops.items())
        project.write(
            {"data/items.csv": "id,low,high,parent\n" + item_lines, "data/tuning.yaml": f"cap: {cap}"}
        )
        project.write({"data/drops.csv": "monster,item,chance,rank\n" + drop_lines})
        expected = [f"low {key}" for key, (_, item, rank) in drops.items() if items[item][0] < rank]
        for monster in {each[0] for each in drops.values()}:
            _, dropped, ranks = zip(*(each for each in drops.values() if each[0] == monster), strict=True)
            expected += [f"sum {monster}"] * (sum(items[items[each][1]][0] for each in dropped) >= cap)
            expected += [f"twins {monster} {each}" for each in names if dropped.count(each) > 1]
            expected += [f"gap {monster}"] * (sorted(ranks) != list(range(min(ranks), max(ranks) + 1)))
        assert sorted(each.message.partition(":")[0] for each in project.build().warnings) == sorted(expected)


def test_each_cycle_is_one_error(project):
    lines = "bat,1,5,wolf\nore,2,6,bat\nwolf,3,9,ore\nelk,1,1,ore\nimp,1,1,imp\n"
    game(project, items=[{"acyclic": "parent"}], files={"data/items.csv": "id,low,high,parent\n" + lines})
    assert said(project.errors()) == [
        (
            "items.csv",
            2,
            'parent leads in a cycle: "bat" -> "wolf" -> "ore" -> "bat"'
            ": at items.csv:2, items.csv:4 and items.csv:3",
        ),
        ("items.csv", 6, 'parent leads in a cycle: "imp" -> "imp"'),
    ]


def test_a_cycle_of_ten_thousand_rows_in_a_job_without_a_type(project):
    job = {"files": "*.csv", "map": "records", "params": {"key": "id"}, "checks": [{"acyclic": "next"}]}
    project.config(jobs={"levels": job})
    lines = "id,next\n" + "".join(f"{each},{each + 1}\n" for each in range(9999))
    project.write({"data/levels.csv": lines + "9999,\n"})
    project.build()
    project.write({"data/levels.csv": lines + "9999,0\n"})
    [error] = project.errors()
    assert '"4" -> ... -> "9996"' in error.message
    assert error.message.endswith("and 9,990 more")


def test_random_graphs_have_the_cycles_that_a_plain_search_finds(project):
    game(project, items=[{"acyclic": "recipe.*.item", "level": "warning"}])
    for seed in range(6):
        choose = random.Random(seed)
        edges = {
            f"n{each:02}": [f"n{choose.randrange(30):02}" for _ in range(choose.randrange(4))]
            for each in range(30)
        }
        rows = [
            {"id": key, "low": 1, "recipe": [{"item": each, "count": 1} for each in edges[key]]}
            for key in edges
        ]
        project.write({"data/items.yaml": "".join(f"- {row}\n" for row in rows)})
        reach = {key: set(targets) for key, targets in edges.items()}
        for _ in edges:
            reach = {key: some.union(*map(reach.get, some)) for key, some in reach.items()}
        least = {min(each for each in reach[key] if key in reach[each]) for key in edges if key in reach[key]}
        assert [each.line for each in project.build().warnings] == sorted(int(key[1:]) + 1 for key in least)


def test_checks_follow_references_and_see_edits_there(project):
    group = {
        "group_by": "monster",
        "assert": "sum(r.item.parent.low for r in rows if r.item.parent) <= monster.high",
    }
    game(project, item=["high <= tuning.cap"], drops=[group, "item.low < 8"])
    project.build()
    project.write({"data/tuning.yaml": "cap: 8"})
    assert said(project.errors()) == [("items.csv", 4, "high <= tuning.cap is false: 9 <= 8")]
    project.write({"data/tuning.yaml": "cap: 9", "data/items.csv": ITEMS.replace("bat,1", "bat,8")})
    assert places(project.errors()) == [("drops.csv", 2), ("drops.csv", 3), ("drops.csv", 5)]


def test_an_edit_runs_only_the_checks_that_read_it(project):
    game(project, item=["low <= high"], items=[{"acyclic": "parent"}], drops=[SUM])
    project.build()
    project.write({"data/items.csv": ITEMS.replace("bat,1", "bat,2")})
    report = project.build()
    assert checked(report) == ["assertions 1 row", "groups 1 row"]
    assert [each.label for each in report.timeline if each.kind == "reduce"] == ["items"]


def test_a_change_of_a_rule_runs_its_check_and_changes_nothing_that_ships(project):
    exports = {"game": {"format": "pack", "path": "dist/game.pack", "code": {"python": "dist/code"}}}

    def shipped():
        assert project.cli("export", "config.yaml").returncode == 0
        return {path: path.read_bytes() for path in (project.root / "dist").rglob("[!.]*") if path.is_file()}

    game(project, exports=exports)
    before = shipped()
    game(project, item=["low <= high"], drops=[SUM], exports=exports)
    assert not project.mapped()
    assert shipped() == before
    game(project, item=["low < high"], drops=[{"unique": ["monster", "item"]}, SUM], exports=exports)
    assert checked(project.build()) == ["assertions 3 rows", "groups 4 rows"]
    game(project, item=["low > high"], exports=exports)
    assert len(project.errors()) == 3
    assert set(project.tables()) == {"items", "drops", "tuning"}


OBTAINABLE = """
    def obtainable(tables, report):
        dropped = {tables["items"][drop["item"]]["id"] for drop in tables["drops"].values()}
        for key in tables["items"]:
            if key not in dropped:
                report.{}("items", key, f"nothing drops {key}", at="low")
"""


def test_a_check_in_python(project):
    rule = {"use": "rules:obtainable", "uses": ["drops"]}
    game(project, items=[rule], files={"rules.py": OBTAINABLE.replace("{}", "warning")})
    [warning] = project.build().warnings
    assert (warning.path, warning.line, warning.column, warning.message) == (
        "items.csv",
        4,
        6,
        "nothing drops wolf",
    )
    project.write({"rules.py": OBTAINABLE.replace("{}", "error")})
    assert said(project.errors()) == said([warning])
    project.write({"data/drops.csv": DROPS + "bat,wolf,1,\n"})
    assert not project.build().warnings
    for line in ("bat,wolff,1,", "bat,wolf,x,"):
        project.write({"data/drops.csv": DROPS + line})
        assert places(project.errors()) == [("drops.csv", 6)]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("def f(tables, report): tables['drops']", '"uses"'),
        ("def f(tables, report): return False", "returns false"),
        ("def f(tables, report): yield", "it yields"),
        ("def f(tables): pass", "must take (tables, report)"),
        ("def g(tables, report): pass", 'has no "f"'),
    ],
)
def test_a_bad_check_in_python(project, code, words):
    game(project, items=[{"use": "rules:f"}], files={"rules.py": code})
    [error] = project.errors()
    assert "use: rules:f" in error.excerpt
    assert words in error.message


def test_a_check_in_python_gets_all_of_a_large_table_and_may_run_a_program(project):
    code = """
        import subprocess, sys
        def count(tables, report):
            subprocess.run([sys.executable, "-c", ""], check=True)
            report.warning("t", "7", f"{len(tables['t'])} {next(tables['t'].range('999'))[0]}")
    """
    project.config(
        jobs={
            "t": {
                "files": "*.csv",
                "map": "records",
                "params": {"key": "id"},
                "checks": [{"use": "rules:count"}],
            }
        }
    )
    project.write({"rules.py": code, "data/t.csv": "id\n" + "\n".join(map(str, range(9000)))})
    assert said(project.build().warnings) == [("t.csv", 9, '9000 999 (in row "7")')]


def test_a_group_can_name_the_nested_field_that_it_is_grouped_by(project):
    types = {
        "Spell": {"fields": {"id": "str", "stats": "Stats"}},
        "Stats": {"fields": {"level": "int", "cost": "int"}},
    }
    check = {
        "group_by": "stats.level",
        "assert": "len(rows) >= stats.level",
        "message": "level {stats.level} has few",
    }
    job = {
        "files": "spells.csv",
        "map": "records",
        "params": {"key": "id"},
        "type": "Spell",
        "checks": [check],
    }
    project.config(types=types, jobs={"spells": job})
    project.write({"data/spells.csv": "id,stats\nzap,1:5\nhex,3:9\nmend,3:2\n"})
    assert [(each.line, each.message) for each in project.errors()] == [
        (3, "level 3 has few: at spells.csv:3 and spells.csv:4")
    ]
    check["assert"] = "stats.level < stats.cost"
    project.config(types=types, jobs={"spells": job})
    with pytest.raises(fsmr.ConfigError, match="may differ in stats"):
        project.build()


@pytest.mark.parametrize(
    ("check", "marked", "words"),
    [
        ("chance <= rnak", "rnak", 'Did you mean "rank"?'),
        ("chance", "chance", "not true or false"),
        ("{assert: chance > 0, message: 'it''s {itme}'}", "itme", '"item"'),
        ("{assert: max(chance, 1) > 0}", None, "needs quotes"),
        ("{assert: chance > 0, group_by: monster}", "chance", "for r in rows"),
        ("{assert: chance > 0, at: rnak}", None, '"rank"'),
        ("{unique: [monster, itme]}", "itme", '"item"'),
        ("{sequence: chance}", None, "whole numbers"),
        ("{acyclic: item}", None, 'not a reference to "drops"'),
        ("{unique: item, sequence: rank}", None, "exactly one"),
        ("{acyclic: item, uses: items}", None, "does not go with"),
        ("{use: 'rules:f', uses: [itmes]}", "itmes", '"items"'),
    ],
)
def test_a_bad_rule_is_a_config_error(project, check, marked, words):
    game(project, drops=["HERE"])
    project.write({"config.yaml": (project.root / "config.yaml").read_text().replace("HERE", check)})
    with pytest.raises(fsmr.ConfigError) as failure:
        project.build()
    [error] = failure.value.errors
    assert check in error.excerpt
    assert marked in (None, error.excerpt[error.caret :][: error.width])
    assert words in f"{error.message} {error.hint}"


def test_a_key_in_an_expression_must_have_its_row(project):
    computed = {"type": "bool", "compute": "monster in ('bat', 'wolff')"}
    types = {"Drop": {"fields": TYPES["Drop"]["fields"] | {"is_wild": computed}}}
    game(project, items=["parent != 'gem'"], types=types)
    errors = {each.message: each for each in project.errors()}
    assert list(errors) == [f'"{key}" is not a key of table "items"' for key in ("wolff", "gem")]
    slip = next(iter(errors.values()))
    assert (slip.path, slip.hint) == ("config.yaml", 'Did you mean "wolf"?')
    assert slip.excerpt[slip.caret :].startswith("wolff") and slip.width == 5

    game(project, items=["parent != 'gem'"], files={"data/items.csv": ITEMS + "gem,1,2,\n"})
    project.build()
    project.write({"data/items.csv": ITEMS + '"gem,1,2,\n'})
    assert [each.path for each in project.errors()] == ["items.csv"]
    project.write({"data/items.csv": ITEMS})
    assert [each.path for each in project.errors()] == ["config.yaml"]


def test_a_unique_field_is_one_group_wherever_rows_have_it(project):
    types = {"Tag": {"fields": {"code": {"type": "int", "unique": True}}}}
    types["Item"] = {"fields": {"id": "str", "main": "Tag?", "more": "list<Tag>"}}
    text = "- id: bat\n  main: {code: 1}\n- id: ore\n- id: wolf\n  more:\n  - {code: 2}\n  - {code: 1}\n"
    game(project, types=types, files={"data/items.csv": "id\n", "data/items.yaml": text})
    message = "code must be unique, and has 1 twice: at items.yaml:2 and items.yaml:7"
    assert said(project.errors()) == [("items.yaml", 7, message)]


def test_a_group_may_be_named_by_a_number_that_is_not_finite(project):
    job = {"files": "*.yaml", "map": "records", "params": {"key": "id"}, "checks": [{"unique": ["n"]}]}
    project.config(jobs={"t": job})
    project.write({"data/a.yaml": "- {id: a, n: .inf}\n- {id: b, n: .inf}\n"})
    assert "must be unique" in project.errors(executor="thread")[0].message
