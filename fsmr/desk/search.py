"""Finds text in keys and values, in any letter case."""

import re
from collections.abc import Iterator
from typing import Any

from fsmr.desk.model import Mention, Path
from fsmr.store.keys import decode_key, elements_of, encode_if_key
from fsmr.store.reader import Table
from fsmr.store.values import pack, unpack

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")


def search(table: Table, text: str) -> Iterator[Mention]:
    """Text matches any part of a text, and a number only the same number. A field's name is no value."""
    wanted = text.casefold()
    number = None if not _NUMBER.fullmatch(text) else float(text) if "." in text else int(text)

    def matches(value: Any) -> bool:
        return (
            wanted in value.casefold()
            if type(value) is str
            else type(value) in (int, float) and value == number
        )

    needles, ascii = _needles(number), wanted.encode() if wanted.isascii() else None
    for encoded, packed in table.raw():
        # Most rows are passed over without being unpacked.
        both = encoded + packed
        is_likely = ascii in both.lower() if ascii else wanted in both.decode(errors="ignore").casefold()
        if not is_likely and not any(map(both.__contains__, needles)):
            continue
        key = decode_key(encoded)
        found = [(path, value) for path, value in _values(unpack(packed), ()) if matches(value)]
        for part in filter(matches, elements_of(key)):
            if not any(value == part for _, value in found):  # or else a field holds the key, and says more
                yield Mention(table.name, key, None, part)
                break
        yield from (Mention(table.name, key, path, value) for path, value in found)


def _values(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(item, (*path, step))
    else:
        yield path, value


def _needles(number: float | None) -> list[bytes]:
    """The bytes that this number has in a key or a row."""
    if number is None:
        return []
    forms = [number, float(number), *([int(number)] if number == int(number) else [])]
    fitting = [each for each in forms if isinstance(each, float) or -(1 << 63) <= each < 1 << 64]
    return list({*map(pack, fitting), *filter(None, map(encode_if_key, fitting))})
