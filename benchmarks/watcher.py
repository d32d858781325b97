"""A running `fsmr watch`, with this process as the game that reads its tables."""

import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

import fsmr
from benchmarks.edits import Edit
from benchmarks.process import Failure, anonymous_bytes, family
from benchmarks.sides import Side

PATIENCE_SECONDS = 120


def wait_until(done: Callable[[], bool], process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if process.poll() is not None or time.monotonic() > deadline:
            raise Failure(f"fsmr watch ended or made no build:\n{log.read_text()[-2000:]}")
        time.sleep(0.001)


@dataclass(frozen=True)
class Watcher:
    process: subprocess.Popen[bytes]
    log: Path
    tables: Mapping[str, Any]

    def save_to_readable(self, edit: Edit, table: str) -> float:
        rows = self.tables[table]
        start = time.perf_counter()
        edit.save()
        wait_until(lambda: rows[edit.key][edit.field] == edit.value, self.process, self.log)
        return time.perf_counter() - start

    def memory(self) -> int:
        return anonymous_bytes(self.process.pid)

    def cpu_seconds(self) -> float:
        # The first four are user and system time, a process's own and its ended children's.
        return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in family(self.process.pid))


@contextmanager
def watching(build: Side) -> Iterator[Watcher]:
    """Watch the project that `build` has built."""
    program, _, *arguments = build.command
    lines, log = build.output.with_name("builds.jsonl"), build.output.with_name("watch.log")
    with (
        lines.open("w") as stdout,
        log.open("w") as stderr,
        subprocess.Popen([program, "watch", *arguments], stdout=stdout, stderr=stderr) as process,
    ):
        try:
            wait_until(lambda: lines.stat().st_size > 0, process, log)
            with fsmr.open(build.output) as tables:
                yield Watcher(process, log, tables)
        finally:
            process.terminate()
