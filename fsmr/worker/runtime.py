"""Runs one task after another, in a worker process or on a thread."""

import gc
import time
import traceback
from typing import TYPE_CHECKING, Any

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.sources.routes import Router
from fsmr.store.runs import Damaged, SpillError
from fsmr.tasks import (
    Ask,
    Crash,
    Done,
    Fault,
    FaultKind,
    Locate,
    Merge,
    Outcome,
    Prepare,
    Prepared,
    Reduce,
    Round,
    Setup,
    Task,
)
from fsmr.worker.failures import CommandDied, ConfigFailure, StateChanged
from fsmr.worker.map_task import run_map
from fsmr.worker.plugin.binding import Plugins
from fsmr.worker.reduce_task import run_merge, run_reduce
from fsmr.worker.session import Session
from fsmr.worker.status import Call
from fsmr.worker.tracking import CodeTracker

if TYPE_CHECKING:
    from fsmr.worker.typed import Types


class Runtime:
    def __init__(self, setup: Setup, code: CodeTracker, ask: Ask, owns_process: bool = True) -> None:
        self._setup, self._code, self._ask = setup, code, ask
        self._router = Router(setup.config, setup.jobs)
        self._monitor = code.monitor()
        self._plugins = Plugins(setup.config, self._router, _types(setup), code, self._monitor)
        self._session: Session | None = None
        self._clock, self._cpu = time.process_time if owns_process else time.thread_time, 0.0

    def run(self, round: Round, task: Task, status_file: str | None) -> Outcome:
        if self._session is None or self._session.round != round:
            self._session = None
            self._plugins.forget_failures()
            self._code.keep_copies_in(round.copies)
            gc.collect(1)  # a session has cycles, and a worker's collector seldom runs by itself
            self._session = Session(
                self._setup, round, self._router, self._plugins, self._code, self._monitor, self._ask
            )
        session = self._session
        session.start_task(makes_rows=not isinstance(task, Prepare | Locate))
        try:
            session.status.attach(status_file)
            answer = _dispatch(session, task)
            before, self._cpu = self._cpu, self._clock()
            observed = session.observed()
            return Done(answer, observed, self._cpu - before, self._code.reuse)
        except StateChanged as change:
            return change.state
        except CommandDied as error:
            call = session.status.call()
            return Crash(str(error), call and call.job, call and call.subject)
        except Failure as failure:  # a plugin that was sound when the build began
            return Crash(failure.first.message, failure.first.job)
        except SpillError as error:
            return Fault(FaultKind.DISK, str(error))
        except Damaged:
            return Fault(FaultKind.DAMAGE, "")
        except Exception:
            return Fault(FaultKind.BUG, traceback.format_exc())
        finally:
            session.end_task()

    def call(self) -> Call | None:
        return session.status.call() if (session := self._session) else None

    def close(self) -> None:
        self._plugins.close()


def _types(setup: Setup) -> "Types | None":
    if not setup.config.is_typed:
        return None
    from fsmr.worker.typed import Types

    return Types(setup.config, setup.jobs)


def _dispatch(session: Session, task: Task) -> Any:
    match task:
        case Prepare():
            return _prepare(session, task)
        case Merge():
            return run_merge(session, task)
        case Reduce():
            return run_reduce(session, task)
        case Locate():
            from fsmr.worker.locating.task import run_locate

            return run_locate(session, task)
        case _:
            return run_map(session, task)


def _prepare(session: Session, task: Prepare) -> Prepared:
    config_errors: list[Diagnostic] = []
    prepared = Prepared(config_errors, {}, {})
    for name in task.jobs:
        job = session.setup.jobs[name]
        try:
            prepared.defined_at[name] = session.bind(job).defined_at
        except ConfigFailure as failure:
            config_errors += failure.diagnostics
        except Failure as failure:
            prepared.errors[name] = list(failure.diagnostics)
    return prepared
