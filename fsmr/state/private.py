"""A private copy of a store, for builds that are not published. The original is only read."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress

from fsmr.platform.windows.file_calls import remove_folder
from fsmr.sources.dependencies import digest_of
from fsmr.state.folder import OutputFolder
from fsmr.store import soundness
from fsmr.store.connection import disconnect, file_id
from fsmr.store.environment import BOOKKEEPING, DATA_FILE, LOCK_FILE, SIZE_FILE, open_environment

_TRIES = 5  # at copying a store that a watcher keeps writing to
_LARGEST_PAGE = 64 << 10


class PrivateFolder(OutputFolder):
    is_private = True

    def __init__(self, original: str, notice: Callable[[str], None]) -> None:
        """It starts empty if `original` has no store of fsmr's."""
        super().__init__(os.path.realpath(tempfile.mkdtemp(prefix="fsmr-")), notice)
        self._discard = weakref.finalize(self, remove_folder, self.path)
        self._data = os.path.join(self.path, DATA_FILE)
        self._buffers = os.path.join(self.path, BOOKKEEPING, "buffers")
        os.makedirs(self._buffers)
        with suppress(OSError):  # the copy only saves work
            self._copy(original)

    def __exit__(self, *_: object) -> None:
        try:
            disconnect(self.path)
            super().__exit__()
        finally:
            self._discard()

    def stand_ins(self, buffers: Mapping[str, bytes | None]) -> dict[str, str]:
        """Writes each buffer to a file, for `disk.use_stand_ins`. An unchanged one keeps its stamp."""
        paths = {}
        for path, content in buffers.items():
            real = os.path.realpath(path)
            if content is None:
                paths[real] = os.path.join(self._buffers, "nothing")
                continue
            paths[real] = os.path.join(self._buffers, digest_of(content).hex())
            with suppress(FileExistsError), open(paths[real], "xb") as file:
                file.write(content)
            while not os.path.exists(folder := os.path.dirname(real)) and folder != real:
                paths[real := folder] = self._buffers
        for path in {entry.path for entry in os.scandir(self._buffers)} - {*paths.values()}:
            os.remove(path)
        return paths

    def savepoint(self) -> Callable[[], None]:
        """Returns a function that takes back the next build's commit, and ends all reads of it.

        An LMDB commit overwrites nothing that is in use but one of the file's first two pages, which name
        its roots. With those as they were, it is as if the builder had been killed just before its commit.
        """
        before, start = file_id(self.path), b""
        if before:
            with open(self._data, "rb") as file:
                start = file.read(2 * _LARGEST_PAGE)

        def revert() -> None:
            disconnect(self.path)
            if before and file_id(self.path) == before:
                with open_environment(self.path, readonly=True, lock=False) as env:
                    roots = start[: 2 * env.stat()["psize"]]
                with open(self._data, "r+b") as file:
                    file.write(roots)
                soundness.vouch_for(self.path)
            else:
                self._remove(DATA_FILE)
            self._remove(LOCK_FILE)  # it has the number of the last commit

        return revert

    def _copy(self, original: str) -> None:
        """Unless it is known to be sound, the first build checks the copy, as it would any."""
        for _ in range(_TRIES):
            stamp = soundness.stamp_of(original)
            for name in (SIZE_FILE, DATA_FILE):
                shutil.copyfile(os.path.join(original, name), os.path.join(self.path, name))
            if soundness.stamp_of(original) == stamp:
                if soundness.noted_stamp(original) == stamp:
                    soundness.vouch_for(self.path)
                return

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.remove(os.path.join(self.path, name))
