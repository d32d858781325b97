"""Summaries of the values at each place in a table's rows. Any two can be joined into one."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

from fsmr.types.syntax import folded


class Writing(Enum):
    """How a job's rows came to be, which says what their text may stand for."""

    PLAIN = auto()  # text is text
    CELLS = auto()  # text may spell a number, a bool, a list or a blank
    COMMA_CELLS = auto()  # the same, with a decimal comma
    MARKUP = auto()  # the same but for lists, of which one item is written like a lone value
    DERIVED = auto()  # a plugin's, from cells or markup: such text may change once those have types

    @property
    def is_cells(self) -> bool:
        return self in (Writing.CELLS, Writing.COMMA_CELLS)

    @property
    def is_converted(self) -> bool:
        return self.is_cells or self is Writing.MARKUP


class DraftKind(Enum):
    BOOL = auto()
    INT = auto()
    FLOAT = auto()
    DATE = auto()
    TEXT = auto()
    BYTES = auto()
    JOINED = auto()  # a cell such as "1;2;3"
    LIST = auto()
    MAPPING = auto()
    UNKNOWN = auto()  # only `any` holds it


@dataclass(eq=False)
class Draft:
    kinds: set[DraftKind] = field(default_factory=set)
    count: int = 0  # of the values that are not null
    nulls: int = 0
    low: int = 2**64  # of the ints
    high: int = -(2**64)
    sample: Counter[int | str] = field(default_factory=Counter)  # the first distinct ints and texts
    is_sampled: bool = False  # there are others
    not_keys_of: set[str] = field(default_factory=set)  # the tables that lack one of those others
    has_prose: bool = False  # some text is more than one word
    is_key: bool = False  # it holds the row's own key, or a part of it
    is_whole_key: bool = False
    items: "Draft | None" = None
    _mapping: "MappingShape | None" = None

    @property
    def mapping(self) -> "MappingShape | None":
        return self._mapping and self._mapping.current

    @mapping.setter
    def mapping(self, mapping: "MappingShape | None") -> None:
        self._mapping = mapping


@dataclass(eq=False)
class Fields:
    """The mappings at one place that have the same tag, or all of them."""

    count: int = 0
    shapes: dict[str, Draft] = field(default_factory=dict)
    present: Counter[str] = field(default_factory=Counter)

    def spellings(self) -> list[list[str]]:
        """The names that each field goes by, the commonest first."""
        found: dict[str, list[str]] = {}
        for name in self.shapes:
            found.setdefault(folded(name), []).append(name)
        return [sorted(names, key=lambda name: -self.present[name]) for names in found.values()]


@dataclass(eq=False)
class MappingShape:
    """Either `groups` holds the mappings as records, or `entries` holds their keys and their values."""

    writing: Writing
    tag: str | None = None
    groups: dict[str | None, Fields] = field(default_factory=dict)  # by the tag's value
    entries: tuple[Draft, Draft] | None = None
    widest: int = 0
    is_row: bool = False
    # `Luk` and `LUK` cannot be one field if a record has both, or a plugin made it.
    keeps_spellings: bool = False
    joined_to: "MappingShape | None" = None

    @property
    def current(self) -> "MappingShape":
        found = self
        while found.joined_to:
            found = found.joined_to
        return found

    @property
    def count(self) -> int:
        return sum(group.count for group in self.groups.values())

    def fields(self) -> Iterator[tuple[str, Draft]]:
        """Each group's, so a name may come more than once."""
        return (each for group in self.groups.values() for each in group.shapes.items())

    def names(self) -> dict[str, None]:
        return dict.fromkeys(name for name, _ in self.fields())


class _Joining:
    """Mappings wait in a queue, since joining a record to its own child makes a cycle."""

    def __init__(self) -> None:
        self.waiting: list[tuple[MappingShape, MappingShape]] = []

    def finish(self) -> None:
        while self.waiting:
            one, other = (each.current for each in self.waiting.pop())
            if one is not other:
                self._mappings(one, other)

    def shapes(self, into: Draft, other: Draft) -> None:
        if into is other:
            return
        into.kinds |= other.kinds
        into.count += other.count
        into.nulls += other.nulls
        into.low, into.high = min(into.low, other.low), max(into.high, other.high)
        into.sample.update(other.sample)
        into.not_keys_of |= other.not_keys_of
        into.is_sampled |= other.is_sampled
        into.has_prose |= other.has_prose
        into.is_key |= other.is_key
        into.is_whole_key |= other.is_whole_key
        if other.items:
            into.items = into.items or Draft()
            self.shapes(into.items, other.items)
        if into.mapping and other.mapping:
            self.waiting.append((into.mapping, other.mapping))
        into.mapping = into.mapping or other.mapping

    def group(self, mapping: MappingShape, tag: str | None, other: Fields) -> None:
        into = mapping.groups.setdefault(tag, Fields())
        into.count += other.count
        into.present.update(other.present)
        for name, shape in other.shapes.items():
            self.shapes(into.shapes.setdefault(name, shape), shape)

    def ungroup(self, mapping: MappingShape) -> None:
        groups, mapping.groups, mapping.tag = mapping.groups, {}, None
        for group in groups.values():
            self.group(mapping, None, group)

    def as_map(self, mapping: MappingShape) -> tuple[Draft, Draft]:
        keys, values = mapping.entries = mapping.entries or (Draft(), Draft())
        for group in mapping.groups.values():
            for name, shape in group.shapes.items():
                count = group.present[name]
                self.shapes(keys, Draft({DraftKind.TEXT}, count, sample=Counter({name: count})))
                self.shapes(values, shape)
        mapping.groups, mapping.tag = {}, None
        return keys, values

    def _mappings(self, into: MappingShape, other: MappingShape) -> None:
        other.joined_to = into
        into.widest, into.is_row = max(into.widest, other.widest), into.is_row or other.is_row
        into.keeps_spellings |= other.keeps_spellings
        if into.entries or other.entries:
            for pair in zip(self.as_map(into), self.as_map(other), strict=True):
                self.shapes(*pair)
            return
        if into.tag != other.tag:
            self.ungroup(into)
            self.ungroup(other)
        for tag, group in other.groups.items():
            self.group(into, tag, group)


def join(into: Draft, other: Draft) -> None:
    (joining := _Joining()).shapes(into, other)
    joining.finish()


def join_mappings(into: MappingShape, other: MappingShape) -> None:
    (joining := _Joining()).waiting.append((into, other))
    joining.finish()


def ungroup(mapping: MappingShape) -> None:
    """Makes the tag an ordinary field."""
    (joining := _Joining()).ungroup(mapping)
    joining.finish()


def make_map(mapping: MappingShape) -> None:
    (joining := _Joining()).as_map(mapping)
    joining.finish()
