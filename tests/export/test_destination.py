"""Exports appear whole or not at all, and replace only what fsmr wrote."""

import errno
import os
import shutil
import signal
from itertools import count, product

import pytest

import fsmr
from fsmr.platform import renames
from harness import require
from stores import export, files_under

OLD, NEW = {"a": {1: "old"}, "b": {1: "old"}}, {"a": {1: "new"}, "b": {1: "new"}}
FOLDER, FILE = {"format": "jsonl", "path": "dist/out"}, {"format": "json", "path": "dist/out.json"}


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def visible(folder):
    return {name: content for name, content in files_under(folder).items() if not name.endswith(".fsmr")}


@pytest.mark.parametrize(
    ("format", "foreign"),
    [
        ("sqlite", "out"),
        ("sqlite", "out/notes.txt"),
        ("csv", "out"),
        ("csv", "out/a.csv"),
        ("csv", "out/A.CSV"),
        ("lmdb", "out/data.mdb"),
    ],
)
def test_someone_elses_file_is_not_replaced(tmp_path, format, foreign):
    put(tmp_path / "dist" / foreign)
    [error] = export(tmp_path, OLD, out={"format": format, "path": "dist/out"})
    assert f"it would replace {foreign}" in error.message
    assert files_under(tmp_path / "dist") == {foreign: b"mine"}


def test_an_export_that_someone_edited_is_not_replaced(tmp_path):
    assert export(tmp_path, OLD, out=FOLDER) == []
    put(tmp_path / "dist/out/b.jsonl")
    before = files_under(tmp_path / "dist")
    [error] = export(tmp_path, NEW, out=FOLDER)
    assert "out/b.jsonl, which has changed" in error.message
    assert files_under(tmp_path / "dist") == before


def test_a_checkout_with_other_line_ends_is_no_edit(tmp_path):
    assert export(tmp_path, OLD, out=FILE) == []
    path = tmp_path / "dist/out.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert export(tmp_path, NEW, out=FILE) == []
    assert b"new" in path.read_bytes()


def test_other_files_in_the_folder_stay_and_old_tables_go(tmp_path):
    put(tmp_path / "dist/out/a.jsonl.meta")
    assert export(tmp_path, OLD, out=FOLDER) == []
    assert export(tmp_path, NEW, out={**FOLDER, "tables": "a"}) == []
    assert files_under(tmp_path / "dist/out") == {
        "a.jsonl": b'{"key": 1, "value": "new"}\n',
        "a.jsonl.meta": b"mine",
    }


@pytest.mark.parametrize("format", ["json", "jsonl", "csv"])
@pytest.mark.parametrize(
    ("tables", "change", "why"),
    [
        (OLD, {"tables": ["a"]}, 'is named for the table "b" that it does not ship'),
        ({"a": OLD["a"]}, {}, "seems to be from an earlier export"),
        (OLD, {"format": "lmdb"}, "seems to be from an earlier export"),
    ],
)
def test_a_file_whose_receipt_was_lost_does_not_go_on_shipping(tmp_path, format, tables, change, why):
    out = FOLDER | {"format": format}
    put(tmp_path / "dist/out/package.json", '{"key": 1}')
    assert export(tmp_path, OLD, out=out) == []
    (tmp_path / "dist/.out.fsmr").unlink()
    if "format" in change:
        (tmp_path / f"dist/out/a.{format}").unlink()
    for _ in range(2):
        [error] = export(tmp_path, tables, out=out | change)
        assert f"dist/out/b.{format}, which {why}" in error.message
    (tmp_path / f"dist/out/b.{format}").unlink()
    assert export(tmp_path, tables, out=out | change) == []


def test_a_hidden_tables_file_that_comes_back_is_an_error_though_the_export_is_up_to_date(tmp_path):
    out = FOLDER | {"tables": ["a"]}
    put(tmp_path / "dist/out/b.md")
    assert export(tmp_path, OLD, out=out) == []
    put(tmp_path / "dist/out/b.jsonl")
    [error] = export(tmp_path, OLD, out=out)
    assert "dist/out/b.jsonl" in error.message


def test_an_export_is_replaced_after_the_store_was_deleted_or_the_format_changed(tmp_path):
    for format in ("sqlite", "csv", "lmdb", "sqlite", "jsonl"):
        assert export(tmp_path, OLD, out={**FOLDER, "format": format}) == []
        shutil.rmtree(tmp_path / "build")
    assert sorted(files_under(tmp_path / "dist")) == [".out.fsmr", "out/a.jsonl", "out/b.jsonl"]


def test_an_unchanged_export_is_not_touched_even_without_its_receipt(tmp_path):
    assert export(tmp_path, OLD, out=FILE) == []
    os.utime(tmp_path / "dist/out.json", (5, 5))
    (tmp_path / "dist/.out.json.fsmr").unlink()
    assert export(tmp_path, OLD, out=FILE) == []
    assert (tmp_path / "dist/out.json").stat().st_mtime == 5
    assert export(tmp_path, NEW, out=FILE) == []


@pytest.mark.parametrize(
    ("path", "clash"),
    [
        (".", "holds the config's folder"),
        ("data", 'holds the source "data"'),
        ("build", "overlaps the output folder"),
        ("build/data.mdb", "overlaps the output folder"),
        ("dist", 'overlaps the export "other"'),
    ],
)
def test_a_path_may_not_overlap_the_projects_own(tmp_path, path, clash):
    with pytest.raises(fsmr.ConfigError) as failure:
        export(tmp_path, OLD, out={"format": "lmdb", "path": path}, other=FILE)
    assert f'export "out": its path {clash}' in [error.message for error in failure.value.errors]
    assert os.listdir(tmp_path) == ["build"]


def test_an_export_inside_a_source_may_not_hide_its_files(tmp_path):
    out = {"format": "csv", "path": "data/items"}
    top = {"jobs": {"a": {"files": "**/*.yaml", "map": "entries"}}}
    put(tmp_path / "data/items/notes.txt")
    assert export(tmp_path, OLD, top, out=out) == []
    put(tmp_path / "data/items/axe.yaml")
    [error] = export(tmp_path, OLD, top, out=out)
    assert "the source file items/axe.yaml" in error.message


def test_a_link_does_not_hide_an_overlap(tmp_path):
    require(os.name == "posix", "making links needs a privilege on Windows")
    (tmp_path / "link").symlink_to("build")
    with pytest.raises(fsmr.ConfigError, match="overlaps the output folder"):
        export(tmp_path, OLD, out={"format": "lmdb", "path": "link"})


def three_exports(root):
    exports = {"folder": FOLDER, "file": FILE, "shared": {"format": "csv", "path": "dist/shared"}}
    put(root / "dist/shared/notes.txt")
    assert export(root, NEW, **exports) == []
    new = visible(root / "dist")
    assert export(root, OLD, **exports) == []
    return exports, visible(root / "dist"), new


def around_renames(patch, before=lambda: None, after=lambda: None):
    def watched(rename):
        def call(origin, target):
            is_counted = not origin.endswith("receipt")
            is_counted and before()
            result = rename(origin, target)
            is_counted and after()
            return result

        return call

    for module, name in ((os, "rename"), (os, "replace"), (renames, "_exchange")):
        patch.setattr(module, name, watched(getattr(module, name)))


def failing_at(step, error):
    calls = count()

    def fail():
        if next(calls) == step:
            raise error

    return fail


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_failure_or_interruption_at_any_rename_brings_every_old_export_back(
    tmp_path, monkeypatch, can_exchange
):
    if not can_exchange:
        monkeypatch.setattr(renames, "_exchange", lambda *_: False)
    exports, old, new = three_exports(tmp_path)
    for step in range(9):
        with monkeypatch.context() as patch:
            around_renames(patch, before=failing_at(step, PermissionError(errno.EACCES, "Access is denied")))
            [error] = export(tmp_path, NEW, **exports)
        assert "open in another program" in error.hint
        assert visible(tmp_path / "dist") == old
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            around_renames(patch, after=failing_at(step, KeyboardInterrupt))
            export(tmp_path, NEW, **exports)
        assert visible(tmp_path / "dist") == old
    assert export(tmp_path, NEW, **exports) == []
    assert visible(tmp_path / "dist") == new


def test_ctrl_c_waits_for_the_renames(tmp_path, monkeypatch):
    exports, _, new = three_exports(tmp_path)
    around_renames(monkeypatch, after=lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        export(tmp_path, NEW, **exports)
    assert visible(tmp_path / "dist") == new


def test_each_export_is_whole_wherever_a_kill_comes(tmp_path, monkeypatch):
    require(os.name == "posix", "Windows cannot swap two folders")
    exports, old, new = three_exports(tmp_path)
    folder, moments = (tmp_path / "dist/shared").stat().st_ino, []
    around_renames(monkeypatch, after=lambda: moments.append(visible(tmp_path / "dist")))
    assert export(tmp_path, NEW, **exports) == []
    assert len(moments) > 3
    for moment, start in product(moments, ("out/", "out.json", "shared/")):
        found, *whole = (
            {n: v for n, v in files.items() if n.startswith(start)} for files in (moment, old, new)
        )
        assert found in whole
    assert (tmp_path / "dist/shared").stat().st_ino == folder


def test_only_the_changed_files_of_a_folder_are_touched(tmp_path):
    assert export(tmp_path, {**OLD, "c": {}}, out=FOLDER) == []
    os.utime(tmp_path / "dist/out/c.jsonl", (5, 5))
    assert export(tmp_path, {**NEW, "c": {}}, out=FOLDER) == []
    assert (tmp_path / "dist/out/c.jsonl").stat().st_mtime == 5


@pytest.mark.parametrize(
    ("format", "names", "message"),
    [
        ("sqlite", ["items", "Items"], 'the jobs "items" and "Items" would be one table'),
        ("sqlite", ["SQLite_x"], 'the job "SQLite_x" starts with "sqlite_"'),
        ("csv", ["items", "Items"], 'the jobs "items" and "Items" would be one file'),
        ("json", ["Aux"], 'the job "Aux" would be a file that Windows takes for a device'),
    ],
)
def test_names_that_a_format_cannot_hold_are_refused(tmp_path, format, names, message):
    tables = {name: {} for name in names}
    [error] = export(tmp_path, tables, out={"format": format, "path": "out"})
    assert message in error.message
    assert export(tmp_path, tables, out=FILE) == []


def test_an_lmdb_export_is_near_its_datas_size_in_a_folder_of_any_name(tmp_path):
    rows = dict.fromkeys(range(1000), "x" * 100)
    assert export(tmp_path, {"a": rows}, out={"format": "lmdb", "path": "données/出力"}) == []
    assert (tmp_path / "données/出力/data.mdb").stat().st_size < 250_000
    with fsmr.open(tmp_path / "données/出力") as tables:
        assert tables["a"] == rows


def test_what_a_killed_export_left_is_cleared(tmp_path):
    put(tmp_path / "dist/.out.json.fsmr-tmp/new/out.json", "half")
    assert export(tmp_path, OLD, out=FILE) == []
    assert sorted(os.listdir(tmp_path / "dist")) == [".out.json.fsmr", "out.json"]


def test_a_reader_of_an_lmdb_export_moves_on_to_the_next(tmp_path):
    require(os.name == "posix", "Windows does not rename a folder with an open file")
    out = {"format": "lmdb", "path": "dist/out"}
    assert export(tmp_path, OLD, out=out) == []
    with fsmr.open(tmp_path / "dist/out") as tables, tables.snapshot() as before:
        assert export(tmp_path, NEW, out=out) == []
        assert (before["a"][1], tables["a"][1]) == ("old", "new")
