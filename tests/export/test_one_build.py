"""An export is of one build, whatever other commands, kills and disks do."""

import json
import shutil
import subprocess
import sys
from itertools import count

import pytest

import fsmr
from fsmr.state.folder import OutputFolder
from fsmr.store import soundness
from harness import PATIENCE, eventually, read_tables, require
from stores import files_under

JOBS = {"items": {"files": "items.yaml", "map": "entries"}}
PACK = {"format": "pack", "path": "dist/game.pack"}
ONE_WORKER = ["config.yaml", "-j1"]

# Says when it has been reached, and waits to be let through.
GATE = """
import os, time

def wait(name):
    open(f"{ROOT}/{name}.reached", "w").close()
    while not os.path.exists(f"{ROOT}/{name}.open"):
        time.sleep(0.01)
"""
# The program, which stops whenever it is about to export or read what it has built.
STOPS_TO_READ = """
import sys, gate
from fsmr.cli.main import main
from fsmr.export import run
from fsmr.store.reader import Tables

def gated(function):
    return lambda *given: gate.wait("read") or function(*given)

run.write_exports, Tables.__init__ = gated(run.write_exports), gated(Tables.__init__)
sys.exit(main())
"""
# The program, which is killed after a given number of renames among its exports.
KILLED = """
import os, sys, psutil
from fsmr.cli.main import main
from fsmr.export import destination
from fsmr.platform import renames
left, can_exchange = int(sys.argv.pop(1)), sys.argv.pop(1) == "True"
destination.CAN_EXCHANGE &= can_exchange

def fatal(rename):
    def call(origin, target):
        global left
        result = rename(origin, target)
        left -= "dist" in target
        if not left:
            psutil.Process().kill()
        return result
    return call

os.replace, renames._exchange = fatal(os.replace), fatal(renames._exchange)
sys.exit(main())
"""


def exported(project):
    with fsmr.open(project.root / "dist/game.pack") as pack:
        return {name: dict(table.items()) for name, table in pack.items()}


@pytest.mark.parametrize(
    ("command", "shows"),
    [
        (["export"], "wrote game"),
        (["export", "--verify"], "wrote game"),
        (["watch", "--export"], "wrote game"),
        (["types", "--infer"], "price"),
        (["rename", "items", "axe", "hatchet", "--write"], "hatchet: {price"),
    ],
)
def test_a_command_reads_its_own_build_though_another_is_waiting(project, command, shows):
    project.write({"data/items.yaml": "axe: {price: 30}", "other/items.yaml": "bow: {range: 9}"})
    project.write({"gate.py": f"ROOT = {str(project.root)!r}{GATE}"})
    project.config(jobs=JOBS, exports={"game": PACK})
    arguments = [sys.executable, "-c", STOPS_TO_READ, command[0], "config.yaml", *command[1:], "-j1"]
    first = subprocess.Popen(arguments, cwd=project.root, stdout=subprocess.PIPE, encoding="utf-8")
    project.processes.append(first)
    eventually((project.root / "read.reached").exists)
    second = project.start("build", *ONE_WORKER, "--source", "other", stderr=subprocess.PIPE)
    assert "waiting for another build" in second.stderr.readline()
    project.write({"read.open": ""})
    assert any(shows in line for line in first.stdout)
    assert second.wait(PATIENCE) == 0
    assert project.tables() == {"items": {"bow": {"range": 9}}}
    if "wrote" in shows:
        assert exported(project) == {"items": {"axe": {"price": 30}}}


def test_exports_side_by_side_have_their_own_rows(project):
    regions = ["eu", "cn", "us"]
    project.write(
        {"data/items.yaml": "{}", "game.py": "def price(file, region):\n    yield 'region', region"}
    )
    job = JOBS["items"] | {"map": "game:price", "params": {"region": "none"}}
    exports = {each: {"format": "lmdb", "path": f"dist/{each}"} for each in regions}
    project.config(jobs={"prices": job}, exports=exports)
    commands = [
        project.start("export", "config.yaml", each, "-j1", "--set", f"prices.region={each}")
        for each in regions
    ]
    assert [each.wait(PATIENCE) for each in commands] == [0, 0, 0]
    assert [read_tables(project.root / "dist" / each)["prices"]["region"] for each in regions] == regions


def test_an_older_output_is_unpacked_over_the_output(project):
    project.config(jobs=JOBS, exports={"game": PACK})
    project.write({"data/items.yaml": "axe: 1"})
    project.build()
    older = files_under(project.root / "build")
    for price in (2, 3):  # both builds get the same number
        project.write({f"build/{name}": content for name, content in older.items()})
        project.write({"data/items.yaml": f"axe: {price}"})
        project.cli("export", *ONE_WORKER, check=True)
        assert exported(project) == {"items": {"axe": price}}


@pytest.mark.parametrize("options", [[], ["--poll"]])
def test_a_watcher_exports_a_save_that_another_command_built_first(project, options):
    require(sys.platform != "win32", "Windows cannot pause a process")
    project.config(jobs=JOBS, exports={"game": PACK})
    project.write({"data/items.yaml": "axe: 1"})
    watch = project.watch("--export", *options)
    with OutputFolder(str(project.root / "build"), print) as folder, folder.building():
        watch.pause()  # and not while it has the lock
    project.write({"data/items.yaml": "axe: 2"})
    project.cli("build", *ONE_WORKER, check=True)
    watch.resume()
    watch.report(lambda report: exported(project) == {"items": {"axe": 2}})


def damage(project, text):
    """One byte of a table's row, as a failing disk would: without a trace in the file's stamp."""
    data = project.root / "build/data.mdb"
    content = data.read_bytes()
    assert text in content
    with data.open("r+b") as file:
        file.write(content.replace(text, text[:-1] + b"X"))
    soundness.vouch_for(project.root / "build")


@pytest.mark.parametrize("is_upstream", [False, True])
def test_a_damaged_row_is_built_again_before_it_ships(project, is_upstream):
    project.write(
        {"data/items.yaml": "axe: sharp", "game.py": "def copy(row):\n    yield row.key, row.value"}
    )
    jobs = JOBS | {"copies": {"from": "items", "map": "game:copy"}}
    table = "copies" if is_upstream else "items"
    project.config(jobs=JOBS)
    project.build()
    damage(project, b"axe\0\xa5sharp")
    project.config(jobs=jobs, exports={"game": PACK | {"tables": [table]}})
    result = project.cli("export", *ONE_WORKER, "--json", check=True)
    assert "data file is damaged, so everything is built again" in result.stderr
    assert json.loads(result.stdout)["ok"]
    assert exported(project) == {table: {"axe": "sharp"}}


def test_a_damaged_parent_does_not_ship_in_its_child(project):
    job = {"files": "*.yaml", "map": "entries", "extends": "base", "abstract": "abstract"}
    project.config(jobs={"items": job}, exports={"game": PACK})
    project.write({"data/tool.yaml": "tool: {edge: sharp, abstract: true}"})
    project.build()
    damage(project, b"edge\xa5sharp")
    project.write({"data/axe.yaml": "axe: {base: tool}"})
    project.cli("export", *ONE_WORKER, check=True)
    assert exported(project)["items"]["axe"]["edge"] == "sharp"


def test_a_watcher_mends_a_damaged_store_and_goes_on(project):
    project.config(jobs=JOBS | {"more": {"files": "more.yaml", "map": "entries"}}, exports={"game": PACK})
    project.write({"data/items.yaml": "axe: sharp", "data/more.yaml": "n: 0"})
    watch = project.watch("--export")
    damage(project, b"axe\0\xa5sharp")
    for number in (1, 2):
        project.write({"data/more.yaml": f"n: {number}"})
        wanted = {"items": {"axe": "sharp"}, "more": {"n": number}}
        watch.report(lambda report, wanted=wanted: exported(project) == wanted)
    assert watch.stderr.count("damaged") == 1


class Killing:
    """A project whose next export changes a pack, its code and a folder, from `old` to `new`."""

    def __init__(self, project):
        self.project, self._dist = project, project.root / "dist"
        project.write({"data/items.yaml": "axe: {price: 1}", "dist/rows/notes.txt": "mine"})
        self.old = self._export({"price": "int32"}, "before")
        self.new = self._export({"price": "int32", "weight": {"type": "float", "default": 2}}, "after")

    def _export(self, fields, table):
        job = JOBS["items"] | {"type": "Item"}
        exports = {
            "game": PACK | {"code": {"python": "dist/code"}},
            "rows": {"format": "json", "path": "dist/rows"},
        }
        self.project.config(
            types={"Item": {"fields": fields}}, jobs={"items": job, table: job}, exports=exports
        )
        self.project.cli("export", *ONE_WORKER, check=True)
        return self.files()

    def files(self):
        return files_under(self._dist)

    def kill_after(self, renames, can_exchange=True):
        """Returns whether the export had that many."""
        shutil.rmtree(self._dist)
        self.project.write({f"dist/{name}": content for name, content in self.old.items()})
        command = [sys.executable, "-c", KILLED, str(renames), str(can_exchange), "export", *ONE_WORKER]
        result = subprocess.run(command, cwd=self.project.root, capture_output=True, timeout=300)
        assert not result.stderr
        return result.returncode != 0

    def kill_after_the_pack(self):
        assert self.kill_after(4)  # three receipts come first
        files = self.files()
        assert (files["game.pack"], files["code/tables.py"]) == (
            self.new["game.pack"],
            self.old["code/tables.py"],
        )


@pytest.fixture
def killing(project):
    return Killing(project)


@pytest.mark.parametrize("can_exchange", [True, False])
def test_the_next_build_finishes_an_export_that_was_killed_at_any_rename(killing, can_exchange):
    mended = 0
    for renames in count(1):
        if not killing.kill_after(renames, can_exchange):
            break
        killing.project.build(executor="thread")
        files = killing.files()
        if files["game.pack"] == killing.old["game.pack"]:
            assert all(files[name] == content for name, content in killing.old.items() if ".fsmr" not in name)
        else:
            assert files == killing.new
            mended += 1
    assert mended > 5


@pytest.mark.parametrize(("change", "status"), [({}, 0), ({"data/items.yaml": "axe: ["}, 1)])
def test_a_build_with_nothing_to_do_or_one_that_fails_finishes_it_too(killing, change, status):
    project = killing.project
    eventually(lambda: project.cli("build", *ONE_WORKER) and (project.root / "build/.fsmr/idle").exists())
    killing.kill_after_the_pack()
    project.write(change)
    result = project.cli("build", *ONE_WORKER)
    assert (result.returncode, killing.files()) == (status, killing.new)
    assert "a command was killed while it replaced files" in result.stderr


def test_a_file_that_was_edited_after_the_kill_is_not_lost(killing):
    killing.kill_after_the_pack()
    killing.project.write({"dist/code/tables.py": "mine"})
    result = killing.project.cli("export", *ONE_WORKER)
    assert "it would replace code/tables.py" in result.stderr
    assert killing.files() == killing.new | {"code/tables.py": b"mine"}


def test_a_copy_of_a_killed_project_mends_itself_and_a_saved_output_mends_nothing(killing, tmp_path_factory):
    killing.kill_after_the_pack()
    killed, copy = killing.files(), tmp_path_factory.mktemp("copy")
    shutil.copytree(killing.project.root, copy, dirs_exist_ok=True)
    fsmr.build(copy / "config.yaml", workers=1)
    assert (files_under(copy / "dist"), killing.files()) == (killing.new, killed)

    shutil.rmtree(killing.project.root / "dist")
    killing.project.write({f"dist/{name}": content for name, content in killing.old.items()})
    killing.project.build()
    assert killing.files() == killing.old
