"""What plugins are given: the `file` and `row` objects of mappers, and the rows of other tables."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from fsmr.config.model import Job, Loader
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.keys import Key, decode_key, encode_if_key
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import packed_at, unpack
from fsmr.core.wording import show
from fsmr.sources.dependencies import MISSING, PRESENT, Kind, agree, kind_of, measure
from fsmr.sources.origins import absolute_path, file_origin, row_of, source_of
from fsmr.state.summaries import file_read, read_prefixes, split_read
from fsmr.store.runs import ENTRY_OVERHEAD
from fsmr.tasks import Absence, Ask, Attribution, Lookup, Note
from fsmr.worker.parsing.files import LoadedFile, LoadedFiles

# After this many round trips for one table, ask whether it is small enough to have whole.
_TRIPS_BEFORE_WHOLE = 16
_KEYS_REMEMBERED = 20_000  # of each table, as being there


class Lookups:
    def __init__(self, ask: Ask, memory: int) -> None:
        self._ask, self._memory = ask, max(memory, 1 << 20)
        self._rows: dict[str, dict[bytes, bytes | None]] = defaultdict(dict)
        self._present: dict[str, set[bytes]] = defaultdict(set)
        self._whole: set[str] = set()
        self._trips: Counter[str] = Counter()
        self._size = 0

    def get(self, table: str, key: bytes) -> bytes | None:
        packed = self._rows[table].get(key, b"")  # no row packs to nothing
        if packed == b"":
            self.fetch(table, [key])
            return self._rows[table].get(key)
        return packed

    def rows(self, table: str, keys: set[bytes]) -> list[bytes]:
        """Those that are there. `get` then needs no trip for any."""
        if not self._rows[table].keys() >= keys:
            self.fetch(table, keys)
        return list(filter(None, map(self._rows[table].get, keys)))

    def lacking(self, table: str, keys: set[bytes]) -> set[bytes]:
        """Those that the table does not have. No row is sent for this."""
        present = self._present[table]
        if wanted := keys - present:
            missing = set(self._ask(Lookup(table, sorted(wanted), wants_missing=True)) or ())
            if len(present) < _KEYS_REMEMBERED:
                present |= wanted - missing
            return missing
        return set()

    def all_rows(self, table: str) -> dict[bytes, bytes]:
        """In order of key."""
        rows: dict[bytes, bytes] = {}
        while page := self._ask(Lookup(table, None, next(reversed(rows)) + b"\0" if rows else b"")):
            rows |= page
        return rows

    def fetch(self, table: str, keys: Iterable[bytes]) -> None:
        """Get many rows in one round trip."""
        if self._size > self._memory:
            self._rows.clear()
            self._whole.clear()
            self._size = 0
        if table in self._whole:
            return
        rows = self._rows[table]
        self._trips[table] += 1
        found = self._ask(Lookup(table, None)) if self._trips[table] == _TRIPS_BEFORE_WHOLE else None
        wanted = [key for key in keys if key not in rows] if found is None else []
        if found is None:
            rows.update(dict.fromkeys(wanted))
            found = self._ask(Lookup(table, wanted)) or {}
        else:
            self._whole.add(table)
        rows.update(found)
        self._size += sum(map(len, found.values())) + ENTRY_OVERHEAD * max(len(found), len(wanted))


_UNSET: Any = object()


class InputError(Exception):
    """A plugin raises this for a mistake in the data.

    `at` is a place in `file.data` or `row.value`, or for a reducer or combiner in the list of its values.
    """

    def __init__(self, message: str, at: Sequence[Any] | str | int = (), hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.at, self.hint = str(message), _as_place(at), hint

    def _among_values(self) -> tuple[int | None, list[Any]]:
        """Which of a key's values `at` names, and the place in it."""
        if not self.at or type(self.at[0]) is not int or self.at[0] < 0:
            return None, []
        return self.at[0], self.at[1:]


class BadParent(InputError):
    """A row's ancestors cannot be followed. Each of its descendants meets this too, in the same words."""

    def __init__(self, message: str, at: Sequence[Any], absence: Absence | None = None) -> None:
        super().__init__(message, at)
        self.absence = absence


class MissingRow(KeyError):
    def __init__(self, key: Any, table: str) -> None:
        super().__init__(key)
        self.key, self.table = key, table

    @property
    def message(self) -> str:
        return f"KeyError: {show(self.key)} is not a key of table {show(self.table)}"

    @property
    def absence(self) -> Absence:
        return Absence([self.table], encode_if_key(self.key))


class Scope:
    """What all the inputs of one job share in one task."""

    def __init__(
        self,
        job: Job,
        read_only: bool,
        loaded_files: LoadedFiles,
        lookups: Lookups,
        dependencies: dict[str, bytes],
        depend_on_loader: Callable[[str, Loader], None],
    ) -> None:
        self.job, self.read_only = job, read_only
        self.loaded_files, self.lookups, self.dependencies = loaded_files, lookups, dependencies
        self.read_prefixes = read_prefixes(job.needs)
        self._depend_on_loader = depend_on_loader

    def use_loader(self, loader: Loader) -> None:
        if loader.is_plugin:
            self._depend_on_loader(self.job.name, loader)


class Input:
    """What files and rows have in common. Its underscored parts are the engine's."""

    def __init__(self, scope: Scope, origin: bytes) -> None:
        self._scope, self._origin = scope, origin
        self._reads: dict[bytes, None] = {}
        self._warnings: list[Note] = []
        self._errors: list[Note] = []
        self._record: int | None = None  # the one that a built-in mapper is at
        self._skipped: set[int] = set()  # the numbers of records that gave no pair, for an error

    def lookup(self, table: str, key: Any, default: Any = _UNSET) -> Any:
        """A row of a table named in the job's `from` or `uses`."""
        scope = self._scope
        if table not in scope.read_prefixes:
            hint = did_you_mean(str(table), scope.job.needs) or 'Add it to the job\'s "uses".'
            raise InputError(f"the table {show(table)} is not one that this job may look up", hint=hint)
        if (encoded := encode_if_key(key)) and (packed := self._read(table, encoded)) is not None:
            return unpack(packed)
        if default is _UNSET:
            raise MissingRow(key, table)
        return default

    def warn(self, message: str, at: Sequence[Any] | str | int = ()) -> None:
        """Give a warning. `at`, such as (3, "price"), is a place in the data and gives the line."""
        self._warnings.append(self._note(str(message), _as_place(at)))

    def _read(self, table: str, key: bytes) -> bytes | None:
        self._track(table, key)
        return self._scope.lookups.get(table, key)

    def _track(self, table: str, key: bytes) -> None:
        self._reads[self._scope.read_prefixes[table] + key] = None

    def _fail(self, message: str, at: Sequence[Any], hint: str | None = None) -> None:
        self._errors.append(self._note(message, at, hint))

    def _note(self, message: str, at: Sequence[Any], hint: str | None = None) -> Note:
        return self._attribution(message, at, hint)

    def _attribution(self, message: str, at: Sequence[Any] = (), hint: str | None = None) -> Attribution:
        job = self._scope.job
        return Attribution(
            Diagnostic(message, job.shown_name, hint=hint, field=tuple(at)), job.name, self._origin
        )

    def _looked_up(self) -> list[tuple[str, bytes]]:
        needs = self._scope.job.needs
        return [(needs[table], key) for table, key in map(split_read, self._reads) if table is not None]


class Parent:
    """A directory file."""

    def __init__(self, loaded: LoadedFile, read_only: bool) -> None:
        self._loaded, self._read_only, self._data = loaded, read_only, _UNSET

    @property
    def path(self) -> str:
        return self._loaded.path

    @property
    def data(self) -> Any:
        if self._data is _UNSET:
            self._data = self._loaded.data(self._read_only)
        return self._data

    def __repr__(self) -> str:
        return f"<directory file {self.path!r}>"


class File(Input):
    """The input of a `files` job."""

    def __init__(
        self, scope: Scope, loaded: LoadedFile, parents: Sequence[LoadedFile], is_last: bool
    ) -> None:
        super().__init__(scope, loaded.origin)
        self._loaded, self._parent_files, self._is_last = loaded, parents, is_last
        self._data = self._inherited = self._parents = _UNSET

    @property
    def path(self) -> str:
        return self._loaded.path

    @property
    def source(self) -> str:
        return self._loaded.about.source or ""

    @property
    def first_line(self) -> int:
        return self._loaded.first_line

    @property
    def data(self) -> Any:
        if self._data is _UNSET:
            self._data = self._loaded.data(self._scope.read_only, self._is_last)
        return self._data

    @data.setter
    def data(self, value: Any) -> None:
        self._data = value

    @property
    def parents(self) -> list[Parent]:
        """The directory files that apply, outermost first."""
        if self._parents is _UNSET:
            self._parents = [Parent(loaded, self._scope.read_only) for loaded in self._parent_files]
        return self._parents  # type: ignore[no-any-return]

    @property
    def inherited(self) -> dict[Any, Any]:
        """The directory files' data, merged. The nearest wins."""
        if self._inherited is _UNSET:
            merged = self._scope.loaded_files.inherited(self._parent_files, self._scope.job.mapper.is_builtin)
            self._inherited = merged.shared() if self._scope.read_only else merged.copy()
        return self._inherited  # type: ignore[no-any-return]

    def nearest(self, name: str) -> Parent | None:
        return next(
            (parent for parent in self.parents[::-1] if posixpath.basename(parent.path) == name), None
        )

    def read(self, path: str) -> Any:
        """Another file's parsed content. The path is relative to this file's folder."""
        origin, dependency = self._beside(path, Kind.CONTENT)
        self._scope.use_loader(self._scope.loaded_files.loader_of(origin))
        try:
            loaded = self._scope.loaded_files.kept(origin)
        except Failure:
            self._depend(origin, dependency, digest := measure(dependency))
            if digest == MISSING:
                raise FileNotFoundError(f"there is no file {show(path)} beside {show(self.path)}") from None
            raise
        self._depend(origin, dependency, loaded.digest)
        return loaded.data(self._scope.read_only)

    def exists(self, path: str) -> bool:
        origin, dependency = self._beside(path, Kind.EXISTS)
        self._depend(origin, dependency, digest := measure(dependency))
        return digest == PRESENT

    def __repr__(self) -> str:
        return f"<file {self.path!r}>"

    def _fed_by(self) -> Sequence[LoadedFile]:
        """The directory files, if the mapper has asked for them."""
        return () if self._inherited is self._parents is _UNSET else self._parent_files

    def _beside(self, path: str, kind: str) -> tuple[bytes, str]:
        inside = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), path))
        if inside.split("/")[0] in ("", "..") or "\\" in inside or "\0" in inside or inside[1:3] == ":/":
            raise InputError(
                f"{show(path)} is not a path inside the source tree", hint="Paths use / and are relative."
            )
        origin = file_origin(source_of(self._origin), inside)
        return origin, kind + absolute_path(self._scope.loaded_files.config.sources, origin)

    def _depend(self, origin: bytes, dependency: str, digest: bytes) -> None:
        self._reads[file_read(kind_of(dependency), origin)] = None
        agree(self._scope.dependencies, {dependency: digest})

    def _skip(self, number: int, error: InputError | None) -> None:
        """A built-in mapper's word that a record gives no pair. Without an error, one is known already."""
        self._skipped.add(number)
        if error:
            self._fail(error.message, error.at, error.hint)

    def _note(self, message: str, at: Sequence[Any], hint: str | None = None) -> Diagnostic:
        return self._loaded.diagnostic(message, at or None, hint)._replace(job=self._scope.job.shown_name)


class Row(Input):
    """The input of a `from` job."""

    def __init__(self, scope: Scope, origin: bytes, packed: bytes) -> None:
        super().__init__(scope, origin)
        self._packed, self._value = packed, _UNSET

    @property
    def table(self) -> str:
        return self._scope.job.tables[row_of(self._origin)[0]]

    @property
    def key(self) -> Key:
        return decode_key(row_of(self._origin)[1])

    @property
    def value(self) -> Any:
        if self._value is _UNSET:
            self._value = unpack(self._packed)
        return self._value

    @value.setter
    def value(self, value: Any) -> None:
        self._value = value

    def __repr__(self) -> str:
        return f"<row {self.key!r} of {self.table!r}>"

    @cached_property
    def _as_stored(self) -> Any:
        return unpack(self._packed)

    def _attribution(self, message: str, at: Sequence[Any] = (), hint: str | None = None) -> Attribution:
        return super()._attribution(message, at, hint)._replace(value=packed_at(self._as_stored, at))


def _as_place(at: Sequence[Any] | str | int | None) -> list[Any]:
    return [] if at is None else [at] if isinstance(at, str | int) else list(at)
