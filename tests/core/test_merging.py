"""The one merge, through each feature that uses it."""

import json
import random
from copy import deepcopy
from itertools import count

import pytest

from fsmr.core.list_edits import written_items
from fsmr.core.markers import APPEND, BLANK, DEFAULT, EDITED, REMOVE, REPLACE, UNSET
from fsmr.core.merging import Winners, merge, merge_all, merge_trees, settle, settle_but_edits
from harness import places

RECORDS = {"files": "**/*", "map": "records", "params": {"key": "id", "inherit": True}}


@pytest.fixture
def game(project):
    project.options = {"executor": "thread"}

    def game(files, job=None, **top):
        project.write({"base/.keep": "", "mod/.keep": "", **files})
        jobs = {"items": RECORDS | {"reduce": "patch"} | (job or {})}
        project.config(source=["base", "mod"], directory_files="**/_dir.yaml", jobs=jobs, **top)
        return project

    return game


def items(project):
    return project.rebuilt()["items"]


@pytest.mark.parametrize("reduce", ["merge", "patch"])
@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_cell_overrides_nothing(game, reduce, blank):
    files = {
        "base/a.csv": "id,price,name\naxe,30,Axe\n",
        "mod/a.csv": f"id,price,name\naxe,25,{blank}\nbow,9,\n",
    }
    assert items(game(files, {"reduce": reduce})) == {
        "axe": {"id": "axe", "price": "25", "name": "Axe"},
        "bow": {"id": "bow", "price": "9", "name": ""},
    }


def test_blank_cells_that_are_typed_nested_or_passed_on_by_a_plugin(game):
    files = {
        "base/a.yaml": "{id: axe, stats: {hp: 1, mp: 2}, cost: 7}",
        "mod/a.csv": "id,stats.hp,stats.mp,cost.gold\naxe,5,,\n",
        "game.py": "def rows(file):\n    data = file.data\n"
        "    return [(r['id'], dict(r)) for r in (data if isinstance(data, list) else [data])]",
    }
    loaders = {"*.csv": {"use": "csv", "nest": True, "columns": {"stats.hp": "int", "stats.mp": "int"}}}
    expected = {"axe": {"id": "axe", "stats": {"hp": 5, "mp": 2}, "cost": 7}}
    assert items(game(files, loaders=loaders)) == expected
    assert items(game(files, {"map": "game:rows", "params": {}}, loaders=loaders)) == expected


def test_a_plugin_passes_on_blank_cells_under_any_name_and_makes_no_others(game):
    files = {
        "base/a.csv": "id,Name,tags,hp\naxe,Axe,x y,1\n",
        "mod/a.csv": "id,Name,tags,hp\naxe,,none,-\nbow,Bow,,\n",
        "game.py": """
def rows(file):
    for r in file.data:
        tags = [] if r["tags"] == "none" else r["tags"].split()
        yield r["id"], {"name": r["Name"], "tags": tags, "hp": None if r["hp"] == "-" else r["hp"]}
""",
    }
    assert items(game(files, {"map": "game:rows", "params": {}}))["axe"] == {
        "name": "Axe",
        "tags": [],
        "hp": None,
    }


def test_what_a_json_cell_says_is_never_blank(game):
    files = {
        "base/a.yaml": "{id: axe, a: [1], b: {x: 1, y: [2]}, c: 3}",
        "mod/a.csv": 'id,a,b,c\naxe,[],"{""x"": null, ""y"": []}",\n',
    }
    loaders = {"*.csv": {"use": "csv", "columns": dict.fromkeys("abc", "json")}}
    assert items(game(files, loaders=loaders))["axe"] == {
        "id": "axe",
        "a": [],
        "b": {"x": None, "y": []},
        "c": 3,
    }


def test_a_plugin_reducer_meets_no_marker_of_blank_cells_or_defaults(game):
    files = {
        "base/_dir.yaml": "w: 1",
        "base/a.csv": "id,name\naxe,\n",
        "game.py": "def shown(key, values):\n    return {'all': repr(list(values))}",
    }
    shown = items(game(files, {"reduce": "game:shown", "extends": "like"}))["axe"]["all"]
    assert shown == repr([{"w": 1, "id": "axe", "name": ""}])


def test_errors_about_markers_name_only_what_users_wrote(game):
    files = {"base/a.yaml": '- {id: a, w: {"!replace": 1, x: 2}}', "base/b.csv": "id,w\n!unset,1\n"}
    assert [each.message for each in game(files, {"extends": "like"}).errors()] == [
        'the value for key "a" uses "!replace" wrongly: it stands alone, as {"!replace": VALUE}',
        '"id" is the key, so it cannot be unset',
    ]


def test_null_and_empty_text_in_other_formats_are_values(game):
    files = {"base/a.yaml": "{id: axe, a: 1, b: 2}", "mod/a.yaml": "{id: axe, a: null, b: ''}"}
    assert items(game(files))["axe"] == {"id": "axe", "a": None, "b": ""}


@pytest.mark.parametrize(
    ("name", "patch"),
    [
        ("a.yaml", "id: axe\nstats: !replace {mp: 3}\nname: !unset\n"),
        ("a.json", '{"id": "axe", "stats": {"!replace": {"mp": 3}}, "name": {"!unset": true}}'),
        ("a.toml", 'id = "axe"\nstats = {"!replace" = {mp = 3}}\nname = {"!unset" = true}'),
    ],
)
def test_replace_and_unset(game, name, patch):
    files = {"base/a.yaml": "{id: axe, name: Axe, stats: {hp: 1}}", f"mod/{name}": patch}
    assert items(game(files)) == {"axe": {"id": "axe", "stats": {"mp": 3}}}


def test_a_cell_unsets_and_a_record_replaces(game):
    files = {
        "base/a.yaml": "[{id: axe, name: Axe}, {id: bow, name: Bow}]",
        "mod/a.csv": "id,name\naxe,!unset\n",
        "mod/b.yaml": "- !replace {id: bow, range: 5}",
    }
    assert items(game(files)) == {"axe": {"id": "axe"}, "bow": {"id": "bow", "range": 5}}


@pytest.mark.parametrize("reduce", ["unique", "last", "merge", "list"])
def test_no_marker_reaches_a_row(game, reduce):
    files = {
        "base/_dir.yaml": "{a: {x: 1}, b: 1, c: 1, d: {x: 1}}",
        "base/in/_dir.yaml": "a: !replace {y: 2}\nb: !unset",
        "base/in/axe.yaml": "id: axe\nc: !unset\nd: !replace {z: 3}\ne: [!replace 1]\nf: !unset",
    }
    row = {"a": {"y": 2}, "d": {"z": 3}, "id": "axe", "e": [1]}
    assert items(game(files, {"reduce": reduce})) == {"axe": [row] if reduce == "list" else row}


def test_a_mod_removes_an_entry_and_puts_it_back(game):
    project = game({"base/a.yaml": "{axe: 1, bow: 2}"}, {"map": "entries", "params": {}})
    assert items(project) == {"axe": 1, "bow": 2}
    project.write({"mod/a.yaml": "axe: !unset"})
    assert items(project) == {"bow": 2}
    project.write({"mod/a.yaml": None})
    assert items(project) == {"axe": 1, "bow": 2}


@pytest.mark.parametrize("value", ['{"!replace": 1, "more": 2}', '{"!unset": false}'])
def test_a_malformed_marker_is_an_error(game, value):
    [error] = game({"base/a.json": f'[{{"id": 1}},\n{{"id": 2, "x": {value}}}]'}).errors()
    assert (error.line, "stands alone" in error.message) == (2, True)


def test_a_mods_defaults_fill_only_what_the_row_lacks(game):
    files = {
        "base/_dir.yaml": "tier: 1",
        "base/a.yaml": "{id: axe, price: 30, weight: 8, stats: {hp: 1}}",
        "mod/_dir.yaml": "{weight: 1, tier: 2, season: winter, stats: {hp: 9, mp: 9}}",
        "mod/a.csv": "id,price,weight\naxe,25,\nbow,5,\n",
    }
    new = {"season": "winter"}
    assert items(game(files)) == {
        "axe": new | {"id": "axe", "price": "25", "weight": 8, "tier": 1, "stats": {"hp": 1, "mp": 9}},
        "bow": new | {"id": "bow", "price": "5", "weight": 1, "tier": 2, "stats": {"hp": 9, "mp": 9}},
    }


@pytest.mark.parametrize(("written", "expected"), [("null", {"stats": None}), ("!unset ''", {})])
def test_the_defaults_of_two_trees_together_override_no_parent(game, written, expected):
    files = {
        "base/ghost.yaml": f"{{id: ghost, stats: {written}}}",
        "base/kin/_dir.yaml": "stats: {hp: 1}",
        "base/kin/wisp.yaml": "{id: wisp, like: ghost}",
        "mod/_dir.yaml": "stats: {hp: 2, mp: 2}",
        "mod/wisp.yaml": "id: wisp",
    }
    assert items(game(files, {"extends": "like"}))["wisp"] == {"id": "wisp"} | expected


def test_patch_refuses_a_key_twice_in_one_tree(game):
    files = {"base/a.yaml": "id: axe", "mod/a.yaml": "id: axe", "mod/b.yaml": "- id: bow\n- id: axe"}
    [error] = game(files).errors()
    assert (
        error.message == 'the key "axe" is emitted twice in one source tree: at mod/a.yaml:1 and mod/b.yaml:2'
    )


INHERITING = {"extends": "like", "abstract": "template"}


def test_extends_sees_blank_cells_markers_mods_and_defaults(game):
    files = {
        "base/_dir.yaml": "{rarity: common, weight: 1}",
        "base/a.yaml": """
            - {id: blade, template: true, rarity: rare, name: Blade, stats: {hp: 1, mp: 2}}
            - {id: dirk, like: blade, stats: !replace {hp: 3}, name: !unset }
        """,
        "base/b.csv": "id,like,name,template\nsword,blade,,\nrock,,Rock,FALSE\nghost,,,TRUE\n",
        "mod/a.yaml": "{id: blade, stats: {mp: 7}}",
    }
    assert items(game(files, INHERITING)) == {
        "dirk": {"id": "dirk", "rarity": "rare", "weight": 1, "stats": {"hp": 3}},
        "rock": {"id": "rock", "rarity": "common", "weight": 1, "name": "Rock"},
        "sword": {"id": "sword", "rarity": "rare", "weight": 1, "name": "Blade", "stats": {"hp": 1, "mp": 7}},
    }


def test_extends_is_one_job_and_one_table_and_is_incremental(game):
    files = {"base/a.yaml": "{id: a, hp: 1}", "base/b.yaml": "{id: b, like: a}", "base/c.yaml": "id: c"}
    project = game(files, INHERITING)
    assert list(project.build().jobs) == list(project.tables()) == ["items"]
    project.write({"base/a.yaml": "{id: a, hp: 2}"})
    job = project.build().jobs["items"]
    assert (job.mapped, job.changed, job.reason, job.needs) == (1, 2, "a.yaml changed", [])
    assert game({}).rebuilt()["items"]["b"] == {"id": "b", "like": "a"}


def test_an_inherited_mistake_is_shown_once_where_it_is_written(game):
    children = "".join(f"- {{id: c{n}, like: base}}\n" for n in range(5))
    files = {"base/a.yaml": "id: base\ntemplate: true\nnext: nowhere", "base/b.yaml": children}
    [error] = game(files, INHERITING | {"refs": {"next": "items"}}).errors()
    assert (error.path, error.line, error.job) == ("a.yaml", 3, "items")
    assert error.message.endswith('(in 5 rows, such as "c0")')


def test_a_missing_parent_is_an_error_unless_a_broken_file_may_hold_it(game):
    project = game({"base/a.yaml": "id: orc", "base/b.yaml": "id: b\nlike: ork"}, INHERITING)
    [error] = project.errors()
    assert (error.line, error.hint) == (2, 'Did you mean "orc"?')
    assert 'not a key of table "items"' in error.message
    project.write({"base/c.yaml": "id: ["})
    assert [path for path, _ in places(project.errors())] == ["c.yaml"]
    assert json.loads(project.cli("build", "--json").stdout)["jobs"]["items"]["status"] == "failed"


def random_layer(rng, number, depth=3, markers=(REPLACE, UNSET, BLANK, DEFAULT)):
    """Each of its leaves is its number, so a merged value shows where it is from."""
    if markers and rng.random() < 0.3:
        marker = rng.choice(markers)
        return {marker: True if marker == UNSET else random_layer(rng, number, depth, ())}
    if not depth or rng.random() < 0.2:
        return rng.choice([number, [number]])
    return {name: random_layer(rng, number, depth - 1, markers) for name in rng.sample("abc", 2)}


def leaves(value, path=()):
    if type(value) is int:
        yield path, value
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, step))


@pytest.mark.parametrize(
    "combine", [merge_all, lambda layers: merge_trees(zip([0, 0, 1, 1], layers, strict=True))]
)
def test_the_winner_is_the_layer_whose_value_the_row_has(combine):
    rng, seen = random.Random(1), set()
    for _ in range(1000):
        layers = [random_layer(rng, number) for number in range(4)]
        winners = Winners(layers, combine)
        for path, number in leaves(settle(combine(iter(deepcopy(layers))))):
            assert winners.at(path) == (number, tuple(path)), (layers, path)
            seen.add(number)
    assert seen == {0, 1, 2, 3}


def test_who_has_won_what_the_row_lacks():
    winners = Winners([{"a": 1, "b": {"c": 1}, "d": [{}]}, {"a": {UNSET: True}, "b": {REPLACE: {}}}])
    found = [winners.at(path) for path in ("a", "b", "bc", ("d", 0, "e"), "f")]
    assert [each and each[0] for each in found] == [1, 1, None, 0, None]


def random_list_layer(rng, names):
    """A record over a folder's default, either of which may give or edit a list of new names."""

    def written():
        new, old = [next(names) for _ in range(rng.randrange(3))], [rng.randrange(12) for _ in range(3)]
        forms = [new, {UNSET: True}, {REPLACE: new}, {REMOVE: old}, {REMOVE: old, APPEND: new}]
        return rng.choice([{}, *({"a": each} for each in [*forms, *[{APPEND: new}] * 4])])

    return merge({DEFAULT: settle_but_edits(merge_all([written(), written()]))}, written())


def test_an_item_of_an_edited_list_is_followed_to_the_layer_that_wrote_it():
    rng, edited = random.Random(1), 0
    for _ in range(1000):
        names = count()
        layers = [random_list_layer(rng, names) for _ in range(4)]
        winners = Winners(layers)
        for index, item in enumerate(settle(merge_all(layers)).get("a", ())):
            layer, path = winners.at(("a", index))
            assert settle(layers[layer], written_items)["a"][path[-1]] == item, layers
            edited += EDITED in path
    assert edited > 500
