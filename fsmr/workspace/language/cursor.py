"""Goes between a text as it is being typed and its data: the path at the cursor, and a span's own word.

A mark is typed at the cursor, what is unfinished around it is closed, and the format's own loader reads the
result. Wherever the mark turns up in the data is where the cursor is.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from fsmr import formats
from fsmr.config.model import Loader
from fsmr.core.fields import part_at
from fsmr.core.spans import Span
from fsmr.formats.catalog import YAML_FORMATS
from fsmr.formats.content import FileText, RawFile
from fsmr.formats.documents import quoted
from fsmr.worker.locating.records import walk
from fsmr.workspace.model import Path

MARK = "zqxcursorxqz"
_LINES_DROPPED = 3  # with errors of their own, above the cursor
_TOKEN = re.compile(r""""(?>[^"\\\n]|\\.)*+("?)|(?<!\w)'[^'\n]*+('?)|[][{}()]""")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_QUOTES = ('"', "'")


class Word(NamedTuple):
    """A scalar or a part of one, cut in two at the cursor."""

    lead: str
    rest: str

    @property
    def text(self) -> str:
        return self.lead + self.rest

    def between(self, separator: str) -> "Word":
        """The piece that has the cursor. `separator` is a pattern."""
        return Word(re.split(separator, self.lead)[-1].lstrip(), re.split(separator, self.rest)[0].rstrip())

    def offsets(self, text: str, offset: int) -> tuple[int, int]:
        """Escapes and folded lines are not in the data, so with those it is only the letters at hand."""
        is_as_written = text.endswith(self.lead, 0, offset) and text.startswith(self.rest, offset)
        lead, rest = self if is_as_written and "\n" not in self.text else self.between(r"\W")
        return offset - len(lead), offset + len(rest)


class Cursor(NamedTuple):
    data: Any  # the file's. A key at the cursor still has the mark
    path: Path
    word: Word
    is_key: bool  # the word is the last step of the path, and not the value there

    @property
    def siblings(self) -> list[Any]:
        holder = part_at(self.data, self.path[:-1])
        return list(holder) if self.is_key and isinstance(holder, dict) else []


def text_of(text: str) -> FileText:
    return FileText(RawFile("text", content_of(text, "utf-16"), {}, 1))


def content_of(text: str, encoding: str = "utf-8") -> bytes:
    """What a loader that expects some encoding reads as this text. A byte-order mark overrules any."""
    return ("\ufeff" * (encoding != "utf-8") + text).encode(errors="replace")


def cursor_at(text: str, offset: int, loader: Loader) -> Cursor | None:
    """None in a comment, and where no mending makes the text parse."""
    offset = inside_quotes(text, offset)
    options = {name: value for name, value in loader.options.items() if name not in ("type", "encoding")}
    head, tail = (re.sub(r"\r\n?", "\n", each) for each in (text[:offset], text[offset:]))
    for _ in range(_LINES_DROPPED):
        failed_at = None
        for candidate, is_for_key in _mended(head, tail, loader):
            try:
                data = formats.load(loader.use, content_of(candidate), options)
                found = _find_mark(list(data) if isinstance(data, Iterator) else data)
            except formats.LoadError as error:
                failed_at = error.first.line
                continue
            if found is None or found.is_key or not is_for_key:
                return found
        lines = head.split("\n")
        if failed_at is None or len(lines) == 1:
            break
        del lines[min(failed_at, len(lines) - 1) - 1]
        head = "\n".join(lines)
    return None


def inside_quotes(text: str, offset: int) -> int:
    """A cursor on an opening quote is taken to be just after it."""
    return offset + (text.startswith(_QUOTES, offset) and not is_quoted(text, offset))


def is_quoted(text: str, offset: int) -> bool:
    return unclosed(text[text.rfind("\n", 0, offset) + 1 : offset]).startswith(_QUOTES)


def unclosed(text: str) -> str:
    """The quote and the brackets that would close it."""
    waiting: list[str] = []
    for token in _TOKEN.finditer(text):
        if token[0] in _CLOSERS:
            waiting.append(_CLOSERS[token[0]])
        elif "" in token.groups() and token.end() == len(text):
            waiting.append(token[0][0])
        elif waiting[-1:] == [token[0]]:
            waiting.pop()
    return "".join(reversed(waiting))


def _mended(head: str, tail: str, loader: Loader) -> Iterator[tuple[str, bool]]:
    """Texts with the mark, those that change least first. With each, whether it makes the mark a key."""
    is_yaml, is_toml = loader.format in YAML_FORMATS, loader.use == "toml"
    line_start = head.rfind("\n") + 1
    line = head[line_start:] + tail.partition("\n")[0]
    letters = r"[\w-]*" if is_toml and "=" not in head[line_start:] else r"[\w./+-]*"
    start, end = len(head) - _length(letters, head[line_start:][::-1]), _length(letters, tail)
    if not is_quoted(head, len(head)):
        quote = "" if is_yaml else '"'
        before = head[:start]
        if not (is_yaml or is_toml or loader.format.streamed) and before.rstrip()[-1:] not in "[{,:":
            before += ","
        head = f"{before}{quote}{head[start:]}{MARK}{tail[:end]}{quote}"
    elif (quote := unclosed(line)[:1]) in _QUOTES:
        head += MARK + tail[:end] + quote
    else:
        quote = unclosed(head[line_start:])[0]
        end = _length(rf"(?:[^{quote}\\\n]|\\.)*{quote}?", tail)
        head += MARK + tail[:end]
    tail = tail[end:]
    endings = ["", ": " if is_yaml else " = 0" if is_toml else ": null"]
    if re.fullmatch(r"\s*\w*\s*", line) and (is_yaml or is_toml):
        endings.reverse()
    rest, line_end, below = tail.partition("\n")
    closers = unclosed(head[line_start:] + rest)
    tails = [tail, rest + closers + line_end + below]
    if is_yaml and ")" not in closers:  # its brackets seldom span lines, and a parse that fails is slow
        tails.reverse()
    if not is_yaml and tail.lstrip()[:1] not in ",:=]}":
        tails.insert(is_toml, "," + tail)
    tails.append(unclosed(head[line_start:] if is_yaml else head))
    for each, ending in product(dict.fromkeys(tails), endings):
        yield head + ending + each, bool(ending)


def _length(pattern: str, text: str) -> int:
    return found.end() if (found := re.match(pattern, text)) else 0


def _find_mark(data: Any) -> Cursor | None:
    for path, value in walk(data, ()):
        if path and isinstance(path[-1], str) and MARK in path[-1]:
            return Cursor(data, path, Word(*path[-1].split(MARK, 1)), True)
        if isinstance(value, str) and MARK in value:
            word = Word(*value.split(MARK, 1))
            if path:
                part_at(data, path[:-1])[path[-1]] = word.text
            return Cursor(data, path, word, False)
    return None


def as_typed(label: str, is_key: bool, is_text: bool, loader: Loader, text: str, end: int) -> str:
    """What to write for a choice, in place of a word that ends at `end`."""
    if is_quoted(text, end):
        return label.replace('"', '""') if loader.format.tabular else quoted(label)[1:-1]
    if loader.format.tabular:
        return label
    is_yaml, is_toml = loader.format in YAML_FORMATS, loader.use == "toml"
    if is_yaml:
        is_bare = bool(re.fullmatch(r"\w(?>[\w./ -]|:(?! |$))*+(?<! )", label)) and label.lower() != "null"
    else:
        is_bare = is_key and is_toml and bool(re.fullmatch(r"[\w-]+", label, re.ASCII))
    is_header = is_toml and text[text.rfind("\n", 0, end) + 1 : end].lstrip().startswith("[")
    lacks_value = is_key and not is_header and not re.match(r"[ \t]*[:=.\]]", text[end:])
    assignment = (" = " if is_toml else ": ") * lacks_value
    return (label if is_bare or not (is_text or is_key) else quoted(label)) + assignment


def underlined(text: FileText, span: Span) -> tuple[int, int]:
    """The offsets to mark for a span: no more than its first line, and for a point the token there."""
    try:
        start, end = text.offsets(span)
    except IndexError:  # past the end, where a parser met no more
        start = end = len(text.text)
    if start >= len(text.text.rstrip()):
        start = end = len(text.text.rstrip())
    line_start, line_end, _ = text.line_around(start)
    if (end := min(end, line_end)) > start:
        return start, end
    if size := _length(r"\w+|\S", text.text[start:line_end]):
        return start, start + size
    written = text.text[line_start:start].rstrip()
    return line_start + len(written) - _length(r"\w+|\S", written[::-1]), max(
        start, line_start + len(written)
    )


def places_of(word: str, text: FileText, start: int, end: int) -> list[tuple[int, int]]:
    """Where a word stands alone between two offsets."""
    pattern = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
    return [each.span() for each in pattern.finditer(text.text, start, end)] if word else []
