"""Finds text in keys and values, in any letter case and without accents. It unpacks as little as it can."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, compress, repeat
from operator import add, contains, eq
from typing import Any

from fsmr.core.keys import decode_key, elements_of, encode_if_key
from fsmr.core.unpacking import batches, decode_keys, packed_array, packed_fields, quick_unpack
from fsmr.core.values import pack, unpack
from fsmr.platform import native
from fsmr.store.table import Table
from fsmr.workspace.model import Occurrence, Path

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")
_ACCENTED = re.compile("[\xc0-\u024f\u0300-\u033f\u1e00-\u1eff]")

# Puts UTF-8 in lower case, and gives every accent and accented Latin letter the same first byte.
_ROUGHLY = bytes(0xFF if 0xC3 <= byte <= 0xC9 or byte in b"\xcc\xe1" else byte for byte in range(256)).lower()
_ACCENT = rb"(?:\xff[\x80-\xbf]{1,2})"
_LETTERS_SCREENED = 12
_SHORT_ROW, _LONG_ROW = 200, 2000  # bytes. Short rows are screened faster by field than one by one


def folded(text: str) -> str:
    """In lower case, and with no accents on Latin letters."""
    if text.isascii():
        return text.lower()
    text = text.casefold()
    for each in set(_ACCENTED.findall(text)):  # much faster than `translate`
        text = text.replace(each, _unaccented(each))
    return text


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


@cache
def _unaccented(character: str) -> str:
    if "\u0300" <= character < "\u0340":  # an accent by itself
        return ""
    letter = re.match("LATIN SMALL LETTER (.) WITH", unicodedata.name(character))
    return letter[1].lower() if letter else character


def search(table: Table, text: str) -> Iterator[Occurrence]:
    """Text matches any part of a text, and a number only the same number. A field's name is no value."""
    return occurrences_in(table.name, table.raw(), text)


def occurrences_in(table: str, rows: Iterable[tuple[bytes, bytes]], text: str) -> Iterator[Occurrence]:
    wanted = SoughtText(text)
    rows = chain.from_iterable(compress(batch, wanted.in_rows(batch)) for batch in batches(rows))
    for encoded, packed in rows:
        key = decode_key(encoded)
        found = [(path, value) for path, value in _values(unpack(packed), ()) if wanted.is_in(value)]
        for part in filter(wanted.is_in, elements_of(key)):
            if not any(value == part for _, value in found):  # or else a field holds the key, and says more
                yield Occurrence(table, key, None, part)
                break
        yield from (Occurrence(table, key, path, value) for path, value in found)


class SoughtText:
    """A text to look for. Bytes that cannot hold it are never unpacked."""

    def __init__(self, text: str) -> None:
        # Whoever types an accent means it.
        self.fold = folded if folded(text) == text.casefold() else _composed
        self._text, self._number = self.fold(text), _number(text)
        self._foreign = max(re.findall(r"[^\0-\x7f]+", folded(text)), key=len, default="")
        self._start = b"" if self._foreign else folded(text).encode()[:_LETTERS_SCREENED]
        self._needles = _needles(self._number) + ["ß".encode()] * ("ss" in self._text)
        # The bytes of numbers often look like accents, and each of those takes time.
        is_text_only = self._number is None
        self._searched = native.compiled.texts_only if native.compiled and is_text_only else _whole

    def in_rows(self, rows: Sequence[tuple[bytes, bytes]]) -> list[bool]:
        """For each encoded key and packed value, whether `search` finds it in that row."""
        places = self._likely_places(rows) if rows else ()
        holds = [False] * len(rows)
        for values in self._likely_parts([rows[place] for place in places]) if places else ():
            for place in compress(places, self._in_each(list(values))):
                holds[place] = True
            if 2 * sum(holds) > len(rows):  # the other fields need be searched only in the few other rows
                rest = [place for place in places if not holds[place]]
                for place in compress(rest, self.in_rows([rows[place] for place in rest])):
                    holds[place] = True
                break
        return holds

    def is_in(self, value: Any) -> bool:
        text, number, waiting = self._text, self._number, [value]
        for each in waiting:
            if (kind := type(each)) is float or kind is int:
                if number is not None and each == number:
                    return True
            elif kind is str:
                if text in self.fold(each):
                    return True
            elif kind is dict:
                waiting += each.values()
            elif kind is list or kind is tuple:
                waiting += each
        return False

    def span_in(self, text: str) -> tuple[int, int]:
        """Where a text has it. Empty if it has not, as when a number is spelt otherwise."""
        if (start := self.fold(text).find(self._text)) < 0:
            return 0, 0
        end, lengths = start + len(self._text), range(len(text) + 1)

        def length_of(folded_length: int) -> int:  # folding may add and drop characters
            return bisect_right(lengths, folded_length, key=lambda each: len(self.fold(text[:each]))) - 1

        return length_of(start), length_of(end)

    def _in_each(self, values: list[Any]) -> Iterable[bool]:
        """As `is_in`, but with no call for each value of a column of texts or of numbers."""
        kinds = set(map(type, values))
        if kinds == {str} and len(texts := self.fold("\0".join(values)).split("\0")) == len(values):
            return map(contains, texts, repeat(self._text))
        if kinds <= {int, float}:
            return map(eq, values, repeat(self._number))
        return [value is not None and self.is_in(value) for value in values]

    def _likely_places(self, rows: Sequence[tuple[bytes, bytes]]) -> Sequence[int]:
        keys, values = zip(*rows, strict=True)
        whole = packed_array(values)
        if not (self._may_be_in(b"".join(keys)) or self._may_be_in(self._searched(whole))):
            return ()
        if len(whole) < _SHORT_ROW * len(rows):
            return range(len(rows))
        sample = [self._may_be_in(key + self._searched(packed)) for key, packed in rows[::32]]
        if 3 * sum(sample) > len(sample) and max(map(len, values)) < _LONG_ROW:
            return range(len(rows))  # a common word, in rows that are quick to unpack
        contents = map(add, keys, map(self._searched, values))
        return list(compress(range(len(rows)), map(self._may_be_in, contents)))

    def _likely_parts(self, rows: list[tuple[bytes, bytes]]) -> Iterator[Iterable[Any]]:
        """Each has one value for each row: their keys, one of their fields, or the whole rows."""
        keys, packed = zip(*rows, strict=True)
        if self._may_be_in(b"".join(keys)):
            yield decode_keys(keys)
        if fields := packed_fields(packed):
            yield from (
                quick_unpack(each) for each in fields.values() if self._may_be_in(self._searched(each))
            )
        else:
            yield map(quick_unpack, packed)

    def _may_be_in(self, content: bytes) -> bool:
        if self._needles and any(map(content.__contains__, self._needles)):
            return True
        if self._foreign:
            return self._foreign in content.decode(errors="ignore").casefold()
        if not self._start.islower():  # it has no letters
            return self._start in content
        content = content.translate(_ROUGHLY)
        return self._start in content or bool(_with_accents(self._start).search(content))


@lru_cache(256)
def _with_accents(text: bytes) -> re.Pattern[bytes]:
    """For bytes made `_ROUGHLY`. It starts at the first accent, since `re` is fast if it knows one byte."""
    letters = [b"(?:%s{0,2}%s|%s)" % (_ACCENT, re.escape(bytes([each])), _ACCENT) for each in text]
    ways = (
        rb"(?<=%s\xff.)[\x80-\xbf]?%s?%s" % (re.escape(text[:at]), letter, b"".join(letters[at + 1 :]))
        for at, letter in enumerate(letters)
    )
    return re.compile(rb"\xff[\x80-\xbf](?:%s)" % b"|".join(ways))


def _whole(packed: bytes) -> bytes:
    return packed


def _number(text: str) -> float | None:
    return None if not _NUMBER.fullmatch(text) else float(text) if "." in text else int(text)


def _values(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values(item, (*path, step))
    else:
        yield path, value


def _needles(number: float | None) -> list[bytes]:
    """The bytes that this number has in a key or a row."""
    if number is None:
        return []
    whole = encode_if_key(int(number)) if number == int(number) else b""
    return [pack(float(number)), *([whole, pack(int(number))] if whole else [])]
