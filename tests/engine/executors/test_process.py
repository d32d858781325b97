"""When worker processes start, and how they end."""

import os
import threading

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import build_once
from fsmr.engine.executors import pool
from fsmr.engine.options import Listener, Options
from fsmr.platform.processes import EarlyWorker

PLUGIN = """
import os
def emit(file):
    yield file.path, [os.getpid(), os.getenv("REALM"), open("rate.txt").read()]
"""


@pytest.mark.parametrize("realm", [None, "north"])
def test_an_early_worker_serves_unless_the_environment_has_changed_since(project, monkeypatch, realm):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:emit"}})
    project.write({"data/a.yaml": "a: 1", "game.py": PLUGIN, "rate.txt": "7"})
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with EarlyWorker() as early:
        process = early._group.leader
        if realm:
            monkeypatch.setenv("REALM", realm)
        assert build_once(config, Options(workers=1, early_worker=early), Listener()).ok
    pid, *seen = project.tables()["t"]["a.yaml"]
    assert seen == [realm, "7"]
    assert os.name == "nt" or (pid == process.pid) == (realm is None)  # there a launcher comes between
    assert process.returncode is not None


def test_a_plugins_exit_handlers_run_and_its_files_are_flushed(project):
    plugin = """
import atexit, os, time
log = os.fdopen(os.open("../log", os.O_WRONLY | os.O_CREAT), "w")
atexit.register(lambda: time.sleep(0.2) or log.write("ended"))
def emit(file):
    yield 1, 1
"""
    project.write({"game/data/a.yaml": "a: 1", "game/game.py": plugin})
    project.write({"game/config.yaml": "{source: data, jobs: {t: {files: a.yaml, map: 'game:emit'}}}"})
    assert project.cli("build", "game/config.yaml", "-j1").returncode == 0
    assert (project.root / "log").read_text() == "ended"


class Slot(pool.Slot):
    def __init__(self, work, is_ready):
        self.work, self.was_started, self.tasks = work, is_ready, []

    @property
    def is_ready(self):
        return self.was_started

    def start(self):
        self.was_started = True

    def run(self, round, task, ask):
        self.tasks.append(task)
        return self.work()


def test_brief_tasks_wait_for_the_worker_that_is_ready(monkeypatch):
    monkeypatch.setattr(pool, "_PATIENCE_SECONDS", 60)
    slots = [Slot(lambda: None, is_ready) for is_ready in (False, True, False)]
    assert len(list(pool.Pool(slots).run(None, range(5), pool.deque(), None))) == 5
    assert [(slot.was_started, slot.tasks) for slot in slots] == [(0, []), (1, [0, 1, 2, 3, 4]), (0, [])]


def test_tasks_that_have_waited_start_as_many_workers_as_they_need():
    together = threading.Barrier(3, timeout=30)
    slots = [Slot(together.wait, number == 0) for number in range(5)]
    assert len(list(pool.Pool(slots).run(None, range(3), pool.deque(), None))) == 3
    assert [slot.was_started for slot in slots] == [True, True, True, False, False]
