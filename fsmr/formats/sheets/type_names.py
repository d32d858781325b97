"""Lowers the names in a `type_row` and in `columns` to the type language, without importing it."""

import re
from collections.abc import Collection

_LONGEST_NAME = 100
_SPELLINGS = {
    "int": "integer",
    "int8": "sbyte",
    "int16": "short",
    "int32": "",
    "int64": "long",
    "uint8": "byte",
    "uint16": "ushort",
    "uint32": "uint",
    "uint64": "ulong",
    "float": "double number float64",
    "float32": "",
    "bool": "boolean",
    "str": "string text",
    "bytes": "",
    "date": "datetime",
    "json": "",
    "any": "",
}
_NAMES = {each: name for name, others in _SPELLINGS.items() for each in (name, *others.split())}
_NAMES |= dict.fromkeys(("list", "array"), "texts")
_LIST = re.compile(r"(.+)\[\]|\[\](.+)|(?:list|array)(?:,(.+)|<(.+)>|\[(.+)\])")
_MAP = re.compile(r"(?:map|dict|dictionary)(?:,(\w+),(.+)|<(\w+),(.+)>|\[(\w+)\](.+))")


def type_in_row(name: str) -> str | None:
    """Such as "list<int64>" for "long[]". None if it is no built-in type."""
    if len(name) > _LONGEST_NAME:
        return None
    name = "".join(name.casefold().split())
    name, mark = name.removesuffix("?"), "?" * name.endswith("?")
    if match := _MAP.fullmatch(name):
        key, value = map(type_in_row, filter(None, match.groups()))
        return key and value and f"map<{key}, {value}>{mark}"
    if match := _LIST.fullmatch(name):
        item = type_in_row(next(filter(None, match.groups())))
        return item and f"list<{item}>{mark}"
    return _NAMES[name] + mark if name in _NAMES else None


def spelt_as_in(type: str, row: Collection[str]) -> str:
    """A type's name as a `type_row` already spells it, if it has that type."""
    known = type_in_row(type)
    return next((name for name in row if known and type_in_row(name) == known), type)


def type_in_option(name: str) -> str:
    return "bigint" if name == "int" else _NAMES[name]


def is_type_name(text: str) -> bool:
    return text.startswith(("ref<", "asset<", "text<", "list<", "map<")) or type_in_row(text) is not None
