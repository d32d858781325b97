"""The default executor: a worker process for each slot, replaced when it dies or runs out of time."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import AbstractContextManager, closing, suppress

from fsmr import wire
from fsmr.diagnostics import Diagnostic
from fsmr.executors.pool import Pool, Slot
from fsmr.report import BuildError, Report
from fsmr.sources.dependencies import WORKER_VARIABLES
from fsmr.tasks import Ask, Crash, Done, KeptState, Lookup, Outcome, Round, Setup, Task
from fsmr.worker.status import Call, read_call

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_GRACE_SECONDS = 3


def python_command(module: str, function: str) -> list[str]:
    """A command that calls one of fsmr's functions, without the working folder on its import path."""
    code = f"import sys; sys.path.append(sys.argv[1]); from {module} import {function}; {function}()"
    return [sys.executable, "-P", "-c", code, _PACKAGE_FOLDER]


class ProcessPool(Pool):
    def __init__(self, setup: Setup, workers: int) -> None:
        super().__init__([ProcessSlot(setup) for _ in range(workers)])
        self._setup = setup

    def alone(self) -> AbstractContextManager[Pool]:
        return closing(ProcessPool(self._setup, 1))


class ProcessSlot(Slot):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()  # the task's thread starts processes, and the host's ends them
        self._has_timeouts = any(job.timeout for job in setup.jobs.values())
        self._has_setup = self._is_stopping = self._is_closed = False
        self._status_file: str | None = None
        self._call_seen = 0, 0.0  # a call's number, and when it was first seen
        self._timed_out: float | None = None
        self._caches_of: Round | None = None  # the build whose data the worker's caches may hold
        self._lifeline: int | None = (
            None  # a pipe whose closing, even by this process's death, ends the worker
        )

    def start(self) -> None:
        with self._lock:
            if self._process and self._process.poll() is not None:
                self._end()
            if self._process is None and not self._is_closed:
                self._has_setup = False
                self._process = self._spawn()

    def _spawn(self) -> subprocess.Popen[bytes]:
        theirs: list[int] = []
        try:
            if sys.platform == "linux":
                reading, self._lifeline = os.pipe()
                theirs = [reading]
            # In its own session, Ctrl-C reaches only the host, which ends the worker with its children.
            return subprocess.Popen(
                [*python_command("fsmr.worker.main", "main"), *map(str, theirs)],
                pass_fds=theirs,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=self._setup.config.folder,
                env={**os.environ, **WORKER_VARIABLES},
                start_new_session=True,
            )
        except OSError as error:
            raise BuildError(Report([Diagnostic(f"cannot start a worker: {error}")])) from None
        finally:
            for descriptor in theirs:
                os.close(descriptor)

    def run(self, round: Round, task: Task, ask: Ask) -> Outcome:
        if self._caches_of not in (None, round):
            self._end()
        self.start()
        if (process := self._process) is None:
            return Crash("the build was stopped")
        assert process.stdin and process.stdout
        status_file = os.path.join(round.scratch, f"{process.pid}.status")
        self._status_file, self._call_seen, self._timed_out = status_file, (0, 0.0), None
        with suppress(OSError, ValueError):  # a broken or closed pipe: it has died
            if not self._has_setup:
                wire.write_frame(process.stdin, wire.encode(self._setup))
                self._has_setup = True
            wire.write_frame(process.stdin, wire.encode((round, task, status_file)))
            while frame := wire.read_frame(process.stdout):
                message = wire.decode(frame)
                if not isinstance(message, Lookup):
                    is_done = isinstance(message, Done)
                    self._caches_of = round if is_done and message.holds_caches else None
                    if isinstance(message, KeptState) or (is_done and message.is_spent):
                        self._end()
                    return message  # type: ignore[no-any-return]
                wire.write_frame(process.stdin, wire.encode(ask(message)))
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        self._end()
        call = read_call(status_file)
        return Crash(
            self._cause(process.returncode), call.job if call else None, call.subject if call else None
        )

    def check(self) -> None:
        with self._lock:
            if self._process is None or self._status_file is None:
                return
            if self._process.poll() is not None:  # a child that it forked may be holding the pipe open
                _kill_with_children(self._process)
            elif self._has_timeouts and (call := read_call(self._status_file)) and call.timeout:
                if call.number != self._call_seen[0]:
                    self._call_seen = call.number, time.monotonic()
                elif time.monotonic() - self._call_seen[1] > call.timeout:
                    self._timed_out = call.timeout
                    _kill_with_children(self._process)

    def call(self) -> Call | None:
        return read_call(self._status_file) if self._status_file else None

    def stop(self) -> None:
        if self._process and self._process.stdin and self._has_setup:
            self._is_stopping = True
            with suppress(OSError):
                wire.write_frame(self._process.stdin, b"")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._process and self._is_stopping:
                # Not wait(timeout), which polls and so adds to the time of every build.
                impatience = threading.Timer(_GRACE_SECONDS, _kill_with_children, [self._process])
                impatience.start()
                self._process.wait()
                impatience.cancel()
            self._end()

    def _end(self) -> None:
        with self._lock:
            process, self._process, self._caches_of = self._process, None, None
            if process and process.stdin and process.stdout:
                _kill_with_children(process)
                process.wait()
                if self._lifeline is not None:
                    os.close(self._lifeline)
                for pipe in (process.stdin, process.stdout):
                    with suppress(OSError):
                        pipe.close()

    def _cause(self, status: int) -> str:
        if self._timed_out:
            return f"it ran past the timeout of {self._timed_out:g} s"
        if status < 0:
            return f"the worker was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"the worker exited with status {status}"


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(
                ["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False
            )
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
