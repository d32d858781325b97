"""Finds the rows that `omit_rows` leaves out, and follows them into the tables that were made from them."""

from collections.abc import Callable, Iterator, Sequence
from graphlib import TopologicalSorter
from typing import Any

from msgpack import packb

from fsmr.config.export_model import Export
from fsmr.config.hidden_jobs import table_jobs
from fsmr.config.model import Config, Job
from fsmr.config.section import Mistake
from fsmr.exports.narrowing import split
from fsmr.exports.pruning import fields_along
from fsmr.exports.selection import ROWS_NAMED, path_hint, unmatched
from fsmr.fields import values_at
from fsmr.sources.origins import row_of
from fsmr.state.bookkeeping import JobDatabase, job_database
from fsmr.state.ledger import entries_of
from fsmr.store.keys import Key, decode_key, encode_key
from fsmr.store.reader import Snapshot
from fsmr.store.values import unpack
from fsmr.types.model import ListOf, RefTo, Scalar, Type, TypeSystem
from fsmr.types.reading import Reading, readers_of
from fsmr.wording import show

Row = tuple[str, bytes]  # a table and an encoded key

# An index's row, made again from the keys that remain.
_REDUCERS: dict[str, Callable[[list[Any]], Any]] = {
    "list": list,
    "set": lambda keys: sorted(set(keys), key=encode_key),
    "count": len,
    "min": min,
    "max": max,
    "unique": lambda keys: keys[0],
    "first": lambda keys: keys[0],
    "last": lambda keys: keys[-1],
}


def tables_referred_to(job: Job, system: TypeSystem, field: str) -> list[str]:
    """By a field that `omit_rows` names."""
    types = _types_at(system, job.name, field)
    typed = [table for type in types if isinstance(type, RefTo) for table in type.tables]
    return [ref.table for ref in job.refs if ref.field in (field, f"{field}.*")] + typed


def _types_at(system: TypeSystem, table: str, field: str) -> set[Type]:
    typed = system.tables.get(table)
    ways = fields_along(system, typed.value, split([field])[0]) if typed else ()
    return {end.item if isinstance(end, ListOf) else end for _, end in ways}


class Omissions:
    def __init__(self, config: Config, export: Export, system: TypeSystem, build: Snapshot) -> None:
        self._config, self._export, self._system, self._build = config, export, system, build
        jobs = table_jobs(config)
        self.mistakes: list[Mistake] = []
        # By table and key: None for a row that is left out, or else an index's row without its lost entries.
        self.edits: dict[str, dict[bytes, bytes | None]] = {name: {} for name in jobs}
        # The rows that were made from an omitted row, each with that row.
        self._traces: dict[str, dict[bytes, Row]] = {name: {} for name in jobs}
        self._doubtful: dict[Row, str] = {}  # rows that nearly match, each with the field
        if export.omit_rows:
            for name in TopologicalSorter({name: job.tables for name, job in jobs.items()}).static_order():
                for field, values in export.omit_rows.get(name, {}).items():
                    self._omit(name, field, values)
                self._follow(jobs[name])
            self._report_doubtful()

    def is_omitted(self, table: str, key: Key) -> bool:
        return self.edits[table].get(encode_key(key), b"") is None

    def _omit(self, name: str, field: str, given: list[Any]) -> None:
        table, at = self._build[name], ("omit_rows", name, field)
        values = self._as_declared(name, field, given)
        if values is None and unmatched(table, [field]):
            message = f"the field {show(field)} is in no row of the table {show(name)}"
            self.mistakes.append(Mistake(at, message, path_hint(table, field)))
            return
        wanted, alike = values or given, set(map(_folded, values or given))
        unmet = [each for each in wanted if each is not None]
        for key, packed in table.raw():
            row = unpack(packed)
            found = list(_items_at(row, field))
            if any(_is_same(item, each) for item in found for each in wanted):
                unmet = [each for each in unmet if each not in found]
                self.edits[name][key] = None
                self._traces[name][key] = name, key
                continue
            if values is None:
                found += _items_at(_with_folded_names(row), _folded(field))
            if alike.intersection(map(_folded, found)):
                self._doubtful[name, key] = field
        for value in (each for each in unmet if self._names_no_row(name, field, each)):
            hint = "Has it been renamed? A name that leaves out nothing could leak the row."
            self.mistakes.append(Mistake(at, f"no row has the key {show(value)}", hint))

    def _names_no_row(self, name: str, field: str, value: Any) -> bool:
        """For a value that no row has in this field: whether it is meant as a key, and is none."""
        job = self._config.jobs[name]
        if targets := tables_referred_to(job, self._system, field):
            return not any(value in self._build[target] for target in targets)
        return job.key_fields == [field]

    def _report_doubtful(self) -> None:
        shipping = [
            (row, field) for row, field in self._doubtful.items() if row[1] not in self._traces[row[0]]
        ]
        for (name, key), field in shipping[:ROWS_NAMED]:
            message = (
                f"the row {show(decode_key(key))} of the table {show(name)} would ship, "
                f"only because it spells {show(field)} or its value in another way"
            )
            hint = "Mend the row, or list that spelling too."
            self.mistakes.append(Mistake(("omit_rows", name, field), message, hint))

    def _as_declared(self, name: str, field: str, given: list[Any]) -> list[Any] | None:
        """The values as rows hold them, or None if the field has no declared type."""
        types = _types_at(self._system, name, field)
        if len(types) != 1 or Scalar.ANY in types:
            return None
        read, reading = readers_of(self._system).of(types.pop()), Reading()
        values = [None if value is None else read(value, (field,), reading) for value in given]
        self.mistakes += [
            Mistake(("omit_rows", name, field), each.message, each.hint) for each in reading.problems
        ]
        return [item for value in values for item in (value if isinstance(value, list) else [value])]

    def _follow(self, job: Job) -> None:
        if not any(self._traces[table] for table in job.tables):
            return
        edits, traces, made = self.edits[job.name], self._traces[job.name], []
        for key, inputs in self._inputs(job):
            trace = next(
                (self._traces[table][row] for table, row in inputs if row in self._traces[table]), None
            )
            if trace is None or key in traces:
                continue
            traces[key] = trace
            rest = [(table, row) for table, row in inputs if row not in self._traces[table]]
            is_lost = all(self.edits[table].get(row, b"") is None for table, row in set(inputs) - set(rest))
            if job.map == "index" and isinstance(job.reduce, str) and job.reduce in _REDUCERS and is_lost:
                edits[key] = packb(_REDUCERS[job.reduce](self._entries(job, key, rest))) if rest else None
            else:
                made.append(key)
        for key in made[:ROWS_NAMED] if job.name in self._export.tables else ():
            table, row = traces[key]
            message = (
                f"the row {show(decode_key(key))} of the table {show(job.name)} was made from "
                f"the row {show(decode_key(row))} of {show(table)}, which is left out"
            )
            self.mistakes.append(Mistake(("omit_rows", table), message, "Leave out both rows, or neither."))

    def _inputs(self, job: Job) -> Iterator[tuple[bytes, list[Row]]]:
        """Each key of a job's table, with the rows that were mapped to it."""
        table, ledger = (
            self._build.database(job.name),
            self._build.database(job_database(JobDatabase.KEYS, job.name)),
        )
        decoded: dict[bytes, Any] = {}
        for key, _ in table.raw() if table else ():
            assert ledger is not None, "a job that has rows has a ledger"
            origins = dict.fromkeys(entry[1] for entry in entries_of(key, ledger.raw(key), decoded))
            yield key, [(job.tables[number], row) for number, row in map(row_of, origins)]

    def _entries(self, job: Job, key: bytes, inputs: Sequence[Row]) -> list[Key]:
        """What these rows put under an index's key. One that has the value twice is there twice."""
        wanted, entries = decode_key(key), []
        for table, row in ((table, decode_key(row)) for table, row in inputs):
            items = _items_at(self._build[table][row], job.params["field"])
            entries += [row] * max(
                1, sum((tuple(item) if isinstance(item, list) else item) == wanted for item in items)
            )
        return entries


def _items_at(row: Any, field: str) -> Iterator[Any]:
    for _, value in values_at(row, field):
        yield from value if isinstance(value, list) else [value]


def _is_same(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _folded(value: Any) -> str:
    return str(value).strip().casefold()


def _with_folded_names(value: Any) -> Any:
    if type(value) is dict:
        return {_folded(name): _with_folded_names(item) for name, item in value.items()}
    return list(map(_with_folded_names, value)) if type(value) is list else value
