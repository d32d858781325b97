"""Reads and parses files, once each, and points into them."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fsmr import loaders
from fsmr.config.model import Config, Job, Loader
from fsmr.diagnostics import Diagnostic
from fsmr.loaders.content import RawFile
from fsmr.merging import merge, settle
from fsmr.sources import disk
from fsmr.sources.dependencies import UNKNOWN, agree, digest_of
from fsmr.sources.origins import about_file, first_line_of, path_of, whole_file
from fsmr.sources.routes import Router
from fsmr.store.values import SKIP, BadValue, plain_packer
from fsmr.tasks import Round
from fsmr.worker.failures import NOT_THE_PLUGINS, Failure, describe
from fsmr.worker.parsing import cache
from fsmr.worker.parsing.parsed import Parsed

if TYPE_CHECKING:
    from fsmr.loaders.sheets.sheet_records import Choose
    from fsmr.worker.typed import Types

MAX_FILE_BYTES = 2 << 30
_KEPT_BYTES, _KEPT_AT_LEAST = 8 << 20, 16


class Document:
    """One file, or one piece of it, under one loader."""

    parsed: Parsed

    def __init__(
        self, documents: "Documents", origin: bytes, loader: Loader, piece: Sequence[int] | None
    ) -> None:
        self._documents, self.origin, self.loader, self._piece = documents, origin, loader, piece
        self.about = about_file(documents.config.sources, origin)
        self.path = self.about.path or ""
        self.first_line = first_line_of(origin)
        self.digest = UNKNOWN
        self.is_kept = self.is_unread = False
        self.is_quick = False  # to parse again, so that the parse cache would save nothing
        self.errors: Sequence[Diagnostic] = ()  # of values that do not fit the loader's type

    @property
    def has_blank_cells(self) -> bool:
        """Whether the data holds values for them. A job's type leaves them out instead."""
        return self.loader.format.tabular and not self.loader.typed

    @cached_property
    def content(self) -> bytes:
        try:
            with (disk.buffered if self._piece else disk.reader)(self.about.file or "") as file:
                if self._piece:
                    file.seek(self._piece[0])
                    content = file.read(self._piece[1])
                elif os.fstat(file.fileno()).st_size <= MAX_FILE_BYTES:
                    content = file.read()
                else:
                    hint = 'The loaders lines and jsonl take larger files with "split".'
                    raise self.failure("it is larger than 2 GiB, the most that is read whole", hint)
        except OSError as error:
            raise self.failure(f"cannot read it: {error.strerror}") from None
        digest = digest_of(content)
        if self._piece and self.digest not in (UNKNOWN, digest):
            raise self.failure("it changed while its pieces were being read", "Build again.")
        self.digest = digest
        if not self._piece:
            agree(self._documents.digests, {self.origin: digest})
        return content

    def data(self, read_only: bool, is_last: bool = False) -> Any:
        """The data for one mapper. The last to be given a file may do with it as it likes."""
        if self.loader.format.streamed:  # an iterator, so each job needs its own
            return loaders.load(*self.raw)
        if read_only or (is_last and not self.is_kept):
            return self.parsed.shared()
        return self.parsed.copy() if self.is_kept else self.parsed.lend()

    def record_blocks(self, choose: "Choose") -> Iterator[list[Any]]:
        """The chosen rows of an unread sheet, which is never all in memory as records. Raises LoadError."""
        from fsmr.loaders.sheets import untyped

        errors: list[loaders.LoadError] = []
        if self.loader.typed and (types := self._documents.types):
            yield from types.blocks(self.loader, self.raw, errors, choose)
        else:
            yield from untyped.blocks(self.raw, choose)
        _typed(self, None, errors)

    def shed(self) -> int:
        """Let go of the content, unless it is the data. Returns about the size of what is left."""
        if self.loader.format.streamed:
            return len(self.content)
        return len(self.__dict__.pop("content", None) or self.parsed.snapshot or b"")

    def diagnostic(
        self, message: str, at: Sequence[Any] | None = None, hint: str | None = None
    ) -> Diagnostic:
        """A diagnostic about this file, at a place in its data."""
        found = self.about._replace(message=message, hint=hint)
        position = self._locator(at) if at is not None and self.loader.use in loaders.NAMES else None
        return self._at(found, position) if position else found

    def failure(self, message: str, hint: str | None = None) -> Failure:
        return Failure(self.diagnostic(message, hint=hint)._replace(shared=True))

    def load_failure(self, error: loaders.LoadError) -> Failure:
        found = []
        for each in (error, *error.others):
            about = self.about._replace(message=each.message, hint=each.hint, shared=True)
            found.append(self._at(about, each.position) if each.position else about)
        return Failure(*found)

    def _at(self, found: Diagnostic, position: loaders.Position) -> Diagnostic:
        line, column, cell, excerpt, caret = position
        text = self.excerpt(line) if excerpt is None else excerpt
        return found.at(line, column if caret is None else caret + 1, text)._replace(column=column, cell=cell)

    @cached_property
    def excerpt(self) -> Callable[[int], str | None]:
        return loaders.excerpter(*self.raw)

    @cached_property
    def _locator(self) -> loaders.Locator:
        if self.loader.typed and (types := self._documents.types):
            return types.locator(self.loader, self.raw)
        return loaders.locator(*self.raw)

    @property
    def raw(self) -> RawFile:
        return RawFile(self.loader.use, self.content, self.loader.options, self.first_line)


class Documents:
    """The documents of one build, in one worker."""

    def __init__(
        self,
        config: Config,
        router: Router,
        types: "Types | None",
        round: Round,
        call: Callable[[Loader, Document], Any],
    ) -> None:
        self.config, self.router, self._round, self._call_plugin = config, router, round, call
        self.types, self.pack = types, plain_packer()
        self._lasting = cache.Cache(round.cache) if round.cache else None
        self._passing = cache.Cache(round.scratch)  # for parses that only this build can use again
        self._kept: dict[tuple[bytes, bytes], tuple[Document | Failure, int]] = {}  # with their sizes
        self._kept_digests: dict[bytes, bytes] = {}
        self._kept_bytes = 0
        self._inherited: dict[tuple[tuple[bytes, bytes], ...], Parsed] = {}
        self.start_task()

    def start_task(self) -> None:
        self.digests: dict[bytes, bytes] = {}
        self.parsed: list[bytes] = []

    def end_task(self) -> None:
        self._passing.close()
        if self._lasting:
            self._lasting.close()

    def open(
        self,
        origin: bytes,
        loader: Loader,
        digest: bytes = UNKNOWN,
        piece: Sequence[int] | None = None,
        wanted_later: bool = False,
    ) -> Document:
        """Raises Failure. With the content's `digest` and a cached parse, the file is not even read."""
        document = Document(self, origin, loader, piece)
        document.digest = digest
        if digest == UNKNOWN or loader.format.streamed:
            _ = document.content
        if loader.format.streamed:
            self.parsed.append(whole_file(origin))
            return document
        lasting = self._lasting if loader.format.cacheable and not piece else None
        parses = lasting or self._passing

        def entry() -> bytes:
            return cache.entry_name(document.digest + (b"" if lasting else origin), loader)

        # A digest from the host means that this build, or an earlier one, has been here.
        may_be_cached = digest != UNKNOWN or (lasting and self._round.cache_is_useful)
        if may_be_cached and (packed := parses.fetch(entry())):
            document.parsed = Parsed(self.pack, packed=packed, is_plain=loader.use in loaders.NAMES)
            if not piece:
                agree(self.digests, {origin: document.digest})
            return document
        document.parsed = self._parse(document)
        is_wanted = wanted_later or (lasting and not document.is_quick)
        packed = document.parsed.snapshot if is_wanted and not document.errors else None
        if packed and (wanted_later or len(packed) <= cache.MAX_ENTRY_BYTES):
            parses.keep(entry(), packed)
        return document

    def unread(self, origin: bytes, loader: Loader) -> Document:
        """For `record_blocks`."""
        document = Document(self, origin, loader, None)
        document.is_unread = True
        self.parsed.append(origin)
        return document

    def directory_file(self, origin: bytes, job: Job) -> Document:
        """As a job sees it: read by its type, if its records inherit."""
        return self.kept(origin, job.reads_as if job.params.get("inherit") else b"")

    def kept(self, origin: bytes, typed: bytes = b"") -> Document:
        """A directory file or a `file.read` target: parsed once for all the files that want it."""
        way = origin, typed
        found, weight = self._kept.pop(way) if way in self._kept else self._open_to_keep(origin, typed)
        self._kept[way] = found, weight  # the most recently used go last
        while self._kept_bytes > _KEPT_BYTES and len(self._kept) > _KEPT_AT_LEAST:
            self._kept_bytes -= self._kept.pop(next(iter(self._kept)))[1]
        if isinstance(found, Failure):
            raise Failure(*found.diagnostics)
        agree(self.digests, {origin: found.digest})
        return found

    def _open_to_keep(self, origin: bytes, typed: bytes) -> tuple[Document | Failure, int]:
        """One that has been let go comes back from the parse cache."""
        loader, digest = self.loader_of(origin), self._kept_digests.get(origin, UNKNOWN)
        loader = loader._replace(typed=typed, is_defaults=True) if typed else loader
        try:
            document = self.open(origin, loader, digest, wanted_later=":" in loader.use)
            if document.errors and not typed:
                raise Failure(*document.errors)
        except Failure as failure:
            if origin not in self.digests:  # nothing was parsed, so there is nothing to save
                raise
            return failure, 0
        document.is_kept, self._kept_digests[origin] = True, document.digest
        weight = document.shed()
        self._kept_bytes += weight
        return document, weight

    def loader_of(self, origin: bytes) -> Loader:
        path = path_of(origin)
        return self.router.loader(path, self.router.of_path(path))

    def inherited(self, parents: Sequence[Document]) -> Parsed:
        key = tuple((parent.origin, parent.loader.typed) for parent in parents)
        if key not in self._inherited:
            merged: dict[Any, Any] = {}
            for parent in parents:
                data = parent.data(read_only=True)
                if data is not None and not isinstance(data, dict):
                    raise parent.failure(f"a directory file must be a mapping, not a {type(data).__name__}")
                merged = merge(merged, data or {})
            try:
                merged = {} if (settled := settle(merged)) is SKIP else settled
            except BadValue as error:
                raise parents[-1].failure(f"this directory file, or one above it, {error}") from None
            if len(self._inherited) >= 16:  # files come in path order, so old entries are of no more use
                self._inherited.clear()
            self._inherited[key] = Parsed(
                self.pack, merged, is_plain=all(":" not in each.loader.use for each in parents)
            )
        return self._inherited[key]

    def _parse(self, document: Document) -> Parsed:
        loader, types = document.loader, self.types if document.loader.typed else None
        use, raw = loader.use, document.raw
        self.parsed.append(whole_file(document.origin))
        if use in loaders.NAMES:
            if not types and (data := loaders.load_quickly(*raw)) is not NotImplemented:
                document.is_quick = True
                return Parsed(self.pack, data)
            try:
                return Parsed(
                    self.pack, _typed(document, *types.load(loader, raw)) if types else loaders.load(*raw)
                )
            except loaders.LoadError as error:
                raise document.load_failure(error) from None
        try:
            data = self._call_plugin(document.loader, document)
            data = list(data) if isinstance(data, Iterator) else data
            parsed = Parsed(
                self.pack, _typed(document, *types.read(loader, data)) if types else data, is_plain=False
            )
            # A copy, since the loader may share parts of its result between files.
            return Parsed(self.pack, parsed.copy(), parsed.snapshot, is_plain=False)
        except (Failure, *NOT_THE_PLUGINS):
            raise
        except BaseException as error:
            message, trace = describe(error)
            [found] = document.failure(f"the loader {use} raised {message}").diagnostics
            raise Failure(found._replace(trace=trace)) from None


def _typed(document: Document, data: Any, errors: list[loaders.LoadError]) -> Any:
    if errors:
        document.errors = document.load_failure(loaders.LoadError.first_of(errors)).diagnostics
    return data
