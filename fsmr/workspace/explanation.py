"""The tree that `explain` shows: the jobs, files, parents and lookups behind a row."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple

from fsmr.config.model import Job, Plugin
from fsmr.core.keys import decode_key
from fsmr.plan.jobs import records_of
from fsmr.sources.dependencies import Kind, subject_of
from fsmr.sources.origins import first_line_of, origins_at, path_of, row_of, source_of, whole_file
from fsmr.state.bookkeeping import JobDatabase, reads_of
from fsmr.state.last_build import LastBuild
from fsmr.state.summaries import HAS_SECTION, split_read

MAX_BRANCHES = 100  # of one row

Facts = dict[str, Any]
# From a table and an encoded key: the origin of each of the row's records, and what is known of its place.
Positions = Callable[[str, bytes], Iterable[tuple[bytes, Facts]]]


class Node(NamedTuple):
    relation: str  # to the node above: "row", "file", "directory file", "parent", "looked up", "read", ...
    facts: Facts
    children: list["Node"]


class Explanation:
    def __init__(self, build: LastBuild, positions: Positions) -> None:
        self._build, self._config, self._positions = build, build.config, positions
        self._shown: set[tuple[str, bytes]] = set()

    def row(self, table: str, key: bytes, relation: str = "row") -> Node:
        """A job with `extends` is shown as the one job that the config has."""
        job, get = self._build.reading_job(table), self._build.databases.get
        facts: Facts = {"table": table, "key": decode_key(key)}
        if get(table, key) is None:
            if relation != "parent":
                return Node(relation, facts | {"missing": True}, [])
            facts["abstract"] = True
        if (table, key) in self._shown:
            return Node(relation, facts | {"shown_above": True}, [])
        self._shown.add((table, key))
        facts |= {"map": self._plugin(job, "map", job.map), "reduce": self._plugin(job, "reduce", job.reduce)}
        entries = self._build.bookkeeping.entries(JobDatabase.KEYS, job.name, key)
        inputs = (origin for origin, _ in groupby(entries, itemgetter(1)))
        shown, more = list(islice(inputs, MAX_BRANCHES)), sum(1 for _ in inputs)
        records: dict[bytes, list[Facts]] = {origin: [] for origin in shown}
        for origin, position in self._positions(table, key) if job.files else ():
            records.setdefault(origin, []).append(position)
        children = [node for origin in shown for node in self._input(job, origin, records[origin])]
        children += [Node("more", {"count": more}, [])] * bool(more)
        if job.name == records_of(table):
            children += [self.row(table, each, "parent") for each in self._build.parents_of_row(table, key)]
        return Node(relation, facts, children)

    def _input(self, job: Job, origin: bytes, records: list[Facts]) -> list[Node]:
        if job.files:
            parents = [
                Node("directory file", self._file(each), []) for each in self._build.parents(job, origin)
            ]
            node = Node("file", self._file(origin) | next(iter(records), {}) | {"records": records}, parents)
        else:
            table, key = row_of(origin)
            node = self.row(job.tables[table], key, "from")
        summary = self._build.bookkeeping.summary(job, origin)
        reads = sorted({*summary.reads} - {HAS_SECTION}) if summary else []
        more = [self._read(job, read) for read in reads[:MAX_BRANCHES]]
        more += [Node("more", {"count": len(reads) - MAX_BRANCHES}, [])] * (len(reads) > MAX_BRANCHES)
        # What a row's mapper looked up belongs to the row that it made, not to the row that it was given.
        return [node._replace(children=[*node.children, *more])] if job.files else [node, *more]

    @cached_property
    def _files_read(self) -> dict[bytes, str]:
        dependencies = self._build.bookkeeping.dependencies()
        return {
            read: dependency for dependency in dependencies for read in reads_of(dependency, self._config)
        }

    def _read(self, job: Job, read: bytes) -> Node:
        table, key = split_read(read)
        if table is not None:
            return self.row(job.needs[table], key, "looked up")
        dependency = self._files_read[read]
        origin = next(origins_at(self._config.sources, subject_of(dependency)))
        return Node("read" if dependency.startswith(Kind.CONTENT) else "looked for", self._file(origin), [])

    def _file(self, origin: bytes) -> Facts:
        facts = {"source": self._config.sources[source_of(origin)].name, "path": path_of(origin)}
        return facts if origin == whole_file(origin) else facts | {"first_line": first_line_of(origin)}

    def _plugin(self, job: Job, step: str, plugin: Plugin) -> str:
        where = self._build.state.defined_at[job.name].get(step)
        return " ".join(plugin) if isinstance(plugin, list) else f"{plugin} ({where})" if where else plugin
