"""Makes several renames count as one. They are listed first, so that a killed command's can be finished.

An export's journal is in the output. That of a project's own files is beside its config, where any command
finds it before it reads the config, whatever its output is.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from fsmr.core.paths import Root
from fsmr.platform.windows.file_calls import long_path, remove_folder, rename_over
from fsmr.state.idle_note import WRITE_JOURNAL, WRITE_LOCK
from fsmr.state.lock import passing_lock
from fsmr.store.environment import StoreError


class Replacement(NamedTuple):
    """A file that is to be added, replaced or removed. The digest of no file is None."""

    path: str
    staged: str  # where its new content waits, somewhere in `scratch`
    scratch: str  # a folder that is removed when all is done
    old: str | None
    new: str | None
    kept: str = ""  # of a person's file: where its old content waits, in `scratch` too
    is_in_place: bool = False  # it is overwritten, since a new file would lose its other names or its owner

    def opposite(self) -> "Replacement":
        return self._replace(staged=self.kept, kept=self.staged, old=self.new, new=self.old)


class Journal:
    """For a holder of its lock. The file's first line has the scratch folders, and its second what to do."""

    def __init__(self, folder: str, name: str) -> None:
        self._file = os.path.join(folder, name)
        self._root = Root(os.path.realpath(folder))  # so that a copy of a project mends only itself
        self._first_line = 0  # its length

    def reserve(self, scratch: Iterable[str]) -> None:
        """Before these folders are made, if nothing else would remove them after a kill."""
        os.makedirs(os.path.dirname(self._file), exist_ok=True)
        self._first_line = self._write("wb", sorted(map(self._root.relative, scratch)))

    def begin(self, replacements: list[Replacement]) -> None:
        """Until `end`, the caller may rename as it likes, if each new file stays staged or in place."""
        if not self._first_line:
            self.reserve({each.scratch for each in replacements})
        self._write("ab", [_with_paths(each, self._root.relative) for each in replacements])

    def end(self) -> None:
        with suppress(FileNotFoundError):
            os.remove(self._file)

    def discard(self) -> None:
        """End, and remove the scratch folders. What is half removed must not be taken for work to do."""
        with suppress(FileNotFoundError):
            scratch, _ = self._read()
            os.truncate(self._file, self._first_line)
            for folder in scratch:
                remove_folder(folder)
        self.end()

    def mend(self, notice: Callable[[str], None]) -> None:
        """Do what is left of a journal that was never ended. Raises StoreError.

        A file that someone has edited since is left alone. If it had yet to be replaced, all is undone.
        """
        if not os.path.exists(self._file):
            return
        killed = "a command was killed while it replaced files"
        try:
            scratch, replacements = self._read()
            # Without its staged files, as in a saved output that was unpacked elsewhere, a journal is void.
            if not all(map(os.path.isdir, scratch)):
                if undone := [each.path for each in replacements if each.kept and not is_done(each)]:
                    notice(f"{killed}, and its copies are gone, so these were left out: {', '.join(undone)}")
                replacements = []
            if blocked := [each.path for each in replacements if _is_blocked(each)]:
                finish([each.opposite() for each in replacements])
                edited = [each.path for each in replacements if not is_done(each.opposite())] or blocked
                notice(f"{killed}, and is undone but for what has changed since: {', '.join(edited)}")
            elif finish(replacements):
                notice(f"{killed}, so the rest are replaced now")
            self.discard()
        except OSError as error:
            raise StoreError(f"{killed}, and the rest cannot be replaced: {error}") from None

    def _write(self, mode: str, line: list[Any]) -> int:
        with open(self._file, mode) as file:
            length = file.write(json.dumps(line).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        return length

    def _read(self) -> tuple[list[str], list[Replacement]]:
        scratch: list[str] = []
        with open(self._file, "rb") as file, suppress(ValueError, TypeError, AttributeError):
            first = file.readline()
            scratch, self._first_line = list(map(self._root.absolute, json.loads(first))), len(first)
            entries = json.loads(file.readline())
            return scratch, [_with_paths(Replacement(*each), self._root.absolute) for each in entries]
        return scratch, []  # it was cut short, so no rename had begun


@contextmanager
def projects_journal(folder: str, notice: Callable[[str], None]) -> Iterator[Journal]:
    """Of the project in this folder. Waits for another writer, and mends what a killed one left."""
    waiting = "waiting for another command to finish writing"
    with passing_lock(os.path.join(folder, WRITE_LOCK), lambda: notice(waiting)):
        journal = Journal(folder, WRITE_JOURNAL)
        journal.mend(notice)
        yield journal


def finish(replacements: list[Replacement]) -> bool:
    """Carry out those that are still to do, and return whether there were any."""
    was_pending = False
    # Removals come first: a new file or folder may need the name.
    for each in sorted(replacements, key=lambda each: each.new is not None):
        if _is_pending(each):
            _carry_out(each)
            was_pending = True
        if each.new is None:
            with suppress(OSError):  # unless it is empty, which the one that holds `scratch` is not
                os.removedirs(long_path(os.path.dirname(each.path)))
    return was_pending


def is_done(each: Replacement) -> bool:
    return _holds(each.path, each.new)


def digest_of(path: str) -> str:
    with open(long_path(path), "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _with_paths(each: Replacement, convert: Callable[[str], str]) -> Replacement:
    path, staged, scratch = map(convert, each[:3])
    return each._replace(path=path, staged=staged, scratch=scratch, kept=each.kept and convert(each.kept))


def _holds(path: str, digest: str | None) -> bool:
    if digest is None:
        return not os.path.lexists(long_path(path))
    return os.path.isfile(long_path(path)) and digest_of(path) == digest


def _is_pending(each: Replacement) -> bool:
    if each.new is None:
        return each.old is not None and _holds(each.path, each.old)
    if not _holds(each.staged, each.new):
        return False
    if each.is_in_place:
        return not is_done(each) and _is_between(each)
    return _holds(each.path, each.old) or (not each.kept and _holds(each.path, None))


def _is_between(each: Replacement) -> bool:
    """Whether it has only bytes of its old and its new content, each in its place, as a kill leaves it."""
    try:
        now, *both = (Path(long_path(path)).read_bytes() for path in (each.path, each.kept, each.staged))
    except FileNotFoundError:
        return False
    short, long = sorted(both, key=len)
    if len(now) < len(short) or not long.startswith(now[len(short) :], len(short)):
        return False
    return now in both or all(byte in (one, other) for byte, one, other in zip(now, *both, strict=False))


def _is_blocked(each: Replacement) -> bool:
    """Whether a person's file cannot get its new content, and is not known to have had it either."""
    if not each.kept or is_done(each) or _is_pending(each):
        return False
    return each.new is None or os.path.exists(each.staged) or _holds(each.path, each.old)


def _carry_out(each: Replacement) -> None:
    path = long_path(each.path)
    if each.new is None:
        os.remove(path)
    elif each.is_in_place:
        with open(path, "r+b") as file:
            file.write(Path(long_path(each.staged)).read_bytes())
            file.truncate()
            os.fsync(file.fileno())
    else:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        rename_over(each.staged, each.path)
