"""The parts of a layout that need a type: typed cells, lists over several columns, flags and unions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from typing import Annotated, Any

from fsmr.core.markers import UNSET, marker_of
from fsmr.core.wording import show
from fsmr.formats.changes import sources
from fsmr.formats.errors import Unfit
from fsmr.formats.notation import UNTYPED, Notation
from fsmr.formats.sheets.cells import BOOLS, GAP_HINT, Holds, as_text
from fsmr.formats.sheets.drafts import LacksColumns, Row, Steps, with_step
from fsmr.formats.sheets.grid import Grid
from fsmr.formats.sheets.headers import Column
from fsmr.formats.sheets.layout import (
    OMITTED,
    Cell,
    CellIndex,
    Group,
    NamedPart,
    Part,
    are_plain_texts,
    column_at,
    in_columns,
    listed_items,
    refuse_edits,
)
from fsmr.formats.sheets.sheet import Block
from fsmr.types.errors import invalid, subject
from fsmr.types.model import INT_RANGES, Path, Scalar, Type
from fsmr.types.scalars import NULL_ITEM_HINT, Read, Reading

_MANY_CELLS = 100  # Fewer are not worth an import.


class TypedCell(Cell):
    """One column, which a type's reader reads. `plain` is that type, if the reader does nothing more."""

    def __init__(
        self,
        grid: Grid,
        index: int,
        path: Path,
        read: Read,
        plain: Type | None,
        holds: Holds,
        notation: Notation = UNTYPED,
    ) -> None:
        self._plain = plain
        reading = Reading(grid.converter)

        def reader(cell: Any) -> Any:
            value = read(cell, path, reading)
            if problems := reading.problems:
                reading.problems = []
                raise Unfit("; ".join(each.message for each in problems[:5]), problems[0].hint)
            return value

        super().__init__(grid, index, "", reader, holds=holds, notation=notation)

    def _plain_values(self, cells: Sequence[Any]) -> Sequence[Any] | None:
        if self._plain is Scalar.STR:
            return cells if are_plain_texts(cells) else None
        if self._plain is Scalar.FLOAT:
            return self._grid.converter.plain_numbers(cells)
        if self._plain in INT_RANGES and len(cells) >= _MANY_CELLS:
            return _plain_integers(cells, *INT_RANGES[self._plain])
        return None

    def _message(self, cell: Any, error: Unfit) -> str:
        return error.reason


def _plain_integers(cells: Sequence[Any], low: int, high: int) -> list[int] | None:
    """If all are integers in the range, or all are such text, which `int` takes four times as long over."""
    import msgspec

    kind = _integers(low, high)
    with suppress(ValueError, msgspec.DecodeError):
        try:
            values: list[int] = msgspec.json.decode(f"[{','.join(cells)}]", type=kind)
        except TypeError:
            values = msgspec.convert(cells, kind)
        return values if len(values) == len(cells) else None
    return None


@cache
def _integers(low: int, high: int) -> Any:
    import msgspec

    return list[Annotated[int, msgspec.Meta(ge=low, le=min(high, INT_RANGES[Scalar.INT64][1]))]]


class FlagCell(TypedCell):
    """A column of true and false, which gives a list of its flag's name or an empty one."""

    def _proposals(self, old: Any, new: Any, row: Row) -> Iterator[Any]:
        return super()._proposals(old, bool(new), row)


class FieldsInOrder(Group):
    """A struct under one name that is repeated."""

    def __init__(self, grid: Grid, parts: Mapping[str, Part], notation: Notation, column: Column) -> None:
        super().__init__(grid, parts, notation)
        self._column = column

    def named_parts(self, at: Steps) -> Iterator[NamedPart]:
        return iter(())

    def _lacks(self, name: Any, value: Any, at: Steps) -> LacksColumns:
        return LacksColumns(
            (*at, name), [(self._column.parts, self.notation.part(name, None).type_name(value))]
        )


class Items(Part):
    """A list with a part for each item. Blank items are left out. The header may give them `numbers`."""

    def __init__(self, grid: Grid, items: Sequence[Part], numbers: Sequence[Any] = ()) -> None:
        self._grid, self._items = grid, [item for item in items if item.indexes]
        self._numbers = {item: (number,) for item, number in zip(items, numbers, strict=False)}
        self.indexes = [index for item in items for index in item.indexes]

    def read(self, block: Block) -> Sequence[Any]:
        if not self._items:
            return [OMITTED] * len(block.lines)
        given = ([item for item in row if item is not OMITTED] for row in self._rows(block))
        return [self._joined(items) if items else OMITTED for items in given]

    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        given = [item for item in self._items if block.has_value(row, item.indexes)]
        if at and isinstance(at[0], int) and 0 <= at[0] < len(given):
            return given[at[0]].find(at[1:], block, row)
        return self.first_cell(block, row)

    def write(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        new = [new] if marker_of(new) == UNSET else in_columns(new, list)
        if len(new) > len(self._items):
            raise self._lacks(at)
        given = self._given(row)
        places = [*given, *self._items[self._items.index(given[-1]) + 1 if given else 0 :]]
        places = places if len(new) <= len(places) else self._items
        # An item that moves takes its cells along, and so keeps its spelling.
        cells = row.cells.copy()
        found = sources([item.value_in(row) for item in given], new)
        for place, source in zip_longest(places, found):
            if source is None or given[source] is not place:
                place.clear(row)
            if source is not None:
                row.cells.update(
                    zip(place.indexes, map(cells.__getitem__, given[source].indexes), strict=False)
                )
        for place, item in zip(places, new, strict=False):
            place.put(item, row, self._steps(place, at))

    def named_parts(self, at: Steps) -> Iterator[NamedPart]:
        return (each for item in self._items for each in item.named_parts(self._steps(item, at)))

    def _given(self, row: Row) -> list[Part]:
        return [item for item in self._items if item.is_in(row)]

    def _rows(self, block: Block) -> Iterator[tuple[Any, ...]]:
        refuse_edits(self._grid, block, self.indexes)
        return zip(*(item.read(block) for item in self._items), strict=True)

    def _steps(self, item: Part, at: Steps) -> Steps:
        return *at, *self._numbers.get(item, ())

    def _lacks(self, at: Steps) -> LacksColumns:
        """One more item, whose columns are like those of the last."""
        columns = [
            column_at(self._grid, index) for each in self._items[-1:] for index in sorted(each.indexes)
        ]
        if not columns or not self._numbers:
            return LacksColumns(at, [(each.parts, each.at) for each in columns])
        steps = self._steps(self._items[-1], at)
        number = steps[-1] + 1
        return LacksColumns((*at, number), [(with_step(each, steps, number), each.at) for each in columns])

    def _joined(self, items: list[Any]) -> Any:
        return listed_items(items)


class NumberedItems(Items):
    """A list whose columns give each item its place, which a blank before it must not change."""

    def __init__(
        self, grid: Grid, items: Sequence[Part], numbers: Sequence[int], path: Path, is_optional: bool
    ) -> None:
        super().__init__(grid, items, numbers)
        self._path, self._is_optional = path, is_optional

    def read(self, block: Block) -> Sequence[Any]:
        if not self._items:
            return super().read(block)
        rows = self._rows(block)
        return [self._listed(line, list(items)) for line, items in zip(block.lines, rows, strict=True)]

    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        if at and isinstance(at[0], int) and 0 <= at[0] < len(self._items):
            return self._items[at[0]].find(at[1:], block, row)
        return self.first_cell(block, row)

    def _given(self, row: Row) -> list[Part]:
        filled = super()._given(row)
        return self._items[: self._items.index(filled[-1]) + 1] if filled else []

    def _listed(self, line: int, items: list[Any]) -> Any:
        while items and items[-1] is OMITTED:
            items.pop()
        if OMITTED not in items:
            return listed_items(items) if items else OMITTED
        if self._is_optional:
            return [None if item is OMITTED else item for item in items]
        index = min(self._items[items.index(OMITTED)].indexes)
        message = f"{subject(self._path)} has a blank item before a filled one"
        self._grid.report(message, line, index, f"{GAP_HINT} {NULL_ITEM_HINT}")
        return invalid()


class FlagColumns(Items):
    """Flags from several columns, each of which gives a list of names. The header may name their flags."""

    def __init__(
        self, grid: Grid, items: Sequence[Part], notation: Notation, names: Sequence[str] = ()
    ) -> None:
        super().__init__(grid, items)
        self.notation, self._named = notation, dict(zip(names, items, strict=False))

    def write(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        if marker_of(new) == UNSET:
            self.clear(row)
            row.cells[self.indexes[0]] = UNSET
            return
        new, held = list(map(str, in_columns(new, list))), {item: item.value_in(row) for item in self._items}
        names = {
            item: [name for name in old if name in new] if type(old) is list else []
            for item, old in held.items()
        }
        for name in (name for name in new if not any(name in some for some in names.values())):
            if self._named and name not in self._named:
                raise LacksColumns.beside(column_at(self._grid, self.indexes[-1]), (*at, name), "bool")
            free = (item for item, some in names.items() if not some)
            names[self._named.get(name) or next(free, self._items[-1])].append(name)
        # Columns that only mark the flags which are set leave the others blank.
        seen = (as_text(cell).strip().lower() for index in self.indexes for cell in row.neighbours(index))
        says_false = bool(self._named) and False in map(BOOLS.get, seen)
        for item, some in names.items():
            if some or (says_false and (old is OMITTED or held[item] is not OMITTED)):
                item.change(held[item], some, row, at)
            else:
                item.clear(row)

    def named_parts(self, at: Steps) -> Iterator[NamedPart]:
        return (NamedPart((*at, name), self.notation, part.indexes) for name, part in self._named.items())

    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        return self.first_cell(block, row)

    def _joined(self, items: list[Any]) -> Any:
        markers = [item for item in items if type(item) is dict]
        return markers[0] if markers else [name for names in items for name in names or ()]


class Variants(Part):
    """A union: its tag's column, if there is one, says which variant's layout reads each row."""

    def __init__(
        self, grid: Grid, tag: tuple[str, Part | None], variants: Mapping[str, Group], untagged: Group
    ) -> None:
        self._grid, (self._tag_name, self._tag) = grid, tag
        self._variants, self._untagged, self.notation = variants, untagged, untagged.notation
        self._field_indexes = sorted({at for each in (*variants.values(), untagged) for at in each.indexes})
        self.indexes = [*(self._tag.indexes if self._tag else ()), *self._field_indexes]

    def read(self, block: Block) -> Sequence[Any]:
        tags = self._tag.read(block) if self._tag else [OMITTED] * len(block.lines)
        rows_of: dict[Group, list[int]] = {}
        for row in range(len(block.lines)):
            rows_of.setdefault(self._layout(block, row), []).append(row)
        values: list[Any] = [OMITTED] * len(block.lines)
        for layout, rows in rows_of.items():
            others = sorted(set(self._field_indexes).difference(layout.indexes))
            for row, fields in zip(rows, layout.read(block.only(rows)), strict=True):
                values[row] = fields
                if tags[row] is not OMITTED:
                    values[row] = {self._tag_name: tags[row], **({} if fields is OMITTED else fields)}
                # A tag that is no variant has had its error.
                if block.has_value(row, others) and tags[row] != invalid():
                    self._report_others(block, row, others, tags[row])
                    values[row] = invalid() if values[row] is OMITTED else values[row]
        return values

    def find(self, at: Sequence[Any], block: Block, row: int) -> CellIndex | None:
        if not at:
            return self.first_cell(block, row)
        if at[0] == self._tag_name and self._tag:
            return self._tag.first_cell(block, row)
        return self._layout(block, row).find(at, block, row)

    def write(self, old: Any, new: Any, row: Row, at: Steps) -> None:
        fields = dict(in_columns(new, dict))
        tag, steps = fields.pop(self._tag_name, OMITTED), (*at, self._tag_name)
        if self._tag:
            self._tag.put(tag, row, steps)
        elif tag is not OMITTED:
            raise LacksColumns.beside(column_at(self._grid, self.indexes[-1]), steps, "str")
        layout = self._variants.get(tag, self._untagged) if isinstance(tag, str) else self._untagged
        row.cells.update((index, "") for index in set(self._field_indexes).difference(layout.indexes))
        layout.put(fields, row, at)

    def named_parts(self, at: Steps) -> Iterator[NamedPart]:
        if self._tag:
            yield NamedPart((*at, self._tag_name), self.notation, self._tag.indexes)
        yield from (each for variant in self._variants.values() for each in variant.named_parts(at))

    def _layout(self, block: Block, row: int) -> Group:
        tag = as_text(block.columns[self._tag.indexes[0]][row]).strip() if self._tag else ""
        return self._variants.get(tag, self._untagged)

    def _report_others(self, block: Block, row: int, others: Sequence[int], tag: Any) -> None:
        for at in others:
            if block.has_value(row, [at]):
                value, line = show(as_text(block.columns[at][row])), block.lines[row]
                if isinstance(tag, str):
                    message = f"{value} is in a column that is no field of the variant {show(tag)}"
                    self._grid.report(message, line, at, f"Clear the cell, or change the {self._tag_name}.")
                else:
                    message = f"{value} cannot be read without the row's {self._tag_name}"
                    self._grid.report(message, line, at, f"Choose from: {', '.join(self._variants)}.")
