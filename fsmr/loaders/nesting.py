"""The limit on nesting that every format shares, so that later code may recurse over any data."""

import gc
from collections.abc import Iterator
from typing import Any

from fsmr.loaders.errors import LoadError

MAX_DEPTH = 200


def too_deep(line: int | None = None, column: int | None = None) -> LoadError:
    return LoadError(f"the data is nested more than {MAX_DEPTH} levels deep", line, column)


def types_by_level(data: Any) -> Iterator[set[type]]:
    """The types found at each depth, outermost first. Keys count too, unless all are text."""
    level = [data]
    while level:
        yield set(map(type, level))
        # Lists the contents of a whole level in one C call, several times faster than a loop.
        level = gc.get_referents(*level)


def is_too_deep(data: Any) -> bool:
    levels = enumerate(types_by_level(data), 1)
    return any(depth > MAX_DEPTH and (dict in types or list in types) for depth, types in levels)
