"""Starts and ends fsmr's child processes. It imports little, so that a worker can start before all else."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import fsmr
from fsmr.platform import WORKER_VARIABLES

TYPE_CHECKING = False  # the early worker would wait for `typing`
if TYPE_CHECKING:
    from typing import Any

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(fsmr.__file__)))


class ProcessGroup:
    """A worker process with all that it starts, which end together. Ctrl-C reaches only the host."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        """The leader's stdin and stdout are pipes. Raises OSError."""
        options: dict[str, Any] = {"env": variables, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with ExitStack() as held, ExitStack() as passed:
            if sys.platform == "win32":
                from fsmr.platform.windows.job_object import JobObject

                self._job = JobObject()
                held.callback(self._job.close)
                self.leader = self._job.start(command, subprocess.CREATE_NEW_PROCESS_GROUP, **options)
            else:
                theirs = []
                if sys.platform == "linux":  # a pipe whose closing, even by this process's death, ends them
                    reading, writing = os.pipe()
                    passed.callback(os.close, reading)
                    held.callback(os.close, writing)
                    theirs = [reading]
                self.leader = subprocess.Popen(
                    [*command, *map(str, theirs)], pass_fds=theirs, start_new_session=True, **options
                )
            self._held = held.pop_all()

    def kill(self) -> None:
        if sys.platform == "win32":
            self._job.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.leader.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self.leader.wait()
        self._held.close()
        for pipe in filter(None, (self.leader.stdin, self.leader.stdout)):
            with suppress(OSError):
                pipe.close()

    def ending(self) -> str:
        """How the leader ended, to follow "the worker"."""
        status = self.leader.returncode
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        if status >= 0xC000_0000:  # how Windows tells of a crash
            return f"crashed with status 0x{status:08X}"
        return f"exited with status {status}"


def python_command(module: str, function: str, first: str = "pass") -> list[str]:
    """A command that calls one of fsmr's functions, without the working folder on its import path."""
    code = f"import sys; sys.path.append(sys.argv[1]); {first}; from {module} import {function}; {function}()"
    # So that a plugin's `open` and `print` mean the same text as elsewhere, and not the locale's code page.
    encoding = ["-X", "utf8"] if sys.platform == "win32" else []
    return [sys.executable, *encoding, "-P", "-c", code, _PACKAGE_FOLDER]


def start_worker() -> ProcessGroup:
    """It knows of no project until it is sent a Setup. Raises OSError."""
    # Modules, parsed data and sort buffers are no garbage, and by default the collector scans them often.
    command = python_command("fsmr.worker.main", "main", first="import gc; gc.set_threshold(400_000)")
    return ProcessGroup(command, {**os.environ, **WORKER_VARIABLES})


class EarlyWorker:
    """A worker that does its imports while the host does its own, which is half of a small build."""

    def __init__(self) -> None:
        self._variables, self._group = dict(os.environ), None
        with suppress(OSError):  # it will be reported if a worker is needed
            self._group = start_worker()

    def __enter__(self) -> "EarlyWorker":
        return self

    def __exit__(self, *_: object) -> None:
        if self._group:
            self._group.close()

    def take(self) -> ProcessGroup | None:
        """Once, and only if a worker started now would be the same."""
        if self._variables != os.environ:
            return None
        group, self._group = self._group, None
        return group
