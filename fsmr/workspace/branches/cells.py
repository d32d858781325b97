"""Merges the cells of one tab three ways, and orders its rows and columns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from itertools import pairwise
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.wording import show
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.cells import as_text
from fsmr.workspace.branches.keys import HEADER
from fsmr.workspace.branches.matching import Id, View
from fsmr.workspace.branches.model import Row, Special

_DISPUTED = "(the merge bases disagree here)"
_ABSENT = object()  # in the base, each cell of a row that both branches have added


class Side(Enum):
    OURS = "ours"
    THEIRS = "theirs"

    @property
    def other(self) -> "Side":
        return Side.THEIRS if self is Side.OURS else Side.OURS


def decided(winner: Side | None) -> Side:
    """For a conflict that is about more than one cell's value."""
    if winner is None:
        raise LoadError("the merge bases disagree on more than cells")
    return winner


class CellMerge:
    """Each conflict is settled for the `winner`. With none, the result is to be the base of another merge.

    A conflict's `field` has the ids of its row and its column, or None for all.
    `restyled` has, by row, the columns in which each side has changed a format or a formula.
    """

    def __init__(
        self,
        base: View,
        views: dict[Side, View],
        restyled: dict[Side, dict[Id, list[Id]]],
        winner: Side | None,
    ) -> None:
        self._base, self._views, self._winner = base, views, winner
        self._restyled = {side: dict(rows) for side, rows in restyled.items()}
        self.conflicts: list[Diagnostic] = []
        every = (base, *views.values())
        self.columns = list(dict.fromkeys(id for view in every for id in view.column_ids))
        self._old, ours, theirs = (
            dict(zip(v.row_ids, v.projected(self.columns), strict=True)) for v in every
        )
        self._new = {Side.OURS: ours, Side.THEIRS: theirs}
        self._dropped_columns: set[Id] = set()
        self._merge_deleted_columns()
        self._records = self._long_records()
        self._merge_long_records()
        self.rows = self._merged_rows()

    def column_order(self, start: Side) -> list[Id]:
        orders = {side: view.column_ids for side, view in self._views.items()}
        kept = {id for ids in orders.values() for id in ids} - self._dropped_columns
        return _merged_order(orders, start, kept, ())

    def row_order(self, start: Side) -> list[Id]:
        orders = {side: view.row_ids for side, view in self._views.items()}
        records = {
            v.row_ids[row] for v in self._views.values() for row in v.outline.keys if row < len(v.rows)
        }
        order = _merged_order(orders, start, self.rows, records)
        # A record's rows stay together.
        followers = {
            ids[0]: [id for id in ids if id in self.rows] for ids in self._records if ids[0] in self.rows
        }
        taken = {id for ids in followers.values() for id in ids}
        position = {id: at for at, id in enumerate(order)} if taken else {}
        apart = {
            head: ids
            for head, ids in followers.items()
            if any(id in records and id not in ids for id in order[position[head] : position[ids[-1]]])
            or any(position[a] > position[b] for a, b in pairwise(ids))
        }
        taken = {id for ids in apart.values() for id in ids[1:]}
        return [each for id in order if id not in taken for each in apart.get(id, (id,))] if apart else order

    def _merge_deleted_columns(self) -> None:
        """From here on, a side that has deleted a column seems to have left it alone."""
        for at, id in enumerate(self._base.column_ids):
            deleters = [side for side in Side if id not in self._views[side].column_of]
            if not deleters:
                continue
            rows = self._new[deleters[0].other].items()
            edited = [row for row, cells in rows if cells[at] != self._old_cell(row, at)]
            edited += [row for row, columns in self._restyled[deleters[0].other].items() if id in columns]
            if len(deleters) == 2 or not edited or self._is_deleted(deleters[0], edited[0], at, "column"):
                self._dropped_columns.add(id)
            for side in Side if id in self._dropped_columns else deleters:
                new = self._new[side]
                for row, cells in new.items():
                    new[row] = (*cells[:at], self._old_cell(row, at), *cells[at + 1 :])

    def _long_records(self) -> list[list[Id]]:
        """The rows of each record that runs down several, in any version."""
        views = (self._base, *self._views.values())
        long = {key for v in views for key, count in v.outline.keys.values() if count and key is not HEADER}
        found: dict[Any, dict[Id, int]] = defaultdict(dict)
        for view in views if long else ():
            for row, (key, count) in view.outline.keys.items():
                if key in long:
                    found[key].setdefault(view.row_ids[row], count)
        return [sorted(rows, key=rows.__getitem__) for rows in found.values()]

    def _merge_long_records(self) -> None:
        """Their rows are matched by position, which is right only while no side has moved their items."""
        versions = (self._old, *self._new.values())
        later = [rows[id] for ids in self._records for id in ids[1:] for rows in versions if id in rows]
        lists = [at for at in range(len(self.columns)) if any(row[at] != "" for row in later)]
        for ids in self._records:
            old, *new = (
                [tuple(rows[id][at] for at in lists) for id in ids if id in rows] for rows in versions
            )
            deleters = [side for side in Side if old and ids[0] not in self._new[side]]
            if len(deleters) == 1:
                edits = (self._first_edit(deleters[0].other, id) for id in ids)
                edit = next(((id, at) for id, at in zip(ids, edits, strict=True) if at is not None), None)
                if edit and not self._is_deleted(deleters[0], *edit, "record"):
                    self._undo(deleters[0], ids, range(len(self.columns)))
                elif edit:
                    self._undo(deleters[0].other, ids, range(len(self.columns)))
            elif old not in new and new[0] != new[1] and any(_has_moved_items(old, each) for each in new):
                counts = " and ".join(
                    f"{len(each)} in {side.value}" for side, each in zip(Side, new, strict=True)
                )
                message = f"both sides have changed the rows of {self._name(ids[0], None)}"
                self._conflict(ids[0], None, f"{message}: {len(old)} in the base, {counts}")
                self._undo(decided(self._winner).other, ids, lists if old else range(len(self.columns)))

    def _undo(self, side: Side, ids: Sequence[Id], columns: Collection[int]) -> None:
        """Takes back a side's changes to a record: those to its first row only in these columns."""
        new = self._new[side]
        for id in ids:
            self._restyled[side].pop(id, None)
            if id not in self._old:
                new.pop(id, None)
            elif id == ids[0] and id in new:
                new[id] = tuple(
                    (self._old if at in columns else new)[id][at] for at in range(len(self.columns))
                )
            else:
                new[id] = self._old[id]

    def _merged_rows(self) -> dict[Id, Row]:
        old, ours, theirs = self._old, *self._new.values()
        shared = [all(id in view.column_of for view in self._views.values()) for id in self.columns]
        absent = tuple(_ABSENT if is_shared else "" for is_shared in shared)
        rows = {}
        for id in {**ours, **theirs}:
            before, one, other = old.get(id), ours.get(id), theirs.get(id)
            if one is not None and other is not None:
                if before == other or one == other:
                    rows[id] = one
                else:
                    rows[id] = other if before == one else self._merged_row(id, before or absent, one, other)
                continue
            keeper = Side.THEIRS if one is None else Side.OURS
            if before is None or (
                (at := self._first_edit(keeper, id)) is not None
                and not self._is_deleted(keeper.other, id, at, "row")
            ):
                rows[id] = self._new[keeper][id]
        return rows

    def _merged_row(self, id: Id, old: Row, ours: Row, theirs: Row) -> Row:
        cells = []
        for at, (before, one, other) in enumerate(zip(old, ours, theirs, strict=True)):
            if one != other and before not in (one, other):
                was = "is added on both sides" if before is _ABSENT else f"was {_shown(before)}"
                values = f"ours is {_shown(one)}, theirs is {_shown(other)}"
                self._conflict(id, at, f"{self._name(id, at)} {was}; {values}")
                cells.append({Side.OURS: one, Side.THEIRS: other, None: _DISPUTED}[self._winner])
            else:
                cells.append(other if one == before else one)
        return tuple(cells)

    def _old_cell(self, id: Id, at: int) -> Any:
        return self._old[id][at] if id in self._old else ""

    def _first_edit(self, side: Side, id: Id) -> int | None:
        """The first column in which a side has changed or added a row."""
        if (cells := self._new[side].get(id)) is None:
            return None
        if cells != self._old.get(id):
            return next((at for at, cell in enumerate(cells) if cell != self._old_cell(id, at)), 0)
        columns = self._restyled[side].get(id, ())
        return next((self.columns.index(each) for each in columns if each not in self._dropped_columns), None)

    def _is_deleted(self, deleter: Side, id: Id, at: int, noun: str) -> bool:
        """Settles a deletion, of what the other side has changed in this cell."""
        old, new = self._old_cell(id, at), self._new[deleter.other][id][at]
        change = "has another format or formula" if old == new else f"is {_shown(new)}"
        message = f"{self._name(id, at)} was {_shown(old)}; {deleter.other.value} {change}"
        self._conflict(id, at, f"{message}, and {deleter.value} has deleted the {noun}")
        return decided(self._winner) is deleter

    def _conflict(self, id: Id, at: int | None, message: str) -> None:
        self.conflicts.append(Diagnostic(message, field=(id, None if at is None else self.columns[at])))

    def _name(self, id: Id, at: int | None) -> str:
        """Such as `"price" of "axe"`."""
        views, column = (*self._views.values(), self._base), None if at is None else self.columns[at]
        key = _first(view.outline.keys.get(view.row_of.get(id, -1)) for view in views)
        name = _first(view.outline.names.get(view.column_of.get(column, -1)) for view in views)
        record = key and key[0] and show(key[0][0] if len(key[0]) == 1 else key[0])
        return " of ".join(filter(None, [key and name and show(name[0]), record])) or "this cell"


def _first(found: Iterable[Any]) -> Any:
    return next(filter(None, found), None)


def _shown(cell: Any) -> str:
    if isinstance(cell, Special):
        return cell.value
    return "blank" if cell == "" else show(cell) if isinstance(cell, str) else as_text(cell)


def _has_moved_items(old: list[Row], new: list[Row]) -> bool:
    changed = [item for before, item in zip(old, new, strict=False) if item != before]
    return not old or (bool(changed) and (len(old) != len(new) or any(item in old for item in changed)))


def is_reordered(ids: Iterable[Id]) -> bool:
    old = [id for id in ids if isinstance(id, int)]
    return old != sorted(old)


def differ_in_order(one: Sequence[Id], other: Sequence[Id]) -> bool:
    shared = set(one).intersection(other)
    return [id for id in one if id in shared] != [id for id in other if id in shared]


def _merged_order(
    orders: dict[Side, list[Id]], start: Side, kept: Collection[Id], records: Collection[Id]
) -> list[Id]:
    """That of a side which has sorted. What only the other has follows what it follows there, ours first."""
    leader = start.other if is_reordered(orders[start.other]) and not is_reordered(orders[start]) else start
    leading, known = orders[leader], set(orders[leader])
    following: dict[Id, list[Id]] = defaultdict(list)
    above = last_record = None
    for id in orders[leader.other]:
        if id in known:
            above, last_record = id, id if id in records else last_record
        elif id in kept:
            following[above].append(id)
    # Those that were added at the end stay there.
    last_record = last_record if records else above
    end = next(
        (id for id in reversed(leading) if isinstance(id, int) and (id in records or not records)), None
    )
    if last_record in following and is_reordered(leading):
        last = following.pop(last_record)
        following[end] += last
    others = set(orders[leader.other])
    order, waiting = [], following.get(None, [])
    for id in leading:
        if waiting and (leader is Side.THEIRS or id in others or isinstance(id, int)):
            order += waiting
            waiting = []
        order.append(id)
        waiting = following.get(id, waiting)
    return [id for id in (*order, *waiting) if id in kept]
