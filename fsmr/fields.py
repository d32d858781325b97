"""Dotted field names, such as "recipe.*.item", where * is each item of a list or value of a mapping."""

import re
from collections.abc import Iterator
from typing import Any

Found = Iterator[tuple[tuple[Any, ...], Any]]
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,19}")


def values_at(value: Any, field: str) -> Found:
    """Each place that the field names, with its value. A part of the way that is absent names none."""
    return _follow(value, field.split("."), ())


def steps(value: Any, name: str) -> list[Any]:
    """The keys or indexes of `value` that one part of a field names. "3" also names the number 3."""
    if not isinstance(value, dict | list):
        return []
    keys = value if isinstance(value, dict) else range(len(value))
    if name == "*":
        return list(keys)
    found = [name] if isinstance(value, dict) and name in value else []
    return [*found, int(name)] if _NUMBER.fullmatch(name) and int(name) in keys else [*found]


def _follow(value: Any, names: list[str], place: tuple[Any, ...]) -> Found:
    if len(place) == len(names):
        yield place, value
        return
    for step in steps(value, names[len(place)]):
        yield from _follow(value[step], names, (*place, step))
