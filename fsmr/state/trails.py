"""Follows a part of a row back through the ledgers of every stage to the records that it came from.

Where records were merged, their values are merged again, and the trail leads only to the one that won.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from fsmr.config.model import Config, Job
from fsmr.core.keys import encode_if_key
from fsmr.core.list_edits import UNTYPED, ListRules
from fsmr.core.merging import Winners, merge_all, merge_trees, parents_first, parents_named, unwrapped
from fsmr.core.values import BadValue, packed_at, unpack
from fsmr.plan.mappers import EXTENDS
from fsmr.sources.origins import row_of, source_of
from fsmr.state.bookkeeping import Bookkeeping, JobDatabase
from fsmr.state.summaries import split_read
from fsmr.store.runs import Entry
from fsmr.tasks import Attribution, Query

if TYPE_CHECKING:
    from fsmr.types.model import TypeSystem

MAX_LEADS = 32  # records examined for one attribution
_MAX_ENTRIES = 10_000  # read for one key, unless they are merged
_MAX_ROWS = 256
_MERGES_KEPT = 256  # a row's fields are asked about together, and neighbours have the same parents

Row = tuple[str, bytes]  # a table and a key


class Lead(NamedTuple):
    """One input of a row, and what to ask of it."""

    job: str
    origin: bytes
    query: Query
    is_mod: bool = False  # it lies over a record of an earlier source tree
    is_one_of_many: bool = False  # a reducer has made one row of it and others


class Trail(NamedTuple):
    leads: list[Lead]  # to files: nearest first and, among a row's inputs, the last first
    rows: list[Row]  # all on the way
    is_one_of_many: bool  # as the first lead is, or a row on the way to it


class Trails:
    def __init__(self, config: Config, jobs: Mapping[str, Job], bookkeeping: Bookkeeping) -> None:
        self._config, self._jobs, self._bookkeeping = config, jobs, bookkeeping
        self._entries = partial(bookkeeping.entries, JobDatabase.KEYS)
        self._list_rules = cache(self._find_list_rules)
        self._merged_entries = lru_cache(_MERGES_KEPT)(self._merge_entries)
        self._merged_ancestors = lru_cache(_MERGES_KEPT)(self._merge_ancestors)

    def of_attribution(self, attribution: Attribution) -> list[Trail]:
        """One trail, or one for each place of a duplicate or a group."""
        job, key = self._jobs[attribution.job], attribution.key
        if job.reducer.judges and key is not None:
            leads = (
                Lead(job.name, origin, Query(None, 0, field, value, True))
                for origin, field, value in attribution.places
            )
            return [self._follow([each], [(job.name, key)]) for each in leads] or [
                self._follow([], [(job.name, key)])
            ]
        is_about_key = (
            bool(attribution.duplicates or attribution.other_key) and not attribution.diagnostic.field
        )
        query = Query(
            key, attribution.number, attribution.diagnostic.field, attribution.value, True, is_about_key
        )
        if attribution.origin is not None:
            # The field of an input row is a part of that row, whatever the mapper would make of it.
            query = query._replace(is_as_written=not job.files and key is None, is_uncombined=True)
            starts = [Lead(job.name, attribution.origin, query)]
        else:
            starts = [] if key is None else self._inputs(job, key, query, attribution.choice)
        own = [] if key is None else [(job.name, key)]
        if attribution.other_key:
            return [
                self._follow(some, own) for some in (starts, self._inputs(job, attribution.other_key, query))
            ]
        if attribution.duplicates:
            named = {
                (origin, self._bookkeeping.position(job, origin, n)) for origin, n in attribution.duplicates
            }
            chosen = [each for each in starts[::-1] if (each.origin, each.query.number) in named]
            return [self._follow([each], own) for each in chosen]
        return [self._follow(starts, own)]

    def of_value(self, table: str, key: bytes, field: Sequence[Any], value: bytes | None) -> list[Lead]:
        """The leads for what a row has at a path."""
        query = Query(key, 0, field, value, is_as_written=True)
        job = self._jobs[table]
        is_link = bool(field) and field[0] == job.extends
        if job.mapper is EXTENDS and (
            is_link or not self._bookkeeping.row(table, key)
        ):  # only records have it
            job = self._jobs[job.tables[0]]
        inputs = self._inputs(job, key, query)
        return inputs if job.files else self._follow(inputs, [(job.name, key)]).leads

    def of_records(self, job: Job, key: bytes) -> list[Lead]:
        """Each of a row's inputs, in the order that the reducer got them."""
        entries = list(self._entries(job.name, key))
        return [self._lead(job, each, Query(key, 0), entries[0]) for each in entries]

    def ancestry(self, records: str, key: bytes) -> dict[bytes, Any]:
        """The records that `extends` merges into a row, in that order."""
        field, found = self._jobs[records].extends, dict[bytes, Any]()

        def parents_of(chain: list[bytes]) -> Iterator[bytes]:
            if (child := chain[-1]) and (packed := self._bookkeeping.row(records, child)):
                found[child] = unwrapped(unpack(packed))
                for _, parent in parents_named(found[child], field):
                    yield encode_if_key(parent)

        return {each: found[each] for each in parents_first(key, parents_of) if each in found}

    def _follow(self, starts: list[Lead], own: list[Row]) -> Trail:
        waiting, leads, seen = deque(starts), list[Lead](), dict.fromkeys(own)
        is_one_of_many = False
        while waiting and len(leads) < MAX_LEADS and len(seen) < _MAX_ROWS:
            lead = waiting.popleft()
            job, query = self._jobs[lead.job], lead.query
            is_one_of_many |= lead.is_one_of_many and not leads
            if job.files:
                leads.append(lead)
                continue
            behind = self._rows_behind(job, lead)
            rows = [row for row in behind if row not in seen]
            seen.update(dict.fromkeys(rows))
            if job.mapper is EXTENDS and query.key and query.field and query.is_as_written:
                keys, winners = self._merged_ancestors(*behind[0])
                if (winner := winners.at(query.field)) is None:
                    query = query._replace(lacks_field=True)
                else:
                    rows, query = [(job.tables[0], keys[winner[0]])], query._replace(field=winner[1])
            for table, key in rows:
                waiting += self._inputs(self._jobs[table], key, query._replace(is_uncombined=False))
        return Trail(leads, list(seen), is_one_of_many)

    def _rows_behind(self, job: Job, lead: Lead) -> list[Row]:
        """The row that was mapped, and those that it looked up, which may also have given the value."""
        table, key = row_of(lead.origin)
        rows, query = {(job.tables[table], key): None}, lead.query
        if query.key is not None and (query.value or query.field):
            summary = self._bookkeeping.summary(job, lead.origin)
            reads = map(split_read, summary.reads if summary else ())
            rows |= {(job.needs[table], read): None for table, read in reads if table is not None}
        return list(rows)

    def _inputs(self, job: Job, key: bytes, query: Query, choice: int | None = None) -> list[Lead]:
        """Those that may have given a row the query's field. `choice` is one that its reducer has named."""
        reducer, field = job.reducer, query.field
        is_about_part = query.is_as_written and bool(field or query.value) and not query.lacks_field
        if is_about_part and reducer.keeps_order and field and type(field[0]) is int:
            choice, field = field[0], field[1:]
        if query.is_as_written and (job.combine or not job.mapper.keeps_shape):
            query = query._replace(is_as_written=False)
        if choice is not None and choice >= 0:
            for entry in islice(self._entries(job.name, key), choice, choice + 1):
                value = query.value or packed_at(unpack(entry[3]), field)
                return [self._lead(job, entry, query._replace(field=field, value=value), entry)]
        if not reducer.keeps_shape:
            query = query._replace(is_as_written=False)
        if is_about_part and reducer.merges:
            entries, winners = self._merged_entries(job.name, key)
            if (winner := winners.at(field)) is not None:
                return [self._lead(job, entries[winner[0]], query._replace(field=winner[1]), entries[0])]
            query = query._replace(lacks_field=True)
        entries = list(islice(self._entries(job.name, key), _MAX_ENTRIES))
        some = entries[reducer.takes]
        if is_about_part and reducer.compares and reducer.reduce and entries:
            with suppress(BadValue):  # which the build reports
                row = reducer.reduce(iter(entries))
                some = [entry for entry in entries if entry[3] == row][:1]
        elif query.value and not reducer.keeps_shape:
            some = [entry for entry in entries if query.value in entry[3]] or entries
        some = some[:MAX_LEADS] if reducer.is_unique or reducer.is_unique_per_tree else some[-MAX_LEADS:]
        has_rivals = len(some) > 1 and not reducer.keeps_record
        return [self._lead(job, each, query, entries[0], has_rivals) for each in some[::-1]]

    def _lead(self, job: Job, entry: Entry, query: Query, first: Entry, has_rivals: bool = False) -> Lead:
        key, origin, number, _ = entry
        query = Query(key, self._bookkeeping.position(job, origin, number), *query[2:])
        is_mod = entry is not first and job.reducer.keeps_record and source_of(origin) > source_of(first[1])
        return Lead(job.name, origin, query, is_mod, has_rivals)

    def _merge_entries(self, job: str, key: bytes) -> tuple[list[Entry], Winners]:
        entries = list(self._entries(job, key))
        trees = [source_of(origin) for _, origin, _, _ in entries]
        combine = (lambda records: merge_trees(zip(trees, records, strict=True))) if entries else merge_all
        return entries, Winners((unpack(entry[3]) for entry in entries), combine, self._list_rules(job))

    def _merge_ancestors(self, records: str, key: bytes) -> tuple[list[bytes], Winners]:
        ancestry = self.ancestry(records, key)
        return list(ancestry), Winners(ancestry.values(), rules=self._list_rules(records))

    def _find_list_rules(self, job: str) -> ListRules:
        if not self._config.is_typed:
            return UNTYPED
        from fsmr.types.list_rules import list_rules

        return list_rules(self.types, self._jobs[job])

    @cached_property
    def types(self) -> "TypeSystem":
        from fsmr.types.system import type_system

        return type_system(self._config)
