"""Makes a stage's map tasks of what is stale, runs them, and finds the input to blame when a worker dies."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.keys import decode_key
from fsmr.core.spans import Span
from fsmr.core.wording import show
from fsmr.engine.changes import FileChanges
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.job_run import JobRun
from fsmr.plan.checks import WHOLE_TABLE, maps_whole_table
from fsmr.plan.jobs import Plan
from fsmr.sources.dependencies import UNKNOWN, agree
from fsmr.sources.disk import size_in
from fsmr.sources.origins import (
    about_file,
    absolute_path,
    first_line_of,
    path_of,
    piece_origin,
    row_of,
    row_origin,
)
from fsmr.sources.pieces import cut
from fsmr.sources.routes import Route
from fsmr.sources.tree import Tree
from fsmr.state.writer import Writer
from fsmr.tasks import Attribution, Crash, FileInput, MapFiles, MapRows, Note

# Each costs two workers and perhaps two timeouts, so a plugin that always dies must not try every file.
MAX_FATAL_INPUTS = 10
SLOWEST_KEPT = 10
MAX_TASK_BYTES = 8 << 20
_QUICK_BYTES = 256 << 10  # no worker waits long for a file of this size
MIN_TASK_ROWS, MAX_TASK_ROWS = 20, 4000
_CALL_BYTES = 1000  # one call of a mapper, in the bytes of YAML that take as long
# A task is this share of the work that is left for each worker, so tasks shrink and all finish together.
_SHARE = 3
_ROWS_AT_ONCE = 64

_Row = tuple[bytes, bytes]  # its origin and its value


class GaveUp(Exception):
    pass


class Batches:
    def __init__(
        self, plan: Plan, tree: Tree, files: FileChanges, observed: dict[bytes, bytes], writer: Writer
    ) -> None:
        self._plan, self._tree, self._writer = plan, tree, writer
        self._files, self._observed = files, observed

    def file_inputs(self, runs: dict[str, JobRun]) -> list[tuple[int, FileInput]]:
        """The stage's stale files, each once for all the jobs that want it, with their weights."""
        tree, plan = self._tree, self._plan
        stale: dict[bytes, set[str]] = defaultdict(set)
        previous: dict[bytes, dict[str, bytes]] = defaultdict(dict)
        for name, run in runs.items():
            for origin in (run.work and run.work.inputs) or ():
                stale[origin].add(name)
                for part, digest in run.recall(origin).items():
                    previous[part][name] = digest
        everything = {name for name, run in runs.items() if run.starts_over}
        stage = plan.stage_of[next(iter(runs))]
        by_route: dict[Route, tuple[list[str], list[str]]] = {}
        is_split = any(run.job.split for run in runs.values())

        inputs = []
        for origin in sorted(tree.files if everything else stale.keys() & tree.files.keys()):
            stamp, route, parents = tree.files[origin]
            if route not in by_route:
                later = [name for name in route.jobs if plan.stage_of[name] > stage]
                by_route[route] = [name for name in route.jobs if name in everything], later
            jobs, later = by_route[route]
            if origin in stale:
                jobs = [name for name in route.jobs if name in everything or name in stale[origin]]
            if jobs:
                digest = self._observed.get(origin) or self._files.digest(origin)
                size = size_in(stamp)
                indexes = {
                    name: found for name in stale.get(origin, ()) if (found := runs[name].index_of(origin))
                }
                whole = FileInput(
                    origin, digest, None, jobs, parents, previous.get(origin, {}), later, size, indexes
                )
                for part_size, each in self._pieces(whole, size, previous) if is_split else [(size, whole)]:
                    inputs.append((part_size + _CALL_BYTES * len(each.jobs), each))
                    for name in each.previous.keys() & each.jobs if each.previous else ():
                        runs[name].confirm(each.origin)
        return inputs

    def row_tasks(self, runs: list[JobRun], workers: int) -> Iterator[MapRows]:
        """For runs that have the same rows to map."""
        names, previous = [run.job.name for run in runs], dict[bytes, dict[str, bytes]]()
        rows = self._all_rows(runs[0]) if runs[0].starts_over else self._stale_rows(runs, previous)
        left = self.row_count(runs[0])
        while True:
            task, size = MapRows(names, [], [], {name: {} for name in names}), 0
            count = min(MAX_TASK_ROWS, max(left // (workers * _SHARE), MIN_TASK_ROWS))
            while size <= MAX_TASK_BYTES // 4:
                step = min(count, len(task.origins) + 1, _ROWS_AT_ONCE)  # few at first: they may be large
                if not (some := list(islice(rows, step))):
                    break
                origins, values = zip(*some, strict=True)
                task.origins.extend(origins)
                task.values.extend(values)
                count, size = count - len(some), size + sum(map(len, values))
            if not task.origins:
                return
            while previous:
                origin, digests = previous.popitem()
                for name, digest in digests.items():
                    task.previous[name][origin] = digest
            left -= len(task.origins)
            yield task

    def row_count(self, run: JobRun) -> int:
        if run.work and run.work.inputs is not None:
            return len(run.work.inputs)
        if run.job.mapper.takes_whole_tables:
            return 1
        return sum(self._writer.measure(table)[0] for table in run.job.tables)

    def _all_rows(self, run: JobRun) -> Iterator[_Row]:
        whole = [(WHOLE_TABLE, b"")] * maps_whole_table(run.job)
        tables = () if run.job.mapper.takes_whole_tables else run.job.tables
        return chain(whole, chain.from_iterable(self._pages(tables)))

    def _pages(self, tables: Sequence[str]) -> Iterator[Iterator[_Row]]:
        """No Python step for each row, since this is serial."""
        for number, table in enumerate(tables):
            start, origin_of = b"", row_origin(number, b"").__add__
            # No cursor is held across a yield: a first build commits now and then.
            while rows := list(islice(self._writer.scan(table, start), _ROWS_AT_ONCE)):
                keys, values = zip(*rows, strict=True)
                yield zip(map(origin_of, keys), values, strict=True)
                start = keys[-1] + b"\0"

    def _stale_rows(self, runs: list[JobRun], previous: dict[bytes, dict[str, bytes]]) -> Iterator[_Row]:
        """Adds to `previous` each job's digest of what it made of the row before."""
        for origin in sorted((runs[0].work and runs[0].work.inputs) or ()):
            number, key = row_of(origin)
            digests = {run.job.name: digest for run in runs for digest in run.recall(origin).values()}
            value = b"" if origin == WHOLE_TABLE else self._writer.get(runs[0].job.tables[number], key)
            if value is not None:
                for run in runs:
                    run.confirm(origin)
                previous[origin] = digests
                yield origin, value

    def _pieces(
        self, file: FileInput, size: int, previous: dict[bytes, dict[str, bytes]]
    ) -> Iterator[tuple[int, FileInput]]:
        tree, path = self._tree, path_of(file.origin)
        ways: dict[tuple[int, str], list[str]] = defaultdict(list)
        for name in file.jobs:
            job = self._plan.jobs[name]
            is_cut = job.split and size > job.split
            ways[(job.split or 0, repr(job.loader)) if is_cut else (0, "")].append(name)
        for (split, _), jobs in ways.items():
            loader = tree.router.loader(path, tree.files[file.origin][1], self._plan.jobs[jobs[0]])
            full_path = absolute_path(tree.config.sources, file.origin)
            pieces, digest = cut(full_path, split, loader) if split else ([], UNKNOWN)
            if not pieces:
                yield size, file._replace(jobs=jobs)
                continue
            agree(self._observed, {file.origin: digest})
            for piece in pieces:
                origin = piece_origin(file.origin, piece.first_line)
                part = file._replace(origin=origin, digest=piece.digest, piece=(piece.offset, piece.size))
                yield piece.size, part._replace(jobs=jobs, previous=previous.get(origin, {}))


class MapPhase:
    def __init__(
        self, config: Config, batches: Batches, dispatcher: Dispatcher, progress: Callable[[int, int], None]
    ) -> None:
        self._config, self._batches, self._dispatcher, self._progress = config, batches, dispatcher, progress
        self._suspects: set[tuple[str, bytes]] = set()
        self._fatal = 0
        self._seconds: dict[bytes, float] = defaultdict(float)  # a split file's pieces are in many tasks

    @property
    def slowest(self) -> list[tuple[float, bytes]]:
        return heapq.nlargest(SLOWEST_KEPT, ((seconds, file) for file, seconds in self._seconds.items()))

    def run(self, runs: dict[str, JobRun]) -> None:
        of_files = {name: run for name, run in runs.items() if run.job.files}
        of_rows = _with_same_rows(run for run in runs.values() if not run.job.files)
        inputs = self._batches.file_inputs(of_files) if of_files else []
        workers = len(self._dispatcher.pool().slots)
        tasks = chain[MapFiles | MapRows](
            file_tasks(inputs, workers, self._dispatcher.round.is_serial),
            *(self._batches.row_tasks(some, workers) for some in of_rows),
        )
        done, total = 0, len(inputs) + sum(self._batches.row_count(some[0]) for some in of_rows)
        for task, answer in self._dispatcher.run(tasks):
            if isinstance(answer, Crash):
                self._retry(task, answer, runs)
                continue
            for name, output in answer.jobs.items():
                runs[name].absorb(output)
            for seconds, origin in answer.slowest:
                self._seconds[origin] += seconds
            done += len(_origins(task))
            self._progress(min(done, total), total)

    def _retry(self, task: MapFiles | MapRows, crash: Crash, runs: dict[str, JobRun]) -> None:
        """Nothing of a crashed task counts. The suspect runs again alone, and the rest without it."""
        origins, again = _origins(task), self._dispatcher.again
        if len(origins) > 1:
            if crash.job and crash.subject in origins:
                self._suspects.add((crash.job, crash.subject))
                cuts = [0, place := origins.index(crash.subject), place + 1, len(origins)]
            else:
                cuts = [0, len(origins) // 2, len(origins)]
            again += [_part(task, start, end) for start, end in pairwise(cuts) if start < end]
            return
        [origin] = origins
        names = task.inputs[0].jobs if isinstance(task, MapFiles) else task.jobs
        name = crash.job if crash.job and crash.job in names else names[0]
        if (name, origin) not in self._suspects:
            self._suspects.add((name, origin))
            again.appendleft(task)
            return

        runs[name].fail([origin], [self._error(runs[name], origin, crash)])
        if isinstance(task, MapFiles) and (others := [each for each in names if each != name]):
            again.append(MapFiles([task.inputs[0]._replace(jobs=others)]))
        self._fatal += 1
        if self._fatal >= MAX_FATAL_INPUTS:
            raise GaveUp(f"stopped after {MAX_FATAL_INPUTS} inputs had each ended a worker twice")

    def _error(self, run: JobRun, origin: bytes, crash: Crash) -> Note:
        job = run.job
        if job.files:
            about = about_file(self._config.sources, origin, f"mapping this file failed twice: {crash.cause}")
            return about._replace(
                job=job.shown_name, span=Span.point(first_line_of(origin), None) if job.split else None
            )
        if origin == WHOLE_TABLE:
            message = f"{job.checks[0].use or 'a check'} failed twice: {crash.cause}"
            return self._config.text.problem(("jobs", job.shown_name, "checks"), message)
        message = f"mapping row {show(decode_key(row_of(origin)[1]))} failed twice: {crash.cause}"
        return Attribution(Diagnostic(message, job.shown_name), job.name, origin)


def _with_same_rows(runs: Iterable[JobRun]) -> list[list[JobRun]]:
    """A table's checks share their tasks, so that its rows are sent once, and an edit starts one worker."""
    alike: dict[object, list[JobRun]] = defaultdict(list)
    for run in runs:
        job, stale = run.job, run.work and run.work.inputs
        is_alone = not job.is_check or (stale is None and maps_whole_table(job))
        alike[job.name if is_alone else (*job.tables, stale and frozenset(stale))].append(run)
    return list(alike.values())


def _origins(task: MapFiles | MapRows) -> list[bytes]:
    return task.origins if isinstance(task, MapRows) else [file.origin for file in task.inputs]


def _part(task: MapFiles | MapRows, start: int, end: int) -> MapFiles | MapRows:
    if isinstance(task, MapFiles):
        return MapFiles(task.inputs[start:end])
    return task._replace(origins=task.origins[start:end], values=task.values[start:end])


def file_tasks(inputs: list[tuple[int, FileInput]], workers: int, in_order: bool) -> Iterator[MapFiles]:
    """Unless order matters, files that would keep one worker busy after the others go first.

    The rest go in path order, which keeps folders together.
    """
    share = sum(weight for weight, _ in inputs) // (workers * _SHARE)
    limit = min(MAX_TASK_BYTES, max(share, _QUICK_BYTES))
    if in_order:
        inputs = [(min(weight, limit), file) for weight, file in inputs]
    large = sorted((each for each in inputs if each[0] > limit), key=lambda each: -each[0])
    yield from (MapFiles([file]) for _, file in large)
    rest = [each for each in inputs if each[0] <= limit]
    left = sum(weight for weight, _ in rest)
    batch: list[FileInput] = []
    size = 0
    for weight, file in rest:
        if batch and size + weight > min(MAX_TASK_BYTES, left // (workers * _SHARE)):
            yield MapFiles(batch)
            batch, left, size = [], left - size, 0
        batch.append(file)
        size += weight
    if batch:
        yield MapFiles(batch)
