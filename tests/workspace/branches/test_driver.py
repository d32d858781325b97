"""`fsmr git`, under real git."""

import json
import os
import subprocess
import sys

import pytest

from fsmr import formats
from harness import FSMR, eventually, require
from workbooks import saved, workbook

CONFIG = "source: data\njobs: {items: {files: 'items.*', map: records, params: {key: id}}}\n"
BOOK, TEXT = "data/items.xlsx", "data/items.csv"


def items(name, axe=10, cap=20, bow=30):
    return saved(name.rpartition(".")[2], f"id,price / axe,{axe} / cap,{cap} / bow,{bow}")


def prices(clone, name):
    return [int(row["price"]) for row in formats.load(name.rpartition(".")[2], clone.read(name), {})]


def in_conflict(clone, name, **theirs):
    clone.start({"config.yaml": CONFIG, name: items(name)})
    clone.branch({name: items(name, axe=11)}, {name: items(name, axe=12, **theirs)})


@pytest.mark.parametrize(("name", "place"), [(BOOK, "2:2: error: First!B2:"), (TEXT, "3:5: error:")])
def test_a_conflict_fails_the_build_until_it_is_resolved(clone, project, name, place):
    in_conflict(clone, name, bow=31)
    merged = clone.merge()
    assert (merged.returncode, clone.unmerged()) == (1, {name})
    for said in merged.stderr, project.cli("build").stderr.replace(os.sep, "/"):
        assert f'{name}:{place} merge conflict: "price" of "axe" was' in said
        assert "was 10; ours is 11, theirs is 12" in said.replace('"', "")
        assert f"fsmr git resolve {name} --ours" in said
    clone.fsmr("resolve", name, "--theirs")
    assert (prices(clone, name), clone.unmerged()) == ([12, 20, 31], set())
    assert project.build(executor="thread").ok
    assert "git has no conflict" in project.cli("git", "resolve", name, "--ours").stderr


def test_each_way_out_ends_the_conflict(clone, project):
    in_conflict(clone, BOOK)  # ours has every cell of the merge
    eventually(lambda: project.cli("build").returncode == 0 and list(project.root.glob("build/.fsmr/idle*")))
    for way_out in (
        ("merge", "--abort"),
        ("checkout", "--ours", BOOK),
        ("checkout", "--theirs", BOOK),
        ("add", BOOK),
    ):
        clone.merge()
        assert project.cli("build").returncode == 1
        clone.git(*way_out)
        assert project.build(executor="thread").ok
        clone.git("reset", "--hard")
    assert not list(clone.root.glob(".git/fsmr*"))


@pytest.mark.slow
def test_a_watch_sees_that_the_file_was_added(clone, project):
    in_conflict(clone, BOOK)
    clone.merge()
    watch = project.watch()
    assert not watch.first["ok"]
    clone.git("add", BOOK)
    watch.report(lambda report: report["ok"])


@pytest.mark.parametrize("name", [BOOK, pytest.param(TEXT, marks=pytest.mark.slow)])
def test_resolve_keeps_what_was_edited_since(clone, project, name):
    in_conflict(clone, name, bow=31)
    clone.merge()
    by_hand = clone.read(name).replace(b"cap,20", b"cap,25") if name == TEXT else items(name, 11, 25, 31)
    project.write({name: by_hand})
    assert "merge conflict" in project.errors(executor="thread")[0].message
    clone.fsmr("resolve", name, "--theirs")
    assert prices(clone, name) == [12, 25, 31]


def test_a_project_in_an_odd_folder_whose_config_is_in_conflict(clone, project):
    folder = "my [game] #1's" + ' "x" $(y) %A\\' * (os.name != "nt")
    name, config = f"{folder}/items.xlsx", "game/fsmr.yaml"
    text = CONFIG.replace("data", json.dumps(f"../{folder}"))
    clone.start({config: text, name: items(name)}, config)
    clone.branch(
        {name: items(name, axe=11), config: text + "output: one\n"},
        {name: items(name, axe=12, cap=21), config: text + "output: two\n"},
    )
    clone.merge()
    assert clone.unmerged() == {name, config}
    subprocess.run([*FSMR, "git", "resolve", name, "--ours"], cwd=clone.root / "game", check=True)
    assert prices(clone, name) == [11, 21, 30]


@pytest.mark.slow
def test_rebase_cherry_pick_and_stash(clone, project):
    clone.start({"config.yaml": CONFIG, BOOK: items(BOOK)})
    clone.branch({BOOK: items(BOOK, axe=11), "yaml.py": "raise SystemExit(9)"}, {BOOK: items(BOOK, cap=21)})
    clone.git("cherry-pick", "theirs")  # no module of the repository is run
    assert prices(clone, BOOK) == [11, 21, 30]
    clone.git("reset", "--hard", "HEAD~")
    project.write({BOOK: items(BOOK, axe=11, bow=31)})
    clone.git("rebase", "--autostash", "theirs")
    assert prices(clone, BOOK) == [11, 21, 31]


@pytest.mark.parametrize("name", [BOOK, pytest.param(TEXT, marks=pytest.mark.slow)])
def test_merge_bases_that_disagree_hide_no_conflict(clone, project, name):
    in_conflict(clone, name)
    clone.git("tag", "first")
    for branch, other, axe, cells in (
        ("ours", "theirs", 11, {"cap": 21}),
        ("theirs", "first", 12, {"bow": 31}),
    ):
        clone.git("checkout", branch)
        clone.git("merge", "-s", "ours", other)
        clone.commit({name: items(name, axe, **cells)})
    clone.git("checkout", "ours")
    assert clone.merge().stderr.count("merge conflict") == 1
    clone.fsmr("resolve", name, "--theirs")
    assert prices(clone, name) == [12, 21, 31]


@pytest.mark.parametrize("fault", ["not installed", "missing"])
def test_without_fsmr_git_does_as_usual(clone, fault):
    clone.start({"config.yaml": CONFIG, BOOK: items(BOOK), TEXT: items(TEXT)})
    clone.branch(
        *({name: items(name, **cells) for name in (BOOK, TEXT)} for cells in ({"axe": 1}, {"cap": 2}))
    )
    ours, config = clone.read(BOOK), clone.root / ".git/config"
    if fault == "missing":
        config.write_text(config.read_text().replace(os.path.basename(sys.executable), "gone"))
    else:
        for section in "merge.fsmr", "diff.fsmr":
            clone.git("config", "--remove-section", section)
    assert clone.merge().returncode == 1
    assert (clone.unmerged(), clone.read(BOOK)) == ({BOOK, TEXT}, ours)
    assert all(each in clone.read(TEXT) for each in (b"<<<<<<<", b"axe,1\r", b"cap,2\r"))
    assert BOOK in clone.git("diff", "ours", "theirs").stdout


@pytest.mark.slow
def test_files_without_keys_in_their_cells(clone, project):
    numbered = CONFIG.replace("key: id", "key: '@row'")
    names = TEXT, BOOK, "data/unread.csv"
    clone.start({"config.yaml": numbered, **{name: items(name) for name in names}})
    clone.branch(*({name: items(name, **cells) for name in names} for cells in ({"axe": 1}, {"bow": 3})))
    assert "whose key is not in its cells" in clone.merge().stderr
    assert (clone.unmerged(), prices(clone, TEXT), prices(clone, names[2])) == (
        {BOOK},
        [1, 20, 3],
        [1, 20, 3],
    )


@pytest.mark.slow
def test_a_damaged_side_is_a_conflict_of_the_whole_file(clone, project):
    clone.start({"config.yaml": CONFIG, BOOK: items(BOOK)})
    clone.branch({BOOK: items(BOOK, axe=11)}, {BOOK: items(BOOK)[:300]})
    clone.merge()
    [error] = project.errors(executor="thread")
    assert "in their side, the workbook cannot be read" in error.message
    assert "git checkout --theirs" in project.cli("git", "resolve", BOOK, "--theirs").stderr
    assert prices(clone, BOOK) == [11, 20, 30]


def test_install_keeps_other_lines_and_can_be_run_again(clone, project):
    project.write(
        {"config.yaml": CONFIG, TEXT: items(TEXT), ".gitattributes": b"*.png binary\r\n*.csv merge=union"}
    )
    assert "1 sheet" in clone.fsmr("install").stdout
    written = clone.read(".gitattributes"), clone.read(".git/config")
    assert written[0].startswith(b"*.png binary\r\n*.csv merge=union\r\n/data/**/*.csv merge=fsmr\r\n")
    project.write({"data/.gitattributes": "*.csv merge=union"})
    assert f"{TEXT} is left out" in clone.fsmr("install").stdout
    assert (clone.read(".gitattributes"), clone.read(".git/config")) == written


@pytest.mark.slow
def test_lfs(clone, project):
    require("git-lfs")
    clone.git("lfs", "install", "--local")
    clone.git("lfs", "track", "*.xlsx")
    in_conflict(clone, BOOK, cap=21)
    assert "Git LFS goes on storing 1 sheet" in clone.fsmr("install").stdout
    clone.merge()
    assert "merge conflict" in project.errors(executor="thread")[0].message
    clone.fsmr("resolve", BOOK, "--ours")
    assert prices(clone, BOOK) == [11, 21, 30]
    assert clone.git("show", f":{BOOK}").stdout.startswith("version https://git-lfs")


def test_a_diff_shows_rows(clone):
    def book(*rows):
        return workbook([["id", "n", "twice"], *([*row, f"=B{n}*2"] for n, row in enumerate(rows, 2))])

    clone.start({"config.yaml": CONFIG, BOOK: book(["b", 2], ["c", 3])})
    clone.commit({BOOK: book(["a|\nz", True], ["b", 2], ["c", 3.5])})
    lines = clone.git("log", "-p", "-1", "-U0").stdout.partition("@@")[2].splitlines()
    assert [line for line in lines if line[0] in "+-"] == [
        '+"a|\\nz" | TRUE | (=B#*2)',
        "-c | 3 | (=B#*2)",
        "+c | 3.5 | (=B#*2)",
    ]
    assert lines[0].endswith("@@ [First]")


def test_two_branches_locks_merge_and_tell_what_is_stale(clone, project):
    config = "source: data\njobs: {text: {files: '*.csv', map: translations, languages: [en, de]}}\n"

    def edit(*words):
        assert project.cli("set", "config.yaml", "text", *words, "--write").returncode == 0
        clone.commit({})

    clone.start({"config.yaml": config, "data/text.csv": "key,en,de\na,A,Ah\nb,B,Be\n"})
    assert project.cli("translations", "accept", "config.yaml").returncode == 0
    clone.commit({})
    clone.git("checkout", "-b", "theirs")
    edit("a", "en=New", "de=Neu")
    edit("b", "en=Changed")
    clone.git("checkout", "ours")
    edit("b", "de=Beh")
    assert clone.merge().returncode == 0
    assert clone.read("translations.lock").count(b'"a"') == 2
    status = json.loads(project.cli("translations", "status", "config.yaml", "--json").stdout)["text"]["de"]
    assert (status["stale"], status["unrecorded"]) == (["b"], [])
