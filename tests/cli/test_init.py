"""`fsmr init`, a newcomer's first steps with its starter, and the config's schema for editors."""

import json
import re
from pathlib import Path

import openpyxl
import pytest

import fsmr

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "fsmr/config/schema.json").read_text())


@pytest.fixture
def starter(project):
    made = project.cli("init", ".")
    assert made.returncode == 0, made.stderr
    return project


def save_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_starter_builds_without_warnings_and_exports_no_secret(starter):
    assert not starter.build().warnings
    sword = {"id": "sword", "name": "Iron Sword", "price": 120, "rarity": "common", "damage": 10}
    sword |= {"recipe": [{"item": "iron", "count": 2}], "cost": 20}
    items = starter.tables()["items"]
    assert items["sword"] == sword | {"drop_rate": 0.05}
    assert items["axe"]["recipe"] == [{"item": "iron", "count": 3}, {"item": "oak", "count": 1}]
    assert starter.cli("export", "config.yaml").returncode == 0
    with fsmr.open(starter.root / "dist/game.pack") as client:
        assert set(client) == {"items", "rarities"}
        assert client["items"]["sword"] == sword
    assert list((starter.root / "dist/csharp").glob("*.cs"))


def test_spreadsheets_need_only_be_dropped_in(starter):
    save_workbook(starter.root / "data/items/Bows.XLSX", [["id", "name", "price"], ["sling", "Sling", 80]])
    save_workbook(starter.root / "data/monsters.xlsx", [["id", "hp"], ["rat", 3]])
    starter.write({"data/items/food.csv": "id;name;price\npie;Pie;4\n", "data/tips.csv": "tip\nRun.\n"})
    starter.build()
    tables = starter.tables()
    assert (tables["items"]["sling"]["price"], tables["items"]["pie"]["price"]) == (80, 4)
    assert tables["sheets"]["monsters", "rat"] == {"id": "rat", "hp": 3}
    assert tables["sheets"]["tips", 1] == {"tip": "Run."}


def test_typos_are_shown_at_their_cells(starter):
    rows = [["id", "name", "price", "rarity"], ["cap", "Cap", 80, "rare"], ["hat", "Hat", 90, "raer"]]
    save_workbook(starter.root / "data/items/arms.xlsx", rows)
    failed = starter.cli("build", "config.yaml")
    assert failed.returncode == 1
    assert "arms.xlsx:3:4: error" in failed.stderr
    assert 'Did you mean "rare"?' in failed.stderr

    save_workbook(starter.root / "data/items/arms.xlsx", [*rows[:2], ["hat", "Hat", "9O", "rare"]])
    assert "Sheet!C3" in starter.cli("build", "config.yaml").stderr


@pytest.mark.parametrize("mine", ["game/config.yaml", "game/data/items/sword.yaml", "game/data", "game"])
def test_a_file_in_the_way_is_named_and_nothing_is_written(project, mine):
    project.write({mine: "mine"})
    before = contents(project.root)
    refused = project.cli("init", "game")
    assert refused.returncode == 2
    assert mine in refused.stderr.replace("\\", "/")
    assert "Traceback" not in refused.stderr
    assert contents(project.root) == before


def test_a_folder_in_use_keeps_its_files(project):
    project.write({"game/.gitignore": "mine", "game/main.c": "mine"})
    before = contents(project.root)
    assert project.cli("init", "game").returncode == 0
    assert before.items() < contents(project.root).items()


def test_the_starter_points_editors_at_the_schema(starter):
    named = re.match(r"# yaml-language-server: \$schema=(.+)", (starter.root / "config.yaml").read_text())
    assert json.loads((starter.root / named[1]).read_text()) == SCHEMA


@pytest.mark.parametrize("words", ["get items sword", "get items sword price", "export client"])
def test_a_command_that_lacks_its_config_says_so(starter, words):
    command, *rest = words.split()
    failed = starter.cli(command, *rest)
    assert failed.returncode
    assert failed.stderr.endswith(f"Name the config first: fsmr {command} config.yaml {' '.join(rest)}\n")
