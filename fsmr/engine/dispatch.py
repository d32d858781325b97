"""Sends a build's tasks to the pool, answers lookups, and keeps account of what workers did and saw."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fsmr.report import Span, SpanKind
from fsmr.runs.blocks import Damaged
from fsmr.runs.spill import SpillError
from fsmr.sources.dependencies import OWN_WORK, agree
from fsmr.state.writer import Writer
from fsmr.tasks import (
    Crash,
    Fault,
    Locate,
    Lookup,
    MapFiles,
    MapRows,
    Merge,
    Observed,
    Prepare,
    Reduce,
    Round,
    Task,
)
from fsmr.wording import counted

if TYPE_CHECKING:
    from fsmr.executors.pool import Pool

_SMALL_TABLE_BYTES = 8 << 20


class Dispatcher:
    def __init__(self, pool: Callable[[], "Pool"], round: Round, writer: Writer, started: float) -> None:
        self.pool, self.round, self._writer, self._started = pool, round, writer, started
        self.again: deque[Task] = deque()
        self.files: dict[bytes, bytes] = {}
        self.parsed: set[bytes] = set()
        self.reads: dict[str, bytes] = {}
        self.code: dict[str, bytes] = {}
        self.code_of: dict[str, set[str]] = defaultdict(set)
        self._own_work: set[str] = set()
        self.cpu = 0.0
        self.has_crashed = False
        self.timeline: list[Span] = []

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Any, Any]]:
        """Each task with its answer, or with a Crash. Tasks added to `again` meanwhile are run too."""
        for task, outcome, slot, start, end in self.pool().run(self.round, tasks, self.again, self._serve):
            self.timeline.append(Span(slot, *_describe(task), start - self._started, end - self._started))
            if isinstance(outcome, Fault):
                raise {"disk": SpillError, "damage": Damaged}.get(outcome.kind, RuntimeError)(outcome.detail)
            if isinstance(outcome, Crash):
                self.has_crashed = True
                yield task, outcome
            else:
                self._note(outcome.observed)
                self.cpu += outcome.cpu
                yield task, outcome.answer

    def run_twice(self, tasks: Iterable[Task]) -> Iterator[tuple[Any, Any]]:
        """As `run`, but a task has a second chance before its Crash is passed on."""
        retried: list[Task] = []
        for task, answer in self.run(tasks):
            if isinstance(answer, Crash) and not any(task is each for each in retried):
                retried.append(task)
                self.again.append(task)
            else:
                yield task, answer

    def dependencies(self) -> dict[str, bytes]:
        """All that workers looked at, apart from source files."""
        agree(dependencies := dict(self.code), self.reads)
        return dependencies

    def _note(self, observed: Observed) -> None:
        agree(self.files, observed.files)
        agree(self.reads, observed.reads)
        self.parsed.update(observed.parsed)
        for job, dependencies in observed.code.items():
            agree(self.code, dependencies)
            self.code_of[job].update(dependencies)
            self._own_work.update(
                dependency for dependency, digest in dependencies.items() if digest == OWN_WORK
            )
        for dependency in self._own_work:
            self.code.pop(dependency, None)

    def _serve(self, lookup: Lookup) -> dict[bytes, bytes] | None:
        if lookup.keys is not None:
            return dict(self._writer.cursor(lookup.table).getmulti(lookup.keys))
        is_small = self._writer.measure(lookup.table)[1] <= _SMALL_TABLE_BYTES
        return dict(self._writer.scan(lookup.table)) if is_small else None


def _describe(task: Task) -> tuple[SpanKind, str]:
    match task:
        case Prepare():
            return SpanKind.PREPARE, counted(len(task.jobs), "job")
        case MapFiles():
            return SpanKind.MAP, counted(len(task.inputs), "file")
        case MapRows():
            return SpanKind.MAP, f"{task.job}: {counted(len(task.origins), 'row')}"
        case Merge():
            return SpanKind.MERGE, counted(len(task.runs), "run")
        case Reduce():
            return SpanKind.REDUCE, task.job
        case Locate():
            return SpanKind.LOCATE, counted(len(task.queries), "place")
