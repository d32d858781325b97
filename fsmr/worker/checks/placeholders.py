"""Checks that a translation has the {placeholders} of the text in the first language."""

import re

from fsmr.wording import show
from fsmr.worker.plugin.inputs import Row

_TOKEN = re.compile(r"\{+\s*([^{}\s,:!]*)|\}+")


def check_placeholders(row: Row, first: str) -> None:
    assert isinstance(row.key, tuple)
    language, key = row.key
    original = None if language == first else row.lookup(row.table, (first, key), None)
    if isinstance(original, str) and isinstance(row.value, str):
        wanted, found = placeholders(original), placeholders(row.value)
        faults = [f"lacks {{{name}}}" for name in sorted(wanted - found)]
        faults += [f"has {{{name}}}" for name in sorted(found - wanted)]
        if faults:
            message = f"the {show(language)} text of {show(key)} {' and '.join(faults)}"
            row._fail(message, (), f"In {show(first)} it is {show(original)}.")


def placeholders(text: str) -> set[str]:
    """Only the outermost count, so the wording inside {n, plural, one {...} other {...}} is free."""
    names, depth = set(), 0
    for token in _TOKEN.finditer(text):
        if token[1] is not None and not depth:
            names.add(token[1])
        depth = max(0, depth + token[0].count("{") - token[0].count("}"))
    return names
