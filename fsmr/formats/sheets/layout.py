"""How a sheet's columns make up a record: a tree of Parts, each of which reads whole columns.

A part also writes a value into a row, changing only the cells that must change.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from fsmr.core.markers import INVALID, UNSET, edit_in, marker_of
from fsmr.core.suggest import followed_by
from fsmr.formats.changes import EditError, is_same, sources
from fsmr.formats.errors import Unfit, shown
from fsmr.formats.notation import UNTYPED, Notation, is_empty
from fsmr.formats.sheets.cells import BrokenCell, DateText, Holds, Spaces, are_numbers, is_blank, stored
from fsmr.formats.sheets.drafts import LacksColumns, Row, Steps, block_of
from fsmr.formats.sheets.grid import Grid
from fsmr.formats.sheets.headers import Column
from fsmr.formats.sheets.sheet import Block, SheetRow
from fsmr.formats.sheets.spelling import Speller


class Omitted(Enum):
    """What a part gives for a row in which it has no value."""

    OMITTED = "omitted"


OMITTED = Omitted.OMITTED
CellIndex = tuple[int, int]  # a row of a block, and a column's index


class NamedPart(NamedTuple):
    """A field, a key or a flag that the header names."""

    steps: Steps  # which end in its name
    owner: Notation
    indexes: Sequence[int]


class Part(ABC):
    indexes: Sequence[int]  # the columns that it reads
    notation = UNTYPED

    @abstractmethod
    def read(self, block: Block) -> Sequence[Any]:
        """A value for each row. Bad cells are reported to the grid, and read as the marker INVALID."""

    @abstractmethod
    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        """The cell for a place inside the value of that row."""

    @abstractmethod
    def write(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        """Changes a row that gives `old`, so that it gives `new`. Raises EditError or LacksColumns."""

    def named_parts(self, at: Steps) -> Iterator[NamedPart]:
        return iter(())

    def change(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        if new is OMITTED and old is not OMITTED:
            self.clear(row)
        elif not is_same(old, new):
            self.write(old, new, row, at)

    def put(self, new: Any, row: Row, at: Steps) -> None:
        self.change(self.value_in(row), new, row, at)

    def value_in(self, row: Row) -> Any:
        return self.read(block_of([row], max(self.indexes, default=0) + 1))[0]

    def clear(self, row: Row) -> None:
        row.cells.update((index, "") for index in self.indexes if not is_blank(row.cells[index]))

    def is_in(self, row: Row) -> bool:
        return not all(is_blank(row.cells[index]) for index in self.indexes)

    def rows_with_values(self, block: Block) -> Sequence[int]:
        """The rows for which `read` gives a value, in a block that has no blank rows."""
        return range(len(block.lines))

    def first_cell(self, block: Block, row: int) -> CellIndex | None:
        filled = [index for index in self.indexes if block.has_value(row, [index])]
        return (row, min(filled or self.indexes)) if self.indexes else None


class Cell(Part):
    """One column. `reader` raises Unfit, and an error then starts with `label`."""

    def __init__(
        self,
        grid: Grid,
        index: int,
        label: str,
        reader: Callable[[Any], Any],
        blank: Any = OMITTED,
        holds: Holds = Holds.VALUE,
        notation: Notation = UNTYPED,
    ) -> None:
        if holds is not Holds.VALUE:
            grid.text_columns.add(index)
        self._keeps_spaces = holds is Holds.TEXT and not grid.options.get("trim")
        self.indexes, self.notation = (index,), notation
        self._speller: Speller | None = None
        self._written: dict[tuple[type, str], Any] = {}
        self._grid, self._label, self._reader, self._blank = grid, label, reader, blank

    def read(self, block: Block) -> Sequence[Any]:
        cells = block.columns[self.indexes[0]]
        if (values := self._plain_values(cells)) is not None:
            return values
        kinds = set(map(type, cells))
        # Most columns repeat a few values, so each is read once. But as keys, True and 1 are the same.
        if len(kinds) > 1 and not kinds.isdisjoint((bool, DateText, Spaces)):
            return list(map(self._reported, block.lines, cells))
        distinct = set(cells)
        filled = list(distinct - {""})
        known, has_lists = dict(zip(filled, self._plain_values(filled) or (), strict=False)), False
        refused: dict[Any, Unfit] = {}
        for cell in distinct.difference(known):
            try:
                value = self._value(cell)
            except Unfit as error:
                refused[cell] = error.with_traceback(None)
                continue
            # No two rows may share a list or a mapping, and only a flat list is quickly copied.
            if type(value) is list and {list, dict}.isdisjoint(map(type, value)):
                has_lists = True
            elif type(value) is list or type(value) is dict:
                return list(map(self._reported, block.lines, cells))
            known[cell] = value
        if not refused:
            values = list(map(known.__getitem__, cells))
        else:
            placed = zip(block.lines, cells, strict=True)
            values = [
                known[cell] if cell in known else self._invalid(line, cell, refused[cell])
                for line, cell in placed
            ]
        return [each.copy() if type(each) is list else each for each in values] if has_lists else values

    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        return row, self.indexes[0]

    def write(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        index, grid, is_none = self.indexes[0], self._grid, False
        # An edit of many rows mostly repeats a few changes. As text, 1 is neither 1.0 nor True.
        if (case := (type(row.cells[index]), repr((row.cells[index], new)))) in self._written:
            row.cells[index] = self._written[case]
            return
        for cell in self._proposals(old, new, row):
            with suppress(Unfit):
                found = self._value(grid.as_read(cell))
                if found is not OMITTED and self.notation.agrees(new, found):
                    row.cells[index] = self._written[case] = cell
                    return
                is_none = is_none or (found is None and self.notation.none is not None)
        if is_empty(new):
            self.clear(row)
        elif is_none:
            raise EditError(f"{shown(new)} means no value here, as the field's `none` says")
        else:
            raise EditError(f"no cell of this column would be read as {shown(new)}")

    def _proposals(self, old: Any, new: Any, row: Row) -> Iterator[Any]:
        index, grid = self.indexes[0], self._grid
        self._speller = self._speller or Speller(row.neighbours(index), grid.options, grid.sheet.usual_mark)
        return self._speller.cells(new, old, row.cells[index], self.notation)

    def _plain_values(self, cells: Sequence[Any]) -> Sequence[Any] | None:
        """The cells' values, if all are so plainly right that they need no reader."""
        return None

    def _value(self, cell: Any) -> Any:
        if type(cell) is str:
            if not (text := cell.strip()):
                return self._blank
            if text == UNSET:
                return {UNSET: True}
        elif type(cell) is Spaces:
            return str(cell) if self._keeps_spaces else self._blank
        elif type(cell) is BrokenCell:
            raise Unfit(cell.message, cell.hint)
        return self._reader(cell)

    def _reported(self, line: int, cell: Any) -> Any:
        """Its value, or else the marker INVALID once the grid has been told."""
        try:
            return self._value(cell)
        except Unfit as error:
            return self._invalid(line, cell, error)

    def _invalid(self, line: int, cell: Any, error: Unfit) -> Any:
        message = error.reason if type(cell) is BrokenCell else self._message(cell, error)
        hint = error.hint
        is_word = isinstance(cell, str) and cell.lstrip()[:1].isalpha()
        if is_word and self.indexes[0] == self._grid.columns[0].at:
            hint = followed_by(hint, "A heading or a total belongs in `skip_rows`.")
        self._grid.report(message, line, self.indexes[0], hint)
        return {INVALID: True}

    def _message(self, cell: Any, error: Unfit) -> str:
        return f"{self._label} {shown(stored(cell))}, which {error.reason}"


class UntypedCell(Cell):
    """A column whose cells keep the type that the file gives them."""

    def __init__(self, grid: Grid, index: int) -> None:
        super().__init__(grid, index, "", lambda cell: str(cell) if type(cell) is DateText else cell)

    def _plain_values(self, cells: Sequence[Any]) -> Sequence[Any] | None:
        with suppress(TypeError):  # An error such as #N/A is no text.
            if self._grid.sheet.empty == "" and UNSET not in "".join(cells):
                return cells
        return cells if are_numbers(cells) or are_plain_texts(cells) else None

    def _value(self, cell: Any) -> Any:
        return (cell or self._grid.sheet.empty) if is_blank(cell) else super()._value(cell)


class Group(Part):
    """A mapping. It leaves out the parts that have no value, and has none itself if that is all of them."""

    def __init__(self, grid: Grid, parts: Mapping[Any, Part], notation: Notation = UNTYPED) -> None:
        self._grid, self.parts, self.notation = grid, parts, notation
        self.indexes = [index for part in parts.values() for index in part.indexes]

    def read(self, block: Block) -> Sequence[Any]:
        if not self.parts:
            return [OMITTED] * len(block.lines)
        columns = [part.read(block) for part in self.parts.values()]
        values = list(map(_mapping_maker(len(columns))(*self.parts), *columns))
        sparse = [(name, each) for name, each in zip(self.parts, columns, strict=True) if OMITTED in each]
        for name, column in sparse:
            for value, item in zip(values, column, strict=True):
                if item is OMITTED:
                    del value[name]
        return [value or OMITTED for value in values] if len(sparse) == len(columns) else values

    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        if not at:
            return self.first_cell(block, row)
        part = None if isinstance(at[0], list | dict) else self.parts.get(at[0])
        return part.find(at[1:], block, row) if part else None

    def write(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        old, new = old if isinstance(old, dict) else {}, in_columns(new, dict)
        for name, value in new.items():
            if name not in self.parts and not is_empty(value):
                raise self._lacks(name, value, at)
        for name, part in self.parts.items():
            if (before := old.get(name, OMITTED)) is not (after := new.get(name, OMITTED)):
                part.change(before, after, row, (*at, name))

    def named_parts(self, at: Steps) -> Iterator[NamedPart]:
        for name, part in self.parts.items():
            yield NamedPart((*at, name), self.notation, part.indexes)
            yield from part.named_parts((*at, name))

    def _lacks(self, name: Any, value: Any, at: Steps) -> LacksColumns:
        steps, notation = (*at, name), self.notation.part(name, None)
        while self._grid.options.get("nest") and isinstance(value, dict) and not marker_of(value):
            name, value = next(each for each in value.items() if not is_empty(each[1]))
            steps, notation = (*steps, name), notation.part(name, None)
        sibling = column_at(self._grid, max(self.indexes)) if self.indexes else None
        return LacksColumns.beside(sibling, steps, notation.type_name(value))


class MultiRow(Part):
    """`own` is read from a record's first row, and each of `lists` gives an item for each of its rows.

    The block must be the whole sheet. A row that adds to the record above it has no value.
    """

    def __init__(self, grid: Grid, own: Group, lists: Mapping[str, Part], keep_empty: bool) -> None:
        self.notation = own.notation
        self._grid, self._own, self._lists, self._keep_empty = grid, own, lists, keep_empty
        self._item_indexes = [index for part in lists.values() for index in part.indexes]
        self.indexes = [*own.indexes, *self._item_indexes]
        self._item_rows: dict[tuple[Part, int], list[int]] = {}  # so that many errors in a list stay cheap

    def read(self, block: Block) -> Sequence[Any]:
        starts = self.rows_with_values(block)
        self._check_strays(block, set(starts))
        refuse_edits(self._grid, block, self._item_indexes)
        items = {name: list(part.read(block)) for name, part in self._lists.items()}
        for name, part in self._lists.items():
            for row in block.blank_rows(part.indexes):
                items[name][row] = OMITTED
        values: list[Any] = [OMITTED] * len(block.lines)
        ends = [*starts[1:], len(block.lines)]
        for start, end, own in zip(starts, ends, self._own.read(block.only(starts)), strict=False):
            values[start] = record = {} if own is OMITTED else own
            for name, column in items.items():
                given = [item for item in column[start:end] if item is not OMITTED]
                if given or self._keep_empty:
                    record[name] = listed_items(given)
        return values

    def rows_with_values(self, block: Block) -> Sequence[int]:
        return [row for row in range(len(block.lines)) if self._starts_record(block, row)]

    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        part = self._lists.get(at[0]) if at and isinstance(at[0], str) else None
        if part is None:
            return self._own.find(at, block, row)
        if (part, row) not in self._item_rows:
            below = range(row + 1, len(block.lines))
            end = next((each for each in below if self._starts_record(block, each)), len(block.lines))
            self._item_rows[part, row] = [n for n in range(row, end) if block.has_value(n, part.indexes)]
        rows, item = self._item_rows[part, row], at[1] if len(at) > 1 and isinstance(at[1], int) else 0
        return part.find(at[2:], block, rows[item]) if 0 <= item < len(rows) else part.first_cell(block, row)

    def write(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        old, new = old if isinstance(old, dict) else {}, in_columns(new, dict)
        own = ({name: each[name] for name in each if name not in self._lists} for each in (old, new))
        self._own.change(next(own), next(own), row, at)
        for name, part in self._lists.items():
            if not is_same(old.get(name), items := new.get(name)):
                self._write_items(
                    part, [items] if marker_of(items) == UNSET else in_columns(items, list), row, name
                )
        row.below = [each for each in row.below if any(part.is_in(each) for part in self._lists.values())]

    def named_parts(self, at: Steps) -> Iterator[NamedPart]:
        yield from self._own.named_parts(at)
        for name, part in self._lists.items():
            yield NamedPart((name,), self.notation, part.indexes)
            yield from part.named_parts((name,))

    def _write_items(self, part: Part, items: list[Any], first: Row, name: str) -> None:
        """An item stays on its line, beside any notes. But the first item is on the record's first line."""
        rows = [first, *first.below]
        given = list(filter(part.is_in, rows))
        found = sources(list(map(part.value_in, given)), items)
        kept = [None if source is None else given[source] for source in found]
        for row in set(given).difference(kept):
            part.clear(row)
        if first in kept[1:]:  # new items come before it
            place = kept.index(first)
            for below in range(1, place + 1):
                if below == len(rows) or part.is_in(rows[below]):
                    rows.insert(below, first.blank())
            kept[place] = rows[place]
            _move(part, first, rows[place])
        elif first in given and kept and (next_row := kept[0]) and next_row is not first:
            kept[0] = first
            _move(part, next_row, first)
        place, taken = -1, set(kept)
        for own, item in zip(kept, items, strict=True):
            place = rows.index(own, place + 1) if own else place + 1
            if not own and (place == len(rows) or rows[place] in taken):
                rows.insert(place, first.blank())
            part.put(item, rows[place], (name,))
        first.below = rows[1:]

    def _starts_record(self, block: Block, row: int) -> bool:
        # With no other columns, the whole sheet is one record.
        return self._has_own_value(block, row, self._own.indexes) if self._own.indexes else row == 0

    def _has_own_value(self, block: Block, row: int, indexes: Sequence[int]) -> bool:
        line, merged = block.lines[row], self._grid.merged_cells
        return block.has_value(row, (index for index in indexes if (line, index) not in merged))

    def _check_strays(self, block: Block, starts: set[int]) -> None:
        """Items must not join another record because their own is missing or skipped."""
        strays = {bisect_left(block.lines, row.line) for row in self._grid.skipped if self._is_record(row)}
        for row in sorted(({0} | strays) - starts - {len(block.lines)}):
            message = "this row adds to a record, but " + (
                "the record above it is skipped" if row else "there is none above it"
            )
            hint = "Fill in the record's other columns here, or skip all of its rows."
            place = self.first_cell(block, row)
            self._grid.report(message, block.lines[row], place and place[1], hint)

    def _is_record(self, row: SheetRow) -> bool:
        """Whether a skipped row is a record's first, rather than a note or one more item."""
        comment = self._grid.options.get("comment") or ""
        filled = {at for at, text in enumerate(row.texts()) if text.removeprefix(comment).strip()}
        return len(filled) > 1 and not filled.isdisjoint(self._own.indexes)


def are_plain_texts(cells: Sequence[Any]) -> bool:
    """Whether each is text that stands for itself."""
    return set(map(type, cells)) == {str} and all(map(str.strip, cells)) and UNSET not in "".join(cells)


@cache
def _mapping_maker(size: int) -> Callable[..., Callable[..., dict[Any, Any]]]:
    """Takes the keys, and then the values. A dict display is three times as fast as `dict(zip(...))`."""
    keys, values = ([f"{letter}{n}" for n in range(size)] for letter in "kv")
    display = ", ".join(map("{}: {}".format, keys, values))
    return eval(f"lambda {', '.join(keys)}: lambda {', '.join(values)}: {{{display}}}")  # type: ignore[no-any-return]


def _move(part: Part, source: Row, target: Row) -> None:
    target.cells.update((index, source.cells[index]) for index in part.indexes)
    part.clear(source)


def column_at(grid: Grid, index: int) -> Column:
    return next(column for column in grid.columns if column.at == index)


def in_columns(value: Any, kind: type[list[Any]] | type[dict[Any, Any]]) -> Any:
    """A value whose parts each have their own columns."""
    if value is None:
        return kind()
    if type(value) is not kind or marker_of(value):
        raise EditError(f"{shown(value)} cannot be written over several columns")
    return value


def refuse_edits(grid: Grid, block: Block, indexes: Sequence[int]) -> None:
    """In the columns of a list's items, `!append a` would pass for one of them."""
    for index in indexes:
        edits = set(filter(edit_in, set(block.columns[index])))
        for line, cell in zip(block.lines, block.columns[index], strict=True) if edits else ():
            if cell in edits:
                message = f"{shown(cell)} edits a list, and that needs the whole list in one cell"
                grid.report(message, line, index, "Give the list a single column, as in `!append a;b`.")


def listed_items(items: list[Any]) -> Any:
    """A list of items from several cells. `!unset` as the only one removes the whole list."""
    return items[0] if len(items) == 1 and marker_of(items[0]) == UNSET else items
