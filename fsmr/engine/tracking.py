"""The host's side of tracking: what each job's code depends on, and which jobs must run serially.

A job that keeps state between calls runs from nothing, with all its inputs in order, in one fresh worker.
So does a job with unseen code and no `depends`, which also comes to depend on all around it.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import chain

from fsmr.config.model import Config, Job
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.paths import is_inside
from fsmr.core.wording import show
from fsmr.engine.job_run import JobRun
from fsmr.engine.staleness import Staleness, Work
from fsmr.plan.checks import SCHEMAS_JOB
from fsmr.sources import disk
from fsmr.sources.dependencies import (
    OWN_WORK,
    PRESENT,
    UNKNOWN,
    Kind,
    agree,
    digest_names,
    kind_of,
    measure,
    subject_of,
    subjects_of,
    unseen_cause,
)
from fsmr.tasks import KeptState, MapFiles, MapRows, Reduce, Task

_ATTEMPTS = 2
_REMEDY = 'List the files and $VARIABLES that it reads in "depends", or write "depends: []" for none.'


class Tracking:
    def __init__(
        self, config: Config, jobs: Mapping[str, Job], staleness: Staleness, notice: Callable[[str], None]
    ) -> None:
        self._config, self._jobs, self._staleness, self._notice = config, jobs, staleness, notice
        self._started = disk.now()
        self.digests: dict[str, bytes] = {}  # of all that code has depended on in this build
        self._used: dict[str, set[str]] = defaultdict(set)  # those dependencies, by job
        self._own_work: set[str] = set()
        self._variables: dict[str, str] = {}  # where each job was found to keep state in this build
        self._withdrawn: set[str] = set()  # jobs found to be serial while they ran in parallel

    def add_code(self, code: Mapping[str, dict[str, bytes]]) -> None:
        """What a task's jobs depended on."""
        for job, digests in code.items():
            self._depend(job, digests)
            if job != SCHEMAS_JOB and unseen_cause(self._jobs[job], digests):
                self._withdrawn.add(job)
            self._own_work.update(dependency for dependency, digest in digests.items() if digest == OWN_WORK)
        for dependency in self._own_work:
            self.digests.pop(dependency, None)

    def add_state(self, task: Task, kept: KeptState) -> None:
        # With no job named, the last is as good a start as any: the search goes on without it.
        named = [name for name in kept.jobs if name != SCHEMAS_JOB]
        for name in named or sorted(_jobs_of(task), key=SCHEMAS_JOB.__ne__)[-1:]:
            self._variables.setdefault(name, kept.variable)
            self._withdrawn.add(name)

    def parallel_part(self, task: Task) -> Task | None:
        """The task without the jobs that have turned out to be serial, or None if that leaves nothing."""
        if not self._withdrawn:
            return task
        if isinstance(task, MapFiles):
            files = [
                file._replace(jobs=[name for name in file.jobs if name not in self._withdrawn])
                for file in task.inputs
            ]
            files = [file for file in files if file.jobs]
            return MapFiles(files) if files else None
        return task if self._withdrawn.isdisjoint(_jobs_of(task)) else None

    def keeps_state(self, job: Job) -> bool:
        return bool(self._variable(job))

    def is_serial(self, job: Job) -> bool:
        return bool(self._variable(job) or self._unseen(job))

    def run_serially(self, begun: JobRun, run_alone: Callable[[JobRun], bool]) -> JobRun:
        """Gives up what has been done for the job so far, and returns the run that takes its place.

        `run_alone` maps and reduces in one fresh worker, and says whether that worker survived.
        """
        job = begun.job
        if variable := self._variable(job):
            self._mark_state(job, variable)
        cause = f"keeps state in {variable}" if variable else self._unseen(job)
        assert begun.work
        reason = begun.work.reason + ("" if begun.starts_over else f", and it {cause}")
        for _ in range(_ATTEMPTS):
            run = begun.anew()
            run.begin(Work(reason, None))
            # A worker that died took the state along, so the calls that followed began from the wrong one.
            if run_alone(run) or run.has_failed:
                return run
        message = f"its worker died twice, and it cannot go on from where it was, since it {cause}"
        run.fail([], [self._config.text.problem(("jobs", job.shown_name), message)])
        return run

    def finish(self, run: JobRun) -> None:
        """Adds the dependencies that follow from all that the job has used."""
        self._depend_on_location(run.job)
        if refusal := self._depend_on_surroundings(run.job):
            run.fail([], [refusal])

    def code_of(self, job: Job) -> list[str]:
        """A job that ran in part still depends on all that its other inputs used."""
        earlier = self._staleness.known_code(job)
        # A file that fails its schema fails every job that maps it.
        is_checked = job.files and job.name != SCHEMAS_JOB and SCHEMAS_JOB in self._jobs
        schemas = self.code_of(self._jobs[SCHEMAS_JOB]) if is_checked else ()
        return sorted(self._used[job.name].union(earlier, schemas))

    def _depend(self, job: str, digests: dict[str, bytes]) -> None:
        agree(self.digests, digests)
        self._used[job].update(digests)

    def _variable(self, job: Job) -> str | None:
        """Where the job has been seen to keep state."""
        known = subjects_of(Kind.STATE, self._staleness.known_code(job))
        found = self._variables.get(job.name) or min(known, default=None)
        return self._config.root.relative(found) if found and os.path.isabs(found) else found

    def _unseen(self, job: Job) -> str | None:
        code = chain(self._used[job.name], self._staleness.known_code(job))
        return None if _is_own_check(job) else unseen_cause(job, code)

    def _had(self, job: Job, kind: Kind) -> bool:
        """Whether the last build knew as much, and so has told the user."""
        return bool(subjects_of(kind, self._staleness.state.code.get(job.name, ())))

    def _mark_state(self, job: Job, variable: str) -> None:
        self._depend(job.name, {Kind.STATE + variable: PRESENT})
        if not self._had(job, Kind.STATE):
            self._notice(
                f"job {show(job.shown_name)} keeps state in {variable}, so one worker takes all its inputs "
                "in order, at every change. For speed, do without it or, if it is only a cache, "
                'add "stateless: true" to the job.'
            )

    def _depend_on_location(self, job: Job) -> None:
        """On where the project is on disk, if a copy elsewhere might give the job other rows."""
        config, used = self._config, self._used[job.name]
        own = [*config.plugin_path, *(each.root for each in config.sources), *config.assets.values()]
        own += job.depends or ()
        # Schemas are found from the config, and from each other.
        paths = (
            () if _is_own_check(job) else (subject_of(each) for each in used if kind_of(each).is_of_a_path)
        )
        if any(each.startswith((Kind.KNOWS_PLACE, Kind.UNSEEN)) for each in used) or not all(
            any(is_inside(path, folder) for folder in own) for path in paths
        ):
            place = Kind.PLACE + config.folder
            self._depend(job.name, {place: measure(place)})

    def _depend_on_surroundings(self, job: Job) -> Diagnostic | None:
        """If the job has unseen code. Returns an error if there are too many files."""
        if not (cause := unseen_cause(job, self._used[job.name])):
            return None
        from fsmr.sources.surroundings import MAX_FILES, Surroundings

        surroundings = Surroundings.of(job, self._config)
        files = surroundings.files()
        if len(files) > MAX_FILES:
            message = (
                f"it {cause}, whose reads fsmr cannot see, "
                f"and there are more than {MAX_FILES:,} files that it might read"
            )
            return self._config.text.problem(("jobs", job.shown_name), message, _REMEDY)
        digests = {Kind.CONTENT + path: self._digest_at_start(path) for path in files}
        digests[Kind.SURROUNDINGS + surroundings.as_subject()] = digest_names(surroundings.names(files))
        digests[f"{Kind.ENVIRONMENT}"] = measure(Kind.ENVIRONMENT)
        self._depend(job.name, digests)
        if not self._had(job, Kind.SURROUNDINGS):
            self._notice(
                f"job {show(job.shown_name)} {cause}, which fsmr cannot see into. So one worker takes all "
                f"its inputs in order, at every change to them, to the project's {len(files):,} other files "
                f"or to the environment. For speed, make sure that it keeps no state. {_REMEDY}"
            )
        return None

    def _digest_at_start(self, path: str) -> bytes:
        if seen := self._staleness.dependencies.now.get(Kind.CONTENT + path):
            return seen.digest
        digest = measure(Kind.CONTENT + path)
        with suppress(OSError):
            if self._started <= disk.status(path).st_ctime_ns:
                return UNKNOWN
        return digest


def _is_own_check(job: Job) -> bool:
    return job.is_check and not job.mapper.is_users_check


def _jobs_of(task: Task) -> list[str]:
    if isinstance(task, MapFiles):
        return [name for file in task.inputs for name in file.jobs]
    return task.jobs if isinstance(task, MapRows) else [task.job] if isinstance(task, Reduce) else []
