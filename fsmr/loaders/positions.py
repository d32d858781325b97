"""A tree with the shape of a file's data that says where each part is written."""

from collections.abc import Callable, Sequence
from typing import Any

Locator = Callable[[Sequence[Any]], tuple[int, int] | None]


class Outline:
    """`value` is a list or dict of places, or else a scalar. A mapping's entry stands at its key."""

    __slots__ = ("column", "line", "value")

    def __init__(self, line: int, column: int, value: Any = None) -> None:
        self.line = line
        self.column = column
        self.value = value

    def find(self, at: Sequence[Any]) -> tuple[int, int]:
        place = self
        for step in at:
            if not isinstance(place.value, list | dict):
                break
            try:
                place = place.value[step]
            except (LookupError, TypeError):
                break
        return place.line, place.column


def item_index(at: Sequence[Any], count: int) -> int | None:
    """Which of `count` items a place lies in, if any."""
    if at and isinstance(at[0], int) and -count <= at[0] < count:
        return at[0] % count
    return None


class Cursor:
    """Turns offsets, asked for in rising order, into places, in linear time overall."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self._text = text
        self._offset = 0
        self._line = first_line
        self._line_start = 0

    def place(self, offset: int) -> Outline:
        if breaks := self._text.count("\n", self._offset, offset):
            self._line += breaks
            self._line_start = self._text.rfind("\n", self._offset, offset) + 1
        self._offset = offset
        return Outline(self._line, offset - self._line_start + 1)
