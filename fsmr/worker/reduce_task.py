"""Runs merge and reduce tasks: a range of keys becomes ledger blocks and rows for the host to write."""

import math
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress, groupby, islice, repeat
from operator import eq, itemgetter, mod, not_
from typing import TYPE_CHECKING, Any, cast

import ormsgpack

from fsmr.config.model import Job
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.keys import BadKey, decode_key, encode_key
from fsmr.core.values import SKIP, BadValue, pack, unpack
from fsmr.core.wording import show
from fsmr.plan.checks import REFERENCES
from fsmr.sources.origins import source_of
from fsmr.state.ledger import block_name
from fsmr.store.runs import (
    BLOCK_ENTRIES,
    Entry,
    HugeKey,
    Run,
    Sieve,
    Spill,
    encode_block,
    into_blocks,
    merge,
    whole_keys,
)
from fsmr.tasks import Attribution, Merge, Note, Reduce, Reduced
from fsmr.worker.checks import Judging
from fsmr.worker.failures import NOT_THE_PLUGINS, describe
from fsmr.worker.finishing import Finisher, Rows
from fsmr.worker.plugin.inputs import InputError
from fsmr.worker.session import Session

if TYPE_CHECKING:
    from fsmr.worker.checks.references import References

PLACES_NAMED = 5  # of a key that is emitted many times
_LEDGER_BLOCK_BYTES = 12 << 10  # an edit rewrites whole blocks
_KEY, _ORIGIN, _NUMBER, _VALUE = map(itemgetter, range(4))
_TEXT_MARKS = frozenset([*range(0xA0, 0xC0), 0xD9, 0xDA, 0xDB])  # the first bytes of packed text
_NO_ROWS = Rows([], [])


def run_merge(session: Session, task: Merge) -> Run:
    with Spill(session.round.scratch) as spill:
        return spill.write_run(chain.from_iterable(map(into_blocks, merge((run, None) for run in task.runs))))


def run_reduce(session: Session, task: Reduce) -> Reduced:
    started = time.perf_counter()
    with Spill(session.round.scratch) as spill:
        reduction = _Reduction(session, task, spill)
        reduction.run()
    errors = reduction.errors + reduction.finisher.errors
    seconds = time.perf_counter() - started
    return Reduced(spill.path, reduction.sizes, seconds, errors, reduction.warnings, reduction.references)


class _Reduction:
    def __init__(self, session: Session, task: Reduce, spill: Spill) -> None:
        self._session, self._task, self._spill = session, task, spill
        self._job = job = session.setup.jobs[task.job]
        self._reducer = job.reducer
        # A unique key's value is in the table, and a read has none.
        self._keeps_values = task.makes_rows and not job.reducer.is_unique
        if self._keeps_values and job.reducer.is_plugin:
            self._bound = session.bind(job)
            self._after_call = session.monitor.call_hook(job, "reduce")
        self._judge = session.bind(job).map if task.makes_rows and job.reducer.judges else None
        self._check_of_references: References | None = None
        if task.lists_references:
            check = session.setup.jobs[REFERENCES.job_name(job.table)]
            self._check_of_references = cast("References", session.bind(check).map)
        # Keys that gained or lost an entry and have no new row yet. None when the job starts from nothing.
        self._touched: set[bytes] | None = None if task.old is None else set()
        self.finisher = Finisher(job, session.loaded_files.types)
        self.sizes: list[int] = []
        self.references: list[bytes] = []
        self.errors: list[Attribution] = []
        self.warnings: dict[bytes, list[Note]] = {}

    def run(self) -> None:
        task = self._task
        new = self._sieve(task.failed, {}, touches_kept=True)
        runs = [(run, new) for run in task.runs]
        if task.old:
            runs.append((task.old, self._sieve(task.dropped, task.dropped_records, touches_kept=False)))
        for part in whole_keys(merge(runs, task.low, task.high)):
            if isinstance(part, HugeKey):
                self._reduce_huge(part)
            else:
                self._write(self._ledger_blocks(part), self._rows(part) if task.makes_rows else _NO_ROWS)
        if self._touched and task.makes_rows:
            self._write({}, _NO_ROWS, sorted(self._touched))

    def _sieve(
        self, inputs: list[bytes], records: Mapping[bytes, Sequence[Sequence[int]]], touches_kept: bool
    ) -> Sieve | None:
        """Drops the entries of some inputs, and of some stretches of records."""
        # An entry is dropped if an odd count of its origin's bounds are at or below its number.
        bounds: dict[bytes, Sequence[float]] = {
            origin: [bound for first, last in stretches for bound in (first, last + 1)]
            for origin, stretches in records.items()
        }
        bounds |= dict.fromkeys(inputs, (-math.inf,))
        touched = self._touched

        def sieve(entries: list[Entry]) -> list[Entry]:
            if bounds:
                own = map(bounds.get, map(_ORIGIN, entries), repeat(()))
                is_dropped = list(map(mod, map(bisect_right, own, map(_NUMBER, entries)), repeat(2)))
                if touched is not None and not touches_kept:
                    touched.update(map(_KEY, compress(entries, is_dropped)))
                entries = list(compress(entries, map(not_, is_dropped)))
            if touched is not None and touches_kept:
                touched.update(map(_KEY, entries))
            return entries

        return sieve if bounds or touched is not None else None

    def _ledger_blocks(self, entries: list[Entry]) -> dict[bytes, bytes]:
        """Blocks of even size that split no key and span no fence."""
        size = sum(map(len, map(_VALUE, entries))) if self._keeps_values else 0
        step = max(1, min(BLOCK_ENTRIES, len(entries) * _LEDGER_BLOCK_BYTES // (size + 1)))
        fences, blocks, start = self._task.fences, {}, 0
        while start < len(entries):
            fence = bisect_left(fences, entries[start][0])
            stop = bisect_left(entries, (fences[fence] + b"\0",)) if fence < len(fences) else len(entries)
            last = entries[start + (stop - start - 1) // -(-(stop - start) // step)][0]
            end = bisect_left(entries, (last + b"\0",), start)
            blocks[block_name(last)] = encode_block(entries[start:end], self._keeps_values)
            start = end
        return blocks

    def _rows(self, entries: list[Entry]) -> Rows:
        touched, reducer = self._touched, self._reducer
        if touched is not None:
            entries = [entry for entry in entries if entry[0] in touched]
        keys, values = list(map(_KEY, entries)), list(map(_VALUE, entries))
        to_reduce: Iterable[bytes] = keys
        if reducer.is_unique or (reducer.keeps_lone_value and _TEXT_MARKS.isdisjoint(map(_KEY, values))):
            # Most keys have one value, which is their row. Find the others without a Python step for each.
            to_reduce = compress(keys, map(eq, keys, keys[1:]))
        rows, end = Rows([], []), 0
        for key in dict.fromkeys(to_reduce):
            if (start := end if keys[end] == key else bisect_left(keys, key, end)) > end:
                rows.keys.extend(keys[end:start])
                rows.values.extend(values[end:start])
            end = bisect_right(keys, key, start)
            if (value := self._reduce(key, iter(entries[start:end]))) is not None:
                rows.keys.append(key)
                rows.values.append(value)
        return Rows(rows.keys + keys[end:], rows.values + values[end:])

    def _reduce_huge(self, huge: HugeKey) -> None:
        def entries() -> Iterator[Entry]:
            number = 0
            for chunk in huge.chunks:
                blocks = dict(enumerate(into_blocks(chunk), number))
                self._write({block_name(huge.key, each): block for each, block in blocks.items()})
                number += len(blocks)
                yield from chunk

        stream = entries()
        value = self._reduce(huge.key, stream) if self._task.makes_rows else None
        deque(stream, maxlen=0)  # the ledger needs what the reducer left unread
        if value is not None:
            self._write({}, Rows([huge.key], [value]))

    def _reduce(self, key: bytes, entries: Iterator[Entry]) -> bytes | None:
        """The key's packed row, or None if it has none."""
        if self._judge:
            self._check(key, entries)
            return None
        first = list(islice(entries, PLACES_NAMED))
        entries = chain(first, entries)
        reducer, trace, hint = self._reducer, None, None
        choice, field = None, list[Any]()
        try:
            if reducer.reduce is None:
                value = self._call_plugin(key, map(unpack, map(_VALUE, entries)))
                return None if value is SKIP else pack(value)
            if reducer.is_unique and len(first) > 1:
                self._duplicate(key, first, sum(1 for _ in entries))
                return None
            if reducer.is_unique_per_tree:
                entries = self._checked_per_tree(key, list(entries))
            return reducer.reduce(entries)
        except NOT_THE_PLUGINS:
            raise
        except BadValue as error:
            message = f"the value for key {show(decode_key(key))} {error}"
        except InputError as error:
            message, hint = f"key {show(decode_key(key))}: {error.message}", error.hint
            choice, field = error._among_values()
        except BaseException as error:
            message, trace = describe(error)
            message = f"the reducer failed on key {show(decode_key(key))}: {message}"
        attribution = self._attribution(Diagnostic(message, hint=hint, trace=trace), key)
        self.errors.append(attribution.in_field(field)._replace(choice=choice))
        return None

    def _check(self, key: bytes, entries: Iterator[Entry]) -> None:
        for found, is_warning in cast(Judging, self._judge).reduce(entries, self._session.lookups):
            found = found._replace(diagnostic=found.diagnostic._replace(job=self._job.shown_name), key=key)
            (self.warnings.setdefault(key, []) if is_warning else self.errors).append(found)

    def _checked_per_tree(self, key: bytes, entries: list[Entry]) -> Iterator[Entry]:
        for _, group in groupby(entries, lambda entry: source_of(entry[1])):
            if len(same_tree := list(group)) > 1:
                self._duplicate(key, same_tree[:PLACES_NAMED], len(same_tree))
        return iter(entries)

    def _duplicate(self, key: bytes, first: list[Entry], count: int) -> None:
        self.errors.append(
            _duplicate(self._job, key, count)._replace(duplicates=[each[1:3] for each in first])
        )

    def _call_plugin(self, key: bytes, values: Iterator[Any]) -> Any:
        def warn(message: str) -> None:
            self.warnings.setdefault(key, []).append(self._attribution(Diagnostic(message), key))

        self._session.status.enter(self._job.name, key, self._job.timeout)
        if self._bound.reduce:
            try:
                value = self._bound.reduce(decode_key(key), values)
            finally:
                if self._after_call:
                    self._after_call()
        else:
            value = self._bound.commands["reduce"].reduce(decode_key(key), values, warn, self._lookup)
        self._session.status.leave()
        return value

    def _lookup(self, table: str, key: Any, default: Any) -> Any:
        if table not in self._job.uses:
            raise InputError(f'a reducer may look up only the tables in "uses", not {show(table)}')
        try:
            packed = self._session.lookups.get(table, encode_key(key))
        except BadKey:
            return default
        return default if packed is None else unpack(packed)

    def _attribution(self, diagnostic: Diagnostic, key: bytes) -> Attribution:
        return Attribution(diagnostic._replace(job=self._job.shown_name), self._job.name, key=key)

    def _write(
        self, blocks: dict[bytes, bytes], rows: Rows = _NO_ROWS, deleted: Iterable[bytes] = ()
    ) -> None:
        rows = self.finisher.finish(rows, self.warnings)
        if self._check_of_references:
            self.references += self._check_of_references.listed(*rows)
        if self._touched is not None:
            self._touched.difference_update(rows.keys)
        batch = ormsgpack.packb((list(blocks), list(blocks.values()), *rows, list(deleted)))
        self._spill.write(batch)
        self.sizes.append(len(batch))


def _duplicate(job: Job, key: bytes, count: int) -> Attribution:
    """Says what it means that a job has emitted a key more than once."""
    times = "twice" if count == 2 else f"{count:,} times"
    message = f"the key {show(decode_key(key))} is emitted {times}"
    hint = 'Give each its own key, or set "reduce" on the job, for example to list or merge.'
    if job.single:
        message, hint = (
            f"a single table has one record, and this has {count:,}",
            'Keep one, or drop "single".',
        )
    elif job.reducer.is_unique_per_tree:
        message, hint = (
            f"{message} in one source tree",
            "Give each its own key. Only a later tree may patch it.",
        )
    return Attribution(Diagnostic(message, job.shown_name, hint=hint), job.name, key=key)
