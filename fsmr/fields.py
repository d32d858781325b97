"""Dotted field names, such as "recipe.*.item", where * is each item of a list or value of a mapping."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

Found = Iterator[tuple[tuple[Any, ...], Any]]
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,19}")


def values_at(value: Any, field: str) -> Found:
    """Each place that the field names, with its value. A part of the way that is absent names none."""
    return _follow(value, field.split("."), ())


def _follow(value: Any, names: list[str], place: tuple[Any, ...]) -> Found:
    if not names:
        yield place, value
    elif isinstance(value, dict | list):
        name, keys = names[0], value if isinstance(value, dict) else range(len(value))
        steps = [(key, 1) for key in keys] if name == "*" else []
        if _NUMBER.fullmatch(name) and int(name) in keys:
            steps.append((int(name), 1))
        if isinstance(value, dict):
            # A key may have dots of its own, as a sheet's column "stats.hp" does.
            joined = enumerate(accumulate(names, "{}.{}".format), 1)
            steps += [(key, count) for count, key in joined if key in value and key != "*"]
        for key, count in steps:
            yield from _follow(value[key], names[count:], (*place, key))
