"""The references that types, `refs` and `extends` declare, followed in both directions."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any

from fsmr.config.model import Job
from fsmr.core.keys import Key, decode_key, elements_of, encode_if_key, encode_key
from fsmr.core.merging import parents_named
from fsmr.core.values import pack, unpack
from fsmr.plan.checks import REFERENCES
from fsmr.plan.jobs import records_of
from fsmr.plan.mappers import INDEX
from fsmr.state.last_build import LastBuild
from fsmr.state.summaries import lookup_read
from fsmr.workspace.model import Link, Occurrence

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

    def uses(self, table: str, key: Key) -> Iterator[Occurrence]:
        if languages := self._jobs[table].languages:  # a text is referred to in all its languages at once
            key = languages[0], elements_of(key)[-1]
        encoded = encode_key(key)
        for name in self.referrers(table):
            for found, references in self._scan(name, table, self.screen(name, table, [encoded])):
                fields = {
                    None if each.path is None else tuple(each.path): each.value
                    for each in references
                    if each.key == encoded
                }
                yield from (Occurrence(name, decode_key(found), *each) for each in fields.items())

    def lookups(self, table: str, key: bytes) -> Iterator[tuple[Job, bytes]]:
        """Each job whose plugin asks for a key, even one that has no row, with the input's origin."""
        from fsmr.engine.staleness import Readers

        for job in self._build.jobs.values():
            if job.mapper.is_plugin and not job.is_check and table in job.needs:
                readers = Readers(self._build.bookkeeping, job)
                origins = readers.of([lookup_read(job.needs.index(table), key)])
                yield from ((job, origin) for origin in sorted(origins))

    def unused(self, table: str) -> Iterator[Key]:
        """A row is not used by itself, or by an index. Of a string table, only the first language counts."""
        used = {
            each.key
            for name in self.referrers(table)
            if self._jobs[name].mapper is not INDEX
            for key, references in self._scan(name, table, None)
            for each in references
            if (name, key) != (table, each.key)
        }
        start = encode_key(languages[0]) if (languages := self._jobs[table].languages) else b""
        rows = self._build.databases.scan(table, start, start + b"\xff")
        return (decode_key(key) for key, _ in rows if key not in used)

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
        for key, packed in scan(records_of(table)) if table == target and self._jobs[table].extends else ():
            yield key, list(self._parents(table, unpack(packed)))

    def _parents(self, table: str, record: Any) -> Iterator["Reference"]:
        from fsmr.types.references import Reference

        job = self._jobs[table]
        parents = parents_named(record, job.extends)
        is_lone = job.is_typed and len(parents) == 1  # a type reads `base: frame` as a list of one
        for path, parent in parents:
            if encode_if_key(parent):
                yield Reference(path[:1] if is_lone else path, parent, (table,), False)
