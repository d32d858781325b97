"""Finds the table that a field refers to. Holding its keys is not enough: small numbers always do."""

from collections.abc import Collection
from typing import NamedTuple

from fsmr.workspace.inference.naming import singular, words_of
from fsmr.workspace.inference.shapes import Draft, DraftKind

_ID_WORDS = ("id", "key", "ref")
_LINK_WORDS = frozenset(("parent", "next", "previous", "prev", "child", "extends"))
_ROLE_WORDS = _LINK_WORDS | {"from", "to", "source", "target", "required", "default", "reward", "start"}
_LABEL_WORDS = ("name", "title", "label", "identifier")
_SMALL = 1000  # below it, ints are counts and levels as often as ids
_COINCIDENCE = 1e-4


class Target(NamedTuple):
    """A table whose keys have one part."""

    keys: frozenset[int | str]  # as the type would make them
    has_int_keys: bool
    highest: int


class Keys:
    """The tables that a draft may refer to. Of two that fit equally well, the smaller is chosen."""

    def __init__(self) -> None:
        self.targets: dict[str, Target] = {}

    def lacking(self, values: Collection[int | str], known: Collection[str] = ()) -> set[str]:
        """The tables, apart from those `known`, that lack one of the values."""
        holding = {
            name for name, each in self.targets.items() if name in known or each.keys.issuperset(values)
        }
        return self.targets.keys() - holding

    def has(self, table: str, value: int | str) -> bool:
        return value in self.targets[table].keys

    def holding(self, shape: Draft) -> list[str]:
        """The tables of which every value is a key, but for 0, which often stands for none."""
        values = [value for value in shape.sample if value != 0]
        if not values or shape.kinds not in ({DraftKind.INT}, {DraftKind.TEXT}):
            return []
        return [
            name
            for name, target in self.targets.items()
            if target.has_int_keys == (DraftKind.INT in shape.kinds)
            and name not in shape.not_keys_of
            and target.keys.issuperset(values)
        ]

    def referred_to(self, shape: Draft, name: str, owner: str, table: str) -> str | None:
        """The table that the field `name`, of a type called `owner` in the rows of `table`, refers to."""
        words = _nouns(name)
        is_id = bool(words) and words[-1] in _ID_WORDS
        words = words[:-1] if is_id else words
        if not words and not shape.is_key:
            words = _nouns(owner)  # as in monsters: [{id: 3}]
        scores = {}
        for each in self.holding(shape):
            if not (shape.is_whole_key and each == table):
                by_name = self._name_score(shape, words, is_id, each)
                if each == table and not by_name and words and words[-1] in _LINK_WORDS:
                    by_name = 1
                scores[each] = by_name * 2 + self._is_distinctive(shape, words, each)
        best = max(scores, key=lambda each: (scores[each], -len(self.targets[each].keys)), default=None)
        return best if best and scores[best] else None

    def _name_score(self, shape: Draft, words: list[str], is_id: bool, table: str) -> int:
        wanted, target = _nouns(table), self.targets[table]
        if words == wanted:
            return 3
        if not words or words[-1:] != wanted[-1:]:
            return 0
        if not target.has_int_keys or (shape.high >= _SMALL and self._is_distinctive(shape, words, table)):
            return 2 if words[-len(wanted) :] == wanted else 1
        # local_language_id is a language, but contest_type_id is no type: it uses few of the table's keys.
        if words == wanted[-len(words) :]:
            return 2 * is_id
        is_broad = len(shape.sample) >= min(30, len(target.keys) / 2)
        if _ROLE_WORDS & set(words) or (is_id and is_broad):
            return 2 if words[-len(wanted) :] == wanted else 1
        return 0

    def _is_distinctive(self, shape: Draft, words: list[str], table: str) -> bool:
        """Whether the values would hardly be keys by chance."""
        target, values = self.targets[table], [value for value in shape.sample if value != 0]
        if shape.is_whole_key or (words and words[-1] in _LABEL_WORDS):
            return False
        if not target.has_int_keys:
            return len(values) >= 3
        numbers = [value for value in values if type(value) is int]
        if min(numbers) < _SMALL or all(number % 10 == 0 for number in numbers):
            return False
        return min(1.0, 2 * len(target.keys) / target.highest) ** len(numbers) < _COINCIDENCE


def _nouns(name: str) -> list[str]:
    return [singular(word) for word in words_of(name) if not word.isdigit()]
