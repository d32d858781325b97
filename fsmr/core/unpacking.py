"""Decodes many of a table's rows at once. It is apart from `values`, since a game need not import this."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, TypedDict, cast

import ormsgpack
from msgpack import Packer

from fsmr.core.keys import Key, decode_key
from fsmr.core.values import UNPACKABLE, unpack
from fsmr.platform import native

RawRow = tuple[bytes, bytes]  # an encoded key and a packed value


def batches(rows: Iterable[RawRow], size: int = 256) -> Iterator[list[RawRow]]:
    """By default, few enough to stay in the processor's cache."""
    rest = iter(rows)
    return iter(lambda: list(islice(rest, size)), [])


def decode_keys(keys: tuple[bytes, ...]) -> Iterable[Key]:
    return native.compiled.decode_keys(keys, decode_key) if native.compiled else map(decode_key, keys)


def quick_unpack(packed: bytes) -> Any:
    """Twice as fast as `unpack`, which is left with extension types and deep nesting."""
    try:
        return ormsgpack.unpackb(packed, option=ormsgpack.OPT_NON_STR_KEYS)
    except ormsgpack.MsgpackDecodeError:
        return unpack(packed)


def unpack_rows(rows: Sequence[bytes], fields: Collection[str] | None = None) -> list[Any]:
    """As `unpack` for each, but it may lack all but these fields. Skipping takes a tenth of the time."""
    if fields is not None and is_worth_msgspec(rows):
        with suppress(*UNPACKABLE):  # as when a row is no mapping
            refuse_extensions(found := list(map(_decoder(frozenset(fields)), rows)))
            return found
    with suppress(ormsgpack.MsgpackDecodeError):  # One array takes half the time of a call for each row.
        return cast(list[Any], ormsgpack.unpackb(packed_array(rows), option=ormsgpack.OPT_NON_STR_KEYS))
    return list(map(unpack, rows))


def packed_array(rows: Sequence[bytes]) -> bytes:
    return b"".join([b"\xdd", len(rows).to_bytes(4), *rows])


def packed_fields(rows: Sequence[bytes], fields: Collection[Any] | None = None) -> dict[Any, bytes]:
    """Each field's values as one packed array, which spares making a dict of each row.

    Empty without the C module, or unless each row has just these fields, or else the first's, in that order.
    """
    if native.compiled and fields is None and type(first := quick_unpack(rows[0])) is dict:
        fields = first
    if not (native.compiled and fields):
        return {}
    packer = Packer()
    labels = list(map(packer.pack, fields))
    labels[0] = packer.pack_map_header(len(fields)) + labels[0]
    arrays = native.compiled.split_rows(tuple(rows), tuple(labels))
    return {} if arrays is NotImplemented else dict(zip(fields, arrays, strict=True))


def is_worth_msgspec(rows: Sequence[bytes]) -> bool:
    """Whether it is imported, or would win back the time that this takes."""
    return "msgspec" in sys.modules or sum(map(len, rows)) + 40 * len(rows) > 200_000


def refuse_extensions(decoded: Any) -> None:
    """Raises TypeError if msgspec has met one. It has its own classes for them, and rounds a timestamp."""
    ormsgpack.packb(decoded, option=ormsgpack.OPT_NON_STR_KEYS | ormsgpack.OPT_PASSTHROUGH_DATETIME)


@cache
def _decoder(fields: frozenset[str]) -> Callable[[bytes], Any]:
    import msgspec

    some = TypedDict("some", dict.fromkeys(fields, Any), total=False)  # type: ignore[misc]
    return msgspec.msgpack.Decoder(some).decode
