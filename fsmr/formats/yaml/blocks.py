"""The outline of plain YAML, of which only the parts that are asked about are composed.

Composing takes twenty times as long as the C parser does, and most questions are about a few lines. In a text
that this parser took, each entry of a block starts a line at the block's column. So if there are as many such
lines as the data has entries, they are those entries, and each can be read alone.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from fsmr.formats.outline import Outline
from fsmr.formats.yaml.composer import compose

SMALL = 120  # characters, which cost less to compose than to take apart

_NOTHING = r"(?>[ \n]++|#.*+)*+"
# What comes before the value of the whole text, of an item, and of an entry.
_HEADS = {
    None: re.compile(rf"{_NOTHING}(?:^---(?=[ \n]){_NOTHING})?", re.MULTILINE),
    list: re.compile(f"-{_NOTHING}"),
    dict: re.compile(rf"""(?P<key>"(?>[^"\\]|\\.)*+"|'(?>[^']|'')*+'|.+?) *:(?=[ \n]){_NOTHING}"""),
}


class Piece(NamedTuple):
    """The whole text, an item from its dash on, or an entry. It runs up to the line of the next."""

    data: Any
    within: Any  # None, list or dict
    line: int
    indent: int
    start: int
    stop: int


class LazyOutline(Outline):
    """It fills in its attributes when one of them is first read."""

    __slots__ = ("_keeps_spelling", "_last", "_piece", "_text")

    def __init__(self, text: str, piece: Piece, keeps_spelling: bool) -> None:
        self._text, self._piece, self._keeps_spelling, self.merge = text, piece, keeps_spelling, None
        self._last: Outline | None = None  # of its entries, once it has been taken apart
        if piece.within is dict:
            self.line, self.column = piece.line, piece.indent + 1

    @classmethod
    def of(cls, text: str, data: Any, keeps_spelling: bool) -> "LazyOutline":
        """The data is the C parser's, with its keys as the composer would give them."""
        return cls(text, Piece(data, None, 1, 0, 0, len(text)), keeps_spelling)

    def data(self) -> Any:
        """That of the C parser, in which a number or a bool that is spelt as usual is not Written."""
        return self._piece.data

    def __getattr__(self, name: str) -> Any:
        if name not in Outline.__slots__:
            raise AttributeError(name)
        if self._last is None and not self._take_apart():
            self._compose()
        elif name == "end" and self._last:
            self.end = self._last.end
        return object.__getattribute__(self, name)

    def _take_apart(self) -> bool:
        """Whether its value is a block, whose entries have been found."""
        text, (data, within, line, indent, start, stop) = self._text, self._piece
        if stop - start < SMALL or not (isinstance(data, list | dict) and data):
            return False
        head = _HEADS[within].match(text, start, stop)
        if not head or text.startswith(("[", "{"), first := head.end()):
            return False
        column = first - text.rfind("\n", 0, first) - 1
        others = [each.end() for each in _entry_start(type(data), column).finditer(text, first, stop)]
        if len(others) + 1 != len(data):
            return False
        value_start = line + text.count("\n", start, first), column + 1
        self.gap = (line, indent + len(head["key"]) + 1, *value_start) if within is dict else None
        if within is not dict:
            self.line, self.column = value_start
        values, entries = data.values() if isinstance(data, dict) else data, []
        line, stops = value_start[0], [*(each - column for each in others), stop]
        for value, start, stop in zip(values, [first, *others], stops, strict=True):
            piece = Piece(value, type(data), line, column, start, stop)
            entries.append(LazyOutline(text, piece, self._keeps_spelling))
            line += text.count("\n", start, stop)
        self.value = dict(zip(data, entries, strict=True)) if isinstance(data, dict) else entries
        self._last = entries[-1]
        return True

    def _compose(self) -> None:
        _, within, line, indent, start, stop = self._piece
        text, keeps = " " * indent + self._text[start:stop], self._keeps_spelling
        [node] = compose(text, keep_spelling=keeps, keep_comments=keeps, first_line=line)
        if within:
            [node] = node.value.values() if within is dict else node.value
        for name in Outline.__slots__:
            setattr(self, name, getattr(node, name))


@lru_cache(maxsize=256)
def _entry_start(kind: type, column: int) -> re.Pattern[str]:
    """A list may stand at the column of its key."""
    return re.compile(
        rf"\n {{{column}}}" + (r"(?=-(?![^ \n]))" if kind is list else r"(?![ \n#]|-(?![^ \n])|\Z)")
    )
