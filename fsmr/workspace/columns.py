"""Tables as people see them: a column for any path in the rows, and a name beside each reference."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain, compress, count, islice
from typing import Any, NamedTuple, TypeVar

from fsmr.core.fields import FieldPath, names_beside
from fsmr.core.keys import decode_key, elements_of
from fsmr.core.suggest import did_you_mean
from fsmr.core.unpacking import batches, decode_keys, packed_fields, quick_unpack
from fsmr.core.wording import show
from fsmr.state.last_build import LastBuild, NoBookkeeping
from fsmr.store.environment import StoreError
from fsmr.store.reader import Snapshot
from fsmr.store.table import Table
from fsmr.types.model import (
    ABSENT,
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    Nullable,
    RefTo,
    Scalar,
    TableType,
    TextIn,
    Type,
    TypeSystem,
    Union,
    parts_of,
    required,
)
from fsmr.types.references import Reference
from fsmr.types.syntax import spell
from fsmr.types.system import type_system
from fsmr.workspace.uses import ReferenceGraph

Answer = TypeVar("Answer")
Rows = Iterator[tuple[bytes, bytes]]  # encoded keys and packed values
_NAME_FIELDS = ("name", "title", "label", "identifier")
_ROWS_FOR_A_HINT = 2000
_INDEXES = {str(index): index for index in range(100)}


class BadQuery(StoreError):
    """The message is for whoever typed it."""


class Typed(NamedTuple):
    """What is declared of a value. In a table without a type, nothing is."""

    system: TypeSystem | None = None
    type: Type | None = None
    field: Field | None = None

    @property
    def bare(self) -> Type | None:
        return None if self.type is None else required(self.type)

    @property
    def spelt(self) -> str:
        return "" if self.type is None else spell(self.type)

    @property
    def doc(self) -> str:
        declared = self._declared
        return (self.field and self.field.doc) or (declared and declared.doc) or ""

    @property
    def formula(self) -> str | None:
        return self.field.compute if self.field else None

    @property
    def members(self) -> list[str]:
        """Of an enum or flags, in the declared order."""
        declared = self._declared
        return [each.name for each in declared.members] if isinstance(declared, Enumeration | Flags) else []

    @property
    def tag(self) -> str | None:
        return self._declared.tag if isinstance(self._declared, Union) else None

    def fields(self) -> dict[str, "Typed"]:
        """Of a struct, or of all variants of a union."""
        names = self.system.fields_of(self.type) if self.system and self.type else ()
        return ({self.tag: Typed()} if self.tag else {}) | {name: self.inside(None, name) for name in names}

    def inside(self, value: Any, step: Any) -> "Typed":
        """What is declared of `value[step]`."""
        child = self.system.child(self.type, step, value) if self.system and self.type else None
        return Typed(self.system, child.type, child.field) if child else Typed()

    @property
    def _declared(self) -> Any:
        return self.system.declared(self.bare) if self.system and self.bare else None


class Column(NamedTuple):
    label: str
    path: FieldPath | None  # None for the key
    types: Sequence[Type] = ()  # of the values in it, without the lists and maps around them
    members: Mapping[str, int] = {}  # of an enum, flags or a union's tag: each name's and alias's rank
    targets: Sequence[str] = ()  # the tables that it can refer to

    @property
    def is_typed(self) -> bool:
        return bool(self.types) and Scalar.ANY not in self.types

    @property
    def is_reference(self) -> bool:
        return (
            bool(self.targets)
            and all(isinstance(each, RefTo | TextIn) for each in self.types)
            and self.is_typed
        )

    @property
    def member_names(self) -> list[str]:
        """In the declared order, without aliases."""
        names: dict[int, str] = {}
        return list(dict.fromkeys(names.setdefault(rank, name) for name, rank in self.members.items()))


class ShownTables:
    """Rows are known by their place among the keys. The site's subclass keeps answers between requests."""

    def __init__(
        self, tables: Mapping[str, Table], build: LastBuild | None, types: TypeSystem | None
    ) -> None:
        self.tables, self.build, self.types = tables, build, types
        self._answers: dict[Hashable, Any] = {}

    @staticmethod
    def of(tables: Mapping[str, Table]) -> "ShownTables":
        """Of a store, an export or a pack. Only a store knows types and references."""
        try:
            build = LastBuild(tables) if isinstance(tables, Snapshot) else None
        except NoBookkeeping:
            build = None
        return ShownTables(
            tables, build, type_system(build.config) if build and build.config.is_typed else None
        )

    def kept(self, table: str, question: Hashable, work: Callable[[], Answer]) -> Answer:
        """The answer to a question about one table, worked out once."""
        if (table, question) not in self._answers:
            self._answers[table, question] = work()
        return self._answers[table, question]  # type: ignore[no-any-return]

    def of_each_row(self, table: str, question: Hashable, work: Callable[[Rows], list[Any]]) -> list[Any]:
        return self.kept(table, question, lambda: work(self.scan(table)))

    def scan(self, table: str) -> Rows:
        return self.tables[table].raw()

    def keys(self, table: str) -> list[bytes]:
        return self.kept(table, "keys", self.tables[table].raw_keys)

    @cached_property
    def references(self) -> ReferenceGraph:
        assert self.build
        return ReferenceGraph(self.build, self.types)

    def targets(self, table: str) -> list[str]:
        return self.references.targets(table) if self.build else []

    def type_of(self, table: str) -> TableType | None:
        return self.types.tables.get(table) if self.types else None

    def typed_row(self, table: str) -> Typed:
        declared = self.type_of(table)
        return Typed(self.types, declared.value) if declared else Typed()

    def column(self, table: str, label: str) -> Column:
        """`key` and `value` are the key and the whole row, unless a field is so named. Raises BadQuery."""
        path = FieldPath.parse(label)
        column, is_declared, is_open = self._declared(table, label, path)
        if is_declared or (is_open and any(each is not ABSENT for each in self.values(table, column))):
            return column
        if label.lstrip("@") == "value":
            return self._declared(table, label, FieldPath())[0]
        if label.lstrip("@") == "key":
            declared = self.type_of(table)
            return self._with_types(label, None, declared.key if declared else ())._replace(targets=())
        hint = did_you_mean(label, self._labels_near(table, path)) or ""
        raise BadQuery(f"There is no column {show(label)}. {hint}".rstrip())

    def values(self, table: str, column: Column) -> list[Any]:
        """In every row: ABSENT where the path leads nowhere, and a tuple where it leads to several."""
        return self.of_each_row(table, ("values", column.path), partial(_values, column.path))

    def names(self, table: str) -> list[str]:
        """What people call each row. A string table's are its texts."""
        return self.of_each_row(
            table, "names", lambda rows: [name_of(quick_unpack(packed), None) for _, packed in rows]
        )

    def name_at(self, column: Column, value: Any) -> str:
        """Of the row that a value of this column refers to."""
        for table in column.targets:
            languages = self._languages(table)
            if (key := (languages[0], value) if languages else value) in self.tables[table]:
                return name_of(self.tables[table][key])
        return ""

    def referring(self, table: str, column: Column | None, keys: Mapping[str, Collection[bytes]]) -> set[int]:
        """The rows that refer to any of these keys: in a column, or else where the grid shows a name."""
        if not any(keys.values()):
            return set()
        columns = [column] if column else self._columns_that_refer(table)
        found = [self._holding_keys(table, each, keys, must_be_named=not column) for each in columns]
        if found and None not in found:
            return set().union(*filter(None, found))
        screens = [self.references.screen(table, target, some) for target, some in keys.items() if some]
        places = set()
        for place, (key, packed) in enumerate(self.scan(table)):
            if any(screen(packed) for screen in screens):
                row = quick_unpack(packed)
                for each in self.references.in_row(table, key, row):
                    is_wanted = any(each.key in keys.get(target, ()) for target in each.tables)
                    if is_wanted and (_is_under(each, column, row) if column else is_named_beside(each)):
                        places.add(place)
        return places

    def _columns_that_refer(self, table: str) -> list[Column]:
        """Empty unless the row's declared fields hold all of a table's references."""
        declared = self.type_of(table)
        if not (self.build and declared and declared.key_fields) or self.build.config.jobs[table].refs:
            return []
        columns = (self.column(table, name) for name in self.typed_row(table).fields())
        return [each for each in columns if each.targets]

    def _holding_keys(
        self, table: str, column: Column, keys: Mapping[str, Collection[bytes]], must_be_named: bool
    ) -> set[int] | None:
        """For a column of lone references, with no call for each row. None for any other."""
        wanted = set[Any]()
        for target in column.targets:
            languages = self._languages(target)
            for key in map(decode_key, keys.get(target, ())):
                if languages:
                    wanted.update(elements_of(key)[1:] if elements_of(key)[0] == languages[0] else ())
                elif not (must_be_named and isinstance(key, str)):
                    wanted.add(key)
        if not wanted:
            return set()
        is_alike = column.is_reference and len(column.types) == 1
        if is_alike and {list, tuple, dict}.isdisjoint(map(type, values := self.values(table, column))):
            return set(compress(count(), map(wanted.__contains__, values)))
        return None

    def _languages(self, table: str) -> Sequence[str]:
        return declared.languages if (declared := self.type_of(table)) else ()

    def _declared(self, table: str, label: str, path: FieldPath) -> tuple[Column, bool, bool]:
        """Also whether the type declares it, and whether rows may have it though it does not."""
        system, declared = self.types, self.type_of(table)
        column, is_declared, is_open = Column(label, path), False, True
        if system and declared:
            steps = [
                (child.type, rest) for child, rest in system.follow(declared.value, path, any_shape=True)
            ]
            steps = [(required(type), rest) for type, rest in [(declared.value, path), *steps]]
            is_open = any(rest and (type is Scalar.ANY or isinstance(type, MapOf)) for type, rest in steps)
            ends = [type for type, rest in steps if not rest]
            # A map's key may have dots of its own, so the map's struct is an end too.
            ends = [each for each in ends if not system.structs_of(each)] or ends
            column, is_declared = self._with_types(label, path, ends), bool(ends) and not is_open
            for type, rest in steps:
                if isinstance(union := system.declared(type), Union) and rest == (union.tag,):
                    members = {name: rank for rank, name in enumerate(union.variants)}
                    column, is_declared = Column(label, path, [Scalar.STR], members), True
            is_open |= any(step.isdecimal() or step == "*" for step in path)  # as in a reference's parts
        for ref in self.build.config.jobs[table].refs if self.build else ():
            ours, theirs = (
                [step for step in each if step != "*" and not step.isdecimal()]
                for each in (path, FieldPath.parse(ref.field))
            )
            if theirs[: len(ours)] == ours:
                types = [RefTo((ref.table,))] if theirs == ours else column.types
                column = column._replace(types=types, targets=[*column.targets, ref.table])
        return column, is_declared, is_open

    def _with_types(self, label: str, path: FieldPath | None, ends: Sequence[Type]) -> Column:
        parts = (part for end in ends for part in parts_of(end))
        types = list(dict.fromkeys(each for each in parts if not isinstance(each, ListOf | MapOf | Nullable)))
        if not (system := self.types):
            return Column(label, path)
        structs = system.reachable_structs(types)
        inner = [part for struct in structs for field in struct.fields for part in parts_of(field.type)]
        targets = [name for each in (*types, *inner) if isinstance(each, RefTo) for name in each.tables]
        targets += [each.table for each in (*types, *inner) if isinstance(each, TextIn)]
        members: dict[str, int] = {}
        if len(types) == 1 and isinstance(enum := system.declared(types[0]), Enumeration | Flags):
            members = {
                name: rank for rank, each in enumerate(enum.members) for name in (each.name, *each.aliases)
            }
        return Column(label, path, types, members, list(dict.fromkeys(targets)))

    def _labels_near(self, table: str, path: FieldPath) -> set[str]:
        keys, rows = self.keys(table), self.tables[table]
        sample = (rows[decode_key(key)] for key in keys[:: len(keys) // _ROWS_FOR_A_HINT + 1])
        labels = {"key", *self.typed_row(table).fields()}
        for row in sample:
            labels.update(islice(names_beside(row, str(path)), 200))
        return labels - {str(path)}


def name_of(row: Any, longest: int | None = 120) -> str:
    """What people call a row, if it has a field for that."""
    names = map(row.get, _NAME_FIELDS) if isinstance(row, dict) else [row]
    return next((name[:longest] for name in names if isinstance(name, str)), "")


def is_named_beside(reference: Reference) -> bool:
    """Whether the grid shows a name beside it. A key that is text speaks for itself."""
    return bool(reference.language) or not isinstance(reference.value, str)


def number_text(number: float, is_short: bool = False) -> str:
    exact = repr(number)
    return f"{number:.7g}" if is_short and isinstance(number, float) and len(exact) > 12 else exact


def _is_under(reference: Reference, column: Column, row: Any) -> bool:
    if reference.path is None or column.path is None:
        return False
    return any(tuple(reference.path[: len(at)]) == at for at, _ in column.path.find(row, any_shape=True))


def _values(path: FieldPath | None, rows: Rows) -> list[Any]:
    return list(chain.from_iterable(_values_in(batch, path) for batch in batches(rows)))


def _values_in(rows: list[tuple[bytes, bytes]], path: FieldPath | None) -> Iterable[Any]:
    keys, packed = zip(*rows, strict=True)
    if path is None:
        return decode_keys(keys)
    fields = packed_fields(packed) if path else {}
    ways = [(name, rest) for name in fields for rest in path.after(name)]
    if fields and not ways:
        return [ABSENT] * len(rows)
    if len(ways) == 1:
        values, path = quick_unpack(fields[ways[0][0]]), ways[0][1]
    else:
        values = map(quick_unpack, packed)
    return [_value_at(value, path) for value in values] if path else values


def _value_at(row: Any, path: FieldPath) -> Any:
    try:  # through plain mappings and indexes, which is ten times as fast as `find`
        value = row
        for step in path:
            value = value[_INDEXES[step] if type(value) is list else step]
        return value
    except (LookupError, TypeError):
        if value is None or (type(value) is dict and len(path) == 1 and step.isidentifier()):
            return ABSENT
    found = tuple(value for _, value in path.find(row, any_shape=True))
    return found if found[1:] else found[0] if found else ABSENT
