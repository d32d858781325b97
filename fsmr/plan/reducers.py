"""The reducers: the name, traits and two steps of each. Nothing else in fsmr knows one by its name.

The combining step turns one input's pairs into batches, joining those with the same key where it can. A batch
ends when it outgrows the memory budget, so this step does only what gives the same row wherever batches end:
ints are added, but floats are passed on for an exact sum. The reducing step makes a key's packed row from its
entries, as the combining step left them.
"""

import math
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

import msgpack

from fsmr.core.keys import BadKey, decode_key, encode_key, encode_keys
from fsmr.core.merging import merge_trees
from fsmr.core.values import UNPACKABLE, BadValue, pack, unpack
from fsmr.core.wording import show
from fsmr.plan.pairs import MAX_LISTED_KEYS, BadPair, Batch, Pack, Pairs, keep_all, key_of, keyed, packed
from fsmr.store.runs import ENTRY_OVERHEAD, Entry

Combine = Callable[[Pairs, Pack, int], Iterator[Batch]]
Reduce = Callable[[Iterator[Entry]], bytes]

_LEFT, _RIGHT, _VALUE = itemgetter(0), itemgetter(1), itemgetter(3)
_PLAIN_KEYS = int, str
_DICT_ITEMS = type({0: 0}.items())
ALL, FIRST, LAST = slice(None), slice(1), slice(-1, None)


class Reducer(NamedTuple):
    name: str
    reduce: Reduce | None = None  # None for a plugin
    combine: Combine = keep_all
    is_function: bool = False  # "module:function"
    is_command: bool = False
    takes: slice = ALL  # of a key's values, those that make its row
    keeps_record: bool = False  # whatever the values are, the row is one of them, or the layers of one
    compares: bool = False  # the row is one of the values, chosen by what they are
    adds: bool = False  # the row is the sum of the values
    collects: bool = False  # the row is a list of the values
    keeps_order: bool = False  # and item n of that list is value n
    merges: bool = False  # later values are laid over earlier ones
    is_unique: bool = False  # a key's second value is an error
    is_unique_per_tree: bool = False  # unless it is from a later source tree
    always_combines: bool = False  # so an entry's number is never that of a record
    keeps_lone_value: bool = False  # a key's only entry has its row, unless that is a sum passed on as text
    judges: bool = False  # it is a check's, which finds fault with a key's values and makes no row

    @property
    def is_plugin(self) -> bool:
        return self.is_function or self.is_command

    @property
    def keeps_shape(self) -> bool:
        """Whether a path into the row is a path into one of its values too."""
        return self.keeps_record or self.compares

    def row_of(self, values: Iterable[Any]) -> bytes:
        """The packed row that a built-in makes of these values of one key, as a build would."""
        assert self.reduce
        batches = self.combine(((0, value) for value in values), pack, sys.maxsize)
        return self.reduce((b"", b"", 0, value) for _, combined, _ in batches for value in combined)


def _adding(counting: bool) -> Combine:
    def combine(pairs: Pairs, plain: Pack, limit: int) -> Iterator[Batch]:
        totals: dict[int | str | bytes, int] = {}
        keys: list[bytes] = []  # of the totals
        floats: list[tuple[bytes, bytes]] = []
        size = 0
        for pair in pairs:
            # Keys recur, so a plain one stands for itself and is encoded only when it is new.
            is_plain = type(pair) is tuple and len(pair) == 2 and type(pair[0]) in _PLAIN_KEYS
            name = pair[0] if is_plain else key_of(pair)
            value = 1 if counting else pair[1]
            if (is_int := isinstance(value, int)) and name in totals:
                totals[name] += value
                continue
            key = key_of(pair) if is_plain else name
            if is_int:
                totals[name] = +value  # True becomes 1
                keys.append(key)
            elif isinstance(value, float):
                floats.append((key, plain(float(value))))
            else:
                message = f"sum takes numbers, and key {show(decode_key(key))} has {show(value)}"
                raise BadPair(message, key, value)
            size += len(key) + ENTRY_OVERHEAD
            if size > limit:
                yield *_sums(keys, totals.values(), floats, plain), size
                totals, keys, floats, size = {}, [], [], 0
        yield *_sums(keys, totals.values(), floats, plain), size

    return combine


def _subtotals(pairs: Pairs, plain: Pack, limit: int) -> Iterator[Batch]:
    add = _adding(counting=False)
    if not isinstance(pairs, _DICT_ITEMS):
        yield from add(pairs, plain, limit)
        return
    # A dict's keys are distinct, so there is nothing to add and no need of a Python step for each pair.
    all_keys, all_values = map(_LEFT, pairs), map(_RIGHT, pairs)
    while keys := list(islice(all_keys, MAX_LISTED_KEYS + 1)):
        values = list(islice(all_values, len(keys)))
        if encoded := _encoded_ints(keys, values, plain):
            yield encoded
        else:
            yield from add(zip(keys, values, strict=True), plain, limit)


def _encoded_ints(keys: list[Any], values: list[Any], plain: Pack) -> Batch | None:
    with suppress(BadKey, *UNPACKABLE):
        if set(map(type, values)) == {int}:
            encoded = encode_keys(keys)
            return encoded, list(map(plain, values)), sum(map(len, encoded)) + ENTRY_OVERHEAD * len(keys)
    return None


def _sums(
    keys: list[bytes], totals: Collection[int], floats: list[tuple[bytes, bytes]], plain: Pack
) -> tuple[list[bytes], list[bytes]]:
    try:
        sums = list(map(plain, totals))
    except UNPACKABLE:  # a part may pass 64 bits where the whole does not, so the reducer reads text too
        sums = [plain(str(total)) for total in totals]
    return [*keys, *map(_LEFT, floats)], [*sums, *map(_RIGHT, floats)]


def _choosing(is_better: Callable[[bytes, bytes], bool]) -> Combine:
    def combine(pairs: Pairs, plain: Pack, limit: int) -> Iterator[Batch]:
        best: dict[bytes, bytes] = {}
        size = 0
        for key, value in keyed(pairs):
            value = packed(key, value, plain)
            try:
                if key not in best or is_better(value, best[key]):
                    size += len(value) + (-len(best[key]) if key in best else len(key) + ENTRY_OVERHEAD)
                    best[key] = value
            except TypeError:  # pass both on: the reducer reports it, whatever the budget
                yield [key], [best[key]], len(best[key]) + ENTRY_OVERHEAD
                best[key] = value
            if size > limit:
                yield list(best), list(best.values()), size
                best, size = {}, 0
        yield list(best), list(best.values()), size

    return combine


def _is_less(one: bytes, other: bytes) -> bool:
    a, b = unpack(one), unpack(other)
    if a != a or b != b:
        raise TypeError("NaN has no order")
    return bool(a < b)


def _distinct(pairs: Pairs, plain: Pack, limit: int) -> Iterator[Batch]:
    """Values are encoded as keys are, so the reducer sorts bytes."""
    seen: dict[tuple[bytes, bytes], None] = {}
    size = 0
    for key, value in keyed(pairs):
        try:
            member = key, encode_key(value)
        except BadKey as error:
            raise BadPair(
                f"set takes only values that could be keys, and {show(value)} {error}", key, value
            ) from None
        if member not in seen:
            seen[member] = None
            size += len(key) + len(member[1]) + ENTRY_OVERHEAD
        if size > limit:
            yield list(map(_LEFT, seen)), list(map(_RIGHT, seen)), size
            seen, size = {}, 0
    yield list(map(_LEFT, seen)), list(map(_RIGHT, seen)), size


def _list(entries: Iterator[Entry]) -> bytes:
    items, count = bytearray(), 0
    for count, value in enumerate(map(_VALUE, entries), 1):  # noqa: B007
        items += value
    return bytes(msgpack.Packer(buf_size=16).pack_array_header(count) + items)


def _sum(entries: Iterator[Entry]) -> bytes:
    """Floats are added exactly and rounded once, so no order or grouping can change the sum."""
    whole, has_floats = 0, False

    def floats() -> Iterator[float]:
        nonlocal whole, has_floats
        for value in map(msgpack.unpackb, map(_VALUE, entries)):
            if type(value) is float:
                has_floats = True
                yield value
            else:
                whole += int(value)
        yield whole

    try:
        total = math.fsum(floats())
    except (OverflowError, ValueError):
        raise BadValue("is a sum that no float can hold") from None
    return pack(total if has_floats else whole)


def _extreme(choose: Callable[..., Any]) -> Reduce:
    def comparable(packed: bytes) -> Any:
        value = unpack(packed)
        if value != value:
            raise BadValue(f"cannot be chosen, because {show(value)} has no order")
        return value

    def extreme(entries: Iterator[Entry]) -> bytes:
        try:
            return choose(map(_VALUE, entries), key=comparable)  # type: ignore[no-any-return]
        except TypeError:
            raise BadValue("cannot be chosen, because its values are of kinds that do not compare") from None

    return extreme


def _merged(entries: Iterator[Entry]) -> bytes:
    """An origin starts with the number of its source tree."""
    return pack(merge_trees((int.from_bytes(origin[:2]), unpack(packed)) for _, origin, _, packed in entries))


def _set(entries: Iterator[Entry]) -> bytes:
    return pack([decode_key(member) for member in sorted(set(map(_VALUE, entries)))])


def _first(entries: Iterator[Entry]) -> bytes:
    return next(entries)[3]


def _last(entries: Iterator[Entry]) -> bytes:
    return deque(entries, maxlen=1)[0][3]


_keep_least = _choosing(lambda new, old: _is_less(new, old))
_keep_greatest = _choosing(lambda new, old: _is_less(old, new))
_keep_first, _keep_last = _choosing(lambda new, old: False), _choosing(lambda new, old: True)

REDUCERS = {
    each.name: each
    for each in (
        Reducer("unique", _first, keeps_record=True, is_unique=True),
        Reducer("list", _list, collects=True, keeps_order=True),
        Reducer("set", _set, _distinct, collects=True, always_combines=True),
        Reducer("sum", _sum, _subtotals, adds=True, always_combines=True, keeps_lone_value=True),
        Reducer("count", _sum, _adding(counting=True), always_combines=True, keeps_lone_value=True),
        Reducer("min", _extreme(min), _keep_least, compares=True, always_combines=True),
        Reducer("max", _extreme(max), _keep_greatest, compares=True, always_combines=True),
        Reducer("first", _first, _keep_first, takes=FIRST, keeps_record=True, keeps_lone_value=True),
        Reducer("last", _last, _keep_last, takes=LAST, keeps_record=True, keeps_lone_value=True),
        Reducer("merge", _merged, merges=True, keeps_record=True, keeps_lone_value=True),
        Reducer(
            "patch", _merged, merges=True, keeps_record=True, keeps_lone_value=True, is_unique_per_tree=True
        ),
    )
}
_FUNCTION = Reducer("a function", is_function=True)
_COMMAND = Reducer("a command", is_command=True)
GROUPS = Reducer("(groups)", judges=True)
REPEATS = Reducer("(repeats)", judges=True, keeps_lone_value=True)  # a group of one needs no judging
_ALL = {**REDUCERS, GROUPS.name: GROUPS, REPEATS.name: REPEATS}


def reducer_named(name: str | list[str]) -> Reducer:
    return _COMMAND if isinstance(name, list) else _ALL.get(name, _FUNCTION)
