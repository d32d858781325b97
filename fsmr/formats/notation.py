"""What a type says of how its values are written, for the formats, which know no types."""

from collections.abc import Iterable, Sequence
from typing import Any

from fsmr.core.markers import marker_of
from fsmr.formats.changes import is_same


class Notation:
    """What a type says of how its values are written. This is that of a value with no type."""

    name: str | None = None  # the declaration that names its parts
    none: Any = None  # what is written for None
    separator: str | None = None
    is_date = False
    is_flags = False
    is_map = False  # its keys are data, and its values are all of one kind

    def part(self, step: Any, value: Any) -> "Notation":
        return self

    def key(self) -> "Notation":
        return self

    def order(self, value: Any) -> Sequence[Any] | None:
        """The steps of a value whose text gives them by position, as a struct's does."""
        return None

    def names(self, word: str) -> Sequence[str]:
        """The name and the aliases of the member that a word spells."""
        return (word,)

    def keys(self, key: Any, mapping: Any) -> Sequence[Any]:
        """The ways to write a key of a mapping, the usual one first."""
        return (":".join(map(str, key)) if isinstance(key, tuple) else key,)

    def written(self, value: Any, examples: Iterable[Any]) -> Any:
        """What a file with no cells holds for a value, beside what it holds for others. Its parts stay."""
        return value

    def type_name(self, value: Any) -> str:
        """For a `type_row`."""
        if isinstance(value, list):
            return f"list<{self.type_name(next(iter(value), ''))}>"
        return type(value).__name__ if isinstance(value, str | int | float) else "json"

    def agrees(self, wanted: Any, found: Any) -> bool:
        """Whether cells give what was wanted. A blank one is as near as they may come to an empty value."""
        if is_same(wanted, found):
            return True
        if isinstance(wanted, dict) and isinstance(found, dict):
            steps = wanted.keys() | found.keys()
            return all(self.part(at, wanted).agrees(wanted.get(at), found.get(at)) for at in steps)
        if isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
            if self.is_flags:
                return sorted(map(repr, wanted)) == sorted(map(repr, found))
            return all(self.part(at, wanted).agrees(wanted[at], found[at]) for at in range(len(wanted)))
        return is_empty(wanted) and is_empty(found, "")


UNTYPED = Notation()


def is_empty(value: Any, blank: Any = None) -> bool:
    if isinstance(value, dict) and not marker_of(value):
        return all(is_empty(each, blank) for each in value.values())
    return value is None or value == [] or value == blank
