"""Makes a pack from the one before it, if only numbers, bools, enums and flags have changed in some rows.

Each of those is one cell, so all other columns are copied as they are. Any other change moves strings or
records, and is left to the writer.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import compress
from typing import Any

from msgpack import packb

from fsmr.core.fields import FieldPath
from fsmr.core.keys import Key, elements_of
from fsmr.export.pack.columns import CellColumn, CellColumns, block, unpacked
from fsmr.export.pack.reader import HEADER, POOLED, Block, Column, PackFile, Slot, ValueKind
from fsmr.export.pack.tables import MALFORMED, WORDING, PackedTable, tables_of
from fsmr.export.pack.writer import UNSIGNED, new_file, number_cells, seal, with_gaps_filled

Edits = Mapping[str, Iterable[tuple[Key, Any]]]  # for some tables, the new values of some rows


class _Moves(Exception):
    """The change is more than one of cells."""


def amend(content: bytes, edits: Edits, path: str) -> bool:
    """Returns whether it has written the path, which then has the bytes that the writer would give.

    `content` must be known to be what the writer gave before.
    """
    file = _AmendedFile(content, path, WORDING)
    tables, changes = tables_of([file]), defaultdict[Slot, dict[int, Any]](dict)
    try:
        for name, rows in edits.items():
            for key, value in rows:
                for slot, index, new in _changes_of_row(tables[name], key, value):
                    changes[slot][index] = new
        with new_file(path) as columns:
            columns.output.write(content[HEADER.size : file.starts.cell(file.starts.length - 1)])
            columns.cells += sum(each.records for each in file.types if each.kind == ValueKind.STRUCT)
            fresh = dict(each for slot in changes for each in _columns_of(file, slot, changes[slot], columns))
            seal(columns, file.whole_directory.rewritten(columns, fresh))
    except (_Moves, OverflowError, *MALFORMED):  # the writer says what is wrong with a row
        return False
    return True


def _changes_of_row(table: PackedTable, key: Key, new: Any) -> Iterator[tuple[Slot, int, Any]]:
    [layer] = table.layers
    if (place := layer.keys.find(elements_of(key))) is None:
        raise _Moves
    [(_, old)] = table.rows_at([place])
    for index in layer.entry.indexes:
        if any(
            path.items_in(old) != path.items_in(new)
            for path in map(FieldPath.parse, json.loads(index.fields))
        ):
            raise _Moves
    return _changes(layer.file, layer.entry.value, place, old, new)


def _changes(file: PackFile, slot: Slot, index: int, old: Any, new: Any) -> Iterator[tuple[Slot, int, Any]]:
    """The slot, index and new value of each part that differs."""
    if packb(old) == packb(new):
        return
    if slot.kind in POOLED:
        raise _Moves
    if not slot.parts and slot.kind not in (ValueKind.STRUCT, ValueKind.UNION):
        yield slot, index, new
        return
    if old is None or new is None:
        raise _Moves
    cell = slot.cells.cell(index)
    if slot.kind == ValueKind.TUPLE:
        for part, was, now in zip(slot.parts, old, new, strict=True):
            yield from _changes(file, part, cell, was, now)
    elif slot.parts:
        if len(old) != len(new):
            raise _Moves
        for at, (was, now) in enumerate(zip(old, new, strict=True)):
            yield from _changes(file, slot.parts[0], cell + at, was, now)
            if slot.kind == ValueKind.MAP:
                yield from _changes(file, slot.parts[1], cell + at, old[was], new[now])
    else:
        struct = file.type_of(slot)
        if slot.kind == ValueKind.UNION:
            if old[struct.tag] != new[struct.tag]:
                raise _Moves
            cell, variant = divmod(cell, len(struct.variants))
            struct = file.types[struct.variants[variant][1]]
        for name, field in struct.fields.items():
            yield from _changes(file, field, cell, old[name], new.get(name))


def _columns_of(
    file: PackFile, slot: Slot, values: dict[int, Any], columns: CellColumns
) -> Iterator[tuple[Column, CellColumn]]:
    """Each of a slot's columns, with what it becomes."""
    members = file.type_of(slot).members if slot.kind in (ValueKind.ENUM, ValueKind.FLAGS) else ()
    given = {index: value for index, value in values.items() if value is not None or not slot.present}
    encoded = number_cells(slot.kind, list(given.values()), {name: at for at, name in enumerate(members)})
    column = CellColumn(columns, signed=slot.kind not in UNSIGNED)
    cells = unpacked(file.data, slot.cells, column.typecode)
    for index, cell in zip(given, encoded, strict=True):
        cells[index] = cell
    if slot.present:
        present, flags = unpacked(file.data, slot.present), CellColumn(columns)
        for index in values:
            present[index] = index in given
        flags.extend(present)
        yield slot.present, flags
        kept = list(compress(cells, present))
        column.extend(with_gaps_filled((kept[:1] or [0]) + kept, present))
    else:
        column.extend(cells)
    yield slot.cells, column


class _RememberedBlock(Block):
    """Notes where its blocks and columns are as it is read, so that it can be written with other columns."""

    def __init__(self, file: PackFile, start: int, end: int) -> None:
        super().__init__(file, start, end)
        self._start = start
        self._inner: list[tuple[int, Any, int]] = []

    def block(self) -> Any:
        return self._noted(super().block)

    def column(self, count: int) -> Any:
        return self._noted(super().column, count)

    def _noted(self, read: Callable[..., Any], *arguments: int) -> Any:
        self._inner.append((self._at, piece := read(*arguments), self._at))
        return piece

    def rewritten(self, columns: CellColumns, fresh: Mapping[Column, CellColumn]) -> bytes:
        """Also writes the columns, whose order in a file is that of the directory."""
        data, copied, pieces = self.file.data, self._start, []
        for start, piece, end in self._inner:
            if isinstance(piece, _RememberedBlock):
                written = piece.rewritten(columns, fresh)
            elif piece in fresh:
                written = columns.write(fresh[piece])
            else:
                bits = data[piece.offset : piece.offset + piece.size]
                written = columns.write_bits((piece.base, piece.step, piece.width), piece.length, [bits])
            pieces += [data[copied:start], written]
            copied = end
        return block(*pieces, data[copied : self._end])


class _AmendedFile(PackFile):
    def directory(self, start: int) -> Block:
        directory: _RememberedBlock = _RememberedBlock(self, start, len(self.data)).block()
        self.whole_directory = directory
        return directory
