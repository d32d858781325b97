"""Reads and parses files, once each, and hands out their data so that no mapper sees another's changes."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import ormsgpack

from fsmr import formats
from fsmr.config.model import Config, Job, Loader
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.list_edits import with_edits_applied
from fsmr.core.merging import merge, settle_but_edits
from fsmr.core.spans import Span
from fsmr.core.values import SKIP, UNPACKABLE, BadValue, plain_packer, unpack
from fsmr.formats.content import RawFile
from fsmr.formats.stretches import Chooser, CutList, cut_list
from fsmr.sources import disk
from fsmr.sources.dependencies import UNKNOWN, agree, digest_of
from fsmr.sources.origins import about_file, first_line_of, path_of, whole_file
from fsmr.sources.routes import Router
from fsmr.tasks import Round
from fsmr.worker.failures import NOT_THE_PLUGINS, describe
from fsmr.worker.parsing import cache

if TYPE_CHECKING:
    from fsmr.worker.typed import Types

_UNSET: Any = object()

# Twice as fast as msgpack, but it converts types that it should refuse. Plain data has none of those.
_pack_plain = partial(ormsgpack.packb, option=ormsgpack.OPT_NON_STR_KEYS)
_unpack_plain = partial(ormsgpack.unpackb, option=ormsgpack.OPT_NON_STR_KEYS)


class Parsed:
    """Parsed data, as an object, as a msgpack snapshot, or both. Plain data is a built-in loader's."""

    def __init__(
        self,
        pack: Callable[[Any], bytes],
        data: Any = _UNSET,
        packed: bytes | None = None,
        is_plain: bool = True,
    ) -> None:
        self._pack, self._data, self._lent, self._is_plain = pack, data, _UNSET, is_plain
        if packed is not None:
            self.__dict__["snapshot"] = packed

    @cached_property
    def snapshot(self) -> bytes | None:
        """None if msgpack cannot hold the data exactly, as with a plugin loader's own objects."""
        return _try(_pack_plain if self._is_plain else self._pack, self._data)

    def shared(self) -> Any:
        """The data, for code that only reads it."""
        if not self._is_plain and self.snapshot is None:  # even reading a defaultdict changes it
            return self.copy()
        if self._data is _UNSET:
            # Checking that a mapper left its copy alone costs less than freeing it and making another.
            intact = self._lent is not _UNSET and _try(self._pack, self._lent) == self.snapshot
            self._data, self._lent = self._lent if intact else self.copy(), _UNSET
        return self._data

    def copy(self) -> Any:
        if self.snapshot is None:
            return copy.deepcopy(self._data)
        return _unpack_plain(self.snapshot) if self._is_plain else unpack(self.snapshot)

    def lend(self) -> Any:
        """The data, for a mapper that may change it and has finished before the next call here."""
        if self.snapshot is None:
            return self.copy()
        self._lent, self._data = self.shared(), _UNSET
        return self._lent


def _try(pack: Callable[[Any], bytes], data: Any) -> bytes | None:
    try:
        return pack(data)
    except UNPACKABLE:
        return None


MAX_FILE_BYTES = 2 << 30


class LoadedFile:
    """One file, or one piece of it, under one loader."""

    parsed: Parsed

    def __init__(
        self, loaded_files: "LoadedFiles", origin: bytes, loader: Loader, piece: Sequence[int] | None
    ) -> None:
        self._loaded_files, self.origin, self.loader, self._piece = loaded_files, origin, loader, piece
        self.about = about_file(loaded_files.config.sources, origin)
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
            agree(self._loaded_files.digests, {self.origin: digest})
        return content

    def data(self, read_only: bool, is_last: bool = False) -> Any:
        """The data for one mapper. The last to be given a file may do with it as it likes."""
        if self.loader.format.streamed:  # an iterator, so each job needs its own
            return formats.load(*self.raw)
        if read_only or (is_last and not self.is_kept):
            return self.parsed.shared()
        return self.parsed.copy() if self.is_kept else self.parsed.lend()

    def record_blocks(self, chooser: Chooser) -> Iterator[list[Any]]:
        """The chosen records of an unread file, which are never all in memory. Raises LoadError or Failure.

        If a stretch of a list leaves a doubt, they end there, and the file has then been parsed whole.
        """
        errors: list[Diagnostic] = []
        types = self._loaded_files.types if self.loader.typed else None
        if self.cut_list:

            def load(raw: RawFile) -> Any:
                data, errors = types.load(self.loader, raw) if types else (formats.load(*raw), [])
                return None if errors else data

            try:
                yield from self.cut_list.blocks(load, chooser)
            except formats.LoadError:
                self.is_unread, self.parsed = False, self._loaded_files.parse(self)
        elif types:
            yield from types.blocks(self.loader, self.raw, errors, chooser)
        else:
            from fsmr.formats.sheets import untyped

            yield from untyped.blocks(self.raw, chooser)
        _with_errors(self, None, errors)

    @cached_property
    def cut_list(self) -> CutList | None:
        return cut_list(self.raw)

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
        span = self.document.span(at) if at is not None and not self.loader.is_plugin else None
        return self._at(found, span)

    def failure(self, message: str, hint: str | None = None) -> Failure:
        return Failure(self.diagnostic(message, hint=hint)._replace(shared=True))

    def load_failure(self, error: formats.LoadError) -> Failure:
        return Failure(*self.own(error.diagnostics))

    def own(self, errors: Iterable[Diagnostic]) -> list[Diagnostic]:
        """A loader's diagnostics, with this file's name and lines."""
        path, source, file = self.about.path, self.about.source, self.about.file
        return [
            self._at(
                Diagnostic(each.message, None, path, source, file, hint=each.hint, shared=True), each.span
            )
            for each in errors
        ]

    def _at(self, found: Diagnostic, span: Span | None) -> Diagnostic:
        return found.at(span, self.excerpt(span.line)) if span else found

    @cached_property
    def excerpt(self) -> Callable[[int], str | None]:
        return formats.excerpter(*self.raw)

    @cached_property
    def document(self) -> formats.Document:
        if self.loader.typed and (types := self._loaded_files.types):
            return types.document(self.loader, self.raw)
        return formats.document(*self.raw)

    @property
    def raw(self) -> RawFile:
        return RawFile(self.loader.use, self.content, self.loader.options, self.first_line)


def _with_errors(loaded: LoadedFile, data: Any, errors: list[Diagnostic]) -> Any:
    if errors:
        loaded.errors = loaded.own(errors)
    return data


_KEPT_BYTES, _KEPT_AT_LEAST = 8 << 20, 16


class LoadedFiles:
    """The files of one build, in one worker."""

    def __init__(
        self,
        config: Config,
        router: Router,
        types: "Types | None",
        round: Round,
        call: Callable[[Loader, LoadedFile], Any],
    ) -> None:
        self.config, self.router, self._round, self._call_plugin = config, router, round, call
        self.types, self.pack = types, plain_packer()
        self._lasting = cache.Cache(round.cache) if round.cache else None
        self._passing = cache.Cache(round.scratch)  # for parses that only this build can use again
        self._kept: dict[tuple[bytes, bytes], tuple[LoadedFile | Failure, int]] = {}  # with their sizes
        self._kept_digests: dict[bytes, bytes] = {}
        self._kept_bytes = 0
        self._inherited: dict[tuple[Any, ...], Parsed] = {}
        self.start_task()

    def start_task(self) -> None:
        self.digests: dict[bytes, bytes] = {}
        self.parsed: list[bytes] = []
        # A kept file's time is its own, and not that of the first file to want it.
        self.timing: Callable[[bytes], AbstractContextManager[object]] = nullcontext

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
        was_mapped: bool = False,
    ) -> LoadedFile:
        """Raises Failure. With the content's `digest` and a cached parse, the file is not even read."""
        loaded = LoadedFile(self, origin, loader, piece)
        loaded.digest = digest
        if digest == UNKNOWN or loader.format.streamed:
            _ = loaded.content
        if loader.format.streamed:
            self.parsed.append(whole_file(origin))
            return loaded
        lasting = self._lasting if loader.format.cacheable and not piece else None
        parses = lasting or self._passing

        def entry() -> bytes:
            return cache.entry_name(loaded.digest + (b"" if lasting else origin), loader, self._round.engine)

        # A digest from the host means that this build, or an earlier one, has been here.
        may_be_cached = digest != UNKNOWN or (lasting and (was_mapped or self._round.cache_is_useful))
        if may_be_cached and (packed := parses.fetch(entry())):
            loaded.parsed = Parsed(self.pack, packed=packed, is_plain=not loader.is_plugin)
            if not piece:
                agree(self.digests, {origin: loaded.digest})
            return loaded
        loaded.parsed = self.parse(loaded)
        is_wanted = wanted_later or (lasting and not loaded.is_quick)
        packed = loaded.parsed.snapshot if is_wanted and not loaded.errors else None
        if packed and (wanted_later or len(packed) <= cache.MAX_ENTRY_BYTES):
            parses.keep(entry(), packed)
        return loaded

    def unread(self, origin: bytes, loader: Loader, digest: bytes = UNKNOWN) -> LoadedFile:
        """For `record_blocks`, if it is a sheet or a list that can be cut. Otherwise as `open`."""
        loaded = LoadedFile(self, origin, loader, None)
        if not (loader.format.tabular or loaded.cut_list):
            return self.open(origin, loader, digest)
        loaded.is_unread = True
        self.parsed.append(origin)
        return loaded

    def directory_file(self, origin: bytes, job: Job) -> LoadedFile:
        """As a job sees it: read by its type, if its records inherit."""
        return self.kept(origin, job.reads_as if job.params.get("inherit") else b"")

    def kept(self, origin: bytes, typed: bytes = b"") -> LoadedFile:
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

    def _open_to_keep(self, origin: bytes, typed: bytes) -> tuple[LoadedFile | Failure, int]:
        """One that has been let go comes back from the parse cache."""
        loader, digest = self.loader_of(origin), self._kept_digests.get(origin, UNKNOWN)
        loader = loader._replace(typed=typed, is_defaults=True) if typed else loader
        try:
            with self.timing(origin):
                loaded = self.open(origin, loader, digest, wanted_later=loader.is_plugin)
            if loaded.errors and not typed:
                raise Failure(*loaded.errors)
        except Failure as failure:
            if origin not in self.digests:  # nothing was parsed, so there is nothing to save
                raise
            return failure, 0
        loaded.is_kept, self._kept_digests[origin] = True, loaded.digest
        weight = loaded.shed()
        self._kept_bytes += weight
        return loaded, weight

    def loader_of(self, origin: bytes) -> Loader:
        path = path_of(origin)
        return self.router.loader(path, self.router.of_path(path))

    def inherited(self, parents: Sequence[LoadedFile], keeps_edits: bool) -> Parsed:
        """Edits of lists are kept for a row, where a type's default may lie beneath them."""
        key = (keeps_edits, *((parent.origin, parent.loader.typed) for parent in parents))
        if key not in self._inherited:
            merged: dict[Any, Any] = {}
            for parent in parents:
                data = parent.data(read_only=True)
                if data is not None and not isinstance(data, dict):
                    raise parent.failure(f"a directory file must be a mapping, not a {type(data).__name__}")
                merged = merge(merged, data or {})
            try:
                merged = {} if (settled := settle_but_edits(merged)) is SKIP else settled
                merged = merged if keeps_edits else with_edits_applied(merged)
            except BadValue as error:
                raise parents[-1].failure(f"this directory file, or one above it, {error}") from None
            if len(self._inherited) >= 16:  # files come in path order, so old entries are of no more use
                self._inherited.clear()
            self._inherited[key] = Parsed(
                self.pack, merged, is_plain=not any(each.loader.is_plugin for each in parents)
            )
        return self._inherited[key]

    def parse(self, loaded: LoadedFile) -> Parsed:
        loader, types = loaded.loader, self.types if loaded.loader.typed else None
        raw = loaded.raw
        self.parsed.append(whole_file(loaded.origin))
        if not loader.is_plugin:
            if not types and (data := formats.load_quickly(*raw)) is not NotImplemented:
                loaded.is_quick = True
                return Parsed(self.pack, data)
            try:
                return Parsed(
                    self.pack,
                    _with_errors(loaded, *types.load(loader, raw)) if types else formats.load(*raw),
                )
            except formats.LoadError as error:
                raise loaded.load_failure(error) from None
        try:
            data = self._call_plugin(loaded.loader, loaded)
            data = list(data) if isinstance(data, Iterator) else data
            parsed = Parsed(
                self.pack,
                _with_errors(loaded, *types.read(loader, data)) if types else data,
                is_plain=False,
            )
            # A copy, since the loader may share parts of its result between files.
            return Parsed(self.pack, parsed.copy(), parsed.snapshot, is_plain=False)
        except formats.LoadError as error:
            raise loaded.load_failure(error) from None
        except (Failure, *NOT_THE_PLUGINS):
            raise
        except BaseException as error:
            message, trace = describe(error)
            found = loaded.failure(f"the loader {loader.use} raised {message}").first
            raise Failure(found._replace(trace=trace)) from None
