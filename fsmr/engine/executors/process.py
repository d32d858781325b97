"""The default executor: a worker process for each slot, replaced when it dies or runs out of time."""

import os
import subprocess
import threading
import time
from contextlib import AbstractContextManager, closing, suppress

from fsmr import wire
from fsmr.core.diagnostics import Diagnostic
from fsmr.engine.executors.pool import Pool, Slot
from fsmr.platform.processes import EarlyWorker, ProcessGroup, start_worker
from fsmr.report import BuildError, Report
from fsmr.sources import disk
from fsmr.tasks import Ask, Crash, Done, KeptState, Lookup, Outcome, Reuse, Round, Setup, Task
from fsmr.worker.status import Call, read_call

_GRACE_SECONDS = 3


class ProcessPool(Pool):
    def __init__(self, setup: Setup, workers: int, early: EarlyWorker | None = None) -> None:
        super().__init__([ProcessSlot(setup, early) for _ in range(workers)])
        self._setup = setup

    def alone(self) -> AbstractContextManager[Pool]:
        return closing(ProcessPool(self._setup, 1))


class ProcessSlot(Slot):
    def __init__(self, setup: Setup, early: EarlyWorker | None = None) -> None:
        self._setup, self._early = setup, early
        self._group: ProcessGroup | None = None
        self._setting_up: threading.Thread | None = None
        self._lock = threading.RLock()  # the task's thread starts processes, and the host's ends them
        self._has_timeouts = any(job.timeout for job in setup.jobs.values())
        self._has_worked = self._is_stopping = self._is_closed = False
        self._status_file: str | None = None
        self._call_seen = 0, 0.0  # a call's number, and when it was first seen
        self._timed_out: float | None = None
        self._caches_of: Round | None = None  # the build whose data the worker's caches may hold

    def start(self) -> None:
        with self._lock:
            if self._group and self._group.leader.poll() is not None:
                self._end()
            if self._group is None and not self._is_closed:
                self._has_worked = self._is_stopping = False
                self._group = self._spawn()
                self._setting_up = threading.Thread(target=self._set_up, args=[self._group], daemon=True)
                self._setting_up.start()

    @property
    def is_ready(self) -> bool:
        return bool(self._group and self._setting_up and not self._setting_up.is_alive())

    def _spawn(self) -> ProcessGroup:
        try:
            return (self._early and self._early.take()) or start_worker()
        except OSError as error:
            raise BuildError(Report([Diagnostic(f"cannot start a worker: {error}")])) from None

    def _set_up(self, group: ProcessGroup) -> None:
        assert group.leader.stdin and group.leader.stdout
        with suppress(OSError, ValueError):  # its first task will find that it has died
            wire.write_frame(group.leader.stdin, wire.encode(self._setup))
            wire.read_frame(group.leader.stdout)

    def run(self, round: Round, task: Task, ask: Ask) -> Outcome:
        if self._caches_of not in (None, round):
            self._end()
        self.start()
        if (group := self._group) is None:
            return Crash("the build was stopped")
        process = group.leader
        assert process.stdin and process.stdout and self._setting_up
        status_file = os.path.join(round.scratch, f"{process.pid}.status")
        self._status_file, self._call_seen, self._timed_out = status_file, (0, 0.0), None
        self._setting_up.join()
        self._has_worked = True
        with suppress(OSError, ValueError):  # a broken or closed pipe: it has died
            wire.write_frame(process.stdin, wire.encode((round, task, status_file, disk.stand_ins)))
            while frame := wire.read_frame(process.stdout):
                message = wire.decode(frame)
                if not isinstance(message, Lookup):
                    reuse = message.reuse if isinstance(message, Done) else None
                    self._caches_of = round if reuse is Reuse.THIS_BUILD else None
                    if isinstance(message, KeptState) or reuse is Reuse.NEVER:
                        self._end()
                    return message  # type: ignore[no-any-return]
                wire.write_frame(process.stdin, wire.encode(ask(message)))
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        self._end()
        call = read_call(status_file)
        return Crash(self._cause(group), call.job if call else None, call.subject if call else None)

    def check(self) -> None:
        with self._lock:
            if self._group is None or self._status_file is None:
                return
            if self._group.leader.poll() is not None:  # a child that it forked may be holding the pipe open
                self._group.kill()
            elif self._has_timeouts and (call := read_call(self._status_file)) and call.timeout:
                if call.number != self._call_seen[0]:
                    self._call_seen = call.number, time.monotonic()
                elif time.monotonic() - self._call_seen[1] > call.timeout:
                    self._timed_out = call.timeout
                    self._group.kill()

    def call(self) -> Call | None:
        return read_call(self._status_file) if self._status_file else None

    def stop(self) -> None:
        if self._group and self._group.leader.stdin and self._has_worked and not self._is_stopping:
            self._is_stopping = True
            with suppress(OSError):
                wire.write_frame(self._group.leader.stdin, b"")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._group and self._is_stopping:
                # Not wait(timeout), which polls and so adds to the time of every build.
                deadline = threading.Timer(_GRACE_SECONDS, self._group.kill)
                deadline.start()
                self._group.leader.wait()
                deadline.cancel()
            self._end()

    def _end(self) -> None:
        with self._lock:
            group, self._group, self._caches_of = self._group, None, None
            if group:
                group.close()

    def _cause(self, group: ProcessGroup) -> str:
        if self._timed_out:
            return f"it ran past the timeout of {self._timed_out:g} s"
        return f"the worker {group.ending()}"
