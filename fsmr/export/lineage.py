"""Follows hidden data from job to job, to the tables that an export would ship.

What a plugin does with its input is unknown, so all that it makes is hidden if anything that it takes is.
A formula is known to read only the fields that it names.
A *way* says how, in words that follow a table's name: 'is made by game:loot from "drops", which is not ...'.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property
from graphlib import TopologicalSorter
from itertools import chain, product
from typing import Any

from fsmr.config.model import EVERY_GROUP, Config, Job, Plugin, is_in_group
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath, values_in_any_shape
from fsmr.core.graphs import reached
from fsmr.core.keys import decode_key, elements_of
from fsmr.core.wording import dotted, show
from fsmr.export.omitting import Omissions, Row, lookups_of
from fsmr.export.projection import Projection
from fsmr.plan.jobs import records_of, shown_table, with_computing
from fsmr.plan.mappers import INDEX
from fsmr.sources.origins import row_origin
from fsmr.store.reader import Snapshot
from fsmr.types.formulas import Formula, formulas_of
from fsmr.types.model import Struct


def _ancestry(jobs: Mapping[str, Job], tables: Collection[str]) -> list[str]:
    """These tables and all that they are made from, each after those that its job takes."""
    graph = {name: jobs[name].needs for name in reached(tables, lambda name: jobs[name].needs)}
    return list(TopologicalSorter(graph).static_order())


class Lineage:
    def __init__(
        self,
        config: Config,
        projection: Projection,
        build: Snapshot,
        omissions: Omissions,
        hidden_strings: Callable[[str], Collection[str]],
    ) -> None:
        self._config, self._projection, self._export, self._build = (
            config,
            projection,
            projection.export,
            build,
        )
        # Groups are judged by the types, and `keep` and `drop` by the rows.
        self._paths = Projection(projection.system, self._export._replace(group=EVERY_GROUP))
        self._omissions, self._hidden_strings = omissions, hidden_strings
        self._way, self._lost = cache(self._find_way), cache(self._find_lost)
        self._formulas = formulas_of(projection.system)

    def check(self, tables: Collection[str]) -> Iterator[Diagnostic]:
        for name in _ancestry(self._config.jobs, tables):
            self._way(name)  # in order, so that a long chain of jobs needs no deep recursion
            if name not in self._export.tables or name in self._omissions.refused:
                continue
            job = self._config.jobs[name]
            if way := next(self._indexed_from_other_groups(job), None):
                hint = f'Give the job {show(name)} the same "groups" as what it indexes.'
                yield Diagnostic(f"the table {show(name)} {way}", hint=hint, field=("group",))
            elif way := next(self._taken(job), None):
                hint = (
                    "Leave the table out. Or, if its job or one on the way passes on nothing hidden, "
                    f"add that job to the export, as in `vouch: [{name}]`."
                )
                message = f'the table {show(name)} {way}; "vouch" does not list {show(name)}'
                yield Diagnostic(message, hint=hint, field=("tables",))
            for field, way in self._computed(name):
                hint = (
                    'Leave the field out. Or, if its value may be known, give it "groups" of its own, '
                    f"or add `vouch: [{name}.{field}]` to the export."
                )
                message = f"the field {show(field)} of the table {show(name)} {way}"
                yield Diagnostic(message, hint=hint, field=("tables",))

    def _find_way(self, table: str) -> str | None:
        """Only for a table that stays behind, since one that ships has its own error."""
        job = self._config.jobs[table]
        if table in self._export.tables or table in self._omissions.refused:
            return None
        return next(chain(self._indexed_from_other_groups(job), self._taken(job)), None)

    def _indexed_from_other_groups(self, job: Job) -> Iterator[str]:
        """An index is known to copy its field and its tables' keys, so only `groups` can release it."""
        for table in job.tables if job.mapper is INDEX and job.groups is None else ():
            if self._lacks(table, job.params["field"]):
                yield f"{_index_of(job, table)}, which {self._not_in_group}"
            for path in self._config.jobs[table].key_fields:
                if self._lacks(table, path):
                    yield f"{_index_of(job, table)}, whose key {show(path)} {self._not_in_group}"

    def _taken(self, job: Job) -> Iterator[str]:
        """Each way by which hidden data gets into a job."""
        if job.name in self._export.vouch:
            return
        is_index = job.mapper is INDEX
        for table in job.tables:
            start = _index_of(job, table) if is_index else f"is made by {_named(job.map)} from {show(table)}"
            parts = self._in_field(job, table) if is_index else self._in_table(table)
            yield from (f"{start}, {part}" for part in parts)
            # An index with a built-in reducer only loses the entries of omitted rows.
            if not is_index or job.reducer.is_plugin:
                yield from (f"{start}, {part}" for part in self._in_rows(table))
        if job.reducer.is_command:  # a command, whose lookups are not recorded
            for table in job.uses:
                for part in chain(self._in_table(table), self._in_rows(table)):
                    yield f"is reduced by {_named(job.reduce)}, which uses {show(table)}, {part}"
        if job.uses and job.mapper.is_plugin:
            for table in job.uses:
                for part in chain(self._in_table(table), self._in_rows(table, job)):
                    yield f"is made by {_named(job.map)}, which uses {show(table)}, {part}"

    def _in_table(self, table: str) -> Iterator[str]:
        if self._lacks(table):
            yield f"which {self._not_in_group}"
        for field in self._projection.hidden_fields(table):
            yield f"whose field {show(field.name)} {self._not_in_group}"
        for row, rest in self._narrowed(table):
            if (place := _first_lost(row, rest)) is not None:
                yield (
                    f"whose field {show(dotted(place))} is left out" if place else "which ships only in part"
                )
        if way := self._way(table):
            yield f"which {way}"
        yield from self._in_computed(table)

    def _in_field(self, index: Job, table: str) -> Iterator[str]:
        def items(row: Any) -> list[Any]:
            return [item for _, item in values_in_any_shape(row, index.params["field"]) if item is not None]

        if any(items(row) != items(rest) for row, rest in self._narrowed(table)):
            yield "where that field is left out"
        # With `groups` of its own, an index releases what it takes from another group's table.
        if not self._lacks(table):
            if way := self._way(table):
                yield f"which {way}"
            yield from self._in_computed(table, FieldPath.parse(index.params["field"]))
        if self._config.jobs[table].languages:
            yield from self._in_rows(table)

    def _in_rows(self, table: str, user: Job | None = None) -> Iterator[str]:
        """Among all rows, or those that this job's mapper looked up."""
        traces = self._omissions.traces[table]
        strings = self._hidden_strings(table) if self._config.jobs[table].languages else ()
        if not traces and not strings:
            return
        if user:
            keys = (key for each, key in self._lookups(user) if each == table)
        else:
            keys = (key for key, _ in self._build[table].raw())
        for key in keys:
            if trace := traces.get(key):
                how = "is left out" if trace.row == (table, key) else trace.describe()
                yield f"whose row {show(decode_key(key))} {how}"
            elif strings and (name := elements_of(decode_key(key))[-1]) in strings:
                yield f"whose string {show(name)} only hidden data names"

    def _in_computed(self, table: str, names: Collection[str] | None = None) -> Iterator[str]:
        for field, way in () if table in self._export.tables else self._computed(table):
            if names is None or field in names:
                yield f"whose field {show(field)} {way}"

    def _computed(self, table: str) -> Iterator[tuple[str, str]]:
        """Each computed field that would ship and is made from hidden data, with its way."""
        fields = self._projection.of_rows(table).fields() if self._formulas.of_table(table) else ()
        for struct, name in {(struct, field.name): None for struct, field, mask in fields if mask}:
            formula = self._formulas.of_struct(struct).get(name)
            if formula and (source := next(self._read_by(table, formula), None)):
                yield name, f"is computed from {source}"

    def _read_by(self, start: str, first: Formula) -> Iterator[str]:
        """The hidden data that a formula reads, itself or through computed fields that have no error."""
        formulas, found = self._formulas, [(start, first)]
        for table, formula in found:
            if formula.field.groups is not None or f"{table}.{formula.field.name}" in self._export.vouch:
                continue
            others = sorted({other for other, _ in formula.expression.reads})
            for other in others:
                if self._lacks(other):
                    yield f"the table {show(other)}, which {self._not_in_group}"
                if way := self._way(other):
                    yield f"the table {show(other)}, which {way}"
                if self._projection.of_rows(other).loses_items:  # a single table that is a map or a list
                    yield f"the table {show(other)}, which ships only in part"
                yield from self._omitted_rows_read(table, other)
            for other, (struct, name) in product([table, *others], formulas.fields_read(formula)):
                inner = formulas.of_struct(struct).get(name)
                if fate := self._lost(other).get((struct, name)):
                    yield f"the field {show(name)} of {show(other)}, which {fate}"
                elif inner and inner in formulas.of_table(other) and other not in self._export.tables:
                    found += [(other, inner)] * ((other, inner) not in found)

    def _find_lost(self, table: str) -> dict[tuple[Struct, str], str]:
        """What becomes of each field that does not ship whole."""
        lost = {}
        for struct, field, mask in self._projection.of_rows(table).fields():
            if self._projection.hides(field):
                lost[struct, field.name] = self._not_in_group
            elif mask is None or mask.loses_items:
                lost[struct, field.name] = "ships only in part" if mask else "is left out"
        return lost

    def _omitted_rows_read(self, reader: str, table: str) -> Iterator[str]:
        """By the formulas of rows that are not left out themselves."""
        traces = self._omissions.traces
        for key in self._build[reader].raw_keys() if traces[table] else ():
            if key not in traces[reader]:
                for each, read in lookups_of(self._build, self._computing[reader], row_origin(0, key)):
                    if shown_table(each) == table and (trace := traces[table].get(read)):
                        how = "is left out" if trace.row == (table, read) else trace.describe()
                        yield f"the row {show(decode_key(read))} of {show(table)}, which {how}"

    @cached_property
    def _computing(self) -> dict[str, Job]:
        return {job.table: job for job in with_computing(self._config, self._projection.system).values()}

    def _lookups(self, job: Job) -> Iterator[Row]:
        mapping = job._replace(name=records_of(job.name)) if job.extends or job.abstract else job
        return lookups_of(self._build, mapping)

    def _narrowed(self, table: str) -> Iterator[tuple[Any, Any]]:
        """Each row, and what `keep` and `drop` leave of it. None at all if they do not name the table."""
        mask = self._paths.of_rows(table)
        return ((row, mask.apply(row)) for row in (() if mask.is_whole else self._build[table].values()))

    def _lacks(self, table: str, path: str | None = None) -> bool:
        has_table = is_in_group(self._export.group, self._config.jobs[table].groups)
        return not has_table or (path is not None and self._projection.hides_path(table, path))

    @property
    def _not_in_group(self) -> str:
        return f"is not in the group {show(self._export.group)}"


def _index_of(job: Job, table: str) -> str:
    reducer = f", reduced by {_named(job.reduce)}," if job.reducer.is_plugin else ""
    return f"is an index{reducer} of {show(job.params['field'])} in {show(table)}"


def _named(plugin: Plugin) -> str:
    return plugin if isinstance(plugin, str) else f"the command {show(' '.join(plugin))}"


def _first_lost(value: Any, rest: Any) -> tuple[Any, ...] | None:
    """The first place at which a value has more than its narrowed copy."""
    if value is rest or value == rest:
        return None
    if type(value) is list and len(value) == len(rest):
        value, rest = dict(enumerate(value)), dict(enumerate(rest))
    for name, item in value.items() if type(value) is dict else ():
        if (inner := _first_lost(item, rest[name]) if name in rest else ()) is not None:
            return name, *inner
    return ()
