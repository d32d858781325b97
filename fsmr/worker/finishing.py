"""Makes finished rows of reduced values: without a merge's markers, and complete if the job has a type."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from fsmr.config.model import Job
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import part_at
from fsmr.core.keys import decode_key
from fsmr.core.list_edits import UNTYPED, ListEdits, ListRules
from fsmr.core.markers import INVALID
from fsmr.core.merging import may_have_edits, may_have_markers, settle_but_edits
from fsmr.core.values import SKIP, BadValue, pack, packed_at, plain_packer, unpack
from fsmr.core.wording import show
from fsmr.plan.jobs import is_hidden
from fsmr.tasks import Absence, Attribution, Note

if TYPE_CHECKING:
    from fsmr.types.computing import LazyRow
    from fsmr.worker.typed import Types


class Rows(NamedTuple):
    keys: list[bytes]
    values: list[bytes]


class Finisher:
    def __init__(self, job: Job, types: "Types | None") -> None:
        self._job, self._types, self._pack = job, types, plain_packer()
        self._complete, self._compute = types and types.completer(job), types and types.computer(job)
        self.errors: list[Attribution] = []

    def finish(self, rows: Rows, warnings: dict[bytes, list[Note]]) -> Rows:
        job = self._job
        if job.is_check or is_hidden(job.name):  # `extends` has yet to see the markers
            return rows
        if may_have_markers(b"".join(rows.values), job.merges):
            rows = self._settled(rows, warnings)
        return self._completed(rows) if self._complete else rows

    def _settled(self, rows: Rows, warnings: dict[bytes, list[Note]]) -> Rows:
        settled = Rows([], [])
        for key, packed in zip(*rows, strict=True):
            if may_have_markers(packed, self._job.merges):
                try:
                    if (value := settle_but_edits(unpack(packed))) is SKIP:
                        continue
                except BadValue as error:
                    message = f"the value for key {show(decode_key(key))} {error}"
                    self.errors.append(
                        Attribution(Diagnostic(message, self._job.name), self._job.name, key=key)
                    )
                    continue
                packed = pack(self._edited(key, value, warnings) if may_have_edits(packed) else value)
            settled.keys.append(key)
            settled.values.append(packed)
        return settled

    @cached_property
    def _list_rules(self) -> ListRules:
        return self._types.list_rules(self._job) if self._types else UNTYPED

    def _edited(self, key: bytes, row: Any, warnings: dict[bytes, list[Note]]) -> Any:
        job, edits = self._job, ListEdits(row, self._list_rules)
        self.errors += [self._attribution(key, edits.value, each) for each in edits.errors]
        for warning, item in edits.missed:
            attribution = self._attribution(key, None, warning)
            # The item may be in a file that is broken.
            absence = Absence([job.name], None)
            warnings.setdefault(key, []).append(attribution._replace(value=pack(item), absence=absence))
        return edits.value

    def _completed(self, rows: Rows) -> Rows:
        assert self._types
        screened, compute, values = self._types.screened(self._job, rows.values), self._compute, []
        if not compute and None not in screened:
            return Rows(rows.keys, cast(list[bytes], screened))
        for key, given, packed in zip(*rows, screened, strict=True):
            if compute or packed is None:
                row = unpack(packed) if packed else self._complete_row(key, unpack(given))
                if compute:
                    row = (lazy := compute(key, row)).finished()
                    self.errors += computing_errors(lazy)
                packed = self._pack(row)
            values.append(packed)
        return Rows(rows.keys, values)

    def _complete_row(self, key: bytes, value: Any) -> Any:
        assert self._complete
        row = self._complete(value, problems := list[Diagnostic]())
        own = (each for each in problems if not _follows_from_bad_value(value, each))
        self.errors += [self._attribution(key, value, each) for each in own]
        return row

    def _attribution(self, key: bytes, row: Any, problem: Diagnostic) -> Attribution:
        job, value = self._job, packed_at(row, problem.field)
        is_missing = problem.is_missing and value is None  # and not written as null
        # Only a row that is put together from several records can have lost a field with a broken file.
        may_be_lost = problem.is_missing and not job.reducer.is_unique
        return Attribution(
            problem._replace(job=job.name, is_missing=is_missing),
            job.name,
            key=key,
            value=value,
            row=show(decode_key(key)),
            absence=Absence([job.name], None)
            if may_be_lost or (problem.is_missing and job.extends)
            else None,
            is_hereditary=is_missing and bool(job.extends),
        )


def computing_errors(row: "LazyRow") -> list[Attribution]:
    return [
        Attribution(
            problem._replace(job=row.table),
            row.table,
            key=row.key,
            value=packed_at(row.written, problem.field),
            row=show(decode_key(row.key)),
            is_consequence=problem in row.consequences,
            cycle=row.cycles.get(problem, ()),
        )
        for problem in row.problems + row.consequences
    ]


def _follows_from_bad_value(row: Any, problem: Diagnostic) -> bool:
    """A mapping that lies over a bad value, or a bad parent, lacks what that would have given."""
    path = problem.field
    holders = [part_at(row, path[:size]) for size in range(len(path))] if problem.is_missing else []
    return INVALID in path or any(isinstance(each, dict) and INVALID in each for each in holders)
