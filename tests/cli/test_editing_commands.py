"""What set, add and remove make of their arguments, and what they print."""

import json

import pytest

FILES = {"data/t.csv": "id,rank,note\n1,1,a\n1,2,b\n"}


@pytest.fixture
def run(project):
    project.config(jobs={"t": {"files": "*.csv", "map": "records", "params": {"key": ["id", "rank"]}}})
    project.write(FILES)
    return lambda command, *words: project.cli(command, "config.yaml", "t", *words, "-j1")


def test_only_write_writes_and_options_may_stand_anywhere(project, run):
    file = project.root / "data/t.csv"
    shown = json.loads(run("set", "1", "--json", "2", "note=x=y").stdout)
    assert (shown["ok"], shown["written"], file.read_text()) == (True, False, FILES["data/t.csv"])
    assert shown["files"][0]["edits"] == [{"line": 3, "cell": None, "old": ["1,2,b"], "new": ["1,2,x=y"]}]
    assert shown["rows"][0]["fields"] == [{"path": ["note"], "change": "changed", "old": "b", "new": "x=y"}]
    run("set", "--all", "--write", "note:=note + rank")
    run("add", "1", "3", "--like", "1", "--like", "2", "--write")
    removed = run("remove", "1", "1", "--write").stdout
    assert removed.endswith("removed t[(1, 1)]: 1 line in 1 file\n")
    assert file.read_text() == "id,rank,note\n1,2,b2\n1,3,b2\n"


@pytest.mark.parametrize(("old", "said"), [("25", "t[25] to 7"), ("axe", 't["axe"] to 7')])
def test_rename_shows_a_number_without_quotes(project, old, said):
    project.config(jobs={"t": {"files": "t.yaml", "map": "entries"}})
    project.write({"data/t.yaml": f"{old}: x\n"})
    shown = project.cli("rename", "config.yaml", "t", old, "7", "-j1").stdout
    assert shown.endswith(f"--write renames {said}: 1 line in 1 file\n")


def test_a_refusal_exits_with_1(run):
    done = run("set", "1", "9", "note=x", "--json", "--write")
    assert (done.returncode, json.loads(done.stdout)["written"]) == (1, False)
    assert "has no key (1, 9)" in done.stderr


@pytest.mark.parametrize("words", ["note=x", "1 1", "1 1 --all note=x", "1 1 note=two words", "--al note=x"])
def test_bad_usage_exits_with_2(run, words):
    assert run("set", *words.split()).returncode == 2


def test_where_chooses_the_same_rows_for_set_and_dump(project, run):
    run("set", "--where", "rank>1", "--where", "id=1", "note=x", "--write")
    assert (project.root / "data/t.csv").read_text() == "id,rank,note\n1,1,a\n1,2,x\n"
    project.build(executor="thread")
    dumped = project.cli("dump", "config.yaml", "t", "--where", "rank>1", "--format", "yaml").stdout
    assert ("note: x" in dumped, "note: a" in dumped) == (True, False)


@pytest.mark.parametrize(
    ("filter", "message"), [("rnak!=1", 'mean "rank"'), ("rank>2", "No row of t passes"), ("", "is empty")]
)
def test_set_refuses_a_filter_that_is_likely_a_slip(project, run, filter, message):
    done = run("set", "--where", filter, "note=x", "--write")
    assert (done.returncode, message in done.stderr) == (1, True)
    assert (project.root / "data/t.csv").read_text() == FILES["data/t.csv"]
