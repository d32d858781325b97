"""Runs a map task: parses each file once, and hands it to every job that wants it."""

import gc
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from heapq import nlargest
from typing import Self

from fsmr.config.model import Loader
from fsmr.core.diagnostics import Failure
from fsmr.plan.checks import SCHEMAS_JOB
from fsmr.sources.origins import about_file, path_of, whole_file
from fsmr.store.runs import Spill
from fsmr.tasks import FileInput, MapFiles, Mapped, MapRows
from fsmr.worker.collector import Collector, Sorter
from fsmr.worker.large_files import can_stream, changes_in, goes_by_records
from fsmr.worker.parsing.files import LoadedFile
from fsmr.worker.plugin.binding import Bound
from fsmr.worker.plugin.inputs import File, Scope
from fsmr.worker.session import Session

SLOWEST_KEPT = 10


def run_map(session: Session, task: MapFiles | MapRows) -> Mapped:
    started = time.perf_counter()
    with Spill(session.round.scratch) as spill:
        mapping = _Mapping(session, Sorter(spill, session.setup.memory))
        with FileTimer(mapping.sorter) as timer, session.code.imports_wrapped_in(timer.meanwhile):
            session.loaded_files.timing = timer.meanwhile
            if isinstance(task, MapRows):
                mapping.map_rows(task)
            else:
                for file in task.inputs:
                    timer.switch(file.origin)
                    mapping.map_file(file)
                timer.switch(None)
        mapping.sorter.flush()
    outputs = {name: collector.output() for name, collector in mapping.collectors.items()}
    # What was done for all of the task's jobs at once, such as sorting, is shared among them.
    rest = time.perf_counter() - started - sum(output.seconds for output in outputs.values())
    shared = {
        name: each._replace(seconds=each.seconds + rest / len(outputs)) for name, each in outputs.items()
    }
    return Mapped(shared, timer.slowest())


class _Mapping:
    def __init__(self, session: Session, sorter: Sorter) -> None:
        self._session, self._loaded_files, self.sorter = session, session.loaded_files, sorter
        self.collectors: dict[str, Collector] = {}

    def map_rows(self, task: MapRows) -> None:
        for name in task.jobs:
            self._collector(name).map_rows(task.origins, task.values, task.previous[name])

    def map_file(self, file: FileInput) -> None:
        path, router = path_of(file.origin), self._loaded_files.router
        route = router.of_path(path)
        usual = router.loader(path, route)
        groups: list[tuple[Loader, list[Collector]]] = []
        for name in file.jobs:
            collector = self._collector(name)
            job = collector.scope.job
            loader = router.loader(path, route, job) if job.loader or job.reads_as or job.is_check else usual
            group = next((group for each, group in groups if each == loader), None)
            if job.split and not loader.format.splittable:
                message = (
                    f'"split" goes only with the loaders lines and jsonl, and this file has {loader.use}'
                )
                about = about_file(self._loaded_files.config.sources, file.origin, message)
                collector.fail(file.origin, [about._replace(job=name, hint='Give the job "loader: lines".')])
            elif group is None:
                groups.append((loader, [collector]))
            else:
                group.append(collector)
        for loader, group in groups:
            later = [
                name
                for name in file.later
                if router.loader(path, route, self._session.setup.jobs[name]) == loader
            ]
            self._map_with(
                file, loader, group, later, is_kept=bool(route.directs) and loader == usual and not file.piece
            )

    def _map_with(
        self, file: FileInput, loader: Loader, group: list[Collector], later: list[str], is_kept: bool
    ) -> None:
        session, loaded_files = self._session, self._loaded_files
        names = [collector.scope.job.name for collector in group]
        if loader.is_plugin:
            for name in (*names, *later):
                session.depend_on_loader(name, loader)
        session.at_work(names[0], file.origin)
        started, job = time.perf_counter(), group[0].scope.job
        is_alone = len(group) == 1 and not later
        try:
            if is_kept:
                loaded = loaded_files.kept(file.origin)
            elif is_alone and goes_by_records(job, loader, file.size) and can_stream(job, loader):
                loaded = loaded_files.unread(file.origin, loader, file.digest)
            else:
                loaded = loaded_files.open(file.origin, loader, file.digest, file.piece, bool(later))
        except Failure as failure:
            for collector in group:
                _fail(collector, file.origin, failure)
            return
        finally:
            share = (time.perf_counter() - started) / len(group)
            for collector in group:
                collector.parsing += share

        # Mappers that only read go first and share the data. The last of the others may have it to keep.
        group.sort(key=lambda collector: not collector.scope.read_only)
        shared: dict[tuple[int | None, bytes], list[LoadedFile]] = {}
        for collector in group:
            job = collector.scope.job
            name, directory_set = job.name, loaded_files.router.directory_set.get(job.name)
            try:
                if (parents := shared.get(way := (directory_set, job.reads_as))) is None:
                    session.at_work(name, file.origin)
                    origins = () if directory_set is None else file.parents[directory_set]
                    parents = shared[way] = [
                        loaded_files.directory_file(each, job)
                        for each in origins
                        if each != whole_file(file.origin)
                    ]
                if loaded.errors and not job.reads_as:  # a plugin must not meet a bad value's marker
                    raise Failure(*loaded.errors)
            except Failure as failure:
                _fail(collector, file.origin, failure)
                continue
            for parent in parents:
                collector.scope.use_loader(parent.loader)
            subject = File(collector.scope, loaded, parents, is_last=collector is group[-1])
            changes = None
            if goes_by_records(job, loader, file.size):
                changes = partial(changes_in, subject, file.indexes.get(name))
            if not collector.map(subject, file.previous.get(name), changes) and name == SCHEMAS_JOB:
                # Mappers would only repeat, less clearly, what the schema has said.
                for other in group[1:]:
                    other.fail(file.origin, [])
                return

    def _collector(self, name: str) -> Collector:
        if name not in self.collectors:
            session = self._session
            job = session.setup.jobs[name]
            try:
                bound = session.bind(job)
            except Failure as failure:
                bound = _always_raising(failure)
            scope = Scope(
                job,
                bound.read_only,
                session.loaded_files,
                session.lookups,
                session.reads[name],
                session.depend_on_loader,
            )
            self.collectors[name] = Collector(
                scope,
                bound,
                self.sorter,
                session.status,
                session.round.scratch,
                session.monitor.call_hook(job, "map", "combine"),
            )
        return self.collectors[name]


def _fail(collector: Collector, origin: bytes, failure: Failure) -> None:
    collector.fail(
        origin, [each._replace(job=collector.scope.job.shown_name) for each in failure.diagnostics]
    )


def _always_raising(failure: Failure) -> Bound:
    def mapper(_: object) -> None:
        raise Failure(*failure.diagnostics)

    return Bound(mapper, read_only=True)


class FileTimer:
    """Runs for one file at a time, and for none during work that would have fallen on any file."""

    def __init__(self, sorter: Sorter) -> None:
        self._sorter = sorter
        self._seconds: dict[bytes | None, float] = defaultdict(float)
        self._file: bytes | None = None
        self._since = self._collecting = self._collecting_since = 0.0

    def __enter__(self) -> Self:
        gc.callbacks.append(self._on_collection)
        return self

    def __exit__(self, *_: object) -> None:
        gc.callbacks.remove(self._on_collection)

    def switch(self, origin: bytes | None) -> None:
        # It stands still during sorting and garbage collection.
        now = time.perf_counter() - self._sorter.seconds - self._collecting
        self._seconds[self._file] += now - self._since
        self._file, self._since = origin and whole_file(origin), now

    @contextmanager
    def meanwhile(self, origin: bytes | None = None) -> Iterator[None]:
        before = self._file
        self.switch(origin)
        try:
            yield
        finally:
            self.switch(before)

    def slowest(self) -> list[tuple[float, bytes]]:
        return nlargest(SLOWEST_KEPT, ((seconds, file) for file, seconds in self._seconds.items() if file))

    def _on_collection(self, phase: str, _: object) -> None:
        if phase == "start":
            self._collecting_since = time.perf_counter()
        elif self._collecting_since:
            self._collecting += time.perf_counter() - self._collecting_since
