"""A string table's page: its languages side by side, with what is missing or stale."""

from collections import Counter
from typing import NamedTuple

from fsmr.core.keys import Key, encode_key
from fsmr.translations.lock import Lock
from fsmr.web.site.cache import Visit
from fsmr.web.site.grid import row_id
from fsmr.workspace.translations.status import KnownStrings, Status

LINES_ON_A_PAGE = 100


class Cell(NamedTuple):
    id: str
    text: str
    state: str  # a field of a status; "" if all is well, and "unneeded" for another language's plural form
    is_unsaved: bool


class Line(NamedTuple):
    key: str
    cells: dict[str, Cell]
    note: str | None
    max_length: int | None
    users: list[tuple[str, Key]]


class Comparison(NamedTuple):
    counts: dict[str, Counter[str]]  # of each state, by language
    total: int  # of the lines that pass
    lines: list[Line]


def side_by_side(visit: Visit, table: str, language: str, state: str, filter: str, start: int) -> Comparison:
    """Of the first language with one other, or with all. Raises Failure."""
    strings, lock = (
        KnownStrings(visit.analysis, table),
        Lock(visit.config, visit.proposal.buffers if visit.proposal else None),
    )
    languages = list(dict.fromkeys([strings.first, language]) if language in strings.texts else strings.texts)
    states = {each: _states(strings.status(each, lock)) for each in languages}
    found = {key for each in languages for key in (*strings.texts[each], *states[each])}
    keys = [
        key
        for key in strings.in_order(found)
        if not state or any(of.get(key) == state for of in states.values())
    ]
    for word in filter.casefold().split():
        keys = [
            key
            for key in keys
            if word in key.casefold()
            or any(word in strings.texts[each].get(key, "").casefold() for each in languages)
        ]
    unsaved = visit.unsaved(table)

    def cell(language: str, key: str) -> Cell:
        text, encoded = strings.texts[language].get(key, ""), encode_key((language, key))
        state = states[language].get(key, "" if text else "unneeded")
        return Cell(row_id(encoded), text, state, encoded in unsaved)

    lines = [
        Line(
            key,
            {each: cell(each, key) for each in languages},
            strings.note(key),
            strings.max_length(key),
            strings.users(key),
        )
        for key in keys[start : start + LINES_ON_A_PAGE]
    ]
    return Comparison({each: Counter(states[each].values()) for each in languages}, len(keys), lines)


def _states(status: Status) -> dict[str, str]:
    return {key: name for name, keys in status._asdict().items() for key in keys}
