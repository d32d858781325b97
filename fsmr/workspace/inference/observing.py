"""Sums up rows as shapes, a batch at a time and a column at a time, in bounded memory."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from functools import lru_cache
from itertools import chain
from typing import Any

from fsmr.workspace.inference.forms import are_distinct
from fsmr.workspace.inference.naming import words_of
from fsmr.workspace.inference.shapes import Draft, DraftKind, Fields, MappingShape, Writing, make_map, ungroup
from fsmr.workspace.inference.targets import Keys

_PATH = re.compile(r"[^\W\d][\w -]*(?:[.:]\w[\w -]*){1,16}")
_NUMBER = re.compile(r"-?[0-9][0-9.,]*")
_SWAPPED = str.maketrans(".,", ",.")


def with_points(row: Any) -> Any:
    """A row of a sheet with `decimal: ","`, with the two marks swapped in its numbers."""
    if type(row) is dict:
        return {name: with_points(each) for name, each in row.items()}
    if type(row) is list:
        return list(map(with_points, row))
    return row.translate(_SWAPPED) if type(row) is str and _NUMBER.fullmatch(row) else row


def nested(row: Any, key_fields: Collection[str]) -> Any:
    if type(row) is list:
        return [nested(each, key_fields) for each in row]
    if type(row) is not dict:
        return row
    if paths := _paths(tuple(row), tuple(key_fields)):
        flat, row = row, {}
        for column, cell in flat.items():
            *outer, name = paths.get(column, [column])
            inner = row
            for step in outer:
                inner = inner.setdefault(step, {})
            inner[name] = cell
    return {name: _filled(each) for name, each in row.items()} if dict in map(type, row.values()) else row


@lru_cache(maxsize=64)
def _paths(columns: tuple[Any, ...], key_fields: tuple[str, ...]) -> dict[str, list[str]]:
    """A group stays flat if one of its columns is inside another, or is the key under another spelling."""
    names = [name for name in columns if type(name) is str]
    paths = {name: re.split("[.:]", name) if _PATH.fullmatch(name) else [name] for name in names}
    outer = {tuple(path[:length]) for path in paths.values() for length in range(1, len(path))}
    flat = {
        path[0]
        for name, path in paths.items()
        if tuple(path) in outer or (":" in name and name in key_fields)
    }
    return {name: path for name, path in paths.items() if len(path) > 1 and path[0] not in flat}


def _filled(value: Any) -> Any:
    """A group of blank cells is no value, and cells that are numbered in turn are a list."""
    if type(value) is not dict or not value:
        return value
    parts = {name: _filled(each) for name, each in value.items()}
    given = [each for each in parts.values() if each not in (None, "", [])]
    if any(list(parts) == [str(first + index) for index in range(len(parts))] for first in (0, 1)):
        return given
    return parts if given else None


MAX_SAMPLE = 256
MAX_SAMPLED_TEXT = 480  # no key is longer
MAX_FIELDS = 1000
MAX_VARIANTS = 100
MAX_PLACES = 200_000  # in a project; further ones are `any`
MAX_DEPTH = 60

_TAG_WORDS = ("type", "kind", "variant", "class", "op", "tag", "action", "effect")
_ID_FIELDS = ("id", "_id", "key")
_WORD = re.compile(r"[\w.-]+")
# Only the plainest spellings, so that nothing is lost: 007 and 1,5 stay text.
_INT = re.compile("0|-?[1-9][0-9]{0,18}")
_SPELLED = re.compile(
    rf"(?P<INT>{_INT.pattern})"
    r"|(?P<FLOAT>-?(?=[0-9.]{3,18}(?:[eE]|\Z))(?:0|[1-9][0-9]*)\.[0-9]+(?:[eE][-+][0-9]{1,2})?|-?[1-9][eE]-[0-9]{1,2})"
    r"|(?P<BOOL>(?ai:true|false|yes|no))"
    r"|(?P<JOINED>[\w.-]+(?:(?:;[\w.-]+)+|(?:\|[\w.-]+)+))"
)
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_KINDS: dict[type, DraftKind] = {bool: DraftKind.BOOL, bytes: DraftKind.BYTES}


class Observer:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._places = 0
        self.reads_aliases = False  # whether a type would direct the reading of the rows that are observed

    def observe(self, shape: Draft, values: Sequence[Any], writing: Writing, depth: int = 0) -> None:
        by_type: dict[type, Any] = defaultdict(list)
        if len(types := set(map(type, values))) == 1:
            by_type[types.pop()] = values
        else:
            for value in values:
                by_type[type(value)].append(value)
        shape.nulls += (nulls := len(by_type.pop(type(None), ())))
        shape.count += len(values) - nulls
        for kind, found in by_type.items():
            if kind is str:
                self._texts(shape, Counter(found), writing)
            elif kind is int:
                self._ints(shape, Counter(found))
            elif kind is float:
                shape.kinds.add(DraftKind.FLOAT if all(map(math.isfinite, found)) else DraftKind.UNKNOWN)
            elif kind not in (list, dict) or depth >= MAX_DEPTH or self._places >= MAX_PLACES:
                shape.kinds.add(_KINDS.get(kind, DraftKind.UNKNOWN))
            elif kind is list:
                shape.kinds.add(DraftKind.LIST)
                shape.items = shape.items or Draft()
                self.observe(shape.items, list(chain.from_iterable(found)), writing, depth + 1)
            else:
                shape.kinds.add(DraftKind.MAPPING)
                shape.mapping = shape.mapping or MappingShape(writing, _tag_of(found[0]), is_row=not depth)
                self._mappings(shape.mapping, found, depth + 1)

    def _ints(self, shape: Draft, counts: Counter[Any]) -> None:
        shape.kinds.add(DraftKind.INT)
        shape.low, shape.high = min(shape.low, min(counts)), max(shape.high, max(counts))
        self._sample(shape, counts)

    def _texts(self, shape: Draft, counts: Counter[Any], writing: Writing) -> None:
        if writing.is_converted and all(map(_INT.fullmatch, counts)):  # most columns, at a third of the cost
            self._ints(shape, Counter(dict(zip(map(int, counts), counts.values(), strict=True))))
            return
        ints: Counter[int] = Counter()
        parts: list[str] = []
        for text, count in list(counts.items()):
            kind = _kind_of(text, writing)
            if kind is None:
                shape.nulls, shape.count = shape.nulls + count, shape.count - count
            elif kind is DraftKind.INT:
                ints[int(text)] = count
            else:
                shape.kinds.add(kind)
                if kind is not DraftKind.JOINED:
                    shape.has_prose = shape.has_prose or not _WORD.fullmatch(text)
                    continue
                parts += re.split("[;|]", text) * count
            del counts[text]
        self._sample(shape, counts)
        if ints:
            self._ints(shape, ints)
        if parts:
            shape.items = shape.items or Draft()
            self.observe(shape.items, parts, writing)

    def _sample(self, shape: Draft, counts: Counter[Any]) -> None:
        sample = shape.sample
        for value in counts:
            if len(sample) >= MAX_SAMPLE:
                break
            if len(str(value)) <= MAX_SAMPLED_TEXT:
                sample.setdefault(value, 0)
        sampled = counts.keys() & {0, *sample}
        sample.update({value: counts[value] for value in sampled})
        others = counts.keys() - sampled
        if others:
            shape.is_sampled = True
            shape.not_keys_of |= self._keys.lacking(others, shape.not_keys_of)

    def _mappings(self, mapping: MappingShape, found: list[dict[Any, Any]], depth: int) -> None:
        mapping.widest = max(mapping.widest, max(map(len, found)))
        if not mapping.entries and _cannot_be_records(mapping, found):
            make_map(mapping)
        if mapping.entries:
            keys, values = mapping.entries
            self.observe(keys, list(chain.from_iterable(found)), Writing.PLAIN, depth)
            self.observe(values, list(chain.from_iterable(map(dict.values, found))), mapping.writing, depth)
            return
        if not self.reads_aliases or not all(map(are_distinct, set(map(tuple, found)))):
            mapping.keeps_spellings = True
        for tag, records in _grouped(mapping, found).items():
            group = mapping.groups.setdefault(tag, Fields())
            group.count += len(records)
            for name, count in Counter(chain.from_iterable(records)).items():
                group.present[name] += count
                if name not in group.shapes:
                    group.shapes[name] = Draft()
                    self._places += 1
                column = [each[name] for each in records if name in each]
                self.observe(group.shapes[name], column, mapping.writing, depth)


def _kind_of(text: str, writing: Writing) -> DraftKind | None:
    """None is a blank."""
    if _DATE.fullmatch(text):
        try:
            date.fromisoformat(text)
        except ValueError:
            return DraftKind.TEXT
        return DraftKind.DATE
    if writing is Writing.PLAIN:
        return DraftKind.TEXT
    spelled = _SPELLED.fullmatch(text)
    if writing is Writing.DERIVED:
        return DraftKind.UNKNOWN if spelled or not text else DraftKind.TEXT
    if not (text.strip() if writing.is_cells else text):
        return None
    kind = DraftKind[spelled.lastgroup] if spelled and spelled.lastgroup else DraftKind.TEXT
    return DraftKind.TEXT if kind is DraftKind.JOINED and writing is Writing.MARKUP else kind


def _tag_of(record: dict[Any, Any]) -> str | None:
    """The field that is named most like a union's tag."""
    ranked = [
        (len(words), _TAG_WORDS.index(words[-1]), name)
        for name, value in record.items()
        if type(name) is str and type(value) is str and (words := words_of(name)) and words[-1] in _TAG_WORDS
    ]
    return min(ranked)[-1] if ranked else None


def _grouped(mapping: MappingShape, records: list[dict[Any, Any]]) -> dict[str | None, list[dict[Any, Any]]]:
    if mapping.tag is not None:
        groups: dict[Any, list[dict[Any, Any]]] = defaultdict(list)
        for record in records:
            tag = record.get(mapping.tag)
            groups[tag if type(tag) is str and tag[:1].isalpha() and tag == tag.strip() else None].append(
                record
            )
        if None not in groups and len(groups.keys() | mapping.groups.keys()) <= MAX_VARIANTS:
            return groups
        ungroup(mapping)
    return {None: records}


def _cannot_be_records(mapping: MappingShape, found: list[dict[Any, Any]]) -> bool:
    """Whether these are maps, by what shows early enough to spare a shape for each key."""
    names = set(chain(mapping.names(), *found))
    if len(names) > MAX_FIELDS or set(map(type, names)) - {str}:
        return True
    if mapping.is_row:
        return False
    if len(names) > max(64, 8 * mapping.widest):
        return True
    first = next(filter(None, found), {})
    return bool(first) and all(
        type(value) is dict and name in map(value.get, _ID_FIELDS) for name, value in first.items()
    )
