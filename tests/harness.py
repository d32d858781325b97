"""A project in a temporary folder, driven as a user would drive it."""

import ctypes
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import psutil
import pytest
import yaml

import fsmr

REPOSITORY = Path(__file__).parent.parent
FSMR = [sys.executable, "-m", "fsmr"]
IS_WINE = os.name == "nt" and hasattr(ctypes.windll.ntdll, "wine_get_version")
# Seconds before a test gives up waiting; never a measure of speed.
PATIENCE = int(os.environ.get("FSMR_PATIENCE", 60))


def require(what, why=None):
    """Skip unless a program is installed, or a condition holds."""
    if not (shutil.which(what) if why is None else what):
        pytest.skip(why or f"{what} is not installed")


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_tables(folder):
    with fsmr.open(folder) as tables, tables.snapshot() as snapshot:
        return {name: dict(table.items()) for name, table in snapshot.items()}


def places(diagnostics):
    return [(each.path, each.line) for each in diagnostics]


class Project:
    def __init__(self, root, **options):
        self.root, self.options = root, options
        self.processes = []

    def write(self, files):
        """Text that starts with a line end is dedented. None deletes a file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                text = textwrap.dedent(content[1:]) if content.startswith("\n ") else content
                path.write_bytes(text.encode())

    def config(self, config=None, **keys):
        config = config or {"source": "data", **keys}
        self.write({"config.yaml": yaml.safe_dump(config, sort_keys=False)})

    def build(self, **options):
        return fsmr.build(self.root / "config.yaml", **{"workers": 1, **self.options, **options})

    def errors(self, **options):
        with pytest.raises(fsmr.BuildError) as failure:
            self.build(**options)
        return list(failure.value.errors)

    def tables(self):
        return read_tables(self.root / "build")

    def rebuilt(self, **options):
        self.build(**options)
        return self.tables()

    def mapped(self, **options):
        """Build, and say how many inputs each job that ran was given."""
        return {name: job.mapped for name, job in self.build(**options).jobs.items() if job.mapped}

    def cli(self, *arguments, **options):
        command = [*FSMR, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.root, capture_output=True, encoding="utf-8", timeout=300, **options
        )

    def start(self, *arguments, **options):
        process = subprocess.Popen([*FSMR, *arguments], cwd=self.root, encoding="utf-8", **options)
        self.processes.append(process)
        return process

    def watch(self, *arguments):
        return Watch(self, *arguments)

    def spill_files(self):
        return list((self.root / "build/.fsmr").glob("scratch/**/*"))

    def close(self):
        for process in self.processes:
            process.terminate()
            process.wait()


class Watch:
    def __init__(self, project, *arguments):
        self.project, self._log = project, project.root.parent / f"{project.root.name}.log"
        with self._log.open("w") as log:
            self.process = project.start(
                "watch", "-j1", "--json", *arguments, stdout=subprocess.PIPE, stderr=log
            )
        self.reports = queue.SimpleQueue()
        threading.Thread(
            target=lambda: [self.reports.put(json.loads(line)) for line in self.process.stdout], daemon=True
        ).start()
        self.first = self.report()

    @property
    def stderr(self):
        return self._log.read_text("utf-8")

    def report(self, wanted=lambda report: True):
        try:
            while not wanted(report := self.reports.get(timeout=PATIENCE)):
                pass
        except queue.Empty:
            pytest.fail(f"no such build came:\n{self.stderr}")
        return report

    def until(self, tables):
        self.report(lambda report: report["ok"] and self.project.tables() == tables)

    def pause(self):
        os.kill(self.process.pid, signal.SIGSTOP)

    def resume(self):
        os.kill(self.process.pid, signal.SIGCONT)
