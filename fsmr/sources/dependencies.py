"""Tells whether something outside fsmr has changed.

A digest of the content decides. A stamp only saves reading a file: while a trusted stamp is the
same, so is the digest. A dependency names anything else that a build looked at, as "kind:subject".
"""

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from functools import cache
from itertools import takewhile
from typing import TYPE_CHECKING, AnyStr, NamedTuple

import xxhash

from fsmr.platform import WORKER_VARIABLES
from fsmr.sources import disk, installed
from fsmr.sources.disk import NO_STAMP, is_trusted, stamp_of, trusted_before

if TYPE_CHECKING:
    from fsmr.config.model import Job


class Kind(StrEnum):
    # The subject of these is a path.
    CONTENT = "content:"
    EXISTS = "exists:"
    ENTRY = "entry:"  # a file, a folder or a link, and where the link points
    SIZE = "size:"
    STATUS = "status:"  # all that `stat` tells, but the time of the last read
    ACCESS = "access:"
    TARGET = "target:"  # where the path leads, with all links followed
    LISTING = "listing:"
    JOURNAL = "journal:"  # what a SQLite database keeps beside its file
    PLACE = "place:"  # the absolute path itself
    # The subject of these is not.
    VARIABLE = "variable:"  # of the environment; with no name, which ones there are
    ENVIRONMENT = "environment:"  # all of it, less what changes by itself
    PACKAGE = "package:"
    SURROUNDINGS = "surroundings:"
    MATCHES = "matches:"  # of a pattern in a folder
    # Marks on a job, which never change by themselves.
    TABLE = "table:"  # it may remember rows of this table
    STATE = "state:"  # it keeps state in this variable
    UNSEEN = "unseen:"  # it does this, and fsmr cannot see what is read
    KNOWS_PLACE = "knows place:"  # its code may have learnt where the project is on disk

    @property
    def is_of_a_path(self) -> bool:
        return self in _OF_PATHS


MARKS = frozenset([Kind.TABLE, Kind.STATE, Kind.UNSEEN, Kind.KNOWS_PLACE])
_OF_PATHS = frozenset(takewhile(lambda kind: kind is not Kind.VARIABLE, Kind))


# Variables that shells, terminals and test runners change by themselves.
_FLEETING = (
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|PROMPT|PS1|TERM|COLORTERM|TMUX(_PANE)?|STY|GPG_TTY"
    r"|(TERM|SSH|FSMR|PYTEST|WT|VSCODE)_.*|.*_SESSION.*|=.*"
)

MISSING, UNREADABLE, PRESENT = b"missing", b"unreadable", b"present"
OWN_WORK = b"own work"  # a worker's word that a dependency is no dependency after all
UNKNOWN = b""  # equal to no measured digest, so whatever depends on it is done again

digest_of = xxhash.xxh3_128_digest


def digest_file(path: str) -> bytes:
    digest = xxhash.xxh3_128()
    try:
        if not stat.S_ISREG(disk.status(path).st_mode):  # opening a pipe would block
            return UNREADABLE
    except (OSError, ValueError):
        return MISSING
    try:
        with disk.reader(path) as file:
            while chunk := file.read(1 << 18):
                digest.update(chunk)
    except OSError:
        return UNREADABLE
    return digest.digest()


def digest_names(names: Iterable[str]) -> bytes:
    return digest_of("\0".join(sorted(names)).encode("utf-8", "surrogatepass"))


def digest_variable(name: str, variables: Mapping[str, str]) -> bytes:
    if not name:
        return digest_names(variables.keys() - WORKER_VARIABLES.keys())
    if name not in variables:
        return MISSING
    from hashlib import sha256  # it may be a secret, and xxHash can be run backwards

    return sha256(f"{name}={variables[name]}".encode("utf-8", "surrogatepass")).digest()


def kind_of(dependency: str) -> Kind:
    return Kind(dependency[: dependency.index(":") + 1])


def subject_of(dependency: str) -> str:
    return dependency.partition(":")[2]


def subjects_of(kind: Kind, dependencies: Iterable[str]) -> list[str]:
    return sorted(subject_of(dependency) for dependency in dependencies if dependency.startswith(kind))


def unseen_cause(job: "Job", dependencies: Iterable[str]) -> str | None:
    """What the job does that fsmr cannot see into, unless its `depends` is the author's word for it."""
    return min(subjects_of(Kind.UNSEEN, dependencies), default=None) if job.depends is None else None


def moved(dependency: str, move: Callable[[str], str]) -> str:
    """With `move` applied to each path in it."""
    kind, subject = kind_of(dependency), subject_of(dependency)
    if kind is Kind.SURROUNDINGS:
        from fsmr.sources.surroundings import Surroundings

        return kind + Surroundings.from_subject(subject).moved(move).as_subject()
    if kind is Kind.MATCHES:
        folder, _, pattern = subject.partition("\0")
        return matches_of(move(folder), pattern)
    return kind + move(subject) if kind.is_of_a_path else dependency


def matches_of(folder: str, pattern: str) -> str:
    return f"{Kind.MATCHES}{folder}\0{pattern}"


def dependency_id(dependency: str) -> bytes:
    return digest_of(dependency.encode("utf-8", "surrogatepass"))


def measure(dependency: str) -> bytes:
    subject = subject_of(dependency)
    match kind_of(dependency):
        case Kind.CONTENT:
            return digest_file(subject)
        case Kind.EXISTS:
            return PRESENT if os.path.exists(subject) else MISSING
        case Kind.ENTRY:
            link = _digest_answer(lambda: os.readlink(subject))
            return _digest_answer(lambda: stat.S_IFMT(os.stat(subject).st_mode)) + link
        case Kind.SIZE:
            return _digest_answer(lambda: os.path.getsize(subject))
        case Kind.STATUS:
            link = _digest_answer(lambda: _without_read_time(os.lstat(subject)))
            return _digest_answer(lambda: _without_read_time(os.stat(subject))) + link
        case Kind.ACCESS:
            return bytes(os.access(subject, mode) for mode in (os.F_OK, os.R_OK, os.W_OK, os.X_OK))
        case Kind.TARGET:
            return _digest_answer(lambda: (real := os.path.realpath(subject)) != subject and real)
        case Kind.LISTING:
            return _digest_answer(lambda: _listing(subject))
        case Kind.JOURNAL:  # a reader makes an empty one, and removes it again
            digests = [digest_file(subject + ending) for ending in ("-wal", "-journal")]
            return b"".join(MISSING if digest == digest_of(b"") else digest for digest in digests)
        case Kind.VARIABLE:
            return digest_variable(subject, os.environ)
        case Kind.ENVIRONMENT:
            names = sorted(name for name in os.environ.keys() - WORKER_VARIABLES.keys() if name)
            lasting = (name for name in names if not re.fullmatch(_FLEETING, name))
            return digest_of(b"".join(digest_variable(name, os.environ) for name in lasting))
        case Kind.PACKAGE:
            return digest_of(b"".join(record)) if (record := installed.record_of(subject)) else MISSING
        case Kind.SURROUNDINGS:
            from fsmr.sources.surroundings import Surroundings

            surroundings = Surroundings.from_subject(subject)
            return digest_names(surroundings.names(surroundings.files()))
        case Kind.MATCHES:
            from fsmr.config.files import files_matching

            return digest_names(files_matching(*subject.split("\0")))
        case Kind.PLACE:
            return digest_names([subject, os.path.realpath(subject)])
        case Kind.TABLE | Kind.STATE | Kind.UNSEEN | Kind.KNOWS_PLACE:
            return PRESENT


def _digest_answer(ask: Callable[[], object]) -> bytes:
    try:
        return digest_of(ascii(ask()).encode())
    except OSError:
        return MISSING


def _without_read_time(status: os.stat_result) -> tuple[int, ...]:
    return *status[: stat.ST_ATIME], status.st_mtime_ns, status.st_ctime_ns


def _listing(folder: str) -> list[tuple[str, bool]]:
    entries = disk.entries(folder)
    return sorted((entry.name, os.path.isdir(entry)) for entry in entries if entry.name != "__pycache__")


@cache
def engine_stamp() -> bytes:
    """Of the files behind `installed.engine_digest`. UNKNOWN if any is too recent to trust."""
    before, stamps = trusted_before(), []
    for path in (*installed.own_files(), *installed.compiled_files(), *installed.library_records()):
        try:
            stamps.append(stamp_of(disk.status(path), before))
        except OSError:  # a package without a record, whose folder's name has its version
            stamps.append(b"\1" + os.fsencode(path))
    return digest_of(b"".join([sys.version.encode(), *stamps])) if all(map(is_trusted, stamps)) else UNKNOWN


class Seen(NamedTuple):
    stamp: bytes
    digest: bytes


def look_again(dependency: str, seen: Seen) -> Seen:
    stamp = NO_STAMP
    if dependency.startswith(Kind.CONTENT):
        try:
            stamp = stamp_of(disk.status(subject_of(dependency)), trusted_before())
        except FileNotFoundError:
            return Seen(NO_STAMP, MISSING)
        except OSError:
            pass
    if stamp == seen.stamp and is_trusted(stamp):
        return seen
    return Seen(stamp, measure(dependency))


def agree(known: dict[AnyStr, bytes], more: Mapping[AnyStr, bytes]) -> None:
    """Add digests. One that differs from an earlier look changed under the build, and is UNKNOWN."""
    for name, digest in more.items():
        if known.setdefault(name, digest) != digest:
            known[name] = UNKNOWN


class Watchlist:
    """Dependencies with their last digests, for asking again and again whether any has changed."""

    def __init__(self, seen: Mapping[str, Seen] | None = None) -> None:
        self._seen = dict(seen or {})

    def add(self, digests: Mapping[str, bytes]) -> None:
        for dependency, digest in digests.items():
            if self._seen.setdefault(dependency, Seen(NO_STAMP, digest)).digest != digest:
                self._seen[dependency] = Seen(NO_STAMP, UNKNOWN)

    def digests(self) -> dict[str, bytes]:
        return {dependency: seen.digest for dependency, seen in self._seen.items()}

    def has_changed(self) -> bool:
        for dependency, seen in self._seen.items():
            now = look_again(dependency, seen)
            if now.digest != seen.digest:
                return True
            self._seen[dependency] = now
        return False
