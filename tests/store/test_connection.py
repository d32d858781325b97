"""Readers whose store is replaced, renamed or outgrows their map, and readers that were killed."""

import os
import shutil
import subprocess
import sys

import lmdb
import pytest

import fsmr
from fsmr.store import environment
from harness import FSMR, eventually, read_tables, require

JOB = {"files": "*.yaml", "map": "entries"}
ROWS = "def rows(file):\n    return ((n, str(file.data) * 1000) for n in range(file.data))"


@pytest.fixture
def project(project):
    project.config(jobs={"t": JOB, "gone": JOB})
    project.write({"data/a.yaml": "a: 1"})
    return project


@pytest.mark.parametrize("how", ["deleted", "renamed", "data file deleted"])
def test_build_numbers_go_on_for_a_reader_whose_store_is_built_anew(project, how):
    require(os.name == "posix", "removes an open file")
    output = project.root / "build"
    project.build()
    with fsmr.open(output) as tables:
        held, seen, identity = tables["t"], tables.build, tables.identity
        if how == "renamed":
            output.rename(project.root / "old")
            assert read_tables(project.root / "old")["t"] == {"a": 1}
        elif how == "deleted":
            shutil.rmtree(output)
        else:
            (output / "data.mdb").unlink()
        project.config(jobs={"t": JOB, "new": JOB})
        project.write({"data/a.yaml": "a: 2"})
        assert project.build().build == seen == 1
        eventually(lambda: held["a"] == 2)
        with tables.snapshot() as now:
            assert (now.build, now.changed_since(seen)) == (2, {"t", "gone", "new"})
        assert (tables.changed_since(2), tables.identity in (None, identity)) == (set(), False)
        project.config(jobs={"t": JOB})
        project.build()
        assert (tables.build, tables.changed, tables.changed_since(2)) == (3, {"new"}, {"new"})


def test_a_link_that_is_pointed_at_another_store_is_followed(project):
    require(os.name == "posix", "needs symbolic links")
    link = project.root / "current"
    project.build()
    link.symlink_to("build")
    with fsmr.open(link) as tables:
        project.write({"data/a.yaml": "a: 2"})
        project.build(output=project.root / "next")
        link.unlink()
        link.symlink_to("next")
        assert (tables["t"]["a"], tables.build) == (2, 2)


def test_a_build_into_a_renamed_store_that_is_open_here(project):
    require(os.name == "posix", "renames an open file's folder")
    project.build()
    with fsmr.open(project.root / "build"):
        (project.root / "build").rename(project.root / "moved")
        project.write({"data/a.yaml": "a: 2"})
        project.build(output=project.root / "moved")
        assert read_tables(project.root / "moved")["t"] == {"a": 2}


def recorded_map(folder):
    with lmdb.open(os.fsencode(folder), map_size=0, readonly=True, lock=False, lib_version=0) as env:
        return env.info()["map_size"], (env.info()["last_pgno"] + 1) * env.stat()["psize"]


def growing(project, rows):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:rows"}})
    project.write({"game.py": ROWS, "data/a.yaml": str(rows)})


def test_the_full_map_is_recorded_where_it_is_only_address_space(project):
    require(os.name == "posix", "Windows has no such map")
    project.build()
    assert recorded_map(project.root / "build")[0] == 1 << 40


def test_as_on_windows_the_map_stays_near_the_data_and_readers_follow(project, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(environment, "FILE_IS_MAP", True)
    monkeypatch.setattr("tempfile.tempdir", str(copies := tmp_path_factory.mktemp("copies")))
    output = project.root / "дані 表"
    code = "import fsmr.store.environment as e, fsmr.cli.main as m; e.FILE_IS_MAP = True; exit(m.main())"

    def build(rows):
        growing(project, rows)
        command = [sys.executable, "-c", code, "build", "-j1", "--output", output]
        subprocess.run(command, cwd=project.root, check=True)

    build(100)
    with fsmr.open(output) as tables:
        held, values, snapshot = tables["t"], iter(tables["t"].values()), tables.snapshot()
        old = snapshot["t"]
        assert next(values) == old[0] == "100" * 1000
        for rows in (1000, 3000):
            build(rows)
            assert (held[rows - 1], len(held), tables.changed) == (str(rows) * 1000, rows, {"t"})
        assert (list(values), old[99], len(old), snapshot.build) == (
            ["100" * 1000] * 99,
            "100" * 1000,
            100,
            1,
        )
        assert len(os.listdir(copies)) == 1
        snapshot.close()
        assert os.listdir(copies) == []
    size, used = recorded_map(output)
    assert (output / "data.mdb").stat().st_size <= size <= 1.5 * used + (2 << 20)
    assert project.cli("build", "--verify", "-j1", "--output", output).stderr.startswith("fsmr: verified")


def test_everything_works_in_4_gb_of_address_space(project):
    require(sys.platform == "linux", "other systems ignore the limit")

    def run(*command):
        limited = ["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh", *command]
        return subprocess.run(limited, cwd=project.root, check=True, stdout=subprocess.PIPE, text=True).stdout

    growing(project, 2)
    with (project.root / "config.yaml").open("a") as config:
        config.write("exports: {client: {format: lmdb, path: dist}}")
    run(*FSMR, "export", "-j1")
    assert run(*FSMR, "get", "build", "t", "1") == run(*FSMR, "get", "dist", "t", "1") == f'"{"2" * 1000}"\n'
    project.write({"data/a.yaml": "9000"})  # past the first map of the builder and of the reader
    game = "import fsmr; t = fsmr.open('build')['t']; fsmr.build('config.yaml', workers=1); print(len(t))"
    assert run(sys.executable, "-c", game) == "9000\n"


@pytest.mark.parametrize("is_open_here", [False, True])
def test_the_slots_of_killed_readers_are_cleared(project, is_open_here):
    hog = """
import lmdb, os
env, held = lmdb.open("build", readonly=True, lib_version=0), []
try:
    while True:
        held.append(env.begin())
except lmdb.ReadersFullError:
    os._exit(len(held) < 1000)
"""
    project.build()
    game = "import fsmr; tables = fsmr.open('build'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", game], cwd=project.root, **pipes) as other:
        other.stdout.readline()  # while it runs, LMDB does not start the lock file afresh
        tables = fsmr.open(project.root / "build") if is_open_here else None
        subprocess.run([sys.executable, "-c", hog], cwd=project.root, check=True)
        with tables if is_open_here else fsmr.open(project.root / "build") as tables:
            snapshots = [tables.snapshot() for _ in range(5)]
            assert [snapshot["t"]["a"] for snapshot in snapshots] == [1] * 5
        other.communicate(b"\n")
