"""The mapper of the hidden job that adds computed fields, for a table whose formulas read other rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any

from fsmr.config.model import Job
from fsmr.core.keys import Key
from fsmr.core.unpacking import unpack_rows
from fsmr.core.values import plain_packer, unpack
from fsmr.plan.jobs import shown_table
from fsmr.sources.origins import row_of
from fsmr.state.summaries import read_prefixes
from fsmr.tasks import STANDING
from fsmr.types.computing import LazyRow, Solver
from fsmr.types.formulas import formulas_of
from fsmr.types.model import TypeSystem
from fsmr.worker.checks import Screened
from fsmr.worker.finishing import computing_errors
from fsmr.worker.following import ROWS_KEPT, Reach
from fsmr.worker.plugin.inputs import Lookups, Row


class ComputingMapper:
    def __init__(self, system: TypeSystem, job: Job) -> None:
        self._system, self._job = system, job
        self._sources = {shown_table(table): table for table in job.needs}
        self._prefixes = read_prefixes(list(map(shown_table, job.needs)))
        self._reach = Reach(system, [each.expression for each in formulas_of(system).of_table(job.table)])
        self._lookups: Lookups | None = None

    def screen(self, origins: Sequence[bytes], values: list[bytes], lookups: Lookups) -> Screened:
        if self._lookups is not lookups:
            self._start_build(lookups)
        table, pack, screened = self._job.table, plain_packer(), Screened()
        keys, written = [row_of(origin)[1] for origin in origins], unpack_rows(values)
        # All are begun first, so that none is fetched for being a reference of another.
        rows = [self._begin(table, *each) for each in zip(keys, written, strict=True)]
        self._reach.fetch(table, written, partial(self._fetch, lookups))
        for number, row in enumerate(rows):
            value = row.finished()
            has_errors = row.problems or row.consequences
            screened[number] = None if has_errors else ([row.key], [pack(value)], self._reads(row))
        return screened

    def __call__(self, input: Row) -> Iterator[tuple[Key, Any]]:
        row = self._begin(self._job.table, row_of(input._origin)[1], input.value)
        value = row.finished()
        input._errors += computing_errors(row)
        input._reads = dict.fromkeys(self._reads(row))
        yield input.key, value

    def _reads(self, row: LazyRow) -> list[bytes]:
        return [self._prefixes[table] + key for table, key in row.reads]

    def _start_build(self, lookups: Lookups) -> None:
        self._lookups, self._begun = lookups, dict[tuple[str, bytes], LazyRow]()
        self._solver = Solver(self._system, lru_cache(ROWS_KEPT)(self._look_up))

    def _begin(self, table: str, key: bytes, value: Any) -> LazyRow:
        if not self._job.circle:
            return self._solver.begin(table, key, value)
        # So that a chain is worked out once, and a cycle meets the same row again.
        if (row := self._begun.get((table, key))) is None:
            row = self._begun[table, key] = self._solver.begin(table, key, value)
        return row

    def _fetch(self, lookups: Lookups, table: str, keys: set[bytes]) -> Iterable[bytes]:
        if table in self._job.circle:
            keys = {key for key in keys if (table, key) not in self._begun}
            lookups.rows(STANDING + table, keys)
        return lookups.rows(self._sources[table], keys)

    def _look_up(self, table: str, key: bytes) -> Any:
        assert self._lookups
        if row := self._begun.get((table, key)):
            return row.value
        is_in_circle = table in self._job.circle
        if is_in_circle and (standing := self._lookups.get(STANDING + table, key)):
            return unpack(standing)
        if (packed := self._lookups.get(self._sources[table], key)) is None:
            return None
        return self._begin(table, key, unpack(packed)).value if is_in_circle else unpack(packed)
