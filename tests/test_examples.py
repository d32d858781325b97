"""Builds each example in a copy of its folder."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fsmr
from harness import require

EXAMPLES = Path(__file__).parent.parent / "examples"


def copy(example, project):
    leftovers = shutil.ignore_patterns("build", "dist", "node_modules", "__pycache__", "tiles")
    shutil.copytree(EXAMPLES / example, project.root, ignore=leftovers, dirs_exist_ok=True)
    return project


def edit(project, path, old, new):
    text = (project.root / path).read_text("utf-8")
    assert old in text
    project.write({path: text.replace(old, new)})


@pytest.fixture
def game(project):
    return copy("static_data", project)


def test_the_game_builds_without_warnings_and_answers_its_questions(game):
    assert not game.build().warnings
    tables = game.tables()
    assert tables["stations"][6012] == {
        "name": "No Questions",
        "orbits": "Knot",
        "services": ["market", "repair", "shipyard"],
        "system": "gallows",
        "faction": "wreckers",
    }
    ember = tables["systems"]["ember"]
    assert (ember["region"], ember["security"], ember["stations"]) == ("Hearth", 1.0, [6001, 6002])
    spark = tables["moons"][4008]  # from the moon, its constellation and its region
    assert (spark["surface"], spark["tint"], spark["craters"]) == ("metal", "#7fa05a", "few")
    assert tables["jumps"]["scythe", "flotsam"] == {"name": "Flotsam", "security": 0.3, "border": True}
    assert tables["items_by_tag"]["contraband"] == ["forged_permit", "harpoon", "hot_shield"]
    assert tables["items"]["steel"]["cost"] == 4 * 4 + 5
    assert tables["used_in"]["lens"] == ["mining_laser", "pulse_laser", "scanner"]
    assert tables["ships"]["magpie"]["stats"] == {"hull": 140, "speed": 180, "cargo": 10, "power": 60}
    assert tables["missions"][3]["goals"] == [
        {"kind": "visit", "system": "barley"},
        {"kind": "deliver", "item": "grain", "count": 60},
    ]
    assert "fighter" not in tables["ships"]
    assert tables["best_offers"]["steel"] == {"station": 6011, "price": 20}


def test_the_mod_patches_and_extends_the_base_game(game):
    game.build()
    tables = game.tables()
    assert (tables["items"]["helium"]["price"], tables["items"]["helium"]["volume"]) == (26, 25)
    assert tables["ships"]["icebreaker"]["role"] == "mining"
    assert tables["market"][6004, "grain"]["price"] == 13
    assert "cold" in tables["text"]["en", "dock_granted"]
    assert "Willkommen" in tables["text"]["de", "dock_granted"]

    assert game.cli("build", "config.yaml", "--source", "base").returncode == 0
    assert game.tables()["items"]["helium"]["price"] == 15


def test_a_mods_directory_defaults_leave_the_bases_values(game):
    game.write({"mods/long_winter/items/ores/_defaults.yaml": "volume: 99"})
    game.build()
    items = game.tables()["items"]
    assert (items["helium"]["volume"], items["iron_ore"]["volume"]) == (25, 10)


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("items/materials/steel.yaml", "iron_ore", "iorn_ore", 5),
        ("items/goods/staples.csv", "Candles,14", "Candles,-14", 4),
        ("universe/hearth/lantern/wick.yaml", "orange", "oragne", 4),
        ("universe/hearth/lantern/tallow.yaml", "orbits: Chandlery", "orbits: Home", 11),
        ("ships/mule.yaml", "hauler", "hualer", 3),
        ("market/shoals.csv", "medicine", "medecine", 6),
    ],
)
def test_a_designers_mistake_is_shown_at_its_line(game, path, old, new, line):
    edit(game, f"base/{path}", old, new)
    assert (path, line) in [(error.path, error.line) for error in game.errors()]


def test_the_games_exports(game):
    exported = game.cli("export", "config.yaml")
    assert exported.returncode == 0, exported.stderr
    with fsmr.open(game.root / "dist/client.pack") as client:
        assert client["items"]["railgun"]["price"] == 1150
        assert "market" not in client
        assert list(client["missions"]) == [1, 2, 3, 101]
    for secret in (b"drop_rate", b"Free Railguns"):
        assert secret not in (game.root / "dist/client.pack").read_bytes()
    assert "| Steel Plate | 20 | Hammer Forge |" in (game.root / "dist/prices.md").read_text("utf-8")


def test_the_hot_reload_reader_prints_each_change_of_its_row(game):
    game.build()
    command = [sys.executable, game.root / "hot_reload.py", "railgun"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader, ThreadPoolExecutor() as pool:
        try:
            assert "'price': 1150" in pool.submit(reader.stdout.readline).result(60)
            edit(game, "base/items/goods/staples.csv", "Candles,14", "Candles,15")
            game.build()
            edit(game, "base/items/modules/weapons/railgun.yaml", "1150", "999")
            game.build()
            assert "'price': 999" in pool.submit(reader.stdout.readline).result(60)
        finally:
            reader.kill()


@pytest.mark.parametrize(
    ("config", "table", "start"),
    [
        ("word_count", "words", "      2 06:10\n      1 06:45\n"),
        ("letter_count", "letters", "     19 a\n      3 b\n"),
        ("grep", "grep", "09:30 error: crane 2 is stuck\n" * 2 + "13:20 error: no pilot"),
        ("grep_count", "grep", "      2 09:30 error: crane 2 is stuck\n      1 13:20"),
        ("sort_lines", "sorted", "06:10 gate open\n06:10 gate open\n06:45"),
        ("sort_integers", "sorted", "-3\n0\n7\n9\n12\n12\n100\n"),
        ("word_frequency", "by_frequency", "      8 the\n      4 gate\n      4 tide\n"),
    ],
)
def test_a_classic_job(project, config, table, start):
    built = copy("classic", project).cli("build", f"{config}.yaml")
    assert built.returncode == 0, built.stderr
    assert project.cli("dump", f"{config}.yaml", table, "--format", "text").stdout[: len(start)] == start


def test_the_node_plugin(project):
    require("node")
    require("npm")
    copy("node_plugin", project)
    install = [shutil.which("npm"), "install", "--no-audit", "--no-fund", "--prefer-offline"]
    subprocess.run(install, cwd=project.root, check=True)
    assert not project.build().warnings
    assert project.tables()["best_drop"] == {
        "fang": {"item": "Sharp Fang", "monster": "Bat", "zone": "Caves", "chance": 0.4},
        "pelt": {"item": "Thick Pelt", "monster": "Wolf", "zone": "Forest", "chance": 0.5},
    }

    # Frames longer than a pipe holds, a key whose values take several frames, and a key without a row.
    rat = f"name: {'x' * 200}\ndrops: {{fang: 0.1}}"
    project.write({f"data/monsters/caves/rat{n}.yaml": rat for n in range(1100)})
    project.write({"data/monsters/caves/yeti.yaml": "name: Yeti\ndrops: {fang: 0.9, horn: 0}"})
    edit(project, "data/items.yaml", "pelt:", "horn: {name: Horn}\npelt:")
    [warning] = project.build().warnings
    assert (warning.path, warning.message) == ("monsters/caves/yeti.yaml", "hardly anyone will see Horn drop")
    best = project.tables()["best_drop"]
    assert (best["fang"]["monster"], "horn" in best) == ("Yeti", False)

    edit(project, "data/monsters/forest/wolf.yaml", "pelt", "plet")
    [error] = project.errors()
    assert error.path == "monsters/forest/wolf.yaml"
    assert "there is no item plet" in error.message


def test_the_c_plugin(project):
    for program in ("cc", "make", "pkg-config"):
        require(program)
    found = [subprocess.run(["pkg-config", "--exists", name]).returncode for name in ("msgpack-c", "msgpack")]
    require(0 in found, "the C library of msgpack (libmsgpack-dev) is not installed")
    subprocess.run(["make", "CC=cc -Werror"], cwd=copy("c_plugin", project).root, check=True)
    project.build()
    assert project.tables()["tiles"] == {"#": 38, "$": 3, ">": 2, "@": 2, "~": 5}

    project.write({f"levels/maze/{n}.txt": "##" for n in range(1100)})  # values for several frames
    project.build()
    assert project.tables()["tiles"]["#"] == 2238

    project.write({"levels/shrine.txt": "#é#".encode()})
    [error] = project.errors()
    assert error.path == "shrine.txt"
    assert "a tile must be an ASCII character" in error.message
