"""Finds the rows in which two packs differ, column by column. Only the rows that may differ are decoded."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain, compress, count, filterfalse, repeat
from operator import and_, eq, floordiv, itemgetter, mod, ne, sub
from typing import Any

from msgpack import packb

from fsmr.core.keys import Key
from fsmr.export.pack.columns import bounds, packed, unpacked
from fsmr.export.pack.reader import CONTAINERS, POOLED, Column, Entry, PackFile, Slot, StoredType, ValueKind
from fsmr.export.pack.tables import MALFORMED, PackedTable

Places = Sequence[int]  # of some values in a slot, rising


class _Side:
    """One of the two files."""

    def __init__(self, file: PackFile) -> None:
        self.file = file

    def bits(self, column: Column) -> tuple[Any, ...]:
        """Columns for which this is equal have equal cells."""
        bits = self.file.data[column.offset : column.offset + column.size]
        return column.length, column.base, column.step, column.width, bits

    def cells(self, column: Column, places: Places) -> Sequence[int]:
        if isinstance(places, range):
            return self.run(column, places.start, places.stop)
        return _pick(unpacked(self.file.data, column), places)

    def run(self, column: Column, start: int, stop: int) -> "array[int]":
        if stop > column.length:
            raise ValueError("a value is missing")
        first = start - start % 8  # it starts on a byte
        part = column._replace(
            cell=lambda index: column.cell(first + index),
            length=stop - first,
            offset=column.offset + first * column.width // 8,
            size=((stop - first) * column.width + 7) // 8,
            base=(column.base + first * column.step) % (1 << 64),
        )
        return unpacked(self.file.data, part)[start - first :]

    def values(self, slot: Slot, places: Places) -> Sequence[Any]:
        """Of a slot without parts, in a form that is the same in every file."""
        cells = self.cells(slot.cells, places)
        if slot.kind in POOLED:
            return _pick(self._strings, cells)
        if slot.kind == ValueKind.ENUM:
            return _pick(self.file.type_of(slot).members, cells)
        if slot.kind == ValueKind.FLAGS:
            members = list(enumerate(self.file.type_of(slot).members))
            names = {bits: [name for bit, name in members if bits >> bit & 1] for bits in set(cells)}
            return list(map(names.__getitem__, cells))
        return cells

    def keys(self, entry: Entry) -> Sequence[Any]:
        parts = [self.values(slot, range(entry.rows)) for slot in entry.key]
        return parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))

    @cached_property
    def pool(self) -> tuple[Any, ...]:
        starts = self.file.starts
        return self.bits(starts), self.file.data[starts.cell(0) : starts.cell(starts.length - 1)]

    @cached_property
    def _strings(self) -> list[bytes]:
        starts = unpacked(self.file.data, self.file.starts)
        if starts.tolist() != sorted(starts):
            raise ValueError("its strings overlap")
        return list(map(self.file.data.__getitem__, map(slice, starts, starts[1:])))


class Comparison:
    """Values are compared in pairs: the old file's at the places `was`, and the new one's at `now`.

    The *suspects* are the positions of the pairs that may differ. All others are equal.
    """

    def __init__(self, old: PackFile, new: PackFile) -> None:
        self._old, self._new = _Side(old), _Side(new)
        self._has_same_pool = self._old.pool == self._new.pool
        self._compared = Counter[Slot]()

    def differences(self, old: PackedTable, new: PackedTable) -> tuple[list[int], list[Key]]:
        """For tables with the same fields: where new or changed rows are, and the keys that are gone."""
        was, now = self.candidates(old, new)
        # Compared packed, where 1, 1.0 and true differ and NaN equals itself.
        left = {key: packb(value) for key, value in old.rows_at(was)}
        rows = zip(now, new.rows_at(now), strict=True)
        changed = [place for place, (key, value) in rows if left.pop(key, None) != packb(value)]
        return changed, list(left)

    def candidates(self, old: PackedTable, new: PackedTable) -> tuple[Places, Places]:
        """Likewise, the places in each of all rows but those that the other is known to have too."""
        [before], [after] = old.layers, new.layers
        only_old, only_new = list[int](), list[int]()
        try:
            for olds, news, was, now in self._pairs(before.entry, after.entry):
                suspects = list(self._suspects(before.entry.value, after.entry.value, was, now))
                only_old += [*_others(was, olds), *_pick(was, suspects)]
                only_new += [*_others(now, news), *_pick(now, suspects)]
        except MALFORMED:  # decoding says what is wrong
            return range(len(old)), range(len(new))
        return sorted(only_old), sorted(only_new)

    def _pairs(self, old: Entry, new: Entry) -> Iterator[tuple[range, range, Places, Places]]:
        """Stretches of the two tables, and in those the places of the rows that both have."""
        olds, news = range(old.rows), range(new.rows)
        if all(map(self._is_same, old.key, new.key)):
            yield olds, news, olds, news
            return
        before, after = self._old.keys(old), self._new.keys(new)
        head = _common(before, after, min(old.rows, new.rows))
        tail = _common(before[::-1], after[::-1], min(old.rows, new.rows) - head)
        yield olds[:head], news[:head], olds[:head], news[:head]
        olds, news = olds[head : old.rows - tail], news[head : new.rows - tail]
        was = list(compress(olds, map(set(_pick(after, news)).__contains__, _pick(before, olds))))
        now = list(compress(news, map(set(_pick(before, olds)).__contains__, _pick(after, news))))
        if _pick(before, was) != _pick(after, now):
            raise ValueError("its keys are out of order")
        yield olds, news, was, now
        olds, news = range(olds.stop, old.rows), range(news.stop, new.rows)
        yield olds, news, olds, news

    def _is_same(self, old: Slot, new: Slot) -> bool:
        """Whether the bytes of two slots without parts show that all their values are equal."""
        before, after = self._old, self._new
        if old.present and new.present and before.bits(old.present) != after.bits(new.present):
            return False
        return self._has_same_meaning(old, new) and before.bits(old.cells) == after.bits(new.cells)

    def _has_same_meaning(self, old: Slot, new: Slot) -> bool:
        """Whether equal cells are equal values."""
        if old.kind in (ValueKind.ENUM, ValueKind.FLAGS):
            return self._old.file.type_of(old).members == self._new.file.type_of(new).members
        return self._has_same_pool if old.kind in POOLED else old.kind != ValueKind.UNION

    def _suspects(self, old: Slot, new: Slot, was: Places, now: Places) -> set[int]:
        has_parts = old.kind in (*CONTAINERS, ValueKind.STRUCT, ValueKind.UNION)
        if not was or (not has_parts and was == now and self._is_same(old, new)):
            return set()
        self._compared[old] += len(was)
        if self._compared[old] > old.cells.length:
            raise ValueError("a value has two owners")
        had, has = (
            side.cells(slot.present, places) if slot.present else None
            for side, slot, places in ((self._old, old, was), (self._new, new, now))
        )
        if had == has and (suspects := self._among_runs(old, new, was, now, had)) is not None:
            return suspects
        if had is None or has is None:
            return self._among_present(old, new, was, now)
        both = list(compress(count(), map(and_, had, has)))
        inner = self._among_present(old, new, _pick(was, both), _pick(now, both))
        return _unequal(had, has).union(map(both.__getitem__, inner))

    def _among_runs(self, old: Slot, new: Slot, was: Places, now: Places, present: Any) -> set[int] | None:
        """With no loop over the values, if they are laid out alike, as all but those near a change are."""
        if not (isinstance(was, range) and isinstance(now, range)):
            return None
        given = len(was) if present is None else present.tobytes().count(1)
        if not given:
            return set()
        first = 0 if present is None else present.index(1)
        is_list = old.kind in (ValueKind.LIST, ValueKind.MAP)
        before = self._old.run(old.cells, was.start + first, was.stop + is_list)
        after = self._new.run(new.cells, now.start + first, now.stop + is_list)
        if old.kind not in (*CONTAINERS, ValueKind.STRUCT):
            return set() if before == after and self._has_same_meaning(old, new) else None
        (low, high), (start, _) = bounds(before, 0, 0), bounds(after, 0, 0)
        if packed(before, low, 0, 32) != packed(after, start, 0, 32) or not (is_list or high - low < given):
            return None
        was, now = (range(each, each + high - low + (not is_list)) for each in (low, start))
        if old.kind == ValueKind.STRUCT:
            inner = self._among_records(self._old.file.type_of(old), self._new.file.type_of(new), was, now)
        else:
            inner = self._among_parts(old.parts, new.parts, was, now)
        # Cells rise, and a None repeats the cell before it.
        owners = (
            bisect_right(before, low + at) - 1 if is_list else bisect_left(before, low + at) for at in inner
        )
        return {first + owner for owner in owners}

    def _among_present(self, old: Slot, new: Slot, was: Places, now: Places) -> set[int]:
        before, after = self._old, self._new
        if old.kind in (ValueKind.LIST, ValueKind.MAP):
            return self._among_lists(old, new, was, now)
        if old.kind not in (ValueKind.TUPLE, ValueKind.STRUCT, ValueKind.UNION):
            return _unequal(before.values(old, was), after.values(new, now))
        was, now = before.cells(old.cells, was), after.cells(new.cells, now)
        if old.kind == ValueKind.TUPLE:
            return self._among_parts(old.parts, new.parts, was, now)
        among = self._among_records if old.kind == ValueKind.STRUCT else self._among_variants
        return among(before.file.type_of(old), after.file.type_of(new), was, now)

    def _among_parts(self, old: Iterable[Slot], new: Iterable[Slot], was: Places, now: Places) -> set[int]:
        was, now = _as_range(was), _as_range(now)
        return set().union(*(self._suspects(*slots, was, now) for slots in zip(old, new, strict=True)))

    def _among_records(self, old: StoredType, new: StoredType, was: Places, now: Places) -> set[int]:
        if list(old.fields) != list(new.fields):  # their order is part of a row
            return set(range(len(was)))
        return self._among_parts(old.fields.values(), new.fields.values(), was, now)

    def _among_variants(self, old: StoredType, new: StoredType, was: Places, now: Places) -> set[int]:
        """Here the places are cells: each holds a variant and one of its records."""
        had, old_records = _split(old, was)
        has, new_records = _split(new, now)
        by_variant: dict[str, list[int]] = {}
        for position in compress(count(), map(eq, had, has)):
            by_variant.setdefault(had[position], []).append(position)
        suspects = _unequal(had, has)
        for name, both in by_variant.items():
            before = self._old.file.type_at(dict(old.variants)[name], ValueKind.STRUCT)
            after = self._new.file.type_at(dict(new.variants)[name], ValueKind.STRUCT)
            inner = self._among_records(before, after, _pick(old_records, both), _pick(new_records, both))
            suspects.update(map(both.__getitem__, inner))
        return suspects

    def _among_lists(self, old: Slot, new: Slot, was: Places, now: Places) -> set[int]:
        old_starts, had = _spans(self._old, old, was)
        new_starts, has = _spans(self._new, new, now)
        suspects = _unequal(had, has)
        for position in suspects:
            had[position] = 0  # its items need no comparing
        was, now = (_items(starts, had) for starts in (old_starts, new_starts))
        inner = self._among_parts(old.parts, new.parts, was, now)
        return suspects.union(map(bisect_right, repeat(list(accumulate(had))), inner))


def _pick(values: Sequence[Any], places: Places) -> Sequence[Any]:
    if isinstance(places, range) and places.stop <= len(values):
        return values[places.start : places.stop]
    return itemgetter(*places)(values) if len(places) > 1 else tuple(values[place] for place in places)


def _as_range(places: Places) -> Places:
    """If they are one, since a slice is many times as quick to pick."""
    if places and not isinstance(places, range) and places[-1] - places[0] == len(places) - 1:
        whole = range(places[0], places[-1] + 1)
        return whole if list(places) == list(whole) else places
    return places


def _others(places: Places, among: range) -> Iterable[int]:
    return () if len(places) == len(among) else filterfalse(set(places).__contains__, among)


def _common(old: Sequence[Any], new: Sequence[Any], most: int) -> int:
    """How many values they start with alike."""
    return next(compress(range(most), map(ne, old, new)), most)


def _unequal(old: Sequence[Any], new: Sequence[Any]) -> set[int]:
    if type(old) is not type(new):
        old, new = tuple(old), tuple(new)
    return set() if old == new else set(compress(count(), map(ne, old, new)))


def _split(union: StoredType, cells: Sequence[int]) -> tuple[Sequence[str], list[int]]:
    """The name of each cell's variant, and its record."""
    if not (names := [name for name, _ in union.variants]):
        raise ValueError("a union has no variants")
    positions = list(map(mod, cells, repeat(len(names))))
    return _pick(names, positions), list(map(floordiv, cells, repeat(len(names))))


def _spans(side: _Side, slot: Slot, places: Places) -> tuple[Sequence[int], list[int]]:
    """Where each list starts, and its length."""
    cells = unpacked(side.file.data, slot.cells)
    starts = _pick(cells, places)
    lengths = list(map(sub, _pick(cells[1:], places), starts))
    if min(lengths, default=0) < 0 or sum(lengths) > slot.inner:
        raise ValueError("its lists overlap")
    return starts, lengths


def _items(starts: Sequence[int], lengths: list[int]) -> Places:
    ends = list(map(int.__add__, starts, lengths))
    if starts and ends[:-1] == list(starts[1:]):
        return range(starts[0], ends[-1])
    return list(chain.from_iterable(map(range, starts, ends)))
