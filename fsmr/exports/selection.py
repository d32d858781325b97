"""A table as an export sees it: without the fields that `drop` names.

Every format reads through here, so none of them ever holds a dropped field.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

from msgpack import packb

from fsmr.fields import values_at
from fsmr.store.keys import Key, decode_key, elements_of
from fsmr.store.reader import Table
from fsmr.store.values import unpack
from fsmr.suggest import did_you_mean
from fsmr.wording import show

Place = tuple[Any, Any]  # a dict and one of its keys, or a list and an index

_ROWS_FOR_A_HINT = 10_000


class Selection:
    def __init__(self, table: Table, drop: Sequence[str] = ()) -> None:
        self.table = table
        self._paths = {path: path.split(".") for path in drop}

    def rows(self) -> Iterator[tuple[Key, Any]]:
        return ((decode_key(key), self._kept(packed)) for key, packed in self.table.raw())

    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        rows = self.table.raw()
        return ((key, packb(self._kept(packed))) for key, packed in rows) if self._paths else rows

    def key_columns(self) -> list[str]:
        """Names for the elements of the longest key."""
        width = max((len(elements_of(key)) for key in self.table), default=1)
        return ["key"] if width == 1 else [f"key{number + 1}" for number in range(width)]

    def unmatched(self) -> list[str]:
        """The paths that name nothing in any row."""
        paths = list(self._paths)
        for value in self.table.values():
            paths = [path for path in paths if not _places(value, self._paths[path])]
            if not paths:
                break
        return paths

    def hint(self, path: str) -> str | None:
        """What to write instead of a path that matches nothing."""
        parts = path.split(".")
        for depth in reversed(range(len(parts))):
            siblings = [*self._paths[path][:depth], "*"]
            names: dict[str, None] = {}
            for value in islice(self.table.values(), _ROWS_FOR_A_HINT):
                for holder, name in _places(value, siblings):
                    names["*" if type(holder) is list else str(name)] = None
            if names:
                break
        else:
            return "No row of this table has fields."
        before, after = parts[:depth], parts[depth + 1 :]
        if "*" in names and not parts[depth].isdecimal():
            return f"Did you mean {show('.'.join([*before, '*', *parts[depth:]]))}?"
        others = (".".join([*before, name, *after]) for name in names)
        return did_you_mean(path, others) or "A path that drops nothing could leak what it was meant to drop."

    def _kept(self, packed: bytes) -> Any:
        value = unpack(packed)
        # All are found before any is removed, so an index means what it does in the store.
        doomed: dict[int, tuple[Any, set[Any]]] = {}
        for segments in self._paths.values():
            for holder, name in _places(value, segments):
                doomed.setdefault(id(holder), (holder, set()))[1].add(name)
        for holder, names in doomed.values():
            for name in sorted(names, reverse=True) if type(holder) is list else names:
                del holder[name]
        return value


def _places(value: Any, segments: Sequence[str]) -> list[Place]:
    return [(reduce(getitem, at[:-1], value), at[-1]) for at, _ in values_at(value, ".".join(segments))]
