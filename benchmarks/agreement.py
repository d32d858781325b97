"""Compares tables row by row, read with lmdb and msgpack alone. Any difference is a Failure."""

from collections.abc import Callable, Generator, Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import lmdb
import msgpack

from benchmarks.baselines.store import Row
from benchmarks.process import Failure

Comparison = Callable[[Any, Any], bool]  # of a value and the one that is expected


def open_store(store: Path) -> lmdb.Environment:
    return lmdb.open(str(store), readonly=True, max_dbs=256, map_size=1 << 40)


def unpack(value: bytes) -> Any:
    return msgpack.unpackb(value, strict_map_key=False)


def table_names(store: Path) -> list[str]:
    with open_store(store) as env, env.begin() as txn:
        return [name.decode() for name, _ in txn.cursor() if not name.startswith(b".fsmr")]


def rows_of(store: Path, table: str) -> Generator[Row, None, None]:
    with open_store(store) as env, env.begin(db=env.open_db(table.encode(), create=False)) as txn:
        yield from txn.cursor()


def same(got: Any, expected: Any, excuse: Comparison | None = None) -> bool:
    """Stricter than ==, for which 1, 1.0 and True are all alike."""
    if isinstance(got, dict) and isinstance(expected, dict):
        return same(list(got.items()), list(expected.items()), excuse)
    if isinstance(got, list | tuple) and isinstance(expected, list | tuple):
        pairs = zip(got, expected, strict=True)
        return len(got) == len(expected) and all(same(one, other, excuse) for one, other in pairs)
    return (type(got) is type(expected) and got == expected) or bool(excuse and excuse(got, expected))


def same_but_typed(got: Any, expected: Any) -> bool:
    """A type puts fields in its own order, fills in those that were left out, and makes floats of ints."""
    if isinstance(got, dict) and isinstance(expected, dict):
        return all(same_but_typed(got.get(name), expected.get(name)) for name in got | expected)
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(same_but_typed, got, expected))
    return got == expected or (expected is None and got in ([], {}))


def check_table(store: Path, table: str, expected: Iterable[Row], agree: Comparison = same) -> int:
    """Returns the number of rows. Both sides stream, so a table may be larger than memory."""
    if table not in table_names(store):
        raise Failure(f"{store} has no table {table}")
    count, rows = 0, rows_of(store, table)
    try:
        for got, want in zip_longest(rows, expected):
            count += 1
            if got != want and not (
                got and want and got[0] == want[0] and agree(unpack(got[1]), unpack(want[1]))
            ):
                shown = [row and (row[0], unpack(row[1])) for row in (got, want)]
                raise Failure(f"{store}: row {count} of {table} is {shown[0]!s:.500}, not {shown[1]!s:.500}")
    finally:
        rows.close()  # A process may have a store open only once.
    return count


def check_store(store: Path, reference: Path, agree: Comparison = same) -> dict[str, int]:
    """Every table of `reference` must be in `store`. Returns the number of rows in each."""
    names = table_names(reference)
    return {name: check_table(store, name, rows_of(reference, name), agree) for name in names}
