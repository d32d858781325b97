"""One row's page: its fields, where each was written, and what refers to it."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from fsmr.core.keys import Key, encode_key
from fsmr.web.site.cache import Visit
from fsmr.web.site.fragments import ON_A_PAGE, Fragment, RowPieces
from fsmr.workspace.columns import Typed, name_of
from fsmr.workspace.model import Occurrence, Path, Place, Use, Working

MOST_LINES = 2000
USES_SHOWN, MOST_USES = 50, 2000
_LINES_PLACED, _USES_PLACED = 500, 100  # finding a place may mean mapping a file again


class FieldLine(NamedTuple):
    path: Path
    value: Any
    name: Fragment
    typed: Typed
    pieces: list[Fragment] | None  # None if the lines below hold its parts
    place: Place | None = None
    working: Working | None = None


class UseLine(NamedTuple):
    use: Use
    has_row: bool  # which an abstract record and a file have not
    name: str
    place: Place | None


class Background(NamedTuple):
    """What takes longer to find than the row itself."""

    records: list[Place]
    links: list[tuple[str, Key]]  # to its parents and from its key, which no field shows
    uses: list[UseLine]
    has_more_uses: bool
    can_be_used: bool
    unrecorded_readers: list[str]


def lines_of(visit: Visit, table: str, key: Key, row: Any) -> list[FieldLine]:
    """One more than MOST_LINES means that there are more."""
    pieces = RowPieces(visit, table, encode_key(key), row, ON_A_PAGE)

    def has_parts(value: Any, path: Path) -> bool:
        if isinstance(value, list):
            return any(isinstance(each, dict | list) for each in value) and not pieces.is_reference(
                value, path
            )
        return isinstance(value, dict) and bool(value)

    def below(value: Any, path: Path, typed: Typed) -> Iterator[FieldLine]:
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            at, inner = (*path, step), typed.inside(value, step)
            name = pieces.of_name(step, at) if isinstance(value, dict) else Fragment(str(step), "label")
            if has_parts(item, at):
                yield FieldLine(at, item, name, inner, None)
                yield from below(item, at, inner)
            else:
                yield FieldLine(at, item, name, inner, pieces.of(item, at, inner))

    typed = visit.typed_row(table)
    if not has_parts(row, ()):
        return [FieldLine((), row, Fragment("value", "label"), typed, pieces.of(row, (), typed))]
    lines = islice(below(row, (), typed), MOST_LINES + 1)
    return [
        line._replace(working=visit.analysis.working(table, row, line.path)) if line.typed.formula else line
        for line in lines
    ]


def with_places(visit: Visit, table: str, key: Key, lines: list[FieldLine]) -> list[FieldLine]:
    leaves = [line for line in lines if line.pieces is not None][:_LINES_PLACED]
    found = visit.analysis.places([Occurrence(table, key, line.path, line.value) for line in leaves])
    places = dict(zip((line.path for line in leaves), found, strict=True))
    return [line._replace(place=places.get(line.path)) for line in lines]


def _use_line(visit: Visit, use: Use, place: Place | None) -> UseLine:
    rows = visit.tables[use.table]
    if use.key is None or use.key not in rows:
        return UseLine(use, False, "", place)
    return UseLine(use, True, name_of(rows[use.key]), place)


def background_of(visit: Visit, table: str, key: Key, row: Any, most_uses: int) -> Background:
    occurrences = list(islice(visit.references.uses(table, key), most_uses + 1))
    shown = occurrences[:most_uses]
    places = dict(enumerate(visit.analysis.places(shown[:_USES_PLACED])))
    uses = [_use_line(visit, each, places.get(number)) for number, each in enumerate(shown)]
    extends = visit.config.jobs[table].extends
    links = [
        (link.table, link.key)
        for link in visit.references.links(table, key, row)
        if link.key is not None and (link.field is None or link.field[:1] == (extends,))
    ]
    return Background(
        visit.analysis.records(table, key),
        links,
        uses,
        len(occurrences) > most_uses,
        visit.references.can_be_used(table),
        visit.references.unrecorded_readers(table),
    )
