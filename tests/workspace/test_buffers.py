"""Buffers for files that are new or deleted, and for the config and its types."""

import os
import random

import pytest

from fsmr import ConfigError
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.options import Options
from fsmr.store.environment import StoreError
from fsmr.workspace.workspace import Workspace

CONFIG = """
source: data
types: types/**/*.yaml
directory_files: "**/_defaults.yaml"
jobs:
  items: {files: "**/*.yaml", map: records, params: {key: id, inherit: true}, type: Item}
"""
FILES = {
    "config.yaml": CONFIG,
    "types/item.yaml": "Item: {fields: {id: str, price: {type: int, default: 1}}}",
    "data/axe.yaml": "id: axe",
    "data/ores/iron.yaml": "id: iron",
    "data/ores/_defaults.yaml": "price: 5",
}


@pytest.fixture(params=["thread", "process"])
def attempt(project, request):
    """Lays buffers over those so far, and gives the items."""
    project.write(FILES)
    project.build(executor="thread")
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with Workspace(config.output, config, Options(1, executor=request.param)) as workspace:

        def attempt(buffers, dropped=()):
            workspace.buffers |= {
                str(project.root / name): text and text.encode() for name, text in buffers.items()
            }
            for name in dropped:
                workspace.buffers.pop(str(project.root / name), None)
            with workspace.attempt([str(project.root / name) for name in (*buffers, *dropped)]) as (
                report,
                analysis,
            ):
                assert report.ok, report.errors
                return dict(analysis.tables["items"].items())

        yield attempt
    assert not (project.root / "data/new").exists()


def test_files_and_folders_come_and_go(attempt):
    chance, now = random.Random(1), dict(FILES)
    folders = ["data", "data/ores", "data/new", "data/new/deep"]
    for number in range(1, 30):
        folder = chance.choice(folders)
        stem = chance.choice(["_defaults", "iron" if folder == "data/ores" else folder.replace("/", "_")])
        name = f"{folder}/{stem}.yaml"
        now[name] = chance.choice(
            [None, FILES.get(name), f"price: {number}" if stem[0] == "_" else f"id: {stem}"]
        )
        found = attempt({}, [name]) if now[name] == FILES.get(name) else attempt({name: now[name]})
        expected = {}
        for path, text in now.items():
            if text and text.startswith("id"):
                above = [now.get(f"{each}/_defaults.yaml") for each in folders if path.startswith(f"{each}/")]
                expected[text[4:]] = int([*filter(None, ["price: 1", *above])][-1][7:])
        assert {key: row["price"] for key, row in found.items()} == expected


def test_the_config_and_its_types_are_read_from_buffers(attempt):
    assert set(attempt({"config.yaml": CONFIG.replace('"**/*', '"*')})) == {"axe"}
    moved = {"types/item.yaml": None, "types/new/a.yaml": FILES["types/item.yaml"].replace("1", "2")}
    assert attempt(moved) == {"axe": {"id": "axe", "price": 2}}
    assert attempt({}, ["config.yaml", *moved])["axe"]["price"] == 1
    with pytest.raises(ConfigError) as failure:
        attempt({"types/item.yaml": "\nItem: {fields: {id: text}}", "data/bow.yaml": "id: bow"})
    assert [(each.path, each.line) for each in failure.value.errors] == [("types/item.yaml", 2)]
    assert set(attempt({}, ["types/item.yaml"])) == {"axe", "bow", "iron"}


def test_an_unfinished_iteration_keeps_no_attempt_open(project):
    project.write({**FILES, "data/bow.yaml": "id: bow\nprice: dear"})
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with Workspace(config.output, config, Options(1, executor="thread", keep_going=True)) as workspace:
        with workspace.attempt() as (report, analysis):
            assert not report.ok
            of_failed = iter(analysis.tables["items"])
        workspace.buffers = {str(project.root / "data/bow.yaml"): None}
        with workspace.attempt() as (report, analysis):
            assert report.ok
            of_last, folder = iter(analysis.tables["items"]), analysis.tables.folder
    assert not os.path.exists(folder)
    for keys in of_failed, of_last:
        with pytest.raises(StoreError, match="closed"):
            next(keys)
