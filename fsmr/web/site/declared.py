"""Follows a declared type down into a row, for the type and the doc of each part."""

from typing import Any, NamedTuple

from fsmr.types.model import (
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    Type,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.syntax import spell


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
    def members(self) -> list[str]:
        """Of an enum or flags, in the declared order."""
        declared = self._declared
        return [each.name for each in declared.members] if isinstance(declared, Enumeration | Flags) else []

    @property
    def tag(self) -> str | None:
        return self._declared.tag if isinstance(self._declared, Union) else None

    def fields(self) -> dict[str, "Typed"]:
        """Of a struct, or of all variants of a union."""
        structs = self.system.structs_of(self.bare) if self.system and self.bare else []
        found = {self.tag: Typed()} if self.tag else {}
        for field in (field for struct in structs for field in struct.fields):
            is_alike = field.name not in found or found[field.name].type == field.type
            found[field.name] = Typed(self.system, field.type, field) if is_alike else Typed()
        return found

    def inside(self, value: Any, step: Any) -> "Typed":
        """What is declared of `value[step]`."""
        bare, declared = self.bare, self._declared
        if isinstance(bare, ListOf | MapOf):
            return Typed(self.system, bare.item if isinstance(bare, ListOf) else bare.value)
        if isinstance(declared, Flags):
            return Typed(self.system, bare)
        structs = self.system.structs_of(bare) if self.system and bare else []
        if isinstance(declared, Union) and isinstance(value, dict):
            structs = [
                each for each in structs if each.name == declared.variants.get(value.get(declared.tag, ""))
            ]
        fields = (field for struct in structs for field in struct.fields if field.name == step)
        return next((Typed(self.system, field.type, field) for field in fields), Typed())

    @property
    def _declared(self) -> Any:
        return self.system.declared(self.bare) if self.system and self.bare else None
