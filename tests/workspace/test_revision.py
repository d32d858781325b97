"""fsmr diff --git, and --format markdown."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import fsmr
from fsmr.engine.options import Listener, Options
from fsmr.sources.git import repository_of
from fsmr.workspace import revision as revisions
from fsmr.workspace.diff import MAX_CHARACTERS, Comparison, as_markdown
from fsmr.workspace.revision import Revision
from harness import FSMR, require
from stores import write_store

CONFIG = "source: {}\njobs: {{t: {{files: t.yaml, map: entries}}}}"
EVERY_FILE = "source: data\njobs: {t: {files: '**/*.yaml', map: entries}}"


@pytest.fixture
def git(project):
    require(shutil.which("git"), "needs git")

    def git(*arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        who += ["-c", "protocol.file.allow=always"]
        return subprocess.run(
            ["git", *who, *arguments], cwd=project.root, check=True, capture_output=True
        ).stdout

    git("init")
    project.write({"game/config.yaml": CONFIG.format("../old"), "old/t.yaml": "axe: 1", "art/big.png": "x"})
    git("add", ".")
    git("commit", "-m", "first")
    return git


def commit(git, *where):
    git(*where, "add", "-A")
    git(*where, "commit", "-m", "more")


def link(path, target):
    require(os.name != "nt", "needs symbolic links")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def changes(project, config="game/config.yaml", revision="HEAD", **options):
    done = project.cli("diff", config, "--git", revision, "--json", **options)
    assert done.stdout, done.stderr
    return {row["key"]: row["change"] for row in json.loads(done.stdout)["rows"]}


def refusal(project, revision="HEAD"):
    done = project.cli("diff", "game/config.yaml", "--git", revision)
    assert (done.returncode, done.stdout) == (1, "")
    return done.stderr


def test_the_side_that_does_not_build_is_named(project, git):
    project.write({"old/t.yaml": "axe: ["})
    assert refusal(project).startswith("fsmr: the working tree does not build\n")
    commit(git)
    project.write({"old/t.yaml": "axe: 2"})
    assert refusal(project).startswith('fsmr: the revision "HEAD" does not build\n')


@pytest.fixture
def game(project, git):
    """Reads every file below game/data."""
    project.write({"game/config.yaml": EVERY_FILE, "game/data/own.yaml": "bow: 1"})
    commit(git)


@pytest.fixture
def add_submodule(git, tmp_path_factory):
    def add(path, *where, text="cap: 1"):
        (origin := tmp_path_factory.mktemp("origin")).joinpath("t.yaml").write_text(text)
        git("-C", origin, "init")
        commit(git, "-C", origin)
        git(*where, "submodule", "add", origin, path)
        commit(git, *where)

    return add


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
    revision = Revision(
        repository_of(str(project.root / "config.yaml")), "HEAD", str(tmp_path_factory.mktemp("copy"))
    )
    path = revision.moved(str(project.root / "shared/t.yaml"))
    revision.check_out([path])
    assert Path(path).read_text() == "axe: 1"


@pytest.mark.parametrize("is_ignored", [False, True])
@pytest.mark.parametrize(
    "links",
    [
        {"game/data/shared": "../../old"},
        {"game/data/shared.yaml": "../../old/t.yaml"},
        {"game/data/shared": "{root}/old"},
        {"game/data/shared": "../../../{root.name}/old"},
        {"game/data/shared": "../../hub", "hub/on.yaml": "../turn/t.yaml", "turn": "old"},
    ],
)
def test_a_link_leads_to_the_revisions_files(project, git, game, links, is_ignored):
    for path, target in links.items():
        link(project.root / path, target.format(root=project.root))
    project.write({".gitignore": "shared*" * is_ignored})
    commit(git)
    project.write({"old/t.yaml": "net: 1"})
    assert changes(project) == {"axe": "removed", "net": "added"}


def test_a_link_that_is_gone_is_followed_too(project, git, game):
    link(project.root / "game/data/shared", "../../old")
    commit(git)
    assert changes(project) == {}
    (project.root / "game/data/shared").unlink()
    assert changes(project) == {"axe": "removed"}


@pytest.mark.parametrize("is_outside", [True, False])
def test_a_link_to_what_git_does_not_keep_is_no_change(project, git, game, tmp_path_factory, is_outside):
    folder = tmp_path_factory.mktemp("shared") if is_outside else project.root / "ignored"
    project.write({folder / "t.yaml": "cap: 1", ".gitignore": "ignored/"})
    link(project.root / "game/data/shared", os.path.relpath(folder, project.root / "game/data"))
    commit(git)
    assert changes(project) == {}


def test_nothing_is_written_through_a_link_of_the_revision(project, git, game, tmp_path_factory):
    link(project.root / "game/data/local", outside := tmp_path_factory.mktemp("outside"))
    commit(git)
    git("rm", "game/data/local")
    project.write({"game/data/local/t.yaml": "cap: 1", ".gitignore": "local/"})
    assert changes(project) == {"cap": "added"}
    assert list(outside.iterdir()) == []


def test_a_way_back_into_the_working_tree_is_named(project, git, game, tmp_path_factory):
    link((outside := tmp_path_factory.mktemp("outside")) / "back", project.root / "old")
    link(project.root / "game/data/out", outside)
    commit(git)
    assert changes(project) == {}
    project.write({"old/t.yaml": "axe: 2"})
    assert 'reads the working tree\'s "old/t.yaml", which has changed' in refusal(project)


@pytest.mark.parametrize(
    ("path", "target", "config"),
    [
        ("{outside}/game", "game", "{outside}/game/config.yaml"),
        ("{outside}/all", "", "{outside}/all/game/config.yaml"),
        ("current", "game", "current/config.yaml"),
        ("game/mine.yaml", "game/config.yaml", "game/mine.yaml"),
    ],
)
def test_a_config_that_is_reached_through_a_link(project, game, tmp_path_factory, path, target, config):
    outside = tmp_path_factory.mktemp("outside")
    link(project.root / path.format(outside=outside), project.root / target)
    project.write({"game/data/own.yaml": "bow: 2"})
    assert changes(project, config.format(outside=outside)) == {"bow": "changed"}


def test_a_config_that_is_a_link_has_its_paths_from_where_the_link_is(project, game, tmp_path_factory):
    link((outside := tmp_path_factory.mktemp("outside")) / "mine.yaml", project.root / "game/config.yaml")
    link(outside / "data", project.root / "old")
    project.write({"old/t.yaml": "axe: 2"})
    assert changes(project, outside / "mine.yaml") == {"axe": "changed"}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("rm game/data/dlc", {"cap": "removed", "hat": "removed"}),
        ("mv game/data/dlc game/data/more", {}),
        ("-C game/data/dlc rm inner", {"hat": "removed"}),
    ],
)
def test_a_submodule_that_was_removed_or_moved(project, git, game, add_submodule, command, expected):
    add_submodule("game/data/dlc")
    add_submodule("inner", "-C", "game/data/dlc", text="hat: 1")
    commit(git)
    git(*command.split())
    assert changes(project) == expected


def test_a_submodule_behind_a_link_with_a_file_that_it_ignores(project, git, game, add_submodule):
    add_submodule("dlc")
    link(project.root / "game/data/dlc", "../../dlc")
    commit(git)
    project.write({"dlc/.gitignore": "made.yaml", "dlc/made.yaml": "hat: 1", "dlc/t.yaml": "cap: 2"})
    assert changes(project) == {"cap": "changed"}


@pytest.mark.parametrize("revision", ["HEAD", "HEAD^"])
def test_a_submodule_that_is_not_checked_out_is_named(project, git, game, add_submodule, revision):
    add_submodule("game/data/dlc")
    git("submodule", "deinit", "--all")
    assert 'the submodule "game/data/dlc" is not checked out' in refusal(project, revision)


def test_a_submodule_that_no_pattern_leads_into_is_not_needed(project, git, add_submodule):
    add_submodule("old/engine")
    git("submodule", "deinit", "--all")
    git("-C", ".git/modules/old/engine", "config", "core.repositoryformatversion", "9")  # as good as gone
    assert changes(project) == {}


@pytest.mark.parametrize(("path", "setting"), [("game/data/dlc", ""), ("game/lib", "types: lib/types.yaml")])
def test_a_submodule_whose_commit_is_not_here_is_named(project, git, game, path, setting):
    project.write({"game/config.yaml": f"{EVERY_FILE}\n{setting}"})
    git("add", ".")
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{path}")
    git("commit", "-m", "more")
    project.write({"game/config.yaml": EVERY_FILE})
    commit(git)
    assert f'commit 1111111111 of the submodule "{path}"' in refusal(project, "HEAD^")


def test_a_sparse_checkout_must_hold_the_data(project, git, game):
    project.write({"game/data/dlc/t.yaml": "cap: 1"})
    commit(git)
    git("sparse-checkout", "set", "--sparse-index", "game")
    assert changes(project, revision="HEAD^") == {"cap": "added"}
    git("sparse-checkout", "set", "game/data/other")
    assert 'the sparse checkout leaves out "game/data/dlc/t.yaml"' in refusal(project)


@pytest.mark.parametrize("is_linked", [True, False])
def test_in_a_hook(project, git, game, add_submodule, tmp_path_factory, is_linked):
    add_submodule("game/data/dlc")
    tree, output = project.root, tmp_path_factory.mktemp("output") / "diff.json"
    if is_linked:
        git("worktree", "add", tree := tmp_path_factory.mktemp("linked"))
        git("-C", tree, "submodule", "update", "--init")
    command = shlex.join([*FSMR, "diff", "game/config.yaml", "--git", "HEAD", "--json"])
    project.write({".git/hooks/pre-commit": f"#!/bin/sh\n{command} > {shlex.quote(str(output))}\nexit 0"})
    (project.root / ".git/hooks/pre-commit").chmod(0o755)
    (tree / "game/data/own.yaml").write_text("bow: 2")
    git("-C", tree, "commit", "-am", "more")
    assert [(row["key"], row["change"]) for row in json.loads(output.read_text())["rows"]] == [
        ("bow", "changed")
    ]
    assert git("-C", tree, "status", "--short") == b""


def test_a_repository_that_only_the_variables_name(project, game, tmp_path_factory):
    git_dir = shutil.move(project.root / ".git", tmp_path_factory.mktemp("apart"))
    project.write({"game/data/own.yaml": "bow: 2"})
    variables = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": "."}
    assert changes(project, env=os.environ | variables) == {"bow": "changed"}


@pytest.mark.parametrize("is_still_in_lfs", [True, False])
def test_a_file_that_the_revision_kept_in_lfs(project, git, game, is_still_in_lfs):
    require("git-lfs")
    git("lfs", "install", "--local")
    project.write({".gitattributes": "own.yaml filter=lfs", "game/data/own.yaml": "bow: 2"})
    commit(git)
    assert git("show", "HEAD:game/data/own.yaml").startswith(b"version ")
    project.write(
        {"game/data/own.yaml": "bow: 3"} | ({} if is_still_in_lfs else {".gitattributes": "*.png binary"})
    )
    assert changes(project) == {"bow": "changed"}


def test_the_revisions_attributes_hold_as_in_a_checkout(project, git, game):
    attributes = "own.yaml export-ignore filter=big"
    project.write({".gitattributes": attributes, "tools/big.sh": "tr 1 2", "game/data/own.yaml": "bow: 2"})
    git("add", ".gitattributes", "tools")
    git("commit", "-m", "more")
    git("config", "filter.big.smudge", "sh tools/big.sh")
    assert changes(project) == {}


CHILD = """
    import os, subprocess, sys

    def names(file):
        script = "import glob; print(*glob.glob('*.txt', root_dir='extra'))"
        found = subprocess.check_output([sys.executable, "-c", script], cwd=os.path.dirname(__file__))
        yield from ((name, 1) for name in found.decode().split())
    """


@pytest.mark.parametrize("has_depends", [True, False])
def test_a_child_process_finds_the_revisions_files(project, git, tmp_path_factory, has_depends):
    job = {"files": "t.yaml", "map": "child:names"}
    if has_depends:
        job["depends"] = [
            "extra",
            "$HOME",
            os.path.relpath(tmp_path_factory.mktemp("outside"), project.root / "game"),
        ]
    project.write(
        {"game/config.yaml": json.dumps({"source": "../old", "jobs": {"t": job}}), "game/child.py": CHILD}
    )
    project.write(
        {f"game/extra/{name}.txt": "" for name in ("kept", "gone", "made")} | {".gitignore": "made*"}
    )
    commit(git)
    project.write({"game/extra/gone.txt": None})
    assert changes(project) == {"gone.txt": "removed"}


def test_only_what_is_asked_for_is_checked_out(project, git, tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    revision = Revision(repository_of(str(project.root / "game/config.yaml")), "HEAD", str(folder))
    revision.check_out([revision.moved(str(project.root / "old"))])
    assert [path.name for path in (folder / "tree").rglob("*")] == ["old", "t.yaml"]


@pytest.mark.parametrize("name", ["--all", "--output=x", "-h", "nowhere", "HEAD:old", ""])
def test_a_revision_is_never_an_option(project, git, name):
    with pytest.raises(fsmr.StoreError, match="git knows no revision"):
        repository_of(str(project.root / "config.yaml")).commit(name)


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
        text = as_markdown(Comparison.of(old, new))
    assert len(text) <= MAX_CHARACTERS
    assert text.startswith("**0 rows added, 0 removed, 1,500 changed**")
    assert "And 10 more tables." in text
    assert re.search(r"And \d+ more rows", text)


@pytest.mark.parametrize("start", ["word " * 11, "word " * 200, "\u200b" * 50])
@pytest.mark.parametrize("ends", [("cold", "warm"), ("", " and more" * 20)])
def test_a_late_change_in_a_long_text_is_shown(tmp_path, start, ends):
    old, new = (write_store(tmp_path / str(n), {"t": {"k": start + end}}) for n, end in enumerate(ends))
    with fsmr.open(old) as before, fsmr.open(new) as after:
        cells = as_markdown(Comparison.of(before, after)).splitlines()[-1].split(" | ")[2:]
        assert ends[1] in "".join(Comparison.of(before, after).as_text())
    assert all(end[:4] in cell and len(cell) < 70 for end, cell in zip(ends, cells, strict=True))


def test_only_what_differs_is_mapped_and_the_output_is_left_alone(project, git):
    project.write({"game/config.yaml": EVERY_FILE.replace("entries", "'game:rows'"), ".gitignore": "build/"})
    project.write({f"game/data/{name}.yaml": f"{name}: 1" for name in ("axe", "bow")})
    project.write({"game/game.py": "def rows(file):\n    print(file.path)\n    yield from file.data.items()"})
    commit(git)
    project.cli("build", "game/config.yaml", check=True)
    project.write({"game/data/bow.yaml": "bow: 2"})
    before = {path: path.read_bytes() for path in (project.root / "game").rglob("*") if path.is_file()}
    done = project.cli("diff", "game/config.yaml", "--git", "HEAD")
    assert '~ "bow": 1 -> 2' in done.stdout
    assert done.stderr.split() == ["bow.yaml"]
    assert {
        path: path.read_bytes() for path in (project.root / "game").rglob("*") if path.is_file()
    } == before


def test_a_revision_that_is_tried_as_buffers_gives_what_its_checkout_does(project, git, monkeypatch):
    jobs = {
        "t": {"files": "**/*.yaml", "map": "records", "params": {"key": "id", "inherit": True}},
        "sums": {"from": "t", "map": "game:prices", "reduce": "sum"},
    }
    project.config(source="data", directory_files=["**/_all.yaml"], jobs=jobs)
    plugin = "def prices(row):\n    yield row.value.get('kind', 0), row.value['price']"
    project.write({"game.py": plugin, ".gitignore": "build/\nhidden.yaml", "data/keep.yaml": "[]"})
    chance, in_place, accepted = random.Random(5), revisions._compared_in_place, []
    names = [f"data/{folder}{name}" for folder in ("", "a/", "a/b/") for name in ("x", "y", "hidden", "_all")]

    def edit():
        for name in chance.sample(names, 4):
            number = chance.randrange(3)
            text = f"kind: {number}" if "_all" in name else f"{{id: {name}, price: {number}}}"
            is_deleted = chance.random() < 0.4 and (project.root / f"{name}.yaml").exists()
            project.write({f"{name}.yaml": None if is_deleted else text})

    def compared(way):
        monkeypatch.setattr(revisions, "_compared_in_place", way)
        options = Options(workers=1, executor="thread")
        with revisions.compared(str(project.root / "config.yaml"), "HEAD", options, Listener()) as comparison:
            return "".join(comparison.as_json())

    for _ in range(8):
        edit()
        commit(git)
        steps = [edit, edit, lambda: git("add", "-A"), lambda: project.build(executor="thread")]
        for step in chance.sample(steps, 3):
            step()
        quick = compared(lambda *arguments: accepted.append(in_place(*arguments)) or accepted[-1])
        assert quick == compared(lambda *_: None)
    assert all(accepted)


@pytest.mark.parametrize("way", ["opens it", "assumes it unchanged", "had a file for a folder"])
def test_what_buffers_cannot_stand_for_is_checked_out(project, git, way):
    reading = "open('data/a/t.yaml').read()" if way == "opens it" else "file.data"
    project.write({"game/config.yaml": EVERY_FILE.replace("entries", "'game:rows'")})
    project.write({"game/game.py": f"def rows(file):\n    yield 'axe', {reading}"})
    project.write({(old := "game/data/a.yaml" if "folder" in way else "game/data/a/t.yaml"): "1"})
    commit(git)
    if "assumes" in way:
        git("update-index", "--assume-unchanged", old)
    project.write({old: None})
    project.write({f"{old}/t.yaml" if "folder" in way else old: "2"})
    assert changes(project) == {"axe": "changed"}


def test_only_one_of_a_files_names_differed_in_the_revision(project, git):
    project.write({"game/config.yaml": EVERY_FILE.replace("entries", "'game:rows'")})
    project.write({"game/game.py": "def rows(file):\n    yield file.path, file.data"})
    project.write({"game/data/a.yaml": "1", "game/data/b.yaml": "2"})
    commit(git)
    project.write({"game/data/b.yaml": None})
    os.link(project.root / "game/data/a.yaml", project.root / "game/data/b.yaml")
    assert changes(project) == {"b.yaml": "changed"}
