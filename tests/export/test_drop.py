"""A client's copy holds nothing that was left out of it."""

import pytest

import fsmr
from fsmr.config.model import EXPORT_FORMATS
from stores import export, files_under, write_store

COPY = """
import shutil
def everything(tables, path):
    shutil.copytree(tables.folder, path)
"""


def client(paths, option="drop"):
    return {"format": "lmdb", "path": "dist/out", "tables": "items", option: {"items": paths}}


@pytest.mark.parametrize(
    ("paths", "value", "kept"),
    [
        (["a"], {"a": 1, "b": {"ab": "a"}}, {"b": {"ab": "a"}}),
        (["r.0", "s.*"], {"r": [1, 2], "s": [3]}, {"r": [2], "s": []}),
        (["r.*.cost"], {"cost": 1, "r": [{"cost": 2}]}, {"cost": 1, "r": [{}]}),
        (["r.*.cost"], {"r": [{"cost": 1, "n": 2}, {}, 3]}, {"r": [{"n": 2}, {}, 3]}),
        (["*.cost"], {"x": {"cost": None}, 7: {"cost": 2}}, {"x": {}, 7: {}}),
        (["7", "-1"], {7: 1, "7": 2, -1: 3, "07": 4}, {"07": 4}),
        (["0", "2", "1.a"], ["x", {"a": 1}, "y", "z"], [{}, "z"]),
        (["r", "r.*", "r.0", "r.0"], {"r": [1, 2]}, {}),
    ],
)
def test_paths_drop_what_they_name(tmp_path, paths, value, kept):
    assert export(tmp_path, {"items": {1: "no fields", 2: value}}, out=client(paths)) == []
    with fsmr.open(tmp_path / "dist/out") as tables:
        assert tables["items"] == {1: "no fields", 2: kept}


@pytest.mark.parametrize(
    ("paths", "value", "kept"),
    [
        (["a", "c"], {"c": [1], "b": 2, "a": {"x": 3}}, {"c": [1], "a": {"x": 3}}),
        (["r.*.n"], {"r": [{"cost": 1, "n": 2}, {"N": 1}, 3, None]}, {"r": [{"n": 2}, {}, None]}),
        (
            ["r.*.n", "s.n"],
            {"r": {"cost": 5, "x": {"n": 1}}, "s": 7, "s.n": 8},
            {"r": {"x": {"n": 1}}, "s.n": 8},
        ),
        (["1"], ["x", "y", "z"], ["y"]),
    ],
)
def test_keep_ships_only_what_it_names(tmp_path, paths, value, kept):
    assert export(tmp_path, {"items": {1: "no fields", 2: value}}, out=client(paths, "keep")) == []
    with fsmr.open(tmp_path / "dist/out") as tables:
        assert tables["items"] == {1: None, 2: kept}


def test_keep_does_not_lose_a_lone_item_in_silence(tmp_path):
    rows = {"items": {1: {"r": [{"n": 1}]}, 2: {"r": {"cost": 5, "n": 2}}}}
    [error] = export(tmp_path, rows, out=client(["r.*.n"], "keep"))
    assert 'the row 2 of the table "items" has "r.n", which the path "r.*.n" does not keep' in str(error)
    assert export(tmp_path, rows, out=client(["r.*.n", "r.n"], "keep")) == []


def test_drop_narrows_what_keep_names(tmp_path):
    out = {**client("stats", "keep"), "drop": {"items": "stats.luck"}}
    assert export(tmp_path, {"items": {1: {"luck": 0, "stats": {"hp": 1, "luck": 2}}}}, out=out) == []
    with fsmr.open(tmp_path / "dist/out") as tables:
        assert tables["items"] == {1: {"stats": {"hp": 1}}}


@pytest.mark.parametrize(
    ("path", "odd", "place"),
    [
        ("recipe.*.cost", {"recipe": {"cost": 5}}, "recipe.cost"),
        ("recipe.*.cost", {"Recipe": [{"Cost": 5}]}, "Recipe.0.Cost"),
        ("recipe.*.cost", {"recipe": [[{"cost": 5}]]}, "recipe.0.0.cost"),
        ("recipe.*.cost", [{"recipe": [{"cost": 5}]}], "0.recipe.0.cost"),
        ("recipe.*.cost", {"Recipe.cost ": 5}, "Recipe.cost "),
        ("recipe", {"gold": {"recipe": 5}}, "gold.recipe"),
        ("recipe.*", {"recipe": 5}, "recipe"),
        ("recipe.0", {"RECIPE": [5]}, "RECIPE.0"),
    ],
)
def test_a_row_of_another_shape_fails_the_export(tmp_path, path, odd, place):
    [error] = export(tmp_path, {"items": {"axe": {"recipe": [{"cost": 1}]}, "odd": odd}}, out=client(path))
    assert f'the row "odd" of the table "items" has "{place}"' in error.message
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize("option", ["keep", "drop"])
def test_an_export_that_hides_fields_must_list_its_tables(tmp_path, option):
    with pytest.raises(fsmr.ConfigError, match='must list its "tables"'):
        export(tmp_path, {"items": {}}, out={"format": "json", "path": "out", option: {"items": "a"}})


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("drop_rat", 'Did you mean "drop_rate"?'),
        ("recipe.*.cots", 'Did you mean "recipe.*.cost"?'),
        ("recipe.cost", 'Did you mean "recipe.*.cost"?'),
        ("zzz", "could leak"),
        ("resists.fire", 'No row has anything inside "resists".'),
        ("name.first", 'No row has anything inside "name".'),
        ("tags.*.id", 'No row has anything inside "tags.*".'),
        ("tags.0.id", 'No row has anything inside "tags.0".'),
    ],
)
def test_a_path_that_matches_nothing_is_an_error(tmp_path, path, hint):
    items = {1: {"name": "axe", "drop_rate": 1, "recipe": [{"cost": 2}], "resists": {}, "tags": ["old"]}}
    [error] = export(tmp_path, {"items": items}, out=client(["name", path]))
    assert f'the path "{path}" matches nothing in the table "items"' in error.message
    assert hint in error.hint
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize(
    "how", [*({"format": each} for each in EXPORT_FORMATS.built_in), {"use": "copy_it:everything"}]
)
def test_nothing_left_out_remains_in_the_bytes(tmp_path, how):
    (tmp_path / "copy_it.py").write_text(COPY)
    write_store(tmp_path / "build", {".fsmr.files": {"secret/path.yaml": 1}})
    before = {"items": {"secret row": {"name": "secret"}}, "secret_table": {1: "secret"}}
    assert export(tmp_path, before, out={**how, "path": "dist/out"}) == []

    items = {key: {"name": "public", "secret_field": "secret" * key} for key in (1, 50, 2000)}
    narrowed = {**how, "path": "dist/out", "tables": "items", "drop": {"items": "secret_field"}}
    assert export(tmp_path, {**before, "items": items}, out=narrowed) == []
    shipped = repr(files_under(tmp_path / "dist"))
    assert "public" in shipped
    assert "secret" not in shipped
    assert tmp_path.name not in shipped


def test_the_command_builds_exports_and_points_at_a_wrong_path(project):
    config = (
        "source: data\njobs:\n  items: {files: '*.yaml', map: entries}\n"
        "exports:\n  client:\n    format: lmdb\n    path: dist/client\n    tables: [items]\n"
        "    drop:\n      items:\n        - rate\n"
    )
    project.write({"config.yaml": config + "        - cots\n", "data/a.yaml": "axe: {rate: 1, cost: 2}"})
    failed = project.cli("export", "config.yaml")
    assert failed.returncode != 0
    assert "config.yaml:12:" in failed.stderr
    assert 'Did you mean "cost"?' in failed.stderr

    project.write({"config.yaml": config})
    assert project.cli("export", "config.yaml").returncode == 0
    with fsmr.open(project.root / "dist/client") as tables:
        assert {name: dict(table) for name, table in tables.items()} == {"items": {"axe": {"cost": 2}}}
