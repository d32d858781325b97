"""The one reader of packs in Python: files, values, keys, and patches laid over a pack.

`fsmr.open` imports this module, and every generated `tables.py` holds a copy of it. So it runs on
Python 3.10 with the standard library alone, and leaves to its user what a record or an enum becomes.
"""

from __future__ import annotations

import bisect
import enum
import functools
import heapq
import itertools
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from fsmr.store.environment import StoreError as _Error  # in generated code, it is Exception

MAGIC = b"FSMRPACK"
VERSION = 1
HEADER = struct.Struct("<8sIIII16s16s")
CHECKED_FROM = 20  # the checksum covers all that follows it
TAIL = 8  # bytes after the last column, so that a cell can always be read with one load
NO_BASE = bytes(16)
ANY_BASE = b"\xff" * 16  # of an overlay

MAX_NUMBER = (1 << 31) - 1
MAX_SLOT_DEPTH = 100
MAX_FLAGS = 64
CELLS_PER_BYTE = 64  # a constant column takes no room, so without this a tiny file could hold endless rows

_WORD = struct.Struct("<Q")
_SIGN = 1 << 63
_RANKS = {bytes: 0, str: 1, int: 2}

Read: TypeAlias = Callable[[int], Any]  # the value at an index, which the caller has checked
Parts: TypeAlias = tuple[Any, ...]  # of a key


class PackError(_Error):
    """A file is damaged or does not fit this code, or a reference has no row."""


class Wording(NamedTuple):
    """Why a file is refused. The command line can give advice that a game's players could not follow."""

    foreign: str
    version: str
    damaged: str
    size: str
    checksum: str
    patch_first: str
    other_base: str


class ValueKind(enum.IntEnum):
    """The numbers are part of the format."""

    BOOL = 1
    INT32 = 2
    INT = 3
    INT64 = 4
    UINT64 = 5
    FLOAT32 = 6
    FLOAT = 7
    STR = 8
    DATE = 9
    BYTES = 10
    ANY = 11
    LIST = 12
    MAP = 13
    TUPLE = 14  # a reference to a key of several parts
    ENUM = 15
    FLAGS = 16
    STRUCT = 17
    UNION = 18


POOLED = (ValueKind.STR, ValueKind.DATE, ValueKind.BYTES, ValueKind.ANY)
CONTAINERS = (ValueKind.LIST, ValueKind.MAP, ValueKind.TUPLE)
DECLARED = (ValueKind.ENUM, ValueKind.FLAGS, ValueKind.STRUCT, ValueKind.UNION)
PART_COUNTS: dict[int, int] = {ValueKind.LIST: 1, ValueKind.MAP: 2}
KEY_TYPES: dict[int, type] = {
    **dict.fromkeys([ValueKind.INT32, ValueKind.INT, ValueKind.INT64, ValueKind.UINT64], int),
    **dict.fromkeys([ValueKind.STR, ValueKind.DATE, ValueKind.ENUM], str),
    ValueKind.BYTES: bytes,
}


class Shape(NamedTuple):
    """The type of one place, with references resolved to their keys."""

    kind: ValueKind
    optional: bool = False
    target: str = ""  # the tables that it refers to, sorted and joined by |
    parts: tuple[Shape, ...] = ()  # a list's item, a map's key and value, or a tuple's parts
    name: str = ""  # of its declaration


class Mode(enum.IntEnum):
    """What a file's table does to the same table in the files beneath it."""

    WHOLE = 0
    CHANGES = 1
    DROPPED = 2


class PackFile:
    """One pack or patch, checked, with its directory. No row is decoded here."""

    def __init__(self, data: bytes, label: str, wording: Wording) -> None:
        self.data, self.label, self.wording = data, label, wording
        if not MAGIC.startswith(data[: len(MAGIC)]):
            raise PackError(wording.foreign.format(file=label))
        if len(data) < HEADER.size + TAIL:
            raise self.damaged("it is cut short")
        _, version, size, checksum, start, result, base = HEADER.unpack_from(data)
        if version != VERSION:
            raise PackError(wording.version.format(file=label, found=version, known=VERSION))
        if size != len(data):
            raise self.damaged(wording.size.format(found=len(data), size=size))
        if checksum != zlib.crc32(memoryview(data)[CHECKED_FROM:]):
            raise self.damaged(wording.checksum)
        self.id: bytes = result
        self.base: bytes = base
        self._cells_left: int = CELLS_PER_BYTE * size
        directory = self.directory(start)
        self._strings = directory.number()
        self.starts = directory.column(self._strings + 1)
        self._start = self.starts.cell
        self.types = [StoredType(directory.block()) for _ in directory.several()]
        entries = (Entry(directory.block()) for _ in directory.several())
        self.entries = {entry.name: entry for entry in entries}
        has_only_strings = bool(self.entries) and all(each.languages for each in self.entries.values())
        self.is_overlay = base == ANY_BASE or (base == NO_BASE and has_only_strings)

    def directory(self, start: int) -> Block:
        return Block(self, start, len(self.data)).block()

    def damaged(self, why: object) -> PackError:
        return PackError(self.wording.damaged.format(file=self.label, why=why))

    def count_cells(self, count: int) -> None:
        self._cells_left -= count
        if self._cells_left < 0:
            raise self.damaged("it claims more values than it has room for")

    def type_at(self, position: int, kind: int) -> StoredType:
        if position >= len(self.types):
            raise self.damaged("a number in its directory is too large")
        if self.types[position].kind != kind:
            raise self.damaged(f'the type "{self.types[position].name}" is used as another kind')
        return self.types[position]

    def type_of(self, slot: Slot) -> StoredType:
        return self.type_at(slot.position, slot.kind)

    def string(self, index: int) -> bytes:
        if index < self._strings:
            start, end = self._start(index), self._start(index + 1)
            if start <= end <= len(self.data):
                return self.data[start:end]
        raise self.damaged("a string lies outside it")

    def decode(self, encoded: bytes) -> str:
        try:
            return encoded.decode()
        except UnicodeDecodeError:
            raise self.damaged("it has text that is not UTF-8") from None


class Block:
    """A part of the directory, read from its start."""

    def __init__(self, file: PackFile, start: int, end: int) -> None:
        self.file, self._at, self._end = file, start, end

    @property
    def has_more(self) -> bool:
        return self._at < self._end

    def take(self, size: int) -> int:
        """Returns where those bytes start."""
        if size > self._end - self._at:
            raise self.file.damaged("its directory ends early")
        self._at += size
        return self._at - size

    def number(self, limit: int = MAX_NUMBER) -> int:
        if self._at < self._end and (value := self.file.data[self._at]) < 0x80 and value <= limit:
            self._at += 1  # most are one byte
            return value
        value = 0
        for shift in (0, 7, 14, 21, 28):
            byte = self.file.data[self.take(1)]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        if byte >= 0x80 or value > limit:
            raise self.file.damaged("a number in its directory is too large")
        return value

    def text(self) -> str:
        start = self.take(self.number())
        return self.file.decode(self.file.data[start : self._at])

    def several(self) -> range:
        return range(self.number(self._end - self._at))

    def block(self) -> Block:
        start = self.take(self.number())
        return type(self)(self.file, start, self._at)

    def column(self, count: int) -> Column:
        data, width, offset, step = self.file.data, self.number(64), self.number(), self.number()
        (base,) = _WORD.unpack_from(data, self.take(8))
        self.file.count_cells(count)
        size = (count * width + 7) // 8
        if 32 < width < 64 or offset + size + TAIL > len(data):
            raise self.file.damaged("a column lies outside it")
        load, mask, first, wrap = _WORD.unpack_from, (1 << width) - 1, 8 * offset, (1 << 64) - 1

        def packed(index: int) -> int:
            bit = first + index * width
            cell: int = base + step * index + (load(data, bit >> 3)[0] >> (bit & 7) & mask)
            return cell & wrap

        cell = packed if width else lambda index: base + step * index & wrap
        return Column(cell, count, offset, size, base, step, width)


class Column(NamedTuple):
    cell: Callable[[int], int]
    length: int
    offset: int
    size: int
    base: int
    step: int
    width: int


class Slot:
    """The values of one place, such as a field."""

    def __init__(self, owner: Block, count: int, depth: int = 1) -> None:
        if depth > MAX_SLOT_DEPTH:
            raise owner.file.damaged("a type is nested too deeply")
        block = owner.block()
        self.kind, self.optional, self.target = block.number(), block.number(1) == 1, block.text()
        self.parts: list[Slot] = []
        if not ValueKind.BOOL <= self.kind <= ValueKind.UNION:
            return  # a later writer's, which no shape matches
        self.cells = block.column(count + (self.kind in PART_COUNTS))
        self.present = block.column(count) if self.optional else None
        if self.kind in CONTAINERS:
            self.inner = block.number()  # the values in each part
            self.parts = [Slot(block, self.inner, depth + 1) for _ in block.several()]
            if len(self.parts) != PART_COUNTS.get(self.kind, len(self.parts)):
                raise block.file.damaged("a list or map is malformed")
        elif self.kind in DECLARED:
            self.position = block.number()  # among the file's types


class StoredType:
    """A declared type, and a struct's records."""

    def __init__(self, block: Block) -> None:
        self.kind, self.name = block.number(), block.text()
        if self.kind in (ValueKind.ENUM, ValueKind.FLAGS):
            self.members = [block.text() for _ in block.several()]
            has_too_many = self.kind == ValueKind.FLAGS and len(self.members) > MAX_FLAGS
            if has_too_many or len(set(self.members)) < len(self.members):
                raise block.file.damaged(f'the type "{self.name}" is malformed')
        elif self.kind == ValueKind.STRUCT:
            self.records = block.number()
            block.file.count_cells(self.records)
            self.fields = {block.text(): Slot(block, self.records) for _ in block.several()}
        elif self.kind == ValueKind.UNION:
            self.tag = block.text()
            self.variants = [(block.text(), block.number()) for _ in block.several()]


class StoredIndex:
    """Where one file's rows of a table are, in the order of some of their fields."""

    def __init__(self, block: Block) -> None:
        self.fields, self.count = block.text(), block.number()
        self.key = [Slot(block, self.count) for _ in block.several()]
        self.row = block.column(self.count).cell


class PluralCase(NamedTuple):
    """A number takes this form of a string if it passes all of the tests."""

    language: str
    suffix: str
    tests: tuple[tuple[int, int, int, int], ...]  # modulus, low, high, and whether it must lie within them


class Entry:
    """What one file has of a table."""

    def __init__(self, block: Block) -> None:
        self.name, self.mode = block.text(), Mode(block.number(Mode.DROPPED))
        self.languages: tuple[str, ...] = ()
        if self.mode is Mode.DROPPED:
            return
        self.single = block.number(1) == 1
        self.languages = tuple(block.text() for _ in block.several())
        self.total, self.rows = block.number(), block.number()
        self.key = [Slot(block, self.rows) for _ in block.several()]
        self.value = Slot(block, self.rows)
        self.removed = block.number()
        self.removed_key = [Slot(block, self.removed) for _ in block.several()]
        self.indexes: list[StoredIndex] = []
        self.plurals: list[PluralCase] = []
        if block.has_more:
            self.indexes = [StoredIndex(block.block()) for _ in block.several()]
            for _ in block.several():
                language, suffix, number = block.text(), block.text(), block.number
                tests = tuple((number(), number(), number(), number(1)) for _ in block.several())
                self.plurals.append(PluralCase(language, suffix, tests))


class Decoder:
    """Makes the functions that read one file's values. A subclass says what the declared types become."""

    def __init__(self, file: PackFile) -> None:
        self.file = file

    def dynamic(self, packed: bytes) -> Any:
        """A value of the type `any`, which is MessagePack."""
        raise NotImplementedError

    def members(self, declared: StoredType) -> Sequence[Any]:
        """What stands for each name of an enum or flags."""
        raise NotImplementedError

    def flags(self, declared: StoredType) -> Callable[[list[Any]], Any]:
        """Makes one value of the members that are set."""
        raise NotImplementedError

    def records(self, declared: StoredType) -> Read:
        raise NotImplementedError

    def variant(self, union: StoredType, name: str, declared: StoredType) -> Read:
        """Reads the records of a struct as this variant."""
        raise NotImplementedError

    def map_key(self, slot: Slot) -> Read:
        return self.reader(slot)

    def reader(self, slot: Slot) -> Read:
        return or_none(slot, self.required(slot))

    def key_part(self, slot: Slot) -> Read:
        """Reads an enum as its name, which orders it, and is the same in every file."""
        if slot.kind == ValueKind.ENUM:
            return self.member(slot, self.file.type_of(slot).members)
        return self.required(slot)

    def required(self, slot: Slot) -> Read:
        cell, file = slot.cells.cell, self.file
        string, decode = file.string, file.decode
        match slot.kind:
            case ValueKind.BOOL:
                return lambda index: cell(index) != 0
            case ValueKind.INT32 | ValueKind.INT | ValueKind.INT64:
                return lambda index: (cell(index) ^ _SIGN) - _SIGN
            case ValueKind.UINT64:
                return cell
            case ValueKind.FLOAT32 | ValueKind.FLOAT:
                unpack = struct.Struct("<f" if slot.kind == ValueKind.FLOAT32 else "<d").unpack_from
                return lambda index: unpack(_WORD.pack(cell(index)))[0]
            case ValueKind.STR | ValueKind.DATE:
                return lambda index: decode(string(cell(index)))
            case ValueKind.BYTES:
                return lambda index: string(cell(index))
            case ValueKind.ANY:
                return lambda index: self.dynamic(string(cell(index)))
            case ValueKind.ENUM:
                return self.member(slot, self.members(file.type_of(slot)))
            case ValueKind.FLAGS:
                return self._flags(slot)
            case ValueKind.STRUCT:
                record = self.records(file.type_of(slot))
                return lambda index: record(cell(index))
            case ValueKind.UNION:
                return self._union(slot)
        return self.container(slot, self.reader)

    def member(self, slot: Slot, members: Sequence[Any]) -> Read:
        cell = slot.cells.cell

        def read(index: int) -> Any:
            try:
                return members[cell(index)]
            except IndexError:
                raise self.file.damaged("an enum's member is missing") from None

        return read

    def container(self, slot: Slot, reader: Callable[[Slot], Read]) -> Read:
        """`reader` is for each part, other than a map's keys."""
        cell, inner = slot.cells.cell, slot.inner
        is_tuple, is_map = slot.kind == ValueKind.TUPLE, slot.kind == ValueKind.MAP
        parts = [*map(self.map_key, slot.parts[:is_map]), *map(reader, slot.parts[is_map:])]

        def read(index: int) -> Any:
            start = cell(index)
            end = start + 1 if is_tuple else cell(index + 1)
            if not start <= end <= inner:
                raise self.file.damaged("a list's items lie outside it")
            if is_tuple:
                return tuple([part(start) for part in parts])
            first = [parts[0](item) for item in range(start, end)]
            if not is_map:
                return first
            return to_dict(self.file, first, [parts[1](item) for item in range(start, end)])

        return read

    def _flags(self, slot: Slot) -> Read:
        declared, cell = self.file.type_of(slot), slot.cells.cell
        members, make = self.members(declared), self.flags(declared)

        def read(index: int) -> Any:
            bits = cell(index)
            if bits >> len(members):
                raise self.file.damaged("a flag is missing")
            return make([members[bit] for bit in range(bits.bit_length()) if bits >> bit & 1])

        return read

    def _union(self, slot: Slot) -> Read:
        union, cell = self.file.type_of(slot), slot.cells.cell
        variants = [
            self.variant(union, name, self.file.type_at(position, ValueKind.STRUCT))
            for name, position in union.variants
        ]

        def read(index: int) -> Any:
            if not variants:
                raise self.file.damaged("a union has no variants")
            record, position = divmod(cell(index), len(variants))
            return variants[position](record)

        return read


def or_none(slot: Slot, read: Read) -> Read:
    if slot.present is None:
        return read
    present = slot.present.cell
    return lambda index: read(index) if present(index) else None


def to_dict(file: PackFile, keys: list[Any], values: list[Any]) -> dict[Any, Any]:
    try:
        return dict(zip(keys, values, strict=True))
    except TypeError:
        raise file.damaged("a map's key is a list or a map") from None


def parts_of(key: object) -> Parts:
    return tuple(key) if isinstance(key, tuple | list) else (key,)


def _ranked(parts: Parts) -> Parts:
    """The bound of a range may be any number."""
    return tuple([(_RANKS.get(type(part), _RANKS[int]), part) for part in parts])


class Keys:
    """A sorted list of keys in one file."""

    def __init__(self, decoder: Decoder, slots: list[Slot], count: int) -> None:
        self.count, self._file = count, decoder.file
        self._parts = parts = [decoder.key_part(slot) for slot in slots]
        self._types = [KEY_TYPES.get(slot.kind, object) for slot in slots]
        self._is_open = slots[0].kind == ValueKind.ANY  # then a key may have any parts
        self._is_run = self._types == [int] and (slots[0].cells.width, slots[0].cells.step) == (0, 1)
        self.at: Read = parts[0] if len(parts) == 1 else lambda index: tuple([part(index) for part in parts])
        if self._is_open:
            self.at = self._open_key

    def rank(self, index: int) -> Any:
        """The key in a form that sorts as the file does."""
        return _ranked(parts_of(self.at(index))) if self._is_open else self.at(index)

    def find(self, parts: Parts) -> int | None:
        wanted: Any
        rank: Read
        if self._is_open:
            if not all(type(part) in _RANKS for part in parts):
                return None
            wanted, rank = _ranked(parts), self.rank
        elif len(parts) == len(self._types) and all(map(isinstance, parts, self._types)):
            wanted, rank = parts[0] if len(parts) == 1 else parts, self.at
        else:
            return None
        if self._is_run:
            index: int = wanted - rank(0)
            return index if 0 <= index < self.count else None
        index = bisect.bisect_left(range(self.count), wanted, key=rank)
        return index if index < self.count and rank(index) == wanted else None

    def span(self, low: Parts, high: Parts) -> range:
        """The keys from the first that starts with `low`, or would, to the last that starts with `high`."""

        def search(side: Callable[..., int], parts: Parts) -> int:
            if self._is_open:
                return side(range(self.count), _ranked(parts), key=lambda at: self.rank(at)[: len(parts)])
            readers = self._parts[: len(parts)]
            return side(range(self.count), parts, key=lambda at: tuple([read(at) for read in readers]))

        return range(search(bisect.bisect_left, low), search(bisect.bisect_right, high))

    def _open_key(self, index: int) -> Any:
        parts = self._parts[0](index)
        if type(parts) is not list or not parts or not {*map(type, parts)} <= _RANKS.keys():
            raise self._file.damaged("a key is malformed")
        return tuple(parts) if len(parts) > 1 else parts[0]


class Layer:
    """One file's rows of a table."""

    def __init__(self, decoder: Decoder, entry: Entry) -> None:
        self.file, self.entry, self.read = decoder.file, entry, decoder.reader(entry.value)
        self.keys = Keys(decoder, entry.key, entry.rows)
        self.removed = Keys(decoder, entry.removed_key, entry.removed)


def stack(files: Sequence[PackFile]) -> dict[str, list[tuple[PackFile, Entry]]]:
    """The entries that count for each table of a pack, its patches and overlays, the newest first."""
    if files[0].base != NO_BASE:
        raise PackError(files[0].wording.patch_first.format(file=files[0].label))
    for under, over in itertools.pairwise(files):
        if over.is_overlay:
            continue
        if over.base == NO_BASE:
            raise PackError(f"{over.label} is a pack, not a patch or an overlay")
        if under.is_overlay and under is not files[0]:
            raise PackError(f"{over.label} is a patch: give it before the overlay {under.label}")
        if over.base != under.id:
            raise PackError(over.wording.other_base.format(file=over.label, under=under.label))
    stacks: dict[str, list[tuple[PackFile, Entry]]] = {}
    for file in files:
        for name, entry in file.entries.items():
            beneath = stacks.pop(name, [])
            if entry.mode is Mode.DROPPED:
                continue
            if entry.mode is Mode.WHOLE and not file.is_overlay:
                beneath = []
            elif not beneath and not file.is_overlay:
                raise file.damaged(f'it changes the table "{name}", which is not there')
            if not entry.rows <= entry.total <= entry.rows + (beneath[0][1].total if beneath else 0):
                raise file.damaged(f'it miscounts the table "{name}"')
            stacks[name] = [(file, entry), *beneath]
    return stacks


def find_row(layers: Sequence[Layer], parts: Parts) -> tuple[Layer, int] | None:
    for layer in layers:
        if (index := layer.keys.find(parts)) is not None:
            return layer, index
        if layer.removed.find(parts) is not None:
            break
    return None


def remembered(find: Callable[..., Any], layers: Sequence[Layer]) -> Callable[..., Any]:
    """Makes a key's later lookups as quick as a hash, at no cost to the first. There is room for each row."""
    return functools.lru_cache(1024 + sum(layer.keys.count for layer in layers), typed=True)(find)


def count_rows(layers: Sequence[Layer]) -> int:
    newest, beneath = layers[0], layers[1:]
    if not (newest.file.is_overlay and beneath):
        return newest.entry.total

    def found(keys: Keys) -> int:
        return sum(find_row(beneath, parts_of(keys.at(at))) is not None for at in range(keys.count))

    return max(0, count_rows(beneath) + newest.keys.count - found(newest.keys) - found(newest.removed))


def list_rows(
    layers: Sequence[Layer], span: Callable[[Keys], range] = lambda keys: range(keys.count)
) -> Iterator[tuple[Layer, int]]:
    """Where each row is, in key order. `span` may choose a part of each list of keys."""
    if len(layers) == 1:
        return zip(itertools.repeat(layers[0]), span(layers[0].keys))

    def listed(keys: Keys, layer: Layer | None) -> Iterator[tuple[Any, Layer | None, int]]:
        return ((keys.rank(index), layer, index) for index in span(keys))

    lists = [each for layer in layers for each in (listed(layer.keys, layer), listed(layer.removed, None))]
    # Among equal keys, the newest layer's comes first.
    by_key = itertools.groupby(heapq.merge(*lists, key=lambda row: row[0]), lambda row: row[0])
    return ((layer, index) for _, layer, index in (next(rows) for _, rows in by_key) if layer)
