"""One build's tables, with what is known of how they came to be."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

from fsmr.core.fields import part_at
from fsmr.core.keys import Key, decode_key, encode_if_key, encode_key
from fsmr.core.markers import INVALID, marker_of
from fsmr.core.registry import BadPackage
from fsmr.formats import format_of
from fsmr.sources.origins import about_file
from fsmr.state.last_build import LastBuild, NoBookkeeping
from fsmr.store.environment import StoreError
from fsmr.store.reader import Snapshot, Table
from fsmr.workspace.explanation import Explanation, Facts, Node
from fsmr.workspace.model import Link, Lookup, Occurrence, Path, Place, Use, Working, WrittenField
from fsmr.workspace.places import Candidate, Places
from fsmr.workspace.search import search
from fsmr.workspace.stores import find_row, find_table, readings

if TYPE_CHECKING:
    from fsmr.types.model import TypeSystem
    from fsmr.workspace.uses import ReferenceGraph

MAX_RECORDS = 100  # shown of one row
MAX_FIELDS = 500  # of one row; a larger one is shown in larger parts
_PARTS_TRIED = 3  # each reading of a key costs a search


class Analysis:
    """Raises NoBookkeeping for an export. It is cheap to make, and of use while the snapshot is open."""

    def __init__(self, snapshot: Snapshot, places: Places) -> None:
        self.tables, self._places = snapshot, places
        self.build = LastBuild(snapshot)
        self.config = self.build.config
        for name in self.config.added_loaders:
            try:
                format_of(name)
            except BadPackage as error:
                raise NoBookkeeping(f"the files cannot be read as this build read them: {error}") from None

    @cached_property
    def types(self) -> "TypeSystem | None":
        with self._places.files(self.build) as files:
            return files.types.system if files.types else None

    @cached_property
    def references(self) -> "ReferenceGraph":
        from fsmr.workspace.uses import ReferenceGraph

        return ReferenceGraph(self.build, self.types)

    def record_key(self, table: str, words: list[str]) -> Key:
        """The key that words spell, of a row, an abstract record, or a lost row that is still referred to.

        A text needs no language.
        """
        languages = self.config.jobs[find_table(self.tables, table).name].languages
        words = [languages[0], *words] if languages and len(words) == 1 else words
        try:
            return find_row({table: self.records_table(table)}, table, words)
        except StoreError:
            for parts in product(*map(readings, words)) if len(words) <= _PARTS_TRIED else ():
                if (encoded := encode_if_key(parts)) and any(self.uses(table, key := decode_key(encoded))):
                    return key
            raise

    def records_table(self, table: str) -> Table:
        """The table with its abstract records too."""
        records = self.tables.database(self.build.reading_job(table).name)
        return self.tables[table] if records is None else records

    def links(self, table: str, key: Key) -> list[Link]:
        """What a row refers to, its parents too."""
        return self.references.links(table, key, self.tables[table][key])

    def uses(self, table: str, key: Key) -> Iterator[Use]:
        """What refers to a row, or looks it up. An abstract record, which has no row, may be among it."""
        return self.references.uses(table, key)

    def unused(self, table: str) -> Iterator[Key]:
        return self.references.unused(table)

    def search(self, text: str, tables: Iterable[str] | None = None) -> Iterator[Occurrence]:
        for name in self.tables if tables is None else tables:
            yield from search(self.tables[name], text)

    def places(self, occurrences: Sequence[Use]) -> list[Place | None]:
        """Where each was written, or for a lookup its input. None if no file is behind it."""
        in_rows = {
            number: each if isinstance(each, Occurrence) else Occurrence(each.table, each.key, None)
            for number, each in enumerate(occurrences)
            if each.key is not None
        }
        found = dict(
            zip(in_rows, self._places.of_occurrences(self.build, list(in_rows.values())), strict=True)
        )
        for number, each in enumerate(occurrences):
            if isinstance(each, Lookup) and each.file:
                found[number] = Place.of(about_file(self.config.sources, each.file))
        return list(map(found.get, range(len(occurrences))))

    def candidates(self, occurrences: Sequence[Occurrence]) -> list[list[Candidate]]:
        """For each, the likeliest place in every record behind it."""
        return self._places.candidates(self.build, occurrences)

    def records(self, table: str, key: Key) -> list[Place]:
        """The records that a row was made from. For a job over tables, the nearest behind it."""
        if not self.build.reading_job(table).files:
            return list(filter(None, self.places([Occurrence(table, key, None)])))
        return [
            place for _, place in self._places.of_records(self.build, table, encode_key(key), MAX_RECORDS)
        ]

    def explanation(self, table: str, key: Key) -> Node:
        """The files, rows and plugins that made a row."""

        def positions(table: str, key: bytes) -> Iterator[tuple[bytes, Facts]]:
            for origin, place in self._places.of_records(self.build, table, key, MAX_RECORDS):
                yield origin, position(place)

        return Explanation(self.build, positions).row(table, encode_key(key))

    def fields(self, table: str, key: Key) -> list[WrittenField]:
        """Each value in a row, with where it was written."""
        parts = _parts(row := self.tables[table][key])
        places = self.places([Occurrence(table, key, *part) for part in parts])
        return [
            WrittenField(
                path, None if marker_of(value) == INVALID else value, place, self.working(table, row, path)
            )
            for (path, value), place in zip(parts, places, strict=True)
        ]

    def working(self, table: str, row: Any, path: Path) -> Working | None:
        """None unless the value at this path is a computed field's, or a part of it."""
        with self._places.files(self.build) as files:
            if not (found := files.types and files.types.formulas.at(table, row, path)):
                return None
        expression, holder = found[0].expression, part_at(row, found[1][:-1])
        text, _ = expression.with_values(holder, lambda other, key: self.tables[other].get(key))
        return Working(str(expression), text)


def position(place: Place) -> Facts:
    return {"line": place.line, "column": place.column, "cell": place.cell, "has_changed": place.has_changed}


def _parts(row: Any) -> list[tuple[Path, Any]]:
    """The row taken apart, level by level, for as long as that gives few enough parts."""
    parts: list[tuple[Path, Any]] = [((), row)]
    while any(_inside(value) for _, value in parts):
        finer = [
            each
            for path, value in parts
            for each in [((*path, step), item) for step, item in _inside(value)] or [(path, value)]
        ]
        if len(finer) > MAX_FIELDS:
            break
        parts = finer
    return parts


def _inside(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):  # a row of a failed build has markers where its bad values are
        return [each for each in value.items() if each[0] != INVALID]
    return list(enumerate(value)) if isinstance(value, list) else []
