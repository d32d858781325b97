"""What plugins can rely on. The same tests run on every executor."""

import json
import random
import subprocess
import sys
from collections import defaultdict

import pytest

from harness import Project, places

RECORDS = {"files": "**/*.yaml", "map": "records", "params": {"key": "id"}}


@pytest.fixture(params=["process", "thread", "dask"])
def project(request, tmp_path):
    scheduler = request.getfixturevalue("cluster").address if request.param == "dask" else None
    return Project(tmp_path, executor=request.param, scheduler=scheduler)


def job(function, **more):
    return {"files": "**/*.yaml", "map": f"game:{function}", **more}


def test_directory_files_apply_below_their_folder_and_nearest_wins(project):
    project.config(directory_files=["**/_dir.yaml", "**/_[ab].yaml"], jobs={"t": job("describe")})
    project.write(
        {
            "data/_dir.yaml": "{stats: {hp: 1, speed: 2}, tags: [a]}",
            "data/ship/_dir.yaml": "{armed: true, stats: {hp: 5}, tags: [b]}",
            "data/ship/_b.yaml": "order: b",
            "data/ship/_a.yaml": "order: a",
            "data/ship/deep/_dir.yaml": "",
            "data/ship/deep/a.yaml": "1",
            "data/ships/b.yaml": "2",
            "game.py": """
                def describe(file):
                    names = [parent.path for parent in file.parents]
                    nearest = file.nearest("_dir.yaml").path
                    none = file.nearest("x")
                    yield file.data, [file.source, file.path, names, file.inherited, nearest, none]
            """,
        }
    )
    names = ["_dir.yaml", "ship/_dir.yaml", "ship/_a.yaml", "ship/_b.yaml", "ship/deep/_dir.yaml"]
    inherited = {"stats": {"hp": 5, "speed": 2}, "tags": ["b"], "armed": True, "order": "b"}
    top = {"stats": {"hp": 1, "speed": 2}, "tags": ["a"]}
    assert project.rebuilt()["t"] == {
        1: ["data", "ship/deep/a.yaml", names, inherited, names[-1], None],
        2: ["data", "ships/b.yaml", ["_dir.yaml"], top, "_dir.yaml", None],
    }


def test_no_job_or_file_sees_anothers_changes(project):
    names = ["a_reads", "b_changes", "c_undoes", "d_changes", "e_reads"]
    jobs = {name: job(name[2:], params={"seen": []}) for name in names}
    project.config(directory_files="_dir.yaml", jobs=jobs)
    project.write(
        {
            "data/_dir.yaml": "stats: {hp: 1}",
            "data/other.json": "[1]",
            "data/a.yaml": "{id: 1, parts: [x]}",
            "data/b.yaml": "{id: 2, parts: [x]}",
            "game.py": """
                def everything(file, seen):
                    return [file.data, file.inherited, file.parents[0].data, file.read("other.json"), seen]

                def reads(file, seen):
                    yield file.path, everything(file, seen)

                def changes(file, seen):
                    yield file.path, everything(file, seen)
                    file.data["extra"] = 1
                    file.inherited["stats"]["hp"] += 1
                    file.parents[0].data["stats"].clear()
                    file.read("other.json").append(2)
                    seen.append(1)

                def undoes(file, seen):
                    yield file.path, everything(file, seen)
                    file.data.pop("extra", None)
                    file.data.pop("parts")
            """,
        }
    )
    rest = [{"stats": {"hp": 1}}, {"stats": {"hp": 1}}, [1], []]
    original = {"a.yaml": [{"id": 1, "parts": ["x"]}, *rest], "b.yaml": [{"id": 2, "parts": ["x"]}, *rest]}
    assert project.rebuilt() == dict.fromkeys(names, original)


def test_a_file_is_parsed_once_for_all_jobs_and_stages(project):
    log = project.root / "calls"
    jobs = {name: job("same", files="*.own") for name in "ab"} | {"c": job("looks", files="*.own", uses="a")}
    project.config(loaders={"*.own": "game:load"}, jobs=jobs)
    project.write(
        {
            "data/x.own": "7",
            "game.py": f"""
                def load(content, path):
                    with open({str(log)!r}, "a") as log:
                        log.write(path)
                    return [int(content)]

                def same(file):
                    yield 1, file.data.pop()

                def looks(file):
                    yield 1, file.data[0] + file.lookup("a", 1)
            """,
        }
    )
    assert project.rebuilt() == {"a": {1: 7}, "b": {1: 7}, "c": {1: 14}}
    assert log.read_text() == "x.own"


@pytest.mark.parametrize(("workers", "memory"), [(1, "256MiB"), (3, 2000)])
def test_every_reducer_agrees_with_a_naive_model(project, workers, memory):
    rng, files, values = random.Random(5), {}, defaultdict(list)
    keys = [-300, -1, 0, 2, 10, "", "a", "é", ["a", 1], ["a", "b"]]
    # In the order that reducers must see: "a/z" comes before "a.b/a", and the mod comes last.
    for path in ["base/a/z", "base/a.b/a", *(f"base/b/{n:02}" for n in range(12)), "amod/a"]:
        pairs = [[rng.choice(keys), rng.randrange(-50, 50)] for _ in range(rng.randrange(60))]
        files[f"{path}.yaml"] = json.dumps(pairs)
        for key, value in pairs:
            values[tuple(key) if isinstance(key, list) else key].append(value)
    models = {
        "list": list,
        "set": lambda each: sorted(set(each)),
        "sum": sum,
        "count": len,
        "min": min,
        "max": max,
        "first": lambda each: each[0],
        "last": lambda each: each[-1],
        "merge": lambda each: each[-1],
    }
    jobs = {name: job("pairs", reduce=name) for name in models}
    jobs["combined"] = job("pairs", reduce="game:flatten", combine="game:gather")
    project.config(source=["base", "amod"], jobs=jobs)
    project.write(dict(rng.sample(sorted(files.items()), len(files))))
    project.write(
        {
            "game.py": """
                def pairs(file):
                    return file.data

                def gather(key, values):
                    return list(values)

                def flatten(key, values):
                    parts = list(values)
                    assert len(parts) <= 15
                    return [value for part in parts for value in part]
            """
        }
    )
    expected = {name: {key: model(each) for key, each in values.items()} for name, model in models.items()}
    assert project.rebuilt(workers=workers, memory=memory) == expected | {"combined": expected["list"]}
    assert not project.spill_files()


def test_pieces_cover_every_line_once_with_its_number(project):
    lines = [f"line {number}" + "!" * (number % 7 * 20) for number in range(1, 200)]
    project.config(jobs={"t": job("numbered", files="*.txt", loader="lines", split=300)})
    project.write(
        {
            "data/a.txt": "\r\n".join(lines),
            "data/empty.txt": "",
            "game.py": "def numbered(file):\n return enumerate(file.data, file.first_line)",
        }
    )
    assert project.build(workers=2).jobs["t"].mapped > 30
    assert project.tables()["t"] == dict(enumerate(lines, 1))


def test_plugins_may_import_late_open_files_and_read_neighbours(project):
    project.config(plugin_path="tools", jobs={"t": job("gather")})
    project.write(
        {
            "data/a.yaml": "next: sub/b.json",
            "data/sub/b.json": '"b"',
            "words.txt": "opened",
            "tools/late/__init__.py": "",
            "tools/late/part.py": "WORD = 'late'",
            "game.py": """
                def gather(file):
                    from late import part
                    file.warn("noted", at=("next",))
                    found = [file.exists("sub/b.json"), file.exists("none")]
                    yield 1, [part.WORD, open("words.txt").read(), file.read(file.data["next"]), found]
            """,
        }
    )
    [warning] = project.build().warnings
    assert (warning.file, warning.line) == (str(project.root / "data" / "a.yaml"), 1)
    assert project.tables()["t"] == {1: ["late", "opened", "b", [True, False]]}
    assert project.mapped() == {}
    edits = {
        "data/sub/b.json": '"c"',
        "words.txt": "again",
        "tools/late/part.py": "WORD = 'anew'",
        "data/none": "",
    }
    for name, content in edits.items():
        project.write({name: content})
        assert project.mapped() == {"t": 1}
    assert project.tables()["t"] == {1: ["anew", "again", "c", [True, True]]}


def test_values_are_captured_when_yielded_and_come_back_plain(project):
    project.config(jobs={"t": job("values")})
    project.write(
        {
            "data/a b [1] 100% é.yaml": "{waves: {0: 5, 10: 2}, surnames: [Nang, No, On]}",
            "game.py": """
                import collections, datetime

                def values(file):
                    box = [1]
                    yield (7,), box
                    box.append(2)
                    yield ["a", b"b"], ((1, 2), datetime.date(2030, 1, 2), collections.Counter("a"))
                    yield "", file.data
                    yield "k" * 480, file.path
            """,
        }
    )
    assert project.rebuilt()["t"] == {
        "": {"waves": {0: 5, 10: 2}, "surnames": ["Nang", "No", "On"]},
        ("a", b"b"): [[1, 2], "2030-01-02", {"a": 1}],
        "k" * 480: "a b [1] 100% é.yaml",
        7: [1],
    }


def test_one_run_reports_every_error_and_changes_nothing(project):
    project.config(jobs={"items": RECORDS, "other": job("picky")})
    project.write(
        {"data/a.yaml": "id: 7", "game.py": "def picky(file):\n    yield file.path, 1 // file.data['id']"}
    )
    before = project.rebuilt()
    project.write(
        {
            "data/b.yaml": "# the same id\nid: 7",
            "data/c.yaml": "id: 1\nhp: 1\nname: x\nhp: 2",
            "data/d.yaml": "name: x\nid: 4.0",
            "data/e.yaml": "id: [",
            "data/f.yaml": b"id: 8\nname: caf\xe9",
            "data/g.yaml": "id: 0",
            "data/h.yaml": "id: 9",
        }
    )
    errors = project.errors()
    assert [(each.path, each.job) for each in errors] == [
        *((f"{name}.yaml", "items") for name in "bcdef"),
        ("g.yaml", "other"),
    ]
    duplicate, twice, wrong_key, _, undecodable, raised = errors
    assert places([duplicate, twice, wrong_key, undecodable]) == [
        ("b.yaml", 2),
        ("c.yaml", 4),
        ("d.yaml", 2),
        ("f.yaml", 2),
    ]
    assert duplicate.message == "the key 7 is emitted twice: at a.yaml:1 and b.yaml:2"
    assert "float" in wrong_key.message
    assert raised.message.startswith("ZeroDivisionError")
    assert raised.trace.startswith(f'File "{project.root / "game.py"}", line 2, in picky')
    assert raised.trace.count("File ") == 1
    assert project.tables() == before
    assert not project.spill_files()


def test_what_a_plugin_prints_goes_to_stderr(project):
    project.config(jobs={"t": job("noisy")})
    project.write(
        {
            "data/a.yaml": "1",
            "game.py": """
                import os, sys
                print("at import")

                def noisy(file):
                    os.write(1, b"to descriptor one")
                    yield "stdin", sys.stdin.read()
                    yield "hash", hash("seeded")
            """,
        }
    )
    scheduler = ["--scheduler", project.options["scheduler"]] if project.options["scheduler"] else []
    result = project.cli("build", "--json", "--executor", project.options["executor"], *scheduler, input="")
    assert json.loads(result.stdout)["ok"]
    assert "at import" in result.stderr
    assert "to descriptor one" in result.stderr or scheduler  # there it is in the Dask worker's log
    seeded = subprocess.check_output(
        [sys.executable, "-c", "print(hash('seeded'))"], env={"PYTHONHASHSEED": "0"}
    )
    assert project.tables()["t"] == {"hash": int(seeded), "stdin": ""}


def test_a_plugin_loaders_own_objects_are_not_shared(project):
    jobs = {name: job(name, files="*.own") for name in ("asks", "tells")}
    project.config(loaders={"*.own": "game:load"}, jobs=jobs)
    project.write(
        {
            "data/a.own": "",
            "game.py": """
                import collections

                def load(content, path):
                    yield collections.defaultdict(int)

                def asks(file):
                    yield 1, file.data[0]["absent"]

                def tells(file):
                    yield 1, file.data
            """,
        }
    )
    assert project.rebuilt() == {"asks": {1: 0}, "tells": {1: [{}]}}


def test_a_returned_dicts_items_are_summed_and_checked_as_yielded_pairs_are(project):
    project.config(jobs={"returned": job("returned", reduce="sum"), "yielded": job("yielded", reduce="sum")})
    project.write(
        {
            "data/ints.yaml": "{1: 2, x: 3}",
            "data/odd.yaml": "{x: 0.5, w7: true, big: 18446744073709551615}",
            "game.py": """
                class Backwards(dict):
                    __iter__ = dict.__reversed__

                def returned(file):
                    return Backwards({f"w{number}": number for number in range(12_000)} | file.data).items()

                def yielded(file):
                    yield from returned(file)
            """,
        }
    )
    tables = project.rebuilt()
    assert tables["returned"] == tables["yielded"]
    assert [tables["returned"][key] for key in (1, "x", "w7", "w11999")] == [2, 3.5, 8, 23998]

    project.write({"data/ints.yaml": "a: 1\n1.5: 2", "data/odd.yaml": "a: 1\nb: many"})
    found = [(error.path, error.line, error.message) for error in project.errors()]
    assert len(found) == 4
    assert [place[:2] for place in sorted(set(found))] == [("ints.yaml", 2), ("odd.yaml", 2)]
