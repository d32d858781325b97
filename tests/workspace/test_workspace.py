"""Attempts that are not published: of broken files, of unsaved buffers, and beside a watcher."""

import json
import os
import random
import sqlite3
import time
from contextlib import ExitStack, closing

import pytest

from fsmr.cli.terminal import Progress
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import build_once
from fsmr.engine.options import Listener, Options
from fsmr.sources import disk
from fsmr.state import idle_note
from fsmr.workspace.workspace import Workspace, current
from harness import require

CONFIG = """
    source: .
    types:
      Item: {fields: {id: str, price: int}}
      Drop: {fields: {who: str, item: ref<items>}}
    jobs:
      items: {files: "items/*.yaml", map: records, params: {key: id}, type: Item}
      drops: {files: "drops/*.csv", map: records, params: {key: who}, reduce: list, type: list<Drop>}
      priced: {from: items, map: index, params: {field: price}, reduce: set, type: list<ref<items>>}
      names: {from: items, map: "game:names"}
    """
FILES = {
    "config.yaml": CONFIG,
    "game.py": "def names(row):\n    yield row.key, row.key.upper()\n",
    "items/a.yaml": "id: iron\nprice: 4\n",
    "items/b.yaml": "id: wood\nprice: 1\n",
    "drops/a.csv": "who,item\nbat,iron\n",
}
EDITS = {"items/a.yaml": "# moved\nprice: 5\nid: iron\n", "drops/a.csv": "who,item\n\nelf,wood\nrat,iron\n"}
FAULTS = {
    "reference": {"drops/b.csv": "who,item\nowl,gold\n"},
    "syntax": {"items/c.yaml": "id: [", "drops/b.csv": 'who,item\n"owl'},
    "value": {"items/b.yaml": "id: wood\nprice: dear\n"},
    "key twice": {"items/c.yaml": "id: wood\nprice: 2\n"},
    "plugin": {"game.py": "def names(row"},
}


def output_of(project):
    """But for LMDB's table of readers."""
    files = (path for path in (project.root / "build").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if path.name != "lock.mdb"}


def asked(project, *arguments):
    done = project.cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def lines(found):
    return [(each["table"], each["key"], each["path"], each["line"]) for each in found]


def rows(analysis):
    return {name: dict(table.items()) for name, table in analysis.tables.items()}


class Notices(Listener, list):
    notice = list.append

    def __bool__(self):  # or an empty one is taken for no listener
        return True


@pytest.fixture
def workspace_of(project):
    with ExitStack() as stack:

        def workspace_of(**options):
            config = read_config(str(project.root / "config.yaml"), Overrides())
            options = Options(1, **{"executor": "thread"} | options)
            return stack.enter_context(Workspace(config.output, config, options))

        yield workspace_of


@pytest.mark.parametrize("has_succeeded", [True, False])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_build_has_current_rows_and_lines(project, fault, has_succeeded):
    project.write(FILES)
    if has_succeeded:
        project.build(executor="thread")
    project.write(EDITS | FAULTS[fault])
    before, notices = output_of(project), Notices()
    with current(str(project.root / "config.yaml"), notices) as analysis:
        uses = list(analysis.uses("items", "iron"))
        found = [(*use[:2], at.path, at.line) for use, at in zip(uses, analysis.places(uses), strict=True)]
        assert found == [("drops", "rat", "drops/a.csv", 4), ("priced", 5, "items/a.yaml", 2)]
        assert ("iron" in analysis.tables["names"]) == (
            fault != "plugin"
        )  # and no row of the last good build
    assert [each.startswith("the build fails in ") for each in notices] == [True]
    assert output_of(project) == before
    assert (project.root / "build").exists() == has_succeeded


def test_the_commands_say_that_the_build_is_broken(project):
    project.write(FILES | EDITS | FAULTS["value"])
    found, said = asked(project, "find", "config.yaml", "RAT")
    assert lines(found) == [("drops", "rat", "drops/a.csv", 4)]
    used, also_said = asked(project, "uses", "config.yaml", "items", "wood")
    assert lines(used) == [("drops", "elf", "drops/a.csv", 3)]
    tree, said_too = asked(project, "explain", "config.yaml", "items", "wood")
    fields = [(each["field"], each["value"], each["line"]) for each in tree["fields"]]
    assert fields == [("id", "wood", 1), ("price", None, 2)]
    assert said == also_said == said_too
    assert said.startswith("fsmr: the build fails in items/b.yaml;")
    assert project.cli("explain", "config.yaml", "items", "gold").returncode == 1


def test_the_notice_names_broken_files_and_says_if_rows_may_be_missing(project):
    def notice(files):
        project.write(files)
        return asked(project, "find", "config.yaml", "iron")[1]

    now = "this is of the files as they are now"
    assert f"fails in drops/b.csv; {now}. " in notice(FILES | FAULTS["reference"])
    assert f"fails in items/c.yaml; {now}, but may lack rows. " in notice(FAULTS["key twice"])
    assert f"fails in drops/b.csv, items/c.yaml; {now}, but may lack rows. " in notice(FAULTS["syntax"])


def test_an_attempt_says_that_it_leaves_another_versions_store_alone(project, monkeypatch):
    project.write(FILES)
    project.build(executor="thread")
    for name in ("engine_stamp", "engine_digest"):
        monkeypatch.setattr(f"fsmr.state.bookkeeping.{name}", lambda: b"other")
    project.write(EDITS)
    before, notices = output_of(project), Notices()
    with current(str(project.root / "config.yaml"), notices) as analysis:
        assert analysis.tables["items"]["iron"]["price"] == 5
    assert "so everything is built again in a temporary copy" in notices[0]
    assert output_of(project) == before


def test_what_still_refers_to_a_deleted_row(project):
    project.write(FILES | {"items/a.yaml": "id: steel\nprice: 4\n"})
    assert lines(asked(project, "uses", "config.yaml", "items", "iron")[0]) == [
        ("drops", "bat", "drops/a.csv", 2)
    ]
    assert project.cli("uses", "config.yaml", "items", "gold").returncode == 1


def test_a_config_that_has_never_been_right_is_shown_its_errors(project):
    project.write(FILES | {"config.yaml": CONFIG.replace("reduce: list", "reduce: lsit")})
    done = project.cli("find", "config.yaml", "iron")
    assert (done.returncode, 'Did you mean "list"?' in done.stderr) == (2, True)


def test_a_bad_value_that_was_merged_is_placed_where_it_is_written(project):
    job = {"files": "*.yaml", "map": "records", "params": {"key": "id"}, "reduce": "patch", "extends": "base"}
    types = {"Item": {"fields": {"id": "str", "price": "int"}}}
    project.config(source=["data", "mod"], types=types, jobs={"items": job | {"type": "Item"}})
    project.write({"data/a.yaml": "- {id: iron, price: 4}\n- {id: steel, base: iron}\n"})
    project.write({"mod/a.yaml": "id: iron\nprice: dear\n"})
    with current(str(project.root / "config.yaml"), Listener()) as analysis:
        places = [analysis.fields("items", key)[1].place for key in ("iron", "steel")]
    assert [(at.source, at.line, at.parent) for at in places] == [("mod", 2, None), ("mod", 2, "iron")]


def test_a_store_is_read_as_it_is(project):
    project.write(FILES)
    project.build(executor="thread")
    project.write(EDITS)
    assert asked(project, "find", "build", "rat") == ([], 'fsmr: no row holds "rat"\n')
    found, said = asked(project, "find", "config.yaml", "rat")
    assert lines(found) == [("drops", "rat", "drops/a.csv", 4)]
    assert "not built from the files as they are now" in said


@pytest.mark.parametrize(
    "edit", [{"game.py": "def names(row):\n    yield 1 * row.key, 0"}, {"items/b.yaml": None}]
)
def test_any_change_is_noticed(project, edit):
    project.write(FILES)
    project.build(executor="thread")
    project.write(edit)
    with current(str(project.root / "config.yaml"), Listener()) as analysis:
        found = rows(analysis)
    assert found != project.tables()
    assert found == project.rebuilt(executor="thread")


@pytest.mark.parametrize(
    ("fault", "key", "said"),
    [("jobs: 1", "rat", "the config has errors"), (CONFIG.replace(":names", ":no"), "bat", "last good one")],
)
def test_a_broken_config_leaves_the_last_good_one(project, fault, key, said):
    project.write(FILES)
    project.build(executor="thread")
    project.write(EDITS | {"config.yaml": fault})
    with current(str(project.root / "config.yaml"), notices := Notices()) as analysis:
        assert next(analysis.uses("items", "iron")).key == key
    assert said in notices[0]


def test_a_question_gives_out_no_id(project):
    plugin = """
        import json, pathlib
        def number(file):
            kept = pathlib.Path("ids.json")
            ids = json.loads(kept.read_text())
            yield file.data, ids.setdefault(file.data, len(ids))
            kept.write_text(json.dumps(ids))
        """
    project.config(jobs={"t": {"files": "*.txt", "map": "game:number"}})
    project.write({"game.py": plugin, "ids.json": "{}", "data/a.txt": "axe"})
    project.build()
    project.write({"data/b.txt": "axxe"})
    found, _ = asked(project, "find", "config.yaml", "ax")
    assert [each["key"] for each in found] == ["axe", "axxe"]
    assert (project.root / "ids.json").read_text() == '{"axe": 0}'


WAYS_TO_SAVE = {
    "pathlib": "path.write_text(text)",
    "in place": "with open(path, 'r+' if path.exists() else 'w') as kept: kept.write(text)",
    "descriptor": "os.write(fd := os.open(path, os.O_WRONLY | os.O_CREAT), text.encode()); os.close(fd)",
    "replace": "with tempfile.NamedTemporaryFile('w', dir='.', delete=False) as new: new.write(text)\n"
    "        os.replace(new.name, path)",
    "backup": "path.exists() and path.replace('old'); path.write_text(text)",
    "remove": "path.unlink(missing_ok=True); pathlib.Path('new').write_text(text); shutil.move('new', path)",
}
KEEPING_IDS = """
import io, json, os, pathlib, shutil, sqlite3, tempfile
def number(file):
    path = pathlib.Path(__file__).with_name("ids.json")
    ids = json.loads(path.read_text()) if path.exists() else {"axe": 0}
    if file.data not in ids:
        text = json.dumps(ids := ids | {file.data: len(ids)})
        SAVE
    yield file.data, ids[file.data]
"""


def numbering(project, executor, plugin):
    project.config(jobs={name: {"files": f"{name}/*.txt", "map": "game:number"} for name in "tu"})
    project.write({"game.py": plugin, "data/t/a.txt": "axe", "data/u/a.txt": "axe"})
    config = read_config(str(project.root / "config.yaml"), Overrides())
    return Workspace(config.output, config, Options(1, executor=executor))


def numbers(project, workspace, *names):
    paths = ("data/t/a.txt", "data/t/b.txt", "data/u/a.txt")
    workspace.buffers = {
        str(project.root / path): name.encode() for path, name in zip(paths, names, strict=False)
    }
    with workspace.attempt() as (report, analysis):
        assert report.ok, report.errors
        assert not workspace.builder.watchlist.has_changed()
        return dict(analysis.tables["t"]) | dict(analysis.tables["u"])


@pytest.mark.parametrize("kept", ['{"axe": 0}', None])
@pytest.mark.parametrize(
    ("way", "executor"), [*((way, "thread") for way in WAYS_TO_SAVE), ("replace", "process")]
)
def test_an_attempt_never_writes_a_list_of_ids(project, way, executor, kept):
    """No build of the saved files would show that this plugin writes."""
    kept = kept or ('{"axe":0}' if way == "remove" else None)  # one that is made and removed is scratch space
    project.write({"ids.json": kept} if kept else {})
    ids = project.root / "ids.json"
    before = disk.stamp(str(ids), 0)
    with numbering(project, executor, KEEPING_IDS.replace("SAVE", WAYS_TO_SAVE[way])) as workspace:
        assert numbers(project, workspace, "ca", "bow", "hat") == {"ca": 1, "bow": 2, "hat": 3}
        assert numbers(project, workspace, "cap", "bow", "bow") == {"cap": 1, "bow": 2}
        assert disk.stamp(str(ids), 0) == before and not (project.root / "old").exists()
        ids.write_text('{"axe": 0, "bow": 7}')
        assert numbers(project, workspace, "cap", "bow", "bow") == {"cap": 2, "bow": 7}


def test_a_write_that_cannot_be_given_a_copy_is_refused(project):
    project.write({"ids.json": "{}"})
    plugin = KEEPING_IDS.replace("SAVE", "io.FileIO(path, 'w').write(text.encode())")
    with numbering(project, "thread", plugin) as workspace, workspace.attempt() as (report, _):
        assert "must be opened with open()" in report.errors[0].message
    assert (project.root / "ids.json").read_text() == "{}"


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_an_attempt_never_writes_a_database_of_ids(project, executor):
    plugin = """
        import sqlite3
        ids = sqlite3.connect("ids.db", isolation_level=None, check_same_thread=False)
        def number(file):
            found = ids.execute("select rowid from ids where name = ?", [file.data]).fetchone()
            found = found or [ids.execute("insert into ids values (?)", [file.data]).lastrowid]
            yield file.data, found[0]
        """
    with closing(sqlite3.connect(project.root / "ids.db", isolation_level=None)) as ids:
        ids.executescript(
            "pragma journal_mode = wal; create table ids (name); insert into ids values ('axe')"
        )
        with numbering(project, executor, plugin) as workspace:
            assert numbers(project, workspace) == {"axe": 1}
            for name in "ca", "cap":
                assert numbers(project, workspace, name) == {"axe": 1, name: 2}
        assert ids.execute("select name from ids").fetchall() == [("axe",)]


def test_beside_a_watcher(project):
    project.write(FILES)
    watch = project.watch()
    project.write(EDITS | FAULTS["reference"])
    watch.report(lambda report: not report["ok"])
    assert lines(asked(project, "find", "config.yaml", "gold")[0]) == [("drops", "owl", "drops/b.csv", 2)]
    project.write({"items/c.yaml": "id: gold\nprice: 9\n"})
    watch.report(lambda report: report["ok"] and "gold" in project.tables()["items"])


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_a_buffer_takes_the_place_of_its_file(project, workspace_of, executor):
    project.write(FILES)
    published = project.rebuilt(executor="thread")
    workspace, path = workspace_of(executor=executor), str(project.root / "items/a.yaml")
    for price in (5, 6):  # the same size
        workspace.buffers[path] = b"\nprice: %d\nid: iron\n" % price
        with workspace.attempt([path]) as (report, analysis):
            assert report.jobs["items"].mapped == 1
            assert [(each.value, each.place.line) for each in analysis.fields("items", "iron")][1] == (
                price,
                2,
            )
    assert disk.read(path) == FILES["items/a.yaml"].encode()
    workspace.buffers.clear()
    with workspace.attempt() as (_, analysis):
        assert rows(analysis) == published == project.tables()


def test_a_buffer_is_read_through_every_link_to_its_file(project, workspace_of):
    require(os.name != "nt", "needs symbolic links")
    project.write(FILES | {"elsewhere.yaml": "id: gold\nprice: 9\n"})
    (project.root / "items/c.yaml").symlink_to("../elsewhere.yaml")
    workspace = workspace_of()
    workspace.buffers[str(project.root / "elsewhere.yaml")] = b"id: gold\nprice: 10\n"
    with workspace.attempt() as (_, analysis):
        assert analysis.tables["items"]["gold"]["price"] == 10


@pytest.mark.parametrize("has_succeeded", [True, False])
def test_failed_attempts_leave_no_trace_in_later_ones(project, workspace_of, has_succeeded):
    project.write(FILES)
    if has_succeeded:
        project.build(executor="thread")
    workspace, chance, outcomes = workspace_of(keep_going=True), random.Random(1), []
    texts = {
        "items/a.yaml": ["id: iron\nprice: 4", "id: iron\nprice: 7", "id: iron\nprice: 8", "id: ["],
        "drops/a.csv": ["who,item\nelf,iron", "who,item\nbat,wood\nbat,iron", "who,item\nbat,gold"],
    }
    for step in range(20):
        name = chance.choice(list(texts))
        text = chance.choice(texts[name] if step else texts[name][-1:])
        workspace.buffers[str(project.root / name)] = text.encode()
        with workspace.attempt() as (report, analysis):
            found = report.ok, rows(analysis)
        assert report.jobs["items"].mapped <= 1 or not (has_succeeded or any(outcomes))
        clean = workspace_of(keep_going=True, force=True)
        clean.buffers = workspace.buffers
        with clean, clean.attempt() as (report, analysis):
            assert (report.ok, rows(analysis)) == found
        outcomes.append(report.ok)
    assert outcomes.count(True) > 3 < outcomes.count(False)


def test_a_damaged_store_is_not_built_upon(project, workspace_of):
    project.write(FILES)
    published = project.rebuilt(executor="thread")
    data = project.root / "build/data.mdb"
    data.write_bytes(data.read_bytes().replace(b"IRON", b"TRON"))
    with workspace_of().attempt() as (_, analysis):
        assert rows(analysis) == published


def test_a_rename_maps_only_the_files_that_are_edited(project):
    project.config(
        jobs={"t": {"files": "*.yaml", "map": "entries"}, "u": {"files": "*.yaml", "map": "game:u"}}
    )
    project.write({"game.py": "def u(file):\n    print(file.path)\n    yield file.path, len(file.data)"})
    project.write({"data/a.yaml": "iron: 1", "data/b.yaml": "wood: 2"})
    project.build()
    done = project.cli("rename", "config.yaml", "t", "iron", "steel", check=True)
    assert done.stderr.split() == ["a.yaml"]


@pytest.mark.parametrize("has_note", [True, False])
def test_only_a_project_that_has_changed_is_built(project, monkeypatch, has_note):
    monkeypatch.setattr(disk, "now", lambda: time.time_ns() + 3 * 10**9)  # so that stamps are trusted
    project.config(jobs={"t": {"files": "t.yaml", "map": "entries"}})
    project.write({"data/t.yaml": "axe: 1"})
    config = read_config(path := str(project.root / "config.yaml"), Overrides())
    assert build_once(config, Options(1), Progress() if has_note else Listener()).ok
    assert (project.root / "build" / idle_note.FILE).exists() == has_note
    before = output_of(project)
    with current(path, notices := Notices()) as analysis:
        assert (analysis.tables.folder, notices) == (config.output, [])
    project.write({"data/t.yaml": "axe: 22"})
    with current(path, notices) as analysis:
        assert analysis.tables["t"]["axe"] == 22
    assert output_of(project) == before
