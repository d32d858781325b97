"""Writes a pack or a patch, as a stream. Values become cells many at a time, place by place."""

import hashlib
import os
import struct
import tempfile
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, compress, count, islice, product, repeat
from operator import is_not, itemgetter, methodcaller
from typing import IO, Any, NamedTuple

from msgpack import Packer

from fsmr.core.fields import FieldPath
from fsmr.core.keys import Key, elements_of
from fsmr.core.unpacking import decode_keys, packed_fields, quick_unpack, unpack_rows
from fsmr.export.pack.columns import CellColumn, CellColumns, block, number, several, text
from fsmr.export.pack.reader import (
    CELLS_PER_BYTE,
    CHECKED_FROM,
    CONTAINERS,
    DECLARED,
    HEADER,
    MAGIC,
    MAX_FLAGS,
    MAX_SLOT_DEPTH,
    NO_BASE,
    TAIL,
    VERSION,
    Mode,
    PackError,
    Shape,
    ValueKind,
)
from fsmr.export.pack.schema import Definition, IndexShape, Schema, TableShape

_BATCH_BYTES = 1 << 20  # of the rows that are taken apart together
_REMEMBERED_BYTES = 24 << 20
_VALUE_BYTES = 60  # roughly what a value takes in memory
_ENTRY_BYTES = 150  # what remembering one string takes beside its content
UNSIGNED = (ValueKind.UINT64, ValueKind.FLOAT, ValueKind.FLAGS)


class Header(NamedTuple):
    magic: bytes
    version: int
    size: int
    checksum: int
    directory: int
    id: bytes
    base: bytes


class Content(NamedTuple):
    """What a file holds of one table. Rows and keys are in key order."""

    rows: Iterable[tuple[Key, Any]] = ()
    mode: Mode = Mode.WHOLE
    removed: Iterable[Key] = ()
    total: int | None = None  # the table's rows once a patch is laid over it
    is_raw: bool = False  # the rows' keys and values are bytes, as a store holds them


def write_file(
    path: str,
    schema: Schema,
    tables: Mapping[str, Content],
    base: bytes = NO_BASE,
    result: bytes | None = None,
) -> None:
    """A patch has the ids of its `base` and of its `result`, and an overlay has ANY_BASE."""
    names = sorted(tables)
    shapes = {name: schema.tables[name] for name in names if tables[name].mode is not Mode.DROPPED}
    with new_file(path) as columns:
        encoder = Encoder(columns, {name: schema.definitions[name] for name in schema.reached(shapes)})
        writers = {name: _TableWriter(shape, tables[name], encoder) for name, shape in shapes.items()}
        for name, writer in writers.items():
            try:
                writer.encode()
            except (LookupError, TypeError, ValueError, OverflowError, struct.error) as error:
                raise PackError(f'a row of the table "{name}" does not have its type: {error!r}') from error
        types = encoder.finish()
        entries = [
            block(text(name), number(tables[name].mode), writers[name].finish() if name in writers else b"")
            for name in names
        ]
        seal(columns, block(types, several(entries)), base, result)


@contextmanager
def new_file(path: str) -> Iterator[CellColumns]:
    """To which the pool and then the columns are written, and which is then sealed."""
    # The spool lies beside the file, since the system's temporary folder may be memory.
    with open(path, "w+b") as output, tempfile.TemporaryFile(dir=os.path.dirname(path) or ".") as spool:
        output.write(bytes(HEADER.size))
        yield CellColumns(output, spool)


class StringPool:
    """Strings go straight to the file. One that was seen lately is not written again."""

    def __init__(self, columns: CellColumns) -> None:
        self._output = columns.output
        self.starts = CellColumn(columns)
        self.starts.extend([self._output.tell()])
        self._known: dict[str | bytes, int] = {}
        self._weight = 0
        self.given = 0  # the length of all strings so far, repeats included

    def add(self, values: Sequence[Any], encode: Callable[[Any], bytes]) -> list[int]:
        known = self._known
        self.given += sum(map(len, values))
        if fresh := [value for value in dict.fromkeys(values) if value not in known]:
            encoded = list(map(encode, fresh))
            known.update(zip(fresh, count(len(self.starts) - 1)))
            self.starts.extend(islice(accumulate(map(len, encoded), initial=self.starts.last), 1, None))
            self._weight += self._output.write(b"".join(encoded)) + _ENTRY_BYTES * len(fresh)
        return list(map(known.__getitem__, values))

    def trim(self) -> None:
        if self._weight > _REMEMBERED_BYTES:
            self._known, self._weight = {}, 0


class Encoder:
    """What the slots of one file share: its pool, and the records of each struct."""

    def __init__(self, columns: CellColumns, definitions: dict[str, Definition]) -> None:
        self.columns, self.definitions = columns, definitions
        self.pool = StringPool(columns)
        self.indexes = {name: index for index, name in enumerate(definitions)}
        self.values = 0  # how many its slots have been given
        self._counts = dict.fromkeys(definitions, 0)
        self._waiting: dict[str, list[Any]] = {}
        self._fields = {
            name: {field: SlotWriter(shape, self) for field, shape in each.members.items() if shape}
            for name, each in definitions.items()
            if each.kind is ValueKind.STRUCT
        }

    @property
    def load(self) -> int:
        """An estimate of the memory that all values so far took. It depends on nothing but them."""
        return self.values * _VALUE_BYTES + self.pool.given

    def add_records(self, struct: str, records: Sequence[Any]) -> range:
        """They are numbered now and taken apart by `settle`, so that recursive types keep their order."""
        start = self._counts[struct]
        self._counts[struct] += len(records)
        self._waiting.setdefault(struct, []).extend(records)
        return range(start, start + len(records))

    def settle(self) -> None:
        while self._waiting:
            struct, records = self._waiting.popitem()
            slots = self._fields[struct]
            for slot, values in zip(slots.values(), _by_field(records, slots), strict=True):
                slot.add(values)
        self.pool.trim()

    def finish(self) -> bytes:
        """Write the columns of the pool and the structs, and return their part of the directory."""
        pool = number(len(self.pool.starts) - 1) + self.columns.write(self.pool.starts)
        return pool + several([self._finish(name, each) for name, each in self.definitions.items()])

    def _finish(self, name: str, definition: Definition) -> bytes:
        members = definition.members
        if definition.kind is ValueKind.STRUCT:
            self.columns.cells += self._counts[name]
            fields = [text(field) + slot.finish() for field, slot in self._fields[name].items()]
            rest = number(self._counts[name]) + several(fields)
        elif definition.kind is ValueKind.UNION:
            variants = [
                text(variant) + number(self.indexes[each.name]) for variant, each in members.items() if each
            ]
            rest = text(definition.tag) + several(variants)
        elif definition.kind is ValueKind.FLAGS and len(members) > MAX_FLAGS:
            raise PackError(f'"{name}" has {len(members)} flags, and a pack holds {MAX_FLAGS}')
        else:
            rest = several(list(map(text, members)))
        return block(number(definition.kind), text(name), rest)


def _by_field(records: list[Any], slots: dict[str, "SlotWriter"]) -> Iterable[list[Any]]:
    """A table's rows may come packed. They are settled before any other record of their struct is added."""
    if type(records[0]) is bytes:
        if columns := packed_fields(records, slots):
            return map(quick_unpack, columns.values())
        records = unpack_rows(records)
    # `keep` takes out an `any` that has none of the parts that it names.
    getters = (
        methodcaller("get", field) if slot.is_any else itemgetter(field) for field, slot in slots.items()
    )
    return (list(map(get, records)) for get in getters)


def number_cells(kind: int, values: Sequence[Any], positions: Mapping[str, int]) -> Sequence[int]:
    """Of the values that are their own cells. `positions` are those of an enum's members, or of flags."""
    match kind:
        case ValueKind.FLOAT32:
            return array("I", array("f", values).tobytes()).tolist()
        case ValueKind.FLOAT:
            return array("Q", array("d", values).tobytes())
        case ValueKind.ENUM:
            return list(map(positions.__getitem__, values))
        case ValueKind.FLAGS:
            return [sum({1 << positions[name] for name in names}) for names in values]
    return values


def with_gaps_filled(cells: list[int], present: Iterable[int]) -> Iterator[int]:
    """A None repeats the cell before it, to keep the range narrow. `cells[0]` is before the first."""
    return map(cells.__getitem__, accumulate(present))


class SlotWriter:
    """The values of one place: a field, the items of a list, a part of a key."""

    def __init__(self, shape: Shape, encoder: Encoder, depth: int = 1) -> None:
        if depth > MAX_SLOT_DEPTH:
            raise PackError(f"a type nests more than {MAX_SLOT_DEPTH} lists and maps")
        self._shape, self._encoder = shape, encoder
        self.is_any = shape.kind is ValueKind.ANY
        self._parts = [SlotWriter(part, encoder, depth + 1) for part in shape.parts]
        self._cells = CellColumn(encoder.columns, signed=shape.kind not in UNSIGNED)
        self._present = CellColumn(encoder.columns)
        self._owed = 0  # cells for the Nones that came before any value
        self._inner = 0  # the values in each of its parts
        if shape.kind in (ValueKind.LIST, ValueKind.MAP):
            self._cells.extend([0])
        members = encoder.definitions[shape.name].members if shape.kind in DECLARED else {}
        self._positions = {name: position for position, name in enumerate(members)}

    def add(self, values: Sequence[Any]) -> None:
        self._encoder.values += len(values)
        if self._shape.optional:
            self._add_optional(values)
        elif values:
            self._cells.extend(self._encode(values))

    def _add_optional(self, values: Sequence[Any]) -> None:
        present = list(map(is_not, values, repeat(None)))
        self._present.extend(present)
        cells = list(self._encode(list(compress(values, present)))) if any(present) else []
        if before := cells[:1] if self._cells.last is None else [self._cells.last]:
            self._pay(before[0])
            self._cells.extend(with_gaps_filled(before + cells, present))
        else:
            self._owed += len(values)

    def _pay(self, cell: int) -> None:
        if self._owed:
            self._cells.extend(repeat(cell, self._owed))
            self._owed = 0

    def _encode(self, values: Sequence[Any]) -> Iterable[int]:
        shape, encoder, positions = self._shape, self._encoder, self._positions
        match shape.kind:
            case ValueKind.STR | ValueKind.DATE:
                return encoder.pool.add(values, str.encode)
            case ValueKind.BYTES:
                return encoder.pool.add(values, bytes.__bytes__)
            case ValueKind.ANY:
                return encoder.pool.add(list(map(Packer().pack, values)), bytes.__bytes__)
            case ValueKind.LIST | ValueKind.MAP | ValueKind.TUPLE:
                return self._encode_container(values)
            case ValueKind.STRUCT:
                return encoder.add_records(shape.name, values)
            case ValueKind.UNION:
                union = encoder.definitions[shape.name]
                structs = {name: each.name for name, each in union.members.items() if each}
                variants = map(itemgetter(union.tag), values)
                return [
                    encoder.add_records(structs[variant], [value])[0] * len(structs) + positions[variant]
                    for variant, value in zip(variants, values, strict=True)
                ]
        return number_cells(shape.kind, values, positions)

    def _encode_container(self, values: Sequence[Any]) -> Sequence[int]:
        start = self._inner
        if self._shape.kind is ValueKind.TUPLE:
            for slot, column in zip(self._parts, zip(*values, strict=True), strict=True):
                slot.add(column)
            self._inner += len(values)
            return range(start, self._inner)
        self._parts[0].add(list(chain.from_iterable(values)))
        if self._shape.kind is ValueKind.MAP:
            self._parts[1].add(list(chain.from_iterable(map(dict.values, values))))
        ends = list(accumulate(map(len, values), initial=start))[1:]
        self._inner = ends[-1]
        return ends

    def finish(self) -> bytes:
        """Write its columns, and return its description for the directory."""
        shape, columns = self._shape, self._encoder.columns
        self._pay(0)
        pieces = [number(shape.kind), number(shape.optional), text(shape.target), columns.write(self._cells)]
        if shape.optional:
            pieces.append(columns.write(self._present))
        if shape.kind in CONTAINERS:
            pieces += [number(self._inner), several([part.finish() for part in self._parts])]
        elif shape.kind in DECLARED:
            pieces.append(number(self._encoder.indexes[shape.name]))
        return block(*pieces)


class _TableWriter:
    def __init__(self, shape: TableShape, content: Content, encoder: Encoder) -> None:
        self._shape, self._content, self._encoder = shape, content, encoder
        self._keys, self._removed = _KeyWriter(shape.key, encoder), _KeyWriter(shape.key, encoder)
        self._values = SlotWriter(shape.value, encoder)
        self._indexes = [_IndexWriter(index, encoder) for index in shape.indexes]

    def encode(self) -> None:
        value = self._shape.value
        stays_packed = value.kind is ValueKind.STRUCT and not (value.optional or self._indexes)
        for rows in self._batches(self._content.rows):
            keys, values = tuple(map(itemgetter(0), rows)), list(map(itemgetter(1), rows))
            if self._content.is_raw:
                keys = tuple(decode_keys(keys))
                values = values if stays_packed else unpack_rows(values)
            for index in self._indexes:
                index.add(values, self._keys.count)
            self._keys.add(keys)
            self._values.add(values)
        for index in self._indexes:
            for entries in self._batches(index.take_sorted()):
                index.encode(entries)
        for removed in self._batches(self._content.removed):
            self._removed.add(removed)

    def _batches(self, items: Iterable[Any]) -> Iterator[list[Any]]:
        """Each batch is sized by how heavy the last one was."""
        rest, size, encoder = iter(items), 16, self._encoder
        while batch := list(islice(rest, size)):
            before = encoder.load
            yield batch
            encoder.settle()
            size = max(1, min(2 * size, size * _BATCH_BYTES // (encoder.load - before)))

    def finish(self) -> bytes:
        total = self._keys.count if self._content.total is None else self._content.total
        about = number(self._shape.single) + several(list(map(text, self._shape.languages))) + number(total)
        rows = self._keys.finish() + self._values.finish() + self._removed.finish()
        plurals = [
            text(language) + text(suffix) + several([b"".join(map(number, test)) for test in tests])
            for language, suffix, tests in self._shape.plurals
        ]
        indexes = [index.finish() for index in self._indexes]
        return about + rows + (several(indexes) + several(plurals) if indexes or plurals else b"")


class _IndexWriter:
    """Its entries are sorted in memory. Each is the parts of its key, and then the number of its row."""

    def __init__(self, shape: IndexShape, encoder: Encoder) -> None:
        self._shape, self._columns = shape, encoder.columns
        self._keys, self._rows = _KeyWriter(shape.key, encoder), CellColumn(encoder.columns)
        self._paths = list(map(FieldPath.parse, shape.fields))
        self._entries: list[tuple[Any, ...]] = []
        self._fillers = shape.fillers(encoder.definitions)

    def add(self, rows: Sequence[Any], start: int) -> None:
        first, *later = self._paths
        for at, row in enumerate(rows, start):
            choices = [
                [(1, value) for value in path.items_in(row)] or [(0, filler)]
                for path, filler in zip(later, self._fillers, strict=True)
            ]
            for value, *pairs in product(first.items_in(row), *choices):
                self._entries.append((value, *chain.from_iterable(pairs), at))

    def take_sorted(self) -> list[tuple[Any, ...]]:
        """Python orders text by code points, as UTF-8 does."""
        entries, self._entries = self._entries, []
        entries.sort()
        return entries

    def encode(self, entries: Sequence[tuple[Any, ...]]) -> None:
        self._keys.add(list(map(itemgetter(*range(len(self._shape.key))), entries)))
        self._rows.extend(map(itemgetter(-1), entries))

    def finish(self) -> bytes:
        return block(text(self._shape.spelling), self._keys.finish(), self._columns.write(self._rows))


class _KeyWriter:
    def __init__(self, key: Sequence[Shape], encoder: Encoder) -> None:
        self._is_open = key[0].kind is ValueKind.ANY
        self._slots = [SlotWriter(part, encoder) for part in key]
        self.count = 0

    def add(self, keys: Sequence[Any]) -> None:
        self.count += len(keys)
        if self._is_open:
            keys = list(map(elements_of, keys))
        parts = [keys] if len(self._slots) == 1 else zip(*keys, strict=True)
        for slot, part in zip(self._slots, parts, strict=True):
            slot.add(part)

    def finish(self) -> bytes:
        return number(self.count) + several([slot.finish() for slot in self._slots])


def seal(columns: CellColumns, directory: bytes, base: bytes = NO_BASE, result: bytes | None = None) -> None:
    output = columns.output
    start = output.tell()
    output.write(directory)
    output.write(bytes(max(TAIL, -(-columns.cells // CELLS_PER_BYTE) - output.tell())))
    header = Header(MAGIC, VERSION, output.truncate(), 0, start, result or b"", base)
    number(header.size)  # refuses a file that is too large
    if not header.id:
        digest = hashlib.sha256()
        for chunk in _body(output):
            digest.update(chunk)
        header = header._replace(id=digest.digest()[:16])
    checksum = zlib.crc32(HEADER.pack(*header)[CHECKED_FROM:])
    for chunk in _body(output):
        checksum = zlib.crc32(chunk, checksum)
    output.seek(0)
    output.write(HEADER.pack(*header._replace(checksum=checksum)))


def _body(output: IO[bytes]) -> Iterator[bytes]:
    output.seek(HEADER.size)
    return iter(lambda: output.read(1 << 20), b"")
