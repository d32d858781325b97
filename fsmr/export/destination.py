"""Puts a finished export in its place, replacing only files that fsmr wrote.

A receipt beside the export lists the digests of its files. It is kept there and not in the store,
so that it outlives a deleted store and travels with an export that is checked in. Other files
in the export's folder stay there, and those that would do harm are refused.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import Self

from fsmr.config.model import Config, Export, receipt_of
from fsmr.core.paths import is_inside
from fsmr.core.wording import show
from fsmr.platform.renames import CAN_EXCHANGE, exchange, link_or_copy, move, replace
from fsmr.platform.windows.file_calls import remove_folder, rename_over
from fsmr.sources.routes import Router
from fsmr.state.journal import Replacement, digest_of
from fsmr.store.environment import DATA_FILE, EXPORT_SEAL, LOCK_FILE

# Files are named by their path from the export's parent folder, with `/`.
Digests = dict[str, str]


class InTheWay(Exception):
    """The message completes "it would ... "."""


class Destination:
    """Write the export at `staged`, then call `plan`, `prepare`, `publish` and `settle`."""

    def __init__(self, path: str) -> None:
        self._parent, self._name = os.path.split(os.path.realpath(path))
        self._receipt = receipt_of(path)
        # Beside the export, because a rename cannot cross file systems.
        self.scratch = f"{self._receipt}-tmp"
        self._new = os.path.join(self.scratch, "new")
        # A new name each time: on Windows, a replaced file stays for as long as a game has it mapped.
        self._old = os.path.join(self.scratch, f"old-{os.urandom(4).hex()}")
        self.staged = os.path.join(self._new, self._name)
        self._draft = os.path.join(self.scratch, "receipt")
        self._outgoing: Digests = {}
        self.incoming: Digests = {}

    def __enter__(self) -> Self:
        remove_folder(self.scratch)  # left by a killed export
        os.makedirs(self._new)
        return self

    def __exit__(self, *_: object) -> None:
        remove_folder(self.scratch)

    def holds(self, files: Digests) -> bool:
        """Whether these files are in place, unchanged, and all that the receipt lists."""
        try:
            is_listed = self._read_receipt() == sorted(files.items()) and not os.path.exists(self.scratch)
            return is_listed and all(_digest(self._parent, name) == digest for name, digest in files.items())
        except OSError:
            return False

    def content_of(self, files: Digests) -> bytes | None:
        """The bytes of an export that is one file, if they have that digest."""
        with open(self.path_of(self._name), "rb") as file:
            content = file.read()
        return content if files == {self._name: hashlib.sha256(content).hexdigest()} else None

    def others(self, ours: Digests) -> list[str]:
        """The paths of the files that are there beside these."""
        return [self.path_of(name) for name in sorted(_files(self._parent, self._name)) if name not in ours]

    def path_of(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._parent, name))

    def reuse(self, file: str) -> None:
        """Stage a file of the folder as it is."""
        link_or_copy(os.path.join(self._parent, self._name, file), os.path.join(self.staged, file))

    def plan(self) -> list[str]:
        """Find what goes and what comes, and return the paths of other people's files, which stay.

        Raises InTheWay if someone's work would be lost.
        """
        self.incoming = {name: _digest(self._new, name) for name in _files(self._new, self._name)}
        present, written = set(_files(self._parent, self._name)), self._read_receipt()
        if present >= self.incoming.keys():
            written += self.incoming.items()  # nothing is lost if a file has the very same bytes
        # A seal vouches for its folder even when the data is damaged: exporting again is the remedy.
        sealed = {f"{self._name}/{file}" for file in (DATA_FILE, LOCK_FILE, EXPORT_SEAL)}
        sealed = sealed if f"{self._name}/{EXPORT_SEAL}" in present else set()
        known = set(written)
        for name in sorted(present & (sealed | {name for name, _ in known})):
            self._outgoing[name] = digest = _digest(self._parent, name)
            is_ours = name in sealed or (name, digest) in known
            if not is_ours and (name, _digest_with_lf(self._parent, name)) not in known:
                raise InTheWay(f"replace {name}, which has changed or was not written by fsmr")
        # Windows and macOS ignore case. The export's own name is in the way of a file and a folder alike.
        needed = {name.casefold() for name in (self._name, *self.incoming)}
        others = sorted(present - self._outgoing.keys())
        for name in others:
            if name.casefold() in needed or self._name in self.incoming:
                raise InTheWay(f"replace {name}, which fsmr did not write")
        return list(map(self.path_of, others))

    @property
    def differs(self) -> bool:
        """Whether the plan changes any file."""
        return self._outgoing != self.incoming

    def prepare(self) -> list[Replacement]:
        """Do all that must precede the first rename, and return what there is to do, for the journal."""
        if not self.differs:
            return []
        for name in self.incoming:  # a finalizer may leave a file read-only
            with suppress(PermissionError), open(os.path.join(self._new, name), "r+b") as file:
                os.fsync(file.fileno())
        # If the process dies from here on, the receipt covers what is there, even without the journal.
        self._draft_receipt([*self._outgoing.items(), *self.incoming.items()])
        rename_over(self._draft, self._receipt)
        self._draft_receipt(list(self.incoming.items()))
        files = [
            Replacement(
                self.path_of(name),
                os.path.join(self._new, *name.split("/")),
                self.scratch,
                self._outgoing.get(name),
                self.incoming.get(name),
            )
            for name in self._changed()
        ]
        return [
            *files,
            Replacement(
                self._receipt, self._draft, self.scratch, digest_of(self._receipt), digest_of(self._draft)
            ),
        ]

    def _changed(self) -> list[str]:
        names = sorted({*self._outgoing, *self.incoming})
        return [name for name in names if self._outgoing.get(name) != self.incoming.get(name)]

    def publish(self, undo: ExitStack) -> None:
        """Rename the files into place. Unwinding `undo` brings the old ones back."""
        if not (changed := self._changed()):
            return  # untouched files wake no importer or uploader
        path = os.path.join(self._parent, self._name)
        if not os.path.lexists(path):
            move(self.staged, path, undo)
        elif os.path.isdir(path) != os.path.isdir(self.staged):
            self._swap([self._name], [self._name], undo)
        elif len(changed) == 1:
            self._change(changed, self._parent, undo)
        elif CAN_EXCHANGE:
            self._change_folder(changed, undo)
        else:  # nor can Windows rename a folder that a program is looking at
            self._swap_files(changed, undo)

    def _change_folder(self, changed: list[str], undo: ExitStack) -> None:
        """Change several files as one. A twin with the new ones stands in while the folder is changed aside.

        So the folder itself lives on, for whoever watches it or has other files in it.
        """
        aside = os.path.join(self.scratch, "aside")
        path, twin = os.path.join(self._parent, self._name), os.path.join(aside, self._name)
        shutil.copytree(path, twin, symlinks=True, copy_function=link_or_copy)
        for name in self._outgoing.keys() & changed:
            os.remove(os.path.join(aside, name))
        for name in self.incoming.keys() & changed:
            os.makedirs(os.path.dirname(copy := os.path.join(aside, name)), exist_ok=True)
            link_or_copy(os.path.join(self._new, name), copy)
        if exchange(twin, path, undo):
            self._change(changed, aside, undo)
            if not exchange(twin, path, undo):
                raise OSError("its folder cannot be renamed")
        elif set(changed) >= set(_files(self._parent, self._name)) | self.incoming.keys():
            self._swap([self._name], [self._name], undo)
        else:
            self._swap_files(changed, undo)

    def _swap_files(self, changed: list[str], undo: ExitStack) -> None:
        going = [name for name in changed if name in self._outgoing]
        self._swap(going, [name for name in changed if name in self.incoming], undo)

    def _change(self, names: list[str], parent: str, undo: ExitStack) -> None:
        # Removals come first: a name may differ from a new one only in case.
        for name in sorted(names, key=self.incoming.__contains__):
            new, present, old = (os.path.join(folder, name) for folder in (self._new, parent, self._old))
            if name not in self.incoming:
                move(present, old, undo)
            elif name in self._outgoing:
                replace(new, present, old, undo)
            else:
                move(new, present, undo)

    def _swap(self, going: list[str], coming: list[str], undo: ExitStack) -> None:
        """All out and then all in, so that two builds are never mixed."""
        for name in going:
            move(os.path.join(self._parent, name), os.path.join(self._old, name), undo)
        for name in coming:
            move(os.path.join(self._new, name), os.path.join(self._parent, name), undo)

    def settle(self) -> None:
        """Forget the files that have been replaced."""
        with suppress(OSError):  # the longer receipt is still true, and the export is in place
            self._draft_receipt(list(self.incoming.items()))
            rename_over(self._draft, self._receipt)

    def _read_receipt(self) -> list[tuple[str, str]]:
        try:
            with open(self._receipt, "rb") as file:
                return [(str(name), str(digest)) for name, digest in json.load(file)]
        except (FileNotFoundError, ValueError, TypeError):
            return []  # vouches for nothing, so nothing is replaced

    def _draft_receipt(self, files: list[tuple[str, str]]) -> None:
        with open(self._draft, "w", encoding="ascii", newline="") as file:
            file.write(json.dumps(sorted(files)) + "\n")


def _files(parent: str, name: str) -> Iterator[str]:
    """The file of this name, or all files in the folder. Links are not followed."""
    path = os.path.join(parent, name)
    if os.path.isdir(path) and not os.path.islink(path):
        for child in os.listdir(path):
            yield from _files(parent, f"{name}/{child}")
    elif os.path.lexists(path):
        yield name


def _digest(parent: str, name: str) -> str:
    return digest_of(os.path.join(parent, name))


def _digest_with_lf(parent: str, name: str) -> str:
    """Git on Windows checks text out with CRLF, which is nobody's edit."""
    digest = hashlib.sha256()
    with open(os.path.join(parent, name), "rb") as file:
        for line in file:
            digest.update(line.replace(b"\r\n", b"\n"))
    return digest.hexdigest()


# How the text formats start a table's file.
_STARTS = {".json": rb'\[\r?\n\{"key": ', ".jsonl": rb'\{"key": ', ".csv": rb"\xef\xbb\xbf_*key1?,"}


def refuse_sources(config: Config, others: list[str]) -> None:
    """The walk leaves an export's folder out, so a source file in it would silently give no rows."""
    if not others:
        return  # which spares compiling the patterns
    router = Router(config)
    for source in config.sources:
        root = os.path.realpath(source.root)
        for path in (
            os.path.relpath(path, root).replace(os.sep, "/") for path in others if is_inside(path, root)
        ):
            if router.of_path(path).is_wanted:
                raise InTheWay(f"share a folder with the source file {path}, which builds then leave out")


def refuse_leftovers(config: Config, export: Export, others: list[str], ours: Iterable[str]) -> None:
    """A file of an earlier export would go on shipping, if the receipt that listed it was lost."""
    behind = config.jobs.keys() - export.tables
    # Where a table has its file, going by those that ship. So this holds for a finalizer too.
    places = {(folder, extension) for folder, stem, extension in map(_parts, ours) if stem in export.tables}
    has_receipt = os.path.exists(receipt_of(export.path))
    for path in others:
        folder, stem, extension = _parts(path)
        if stem in behind and (folder, extension) in places:
            why = f"is named for the table {show(stem)} that it does not ship"
        elif not has_receipt and extension in _STARTS and _starts_with(path, _STARTS[extension]):
            why = "seems to be from an earlier export whose receipt is missing"
        else:
            continue
        raise InTheWay(f"share a folder with {config.root.relative(path)}, which {why}")


def _parts(path: str) -> tuple[str, str, str]:
    folder, name = os.path.split(path)
    return folder, *os.path.splitext(name)


def _starts_with(path: str, pattern: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return bool(re.match(pattern, file.read(32)))
