"""fsmr diff --git, and --format markdown."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import fsmr
from fsmr.desk.comparing import Comparison
from fsmr.desk.markdown import MAX_CHARACTERS, as_markdown
from fsmr.desk.revision import Revision
from harness import require
from stores import write_store

CONFIG = "source: {}\njobs: {{t: {{files: t.yaml, map: entries}}}}"


@pytest.fixture
def git(project):
    require(shutil.which("git"), "needs git")

    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.run(
            ["git", *who, *arguments], cwd=project.root, check=True, capture_output=True
        ).stdout

    git("init")
    project.write({"game/config.yaml": CONFIG.format("../old"), "old/t.yaml": "axe: 1", "art/big.png": "x"})
    git("add", ".")
    git("commit", "-m", "first")
    return git


def test_a_revision_is_built_from_its_own_config_and_nothing_is_touched(project, git):
    project.write(
        {"game/config.yaml": CONFIG.format("data"), "game/data/t.yaml": "axe: 2", "old/t.yaml": None}
    )
    before = {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()}
    done = project.cli("diff", "game/config.yaml", "--git", "HEAD", "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["rows"][0]["fields"] == [
        {"path": [], "change": "changed", "old": 1, "new": 2}
    ]
    assert {path: path.read_bytes() for path in project.root.rglob("*") if path.is_file()} == before


def test_an_absolute_source_is_the_revisions_too(project, git):
    project.write({"game/config.yaml": CONFIG.format(json.dumps(str(project.root / "old")))})
    git("commit", "-am", "second")
    project.write({"old/t.yaml": "axe: 3"})
    assert '~ "axe": 1 -> 3' in project.cli("diff", "game/config.yaml", "--git", "HEAD").stdout


@pytest.mark.parametrize("is_outside", [True, False])
def test_what_git_does_not_keep_is_the_same_for_both(project, git, tmp_path_factory, is_outside):
    folder = tmp_path_factory.mktemp("shared") if is_outside else project.root / "ignored"
    shared = Path(os.path.relpath(folder, project.root / "game")).as_posix()
    files = {
        "art/axe.png": "x",
        "types/a.yaml": "T: {fields: {n: int, icon: asset<art>}}",
        "code/rules.py": "def latest(key, values):\n    return list(values)[-1]",
        "schema.json": "{}",
        "data/t.yaml": "bow: {n: 5, icon: axe.png}",
    }
    config = f"""
        source: [../old, {shared}/data]
        types: {shared}/types/*.yaml
        assets: {{art: {shared}/art}}
        plugin_path: [{shared}/code]
        jobs:
          t: {{files: "*.yaml", map: entries, reduce: "rules:latest", type: T, schema: {shared}/schema.json}}
    """
    project.write({f"game/{shared}/{name}": text for name, text in files.items()})
    project.write({"game/config.yaml": config, ".gitignore": "ignored/\nmade.yaml\n"})
    project.write({"old/t.yaml": "axe: {n: 1, icon: axe.png}", "old/made.yaml": "net: {n: 1, icon: axe.png}"})
    git("add", ".")
    git("commit", "-m", "second")
    project.write({"old/t.yaml": "axe: {n: 2, icon: axe.png}"})
    done = project.cli("diff", "game/config.yaml", "--git", "HEAD")
    assert done.stdout.endswith("~ n: 1 -> 2\n\n0 rows added, 0 removed, 1 changed\n"), done.stderr


def test_a_submodule_is_taken_at_the_commit_that_the_revision_names(project, git, tmp_path_factory):
    project.write({"shared/t.yaml": "axe: 1"})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "inner"]):
        git("-C", "shared", *arguments)
    git("add", "shared")
    git("commit", "-m", "second")
    project.write({"shared/t.yaml": "axe: 2"})
    git("-C", "shared", "commit", "-am", "later")
    revision = Revision(str(project.root), "HEAD", str(tmp_path_factory.mktemp("copy")))
    path = revision.moved(str(project.root / "shared/t.yaml"))
    revision.check_out([path])
    assert Path(path).read_text() == "axe: 1"


def test_only_what_is_asked_for_is_checked_out(project, git, tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    revision = Revision(str(project.root / "game"), "HEAD", str(folder))
    revision.check_out([revision.moved(str(project.root / "old"))])
    assert [path.name for path in (folder / "tree").rglob("*")] == ["old", "t.yaml"]


@pytest.mark.parametrize("name", ["--all", "--output=x", "-h", "nowhere", "HEAD:old", ""])
def test_a_revision_is_never_an_option(project, git, name):
    with pytest.raises(fsmr.StoreError, match="git knows no revision"):
        Revision(str(project.root), name, str(project.root))


def test_users_text_stays_text(project, tmp_path):
    text = "`@all` <b>|\n[x](y)"
    old, new = (
        write_store(tmp_path / name, {"t": {"k": {"a|b": value}}}) for name, value in (("a", 1), ("b", text))
    )
    lines = project.cli("diff", old, "--format", "markdown", new).stdout.splitlines()
    assert lines[-1] == r'| `"k"` | `a\|b` | `1` | `` "`@all` <b>\|\n[x](y)" `` |'


def test_a_huge_change_is_counted_in_full_and_shown_in_part(project):
    project.config(jobs={f"t{n}": {"files": "t.json", "map": "entries"} for n in range(50)})
    for name in "xy":
        project.write(
            {"data/t.json": json.dumps({key: dict.fromkeys("abcdefg", name * 99) for key in range(30)})}
        )
        project.build(executor="thread", output=project.root / name)
    with fsmr.open(project.root / "x") as old, fsmr.open(project.root / "y") as new:
        text = as_markdown(Comparison(old, new))
    assert len(text) <= MAX_CHARACTERS
    assert text.startswith("**0 rows added, 0 removed, 1,500 changed**")
    assert "And 10 more tables." in text
    assert re.search(r"And \d+ more rows", text)


@pytest.mark.parametrize("start", ["word " * 11, "word " * 200, "\u200b" * 50])
@pytest.mark.parametrize("ends", [("cold", "warm"), ("", " and more" * 20)])
def test_a_late_change_in_a_long_text_is_shown(tmp_path, start, ends):
    old, new = (write_store(tmp_path / str(n), {"t": {"k": start + end}}) for n, end in enumerate(ends))
    with fsmr.open(old) as before, fsmr.open(new) as after:
        cells = as_markdown(Comparison(before, after)).splitlines()[-1].split(" | ")[2:]
        assert ends[1] in "".join(Comparison(before, after).as_text())
    assert all(end[:4] in cell and len(cell) < 70 for end, cell in zip(ends, cells, strict=True))
