"""The loaders that parse nothing: `bytes`, `text` and `lines`."""

from collections.abc import Iterator
from itertools import chain
from typing import cast

import webencodings

from fsmr.core.spans import Span
from fsmr.formats.changes import Change, EditError, narrowed
from fsmr.formats.content import RawFile, Splice
from fsmr.formats.documents import Document
from fsmr.formats.outline import Extent, Path, item_index

_CHUNK = 1 << 14  # enough to hide Python's loop, and little enough to stay in the processor's cache


class Lines(chain[str]):
    """An iterator of lines. `blocks` gives those not yet read, many at a time, joined by line feeds."""

    blocks: Iterator[str]

    @classmethod
    def of(cls, blocks: Iterator[str]) -> "Lines":
        begun: Iterator[str] = iter(())

        def begin(block: str) -> Iterator[str]:
            nonlocal begun
            return (begun := iter(block.split("\n")))

        lines = cast(Lines, cls.from_iterable(map(begin, blocks)))
        lines.blocks = iter(lambda: next(chain(begun, blocks), None), None)
        return lines


def load(file: RawFile) -> bytes | str | Iterator[str]:
    if file.loader == "bytes":
        return file.content
    if file.loader == "text":
        return file.text()
    return Lines.of(_blocks(file))


class PlainDocument(Document):
    def __init__(self, file: RawFile) -> None:
        super().__init__(file)
        self._lines = excerpts(file)
        if len(self._lines) > 1 and not self._lines[-1]:
            self._lines.pop()

    def _span(self, path: Path, extent: Extent) -> Span:
        index = item_index(path, len(self._lines)) if self.file.loader == "lines" else None
        first, last = (0, len(self._lines) - 1) if index is None else (index, index)
        return Span(self.file.first_line + first, 1, self.file.first_line + last, len(self._lines[last]) + 1)

    def _splices(self, changes: list[Change], like: Document | None) -> Iterator[Splice]:
        for action, path, value in narrowed(self.data, changes):
            if action != "set" or not isinstance(value, str):
                raise EditError("in plain text, fsmr only replaces a line with another", [path])
            yield *self.text.offsets(self._span(path, "value")), value


def document(file: RawFile) -> Document:
    return Document(file) if file.loader == "bytes" else PlainDocument(file)


def excerpts(file: RawFile) -> list[str]:
    return [] if file.loader == "bytes" else file.lines()


def _blocks(file: RawFile) -> Iterator[str]:
    unfinished: list[str] = []  # Joined once, so that a line of many chunks costs linear time.
    for chunk in _chunks(file):
        unfinished.append(chunk)
        if "\n" in chunk:
            text = "".join(unfinished)
            block, _, rest = (text.replace("\r\n", "\n") if "\r" in text else text).rpartition("\n")
            unfinished = [rest]
            yield block
    if last := "".join(unfinished):
        yield last


def _chunks(file: RawFile) -> Iterator[str]:
    if file.first_line == 1:
        decoder = webencodings.IncrementalDecoder(file.encoding, "strict")
    else:
        decoder = webencodings.lookup(file.encoding).codec_info.incrementaldecoder("strict")
    content = file.content
    try:
        for start in range(0, len(content), _CHUNK):
            yield decoder.decode(content[start : start + _CHUNK], start + _CHUNK >= len(content))
    except UnicodeDecodeError:
        file.text()  # Fails in the same place, and knows the line.
        raise
