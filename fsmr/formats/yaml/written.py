"""Scalars that keep their spelling, for a reader that knows from a type which of them are text."""

import re
from functools import cached_property
from typing import Any, NamedTuple

from fsmr.formats.errors import LoadError

TIGHT_COMMENT = r"##*+[^\s#]"  # With a space after its #, a comment is surely meant as one.
COMMENT_HINT = "Put it in quotes, or put a space after the # of a comment."
_TEXT = frozenset([str])
_FLOAT = re.compile(rb"[-+.0-9eE]*")


class Written(NamedTuple):
    """An unquoted scalar that YAML takes for a number or a bool, such as 004512."""

    text: str
    value: Any  # a LoadError if it is no number that can be held

    def resolved(self) -> Any:
        if isinstance(self.value, LoadError):
            raise self.value
        return self.value


class Spelling:
    """How the numbers and bools of one parsed file are written, if they did not come as Written.

    They stay plain values so that a field of their own type takes them at no cost.
    """

    def __init__(self, content: bytes, floats: list[Any]) -> None:
        """`floats` has each float of the data, and after it its offset in the content."""
        self._content, self._floats = content, floats

    def of(self, value: int | float) -> str | float:
        """A float from elsewhere, such as a list that is written inside a text, stays as it is."""
        if not isinstance(value, float):
            return str(value).lower()
        match = id(value) in self._offsets and _FLOAT.match(self._content, self._offsets[id(value)])
        return match[0].decode() if match else value

    def write_keys(self, data: Any) -> None:
        """Makes Written of each key in a list or a mapping that is a number or a bool."""
        if type(data) is dict and not _TEXT.issuperset(map(type, data)):
            keys = [Written(str(self.of(key)), key) if isinstance(key, int | float) else key for key in data]
            values = list(data.values())
            data.clear()
            data.update(zip(keys, values, strict=True))
        for each in data.values() if type(data) is dict else data:
            if type(each) is dict or type(each) is list:
                self.write_keys(each)

    @cached_property
    def _offsets(self) -> dict[int, int]:
        # By identity, since 1.1 and 1.10 are equal.
        return dict(zip(map(id, self._floats[::2]), self._floats[1::2], strict=True))


class Comment(NamedTuple):
    """A value that is None because YAML takes what is written for a comment, as in `colour: #ff8800`."""

    text: str


def resolved(data: Any) -> Any:
    """The data as YAML reads it without a type. Raises LoadError."""
    if type(data) is Written:
        return data.resolved()
    if type(data) is Comment:
        return None
    if type(data) is list:
        return [resolved(item) for item in data]
    if type(data) is not dict:
        return data
    entries = {resolved(key): resolved(value) for key, value in data.items()}
    if len(entries) < len(data):
        raise LoadError(
            "two keys of a mapping are the same number", hint="Put them in quotes if they are text."
        )
    return entries
