"""Checks a file's types against this code's, and makes the functions that read its values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from fsmr.codegen.python.runtime.dynamic import _Unpacker
from fsmr.codegen.python.runtime.types import _Dict, _Field, _Layout, _Link, _List, _Row, _Types
from fsmr.export.pack.reader import (
    Decoder,
    PackError,
    PackFile,
    Parts,
    Read,
    Shape,
    Slot,
    StoredType,
    ValueKind,
    or_none,
    parts_of,
)

_Follow: TypeAlias = Callable[[_Link[Any], Parts], Any]  # the row that a link's key names
_EnumKeys: TypeAlias = Mapping[str, Mapping[str, Any]]  # for each enum, the key that each of its names is
_NEW_NUMBERS: dict[str, int] = {}  # they stay, so that a key outlasts a reload
_UNUSED_NUMBERS = itertools.count(-(2**31) - 1, -1)  # below any member's


class _Binder(Decoder):
    def __init__(self, file: PackFile, types: _Types, keys: _EnumKeys, follow: _Follow) -> None:
        super().__init__(file)
        self._types, self._keys, self._follow = types, keys, follow
        self._layouts: dict[StoredType, _Layout] = {}
        self._unbound: list[StoredType] = []

    def mismatch(self, problem: str) -> PackError:
        return PackError(f"{self.file.label} does not fit this code: {problem}. Export them together")

    def check(self, slot: Slot, shape: Shape, place: str) -> None:
        if slot.kind != shape.kind or len(slot.parts) != len(shape.parts):
            raise self.mismatch(f"{place} has another type")
        if slot.optional != shape.optional:
            raise self.mismatch(f"{place} is {'now' if slot.optional else 'no longer'} optional")
        if shape.target not in ("", slot.target):
            raise self.mismatch(f'{place} no longer refers to "{shape.target}"')
        if shape.name and (name := self.file.type_of(slot).name) != shape.name:
            raise self.mismatch(f"{place} has the type {name}, not {shape.name}")
        for part, expected in zip(slot.parts, shape.parts, strict=True):
            self.check(part, expected, place)

    def bind_structs(self) -> None:
        """Check and bind each struct that the readers made so far lead to."""
        while self._unbound:
            declared = self._unbound.pop()
            readers = self._layouts[declared].readers
            for attribute, each in vars(self._types.structs[declared.name]).items():
                if isinstance(each, _Field):
                    place = f"{declared.name}.{each.name}"
                    if each.name not in declared.fields:
                        raise self.mismatch(f"it has no field {place}")
                    self.check(declared.fields[each.name], each.shape, place)
                    readers[attribute] = self.reader(declared.fields[each.name])
                elif isinstance(each, _Link):
                    readers[attribute] = self._linked(declared.fields[each.field], each)

    def dynamic(self, packed: bytes) -> Any:
        return _Unpacker(self.file, packed).value()

    def members(self, declared: StoredType) -> list[Any]:
        known = self._types.members[declared.name]
        if None not in known and not known.keys() >= set(declared.members):
            raise self.mismatch(f"{declared.name} has a new flag, and no bit is left to stand for it")
        return [known.get(name, known.get(None)) for name in declared.members]

    def flags(self, declared: StoredType) -> Callable[[list[Any]], Any]:
        make = self._types.flags[declared.name]
        return lambda members: make(sum(set(members)))

    def records(self, declared: StoredType) -> Read:
        return self._views(declared, self._types.structs[declared.name])

    def variant(self, union: StoredType, name: str, declared: StoredType) -> Read:
        known = self._types.variants[union.name]
        if name not in known:
            return lambda _: known[None]()
        if known[name].__base__ is not self._types.structs.get(declared.name):
            raise self.mismatch(f"{union.name}.{name} has another type")
        return self._views(declared, known[name])

    def container(self, slot: Slot, reader: Callable[[Slot], Read]) -> Read:
        read = super().container(slot, reader)
        if slot.kind == ValueKind.TUPLE:
            return read
        read_only = _Dict if slot.kind == ValueKind.MAP else _List
        return lambda index: read_only(read(index))

    def map_key(self, slot: Slot) -> Read:
        if slot.kind != ValueKind.ENUM:
            return self.reader(slot)
        declared = self.file.type_of(slot)
        return self.member(slot, [self._keys[declared.name][name] for name in declared.members])

    def _views(self, declared: StoredType, view: type[_Row]) -> Read:
        if declared not in self._layouts:
            self._layouts[declared] = _Layout(declared.records, {})
            self._unbound.append(declared)
        layout = self._layouts[declared]

        def read(record: int) -> _Row:
            if record >= layout.records:
                raise self.file.damaged("a record is missing")
            return view(layout, record)

        return read

    def _linked(self, slot: Slot, link: _Link[Any]) -> Read:
        if slot.kind in (ValueKind.LIST, ValueKind.MAP):
            return or_none(slot, self.container(slot, lambda part: self._linked(part, link)))
        key = self.container(slot, self.key_part) if slot.kind == ValueKind.TUPLE else self.key_part(slot)
        return or_none(slot, lambda index: self._follow(link, parts_of(key(index))))


def _new_key(owner: Any, name: str) -> Any:
    """A member that its enum does not list, made as `enum.Flag` makes a combination."""
    number = _NEW_NUMBERS.setdefault(name, next(_UNUSED_NUMBERS))
    member = int.__new__(owner, number)
    member._name_, member._value_ = name, number
    member.__reduce_ex__ = lambda _: (owner, (number,))  # an early Python 3.11 would copy it by its name
    return owner._value2member_map_.setdefault(number, member)


def _enum_keys(files: Sequence[PackFile], types: _Types) -> _EnumKeys:
    """Members that are newer than this code stay apart: `UNRECOGNIZED` is a key only for one name."""
    keys: dict[str, dict[str, Any]] = {}
    for found in (each for file in files for each in file.types if each.kind == ValueKind.ENUM):
        members = types.members.get(found.name, {})
        keys.setdefault(found.name, {}).update({name: members.get(name) for name in found.members})
    for name in keys.keys() & (types.members.keys() - types.flags.keys()):
        added = [member for member, key in keys[name].items() if key is None]
        spare = types.members[name][None]
        for member in added:
            keys[name][member] = spare if len(added) == 1 else _new_key(type(spare), member)
    return keys
