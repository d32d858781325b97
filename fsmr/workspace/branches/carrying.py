"""The changes that make one side's tab hold the merged cells."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from fsmr.formats.sheets.cells import BrokenCell
from fsmr.formats.sheets.changes import (
    CellChange,
    DeleteColumn,
    DeleteLine,
    InsertColumn,
    InsertLine,
    Plain,
    SetCell,
    plain_of,
)
from fsmr.workspace.branches.cells import CellMerge, Side, differ_in_order
from fsmr.workspace.branches.comparing import Axis, Upright
from fsmr.workspace.branches.matching import Id, View, projected
from fsmr.workspace.branches.model import Rounded, Row, Special


class Target(NamedTuple):
    """A merged tab, turned as its views are."""

    row_ids: list[Id]
    column_ids: list[Id]
    rows: list[Row]

    @classmethod
    def of(cls, merge: CellMerge, start: Side) -> "Target":
        row_ids, column_ids = merge.row_order(start), merge.column_order(start)
        places = [merge.columns.index(id) for id in column_ids]
        return cls(
            row_ids, column_ids, projected([merge.rows[id] for id in row_ids], places, len(merge.columns))
        )

    def turned(self) -> "Target":
        return Target(self.column_ids, self.row_ids, list(zip(*self.rows, strict=True)))

    def moves_lines_of(self, view: View) -> bool:
        return differ_in_order(self.row_ids, view.row_ids) or differ_in_order(
            self.column_ids, view.column_ids
        )

    def missing_in(self, view: View, other: View) -> Iterator[tuple[Id, Id]]:
        """The row and the column of each cell that is not as it should be."""
        width = max(view.width, len(self.column_ids))
        wanted = projected(self.rows, range(width), len(self.column_ids))
        found = projected(view.rows, range(width), view.width)
        rows = zip_longest(wanted, found, fillvalue=("",) * width)
        for row, (cells, written) in zip_longest(self.row_ids, rows):
            pairs = zip(cells, written, strict=True)
            for column, (cell, now) in zip_longest(self.column_ids, pairs) if cells != written else ():
                # Where one side's new row crosses the other's new column, that column's formula goes on.
                is_crossing = row not in other.row_of or column not in other.column_of
                if cell != now and not (is_crossing and cell == "" and now is Special.FORMULA):
                    yield row, column


def changes_towards(target: Target, start: View, other: View) -> Iterator[CellChange]:
    """Leaves out what cannot be written, such as a formula. No line can be moved, so a sort sets cells."""
    own, model, name = Upright.of(start), Upright.of(other), start.tab.name
    target = target.turned() if start.is_turned else target
    rows, columns = _slots(target.row_ids, own.rows), _slots(target.column_ids, own.columns)
    yield from (DeleteLine(name, row + 1) for row in sorted(set(range(len(own.tab.rows))).difference(rows)))
    yield from (DeleteColumn(name, at) for at in sorted(set(range(own.tab.width)).difference(columns)))

    keys: list[Any] = []  # each column's index, or the change that adds it
    left = -1
    for at, (id, slot) in enumerate(zip(target.column_ids, columns, strict=True)):
        if slot is not None:
            keys.append(left := slot)
        elif name and all(each is None for each in columns[at:]) and not _has_formats(model, id):
            # A workbook has empty columns past the last, which take no format from a neighbour.
            keys.append(left := max(left + 1, own.tab.width))
        else:
            filled = ((row, cells[at]) for row, cells in zip(rows, target.rows, strict=True))
            by_line = {row + 1: _plain(c) for row, c in filled if row is not None and _is_written(c)}
            like = _most_like(own, model, own.columns, left, [(row, id) for row in own.rows.ids])
            keys.append(InsertColumn(name, like, by_line, before=like > left))
            yield keys[-1]

    old = projected(own.tab.rows, [key if isinstance(key, int) else None for key in keys], own.tab.width)
    above = -1
    for id, row, cells in zip(target.row_ids, rows, target.rows, strict=True):
        if row is None:
            values = {key: _plain(cell) for key, cell in zip(keys, cells, strict=True) if _is_written(cell)}
            like = _most_like(own, model, own.rows, above, [(id, column) for column in own.columns.ids])
            yield InsertLine(name, like + 1, values, before=like > above)
            continue
        above, before = row, old[row] if row < len(old) else ("",) * len(keys)
        for key, was, cell in zip(keys, before, cells, strict=True) if before != cells else ():
            is_possible = was is not Special.FORMULA and (cell == "" or _is_written(cell))
            if was != cell and isinstance(key, int) and is_possible:
                yield SetCell(name, row + 1, key, _plain(cell))


def _slots(wanted: Sequence[Id], axis: Axis) -> list[int | None]:
    """For each wanted line, the place of the old one that is to hold it, or None if it must be added."""
    places = iter(sorted(axis.position[id] for id in wanted if id in axis.position))
    return [next(places) if id in axis.position else None for id in wanted]


def _has_formats(upright: Upright, column: Id) -> bool:
    tab, at = upright.tab, upright.columns.position.get(column, -1)
    return any(tab.format(formats, at) for formats in set(tab.row_formats.values()))


def _most_like(own: Upright, model: Upright, axis: Axis, after: int, cells: list[tuple[Id, Id]]) -> int:
    """Of the two lines around a new one, that whose formulas and formats are most like those of its cells."""

    def unlikeness(at: int) -> tuple[int, int]:
        id = axis.ids[at]
        pairs = [(cell, (id, cell[1]) if axis is own.rows else (cell[0], id)) for cell in cells]
        return (
            sum(bool(model.formula(*new)) != bool(own.formula(*old)) for new, old in pairs),
            sum(model.format(*new) != own.format(*old) for new, old in pairs),
        )

    return min((at for at in (after, after + 1) if 0 <= at < len(axis.ids)), key=unlikeness, default=0)


def _is_written(cell: Any) -> bool:
    return cell != "" and cell is not Special.FORMULA and type(cell) is not BrokenCell


def _plain(cell: Any) -> Plain:
    if type(cell) is Special:
        return cell is Special.TRUE
    return cell.exact if type(cell) is Rounded else plain_of(cell)
