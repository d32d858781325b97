"""Completes packed rows many times as fast as `completing` does, by compiling their type for msgspec.

It only accepts. A row that it has any doubt about is left to `completing`, which alone words errors. So is
each field that msgspec has no exact counterpart of, such as a date or a text with a pattern.
"""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Annotated, Any, Literal

import msgspec

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.values import pack
from fsmr.types.completing import Completers, Step
from fsmr.types.errors import TooDeep
from fsmr.types.model import (
    ABSENT,
    INT_RANGES,
    Enumeration,
    Field,
    ListOf,
    MapOf,
    Named,
    Nullable,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    Union,
    Wanted,
)
from fsmr.types.reading import disputed

Shape = Any  # a type as msgspec takes it, or None if there is no exact one

# msgspec cannot limit nesting, so a type that holds itself is written out this deep, and no further.
_DEPTH = 12
_WITHOUT_LIMITS: dict[Type, Shape] = {Scalar.BOOL: bool, Scalar.ANY: msgspec.Raw}
_SIZED: dict[Type, Shape] = {Scalar.STR: str, Scalar.BYTES: bytes}
_NO_LIMITS = Field("", Scalar.ANY)


class Screens:
    def __init__(self, system: TypeSystem, completers: Completers) -> None:
        self._system, self._completers = system, completers
        self._named, self._decoder = cache(self._compile_named), cache(self._compile_decoder)

    def completed(self, type: Type, rows: Sequence[bytes]) -> Sequence[bytes | None]:
        """None for each row in doubt."""
        if (decode := self._decoder(type)) is None:
            return [None] * len(rows)
        encode, rest, found = msgspec.msgpack.Encoder().encode, iter(rows), list[bytes | None]()
        while len(found) < len(rows):
            try:
                found += map(encode, map(decode, rest))  # it keeps those before the one that fails
            except (msgspec.ValidationError, TooDeep):
                found.append(None)
        return found

    def _compile_decoder(self, type: Type) -> Callable[[bytes], Any] | None:
        shape = self._shape(type, 0)
        return shape and msgspec.msgpack.Decoder(shape).decode

    def _shape(self, type: Type, depth: int, limits: Field = _NO_LIMITS) -> Shape:
        held = self._system.stored(type)
        low = -sys.float_info.max if limits.min is None else limits.min
        high = sys.float_info.max if limits.max is None else limits.max
        sized = _SIZED.get(held)
        match held:
            case Nullable(inner):
                shape = self._shape(inner, depth, limits)
                return shape if shape in (None, msgspec.Raw) else shape | None
            case Scalar.ANY if held is not type:  # unlike `any` itself, such a reference may not be None
                return None
            case Scalar.FLOAT:
                return Annotated[float, msgspec.Meta(ge=low, le=high)]
            case Scalar() if held in INT_RANGES:
                least, most = (min(each, INT_RANGES[Scalar.INT64][1]) for each in INT_RANGES[held])
                low, high = math.ceil(max(low, least)), math.floor(min(high, most))
                return Annotated[int, msgspec.Meta(ge=low, le=high)] if low <= high else None
            case ListOf(item):
                shape = self._shape(item, depth + 1)
                sized = shape and list[shape]  # type: ignore[valid-type]
            case MapOf(key, value) if self._system.stored(key) is not Scalar.ANY:
                of_key, shape = self._shape(key, depth + 1), self._shape(value, depth + 1)
                sized = of_key and shape and dict[of_key, shape]  # type: ignore[valid-type]
        if limits.min is None and limits.max is None:
            return self._named(held, depth) if isinstance(held, Named) else sized or _WITHOUT_LIMITS.get(held)
        shortest, longest = math.ceil(max(low, 0)), math.floor(min(high, 1 << 32))
        is_possible = sized and shortest <= longest
        return (
            Annotated[sized, msgspec.Meta(min_length=shortest, max_length=longest)] if is_possible else None
        )

    def _compile_named(self, type: Named, depth: int) -> Shape:
        match self._system.declared(type):
            case Enumeration(members=members) if members:
                return Literal[tuple(each.name for each in members)]
            case Struct() as struct if depth < _DEPTH:
                return self._struct(struct, depth)
            # msgspec would not ask for the tag of a lone variant.
            case Union(tag=tag, variants=variants) if depth < _DEPTH and len(variants) > 1:
                structs = self._system.structs_of(type)
                if not self._reads_late(structs):
                    named = zip(variants, structs, strict=True)
                    shapes = (self._struct(each, depth, tag_field=tag, tag=name) for name, each in named)
                    return reduce(operator.or_, shapes)
        return None

    def _reads_late(self, variants: list[Struct]) -> bool:
        """Fields that variants dispute are read as they are completed, which makes None of a blank name."""
        names, blankable = disputed(variants), Wanted.REFS | Wanted.ASSETS | Wanted.TEXTS
        fields = (field for each in variants for field in each.fields if field.name in names)
        return any(self._system.contains(field.type, blankable) for field in fields)

    def _struct(self, struct: Struct, depth: int, **tagging: Any) -> Shape:
        names = {f"f{number}": field for number, field in enumerate(struct.fields)}
        fields: list[Any] = []
        steps: dict[str, Step] = {}
        for name, field in names.items():
            is_exact = field.none is ABSENT and field.pattern is None
            if is_exact and (shape := self._shape(field.type, depth + 1, field)):
                fields.append((name, shape, self._default(field)))
            else:
                fields.append((name, Any, ABSENT))
                steps[name] = self._completers.field_step(field)
        return msgspec.defstruct(
            struct.name,
            fields,
            namespace={"__post_init__": _completing(steps, ("",) * (depth + 1))} if steps else None,
            rename={name: field.name for name, field in names.items()},
            forbid_unknown_fields=True,
            kw_only=True,
            gc=False,
            **tagging,
        )

    def _default(self, field: Field) -> Any:
        fallback = self._system.fallback_of(field)
        if fallback is None or fallback is ABSENT:
            return fallback and msgspec.NODEFAULT
        problems: list[Diagnostic] = []
        value = self._completers.of_field(field)(ABSENT, problems)
        return msgspec.NODEFAULT if problems else msgspec.Raw(pack(value))


def _completing(steps: dict[str, Step], path: tuple[str, ...]) -> Callable[[Any], None]:
    """Only the length of the path matters, since no problem is told from here."""

    def complete(row: Any) -> None:
        problems: list[Diagnostic] = []
        for name, step in steps.items():
            setattr(row, name, step(getattr(row, name), path, problems))
        if problems:
            raise ValueError  # msgspec makes a ValidationError of it

    return complete
