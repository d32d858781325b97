"""What a declared type says of how its values are written."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fsmr.core.markers import INVALID, UNSET, marker_of
from fsmr.formats.changes import is_same, tag_of
from fsmr.formats.notation import UNTYPED, Notation
from fsmr.formats.sheets.spelling import Speller
from fsmr.formats.yaml.written import Written, resolved
from fsmr.types.model import (
    ABSENT,
    Enumeration,
    Field,
    Flags,
    MapOf,
    Path,
    RefTo,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.reading import NO_FIELDS, is_none, readers_of
from fsmr.types.scalars import Reading
from fsmr.types.syntax import spell


class FieldNotation(Notation):
    def __init__(
        self, system: TypeSystem, field: Field, extra_fields: Mapping[str, Type] = NO_FIELDS
    ) -> None:
        """The outermost struct also has the `extra_fields`."""
        self._system, self._field, self._extra_fields = system, field, extra_fields
        self._type = system.stored(required(field.type))
        self._declared = declared = system.declared(self._type)
        named = system.declared(system.stored(self._type.key)) if isinstance(self._type, MapOf) else declared
        self.name = named.name if named else None
        self.none = None if field.none is ABSENT else field.none
        self.separator = field.separator or (declared.separator if isinstance(declared, Struct) else None)
        self.is_map = isinstance(self._type, MapOf)
        self.is_date, self.is_flags = self._type is Scalar.DATE, isinstance(declared, Flags)

    def part(self, step: Any, value: Any) -> Notation:
        if marker_of(value) and step in value:
            return UNTYPED if step == UNSET else self
        if isinstance(self._type, RefTo) and step in range(len(key := self._system.key_of(self._type))):
            return FieldNotation(self._system, Field("", key[step]))
        for child in self._system.children(self._type, step, value):
            extra_fields = NO_FIELDS if child.field else self._extra_fields
            return FieldNotation(self._system, child.field or Field("", child.type), extra_fields)
        if step in self._extra_fields:
            return FieldNotation(self._system, Field(step, self._extra_fields[step]))
        return UNTYPED

    def key(self) -> Notation:
        type = self._type
        return FieldNotation(self._system, Field("", type.key)) if isinstance(type, MapOf) else UNTYPED

    def order(self, value: Any) -> Sequence[Any] | None:
        if isinstance(self._type, RefTo):
            return range(len(value))
        struct = self._system.declared(self._system.variant(self._type, value))
        tag = [self._declared.tag] if isinstance(self._declared, Union) else []
        names = [*tag, *(field.name for field in struct.fields)] if isinstance(struct, Struct) else []
        return names or None

    def names(self, word: str) -> Sequence[str]:
        members = self._declared.members if isinstance(self._declared, Enumeration | Flags) else ()
        return next((names for each in members if word in (names := (each.name, *each.aliases))), (word,))

    def type_name(self, value: Any) -> str:
        return spell(self._field.type)

    def keys(self, key: Any, mapping: Any) -> Sequence[Any]:
        if isinstance(self._type, MapOf):
            return self.key().names(key) if isinstance(key, str) else super().keys(key, mapping)
        fields = [each.field for each in self._system.children(self._type, key, mapping) if each.field]
        return (key, *(alias for field in fields for alias in field.aliases))

    def written(self, value: Any, examples: Iterable[Any]) -> Any:
        if value is None:
            return self.none
        if marker_of(value) or self._type is Scalar.ANY or value in ([], {}):
            return value
        like = next((each for each in examples if self._tells_of(value, each)), None)
        if self._type is Scalar.STR:
            # Where YAML takes the neighbours for numbers, they show that no quotes are wanted.
            is_bare = type(like) is Written and isinstance(value, str) and re.fullmatch(r"\d[\d.]*", value)
            return Written(value, None) if is_bare else value
        if isinstance(like, str):
            return self._respelt(value, like)
        if isinstance(value, bytes) and not isinstance(like, bytes):
            return self._respelt(value, "")
        if isinstance(value, list) and len(value) == 1 and isinstance(like, int | float | Written):
            return value[0] if isinstance(value[0], int | float) else value
        is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        like = like.value if type(like) is Written else like
        if is_whole and not isinstance(like, float):
            return int(value)
        return int(value) if isinstance(value, bool) and type(like) is int else value

    def _tells_of(self, value: Any, example: Any) -> bool:
        """Whether what a file holds for another value shows how this one would be written."""
        if example in (None, "", [], {}) or tag_of(example) or is_none(example, self._field.none):
            return False
        if isinstance(example, str) and marker_of(self._read(example)) == INVALID:
            return False
        if isinstance(self._declared, Enumeration):
            return isinstance(example, str) and len(self.names(example)) > 1
        number = example.value if type(example) is Written else example
        if isinstance(number, float) and isinstance(value, float):
            return number.is_integer()
        if isinstance(value, list) and len(value) > 1 and isinstance(example, str) and not self.separator:
            return isinstance(items := self._read(example), list) and len(items) > 1
        return True

    def _read(self, text: str) -> Any:
        return readers_of(self._system).of_field(self._field)(text, (), Reading())

    def _respelt(self, value: Any, text: str) -> Any:
        """A text such as "ore:2;coal:1", changed as little as it takes. The value, if no text spells it."""
        for proposal in Speller([text]).texts(value, self._read(text), text, self):
            if proposal.startswith(("[", "{")) and not text.startswith(("[", "{")):
                break
            if is_same(value, self._read(proposal)):
                return proposal
        return value


def notation_of(places: Mapping[Path, Notation]) -> Notation:
    """Of a file in which only what is at some paths has a type."""
    return places.get(()) or _PartlyTyped(places)


class _PartlyTyped(Notation):
    def __init__(self, places: Mapping[Path, Notation]) -> None:
        self._places = places

    def part(self, step: Any, value: Any) -> Notation:
        return notation_of({at[1:]: each for at, each in self._places.items() if resolved(at[0]) == step})
