"""A tree with the shape of a file's data that says where each part is written."""

from collections.abc import Sequence
from typing import Any, Literal

from fsmr.core.spans import Span

Path = Sequence[Any]
Extent = Literal["entry", "key", "value"]  # an entry runs from the start of its key to the end of its value


class Outline:
    """`value` is a list or dict of outlines, or else a scalar. A mapping's entry starts at its key."""

    __slots__ = ("column", "end", "gap", "line", "merge", "value")

    def __init__(self, line: int, column: int, value: Any = None, end: tuple[int, int] | None = None) -> None:
        self.line = line
        self.column = column
        self.value = value
        self.end = end
        self.gap: tuple[int, int, int, int] | None = None  # from an entry's key to its value
        self.merge: Outline | None = None  # a mapping's entry `<<`, in YAML

    def hold(self, node: "Outline") -> None:
        """Makes a key the entry that has `node` as its value."""
        self.value, self.merge = node.value, node.merge
        if self.end:
            self.gap, self.end = (*self.end, node.line, node.column), node.end

    def span(self, extent: Extent = "entry") -> Span:
        start = self.line, self.column
        if self.gap and extent == "key":
            return Span(*start, *self.gap[:2])
        if self.gap and extent == "value":
            start = self.gap[2:]
        return Span(*start, *(self.end or start))

    def data(self) -> Any:
        if type(self.value) is dict:
            return {key: entry.data() for key, entry in self.value.items()}
        if type(self.value) is list:
            return [item.data() for item in self.value]
        return self.value

    def find(self, path: Path) -> "Outline":
        """The deepest node on a path."""
        node = self
        for step in path:
            if not isinstance(node.value, list | dict):
                break
            try:
                node = node.value[step]
            except (LookupError, TypeError):
                break
        return node


def item_index(path: Path, count: int) -> int | None:
    """Which of `count` items a path leads into, if any."""
    if path and isinstance(path[0], int) and -count <= path[0] < count:
        return path[0] % count
    return None


class LineCounter:
    """Turns offsets, asked for in rising order, into lines and columns, in linear time overall."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self._text = text
        self._line = first_line
        self._line_start = 0
        self._line_end = (text + "\n").find("\n")

    def at(self, offset: int) -> tuple[int, int]:
        if offset > self._line_end:
            self._line += self._text.count("\n", self._line_end, offset)
            self._line_start = self._text.rfind("\n", self._line_end, offset) + 1
            self._line_end = self._text.find("\n", offset) % (len(self._text) + 1)
        return self._line, offset - self._line_start + 1

    def node(self, start: int, end: int) -> Outline:
        if end <= self._line_end:  # as for most tokens
            before = self._line_start - 1
            return Outline(self._line, start - before, None, (self._line, end - before))
        return Outline(*self.at(start), None, self.at(end))
