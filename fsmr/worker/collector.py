"""Calls one job's mapper on each input of a task, and gathers what comes out into sorted runs."""

import sys
import time
from collections.abc import Callable, Iterator
from itertools import compress, count, filterfalse, islice, repeat
from operator import itemgetter
from typing import Any

import ormsgpack

from fsmr import formats
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.values import BadValue, pack
from fsmr.core.wording import show
from fsmr.plan.jobs import shown_table
from fsmr.plan.pairs import MAX_LISTED_KEYS, BadPair, Batch, Pairs, as_pairs, keep_all, key_of
from fsmr.plan.reducers import Combine
from fsmr.sources.dependencies import digest_of
from fsmr.state.summaries import as_indexed, seal
from fsmr.store.runs import ENTRY_OVERHEAD, Entry, Run, Spill, into_blocks
from fsmr.tasks import Attribution, JobOutput, Note
from fsmr.worker.checks import Output, Screening
from fsmr.worker.failures import NOT_THE_PLUGINS, describe
from fsmr.worker.large_files import Changes
from fsmr.worker.plugin.binding import Bound
from fsmr.worker.plugin.blank_cells import WatchedRecords
from fsmr.worker.plugin.combiner import CombinerError, plugin_combiner
from fsmr.worker.plugin.directory_files import inherited_place, suspects
from fsmr.worker.plugin.inputs import BadParent, File, Input, InputError, MissingRow, Row, Scope
from fsmr.worker.status import Status

_NOTHING: Output = [], [], []


class Sorter:
    """The sort buffers of one task. When they are full together, each becomes a run."""

    def __init__(self, spill: Spill, memory: int) -> None:
        self._spill = spill
        self.limit = memory // 2  # the other half is for the batch on its way in
        self._buffers: list[tuple[list[Entry], list[Run]]] = []
        self._size = 0
        self.seconds = 0.0  # spent on runs

    def new_buffer(self) -> tuple[list[Entry], list[Run]]:
        self._buffers.append(([], []))
        return self._buffers[-1]

    def grew(self, size: int) -> None:
        self._size += size
        if self._size > self.limit:
            self.flush()

    def flush(self) -> None:
        started = time.perf_counter()
        for entries, runs in self._buffers:
            if entries:
                # They came in order of origin, and the sort is stable.
                runs.append(self._spill.write_run(into_blocks(sorted(entries, key=itemgetter(0)))))
                entries.clear()  # left unsorted, since freeing them in the order they were made is faster
        self._size = 0
        self.seconds += time.perf_counter() - started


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
        self.scope, self._job, self.mapper = scope, scope.job, bound.map
        self._sorter, self._status, self._pack = sorter, status, scope.loaded_files.pack
        self._entries, runs = sorter.new_buffer()
        self._read_entries, read_runs = sorter.new_buffer()
        self._output = JobOutput(0, 0.0, runs, read_runs, [], [], [], [], [], {}, {})
        self._mapped, self._seconds = 0, 0.0
        self.parsing = 0.0  # its share of the seconds that its files took to open
        self._marks_blanks = self._job.merges and not self._job.mapper.has_key_fields
        types = scope.loaded_files.types
        self._read_key = types and types.key_reader(self._job)
        if self._job.numbers_records:
            self._combine: Combine = keep_all
        elif bound.combine:
            self._combine = plugin_combiner(bound.combine, scratch)
        else:
            self._combine = self._job.reducer.combine

    def output(self) -> JobOutput:
        seconds = self._seconds + self.parsing
        return self._output._replace(mapped=self._mapped, seconds=seconds, parsing=self.parsing)

    def map_rows(self, origins: list[bytes], values: list[bytes], previous: dict[bytes, bytes]) -> None:
        started, before, size = time.perf_counter(), self._seconds, 0
        if isinstance(self.mapper, Screening):
            screened = self.mapper.screen(origins, values, self.scope.lookups)
        else:
            screened = dict.fromkeys(range(len(origins)))
        for number in range(len(origins)) if previous else screened:
            origin, output = origins[number], screened.get(number, _NOTHING)
            if output is None:
                self.map(Row(self.scope, origin, values[number]), previous.get(origin))
            elif output[0] or output[2] or origin in previous:
                self._mapped += 1
                if (digest := digest_of(ormsgpack.packb(output))) != previous.get(origin):
                    size += self._take_output(origin, output, digest)
        self._sorter.grew(size)
        self._seconds = before + time.perf_counter() - started

    def _take_output(self, origin: bytes, output: Output, digest: bytes) -> int:
        """Returns the memory that it takes."""
        (keys, values, reads), size = output, 0
        for number, key in enumerate(keys):
            self._entries.append((key, origin, number, values[number]))
            size += len(key) + len(values[number]) + ENTRY_OVERHEAD
        return size + self._summarize(origin, digest, keys, reads)

    def _summarize(self, origin: bytes, digest: bytes, keys: list[bytes] | None, reads: list[bytes]) -> int:
        """Returns the memory that its reads take."""
        size = 0
        for number, read in enumerate(as_indexed(reads) if reads else ()):
            self._read_entries.append((read, origin, number, b""))
            size += len(read) + ENTRY_OVERHEAD
        self._output.origins.append(origin)
        self._output.summaries.append(seal(ormsgpack.packb([digest, keys, reads])))  # an InputSummary
        return size

    def map(
        self, subject: Input, previous: bytes | None, changes: Callable[[], Changes | None] | None = None
    ) -> bool:
        """Returns whether it succeeded. Output whose digest is `previous` is in the store already.

        `changes` is for a large file of records.
        """
        started = time.perf_counter()
        self._mapped += 1
        self._status.enter(self._job.name, subject._origin, self._job.timeout)
        pairs, has_failed = None, False
        try:
            if changes and (changed := changes()):
                self._take_changes(subject, changed)
            else:
                sheet = _watched(subject) if self._marks_blanks else None
                taken = pairs = as_pairs(self.mapper(subject))
                if sheet:
                    taken = _with_blanks(taken, sheet)
                self._take(
                    subject, self._with_typed_keys(subject, taken) if self._read_key else taken, previous
                )
            if self._job.reads_as and isinstance(subject, File):
                subject._errors += _typing_errors(subject)
        except NOT_THE_PLUGINS:
            raise
        except BaseException as error:
            subject._errors += self._explain(error, subject, pairs)
            has_failed = True
        self._status.leave()
        if self._after_call:
            self._after_call(subject._reads)
        if subject._warnings:
            self._output.warnings[subject._origin] = subject._warnings
        if has_failed:
            self.fail(subject._origin, subject._errors)
        elif subject._errors or (subject._skipped and self._job.is_check):
            # Its sound records count, so that later checks can find their mistakes too.
            self._output.errors.extend(subject._errors)
            self._output.partial.extend([subject._origin] * bool(subject._skipped))
        self._seconds += time.perf_counter() - started
        return not subject._errors

    def _with_typed_keys(self, subject: Input, pairs: Pairs) -> Iterator[tuple[Any, Any]]:
        assert self._read_key
        problems: list[Any] = []
        passed_on, is_typed, (low, high) = 0, self._read_key.is_typed, self._read_key.int_range
        for pair in pairs:
            match pair:  # Every row passes here, so the usual key is spared even one call.
                case key, _ if (type(key) is int and low <= key <= high) or is_typed(key):
                    passed_on += 1
                    yield pair
                    continue
            written = key_of(pair)
            key = self._read_key(pair[0], problems)
            if not problems:
                passed_on += 1
                yield key, pair[1]
                continue
            is_numbered = self._job.numbers_records
            number = subject._record or 0 if is_numbered else passed_on + len(subject._skipped)
            subject._skipped.add(number)
            for problem in problems:
                attribution = _about(subject, problem.message, None, pair[0], problem.hint)
                subject._errors.append(attribution._replace(key=written, number=number))
            problems.clear()

    def fail(self, origin: bytes, errors: list[Note]) -> None:
        self._output.failed.append(origin)
        self._output.errors.extend(errors)

    def _take(self, subject: Input, pairs: Pairs, previous: bytes | None) -> None:
        origin, packb = subject._origin, ormsgpack.packb
        keys: list[bytes] = []
        values: list[bytes] = []
        size = passed_on = 0
        for batch in self._combine(pairs, self._pack, self._sorter.limit):
            if keys:
                self._buffer(self._entries, origin, _numbers(subject, passed_on), (keys, values, size))
                passed_on += len(keys)
            keys, values, size = batch
        reads = list(subject._reads)
        if not (keys or reads or passed_on or previous is not None):
            return
        is_listed = not passed_on and len(keys) <= MAX_LISTED_KEYS
        digest = digest_of(packb([keys, values, reads])) if is_listed and not subject._skipped else b""
        if digest and digest == previous:
            return
        self._buffer(self._entries, origin, _numbers(subject, passed_on), (keys, values, size))
        self._sorter.grew(self._summarize(origin, digest, keys if is_listed else None, reads))

    def _take_changes(self, subject: Input, changes: Changes) -> None:
        origin = subject._origin
        for pairs, positions, numbers in changes.batches():
            pairs = self._with_typed_keys(subject, pairs) if self._read_key else pairs
            [(keys, values, size)] = keep_all(pairs, self._pack, sys.maxsize)
            all_keys = keys
            if len(keys) < len(positions):
                is_kept, kept = [each not in subject._skipped for each in positions], iter(keys)
                all_keys, numbers = (
                    [next(kept) if each else b"" for each in is_kept],
                    [*compress(numbers, is_kept)],
                )
            # Counted double, since the file and its index are in memory too.
            self._buffer(self._entries, origin, iter(numbers), (keys, values, 2 * size))
            changes.matching.add_keys(all_keys)
        subject._record = changes.matching.count - 1
        self._output.edits[origin] = changes.matching.finish()

    def _buffer(self, entries: list[Entry], origin: bytes, numbers: Iterator[int], batch: Batch) -> None:
        keys, values, size = batch
        entries += zip(keys, repeat(origin), numbers, values)
        self._sorter.grew(size)

    def _explain(self, error: BaseException, subject: Input, pairs: Any) -> list[Note]:
        if isinstance(error, formats.LoadError) and isinstance(subject, File):  # `lines` decodes as it goes
            error = subject._loaded.load_failure(error)
        if isinstance(error, Failure):
            return [each._replace(job=self._job.shown_name) for each in error.diagnostics]
        is_typed_pair = self._job.reads_as and isinstance(error, BadPair)
        if is_typed_pair and isinstance(subject, File) and (causes := _typing_errors(subject)):
            return causes  # a combiner has met the marker of a bad value
        file = subject if isinstance(subject, File) and not self._job.mapper.reads_files else None
        if file and isinstance(error, InputError) and (place := inherited_place(file, error)):
            return [place._replace(job=self._job.shown_name, shared=True)]
        note, fed_by = self._note_of(error, subject, pairs), suspects(file, error) if file else ()
        if isinstance(note, Diagnostic):
            if note.line or not fed_by:
                return [note]
            note = Attribution(note, self._job.name, subject._origin, rows=0)
        return [note._replace(looked_up=subject._looked_up(), directory_files=fed_by)]

    def _note_of(self, error: BaseException, subject: Input, pairs: Any) -> Note:
        if isinstance(error, BadParent) and isinstance(subject, Row):
            attribution = subject._attribution(error.message, error.at)
            return attribution._replace(absence=error.absence, row=show(subject.key), is_hereditary=True)
        if isinstance(error, InputError):
            is_placed = error.at or not self._job.mapper.is_function
            return (subject._note if is_placed else subject._attribution)(error.message, error.at, error.hint)
        if isinstance(error, CombinerError):
            attribution = subject._attribution(error.message, error.at, error.hint)
            return attribution._replace(key=error.key, number=error.number, value=error.value)
        if isinstance(error, BadPair):
            frame = getattr(pairs, "gi_frame", None) if self._job.mapper.is_function else None
            trace = frame and f'Yielded at "{frame.f_code.co_filename}", line {frame.f_lineno}'
            attribution = _about(subject, error.message, trace, error.culprit)
            is_numbered = self._job.numbers_records  # and the pair's number is not known
            return attribution.in_field(error.field)._replace(
                key=None if is_numbered else error.key, number=-1
            )
        message, trace = describe(error)
        if isinstance(error, MissingRow):
            return _about(subject, error.message, trace, error.key)._replace(absence=error.absence)
        if isinstance(subject, Row):
            message = f"row {show(subject.key)} of {show(shown_table(subject.table))}: {message}"
        return _about(subject, message, trace, None)


def _typing_errors(file: File) -> list[Note]:
    """A bad value in a directory file is one mistake, which the host reports once with the count of rows."""
    job, rows = file._scope.job, 0 if file._record is None else file._record + 1
    inherited = (each for parent in file._parent_files for each in parent.errors)
    return [
        *(each._replace(job=job.shown_name) for each in file._loaded.errors),
        *(Attribution(each._replace(job=job.shown_name), job.name, rows=rows) for each in inherited),
    ]


def _numbers(subject: Input, start: int) -> Iterator[int]:
    skipped = subject._skipped
    return islice(filterfalse(skipped.__contains__, count()), start, None) if skipped else count(start)


def _watched(subject: Input) -> WatchedRecords | None:
    if not (isinstance(subject, File) and subject._loaded.has_blank_cells):
        return None
    subject.data = records = WatchedRecords(subject.data, subject._loaded.loader.options)
    return records


def _with_blanks(pairs: Pairs, sheet: WatchedRecords) -> Iterator[tuple[Any, Any]]:
    for pair in pairs:
        key_of(pair)
        yield pair[0], sheet.marked(pair[1])


def _about(
    subject: Input, message: str, trace: str | None, culprit: Any, hint: str | None = None
) -> Attribution:
    """An error about the record that the mapper was at, and about the culprit if the record has it."""
    attribution = subject._attribution(message, hint=hint)
    try:
        value = None if culprit is None or isinstance(culprit, dict) else pack(culprit)
    except BadValue:
        value = None
    return attribution._replace(diagnostic=attribution.diagnostic._replace(trace=trace), value=value)
