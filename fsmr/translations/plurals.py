"""Which keys of a string table are plurals, and which of CLDR's forms each language has."""

import re
from collections.abc import Collection, Mapping
from fnmatch import translate
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from fsmr.config.model import Job

if TYPE_CHECKING:
    from babel.plural import PluralRule

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_SAMPLES = (*range(201), 1000, 1_000_000)  # among them is every form that a whole number can have


class Form(NamedTuple):
    plural: str  # its key, without the category
    category: str


def forms_by_key(job: Job, keys: Collection[str]) -> dict[str, Form]:
    """Each key that a plural could have in some language. `keys` are those of the first language.

    A game asks by name for one that no number chooses, as for "No coins" in KEY.zero, so that is no form.
    """
    plurals = _plurals(job, keys)
    chosen = {"one"}.union(*map(plural_forms, job.languages if plurals else ()))
    forms = {f"{plural}.{category}": Form(plural, category) for plural in plurals for category in CATEGORIES}
    return {key: form for key, form in forms.items() if form.category in chosen or key not in keys}


def _plurals(job: Job, keys: Collection[str]) -> set[str]:
    """Each KEY whose forms are KEY.one, KEY.other and so on."""
    patterns = job.params.get("plurals", ()) if job.mapper.is_builtin else ()
    matchers = [
        re.compile(translate(each)) for each in ([patterns] if isinstance(patterns, str) else patterns)
    ]
    stems = (key.removesuffix(".other") for key in keys if key.endswith(".other"))
    return {stem for stem in stems if f"{stem}.one" in keys or any(each.match(stem) for each in matchers)}


@cache
def plural_rule(language: str) -> "PluralRule":
    """English's, for a name that CLDR does not know."""
    from babel import Locale, localedata

    first, *rest = re.split(r"[-_@.]", language)
    names = [f"{first.lower()}_{each.upper()}" for each in rest] + [first.lower(), "en"]
    return Locale.parse(next(filter(localedata.exists, names))).plural_form


@cache
def plural_forms(language: str) -> Mapping[str, tuple[int, ...]]:
    """A language's categories in CLDR's order, each with whole numbers that choose it, if any do."""
    rule = plural_rule(language)
    return {
        category: tuple(number for number in _SAMPLES if rule(number) == category)
        for category in CATEGORIES
        if category == "other" or category in rule.tags
    }
