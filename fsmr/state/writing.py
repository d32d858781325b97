"""The one way in which fsmr writes a project's own files: all of them or none, also when it is killed."""

import hashlib
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.paths import is_inside, relative_if_inside
from fsmr.core.wording import show
from fsmr.platform.renames import link_or_copy, signals_held
from fsmr.platform.windows.file_calls import long_path
from fsmr.state.folder import OutputFolder
from fsmr.state.journal import Journal, Replacement, finish, is_done, projects_journal

_LOCK_FILES = {"Excel": "~${}", "LibreOffice": ".~lock.{}#"}
_NO_FILE_NAME = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$|^(?i:con|prn|aux|nul|com\d|lpt\d)(\.|$)')
OTHER_EDITS = "it would get other edits under its other name"
_CHANGED = "it has changed since it was read", "Try again."


class FileChange(NamedTuple):
    """None stands for no file."""

    old: bytes | None  # as it was read
    new: bytes | None
    moved_from: str | None = None  # of a new file: the deleted one whose mode, owner and links it takes over


def why_no_file_name(name: str) -> str | None:
    """For one that fsmr makes of a key. A teammate may have another system."""
    return f"{show(name)} cannot be a file's name on every system" if _NO_FILE_NAME.search(name) else None


def write_files(config: Config, changes: Mapping[str, FileChange], folder: OutputFolder) -> None:
    """`changes` are by absolute path. Raises Failure, and has then changed nothing; or StoreError.

    It takes the lock of `folder`, the config's output, so that no build sees a part of them.
    """
    with _blaming(config, folder.path):
        folder.lock()
        folder.note_write()
    with _blaming(config, config.folder), projects_journal(config.folder, folder.notice) as journal:
        real: dict[str, FileChange] = {}
        refusals = []
        for path, change in changes.items():
            if change.moved_from not in changes:  # it was never on the disk
                change = change._replace(moved_from=None)
            with _blaming(config, path):
                if real.setdefault(os.path.realpath(path), change) != change:
                    refusals.append(about_path(config, path, OTHER_EDITS))
                elif reason := _refusal(path, change):
                    refusals.append(about_path(config, path, *reason))
        if refusals:
            raise Failure(*refusals)
        _write(config, {path: each for path, each in real.items() if each.old != each.new}, journal)


def _write(config: Config, changes: dict[str, FileChange], journal: Journal) -> None:
    # The walk passes over hidden names. Beside its files, a folder is on their disk and has their group.
    name = f".fsmr-{os.urandom(4).hex()}"
    scratch = {path: os.path.join(_existing_folder(path), name) for path in changes}
    for path, change in changes.items():
        if change.moved_from:  # so that a folder that is emptied can go
            origin = os.path.realpath(change.moved_from)
            scratch[origin] = os.path.join(os.path.commonpath([origin, path]), name)
    replacements: list[Replacement] = []
    try:
        journal.reserve({*scratch.values()})
        for number, (path, change) in enumerate(changes.items()):
            with _blaming(config, path):
                replacements.append(_stage(path, change, os.path.join(scratch[path], str(number))))
        replacements.sort(key=lambda each: each.new is not None)  # as they are carried out
        journal.begin(replacements)
    except BaseException:
        journal.discard()
        raise
    with signals_held():
        try:
            finish(replacements)
            if overtaken := [each.path for each in replacements if not is_done(each)]:
                raise Failure(*(about_path(config, path, *_CHANGED) for path in overtaken))
        except (OSError, Failure):
            failed = next((each.path for each in replacements if not is_done(each)), config.folder)
            finish([each.opposite() for each in replacements])  # should this fail too, the journal stays
            journal.discard()
            with _blaming(config, failed):
                raise
        journal.discard()


def _refusal(path: str, change: FileChange) -> tuple[str, str] | None:
    """Why not, and what to do."""
    origin = change.moved_from
    if origin and os.path.isfile(origin) and os.stat(origin).st_nlink > 1 and _content(origin) != change.new:
        return f"{origin} has a hard link, which it would lose", "Rename the file by hand first."
    if change.old is None:
        why = "it exists already" if os.path.lexists(path) else _why_a_twin(path, origin)
        return (why, "Move it, or choose another name.") if why else None
    try:
        if _content(path) != change.old:
            return _CHANGED
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return _CHANGED
    if change.new == change.old:
        return None
    if change.new is None and os.path.islink(path):
        return "it is a link, whose target others may use", "Remove or rename it by hand."
    for folder, name in map(os.path.split, (path, os.path.realpath(path))):
        for program, pattern in _LOCK_FILES.items():
            if os.path.lexists(long_path(lock := os.path.join(folder, pattern.format(name)))):
                return f"it is open in {program}", f"Close it there. If it is not open, delete {lock}."
    if not (os.stat(long_path(path)).st_mode & stat.S_IWUSR and os.access(long_path(path), os.W_OK)):
        return "it is read-only", "Check it out, or make it writable."
    if sys.platform == "win32":  # Excel has no lock file for a CSV, but lets nobody else write it
        try:
            open(long_path(path), "r+b").close()
        except PermissionError:
            return "it is open in another program", "Close it there."
    return None


def _why_a_twin(path: str, moved_from: str | None) -> str | None:
    """A checkout on Windows or macOS would have only one of two files whose names differ in case."""
    folder = _existing_folder(path)
    name = os.path.relpath(path, folder).split(os.sep)[0].casefold()
    for twin in (os.path.join(folder, each) for each in os.listdir(folder) if each.casefold() == name):
        if not is_inside(path, twin) and not is_inside(moved_from or "", twin):
            return f"its name differs only in case from {twin}"
    return None


def _stage(path: str, change: FileChange, name: str) -> Replacement:
    """Takes all the room that the change needs, and that undoing it would."""
    scratch, staged, kept = os.path.dirname(name), f"{name}-new", f"{name}-old"
    os.makedirs(long_path(scratch), exist_ok=True)
    is_in_place, origin = False, change.moved_from or path
    if change.new is not None:
        if change.moved_from and _content(origin) == change.new:
            link_or_copy(long_path(origin), long_path(staged), keeps_other_names=True)
        else:
            _create(staged, change.new)
            if change.moved_from or change.old is not None:
                is_in_place = not _takes_over(staged, origin) and change.old is not None
    if change.old is not None:
        if is_in_place:
            _create(kept, change.old)
        else:
            link_or_copy(long_path(path), long_path(kept), keeps_other_names=True)
    old, new = (None if each is None else hashlib.sha256(each).hexdigest() for each in change[:2])
    return Replacement(path, staged, scratch, old, new, kept, is_in_place)


def _takes_over(staged: str, origin: str) -> bool:
    """Give it the mode and the owner of a file. Returns whether it can then take that one's place."""
    staged, origin = long_path(staged), long_path(origin)
    status, now, is_alike = os.stat(origin), os.stat(staged), True
    if sys.platform != "win32" and (status.st_uid, status.st_gid) != (now.st_uid, now.st_gid):
        try:
            os.chown(staged, status.st_uid, status.st_gid)
        except OSError:
            is_alike = False
    shutil.copystat(origin, staged)  # with its extended attributes and access lists
    os.utime(staged)
    return is_alike and status.st_nlink == 1


def _create(path: str, content: bytes) -> None:
    with open(long_path(path), "xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _content(path: str) -> bytes:
    with open(long_path(path), "rb") as file:
        return file.read()


def _existing_folder(path: str) -> str:
    """The nearest above the path."""
    folder = os.path.dirname(path)
    return folder if os.path.isdir(long_path(folder)) or folder == path else _existing_folder(folder)


@contextmanager
def _blaming(config: Config, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = "Is the disk full, the folder read-only, or the file in use?"
        raise Failure(
            about_path(config, path, f"cannot write to it: {error.strerror or error}", hint)
        ) from None


def about_path(config: Config, path: str, message: str, hint: str | None = None) -> Diagnostic:
    return Diagnostic(message, path=relative_if_inside(path, config.folder), file=path, hint=hint)
