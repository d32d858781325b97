"""Random histories. After every step, the tables must be those of a naive build that shares no code with
the engine. Now and then the diagnostics, too, are compared with those of a clean build.

FSMR_MODEL_STEPS sets the number of steps in all, and FSMR_MODEL_SEED picks other histories.
"""

import json
import os
import random
import shutil
import time
from contextlib import closing

import pytest
import yaml
from naive import naive_build

from fsmr.cli import entry
from fsmr.cli.terminal import Progress
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import Builder
from fsmr.engine.options import Listener, Options
from harness import read_tables

STEPS = int(os.environ.get("FSMR_MODEL_STEPS", 200))
SEED = int(os.environ.get("FSMR_MODEL_SEED", 0))

PLUGIN = """
import functools, itertools, os, random
import fsmr
import helper

ids = itertools.count()
zones = {}

def stats(file):
    record = file.data
    if record.get("hp") == 13:
        file.warn("unlucky", at=("hp",))
    if record.get("hp") == 99:
        raise ValueError("too strong")
    record.pop("tags", None)
    yield record["id"] % 5, record.get("hp", 0) * helper.FACTOR / 10

def tags(file):
    for tag in file.data.get("tags", []):
        yield tag, (file.inherited.get("zone", ""), file.data["id"])

def notes(file):
    if file.exists("note.txt"):
        yield file.path, [file.read("note.txt"), open("stamp.txt").read()]

def priced(file):
    yield file.path, file.lookup("by_kind", file.data.get("kind", "none"), None)

def friends(row):
    friend = row.lookup("units", row.value.get("friend"), None)
    if friend is None and "friend" in row.value:
        row.warn("lonely", at=("friend",))
    yield row.key, friend and friend.get("hp")

def words(file):
    for number, line in enumerate(file.data, file.first_line):
        for word in line.split():
            yield word, number

def lines(key, values):
    values = list(values)
    return fsmr.SKIP if len(values) == 2 else values

def first_line(key, values):
    return min(values)

def realm(file):
    yield file.data["id"], os.getenv("MODEL_REALM") if file.data.get("kind") == "k" else None

def numbered(file):
    yield file.data["id"], [next(ids), random.random()]

def rarely(file):
    if file.data.get("hp") == 40 and "p" in file.data.get("tags", []):
        helper.SEEN.append(file.path)
    yield file.data["id"], len(helper.SEEN)

def flipping(row, side=[0]):
    side[0] ^= 1
    yield row.key, side[0]

def peeks(file):
    yield file.data["id"], len(helper.SEEN)

def ranked(key, values):
    return [next(ids), list(values)]

def remembering(file):
    if not zones:
        zones["north"] = file.lookup("zones", "north", None)
    yield file.data["id"], zones["north"]

class Asker:
    def __init__(self, file):
        self.file = file

    __hash__, __eq__ = lambda self: 0, lambda self, other: True

@functools.cache
def south(asker):
    return asker.file.lookup("zones", "south", None)

def cached(file):
    yield file.data["id"], south(Asker(file))
"""
FOLDERS = ["", "a/", "a/b/", "a.b/", "c/"]
NAMES = ["x.yaml", "y.yaml", "z.yaml"]


def make_config(rng, is_quiet):
    units, reducer = "**/?.yaml", rng.choice(["unique", "unique", "merge", "last"])
    jobs = {
        "units": {
            "files": units,
            "map": "records",
            "params": {"key": "id", "inherit": reducer != "merge" and rng.random() < 0.8},
            "reduce": reducer,
            "schema": "row.yaml",
            "refs": {"friend": {"table": "units", "level": "warning"}, "zone": "zones"},
        },
        "zones": {"files": "zones.yaml", "map": "entries"},
        "stats": {"files": units, "map": "game:stats", "reduce": rng.choice(["sum", "max", "count"])},
        "tags": {"files": units, "map": "game:tags", "reduce": rng.choice(["set", "list", "first"])},
        "notes": {"files": units, "map": "game:notes", "reduce": "list", "exclude": rng.choice(["c", "d"])},
        "by_kind": {"from": "units", "map": "index", "params": {"field": "kind"}, "reduce": "list"},
        "priced": {"files": units, "uses": "by_kind", "map": "game:priced", "reduce": "list"},
        "friends": {"from": "units", "map": "game:friends"},
        "words": {
            "files": "**/*.log",
            "loader": "lines",
            "split": rng.choice([10, 25]),
            "map": "game:words",
            "reduce": "game:lines",
            "combine": "game:first_line",
        },
    }
    if is_quiet:  # a standing warning keeps the quick exit from being taken
        del jobs["units"]["refs"]["friend"], jobs["friends"], jobs["stats"]
    jobs.pop(rng.choice(["stats", "tags", "friends", "words", "none"]), None)
    base = {"files": units, "reduce": "list"}
    remembering = base | {"uses": "zones", "map": "game:remembering", "stateless": rng.random() < 0.6}
    others = {
        **{name: base | {"map": f"game:{name}"} for name in ("realm", "numbered", "rarely", "peeks")},
        "flipping": {"from": "units", "map": "game:flipping"},
        "ranked": base | {"map": "game:tags", "reduce": "game:ranked"},
        "remembering": remembering,
        "cached": base | {"uses": "zones", "map": "game:cached"},
    }
    jobs |= {name: others[name] for name in rng.sample(sorted(others), 3)}
    source = rng.choice([["base", "mod"], ["base", "mod"], ["mod", "base"]])
    config = {
        "source": source,
        "directory_files": "**/_dir.yaml",
        "schemas": {units: "file.yaml"},
        "jobs": jobs,
    }
    return yaml.safe_dump(config, sort_keys=False)


class World:
    def __init__(self, project, rng, monkeypatch, is_quiet):
        self.monkeypatch, self.is_quiet = monkeypatch, is_quiet
        self.project, self.rng, self.touched, self.mends = project, rng, [], []
        self.ids = iter(range(10**6))
        self.write("config.yaml", make_config(rng, self.is_quiet))
        self.write("game.py", PLUGIN)
        self.write("helper.py", "FACTOR, SEEN = 1, []")
        self.write("stamp.txt", "0")
        self.write("file.yaml", "{required: [id]}")
        self.write("row.yaml", "{properties: {hp: {maximum: 200}}}")
        self.write("base/zones.yaml", "{north: 1, south: 2}")
        self.write("mod/keep", "")
        self.write("base/c/a.log", "a b\n" if is_quiet else None)
        for _ in range(12):
            self.write(self.path(NAMES), self.unit())

    def write(self, name, content):
        self.touched.append(str(self.project.root / name))
        if content is not None or (self.project.root / name).exists():
            self.project.write({name: content})

    def path(self, names):
        return self.rng.choice(["base/", "base/", "mod/"]) + self.rng.choice(FOLDERS) + self.rng.choice(names)

    def unit(self, **fields):
        rng, number = self.rng, next(self.ids)
        optional = {
            "hp": rng.choice([1, 2, 13, 40]),
            "kind": rng.choice("kl"),
            "friend": rng.randrange(max(0, number - 20), number + 4),
            "tags": rng.sample("pqrstuvw", 3),
        }
        record = {"id": number} | {name: value for name, value in optional.items() if rng.random() < 0.7}
        return "#\n" * rng.randrange(2) + yaml.safe_dump(record | fields)

    def some_unit(self):
        found = sorted(self.project.root.glob("[bm][ao]*/**/?.yaml"))
        return self.rng.choice(found) if found else None

    def break_something(self):
        rng, other = self.rng, self.some_unit()
        name, content = rng.choice(
            [
                (self.path(NAMES), "id: [1"),
                (self.path(NAMES), "hp: 1"),
                (self.path(NAMES), self.unit(hp=99)),
                (self.path(NAMES), self.unit(hp=500)),
                (self.path(NAMES), self.unit(zone="nrth")),
                (self.path(NAMES), self.unit(id=1.5)),
                (self.path(NAMES), other.read_text() if other else ""),
                (self.path(["_dir.yaml"]), rng.choice(["- 1", "a: [", "zone: west"])),
                (self.path(["a.log"]), b"one\ntwo two two\n\xff\n"),
                ("base/zones.yaml", "{north: 1}"),
                ("helper.py", "FACTOR = ("),
                ("row.yaml", "{properties: {hp: {maximum: 20}}}"),
                ("file.yaml", "{required: [kind]}"),
            ]
        )
        path = self.project.root / name
        self.mends.append((name, path.read_bytes() if path.exists() else None))
        self.write(name, content)

    def move(self):
        old, new = (self.project.root / self.path([""]) for _ in range(2))
        if old.is_dir() and old.parent != self.project.root and not self.mends:
            self.touched += [str(old), str(new / "b")]
            if not (new / "b").exists() and not new.is_relative_to(old):
                new.mkdir(parents=True, exist_ok=True)
                old.rename(new / "b")
            else:
                shutil.rmtree(old)

    def edit_in_place(self):
        """The same size and mtime, and often the same rows."""
        if path := self.some_unit():
            status, text = path.stat(), path.read_text()
            self.write(
                path, self.rng.choice([text.replace("kind: k", "kind: l"), text.replace("#\n", "") + "#\n"])
            )
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def step(self):
        rng = self.rng
        if self.mends and rng.random() < 0.6:
            return self.write(*self.mends.pop())
        log = "".join(" ".join(rng.choices("abcdefgh", k=3)) + "\n" for _ in range(rng.randrange(8)))
        defaults = rng.choice([None, "", "zone: north", "{zone: south, kind: m}", "hp: 7"])
        actions = [
            *[lambda: self.write(self.path(NAMES), self.unit())] * 5,
            *[self.break_something, self.edit_in_place] * 2,
            lambda: self.write(self.path(NAMES), None),
            lambda: self.write(self.path(["_dir.yaml"]), defaults),
            lambda: self.write(self.path(["note.txt"]), rng.choice([None, "hi", "ho"])),
            lambda: self.write(self.path(["a.log"]), rng.choice([None, log, log])),
            lambda: self.write(rng.choice(["base/a.log", "mod/a.log"]), log),
            self.move,
            rng.choice(
                [
                    lambda: self.write("helper.py", f"FACTOR, SEEN = {rng.randrange(10)}, []"),
                    lambda: self.write("stamp.txt", str(rng.randrange(10))),
                    *[lambda: self.write("config.yaml", make_config(rng, self.is_quiet))] * 2,
                    lambda: self.monkeypatch.setenv("MODEL_REALM", rng.choice("ab")),
                    lambda: self.monkeypatch.delenv("MODEL_REALM", raising=False),
                ]
            ),
            lambda: self.write(
                "base/zones.yaml", f"{{north: {rng.randrange(9)}, south: {rng.randrange(9)}}}"
            ),
        ]
        return rng.choice(actions)()


class Printing(Listener):
    summary_of = Progress.summary_of


def builder_for(project, output, rng, executor):
    config = read_config(str(project.root / "config.yaml"), Overrides(output=str(project.root / output)))
    options = Options(workers=rng.choice([1, 1, 2]), memory=rng.choice([600, 1 << 20]), executor=executor)
    return Builder(config, options, Printing())


def outcome(report, folder):
    statuses = {name: job.status for name, job in report.jobs.items() if job.status in ("failed", "skipped")}
    # Through JSON, so that 1 differs from 1.0 and the order of fields counts.
    tables = {name: json.dumps(rows) for name, rows in read_tables(folder).items()} if report.ok else {}
    return {"errors": list(report.errors), "warnings": list(report.warnings), "statuses": statuses, **tables}


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    """So that a few rows fill many blocks, ranges and merge passes."""
    monkeypatch.setattr("fsmr.worker.reduce_task.BLOCK_ENTRIES", 2)
    monkeypatch.setattr("fsmr.runs.spill.BLOCK_ENTRIES", 2)
    monkeypatch.setattr("fsmr.runs.merge.CHUNK_BYTES", 1000)
    monkeypatch.setattr("fsmr.worker.collector.MAX_LISTED_KEYS", 4)
    monkeypatch.setattr("fsmr.state.summaries._MAX_INDEXED_READS", 1)
    monkeypatch.setattr("fsmr.engine.reduce_phase._MIN_RANGE_BYTES", 500)


def assert_the_same(quick, report):
    """The quick exit's answer and that of the full path."""
    full = json.loads(json.dumps(report.as_dict()))
    assert json.loads(quick) | {name: full[name] for name in ("seconds", "cpu_seconds")} == full


def as_text(tables):
    return {name: json.dumps(rows, sort_keys=True) for name, rows in tables.items()}


def naive_tables(root):
    try:
        return as_text(naive_build(root))
    except Exception as mistake:
        return mistake


# Starting a process takes as long as several steps on threads, so processes get fewer.
@pytest.mark.timeout(0 if "FSMR_MODEL_STEPS" in os.environ else 300)
@pytest.mark.parametrize(
    ("executor", "is_watching", "is_quiet", "share"),
    [
        ("thread", False, False, 0.1),
        ("thread", False, True, 0.25),
        ("thread", True, False, 0.6),
        ("process", False, False, 0.015),
        ("process", True, False, 0.035),
    ],
)
def test_every_build_equals_a_naive_one(project, monkeypatch, executor, is_watching, is_quiet, share):
    rng = random.Random(f"{SEED} {executor} {is_watching} {is_quiet}")
    world, builder, last_good, verdicts = World(project, rng, monkeypatch, is_quiet), None, None, set()
    steps, exits = round(STEPS * share), 0
    command = ["build", "--json", str(project.root / "config.yaml"), "--output", str(project.root / "build")]
    # Three builds in four trust the stamps, however new.
    ahead = [0]
    monkeypatch.setattr("fsmr.sources.disk.now", lambda: time.time_ns() + ahead[0])
    try:
        for step in range(steps):
            ahead[0] = 3 * 10**9 * (step % 4 != 3)
            for _ in range(rng.choice([1, 1, 1, 3]) if step else 0):
                world.step()
            if builder and str(project.root / "config.yaml") in world.touched:
                builder = builder.close()
            quick = not builder and entry.answer(command)
            builder = builder or builder_for(project, "build", rng, executor)
            builder.look(world.touched)
            world.touched.clear()
            report, expected = builder.build(), naive_tables(project.root)
            if quick:
                assert_the_same(quick, report)
            if not is_watching:
                builder = builder.close()
                if quick := entry.answer(command):
                    exits += 1
                    with closing(builder_for(project, "build", rng, executor)) as another:
                        assert_the_same(quick, another.build())
            if report.ok:
                last_good = as_text(project.tables())
                assert last_good == expected, f"step {step}"
            else:
                assert isinstance(expected, Exception), f"step {step}: {report.errors}"
                assert last_good is None or as_text(project.tables()) == last_good
            verdicts.add(report.ok)

            if rng.random() < (0.03 if report.ok else 0.1):
                shutil.rmtree(project.root / "clean", ignore_errors=True)
                with closing(builder_for(project, "clean", rng, "thread")) as clean:
                    expected = outcome(clean.build(), project.root / "clean")
                assert outcome(report, project.root / "build") == expected, f"step {step}"
    finally:
        if builder:
            builder.close()
    assert True in verdicts
    assert exits or not is_quiet or steps < 50
    assert False in verdicts or steps < 50
