"""Which work runs again after each kind of change, and why."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import lmdb
import pytest

import fsmr
from harness import eventually, places

ITEMS = {"files": "**/*.yaml", "map": "records", "params": {"key": "id", "inherit": True}}


@pytest.fixture
def shop(project):
    jobs = {"items": ITEMS, "hp": {"files": "**/*.yaml", "map": "game:hp", "reduce": "sum"}}
    project.config(directory_files="**/_dir.yaml", jobs=jobs)
    project.write(
        {
            "data/a/1.yaml": "id: &slow 1\nhp: 10",  # with an anchor, its parse is cached
            "data/a/2.yaml": "id: &slow 2\nhp: 5",
            "data/b/3.yaml": "id: &slow 3\nhp: 1",
            "helpers.py": "import deep\nFACTOR = deep.BASE * 1",
            "deep.py": "BASE = 1",
            "game.py": "import helpers\ndef hp(file):\n    yield 'all', file.data['hp'] * helpers.FACTOR",
        }
    )
    project.build()
    return project


def reasons(report):
    return {name: job.reason for name, job in report.jobs.items() if job.reason}


def test_nothing_changed_starts_no_worker(shop):
    (shop.root / "data/a/1.yaml").touch()
    report = shop.build()
    assert (report.timeline, report.files, report.build) == ([], (3, 0), 1)


@pytest.mark.parametrize("is_trusted", [False, True])
def test_an_edit_that_keeps_size_and_mtime_is_seen(shop, monkeypatch, is_trusted):
    if is_trusted:
        monkeypatch.setattr("fsmr.sources.disk.now", lambda: time.time_ns() + 3 * 10**9)
        shop.build()
    path = shop.root / "data/a/1.yaml"
    before = path.stat()
    path.write_text("id: &slow 1\nhp: 20", newline="\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    report = shop.build()
    assert reasons(report) == {"items": "a/1.yaml changed", "hp": "a/1.yaml changed"}
    assert (report.files.parsed, report.jobs["items"].changed) == (1, 1)
    assert shop.tables()["hp"] == {"all": 26}


def test_a_comment_changes_no_row_and_no_build_number(shop):
    shop.write({"data/a/1.yaml": "# why\nid: 1\nhp: 10"})
    report = shop.build()
    assert (report.jobs["items"].mapped, report.jobs["items"].changed, report.build) == (1, 0, 1)


def test_directory_files_come_change_and_go(shop):
    for content, rare in [("rare: true", True), ("rare: false", False), (None, None)]:
        shop.write({"data/a/_dir.yaml": content})
        assert shop.mapped() == {"items": 2, "hp": 2}
        assert [row.get("rare") for row in shop.tables()["items"].values()] == [rare, rare, None]


def test_moved_and_deleted_files(shop):
    (shop.root / "data/a/1.yaml").rename(shop.root / "data/b/one.yaml")
    shop.write({"data/a/2.yaml": None})
    assert shop.mapped() == {"items": 1, "hp": 1}
    assert (list(shop.tables()["items"]), shop.tables()["hp"]) == ([1, 3], {"all": 11})


def test_a_quick_edit_of_a_deep_import_reruns_only_its_job_and_parses_nothing(shop):
    subprocess.run([sys.executable, "-c", "import game"], cwd=shop.root, check=True)  # leaves .pyc files
    before = (shop.root / "deep.py").stat()
    shop.write({"deep.py": "BASE = 2"})
    os.utime(shop.root / "deep.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    report = shop.build()
    assert (reasons(report), report.files.parsed) == ({"hp": "deep.py changed"}, 0)
    assert shop.tables()["hp"] == {"all": 32}


@pytest.mark.parametrize(
    "expression",
    [
        "open('number.py').read()[-1]",
        "pathlib.Path(__file__).with_name('number.py').read_text()[-1]",
        "importlib.import_module('number').N",
        "__import__('number').N",
        "pkgutil.resolve_name('number:N')",
        "pkgutil.get_data('deep', 'number.py').decode()[-1]",
        "runpy.run_path('number.py')['N']",
        "ThreadPoolExecutor().submit(pathlib.Path('number.py').read_text).result()[-1]",
    ],
)
def test_files_that_plugin_code_reaches_are_tracked(shop, expression):
    imports = "import importlib, pathlib, pkgutil, runpy\nfrom concurrent.futures import ThreadPoolExecutor"
    shop.write({"game.py": f"{imports}\ndef hp(file):\n    yield 'all', int({expression})"})
    for number in (1, 2):
        shop.write({"number.py": f"N = {number}"})
        assert shop.mapped() == {"hp": 3}
        assert shop.tables()["hp"] == {"all": 3 * number}


def test_a_remembered_file_is_a_dependency_of_every_job_that_shares_it(project):
    project.config(jobs={name: {"files": "*", "map": f"{name}:emit"} for name in ("one", "two")})
    plugin = "import shared\ndef emit(file):\n    yield 1, shared.table()"
    shared = "import functools\n@functools.cache\ndef table():\n    return open('table.txt').read()"
    project.write({"data/a": "", "one.py": plugin, "two.py": plugin, "shared.py": shared})
    for text in ("old", "new"):
        project.write({"table.txt": text})
        assert project.rebuilt() == {"one": {1: text}, "two": {1: text}}


def test_a_module_or_a_listed_file_that_appears(shop):
    shop.write(
        {
            "game.py": """
                import glob
                try:
                    from extra import BONUS
                except ImportError:
                    BONUS = 0

                def hp(file):
                    yield "all", BONUS + len(glob.glob("rules/*"))
            """
        }
    )
    assert shop.rebuilt()["hp"] == {"all": 0}
    shop.write({"extra.py": "BONUS = 10"})
    assert shop.rebuilt()["hp"] == {"all": 30}
    shop.write({"rules/a": ""})
    assert shop.rebuilt()["hp"] == {"all": 33}


def test_a_file_that_a_plugin_tests_for_or_first_makes_itself(shop):
    shop.write(
        {
            "game.py": """
                from pathlib import Path

                def hp(file):
                    if not Path("settings").exists():
                        Path("settings").write_text("1")
                    yield "all", int(Path("settings").read_text()) + 10 * Path("bonus").exists()
            """
        }
    )
    assert (shop.rebuilt()["hp"], shop.mapped()) == ({"all": 3}, {})
    shop.write({"settings": "2"})
    assert shop.rebuilt()["hp"] == {"all": 6}
    shop.write({"bonus": ""})
    assert shop.rebuilt()["hp"] == {"all": 36}


def test_a_plugins_scratch_files_are_no_dependencies(shop):
    shop.write(
        {
            "game.py": """
                import tempfile
                from pathlib import Path

                def hp(file):
                    with tempfile.TemporaryDirectory() as folder:
                        for path in (Path(folder, "a"), Path("scratch")):
                            path.write_text(file.path)
                            yield "all", len(path.read_text())
            """
        }
    )
    assert (shop.mapped(), shop.mapped()) == ({"hp": 3}, {})


def test_a_database_opened_by_uri(shop):
    query = "sqlite3.connect('file:rules.db?mode=ro', uri=True).execute('PRAGMA user_version').fetchone()[0]"
    shop.write({"game.py": f"import sqlite3\ndef hp(file):\n    yield 'all', {query}"})
    for version in (1, 2):
        with closing(sqlite3.connect(shop.root / "rules.db")) as database:
            database.execute(f"PRAGMA user_version = {version}")
        assert shop.rebuilt()["hp"] == {"all": 3 * version}


def test_a_new_version_of_an_installed_package(shop):
    packages = shop.root / "env" / "site-packages"
    shop.write({"deep.py": "from rules import BASE"})
    for version in (1, 2):
        shutil.rmtree(packages, ignore_errors=True)
        info = f"env/site-packages/rules-{version}.dist-info"
        shop.write({f"{info}/METADATA": f"Name: rules\nVersion: {version}", f"{info}/top_level.txt": "rules"})
        shop.write({f"{info}/RECORD": "rules.py,,", "env/site-packages/rules.py": f"BASE = {version}"})
        output = shop.cli("build", "-v", env=os.environ | {"PYTHONPATH": str(packages)}).stdout
    assert "the package rules changed" in output
    assert shop.tables()["hp"] == {"all": 32}


def test_depends_params_and_removed_jobs(shop):
    shop.write({"notes/a.txt": "a"})
    shop.config(jobs={"items": ITEMS | {"depends": "notes"}})
    assert reasons(shop.build()) == {"items": "directory_files and depends changed"}
    assert list(shop.tables()) == ["items"]
    shop.write({"notes/a.txt": "b"})
    assert reasons(shop.build()) == {"items": "notes/a.txt changed"}
    assert list(shop.rebuilt(params={"items": {"key": "hp"}})["items"]) == [1, 5, 10]


def test_force_redoes_everything_and_sums_stay(shop):
    for _ in range(3):
        report = shop.build(force=True)
        assert (report.files.parsed, report.jobs["hp"].mapped, report.jobs["hp"].changed) == (3, 3, 0)
        assert shop.tables()["hp"] == {"all": 16}


def test_a_new_duplicate_of_an_unchanged_file(shop):
    shop.write({"data/0.yaml": "hp: 1\nid: 3"})
    [error] = shop.errors()
    assert error.message == "the key 3 is emitted twice: at 0.yaml:2 and b/3.yaml:1"


def test_warnings_of_unchanged_files_are_shown_again(shop):
    shop.write({"game.py": "def hp(file):\n    if file.data['hp'] < 9: file.warn('weak', at=('hp',))"})
    assert (
        places(shop.build().warnings) == places(shop.build().warnings) == [("a/2.yaml", 2), ("b/3.yaml", 2)]
    )
    shop.write({"data/a/2.yaml": "id: 2\nhp: 50"})
    assert places(shop.build().warnings) == [("b/3.yaml", 2)]


def test_an_edit_during_the_build_is_in_the_next(shop):
    path = shop.root / "data/b/3.yaml"
    edit = f"open({str(path)!r}, 'w').write('id: 3\\nhp: 9')"
    shop.write(
        {"game.py": f"def hp(file):\n    if file.data['id'] == 3: {edit}\n    yield 'all', file.data['hp']"}
    )
    assert shop.rebuilt()["hp"] == {"all": 16}
    assert shop.rebuilt()["hp"] == {"all": 24}
    assert shop.tables()["items"][3]["hp"] == 9


def test_a_retry_after_a_failed_first_build_parses_only_the_mended_file(project):
    project.config(jobs={"items": ITEMS})
    project.write({"data/a.yaml": "id: &slow 1", "data/b.yaml": "id: ["})
    project.errors()
    project.write({"data/b.yaml": "id: 2"})
    assert project.build().files == (2, 1)


def test_a_damaged_cache_entry_is_a_miss(shop):
    [database] = (shop.root / "build/.fsmr/cache").iterdir()
    database.write_bytes(database.read_bytes().replace(b"\xa2hp", b"\xa2mp"))
    shop.write({"deep.py": "BASE = 3"})
    assert shop.build().files.parsed == 3
    assert shop.tables()["hp"] == {"all": 48}


def overwrite_bookkeeping(folder):
    with lmdb.open(str(folder), max_dbs=50) as env, env.begin(write=True) as txn:
        cursor = txn.cursor(env.open_db(b".fsmr.keys.hp", txn=txn))
        cursor.first()
        cursor.put(cursor.key(), b"nonsense")


def flip_a_ledger_bit(folder):
    content = (folder / "data.mdb").read_bytes()
    (folder / "data.mdb").write_bytes(content.replace(b"b\x003.yaml\x93", b"b\x004.yaml\x93"))


@pytest.mark.parametrize(
    "damage",
    [
        overwrite_bookkeeping,
        flip_a_ledger_bit,
        lambda folder: os.truncate(folder / "data.mdb", 3 * 4096),
        lambda folder: (folder / "data.mdb").write_bytes(b"x" * 50_000),
    ],
)
def test_damage_leads_to_a_clean_build_and_a_notice(shop, damage):
    damage(shop.root / "build")
    shop.write({"data/a/2.yaml": "id: 2\nhp: 6"})
    result = shop.cli("build")
    assert result.stderr.count("\n") == 1
    assert "damaged, so everything is built again" in result.stderr
    assert shop.tables()["hp"] == {"all": 17}


def test_another_version_rebuilds(shop, monkeypatch, capsys):
    for name in ("engine_stamp", "engine_digest"):
        monkeypatch.setattr(f"fsmr.state.bookkeeping.{name}", lambda: b"other")
    assert shop.mapped() == {"items": 3, "hp": 3}
    assert "another version" in capsys.readouterr().err


def test_other_peoples_files_in_the_output_survive(project):
    project.config(source=".", jobs={"items": ITEMS | {"exclude": "config.yaml"}}, output="build")
    project.write({"a.yaml": "id: 1", "build/mine.yaml": "id: 2"})
    assert list(project.rebuilt(force=True)["items"]) == [1]
    assert (project.root / "build/mine.yaml").read_text() == "id: 2"

    with lmdb.open(str(project.root / "theirs")) as env, env.begin(write=True) as txn:
        txn.put(b"key", b"value")
    before = (project.root / "theirs/data.mdb").read_bytes()
    assert "another program" in project.errors(output=project.root / "theirs")[0].message
    assert (project.root / "theirs/data.mdb").read_bytes() == before


def test_a_second_builder_waits_and_says_so(shop):
    # By touching the file, since looking for it would be a dependency.
    has_go = "def has_go():\n    try: return not os.utime('go')\n    except OSError: return False"
    wait = "open('started', 'w').close()\n    while not has_go(): time.sleep(0.01)"
    shop.write({"game.py": f"import os, time\n{has_go}\ndef hp(file):\n    {wait}\n    yield 'all', 1"})
    first = shop.start("build", stdout=subprocess.DEVNULL)
    eventually((shop.root / "started").exists)
    second = shop.start("build", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert "waiting for another build" in second.stderr.readline()
    with fsmr.open(shop.root / "build") as tables:
        assert tables["hp"]["all"] == 16
    shop.write({"go": ""})
    assert "up to date" in second.communicate()[0]
    assert first.wait() == 0


def test_a_file_that_the_calling_program_rewrites_during_a_build_on_threads_is_tracked(project):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:rate"}})
    project.write(
        {
            "data/a.yaml": "1",
            "rate.txt": "1",
            "game.py": """
                import os, time

                def rate(file):
                    os.close(os.open("started", os.O_CREAT | os.O_WRONLY))
                    while open("rate.txt").read() in ("", "1"):
                        time.sleep(0.01)
                    yield 1, open("rate.txt").read()
            """,
        }
    )
    with ThreadPoolExecutor(1) as other_thread:
        building = other_thread.submit(project.build, executor="thread")
        eventually((project.root / "started").exists)
        (project.root / "rate.txt").write_text((project.root / "rate.txt").read_text() + "0")
        building.result()
    project.write({"rate.txt": "20"})
    assert project.rebuilt(executor="thread") == {"t": {1: "20"}}
