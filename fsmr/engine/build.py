"""One build, short of its commit. A clean build is an incremental one from an empty store."""

from functools import partial
from heapq import nsmallest
from itertools import chain

from fsmr.config.model import ConfigText, Job
from fsmr.diagnostics import Diagnostic, in_order
from fsmr.engine.batches import Batches
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.job_run import JobRun
from fsmr.engine.locating import Tracer
from fsmr.engine.map_phase import GaveUp, MapPhase
from fsmr.engine.options import Listener
from fsmr.engine.plan import Plan
from fsmr.engine.reduce_phase import ReducePhase
from fsmr.engine.serial import SerialJobs
from fsmr.engine.staleness import Staleness, Work
from fsmr.engine.unseen import UnseenCode
from fsmr.engine.unused import config_warnings
from fsmr.report import ConfigError, FileCounts, JobReport, JobStatus, Report
from fsmr.sources.origins import path_of
from fsmr.sources.routes import SCHEMAS_JOB
from fsmr.sources.tree import Tree
from fsmr.state.bookkeeping import JOB_DATABASES, State, decode_record, job_database
from fsmr.state.updates import TableUpdate
from fsmr.state.writer import Writer
from fsmr.tasks import Crash, Note, Prepare
from fsmr.wording import show

EDITS_NAMED = 100


class Build:
    def __init__(
        self,
        plan: Plan,
        tree: Tree,
        writer: Writer,
        staleness: Staleness,
        dispatcher: Dispatcher,
        memory: int,
        listener: Listener,
    ) -> None:
        self._plan, self._tree, self._config, self._writer = plan, tree, tree.config, writer
        self._staleness, self._dispatcher, self._state = staleness, dispatcher, staleness.state
        self._runs = {name: JobRun(job, writer) for name, job in plan.jobs.items()}
        self._errors: list[Note] = list(tree.errors)
        self._defined_at = dict(self._state.defined_at)
        batches = Batches(plan, tree, staleness.files, dispatcher.files, writer)
        self._mapping = MapPhase(self._config, batches, dispatcher, partial(listener.progress, "mapping"))
        self._reducing = ReducePhase(
            self._config, writer, dispatcher, memory, partial(listener.progress, "reducing")
        )
        self._serial = SerialJobs(self._config, writer, staleness, dispatcher, listener.notice)
        self._unseen = UnseenCode(self._config, staleness, dispatcher, listener.notice)
        self.changed_tables: set[str] = set()

    def run(self, to_prepare: list[Job]) -> tuple[Report, State]:
        """Brings the transaction up to date. With nothing to do, the state returned is the old one."""
        self._remove_old_jobs()
        self._prepare(to_prepare)
        try:
            for stage in self._plan.stages:
                self._run_stage([self._runs[name] for name in stage])
        except GaveUp as error:
            self._errors.append(Diagnostic(str(error)))
            for run in self._runs.values():
                run.skipped_because = run.skipped_because or "the build was stopped"
        for run in self._runs.values():
            if refusal := self._unseen.cover(run.job):
                run.fail([], [refusal])
        return self._conclude()

    def _remove_old_jobs(self) -> None:
        for name in self._state.fingerprints.keys() - self._plan.jobs.keys():
            if self._writer.has(name):
                self.changed_tables.add(name)
            for database in (name, *(job_database(kind, name) for kind in JOB_DATABASES)):
                self._writer.drop(database)

    def _prepare(self, jobs: list[Job]) -> None:
        """Import plugins before any work, so that a misspelt one is a config error."""
        tasks = [Prepare([job.name for job in jobs])] if jobs else []
        for task, prepared in self._dispatcher.run_twice(tasks) if tasks else ():
            if isinstance(prepared, Crash):
                name = prepared.job or task.jobs[0]
                at = ("jobs", self._plan.jobs[name].shown_name, "map")
                message = f"starting the plugin failed twice: {prepared.cause}"
                errors = {name: [self._config.text.problem(at, message)]}
                if others := [each for each in task.jobs if each != name]:
                    self._dispatcher.again.append(Prepare(others))
            elif prepared.config_errors:
                raise ConfigError(Report(errors=in_order(prepared.config_errors)))
            else:
                errors = prepared.errors
                self._defined_at |= prepared.defined_at
            for name, some in errors.items():
                run = self._runs[name]
                run.begin(Work(self._staleness.of_definition(run.job) or "", None))
                run.fail([], some)
                run.has_rows = False

    def _run_stage(self, stage: list[JobRun]) -> None:
        working = {}
        for run in [run for run in stage if not run.has_failed]:
            if obstacle := self._obstacle(run.job):
                fate = "failed" if self._runs[obstacle].has_failed else "was skipped"
                run.skipped_because = f"it needs {show(obstacle)}, which {fate}"
            elif work := self._staleness.of(run.job):
                run.begin(work)
                working[run.job.name] = run
        updates: dict[str, TableUpdate] = {}
        self._map_and_reduce(
            {name: run for name, run in working.items() if not self._serial.holds(run)}, updates
        )
        for name, run in working.items():
            if self._serial.holds(run):
                self._runs[name] = self._serial.run(
                    run, lambda run: self._map_and_reduce({run.job.name: run}, updates)
                )
        for run in [self._runs[each.job.name] for each in stage]:
            self._fail_if_unwalked(run)
        for name, update in updates.items():
            update.finish()
            self._runs[name].changed = update.count
            if update.count or update.is_new:
                self.changed_tables.add(name)
                self._staleness.tables[name] = update.keys

    def _map_and_reduce(self, working: dict[str, JobRun], updates: dict[str, TableUpdate]) -> None:
        if working:
            self._mapping.run(working)
        for name, run in working.items():
            self._fail_if_unwalked(run)
            run.end_mapping()
            if name in updates:
                updates[name].start_over()
            elif run.has_rows and run.job.checks is None:
                updates[name] = TableUpdate(self._writer, name, run.starts_over, name in self._plan.needed)
        self._reducing.run([run for run in working.values() if run.has_rows], updates)

    def _fail_if_unwalked(self, run: JobRun) -> None:
        """A part of the tree that could not be walked may have held any job's files."""
        if self._tree.errors and run.job.files and not run.skipped_because:
            run.fail([], [])
            run.has_rows &= run.job.reduce == "unique"

    def _obstacle(self, job: Job) -> str | None:
        """A table that the job needs and cannot have. A check makes do with the rows that did build."""
        for table in job.needs:
            run = self._runs[table]
            is_usable = run.has_rows if job.checks and table not in job.uses else not run.has_failed
            if run.skipped_because or not is_usable:
                return table
        return None

    def _conclude(self) -> tuple[Report, State]:
        state, dispatcher, runs, files = self._state, self._dispatcher, self._runs, self._staleness.files
        fingerprints = self._staleness.fingerprints
        tracer = Tracer(self._plan, self._tree, files, self._writer, dispatcher, fingerprints, state.places)
        has_run = any(run.work or run.has_failed for run in runs.values())
        is_idle = fingerprints == state.fingerprints and not has_run
        warnings = state.warnings if is_idle else in_order(tracer.resolve(self._warnings()))
        places = dict(tracer.places)  # before those of errors are added
        errors = in_order(tracer.resolve([*self._errors, *chain(*(run.errors for run in runs.values()))]))
        report = Report(
            errors,
            in_order([*warnings, *config_warnings(self._tree)]),
            files=FileCounts(len(self._tree.files), len(dispatcher.parsed)),
            jobs={name: self._summary(runs[name], not errors) for name in self._config.jobs},
            edited=[path_of(origin) for origin in nsmallest(EDITS_NAMED, files.changed)],
            edit_count=len(files.changed),
            worker_cpu=dispatcher.cpu,
            timeline=dispatcher.timeline,
            slowest=[(path_of(origin), seconds) for seconds, origin in self._mapping.slowest],
        )
        if is_idle:
            return report, state
        code = {name: self._code_of(job) for name, job in self._plan.jobs.items()}
        defined_at = {name: self._defined_at.get(name, {}) for name in runs}
        config = self._config._replace(text=ConfigText())
        return report, State(config, fingerprints, code, defined_at, warnings, places)

    def _code_of(self, job: Job) -> list[str]:
        """A job that ran in part still depends on all that its other inputs used."""
        earlier = () if self._staleness.of_definition(job) else self._state.code[job.name]
        # A file that fails its schema fails every job that maps it.
        is_checked = job.files and job.name != SCHEMAS_JOB and SCHEMAS_JOB in self._plan.jobs
        schemas = self._code_of(self._plan.jobs[SCHEMAS_JOB]) if is_checked else ()
        return sorted(self._dispatcher.code_of[job.name].union(earlier, schemas))

    def _warnings(self) -> list[Note]:
        """Those of unchanged inputs too."""
        names = [
            job_database(kind, name)
            for name, run in self._runs.items()
            for kind in ("warnings", "key-warnings")[: 1 + run.has_rows]
            if not run.skipped_because
        ]
        return [
            note for name in names for _, record in self._writer.scan(name) for note in decode_record(record)
        ]

    def _summary(self, run: JobRun, is_committed: bool) -> JobReport:
        name = run.job.name
        checks = [self._runs[check] for check in self._plan.checks_of[name]]
        if run.has_failed or any(check.has_failed for check in checks):
            status = JobStatus.FAILED
        elif run.skipped_because:
            status = JobStatus.SKIPPED
        else:
            status = JobStatus.BUILT if run.work else JobStatus.UNCHANGED
        rows, size = self._writer.measure(name)
        reason = run.skipped_because or (run.work.reason if run.work else "")
        seconds = round(run.seconds + sum(check.seconds for check in checks), 4)
        return JobReport(
            status, reason, run.mapped, rows, run.changed * is_committed, size, seconds, run.job.needs
        )
