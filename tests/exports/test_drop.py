"""A client's copy holds nothing that was left out of it."""

import pytest

import fsmr
from fsmr.config.export_model import EXPORT_FORMATS
from stores import export, files_under, write_store

COPY = """
import shutil
def everything(tables, path):
    shutil.copytree(tables.folder, path)
"""


def client(paths):
    return {"format": "lmdb", "path": "dist/out", "drop": {"items": paths}}


@pytest.mark.parametrize(
    ("paths", "value", "kept"),
    [
        (["a"], {"a": 1, "b": {"a": 2}}, {"b": {"a": 2}}),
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
    ("path", "hint"),
    [
        ("drop_rat", 'Did you mean "drop_rate"?'),
        ("recipe.*.cots", 'Did you mean "recipe.*.cost"?'),
        ("recipe.cost", 'Did you mean "recipe.*.cost"?'),
        ("zzz", "could leak"),
    ],
)
def test_a_path_that_matches_nothing_is_an_error(tmp_path, path, hint):
    items = {1: {"name": "axe", "drop_rate": 1, "recipe": [{"cost": 2}]}}
    [error] = export(tmp_path, {"items": items}, out=client(["name", path]))
    assert f'the path "{path}" matches nothing in the table "items"' in error.message
    assert hint in error.hint
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize(
    "how", [*({"format": each} for each in EXPORT_FORMATS), {"use": "copy_it:everything"}]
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
        "exports:\n  client:\n    format: lmdb\n    path: dist/client\n"
        "    drop:\n      items:\n        - rate\n"
    )
    project.write({"config.yaml": config + "        - cots\n", "data/a.yaml": "axe: {rate: 1, cost: 2}"})
    failed = project.cli("export", "config.yaml")
    assert failed.returncode != 0
    assert "config.yaml:11:" in failed.stderr
    assert 'Did you mean "cost"?' in failed.stderr

    project.write({"config.yaml": config})
    assert project.cli("export", "config.yaml").returncode == 0
    with fsmr.open(project.root / "dist/client") as tables:
        assert {name: dict(table) for name, table in tables.items()} == {"items": {"axe": {"cost": 2}}}
