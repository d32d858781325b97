"""Finds text in keys and values, in any letter case."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import ormsgpack

from fsmr.desk.model import Mention, Path
from fsmr.store.keys import decode_key, elements_of, encode_if_key
from fsmr.store.reader import AnyTable
from fsmr.store.values import pack, unpack

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")


def search(table: AnyTable, text: str) -> Iterator[Mention]:
    """Text matches any part of a text, and a number only the same number. A field's name is no value."""
    wanted, number = text.casefold(), _number(text)

    def matches(value: Any) -> bool:
        if type(value) is str:
            return wanted in value.casefold()
        return type(value) in (int, float) and value == number

    for encoded, packed in rows_with(table.raw(), text):
        key = decode_key(encoded)
        found = [(path, value) for path, value in _values(unpack(packed), ()) if matches(value)]
        for part in filter(matches, elements_of(key)):
            if not any(value == part for _, value in found):  # or else a field holds the key, and says more
                yield Mention(table.name, key, None, part)
                break
        yield from (Mention(table.name, key, path, value) for path, value in found)


def rows_with(rows: Iterable[tuple[bytes, bytes]], text: str) -> Iterator[tuple[bytes, bytes]]:
    """The encoded keys and packed values of the rows that `search` mentions."""
    wanted, number = text.casefold(), _number(text)
    needles, ascii = _needles(number), wanted.encode() if wanted.isascii() else None

    def may_hold(content: bytes) -> bool:
        is_likely = (
            ascii in content.lower() if ascii else wanted in content.decode(errors="ignore").casefold()
        )
        return is_likely or any(map(content.__contains__, needles))

    for encoded, packed in rows:
        if not may_hold(encoded + packed):  # most rows are passed over without being unpacked
            continue
        waiting = [quick_unpack(packed)]
        if may_hold(encoded):
            waiting += elements_of(decode_key(encoded))
        # A common word brings every row here, so this makes no paths and stops at the first match.
        for value in waiting:
            if (kind := type(value)) is dict:
                waiting += value.values()
            elif kind is list:
                waiting += value
            elif wanted in value.casefold() if kind is str else kind in (int, float) and value == number:
                yield encoded, packed
                break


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
