"""Stretches of a large file's records, which its next version need not parse if their bytes are the same.

Sheets cut themselves. A list in JSON, JSON lines or YAML is cut here, where a record seems to start, and each
stretch is loaded as a file of its own. If that was no place to cut, the stretch before it does not load.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress, count, islice, pairwise
from typing import Any, NamedTuple, Protocol

import xxhash

from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError

CUT_LOADERS = ("json", "jsonl", "yaml")
_STRETCH_BYTES = 1 << 17
_JSON_START = re.compile(rb'[ \t\r\n]*+\[(\s*+)(\{\s*+"[^"]*+")')
_YAML_START = re.compile(rb"(?>(?:---)?[ \t]*+(?:#.*+)?\r?\n)*+- ")
# An anchor, the end of a document or a directive bears on the rest of the file.
_YAML_ANCHOR = re.compile(rb"&(?<![^\s\[{,:]&)\S")
_YAML_MARKER = re.compile(rb"\n(?:\.\.\.|---|%)")
_LONE_CR = re.compile(rb"\r(?!\n)")  # which ends a line that these patterns do not see


class Stretch(NamedTuple):
    opening: int  # a digest of its first record, wherever that is
    digest: int  # of all its bytes, and of all else in the file that decides what they are parsed into
    line: int = 0  # in a sheet
    height: int = 0  # its lines there
    size: int = 0  # its lines of delimited text, or its bytes in a list


class Earlier(NamedTuple):
    """The stretches of an earlier version, by their openings."""

    stretches: Mapping[int, Stretch]
    pass_over: Callable[[Stretch], bool]  # Told of one as it now lies, it says whether that is left unread.
    is_searching: Callable[[], bool] = lambda: True

    def records_to_next(self, records: Iterable[bytes], fewest: int) -> int | None:
        """How many of these come before one that opens a stretch."""
        if not (self.stretches and self.is_searching()):
            return None
        openings = map(xxhash.xxh3_64_intdigest, islice(records, fewest, None))
        return next(compress(count(fewest), map(self.stretches.__contains__, openings)), None)


class Chooser(Protocol):
    """Picks the records to read. A `context` is all outside them that decides how they are read."""

    def choose(self, context: bytes, records: Sequence[Any], stretch: Stretch | None, /) -> Sequence[int]: ...

    def earlier(self, context: bytes, /) -> Earlier:
        """The stretches that `choose` was given in the file's last version."""


class CutList(NamedTuple):
    """A file that is one list, whose items lie between two offsets."""

    file: RawFile
    start: int
    end: int
    seam: re.Pattern[bytes]  # where each item but the first starts

    def blocks(self, load: Callable[[RawFile], Any], chooser: Chooser) -> Iterator[list[Any]]:
        """The chosen records. Raises LoadError, which need not be the whole file's, at the first doubt."""
        earlier, start = chooser.earlier(b""), self.start
        while start < self.end:
            opening = xxhash.xxh3_64_intdigest(next(self._items(start, start)))
            old = earlier.stretches.get(opening)
            if old and self._digest(start, start + old.size) == old.digest and earlier.pass_over(old):
                start += old.size
                continue
            end = self._end_of_changes(start, earlier) or self._seam_from(start + _STRETCH_BYTES)
            records = load(self.file._replace(content=self._alone(start, end)))
            if type(records) is not list or not records:
                raise LoadError("this part of the file is no list")
            stretch = Stretch(opening, self._digest(start, end), size=end - start)
            yield [records[place] for place in chooser.choose(b"", records, stretch)]
            start = end

    def _end_of_changes(self, start: int, earlier: Earlier) -> int | None:
        first = self._seam_from(start + _STRETCH_BYTES // 8)
        limit = start + 2 * _STRETCH_BYTES
        found = earlier.records_to_next(self._items(first, limit), 0)
        return None if found is None else first + sum(map(len, islice(self._items(first, limit), found)))

    def _items(self, start: int, limit: int) -> Iterator[bytes]:
        content, end = self.file.content, self._seam_from(max(limit, start + 1))
        seams = map(re.Match.start, self.seam.finditer(content, start + 1, end))
        yield from (content[low:high] for low, high in pairwise([start, *seams, end]))

    def _seam_from(self, offset: int) -> int:
        found = self.seam.search(self.file.content, offset, self.end)
        return found.start() if found else self.end

    def _digest(self, start: int, end: int) -> int:
        """0 unless an item ends there."""
        return xxhash.xxh3_64_intdigest(self._alone(start, end)) if self._seam_from(end) == end else 0

    def _alone(self, start: int, end: int) -> bytes:
        content = self.file.content
        if self.file.loader == "json":
            return b"[%b]" % content[start:end].removeprefix(b",")
        return content[start : end + 1]  # with its line feed


def cut_list(file: RawFile) -> CutList | None:
    """If the file is surely a list, or else is not valid."""
    if file.encoding != "utf-8":
        return None
    content = file.content
    start = len(BOM_UTF8) * content.startswith(BOM_UTF8)
    if file.loader == "jsonl" and content.startswith(b"{", start):
        return CutList(file, start, len(content), re.compile(rb"\n(?=\{)"))
    if file.loader == "json" and (found := _JSON_START.match(content, start)):
        # Without indentation to tell, the first record's first name is a sign of the next record.
        indent, name = map(re.escape, found.groups())
        seam = rb",(?<=\},)(?=%b)" % (indent + rb"\{" if b"\n" in found[1] else rb"\s*+" + name)
        end = content.rfind(b"]")
        is_closed = end > found.end() and not content[end + 1 :].strip(b" \t\r\n")
        return CutList(file, found.start(1), end, re.compile(seam)) if is_closed else None
    if file.loader == "yaml" and (found := _YAML_START.match(content, start)):
        has_anchor = b"&" in content and _YAML_ANCHOR.search(content)
        has_lone_cr = b"\r" in content and _LONE_CR.search(content)
        if not (has_anchor or has_lone_cr or _YAML_MARKER.search(content, found.end())):
            return CutList(file, start, len(content), re.compile(rb"\n(?=- )"))
    return None
