"""What a store remembers of the build that made it, for the commands that only read."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, starmap

from fsmr.config.model import Job, Loader
from fsmr.core.keys import encode_if_key
from fsmr.core.merging import parents_named
from fsmr.core.values import unpack
from fsmr.plan.jobs import all_jobs, records_of
from fsmr.sources.dependencies import Kind, subjects_of
from fsmr.sources.disk import STAMP
from fsmr.sources.origins import folder_prefix, path_of, whole_file
from fsmr.sources.routes import Router
from fsmr.state.bookkeeping import DIGEST_SIZE, FILES, Bookkeeping, OtherVersion, State, origin_in
from fsmr.state.summaries import short_name
from fsmr.store.environment import BOOKKEEPING, StoreError
from fsmr.store.reader import Snapshot
from fsmr.store.runs import Damaged

_RECENT_BLOCKS = 256  # of one ledger. A string table is read in one place for each of its languages
_UNCUT = 400  # bytes of a path that its name in the bookkeeping surely keeps


class NoBookkeeping(StoreError):
    """The tables can be read, but not how they were built."""


class _Databases:
    def __init__(self, snapshot: Snapshot) -> None:
        self._database = cache(snapshot.database)

    def get(self, name: str, key: bytes) -> bytes | None:
        database = self._database(name)
        return None if database is None or not key else database.raw_value(key)

    def scan(self, name: str, start: bytes = b"", stop: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        database = self._database(name)
        return iter(()) if database is None else database.raw(start, stop)


class _Ledgers:
    """Rows are mostly asked about in key order, so a scan of a ledger often starts at a recent block."""

    def __init__(self, databases: _Databases) -> None:
        self._databases = databases
        # By ledger, in order: the name of a block, the least start that has come to it, and its bytes.
        self._recent: dict[str, list[tuple[bytes, bytes, bytes]]] = defaultdict(list)

    def get(self, name: str, key: bytes) -> bytes | None:
        return self._databases.get(name, key)

    def scan(self, name: str, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        recent = self._recent[name]
        if len(recent) > _RECENT_BLOCKS:
            recent.clear()
        at = bisect_left(recent, (start,))
        if at == len(recent) or start < recent[at][1]:
            if (first := next(self._databases.scan(name, start), None)) is None:
                return
            is_known = at < len(recent) and recent[at][0] == first[0]
            recent[at : at + is_known] = [(first[0], start, first[1])]
        block_name, _, block = recent[at]
        yield block_name, block
        yield from islice(self._databases.scan(name, block_name), 1, None)


class LastBuild:
    """Raises NoBookkeeping. It is of use for as long as the snapshot is open."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.databases = _Databases(snapshot)
        try:
            self.state, _ = State.decode(self.databases.get(BOOKKEEPING, b"state"), snapshot.folder)
        except OtherVersion:
            raise NoBookkeeping("another version of fsmr built this store; run `fsmr build`") from None
        except Damaged:
            message = "this store has no usable record of its build; use the output of `fsmr build`"
            raise NoBookkeeping(message) from None
        assert self.state.config
        self.config = self.state.config
        self.bookkeeping = Bookkeeping(_Ledgers(self.databases), self.config.root)
        self._directory_files: dict[bytes, list[bytes]] = {}

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """The hidden ones too."""
        return all_jobs(self.config)

    @cached_property
    def router(self) -> Router:
        return Router(self.config)

    def reading_job(self, table: str) -> Job:
        """The job that maps a table's inputs, which with `extends` is a hidden one."""
        return self.jobs.get(records_of(table)) or self.jobs[table]

    def parents_of_row(self, table: str, key: bytes) -> list[bytes]:
        """The keys that a row's record, or an abstract one, `extends`."""
        packed = self.databases.get(records_of(table), key)
        named = parents_named(unpack(packed), self.config.jobs[table].extends) if packed else []
        return [encode_if_key(parent) for _, parent in named]

    def files(self) -> Iterator[bytes]:
        """The origin of each source file that the build wanted."""
        return starmap(origin_in, self.databases.scan(FILES))

    def digest(self, origin: bytes) -> bytes:
        record = self.databases.get(FILES, short_name(whole_file(origin))) or b""
        return record[STAMP.size : STAMP.size + DIGEST_SIZE]

    def readers(self, origin: bytes) -> Sequence[str]:
        """The names of the jobs that read a file."""
        return self.router.of_path(path_of(origin)).jobs

    def loader(self, origin: bytes, job: Job | None = None) -> Loader:
        path = path_of(origin)
        return self.router.loader(path, self.router.of_path(path), job)

    def keeps_state(self, job: Job) -> bool:
        return bool(subjects_of(Kind.STATE, self.state.code.get(job.name, ())))

    def parents(self, job: Job, origin: bytes) -> list[bytes]:
        """The directory files that apply to a file in a job, outermost first."""
        if not job.directory_files:
            return []
        origin, directory_set = whole_file(origin), self.router.directory_set[job.name]
        prefixes = [origin[:2], *(origin[: end + 1] for end in range(2, len(origin)) if not origin[end])]
        found = []
        for prefix in prefixes:
            ranks = {each: dict(self._directs(each)).get(directory_set) for each in self._directing(prefix)}
            ranked = sorted((rank, each) for each, rank in ranks.items() if rank is not None)
            found += [each for _, each in ranked if each != origin]
        return found

    def _directs(self, origin: bytes) -> tuple[tuple[int, int], ...]:
        return self.router.of_path(path_of(origin)).directs

    def _directing(self, prefix: bytes) -> list[bytes]:
        """The directory files in one folder. Its subfolders are jumped over, since a tree may be huge."""
        if prefix not in self._directory_files:
            found = self._directory_files[prefix] = []
            start, stop = prefix[:_UNCUT], prefix[:_UNCUT] + b"\xff"
            while start:
                files, start = self.databases.scan(FILES, start, stop), b""
                for origin in starmap(origin_in, files):
                    if folder_prefix(origin) == prefix:
                        found += [origin] * bool(self._directs(origin))
                    elif len(prefix) < _UNCUT and (end := origin.index(0, len(prefix))) < _UNCUT:
                        start = origin[:end] + b"\1"
                        break
        return self._directory_files[prefix]
