"""Reads many rows at once that are still as a store holds them."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import ormsgpack
from msgpack import Packer

from fsmr.core.keys import Key, decode_key
from fsmr.core.values import unpack
from fsmr.platform import native

JOINED_BYTES = 256 << 10


def decode_all(keys: tuple[bytes, ...]) -> Iterable[Key]:
    return native.compiled.decode_keys(keys, decode_key) if native.compiled else map(decode_key, keys)


def unpack_all(rows: Sequence[bytes]) -> Iterable[Any]:
    """Small rows are unpacked as one array, which takes half the time of a call for each."""
    if sum(map(len, rows)) > JOINED_BYTES:
        return map(unpack, rows)
    return _items(b"\xdd" + len(rows).to_bytes(4) + b"".join(rows))


def unpack_columns(rows: Sequence[bytes], fields: Sequence[str]) -> Iterable[list[Any]] | None:
    """The values of each field, which spares making a dict of each row.

    None without the C module, or unless each row has just these fields, in this order.
    """
    if not (native.compiled and fields):
        return None
    packer = Packer()
    first, *others = map(packer.pack, fields)
    columns = native.compiled.split_rows(tuple(rows), (packer.pack_map_header(len(fields)) + first, *others))
    return None if columns is NotImplemented else map(_items, columns)


def _items(array: bytes) -> list[Any]:
    try:
        return cast(list[Any], ormsgpack.unpackb(array, option=ormsgpack.OPT_NON_STR_KEYS))
    except ormsgpack.MsgpackDecodeError:  # it takes no extension types, and less depth
        return cast(list[Any], unpack(array))
