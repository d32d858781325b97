"""The bookkeeping databases, which share the tables' transaction.

.fsmr               the store's format, the build number, and the state below
.fsmr.files         each source file's stamp and digest
.fsmr.dependencies  the same for everything else that a build looked at
.fsmr.inputs.JOB    each input's record
.fsmr.indexes.JOB   the digests, numbers and keys of each large file's records
.fsmr.keys.JOB      a ledger of which inputs emitted which keys, with the values if they are reduced
.fsmr.reads.JOB     a ledger of which inputs read which rows and files
.fsmr.warnings.JOB  each input's warnings; .fsmr.key-warnings.JOB has the reducer's

No path in them is absolute, so a project can be moved or copied with its output.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

import msgpack

from fsmr import wire
from fsmr.config.model import Config, Job, restored_config, stored_config
from fsmr.core.paths import Root
from fsmr.plan.mappers import RECORDS
from fsmr.sources.dependencies import UNKNOWN, Seen, engine_stamp, kind_of, moved, subject_of
from fsmr.sources.disk import STAMP
from fsmr.sources.installed import engine_digest
from fsmr.sources.origins import PIECE_MARK, origins_at, whole_file
from fsmr.state.ledger import entries_of
from fsmr.state.record_index import RecordIndex
from fsmr.state.summaries import InputSummary, file_read, seal, short_name, unseal
from fsmr.store.environment import BOOKKEEPING
from fsmr.store.runs import Damaged, Entry

FILES, DEPENDENCIES = f"{BOOKKEEPING}.files", f"{BOOKKEEPING}.dependencies"
DIGEST_SIZE = 16


class JobDatabase(StrEnum):
    INPUTS = "inputs"
    INDEXES = "indexes"
    KEYS = "keys"
    READS = "reads"
    WARNINGS = "warnings"
    KEY_WARNINGS = "key-warnings"


class OtherVersion(Damaged):
    """The bookkeeping is sound, but other code wrote it: another fsmr, library or Python."""


class State(NamedTuple):
    """What the last successful build left for the next."""

    config: Config | None
    fingerprints: dict[str, dict[str, bytes]]
    code: dict[str, list[str]]  # the dependencies that each job as a whole depends on
    defined_at: dict[str, dict[str, str]]
    token: bytes = b""  # differs for every commit
    way_home: str = ""  # from the output folder to the config's
    engine: bytes = b""  # its digest, which takes longer to work out than its stamp

    def encode(self, commit: int) -> bytes:
        assert self.config
        engine = engine_stamp(), self.engine
        stored = self._replace(config=stored_config(self.config), code=self._code(self.config.root.relative))
        return seal(msgpack.packb((engine, commit, wire.encode(tuple(stored)))))

    @classmethod
    def decode(cls, record: bytes | None, place: Root | str) -> tuple["State", int]:
        """The state, and LMDB's count of commits when it was written.

        Its paths lead into the project at `place`, which is its root or its output folder.
        """
        engine, commit, payload = msgpack.unpackb(unseal(record or b""))
        if not (engine[0] == engine_stamp() != UNKNOWN or engine[1] == engine_digest()):
            raise OtherVersion
        state = cls(*wire.decode(payload))
        assert state.config
        if not isinstance(place, Root):
            place = Root(Root(os.path.realpath(place)).absolute(state.way_home))
        config = restored_config(state.config, place.absolute)
        return state._replace(config=config, code=state._code(place.absolute)), commit

    def _code(self, move: Callable[[str], str]) -> dict[str, list[str]]:
        shared = {each: moved(each, move) for each in set().union(*self.code.values())}
        return {job: [shared[each] for each in some] for job, some in self.code.items()}


def way_home(output: str, config: Config) -> str:
    return Root(os.path.realpath(output)).relative(os.path.realpath(config.folder))


def job_database(kind: JobDatabase, job: str) -> str:
    return f"{BOOKKEEPING}.{kind}.{job}"


def input_name(job: Job, origin: bytes) -> bytes:
    file = whole_file(origin) if job.files else origin
    return short_name(file) + origin[len(file) :]


def origin_in(name: bytes, record: bytes) -> bytes:
    """A file's record is its stamp, its digest and, if its name had to be shortened, its origin."""
    return record[STAMP.size + DIGEST_SIZE :] or name


def reads_of(dependency: str, config: Config) -> list[bytes]:
    """The names that a dependency has in ledgers of reads."""
    return [
        file_read(kind_of(dependency), origin)
        for origin in origins_at(config.sources, subject_of(dependency))
    ]


def encode_record(value: object) -> bytes:
    return seal(wire.encode(value))


def decode_record(record: bytes) -> Any:
    return wire.decode(unseal(record))


class Databases(Protocol):
    def get(self, name: str, key: bytes) -> bytes | None: ...

    def scan(self, name: str, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]: ...


class Bookkeeping:
    """Reads bookkeeping, for the builder and for `fsmr explain`."""

    def __init__(self, databases: Databases, root: Root | None = None) -> None:
        """Only `dependencies` needs the root."""
        self._databases, self._root = databases, root
        self._decoded: dict[str, dict[bytes, list[Entry]]] = defaultdict(dict)
        self._indexes: dict[tuple[str, bytes], RecordIndex | None] = {}

    def row(self, table: str, key: bytes) -> bytes | None:
        return self._databases.get(table, key)

    def summary(self, job: Job, origin: bytes) -> InputSummary | None:
        record = self._databases.get(job_database(JobDatabase.INPUTS, job.name), input_name(job, origin))
        return None if record is None else InputSummary.decode(record)

    def summaries(self, job: Job, origin: bytes) -> Iterator[tuple[bytes, InputSummary]]:
        """An input's record, or one for each piece of it, with their origins."""
        if record := self.summary(job, origin):
            yield origin, record
        if job.split:
            prefix = short_name(origin) + PIECE_MARK
            for name, packed in self._databases.scan(job_database(JobDatabase.INPUTS, job.name), prefix):
                if not name.startswith(prefix):
                    return
                yield origin + PIECE_MARK + name[len(prefix) :], InputSummary.decode(packed)

    def position(self, job: Job, origin: bytes, number: int) -> int:
        """Which of its input's pairs an entry is. For a built-in mapper, that is which record."""
        if job.mapper is RECORDS and (job.name, origin) not in self._indexes:
            record = self._databases.get(job_database(JobDatabase.INDEXES, job.name), input_name(job, origin))
            self._indexes[job.name, origin] = RecordIndex.decode(record) if record else None
        return index.position(number) if (index := self._indexes.get((job.name, origin))) else number

    def entries(self, kind: JobDatabase, job: str, key: bytes) -> Iterator[Entry]:
        """From the ledger of KEYS or READS. Not for use across a change to that ledger."""
        name = job_database(kind, job)
        return entries_of(key, self._databases.scan(name, key), self._decoded[name])

    def dependencies(self) -> dict[str, Seen]:
        assert self._root
        records = (decode_record(record) for _, record in self._databases.scan(DEPENDENCIES))
        return {moved(name, self._root.absolute): Seen(stamp, digest) for name, stamp, digest in records}
