"""Rows as YAML that reads the same in versions 1.1 and 1.2. libyaml takes eight times as long to write it."""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from fsmr.export.jsonform import Batch, jsonable, keyed

# Text that starts with a letter is no number or date. All else is quoted.
_BARE = re.compile(r"(?!(?i:y|n|yes|no|true|false|on|off|null|nan|inf|infinity)\Z)[^\W\d_][\w ./-]*(?<! )")
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_FLOATS = {"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}
_LONGEST_KEY = 250  # a longer one needs a `?`, since a reader looks only 1,024 bytes ahead for its colon
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def yaml_rows(batches: Iterable[Batch]) -> Iterator[str]:
    """The pieces of a list that has the `key` and `value` of each row."""
    is_empty = True
    for batch in batches:
        yield _block(keyed(batch), "\n") + "\n"
        is_empty = False
    if is_empty:
        yield "[]\n"


def _block(value: Any, line: str) -> str:
    """`line` starts each line after the first."""
    kind, inner = type(value), line + "  "
    if kind is list or kind is tuple:
        return line.join(["- " + _block(item, inner) for item in value]) or "[]"
    if kind is not dict:
        return _SCALARS[kind](value) if kind in _SCALARS else _block(jsonable(value), line)
    entries = []
    for name, item in value.items():
        key = _key(name) if type(name) is str else _block(name, inner)
        if len(key) > _LONGEST_KEY or type(name) not in _SCALARS:
            key = f"? {key}{line}"
        if spell := _SCALARS.get(type(item)):
            entries.append(f"{key}: {spell(item)}")
        elif not item:
            entries.append(f"{key}: {_block(item, line)}")
        else:  # a list is not indented
            start = line if type(item) in (list, tuple) else inner
            entries.append(f"{key}:{start}{_block(item, start)}")
    return line.join(entries) or "{}"


def _text(text: str) -> str:
    if _BARE.fullmatch(text):
        return text
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", _quoted(text))


def _float(number: float) -> str:
    text = repr(number)
    return text if "." in text else _FLOATS.get(text) or text.replace("e", ".0e")


_key = lru_cache(1024)(_text)
_SCALARS: dict[type, Any] = {
    int: str,
    str: _text,
    float: _float,
    bool: lambda value: "true" if value else "false",
    type(None): lambda _: "null",
    bytes: lambda data: f'!!binary "{b64encode(data).decode()}"',
}
