"""Finds the references in rows, whether a type declares them or a job's `refs` do."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

from fsmr.config.model import Ref
from fsmr.core.fields import FieldPath
from fsmr.core.keys import Key, decode_key, elements_of, encode_if_key
from fsmr.core.markers import INVALID, marker_of
from fsmr.types.model import (
    Field,
    RefTo,
    Scalar,
    Struct,
    TextIn,
    Type,
    TypeSystem,
    Wanted,
    parts_of,
    required,
)

_REFERRING = Wanted.REFS | Wanted.TEXTS
_AT_ONCE = 8192
_DISTINCT_IN_A_SET = {int, str, bytes, type(None)}  # a set takes true and 1.0 for 1
_NO_TYPES = TypeSystem({}, {})


class Reference(NamedTuple):
    path: Sequence[Any] | None  # None if it is a part of the row's key
    value: Any
    tables: Sequence[str]  # exactly one of them must have the key
    is_warning: bool
    language: str | None = None  # of a string table, the one that must have it
    is_key: bool = False  # of a map: the last step of the path, and not the value there

    @property
    def key(self) -> bytes:
        return encode_if_key((self.language, self.value) if self.language else self.value)


class ReferenceFinder:
    def __init__(
        self, system: TypeSystem | None, type: Type, refs: Sequence[Ref] = (), key: Sequence[Type] = ()
    ) -> None:
        self._system, self._type = system or _NO_TYPES, type
        self._visit = self._system.visit(type, _REFERRING)
        # Each of `refs` is a field of the type ref<...>, which is named by its path.
        self._refs = [Field(each.field, RefTo((each.table,)), is_warning=each.is_warning) for each in refs]
        self._key = {number: part for number, part in enumerate(key) if _tables_of(part)}

    @classmethod
    def of_table(cls, system: TypeSystem | None, name: str, refs: Sequence[Ref]) -> "ReferenceFinder":
        table = system.tables.get(name) if system else None
        if table is None:
            return cls(system, Scalar.ANY, refs)
        # A key that is made of the row's fields is found with them.
        return cls(system, table.value, refs, () if table.key_fields else table.key)

    def in_value(self, value: Any) -> Iterator[Reference]:
        yield from self._by_path(value)
        for each in self._visit(value):
            yield self._reference(*each)

    def in_row(self, key: bytes, row: Any) -> Iterator[Reference]:
        yield from self.in_value(row)
        for number, part in self._key.items():
            yield self._reference(None, None, part, elements_of(decode_key(key))[number])

    @cached_property
    def fields(self) -> set[str] | None:
        """Those of a row that can hold a reference. None if there is no telling."""
        system, struct = self._system, self._system.declared(self._type)
        if self._refs or not isinstance(struct, Struct):
            return None
        return {field.name for field in struct.fields if system.contains(field.type, _REFERRING)}

    def in_rows(self, keys: Iterable[bytes], rows: list[Any]) -> Iterator[tuple[Sequence[str], set[bytes]]]:
        """The `tables` and `key` of all that `in_row` finds in many rows, some thousands at a time."""
        by_path: dict[Sequence[str], set[bytes]] = defaultdict(set)
        for each in (each for row in rows for each in self._by_path(row)) if self._refs else ():
            by_path[each.tables].add(each.key)
        yield from by_path.items()
        parts = [elements_of(decode_key(key)) for key in keys] if self._key else []
        in_keys = ((type, [each[number] for each in parts]) for number, type in self._key.items())
        for kind, column in chain(self._system.visit_columns(self._type, _REFERRING, rows), in_keys):
            for values in (column[start : start + _AT_ONCE] for start in range(0, len(column), _AT_ONCE)):
                distinct = set(values) if _DISTINCT_IN_A_SET.issuperset(map(type, values)) else values
                named, language = (each for each in distinct if each is not None), self._language(kind)
                yield (
                    _tables_of(kind),
                    set(map(encode_if_key, zip(repeat(language), named) if language else named)),
                )

    def rows_naming(self, keys: Iterable[bytes], rows: list[Any], wanted: set[bytes]) -> Iterator[int]:
        """The numbers of the rows in which `in_row` finds a `key` that is wanted, and of few others."""
        if self._refs or self._key or b"" in wanted:
            found = map(self.in_row, keys, rows)
            yield from (n for n, some in enumerate(found) if any(each.key in wanted for each in some))
            return
        # Making and encoding a `Reference` of each takes five times as long.
        ends = {elements_of(decode_key(key))[-1] for key in wanted}
        for number, row in enumerate(rows):
            if self.fields and _is_flat_without(row, ends):
                continue
            for _, _, _, value, _ in self._visit(row):
                if (value[-1] if type(value) is list else value) in ends:
                    yield number
                    break

    def is_in_key(self, target: str) -> bool:
        """Whether the key holds a reference to this table that no field of the row does."""
        return any(target in _tables_of(part) for part in self._key.values())

    def field_names(self, target: str) -> set[str | None]:
        """Of each field whose value is one key of this table, of one part. None stands for the rest."""
        system = self._system
        structs = system.reachable_structs([self._type])
        fields = [(field.name, field.type) for struct in structs for field in struct.fields]
        unnamed = [(None, type) for type in (self._type, *(ref.type for ref in self._refs))]
        return {
            name if name and part == required(whole) and self._is_one_part(part) else None
            for name, whole in [*unnamed, *fields]
            for part in parts_of(whole)
            if target in _tables_of(part)
        }

    def _by_path(self, value: Any) -> Iterator[Reference]:
        for ref in self._refs:
            for path, found in FieldPath.parse(ref.name).find(value, any_shape=True):
                if found is not None and marker_of(found) != INVALID:
                    yield self._reference(path, ref, ref.type, found)

    def _language(self, type: Type) -> str | None:
        return self._system.tables[type.table].languages[0] if isinstance(type, TextIn) else None

    def _is_one_part(self, type: Type) -> bool:
        """A key of unknown type may have several parts, and is then a list."""
        stored = self._system.stored(type)
        return not isinstance(stored, RefTo) and stored is not Scalar.ANY

    def _reference(
        self, path: Sequence[Any] | None, field: Field | None, type: Type, value: Any, is_key: bool = False
    ) -> Reference:
        is_warning = field is not None and field.is_warning
        return Reference(path, value, _tables_of(type), is_warning, self._language(type), is_key)


def declared_in_rows(
    system: TypeSystem, name: str, rows: Iterable[tuple[Key, Any]], wanted: Wanted
) -> Iterator[tuple[Key, tuple[Any, ...], Type, Any]]:
    """The references, or the texts, in a typed table: each with its row's key, its path and its type.

    All of a key is looked at, since an export's rows may lack the fields that it was made of. Plain tuples,
    because making a `Reference` of each takes over twice as long.
    """
    table, kind = system.tables[name], RefTo if wanted is Wanted.REFS else TextIn
    find = system.visit(table.value, wanted)
    parts = [(index, part) for index, part in enumerate(table.key) if isinstance(part, kind)]
    for key, value in rows if parts or system.contains(table.value, wanted) else ():
        for index, part in parts:
            yield key, (), part, elements_of(key)[index]
        for place, _, type, found, _ in find(value):
            yield key, place, type, found


def _is_flat_without(row: Any, values: set[Any]) -> bool:
    try:
        return values.isdisjoint(dict.values(row))
    except TypeError:  # it holds a list or a mapping
        return False


def _tables_of(type: Type) -> tuple[str, ...]:
    return type.tables if isinstance(type, RefTo) else (type.table,) if isinstance(type, TextIn) else ()
