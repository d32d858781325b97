"""All that a type depends on, so that a changed declaration reruns only the jobs that use it."""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import Any

import msgpack
import xxhash

from fsmr.types.model import Declaration, Field, RefTo, Struct, Type, TypeSystem, Union, parts_of
from fsmr.types.syntax import spell


def digest_of_types(system: TypeSystem, types: list[Type], more: Any = None) -> bytes:
    """It leaves out what no row depends on: docs, groups and enums' numbers."""
    plain = [[_spell(system, type) for type in types], list(described(system, types).values())]
    return xxhash.xxh3_128_digest(msgpack.packb([plain, more]))


def described(system: TypeSystem, types: Iterable[Type]) -> dict[str, list[Any]]:
    """The declarations in that digest as plain data, by name."""
    return {each.name: _describer(system)(each) for each in system.reachable(types)}


@lru_cache(maxsize=4)
def _describer(system: TypeSystem) -> Callable[[Declaration], list[Any]]:
    return cache(partial(_describe, system))  # each job has several digests of the same types


def _spell(system: TypeSystem, type: Type) -> list[str]:
    keys = [key for part in parts_of(type) if isinstance(part, RefTo) for key in system.key_of(part)]
    return [spell(each) for each in (type, *keys)]


def _describe(system: TypeSystem, declared: Declaration) -> list[Any]:
    head = [type(declared).__name__, declared.name]
    if isinstance(declared, Struct):
        return [*head, declared.separator, *(_describe_field(system, field) for field in declared.fields)]
    if isinstance(declared, Union):
        return [*head, declared.tag, *map(list, declared.variants.items())]
    return [*head, *([each.name, *each.aliases] for each in declared.members)]


def _describe_field(system: TypeSystem, field: Field) -> list[Any]:
    left_out = ("type", "doc", "groups", "writers")
    options = {name: value for name, value in vars(field).items() if name not in left_out}
    return [_spell(system, field.type), field.declared_in, repr(options)]
