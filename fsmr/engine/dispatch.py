"""Sends a build's tasks to the pool, answers lookups, and keeps account of what workers did and saw."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar, overload

from fsmr.core.keys import decode_key
from fsmr.core.wording import counted, show
from fsmr.engine.options import Listener
from fsmr.engine.tracking import Tracking
from fsmr.plan.checks import WHOLE_TABLE
from fsmr.plan.jobs import shown_table
from fsmr.report import Activity, ActivityKind
from fsmr.sources.dependencies import agree
from fsmr.sources.origins import path_of, row_of, row_origin
from fsmr.state.writer import Writer
from fsmr.store.runs import Damaged, Run, SpillError
from fsmr.tasks import (
    STANDING,
    Crash,
    Fault,
    FaultKind,
    KeptState,
    Locate,
    Located,
    Lookup,
    MapFiles,
    Mapped,
    MapRows,
    Merge,
    Observed,
    Prepare,
    Prepared,
    Reduce,
    Reduced,
    Round,
    Task,
)

if TYPE_CHECKING:
    from fsmr.engine.executors.pool import Pool, Running

_SMALL_TABLE_BYTES = 8 << 20
_PAGE_ROWS = 4000
SLOW_SECONDS = 10
_ERRORS = {FaultKind.DISK: SpillError, FaultKind.DAMAGE: Damaged, FaultKind.BUG: RuntimeError}

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")
Answers = Iterator[tuple[Asked, Answer | Crash]]


class Dispatcher:
    def __init__(
        self,
        tracking: Tracking,
        pool: Callable[[], "Pool"],
        round: Round,
        writer: Writer,
        started: float,
        listener: Listener,
    ) -> None:
        self.tracking, self._listener = tracking, listener
        self._slow_told: float | None = None  # when the listener last heard of slow calls
        self.pool, self.round, self._writer, self._started = pool, round, writer, started
        self.again: deque[Task] = deque()
        self.files: dict[bytes, bytes] = {}
        self.parsed: set[bytes] = set()
        self.reads: dict[str, bytes] = {}
        self.cpu = 0.0
        self.crashes = 0
        self.timeline: list[Activity] = []
        self._withheld: dict[str, set[bytes] | None] = {}

    @property
    def has_crashed(self) -> bool:
        return bool(self.crashes)

    def run(self, tasks: Iterable[MapFiles | MapRows]) -> Answers[MapFiles | MapRows, Mapped]:
        return self._run(tasks)

    def _run(self, tasks: Iterable[Task]) -> Answers[Any, Any]:
        """Each task with its answer, or with a Crash. Tasks added to `again` meanwhile are run too.

        What a task holds for a job that turns out to be serial is left out, unless that job is running alone.
        """
        wanted = filter(None, map(self._wanted_part, tasks))
        finished = self.pool().run(self.round, wanted, self.again, self._serve, self._tick)
        for task, outcome, slot, start, end in finished:
            self.timeline.append(Activity(slot, *_describe(task), start - self._started, end - self._started))
            if isinstance(outcome, Fault):
                raise _ERRORS[outcome.kind](outcome.detail)
            if isinstance(outcome, KeptState):
                self.tracking.add_state(task, outcome)
                self.again += filter(None, [self._wanted_part(task)])
            elif isinstance(outcome, Crash):
                self.crashes += 1
                yield task, outcome
            else:
                self._note(outcome.observed)
                self.cpu += outcome.cpu
                yield task, outcome.answer
        self._tell_of_slow_calls([])

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Meanwhile tasks run in their order, in one fresh worker that may keep state."""
        usual = self.pool, self.round
        # A scratch folder of its own, so that it meets no result that another worker's loader made.
        scratch = os.path.join(self.round.scratch, f"alone-{len(self.timeline)}")
        os.makedirs(scratch, exist_ok=True)
        with self.pool().alone() as pool:
            self.pool, self.round = lambda: pool, self.round._replace(scratch=scratch, is_serial=True)
            try:
                yield
            finally:
                self.pool, self.round = usual

    @overload
    def run_twice(self, tasks: Iterable[Prepare]) -> Answers[Prepare, Prepared]: ...

    @overload
    def run_twice(self, tasks: Iterable[Merge]) -> Answers[Merge, Run]: ...

    @overload
    def run_twice(self, tasks: Iterable[Reduce]) -> Answers[Reduce, Reduced]: ...

    @overload
    def run_twice(self, tasks: Iterable[Locate]) -> Answers[Locate, list[Located]]: ...

    def run_twice(self, tasks: Iterable[Task]) -> Answers[Any, Any]:
        """As `run`, but a task has a second chance before its Crash is passed on."""
        retried: list[Task] = []
        for task, answer in self._run(tasks):
            if isinstance(answer, Crash) and not any(task is each for each in retried):
                retried.append(task)
                self.again.append(task)
            else:
                yield task, answer

    def withhold(self, table: str, origins: set[bytes] | None) -> None:
        """These rows, or all, are to be computed again, so they are not among a table's standing rows."""
        self._withheld[table] = origins

    def dependencies(self) -> dict[str, bytes]:
        """All that workers looked at, apart from source files."""
        agree(dependencies := dict(self.tracking.digests), self.reads)
        return dependencies

    def _note(self, observed: Observed) -> None:
        agree(self.files, observed.files)
        agree(self.reads, observed.reads)
        self.parsed.update(observed.parsed)
        self.tracking.add_code(observed.code)

    def _wanted_part(self, task: Task) -> Task | None:
        return task if self.round.is_serial else self.tracking.parallel_part(task)

    def _tick(self, running: list["Running"]) -> None:
        self._listener.check()
        self._tell_of_slow_calls([each for each in running if each.seconds >= SLOW_SECONDS])

    def _tell_of_slow_calls(self, slow: list["Running"]) -> None:
        now, told = time.monotonic(), self._slow_told
        if (slow and (told is None or now - told >= 1)) or (told is not None and not slow):
            self._slow_told = now if slow else None
            self._listener.slow_calls([_describe_call(each) for each in slow])

    def _serve(self, lookup: Lookup) -> dict[bytes, bytes] | None:
        table, keys, start, wants_missing = lookup
        if table.startswith(STANDING):
            return self._standing(table.removeprefix(STANDING), keys)
        if wants_missing:
            return dict.fromkeys(self._writer.lacking(table, keys or []), b"")
        if keys is not None:
            return dict(self._writer.cursor(table).getmulti(keys))
        if start is not None:
            return dict(islice(self._writer.scan(table, start), _PAGE_ROWS))
        is_small = self._writer.measure(table)[1] <= _SMALL_TABLE_BYTES
        return dict(self._writer.scan(table)) if is_small else None

    def _standing(self, table: str, keys: list[bytes] | None) -> dict[bytes, bytes] | None:
        if (withheld := self._withheld.get(table, ())) is None:
            return {}
        rows = self._serve(Lookup(table, keys))
        return rows and {key: row for key, row in rows.items() if row_origin(0, key) not in withheld}


def _describe_call(running: "Running") -> str:
    task, call, seconds = running
    if not call.subject:
        doing = "starting"
    elif call.subject == WHOLE_TABLE:
        doing = "on its tables"
    elif isinstance(task, Reduce):
        doing = f"on key {show(decode_key(call.subject))}"
    elif isinstance(task, MapRows):
        doing = f"on row {show(decode_key(row_of(call.subject)[1]))}"
    else:
        doing = f"on {path_of(call.subject)}"
    return f"job {show(shown_table(call.job))} {doing} for {seconds:.0f} s"


def _describe(task: Task) -> tuple[ActivityKind, str]:
    match task:
        case Prepare():
            return ActivityKind.PREPARE, counted(len(task.jobs), "job")
        case MapFiles():
            return ActivityKind.MAP, counted(len(task.inputs), "file")
        case MapRows():
            return ActivityKind.MAP, f"{', '.join(task.jobs)}: {counted(len(task.origins), 'row')}"
        case Merge():
            return ActivityKind.MERGE, counted(len(task.runs), "run")
        case Reduce():
            return ActivityKind.REDUCE, task.job
        case Locate():
            return ActivityKind.LOCATE, counted(len(task.queries), "place")
