"""Spells a value as one cell, in the manner of the cell that it replaces and of that cell's neighbours.

A speller only proposes, the most fitting first. The column's own reader says which proposal means the value.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache, cached_property
from itertools import chain, product
from types import MappingProxyType
from typing import Any, NamedTuple

from fsmr.core.markers import LIST_EDITS, UNSET, edit_in, marker_of
from fsmr.formats.changes import Change, EditError, is_same, sources, steps_of
from fsmr.formats.content import RawFile
from fsmr.formats.documents import quoted
from fsmr.formats.errors import LoadError, Unfit
from fsmr.formats.notation import UNTYPED, Notation
from fsmr.formats.sheets.cells import (
    TRUTHS,
    Converter,
    DateText,
    Spaces,
    as_text,
    is_blank,
    is_date,
    is_number,
    moment_of,
    stored,
)

_SEPARATORS = ";|,\n"
_EXAMPLES = 40  # of a column's numbers, which vote for its style
_DATE = re.compile(r"\d{4}([-/.])(\d+)\1(\d+)(?:([ T])(.+))?")
_MOMENT = re.compile(r"PT\d{1,9}(\.\d+)?S|[\d:.]{8,}|\d{4}-\d\d-\d\d(T[\d:.]+)?")
_BARE = re.compile(r"(?!(?i:true|false|null)$)[^\W\d][\w-]*( [\w-]+)*")
_MARKED = re.compile(r'\s*\{\s*"!')  # A marker needs YAML, which then says nothing of a column's habits.
_NOTHING = object()


class _NumberStyle(NamedTuple):
    mark: str
    percent: str
    grouping: str
    places: int  # at least
    digits: int  # at least, before the mark

    def spell(self, value: float) -> str:
        number = Decimal(repr(value)).scaleb(2) if self.percent else Decimal(repr(value))
        if not number.is_finite() or ("e" in repr(value) and not self.percent):
            return repr(value).replace(".", self.mark)
        whole, _, fraction = f"{number.copy_abs():,f}".partition(".")
        whole = whole.replace(",", self.grouping).zfill(self.digits)
        fraction = fraction.rstrip("0").ljust(self.places, "0")
        return f"{'-' * (number < 0)}{whole}{self.mark * bool(fraction)}{fraction}{self.percent}"


class Speller:
    """For one column, of which `neighbours` are some cells. A workbook has no `usual_mark`."""

    def __init__(
        self,
        neighbours: Sequence[Any] = (),
        options: Mapping[str, Any] = MappingProxyType({}),
        usual_mark: str | None = ".",
    ) -> None:
        unmarked = (_without_edit(cell) for cell in neighbours if not _MARKED.match(as_text(cell)))
        self._neighbours = list(filter(_is_telling, unmarked))
        self._texts = list(dict.fromkeys(as_text(cell).strip() for cell in self._neighbours))
        self._options, self._is_workbook = options, usual_mark is None
        self._mark: str = options.get("decimal") or usual_mark or "."
        self._converter = Converter(options, self._mark)
        self._styles_like, self._shows = cache(self._styles_of), cache(self._is_shown)

    def cells(self, value: Any, old: Any, cell: Any, notation: Notation = UNTYPED) -> Iterator[Any]:
        """Proposals for a value that takes the place of `old`, which is what `cell` holds."""
        if value is None and notation.none is None:
            yield ""
            return
        value = notation.none if value is None else value
        is_own = _is_telling(cell) and old is not None
        like = cell if is_own else self._usual(notation)
        if self._is_workbook:
            yield from _native(value, like)
        for text in self.texts(value, old if is_own else _NOTHING, as_text(like), notation):
            if type(like) is int and re.fullmatch(r"0|-?[1-9]\d{0,10}", text):
                yield int(text)
            yield Spaces(text) if text.isspace() and not self._is_workbook else text
        if self._is_workbook:
            yield from _native(value, None)

    def texts(self, value: Any, old: Any, like: str, notation: Notation = UNTYPED) -> Iterator[str]:
        """The same for a text, in or out of a sheet."""
        marker = marker_of(value)
        if edit_in(like):
            like, old = _without_edit(like), next(iter(old.values())) if marker_of(old) else old
        if marker == UNSET:
            yield UNSET
        elif marker in LIST_EDITS and len(value) == 1 and not _MARKED.match(like):
            yield from (f"{marker} {text}" for text in self.texts(value[marker], old, like, notation))
        elif not isinstance(value, list | dict):
            yield self.word(value, like.strip(), notation)
            yield Speller(usual_mark=self._mark).word(value, "")
        else:
            if _is_yaml(like):
                yield from _yaml(value, old, like)
            if not marker:
                for separator in self._separators(notation, old, like):
                    yield self._text(value, old, like, notation, separator, self._texts)
            yield flow(value, is_json=False)
        yield flow(value, is_json=True)

    def word(self, value: Any, like: str, notation: Notation = UNTYPED, is_whole: bool = True) -> str:
        """A scalar. Unless it `is_whole`, the neighbours hold other values beside ones like it."""
        examples = [like, *self._texts] if is_whole else [like]
        if isinstance(value, bool):
            return _truth(value, examples)
        if isinstance(value, int | float):
            styles = self._styles if is_whole or isinstance(value, float) else self._plainest(like)
            fitting = self._styles_like(like)
            style = next((each for each in styles if each in fitting), None)
            style = style or next(iter(fitting), styles[0])
            is_int = isinstance(value, int) and not re.fullmatch(r".*\d[.,]0+\W*", like)
            return (style._replace(places=0) if is_int else style).spell(value)
        if isinstance(value, bytes):
            import base64

            return base64.b64encode(value).decode()
        if value is None:
            return "" if notation.none is None else self.word(notation.none, like, is_whole=is_whole)
        if notation.is_date:
            return self._date(str(value), examples)
        return self._member(str(value), like, notation)

    def _usual(self, notation: Notation) -> Any:
        none = as_text(notation.none)
        return next((cell for cell in self._neighbours if as_text(cell).strip() != none), "")

    def _member(self, name: str, like: str, notation: Notation) -> str:
        if len(names := notation.names(name)) == 1:
            return name
        matching = names[min(notation.names(like).index(like), len(names) - 1)]
        return next(filter(self._shows, (matching, *names)), matching)

    def _is_shown(self, word: str) -> bool:
        return any(map(re.compile(rf"(?<!\w){re.escape(word)}(?!\w)").search, self._texts))

    def _date(self, value: str, examples: Sequence[str]) -> str:
        dates = [found for found in map(_DATE.fullmatch, examples) if found]
        if (own := _DATE.fullmatch(value)) is None:
            return value
        if "date_format" in self._options and not _DATE.fullmatch(examples[0]):
            with suppress(ValueError):
                return datetime.fromisoformat(value).strftime(self._options["date_format"])
        if not dates:
            return value
        is_bare = any(len(found[2] + found[3]) < 4 for found in dates)
        day = dates[0][1].join([value[:4], *(each.lstrip("0" * is_bare) for each in own.group(2, 3))])
        timed = next((found for found in dates if found[5]), own)
        clock = own[5] and (own[5].removesuffix(":00") if timed[5].count(":") == 1 else own[5])
        return f"{day}{timed[4]}{clock}" if clock else day

    @cached_property
    def _styles(self) -> list[_NumberStyle]:
        """Those of the column's numbers, the commonest first."""
        numbers = list(filter(is_number, self._texts))
        if len(numbers) * 2 < len(self._texts):
            fraction = re.compile(rf"\d+{re.escape(self._mark)}\d+%?")
            numbers = [number for text in self._texts for number in fraction.findall(text)]
        # The longest show how thousands are set apart.
        examples = dict.fromkeys([*numbers[:_EXAMPLES], *sorted(numbers, key=len)[-3:]])
        votes = Counter(style for text in examples for style in self._styles_like(text))
        return sorted(votes, key=lambda style: (-votes[style], self._rank(style))) or self._plainest("")

    def _plainest(self, like: str) -> list[_NumberStyle]:
        return self._styles_like(like) or [_NumberStyle(self._mark, "", "", 0, 0)]

    def _rank(self, style: _NumberStyle) -> tuple[Any, ...]:
        return style.mark != self._mark, *style[1:]

    def _styles_of(self, text: str) -> list[_NumberStyle]:
        """Each style that spells a number just as the text does, the plainest first."""
        try:
            number = self._converter.number(text)
        except Unfit:
            return []
        percent = "".join(re.findall(r"\s?%$", text))
        groupings = ["", ",", ".", " ", *set(text).intersection("'\u2019\xa0\u202f")]
        places = len("".join(re.findall(r"[.,](\d+)\D*$", text)))
        digits = len("".join(re.findall(r"^-?(\d+)", text)))
        styles = (
            _NumberStyle(mark, percent, grouping, least, width)
            for mark, grouping, least, width in product(
                self._options.get("decimal", ".,"), groupings, {0, min(places, 1), places}, {0, digits}
            )
            if grouping != mark
        )
        return sorted((style for style in styles if style.spell(number) == text), key=self._rank)

    def _separators(self, notation: Notation, old: Any, like: str) -> list[str]:
        """First those that cut `like` into its items."""
        if notation.separator:
            return [notation.separator]
        usual = "|;,\n" if notation.is_flags else _SEPARATORS
        marks = sorted(usual, key=self._separator_counts.__getitem__, reverse=True)
        marks = [*filter(None, [self._converter.list_separator]), *marks]
        count = len(steps_of(old))
        return sorted(marks, key=lambda mark: count < 2 or len(_cut(like, mark)[0]) != count)

    @cached_property
    def _separator_counts(self) -> Counter[str]:
        marks = _SEPARATORS.replace(self._mark, "")
        return Counter(mark for text in self._texts for mark in marks if mark in text)

    def _text(
        self, value: Any, old: Any, like: str, notation: Notation, separator: str, others: Sequence[str] = ()
    ) -> str:
        """Keeps all of `like` that spells what has not changed. `others` are more texts of its kind."""
        if like and is_same(value, old):
            return like
        if not isinstance(value, list | dict):
            return self.word(value, like, notation, is_whole=False)
        if not value or marker_of(value):
            return flow(value, is_json=False)
        if _is_yaml(like) or type(old) is not type(value):
            old, like = type(value)(), "" if _is_yaml(like) else like
        if (order := notation.order(value)) is not None:
            return self._in_order(value, old, like, notation, order)
        pieces, joints = _cut(like, separator)
        joints = joints or next(filter(None, (_cut(each, separator)[1] for each in others)), [separator])
        before, after = (list(each.items()) if isinstance(each, dict) else each for each in (old, value))
        texts = []
        for at, source in enumerate(sources(before, after)):
            is_known = source is not None and len(pieces) == len(before)
            piece = pieces[source if is_known and source is not None else min(at, len(pieces) - 1)]
            was = before[source] if is_known and source is not None else _NOTHING
            if isinstance(value, dict):
                texts.append(self._entry(after[at], was, piece, notation))
            else:
                texts.append(self._inner(after[at], was, piece, notation.part(at, value), separator))
        ending = re.search(rf"\s*{re.escape(separator)}\s*$", like)
        return _joined(texts, joints) + (ending[0] if ending else "")

    def _inner(self, value: Any, old: Any, like: str, notation: Notation, outer: str) -> str:
        separator = next((each for each in self._separators(notation, old, like) if each != outer), outer)
        return self._text(value, old, like, notation, separator)

    def _entry(self, entry: tuple[Any, Any], old: Any, like: str, notation: Notation) -> str:
        (key, value), (old_key, old_value) = entry, (_NOTHING, _NOTHING) if old is _NOTHING else old
        pieces, joints = _cut(like, ":", 2)
        texts = [
            self._inner(key, old_key, pieces[0], notation.key(), ":"),
            self._inner(value, old_value, "".join(pieces[1:]), notation.part(key, None), ":"),
        ]
        return _joined(texts, joints or [":"])

    def _in_order(self, value: Any, old: Any, like: str, notation: Notation, order: Sequence[Any]) -> str:
        separator = notation.separator or ":"
        old_order = notation.order(old) or ()
        pieces, joints = _cut(like, separator, len(old_order))
        piece_of = dict(zip(old_order, pieces, strict=False))
        texts = []
        for step in order:
            was = old[step] if step in steps_of(old) else _NOTHING
            part, piece = notation.part(step, value), piece_of.get(step, "")
            is_given = step in steps_of(value)
            texts.append(self._inner(value[step], was, piece, part, separator) if is_given else "")
        # A text that spells out its blank parts goes on doing so.
        while len(texts) > 1 and not texts[-1] and not like.rstrip().endswith(separator):
            texts.pop()
        return _joined(texts, joints or [separator])


def _is_telling(cell: Any) -> bool:
    """Whether a cell shows how its column's values are written."""
    return not is_blank(cell) and as_text(cell).strip() not in (UNSET, "[]", "{}")


def _without_edit(cell: Any) -> Any:
    """The items of a cell such as `!append a;b`."""
    return next(iter(edit.values())) if (edit := edit_in(cell)) else cell


def _native(value: Any, like: Any) -> Iterator[Any]:
    """A workbook's own number, truth value or date, unless the cell `like` has text for one."""
    if isinstance(value, str):
        if (like is None or is_date(like)) and _is_moment(value):
            yield DateText(value)
    elif isinstance(like, str) and like:
        return
    elif isinstance(value, bool):
        yield int(value) if type(stored(like)) is int else value
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15):
        yield value


def _is_moment(text: str) -> bool:
    """Whether any workbook can hold it as a date, a time or a duration."""
    if not _MOMENT.fullmatch(text) or ("-" in text and text < "1904-01-02"):
        return False
    with suppress(ValueError):
        return moment_of(text) is not None
    return False


def _truth(value: bool, examples: Sequence[str]) -> str:
    words = [each for each in examples if any(each.lower() in pair for pair in TRUTHS)] or ["true"]
    seen = set(map(str.lower, words))
    pairs = [pair for pair in TRUTHS if words[0].lower() in pair]
    word = next((pair[value] for pair in pairs if pair[value] in seen), pairs[0][value])
    return word.upper() if words[0].isupper() else word.title() if words[0].istitle() else word


def _cut(text: str, separator: str, most: int = 0) -> tuple[list[str], list[str]]:
    """A text's pieces, and what stands between them with its spaces."""
    text = text.strip() if most else text.strip().removesuffix(separator).rstrip()
    if most == 1:
        return [text], []
    cut = re.split(rf"(\s*?{re.escape(separator)}[^\S\n]*\n?)", text, maxsplit=max(most - 1, 0))
    return cut[::2], cut[1::2]


def _joined(texts: Sequence[str], joints: Sequence[str]) -> str:
    between = (joints[min(at, len(joints) - 1)] for at in range(len(texts) - 1))
    return "".join(chain.from_iterable(zip(texts, chain(between, [""]), strict=True)))


def _is_yaml(text: str) -> bool:
    return text.lstrip().startswith(("[", "{"))


def flow(value: Any, is_json: bool, space: str = " ") -> str:
    """As YAML on one line."""
    if isinstance(value, list):
        return "[" + f",{space}".join(flow(each, is_json, space) for each in value) + "]"
    if isinstance(value, dict):
        colon = f":{space}" if is_json else ": "
        entries = (colon.join(flow(each, is_json, space) for each in entry) for entry in value.items())
        return "{" + f",{space}".join(entries) + "}"
    if isinstance(value, tuple | bytes):  # a key of several parts
        value = ":".join(map(str, value)) if isinstance(value, tuple) else Speller().word(value, "")
    return value if isinstance(value, str) and not is_json and _BARE.fullmatch(value) else quoted(value)


def _yaml(value: Any, old: Any, like: str) -> Iterator[str]:
    styles = list(
        product(('"' in like, '"' not in like), (" ", "") if " " in like or "," not in like else ("",))
    )
    if old is not _NOTHING:
        yield from (flow(value, *style) for style in styles if flow(old, *style) == like)
        from fsmr.formats.yaml import loader

        with suppress(EditError, LoadError):
            document = loader.document(RawFile("yaml", like.encode(), {}, 1)).read_by(loader.load)
            yield document.edit([Change("set", (), value)]).content.decode()
    yield flow(value, *styles[0])
