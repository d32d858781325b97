"""The formats of `fsmr dump`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from msgpack import ExtType, Timestamp

from fsmr.core.keys import Element, Key, elements_of
from fsmr.export.csv_table import csv_lines
from fsmr.export.jsonform import json_lines, json_rows, jsonable, to_json
from fsmr.export.selection import RawRows, Selection


def dumped(table: RawRows, format: str) -> Iterator[bytes]:
    """The output, piece by piece."""
    pieces: Iterable[str]
    rows = Selection(table).rows()
    match format:
        case "text":
            return chain.from_iterable(_text(key, value) for key, value in rows)
        case "json":
            pieces = chain(json_rows(rows), ["\n"])
        case "yaml":
            pieces = _yaml(rows)
        case "csv":
            pieces = csv_lines(Selection(table))
        case _:
            pieces = json_lines(rows)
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


def _yaml(rows: Iterator[tuple[Key, Any]]) -> Iterator[str]:
    import yaml

    class Dumper(yaml.CSafeDumper):
        """Also quotes the text that only YAML 1.2 takes for a number, such as 1e3, 09 and 0o7."""

    number = re.compile(r"(0o[0-7]+|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)\Z")
    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", number, list("-+.0123456789"))
    for kind in (ExtType, Timestamp):
        Dumper.add_representer(kind, lambda dumper, value: dumper.represent_dict(jsonable(value)))
    first = list(islice(rows, 1))
    if not first:
        yield "[]\n"
    for key, value in chain(first, rows):
        yield yaml.dump([{"key": key, "value": value}], Dumper=Dumper, sort_keys=False, allow_unicode=True)
