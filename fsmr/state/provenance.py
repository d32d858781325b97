"""Reads from the bookkeeping how a row came to be."""

from collections.abc import Iterator
from itertools import groupby, islice, starmap
from operator import itemgetter
from typing import Any, NamedTuple

from fsmr.config.model import Job, Plugin
from fsmr.runs.blocks import Damaged
from fsmr.sources.dependencies import Kind, subject_of
from fsmr.sources.origins import (
    first_line_of,
    folder_prefix,
    origins_at,
    path_of,
    row_of,
    source_of,
    whole_file,
)
from fsmr.sources.routes import Router
from fsmr.state.bookkeeping import FILES, Bookkeeping, State, origin_in, reads_of
from fsmr.state.summaries import split_read
from fsmr.store.environment import BOOKKEEPING, StoreError
from fsmr.store.keys import Key, decode_key
from fsmr.store.reader import Snapshot

MAX_BRANCHES = 100  # of one row


class Node(NamedTuple):
    relation: str  # to the node above: "row", "file", "directory file", "looked up", "read", ...
    facts: dict[str, Any]
    children: list["Node"]


class _Databases:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def get(self, name: str, key: bytes) -> bytes | None:
        return next((value for found, value in islice(self.scan(name, key), 1) if found == key), None)

    def scan(self, name: str, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        database = self._snapshot.database(name)
        return iter(()) if database is None else database.raw(start)


class Provenance:
    def __init__(self, snapshot: Snapshot) -> None:
        self._databases = _Databases(snapshot)
        self._bookkeeping = Bookkeeping(self._databases)
        try:
            self._state, _ = State.decode(self._databases.get(BOOKKEEPING, b"state"))
        except Damaged:
            raise StoreError(
                "this store has no usable record of its build; use the output of `fsmr build`"
            ) from None
        assert self._state.config
        self._config = self._state.config
        self._router = Router(self._config)
        self._files_read = {
            read: dependency
            for dependency in self._bookkeeping.dependencies()
            for read in reads_of(dependency, self._config)
        }
        self._directing: dict[bytes, list[bytes]] = {}
        for origin in starmap(origin_in, self._databases.scan(FILES)):
            if self._router.of_path(path_of(origin)).directs:
                self._directing.setdefault(folder_prefix(origin), []).append(origin)
        self._shown: set[tuple[str, bytes]] = set()

    def row(self, table: str, key: bytes, relation: str = "row") -> Node:
        job = self._config.jobs[table]
        facts: dict[str, Key | str | bool] = {"table": table, "key": decode_key(key)}
        if self._databases.get(table, key) is None:
            return Node(relation, facts | {"missing": True}, [])
        if (table, key) in self._shown:
            return Node(relation, facts | {"shown_above": True}, [])
        self._shown.add((table, key))
        facts |= {"map": self._plugin(job, "map", job.map), "reduce": self._plugin(job, "reduce", job.reduce)}
        inputs = (
            origin for origin, _ in groupby(self._bookkeeping.entries("keys", table, key), itemgetter(1))
        )
        shown, more = list(islice(inputs, MAX_BRANCHES)), sum(1 for _ in inputs)
        children = [node for origin in shown for node in self._input(job, origin)]
        return Node(relation, facts, children + [Node("more", {"count": more}, [])] * bool(more))

    def _input(self, job: Job, origin: bytes) -> list[Node]:
        if job.files:
            parents = [
                Node("directory file", self._file(each), [])
                for each in self._parents(job, whole_file(origin))
            ]
            node = Node("file", self._file(origin), parents)
        else:
            table, key = row_of(origin)
            node = self.row(job.tables[table], key, "from")
        record = self._bookkeeping.summary(job, origin)
        reads = sorted(record.reads) if record else []
        more = [self._read(job, read) for read in reads[:MAX_BRANCHES]]
        more += [Node("more", {"count": len(reads) - MAX_BRANCHES}, [])] * (len(reads) > MAX_BRANCHES)
        # What a row's mapper looked up belongs to the row that it made, not to the row that it was given.
        return [node._replace(children=[*node.children, *more])] if job.files else [node, *more]

    def _read(self, job: Job, read: bytes) -> Node:
        table, key = split_read(read)
        if table is not None:
            return self.row(job.needs[table], key, "looked up")
        dependency = self._files_read[read]
        origin = next(origins_at(self._config.sources, subject_of(dependency)))
        return Node("read" if dependency.startswith(Kind.CONTENT) else "looked for", self._file(origin), [])

    def _parents(self, job: Job, origin: bytes) -> Iterator[bytes]:
        directory_set = self._router.directory_set[job.name]
        for prefix in sorted(prefix for prefix in self._directing if origin.startswith(prefix)):
            ranks = {
                each: dict(self._router.of_path(path_of(each)).directs) for each in self._directing[prefix]
            }
            ranked = sorted(
                (rank[directory_set], each) for each, rank in ranks.items() if directory_set in rank
            )
            yield from (each for _, each in ranked if each != origin)

    def _file(self, origin: bytes) -> dict[str, Any]:
        facts = {"source": self._config.sources[source_of(origin)].name, "path": path_of(origin)}
        return facts if origin == whole_file(origin) else facts | {"first_line": first_line_of(origin)}

    def _plugin(self, job: Job, step: str, plugin: Plugin) -> str:
        where = self._state.defined_at[job.name].get(step)
        return " ".join(plugin) if isinstance(plugin, list) else f"{plugin} ({where})" if where else plugin
