"""A project's files are written all or none. FSMR_KILLS=200 makes the kills a longer test."""

import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.diagnostics import Failure
from fsmr.state import idle_note
from fsmr.state.folder import OutputFolder, finish_writing
from fsmr.state.writing import FileChange, write_files
from harness import eventually, require

KILLS = int(os.environ.get("FSMR_KILLS", 8))
ON_POSIX = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, owners or limits")

OLD = {f"data/{name}.yaml": b"price: 1\n" for name in ("a", "b", "gone", "linked", "old/moved")}
NEW = {f"data/{name}.yaml": b"price: 22\n" for name in ("a", "b", "new/deep/added", "linked")}
NEW["data/new/moved.yaml"] = OLD["data/old/moved.yaml"]
CHANGES = {name: FileChange(OLD.get(name), NEW.get(name)) for name in OLD | NEW}
CHANGES["data/new/moved.yaml"] = CHANGES["data/new/moved.yaml"]._replace(moved_from="data/old/moved.yaml")

# It stops dead at its nth call that changes the disk, or goes on until it is killed.
WRITER = """
import os, signal, sys
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.state.folder import OutputFolder
from fsmr.state.writing import FileChange, write_files
changes = {os.path.abspath(name): FileChange(*each) for name, each in eval(sys.argv[1]).items()}
config, left = read_config("config.yaml", Overrides()), int(sys.argv[2])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link", "os.truncate") or (
        event == "open" and arguments[1] not in ("r", None)
    ):
        if (left := left - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
print(flush=True)
while True:
    with OutputFolder(config.output, print) as folder:
        write_files(config, changes, folder)
    if left > 0:
        break
    changes = {path: FileChange(new, old) for path, (old, new, _) in changes.items()}
"""


@pytest.fixture
def shop(project):
    project.config(jobs={"t": {"files": "**/*.yaml", "map": "records", "params": {"key": "@file"}}})
    reset(project)
    return project


def reset(project):
    project.write(dict.fromkeys(files(project)))
    (project.root / "twin").unlink(missing_ok=True)
    project.write(OLD)
    os.link(project.root / "data/linked.yaml", project.root / "twin")


def files(project):
    """All but the config and the output, hidden ones too."""
    found = {path.relative_to(project.root).as_posix(): path for path in project.root.rglob("*")}
    return {
        name: path.read_bytes() if path.is_file() else "a folder"
        for name, path in found.items()
        if not name.startswith(("build", "config.yaml", "twin")) and (path.is_file() or ".fsmr" in name)
    }


def write(project, changes=CHANGES):
    config = read_config(str(project.root / "config.yaml"), Overrides())
    absolute = {
        str(project.root / name): FileChange(old, new, origin and str(project.root / origin))
        for name, (old, new, origin) in changes.items()
    }
    with OutputFolder(config.output, print) as folder:
        write_files(config, absolute, folder)


def refusals(project, changes=CHANGES):
    before = files(project)
    with pytest.raises(Failure) as failure:
        write(project, changes)
    assert files(project) == before
    return [(each.path.replace(os.sep, "/"), each.message) for each in failure.value.diagnostics]


def writer(project, step):
    changes = repr({name: tuple(each) for name, each in CHANGES.items()})
    command = [sys.executable, "-c", WRITER, changes, str(step)]
    project.processes.append(subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE))
    with project.processes[-1].stdout as output:
        output.readline()
    return project.processes[-1]


def kill_midway(project):
    """After a.yaml is replaced, and before b.yaml is."""
    replace = os.replace

    def interrupted(origin, target):
        if target.endswith("b.yaml"):
            raise SystemExit  # which nothing takes for a failure to undo
        replace(origin, target)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(os, "replace", interrupted)
        write(project)


def prices(files):
    return {
        "t": {name.rpartition("/")[2][:-5]: {"price": int(content[7:])} for name, content in files.items()}
    }


def test_files_are_replaced_added_moved_and_deleted(shop):
    write(shop)
    assert files(shop) == NEW
    assert (shop.root / "twin").read_bytes() == b"price: 22\n"
    assert not (shop.root / "data/old").exists()


def test_a_folder_stays_when_its_last_file_is_deleted(shop):
    write(shop, {name: FileChange(content, None) for name, content in OLD.items()})
    assert files(shop) == {}
    assert (shop.root / "data/old").is_dir()


@ON_POSIX
def test_links_mode_and_owner_stay(shop):
    data = shop.root / "data"
    (data / "a.yaml").rename(shop.root / "twin-a")
    (data / "a.yaml").symlink_to("../twin-a")
    owner = (4321, 4322) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for name in ("b.yaml", "old/moved.yaml"):
        (data / name).chmod(0o640)
        os.chown(data / name, *owner)
    write(shop)
    assert (data / "a.yaml").is_symlink()
    assert (shop.root / "twin-a").read_bytes() == b"price: 22\n"
    for status in ((data / "b.yaml").stat(), (data / "new/moved.yaml").stat()):
        assert (status.st_mode & 0o777, status.st_uid, status.st_gid, status.st_nlink) == (0o640, *owner, 1)


@pytest.mark.parametrize(
    ("meanwhile", "name", "message"),
    [
        ({"data/b.yaml": "price: 3"}, "b", "it has changed since it was read"),
        ({"data/gone.yaml": "price: 3"}, "gone", "it has changed since it was read"),
        ({"data/b.yaml": None}, "b", "it has changed since it was read"),
        ({"data/new/moved.yaml": ""}, "new/moved", "it exists already"),
        ({"data/~$b.yaml": ""}, "b", "it is open in Excel"),
        ({"data/.~lock.gone.yaml#": ""}, "gone", "it is open in LibreOffice"),
    ],
)
def test_a_file_that_someone_else_has_is_refused(shop, meanwhile, name, message):
    shop.write(meanwhile)
    assert refusals(shop) == [(f"data/{name}.yaml", message)]


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that differ in case")
def test_no_new_name_differs_from_another_only_in_case(shop):
    config = read_config(str(shop.root / "config.yaml"), Overrides())
    old, new = (str(shop.root / "data" / name) for name in ("a.yaml", "A.yaml"))
    with OutputFolder(config.output, print) as folder:
        for path in (new, str(shop.root / "data/Old/moved.yaml")):
            with pytest.raises(Failure, match="differs only in case"):
                write_files(config, {path: FileChange(None, b"")}, folder)
        content = OLD["data/a.yaml"]
        write_files(config, {old: FileChange(content, None), new: FileChange(None, content, old)}, folder)
    assert os.path.exists(new) and not os.path.exists(old)


def test_a_hard_linked_file_is_not_both_moved_and_edited(shop):
    old = OLD[linked := "data/linked.yaml"]
    changes = {linked: FileChange(old, None), "data/c.yaml": FileChange(None, b"", linked)}
    assert "has a hard link" in refusals(shop, changes)[0][1]
    write(shop, changes | {"data/c.yaml": FileChange(None, old, linked)})
    assert (shop.root / "data/c.yaml").samefile(shop.root / "twin")


def test_a_read_only_file_is_refused(shop):
    (shop.root / "data/b.yaml").chmod(0o444)
    assert refusals(shop) == [("data/b.yaml", "it is read-only")]


def test_a_rename_that_fails_undoes_the_others(shop, monkeypatch):
    replace = os.replace

    def failing(origin, target):
        if target.endswith("added.yaml"):
            raise PermissionError(13, "Permission denied", origin, None, target)
        replace(origin, target)

    monkeypatch.setattr(os, "replace", failing)
    assert refusals(shop) == [("data/new/deep/added.yaml", "cannot write to it: Permission denied")]
    assert not (shop.root / "data/new").exists()


@ON_POSIX
def test_a_full_disk_leaves_everything_as_it_was(shop):
    data, page = shop.root / "data", 4096
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", data], capture_output=True)
    require(mount.returncode == 0, "the right to mount a small disk")
    try:
        shop.write(OLD)
        os.link(data / "linked.yaml", data / "twin")
        changes = CHANGES | {"data/linked.yaml": FileChange(OLD["data/linked.yaml"], b"#" * 4 * page)}
        for free in range(11):  # so that each step in turn is the one that finds no room
            (data / "filler").write_bytes(b"")
            (data / "filler").write_bytes(bytes((os.statvfs(data).f_bavail - free) * page))
            assert "No space left" in refusals(shop, changes)[0][1]
        (data / "filler").unlink()
        write(shop, changes)
        assert (data / "twin").read_bytes() == b"#" * 4 * page
    finally:
        subprocess.run(["umount", data], check=True)


@ON_POSIX
def test_a_kill_leaves_all_files_old_or_all_new(shop):
    chance = random.Random(KILLS)
    for number in range(KILLS):
        reset(shop)
        process = writer(shop, step := 1 + number // 2 * max(1, 100 // KILLS) % 60 if number % 2 else 0)
        if not step:
            time.sleep(chance.random() / 10)
            process.kill()
        assert process.wait() in (0, -signal.SIGKILL)
        finish_writing(str(shop.root), print)
        assert files(shop) in (OLD, NEW), step
        assert (shop.root / "twin").read_bytes() == files(shop)["data/linked.yaml"]


@pytest.mark.parametrize("command", ["build", "build --output build-elsewhere", "find config.yaml 22"])
def test_the_next_command_finishes_it_before_it_reads(shop, command):
    shop.build()
    kill_midway(shop)
    result = shop.cli(*command.split())
    assert "so the rest are replaced now" in result.stderr
    assert files(shop) == NEW


def test_a_build_with_nothing_to_do_clears_up_too(shop):
    request = idle_note.Request(str(shop.root / "config.yaml"), str(shop.root / "build"), [], [])
    note = idle_note.Note()
    shop.build()
    note.digest, note.store = request.digest(note, []), request.store_stamps()
    note.save(str(shop.root / "build"))
    assert idle_note.if_it_holds(request)
    shop.write({idle_note.WRITE_JOURNAL: "["})
    assert not idle_note.if_it_holds(request)
    shop.build()
    assert files(shop) == OLD


@pytest.mark.parametrize(
    ("meanwhile", "rest"),
    [
        ({"data/a.yaml": b"price: 3"}, NEW),
        ({"data/b.yaml": b"price: 3"}, OLD),
        ({"data/b.yaml": None}, OLD),
        ({"data/linked.yaml": b"price: 3"}, OLD),
        ({"data/new/deep/added.yaml": b"price: 3"}, OLD),
        ({"data/a.yaml": OLD["data/a.yaml"]}, OLD),
        ({"data/a.yaml": b"price: 3", "data/b.yaml": b"price: 4"}, OLD),
    ],
)
def test_what_was_edited_after_the_kill_stays(shop, meanwhile, rest):
    kill_midway(shop)
    shop.write(meanwhile)
    finish_writing(str(shop.root), print)
    assert files(shop) == {name: content for name, content in (rest | meanwhile).items() if content}


def test_without_the_copies_the_files_that_were_left_out_are_named(shop):
    kill_midway(shop)
    for folder in shop.root.glob("data/.fsmr-*"):
        shutil.rmtree(folder)
    finish_writing(str(shop.root), (notices := []).append)
    assert ("b.yaml" in notices[0], "a.yaml" in notices[0]) == (True, False)


def test_a_file_that_was_half_overwritten_is_finished(shop):
    kill_midway(shop)
    shop.write({"data/linked.yaml": b"price: 2\n"})
    finish_writing(str(shop.root), print)
    assert files(shop) == NEW


def test_of_several_writers_one_wins(shop):
    winners = []

    def try_to_write(number):
        config = read_config(
            str(shop.root / "config.yaml"), Overrides(output=str(shop.root / f"build{number}"))
        )
        changes = {str(shop.root / name): FileChange(old, b"%d" % number) for name, old in OLD.items()}
        try:
            with OutputFolder(config.output, print) as folder:
                write_files(config, changes, folder)
            winners.append(number)
        except Failure as failure:
            assert len(failure.diagnostics) == len(OLD)

    threads = [threading.Thread(target=try_to_write, args=[number]) for number in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    [winner] = winners
    assert files(shop) == dict.fromkeys(OLD, b"%d" % winner)


def test_a_watcher_sees_all_or_none_and_mends_a_kill(shop):
    watch, seen = shop.watch(), []
    back = {name: FileChange(new, old) for name, (old, new, _) in CHANGES.items()}
    for action, wanted in ((write, NEW), (lambda shop: write(shop, back), OLD), (kill_midway, NEW)):
        action(shop)
        watch.report(lambda _, wanted=wanted: seen.append(shop.tables()) or seen[-1] == prices(wanted))
    assert all(each in (prices(OLD), prices(NEW)) for each in seen)
    eventually(lambda: files(shop) == NEW)
