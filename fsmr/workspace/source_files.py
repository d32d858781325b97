"""Source files, read in this process by the built-in loaders, and only as far as a question needs."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fsmr import formats
from fsmr.config.model import Job, Loader
from fsmr.formats.content import RawFile
from fsmr.sources import disk
from fsmr.sources.dependencies import digest_of
from fsmr.sources.origins import about_file, absolute_path, first_line_of
from fsmr.sources.pieces import cut
from fsmr.state.last_build import LastBuild
from fsmr.workspace.model import Path, Place

if TYPE_CHECKING:
    from fsmr.worker.typed import Types

_KEPT_FILES, _KEPT_BYTES = 256, 32 << 20


class SourceFile:
    """One file, or one piece of it, as a job read it. If it has changed since, only its name is of use."""

    def __init__(
        self, build: LastBuild, types: "Types | None", origin: bytes, loader: Loader, split: int | None
    ) -> None:
        self.origin, self.loader, self._types = origin, loader, types if loader.typed else None
        self._about = about_file(build.config.sources, origin)
        self.whole = Place.of(self._about)
        self.piece: tuple[int, int] | None = None
        content, digest = b"", None
        try:
            if split:
                pieces, digest = cut(self.whole.file, split, loader)
                starts = {each.first_line: (each.offset, each.size) for each in pieces}
                self.piece = starts.get(first_line_of(origin), (0, 0))
            with disk.buffered(self.whole.file) as file:
                offset, size = self.piece or (0, -1)
                file.seek(offset)
                content = file.read(size)
            digest = digest or digest_of(content)
        except OSError:
            pass
        self.whole = self.whole._replace(has_changed=digest != build.digest(origin))
        self.raw = RawFile(loader.use, content, loader.options, first_line_of(origin))

    @property
    def is_readable(self) -> bool:
        return not self.loader.is_plugin and not self.whole.has_changed

    @cached_property
    def data(self) -> Any:
        return self.load(self.raw.content)

    def load(self, content: bytes) -> Any:
        """What the job would read if this were the content. Raises LoadError."""
        raw = self.raw._replace(content=content)
        data = self._types.load(self.loader, raw)[0] if self._types else formats.load(*raw)
        return list(data) if isinstance(data, Iterator) else data

    def place(self, path: Path) -> Place:
        if not self.is_readable or not (span := self.document.span(path)):
            return self.whole
        shown = self._about.at(span, self._excerpt(span.line)).excerpt
        return self.whole._replace(line=span.line, column=span.column, cell=span.cell, excerpt=shown)

    @cached_property
    def document(self) -> formats.Document:
        document = self.document_of(self.raw.content)
        if "data" in vars(self):  # so that an edit need not read it again
            document.data = self.data
        return document

    def document_of(self, content: bytes) -> formats.Document:
        raw = self.raw._replace(content=content)
        return self._types.document(self.loader, raw) if self._types else formats.document(*raw)

    @cached_property
    def _excerpt(self) -> Any:
        return formats.excerpter(*self.raw)


class SourceFiles:
    """Keeps the files that were asked about last, for as long as they and the config stay the same."""

    def __init__(self, build: LastBuild) -> None:
        self._kept: dict[tuple[Any, ...], SourceFile] = {}
        self._size = 0
        self.types: Types | None = None
        if build.config.is_typed:
            from fsmr.worker import typed

            self.types = typed.Types(build.config, build.jobs)

    def input(self, build: LastBuild, job: Job, origin: bytes) -> SourceFile:
        split = job.split if b"\0\0" in origin[2:] else None
        return self._open(build, origin, job.name, build.loader(origin, job), split)

    def directory_file(self, build: LastBuild, job: Job, origin: bytes) -> SourceFile:
        loader = build.loader(origin)
        if job.reads_as and job.params.get("inherit"):
            loader = loader._replace(typed=job.reads_as, is_defaults=True)
        return self._open(build, origin, job.name, loader, None)

    def _open(
        self, build: LastBuild, origin: bytes, job: str, loader: Loader, split: int | None
    ) -> SourceFile:
        stamp = _stamp(absolute_path(build.config.sources, origin))
        name = origin, job, loader.is_defaults, build.digest(origin), stamp
        if (found := self._kept.pop(name, None)) is None:
            found = SourceFile(build, self.types, origin, loader, split)
            self._size += len(found.raw.content)
        while self._kept and (len(self._kept) >= _KEPT_FILES or self._size > _KEPT_BYTES):
            self._size -= len(self._kept.pop(next(iter(self._kept))).raw.content)
        self._kept[name] = found  # the most recently used go last
        return found


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = disk.status(path)
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
