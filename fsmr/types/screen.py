"""Types compiled for msgspec, which passes sound values many times as fast as Python can.

A screen only accepts. Whatever it has any doubt about is left to `reading` or `completing`, which alone word
errors. So is each field that msgspec has no exact counterpart of, such as a date or a text with a pattern.
"""

import math
import operator
import sys
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Annotated, Any, Literal

import msgspec

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.merging import may_have_markers
from fsmr.core.unpacking import refuse_extensions
from fsmr.core.values import UNPACKABLE, pack, plain_packer
from fsmr.types.completing import Completers, Step
from fsmr.types.errors import TooDeep
from fsmr.types.model import (
    ABSENT,
    INT_RANGES,
    AssetIn,
    Enumeration,
    Field,
    ListOf,
    MapOf,
    Named,
    Nullable,
    RefTo,
    Scalar,
    Struct,
    TextIn,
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
_PLAINLY_DECODED = {str, int, float, type(None), type(ABSENT)}
_NO_LIMITS = Field("", Scalar.ANY)
_NOT_BLANK = Field("", Scalar.STR, min=1)


class _Screen:
    def __init__(self, system: TypeSystem) -> None:
        self._system = system
        self._named, self._decoder = cache(self._compile_named), cache(self._compile_decoder)

    def _fields(self, fields: dict[str, Field], depth: int) -> tuple[list[Any], dict[str, Any]]:
        """Each one's name, shape and default, and the methods of their struct."""
        raise NotImplementedError

    def _compile_decoder(self, type: Type) -> Callable[[bytes], Any] | None:
        shape = self._shape(type, 0)
        return shape and msgspec.msgpack.Decoder(shape).decode

    def _shape(self, type: Type, depth: int, limits: Field = _NO_LIMITS) -> Shape:
        held = self._system.stored(type)
        sized = _SIZED.get(held)
        match held:
            case Nullable(inner):
                return _or_none(self._shape(inner, depth, limits))
            case Scalar.ANY if held is not type:  # unlike `any` itself, such a reference may not be None
                return None
            case Scalar.FLOAT:
                return _within(float, limits, -sys.float_info.max, sys.float_info.max)
            case Scalar() if held in INT_RANGES:
                return _within(int, limits, INT_RANGES[held][0], min(INT_RANGES[held][1], 2**63 - 1))
            case ListOf(item):
                shape = self._shape(item, depth + 1)
                sized = shape and list[shape]  # type: ignore[valid-type]
            case MapOf(key, value) if self._system.stored(key) is not Scalar.ANY:
                of_key, shape = self._shape(key, depth + 1), self._shape(value, depth + 1)
                sized = of_key and shape and dict[of_key, shape]  # type: ignore[valid-type]
        if limits.min is not None or limits.max is not None:
            return sized and _within(sized, limits, 0, 1 << 32)
        return self._named(held, depth) if isinstance(held, Named) else sized or _WITHOUT_LIMITS.get(held)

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
        named = {f"f{number}": field for number, field in enumerate(struct.fields)}
        fields, methods = self._fields(named, depth + 1)
        return msgspec.defstruct(
            struct.name,
            fields,
            namespace=methods,
            rename={name: field.name for name, field in named.items()},
            forbid_unknown_fields=True,
            kw_only=True,
            gc=False,
            **tagging,
        )


class RecordScreen(_Screen):
    def __init__(self, system: TypeSystem) -> None:
        super().__init__(system)
        self._pack = plain_packer()

    def needs_no_reading(self, type: Type, record: Any) -> bool:
        """Whether reading would find no fault, and change nothing but to make floats of ints."""
        try:
            packed, decode = self._pack(record), self._decoder(type)  # it packs no number with a spelling
            return bool(decode and not may_have_markers(packed, is_merged=False) and decode(packed))
        except UNPACKABLE:  # as msgspec's errors are too
            return False

    def _shape(self, type: Type, depth: int, limits: Field = _NO_LIMITS) -> Shape:
        if isinstance(type, Nullable) and isinstance(type.inner, RefTo | AssetIn | TextIn):
            # There "" stands for None.
            limits = _NOT_BLANK if self._system.stored(type.inner) is Scalar.STR else limits
        return super()._shape(Scalar.FLOAT if type is Scalar.FLOAT32 else type, depth, limits)

    def _fields(self, fields: dict[str, Field], depth: int) -> tuple[list[Any], dict[str, Any]]:
        """A record may lack any field. One that has no shape passes only as None."""
        return [
            (name, _or_none(self._shape(field.type, depth)) if field.none is ABSENT else None, None)
            for name, field in fields.items()
        ], {}


class RowScreen(_Screen):
    def __init__(self, system: TypeSystem, completers: Completers) -> None:
        super().__init__(system)
        self._completers = completers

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

    def _fields(self, fields: dict[str, Field], depth: int) -> tuple[list[Any], dict[str, Any]]:
        shapes: list[Any] = []
        steps: dict[str, Step] = {}
        for name, field in fields.items():
            is_exact = field.none is ABSENT and field.pattern is None
            if is_exact and (shape := self._shape(field.type, depth, field)):
                shapes.append((name, shape, self._default(field)))
            else:
                shapes.append((name, Any, ABSENT))
                steps[name] = self._completers.field_step(field)
        path = ("",) * depth  # only its length matters, since no problem is told from here

        def complete(row: Any) -> None:
            problems: list[Diagnostic] = []
            for name, step in steps.items():
                if type(value := getattr(row, name)) not in _PLAINLY_DECODED:
                    refuse_extensions(value)
                setattr(row, name, step(value, path, problems))
            if problems:
                raise ValueError  # msgspec makes a ValidationError of it, and of a TypeError

        return shapes, {"__post_init__": complete} if steps else {}

    def _default(self, field: Field) -> Any:
        fallback = self._system.fallback_of(field)
        if fallback is None or fallback is ABSENT:
            return None if fallback is None else msgspec.NODEFAULT
        problems: list[Diagnostic] = []
        value = self._completers.of_field(field)(ABSENT, problems)
        return msgspec.NODEFAULT if problems else msgspec.Raw(pack(value))


def _or_none(shape: Shape) -> Shape:
    return shape if shape in (None, msgspec.Raw) else shape | None


def _within(shape: Shape, limits: Field, least: float, most: float) -> Shape:
    """For all but a number, the limits are of its length."""
    low = least if limits.min is None else max(limits.min, least)
    high = most if limits.max is None else min(limits.max, most)
    if shape is not float:
        low, high = math.ceil(low), math.floor(high)
    if low > high:
        return None
    bounds: Any = (
        {"ge": low, "le": high} if shape in (int, float) else {"min_length": low, "max_length": high}
    )
    return Annotated[shape, msgspec.Meta(**bounds)]
