"""The document of a format whose data nests as its text does, in brackets or by lines."""

import re
from collections.abc import Mapping
from typing import Any

from fsmr.core.fields import part_at
from fsmr.core.spans import Edit, Span
from fsmr.formats.content import RawFile
from fsmr.formats.documents import CHANGES_MORE, Document, Refusal, Spot, quoted, spelt_bare
from fsmr.formats.outline import Extent, Outline, Path

Offsets = tuple[int, int]

_COMMA = re.compile(r"\s*+,")
_NOTHING_MORE = re.compile(r"[ \t]*+,?[ \t]*+(?:#.*|//.*|/\*(?:(?!\*/).)*+\*/[ \t]*+)?")


class TreeDocument(Document):
    """It spells as JSON does."""

    assignment = ": "

    def __init__(self, file: RawFile, top: Outline) -> None:
        super().__init__(file)
        self.top = top

    def _find(self, written: Path) -> Outline:
        return self.top.find(written)

    def _span(self, path: Path, extent: Extent) -> Span:
        return self._find(path).span(extent)

    def _node(self, path: Path) -> Outline | None:
        """None for a part of a text that a type reads as several values."""
        node = self._find(self._written(path))
        return None if path and node is self._find(self._written(path[:-1])) else node

    def _token(self, spot: Spot) -> Span | None:
        return self.span(spot.path, "key" if spot.is_key and self._node(spot.path) else "value")

    def _unquoted(self, token: str) -> str:
        return token[1:-1] if token.startswith(('"', "'")) else token

    def _spelt(self, value: Any, like: str) -> str:
        if not isinstance(value, str):
            return spelt_bare(value, like)
        if like.startswith("'") and value.isprintable() and "'" not in value and "\\" not in value:
            return f"'{value}'"
        return quoted(value)

    def _spelt_key(self, key: Any, like: str) -> str:
        return self._spelt(str(key), like)

    def _replace(self, span: Span, changes: Mapping[Spot, Any]) -> list[Edit]:
        spot, value = next(iter(changes.items()))
        if not (node := self._node(spot.path)):
            return super()._replace(span, changes)
        old, token = spot.path[-1] if spot.is_key else part_at(self.data, spot.path), self.text.of(span)
        if type(old) is type(value) is int and token != self._unquoted(token):  # a type read it as a number
            value = str(value)
        if spot.is_key:
            return [Edit(each, self._spelt_key(value, self.text.of(each))) for each in self._key_spans(node)]
        return [
            Edit(span, self._inline(value) if isinstance(value, list | dict) else self._spelt(value, token))
        ]

    def _key_spans(self, node: Outline) -> list[Span]:
        return [node.span("key")]

    def _inline(self, value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(self._entry(key, item) for key, item in value.items()) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self._inline, value)) + "]"
        return self._spelt(value, "")

    def _entry(self, key: Any, value: Any, like: str = "") -> str:
        return self._spelt_key(key, like) + self.assignment + self._inline(value)

    def _has_brackets(self, node: Outline) -> bool:
        return self.text.text.startswith(("[", "{"), self._offsets(node, "value")[0])

    def _offsets(self, node: Outline, extent: Extent = "entry") -> Offsets:
        return self.text.offsets(node.span(extent))

    def _collection(self, path: Path) -> tuple[Outline, list[Offsets]]:
        """With the entries that are written inside it, which those that YAML merges into it are not."""
        node = self._node(path)
        if node is None or not isinstance(node.value, list | dict):
            raise Refusal("this is not written as a list or a mapping")
        start = self._offsets(node, "value")[0]
        children = map(self._offsets, node.value.values() if isinstance(node.value, dict) else node.value)
        return node, sorted(each for each in children if each[0] >= start)

    def _lead(self, offset: int) -> str:
        """What is before an offset on its line."""
        return self.text.text[self.text.line_around(offset)[0] : offset]

    def _is_alone(self, start: int, end: int) -> bool:
        """Whether its lines have nothing else but a comma and a comment."""
        rest = _NOTHING_MORE.fullmatch(self.text.text, end, self.text.line_around(end)[1])
        return bool(rest) and not self._lead(start).strip()

    def _line_after(self, offset: int, line: str) -> Edit:
        end = self.text.line_around(offset)[1]
        return self.text.edit(end, end, self.text.newline + line)

    def _without_lines(self, start: int, end: int) -> Edit:
        return self.text.edit(self.text.line_around(start)[0], self.text.line_around(end)[2])

    def _insert(self, path: Path, value: Any) -> list[Edit]:
        node, entries = self._collection(path[:-1])
        if isinstance(node.value, list):
            new, index = self._inline(value), path[-1]
        else:
            like = self.text.text[slice(*entries[-1])][:1] if entries else ""
            new, index = self._entry(path[-1], value, like), len(entries)
        if self._has_brackets(node):
            return self._insert_in_brackets(node, entries, index, new)
        return self._insert_line(node, entries, index, new)

    def _insert_in_brackets(self, node: Outline, entries: list[Offsets], index: int, new: str) -> list[Edit]:
        edit = self.text.edit
        if not entries:
            end = self._offsets(node)[1] - 1
            return [edit(end, end, new)]
        start, end = entries[min(index, len(entries) - 1)]
        is_alone, lead = self._is_alone(start, end), self._lead(start)
        if index < len(entries):
            return [edit(start, start, f"{new},{self.text.newline + lead if is_alone else ' '}")]
        if not is_alone:
            return [edit(end, end, f", {new}")]
        if _COMMA.match(self.text.text, end):
            return [self._line_after(end, f"{lead}{new},")]
        line_end = self.text.line_around(end)[1]
        return [edit(end, line_end, f",{self.text.text[end:line_end]}{self.text.newline}{lead}{new}")]

    def _insert_line(self, node: Outline, entries: list[Offsets], index: int, new: str) -> list[Edit]:
        if not entries:
            return [self.text.edit(0, 0, new + self.text.newline)]
        start, end = entries[min(index, len(entries) - 1)]
        lead = self._indent(node, start)
        if index < len(entries):
            return [self.text.edit(start, start, new + self.text.newline + lead)]
        return [self._line_after(end, lead + new)]

    def _indent(self, node: Outline, start: int) -> str:
        """What a new entry's line starts with, beside the entry at `start`."""
        return self._lead(start)

    def _delete(self, path: Path) -> list[Edit]:
        parent, entries = self._collection(path[:-1])
        if not (node := self._node(path)) or (own := self._offsets(node)) not in entries:
            raise Refusal(CHANGES_MORE)
        if self._has_brackets(parent):
            return self._delete_in_brackets(entries, entries.index(own))
        return self._delete_lines(parent, entries, entries.index(own))

    def _delete_in_brackets(self, entries: list[Offsets], index: int) -> list[Edit]:
        (start, end), text, edit = entries[index], self.text.text, self.text.edit
        comma, is_last = _COMMA.match(text, end), index == len(entries) - 1
        if self._is_alone(start, end):
            before = _COMMA.match(text, entries[index - 1][1]) if is_last and index and not comma else None
            return [
                *([edit(before.end() - 1, before.end())] if before else []),
                self._without_lines(start, end),
            ]
        if not is_last:
            return [edit(start, entries[index + 1][0])]
        return [edit(entries[index - 1][1], end) if index else edit(start, comma.end() if comma else end)]

    def _delete_lines(self, parent: Outline, entries: list[Offsets], index: int) -> list[Edit]:
        return [self._without_lines(*entries[index])]
