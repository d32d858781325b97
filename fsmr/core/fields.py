"""Dotted field names, such as "recipe.*.item", where * is each item of a list or value of a mapping."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

Found = Iterator[tuple[tuple[Any, ...], Any]]
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,19}")


class FieldPath(tuple[str, ...]):
    """The names between the dots. The empty path names the whole value."""

    __slots__ = ()

    @staticmethod
    @lru_cache(maxsize=1024)
    def parse(text: str) -> "FieldPath":
        return FieldPath(text.split("."))

    def __str__(self) -> str:
        return ".".join(self)

    def find(self, value: Any, any_shape: bool = False) -> Found:
        """Each place that it names, with its value. A part of the way that is absent names none.

        With `any_shape` a lone item stands for a list of one, and a list's items are reached without a `*`.
        So a reference or an index misses no row because it was written with more or fewer brackets.
        """
        return _follow(value, self, (), any_shape)

    def items_in(self, value: Any) -> Collection[Any]:
        """What an index has a row under: each value that it names, or each item of a list, but not None."""
        if len(self) == 1 and type(value) is dict and type(plain := value.get(self[0])) in (int, str, bool):
            return (plain,)  # most are, and need no search
        found = (each if type(each) is list else [each] for _, each in self.find(value))
        return dict.fromkeys(item for items in found for item in items if item is not None)

    def after(self, key: object) -> "list[FieldPath]":
        """What is left once it has led into this key or index: none if it leads elsewhere."""
        text = str(key) if type(key) in (str, int) else ""
        rest = [FieldPath(self[1:])] if self[0] in (text, "*") else []
        if "." in text:  # a key may have dots of its own, as a sheet's column "stats.hp" does
            parts = text.split(".")
            if all(step in (part, "*") for step, part in zip(self, parts, strict=False)):
                rest.append(FieldPath(self[len(parts) :]))
        return rest


def values_at(value: Any, field: str) -> Found:
    return _follow(value, FieldPath.parse(field), (), any_shape=False)


def values_in_any_shape(value: Any, field: str) -> Found:
    return _follow(value, FieldPath.parse(field), (), any_shape=True)


def part_at(value: Any, path: Iterable[Any], missing: Any = None) -> Any:
    """What is at a path such as ("recipe", 0, "item")."""
    for step in path:
        if not isinstance(value, dict | list):
            return missing
        try:
            value = value[step]
        except (LookupError, TypeError):
            return missing
    return value


def names_beside(value: Any, field: str) -> Iterator[str]:
    """The field as it would be with each name that the value has where this one's way ends."""
    names = FieldPath.parse(field)
    for size in range(len(names) - 1, -1, -1):
        if found := [each for _, each in _follow(value, names[:size], (), any_shape=True)]:
            if names[size] == "*":  # nothing is wrong with an empty list
                yield field
            found = [item for each in found for item in (each if isinstance(each, list) else [each])]
            for key in (key for each in found if isinstance(each, dict) for key in each):
                yield ".".join([*names[:size], str(key), *names[size + 1 :]])
            return


def _follow(value: Any, names: Sequence[str], path: tuple[Any, ...], any_shape: bool) -> Found:
    if not names:
        yield path, value
        return
    name, rest = names[0], names[1:]
    if any_shape and name == "*" and _is_lone_item(value, rest):
        yield from _follow(value, rest, path, any_shape)
    elif isinstance(value, dict | list):
        keys = value if isinstance(value, dict) else range(len(value))
        steps = [(key, 1) for key in keys] if name == "*" else []
        if WHOLE_NUMBER.fullmatch(name):
            steps += [(int(name), 1)] * (int(name) in keys)
        elif any_shape and name != "*" and isinstance(value, list):
            steps = [(index, 0) for index in keys]
        if isinstance(value, dict):
            # A key may have dots of its own, as a sheet's column "stats.hp" does.
            joined = enumerate(accumulate(names, "{}.{}".format), 1)
            steps += [(key, count) for count, key in joined if key in value and key != "*"]
        for key, count in steps:
            yield from _follow(value[key], names[count:], (*path, key), any_shape)


def _is_lone_item(value: Any, rest: Sequence[str]) -> bool:
    if isinstance(value, dict):
        return bool(rest) and rest[0] in value and not isinstance(value[rest[0]], dict)
    return not isinstance(value, list) and value != ""  # which is a blank cell, and so an empty list
