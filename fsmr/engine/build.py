"""One build, short of its commit. A clean build is an incremental one from an empty store."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from heapq import nsmallest
from itertools import chain

from fsmr.config.model import ConfigText, Job, Source
from fsmr.core.diagnostics import Diagnostic, in_order
from fsmr.core.wording import show
from fsmr.engine.config_checks import config_warnings, missing_files
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.job_run import JobRun
from fsmr.engine.locating import Locating
from fsmr.engine.map_phase import Batches, GaveUp, MapPhase
from fsmr.engine.options import Listener
from fsmr.engine.problems import Problems
from fsmr.engine.reduce_phase import ReducePhase
from fsmr.engine.staleness import Staleness, Work
from fsmr.engine.table_checks import TableChecks
from fsmr.plan.checks import REFERENCES, SCHEMAS_JOB, check_of
from fsmr.plan.jobs import Plan, is_hidden, records_of, uncomputed_of
from fsmr.plan.mappers import COMPUTE
from fsmr.report import ConfigError, FileCounts, JobReport, JobStatus, Report, RowChange
from fsmr.sources.origins import absolute_path, first_line_of, origins_at, path_of, whole_file
from fsmr.sources.pieces import cut
from fsmr.sources.tree import Tree
from fsmr.state.bookkeeping import Bookkeeping, JobDatabase, State, job_database
from fsmr.state.memo import Memo
from fsmr.state.trails import Trails
from fsmr.state.updates import TableUpdate
from fsmr.state.writer import Writer
from fsmr.tasks import Absence, Crash, Locate, Note, Prepare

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
        keeps_going: bool,
        is_private: bool,
    ) -> None:
        self._keeps_going, self._is_private = keeps_going, is_private
        self._errors_shown = listener.errors_shown
        self._plan, self._tree, self._config, self._writer = plan, tree, tree.config, writer
        self._staleness, self._dispatcher, self._state = staleness, dispatcher, staleness.state
        self._runs = {
            name: JobRun(job, writer, self._config.root, keeps_going) for name, job in plan.jobs.items()
        }
        missing = list(missing_files(tree))
        self._errors: list[Note] = [*tree.errors, *missing]
        self._lack_files = {each.job for each in missing}
        self._defined_at = dict(self._state.defined_at)
        batches = Batches(plan, tree, staleness.files, dispatcher.files, writer)
        self._mapping = MapPhase(self._config, batches, dispatcher, partial(listener.progress, "mapping"))
        self._reducing = ReducePhase(
            self._config, writer, dispatcher, memory, partial(listener.progress, "reducing")
        )
        self._tracking = dispatcher.tracking
        self._memo = Memo(writer)
        self._table_checks = TableChecks(self._tree, self._runs, writer, self._memo)
        self._pieces = cache(self._cut_again)
        self.changed_tables: set[str] = set()
        self._changes: dict[str, list[RowChange]] = {}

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
            self._tracking.finish(run)
        return self._conclude()

    def empty_unfinished_tables(self) -> None:
        """Before a failed build is committed, since their rows may be of files that have changed."""
        for run in self._runs.values():
            if not run.job.is_check and (run.skipped_because or not run.has_rows):
                self._writer.drop(run.job.table)
                self._writer.cursor(run.job.table)

    def _remove_old_jobs(self) -> None:
        gone = self._state.fingerprints.keys() - self._plan.jobs.keys()
        for table in {*map(uncomputed_of, self._state.fingerprints if gone else ())} - {*self._plan.makers}:
            self._writer.drop(table)
        for name in gone:
            if self._writer.has(name) and not is_hidden(name):
                self.changed_tables.add(name)
            for database in (name, *(job_database(kind, name) for kind in JobDatabase)):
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
        for run in stage:
            if not run.has_failed and (obstacle := self._obstacle(run.job)):
                fate = "failed" if obstacle.has_failed else "was skipped"
                run.skipped_because = f"it needs {show(obstacle.job.shown_name)}, which {fate}"
        works = self._staleness.of_stage(
            [run.job for run in stage if not (run.has_failed or run.skipped_because)]
        )
        working = {run.job.name: run for run in stage if run.job.name in works}
        for name, run in working.items():
            run.begin(works[name])
            if run.job.circle:
                self._dispatcher.withhold(run.job.table, works[name].inputs)
        updates: dict[str, TableUpdate] = {}
        self._map_and_reduce(
            {name: run for name, run in working.items() if not self._tracking.is_serial(run.job)}, updates
        )
        for name, run in working.items():
            if self._tracking.is_serial(run.job):
                self._runs[name] = self._tracking.run_serially(run, partial(self._run_alone, updates))
        for run in [self._runs[each.job.name] for each in stage]:
            self._fail_if_unwalked(run)
        for name, update in updates.items():
            update.finish()
            run = self._runs[name]
            run.changed, run.has_new_keys, table = update.count, update.has_new_keys, run.job.table
            if update.count and not update.is_new and (self._is_private or not is_hidden(table)):
                self._changes[table] = update.changes()
            if update.count or update.is_new:
                self.changed_tables |= set() if is_hidden(table) else {table}
                self._staleness.tables[table] = update.keys
                # No reference is blamed for a key that a broken file may hold, so none need be checked.
                makers = (self._runs.get(each) for each in (table, records_of(table)))
                if not any(each and each.has_failed and each.is_partial for each in makers):
                    self._staleness.lost[table] = update.lost
            if run.has_rows and (errors := list(self._table_checks.errors(run))):
                run.fail([], errors)

    def _run_alone(self, updates: dict[str, TableUpdate], run: JobRun) -> bool:
        """Returns whether the worker survived."""
        crashes = self._dispatcher.crashes
        with self._dispatcher.alone():
            self._map_and_reduce({run.job.name: run}, updates)
        return self._dispatcher.crashes == crashes

    def _map_and_reduce(self, working: dict[str, JobRun], updates: dict[str, TableUpdate]) -> None:
        if to_map := {name: run for name, run in working.items() if not self._has_passed(run)}:
            self._mapping.run(to_map)
        for name, run in working.items():
            self._fail_if_unwalked(run)
            self._defer_to_schemas(run)
            run.end_mapping()
            if name in updates:
                updates[name].start_over()
            elif run.has_rows and not run.job.is_check:
                table = run.job.table
                is_needed = table in self._plan.needed
                updates[name] = TableUpdate(self._writer, table, run.starts_over, is_needed, self._is_private)
                if (updates[name].is_new or run.is_all_new) and REFERENCES.job_name(table) in self._runs:
                    run.references = []
        self._reducing.run([run for run in working.values() if run.has_rows], updates)

    def _has_passed(self, run: JobRun) -> bool:
        """If all rows are new, their references are listed as they are made, so none is sent out again."""
        return (
            check_of(run.job) is REFERENCES
            and run.starts_over  # so that nothing is left of what it found before
            and self._runs[self._plan.makers[run.job.tables[0]]].has_sound_references()
        )

    def _defer_to_schemas(self, run: JobRun) -> None:
        """A file that fails its schema fails every job, whether or not one task has mapped it for both."""
        schemas, sources = self._runs.get(SCHEMAS_JOB), self._config.sources
        if schemas is None or not schemas.errors or run is schemas or not run.job.files:
            return
        files = {file for each in schemas.errors if (file := _file_of(each, sources))}
        origins = [origin for file in sorted(files) for origin in origins_at(sources, file)]
        walked = self._tree.files
        if bad := [each for each in origins if each in walked and run.job.name in walked[each][1].jobs]:
            run.errors = [each for each in run.errors if _file_of(each, sources) not in files]
            run.fail(bad, [])

    def _fail_if_unwalked(self, run: JobRun) -> None:
        """A part of the tree that could not be walked may have held any job's files."""
        lacks_files = self._tree.errors or run.job.shown_name in self._lack_files
        if lacks_files and run.job.files and not run.skipped_because:
            run.fail([], [])
            run.is_partial = True
            run.has_rows &= run.reduces_in_part

    def _obstacle(self, job: Job) -> JobRun | None:
        """What keeps the job from a table that it needs. Hidden jobs make do with the rows that did build."""
        if not (self._keeps_going or job.mapper.is_hidden) or job.mapper.is_users_check:
            return self._failure_behind(job.needs)
        tables = job.needs if job.mapper is COMPUTE else job.tables
        makers = (self._runs[self._plan.makers[table]] for table in tables)
        return next((run for run in makers if run.skipped_because or not run.has_rows), None)

    def _failure_behind(self, tables: Sequence[str]) -> JobRun | None:
        """A hidden job has made do, so the tables that it took must be sound too."""
        waiting = list(tables)
        for table in waiting:
            run = self._runs[self._plan.makers[table]]
            if run.skipped_because or run.has_failed:
                return run
            if run.job.mapper.is_hidden:
                waiting += [each for each in run.job.needs if each not in waiting]
        return None

    def _locate_task(self, job: str, origin: bytes) -> Locate:
        file = whole_file(origin)
        piece = None if file == origin else self._pieces(job, file).get(first_line_of(origin), (0, 0))
        has_state = self._tracking.keeps_state(self._plan.jobs[job])
        return Locate(job, origin, piece, self._tree.parents(file, job), [], has_state)

    def _cut_again(self, name: str, file: bytes) -> dict[int, tuple[int, int]]:
        tree, job = self._tree, self._plan.jobs[name]
        loader = tree.router.loader(path_of(file), tree.files[file][1], job)
        pieces, _ = cut(absolute_path(tree.config.sources, file), job.split or 0, loader)
        return {piece.first_line: (piece.offset, piece.size) for piece in pieces}

    def _may_lack_rows(self, table: str) -> bool:
        runs = (self._runs[name] for name in (table, *self._plan.parts_of[table]))
        return any(
            run.may_lack(Absence([table], None, is_any_row=True)) for run in runs if not run.job.is_check
        )

    def _has_kept_going(self, job: str) -> bool:
        first = self._runs.get(records_of(job), self._runs[job])
        return self._keeps_going and self._failure_behind(first.job.needs) is not None

    def _conclude(self) -> tuple[Report, State]:
        state, dispatcher, runs, files = self._state, self._dispatcher, self._runs, self._staleness.files
        fingerprints = self._staleness.fingerprints
        trails = Trails(self._config, self._plan.jobs, Bookkeeping(self._writer))
        locating = Locating(self._config, trails, self._locate_task, dispatcher.run_twice)
        problems = Problems(runs, self._writer, locating, self._memo, self._config.root)
        has_run = any(run.work or run.has_failed for run in runs.values())
        # No row depends on a type's `doc`, but the site shows the stored one.
        has_same_types = state.config and state.config.types.declarations == self._config.types.declarations
        is_idle = fingerprints == state.fingerprints and not has_run and has_same_types
        warnings = problems.warnings()
        warnings += [*self._table_checks.unmatched_fields(), *config_warnings(self._tree)]
        self._errors += self._table_checks.unknown_keys(locating.in_config)
        notes = [*self._errors, *chain(*(run.errors for run in runs.values()))]
        errors, unlocated = problems.errors(notes, self._errors_shown)
        blamed = {each.job for each in errors}
        report = Report(
            errors,
            in_order(warnings),
            files=FileCounts(len(self._tree.files), len(dispatcher.parsed)),
            jobs={
                name: _job_report(name, runs, self._plan, self._writer, blamed) for name in self._config.jobs
            },
            edited=[path_of(origin) for origin in nsmallest(EDITS_NAMED, files.changed)],
            edit_count=len(files.changed),
            worker_cpu=dispatcher.cpu,
            timeline=dispatcher.timeline,
            slowest=[(path_of(origin), seconds) for seconds, origin in self._mapping.slowest],
            unlocated=unlocated,
            changes={} if errors else self._changes,
            incomplete=list(filter(self._may_lack_rows, self._config.jobs)) if errors else (),
            kept_going=list(filter(self._has_kept_going, self._config.jobs)) if errors else (),
        )
        if is_idle:
            return report, state
        self._memo.save()
        code = {name: self._tracking.code_of(job) for name, job in self._plan.jobs.items()}
        defined_at = {name: self._defined_at.get(name, {}) for name in runs}
        config = self._config._replace(text=ConfigText())
        return report, State(config, fingerprints, code, defined_at)


def _file_of(note: Note, sources: Sequence[Source]) -> str | None:
    if isinstance(note, Diagnostic):
        return note.file
    return None if note.origin is None else absolute_path(sources, whole_file(note.origin))


def _job_report(
    name: str, runs: Mapping[str, JobRun], plan: Plan, writer: Writer, blamed: set[str | None]
) -> JobReport:
    """Sums up a job with the hidden jobs that are parts of it. `blamed` has the job of each error."""
    run, last = runs[name], runs[plan.makers[name]]
    parts = [runs[part] for part in plan.parts_of[name]]
    first = runs.get(records_of(name), run)  # the one that maps the job's inputs
    work = first.work or run.work or last.work
    skipped_because = first.skipped_because or run.skipped_because or last.skipped_because
    if name in blamed or first.has_failed or run.has_failed:
        status = JobStatus.FAILED
    elif skipped_because:
        status = JobStatus.SKIPPED
    else:
        status = JobStatus.BUILT if work else JobStatus.UNCHANGED
    rows, size = writer.measure(name)
    reason = skipped_because or (work.reason if work else "")
    return JobReport(
        status,
        reason,
        first.mapped,
        rows,
        0 if blamed else last.changed,
        size,
        seconds=round(run.seconds + sum(part.seconds for part in parts), 4),
        needs=first.job.needs,
        refs=[table for part in parts if check_of(part.job) is REFERENCES for table in part.job.uses],
        parsing=round(first.parsing, 4),
    )
