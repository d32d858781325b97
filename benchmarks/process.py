"""Runs a command and measures it, together with every process that it starts. Needs Linux's /proc."""

import os
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

CHECKOUT = Path(__file__).parent.parent
SAMPLE_SECONDS = 0.1


class Failure(Exception):
    """A side failed or made wrong tables, so its figures mean nothing."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str


@contextmanager
def helpers_of_tests() -> Iterator[None]:
    """Lets the block import from the tests, which write packs, and compile and drive each reader."""
    sys.path.append(str(CHECKOUT / "tests"))
    import pytest

    try:
        yield
    except (AssertionError, pytest.skip.Exception) as error:
        raise Failure(str(error)) from None


def family(pid: int) -> list[int]:
    """A process and its descendants. psutil would read every process on the machine to find them."""
    pids = [pid]
    for parent in pids:
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.listdir(f"/proc/{parent}/task"):
                pids += map(int, Path(f"/proc/{parent}/task/{thread}/children").read_bytes().split())
    return pids


def anonymous_bytes(pid: int) -> int:
    """Resident memory less mapped files, which the kernel can drop: an LMDB map does not count."""
    pages = 0
    for member in family(pid):
        with suppress(FileNotFoundError, ProcessLookupError):
            _, resident, shared, *_ = Path(f"/proc/{member}/statm").read_bytes().split()
            pages += int(resident) - int(shared)
    return pages * os.sysconf("SC_PAGE_SIZE")


def sample_peak(pid: int, ended: threading.Event) -> int:
    """Samples come quickly at first, so that a short run gets several too."""
    peak, pause = anonymous_bytes(pid), SAMPLE_SECONDS / 20
    while not ended.wait(pause):
        peak, pause = max(peak, anonymous_bytes(pid)), min(SAMPLE_SECONDS, pause * 1.3)
    return peak


def cpu_of_children() -> float:
    """User and system time, of those that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(command: Command, variables: Mapping[str, str] | None = None, status: int = 0) -> Run:
    environment = {**os.environ, **(variables or {})}
    os.sync()  # Otherwise this side's commit pays for pages that the last side left dirty.
    ended, pipe = threading.Event(), subprocess.PIPE
    cpu, start = cpu_of_children(), time.perf_counter()
    with (
        subprocess.Popen(
            command, cwd=CHECKOUT, env=environment, stdout=pipe, stderr=pipe, text=True
        ) as process,
        ThreadPoolExecutor(1) as sampler,
    ):
        peak = sampler.submit(sample_peak, process.pid, ended)
        try:
            stdout, stderr = process.communicate()
            seconds = time.perf_counter() - start
        finally:
            ended.set()
    if process.returncode != status:
        words = " ".join(map(str, command))
        raise Failure(f"`{words}` exited with {process.returncode}:\n{stderr[-2000:]}{stdout[-2000:]}")
    return Run(seconds, cpu_of_children() - cpu, peak.result(), stdout)
