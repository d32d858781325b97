"""Reads many rows at once that are still as a store holds them."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgpack import Packer

from fsmr.core.keys import Key, decode_key
from fsmr.core.values import unpack, unpack_array
from fsmr.platform import native


def decode_all(keys: tuple[bytes, ...]) -> Iterable[Key]:
    return native.compiled.decode_keys(keys, decode_key) if native.compiled else map(decode_key, keys)


def unpack_columns(rows: Sequence[bytes], fields: Sequence[str]) -> Iterable[list[Any]] | None:
    """The values of each field, which spares making a dict of each row.

    None without the C module, or unless each row has just these fields, in this order.
    """
    if not (native.compiled and fields):
        return None
    packer = Packer()
    first, *others = map(packer.pack, fields)
    columns = native.compiled.split_rows(tuple(rows), (packer.pack_map_header(len(fields)) + first, *others))
    return None if columns is NotImplemented else (unpack_array(each) or unpack(each) for each in columns)
