"""The checks that a type asks for beyond a row's own values: assets and translations."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import takewhile

from fsmr.core.keys import encode_key
from fsmr.core.suggest import Choices, Suggestion, did_you_mean
from fsmr.core.wording import dotted, show
from fsmr.sources import disk
from fsmr.sources.dependencies import Kind
from fsmr.tasks import Absence
from fsmr.types.model import AssetIn, TableType, TypeSystem, Wanted
from fsmr.worker.checks import Context
from fsmr.worker.plugin.inputs import Row

_TOKEN = re.compile(r"\{+\s*([^{}\s,:!]*)|\}+")


def _types(context: Context) -> tuple[TypeSystem, TableType]:
    assert context.system
    return context.system, context.system.tables[context.job.tables[0]]


class Assets:
    """Looks files up in their folders' listings, which have the exact letter case on every system."""

    def __init__(self, context: Context) -> None:
        system, table = _types(context)
        self._find = system.visit(table.value, Wanted.ASSETS)
        self._roots, self._depend = context.config.assets, context.depend
        self._listing, self._names = cache(self._list), cache(self._list_names)

    def __call__(self, row: Row) -> None:
        for path, field, type, value, _ in self._find(row.value):
            assert isinstance(type, AssetIn)
            if isinstance(value, str) and (fault := self._fault(type.root, value)):
                message = f"{dotted(path) or 'the value'} is {show(value)}, which {fault[0]}"
                attribution = row._attribution(message, path, fault[1])._replace(row=show(row.key))
                (row._warnings if field and field.is_warning else row._errors).append(attribution)

    def _fault(self, root: str, path: str) -> tuple[str, str | None] | None:
        folder, names = self._roots[root], path.split("/")
        if "\\" in path or not {"", ".", ".."}.isdisjoint(names):
            return f"is not a plain path inside the assets {show(root)}", "Write it as icons/axe.png, with /."
        for depth, name in enumerate(names, 1):
            listing, wants_folder = self._listing(folder), depth < len(names)
            if listing.get(name) is not wants_folder:
                alike = self._names(folder, wants_folder)
                cased = [each for each in alike.near(name) if each.casefold() == name.casefold()]
                hint = (
                    Suggestion(name, cased[0], f"Letter case counts: the name is {show(cased[0])}.")
                    if cased
                    else did_you_mean(name, alike)
                )
                return f"is not a file of the assets {show(root)}", hint
            folder = os.path.join(folder, name)
        return None

    def _list_names(self, folder: str, of_folders: bool) -> Choices:
        return Choices(name for name, is_folder in self._listing(folder).items() if is_folder is of_folders)

    def _list(self, folder: str) -> dict[str, bool]:
        """Each name, and whether it is a folder. A worker is replaced when one of these changes."""
        self._depend(Kind.LISTING + folder)
        try:
            entries = disk.entries(folder)
            found = {each.name: each.is_dir() for each in entries if each.is_dir() or each.is_file()}
        except OSError:
            found = {}
        return dict(sorted(found.items()))


def translations(context: Context) -> Callable[[Row], None]:
    """Checks that a translation has a text in the first language, and the {placeholders} of that text."""
    return partial(_check_translation, languages=context.job.languages)


def _check_translation(row: Row, languages: Sequence[str]) -> None:
    assert isinstance(row.key, tuple)
    (language, key), first = row.key, languages[0]
    if language == first or not isinstance(row.value, str):
        return
    original = row.lookup(row.table, (first, key), None)
    if original is None:
        # Of the languages that have the key, only the first reports it.
        earlier = takewhile(lambda each: each != language, languages[1:])
        if all(row.lookup(row.table, (each, key), None) is None for each in earlier):
            message = f"{show(key)} has a text in {show(language)}, but none in {show(first)}"
            hint = f"Give it one in {show(first)}, the first language, or remove the key."
            absence = Absence([row.table], encode_key((first, key)))
            row._errors.append(row._attribution(message, (), hint)._replace(absence=absence))
    elif isinstance(original, str):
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
