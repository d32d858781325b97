"""Reads any YAML from libyaml's events: anchors, merges and tags, with the place of everything.

A scalar gets its type by the rules of YAML 1.2's core schema, or of YAML 1.1. Aliases stay shared
until `Outline.data`, so a file that would grow past the limit is refused unexpanded.
"""

import base64
import math
import re
from collections.abc import Callable
from datetime import date
from functools import cache
from typing import Any

import yaml

from fsmr.core.markers import UNSET
from fsmr.formats.errors import MAX_DEPTH, LoadError, duplicate_key, shown, too_deep
from fsmr.formats.outline import Outline
from fsmr.formats.yaml.libyaml import YamlEvents
from fsmr.formats.yaml.written import Comment, Written

STANDARD_TAG = "tag:yaml.org,2002:"
SCALAR_TAGS = ("str", "int", "float", "bool", "null", "binary", "timestamp")

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Like yaml-rs, this allows a sign before 0x and 0o, and any letter case in .inf and .nan.
# Nobody means those as text, and finding them would more than double the cost of the scan.
_NUMBER = re.compile(
    r"([-+]?[0-9]++)"
    r"|([-+]?0(?:x[0-9a-fA-F]++|o[0-7]++))"
    r"|([-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?)"
    r"|(?ai:([-+]?\.inf|\.nan))"
)
_MAX_SEXAGESIMAL = 100


def core_scalar(text: str) -> Any:
    """The value of an unquoted scalar in YAML 1.2."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    if number.lastindex in (1, 2):
        return int(text, 10 if number.lastindex == 1 else 0)
    return _held(text, float(text)) if number.lastindex == 3 else float(text.replace(".", ""))


def _held(text: str, number: float) -> float:
    """Raises ValueError if a float cannot hold what is written. Such as 1e4050 are colours and hashes."""
    if math.isinf(number) and "inf" not in text.lower():
        raise ValueError("as a number, it is too large")
    if number == 0:
        digits, _, exponent = text.lower().partition("e")
        if digits.strip("+-._:0"):
            raise ValueError("as a number, it is too small")
        if len(exponent.lstrip("+-0")) > 2:
            raise ValueError("as a number, it is 0 with an exponent")
    return number


@cache
def legacy_reader() -> Callable[[str], Any]:
    """A function that gives the value of an unquoted scalar in YAML 1.1, as PyYAML reads it."""
    loader: Any = yaml.SafeLoader("")

    def read(text: str) -> Any:
        tag = loader.resolve(yaml.ScalarNode, text, (True, False))
        if tag.removeprefix(STANDARD_TAG) not in SCALAR_TAGS:
            return text
        if tag.endswith(("int", "float")) and text.count(":") > _MAX_SEXAGESIMAL:
            raise ValueError("too many digits")
        # PyYAML's patterns let a last line end pass, and its table of bools does not.
        value = loader.yaml_constructors[tag](loader, yaml.ScalarNode(tag, text.removesuffix("\n")))
        if isinstance(value, float):
            return _held(text, value)
        return value.isoformat() if isinstance(value, date) else value

    return read


def _tagged_scalar(kind: str, text: str, read: Callable[[str], Any]) -> Any:
    """The value of a scalar with one of the standard tags. Raises ValueError if it is no such value."""
    if kind in ("str", "timestamp"):
        return text
    if kind == "binary":
        return base64.b64decode("".join(text.split()), validate=True)
    value = read(text)
    if kind == "float" and type(value) is int:
        return float(value)
    if type(value) is not {"int": int, "float": float, "bool": bool, "null": type(None)}[kind]:
        raise ValueError(f"not a valid !!{kind}")
    return value


# Aliases may add this many values to a file, and one more for each character in it.
MAX_ALIASED_VALUES = 1_000_000
CHARACTERS_PER_VALUE = 64
LONG_TEXT = 20_000  # characters

_COLLECTION_TAGS: dict[type, tuple[str, ...]] = {list: ("seq", "omap", "pairs"), dict: ("map", "set")}


def compose(
    text: str,
    legacy: bool = False,
    keep_spelling: bool = False,
    keep_comments: bool = False,
    with_ends: bool = True,
    first_line: int = 1,
) -> list[Outline]:
    """The documents of `text`, with YAML 1.1's scalars if `legacy`.

    `keep_spelling` makes some scalars Written, and `keep_comments` makes some empty values a Comment.
    A `first_line` is for a piece of a text that is known to be valid.
    """
    events = YamlEvents(text, legacy, with_ends, first_line)
    if len(text) > LONG_TEXT:  # so that a half-typed line does not cost the whole file
        events.check_syntax()
    try:
        return _Composer(events, text, legacy, keep_spelling, keep_comments).documents()
    except LoadError:
        if with_ends:
            raise
    return compose(text, legacy, keep_spelling, keep_comments)  # for the end of the error's span


class _Composer:
    def __init__(
        self, events: YamlEvents, text: str, legacy: bool, keep_spelling: bool, keep_comments: bool
    ) -> None:
        self._keep_spelling, self._keep_comments = keep_spelling, keep_comments
        self._events = events
        self._read = legacy_reader() if legacy else core_scalar
        # A value with its size and height. None while the anchored node is still being read.
        self._anchors: dict[str, tuple[Any, int, int] | None] = {}
        self._size = 0
        self._deepest = 0
        self._limit = self._allowance = MAX_ALIASED_VALUES + len(text)

    def documents(self) -> list[Outline]:
        found = []
        while not isinstance(event := self._events.next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                found.append(self._node(self._events.next(), 0))
        return found

    def _node(self, event: Any, depth: int) -> Outline:
        """Reads the node that starts with `event` and lies inside `depth` collections."""
        place = self._events.node(event)
        if type(event) is yaml.AliasEvent:
            self._alias(event, place, depth)
        elif event.anchor is None:
            self._content(event, place, depth)
        else:
            name = self._events.anchor_of(event)
            self._anchors[name] = None
            size, deepest, self._deepest = self._size, self._deepest, depth
            self._content(event, place, depth)
            if self._anchors[name] is None:  # Otherwise a node inside has taken the name.
                self._anchors[name] = (place.value, self._size - size, self._deepest - depth)
            self._deepest = max(deepest, self._deepest)
        return place

    def _alias(self, event: Any, place: Outline, depth: int) -> None:
        name = self._events.anchor_of(event)
        if name not in self._anchors:
            hint = f"Define &{name} above it, or put the value in quotes if it is text."
            raise LoadError.at(place.span(), f"the alias *{name} has no anchor", hint)
        anchored = self._anchors[name]
        if anchored is None:
            raise LoadError.at(place.span(), f"the alias *{name} is inside the value that it stands for")
        place.value, size, height = anchored
        self._reach(depth + height, place)
        self._size += size
        self._allowance -= size
        if self._allowance < 0:
            raise LoadError.at(place.span(), f"aliases expand to more than {self._limit:,} values")

    def _reach(self, depth: int, place: Outline) -> None:
        if depth > MAX_DEPTH:
            raise too_deep(place.line, place.column)
        self._deepest = max(depth, self._deepest)

    def _content(self, event: Any, place: Outline, depth: int) -> None:
        self._size += 1
        outer, kind = place, None
        if event.tag == "!":
            kind = "str" if type(event) is yaml.ScalarEvent else None
        elif event.tag is not None:
            kind = event.tag.removeprefix(STANDARD_TAG)
            if kind == event.tag or kind not in (*SCALAR_TAGS, *_COLLECTION_TAGS[list], "map", "set"):
                name = f"!!{kind}" if kind != event.tag else kind if kind[:1] == "!" else f"!<{kind}>"
                if name == UNSET:
                    self._unset(event, place, depth)
                    return
                depth += 1
                self._reach(depth, place)
                self._size += 1 + len(name) // CHARACTERS_PER_VALUE
                place.value = {name: Outline(place.line, place.column, None, place.end)}
                place, kind = place.value[name], None
        if type(event) is yaml.ScalarEvent:
            self._size += len(event.value) // CHARACTERS_PER_VALUE
            place.value = self._scalar(event, kind, place)
            return
        self._reach(depth + 1, place)
        if type(event) is yaml.MappingStartEvent:
            place.value, place.merge = self._mapping(depth + 1)
        else:
            place.value = []
            while type(item := self._events.next()) is not yaml.SequenceEndEvent:
                place.value.append(self._node(item, depth + 1))
        if self._events.with_ends:
            outer.end = place.end = self._events.end_of_collection()
        if kind is not None and kind not in _COLLECTION_TAGS[type(place.value)]:
            raise LoadError.at(place.span(), f"the tag !!{kind} does not fit this value")

    def _unset(self, event: Any, place: Outline, depth: int) -> None:
        if type(event) is not yaml.ScalarEvent or event.value not in ("", "true"):
            hint = "Write `field: !unset` to remove a field, or `!replace` before a new value."
            raise LoadError.at(place.span(), "!unset takes no value", hint)
        self._reach(depth + 1, place)
        place.value = {UNSET: Outline(place.line, place.column, True, place.end)}

    def _scalar(self, event: Any, kind: str | None, place: Outline) -> Any:
        text = self._events.text_of(event)
        if kind is not None and kind not in SCALAR_TAGS:
            raise LoadError.at(place.span(), f"the tag !!{kind} does not fit this value")
        try:
            if kind is not None:
                return _tagged_scalar(kind, text, self._read)
            value = text if event.style else self._read(text)
        except (ValueError, OverflowError) as error:
            reason = str(error).partition(";")[0]
            hint = None if kind else "Put it in quotes if it is text."
            value = LoadError.at(place.span(), f"cannot read {shown(text)}: {reason}", hint)
            if kind or not self._keep_spelling:
                raise value from None
        if (
            value is None
            and not text
            and self._keep_comments
            and (comment := self._events.comment_in_place())
        ):
            return Comment(comment)
        return Written(text, value) if self._keep_spelling and value is not None and value != text else value

    def _mapping(self, depth: int) -> tuple[dict[Any, Outline], Outline | None]:
        """With its entry `<<`."""
        entries: dict[Any, Outline] = {}
        merge = None
        while type(event := self._events.next()) is not yaml.MappingEndEvent:
            entry = self._node(event, depth)
            key = entry.value
            if isinstance(key, list | dict):
                hint = "If the value is text that starts with a bracket, such as {{name}}, put it in quotes."
                message = "a key cannot be a list, a mapping or a tagged value"
                raise LoadError.at(entry.span(), message, hint)
            merges = key == "<<" and type(event) is yaml.ScalarEvent and event.implicit[0]
            if first := (merge if merges else entries.get(key)):
                raise duplicate_key(key.text if type(key) is Written else key, entry.span("key"), first.line)
            entry.hold(self._node(self._events.next(), depth))
            if merges:
                merge = entry
            else:
                entries[key] = entry
        return _merged(merge) | entries if merge else entries, merge


def _merged(merge: Outline) -> dict[Any, Outline]:
    """The entries that `<<` brings. Of several mappings, the first wins."""
    entries: dict[Any, Outline] = {}
    for source in reversed(merge.value) if isinstance(merge.value, list) else [merge]:
        if not isinstance(source.value, dict):
            hint = 'Write `<<: *name` or `<<: [*one, *other]`. For a key of that name, write "<<".'
            raise LoadError.at(source.span(), "`<<` takes a mapping or a list of mappings", hint)
        entries.update(source.value)
    return entries
