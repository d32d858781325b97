"""Runs tasks on threads of fsmr's own process, where a debugger can reach them. Nothing can time them out."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout

from fsmr.executors.pool import Pool, Slot
from fsmr.tasks import Ask, Outcome, Round, Setup, Task
from fsmr.worker.runtime import Runtime
from fsmr.worker.tracking.tracker import CodeTracker

# A process has one import path and one working folder, so builds on threads take turns.
_IMPORT_SYSTEM = threading.RLock()


class ThreadSlot(Slot):
    def __init__(self, setup: Setup, code: CodeTracker) -> None:
        self._runtime = Runtime(setup, code, lambda lookup: self._ask(lookup), owns_process=False)

    def run(self, round: Round, task: Task, ask: Ask) -> Outcome:
        self._ask = ask
        return self._runtime.run(round, task, None)

    def close(self) -> None:
        self._runtime.close()


class ThreadPool(Pool):
    def __init__(self, setup: Setup, workers: int) -> None:
        self._folder = setup.config.folder
        self._undo = ExitStack()
        self._undo.enter_context(_IMPORT_SYSTEM)
        code = self._undo.enter_context(CodeTracker(setup.config, owns_process=False))
        super().__init__([ThreadSlot(setup, code) for _ in range(workers)])

    @contextmanager
    def building(self) -> Iterator[None]:
        """Give plugins the working folder and the standard output that they have in a worker process."""
        sys.stdout.flush()
        stdout = os.dup(1)
        os.dup2(2, 1)
        try:
            with chdir(self._folder), redirect_stdout(sys.stderr):
                yield
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)

    def close(self) -> None:
        with self._undo:
            super().close()
