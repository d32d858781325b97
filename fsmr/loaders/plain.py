"""The loaders that parse nothing: `bytes`, `text` and `lines`."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, cast

import webencodings

from fsmr.loaders.content import Source
from fsmr.loaders.positions import Locator, item_index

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


def load(source: Source) -> bytes | str | Iterator[str]:
    if source.loader == "bytes":
        return source.content
    if source.loader == "text":
        return source.text()
    return Lines.of(_blocks(source))


def locator(source: Source) -> Locator:
    count = 0
    if source.loader == "lines":
        text = source.text("replace")
        count = text.count("\n") + (not text.endswith("\n"))

    def locate(at: Sequence[Any]) -> tuple[int, int]:
        return source.first_line + (item_index(at, count) or 0), 1

    return locate


def _blocks(source: Source) -> Iterator[str]:
    unfinished: list[str] = []  # Joined once, so that a line of many chunks costs linear time.
    for chunk in _chunks(source):
        unfinished.append(chunk)
        if "\n" in chunk:
            text = "".join(unfinished)
            block, _, rest = (text.replace("\r\n", "\n") if "\r" in text else text).rpartition("\n")
            unfinished = [rest]
            yield block
    if last := "".join(unfinished):
        yield last


def _chunks(source: Source) -> Iterator[str]:
    if source.first_line == 1:
        decoder = webencodings.IncrementalDecoder(source.encoding, "strict")
    else:
        decoder = webencodings.lookup(source.encoding).codec_info.incrementaldecoder("strict")
    content = source.content
    try:
        for start in range(0, len(content), _CHUNK):
            yield decoder.decode(content[start : start + _CHUNK], start + _CHUNK >= len(content))
    except UnicodeDecodeError:
        source.text()  # Fails in the same place, and knows the line.
        raise
