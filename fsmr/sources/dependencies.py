"""Tells whether something outside fsmr has changed.

A digest of the content decides. A stamp only saves reading a file: while a trusted stamp is the
same, so is the digest. A dependency names anything else that a build looked at, as "kind:subject".
"""

import os
import struct
import time
from collections.abc import Mapping
from typing import AnyStr, NamedTuple

import xxhash

CONTENT, EXISTS, LISTING, PACKAGE = "content:", "exists:", "listing:", "package:"

MISSING, UNREADABLE, PRESENT = b"missing", b"unreadable", b"present"
OWN_WORK = b"own work"  # a worker's word that a dependency is no dependency after all
UNKNOWN = b""  # equal to no measured digest, so whatever depends on it is done again

_STAMP = struct.Struct("<?QqqQ")
STAMP_SIZE = _STAMP.size
NO_STAMP = bytes(STAMP_SIZE)
# A file can change again without a new stamp until its clock ticks, and FAT's ticks take 2 seconds.
_SETTLING_NS = 2 * 10**9

digest_of = xxhash.xxh3_128_digest


def trusted_before() -> int:
    """The time from which stamps are too recent to trust."""
    # Windows gives no time of last change, so there an edit that restores the mtime leaves no trace.
    return time.time_ns() - _SETTLING_NS if os.name != "nt" else 0


def stamp_of(status: os.stat_result, before: int) -> bytes:
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    trusted = modified < before and changed < before
    try:
        return _STAMP.pack(trusted, status.st_size, modified, changed, status.st_ino)
    except struct.error:  # a date past 2262, or a 128-bit file id
        return _STAMP.pack(False, status.st_size, 0, 0, 0)


def is_trusted(stamp: bytes) -> bool:
    return bool(stamp[0])


def size_in(stamp: bytes) -> int:
    return int.from_bytes(stamp[1:9], "little")


def digest_file(path: str) -> bytes:
    digest = xxhash.xxh3_128()
    try:
        if not os.path.isfile(path):  # opening a pipe would block
            return UNREADABLE if os.path.exists(path) else MISSING
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(1 << 18):
                digest.update(chunk)
    except OSError:
        return UNREADABLE
    return digest.digest()


def kind_of(dependency: str) -> str:
    return dependency[: dependency.index(":") + 1]


def subject_of(dependency: str) -> str:
    return dependency.partition(":")[2]


def dependency_id(dependency: str) -> bytes:
    return digest_of(dependency.encode("utf-8", "surrogatepass"))


def measure(dependency: str) -> bytes:
    subject = subject_of(dependency)
    if dependency.startswith(CONTENT):
        return digest_file(subject)
    if dependency.startswith(EXISTS):
        return PRESENT if os.path.exists(subject) else MISSING
    if dependency.startswith(LISTING):
        try:
            return digest_of(b"/".join(sorted(set(os.listdir(os.fsencode(subject))) - {b"__pycache__"})))
        except OSError:
            return MISSING
    from importlib import metadata

    try:
        return metadata.version(subject).encode()
    except metadata.PackageNotFoundError:
        return MISSING


class Seen(NamedTuple):
    stamp: bytes
    digest: bytes


def look_again(dependency: str, seen: Seen) -> Seen:
    stamp = NO_STAMP
    if dependency.startswith(CONTENT):
        try:
            stamp = stamp_of(os.stat(subject_of(dependency)), trusted_before())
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

    def has_changed(self) -> bool:
        for dependency, seen in self._seen.items():
            now = look_again(dependency, seen)
            if now.digest != seen.digest:
                return True
            self._seen[dependency] = now
        return False
