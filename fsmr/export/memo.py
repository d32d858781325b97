"""Remembers, beside the store, what each export was last made from, so that it is not made again in vain."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from fsmr import codegen
from fsmr.config.model import CODE_LANGUAGES, EXPORT_FORMATS, Config, Export, receipt_of, stored_config
from fsmr.export.destination import Destination, Digests
from fsmr.sources.installed import added_digest, engine_digest
from fsmr.state import idle_note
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


def add_to_idle_note(config: Config, request: idle_note.Request, names: Iterable[str], notice: str) -> None:
    """For a caller that has just written these exports, and still holds the lock."""
    with suppress(OSError):
        if note := idle_note.read(request):
            memos = Memos(config)
            note.export_names, note.export_notice = list(config.exports), notice
            for name in names:
                if found := _for_idle_note(config, config.exports[name], memos):
                    note.exports[name] = found
            note.save(config.output)


def _for_idle_note(config: Config, export: Export, memos: Memos) -> idle_note.Export | None:
    """None for a finalizer, which always runs, and for a package's code, which the note does not follow."""
    is_built_in = export.format in EXPORT_FORMATS.built_in and {*export.code} <= {*CODE_LANGUAGES.built_in}
    if not is_built_in or not memos.keys() >= {*export.paths}:
        return None
    written = [(Destination(path), memos[path].files) for path in export.paths]
    files = [*map(receipt_of, export.paths), *(at.path_of(name) for at, own in written for name in own)]
    folders = [*export.paths, *(at.scratch for at, _ in written)]
    paths, files, folders = (list(map(config.root.relative, each)) for each in (export.paths, files, folders))
    digest = idle_note.digest_of_files(config.root, files, folders)
    # Last, so that the digest is known to be of what was written.
    return (paths, files, folders, digest) if all(at.holds(own) for at, own in written) else None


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
