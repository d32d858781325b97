"""Has runs merged and reduced by ranges of keys, and writes each range while workers make the next."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import msgpack

from fsmr.config.model import Config
from fsmr.core.keys import decode_key
from fsmr.core.wording import show
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.job_run import JobRun, Stream
from fsmr.state.bookkeeping import JobDatabase, job_database
from fsmr.state.ledger import Rewrite, take_out
from fsmr.state.updates import TableUpdate
from fsmr.state.writer import Writer
from fsmr.store.runs import (
    BLOCK_BYTES,
    BLOCK_ENTRIES,
    ENTRY_OVERHEAD,
    Run,
    Spill,
    SpillError,
)
from fsmr.tasks import Crash, Merge, Reduce, Reduced

# A merge holds about this much of each run: a block or two as read, and one as Python objects.
_MEMORY_PER_RUN = 3 * BLOCK_BYTES + ENTRY_OVERHEAD * BLOCK_ENTRIES
_MIN_RANGE_BYTES, _USUAL_RANGE_BYTES = 256 << 10, 4 << 20


class _Target:
    """One ledger of one job, and the job's table if the ledger is that of its keys."""

    rewrite: Rewrite

    def __init__(self, run: JobRun, stream: Stream, update: TableUpdate | None) -> None:
        self.run, self.stream, self.update = run, stream, update
        self.ledger = job_database(stream.kind, run.job.name)
        self.unwritten: deque[bytes] = deque()  # the low ends of its ranges, in order
        self.finished: dict[bytes, Reduced | Crash] = {}


class ReducePhase:
    def __init__(
        self,
        config: Config,
        writer: Writer,
        dispatcher: Dispatcher,
        memory: int,
        progress: Callable[[int, int], None],
    ) -> None:
        self._config, self._writer, self._dispatcher, self._progress = config, writer, dispatcher, progress
        self._fan_in = max(4, min(1024, memory // _MEMORY_PER_RUN))

    def run(self, runs: list[JobRun], updates: dict[str, TableUpdate]) -> None:
        targets = {
            (run.job.name, stream is run.keys): _Target(
                run, stream, updates.get(run.job.name) if stream is run.keys else None
            )
            for run in runs
            for stream in (run.keys, run.reads)
            if stream.runs or stream.touched is None or stream.touched
        }
        self._merge_down([target.stream for target in targets.values()])
        tasks = [task for target in targets.values() for task in self._tasks(target)]
        for done, (task, answer) in enumerate(self._dispatcher.run_twice(tasks) if tasks else (), 1):
            target = targets[task.job, task.makes_rows]
            target.finished[task.low] = answer
            while target.unwritten and target.unwritten[0] in target.finished:
                self._write(target, target.finished.pop(target.unwritten.popleft()))
            self._progress(done, len(tasks))
        for target in targets.values():
            target.rewrite.finish()

    def _merge_down(self, streams: list[Stream]) -> None:
        """Merge in passes until no stream has more runs than one worker can merge within its memory."""
        while crowded := [stream for stream in streams if len(stream.runs) > self._fan_in]:
            tasks: dict[int, tuple[Merge, Stream]] = {}
            for stream in crowded:
                runs, stream.runs = stream.runs, []
                count = max(-(-len(runs) // self._fan_in), 2)
                for task in (Merge(runs[number::count]) for number in range(count)):
                    tasks[id(task)] = task, stream
            for task, answer in self._dispatcher.run_twice(task for task, _ in tasks.values()):
                if isinstance(answer, Crash):
                    raise SpillError(answer.cause)
                tasks[id(task)][1].runs.append(answer)

    def _tasks(self, target: _Target) -> Iterator[Reduce]:
        run, runs = target.run, target.stream.runs
        writer, old, fences, taken = self._writer, None, list[bytes](), list[bytes]()
        if run.starts_over:
            taken += writer.cursor(target.ledger).iternext(values=False)
        else:
            with Spill(self._dispatcher.round.scratch) as spill:
                old = spill.write_run(take_out(writer, target.ledger, target.stream.touched, fences, taken))
        target.rewrite = Rewrite(writer, target.ledger, taken)
        bounds = _cuts([*runs, old] if old else runs, len(self._dispatcher.pool().slots))
        for low, high in pairwise([b"", *bounds, None]):
            assert low is not None
            target.unwritten.append(low)
            parts = [part for each in runs if (part := each.between(low, high)).start < part.end]
            yield Reduce(
                run.job.name, target.stream is run.keys, low, high, parts, run.failed_inputs,
                old and old.between(low, high), run.dropped_inputs, fences, run.dropped_records,
                target.stream is run.keys and run.references is not None,
            )  # fmt: skip

    def _write(self, target: _Target, reduced: Reduced | Crash) -> None:
        run, writer = target.run, self._writer
        if isinstance(reduced, Crash):
            key = f" key {show(decode_key(reduced.subject))}" if reduced.subject else ""
            at = ("jobs", run.job.shown_name, "reduce")
            run.fail([], [self._config.text.problem(at, f"reducing{key} failed twice: {reduced.cause}")])
            run.has_rows = False
            return
        run.seconds += reduced.seconds
        run.add_references(reduced.references)
        if reduced.errors:
            run.fail([], reduced.errors)
        if not reduced.sizes:
            return
        warnings = job_database(JobDatabase.KEY_WARNINGS, run.job.name)
        with open(reduced.file, "rb") as file:
            for size in reduced.sizes:
                names, blocks, keys, values, deleted = msgpack.unpackb(file.read(size))
                target.rewrite.put(names, blocks)
                if target.update:
                    target.update.write(keys, values, deleted)
                if target.stream is run.keys:
                    writer.delete(warnings, chain(keys, deleted))
        os.remove(reduced.file)
        if reduced.warnings:
            run.keep_warnings(JobDatabase.KEY_WARNINGS, reduced.warnings)


def _cuts(runs: list[Run], workers: int) -> list[bytes]:
    """Keys that divide the runs into ranges of about equal size."""
    total = sum(run.end - run.start for run in runs)
    # Each range reads some blocks of every run in vain, so with many runs it must be larger.
    size = max(_MIN_RANGE_BYTES, min(total // workers, max(_USUAL_RANGE_BYTES, 8 * BLOCK_BYTES * len(runs))))
    if total < size * 3 // 2:
        return []
    stretches = sorted(
        (key, end - start)
        for run in runs
        for key, (start, end) in zip(run.mark_keys, pairwise([*run.mark_offsets, run.end]), strict=True)
    )
    cuts: dict[bytes, None] = {}
    filled = 0
    for key, weight in stretches:
        if filled >= size:
            cuts[key], filled = None, 0
        filled += weight
    return list(cuts)
