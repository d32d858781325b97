"""The rows that a search most likely means: one with that key, then one so named, then the rest."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain, compress, islice, product
from typing import Any

from fsmr.core.keys import Key, decode_key, elements_of
from fsmr.core.unpacking import batches, quick_unpack
from fsmr.workspace.columns import Rows, ShownTables, name_of
from fsmr.workspace.search import SoughtText, folded
from fsmr.workspace.stores import readings

_ROWS_RANKED = 2000  # of those that have the words, so that a common word does not cost a whole scan
_PARTS_OF_A_KEY = 3


class Fit(IntEnum):
    """The best comes first."""

    KEY = 0
    NAME = 1
    FIELD = 2  # or a part of the key
    START_OF_NAME = 3
    IN_NAME = 4
    ANYWHERE = 5


def best_rows(shown: ShownTables, table: str, words: Sequence[str]) -> list[tuple[Fit, Key]]:
    """Those that have every word somewhere."""
    wanted, rows = _plain(" ".join(words)), shown.tables[table]
    fits = {
        (key := decode_key(encoded)): _fit(wanted, key, quick_unpack(packed))
        for encoded, packed in islice(_having(shown.scan(table), words), _ROWS_RANKED)
    }
    spellings = product(*map(readings, words)) if len(words) <= _PARTS_OF_A_KEY else ()
    keys = (each if each[1:] else each[0] for each in spellings)
    fits = dict.fromkeys(filter(rows.__contains__, keys), Fit.KEY) | fits
    return sorted(((fit, key) for key, fit in fits.items()), key=lambda each: each[0])


def _having(rows: Rows, words: Sequence[str]) -> Iterator[tuple[bytes, bytes]]:
    def narrowed(rows: Rows, word: SoughtText) -> Rows:
        return chain.from_iterable(compress(batch, word.in_rows(batch)) for batch in batches(rows))

    for word in sorted(words, key=len, reverse=True):
        rows = narrowed(rows, SoughtText(word))
    return rows


def _fit(wanted: str, key: Key, row: Any) -> Fit:
    parts, name = [_plain(each) for each in elements_of(key)], _plain(name_of(row))
    if " ".join(parts) == wanted:
        return Fit.KEY
    if name == wanted:
        return Fit.NAME
    fields = row.values() if isinstance(row, dict) else [row]
    short = (each for each in fields if type(each) in (int, float) or (type(each) is str and len(each) < 200))
    if wanted in parts or wanted in map(_plain, short):
        return Fit.FIELD
    if any(each.startswith(wanted) for each in (*parts, name)):
        return Fit.START_OF_NAME
    return Fit.IN_NAME if any(wanted in each for each in (*parts, name)) else Fit.ANYWHERE


def _plain(value: Any) -> str:
    """`Poké Ball`, `poke-ball` and `poke_ball` are alike."""
    return re.sub(r"(?<=\w)[-_ ]+", " ", folded(str(value)))
