"""The types of a project, as a graph. Readers, checks, packs and generated code all start from it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, Flag, auto
from functools import cache, cached_property
from itertools import repeat
from typing import Any, NamedTuple

from fsmr.config.model import Rule
from fsmr.core.fields import FieldPath
from fsmr.core.graphs import reached
from fsmr.core.markers import INVALID, LIST_EDITS, REPLACE, marker_of


class Scalar(Enum):
    """Each value is the type's name in a declaration."""

    BOOL = "bool"
    INT32 = "int32"
    INT = "int"
    INT64 = "int64"
    UINT64 = "uint64"
    FLOAT32 = "float32"
    FLOAT = "float"
    STR = "str"
    BYTES = "bytes"
    DATE = "date"
    ANY = "any"

    __hash__ = object.__hash__  # an Enum's own is written in Python, and types are keys in hot loops


@dataclass(frozen=True)
class ListOf:
    item: "Type"


@dataclass(frozen=True)
class MapOf:
    key: "Type"
    value: "Type"


@dataclass(frozen=True)
class Nullable:
    inner: "Type"


@dataclass(frozen=True)
class RefTo:
    """A key of exactly one of these tables. A key of several parts is a list in a row."""

    tables: tuple[str, ...]


@dataclass(frozen=True)
class AssetIn:
    root: str  # a name in the config's `assets`


@dataclass(frozen=True)
class TextIn:
    table: str  # a string table


@dataclass(frozen=True)
class Named:
    """A declared type. It is reached by name, so that types can be recursive."""

    name: str


Type = Scalar | ListOf | MapOf | Nullable | RefTo | AssetIn | TextIn | Named


INT_RANGES = {
    Scalar.INT32: (-(2**31), 2**31 - 1),
    Scalar.INT: (1 - 2**53, 2**53 - 1),
    Scalar.INT64: (-(2**63), 2**63 - 1),
    Scalar.UINT64: (0, 2**64 - 1),
}
FLOATS = (Scalar.FLOAT32, Scalar.FLOAT)


def required(type: Type) -> Type:
    """The type without its `?`."""
    return type.inner if isinstance(type, Nullable) else type


def element_of(type: Type) -> Type | None:
    """What `*` reaches: a list's item, or a map's value."""
    type = required(type)
    return type.item if isinstance(type, ListOf) else type.value if isinstance(type, MapOf) else None


def without_list(type: Type) -> Type:
    """A list's item, or else the type itself; either without its `?`."""
    type = required(type)
    return required(type.item) if isinstance(type, ListOf) else type


def parts_of(type: Type) -> Iterator[Type]:
    """The type and each that is written inside it. Names are not followed."""
    yield type
    match type:
        case ListOf(inner) | Nullable(inner):
            yield from parts_of(inner)
        case MapOf(key, value):
            yield from parts_of(key)
            yield from parts_of(value)


def with_element(type: Type, element: Type) -> Type:
    """The same list or map, of something else."""
    if isinstance(type, Nullable):
        return Nullable(with_element(type.inner, element))
    return MapOf(type.key, element) if isinstance(type, MapOf) else ListOf(element)


class Absent(Enum):
    """No value was given, which is not the same as None."""

    ABSENT = "absent"


ABSENT = Absent.ABSENT


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    type: Type
    default: Any = ABSENT  # as a finished row holds it
    doc: str | None = None
    aliases: tuple[str, ...] = ()
    min: float | None = None
    max: float | None = None
    pattern: str | None = None
    unique: bool = False
    none: Any = ABSENT  # what sources write for None; `type` is then Nullable
    separator: str | None = None
    is_warning: bool = False  # `level: warning`, for its references and assets
    groups: tuple[str, ...] | None = None  # None ships in every group
    compute: str | None = None  # its formula
    # Each struct that wrote of it, with the keys that it gave: the one that declares it, and then heirs.
    writers: tuple[tuple[str, frozenset[str]], ...] = ()

    @property
    def declared_in(self) -> str | None:
        return self.writers[0][0] if self.writers else None

    def place(self, option: str | None = None) -> "Path":
        """Where in the config an option was last written; without one, where the field was."""
        writer = next((name for name, keys in reversed(self.writers) if option in keys), self.writers[-1][0])
        return ("types", writer, "fields", self.name, *([option] if option else []))


@dataclass(frozen=True, eq=False)
class Struct:
    name: str
    fields: tuple[Field, ...]  # its base's first
    doc: str | None = None
    separator: str | None = None  # between its fields, when they are written as one text
    base: str | None = None  # the struct that it extends
    computed: tuple[str, ...] = ()  # the names of the fields that `TypeSystem.written` has taken out
    checks: tuple[Rule, ...] = ()  # its own. Those of its base hold too


@dataclass(frozen=True)
class Member:
    name: str
    value: int  # of flags, the bit's value: 1, 2, 4, ...
    aliases: tuple[str, ...] = ()
    doc: str | None = None


@dataclass(frozen=True, eq=False)
class Enumeration:
    """A row holds a member's name."""

    name: str
    members: tuple[Member, ...]
    doc: str | None = None


@dataclass(frozen=True, eq=False)
class Flags:
    """A row holds a list of members' names, in the declared order."""

    name: str
    members: tuple[Member, ...]
    doc: str | None = None


@dataclass(frozen=True, eq=False)
class Union:
    """A row holds the variant's name under `tag`, and then the fields of the variant's struct."""

    name: str
    tag: str
    variants: Mapping[str, str]  # each variant's name, and its struct's
    doc: str | None = None


Declaration = Struct | Enumeration | Flags | Union


@dataclass(frozen=True)
class TableIndex:
    name: str
    fields: tuple[str, ...]  # their paths
    types: tuple[Type, ...]  # of one value of each, as it is stored


@dataclass(frozen=True)
class TableType:
    name: str
    key: tuple[Type, ...]  # one for each part of the key
    value: Type
    key_fields: tuple[str, ...] = ()  # the paths of the row's fields that hold the key, if it has them
    single: bool = False  # one row, under the key 0
    groups: tuple[str, ...] | None = None
    languages: tuple[str, ...] = ()  # a string table has keys of (language, key), and text values
    is_key_implied: bool = False  # `entries` without `key_type`: its keys must be written as text
    indexes: tuple[TableIndex, ...] = ()
    # An export fills these in from its rows.
    constants: Mapping[str, Any] | None = None  # keys by their names
    has_plurals: bool = False


class Child(NamedTuple):
    """What one step into a type reaches. An item of a list, a map or flags has no field."""

    type: Type
    field: Field | None = None
    owner: Struct | None = None


class Wanted(Flag):
    REFS = auto()
    ASSETS = auto()
    TEXTS = auto()
    UNIQUE = auto()  # the whole value of each such field
    CHECKED = auto()  # each struct that has checks


_KINDS = {Wanted.REFS: RefTo, Wanted.ASSETS: AssetIn, Wanted.TEXTS: TextIn}

Path = tuple[Any, ...]
# Its place, the innermost field that holds it, its type without "?", the value, and whether it is a key.
Found = tuple[Path, Field | None, Type, Any, bool]
_Visit = Callable[[Any, Path, list[Found]], None]


@dataclass(frozen=True, eq=False)
class TypeSystem:
    declarations: Mapping[str, Declaration]
    tables: Mapping[str, TableType]  # the typed ones

    def declared(self, type: Type) -> Declaration | None:
        return self.declarations[type.name] if isinstance(type, Named) else None

    @cached_property
    def written(self) -> "TypeSystem":
        """The types as sources write them: without computed fields."""
        structs = {
            name: replace(each, fields=tuple(f for f in each.fields if not f.compute), computed=computed)
            for name, each in self.declarations.items()
            if isinstance(each, Struct) and (computed := tuple(f.name for f in each.fields if f.compute))
        }
        return TypeSystem({**self.declarations, **structs}, self.tables) if structs else self

    @property
    def has_formulas(self) -> bool:
        return self.written is not self

    @property
    def all_fields(self) -> list[Field]:
        """Of every struct. One that is inherited comes once."""
        structs = (each for each in self.declarations.values() if isinstance(each, Struct))
        return list(dict.fromkeys(field for struct in structs for field in struct.fields))

    def lineage(self, name: str) -> list[Struct]:
        """A struct and those that it extends, the first base first. Nothing for any other declaration."""
        line: list[Struct] = []
        while isinstance(struct := self.declarations.get(name), Struct):
            line.insert(0, struct)
            name = struct.base or ""
        return line

    def is_collection(self, type: Type) -> bool:
        return isinstance(self.declared(type) or type, ListOf | MapOf | Flags)

    def fallback_of(self, field: Field) -> Any:
        """What a row holds if nothing wrote the field. ABSENT if it must be written."""
        if field.compute:
            return ABSENT
        if field.default is not ABSENT:
            return field.default
        if self.is_collection(field.type):
            return {} if isinstance(field.type, MapOf) else []
        return None if isinstance(field.type, Nullable) else ABSENT

    def structs_of(self, type: Type) -> list[Struct]:
        """The struct that a type names, or each variant of the union."""
        return self._structs[type.name] if isinstance(type, Named) else []

    def fields_of(self, type: Type) -> Mapping[str, Sequence[Child]]:
        """The fields of a struct, by name. In a union, several variants may have a name."""
        type = required(type)
        return self._fields(type.name) if isinstance(type, Named) else {}

    def variant(self, type: Type, value: Any) -> Type:
        """The struct that a union's value names by its tag. Otherwise the type, without its `?`."""
        union = self.declared(type := required(type))
        if isinstance(union, Union) and isinstance(value, dict):
            tag: Any = value.get(union.tag)
            tag = tag[REPLACE] if marker_of(tag) == REPLACE else tag
            if isinstance(tag, str) and tag in union.variants:
                return Named(union.variants[tag])
        return type

    def children(self, type: Type, step: Any, value: Any = None) -> Sequence[Child]:
        """What `value[step]` may be. Several, if it is of a union and does not say of which variant."""
        type = self.variant(type, value)
        if element := element_of(type):
            return [Child(element)]
        return [Child(type)] if isinstance(self.declared(type), Flags) else self.fields_of(type).get(step, ())

    def child(self, type: Type, step: Any, value: Any = None) -> Child | None:
        """What `value[step]` is. None if nothing is declared there, or if variants disagree."""
        found = self.children(type, step, value)
        return found[0] if len({each.type for each in found}) == 1 else None

    def follow(
        self, type: Type, path: FieldPath, any_shape: bool = False
    ) -> Iterator[tuple[Child, FieldPath]]:
        """Each child that a path passes, with what is left of the path there: nothing, at its end.

        A list or a map is entered by `*`. With `any_shape` it is entered as `FieldPath.find` may enter it.
        """
        waiting, seen = [(required(type), path)] if path else [], set()
        while waiting:
            for child, rest in self._steps(*waiting.pop(), any_shape):
                yield child, rest
                if rest and (state := (required(child.type), rest)) not in seen:
                    seen.add(state)
                    waiting.append(state)

    def _steps(self, type: Type, path: FieldPath, any_shape: bool) -> list[tuple[Child, FieldPath]]:
        if (element := element_of(type)) is None:
            fields = self.fields_of(type).items()
            return [(each, rest) for name, some in fields for rest in path.after(name) for each in some]
        starts: Iterable[int]
        if not any_shape:
            starts = [1] if path[0] == "*" else []
        elif isinstance(type, MapOf):
            starts = range(1, len(path) + 1)  # a key may have dots of its own
        else:
            starts = [0, 1] if path[0] == "*" or path[0].isdecimal() else [0]
        return [(Child(element), FieldPath(path[start:])) for start in starts]

    def reachable(self, types: Iterable[Type]) -> list[Declaration]:
        """The declarations that values of these types can involve, at any depth, in order of name."""
        names: set[str] = set()
        waiting = list(types)
        while waiting:
            for part in parts_of(waiting.pop()):
                if isinstance(part, RefTo):
                    waiting += self.key_of(part)
                elif isinstance(part, Named) and part.name not in names:
                    names.add(part.name)
                    waiting += _written_in(self.declarations[part.name])
        return [self.declarations[name] for name in sorted(names)]

    def reachable_structs(self, types: Iterable[Type]) -> list[Struct]:
        return [each for each in self.reachable(types) if isinstance(each, Struct)]

    def contains(self, type: Type, wanted: Wanted) -> bool:
        """Whether a value of this type can hold any, at any depth."""
        return self._search(wanted).contains(type)

    def visit(self, type: Type, wanted: Wanted) -> Callable[[Any], list[Found]]:
        """A function that finds them in a row, or a patch of one. It passes over None and the invalid."""
        visit = self._search(wanted).visitor(type, None)

        def find(value: Any) -> list[Found]:
            found: list[Found] = []
            if visit:
                visit(value, (), found)
            return found

        return find

    def visit_columns(self, type: Type, wanted: Wanted, rows: list[Any]) -> Iterator[tuple[Type, list[Any]]]:
        """The same for many rows, a field at a time and without paths. None may be among the values."""
        return self._search(wanted).columns(type, rows)

    def item_of(self, field: Field) -> Field:
        """An item of a list that cells set apart. The list's separator is then free to cut up each item."""
        listed = required(field.type)
        assert isinstance(listed, ListOf)
        has_own = any(each.separator for each in self.structs_of(required(listed.item)))
        separator = None if has_own else field.separator
        return Field(field.name, listed.item, aliases=field.aliases, separator=separator)

    def key_of(self, ref: RefTo) -> tuple[Type, ...]:
        """The parts of what a reference holds, each a scalar or an enum. It fits each of its tables."""
        keys = [tuple(map(self.stored, self.tables[name].key)) for name in ref.tables]
        if (Scalar.ANY,) in keys or len(set(map(len, keys))) > 1:
            return (Scalar.ANY,)
        return tuple(_widest(set(parts)) for parts in zip(*keys, strict=True))

    def stored(self, type: Type) -> Type:
        """What a row holds for an asset, a text or a reference of one part. Any other type is itself."""
        if isinstance(type, RefTo) and len(key := self.key_of(type)) == 1:
            return key[0]
        return Scalar.STR if isinstance(type, AssetIn | TextIn) else type

    @cached_property
    def _structs(self) -> dict[str, list[Struct]]:
        def structs(declared: Declaration) -> list[Struct]:
            names = declared.variants.values() if isinstance(declared, Union) else [declared.name]
            return [each for name in names if isinstance(each := self.declarations[name], Struct)]

        return {name: structs(each) for name, each in self.declarations.items()}

    @cached_property
    def _fields(self) -> Callable[[str], dict[str, list[Child]]]:
        @cache
        def fields(name: str) -> dict[str, list[Child]]:
            found: dict[str, list[Child]] = {}
            for struct in self._structs[name]:
                for field in struct.fields:
                    found.setdefault(field.name, []).append(Child(field.type, field, struct))
            return found

        return fields

    @cached_property
    def _search(self) -> Callable[[Wanted], "_Search"]:
        return cache(lambda wanted: _Search(self, wanted))


def _written_in(declared: Declaration) -> list[Type]:
    if isinstance(declared, Union):
        return [Named(name) for name in declared.variants.values()]
    return [field.type for field in declared.fields] if isinstance(declared, Struct) else []


def _widest(types: set[Type]) -> Type:
    if len(types) == 1:
        return types.pop()
    if all(each is Scalar.STR or isinstance(each, Named) for each in types):
        return Scalar.STR
    if types <= {Scalar.INT32, Scalar.INT, Scalar.INT64}:
        return Scalar.INT64 if Scalar.INT64 in types else Scalar.INT
    return Scalar.ANY


class _Search:
    """Compiles types to functions that go only where something wanted can be."""

    def __init__(self, system: TypeSystem, wanted: Wanted) -> None:
        self._system, self._wants_unique = system, Wanted.UNIQUE in wanted
        self._kinds = tuple(kind for flag, kind in _KINDS.items() if flag in wanted)
        names = system.declarations if Wanted.CHECKED in wanted else ()
        self._checked = {name for name in names if any(each.checks for each in system.lineage(name))}
        self._holders = self._find_holders()
        self._named = cache(self._compile)
        self.contains = cache(self._contains)

    def _contains(self, type: Type) -> bool:
        return any(
            isinstance(part, self._kinds) or (isinstance(part, Named) and part.name in self._holders)
            for part in parts_of(type)
        )

    def _find_holders(self) -> set[str]:
        """The structs and unions that can hold something wanted, at any depth."""
        users, holders = defaultdict(list), list(self._checked)
        for name, declared in self._system.declarations.items():
            fields = declared.fields if isinstance(declared, Struct) else ()
            if self._wants_unique and any(each.unique for each in fields):
                holders.append(name)
            for part in (part for type in _written_in(declared) for part in parts_of(type)):
                if isinstance(part, self._kinds):
                    holders.append(name)
                elif isinstance(part, Named):
                    users[part.name].append(name)
        return set(reached(holders, users.__getitem__))

    def columns(self, type: Type, values: list[Any]) -> Iterator[tuple[Type, list[Any]]]:
        type = required(type)
        if not values or not self.contains(type):
            return
        if isinstance(type, self._kinds):
            yield type, values
        elif isinstance(type, ListOf):
            items = [item for each in values if isinstance(each, list) for item in each]
            yield from self.columns(type.item, items)
        elif isinstance(type, MapOf):
            mappings = [each for each in values if isinstance(each, dict) and INVALID not in each]
            yield from self.columns(type.key, [key for each in mappings for key in each])
            yield from self.columns(type.value, [item for each in mappings for item in each.values()])
        else:
            mappings, declared = (
                [each for each in values if isinstance(each, dict)],
                self._system.declared(type),
            )
            if declared and declared.name in self._checked:
                yield type, mappings
            if isinstance(declared, Union):
                by_variant = defaultdict(list)
                for each in mappings:
                    by_variant[each.get(declared.tag)].append(each)
                for name, some in by_variant.items():
                    yield from self.columns(Named(declared.variants[name]), some) if name else ()
            for field in declared.fields if isinstance(declared, Struct) else ():
                if self.contains(field.type):
                    yield from self.columns(field.type, list(map(dict.get, mappings, repeat(field.name))))

    def visitor(self, type: Type, field: Field | None, is_key: bool = False) -> _Visit | None:
        type = required(type)
        if not self.contains(type):
            return None
        if isinstance(type, ListOf):
            return _items(self.visitor(type.item, field))
        if isinstance(type, MapOf):
            return _entries(self.visitor(type.key, field, is_key=True), self.visitor(type.value, field))
        if isinstance(type, Named):  # compiled on first use, since it may hold itself
            named, name = self._named, type.name
            return lambda value, path, found: named(name)(value, path, found)
        return _leaf(field, type, is_key)

    def _compile(self, name: str) -> _Visit:
        system, named = self._system, self._named
        agreed = [system.child(Named(name), step) for step in system.fields_of(Named(name))]
        fields = [each.field for each in agreed if each and each.field]
        of_fields = _fields([(field.name, visit) for field in fields for visit in self._of_field(field)])
        if name in self._checked:
            return _both(_leaf(None, Named(name)), of_fields)
        if not isinstance(union := system.declarations[name], Union):
            return of_fields

        def visit(value: Any, path: Path, found: list[Found]) -> None:
            if not isinstance(value, dict) or _is_marker(value, visit, path, found):
                return
            if type(tag := value.get(union.tag)) is str and tag in union.variants:
                named(union.variants[tag])(value, path, found)
            elif isinstance(variant := system.variant(Named(name), value), Named) and variant.name != name:
                named(variant.name)(value, path, found)
            else:  # a patch need not repeat the tag
                of_fields(value, path, found)

        return visit

    def _of_field(self, field: Field) -> list[_Visit]:
        type = required(field.type)
        visits = [visit] if (visit := self.visitor(type, field)) else []
        if field.unique and self._wants_unique and not isinstance(type, self._kinds):
            visits.append(_leaf(field, type))
        return visits


def _is_marker(value: dict[Any, Any], visit: _Visit, path: Path, found: list[Found]) -> bool:
    """If it is one, what it replaces the value with is visited."""
    if REPLACE in value and len(value) == 1:
        visit(value[REPLACE], (*path, REPLACE), found)
        return True
    return INVALID in value


def _leaf(field: Field | None, of: Type, is_key: bool = False) -> _Visit:
    def visit(value: Any, path: Path, found: list[Found]) -> None:
        if value is not None and not (type(value) is dict and _is_marker(value, visit, path, found)):
            found.append((path, field, of, value, is_key))

    return visit


def _both(first: _Visit, second: _Visit) -> _Visit:
    def visit(value: Any, path: Path, found: list[Found]) -> None:
        first(value, path, found)
        second(value, path, found)

    return visit


def _items(of_item: _Visit | None) -> _Visit:
    def visit(value: Any, path: Path, found: list[Found]) -> None:
        if isinstance(value, list) and of_item:
            for index, item in enumerate(value):
                of_item(item, (*path, index), found)
        elif marker_of(value) in LIST_EDITS:
            for marker, items in value.items():
                visit(items, (*path, marker), found)
        elif isinstance(value, dict):
            _is_marker(value, visit, path, found)

    return visit


def _entries(of_key: _Visit | None, of_value: _Visit | None) -> _Visit:
    def visit(value: Any, path: Path, found: list[Found]) -> None:
        if isinstance(value, dict) and not _is_marker(value, visit, path, found):
            for key, item in value.items():
                if of_key:
                    of_key(key, (*path, key), found)
                if of_value:
                    of_value(item, (*path, key), found)

    return visit


def _fields(visits: list[tuple[str, _Visit]]) -> _Visit:
    def visit(value: Any, path: Path, found: list[Found]) -> None:
        if isinstance(value, dict) and not (REPLACE in value and _is_marker(value, visit, path, found)):
            for name, of_field in visits:
                of_field(value.get(name), (*path, name), found)

    return visit
