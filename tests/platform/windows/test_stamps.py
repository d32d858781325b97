"""NTFS keeps a change time, so its stamps can be trusted."""

import os
import time

from fsmr.platform.windows import stamps
from fsmr.sources import disk
from fsmr.state import idle_note


def test_settled_files_are_not_read_and_an_edit_that_restores_the_time_is_seen(project, monkeypatch):
    monkeypatch.setattr(disk, "now", lambda: time.time_ns() + 3 * 10**9)
    project.config(jobs={"t": {"files": "*.yaml", "map": "entries"}})
    project.write({"data/a.yaml": "a: 1"})
    project.build(executor="thread")
    path, read, reader = project.root / "data/a.yaml", [], disk.reader
    monkeypatch.setattr(disk, "reader", lambda path: read.append(path) or reader(path))
    assert project.mapped(executor="thread") == {}
    assert str(path) not in read
    before = path.stat()
    path.write_text("a: 2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.rebuilt(executor="thread") == {"t": {"a": 2}}


def test_other_file_systems_are_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "_has_change_times", {})
    monkeypatch.setattr(stamps, "_is_local_ntfs", lambda path, handle: False)
    assert not disk.is_trusted(disk.stamp(str(tmp_path), 2**63))


def test_the_idle_note_outlasts_a_build_that_commits_nothing(project, monkeypatch):
    monkeypatch.setattr(disk, "now", lambda: time.time_ns() + 3 * 10**9)
    project.config(jobs={"t": {"files": "*.yaml", "map": "entries"}})
    project.write({"data/a.yaml": "a: 1"})
    project.build(executor="thread")
    request = idle_note.Request(str(project.root / "config.yaml"), str(project.root / "build"), [], [])
    note = idle_note.Note()
    note.digest, note.store = request.digest(note, []), request.store_stamps()
    note.save(request.output)
    project.build(executor="thread")
    assert idle_note.read(request)
    os.utime(project.root / "build/data.mdb", (1, 1))  # as if another had been put there
    project.build(executor="thread")
    assert not idle_note.read(request)
