"""The formats of `fsmr dump`."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from typing import Any

from fsmr.core.keys import Element, Key, elements_of
from fsmr.export.csv_table import csv_lines
from fsmr.export.jsonform import json_lines, json_rows, to_json
from fsmr.export.selection import RawRows, Selection
from fsmr.export.yamlform import yaml_rows


def dumped(table: RawRows, format: str) -> Iterator[bytes]:
    """The output, piece by piece."""
    pieces: Iterable[str]
    rows = Selection(table)
    match format:
        case "text":
            return chain.from_iterable(_text(key, value) for key, value in rows.rows())
        case "json":
            pieces = chain(json_rows(rows.batches()), ["\n"])
        case "yaml":
            pieces = yaml_rows(rows.batches())
        case "csv":
            pieces = csv_lines(rows)
        case _:
            pieces = json_lines(rows.batches())
    return map(str.encode, pieces)


def _text(key: Key, value: Any) -> Iterable[bytes]:
    items = value if type(value) is list and value else [value]
    lines = [line for item in items if (line := _tool_line(key, item))]
    if len(lines) < len(items):
        return [b"%s\t%s\n" % (_words(key), to_json(value).encode())]
    return chain.from_iterable(repeat(line, times) for line, times in lines)


def _tool_line(key: Key, value: Any) -> tuple[bytes, int] | None:
    """The line that `uniq -c`, `grep` or `sort` would print for this value, and how many times."""
    if type(value) is int:
        return b"%7d %s\n" % (value, _words(key)), 1
    if type(value) is str:
        return _word(value) + b"\n", 1
    if type(value) is dict and len(value) == 2 and type(value.get("line")) in (str, bytes, int):
        if type(value.get("count")) is int:
            return b"%7d %s\n" % (value["count"], _word(value["line"])), 1
        if type(value.get("repeat")) is int:
            return _word(value["line"]) + b"\n", value["repeat"]
    return None


def _words(key: Key) -> bytes:
    return b" ".join(map(_word, elements_of(key)))


def _word(element: Element) -> bytes:
    return element if isinstance(element, bytes) else str(element).encode()
