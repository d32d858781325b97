"""Finds text in keys and values, in any letter case."""

import re
from collections.abc import Iterable, Iterator
from itertools import compress, islice, starmap
from typing import Any

import ormsgpack

from fsmr.desk.model import Mention, Path
from fsmr.store.keys import decode_key, elements_of, encode_if_key
from fsmr.store.reader import AnyTable
from fsmr.store.values import pack, unpack

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")


def search(table: AnyTable, text: str) -> Iterator[Mention]:
    """Text matches any part of a text, and a number only the same number. A field's name is no value."""
    return mentions_in(table.name, table.raw(), text)


def mentions_in(table: str, rows: Iterable[tuple[bytes, bytes]], text: str) -> Iterator[Mention]:
    wanted, number = text.casefold(), _number(text)

    def matches(value: Any) -> bool:
        if type(value) is str:
            return wanted in value.casefold()
        return type(value) in (int, float) and value == number

    for encoded, packed in rows_with(rows, text):
        key = decode_key(encoded)
        found = [(path, value) for path, value in _values(unpack(packed), ()) if matches(value)]
        for part in filter(matches, elements_of(key)):
            if not any(value == part for _, value in found):  # or else a field holds the key, and says more
                yield Mention(table, key, None, part)
                break
        yield from (Mention(table, key, path, value) for path, value in found)


def rows_with(rows: Iterable[tuple[bytes, bytes]], text: str) -> Iterator[tuple[bytes, bytes]]:
    """The encoded keys and packed values of the rows that `search` mentions."""
    wanted, number = text.casefold(), _number(text)
    needles, ascii = _needles(number), wanted.encode() if wanted.isascii() else None
    is_word = number is None and ascii is not None

    def may_hold(content: bytes) -> bool:
        is_likely = (
            ascii in content.lower() if ascii else wanted in content.decode(errors="ignore").casefold()
        )
        return is_likely or (bool(needles) and any(map(content.__contains__, needles)))

    def holds(encoded: bytes, packed: bytes) -> bool:
        # A common word, or a field's name, brings every row here: 451,059 of them must take under 2 s.
        waiting = [quick_unpack(packed)]
        if not (is_word and ascii) or ascii in encoded.lower():
            waiting += elements_of(decode_key(encoded))
        for value in waiting:
            if (kind := type(value)) is float or kind is int:
                if number is not None and value == number:
                    return True
            elif kind is dict:
                waiting += value.values()
            elif kind is list:
                waiting += value
            elif kind is str and wanted in value.casefold():
                return True
        return False

    rows = iter(rows)
    while batch := list(islice(rows, 1000)):
        # Most rows are passed over without being unpacked, unless a sample says that few would be.
        if not (is_word and sum(may_hold(key + packed) for key, packed in batch[::100]) > 5):
            batch = [row for row in batch if may_hold(row[0] + row[1])]
        yield from compress(batch, starmap(holds, batch))


def quick_unpack(packed: bytes) -> Any:
    """Twice as fast as `unpack`, which is left with rows that are nested very deeply."""
    try:
        return ormsgpack.unpackb(packed, option=ormsgpack.OPT_NON_STR_KEYS)
    except ormsgpack.MsgpackDecodeError:
        return unpack(packed)


def _number(text: str) -> float | None:
    return None if not _NUMBER.fullmatch(text) else float(text) if "." in text else int(text)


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
    whole = encode_if_key(int(number)) if number == int(number) else b""
    return [pack(float(number)), *([whole, pack(int(number))] if whole else [])]
