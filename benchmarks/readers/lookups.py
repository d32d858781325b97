"""Times Python's two readers for the suite `lookups`: python lookups.py generated|fsmr.open PACK"""

import sys
from collections.abc import Callable
from importlib import import_module
from random import Random
from time import process_time
from typing import Any

KEYS = 20_000


def by_attribute(table: Any, keys: list[Any]) -> int:
    total = 0
    for key in keys:
        total += table[key].power
    return total


def by_name(table: Any, keys: list[Any]) -> int:
    total = 0
    for key in keys:
        total += table[key]["power"]
    return total


def entry_by_attribute(table: Any, keys: list[Any]) -> int:
    total = 0
    for key, entry in keys:
        total += table[key].stats[entry]
    return total


def entry_by_name(table: Any, keys: list[Any]) -> int:
    total = 0
    for key, entry in keys:
        total += table[key]["stats"][entry]
    return total


def in_dictionary(table: Any, keys: list[Any]) -> int:
    total = 0
    for key in keys:
        total += table[key]
    return total


def nanoseconds(loop: Callable[[Any, list[Any]], int], table: Any, keys: list[Any], total: int) -> float:
    passes = []
    for _ in range(7):
        start = process_time()
        found = loop(table, keys)
        passes.append(process_time() - start)
        assert found == total
    return 1e9 * min(passes) / len(keys)


def main(reader: str, path: str) -> None:
    if reader == "generated":
        opened, row, entry = import_module("tables").Tables.open(path), by_attribute, entry_by_attribute
        by_id, by_text, heroes = opened.by_id, opened.by_text, opened.heroes
    else:
        opened, row, entry = import_module("fsmr").open(path), by_name, entry_by_name
        by_id, by_text, heroes = opened["by_id"], opened["by_text"], opened["heroes"]
    random = Random(1)
    for table in (by_id, by_text):
        plain, keys = {key: row(table, [key]) for key in table}, random.choices(list(table), k=KEYS)
        total = in_dictionary(plain, keys)
        print(nanoseconds(row, table, keys, total), nanoseconds(in_dictionary, plain, keys, total))
    pairs = [(key, random.randrange(100)) for key in random.choices(list(heroes), k=KEYS)]
    entries = [(key, f"stat_{number}") for key, number in pairs]
    print(nanoseconds(entry, heroes, entries, sum(map(sum, pairs))))


if __name__ == "__main__":
    main(*sys.argv[1:])
