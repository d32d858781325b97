"""What uses a row: the references that types, `refs` and `extends` declare, and the recorded lookups."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fsmr.config.model import Job
from fsmr.core.keys import Key, decode_key, elements_of, encode_if_key, encode_key
from fsmr.core.merging import parents_named, settle
from fsmr.core.unpacking import batches, unpack_rows
from fsmr.core.values import BadValue, pack, unpack
from fsmr.core.wording import show
from fsmr.plan.checks import REFERENCES
from fsmr.plan.jobs import records_of, shown_table
from fsmr.plan.mappers import COMPUTE, INDEX
from fsmr.sources.origins import row_of
from fsmr.state.bookkeeping import JobDatabase, job_database
from fsmr.state.last_build import LastBuild
from fsmr.state.summaries import InputSummary, lookup_read, split_read
from fsmr.workspace.model import Link, Lookup, Occurrence, Use

if TYPE_CHECKING:
    from fsmr.types.model import TypeSystem
    from fsmr.types.references import Reference, ReferenceFinder

_KEYS_SCREENED = 100  # with more, the search takes longer than it saves


class ReferenceGraph:
    def __init__(self, build: LastBuild, types: "TypeSystem | None") -> None:
        self._build, self._types, self._jobs = build, types, build.config.jobs
        self._finders: dict[str, ReferenceFinder] = {}

    def targets(self, table: str) -> list[str]:
        """The tables that this one's rows can refer to, apart from their parents."""
        check = self._build.jobs.get(REFERENCES.job_name(table))
        return list(check.uses) if check else []

    def referrers(self, table: str) -> list[str]:
        return [
            name
            for name, job in self._jobs.items()
            if table in self.targets(name) or (name == table and job.extends)
        ]

    def in_row(self, table: str, key: bytes, row: Any) -> Iterator["Reference"]:
        return self._finder(table).in_row(key, row) if self._refers(table) else iter(())

    def links(self, table: str, key: Key, row: Any) -> list[Link]:
        encoded, get, links = encode_key(key), self._build.databases.get, list[Link]()
        references = list(self.in_row(table, encoded, row))
        if self._jobs[table].extends and (record := get(records_of(table), encoded)):
            references += self._parents(table, unpack(record))
        for each in references:
            holder = next((name for name in each.tables if each.key and get(name, each.key)), None)
            field = None if each.path is None else tuple(each.path)
            link = Link(field, each.value, holder or each.tables[0], decode_key(each.key) if holder else None)
            links += [link] * (link not in links[-1:])
        return links

    def uses(self, table: str, key: Key) -> Iterator[Use]:
        """The references to a row, and then the lookups by inputs that have none. It need not exist."""
        encoded, referring = self._in_first_language(table, encode_key(key)), {(table, key)}
        for name in self.referrers(table):
            for found, references in self._scan(name, table, self.screen(name, table, [encoded])):
                fields = {
                    None if each.path is None else tuple(each.path): each.value
                    for each in references
                    if each.key == encoded
                }
                referring.update([(name, decode_key(found))] * bool(fields))
                yield from (Occurrence(name, decode_key(found), *each) for each in fields.items())
        yield from (each for each in self._lookups(table, key) if (each.table, each.key) not in referring)

    def into(self, table: str) -> Iterator[tuple[bytes, str, bytes]]:
        """Every reference to a table: the key that it names, and the table and key of the row that has it."""
        for name in self.referrers(table):
            if self._jobs[name].mapper is not INDEX:
                for key, references in self._scan(name, table, None):
                    yield from ((each.key, name, key) for each in references if each.key)

    def unused(self, table: str) -> Iterator[Key]:
        """A row is not used by itself, or by an index. Of a string table, only the first language counts."""
        used = {key for name in self.referrers(table) for key in self._named_in(name, table)}
        for job, numbers in self._readers(table):
            for origin, record in self._build.databases.scan(job_database(JobDatabase.INPUTS, job.name)):
                for number, key in map(split_read, InputSummary.decode(record).reads):
                    if number in numbers and (job.files or _input_row(job, origin) != (table, key)):
                        used.add(self._in_first_language(table, key))
        start = encode_key(languages[0]) if (languages := self._jobs[table].languages) else b""
        rows = self._build.databases.scan(table, start, start + b"\xff")
        return (decode_key(key) for key, _ in rows if key not in used)

    def _named_in(self, table: str, target: str) -> Iterator[bytes]:
        """The keys of the target that a table's rows refer to, but for each row's own."""
        if self._jobs[table].mapper is INDEX:
            return
        if table == target or self._jobs[table].abstract:
            for key, references in self._scan(table, target, None):
                yield from (each.key for each in references if (table, key) != (target, each.key))
            return
        finder = self._finder(table)
        for batch in batches(self._build.databases.scan(table)):
            keys, rows = zip(*batch, strict=True)
            for tables, named in finder.in_rows(keys, unpack_rows(rows, finder.fields)):
                yield from named if target in tables else ()

    def can_be_used(self, table: str) -> bool:
        return bool(self.referrers(table) or self._readers(table))

    def unrecorded_readers(self, table: str) -> list[str]:
        """Those that may read any row, and leave no record of which."""
        jobs = self._build.jobs.values()
        checks = [rule.use for job in jobs if table in job.tables for rule in job.checks if job.is_check]
        reducers = [job.shown_name for job in jobs if job.reducer.is_command and table in job.uses]
        return [f"the check {show(each)}" for each in checks if each] + [
            f"the reducer of {show(each)}" for each in reducers
        ]

    def _readers(self, table: str) -> list[tuple[Job, list[int]]]:
        """The plugins, formulas and rules that may look into a table, with the numbers that they give it."""
        jobs = self._build.jobs.values()
        found = [
            (job, [number for number, each in enumerate(job.needs) if shown_table(each) == table])
            for job in jobs
            if job.mapper.is_plugin or job.mapper is COMPUTE or (job.is_check and job.checks and job.uses)
        ]
        return [(job, numbers) for job, numbers in found if numbers]

    def _lookups(self, table: str, key: Key) -> Iterator[Lookup]:
        languages = self._jobs[table].languages
        keys = [encode_key((each, elements_of(key)[-1])) for each in languages] or [encode_key(key)]
        for job, numbers in self._readers(table):
            from fsmr.engine.staleness import Readers

            reader = "a check" if job.is_check else f"the job {show(job.shown_name)}"
            reader = "a formula" if job.mapper is COMPUTE else reader
            reads = [lookup_read(number, each) for number in numbers for each in keys]
            for origin in sorted(Readers(self._build.bookkeeping, job).of(reads)):
                if job.files:
                    yield Lookup(job.shown_name or "", None, reader, origin)
                else:
                    name, asking = _input_row(job, origin)
                    yield Lookup(name, decode_key(asking) if asking else None, reader)

    def _in_first_language(self, table: str, key: bytes) -> bytes:
        """A text is used in all its languages at once."""
        languages = self._jobs[table].languages
        return encode_key((languages[0], elements_of(decode_key(key))[-1])) if languages and key else key

    def screen(self, table: str, target: str, keys: Collection[bytes]) -> Callable[[bytes], Any]:
        """A test of a packed row that all pass which refer to one of these keys, and few others."""
        if len(keys) > _KEYS_SCREENED or self._finder(table).is_in_key(target):
            return bool
        names = self._finder(table).field_names(target)
        # A small number is one byte, which most rows have somewhere. With its field's name it is rare.
        labels = [b""] if None in names else list(map(pack, names))
        parts = [pack(elements_of(decode_key(key))[-1]) for key in keys]
        return re.compile(b"|".join(re.escape(label + part) for label in labels for part in parts)).search

    def _refers(self, table: str) -> bool:
        """Tables without types or `refs` are spared the import of types."""
        return bool(self._types or self._jobs[table].refs)

    def _finder(self, table: str) -> "ReferenceFinder":
        if table not in self._finders:
            from fsmr.types.references import ReferenceFinder

            self._finders[table] = ReferenceFinder.of_table(self._types, table, self._jobs[table].refs)
        return self._finders[table]

    def _scan(
        self, table: str, target: str, screen: Callable[[bytes], Any] | None
    ) -> Iterator[tuple[bytes, list["Reference"]]]:
        """The rows that pass the screen, each with its references to the target."""
        scan = self._build.databases.scan
        for key, packed in scan(table) if target in self.targets(table) else ():
            if screen is None or screen(packed):
                found = self.in_row(table, key, unpack(packed))
                yield key, [each for each in found if target in each.tables]
        job, get = self._jobs[table], self._build.databases.get
        has_parents = table == target and job.extends
        has_abstract = job.abstract and target in self.targets(table)
        for key, packed in scan(records_of(table)) if has_parents or has_abstract else ():
            references = list(self._parents(table, unpack(packed))) if has_parents else []
            if has_abstract and (screen is None or screen(packed)) and get(table, key) is None:
                with suppress(BadValue):  # which the build reports in each child
                    found = self.in_row(table, key, settle(unpack(packed)))
                    references += [each for each in found if target in each.tables]
            yield key, references

    def _parents(self, table: str, record: Any) -> Iterator["Reference"]:
        from fsmr.types.references import Reference

        job = self._jobs[table]
        parents = parents_named(record, job.extends)
        is_lone = job.is_typed and len(parents) == 1  # a type reads `base: frame` as a list of one
        for path, parent in parents:
            if encode_if_key(parent):
                yield Reference(path[:1] if is_lone else path, parent, (table,), False)


def _input_row(job: Job, origin: bytes) -> tuple[str, bytes]:
    number, key = row_of(origin)
    return shown_table(job.tables[number]), key
