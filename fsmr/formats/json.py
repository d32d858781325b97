"""The `json` loader: strict JSON, with duplicate keys refused.

The outline of a JSON or JSON5 text is found here too, since neither parser tells where its parts are.
"""

import json
import re
from functools import cached_property
from typing import Any, NoReturn

from fsmr.formats.content import RawFile
from fsmr.formats.errors import (
    MAX_DEPTH,
    LoadError,
    check_number,
    duplicate_key,
    finite_float,
    is_too_deep,
    too_deep,
)
from fsmr.formats.neighbours import Part, Slot
from fsmr.formats.outline import LineCounter, Outline
from fsmr.formats.tree import TreeDocument

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
ESCAPE_ERRORS = ValueError, OverflowError  # what pyjson5 raises for a \U escape past U+10FFFF
_JSON5_HINT = "Remove {}, or read the file with the `json5` loader."


def load(file: RawFile) -> Any:
    text = file.document()
    if not text or text.isspace():
        raise LoadError("the file is empty", 1, 1, "JSON needs a value, such as {} or [].")
    return parse(text)


class JsonDocument(TreeDocument):
    def _data_of(self, part: Part) -> Any:
        return part.node.value if part.is_collection else parse(part.token)

    def _bracketed_like(self, value: Any, slot: Slot) -> Part | None:
        """A program that writes JSON lays out its lists as it does its mappings."""
        return super()._bracketed_like(value, slot) or super()._bracketed_like({0: 0}, slot)

    def _text(self, value: str, slot: Slot) -> str:
        return self._quoted(value, '"')

    def _quoted(self, text: str, quote: str) -> str:
        return json.dumps(text) if self._escapes_letters else super()._quoted(text, quote)

    @cached_property
    def _escapes_letters(self) -> bool:
        return self.text.text.isascii() and bool(re.search(r"\\u(?!00[0-7])", self.text.text))


def document(file: RawFile) -> JsonDocument:
    return JsonDocument(file, outline(file.document()))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("duplicate key")
    return mapping


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"JSON has no {constant}")


_decode = json.JSONDecoder(object_pairs_hook=_unique, parse_float=finite_float, parse_constant=_refuse).decode


def parse(text: str, first_line: int = 1) -> Any:
    """The value of one JSON text."""
    try:
        data = _decode(text)
    except json.JSONDecodeError as error:
        raise _reworded(error, first_line) from None
    except (ValueError, RecursionError) as error:
        outline(text, first_line)  # Finds the same fault, and knows where it is.
        raise LoadError(f"invalid JSON: {error}", first_line) from None
    if len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH and is_too_deep(data):
        outline(text, first_line)
        raise too_deep(first_line)
    if "\\" in text and _SURROGATE_ESCAPE.search(text):
        outline(text, first_line)
    return data


def _reworded(error: json.JSONDecodeError, first_line: int) -> LoadError:
    text, offset = error.doc, error.pos
    before, rest = text[:offset].rstrip(), text[offset : offset + 80]
    problem = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
    hint = None
    if rest.startswith(("//", "/*")):
        problem, hint = "comments are not allowed", _JSON5_HINT.format("the comment")
    elif "trailing comma" in problem or (before.endswith(",") and rest.startswith(("]", "}"))):
        problem, hint = "a trailing comma is not allowed", _JSON5_HINT.format("the comma")
        offset = text.rindex(",", 0, offset + 1)
    elif rest.startswith("'") or ("property name" in problem and re.match(r"[\w$]", rest)):
        problem = "keys and text need double quotes"
        hint = "Use double quotes, or read the file with the `json5` loader."
    elif problem == "extra data":
        problem = "more text follows the value"
        hint = "Put several values in a list, or one on each line for the `jsonl` loader."
    elif "escape" in problem:
        hint = "Write a backslash as \\\\."
    elif "control character" in problem:
        hint = "Close the quotes, or write a line break as \\n and a tab as \\t."
    elif not rest:
        problem, offset = "the text ends before the value does", len(before)
    located = json.JSONDecodeError("", text, offset)
    return LoadError(f"invalid JSON: {problem}", located.lineno + first_line - 1, located.colno, hint)


_TOKEN = re.compile(
    r"""
    (?P<comment> //[^\n\u2028\u2029]* | /\*.*?(?:\*/|\Z) )
    | (?P<open> [\[{] )
    | (?P<close> [\]}] )
    | (?P<string> "(?>[^"\\]++|\\.)*+"? | '(?>[^'\\]++|\\.)*+'? )
    | (?P<word> [^\s\ufeff\[\]{}:,"'/]+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_HARMLESS = re.compile(r"""[-.\d]{1,99}|true|false|null|["'][^\\]*""").fullmatch
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def outline(text: str, first_line: int = 1, json5: bool = False, only_check: bool = False) -> Outline:
    """The places of a text whose syntax is right, at least up to its first other fault.

    Raises for what the parsers let through, or refuse without saying where.
    With `only_check`, which is quicker, the result lacks what cannot be at fault.
    """
    cursor = LineCounter(text, first_line)
    top = Outline(first_line, 1, [])
    stack = [top]
    entry = None  # The key whose value comes next.
    for token in _TOKEN.finditer(text):
        kind, word = token.lastgroup, token[0]
        if kind == "comment":
            continue
        if kind == "close":
            if len(stack) > 1 and (closed := stack.pop()) and not only_check:
                closed.end = cursor.at(token.end())
            entry = None
            continue
        siblings = stack[-1].value
        is_key = entry is None and type(siblings) is dict
        if only_check and not is_key and kind != "open" and _HARMLESS(word):
            entry = None
            continue
        place = cursor.node(*token.span())
        if is_key:
            key = _string(word, place, json5)
            if key in siblings:
                raise duplicate_key(key, place.span("key"), siblings[key].line)
            entry = siblings[key] = place
            continue
        if entry is None:
            siblings.append(place)
        else:
            entry.hold(place)
        holder, entry = entry or place, None
        if kind == "open":
            if len(stack) > MAX_DEPTH:
                raise too_deep(place.line, place.column)
            holder.value = [] if word == "[" else {}
            stack.append(holder)
        elif kind == "word":
            _check_word(word, place, json5)
        elif "\\u" in word or "\\U" in word:
            _string(word, place, json5)
    root: Outline = top.value[0] if top.value else top
    return root


def _string(word: str, place: Outline, json5: bool) -> str:
    quoted = word[0] in "\"'"
    if "\\" not in word:
        return word[1:-1] if quoted else word
    if json5:
        import pyjson5

        decode, refusal = pyjson5.decode, pyjson5.Json5Exception
    else:
        decode, refusal = json.loads, ValueError  # type: ignore[assignment]
    try:
        text: str = decode(word if quoted else f'"{word}"')
    except (refusal, *ESCAPE_ERRORS):
        raise LoadError.at(place.span(), "the text has an invalid escape") from None
    if _SURROGATE.search(text):
        raise LoadError.at(place.span(), "a \\u escape is half of a surrogate pair, not a character")
    return text


def _check_word(word: str, place: Outline, json5: bool) -> None:
    if not json5 and word in ("NaN", "Infinity", "-Infinity"):
        raise LoadError.at(place.span(), f"JSON has no {word}", "The `json5` loader reads it.")
    check_number(word, place.line, place.column)
