"""The types of expressions. They are the declared ones without their widths, and sets and tuples."""

import ast
from enum import Enum
from typing import NamedTuple

from fsmr.types.model import (
    FLOATS,
    INT_RANGES,
    Enumeration,
    Flags,
    ListOf,
    MapOf,
    Named,
    Nullable,
    RefTo,
    Scalar,
    Type,
    TypeSystem,
    Union,
)


class Sort(Enum):
    """Each value is its name in a message."""

    NOTHING = "None"  # also the items of []
    BOOL = "bool"
    INT = "int"
    FLOAT = "float"  # any number that may have a fraction
    STR = "str"
    BYTES = "bytes"
    DATE = "date"
    ANY = "any"
    MEMBER = "member"  # of an enum or flags, or a union's tag
    STRUCT = "struct"  # or a union
    LIST = "list"
    SET = "set"
    MAP = "map"
    TUPLE = "tuple"


NUMBERS = (Sort.BOOL, Sort.INT, Sort.FLOAT)  # each holds those before it
COLLECTIONS = (Sort.LIST, Sort.SET, Sort.MAP)
OWN_ROW = ""  # in place of a table's name
WHOLE_ROW = ""  # in place of a field's name, in a table whose rows are no structs


class Kind(NamedTuple):
    sort: Sort
    parts: tuple["Kind", ...] = ()  # an item; a key and a value; or each of a tuple's
    name: str = ""  # of its declaration
    is_optional: bool = False
    tables: tuple[str, ...] = ()  # of which it is a key, or as a struct a whole row
    literals: tuple[ast.Constant, ...] = ()  # the texts that it may be, if all are written out

    def __str__(self) -> str:
        if self.tables and self.sort is not Sort.STRUCT:
            text = f"ref<{'|'.join(self.tables)}>"
        else:
            inner = ", ".join(str(each) for each in self.parts if each != NOTHING)
            text = self.name or self.sort.value + f"<{inner}>" * bool(inner)
        return text + "?" * (self.is_optional and self.sort is not Sort.NOTHING)

    @property
    def required(self) -> "Kind":
        return self._replace(is_optional=False)

    @property
    def optional(self) -> "Kind":
        return self._replace(is_optional=True)

    def holds(self, *sorts: Sort) -> bool:
        return self.sort in sorts or any(each.holds(*sorts) for each in self.parts)


NOTHING, BOOL, INT, FLOAT, STR, ANY = map(
    Kind, (Sort.NOTHING, Sort.BOOL, Sort.INT, Sort.FLOAT, Sort.STR, Sort.ANY)
)


def kind_of(system: TypeSystem, type: Type) -> Kind:
    match type:
        case Nullable(inner):
            return kind_of(system, inner).optional
        case ListOf(item):
            return Kind(Sort.LIST, (kind_of(system, item),))
        case MapOf(key, value):
            return Kind(Sort.MAP, (kind_of(system, key), kind_of(system, value)))
        case RefTo(tables):
            parts = tuple(kind_of(system, each) for each in system.key_of(type))
            return (Kind(Sort.TUPLE, parts) if parts[1:] else parts[0])._replace(tables=tables)
        case Named(name):
            declared, member = system.declarations[name], Kind(Sort.MEMBER, name=name)
            if isinstance(declared, Flags):
                return Kind(Sort.LIST, (member,))
            return member if isinstance(declared, Enumeration) else Kind(Sort.STRUCT, name=name)
        case Scalar.ANY:
            return ANY.optional
        case Scalar():
            return INT if type in INT_RANGES else FLOAT if type in FLOATS else Kind(Sort(type.value))
    return STR


def members_of(system: TypeSystem, kind: Kind) -> list[str]:
    """In the declared order."""
    declared = system.declarations[kind.name]
    assert isinstance(declared, Enumeration | Flags | Union)
    return (
        list(declared.variants) if isinstance(declared, Union) else [each.name for each in declared.members]
    )
