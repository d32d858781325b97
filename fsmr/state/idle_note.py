"""The idle note: all the paths that a finished build rests on, and one digest of their stamps.

A folder's stamp changes when a name in it comes or goes, so no folder has to be listed.
engine/idle.py writes the note, and export/memo.py adds the exports that are up to date.
No path in it is absolute.
"""

import marshal
import os
import sys
import zlib

from xxhash import xxh3_128, xxh3_128_digest

from fsmr.core.paths import Root
from fsmr.sources import disk

FILE = os.path.join(".fsmr", "idle")
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_OF_THE_STORE = ["data.mdb", ".fsmr/size", ".fsmr/config", ".fsmr/stamp", ".fsmr/journal"]
_SCRATCH = os.path.join(".fsmr", "scratch")  # it is there while the lock is held, or if its holder was killed
# Beside the config, while a command writes the project's files, or if it was killed then.
WRITE_LOCK, WRITE_JOURNAL = ".fsmr-lock", ".fsmr-journal"
_EVER = 2**63

# An export's paths; the files and folders that show it to be up to date; and their `digest_of_files`.
Export = tuple[list[str], list[str], list[str], bytes]


class Note:
    """Not a named tuple, for which `typing` would have to be imported."""

    def __init__(self) -> None:
        self.trees: list[tuple[str, str]] = []  # each source, and its paths with a NUL between them
        self.others: list[tuple[int, str]] = []  # each path after the number of its anchor
        self.followed: list[str] = []  # paths of which it counts where they lead
        self.measured: dict[str, bytes] = {}  # dependencies that no stamp can stand for, with their digests
        self.digest = self.store = b""  # as its request's `digest` and `store_stamps` were
        self.summary = ""  # what a build with nothing to do prints, up to its time
        self.report = ""  # the same as JSON, less its warnings
        self.warnings: list[tuple[object, ...]] = []  # the fields of each
        self.export_names: list[str] = []  # all that the config has
        self.exports: dict[str, Export] = {}  # those that are up to date
        self.export_notice = ""

    def save(self, output: str) -> None:
        with open(os.path.join(output, FILE), "wb") as file:
            file.write(zlib.compress(marshal.dumps(vars(self)), 1))  # one that is torn fails its checksum


class Request:
    """A command line, and the Python that runs it. All paths but the sources' are absolute."""

    def __init__(self, config: str, output: str, sources: list[str], settings: list[str]) -> None:
        self.config, self.output = config, output
        folders = [os.path.abspath(folder) for folder in (os.path.dirname(config), PACKAGE, *sys.path)]
        self.anchors = list(map(Root, folders))
        command = [config, output, sources, list(map(os.path.abspath, sources)), settings]
        python = [sys.version, sys.executable, folders, bool(os.environ.get("FSMR_NO_NATIVE"))]
        self._facts: list[object] = [command, python]
        if sys.platform != "win32":  # another user may not be allowed to read the same files
            self._facts.append([os.geteuid(), os.getgroups()])

    def digest(self, note: Note, stamps: list[bytes]) -> bytes:
        """Of this request, and the stamps of the note's paths."""
        targets = [os.path.realpath(self.anchors[0].absolute(path)) for path in note.followed]
        return xxh3_128_digest(b"".join([ascii([self._facts, targets]).encode(), *stamps]))

    def store_stamps(self) -> bytes:
        """They are always too recent to trust. But a builder removes the note before it commits."""
        return disk.stamps(self.output, _OF_THE_STORE, _EVER)


def if_it_holds(request: Request, will_build: bool = True) -> Note | None:
    """Raises OSError. Before a build, one that no longer holds is removed, which asks for another."""
    if (note := read(request)) is None:
        if will_build:
            withdraw(request.output)
        return None
    is_busy = os.path.exists(os.path.join(request.output, _SCRATCH))
    return None if is_busy or is_being_written(request.anchors[0].folder) else note


def read(request: Request) -> Note | None:
    """None if it is of another request, or something has changed. Raises OSError."""
    if (note := _load(request.output)).store != request.store_stamps():
        return None
    try:
        is_same = note.digest == request.digest(note, _stamps(note, request.anchors))
    except (OSError, ValueError, TypeError, IndexError):
        return None
    return note if is_same and not (note.measured and _measures_otherwise(note, request.anchors[0])) else None


def restamp(request: Request, before: bytes) -> None:
    """After a build that committed nothing. On Windows, opening the store to write has changed its stamp."""
    if (now := request.store_stamps()) != before and (note := _load(request.output)).store == before:
        note.store = now
        note.save(request.output)


def digest_of_files(root: Root, files: list[str], folders: list[str]) -> bytes:
    """Of the files' content, and all names in the folders. An export is too recent to go by stamps."""
    walks = (os.walk(root.absolute(folder)) for folder in folders)
    listing = sorted(
        (folder, sorted(inner), sorted(names)) for walk in walks for folder, inner, names in walk
    )
    digest = xxh3_128(ascii(listing).encode())
    for path in files:
        with disk.reader(root.absolute(path)) as file:
            while chunk := file.read(1 << 18):
                digest.update(chunk)
            digest.update(b"%d" % file.tell())
    return digest.digest()


def is_being_written(project: str) -> bool:
    return any(os.path.exists(os.path.join(project, name)) for name in (WRITE_LOCK, WRITE_JOURNAL))


def withdraw(output: str) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.remove(os.path.join(output, FILE))
    except FileNotFoundError:
        pass


def _load(output: str) -> Note:
    """One that is torn comes back empty. Raises OSError."""
    note, content = Note(), disk.read(os.path.join(output, FILE))
    try:
        vars(note).update(marshal.loads(zlib.decompress(content)))
    except (zlib.error, ValueError, EOFError, TypeError):
        return Note()
    return note


def _stamps(note: Note, roots: list[Root]) -> list[bytes]:
    before = disk.trusted_before()
    return [
        *(disk.stamps(roots[0].absolute(source), paths.split("\0"), before) for source, paths in note.trees),
        *(disk.stamp(roots[anchor].absolute(path), before) for anchor, path in note.others),
    ]


def _measures_otherwise(note: Note, root: Root) -> bool:
    from fsmr.sources.dependencies import measure, moved

    return any(measure(moved(name, root.absolute)) != digest for name, digest in note.measured.items())
