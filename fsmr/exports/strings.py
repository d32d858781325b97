"""A string table as it ships: in the export's languages, with no gaps, and without hidden rows' strings."""

from collections.abc import Collection, Iterator, Sequence
from heapq import merge
from itertools import groupby
from operator import itemgetter

from fsmr.store.keys import after_prefix, encode_key
from fsmr.store.reader import Table


class Translated:
    def __init__(self, table: Table, first: str, languages: Sequence[str], hidden: Collection[str]) -> None:
        self._table, self._first, self._languages = (
            table,
            encode_key(first),
            sorted(map(encode_key, languages)),
        )
        self._hidden = set(map(encode_key, hidden))

    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        for language in self._languages:
            # Among equal keys, merge gives the translation first.
            rows = merge(self._rows(language), self._rows(self._first), key=itemgetter(0))
            for key, texts in groupby(rows, itemgetter(0)):
                if key not in self._hidden:
                    yield language + key, next(texts)[1]

    def _rows(self, language: bytes) -> Iterator[tuple[bytes, bytes]]:
        return (
            (key[len(language) :], text) for key, text in self._table.raw(language, after_prefix(language))
        )
