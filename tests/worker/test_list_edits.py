"""`!append` and `!remove`, from the files to the rows and back."""

import json

import jsonschema_rs
import pytest
import yaml

from harness import places
from workbooks import workbook

TYPES = """
Tag: {enum: {tool: null, heavy: {aliases: [schwer]}, cold: null, old: null}}
Element: {flags: [fire, ice, acid]}
Cost: {fields: {item: ref<items>, count: {type: int32, default: 1, min: 1}}}
Item:
  fields:
    id: str
    name: str?
    tags: {type: list<Tag>, default: [old]}
    notes: list<str>
    resists: Element
    recipe: list<Cost>
    stock: map<str, int32>
"""
BASE = "- {id: axe, tags: [tool, heavy, tool], recipe: [{item: iron}, 'wood:2']}\n- id: iron\n- id: wood\n"


def configure(project, files, **more):
    job = {"files": "**/*.*", "map": "records", "params": {"key": "id", "inherit": True}, "type": "Item"}
    job = job | {"reduce": "patch", "extends": "like"} | more
    project.config(
        source=["base", "one", "two"],
        types="types.yaml",
        directory_files=["**/_defaults.yaml"],
        jobs={"items": {name: value for name, value in job.items() if value is not None}},
    )
    for tree in ("base", "one", "two"):
        (project.root / tree).mkdir(exist_ok=True)
    project.write({"types.yaml": TYPES, "base/items.yaml": BASE} | files)


def sources(diagnostics):
    return [(each.source, each.path, each.line) for each in diagnostics]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "{id: axe, tags: !append [cold], recipe: !remove [{item: wood, count: 2}]}"),
        ("a.yaml", "id: axe\ntags: !append cold\nrecipe: !remove\n  - wood:2\n"),
        ("a.json", '{"id": "axe", "tags": {"!append": ["cold"]}, "recipe": {"!remove": ["wood:2"]}}'),
        ("a.toml", 'id = "axe"\ntags = {"!append" = ["cold"]}\nrecipe."!remove" = ["wood:2"]'),
        ("a.csv", "id,tags,recipe\naxe,!append cold,!remove wood:2\n"),
        ("a.csv", "id,tags,recipe\naxe,!append cold,!remove iron;wood:2; !append iron\n"),
        ("a.csv", 'id,tags,recipe\naxe,"{""!append"": [cold]}","!remove [{item: wood, count: 2}]"\n'),
        ("a.xlsx", workbook([["id", "tags", "recipe"], ["axe", "!append cold", "!remove wood:2"]])),
    ],
    ids=lambda each: each if each[:2] == "a." else "",
)
def test_every_format_can_edit_a_list(project, name, text):
    configure(project, {f"one/{name}": text})
    assert not project.build().warnings
    axe = project.tables()["items"]["axe"]
    assert (axe["tags"], axe["recipe"]) == (["tool", "heavy", "tool", "cold"], [{"item": "iron", "count": 1}])


def test_layers_edit_in_turn_and_items_are_equal_as_rows_hold_them(project):
    files = {
        "one/a.yaml": "{id: axe, tags: !remove [schwer, tool], recipe: !append axe, resists: !append acid}",
        "two/a.yaml": """
            - id: axe
              tags: {"!append": [cold, tool], "!remove": []}
              recipe: !remove [{item: iron, count: 1}, "axe:1"]
              resists: !append [fire, acid]
              notes: !append [004512]
            - {id: pick, like: axe, tags: !remove [cold]}
            - {id: iron, tags: !append [cold]}
            - {id: wood, tags: !remove [old]}
        """,
    }
    configure(project, files)
    assert not project.build().warnings
    rows = project.tables()["items"]
    tags = {"axe": ["cold", "tool"], "pick": ["tool"], "iron": ["old", "cold"], "wood": []}
    assert {key: row["tags"] for key, row in rows.items()} == tags
    assert rows["pick"]["recipe"] == [{"item": "wood", "count": 2}]
    assert (rows["pick"]["resists"], rows["pick"]["notes"]) == (["fire", "acid"], ["004512"])


@pytest.mark.parametrize("more", [{}, {"reduce": None, "extends": None}], ids=["merging", "plain"])
def test_directory_files_edit_each_other_and_lie_beneath_records(project, more):
    files = {
        "base/ores/_defaults.yaml": "tags: !append [heavy]",
        "base/ores/ice/_defaults.yaml": "tags: {'!remove': [old], '!append': [cold]}",
        "base/ores/a.yaml": "[{id: tin}, {id: lead, tags: [tool]}]",
        "base/ores/ice/a.csv": "id,tags\nrime,\nfloe,!append tool\n",
    }
    configure(project, files, **more)
    rows = project.rebuilt()["items"]
    assert [rows[key]["tags"] for key in ("tin", "lead", "rime", "floe")] == [
        ["old", "heavy"],
        ["tool"],
        ["heavy", "cold"],
        ["heavy", "cold", "tool"],
    ]


def test_a_folders_edit_counts_once_for_a_parent_and_its_child(project):
    files = {
        "base/_defaults.yaml": "notes: !append [a]",
        "base/b.yaml": "{id: pick, like: axe, notes: !append b}",
    }
    configure(project, files)
    assert project.rebuilt()["items"]["pick"]["notes"] == ["a", "b"]


def test_a_remove_that_finds_nothing_warns_at_its_item_until_it_is_mended(project):
    files = {
        "one/a.yaml": "id: axe\ntags: !remove\n  - tool\n  - cold\n",
        "two/a.yaml": "- {id: pick, like: axe}\n- {id: axe, tags: !append [cold]}",
    }
    configure(project, files)
    for _ in range(2):
        [warning] = project.build().warnings
        assert sources([warning]) == [("one", "a.yaml", 4)]
        assert 'tags has no "cold" to remove (in 2 rows' in warning.message
    project.write({"base/items.yaml": BASE.replace("heavy", "cold")})
    assert not project.build().warnings


@pytest.mark.parametrize("bad", ["{item: gold}", "{item: iron, count: 0}"])
@pytest.mark.parametrize("at_fault", range(6))
def test_an_error_about_an_item_is_at_the_layer_that_wrote_it(project, bad, at_fault):
    layers = [
        ("base/x/_defaults.yaml", "", "recipe:"),
        ("base/x/y/_defaults.yaml", "", "recipe: !append"),
        ("base/x/y/a.yaml", "id: saw", "recipe: !append"),
        ("one/a.yaml", "id: saw", "recipe: !append"),
        ("base/b.yaml", "id: file\nlike: saw", "recipe: !append"),
        ("two/a.yaml", "id: file", "recipe: !append"),
    ]
    files = {
        path: f"{start}\n  - wood\n  - {bad if number == at_fault else 'iron'}\n{head}"
        for number, (path, head, start) in enumerate(layers)
    }
    configure(project, files | {"two/b.yaml": "{id: saw, recipe: !remove ['wood:1']}"})
    assert sources(project.errors()) == [(*layers[at_fault][0].split("/", 1), 3)]


def test_explain_and_rename_reach_each_item(project):
    files = {
        "one/a.csv": "id,recipe,tags\naxe,!remove iron,\niron,,!append cold\n",
        "two/a.yaml": "id: axe\nrecipe: !append\n  - item: iron\n",
    }
    configure(project, files)
    project.build()

    def written(key):
        fields = json.loads(project.cli("explain", "config.yaml", "items", key, "--json").stdout)["fields"]
        return {each["field"]: (each["layer"], each["path"], each["line"]) for each in fields}

    assert written("axe")["recipe.0.item"] == ("record", "items.yaml", 1)
    assert written("axe")["recipe.1.item"] == ("mod", "a.yaml", 3)
    assert [written("iron")[f"tags.{n}"][0] for n in (0, 1)] == ["default", "mod"]
    done = project.cli("rename", "config.yaml", "items", "iron", "steel", "--write")
    assert done.returncode == 0, done.stderr
    for path, text in files.items():
        assert (project.root / path).read_text() == text.replace("iron", "steel")


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("a.yaml", "id: axe\ntags: !append\n  - tool\n  - clod", 4, 'Did you mean "cold"?'),
        ("a.yaml", "id: axe\nname: !append [a]", 2, "name is not a list"),
        ("a.yaml", "id: axe\nstock: !remove [a]", 2, "stock is not a list"),
        ("a.yaml", "id: axe\ntags: !append", 2, "names no items"),
        ("a.csv", "id,tags\naxe,!remove\n", 2, "names no items"),
        ("a.csv", "id,notes.1,notes.2\naxe,!append a,b\n", 2, "in one cell"),
        ("a.csv", "id,resists,resists\naxe,fire,!append ice\n", 2, "in one cell"),
    ],
)
def test_a_bad_edit_is_one_error_where_it_is_written(project, name, text, line, words):
    configure(project, {f"one/{name}": text})
    [error] = project.errors()
    assert sources([error]) == [("one", name, line)]
    assert words in f"{error.message} {error.hint}"


def test_text_that_only_looks_like_an_edit_stays_text(project):
    configure(project, {"one/a.csv": 'id,name,notes\naxe,!remove a,!removed\niron,,"[""!remove a""]"\n'})
    rows = project.rebuilt()["items"]
    assert (rows["axe"]["name"], rows["axe"]["notes"]) == ("!remove a", ["!removed"])
    assert rows["iron"]["notes"] == ["!remove a"]


def test_without_a_type(project):
    files = {
        "base/items.yaml": "[{id: axe, n: [1, true, {a: 1, b: 2}], parts: [axe, saw], name: Axe}, {id: saw}]",
        "one/a.yaml": "id: axe\nn: !remove [true, {b: 2, a: 1}]\nparts: !remove [saw]\nnew: !append a",
        "two/a.csv": "id,n,parts\naxe,!append 5;6,!append saw\n",
    }
    configure(project, files | {"types.yaml": ""}, type=None, refs={"parts.*": "items"})
    config = yaml.safe_load((project.root / "config.yaml").read_text())
    project.config(config | {"loaders": {"*.csv": {"use": "csv", "columns": {"n": "list", "parts": "list"}}}})
    row = {"id": "axe", "n": [1, "5", "6"], "parts": ["axe", "saw"], "name": "Axe", "new": ["a"]}
    assert project.rebuilt()["items"]["axe"] == row
    done = project.cli("rename", "config.yaml", "items", "saw", "file", "--write")
    assert done.returncode == 0, done.stderr
    assert "!remove [file]" in (project.root / "one/a.yaml").read_text()
    project.write({"one/a.yaml": "id: axe\nname: !append [a]"})
    [error] = project.errors()
    assert places([error]) == [("a.yaml", 2)]
    assert 'name is "Axe" beneath this' in error.message


def test_plugins_get_lists(project):
    plugins = """
        def defaults(file):
            yield file.path, repr(file.inherited)

        def shown(key, values):
            return repr(list(values))
    """
    files = {
        "_defaults.yaml": "n: [1]",
        "x/_defaults.yaml": "n: !append [2]",
        "x/a.yaml": "a: {n: !remove [1]}",
    }
    project.write({"code_of.py": plugins} | {f"data/{path}": text for path, text in files.items()})
    jobs = {
        "mapped": {"files": "x/*", "map": "code_of:defaults"},
        "reduced": {"files": "x/*", "map": "entries", "params": {"inherit": True}, "reduce": "code_of:shown"},
    }
    project.config(directory_files=["**/_defaults.yaml"], jobs=jobs)
    assert project.rebuilt() == {"mapped": {"x/a.yaml": "{'n': [1, 2]}"}, "reduced": {"a": "[{'n': [2]}]"}}


def test_an_editor_takes_edits_of_lists_and_checks_their_items(project):
    configure(project, {}, reduce=None, extends=None, params={"key": "id"})
    assert project.cli("types", "config.yaml", "--json-schema", "schemas").returncode == 0
    schema = jsonschema_rs.validator_for(json.loads((project.root / "schemas/Item.schema.json").read_text()))
    edits = {"tags": {"!append": ["cold"], "!remove": ["old"]}, "resists": {"!remove": ["ice"]}}
    assert schema.is_valid({"id": "a", **edits})
    for wrong in ({"tags": {"!append": ["clod"]}}, {"tags": {"a": []}}, {"name": {"!append": []}}):
        assert not schema.is_valid({"id": "a", **wrong})
