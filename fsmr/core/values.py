"""Values as tables hold them: plain msgpack, in which a float32 has no more digits than it needs."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from struct import Struct
from typing import Any

import msgpack

from fsmr.core.fields import part_at

# What packing raises for a value that msgpack cannot hold.
UNPACKABLE = (TypeError, ValueError, OverflowError)
_FLOAT32 = Struct("<f")


class BadValue(ValueError):
    """The message completes "the value ... "."""


class _Skip:
    def __repr__(self) -> str:
        return "fsmr.SKIP"


SKIP: Any = _Skip()
"""A reducer returns this to give its key no row."""


unpack: Callable[[bytes], Any] = partial(msgpack.unpackb, strict_map_key=False)


def plain_packer() -> Callable[[Any], bytes]:
    """A fast packer that takes exact dicts, lists and scalars only. It is not for several threads."""
    return msgpack.Packer(strict_types=True).pack  # type: ignore[no-any-return]


def pack(value: Any) -> bytes:
    """Pack any value that a table may hold."""
    try:
        packed: bytes = msgpack.packb(value, default=_as_text)
    except BadValue:
        raise
    except UnicodeEncodeError:
        raise BadValue("holds text that is not valid Unicode") from None
    except UNPACKABLE:
        raise BadValue("is nested too deeply, or contains itself") from None
    try:
        unpack(packed)
    except TypeError:  # packed as an array, the tuple would make the row unreadable
        raise BadValue("has a tuple as the key of a mapping") from None
    return packed


def _as_text(value: object) -> str:
    import datetime

    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, int):
        raise BadValue("holds an int that does not fit in 64 bits")
    raise BadValue(
        f"holds a {type(value).__name__}; values are made of dicts, lists, text, bytes, numbers, "
        "booleans, dates and None"
    )


def packed_at(row: Any, at: Sequence[Any]) -> bytes | None:
    """The value at a path, if it is one that could be recognised in a file."""
    part = part_at(row, at, missing={})
    is_short = not isinstance(part, dict) and (not isinstance(part, list) or (at and len(part) < 9))
    return pack(part) if is_short else None


def as_float32(number: float) -> float:
    """0.1 stays 0.1, and 0.123456789 becomes 0.12345679, which has the same bits. Raises OverflowError."""
    return float32_of(_FLOAT32.pack(number))


@lru_cache(maxsize=4096)  # game data repeats its numbers
def float32_of(bits: bytes) -> float:
    exact = _FLOAT32.unpack(bits)
    # Six digits survive a float32, so fewer need no try of their own. Nine tell any two apart.
    for digits in ("%.6g", "%.7g", "%.8g"):
        if _FLOAT32.pack(short := float(digits % exact)) == bits:
            return short
    return float(f"{exact[0]:.9g}")
