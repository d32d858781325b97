"""A table as CSV that a spreadsheet opens without running or converting its text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat, zip_longest
from types import NoneType
from typing import Any

from fsmr.core.keys import elements_of
from fsmr.export.jsonform import each_to_json
from fsmr.export.selection import Selection

# More distinct fields than this are ids, not columns. It also bounds the memory that the header takes.
MAX_FIELDS = 1000

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_NOT_READ_AS_TEXT = re.compile(
    rf"""
      ['\t\r\n]                     # the mark itself, so that removing one always restores the text
    | \s*+ [=+\-@\uff1d\uff0b\uff0d\uff20]       # a formula, also in full-width signs
    | \s*+ (?: true | false | \#n/a | \#[a-z/0]++[!?] ) \s*+ \Z
    | (?=\D*+\d) (?> [\d\W] | (?<=[\d.])[et](?=[\d+-]) | [ap]m | {_MONTH} )++ \Z   # a number, date or time
    """,
    re.IGNORECASE | re.VERBOSE,
)


def csv_lines(selection: Selection) -> Iterator[str]:
    """Reads the table more than once, so it must come from a snapshot."""
    keys, fields = selection.key_columns(), _fields(selection)
    while fields and not set(keys).isdisjoint(fields):
        keys = [f"_{name}" for name in keys]
    yield _lines([_cells([*keys, *(fields or ["value"])])])
    for their_keys, values in selection.batches():
        columns = [*zip_longest(*map(elements_of, their_keys))]
        columns += [(None,) * len(values)] * (len(keys) - len(columns))
        columns += [tuple(map(dict.get, values, repeat(field))) for field in fields] or [tuple(values)]
        yield _lines(zip(*map(_cells, columns), strict=True))


def _lines(rows: Iterable[Sequence[Any]]) -> str:
    csv.writer(text := io.StringIO(newline="")).writerows(rows)
    return text.getvalue()


def _fields(selection: Selection) -> list[str]:
    """The fields in the order in which they first appear, or none if the values are not all records."""
    fields: dict[Any, Any] = {}
    for _, values in selection.batches():
        if {*map(type, values)} != {dict}:
            return []
        for value in values:
            fields |= value
        if len(fields := dict.fromkeys(fields)) > MAX_FIELDS:
            return []
    return list(fields) if all(type(field) is str for field in fields) else []


def _cells(column: Sequence[Any]) -> Sequence[Any]:
    """The writer itself spells an int, and None as nothing."""
    if {*map(type, column)} <= {int, NoneType}:
        return column
    others = iter(each_to_json([each for each in column if each is not None and type(each) is not str]))
    return [
        (f"'{each}" if _NOT_READ_AS_TEXT.match(each) else each)
        if type(each) is str
        else (None if each is None else next(others))
        for each in column
    ]
