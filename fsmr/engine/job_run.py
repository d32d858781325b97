"""One job's share of one build: what it has done so far, and the bookkeeping of its inputs."""

from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile

from fsmr.config.model import Job
from fsmr.core.paths import Root
from fsmr.core.values import pack, unpack
from fsmr.engine.staleness import Work
from fsmr.plan.pairs import MAX_LISTED_KEYS
from fsmr.state.bookkeeping import Bookkeeping, JobDatabase, input_name, job_database
from fsmr.state.notes import encode_notes
from fsmr.state.record_index import RecordChanges, RecordIndex
from fsmr.state.summaries import InputSummary, as_indexed, seal
from fsmr.state.writer import Writer
from fsmr.store.runs import Run
from fsmr.tasks import Absence, Attribution, JobOutput, Note

_MAX_REFERENCE_BYTES = 16 << 20
_OF_A_LARGE_FILE = seal(pack(InputSummary(b"", None, [])))  # its keys are in its index


class Stream:
    """What is to go into one of a job's two ledgers."""

    def __init__(self, kind: JobDatabase) -> None:
        self.kind = kind
        self.runs: list[Run] = []
        self.touched: set[bytes] | None = set()  # None if some input had too many keys to list

    def touch(self, keys: list[bytes] | None) -> None:
        if keys is None:
            self.touched = None
        elif self.touched is not None:
            self.touched.update(keys)


class JobRun:
    def __init__(self, job: Job, writer: Writer, root: Root, keeps_going: bool) -> None:
        self.job, self._writer, self._root, self._keeps_going = job, writer, root, keeps_going
        self.work: Work | None = None
        self.skipped_because: str | None = None
        self.has_failed = False
        self.has_rows = True  # False if a failure has left its table meaningless
        self.is_partial = False  # its table lacks what some input or record would have given
        self.has_new_keys = False
        self.is_all_new = False  # its inputs are large files, and none has kept a record
        self.mapped = self.changed = 0
        self.seconds = self.parsing = 0.0
        self.errors: list[Note] = []
        self.keys, self.reads = Stream(JobDatabase.KEYS), Stream(JobDatabase.READS)
        self.failed_inputs: list[bytes] = []
        self.dropped_inputs: list[bytes] = []  # whose entries in the ledgers are out of date
        self.dropped_records: dict[bytes, list[tuple[int, int]]] = {}  # the same, within large files
        self.references: list[bytes] | None = None  # if they are listed, all that its table's rows hold
        self._reference_bytes = 0
        self._unconfirmed: set[bytes] = set()  # recorded inputs that no task has been made for
        self._replaced_files = 0  # large ones of which no record is left

    @property
    def starts_over(self) -> bool:
        return self.work is not None and self.work.inputs is None

    @property
    def reduces_in_part(self) -> bool:
        """Whether it makes rows when some inputs have failed. Records show mistakes, and sums do not."""
        return self._keeps_going or self.job.reducer.keeps_record

    def anew(self) -> "JobRun":
        return JobRun(self.job, self._writer, self._root, self._keeps_going)

    def keep_warnings(self, kind: JobDatabase, warnings: dict[bytes, list[Note]]) -> None:
        records = [encode_notes(notes, self._root) for notes in warnings.values()]
        self._writer.put(job_database(kind, self.job.name), list(warnings), records)

    def begin(self, work: Work) -> None:
        self.work = work
        if self.starts_over:
            # The ledgers stay until they are written anew, since most of their blocks may come out the same.
            self._drop(kind for kind in JobDatabase if kind not in (self.keys.kind, self.reads.kind))

    def recall(self, origin: bytes) -> dict[bytes, bytes]:
        """Start on a stale file or row. Returns the digests of what it, or its pieces, gave last time."""
        if self.starts_over:
            return {}
        job, name = self.job, input_name(self.job, origin)
        warned = [name]
        if job.split:
            pieces = self._writer.scan(job_database(JobDatabase.WARNINGS, job.name), name + b"\0\0")
            warned += [each for each, _ in takewhile(lambda row: row[0].startswith(name + b"\0\0"), pieces)]
        self._writer.delete(job_database(JobDatabase.WARNINGS, job.name), warned)
        digests = {each: record.digest for each, record in Bookkeeping(self._writer).summaries(job, origin)}
        self._unconfirmed.update(digests)
        return digests

    def index_of(self, origin: bytes) -> bytes | None:
        return self._writer.get(
            job_database(JobDatabase.INDEXES, self.job.name), input_name(self.job, origin)
        )

    def confirm(self, origin: bytes) -> None:
        self._unconfirmed.discard(origin)

    def absorb(self, output: JobOutput) -> None:
        job = self.job
        self.mapped += output.mapped
        self.seconds += output.seconds
        self.parsing += output.parsing
        self.keys.runs += output.runs
        self.reads.runs += output.read_runs
        if output.failed or output.errors:
            self.fail(output.failed, output.errors)
        self.is_partial |= bool(output.partial)
        if not self.starts_over:
            self._forget(output.origins)
            for record in map(InputSummary.decode, output.summaries):
                self.keys.touch(record.keys)
                self.reads.touch(as_indexed(record.reads))
        if output.origins:
            names = [input_name(job, origin) for origin in output.origins]
            self._writer.put(job_database(JobDatabase.INPUTS, job.name), names, output.summaries)
        for origin, edit in output.edits.items():
            self._absorb_edit(origin, edit)
        if output.warnings:
            named = {input_name(job, origin): notes for origin, notes in output.warnings.items()}
            self.keep_warnings(JobDatabase.WARNINGS, named)

    def _absorb_edit(self, origin: bytes, edit: RecordChanges) -> None:
        if not self.starts_over:
            if self.index_of(origin) is None:
                self._forget([origin])
            self.dropped_records[origin] = edit.dropped
            self.keys.touch(edit.keys)
            self._replaced_files += not edit.keeps_any
        name = [input_name(self.job, origin)]
        self._writer.put(job_database(JobDatabase.INPUTS, self.job.name), name, [_OF_A_LARGE_FILE])
        self._writer.put(job_database(JobDatabase.INDEXES, self.job.name), name, [edit.new_index])

    def add_references(self, more: list[bytes]) -> None:
        self._reference_bytes += sum(map(len, more))
        if self._reference_bytes > _MAX_REFERENCE_BYTES:
            self.references = None
        elif self.references is not None:
            self.references += more

    def has_sound_references(self) -> bool:
        """False if in any doubt."""
        return self.references is not None and not any(
            tables[1:] or self._writer.lacking(tables[0], keys)
            for tables, keys in map(unpack, self.references)
        )

    def fail(self, origins: list[bytes], errors: Iterable[Note]) -> None:
        self.has_failed = True
        self.errors += errors
        self.is_partial |= bool(origins)
        self.failed_inputs += origins
        self._unconfirmed.update(origins)

    def end_mapping(self) -> None:
        """Forget the inputs that are gone or have failed."""
        if not self.starts_over:
            self._forget(self._unconfirmed)
        inputs = job_database(JobDatabase.INPUTS, self.job.name)
        if self.work and self._replaced_files and self._replaced_files == self._writer.measure(inputs)[0]:
            self.is_all_new = True
            self.work = self.work._replace(inputs=None)  # Nothing in the ledger is worth reading.
            self._drop([JobDatabase.KEY_WARNINGS])
        if self.has_failed and not self.reduces_in_part:
            self.has_rows = False
        if self.starts_over:
            self._drop(each.kind for each in (self.keys, self.reads) if not (each.runs and self.has_rows))

    def _drop(self, kinds: Iterable[JobDatabase]) -> None:
        for kind in kinds:
            self._writer.drop(job_database(kind, self.job.name))

    def may_lack(self, absence: Absence) -> bool:
        """Whether a failure may be why the table lacks it."""
        if self.is_partial or self.skipped_because or not self.has_rows:
            return True
        lost = self._keys_with_errors if self.has_failed and not self.job.is_check else ()
        return bool(lost) if absence.is_any_row else absence.key in lost

    @cached_property
    def _keys_with_errors(self) -> set[bytes]:
        """Of those that did not come to a row."""
        keys = {each.key for each in self.errors if isinstance(each, Attribution) and each.key}
        return {key for key in keys if self._writer.get(self.job.table, key) is None}

    def has_redone(self, origin: bytes) -> bool:
        return self.work is not None and (self.work.inputs is None or origin in self.work.inputs)

    def has_touched(self, key: bytes) -> bool:
        """Whether the inputs of a row may have changed."""
        return self.starts_over or self.keys.touched is None or key in self.keys.touched

    def _forget(self, origins: Iterable[bytes]) -> None:
        bookkeeping, names = Bookkeeping(self._writer), []
        for origin in origins:
            if record := bookkeeping.summary(self.job, origin):
                self.dropped_inputs.append(origin)
                self.keys.touch(self._indexed_keys(origin) if record.keys is None else record.keys)
                self.reads.touch(as_indexed(record.reads))
                names.append(input_name(self.job, origin))
        for kind in (JobDatabase.INPUTS, JobDatabase.INDEXES):
            self._writer.delete(job_database(kind, self.job.name), names)

    def _indexed_keys(self, origin: bytes) -> list[bytes] | None:
        index = RecordIndex.decode(record) if (record := self.index_of(origin)) else None
        return (
            list(index.keys_of(0, len(index.numbers), 0))
            if index and len(index.numbers) <= MAX_LISTED_KEYS
            else None
        )
