"""Length-prefixed msgpack frames, and the packing of fsmr's named tuples and enums into them."""

from collections.abc import Mapping
from enum import Enum, EnumType
from typing import IO, Any

import msgpack

from fsmr import report, tasks
from fsmr.config import model
from fsmr.core import diagnostics
from fsmr.core.suggest import Suggestion

_TAG = b"\0type"
_TYPES: dict[str, Any] = {
    name: value
    for module in (diagnostics, model, report, tasks)
    for name, value in vars(module).items()
    if hasattr(value, "_fields") or isinstance(value, EnumType)
}
# Diagnostics are hashed, so the path that ends one must not come back as a list.
_TYPES["Diagnostic"] = lambda *parts: diagnostics.Diagnostic._make((*parts[:-1], tuple(parts[-1])))
_TYPES["Suggestion"] = Suggestion


def encode(message: object) -> bytes:
    packed: bytes = msgpack.packb(
        message, strict_types=True, default=_flatten, unicode_errors="surrogatepass"
    )
    return packed


def decode(packed: bytes) -> Any:
    """Named tuples and enums come back as themselves, and plain tuples as lists."""
    return msgpack.unpackb(packed, strict_map_key=False, object_hook=_revive, unicode_errors="surrogatepass")


def _flatten(value: Any) -> object:
    if hasattr(value, "_fields"):
        return {_TAG: [type(value).__name__, *value]}
    if isinstance(value, Suggestion):
        return {_TAG: ["Suggestion", *value.__getnewargs__()]}
    if isinstance(value, Enum) and _TYPES.get(type(value).__name__) is type(value):
        return {_TAG: [type(value).__name__, value.value]}
    if isinstance(value, int):  # an IntEnum
        return int(value)
    if isinstance(value, tuple):
        return list(value)
    return dict(value) if isinstance(value, Mapping) else str(value)


def _revive(mapping: dict[Any, Any]) -> object:
    fields = mapping.get(_TAG)
    return mapping if fields is None else _TYPES[fields[0]](*fields[1:])


def write_frame(stream: IO[bytes], payload: bytes) -> None:
    stream.write(len(payload).to_bytes(4))
    stream.write(payload)
    stream.flush()


def read_frame(stream: IO[bytes]) -> bytes | None:
    """The next payload, or None if the stream ends before it does."""
    header = stream.read(4)
    size = int.from_bytes(header)
    payload = stream.read(size)
    return payload if len(header) == 4 and len(payload) == size else None
