"""A draft's steps, and the folder beside the store in which they outlast the process. No build reads it."""

import hashlib
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from fsmr import wire
from fsmr.core.diagnostics import Diagnostic
from fsmr.state.lock import wait_for_lock
from fsmr.store.environment import BOOKKEEPING, StoreError
from fsmr.workspace.editing.requests import decode_request, encode_request
from fsmr.workspace.proposal import EditedFile, Hunk, Request

_ROOM_FOR_VERSIONS = 256 << 20  # beyond it the oldest go, and their steps must be planned again


class FileEdit(NamedTuple):
    """From one version of a file to another, each known by its digest. None stands for no file."""

    path: str
    old: str | None
    new: str | None
    moved_from: str | None
    cells: Sequence[Hunk]  # of a workbook, whose versions cannot be compared as lines

    def opposite(self) -> "FileEdit":
        cells = [each._replace(old=each.new, new=each.old) for each in reversed(self.cells)]
        return FileEdit(self.path, self.new, self.old, None, cells)


class Step(NamedTuple):
    """One thing that a person did."""

    request: Request
    files: Sequence[FileEdit] | None = ()  # None if it was planned with the next step, which has them
    refusals: Sequence[Diagnostic] = ()  # why it does not apply, since someone else's change
    is_undo: bool = False  # it takes the request back, which had been saved


class Steps(NamedTuple):
    saved: list[Step]
    unsaved: list[Step]
    undone: list[Step]  # the next to redo is last
    ground: str = ""  # a digest of the project that the unsaved ones were planned in


def version_of(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


class DraftFolder:
    def __init__(self, output: str) -> None:
        """Raises StoreError or OSError."""

        def refuse() -> None:
            raise StoreError(f"another `fsmr serve --edit` has the draft of {output}")

        self._path = Path(output, BOOKKEEPING, "draft")
        self._steps, self._versions = self._path / "steps", self._path / "versions"
        self._versions.mkdir(parents=True, exist_ok=True)
        self._lock = wait_for_lock(str(self._path / "lock"), refuse)
        self._unwritten: dict[str, bytes] = {}
        self._encodings: dict[int, tuple[Step, bytes]] = {}  # by id, as one step may set a million values

    def close(self) -> None:
        self._lock.close()

    def read(self) -> Steps:
        """Raises ValueError, and has then put what it cannot read aside."""
        if not self._steps.exists():
            return Steps([], [], [])
        try:
            *lists, ground = wire.decode(self._steps.read_bytes())
            saved, unsaved, undone = ([_decoded(*wire.decode(step)) for step in each] for each in lists)
        except (ValueError, TypeError, KeyError):
            aside = self._steps.replace(self._path / "unreadable")
            raise ValueError(f"the last draft cannot be read, and was moved to {aside}") from None
        return Steps(saved, unsaved, undone, ground)

    def write(self, steps: Steps) -> None:
        """Raises OSError. What could not be written stays in memory, for the next time."""
        self._versions.mkdir(parents=True, exist_ok=True)  # the output may have been deleted
        files = (file for step in chain(*steps[:3]) for file in step.files or ())
        wanted = {version for file in files for version in (file.old, file.new)}
        for version, content in list(self._unwritten.items()):
            if version in wanted and not (path := self._versions / version).exists():
                self._replace(path, zlib.compress(content, 1))
            del self._unwritten[version]
        known, every = self._encodings, chain(*steps[:3])
        self._encodings = {id(each): known.get(id(each)) or (each, _encoded(each)) for each in every}
        encoded = [[self._encodings[id(step)][1] for step in each] for each in steps[:3]]
        self._replace(self._steps, wire.encode([*encoded, steps.ground]))
        room = _ROOM_FOR_VERSIONS
        for each in sorted(os.scandir(self._versions), key=lambda each: -each.stat().st_mtime_ns):
            if each.name not in wanted or (room := room - each.stat().st_size) < 0:
                os.remove(each)

    def note(self, file: EditedFile) -> FileEdit:
        """Keeps both versions."""
        old, new = versions = [version_of(each) for each in file.change[:2]]
        self._unwritten |= {a: b or b"" for a, b in zip(versions, file.change[:2], strict=True) if a}
        return FileEdit(file.path, old, new, file.change.moved_from, [x for x in file.hunks if x.cell])

    def content(self, version: str | None) -> bytes | None:
        """Raises KeyError if it is no longer kept."""
        if version is None:
            return None
        with suppress(OSError, zlib.error):
            return zlib.decompress((self._versions / version).read_bytes())
        return self._unwritten[version]

    def _replace(self, path: Path, content: bytes) -> None:
        (staged := self._path / "staged").write_bytes(content)
        staged.replace(path)


def _encoded(step: Step) -> bytes:
    files = [[*file[:-1], list(map(list, file.cells))] for file in step.files or ()]
    return wire.encode([encode_request(step.request), None if step.files is None else files, *step[2:]])


def _decoded(request: Any, files: Any, refusals: list[Diagnostic], is_undo: bool) -> Step:
    files = files and [FileEdit._make([*file[:-1], list(map(Hunk._make, file[-1]))]) for file in files]
    return Step(decode_request(request), files, refusals, is_undo)
