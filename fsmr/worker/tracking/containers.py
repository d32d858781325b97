"""Remembers what some objects hold, and says which have changed since."""

import gc
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from types import ModuleType
from typing import Any

_ABSENT = object()


class Namespace:
    """The variables of a module, class or object, less those that Python fills in by itself."""

    def __init__(self, name: str, variables: Mapping[str, Any], is_ignored: Callable[[str], bool]) -> None:
        self._name, self._now, self._before, self._is_ignored = name, variables, dict(variables), is_ignored

    def changes(self, is_exact: bool) -> list[str]:
        if not is_exact and _are_equal(self._now, self._before):
            return []
        now, before = dict(self._now), self._before
        changed = [
            f"{self._name}.{key}"
            for key in before | now
            if (value := now.get(key, _ABSENT)) is not before.get(key, _ABSENT)
            and not (self._is_ignored(key) or issubclass(type(value), ModuleType))
        ]
        self._before = before if changed else now
        return changed


class ObjectGroup:
    """Objects that are compared in one go, with no Python step for each."""

    def __init__(self) -> None:
        self.namespaces: list[Namespace] = []
        self._sized: list[Any] = []
        self._lengths: list[int] = []
        self._sized_names: list[str] = []
        self._views: list[Iterable[Any]] = []
        self._items: list[Any] = []
        self._view_names: list[tuple[str, int]] = []  # with the number of items
        self._probes: list[tuple[str, Callable[[], Any], Any]] = []

    def add_length(self, name: str, container: Any) -> None:
        self._sized.append(container)
        self._lengths.append(len(container))
        self._sized_names.append(name)

    def add_items(self, name: str, view: Iterable[Any], items: list[Any]) -> None:
        self._views.append(view)
        self._items += items
        self._view_names.append((name, len(items)))

    def add_probe(self, name: str, probe: Callable[[], Any]) -> None:
        self._probes.append((name, probe, attempt(probe)))

    def changes(self, is_exact: bool) -> list[str]:
        changed = []
        for namespace in self.namespaces:
            changed += namespace.changes(is_exact)
        for name, probe, before in self._probes:
            if attempt(probe) != before:
                changed.append(name)
        if (lengths := list(map(len, self._sized))) != self._lengths:
            pairs = zip(self._sized_names, lengths, self._lengths, strict=True)
            changed += [name for name, now, before in pairs if now != before]
        items = list(chain.from_iterable(self._views))
        if not (_are_same if is_exact else _are_equal)(items, self._items):
            old = iter(self._items)
            for view, (name, size) in zip(self._views, self._view_names, strict=True):
                if not _are_same(list(view), list(islice(old, size))):
                    changed.append(name)
        return changed


class Referents:
    """What an object holds in slots, in a closure's cell or in C."""

    def __init__(self, holder: object) -> None:
        self._holder = holder

    def __iter__(self) -> Iterator[Any]:
        return iter(gc.get_referents(self._holder))


def attempt(probe: Callable[[], Any]) -> Any:
    try:
        return probe()
    except Exception as error:  # as a closed file's `tell` raises, which is a state like any other
        return type(error)


def _are_same(one: list[Any], other: list[Any]) -> bool:
    return len(one) == len(other) and all(map(operator.is_, one, other))


def _are_equal(one: Any, other: Any) -> bool:
    """Ten times as fast as `_are_same` where the items are the same objects."""
    try:
        return bool(one == other)
    except Exception:  # as comparing two arrays raises
        return False
