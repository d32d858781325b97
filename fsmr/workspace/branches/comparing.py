"""Compares the formats, formulas and features of two versions, however their rows and columns have moved."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from xxhash import xxh64_intdigest

from fsmr.formats.sheets.xlsx_writer.formulas import Formula
from fsmr.workspace.branches.matching import Id, View
from fsmr.workspace.branches.model import Contents, Feature, Region, RowFormats, Tab

FORMAT, FORMULA = "a format", "a formula"


class Axis(NamedTuple):
    """A tab's rows, or its columns."""

    ids: Sequence[Id]
    position: dict[Id, int]


class Upright(NamedTuple):
    tab: Tab
    rows: Axis
    columns: Axis

    @classmethod
    def of(cls, view: View) -> "Upright":
        rows, columns = Axis(view.row_ids, view.row_of), Axis(view.column_ids, view.column_of)
        return cls(view.tab, *view.turn(rows, columns))

    def written_formula(self, row: Id, column: Id) -> Formula | None:
        return self.tab.formulas.get((self.rows.position.get(row, -1), self.columns.position.get(column, -1)))

    def formula(self, row: Id, column: Id) -> Feature | None:
        found = self.written_formula(row, column)
        return found and Feature.formula(self.tab.name, found)

    def format(self, row: Id, column: Id) -> str | None:
        """None if it has no such cell."""
        if row not in self.rows.position or column not in self.columns.position:
            return None
        return self.tab.format(self.tab.formats_of(self.rows.position[row]), self.columns.position[column])


_NO_TAB = Upright(Tab(""), Axis((), {}), Axis((), {}))


class Version:
    def __init__(self, contents: Contents, views: dict[Id, View]) -> None:
        self.contents, self.views = contents, views
        self.tab_ids = {view.tab.name.casefold(): id for id, view in views.items()}

    def upright(self, id: Id) -> Upright:
        return Upright.of(self.views[id]) if id in self.views else _NO_TAB

    def id_of(self, name: str | None) -> Id:
        return name and self.tab_ids.get(name.casefold(), name)


class Restyling(NamedTuple):
    """A change of a cell's format or formula. Its place is upright."""

    kind: str
    tab: Id
    row: Id
    column: Id


class _Stretches:
    """Tells stretches of one axis apart by which they hold of the lines that two versions share."""

    def __init__(self, axis: Axis, other: Axis) -> None:
        self._axis, self._shared = axis, other.position
        numbers = (xxh64_intdigest(repr(id).encode()) if id in self._shared else 0 for id in axis.ids)
        self._sums = list(accumulate(numbers, initial=0))
        self.slack = len(axis.position.keys() ^ other.position.keys())

    def held(self, first: int, last: int) -> int:
        size = len(self._axis.ids)
        return self._sums[min(last + 1, size)] - self._sums[min(first, size)]

    def is_past_the_end(self, at: int) -> bool:
        return at >= len(self._axis.ids)

    def is_own(self, at: int) -> bool:
        return at < len(self._axis.ids) and self._axis.ids[at] not in self._shared


class Comparison:
    """Of a later version with an earlier one."""

    def __init__(self, earlier: Version, later: Version) -> None:
        self.earlier, self.later = earlier, later
        self._stretches = cache(self._measure)

    def is_same(self, before: Feature, after: Feature) -> bool:
        return self._meaning(False, before) == self._meaning(True, after) and self._is_near(before, after)

    def has_grown(self, before: Feature, after: Feature) -> bool:
        """Whether a region has been drawn out to a new row or column, which is an edit that may be needed."""
        return any(new.is_own(b) and a != b for _, new, a, b in self._edges(before, after))

    def pairs(
        self, before: Iterable[Feature], after: Iterable[Feature]
    ) -> Iterator[tuple[Feature | None, Feature | None]]:
        """Each feature of either version, with its like in the other."""
        waiting = defaultdict(list)
        for old in before:
            waiting[self._meaning(False, old)].append(old)
        for new in after:
            alike = waiting[self._meaning(True, new)]
            found = next((at for at, old in enumerate(alike) if self._is_near(old, new)), None)
            yield None if found is None else alike.pop(found), new
        yield from ((old, None) for some in waiting.values() for old in some)

    def resembles(self, before: Feature, after: Feature) -> bool:
        """Whether one may have been made of the other."""
        old, new = self._meaning(False, before), self._meaning(True, after)
        return old[:2] == new[:2] and (old[2] == new[2] or old[3][:1] == new[3][:1])

    def changed_cells(self) -> Iterator[Restyling]:
        for id in self.later.views:
            before, after = self.earlier.upright(id), self.later.upright(id)
            yield from (Restyling(FORMAT, id, *cell) for cell in _changed_formats(before, after))
            for row, column in after.tab.formulas:
                change = Restyling(FORMULA, id, after.rows.ids[row], after.columns.ids[column])
                old, new = before.formula(*change[2:]), after.formula(*change[2:])
                if not (old and new and self.is_same(old, new)) or self.has_grown(old, new):
                    yield change

    def lost_cells(self, changes: Iterable[Restyling]) -> Iterator[Restyling]:
        """Those of the earlier version that the later lacks."""
        tabs = cache(lambda id: (self.earlier.upright(id), self.later.upright(id)))
        for change in changes:
            before, after = tabs(change.tab)
            if change.kind == FORMAT:
                if before.format(*change[2:]) != after.format(*change[2:]):
                    yield change
                continue
            old, new = before.formula(*change[2:]), after.formula(*change[2:])
            if not (old and new and self.is_same(old, new)):
                yield change

    def _measure(self, is_later: bool, id: Id) -> tuple[_Stretches, _Stretches]:
        one, other = (each.upright(id) for each in (self.earlier, self.later)[:: -1 if is_later else 1])
        return _Stretches(one.rows, other.rows), _Stretches(one.columns, other.columns)

    def _meaning(self, is_later: bool, feature: Feature) -> tuple[str, Id, str, tuple[Hashable, ...]]:
        version = self.later if is_later else self.earlier

        def held(region: Region) -> Hashable:
            rows, columns = self._stretches(is_later, id := version.id_of(region.tab))
            return id, rows.held(region.top, region.bottom), columns.held(region.left, region.right)

        return feature.kind, version.id_of(feature.tab), feature.text, tuple(map(held, feature.regions))

    def _is_near(self, before: Feature, after: Feature) -> bool:
        """Past the last value nothing tells lines apart, and an edge may move by as many as came or went."""
        return all(
            abs(a - b) <= old.slack
            for old, new, a, b in self._edges(before, after)
            if old.is_past_the_end(a) or new.is_past_the_end(b)
        )

    def _edges(self, before: Feature, after: Feature) -> Iterator[tuple[_Stretches, _Stretches, int, int]]:
        for old, new in zip(before.regions, after.regions, strict=True):
            id = self.later.id_of(new.tab)
            axes = self._stretches(False, id) * 2, self._stretches(True, id) * 2
            yield from zip(*axes, old[1:], new[1:], strict=True)


def _changed_formats(before: Upright, after: Upright) -> Iterator[tuple[Id, Id]]:
    """A new cell's is no change if it has none, or that of an old cell beside it."""
    if not any(each.tab.row_formats or each.tab.column_formats for each in (before, after)):
        return
    columns = list(zip(after.columns.ids, _models(before.columns, after.columns), strict=True))

    @cache
    def changed(formats: RowFormats, models: tuple[RowFormats, ...], is_new: bool) -> list[Id]:
        return [
            id
            for at, (id, like) in enumerate(columns)
            for format in [after.tab.format(formats, at)]
            if format or not (is_new or id not in before.columns.position)
            if all(format != before.tab.format(model, column) for model in models for column in like)
        ]

    for row, (id, like) in enumerate(zip(after.rows.ids, _models(before.rows, after.rows), strict=True)):
        models = tuple(map(before.tab.formats_of, like))
        for column in changed(after.tab.formats_of(row), models, id not in before.rows.position):
            yield id, column


def _models(before: Axis, after: Axis) -> list[tuple[int, ...]]:
    """Where each line was or, if it is new, the old ones on its two sides."""
    places = list(map(before.position.get, after.ids))
    pairs = zip(_filled_forward(places), reversed(_filled_forward(places[::-1])), strict=True)
    return [tuple(at for at in {*pair} if at is not None) for pair in pairs]


def _filled_forward(places: list[int | None]) -> list[int | None]:
    last: int | None = None
    return [last := last if at is None else at for at in places]
