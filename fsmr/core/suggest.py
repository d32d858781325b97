"""Finds the name that a mistyped one was meant to be."""

from bisect import bisect
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Self

_NEIGHBOURS = 50
_ORDERS: tuple[Callable[[str], str], ...] = (str.lower, lambda name: name.lower()[::-1])


class Choices(tuple[str, ...]):
    """Choices that may be many, and be searched often. A search costs the same however many there are."""

    def near(self, word: str) -> list[str]:
        """A slip leaves a word's start or its end as it was, so in one order what was meant lies near it."""
        if len(self) <= 4 * _NEIGHBOURS:
            return list(self)
        near = []
        for order, names in zip(_ORDERS, self._sorted, strict=True):
            middle = bisect(names, order(word), key=order)
            near += names[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]
        return near

    @cached_property
    def _sorted(self) -> list[list[str]]:
        return [sorted(self, key=order) for order in _ORDERS]


class Suggestion(str):
    """A hint that also knows what is to replace what, so that an editor can offer the change."""

    word: str
    meant: str

    def __new__(cls, word: str, meant: str, text: str | None = None) -> Self:
        hint = super().__new__(cls, text or f'Did you mean "{meant}"?')
        hint.word, hint.meant = word, meant
        return hint

    def __getnewargs__(self) -> tuple[str, str, str]:  # type: ignore[override]
        return self.word, self.meant, str(self)


def followed_by(hint: str | None, more: str) -> str:
    text = f"{hint or ''} {more}".lstrip()
    return Suggestion(hint.word, hint.meant, text) if isinstance(hint, Suggestion) else text


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the nearest choice, or None when none is near."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    near = choices.near(word) if isinstance(choices, Choices) else list(choices)
    match = process.extractOne(
        word, near, scorer=OSA.normalized_similarity, processor=str.lower, score_cutoff=0.6
    )
    return Suggestion(word, match[0]) if match else None
