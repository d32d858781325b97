"""Random histories. After every step, the tables, exports and patched packs must be those of a naive build
that shares no code with fsmr; or fsmr must fail where it does, blame no other file, and change nothing.

`histories` has the projects and their edits, and `naive*.py` the oracle. FSMR_MODEL_STEPS sets the number of
steps on the default executor, and FSMR_MODEL_SEED picks other histories. A failure says how to replay it,
and leaves the project as it then was.
"""

import contextlib
import gc
import io
import json
import os
import random
import re
import shutil
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import naive
import pytest
from histories.plugins import Plugins, QuietPlugins
from histories.typed import Typed

import fsmr
from fsmr.cli import entry
from fsmr.cli.main import main
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import Builder
from fsmr.engine.options import Listener, Options

STEPS = int(os.environ.get("FSMR_MODEL_STEPS", 200))
SEED = int(os.environ.get("FSMR_MODEL_SEED", 0))


# Ways to drive fsmr. Each gives a report as `--json` prints it.


def command(*arguments):
    """In this process, which is quicker and lets the test move the clock."""
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()):
        status = main(list(map(str, arguments)))
    gc.unfreeze()
    if "--json" not in arguments:
        return status
    report = json.loads(output.getvalue())
    assert report["ok"] == (status == 0)
    return report


def library(config, **options):
    try:
        return fsmr.build(config, **options).as_dict()
    except fsmr.BuildError as error:
        return error.report.as_dict()


class Watcher:
    """`fsmr watch` without the file events, which would split or join steps by chance."""

    def __init__(self, config):
        self.config, self.builder = config, None

    def build(self, touched, **options):
        if {Path(path).name for path in touched} & {"config.yaml", "types.yaml"}:
            self.close()
        self.builder = self.builder or Builder(
            read_config(str(self.config), Overrides()), Options(**options), Listener(), is_watching=True
        )
        self.builder.look(touched)
        return self.builder.build().as_dict()

    def close(self):
        self.builder = self.builder and self.builder.close()


# Reading what it made


def stored(*paths):
    with fsmr.open(*paths) as tables:
        return {name: dict(table.items()) for name, table in tables.items()}


def exported(path):
    if path.is_file():
        return stored(path)
    tables = {file.stem: json.loads(file.read_bytes()) for file in path.glob("*.json")}
    return {name: {row["key"]: row["value"] for row in rows} for name, rows in tables.items()}


def bytes_below(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_equal(found, expected, what):
    """As JSON, so that 1 differs from 1.0, and the order of rows and fields counts."""
    assert sorted(found) == sorted(expected), what
    for name, rows in expected.items():
        if json.dumps(found[name]) != json.dumps(rows):
            for key in [*rows, *found[name]]:
                assert json.dumps(found[name].get(key)) == json.dumps(rows.get(key)), (
                    f"{what}: {name}[{key!r}]"
                )
            assert list(found[name]) == list(rows), f"{what}: the keys of {name}"


class Trial:
    """One history, and the checks of each step. `seen` counts what came of them."""

    def __init__(self, history, executor, is_watching, rng):
        self.history, self.executor, self.rng = history, executor, rng
        self.root, self.config = history.root, history.root / "config.yaml"
        self.watcher = Watcher(self.config) if is_watching else None
        self.seen, self.is_broken = Counter(), False
        self.tables, self.exports = None, {}  # as they were last made
        self.release = []  # a pack, and the patches since

    def step(self):
        self.takes_the_quick_exit()
        build = naive.Build(self.root)
        names = list(build.config.get("exports", []))
        exports = {} if build.mistakes else {name: naive.Export(build, name) for name in names}
        mistakes = build.mistakes or [mistake for each in exports.values() for mistake in each.mistakes]
        if not mistakes:  # now and then an export falls some builds behind
            names = [name for name in names if self.chance(0.85)]

        if names and self.executor == "process" and not self.watcher:
            report = self.export(names, exports, mistakes)  # which builds first
            self.check_tables(build, report)
        else:
            self.check_verdict(report := self.build(), build.mistakes)
            self.check_tables(build, report)
            if names and report["ok"]:
                self.export(names, exports, mistakes)

        if not mistakes and not self.watcher and self.chance(0.4):
            self.check_idle_build()
        if self.chance(0.15 if build.mistakes else 0 if mistakes else 0.03):
            self.check_against_a_clean_build(report)
        self.seen["broken" if mistakes else "mended" if self.is_broken else "built"] += 1
        self.is_broken = bool(mistakes)

    def chance(self, share):
        return self.rng.random() < share

    def options(self):
        return {"workers": self.rng.choice([1, 1, 1, 2]), "memory": self.rng.choice(self.history.MEMORIES)}

    def note(self, text):
        self.history.log.append(f"  > {text}")

    def build(self):
        options, touched, self.history.touched = self.options(), self.history.touched, []
        self.note(f"build {options}")
        if self.watcher:
            return self.watcher.build(touched, executor=self.executor, **options)
        return library(self.config, executor=self.executor, **options)

    def check_verdict(self, report, mistakes):
        guilty = {self.root / name for mistake in mistakes for name in mistake.files}
        foreseen = sorted(set(map(str, mistakes)))[:10]
        for error in report["errors"]:
            shown = "{file}:{line}: job {job}: {message}".format_map(error)
            assert Path(error["file"] or "") in guilty, f"{shown}\nThe oracle has {foreseen}"
        assert report["ok"] == (not mistakes), f"The oracle has {foreseen}"
        self.seen.update({mistake.kind for mistake in mistakes})

    def check_tables(self, build, report):
        if report["ok"]:
            self.check_warnings(build, report["warnings"])
        self.tables = self.tables if build.mistakes else build.tables
        assert_equal(stored(self.root / "build"), self.tables, "the store")

    def check_warnings(self, build, warnings):
        """The rules' messages show the values that they saw."""
        of_rules = {found[0] for each in warnings if (found := re.match("odd: .*?;", each["message"]))}
        of_removes = {each["file"] for each in warnings if "to remove" in each["message"]}
        assert (
            of_rules | {Path(each).relative_to(self.root).as_posix() for each in of_removes} == build.warnings
        )
        self.seen.update(["rule warned"] * bool(of_rules) + ["remove warned"] * bool(of_removes))

    def export(self, names, exports, mistakes):
        before, options = bytes_below(self.root / "dist"), self.options()
        self.note(f"export {' '.join(names)} {options}")
        flags = [f"--{name}={value}" for name, value in options.items()]
        report = command("export", self.config, *names, "--json", *flags)
        self.check_verdict(report, mistakes)
        if not report["ok"]:
            assert bytes_below(self.root / "dist") == before
            return report
        for name in names:
            path, tables = self.root / exports[name].options["path"], exports[name].tables
            assert_equal(exported(path), tables, f"the export {name}")
            self.seen["export unchanged" if tables == self.exports.get(name) else "export changed"] += 1
            self.exports[name] = tables
            if path.is_file() and self.chance(0.5):
                self.check_patch(path, tables)
        return report

    def check_patch(self, pack, tables):
        """From the last pack that was released, which players have as a first pack and its patches."""
        last, new = self.root / "released.pack", self.root / f"release.{len(self.release)}"
        if self.release:
            self.note(f"patch {last.name} {pack.name} -o {new.name} --breaking")
            assert command("patch", last, pack, "-o", new, "--breaking") == 0  # a history changes types too
            assert_equal(stored(*self.release, new), tables, "the patched pack")
            self.seen["chain of patches" if self.release[1:] else "patch"] += 1
        if not 0 < len(self.release) < 4:
            self.release, new = [], shutil.copy(pack, self.root / "release.0")
        self.release.append(new)
        shutil.copy(pack, last)

    def check_idle_build(self):
        """A second build has nothing to do. It may leave a note, by which the next one ends at once."""
        report = command("build", self.config, "--json")
        assert report["ok"]
        assert not any(job["changed"] for job in report["jobs"].values())
        if self.takes_the_quick_exit():
            self.seen["quick exit"] += 1

    def takes_the_quick_exit(self):
        """If so, its answer must be that of the full path."""
        if quick := entry.answer(["build", "--json", str(self.config)]):
            full = command("build", self.config, "--json")
            assert json.loads(quick) | {name: full[name] for name in ("seconds", "cpu_seconds")} == full
        return bool(quick)

    def check_against_a_clean_build(self, report):
        def problems(report):
            jobs = {name: job["status"] for name, job in report["jobs"].items()}
            stopped = {name: status for name, status in jobs.items() if status in ("failed", "skipped")}
            return json.loads(json.dumps([report["errors"], report["warnings"], stopped]))

        self.note("clean build")
        clean = library(self.config, output=self.root / "clean", executor="thread", **self.options())
        shutil.rmtree(self.root / "clean")
        assert problems(report) == problems(clean)

    def missed(self):
        """What should have happened in a long enough history, and did not."""
        edits = self.history.round()
        outcomes = {"built", "broken", "mended"} | {edit.mistake for edit in edits if edit.mistake}
        if self.exports:
            outcomes |= {"export changed", "export unchanged", "patch", "chain of patches"}
        if isinstance(self.history, Typed):
            outcomes |= {"rule warned", "remove warned"}
        if self.history.IS_QUIET and not self.watcher:
            outcomes.add("quick exit")
        return (set(edits) - self.history.dealt) | (outcomes - self.seen.keys())


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch, executor):
    """So that a few rows fill many blocks, ranges and merge passes."""
    monkeypatch.setattr("fsmr.engine.reduce_phase._MIN_RANGE_BYTES", 500)
    if executor == "thread":  # a worker process would not see these, and must agree with the host
        monkeypatch.setattr("fsmr.worker.reduce_task.BLOCK_ENTRIES", 2)
        monkeypatch.setattr("fsmr.store.runs.BLOCK_ENTRIES", 2)
        monkeypatch.setattr("fsmr.store.runs.CHUNK_BYTES", 1000)
        monkeypatch.setattr("fsmr.worker.collector.MAX_LISTED_KEYS", 4)
        monkeypatch.setattr("fsmr.state.summaries._MAX_INDEXED_READS", 1)


# The shares of the default executor add up to 1. Threads come on top.
CASES = [
    (Typed, "process", "once", 0.4),
    (Typed, "process", "watch", 0.35),
    (Plugins, "process", "once", 0.08),
    (Plugins, "process", "watch", 0.17),
    (Typed, "thread", "watch", 0.05),
    (Plugins, "thread", "watch", 0.26),
    (QuietPlugins, "thread", "once", 0.26),
]


@pytest.mark.timeout(0 if "FSMR_MODEL_STEPS" in os.environ else None)
@pytest.mark.parametrize(("kind", "executor", "mode", "share"), CASES)
@mock.patch.dict(os.environ)
def test_every_build_equals_a_naive_one(tmp_path, monkeypatch, request, kind, executor, mode, share):
    seed, steps = f"{SEED} {kind.__name__} {executor} {mode}", round(STEPS * share)
    history = kind(tmp_path / "project", random.Random(seed))
    trial = Trial(history, executor, mode == "watch", random.Random(f"{seed} checks"))
    # Three builds in four trust the stamps, however new.
    monkeypatch.setattr("fsmr.sources.disk.now", lambda: time.time_ns() + 3 * 10**9 * (step % 4 != 3))
    try:
        for step in range(steps):
            history.log.append(f"step {step}")
            history.step(trial.is_broken) if step else history.start()
            trial.step()
    except Exception as failure:
        (tmp_path / "history.log").write_text("\n".join(history.log), "utf-8")
        failure.add_note("\n".join(history.log[-40:]))
        failure.add_note(f"The project and all of history.log are in {tmp_path}. To replay step {step}:")
        failure.add_note(f'FSMR_MODEL_SEED={SEED} FSMR_MODEL_STEPS={STEPS} pytest "{request.node.nodeid}"')
        raise
    finally:
        if trial.watcher:
            trial.watcher.close()
    print(dict(trial.seen))  # `-rP` shows it
    assert steps < history.ENOUGH_STEPS or not trial.missed()
