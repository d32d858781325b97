"""libyaml's stream of events, corrected where it departs from YAML 1.2, with its errors reworded."""

import re
from bisect import bisect_right
from contextlib import suppress
from typing import Any

import yaml

from fsmr.core.markers import UNSET
from fsmr.formats.content import position
from fsmr.formats.errors import LoadError, too_deep
from fsmr.formats.outline import Outline
from fsmr.formats.yaml.written import TIGHT_COMMENT

# libyaml refuses control characters, takes NEL, LS and PS for line ends, and drops the `?` of
# `[?a]`. To yaml-rs these are all ordinary text, so they pass through libyaml disguised as
# characters of the last private plane. So does the `!` of `{a: !unset}`, where libyaml wants a space.
_SPECIAL = "".join(
    map(chr, [*range(1, 9), 11, 12, *range(14, 32), *range(0x7F, 0xA0), 0x2028, 0x2029, 0xFFFE, 0xFFFF])
)
_DISGUISE = {character: chr(0x10FE00 + index) for index, character in enumerate(_SPECIAL + "?!")}
_REVEAL = {ord(disguise): character for character, disguise in _DISGUISE.items()}
_LEADING_QUESTION = re.compile(r"\?(?<![^ \t\n,\[{]\?)(?![ \t\n]|\Z)")
_BARE_UNSET = re.compile(r"!(?=unset[\]}])")
_DISGUISED_UNSET = UNSET.replace("!", _DISGUISE["!"])
_ANY_DISGUISE = re.compile("[\U0010fe00-\U0010feff]|\\\\U0010[fF][eE]")

# Editors leave tabs on blank lines and before comments. That is valid, but not to libyaml.
_TABS_BEFORE_NOTHING = re.compile(r"^\t[ \t]*+(?=#|$)", re.MULTILINE)

_ANCHOR = re.compile(r"(?:!\S*+(?>\s|#.*)++)?[&*]([^\s,\[\]{}]*)")
_FOREIGN_ANCHOR = re.compile(r"(?<=[&*])[-0-9A-Z_a-z]*+[^\0-\x7f][^\s,\[\]{}]*+")
_COMMENT_AHEAD = re.compile(rf"[ \t]++({TIGHT_COMMENT}.*)")

_QUOTE = "Put the value in quotes if it is text."
_INDENT = "Check the indentation, and that any quoted value ends where it should."
_HINTS = {
    "mapping values are not allowed": 'Put text that contains ": " in quotes, or check the indentation.',
    "could not find expected ':'": "A key needs a colon and then a space.",
    "did not find expected key": _INDENT,
    "did not find expected '-'": _INDENT,
    "did not find expected ','": "A comma or a closing bracket is missing.",
    "cannot start any token": _QUOTE,
    "alphabetic or numeric character": _QUOTE,
    "escape": "Inside double quotes, write a backslash as \\\\. Single quotes take it as it is.",
    "hexdecimal number": "Inside double quotes, write a backslash as \\\\.",
    "unexpected end of stream": "A closing quote is missing.",
}


class YamlEvents:
    def __init__(self, text: str, legacy: bool, with_ends: bool = True, first_line: int = 1) -> None:
        self._first_line = first_line
        self.with_ends = with_ends  # of nodes, which take a fifth more time
        if "\t" in text:
            text = _TABS_BEFORE_NOTHING.sub("", text)
        self._text, self._disguised = text, 0
        has_disguise = ("\\U" in text or not text.isascii()) and _ANY_DISGUISE.search(text)
        if not legacy and not has_disguise:
            self._text, self._disguised = _LEADING_QUESTION.subn(_DISGUISE["?"], text)
            for each in filter(text.__contains__, _SPECIAL):  # much faster than one pattern for all
                self._text, self._disguised = self._text.replace(each, _DISGUISE[each]), 1
        if "!" in text and not has_disguise:
            self._text, count = _BARE_UNSET.subn(_DISGUISE["!"], self._text)
            self._disguised += count
        self._given = _with_ascii_anchors(self._text)
        self._parser: Any = yaml.CBaseLoader(self._given)
        self._line_starts: list[int] = []  # only where libyaml counts other lines than an editor does
        if not text.isascii() and any(each in self._text for each in "\x85\u2028\u2029"):
            self._line_starts = [0, *(end.end() for end in re.finditer("\n", text))]
        self._previous: Any = None
        self._current: Any = None
        self._end = 1, 1

    def check_syntax(self) -> None:
        """Raises the error that `next` would come to, in a small part of the time that composing takes.

        Not if a sign just before it may have an error of its own, which would say more.
        """
        parser: Any = yaml.CBaseLoader(self._given)
        try:
            parser.raw_parse()
        except yaml.MarkedYAMLError as error:
            end = error.problem_mark.index if error.problem_mark else 0
            if not re.search("[*&{[!]", "".join(self._text[:end].rsplit("\n", 2)[-2:])):
                raise self._reworded(error) from None
        except yaml.reader.ReaderError:
            pass

    def next(self) -> Any:
        try:
            event = self._parser.get_event()
        except yaml.MarkedYAMLError as error:
            raise self._reworded(error) from None
        except yaml.reader.ReaderError as error:
            before = self._text.encode()[: error.position].decode(errors="ignore")
            raise LoadError(f"invalid YAML: {error.reason}", *position(before, len(before))) from None
        except UnicodeDecodeError:
            raise LoadError("invalid YAML: the % escapes in a tag are not UTF-8") from None
        if self._disguised and getattr(event, "value", None) == _DISGUISED_UNSET and not event.style:
            event.tag, event.value = UNSET, ""
        if self._line_starts:
            event.start_mark, event.end_mark = map(self._recounted, (event.start_mark, event.end_mark))
        self._previous, self._current = self._current, event
        return event

    def _recounted(self, mark: Any) -> Any:
        if not (mark and self._line_starts):
            return mark
        line = bisect_right(self._line_starts, mark.index) - 1
        return yaml.Mark("", mark.index, line, mark.index - self._line_starts[line], None, 0)

    def node(self, event: Any) -> Outline:
        """With the span of `event`, which for a collection is only its opening."""
        start = event.start_mark
        if not start.column and start.index >= len(self._text):  # an empty one, put below the last line
            line, column = position(self._text, len(self._text))
            return Outline(line := line + self._first_line - 1, column, None, (line, column))
        if not self.with_ends:
            return Outline(start.line + self._first_line, start.column + 1)
        end = event.end_mark
        line, column = end.line + self._first_line, end.column + 1
        if column == 1 and type(event) is yaml.ScalarEvent:  # a block of text ends with its blank lines
            text = self._text[start.index : end.index].rstrip()
            line, column = position(" " * start.column + text, start.column + len(text))
            line += start.line + self._first_line - 1
        return Outline(start.line + self._first_line, start.column + 1, None, (line, column))

    def end_of_collection(self) -> tuple[int, int]:
        """Of the one just closed: its bracket, or else the last thing written in it."""
        start, end = self._current.start_mark, self._current.end_mark
        if end.index > start.index:
            self._end = end.line + self._first_line, end.column + 1
        elif type(self._previous) in (yaml.ScalarEvent, yaml.AliasEvent):
            self._end = self.node(self._previous).end or self._end
        return self._end

    def text_of(self, scalar: Any) -> str:
        text: str = scalar.value
        return text.translate(_REVEAL) if self._disguised else text

    def anchor_of(self, event: Any) -> str:
        """libyaml ends a name at a colon or the like, and puts the rest into the value."""
        mark = event.start_mark
        written = _ANCHOR.match(self._text, mark.index)
        name: str = written[1] if written else event.anchor
        if len(name) != len(event.anchor):
            message = f'the anchor name "{name}" may hold only letters, digits, "-" and "_"'
            raise LoadError(message, mark.line + 1, mark.column + 1, _QUOTE)
        return name

    def comment_in_place(self) -> str | None:
        """The comment that stands in the place of the empty value just read, if no space follows its #."""
        end = self._current.end_mark.index
        # In a flow mapping, the place of an empty value is that of the comma or the bracket after it.
        if self._text[end : end + 1] in (",", "}") and self._previous:
            end = self._text.find(":", self._previous.end_mark.index, end) + 1 or end
        found = _COMMENT_AHEAD.match(self._text, end)
        return found[1].translate(_REVEAL).rstrip() if found else None

    def _reworded(self, error: Any) -> LoadError:
        problem, mark, start = error.problem, *map(self._recounted, (error.problem_mark, error.context_mark))
        if "nesting depth" in problem:  # libyaml looks ahead, and so meets its own limit first.
            return too_deep(mark.line + 1, mark.column + 1)
        if self._text[mark.index : mark.index + 1] == "\t":
            message = "invalid YAML: a tab cannot be used for indentation"
            return LoadError(message, mark.line + 1, mark.column + 1, "Indent with spaces.")
        message = f"invalid YAML: {problem}"
        # These are noticed only further down, or at the end; the mistake is where they began.
        if start and ("expected ':'" in problem or mark.index >= len(self._text)):
            mark = start
        elif start and start.line != mark.line:
            message += f" {error.context} that starts on line {start.line + 1}"
        hint = next((hint for phrase, hint in _HINTS.items() if phrase in problem), None)
        if mark.index >= len(self._text):  # for libyaml, that is a line below the last
            return LoadError(message, *position(self._text, len(self._text.rstrip())), hint)
        return LoadError(message, mark.line + 1, mark.column + 1, hint)


def _with_ascii_anchors(text: str) -> str:
    """libyaml takes no others. Each letter becomes a `_`, so that every column stays where it is."""
    if text.isascii() or (masked := _FOREIGN_ANCHOR.sub(_mask, text)) == text:
        return text
    # The same may stand in a text, which only the scanner can tell.
    scanner: Any = yaml.CBaseLoader(masked)
    pieces: list[str] = []
    end = 0
    with suppress(yaml.YAMLError, UnicodeDecodeError):  # The parser meets it again.
        for token in iter(scanner.get_token, None):
            if type(token) is yaml.ScalarToken and token.start_mark and token.end_mark:
                start, after = token.start_mark.index, token.end_mark.index
                pieces += masked[end:start], text[start:after]
                end = after
    return "".join([*pieces, masked[end:]])


def _mask(name: re.Match[str]) -> str:
    return "".join("_" if not each.isascii() and f"a{each}".isidentifier() else each for each in name[0])
