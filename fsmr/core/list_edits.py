"""Carries out `!append` and `!remove`, which the merge only stacks up: what lies beneath is known last.

An edited list's *written items* are all that its layers name, in their order, those of `!remove` too. In a
path, the steps `EDITED, n` lead to the nth of them. Unlike an index, that can be followed without the type.
"""

from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.markers import APPEND, EDITED, INVALID, UNSET, marker_of
from fsmr.core.values import BadValue
from fsmr.core.wording import dotted, show

Path = tuple[Any, ...]


class ListRules:
    """What a type says of the list at one place in a row. This class is for data without a type."""

    def child(self, step: Any, holder: Any) -> "ListRules":
        return self

    def default(self, is_null: bool) -> list[Any]:
        """What is there if no layer gives a list, or the last one gives null."""
        return []

    def finished(self, item: Any) -> Any:
        """An item as a row would hold it."""
        return item

    def order(self, items: list[Any]) -> list[int]:
        """The index in `items` of each that the row will hold."""
        return list(range(len(items)))


UNTYPED = ListRules()


def as_items(value: Any) -> list[Any]:
    """A lone value stands for a list of it."""
    return value if type(value) is list else [] if value is None or marker_of(value) == UNSET else [value]


def written_items(edited: dict[str, Any]) -> list[Any]:
    bottom, *edits = edited[EDITED]
    return [*as_items(bottom), *(item for edit in edits for items in edit.values() for item in items)]


class ListEdits:
    """Applies the edits in a value that is settled but for them, and keeps what came of that."""

    def __init__(self, value: Any, rules: ListRules = UNTYPED) -> None:
        # For each item of each edited list, its number among the written ones. None for a default's.
        self.numbers: dict[Path, list[int | None]] = {}
        self.errors: list[Diagnostic] = []
        self.missed: list[tuple[Diagnostic, Any]] = []  # a warning, and the item that `!remove` did not find
        self.value = self._applied(value, rules, ())

    def _applied(self, value: Any, rules: ListRules, path: Path) -> Any:
        if marker_of(value) == EDITED:
            value = self._list(value, rules, path)
        if type(value) not in (list, dict):
            return value
        applied = value.copy()
        for step, item in value.items() if type(value) is dict else enumerate(value):
            if type(item) in (list, dict):
                applied[step] = self._applied(item, rules.child(step, value), (*path, step))
        return applied

    def _list(self, edited: dict[str, Any], rules: ListRules, path: Path) -> list[Any]:
        bottom, name = edited[EDITED][0], dotted(path) or "the value"
        default = rules.default(bottom is None) if bottom is None or marker_of(bottom) == UNSET else []
        if not (bottom is None or type(bottom) is list or marker_of(bottom)):
            message = f"{name} is {show(bottom)} beneath this, and only a list can be added to or taken from"
            self.errors.append(Diagnostic(message, hint="Write the whole list here.", field=path))
        items, start = [*default, *written_items(edited)], len(default)

        @cache
        def identity(index: int) -> Hashable:
            return _identity(rules.finished(ListEdits(items[index], rules.child(index, items)).value))

        kept = list(range(start + len(as_items(bottom))))
        for marker, named in _spans(edited, len(kept)):
            if marker == APPEND:
                kept += named
                continue
            held, unwanted = set(map(identity, kept)), set(map(identity, named))
            for index in named if _UNKNOWN not in held | unwanted else ():
                if identity(index) not in held:
                    message = f"{name} has no {show(items[index])} to remove"
                    warning = Diagnostic(message, field=(*path, EDITED, index - start))
                    self.missed.append((warning, items[index]))
            kept = [index for index in kept if identity(index) not in unwanted]
        kept = [kept[index] for index in rules.order([items[index] for index in kept])]
        self.numbers[path] = [index - start if index >= start else None for index in kept]
        return [items[index] for index in kept]


def with_edits_applied(value: Any) -> Any:
    """For a plugin, which must not meet stacked edits. Raises BadValue."""
    if (edits := ListEdits(value)).errors:
        raise BadValue(f"edits {dotted(edits.errors[0].field)}, which is not a list beneath it")
    return edits.value


def _spans(edited: dict[str, Any], start: int) -> Iterator[tuple[str, range]]:
    """Each edit, with the indexes of its items if the first has `start`."""
    for edit in edited[EDITED][1:]:
        [(marker, items)] = edit.items()
        yield marker, range(start, start := start + len(items))


def _identity(value: Any) -> Hashable:
    """Equal for equal values. True is not 1, and the order of a mapping means nothing."""
    if isinstance(value, dict):
        return frozenset(zip(value, map(_identity, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return tuple(map(_identity, value))
    return (bool, value) if type(value) is bool else value


_UNKNOWN = _identity({INVALID: True})  # an item with an error of its own may have been meant as any
