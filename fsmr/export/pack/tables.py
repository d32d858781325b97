"""A pack with its patches and overlays, as `fsmr.open` gives it: with the values and methods of a store."""

import struct
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import repeat
from typing import Any, Self

from msgpack import packb

from fsmr.core.keys import BadKey, Key, decode_key, elements_of, encode_key
from fsmr.core.values import float32_of, unpack
from fsmr.export.pack.reader import (
    POOLED,
    Decoder,
    Entry,
    Keys,
    Layer,
    PackError,
    PackFile,
    Read,
    Slot,
    StoredType,
    ValueKind,
    Wording,
    count_rows,
    find_row,
    list_rows,
    remembered,
    stack,
)
from fsmr.export.pack.schema import misfits, read_schema
from fsmr.store.table import Table

WORDING = Wording(
    foreign="{file} is not a pack or a patch",
    version="{file} has format {found}, and this fsmr reads {known}; upgrade it",
    damaged="{file} is damaged: {why}. Export or copy it again",
    size="it has {found:,} bytes instead of {size:,}",
    checksum="its checksum does not match",
    patch_first="{file} is a patch or an overlay: give its pack first",
    other_base="the patch {file} was not made to follow {under}",
)
# What a file can cause that is wrong although its checksum is right.
MALFORMED = (ValueError, LookupError, TypeError, RecursionError, struct.error)


class Pack(Mapping[str, "PackedTable"]):
    """The tables of a pack by name. They stay as they were when it was opened."""

    build = 0

    def __init__(self, path: str, patches: Sequence[str] = ()) -> None:
        self.files = [_read_file(each) for each in (path, *patches)]
        self.schemas = [read_schema(file) for file in self.files]
        self._check_overlays(stack(self.files))
        self._tables = tables_of(self.files)

    def _check_overlays(self, stacks: dict[str, list[tuple[PackFile, Entry]]]) -> None:
        """As generated code would, so that the rows of one table have one type."""
        schemas = dict(zip(self.files, self.schemas, strict=True))
        for name, entries in stacks.items():
            files = [file for file, _ in entries]
            pack = next((file for file in files if not file.is_overlay), files[-1])
            for overlay in files[: files.index(pack)]:
                if reason := next(misfits(schemas[pack], schemas[overlay], [name]), None):
                    raise PackError(f"the overlay {overlay.label} does not fit {pack.label}: in it, {reason}")

    def __getitem__(self, name: str) -> "PackedTable":
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """A pack holds no file open."""

    def snapshot(self) -> Self:
        return self

    @property
    def identity(self) -> str:
        """The same for the same tables, whether they came whole or by patches."""
        overlays = sum(file.is_overlay for file in self.files[1:])
        return "+".join(file.id.hex() for file in self.files[-1 - overlays :])

    @property
    def changed(self) -> set[str]:
        return set()

    def changed_since(self, build: int) -> set[str]:
        return set()


def tables_of(files: Sequence[PackFile]) -> dict[str, "PackedTable"]:
    row = _Row()
    decoders = {file: _PlainDecoder(file, row) for file in files}
    return {
        name: PackedTable(name, [Layer(decoders[file], entry) for file, entry in entries], row)
        for name, entries in sorted(stack(files).items())
    }


def _read_file(path: str) -> PackFile:
    try:
        with open(path, "rb") as file:
            data = file.read()  # not mapped, so that Windows lets an export replace it
    except OSError as error:
        raise PackError(f"cannot read {path}: {error.strerror}") from None
    return PackFile(data, path, WORDING)


class _Row(threading.local):
    """The row that this thread is decoding."""

    # The records that it has reached so far. Each has one owner, so a second visit would be a cycle.
    seen: set[tuple[StoredType, int]]


class _PlainDecoder(Decoder):
    """Gives whole values, as a store holds them."""

    def __init__(self, file: PackFile, row: _Row) -> None:
        super().__init__(file)
        self._row = row
        self._records: dict[StoredType, Read] = {}

    def dynamic(self, packed: bytes) -> Any:
        return unpack(packed)

    def members(self, declared: StoredType) -> list[str]:
        return declared.members

    def flags(self, declared: StoredType) -> Callable[[list[str]], list[str]]:
        return list

    def records(self, declared: StoredType) -> Read:
        row, count, fields = self._row, declared.records, list[tuple[str, Read]]()

        def read(index: int) -> dict[str, Any]:
            seen, record = row.seen, (declared, index)
            if index >= count or record in seen:
                raise self.file.damaged("a record is missing, or holds itself")
            seen.add(record)
            if not fields:  # not sooner, since a struct may lead to itself
                fields[:] = [(name, self.reader(slot)) for name, slot in declared.fields.items()]
            return {name: field(index) for name, field in fields}

        return self._records.setdefault(declared, read)

    def variant(self, union: StoredType, name: str, declared: StoredType) -> Read:
        record = self.records(declared)
        return lambda index: {union.tag: name, **record(index)}

    def required(self, slot: Slot) -> Read:
        if slot.kind == ValueKind.FLOAT32:
            cell, to_bits = slot.cells.cell, struct.Struct("<I").pack
            return lambda index: float32_of(to_bits(cell(index)))
        read = super().required(slot)
        return (lambda index: list(read(index))) if slot.kind == ValueKind.TUPLE else read


class PackedTable(Table):
    def __init__(self, name: str, layers: list[Layer], row: _Row) -> None:
        self.name, self.layers, self._row = name, layers, row
        self._remembered = remembered(self._find, layers)

    def __getitem__(self, key: Any) -> Any:
        try:
            copy = self._remembered(*key) if isinstance(key, (tuple, list)) else self._remembered(key)
        except TypeError:  # it has no hash
            copy = None
        if copy is None:
            raise KeyError(key)
        return copy()

    def _find(self, *key: Any) -> Callable[[], Any] | None:
        """What makes copies of the row, since the caller may change the one that it gets."""
        try:
            parts = elements_of(decode_key(encode_key(key)))  # so that it finds what a store would
        except BadKey:
            return None
        with self._explained():
            if found := find_row(self.layers, parts):
                self._row.seen = set()
                return _copier(found[0].read(found[1]))
        return None

    def __iter__(self) -> Iterator[Key]:
        with self._explained():
            yield from (layer.keys.at(index) for layer, index in list_rows(self.layers))

    def __len__(self) -> int:
        return self._count

    @cached_property
    def _count(self) -> int:
        with self._explained():
            return count_rows(self.layers)

    @property
    def size(self) -> int:
        """The bytes of its columns and strings, some of which other tables may share."""
        return sum(_size(each.file, [*each.entry.key, each.entry.value]) for each in self.layers)

    def raw(self, start: bytes = b"", stop: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        return self._encoded(self._rows(start, stop))

    def _encoded(self, rows: Iterable[tuple[Key, Any]]) -> Iterator[tuple[bytes, bytes]]:
        with self._explained():
            yield from ((encode_key(key), packb(value)) for key, value in rows)

    def _rows(self, start: bytes, stop: bytes | None) -> Iterator[tuple[Key, Any]]:
        def position(keys: Keys, encoded: bytes) -> int:
            return bisect_left(range(keys.count), encoded, key=lambda index: encode_key(keys.at(index)))

        def span(keys: Keys) -> range:
            return range(position(keys, start), keys.count if stop is None else position(keys, stop))

        with self._explained():
            yield from self._read(list_rows(self.layers, span))

    def rows_at(self, places: Iterable[int]) -> Iterator[tuple[Key, Any]]:
        """Of a table that is in one file."""
        [layer] = self.layers
        return self._read(zip(repeat(layer), places))

    def raw_at(self, places: Iterable[int]) -> Iterator[tuple[bytes, bytes]]:
        return self._encoded(self.rows_at(places))

    def _read(self, places: Iterable[tuple[Layer, int]]) -> Iterator[tuple[Key, Any]]:
        with self._explained():
            for layer, index in places:
                self._row.seen = set()
                yield layer.keys.at(index), layer.read(index)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MALFORMED as error:
            raise self._damaged(error) from None

    def _damaged(self, why: Exception) -> PackError:
        paths = " or ".join(layer.file.label for layer in self.layers)
        return PackError(WORDING.damaged.format(file=paths, why=why))


def _copier(value: Any) -> Callable[[], Any]:
    if type(value) not in (dict, list):
        return lambda: value
    parts = value.items() if type(value) is dict else enumerate(value)
    inner = [(name, part) for name, part in parts if type(part) in (dict, list)]
    if not inner:
        return value.copy  # type: ignore[no-any-return]
    if not all({dict, list}.isdisjoint(map(type, _items(part))) for _, part in inner):
        return partial(unpack, packb(value))

    def copy() -> Any:
        whole = value.copy()
        for name, part in inner:
            whole[name] = part.copy()
        return whole

    return copy


def _items(container: Any) -> Any:
    return container.values() if type(container) is dict else container


def _size(file: PackFile, slots: list[Slot]) -> int:
    """The bytes of these slots and of all that they lead to."""
    columns, strings, structs = {}, set[int](), set[StoredType]()
    while slots:
        slot = slots.pop()
        columns.update({each.offset: each.size for each in (slot.cells, slot.present) if each})
        slots += slot.parts
        reached = set()
        if slot.kind in POOLED:
            indexes = range(slot.cells.length)
            present = filter(slot.present.cell, indexes) if slot.present else indexes
            strings.update(map(slot.cells.cell, present))
        elif slot.kind == ValueKind.STRUCT:
            reached = {file.type_of(slot)}
        elif slot.kind == ValueKind.UNION:
            reached = {file.types[position] for _, position in file.type_of(slot).variants}
        slots += (field for each in reached - structs for field in each.fields.values())
        structs |= reached
    return sum(columns.values()) + sum(len(file.string(index)) for index in strings)
