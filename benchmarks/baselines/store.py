"""Writes tables in fsmr's format with lmdb and msgpack alone."""

from collections.abc import Mapping
from operator import itemgetter

import lmdb

Row = tuple[bytes, bytes]


def int_key(number: int) -> bytes:
    """The tuple encoding of a number that is not negative."""
    size = (number.bit_length() + 7) >> 3
    return ((0x14 + size) << 8 * size | number).to_bytes(size + 1)


def text_key(utf8: bytes) -> bytes:
    return b"\x02" + utf8.replace(b"\0", b"\0\xff") + b"\0"


def write_tables(output: str, tables: Mapping[str, list[Row]]) -> None:
    """Sort each table and append it, all in one durable commit."""
    env = lmdb.open(output, map_size=1 << 40, max_dbs=len(tables), lib_version=0)
    with env, env.begin(write=True) as txn:
        for name, rows in tables.items():
            rows.sort(key=itemgetter(0))
            table = env.open_db(name.encode(), txn=txn)
            txn.drop(table, delete=False)
            given, added = txn.cursor(table).putmulti(rows, append=True)
            if added != given:
                raise ValueError(f"{name} has duplicate keys")
