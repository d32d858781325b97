"""What the host asks of workers, and what they answer. All of it is plain values that msgpack carries."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum, IntEnum, auto
from types import MappingProxyType
from typing import Any, NamedTuple

from fsmr.config.model import Config, Job
from fsmr.core.diagnostics import Diagnostic
from fsmr.state.record_index import RecordChanges
from fsmr.store.runs import Run


class Setup(NamedTuple):
    """What stays the same for a worker's whole life."""

    config: Config
    jobs: dict[str, Job]  # the config's, and the checks that fsmr adds
    memory: int  # this worker's share of the sort buffers
    import_path: list[str]  # the host's sys.path


class Round(NamedTuple):
    """What stays the same for one build."""

    scratch: str
    cache: str | None
    cache_is_useful: bool
    engine: bytes = b""  # its digest, which is part of each name in the cache
    is_serial: bool = False  # one job has a fresh worker to itself
    copies: str | None = None  # a folder for plugins' state files, if the project's must stay as they are


class Absence(NamedTuple):
    """What a diagnostic misses. A file that could not be read may hold it, and then there is no error."""

    tables: Sequence[str]
    key: bytes | None  # None for a field of a row; empty for what cannot be a key
    is_any_row: bool = False  # it is about rows taken together, so any that is lost may be the cause


class RowPart(NamedTuple):
    """A part of a row that a job has mapped."""

    origin: bytes
    field: Sequence[Any]
    value: bytes | None


class Attribution(NamedTuple):
    """Which input or row a diagnostic is about. From this, the host finds its span when the build ends."""

    diagnostic: Diagnostic  # without a place, unless there is no more to find out
    job: str
    origin: bytes | None = None  # the input at fault; None for all that went into the row of `key`
    key: bytes | None = None  # as `job` emitted it; None if the input is at fault as it stands
    number: int = 0  # of the pair among the input's
    value: bytes | None = None  # packed: what is wrong, if it is one value
    row: str | None = None  # its key as shown, for a message that does not name it
    rows: int = 1  # how many it spoils
    absence: Absence | None = None
    duplicates: Sequence[tuple[bytes, int]] = ()  # the origins and numbers of pairs that are each to be named
    other_key: bytes | None = None  # of a second row that is to be named
    looked_up: Sequence[tuple[str, bytes]] = ()  # by an input that then failed
    is_hereditary: bool = False  # it is no news if an ancestor of the row has it too
    is_consequence: bool = False  # its cause has an error of its own, unless that is only a warning
    choice: int | None = None  # which of the key's values a reducer blames; the field is then a place in that
    directory_files: Sequence[tuple[bytes, Diagnostic]] = ()  # the origins and places of a failed call's
    places: Sequence[RowPart] = ()  # of a group, each to be named. `choice` is the one that is blamed
    unnamed: int = 0  # how many more it has
    cycle: Sequence[tuple[str, bytes]] = ()  # the tables and keys of rows that all lead to each other
    is_computed: bool = False  # its broken reference is a formula's result, and so may be a copy

    def in_field(self, field: Sequence[Any]) -> "Attribution":
        return self._replace(diagnostic=self.diagnostic._replace(field=tuple(field)))


Note = Diagnostic | Attribution


class Prepare(NamedTuple):
    """Import these jobs' plugins and check their parameters."""

    jobs: list[str]


class Prepared(NamedTuple):
    config_errors: list[Diagnostic]
    errors: dict[str, list[Diagnostic]]
    defined_at: dict[str, dict[str, str]]  # for each job, where its "map" and "reduce" are


class FileInput(NamedTuple):
    origin: bytes
    digest: bytes  # UNKNOWN if the host does not know it
    piece: Sequence[int] | None  # offset and size
    jobs: Sequence[str]
    parents: Sequence[Sequence[bytes]]  # by directory set
    previous: dict[str, bytes]  # by job: the digest of its last output
    later: Sequence[str]  # jobs of later stages that will want it parsed
    size: int = 0
    indexes: Mapping[str, bytes] = MappingProxyType({})  # by job: its last RecordIndex, if it is large


class MapFiles(NamedTuple):
    inputs: Sequence[FileInput]


class MapRows(NamedTuple):
    jobs: list[str]  # several if they are checks of the same rows
    origins: list[bytes]
    values: list[bytes]
    previous: dict[str, dict[bytes, bytes]]  # by job and origin: the digest of its last output


class JobOutput(NamedTuple):
    mapped: int
    seconds: float
    runs: list[Run]
    read_runs: list[Run]
    origins: list[bytes]  # the inputs whose output differs from `previous`
    summaries: list[bytes]  # an InputSummary for each of them
    failed: list[bytes]  # inputs of which nothing counts
    partial: list[bytes]  # inputs that have left out a record
    errors: list[Note]
    warnings: dict[bytes, list[Note]]
    edits: dict[bytes, RecordChanges]  # of large files, which are not among `origins`
    parsing: float = 0.0  # of `seconds`


class Mapped(NamedTuple):
    jobs: dict[str, JobOutput]
    slowest: list[tuple[float, bytes]]


class Merge(NamedTuple):
    """Make one run of many. The answer is a Run."""

    runs: list[Run]


class Reduce(NamedTuple):
    """Make the ledger blocks, and the rows, of one range of keys."""

    job: str
    makes_rows: bool  # False for the ledger of what inputs read
    low: bytes
    high: bytes | None
    runs: list[Run]
    failed: list[bytes]  # inputs whose entries in `runs` do not count
    old: Run | None  # blocks taken out of the ledger; None if the job starts from nothing
    dropped: list[bytes]  # inputs whose entries in `old` do not count
    fences: list[bytes]  # last keys of blocks still in the ledger, which no new block may span
    dropped_records: Mapping[bytes, Sequence[Sequence[int]]] = MappingProxyType({})  # see Edit.dropped
    lists_references: bool = False


class Reduced(NamedTuple):
    file: str  # packed batches of (ledger keys, blocks, row keys, values, deleted keys)
    sizes: list[int]
    seconds: float
    errors: list[Attribution]
    warnings: dict[bytes, list[Note]]
    references: list[bytes]  # if asked for. Each is packed: some tables, and keys of theirs that rows name


class Query(NamedTuple):
    """Where in a file is this part of the pair with this key and number?"""

    key: bytes | None  # None asks where the mapper fails
    number: int
    field: Sequence[Any] = ()
    value: bytes | None = None
    is_as_written: bool = False  # no plugin has had a chance to reshape the record
    is_about_key: bool = False
    is_uncombined: bool = False  # so `number` is that of the mapper's own pair, in any job
    lacks_field: bool = False  # the merge took it from no record, whatever this one has


class Certainty(IntEnum):
    """How closely a position is known. Where a plugin leaves several files in question, the greatest wins."""

    FILE = 0
    RECORD = 1
    TEXT = 2  # within the record's only text that holds the value
    VALUE = 3  # at the record's only field with the value
    DEFAULT = 4  # at the field in a directory file
    PATH = 5  # at a mapping or list of the field's name
    FIELD = 6  # at the field, which won the merge or has the very value


class Located(NamedTuple):
    certainty: int
    diagnostic: Diagnostic
    is_one_of_many: bool = False  # other records of the file were combined with this one


class Locate(NamedTuple):
    """The answer is a Located for each query."""

    job: str
    origin: bytes
    piece: Sequence[int] | None
    parents: Sequence[bytes]
    queries: list[Query]
    has_state: bool = False  # so the mapper would not do the same again
    digest: bytes = b""  # if given, a file with another has no positions


Task = Prepare | MapFiles | MapRows | Merge | Reduce | Locate


class Observed(NamedTuple):
    """What a task looked at."""

    files: dict[bytes, bytes]  # origin to digest
    parsed: list[bytes]
    reads: dict[str, bytes]  # dependencies that single inputs depend on
    code: dict[str, dict[str, bytes]]  # dependencies that whole jobs depend on


class Reuse(Enum):
    """For which further tasks a worker may be used."""

    ALWAYS = auto()
    THIS_BUILD = auto()  # its caches may hold this build's data
    NEVER = auto()  # its modules have changed


class Done(NamedTuple):
    answer: Any
    observed: Observed
    cpu: float
    reuse: Reuse = Reuse.ALWAYS


class Crash(NamedTuple):
    """The worker, or a command that it ran, died or ran out of time."""

    cause: str
    job: str | None = None
    subject: bytes | None = None  # the origin being mapped, or the key being reduced


class FaultKind(Enum):
    DISK = auto()
    DAMAGE = auto()
    BUG = auto()


class Fault(NamedTuple):
    """The task failed through no fault of a plugin."""

    kind: FaultKind
    detail: str


class KeptState(NamedTuple):
    """A plugin changed what later calls would see. The task does not count, and the worker is replaced."""

    jobs: list[str]
    variable: str


Outcome = Done | Crash | Fault | KeptState


# Before a table's name, this asks for the rows that stand from the last build while others are computed.
STANDING = "standing "


class Lookup(NamedTuple):
    """A worker's question in mid-task. The answer is a dict of the packed rows found."""

    table: str
    keys: list[bytes] | None  # None asks for the whole table; the answer is None if that is large
    start: bytes | None = None  # with it, a large table is answered in part: its next rows from this key on
    wants_missing: bool = False  # the answer is then of the keys that are not found


Ask = Callable[[Lookup], dict[bytes, bytes] | None]
