"""Tables, as a pack, its patches and its overlays give them."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from typing import Any, ClassVar, Generic, TypeVar

from fsmr.codegen.python.runtime.types import _T, _can_be_shared, _Link, _Types, _View
from fsmr.codegen.python.runtime.values import _Binder, _enum_keys
from fsmr.export.pack.reader import (
    Entry,
    Keys,
    Layer,
    PackError,
    PackFile,
    Parts,
    Read,
    Shape,
    Slot,
    ValueKind,
    Wording,
    count_rows,
    find_row,
    list_rows,
    parts_of,
    remembered,
    stack,
)

_K = TypeVar("_K")
_Opened = TypeVar("_Opened", bound="_Tables")
_UNSET: Any = object()  # for an index's later fields
_WORDING = Wording(
    foreign="{file} is not a pack",
    version="{file} is in version {found} of the format, and this code reads version {known}",
    damaged="{file} is damaged: {why}",
    size="it has {found} bytes, and should have {size}",
    checksum="its checksum is wrong",
    patch_first="{file} is a patch or an overlay: give its pack first",
    other_base="{file} is a patch for other data than {under}",
)


class _IndexedLayer(Layer):
    indexes: dict[str, tuple[Keys, Read]]  # the keys of each, and their rows


class Table(_View, Mapping[_K, _T]):
    """A read-only mapping in key order. A key of several parts is a tuple."""

    def __init__(self, tables: _Tables, declared: _Declared[Any], layers: list[_IndexedLayer]) -> None:
        self._owner, self._declared, self._layers = tables, declared, layers  # the newest first
        self._enums = {
            at: tables._keys[part.name] for at, part in enumerate(declared.key) if part.kind == ValueKind.ENUM
        }
        self._find = remembered(lambda *parts: self._search(self._stored(parts, declared.key)), layers)
        self._linked = remembered(lambda *parts: self._search(parts), layers)  # an enum is its name already
        self._is_shared = _can_be_shared(declared.value)

    def __getitem__(self, key: _K) -> _T:
        try:
            found = self._find(*key) if isinstance(key, (tuple, list)) else self._find(key)
        except TypeError:  # it has no hash
            found = None
        if found is None:
            raise KeyError(key)
        return found[0] if self._is_shared else found[1].read(found[2])  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[_K]:
        return (self._key(layer, index) for layer, index in list_rows(self._layers))

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<Table {self._declared.name!r} of {len(self)} rows>"

    def items(self) -> ItemsView[_K, _T]:
        return _Items(self)

    def values(self) -> ValuesView[_T]:
        return _Values(self)

    def with_prefix(self, *parts: Any) -> Sequence[_T]:
        """The rows whose keys start with these parts."""
        return self._between(parts, parts)

    def between(self, low: _K, high: _K) -> Sequence[_T]:
        """The rows from one key to another, with both."""
        return self._between(parts_of(low), parts_of(high))

    def floor(self, key: _K) -> _T | None:
        """The last row at or below a key."""
        parts, last = self._stored(parts_of(key), self._declared.key), []
        for depth, layer in enumerate(self._layers if None not in parts else ()):
            rows = (row for row in reversed(layer.keys.span((), parts)) if self._counts(depth, row))
            last += [(layer.keys.rank(row), depth, row) for row in itertools.islice(rows, 1)]
        return self._rows(sorted(last)[-1:])[0] if last else None

    @functools.cached_property
    def _count(self) -> int:
        return count_rows(self._layers)

    def _search(self, parts: Parts) -> tuple[Any, Layer, int] | None:
        found = find_row(self._layers, parts)
        return found and (found[0].read(found[1]) if self._is_shared else None, *found)

    def _between(self, low: Parts, high: Parts) -> Sequence[_T]:
        low, high = (self._stored(each, self._declared.key) for each in (low, high))
        if None in low + high:
            return []
        return [layer.read(row) for layer, row in list_rows(self._layers, lambda keys: keys.span(low, high))]

    def _indexed(self, index: str, *parts: Any) -> Sequence[_T]:
        while parts[-1] is _UNSET:
            parts = parts[:-2]  # with the 1 that says that it has a value
        if _UNSET in parts:
            raise TypeError(f"the index on {index} takes a field only with all those before it")
        if None in parts:
            raise TypeError(f"the index on {index} is not searched by None: leave that field out")
        prefix, found = self._stored(parts, self._declared.indexes[index]), []
        is_layered = len(self._layers) > 1
        for depth, layer in enumerate(self._layers if None not in prefix else ()):
            keys, row_of = layer.indexes[index]
            for entry in keys.span(prefix, prefix):
                if (row := row_of(entry)) >= layer.keys.count:
                    raise layer.file.damaged("an index names a row that is missing")
                if self._counts(depth, row):
                    order = (_without_fillers(keys.at(entry)), layer.keys.rank(row)) if is_layered else entry
                    found.append((order, depth, row))
        return self._rows(sorted(found))

    def _counts(self, depth: int, row: int) -> bool:
        """Whether no newer file has replaced or removed this row of a layer."""
        if not depth:
            return True
        key = parts_of(self._layers[depth].keys.at(row))
        return find_row(self._layers, key) == (self._layers[depth], row)

    def _rows(self, places: Sequence[tuple[Any, int, int]]) -> list[_T]:
        return [self._layers[depth].read(row) for _, depth, row in places]

    def _stored(self, parts: Parts, shapes: Sequence[Shape]) -> Parts:
        """With each member of an enum as its name. None stands for what has no place among the keys."""
        stored = [part if part == part else None for part in parts]  # NaN
        for at, shape in enumerate(shapes[: len(parts)]):
            if shape.kind == ValueKind.ENUM:
                stored[at] = self._owner._names[shape.name].get(parts[at])
        return tuple(stored)

    def _key(self, layer: Layer, index: int) -> Any:
        if not self._enums:
            return layer.keys.at(index)
        key = list(parts_of(layer.keys.at(index)))
        for at, members in self._enums.items():
            key[at] = members[key[at]]
        return key[0] if len(key) == 1 else tuple(key)

    def _languages(self) -> list[str]:
        """A patch lists them all, and an overlay those that it adds to."""
        languages: list[str] = []
        for layer in reversed(self._layers):
            languages = [*(languages if layer.file.is_overlay else ()), *layer.entry.languages]
        return languages


def _without_fillers(key: Any) -> Parts:
    """Of an index's key. Files may differ in what stands for None."""
    parts = parts_of(key)
    return tuple([part for at, part in enumerate(parts) if at == 0 or at % 2 or parts[at - 1]])


class _StringTable(Table[tuple[str, str], str]):
    def translate(self, key: str, count: float | None = None) -> str:
        """The string in the current language, or else the first. A count chooses the form of a plural."""
        for language in (self._owner.language, self._first_language):
            for suffix in ("",) if count is None else (self._form(language, abs(count)), ".other", ""):
                if found := self._find(language, key + suffix):
                    return found[0]  # type: ignore[no-any-return]
        raise KeyError(key)

    @functools.cached_property
    def _first_language(self) -> str:
        return next(iter(self._languages()), "")

    def _form(self, language: str, count: float) -> str:
        for case in (case for layer in self._layers for case in layer.entry.plurals if count % 1 == 0):
            if case.language == language and all(
                (low <= (count % modulus if modulus else count) <= high) == is_within
                for modulus, low, high, is_within in case.tests
            ):
                return case.suffix
        return ".other"


class _Items(ItemsView[_K, _T]):
    _mapping: Table[_K, _T]

    def __iter__(self) -> Iterator[tuple[_K, _T]]:
        table = self._mapping
        return ((table._key(layer, index), layer.read(index)) for layer, index in list_rows(table._layers))


class _Values(ValuesView[_T]):
    _mapping: Table[Any, _T]

    def __iter__(self) -> Iterator[_T]:
        return (layer.read(index) for layer, index in list_rows(self._mapping._layers))


class _Declared(Generic[_T]):
    """A table that this code expects. It gives the table, or a single one's row."""

    def __init__(
        self,
        name: str,
        key: Sequence[Shape],
        value: Shape,
        *,
        single: bool = False,
        make: type[Table[Any, Any]] = Table,
        indexes: Mapping[str, Sequence[Shape]] | None = None,
    ) -> None:
        self.name, self.key, self.value, self.single = name, key, value, single
        self.make, self.indexes = make, indexes or {}

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, tables: _Tables | None, owner: type) -> _T:
        if tables is None:
            return self  # type: ignore[return-value]
        value: Any = tables._tables[self.name]
        if self.single and 0 not in value:
            raise PackError(f'the table "{self.name}" has no row')
        found: _T = value[0] if self.single else value
        tables.__dict__[self._attribute] = found
        return found

    def layer(self, binder: _Binder, entry: Entry) -> _IndexedLayer:
        place = f'the table "{self.name}"'
        if entry.single != self.single:
            raise binder.mismatch(f"{place} is {'now' if entry.single else 'no longer'} single")
        for slots in (entry.key, entry.removed_key):
            _check_key(binder, slots, self.key, f"the key of {place}")
        binder.check(entry.value, self.value, place)
        layer = _IndexedLayer(binder, entry)
        binder.bind_structs()
        stored, layer.indexes = {index.fields: index for index in entry.indexes}, {}
        for fields, key in self.indexes.items():
            if (index := stored.get(fields)) is None:
                raise binder.mismatch(f"{place} has no index on {fields}")
            _check_key(binder, index.key, key, f"the index of {place} on {fields}")
            layer.indexes[fields] = Keys(binder, index.key, index.count), index.row
        return layer


def _check_key(binder: _Binder, slots: Sequence[Slot], shapes: Sequence[Shape], place: str) -> None:
    if len(slots) != len(shapes):
        raise binder.mismatch(f"{place} has another number of parts")
    for slot, shape in zip(slots, shapes, strict=True):
        binder.check(slot, shape, place)


class _Tables:
    _types: ClassVar[_Types]

    def __init__(self, files: Sequence[PackFile]) -> None:
        stacks = stack(files)
        self._id = next((file for file in reversed(files) if not file.is_overlay), files[0]).id
        self._tables: dict[str, Table[Any, Any]] = {}
        self._keys = keys = _enum_keys(files, self._types)
        self._names = {owner: {key: name for name, key in keys[owner].items()} for owner in keys}
        binders = {file: _Binder(file, self._types, keys, self._follow) for file in files}
        for owner in type(self).__mro__:
            for each in vars(owner).values():
                if isinstance(each, _Declared):
                    if each.name not in stacks:
                        raise binders[files[-1]].mismatch(f'it has no table "{each.name}"')
                    layers = [each.layer(binders[file], entry) for file, entry in stacks[each.name]]
                    self._tables[each.name] = each.make(self, each, layers)
        languages = (language for table in self._tables.values() for language in table._languages())
        self._languages = tuple(dict.fromkeys(languages))
        self._language = self._languages[0] if self._languages else ""

    @classmethod
    def open(cls: type[_Opened], path: str | os.PathLike[str], *patches: str | os.PathLike[str]) -> _Opened:
        """Read a pack, then its patches, oldest first, then overlays. Raises PackError or OSError."""
        files = []
        for each in (path, *patches):
            with open(each, "rb") as file:
                files.append(PackFile(file.read(), os.fspath(each), _WORDING))
        return cls(files)

    @classmethod
    def from_bytes(cls: type[_Opened], pack: bytes, *patches: bytes) -> _Opened:
        """As `open`, for files that are in memory."""
        files = enumerate((pack, *patches))
        return cls(
            [PackFile(bytes(data), f"patch {at}" if at else "the pack", _WORDING) for at, data in files]
        )

    @property
    def pack_id(self) -> str:
        """Names this version of the data: a patched pack has the id of the pack that it now equals.

        Overlays do not change it.
        """
        return self._id.hex()

    @property
    def available_languages(self) -> tuple[str, ...]:
        return self._languages

    @property
    def language(self) -> str:
        """The language that `..._text` and `translate` give. It starts as the first."""
        return self._language

    @language.setter
    def language(self, language: str) -> None:
        if language not in self._languages:
            raise PackError(f'the pack has no language "{language}"; it has {list(self._languages)}')
        self._language = language

    def _follow(self, link: _Link[Any], key: Parts) -> Any:
        table = self._tables[link.table]
        if isinstance(table, _StringTable) and link.is_text:
            with contextlib.suppress(KeyError):
                return table.translate(*key)
        elif found := table._linked(*key):
            return found[0] if table._is_shared else found[1].read(found[2])
        if link.may_miss:
            return None
        raise PackError(f'{link.field} refers to a row that the table "{link.table}" does not have')
