"""The pieces of a file: those of its directory, and columns in as few bits as they need."""

import os
import struct
import sys
from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, count
from operator import sub
from typing import IO

from xxhash import xxh3_128

from fsmr.export.pack.reader import MAX_NUMBER, Column, PackError
from fsmr.platform import native

_HELD = 4096  # cells of a column that stay in memory; a multiple of 8, so that each chunk fills whole bytes
_SMALL = 1 << 31  # only such cells get a step, so that JavaScript's doubles add them up exactly

Line = tuple[int, int, int]  # a column's base, step and width


def number(value: int) -> bytes:
    if value > MAX_NUMBER:
        raise PackError("a pack holds less than 2 GiB, and fewer than 2^31 values of a kind")
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def block(*pieces: bytes) -> bytes:
    content = b"".join(pieces)
    return number(len(content)) + content


def text(value: str) -> bytes:
    return block(value.encode())


def several(items: list[bytes]) -> bytes:
    return number(len(items)) + b"".join(items)


class CellColumns:
    """All columns of one file. Their cells wait in a temporary file."""

    def __init__(self, output: IO[bytes], spool: IO[bytes]) -> None:
        self.output, self.spool = output, spool
        self.cells = 0
        self._offsets: dict[tuple[Line, int, bytes], int] = {}

    def write(self, column: "CellColumn") -> bytes:
        """Returns its entry for the directory."""
        base, step, width = line = _encoding(column)
        chunks = (
            packed(chunk, base + index * _HELD * step, step, width)
            if width < 64
            else struct.pack(f"<{len(chunk)}{column.typecode}", *chunk)
            for index, chunk in enumerate(column.chunks() if width else ())
        )
        return self.write_bits(line, len(column), chunks)

    def write_bits(self, line: Line, length: int, chunks: Iterable[bytes]) -> bytes:
        """Equal columns, such as a key and its field, share their bytes."""
        self.cells += length
        base, step, width = line[0] % (1 << 64), *line[1:]
        start, digest = self.output.tell(), xxh3_128()
        for chunk in chunks:
            digest.update(chunk)
            self.output.write(chunk)
        offset = self._offsets.setdefault(((base, step, width), length, digest.digest()), start)
        if offset != start:
            self.output.seek(start)
        return number(width) + number(offset if width else 0) + number(step) + base.to_bytes(8, "little")


class CellColumn:
    def __init__(self, columns: CellColumns, signed: bool = True) -> None:
        self._spool = columns.spool
        self.typecode = "q" if signed else "Q"
        self._held = array(self.typecode)
        self._spooled: list[int] = []  # where each full chunk is
        self.first: int | None = None
        self.last: int | None = None

    def __len__(self) -> int:
        return len(self._spooled) * _HELD + len(self._held)

    def extend(self, cells: Iterable[int]) -> None:
        held = self._held
        if isinstance(cells, array):
            held.frombytes(cells.tobytes())
        else:  # three times as fast as the array's own `extend`
            given = tuple(cells)
            held.frombytes(struct.Struct(f"{len(given)}{self.typecode}").pack(*given))
        if held:
            self.first, self.last = held[0] if self.first is None else self.first, held[-1]
        if full := len(held) - len(held) % _HELD:
            start = self._spool.seek(0, os.SEEK_END)
            self._spool.write(held[:full])
            self._spooled += range(start, start + 8 * full, 8 * _HELD)
            del held[:full]

    def chunks(self) -> Iterator["array[int]"]:
        for start in self._spooled:
            self._spool.seek(start)
            yield array(self.typecode, self._spool.read(8 * _HELD))
        if self._held:
            yield self._held


def _encoding(column: CellColumn) -> Line:
    if column.first is None or column.last is None:
        return 0, 0, 0
    low, high = _column_bounds(column, 0, 32)
    width = (high - low).bit_length()
    if width > 32:
        return 0, 0, 64
    # Ids and offsets rise, and may stay closer to a line than to their lowest.
    gaps = max(len(column) - 1, 1)
    step = (column.last - column.first + gaps // 2) // gaps
    if 0 < step < _SMALL and low >= -_SMALL and high < _SMALL:
        base, top = _column_bounds(column, step, width - 1)
        if (top - base).bit_length() < width:
            return base, step, (top - base).bit_length()
    return low, 0, width


def _column_bounds(column: CellColumn, step: int, widest: int) -> tuple[int, int]:
    """The lowest and highest cell above a line from 0, or two that are more than `widest` bits apart."""
    ends: list[int] = []
    for index, chunk in enumerate(column.chunks()):
        ends += bounds(chunk, index * _HELD * step, step)
        ends = [min(ends), max(ends)]
        if (ends[1] - ends[0]).bit_length() > widest:
            break
    return ends[0], ends[1]


# The loops that visit every cell of a column. The C module has them too, with the same results.
# They measure cells from a line, which is at `start` for the first cell and rises by `step` for each.


def bounds(cells: "array[int]", start: int, step: int) -> tuple[int, int]:
    """How far above the line the lowest and the highest cell are. There is at least one."""
    if native.compiled:
        return native.compiled.cell_bounds(cells, start, step, cells.typecode == "q" or step > 0)
    heights = list(map(sub, cells, count(0, step))) if step else cells.tolist()
    return min(heights) - start, max(heights) - start


def packed(cells: "array[int]", start: int, step: int, width: int) -> bytes:
    """Each cell's height above the line, which fits in `width` bits, from 1 to 32."""
    if native.compiled:
        return native.compiled.pack_cells(cells, start, step, width)
    heights: Iterable[int] = map(sub, cells, count(0, step)) if step else cells
    # Eight cells make `width` bytes. They are packed in one expression, as this runs for every cell.
    w1, w2, w3, w4, w5, w6, w7 = range(width, 8 * width, width)
    starts = sum(start << shift for shift in range(0, 8 * width, width))
    groups = [
        a + (b << w1) + (c << w2) + (d << w3) + (e << w4) + (f << w5) + (g << w6) + (h << w7) - starts
        for a, b, c, d, e, f, g, h in zip(*[chain(heights, [start] * 7)] * 8, strict=False)
    ]
    return b"".join([group.to_bytes(width, "little") for group in groups])[: (len(cells) * width + 7) // 8]


def unpacked(data: bytes, column: Column, typecode: str = "Q") -> "array[int]":
    """All cells of a column of this file."""
    if native.compiled and column.width < 64:
        bits = memoryview(data)[column.offset : column.offset + column.size]
        cells = native.compiled.unpack_cells(bits, column.length, column.base, column.step, column.width)
    elif (column.base, column.step, column.width, sys.byteorder) == (0, 0, 64, "little"):
        cells = data[column.offset : column.offset + column.size]
    else:
        cells = array("Q", map(column.cell, range(column.length))).tobytes()
    return array(typecode, cells)
