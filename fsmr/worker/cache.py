"""The parse cache: parsed files as msgpack, named by their content's digest and their loader.

An entry is one file with a checksum. Workers need no lock, and a damaged or half-written entry is a miss.
"""

import os
from collections.abc import Iterable
from contextlib import suppress

import msgpack
import xxhash

from fsmr import loaders
from fsmr.config.model import Loader

MAX_BYTES = 1 << 30
MAX_ENTRY_BYTES = 64 << 20
_TALLY = "size"
_PAGE = 4096
# Reading these again costs no more than reading the cache.
_NOT_WORTH_IT = ("bytes", "text", "lines", "msgpack")


def is_cached(loader: Loader) -> bool:
    """A plugin loader is not: its result depends on its code, and on what that reads."""
    return loader.use in loaders.NAMES and loader.use not in _NOT_WORTH_IT


def entry_name(digest: bytes, loader: Loader) -> str:
    version = loaders.version(loader.use) if loader.use in loaders.NAMES else ""
    return xxhash.xxh3_128_hexdigest(digest + msgpack.packb((version, *loader)))


def fetch(folder: str, name: str) -> bytes | None:
    try:
        with open(os.path.join(folder, name), "rb", buffering=0) as file:
            checksum, packed = file.read(8), file.read()
    except OSError:
        return None
    return packed if checksum == _checksum(name, packed) else None


def keep(folder: str, name: str, packed: bytes) -> int:
    """Returns the bytes that the entry takes on disk."""
    with suppress(OSError), open(os.path.join(folder, name), "wb", buffering=0) as file:
        file.write(_checksum(name, packed) + packed)
    return len(packed) + _PAGE


def trim(folder: str, added: int, outdated: Iterable[str], limit: int = MAX_BYTES) -> None:
    """Remove entries of files that have since changed and then, if over the limit, the oldest ones."""
    for name in outdated:
        with suppress(OSError):
            size = os.path.getsize(os.path.join(folder, name))
            os.remove(os.path.join(folder, name))
            added -= size + _PAGE
    if not added:
        return
    # A running tally spares listing the folder after every build.
    tally = added + int(fetch(folder, _TALLY) or 0)
    if tally > limit:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry.stat().st_mtime_ns, entry.stat().st_size, entry.path) for entry in listing
            )
        tally = sum(size + _PAGE for _, size, _ in entries)
        for _, size, path in entries:
            if tally > limit * 3 // 4:
                os.remove(path)
                tally -= size + _PAGE
    keep(folder, _TALLY, b"%d" % max(tally, 0))


def _checksum(name: str, packed: bytes) -> bytes:
    return xxhash.xxh3_64_digest(packed, xxhash.xxh3_64_intdigest(name.encode()))
