"""Calls one job's mapper on each input of a task, and gathers what comes out into sorted runs."""

import time
from collections.abc import Callable, Iterable, Mapping
from itertools import count, repeat
from operator import itemgetter
from types import GeneratorType
from typing import Any

from fsmr import loaders
from fsmr.runs.blocks import ENTRY_OVERHEAD, Entry
from fsmr.runs.spill import Run, Spill, into_blocks
from fsmr.sources.dependencies import digest_of
from fsmr.state.summaries import MAX_LISTED_KEYS, as_indexed, seal
from fsmr.store.values import BadValue, pack
from fsmr.tasks import Finding, JobOutput, Note
from fsmr.wording import show
from fsmr.worker.builtin import combiners
from fsmr.worker.failures import NOT_THE_PLUGINS, Failure, describe
from fsmr.worker.plugin.binding import Bound
from fsmr.worker.plugin.inputs import File, Input, InputError, MissingRow, Row, Scope
from fsmr.worker.status import Status


class Sorter:
    """The sort buffers of one task. When they are full together, each becomes a run."""

    def __init__(self, spill: Spill, memory: int) -> None:
        self._spill = spill
        self.limit = memory // 2  # the other half is for the batch on its way in
        self._buffers: list[tuple[list[Entry], list[Run]]] = []
        self._size = 0

    def new_buffer(self) -> tuple[list[Entry], list[Run]]:
        self._buffers.append(([], []))
        return self._buffers[-1]

    def grew(self, size: int) -> None:
        self._size += size
        if self._size > self.limit:
            self.flush()

    def flush(self) -> None:
        for entries, runs in self._buffers:
            if entries:
                # They came in order of origin, and the sort is stable.
                runs.append(self._spill.write_run(into_blocks(sorted(entries, key=itemgetter(0)))))
                entries.clear()  # left unsorted, since freeing them in the order they were made is faster
        self._size = 0


class Collector:
    def __init__(
        self,
        scope: Scope,
        bound: Bound,
        sorter: Sorter,
        status: Status,
        scratch: str,
        after_call: Callable[..., None] | None,
    ) -> None:
        self._after_call = after_call
        self.scope, self._job, self._mapper = scope, scope.job, bound.map
        self._sorter, self._status, self._pack = sorter, status, scope.documents.pack
        self._entries, runs = sorter.new_buffer()
        self._read_entries, read_runs = sorter.new_buffer()
        self._output = JobOutput(0, 0.0, runs, read_runs, [], [], [], [], {})
        self._mapped, self._seconds = 0, 0.0
        if bound.combine:
            self._combine = combiners.with_plugin(bound.combine, scratch)
        else:
            self._combine = combiners.BUILT_IN.get(str(self._job.reduce), combiners.keep_all)

    def output(self) -> JobOutput:
        return self._output._replace(mapped=self._mapped, seconds=self._seconds)

    def map(self, subject: Input, previous: bytes | None) -> bool:
        """Returns whether it succeeded. Output whose digest is `previous` is in the store already."""
        started = time.perf_counter()
        self._mapped += 1
        self._status.enter(self._job.name, subject._origin, self._job.timeout)
        pairs = None
        try:
            pairs = _as_pairs(self._mapper(subject))
            self._take(subject, pairs, previous)
        except NOT_THE_PLUGINS:
            raise
        except BaseException as error:
            subject._errors += self._explain(error, subject, pairs)
        self._status.leave()
        if self._after_call:
            self._after_call(subject._reads)
        if subject._warnings:
            self._output.warnings[subject._origin] = subject._warnings
        if subject._errors:
            self.fail(subject._origin, subject._errors)
        self._seconds += time.perf_counter() - started
        return not subject._errors

    def fail(self, origin: bytes, errors: list[Note]) -> None:
        self._output.failed.append(origin)
        self._output.errors.extend(errors)

    def _take(self, subject: Input, pairs: combiners.Pairs, previous: bytes | None) -> None:
        origin, pack = subject._origin, self._pack
        keys: list[bytes] = []
        values: list[bytes] = []
        size = passed_on = 0
        for batch in self._combine(pairs, pack, self._sorter.limit):
            if keys:
                self._buffer(self._entries, origin, passed_on, (keys, values, size))
                passed_on += len(keys)
            keys, values, size = batch
        reads = list(subject._reads)
        if subject._errors or not (keys or reads or passed_on or previous is not None):
            return
        is_listed = not passed_on and len(keys) <= MAX_LISTED_KEYS
        digest = digest_of(pack([keys, values, reads])) if is_listed else b""
        if digest and digest == previous:
            return
        self._buffer(self._entries, origin, passed_on, (keys, values, size))
        if reads:
            indexed = as_indexed(reads)
            size = sum(map(len, indexed)) + ENTRY_OVERHEAD * len(indexed)
            self._buffer(self._read_entries, origin, 0, (indexed, [b""] * len(indexed), size))
        summary = [digest, keys if is_listed else None, reads]
        self._output.origins.append(origin)
        self._output.summaries.append(seal(pack(summary)))  # an InputSummary

    def _buffer(self, entries: list[Entry], origin: bytes, first_number: int, batch: combiners.Batch) -> None:
        keys, values, size = batch
        entries += zip(keys, repeat(origin), count(first_number), values)
        self._sorter.grew(size)

    def _explain(self, error: BaseException, subject: Input, pairs: Any) -> list[Note]:
        if isinstance(error, loaders.LoadError) and isinstance(subject, File):  # `lines` decodes as it goes
            error = subject._document.load_failure(error)
        if isinstance(error, Failure):
            return [each._replace(job=self._job.shown_name) for each in error.diagnostics]
        if isinstance(error, InputError):
            return [subject._note("error", error.message, error.at, error.hint)]
        if isinstance(error, combiners.BadPair):
            frame = getattr(pairs, "gi_frame", None) if ":" in self._job.map else None
            trace = frame and f'Yielded at "{frame.f_code.co_filename}", line {frame.f_lineno}'
            finding = _about(subject, error.message, trace, error.culprit)
            return [finding._replace(key=error.key, field=error.field)]
        message, trace = describe(error)
        if isinstance(error, MissingRow):
            message = f"KeyError: {show(error.key)} is not a key of table {show(error.table)}"
            return [_about(subject, message, trace, error.key)._replace(missing_from=error.table)]
        if isinstance(subject, Row):
            return [
                _about(subject, f"row {show(subject.key)} of {show(subject.table)}: {message}", trace, None)
            ]
        assert isinstance(subject, File)
        return [subject._note("error", message, ())._replace(trace=trace)]


def _about(subject: Input, message: str, trace: str | None, culprit: Any) -> Finding:
    """An error whose line is wherever the input has the culprit."""
    finding = subject._finding("error", message)
    try:
        value = None if culprit is None or isinstance(culprit, dict) else pack(culprit)
    except BadValue:
        value = None
    return finding._replace(diagnostic=finding.diagnostic._replace(trace=trace), value=value)


def _as_pairs(result: Any) -> combiners.Pairs:
    if type(result) is GeneratorType:
        return result
    if isinstance(result, str | bytes | Mapping) or not isinstance(result, Iterable):
        if result is None:
            return ()
        raise combiners.BadPair(f"the mapper returned {show(result)}; it must yield (key, value) pairs")
    return result
