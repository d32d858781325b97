"""What a declared type says of how its values are written as one text."""

from collections.abc import Sequence
from typing import Any

from fsmr.formats.sheets.spelling import UNTYPED, Notation, Speller
from fsmr.types.model import (
    ABSENT,
    Enumeration,
    Field,
    Flags,
    MapOf,
    RefTo,
    Scalar,
    Struct,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.reading import readers_of
from fsmr.types.scalars import Reading
from fsmr.types.syntax import spell


class FieldNotation(Notation):
    def __init__(self, system: TypeSystem, field: Field) -> None:
        self._system, self._field = system, field
        self._type = system.stored(required(field.type))
        self._declared = declared = system.declared(self._type)
        named = system.declared(system.stored(self._type.key)) if isinstance(self._type, MapOf) else declared
        self.name = named.name if named else None
        self.none = None if field.none is ABSENT else field.none
        self.separator = field.separator or (declared.separator if isinstance(declared, Struct) else None)
        self.is_date, self.is_flags = self._type is Scalar.DATE, isinstance(declared, Flags)

    def part(self, step: Any, value: Any) -> Notation:
        if isinstance(self._type, RefTo) and step in range(len(key := self._system.key_of(self._type))):
            return FieldNotation(self._system, Field("", key[step]))
        for child in self._system.children(self._type, step, value):
            return FieldNotation(self._system, child.field or Field("", child.type))
        return UNTYPED

    def key(self) -> Notation:
        type = self._type
        return FieldNotation(self._system, Field("", type.key)) if isinstance(type, MapOf) else UNTYPED

    def order(self, value: Any) -> Sequence[Any] | None:
        if isinstance(self._type, RefTo):
            return range(len(value))
        struct = self._system.declared(self._system.variant(self._type, value))
        tag = [self._declared.tag] if isinstance(self._declared, Union) else []
        return [*tag, *(field.name for field in struct.fields)] if isinstance(struct, Struct) else None

    def names(self, word: str) -> Sequence[str]:
        members = self._declared.members if isinstance(self._declared, Enumeration | Flags) else ()
        return next((names for each in members if word in (names := (each.name, *each.aliases))), (word,))

    def type_name(self, value: Any) -> str:
        return spell(self._field.type)


def respelt(system: TypeSystem, field: Field, value: Any, text: str) -> str | None:
    """A text such as "ore:2;coal:1", changed as little as it takes to spell a value. None if none does."""
    read, notation = readers_of(system).of_field(field), FieldNotation(system, field)
    old = read(text, (), Reading())
    proposals = Speller([text]).texts(value, old, text, notation)
    return next((each for each in proposals if notation.agrees(value, read(each, (), Reading()))), None)
