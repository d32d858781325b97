"""A document says where in a file each part of its data is written, and which edits would change it.

An edit is a splice at a span, so every other byte stays. The edited file is always read again, and the edits
are refused unless it then gives just the data that was asked for.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, Self

from fsmr.core.fields import part_at
from fsmr.core.spans import Edit, Span
from fsmr.formats.changes import MISSING, Change, EditError, changed, differences, plain_changes, steps_of
from fsmr.formats.content import FileText, RawFile
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.outline import Extent, Path

CHANGES_MORE = "the new {noun} cannot be written here without changing more"


class Spot(NamedTuple):
    path: tuple[Any, ...]
    is_key: bool = False  # it is the last step of the path, and not the value there


class Edited(NamedTuple):
    edits: list[Edit]  # to show, in the order of the file
    content: bytes


class Refusal(Exception):
    """A format's reason for not making one edit."""


class Document:
    """Each format that has lines or cells extends this, which knows no span."""

    def __init__(self, file: RawFile) -> None:
        self.file = file
        self._load: Callable[[RawFile], Any] = lambda file: None
        self._written: Callable[[Path], Path] = tuple

    def read_by(self, load: Callable[[RawFile], Any], written: Callable[[Path], Path] = tuple) -> Self:
        """Its paths are in what `load` gives. If a type directs that, `written` leads to the file's own."""
        self._load, self._written = load, written
        return self

    @cached_property
    def data(self) -> Any:
        return self._read(self.file.content)

    @cached_property
    def text(self) -> FileText:
        return FileText(self.file)

    def span(self, path: Path, extent: Extent = "entry") -> Span | None:
        """A path that does not exist gives its deepest ancestor that does. An item is its own key."""
        return self._span(self._written(path), extent)

    def value_at(self, path: Path, missing: Any = None) -> Any:
        """A part of the data. A sheet reads only that record."""
        return part_at(self.data, path, missing)

    def path_at(self, offset: int) -> tuple[Any, ...]:
        """The innermost part of the data whose entry holds the character at an offset of `text`."""
        if self._why_not_text():
            return ()
        return min(self._holders(offset, (), self.data), default=(0, 0, ()), key=lambda each: each[:2])[2]

    def edit(
        self,
        changes: Iterable[Change],
        noun: str = "value",
        like: "Document | None" = None,
        at_anchors: bool = False,
    ) -> Edited:
        """Makes all of the changes, or raises EditError, whose reasons call a new value a `noun`.

        `like` is a sibling file, which shows where a new key goes and how it is written. With `at_anchors`, a
        value that YAML shares is changed where it is written, for all that take it.
        """
        changes = list(changes)
        try:
            return self._made(changes, like) if changes else Edited([], self.file.content)
        except EditError as error:
            reasons = {path: why.replace("{noun}", noun) for path, why in error.reasons.items()}
            raise EditError(reasons) from None

    def new_file(self, data: Any) -> bytes:
        """The content of a file that holds `data`, in the style of this one. Raises EditError."""
        return self.edit([Change("set", (), data)]).content

    # What a format may override. It need not be right in every case, since its edits are checked.

    def _span(self, path: Path, extent: Extent) -> Span | None:
        """`path` is the file's own."""
        return None

    def _why_not_text(self) -> str | None:
        try:
            _ = self.data
        except LoadError:
            return "the file does not parse"
        return None if self.span(()) else "fsmr does not edit this format"

    def _made(self, changes: list[Change], like: "Document | None") -> Edited:
        """A format that can check its edits without reading all of the file overrides this."""
        if why := self._why_not_text():
            raise EditError({tuple(each.path): why for each in changes})
        if not (plain := plain_changes(self.data, changes)):
            return Edited([], self.file.content)
        expected = changed(self.data, plain)
        return self._checked(self._edited(plain, like), expected, plain)

    def _edited(self, changes: list[Change], like: "Document | None") -> Edited:
        """The changes are plain. A format that is no text overrides this. Raises EditError."""
        edits = sorted(self._splices(changes, like), key=lambda each: self.text.offsets(each.span))
        try:
            return Edited(edits, self.text.edited(edits))
        except ValueError as error:
            is_encoding = isinstance(error, UnicodeError)
            why = "the file's encoding cannot hold the new {noun}" if is_encoding else CHANGES_MORE
            raise EditError({each.path: why for each in changes}) from None

    def _splices(self, changes: list[Change], like: "Document | None") -> list[Edit]:
        """Those at one point are made in the order given."""
        tokens: dict[Span | None, dict[Spot, Any]] = {}
        edits: list[Edit] = []
        reasons: dict[tuple[Any, ...], str] = {}
        for action, path, value in changes:
            with refusing(reasons, [path]):
                if action in ("insert", "delete"):
                    edits += self._insert(path, value) if action == "insert" else self._delete(path)
                else:
                    spot = Spot(path, action == "rename")
                    tokens.setdefault(self._token(spot), {})[spot] = value
        replacements: dict[Edit, None] = {}  # many spots may need the same one, as in a column's name
        for span, some in tokens.items():
            with refusing(reasons, (spot.path for spot in some)):
                assert span
                replacements |= dict.fromkeys(self._replace(span, some))
        if reasons:
            raise EditError(reasons)
        return [*replacements, *edits]

    def _token(self, spot: Spot) -> Span | None:
        """The smallest piece of text with a span that holds a spot."""
        return self.span(spot.path, "value")

    def _unquoted(self, token: str) -> str:
        return token

    def _spelt(self, value: Any, like: str) -> str:
        """A scalar, in the style of the token `like`."""
        return value if isinstance(value, str) else spelt_bare(value, like)

    def _replace(self, span: Span, changes: Mapping[Spot, Any]) -> list[Edit]:
        """For a token that may hold many values, as a cell holds a list.

        The token writes them in the order of the data, so counting tells which of some equal words is which.
        """
        token = self.text.of(span)
        text, parts = self._unquoted(token), dict(self._parts(next(iter(changes)).path, span))
        # The others reach this token through an alias, and follow.
        changes = {spot: value for spot, value in changes.items() if spot in parts}
        values = {spot: value for spot, value in parts.items() if not spot.is_key}
        found = {spot: _find(spot, text, parts) or _find(spot, text, values) for spot in changes}
        words = sorted(
            ((word, changes[spot]) for spot, word in found.items() if word), key=lambda each: each[0]
        )
        if words and len(words) == len(changes) and words[0][0] != (0, len(text)):
            for (start, end), value in reversed(words):
                text = text[:start] + _spelt_within(value, text, start, end) + text[end:]
            return [Edit(span, self._spelt(text, token))]
        if values.keys() == changes.keys() and len(values) == 1:
            return [Edit(span, self._spelt(*changes.values(), like=token))]  # type: ignore[misc]
        raise Refusal("fsmr does not know this spelling; write it plainly")

    def _insert(self, path: Path, value: Any) -> list[Edit]:
        raise Refusal("fsmr adds nothing to this format")

    def _delete(self, path: Path) -> list[Edit]:
        raise Refusal("fsmr removes nothing from this format")

    def _holders(self, offset: int, path: tuple[Any, ...], value: Any) -> Iterator[tuple[int, int, Any]]:
        """The paths below one whose entries hold an offset, each after its length and less its depth."""
        for step in steps_of(value):
            span = self.span((*path, step))
            start, end = self.text.offsets(span) if span else (0, 0)
            if start <= offset < end:
                yield end - start, -len(path), (*path, step)
            if start <= offset < end or self._may_lie_outside(path, offset, start):
                yield from self._holders(offset, (*path, step), value[step])

    def _may_lie_outside(self, parent: Path, offset: int, start: int) -> bool:
        """Whether a child's parts may hold an offset though its own span, from `start`, does not."""
        return False

    def _parts(self, path: tuple[Any, ...], token: Span) -> Iterator[tuple[Spot, Any]]:
        """The keys and scalars that may be written in the token of a path."""
        while path and self.span(path[:-1], "value") == token:
            path = path[:-1]
        found = _spots_in(part_at(self.data, path), path)
        return (each for each in found if self.span(each[0].path, "value") == token)

    def _read(self, content: bytes) -> Any:
        data = self._load(self.file._replace(content=content))
        return list(data) if isinstance(data, Iterator) else data

    def _checked(self, edited: Edited, expected: Any, changes: list[Change]) -> Edited:
        paths = [each.path for each in changes]
        try:
            found = self._read(edited.content)
        except LoadError:
            raise EditError(dict.fromkeys(paths, CHANGES_MORE)) from None
        if not (wrong := set(differences(expected, found))):
            return edited
        reasons = dict.fromkeys([path for path in paths if path in wrong] or paths, CHANGES_MORE)
        for path in reasons:
            if (value := part_at(expected, path)) is not None and part_at(found, path, MISSING) is None:
                reasons[path] = f"{shown(value)} means no value here, as the field's `none` says"
        raise EditError(reasons)


@contextmanager
def refusing(reasons: dict[tuple[Any, ...], str], paths: Iterable[tuple[Any, ...]]) -> Iterator[None]:
    """Notes a Refusal as the reason for some paths."""
    try:
        yield
    except Refusal as refusal:
        reasons |= dict.fromkeys(paths, str(refusal))


def quoted(text: str) -> str:
    """As JSON, YAML and TOML all read it."""
    return _as_json(text).replace("\x7f", "\\u007f")


def spelt_bare(value: Any, like: str) -> str:
    """A number, a bool or None. A whole number keeps the base of the one that it replaces."""
    based = re.fullmatch(r"0([xob])([0-9a-fA-F]+)", like)
    if based and type(value) is int and value >= 0:
        base = "X" if based[1] == "x" and not based[2].islower() else based[1]
        return f"0{based[1]}{value:0{len(based[2])}{base}}"
    return _as_json(value)


def word_pattern(value: Any) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(_as_word(value))}(?!\w)")


def _as_json(value: Any) -> str:
    import json

    return json.dumps(value, ensure_ascii=False, default=str)


def _as_word(value: Any) -> str:
    return value if isinstance(value, str) else _as_json(value)


def _find(spot: Spot, text: str, parts: Mapping[Spot, Any]) -> tuple[int, int] | None:
    """Where a spot is in a text, if that has its word just as often as the parts do."""
    if parts.get(spot, "") == "":
        return None
    word = word_pattern(parts[spot])
    owners = [each for each, value in parts.items() for _ in word.finditer(_as_word(value))]
    found = [each.span() for each in word.finditer(text)]
    return found[owners.index(spot)] if len(found) == len(owners) else None


def _spelt_within(value: Any, text: str, start: int, end: int) -> str:
    """A text that starts with a bracket is YAML, in which a word may have or need quotes."""
    if not isinstance(value, str) or not text.startswith(("[", "{")):
        return _as_word(value)
    around = text[start - 1 : start] + text[end : end + 1]
    if around == "''":
        return value.replace("'", "''")
    if around == '""':
        return quoted(value)[1:-1]
    return (
        value if re.fullmatch(r"(?!(?i:true|false|null)$)[^\W\d][\w-]*( [\w-]+)*", value) else quoted(value)
    )


def _spots_in(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[Spot, Any]]:
    if not isinstance(value, list | dict):
        yield Spot(path), value
    for step in steps_of(value):
        if isinstance(value, dict):
            yield Spot((*path, step), is_key=True), step
        yield from _spots_in(value[step], (*path, step))
