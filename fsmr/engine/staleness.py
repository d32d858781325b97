"""The one place that decides what a job must do again, and says why."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from fsmr.config.model import Job
from fsmr.core.keys import decode_key, elements_of, encode_key
from fsmr.core.values import pack
from fsmr.core.wording import counted
from fsmr.engine.changes import DependencyChanges, FileChanges, Fingerprint, differences
from fsmr.plan.checks import REFERENCES, check_of
from fsmr.plan.jobs import shown_table
from fsmr.sources.dependencies import Kind, kind_of, subject_of
from fsmr.sources.origins import all_below, folder_prefix, path_of, row_of, row_origin, whole_file
from fsmr.sources.routes import Route
from fsmr.sources.tree import Tree
from fsmr.state.bookkeeping import Bookkeeping, JobDatabase, State, job_database, reads_of
from fsmr.state.summaries import MANY_READS, lookup_read
from fsmr.state.writer import Writer

_MAX_KEYS_SOUGHT = 100
_MAX_NAMED = 3
_FEW_ROWS = 1000


class Work(NamedTuple):
    reason: str
    inputs: set[bytes] | None  # files and rows to map again, or to forget if they are gone; None is all


class Staleness:
    files: FileChanges  # set once the tree has been walked

    def __init__(
        self, tree: Tree, writer: Writer, state: State, fingerprints: dict[str, Fingerprint], fresh_start: str
    ) -> None:
        """`fresh_start` is the reason to give if there is no state."""
        self._tree, self._writer, self.state = tree, writer, state
        self.fingerprints, self._fresh_start = fingerprints, fresh_start
        self.dependencies = DependencyChanges(writer, tree.config.root)
        # For each table that this build has changed so far, the keys; None if there are too many to name.
        self.tables: dict[str, set[bytes] | None] = {}
        self.lost: dict[str, set[bytes]] = {}  # those of the keys that were deleted

    def of_definition(self, job: Job) -> str | None:
        """Why the whole job must run again whatever its inputs did, if it must."""
        if self.state.config is None:
            return self._fresh_start
        if job.name not in self.state.fingerprints:
            return "it is new"
        if (old := self.state.fingerprints[job.name]) != (new := self.fingerprints[job.name]):
            return _changed(differences(old, new))
        changed = self.dependencies.changed.intersection(self.state.code[job.name])
        return _changed(sorted(set(map(self._shown, changed)))) if changed else None

    def of_stage(self, jobs: Sequence[Job]) -> dict[str, Work]:
        """For those that have work to do. Call this once the tables that they need are up to date."""
        works = {job.name: work for job in jobs if (work := self._of(job))}
        for circle in {tuple(job.circle) for job in jobs if job.circle and job.name in works}:
            works |= self._spread([job for job in jobs if job.table in circle], works)
        return works

    def _of(self, job: Job) -> Work | None:
        if reason := self.of_definition(job):
            return Work(reason, None)
        for table in job.needs:
            keys = self.tables.get(table, set())
            if keys is None or (keys and self._depends_on_all_of(table, job)):
                return Work(f'table "{shown_table(table)}" changed', None)

        changed = sum(len(self.tables.get(table) or ()) for table in job.tables)
        if not job.mapper.is_plugin and self._is_most(job, changed):  # a plugin's call may cost far more
            return Work("most of the rows that it maps changed", None)

        causes: dict[str, set[bytes]] = {}
        if job.files:
            edited = {
                origin
                for route, origins in self._changed.items()
                if job.name in route.jobs
                for origin in origins
            }
            causes[_files_changed(edited, "file")] = edited
            if (directory_set := self._tree.router.directory_set.get(job.name)) in self._directed:
                directing, below = self._directed[directory_set]
                mine = {origin for origin in below if job.name in self._tree.files[origin][1].jobs}
                cause = _files_changed(directing, "directory file")
                causes[cause] = causes.get(cause, set()) | mine
        for number, table in enumerate(job.tables):
            rows = {row_origin(number, key) for key in self.tables.get(table) or ()}
            causes[f'{counted(len(rows), "row")} of "{shown_table(table)}" changed'] = rows
        if self._writer.has(job_database(JobDatabase.READS, job.name)):
            readers_of = Readers(Bookkeeping(self._writer), job).of
            for number, table in enumerate(job.needs):
                reads = [lookup_read(number, key) for key in self.tables.get(table) or ()]
                causes[f'rows looked up in "{shown_table(table)}" changed'] = readers_of(reads)
            config = self._tree.config
            read = {each: reads for each in self.dependencies.changed if (reads := reads_of(each, config))}
            if len(read) > _MAX_KEYS_SOUGHT:
                causes["files that it reads changed"] = readers_of(list(chain(*read.values())))
            elif readers := {each: some for each in read if (some := readers_of(read[each]))}:
                cause = _changed(sorted(set(map(self._shown, readers))))
                causes[cause] = causes.get(cause, set()).union(*readers.values())
        if check_of(job) is REFERENCES and (
            lost := [key for table in job.uses for key in self.lost.get(table, ())]
        ):
            if len(lost) > _MAX_KEYS_SOUGHT:
                return Work("many keys were removed", None)
            causes["keys were removed"] = self._holders(job.tables[0], lost)
        inputs = set().union(*causes.values())
        return (
            Work(", ".join(cause for cause, origins in causes.items() if origins), inputs) if inputs else None
        )

    def _spread(self, circle: Sequence[Job], works: Mapping[str, Work]) -> dict[str, Work]:
        """A row notes only what it read itself, so the readers of a stale row are stale too, and so on."""
        begun = [(job, works[job.name]) for job in circle if job.name in works]
        reason = begun[0][1].reason
        if any(work.inputs is None for _, work in begun):
            return {job.name: Work(reason, None) for job in circle}
        waiting = [(job, work.inputs or set()) for job, work in begun]
        stale = {job.name: set[bytes]() for job in circle} | {job.name: {*some} for job, some in waiting}
        readers = [(job, Readers(Bookkeeping(self._writer), job)) for job in circle]
        for source, origins in waiting:
            for job, of_job in readers:
                number = job.needs.index(source.tables[0])
                reads = [lookup_read(number, row_of(each)[1]) for each in origins]
                if new := of_job.of(reads) - stale[job.name]:
                    stale[job.name] |= new
                    waiting.append((job, new))
        return {
            job.name: Work(reason, None if self._is_most(job, len(rows)) else rows)
            for job in circle
            if (rows := stale[job.name])
        }

    def _is_most(self, job: Job, rows: int) -> bool:
        """Whether it is cheaper to start over: a row costs about twice as much to redo as to make anew."""
        return rows > _FEW_ROWS and 2 * rows > sum(self._writer.measure(table)[0] for table in job.tables)

    def known_code(self, job: Job) -> list[str]:
        """The dependencies and marks that an earlier build found for this same code."""
        return [] if self.of_definition(job) else self.state.code[job.name]

    def _depends_on_all_of(self, table: str, job: Job) -> bool:
        """What a cache holds, or a check in Python or a command's reducer reads, is not tracked by key."""
        is_remembered = Kind.TABLE + table in self.state.code[job.name]
        return (
            is_remembered or job.mapper.takes_whole_tables or (job.reducer.is_command and table in job.uses)
        )

    @cached_property
    def _changed(self) -> dict[Route, list[bytes]]:
        by_route = defaultdict(list)
        for origin in self.files.changed:
            file = self._tree.files.get(origin)
            by_route[file[1] if file else self._tree.router.of_path(path_of(origin))].append(origin)
        return by_route

    @cached_property
    def _directed(self) -> dict[int | None, tuple[list[bytes], list[bytes]]]:
        """For each directory set, those of its directory files that changed, and the files below them."""
        changed: dict[int, list[bytes]] = defaultdict(list)
        for route, origins in self._changed.items():
            for directory_set, _ in route.directs:
                changed[directory_set] += origins
        return {
            directory_set: (
                origins,
                all_below(self._tree.files, {folder_prefix(origin) for origin in origins}),
            )
            for directory_set, origins in changed.items()
        }

    def _holders(self, table: str, keys: list[bytes]) -> set[bytes]:
        """The rows that may refer to these keys. This search is rare, and spares every build a ledger."""
        ends = [elements_of(decode_key(key))[-1] for key in keys]
        in_value, in_key = (
            re.compile(b"|".join(map(re.escape, some))).search
            for some in (map(pack, ends), map(encode_key, ends))
        )
        return {
            row_origin(0, key) for key, value in self._writer.scan(table) if in_value(value) or in_key(key)
        }

    def _shown(self, dependency: str) -> str:
        subject = subject_of(dependency)
        match kind_of(dependency):
            case Kind.PACKAGE:
                return f"the package {subject}"
            case Kind.VARIABLE | Kind.ENVIRONMENT:
                return f"the environment variable {subject}" if subject else "the environment"
            case Kind.SURROUNDINGS:
                return "the list of the project's files"
            case Kind.PLACE:
                return "the project's place on disk"
            case _:
                return self._tree.config.root.relative(subject)


class Readers:
    """Finds a job's inputs by what they read."""

    def __init__(self, bookkeeping: Bookkeeping, job: Job) -> None:
        self._bookkeeping, self._job = bookkeeping, job
        self._reads_of = cache(self._listed) if job.circle else self._listed  # a circle asks at each step

    def of(self, reads: list[bytes]) -> set[bytes]:
        origins, wanted = set(chain.from_iterable(map(self._indexed, sorted(reads)))), set(reads)
        origins.update(each for each in (self._unindexed if reads else ()) if self._reads_of(each) & wanted)
        return {whole_file(origin) for origin in origins} if self._job.files else origins

    def _indexed(self, read: bytes) -> list[bytes]:
        return [entry[1] for entry in self._bookkeeping.entries(JobDatabase.READS, self._job.name, read)]

    @cached_property
    def _unindexed(self) -> list[bytes]:
        return self._indexed(MANY_READS)

    def _listed(self, origin: bytes) -> set[bytes]:
        summary = self._bookkeeping.summary(self._job, origin)
        return set(summary.reads if summary else ())


def _changed(names: list[str]) -> str:
    if len(names) > _MAX_NAMED:
        names = [*names[: _MAX_NAMED - 1], f"{len(names) - _MAX_NAMED + 1:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]} changed" if names[1:] else f"{names[0]} changed"


def _files_changed(origins: Collection[bytes], noun: str) -> str:
    return f"{path_of(min(origins)) if len(origins) == 1 else counted(len(origins), noun)} changed"
