"""The one way in which keys and values are written as JSON. docs/reference/exports.md describes it."""

import json
import sys
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

from msgpack import ExtType, Timestamp

from fsmr.core.keys import Key

_PLAIN = frozenset({str, int, bool, type(None)})
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_encode_tight = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_encode_finite = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False).encode
_BETWEEN = "\ud800"  # no table holds half a character

Batch = tuple[Sequence[Key], Sequence[Any]]  # the keys of one or more rows, and their values


def allow_deep_values() -> None:
    """msgpack nests 1,024 deep, and walking a value takes a few frames for each level."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 8000))


def to_json(value: Any) -> str:
    return _encode(jsonable(value))


def to_tight_json(value: Any) -> str:
    return _encode_tight(jsonable(value))


def jsonable(value: Any) -> Any:
    """A copy in which whatever JSON lacks has become an object with one `$` field."""
    kind = type(value)
    if kind is dict:
        if not _has_json_names(value):
            return {"$map": jsonable(list(value.items()))}
        return {name: item if type(item) in _PLAIN else jsonable(item) for name, item in value.items()}
    if kind is list or kind is tuple:
        return [item if type(item) in _PLAIN else jsonable(item) for item in value]
    if kind is float:
        return value if isfinite(value) else {"$float": _encode(value)}
    if kind is bytes:
        return {"$bytes": b64encode(value).decode()}
    if kind is Timestamp:
        return {"$ext": [-1, b64encode(value.to_bytes()).decode()]}
    if kind is ExtType:
        return {"$ext": [value.code, b64encode(value.data).decode()]}
    return value


def _has_json_names(mapping: dict[Any, Any]) -> bool:
    """Whether every key can be written as text without becoming another of the keys."""
    for name in mapping:
        if type(name) is not str and (type(name) is not int or str(name) in mapping):
            return False
    return True


def each_to_json(values: Sequence[Any]) -> list[str]:
    """As `to_json` for each. Where JSON lacks nothing of them, one call for all takes a third of the time."""
    import ormsgpack

    with suppress(TypeError, ValueError):
        ormsgpack.packb(values)  # refuses a key that is not text, which `json` would turn into text
        spaced = [_BETWEEN] * (2 * len(values) - 1)
        spaced[::2] = values
        return _encode_finite(spaced)[1:-1].split(f', "{_BETWEEN}", ') if values else []
    return list(map(to_json, values))


def json_lines(batches: Iterable[Batch]) -> Iterator[str]:
    return ("\n".join(each_to_json(keyed(batch))) + "\n" for batch in batches)


def json_rows(batches: Iterable[Batch]) -> Iterator[str]:
    return _array(",\n".join(each_to_json(keyed(batch))) for batch in batches)


def json_array(items: Iterable[Any]) -> Iterator[str]:
    """The pieces of an array with an item on each line."""
    return _array(map(to_json, items))


def keyed(batch: Batch) -> list[dict[str, Any]]:
    return [{"key": key, "value": value} for key, value in zip(*batch, strict=True)]


def _array(pieces: Iterable[str]) -> Iterator[str]:
    before = "[\n"
    for piece in pieces:
        yield before + piece
        before = ",\n"
    yield "\n]" if before == ",\n" else "[]"
