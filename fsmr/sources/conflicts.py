"""Notes of the conflicts that a merge has left in sheets, which fail a build until they are settled.

A note is kept in git's own folder, and counts only while git has the file as unmerged and the file is neither
side's. So each of git's ways out of a conflict ends it. A build with no note to read runs no git.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from fsmr.config.model import Source
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.paths import is_inside
from fsmr.core.spans import Span
from fsmr.core.values import pack, unpack
from fsmr.sources import disk
from fsmr.sources.dependencies import Kind, Watchlist, digest_file, digest_of
from fsmr.sources.origins import about_file, file_origin

_FOLDER = "fsmr-conflicts"


class Note(NamedTuple):
    name: str  # the file's, in its repository
    digest: bytes  # of the file as the merge left it
    conflicts: Sequence[Diagnostic]

    def leave(self, git_dir: str) -> None:
        os.makedirs(os.path.join(git_dir, _FOLDER), exist_ok=True)
        path = _path_of(git_dir, self.name)
        conflicts = [[each.message, each.hint, each.span and list(each.span[:5])] for each in self.conflicts]
        with open(f"{path}.new", "wb") as file:
            file.write(pack([os.fsencode(self.name), self.digest, conflicts]))
        os.replace(f"{path}.new", path)


def note_about(git_dir: str, name: str) -> Note | None:
    return _read(_path_of(git_dir, name))


def withdraw(git_dir: str, name: str) -> None:
    with suppress(OSError):  # there is none, or there are others
        os.remove(_path_of(git_dir, name))
        os.rmdir(os.path.join(git_dir, _FOLDER))


class Unsettled(NamedTuple):
    errors: list[Diagnostic]
    watchlist: Watchlist  # git's index, since `git add` changes no source file


def unsettled(sources: Sequence[Source]) -> Unsettled:
    roots = [os.path.realpath(source.root) for source in sources]
    errors, watchlist = [], Watchlist()
    for git_dir, top in dict.fromkeys(filter(None, map(_repository_around, roots))):
        for path, note in _notes_that_count(git_dir, top):
            number = next((n for n, root in enumerate(roots) if is_inside(path, root)), None)
            if number is not None:
                origin = file_origin(number, os.path.relpath(path, roots[number]).replace(os.sep, "/"))
                about = about_file(sources, origin)
                errors += [
                    about._replace(message=c.message, hint=c.hint, span=c.span) for c in note.conflicts
                ]
                index = os.path.join(git_dir, "index")
                watchlist.add({f"{Kind.CONTENT}{index}": digest_file(index)})
    return Unsettled(errors, watchlist)


def _repository_around(folder: str) -> tuple[str, str] | None:
    """Git's folder, and the top of the work tree."""
    while not os.path.exists(found := os.path.join(folder, ".git")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    with suppress(OSError):  # in a linked work tree or a submodule, it is a file that names the folder
        if not os.path.isdir(found):
            found = os.path.join(folder, os.fsdecode(disk.read(found)).removeprefix("gitdir:").strip())
    return found, folder


def _notes_that_count(git_dir: str, top: str) -> Iterator[tuple[str, Note]]:
    if not os.path.isdir(folder := os.path.join(git_dir, _FOLDER)):
        return
    from fsmr.sources.git import Repository

    repository = Repository(git_dir, top)
    # While git is at work, the file may be written already and the index not yet.
    is_busy = os.path.exists(os.path.join(git_dir, "index.lock"))
    unmerged = repository.unmerged()
    entries = list(os.scandir(folder))  # Windows removes no folder that is still being listed
    for note in filter(None, (_read(each.path) for each in entries if "." not in each.name)):
        path = repository.path(note.name)
        if note.name in unmerged:
            sides = unmerged[note.name].values()
            if os.path.isfile(path) and repository.blob_id(disk.read(path), note.name) not in sides:
                yield path, note
        elif not is_busy:
            withdraw(git_dir, note.name)
        elif digest_file(path) == note.digest:
            yield path, note


def _path_of(git_dir: str, name: str) -> str:
    return os.path.join(git_dir, _FOLDER, digest_of(os.fsencode(name)).hex())


def _read(path: str) -> Note | None:
    try:
        name, digest, conflicts = unpack(disk.read(path))
    except FileNotFoundError:
        return None
    found = [Diagnostic(message, hint=hint, span=span and Span(*span)) for message, hint, span in conflicts]
    return Note(os.fsdecode(name), digest, found)
