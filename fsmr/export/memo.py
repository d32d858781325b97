"""Remembers, beside the store, what each export was last made from, so that it is not made again in vain."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from fsmr import codegen
from fsmr.config.model import CODE_LANGUAGES, EXPORT_FORMATS, Config, Export, stored_config
from fsmr.export.destination import Digests
from fsmr.sources.installed import added_digest, engine_digest
from fsmr.store.environment import BOOKKEEPING


class Memo(NamedTuple):
    recipe: str  # a digest of all but rows that decides an export's bytes
    tables: dict[str, int]  # the checksum of each table that decides them
    files: Digests


class Memos(dict[str, Memo]):
    """By the path that was written."""

    def __init__(self, config: Config) -> None:
        self._root = root = config.root
        self._file = os.path.join(config.output, BOOKKEEPING, "exports.json")
        with suppress(OSError, ValueError, TypeError, AttributeError), open(self._file, "rb") as file:
            self.update({root.absolute(path): Memo(*memo) for path, memo in json.load(file).items()})

    def save(self) -> None:
        # An old or broken memo only costs time: the files' digests are compared before it is trusted.
        with suppress(OSError), open(self._file, "w", encoding="ascii") as file:
            json.dump({self._root.relative(path): memo for path, memo in self.items()}, file)


def recipe_of(config: Config, export: Export) -> str:
    """Raises BadPackage."""
    stored = stored_config(config)
    code = [engine_digest().hex(), _templates() if export.code else ""]
    code += [added_digest(CODE_LANGUAGES, language).hex() for language in export.code]
    code += [added_digest(EXPORT_FORMATS, export.format).hex()] if export.format else []
    parts = (stored.exports[export.name], list(stored.jobs.values()), config.types.declarations, code)
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@cache
def _templates() -> str:
    """Of the files from which code is generated. The engine's digest has only those in Python."""
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(os.path.dirname(codegen.__file__)):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            with open(os.path.join(folder, name), "rb", buffering=0) as file:
                digest.update(file.read())
    return digest.hexdigest()
