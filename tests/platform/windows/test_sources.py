"""Source files as Windows has them: open in Excel, deep, and with a change time that `os.stat` hides."""

import _winapi
import ctypes
import os
import sys
import time

import pytest

import fsmr
from fsmr.platform.windows import file_calls
from fsmr.platform.windows.file_calls import long_path
from fsmr.sources import disk
from harness import Project
from workbooks import workbook

SHARE_READING, DELETE_ACCESS = 1, 0x10000
DEEP = "/".join(["a folder with a very long name, as artists make them"] * 5)


@pytest.fixture
def sheets(project):
    project.config(jobs={"t": {"files": "*.xlsx", "map": "records", "params": {"key": "id"}}})
    project.write({"data/items.xlsx": workbook("id,hp / rat,1"), "data/~$items.xlsx": b"\x03Zoe"})
    return project


def opened_by_excel(path, sharing):
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE | DELETE_ACCESS
    return _winapi.CreateFile(str(path), access, sharing, 0, _winapi.OPEN_EXISTING, 0, 0)


def test_a_workbook_is_read_while_excel_has_it_and_its_owner_file_open(sheets):
    data = sheets.root / "data"
    handles = opened_by_excel(data / "items.xlsx", SHARE_READING), opened_by_excel(data / "~$items.xlsx", 0)
    try:
        with pytest.raises(PermissionError):
            (data / "items.xlsx").read_bytes()
        assert sheets.rebuilt(executor="thread") == {"t": {"rat": {"id": "rat", "hp": 1}}}
    finally:
        for handle in handles:
            _winapi.CloseHandle(handle)


def test_excel_saves_by_renames_while_fsmr_reads_and_watches(sheets):
    watch, data = sheets.watch(), sheets.root / "data"
    with disk.reader(str(data / "items.xlsx")):
        sheets.write({"data/5F3A1000": workbook("id,hp / rat,2")})
        (data / "items.xlsx").rename(data / "9C41B7E2.tmp")
        (data / "5F3A1000").rename(data / "items.xlsx")
        (data / "9C41B7E2.tmp").unlink()
    watch.until({"t": {"rat": {"id": "rat", "hp": 2}}})


def test_paths_beyond_ascii(tmp_path, monkeypatch):
    monkeypatch.setattr(_winapi, "CreateFile", None)  # so that any Python fails where 3.11.7 would
    project = Project(tmp_path / "José 道具")
    project.config(
        jobs={"t": {"files": "*.xlsx", "map": "records", "params": {"key": "id"}}},
        exports={name: {"format": name, "path": f"出力/é.{name}"} for name in ("pack", "lmdb", "sqlite")},
    )
    project.write({"data/武器.xlsx": workbook("id,hp / rat,1")})
    assert project.rebuilt(executor="thread") == {"t": {"rat": {"id": "rat", "hp": 1}}}
    assert disk.status(str(project.root / "data/武器.xlsx")).has_change_time
    project.write({"data/武器.xlsx": workbook("id,hp / rat,2")})
    assert project.cli("export", "config.yaml").returncode == 0
    for name in ("pack", "lmdb"):
        with fsmr.open(project.root / f"出力/é.{name}") as tables:
            assert tables["t"]["rat"]["hp"] == 2


def test_sources_and_assets_deeper_than_260_characters(project, monkeypatch):
    project.config(
        assets={"art": "art"}, jobs={"t": {"files": "**/*.yaml", "map": "entries", "type": "asset<art>"}}
    )
    for name, content in [(f"data/{DEEP}/a.yaml", f'cup: "{DEEP}/cup.png"'), (f"art/{DEEP}/cup.png", "")]:
        os.makedirs(os.path.dirname(path := long_path(str(project.root / name))))
        with open(path, "w") as file:
            file.write(content)

    disk.status(str(project.root))  # the first on a disk resolves its path, which Wine cannot for a long one
    is_limited = True  # as Windows is by default, and Wine never

    def refuse_long_paths(event, arguments):
        if is_limited and event in ("os.scandir", "os.listdir", "CreateFileW", "open"):
            path = str(arguments[0])
            is_shared = sys._getframe(1).f_code is disk.reader.__code__  # its opener marks the path
            if len(path) > 259 and not path.startswith("\\\\?\\") and not is_shared:
                raise FileNotFoundError(path)

    sys.addaudithook(refuse_long_paths)
    create = file_calls._create_file
    monkeypatch.setattr(
        file_calls, "_create_file", lambda *all: sys.audit("CreateFileW", *all) or create(*all)
    )
    try:
        assert project.rebuilt(executor="thread") == {"t": {"cup": f"{DEEP}/cup.png"}}
    finally:
        is_limited = False


def test_an_asset_must_be_spelt_as_on_linux(project):
    project.config(
        assets={"art": "art"}, jobs={"t": {"files": "*.yaml", "map": "entries", "type": "asset<art>"}}
    )
    spellings = ["icons/cup.png", "Icons/cup.png", "icons\\cup.png", "icons/cup.png.", "icons/cup.png::$DATA"]
    project.write({"art/icons/cup.png": ""})
    project.write({"data/a.yaml": "".join(f"k{n}: '{each}'\n" for n, each in enumerate(spellings))})
    assert [error.line for error in project.errors(executor="thread")] == [2, 3, 4, 5]


def test_stamps_are_trusted_and_still_see_an_edit_that_restores_size_and_time(project, monkeypatch):
    project.config(jobs={"t": {"files": "*.yaml", "map": "entries"}})
    project.write({"data/a.yaml": "a: 1"})
    path = project.root / "data/a.yaml"
    monkeypatch.setattr(disk, "now", lambda: time.time_ns() + 10**10)
    assert disk.is_trusted(disk.stamp_of(disk.status(str(path)), disk.trusted_before()))
    project.build(executor="thread")
    before = path.stat()
    project.write({"data/a.yaml": "a: 2"})
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.rebuilt(executor="thread") == {"t": {"a": 2}}


def test_a_file_that_a_plugin_has_windows_copy_is_a_dependency(project, monkeypatch):
    if not hasattr(_winapi, "CopyFile2"):  # as under Wine, or before Python 3.12
        copy = ctypes.windll.kernel32.CopyFileW
        monkeypatch.setattr(_winapi, "CopyFile2", lambda *ends: copy(*ends[:2], False), raising=False)
    plugin = """
        import pathlib, shutil, tempfile

        def copied(file):
            with tempfile.TemporaryDirectory() as folder:
                copy = shutil.copy2(pathlib.Path(__file__).with_name("rate.txt"), folder)
                yield "rate", pathlib.Path(copy).read_text()
    """
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:copied"}})
    project.write({"game.py": plugin, "data/a.yaml": "a: 1"})
    for rate in "12":
        project.write({"rate.txt": rate})
        assert project.rebuilt(executor="thread") == {"t": {"rate": rate}}
