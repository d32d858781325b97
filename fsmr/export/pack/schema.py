"""Types as a pack records them: what a reader needs to decode a value, and no more."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fsmr.export.pack.reader import (
    DECLARED,
    KEY_TYPES,
    MAX_FLAGS,
    Entry,
    Mode,
    PackFile,
    PluralCase,
    Slot,
    StoredIndex,
    StoredType,
)
from fsmr.export.pack.reader import Shape as Shape
from fsmr.export.pack.reader import ValueKind as ValueKind


class Definition(NamedTuple):
    """A declared type."""

    kind: ValueKind
    members: Mapping[str, Shape | None]  # fields, or variants, or bare names of an enum or flags
    tag: str = ""


class IndexShape(NamedTuple):
    fields: tuple[str, ...]
    # A part for each field. Before each but the first is one that is 1 if the row has a value, and else 0.
    key: tuple[Shape, ...]

    @property
    def spelling(self) -> str:
        """What a reader finds it by."""
        import json  # not for a pack without indexes, which opens sooner

        return json.dumps(self.fields, separators=(",", ":"))

    def fillers(self, definitions: Mapping[str, Definition]) -> list[object]:
        """What stands for None in each field but the first."""
        return [
            min(definitions[part.name].members, default="") if part.name else KEY_TYPES[part.kind]()
            for part in self.key[2::2]
        ]


class TableShape(NamedTuple):
    key: tuple[Shape, ...]
    value: Shape
    single: bool = False
    languages: tuple[str, ...] = ()
    indexes: tuple[IndexShape, ...] = ()
    plurals: tuple[PluralCase, ...] = ()

    @property
    def has_open_key(self) -> bool:
        """Whether its keys may be of any kinds and lengths."""
        return self.key[0].kind is ValueKind.ANY


class Schema(NamedTuple):
    definitions: Mapping[str, Definition]
    tables: Mapping[str, TableShape]

    def reached(self, tables: Iterable[str]) -> list[str]:
        """The names of the definitions that these tables use, sorted."""
        names: set[str] = set()
        shapes = [shape for name in tables for shape in (*self.tables[name].key, self.tables[name].value)]
        while shapes:
            for name in set(_names(shapes.pop())) - names:
                names.add(name)
                shapes += filter(None, self.definitions[name].members.values())
        return sorted(names)


def _names(shape: Shape) -> Iterator[str]:
    if shape.kind in DECLARED:
        yield shape.name
    for part in shape.parts:
        yield from _names(part)


def misfits(known: Schema, found: Schema, tables: Iterable[str]) -> Iterator[str]:
    """Why a reader that was generated for `known` would refuse these of its tables in a file of `found`."""
    places: list[tuple[str, Shape, Shape]] = []
    for name in tables:
        old, new, place = known.tables[name], found.tables.get(name), f'the table "{name}"'
        if new is None:
            yield f"{place} is gone"
        elif (old.single, len(old.key)) != (new.single, len(new.key)):
            yield f"{place} has another key"
        else:
            places += [(f"the key of {place}", *pair) for pair in zip(old.key, new.key, strict=True)]
            places.append((place, old.value, new.value))
            kept = {index.fields for index in new.indexes}
            lost = (index.fields for index in old.indexes if index.fields not in kept)
            yield from (f"the index of {place} on {', '.join(fields)} is gone" for fields in lost)
    compared: set[str] = set()
    for place, before, after in places:  # it grows
        if (before.kind, before.name, len(before.parts)) != (after.kind, after.name, len(after.parts)):
            yield f"{place} has another type"
        elif before.optional != after.optional:
            yield f"{place} is {'now' if after.optional else 'no longer'} optional"
        elif before.target not in ("", after.target):
            yield f'{place} no longer refers to "{before.target}"'
        elif before.name and before.name not in compared:
            compared.add(name := before.name)
            had, has = known.definitions[name].members, found.definitions[name].members
            if before.kind is ValueKind.STRUCT:
                yield from (f"the field {name}.{field} is gone" for field in had if field not in has)
            elif before.kind is ValueKind.FLAGS and len(had) == MAX_FLAGS and has.keys() - had.keys():
                yield f"{name} has a new flag, and no bit is left to stand for it"
            places += [
                (f"{name}.{member}", shape, other)
                for member, shape in had.items()
                if shape and (other := has.get(member))
            ]
        else:
            places += [(place, *pair) for pair in zip(before.parts, after.parts, strict=True)]


def has_same_fields(name: str, old: Schema, new: Schema) -> bool:
    """Whether a reader that fits the new table also fits the old one's rows."""
    if len({each.tables[name]._replace(languages=(), plurals=()) for each in (old, new)}) > 1:
        return False
    for enum in (part.name for part in new.tables[name].key if part.kind is ValueKind.ENUM):
        if old.definitions[enum].members.keys() - new.definitions[enum].members.keys():
            return False  # the patch would have no name for a removed key
    for each in set(old.reached([name])) & set(new.reached([name])):
        before, after = old.definitions[each], new.definitions[each]
        # A name of an enum may come and go. A lost variant's name may come back with other fields, and a
        # reader may have no bit left to stand for a lost flag; either would refuse the old rows.
        if before.kind is not ValueKind.ENUM and before.members.keys() - after.members.keys():
            return False
        names = (
            {*before.members, *after.members}
            if before.kind is ValueKind.STRUCT
            else before.members.keys() & after.members
        )
        if (before.kind, before.tag) != (after.kind, after.tag):
            return False
        if any(before.members.get(member) != after.members.get(member) for member in names):
            return False
    return True


def read_schema(file: PackFile) -> Schema:
    """Raises PackError unless all of it makes sense, which generated code asks only of what it knows."""
    definitions: dict[str, Definition] = {}
    for declared in file.types:
        if declared.kind not in DECLARED or declared.name in definitions:
            raise file.damaged(f'the type "{declared.name}" is malformed')
        definitions[declared.name] = _definition(file, declared)
    entries = (entry for entry in file.entries.values() if entry.mode is not Mode.DROPPED)
    return Schema(definitions, {entry.name: _table_shape(file, entry) for entry in entries})


def _definition(file: PackFile, declared: StoredType) -> Definition:
    kind = ValueKind(declared.kind)
    if kind is ValueKind.STRUCT:
        return Definition(kind, {name: _shape(file, slot) for name, slot in declared.fields.items()})
    if kind is ValueKind.UNION:
        variants = {
            name: Shape(ValueKind.STRUCT, name=file.type_at(position, ValueKind.STRUCT).name)
            for name, position in declared.variants
        }
        return Definition(kind, variants, declared.tag)
    return Definition(kind, dict.fromkeys(declared.members))


def _table_shape(file: PackFile, entry: Entry) -> TableShape:
    key, removed = (tuple(_shape(file, slot) for slot in slots) for slots in (entry.key, entry.removed_key))
    kinds = [part.kind for part in key]
    is_key = kinds == [ValueKind.ANY] or (kinds and {*kinds} <= KEY_TYPES.keys())
    if not is_key or any(part.optional for part in key):
        raise file.damaged("a table's key is malformed")
    if key != removed:
        raise file.damaged(f'the table "{entry.name}" is malformed')
    indexes = tuple(_index_shape(file, index) for index in entry.indexes)
    value = _shape(file, entry.value)
    return TableShape(key, value, entry.single, entry.languages, indexes, tuple(entry.plurals))


def _index_shape(file: PackFile, index: StoredIndex) -> IndexShape:
    import json

    key = tuple(_shape(file, slot) for slot in index.key)
    with suppress(ValueError, TypeError, RecursionError):
        fields = tuple(map(str, json.loads(index.fields)))
        if len(key) == 2 * len(fields) - 1 and all(part.kind in KEY_TYPES for part in key):
            return IndexShape(fields, key)
    raise file.damaged("an index is malformed")


def _shape(file: PackFile, slot: Slot) -> Shape:
    try:
        kind = ValueKind(slot.kind)
    except ValueError as error:
        raise file.damaged(error) from None
    parts = tuple(_shape(file, part) for part in slot.parts)
    return Shape(kind, slot.optional, slot.target, parts, file.type_of(slot).name if kind in DECLARED else "")
