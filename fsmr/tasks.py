"""What the host asks of workers, and what they answer. All of it is plain values that msgpack carries."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from fsmr.config.model import Config, Job
from fsmr.diagnostics import Diagnostic
from fsmr.runs.spill import Run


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
    is_serial: bool = False  # one job has a fresh worker to itself


class Finding(NamedTuple):
    """An error or warning about a row. The host follows it back to a file when the build ends."""

    level: str
    diagnostic: Diagnostic
    job: str
    inputs: Sequence[tuple[bytes, int]]  # of `job`: the origin, and which of its pairs
    key: bytes | None = None  # as `job` emitted it
    field: Sequence[Any] = ()
    value: bytes | None = None  # packed: what is wrong, if it is one value
    missing_from: str | None = None  # the table that should have had `value` as a key
    is_duplicate: bool = False  # each of `inputs` is a place to name


Note = Diagnostic | Finding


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


class MapFiles(NamedTuple):
    inputs: Sequence[FileInput]


class MapRows(NamedTuple):
    job: str
    origins: list[bytes]
    values: list[bytes]
    previous: dict[bytes, bytes]


class JobOutput(NamedTuple):
    mapped: int
    seconds: float
    runs: list[Run]
    read_runs: list[Run]
    origins: list[bytes]  # the inputs whose output differs from `previous`
    summaries: list[bytes]  # an InputSummary for each of them
    failed: list[bytes]
    errors: list[Note]
    warnings: dict[bytes, list[Note]]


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


class Reduced(NamedTuple):
    file: str  # packed batches of (ledger keys, blocks, row keys, values, deleted keys)
    sizes: list[int]
    seconds: float
    errors: list[Finding]
    warnings: dict[bytes, list[Note]]


class Query(NamedTuple):
    """Where in a file is this part of the row with this key?"""

    key: bytes | None
    number: int
    field: Sequence[Any]
    value: bytes | None


CERTAIN = 600  # the least score of a place that has the very field and value


class Place(NamedTuple):
    score: int  # how sure it is, among the places that several files offer
    diagnostic: Diagnostic


class Locate(NamedTuple):
    """The answer is a Place for each query."""

    job: str
    origin: bytes
    piece: Sequence[int] | None
    parents: Sequence[bytes]
    queries: list[Query]


Task = Prepare | MapFiles | MapRows | Merge | Reduce | Locate


class Observed(NamedTuple):
    """What a task looked at."""

    files: dict[bytes, bytes]  # origin to digest
    parsed: list[bytes]
    reads: dict[str, bytes]  # dependencies that single inputs depend on
    code: dict[str, dict[str, bytes]]  # dependencies that whole jobs depend on


class Done(NamedTuple):
    answer: Any
    observed: Observed
    cpu: float
    is_spent: bool = False  # the worker's modules have changed, so it must be replaced
    holds_caches: bool = False  # it must be replaced before another build


class Crash(NamedTuple):
    """The worker, or a command that it ran, died or ran out of time."""

    cause: str
    job: str | None = None
    subject: bytes | None = None  # the origin being mapped, or the key being reduced


class Fault(NamedTuple):
    """The task failed through no fault of a plugin."""

    kind: str  # "disk", "damage" or "bug"
    detail: str


class KeptState(NamedTuple):
    """A plugin changed what later calls would see. The task does not count, and the worker is spent."""

    jobs: list[str]
    variable: str


Outcome = Done | Crash | Fault | KeptState


class Lookup(NamedTuple):
    """A worker's question in mid-task. The answer is a dict of the packed rows found."""

    table: str
    keys: list[bytes] | None  # None asks for the whole table; the answer is None if that is large


Ask = Callable[[Lookup], dict[bytes, bytes] | None]
