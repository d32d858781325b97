"""The `jsonl` loader: a list of the JSON values on a file's lines. Blank lines are passed over."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

from fsmr.formats.content import RawFile
from fsmr.formats.errors import MAX_ERRORS, LoadError
from fsmr.formats.json import JsonDocument, outline, parse
from fsmr.formats.neighbours import Part, Slot
from fsmr.formats.outline import Outline, Path, item_index
from fsmr.formats.plain import excerpts as excerpts

_EXAMPLES = 50  # lines at each end, which show how a new value is written


def load(file: RawFile) -> list[Any]:
    records, errors = [], []
    for line, text in _lines(file):
        try:
            records.append(parse(text, line))
        except LoadError as error:
            if "\r" in text.strip():
                error.reword(hint="The lines end in a lone carriage return. Save the file with LF or CRLF.")
            elif "ends before" in error.first.message or "follows the value" in error.first.message:
                error.reword(
                    hint="Each line must hold one whole value. The `json` loader reads one of many lines."
                )
            errors.append(error.first)
            if len(errors) >= MAX_ERRORS:
                break
    if errors:
        raise LoadError.of(errors)
    return records


class JsonLinesDocument(JsonDocument):
    """Parses only the lines that it is asked about."""

    def __init__(self, file: RawFile) -> None:
        super().__init__(file, Outline(file.first_line, 1, []))
        self._lines = _lines(file)
        self._record = lru_cache(maxsize=1024)(self._outline)

    def _outline(self, index: int) -> Outline:
        line, text = self._lines[index]
        try:
            return outline(text, line)
        except LoadError:
            return Outline(line, 1)

    def _find(self, written: Path) -> Outline:
        index = item_index(written, len(self._lines))
        return self.top if index is None else self._record(index).find(written[1:])

    def _has_brackets(self, part: Part) -> bool:
        return part.parent is not None and super()._has_brackets(part)

    def _below(self, part: Part, path: Path) -> Part | None:
        return super()._below(part, path) if part.parent else self._part(path[0])

    def _part(self, index: int) -> Part:
        """Its node is the one among the file's entries."""
        node, record = self._entries_unparsed[index].node, self._record(index)
        node.value = record.value
        return Part(self.text, node, self._root, index)

    def _entries(self, part: Part) -> list[Part]:
        return super()._entries(part) if part.parent else self._entries_unparsed

    @cached_property
    def _entries_unparsed(self) -> list[Part]:
        ends = (
            (line, len(text) - len(text.lstrip()) + 1, len(text.rstrip()) + 1) for line, text in self._lines
        )
        nodes = (Outline(line, start, None, (line, end)) for line, start, end in ends)
        return [Part(self.text, node, self._root, index) for index, node in enumerate(nodes)]

    def _parts(self, part: Part, depth: int | None = None) -> Iterator[Part]:
        if part.parent:
            yield from super()._parts(part, depth)
            return
        indexes = range(len(self._lines))
        for index in {*indexes[:_EXAMPLES], *indexes[-_EXAMPLES:]} if depth != 0 else ():
            yield from super()._parts(self._part(index), depth)

    def _whole(self, value: Any, slot: Slot) -> str:
        slots = (slot.below(index) for index in range(len(value)))
        return "\n".join(map(self._inline, value, slots))

    def _slot(self, part: Part) -> Slot:
        return super()._slot(part)._replace(is_one_line=True)


document = JsonLinesDocument


def _lines(file: RawFile) -> list[tuple[int, str]]:
    numbered = enumerate(file.text().split("\n"), file.first_line)
    return [(line, text) for line, text in numbered if text and not text.isspace()]
