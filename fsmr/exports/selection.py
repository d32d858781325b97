"""A table as an export sees it: only what may ship.

Every format reads through here, so none of them ever holds a hidden field.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

from msgpack import packb

from fsmr.exports.paths import LookAlike, Place, narrowed
from fsmr.fields import values_at
from fsmr.store.keys import Key, decode_key, elements_of
from fsmr.store.reader import Table
from fsmr.store.values import unpack
from fsmr.suggest import did_you_mean
from fsmr.wording import show

_ROWS_FOR_A_HINT = 10_000


class Selection:
    def __init__(self, table: Table, keep: Sequence[str] | None = None, drop: Sequence[str] = ()) -> None:
        self.table = table
        self._keep = None if keep is None else [tuple(path.split(".")) for path in keep]
        self._drop = [tuple(path.split(".")) for path in drop]

    def rows(self) -> Iterator[tuple[Key, Any]]:
        return ((decode_key(key), self._kept(packed)) for key, packed in self.table.raw())

    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        rows = self.table.raw()
        is_whole = self._keep is None and not self._drop
        return rows if is_whole else ((key, packb(self._kept(packed))) for key, packed in rows)

    def key_columns(self) -> list[str]:
        """Names for the elements of the longest key."""
        width = max((len(elements_of(key)) for key in self.table), default=1)
        return ["key"] if width == 1 else [f"key{number + 1}" for number in range(width)]

    def leaks(self) -> Iterator[tuple[Key, str, Place]]:
        """The rows that still have a dropped path's names, each with the path and the place."""
        searches = [LookAlike(path) for path in self._drop]
        for key, packed in self.raw() if searches else ():
            for search in searches:
                if search.may_be_in(packed) and (place := search.find(unpack(packed))) is not None:
                    yield decode_key(key), ".".join(search.path), place

    def _kept(self, packed: bytes) -> Any:
        value = unpack(packed)
        return value if self._keep is None and not self._drop else narrowed(value, self._keep, self._drop)


def unmatched(table: Table, paths: Sequence[str]) -> Sequence[str]:
    """The paths that name nothing in any row."""
    for value in table.values():
        paths = [path for path in paths if not any(values_at(value, path))]
        if not paths:
            break
    return paths


def path_hint(table: Table, path: str) -> str | None:
    """What to write instead of a path that matches nothing."""
    parts = path.split(".")
    for depth in reversed(range(len(parts))):
        siblings = ".".join([*parts[:depth], "*"])
        names: dict[str, None] = {}
        for value in islice(table.values(), _ROWS_FOR_A_HINT):
            for at, _ in values_at(value, siblings):
                names["*" if type(reduce(getitem, at[:-1], value)) is list else str(at[-1])] = None
        if names:
            break
    else:
        return "No row of this table has fields."
    before, after = parts[:depth], parts[depth + 1 :]
    if "*" in names and not parts[depth].isdecimal():
        return f"Did you mean {show('.'.join([*before, '*', *parts[depth:]]))}?"
    return did_you_mean(path, (".".join([*before, name, *after]) for name in names))
