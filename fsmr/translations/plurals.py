"""Which keys of a string table are plurals, and which of CLDR's forms each language has."""

import re
from collections.abc import Collection, Mapping
from fnmatch import translate
from functools import cache
from typing import TYPE_CHECKING

from fsmr.config.model import Job
from fsmr.core.diagnostics import Diagnostic, Failure

if TYPE_CHECKING:
    from babel.plural import PluralRule

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_SAMPLES = (*range(201), 1000, 1_000_000)  # among them is every form that a whole number can have


def plural_keys(job: Job, keys: Collection[str]) -> set[str]:
    """Each KEY whose forms are KEY.one, KEY.other and so on. `keys` are those of the first language."""
    patterns = job.params.get("plurals", ()) if job.mapper.is_builtin else ()
    matchers = [
        re.compile(translate(each)) for each in ([patterns] if isinstance(patterns, str) else patterns)
    ]
    stems = (key.removesuffix(".other") for key in keys if key.endswith(".other"))
    return {stem for stem in stems if f"{stem}.one" in keys or any(each.match(stem) for each in matchers)}


@cache
def plural_rule(language: str) -> "PluralRule":
    """English's, for a name that CLDR does not know. Raises Failure if Babel is not installed."""
    try:
        from babel import Locale, localedata
    except ImportError:
        hint = 'Install it with: pip install "fsmr[translations]"'
        raise Failure(Diagnostic("plurals need Babel, which has each language's rules", hint=hint)) from None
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
