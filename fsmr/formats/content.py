"""One file's bytes with the loader chosen for them, their decoding to text, and the way back.

Also the faults of a file that no parser would name: an LFS pointer, a merge conflict, pasted text.
"""

import codecs
import io
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import webencodings

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.spans import Edit, Span
from fsmr.formats.catalog import FORMATS
from fsmr.formats.errors import LoadError

Splice = tuple[int, int, str]  # two offsets, and what takes the place of the text between them

ZIP_START = b"PK\3\4"  # as most workbooks begin
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ENCODING_HINT = (
    "Save the file as UTF-8, or name its encoding with the loader's `encoding` option, "
    "such as `encoding: {}`."
)


class RawFile(NamedTuple):
    loader: str
    content: bytes
    options: Mapping[str, Any]
    first_line: int

    @property
    def encoding(self) -> str:
        return str(self.options.get("encoding", "utf-8"))

    @property
    def line_ends(self) -> tuple[str, ...]:
        """In a file that may be cut at its line feeds, a lone carriage return ends no line."""
        return ("\n",) if self.loader in FORMATS and FORMATS[self.loader].splittable else ("\n", "\r")

    def lines(self, text: str | None = None) -> list[str]:
        """As errors count and show them, of the whole file or of the start of its text."""
        text = self.text("replace") if text is None else text
        return (with_line_feeds(text) if "\r" in self.line_ends else text.replace("\r\n", "\n")).split("\n")

    def text(self, errors: str = "strict") -> str:
        """The content as text, with its line ends as they are."""
        text: str
        try:
            if self.first_line == 1:
                text, _ = webencodings.decode(self.content, self.encoding, errors)
            else:
                text, _ = webencodings.lookup(self.encoding).codec_info.decode(self.content, errors)
        except UnicodeDecodeError as error:
            raise self._undecodable(error) from None
        return text

    def document(self) -> str:
        """The text of a structured format, in which any line end reads as a line feed."""
        text = with_line_feeds(self.text())
        if "\0" in text:
            line, column = position(text, text.index("\0"))
            message = "the file holds a NUL character: it is not text, or its encoding is another"
            raise LoadError(message, line, column, _ENCODING_HINT.format("utf-16le"))
        return text

    def _undecodable(self, error: UnicodeDecodeError) -> LoadError:
        # Single-byte codecs all report themselves as "charmap".
        label = self.encoding if error.encoding == "charmap" else error.encoding
        codec = webencodings.lookup(label).codec_info.name if error.encoding == "charmap" else label
        before = self.lines(error.object[: error.start].decode(codec, "replace"))
        line, column = len(before), len(before[-1]) + 1
        message = f"the text is not valid {label} (byte 0x{error.object[error.start]:02X})"
        return LoadError(message, line + self.first_line - 1, column, _ENCODING_HINT.format("cp1252"))


class Line(NamedTuple):
    start: int
    end: int
    after: int  # where the next starts


class FileText:
    """A file's text, of which edits replace parts. Offsets count its characters, line ends as they are."""

    def __init__(self, file: RawFile) -> None:
        self._content, self._first_line = file.content, file.first_line
        self.text: str
        self.text, encoding = webencodings.decode(file.content, file.encoding, "strict")
        self.encode = encoding.codec_info.encode
        self._mark = next((each for each in _MARKS if file.content.startswith(each)), b"")
        self._line_ends = ends = file.line_ends
        self.newline = first[0] if (first := re.search("|".join(["\r\n", *ends]), self.text)) else "\n"
        # With no Python step for each line, which took half the time of an edit to a large sheet.
        self._starts = [
            0,
            *accumulate(map(len, io.StringIO(self.text, newline="" if "\r" in ends else "\n"))),
        ]
        if self.text[-1:] in ("", *ends):  # the last line is empty
            self._starts.append(len(self.text))

    def offsets(self, span: Span) -> tuple[int, int]:
        """Whole lines have their last line end."""
        first, last = span.line - self._first_line, span.end_line - self._first_line
        if span.column is None or span.end_column is None:
            return self._starts[first], self._starts[last + 1]
        return self._starts[first] + span.column - 1, self._starts[last] + span.end_column - 1

    def offset(self, line: int, column: int) -> int:
        return min(self._starts[line - self._first_line] + column - 1, len(self.text))

    def of(self, span: Span) -> str:
        return self.text[slice(*self.offsets(span))]

    def line_around(self, offset: int) -> Line:
        index = self._index(offset)
        start, after = self._starts[index : index + 2]
        has_crlf = self.text.endswith("\r\n", start, after)
        return Line(start, after - has_crlf - self.text.endswith(self._line_ends, start, after), after)

    def lead(self, offset: int) -> str:
        """What is before an offset on its line."""
        return self.text[self.line_around(offset).start : offset]

    def before_spaces(self, offset: int) -> int:
        while offset and self.text[offset - 1] in " \t":
            offset -= 1
        return offset

    def after_line(self, offset: int) -> int:
        """Where the next line starts. That is past the end if the last line has no line end; see `edits`."""
        _, end, following = self.line_around(offset)
        return following + (end == following)

    def after_last_line(self) -> int:
        return self.after_line(len(self.text) - 1) if self.text else 0

    def blank_lines_before(self, offset: int) -> Iterator[int]:
        """Where each starts, going up from the start of a line."""
        while offset and self.text[(start := self.line_around(offset - 1).start) : offset].isspace():
            yield (offset := start)

    def blank_lines_after(self, offset: int) -> Iterator[int]:
        """Where each ends, going down from the start of a line."""
        while (
            offset < len(self.text) and self.text[offset : (end := self.line_around(offset).after)].isspace()
        ):
            yield (offset := end)

    def position(self, offset: int) -> tuple[int, int]:
        index = self._index(offset)
        return index + self._first_line, offset - self._starts[index] + 1

    def edit(self, start: int, end: int, text: str = "") -> Edit:
        return Edit(Span(*self.position(start), *self.position(end)), text)

    def edits(self, splices: Iterable[Splice]) -> list[Edit]:
        """Of splices that are written as if each line, and the last too, ended in a line feed."""
        found, size = joined(splices), len(self.text)
        if found and found[-1][1] > size:
            start, _, text = found.pop()
            if start > size:
                start, text = size, "\n" + text
            elif start and not text:
                start = self.line_around(start - 1).end
            found.append((start, size, text.removesuffix("\n")))
        changes = ((start, end, text.replace("\n", self.newline)) for start, end, text in found)
        return [self.edit(start, end, text) for start, end, text in changes if self.text[start:end] != text]

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """Raises ValueError if edits overlap, or the encoding lacks a character."""
        # The old bytes are copied, since some encodings have two ways to write a character.
        pieces, done, at = [self._mark], 0, len(self._mark)
        splices = ((self.offsets(span), text) for span, text in edits)
        for (start, end), text in sorted(splices, key=lambda each: each[0]):
            if start < done:
                raise ValueError("two edits overlap")
            kept, replaced = (len(self.encode(self.text[a:b])[0]) for a, b in ((done, start), (start, end)))
            pieces += [self._content[at : at + kept], self.encode(text)[0]]
            done, at = end, at + kept + replaced
        return b"".join([*pieces, self._content[at:]])

    def _index(self, offset: int) -> int:
        return bisect_right(self._starts, offset, hi=len(self._starts) - 1) - 1


def joined(splices: Iterable[Splice]) -> list[Splice]:
    """In order, with those that touch as one. Those at one point keep the order that they have."""
    found: list[tuple[int, int, list[str]]] = []
    for start, end, text in sorted(splices, key=lambda each: each[:2]):
        if found and start <= found[-1][1]:
            found[-1][2].append(text)
            found[-1] = found[-1][0], max(end, found[-1][1]), found[-1][2]
        else:
            found.append((start, end, [text]))
    return [(start, end, "".join(texts)) for start, end, texts in found]


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def position(text: str, offset: int) -> tuple[int, int]:
    """The line and column of an offset."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def splittable(head: bytes, options: Mapping[str, Any]) -> bool:
    """Whether a file that starts so may be cut after b"\\n" bytes and its pieces decoded alone."""
    named = webencodings.lookup(options.get("encoding", "utf-8"))
    _, actual = webencodings.decode(head[:3], named)
    # Later pieces have no byte-order mark to overrule the option, and no shift state.
    return bool(actual.name == named.name and not named.name.startswith(("utf-16", "iso-2022")))


# Odd spaces, curly quotes, full-width colon and comma, and a byte-order mark.
_LOOK_ALIKE = r"[\xa0\u2002-\u200b\u202f\u3000\u201c\u201d\uff0c\uff1a\ufeff]"


def lfs_pointer(file: RawFile) -> LoadError | None:
    if file.first_line > 1 or not file.content.startswith(b"version https://git-lfs.github.com/spec/"):
        return None
    hint = "Install Git LFS and run `git lfs pull` to fetch the file."
    return LoadError("this is a Git LFS pointer, not the file's content", 1, 1, hint)


def conflict_marker(file: RawFile) -> LoadError | None:
    if b"<" not in file.content and b">" not in file.content:
        return None
    text = "\n".join(file.lines())
    marker = re.search(r"^(?:<{7}|>{7})(?: |$)", text, re.MULTILINE)
    if marker is None or file.loader == "msgpack" or file.content.startswith(ZIP_START):
        return None
    line = position(text, marker.start())[0] + file.first_line - 1
    hint = "Finish the merge: keep the right lines and remove the <<<<<<<, ======= and >>>>>>> markers."
    return LoadError("the file has an unresolved merge conflict", line, 1, hint)


def pasted_text_hint(file: RawFile, error: Diagnostic) -> str | None:
    """Explains a syntax error where the line looks right but is not."""
    import unicodedata

    if error.line is None or not error.message.startswith("invalid "):
        return None
    lines = file.lines()
    if lines[0].startswith("```"):
        return "Remove the Markdown fence (```) around the content."
    # YAML notices a key that has gone wrong only on the next line.
    index = error.line - file.first_line
    for at in (index, index - 1) if file.loader.startswith("yaml") else (index,):
        if 0 <= at < len(lines) and (found := re.search(_LOOK_ALIKE, lines[at])):
            character = f"U+{ord(found[0]):04X}, a {unicodedata.name(found[0]).lower()}"
            note = f"Line {at + file.first_line} holds {character}, at column {found.start() + 1}"
            return f"{note}: if that is not inside text, type it again. {error.hint or ''}".rstrip()
    return None
