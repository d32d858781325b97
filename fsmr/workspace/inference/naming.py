"""The English in names, and the names of a draft's types, which come from the fields that hold them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from fsmr.types.syntax import GENERICS, SCALARS, folded

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+(?:[a-z](?![a-z]))?|[^\W\d_A-Za-z]+")
_HEX_ID = re.compile(r"(?=\D*\d\D*\d)[0-9a-fA-F-]{8,}")
_UNCHANGED = ("species", "series", "news", "alias", "canvas", "atlas", "bias", "chaos", "lens", "gas")
_IRREGULAR = {
    "children": "child",
    "people": "person",
    "indices": "index",
    "vertices": "vertex",
    "heroes": "hero",
    "zombies": "zombie",
    "movies": "movie",
    "cookies": "cookie",
    "caches": "cache",
    "axes": "axe",
    "leaves": "leaf",
    "knives": "knife",
    "menus": "menu",
}


def words_of(name: str) -> list[str]:
    """ "solarSystemID" is solar, system and id."""
    return [word.lower() for word in _WORD.findall(name.replace("IDs", "Ids"))]


def is_generated(name: str) -> bool:
    """Whether it looks like a GUID, a hash or a random id rather than words."""
    if _HEX_ID.fullmatch(name):
        return True
    return len(name) >= 12 and name.isalnum() and name.isascii() and len(words_of(name)) * 3 > len(name)


def singular(word: str) -> str:
    if word in _IRREGULAR or word in _UNCHANGED or len(word) < 3:
        return _IRREGULAR.get(word, word)
    if word.endswith(("theses", "lyses", "oases")):
        return f"{word[:-2]}is"
    if word.endswith("ies") and len(word) > 4:
        return f"{word[:-3]}y"
    if word.endswith(("sses", "shes", "ches", "xes", "nuses", "tuses", "iases")):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is")) else word.removesuffix("s")


def one_of(name: str) -> str:
    """What to call one item of a list or a table, in words with _ between them."""
    words = words_of(name)
    last = max((index for index, word in enumerate(words) if not word.isdigit()), default=None)
    return "_".join(singular(word) if index == last else word for index, word in enumerate(words))


def capitalized(name: str) -> str:
    """As a type's name."""
    joined = "".join(word.capitalize() for word in words_of(name))
    return joined if joined.isidentifier() else f"Type{joined}" if f"_{joined}".isidentifier() else "Type"


# These say little by themselves, or are words of the languages that code is generated in.
_VAGUE = {
    *("Type", "Kind", "Class", "Value", "Data", "Entry", "Mode", "Info"),
    *("Part", "Object", "String", "None", "True", "False", "Default", "System", "Tables"),
}


@dataclass(eq=False)
class Drafted:
    """A declaration whose name is still to be chosen."""

    word: str  # the field, variant or table that it is first met as
    owner: "Drafted | None"
    body: dict[str, Any] = field(default_factory=dict)
    is_variant: bool = False
    uses: Counter[str] = field(default_factory=Counter)  # the fields that hold it
    name: str = ""

    @property
    def short(self) -> str:
        if self.owner is None or self.is_variant:
            return capitalized(self.word)
        # What str, dex and con hold in Abilities is an Ability.
        siblings, one = self.owner.body.get("fields", {}), capitalized(one_of(self.owner.short))
        if one != self.owner.short and len(self.uses.keys() & siblings) > max(2, len(siblings) / 2):
            return one
        return capitalized(self.uses.most_common(1)[0][0])


def choose_names(drafts: Sequence[Drafted], taken: Iterable[str]) -> None:
    """Owners come before what they hold. A name that several want goes to the one used most, if any is."""
    used = {folded(name) for name in (*taken, *SCALARS, *GENERICS)}
    rivals: dict[str, list[int]] = {}
    for draft in drafts:
        if not draft.is_variant:
            rivals.setdefault(draft.short, []).append(draft.uses.total())
    for draft in sorted(drafts, key=lambda each: each.owner is not None):
        others = rivals.get(draft.short, [])
        is_first = len(others) == 1 or sum(each >= draft.uses.total() for each in others) == 1
        draft.name = next(name for name in _choices(draft, is_first) if folded(name) not in used)
        used.add(folded(draft.name))


def _choices(draft: Drafted, is_first: bool) -> Iterator[str]:
    own, owner = draft.short, draft.owner
    if owner is None:
        if own not in _VAGUE:
            yield own
        yield (longest := f"{own}Row")
    elif draft.is_variant:
        yield own + owner.short
        yield (longest := own + owner.name)
    else:
        if is_first and own not in _VAGUE:
            yield own
        if owner.short not in _VAGUE and not own.startswith(owner.short):
            yield owner.short + own
        yield (longest := owner.name + own)
    yield from (f"{longest}{number}" for number in count(2))
