"""What may be written as a value of some type, for an editor's completions and the site's pickers."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from fsmr.config.model import Config
from fsmr.core.keys import Key, elements_of, encode_key
from fsmr.core.unpacking import decode_keys, quick_unpack
from fsmr.sources import disk
from fsmr.types.model import AssetIn, Enumeration, Flags, RefTo, Scalar, TextIn, Type, Union, required
from fsmr.types.system import type_system
from fsmr.workspace.columns import ShownTables, name_of
from fsmr.workspace.search import folded

_BYTES_SEARCHED_BY_NAME = 4 << 20  # names are inside the rows, so in a larger table only keys are searched


class Choice(NamedTuple):
    label: str  # as a cell has it
    detail: str = ""  # a row's name, a text, or a member's doc
    value: Any = None  # as a row has it


def choices(config: Config, shown: ShownTables | None, type: Type, typed: str = "") -> Iterator[Choice]:
    """Those whose label or name has what is typed, the likeliest first. They may be very many.

    For a union, its variants. Without tables, a reference has none.
    """
    type = required(type)
    if isinstance(type, RefTo | TextIn):
        tables = type.tables if isinstance(type, RefTo) else (type.table,)
        return chain.from_iterable(rows_like(shown, each, typed) for each in tables) if shown else iter(())
    found: list[Choice] = []
    if isinstance(type, AssetIn):
        found = [Choice(path, "", path) for path in _files_below(config.assets[type.root])]
    elif type is Scalar.BOOL:
        found = [Choice("true", "", True), Choice("false", "", False)]
    elif isinstance(declared := type_system(config).declared(type), Enumeration | Flags):
        found = [Choice(each.name, each.doc or "", each.name) for each in declared.members]
    elif isinstance(declared, Union):
        structs = type_system(config).declarations
        found = [Choice(name, structs[each].doc or each, name) for name, each in declared.variants.items()]
    return (found[place] for place in _matching([folded(each.label) for each in found], typed))


def rows_like(shown: ShownTables, table: str, typed: str) -> Iterator[Choice]:
    """By key, and then by name. Of a string table, each text once, in the first language."""
    if table not in shown.tables:
        return
    rows, declared = shown.tables[table], shown.type_of(table)
    encoded, is_strings = shown.keys(table), bool(declared and declared.languages)
    start = encode_key(declared.languages[0]) if declared and is_strings else b""

    def listed() -> tuple[list[Key], list[str]]:
        keys = [elements_of(each)[-1] if is_strings else each for each in decode_keys(tuple(encoded))]
        return keys, [folded(label_of(each)) for each in keys]

    def by_name() -> Iterator[int]:
        if typed and rows.size <= _BYTES_SEARCHED_BY_NAME:
            yield from _matching(list(map(folded, shown.names(table))), typed)

    keys, labels = shown.kept(table, "labels", listed)
    seen = set()
    for place in chain(_matching(labels, typed), by_name()):
        if place not in seen and encoded[place].startswith(start):
            seen.add(place)
            name = name_of(quick_unpack(rows.raw_value(encoded[place]) or b""))
            key = keys[place]
            yield Choice(label_of(key), name, list(key) if isinstance(key, tuple) else key)


def label_of(key: Key) -> str:
    return key if isinstance(key, str) else ":".join(map(str, elements_of(key)))


def first(found: Iterator[Choice], count: int) -> tuple[list[Choice], bool]:
    """And whether there are more."""
    some = list(islice(found, count + 1))
    return some[:count], len(some) > count


def _matching(labels: Sequence[str], typed: str) -> Iterator[int]:
    """The places of those that start so, and then of those that have it further in."""
    wanted = folded(typed)
    yield from (place for place, label in enumerate(labels) if label.startswith(wanted))
    yield from (place for place, label in enumerate(labels) if label.find(wanted) > 0)


def _files_below(folder: str, start: str = "", above: frozenset[str] = frozenset()) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in above:  # a link that leads in a circle
        return
    try:
        entries = sorted(disk.entries(folder), key=lambda each: each.name)
    except OSError:
        return
    for entry in (each for each in entries if not each.name.startswith(".")):
        if entry.is_dir():
            yield from _files_below(entry.path, f"{start}{entry.name}/", above | {real})
        else:
            yield start + entry.name
