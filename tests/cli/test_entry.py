"""The quick exit says what the full path would, and gives way to it at any change."""

import json
import os
import re
import shutil
import subprocess
import sys
import time

import pytest

from fsmr.cli import entry
from fsmr.cli.main import main
from fsmr.cli.terminal import Progress
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import build_once
from fsmr.engine.options import Options
from fsmr.sources import disk
from fsmr.sources.installed import PLUGINS_FOLDER
from fsmr.state import idle_note

PLUGIN = """
import os
def emit(file, factor=1):
    if file.data.get("odd"):
        file.warn("odd")
    looks = [os.getenv("REALM"), open("rate.txt").read(), os.listdir("art"), file.exists("extra.txt")]
    yield file.path, looks
"""


@pytest.fixture(autouse=True)
def later(monkeypatch):
    monkeypatch.setattr(disk, "now", lambda: time.time_ns() + 3 * 10**9)


def build(project, **overrides):
    config = read_config(str(project.root / "config.yaml"), Overrides(**overrides))
    assert build_once(config, Options(workers=1, executor="thread"), Progress()).ok


@pytest.fixture
def game(project, monkeypatch):
    jobs = {"t": {"files": "**/*.yaml", "map": "game:emit"}}
    project.config(output="out", types="types/*.yaml", plugin_path="code", jobs=jobs)
    project.write({"data/a/1.yaml": "id: 1", "data/empty/keep": "", "types/a.yaml": "A: {enum: [x]}"})
    project.write({"code/game.py": PLUGIN, "rate.txt": "1", "art/a.png": ""})
    monkeypatch.chdir(project.root)
    build(project)
    assert entry.answer(["build"])
    return project


def check_it_agrees(line, capsys):
    def timeless(text):
        return re.sub(r'[\d.]+ m?s\)|"(seconds|host)": [\d.]+', "", text)

    capsys.readouterr()
    quick, remarks = entry.answer(line), capsys.readouterr().err
    assert main(line) == 0
    full = capsys.readouterr()
    assert (timeless(quick), remarks) == (timeless(full.out), full.err)
    return remarks


@pytest.mark.parametrize("options", [[], ["-v", "config.yaml", "-j", "2", "--strict"], ["--json"]])
def test_it_prints_what_the_full_path_does(game, capsys, options):
    assert check_it_agrees(["build", *options], capsys) == ""


def test_it_shows_the_warnings_that_stand(game, capsys):
    game.write({"data/a/1.yaml": "odd: true"})
    game.write({"config.yaml": "schemas: {'*.json': s.json}\n" + (game.root / "config.yaml").read_text()})
    game.write({"s.json": "{}"})
    build(game)
    for options in ([], ["--json"]):
        assert check_it_agrees(["build", *options], capsys).count(": warning: ") == 2
    assert entry.answer(["build", "--strict"]) is None


def test_it_shows_a_warning_that_has_a_suggestion(project, monkeypatch, capsys):
    item = {"fields": {"id": "str", "ore": {"type": "ref<t>", "level": "warning"}}}
    job = {"files": "t.yaml", "map": "records", "params": {"key": "id"}, "type": "Item"}
    project.config(types={"Item": item}, jobs={"t": job})
    project.write({"data/t.yaml": "{id: silver, ore: silvre}"})
    monkeypatch.chdir(project.root)
    for _ in range(2):
        build(project)
    assert 'Did you mean "silver"?' in check_it_agrees(["build"], capsys)


@pytest.fixture
def exported(project, monkeypatch):
    jobs = {
        "t": {"files": "t.yaml", "map": "entries"},
        "s": {"files": "s.csv", "map": "translations", "params": {"key": "id"}, "languages": ["en", "de"]},
    }
    exports = {
        "game": {"format": "pack", "path": "dist/game.pack", "code": {"lua": "dist/lua"}},
        "rows": {"format": "jsonl", "path": "dist/rows"},
    }
    project.config(jobs=jobs, exports=exports)
    project.write({"data/t.yaml": "axe: 1", "data/s.csv": "id,en,de\naxe,Axe,Axt\n"})
    monkeypatch.chdir(project.root)
    for _ in range(2):  # the first may make a `__pycache__`, which changes a folder of fsmr's own
        entry.answer(["build"])
        assert main(["export", "-j1", "config.yaml", "game"]) == 0
    assert entry.answer(["export", "config.yaml", "game"])
    assert entry.answer(["export"]) is None
    assert main(["export", "config.yaml", "rows"]) == 0
    return project


def test_an_export_prints_what_the_full_path_does(exported, capsys):
    for words in ("", "--json", "config.yaml rows game rows -v", "-j1 config.yaml game"):
        assert "1 unrecorded translation" in check_it_agrees(["export", *words.split()], capsys)
    assert check_it_agrees(["build"], capsys) == ""
    for words in ("--force", "game", "config.yaml other", "config.yaml -v game", "--output other"):
        assert entry.answer(["export", *words.split()]) is None


def test_an_export_gives_way_to_a_change_of_its_files(exported):
    names = ["game.pack", ".game.pack.fsmr", "lua/tables.lua", "rows/t.jsonl"]
    for path in (exported.root / "dist" / name for name in names):
        content = path.read_bytes()
        path.write_bytes(content[:-1] + b"?")
        assert entry.answer(["export"]) is None
        path.unlink()
        assert entry.answer(["export"]) is None
        path.write_bytes(content)
        assert entry.answer(["export"])
    exported.write({"dist/rows/new.jsonl": ""})
    assert entry.answer(["export"]) is None


def test_an_export_gives_way_to_a_build_since(exported):
    exported.write({"data/t.yaml": "axe: 2"})
    assert entry.answer(["export"]) is None
    build(exported)
    assert entry.answer(["build"])
    assert entry.answer(["export"]) is None


def test_a_finalizer_always_runs(project, monkeypatch):
    jobs = {"t": {"files": "t.yaml", "map": "entries"}}
    project.config(jobs=jobs, exports={"own": {"use": "own:write", "path": "dist/own"}})
    project.write(
        {"data/t.yaml": "axe: 1", "own.py": "def write(tables, path):\n    open(path, 'w').close()"}
    )
    monkeypatch.chdir(project.root)
    for _ in range(2):
        entry.answer(["build"])
        assert main(["export", "-j1"]) == 0
    assert entry.answer(["build"])
    assert entry.answer(["export"]) is None


def edit_in_place(path):
    status = os.stat(path)
    with open(path, "r+") as file:
        file.write("id: 2")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CHANGES = {
    "an edit": lambda game, _: edit_in_place("data/a/1.yaml"),
    "a new file": lambda game, _: game.write({"data/empty/2.yaml": "id: 2"}),
    "a new folder": lambda game, _: game.write({"data/b/2.yaml": "id: 2"}),
    "a removed file": lambda game, _: game.write({"data/a/1.yaml": None}),
    "a removed source": lambda game, _: shutil.rmtree("data"),
    "the config": lambda game, _: game.config(output="out", jobs={}),
    "a type file": lambda game, _: game.write({"types/a.yaml": "A: {enum: [y]}"}),
    "a new type file": lambda game, _: game.write({"types/b.yaml": "["}),
    "the plugin": lambda game, _: game.write({"code/game.py": PLUGIN + "#"}),
    "a module that hides it": lambda game, _: game.write({"game.py": PLUGIN}),
    "a file that it read": lambda game, _: game.write({"rate.txt": "2"}),
    "a folder that it listed": lambda game, _: game.write({"art/b.png": ""}),
    "a variable": lambda _, patch: patch.setenv("REALM", "north"),
    "the C module": lambda _, patch: patch.setenv(
        "FSMR_NO_NATIVE", "" if os.getenv("FSMR_NO_NATIVE") else "1"
    ),
    "the import path": lambda _, patch: patch.syspath_prepend("art"),
    "no store": lambda game, _: game.write({"out/data.mdb": None}),
    "a damaged store": lambda game, _: edit_in_place("out/data.mdb"),
    "another build": lambda game, _: build(game, settings=["t.factor=2"]),
    "a builder at work": lambda game, _: os.mkdir("out/.fsmr/scratch"),
    "a torn note": lambda game, _: os.truncate("out/.fsmr/idle", 99),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_gives_way_to(game, monkeypatch, change):
    CHANGES[change](game, monkeypatch)
    assert entry.answer(["build"]) is None


def test_other_command_lines(game):
    others = ["--force", "--verify", "--watch", "--report a.html", "-h", "-j0", "-j", "--json=1", "a b"]
    for words in [*others, "--output other", "--source art"]:
        assert entry.answer(["build", *words.split()]) is None
    build(game, settings=["t.factor=2"], source=["data"], output="other")
    line = ["build", "--set=t.factor=2", "--source", "data", "--output", "other"]
    assert entry.answer(line)
    assert entry.answer([*line, "--set", "t.factor=3"]) is None


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_what_a_link_leads_to(game):
    game.write({"far/one/2.yaml": "id: 2", "far/two/3.yaml": "id: 3"})
    os.symlink(game.root / "far/now", "data/linked")
    for target in ("one", "two"):
        entry.answer(["build"])
        build(game)
        assert entry.answer(["build"])
        os.symlink(target, "far/next")
        os.replace("far/next", "far/now")
        assert entry.answer(["build"]) is None


@pytest.mark.parametrize("doubt", ["a recent stamp", "another file system"])
def test_no_note_is_left_with(game, monkeypatch, doubt):
    game.write({"data/a/1.yaml": "id: 5"})
    if doubt == "a recent stamp":
        monkeypatch.setattr(disk, "now", lambda: os.stat("data/a/1.yaml").st_mtime_ns + 10**9)
    if doubt == "another file system":
        monkeypatch.setattr("fsmr.engine.idle.stamps_its_folders", lambda folder: False)
    build(game)
    assert not (game.root / "out" / idle_note.FILE).exists()


PROGRAM = """
import sys, time
from fsmr.cli import entry
from fsmr.sources import disk
disk.now = lambda: time.time_ns() + 3 * 10**9
status = entry.main()
print(status, sorted({"argparse", "lmdb", "msgpack", "fsmr.cli.main"} & sys.modules.keys()))
"""


@pytest.mark.parametrize("module", ["fsmr/core/wording.py", "plugins/text.py"])
def test_the_program_imports_nothing_slow_until_its_own_code_changes(project, module):
    project.config(jobs={"t": {"files": "*.yaml", "map": "entries"}})
    project.write({"data/a.yaml": "a: 1"})
    shutil.copytree(idle_note.PACKAGE, project.root / ".env/fsmr")
    shutil.copytree(PLUGINS_FOLDER, project.root / ".env/plugins")

    def run():
        environment = os.environ | {"PYTHONPATH": str(project.root / ".env"), "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-P", "-c", PROGRAM, "build", "-j1", "--json"]
        report, last = subprocess.check_output(
            command, cwd=project.root, env=environment, text=True
        ).splitlines()
        return json.loads(report)["jobs"]["t"]["status"], last == "0 []"

    assert [run(), run()] == [("built", False), ("unchanged", True)]
    with (project.root / ".env" / module).open("a") as file:
        file.write("# other code\n")
    assert run() == ("built", False)
