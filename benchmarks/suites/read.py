"""`table[key]` on the celestials, against `txn.get` and `unpackb`."""

import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

from msgpack import unpackb

import fsmr
from benchmarks.agreement import open_store, rows_of, unpack
from benchmarks.baselines.store import int_key
from benchmarks.bench import Bench
from benchmarks.configs import CELESTIALS
from benchmarks.process import Failure
from benchmarks.results import Results
from benchmarks.sides import fsmr_build


def time_table(table: Any, keys: list[int]) -> float:
    start = time.perf_counter()
    for key in keys:
        table[key]
    return time.perf_counter() - start


def newest(store: Path, keys: list[int]) -> float:
    with fsmr.open(store) as tables:
        return time_table(tables["celestials"], keys)


def snapshot(store: Path, keys: list[int]) -> float:
    with fsmr.open(store) as tables, tables.snapshot() as one_build:
        return time_table(one_build["celestials"], keys)


def raw(store: Path, keys: list[int]) -> float:
    """The least that a read can cost: the transaction is open and the keys are encoded already."""
    encoded = [int_key(key) for key in keys]
    with open_store(store) as env, env.begin(db=env.open_db(b"celestials", create=False)) as txn:
        start = time.perf_counter()
        for key in encoded:
            unpackb(txn.get(key), strict_map_key=False)
        return time.perf_counter() - start


def raw_newest(store: Path, keys: list[int]) -> float:
    """The work that `table[key]` does: encode the key, and read it from the newest build."""
    with open_store(store) as env:
        table = env.open_db(b"celestials", create=False)
        start = time.perf_counter()
        for key in keys:
            with env.begin(table) as txn:
                unpackb(txn.get(int_key(key)), strict_map_key=False)
        return time.perf_counter() - start


READERS: dict[str, Callable[[Path, list[int]], float]] = {
    "table[key]": newest,
    "table[key] in a snapshot": snapshot,
    "raw": raw,
    "raw, a transaction for each key": raw_newest,
}


def run(bench: Bench, folder: Path, results: Results) -> None:
    (build := fsmr_build(folder / "fsmr", bench.universe, CELESTIALS)).run()
    rows = {int.from_bytes(key[1:]): value for key, value in rows_of(build.output, "celestials")}
    with fsmr.open(build.output) as tables:
        table = tables["celestials"]
        if wrong := [key for key, value in rows.items() if table[key] != unpack(value)]:
            raise Failure(f"table[{wrong[0]}] is not what txn.get holds")
    results.add_agreement("table[key] and raw", {"celestials": len(rows)})

    keys = Random(1).choices(list(rows), k=bench.scaled(200_000))
    turns = [{name: read(build.output, keys) for name, read in READERS.items()} for _ in range(bench.rounds)]
    seconds = {name: median(turn[name] for turn in turns) for name in READERS}
    for name in READERS:
        results.add_figure(f"{name}, microseconds", 1e6 * seconds[name] / len(keys))
    for top, bottom in (
        ("table[key]", "raw"),
        ("table[key] in a snapshot", "raw"),
        ("table[key]", "raw, a transaction for each key"),
    ):
        results.add_figure(f"{top} / {bottom}", seconds[top] / seconds[bottom])
