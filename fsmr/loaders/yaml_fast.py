"""Reads YAML with yaml-rs, and declines any text that yaml-rs would misread or crash on.

yaml-rs drops tags, does not merge `<<`, expands aliases without bound, takes `_1` and `0b1` for
numbers, makes tuples of keys that are lists, and overflows the stack on deep nesting.

This scan sees every byte of a build. Any search for two characters, and any regular expression,
costs 0.6 ms/MB or more, while a search for one character costs 0.015. So each check starts from
single characters and looks closer only where it finds one.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml_rs

from fsmr.loaders.nesting import MAX_DEPTH, types_by_level

# What stands between a line's start and a nested block: indentation and `- `, `? `, `: `.
# Each column of it opens at most two levels, so narrower text stays within the limit.
_MARGIN = MAX_DEPTH // 2 - 4
_WIDE_MARGIN = re.compile(rf"[-?: \t]{{{_MARGIN}}}")
_STRIDE = 12
_MARGIN_AS_SPACES = bytes.maketrans(b"-?:\t", b"    ")

# A word that only yaml-rs takes for a number.
_FALSE_NUMBER = re.compile(
    r"(?<![^\s\[{,:])[-+]?(?:0[bBXO]|(?=[^\s_\[{,:]*+_)[\d._])[-+.\dA-Fa-f_xo]*+(?![^\s\]},:])"
)
_NUMBER_TAIL = re.compile(r"[-+.\dA-Fa-f_]{0,64}+(?![g-zG-Z])")


def documents(text: str) -> list[Any] | None:
    """The documents of `text`, or None when the other parser must read it or word its error."""
    if _has_wide_margin(text) or _has_version_difference(text):
        return None
    try:
        if suspects := sorted({*_indicators(text), *_false_numbers(text)}):
            # Most suspects are harmless, inside a string, and only a parser can tell. `@` is
            # allowed there too but cannot start a node, so this fails if any suspect starts one.
            pieces = zip([-1, *suspects], [*suspects, len(text)], strict=True)
            _parse("@".join(text[start + 1 : end] for start, end in pieces))
        found = _parse(text)
    except (yaml_rs.YAMLDecodeError, TypeError):  # TypeError: a key holds a list.
        return None
    return None if _has_free_form(text) and not _is_plain(found) else found


def _parse(text: str) -> list[Any]:
    # Without a document in front, several documents would look like one list.
    found: Any = yaml_rs.loads("0\n...\n" + text, parse_datetime=False)
    return found[1:] if found else []


def _offsets(text: str, character: str) -> Iterator[int]:
    offset = text.find(character)
    while offset >= 0:
        yield offset
        offset = text.find(character, offset + 1)


def _has_wide_margin(text: str) -> bool:
    # A wide margin shows in a sample of every twelfth character, at a twelfth of the cost.
    sample = text[::_STRIDE].encode("ascii", "replace").translate(_MARGIN_AS_SPACES)
    run = b" " * (_MARGIN // _STRIDE)
    index = sample.find(run)
    while index >= 0:
        if _WIDE_MARGIN.search(text, max(index - 1, 0) * _STRIDE, index * _STRIDE + _MARGIN):
            return True
        index = sample.find(run, index + 1)
    return False


def _has_version_difference(text: str) -> bool:
    return "\ufeff" in text or any(text[at - 1 : at] in ("", "\n") for at in _offsets(text, "%"))


def _indicators(text: str) -> Iterator[int]:
    """Where a tag, anchor, alias or merge key may start."""
    for character in "!&*":
        for offset in _offsets(text, character):
            if _may_start_node(text, offset):
                yield offset
    if "<" in text and "<<" in text:
        yield from (match.start() for match in re.finditer("<<", text))


def _may_start_node(text: str, offset: int) -> bool:
    # Margins are narrow by now, so a longer stretch of blanks cannot hide what is before it.
    before = text[max(offset - _MARGIN, 0) : offset].rstrip(" \t")
    return before[-1:] in "\n-?:,[{"


def _false_numbers(text: str) -> Iterator[int]:
    hits = [at for at in _offsets(text, "_") if _NUMBER_TAIL.match(text, at)]
    for letter in "bBXO":
        # Inlined, as `b` is common.
        at = text.find(letter)
        while at >= 0:
            if text[at - 1] == "0":
                hits.append(at)
            at = text.find(letter, at + 1)
    line_end = 0
    for at in sorted(hits):
        if at >= line_end:
            line_start = text.rfind("\n", 0, at) + 1
            line_end = text.find("\n", at) % (len(text) + 1)
            yield from (match.start() for match in _FALSE_NUMBER.finditer(text, line_start, line_end))


def _has_free_form(text: str) -> bool:
    """Whether the text can nest without a margin, or can have a collection for a key."""
    return "?" in text or any(
        not text.startswith(("[]\n", "{}\n"), at) for bracket in "[{" for at in _offsets(text, bracket)
    )


def _is_plain(found: list[Any]) -> bool:
    return not any(
        depth > MAX_DEPTH or tuple in types or frozenset in types
        for depth, types in enumerate(types_by_level(found))
    )
