"""Checks that the files which a row names as assets exist."""

import os
from functools import cache

from fsmr.core.suggest import Choices, Suggestion, did_you_mean
from fsmr.core.wording import dotted, show
from fsmr.sources import disk
from fsmr.sources.dependencies import Kind
from fsmr.types.model import AssetIn, Wanted
from fsmr.worker.checks import Context
from fsmr.worker.plugin.inputs import Row


class Assets:
    """Looks files up in their folders' listings, which have the exact letter case on every system."""

    def __init__(self, context: Context) -> None:
        system = context.system
        assert system
        self._find = system.visit(system.tables[context.job.tables[0]].value, Wanted.ASSETS)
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
