"""The one place that decides what a job must do again, and says why."""

import sys
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from fsmr import loaders, wire
from fsmr.config.model import Config, Job
from fsmr.engine.changes import FileChanges, ProbeChanges
from fsmr.paths import relative_if_inside
from fsmr.sources.dependencies import PACKAGE, digest_of, subject_of
from fsmr.sources.origins import all_below, folder_prefix, path_of, row_origin, whole_file
from fsmr.sources.routes import SCHEMAS_JOB, Role
from fsmr.sources.tree import Tree
from fsmr.state.bookkeeping import Books, State, book, reads_of
from fsmr.state.summaries import MANY_READS, lookup_read
from fsmr.state.writer import Writer
from fsmr.wording import counted


class Work(NamedTuple):
    reason: str
    inputs: (
        set[bytes] | None
    )  # files and rows to map again, or to forget if they are gone; None is all of them


def fingerprint(job: Job, config: Config) -> bytes:
    """Covers all of the config that can change a job's rows or diagnostics."""
    parts: list[object] = [sys.version_info[:2], config.plugin_path, job]
    if job.files:
        parts += [config.sources, config.exclude, config.directory_files, config.loaders, config.schemas]
        parts += [loaders.version(name) for name in loaders.NAMES]
    if job.name == SCHEMAS_JOB:  # jobs decide which files it sees, and how they are loaded
        parts += [
            (each.files, each.exclude, each.directory_files, each.loader) for each in config.jobs.values()
        ]
    return digest_of(wire.encode(parts))


class Staleness:
    files: FileChanges  # set once the tree has been walked

    def __init__(
        self, tree: Tree, writer: Writer, state: State, fingerprints: dict[str, bytes], fresh_start: str
    ) -> None:
        """`fresh_start` is the reason to give if there is no state."""
        self._tree, self._writer, self.state = tree, writer, state
        self.fingerprints, self._fresh_start = fingerprints, fresh_start
        self.probes = ProbeChanges(writer)
        # For each table that this build has changed so far, the keys; None if there are too many to name.
        self.tables: dict[str, set[bytes] | None] = {}

    def of_definition(self, job: Job) -> str | None:
        """Why the whole job must run again whatever its inputs did, if it must."""
        if self.state.config is None:
            return self._fresh_start
        if job.name not in self.state.fingerprints:
            return "it is new"
        if self.state.fingerprints[job.name] != self.fingerprints[job.name]:
            return "its config changed"
        if changed := sorted(
            {self._shown(probe) for probe in self.probes.changed.intersection(self.state.code[job.name])}
        ):
            more = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
            return f"{changed[0]}{more} changed"
        return None

    def of(self, job: Job) -> Work | None:
        """Call this once the tables that the job needs are up to date."""
        if reason := self.of_definition(job):
            return Work(reason, None)
        for table in job.needs:
            keys = self.tables.get(table, set())
            # What a reducer in another language looks up is not tracked key by key.
            if keys is None or (keys and isinstance(job.reduce, list) and table in job.uses):
                return Work(f'table "{table}" changed', None)

        causes: dict[str, set[bytes]] = {}
        if job.files:
            edited = {
                origin
                for role, origins in self._changed.items()
                if job.name in role.jobs
                for origin in origins
            }
            causes[f"{counted(len(edited), 'file')} changed"] = edited
            if (lineage := self._tree.roles.lineage.get(job.name)) in self._directed:
                count, below = self._directed[lineage]
                mine = {origin for origin in below if job.name in self._tree.files[origin][1].jobs}
                causes[f"{counted(count, 'directory file')} changed"] = mine
        for number, table in enumerate(job.tables):
            rows = {row_origin(number, key) for key in self.tables.get(table) or ()}
            causes[f'{counted(len(rows), "row")} of "{table}" changed'] = rows
        if self._writer.has(book("reads", job.name)):
            for number, table in enumerate(job.needs):
                reads = [lookup_read(number, key) for key in self.tables.get(table) or ()]
                causes[f'rows looked up in "{table}" changed'] = self._readers(job, reads)
            reads = [read for probe in self.probes.changed for read in reads_of(probe, self._tree.config)]
            causes["files that it reads changed"] = self._readers(job, reads)
        inputs = set().union(*causes.values())
        return (
            Work(", ".join(cause for cause, origins in causes.items() if origins), inputs) if inputs else None
        )

    @cached_property
    def _changed(self) -> dict[Role, list[bytes]]:
        by_role = defaultdict(list)
        for origin in self.files.changed:
            file = self._tree.files.get(origin)
            by_role[file[1] if file else self._tree.roles.of_path(path_of(origin))].append(origin)
        return by_role

    @cached_property
    def _directed(self) -> dict[int | None, tuple[int, list[bytes]]]:
        """For each lineage, how many of its directory files changed, and the files below them."""
        changed: dict[int, list[bytes]] = defaultdict(list)
        for role, origins in self._changed.items():
            for lineage, _ in role.directs:
                changed[lineage] += origins
        return {
            lineage: (
                len(origins),
                all_below(self._tree.files, {folder_prefix(origin) for origin in origins}),
            )
            for lineage, origins in changed.items()
        }

    def _readers(self, job: Job, reads: list[bytes]) -> set[bytes]:
        books = Books(self._writer)
        origins = {entry[1] for read in sorted(reads) for entry in books.entries("reads", job.name, read)}
        wanted = set(reads)
        for _, origin, _, _ in books.entries("reads", job.name, MANY_READS) if reads else ():
            if (record := books.record(job, origin)) and not wanted.isdisjoint(record.reads):
                origins.add(origin)
        return {whole_file(origin) for origin in origins} if job.files else origins

    def _shown(self, probe: str) -> str:
        if probe.startswith(PACKAGE):
            return f"the package {subject_of(probe)}"
        return relative_if_inside(subject_of(probe), self._tree.config.folder)
