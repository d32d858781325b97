"""Runs a job that keeps state between calls: from nothing, every input in order, in one fresh worker."""

import os
from collections.abc import Callable

from fsmr.config.model import Config
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.job_run import JobRun
from fsmr.engine.staleness import Staleness, Work
from fsmr.sources.dependencies import PRESENT, Kind, subjects_of
from fsmr.state.writer import Writer
from fsmr.wording import show

_ATTEMPTS = 2


class SerialJobs:
    def __init__(
        self,
        config: Config,
        writer: Writer,
        staleness: Staleness,
        dispatcher: Dispatcher,
        notice: Callable[[str], None],
    ) -> None:
        self._config, self._writer, self._staleness = config, writer, staleness
        self._dispatcher, self._notice = dispatcher, notice

    def holds(self, run: JobRun) -> bool:
        return run.job.name in self._dispatcher.stateful or bool(self._staleness.known_state(run.job))

    def run(self, begun: JobRun, map_and_reduce: Callable[[JobRun], None]) -> JobRun:
        """What has been done for the job so far is given up. Returns the run that takes its place."""
        job, dispatcher = begun.job, self._dispatcher
        found = dispatcher.stateful.get(job.name) or self._staleness.known_state(job)[0]
        variable = self._config.root.relative(found) if os.path.isabs(found) else found
        dispatcher.depend(job.name, {Kind.STATE + variable: PRESENT})
        if not subjects_of(Kind.STATE, self._staleness.state.code.get(job.name, ())):
            self._notice(
                f"job {show(job.shown_name)} keeps state in {variable}, so one worker takes all its inputs "
                "in order, at every change. For speed, do without it or, if it is only a cache, "
                'add "stateless: true" to the job.'
            )
        assert begun.work
        reason = begun.work.reason + ("" if begun.starts_over else f", and it keeps state in {variable}")
        for _ in range(_ATTEMPTS):
            run, crashes = begun.anew(), dispatcher.crashes
            run.begin(Work(reason, None))
            with dispatcher.alone():
                map_and_reduce(run)
            # A worker that died took the state along, so the calls that followed began from the wrong one.
            if run.has_failed or dispatcher.crashes == crashes:
                return run
        message = f"its worker died twice, and lost what it kept in {variable}"
        run.fail([], [self._config.text.problem(("jobs", job.shown_name), message)])
        return run
