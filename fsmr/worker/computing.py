"""The mapper of the hidden job that adds computed fields, for a table whose formulas read other rows."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from fsmr.config.model import Job
from fsmr.core.keys import Key
from fsmr.core.values import unpack
from fsmr.plan.jobs import shown_table
from fsmr.sources.origins import row_of
from fsmr.tasks import STANDING
from fsmr.types.computing import LazyRow, Solver
from fsmr.types.model import TypeSystem
from fsmr.worker.finishing import computing_errors
from fsmr.worker.plugin.inputs import Lookups, Row

_ROWS_KEPT = 4096


class ComputingMapper:
    def __init__(self, system: TypeSystem, job: Job) -> None:
        self._system, self._job = system, job
        self._sources = {shown_table(table): table for table in job.needs}
        self._lookups: Lookups | None = None

    def __call__(self, input: Row) -> Iterator[tuple[Key, Any]]:
        scope, table, key = input._scope, self._job.table, row_of(input._origin)[1]
        if self._lookups is not scope.lookups:
            self._start_build(scope.lookups)
        row = self._begun.get((table, key)) or self._begin(table, key, input.value)
        value = row.finished()
        input._errors += computing_errors(row)
        input._reads = {scope.read_prefixes[self._sources[each]] + read: None for each, read in row.reads}
        yield input.key, value

    def _start_build(self, lookups: Lookups) -> None:
        self._lookups, self._begun = lookups, dict[tuple[str, bytes], LazyRow]()
        self._solver = Solver(self._system, lru_cache(_ROWS_KEPT)(self._look_up))

    def _begin(self, table: str, key: bytes, value: Any) -> LazyRow:
        row = self._solver.begin(table, key, value)
        if self._job.circle:  # so that a chain is worked out once, and a cycle meets the same row again
            self._begun[table, key] = row
        return row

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
