"""How a build runs, and who hears of its progress. None of this can change its tables."""

from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from fsmr.platform import usable_cores
from fsmr.report import Report

if TYPE_CHECKING:
    from fsmr.platform.processes import EarlyWorker

EXECUTORS = ("process", "thread", "dask")
DEFAULT_MEMORY = 256 << 20
_REMINDER_SECONDS = 30


class Options(NamedTuple):
    workers: int | None = None
    memory: int = DEFAULT_MEMORY
    executor: str = "process"
    scheduler: str | None = None
    force: bool = False
    verify: bool = False
    strict: bool = False
    # For a private folder: after an error, every job makes what rows it can, and they are committed.
    keep_going: bool = False
    early_worker: "EarlyWorker | None" = None

    @property
    def worker_count(self) -> int:
        return self.workers or usable_cores()


class Listener:
    """Hears how a build is going. This one does nothing about it."""

    errors_shown: int | None = None  # if it shows only so many, thousands of others need not be located

    def notice(self, text: str) -> None:
        pass

    def progress(self, phase: str, done: int, total: int) -> None:
        pass

    def slow_calls(self, calls: list[str]) -> None:
        """Describes the plugin calls that have run for over 10 s. An empty list says that they have ended."""

    def summary_of(self, report: Report) -> str | None:
        """What would be printed of a build. Only then is a note left for the quick exit, which prints it."""
        return None

    def check(self) -> None:
        """Called every 0.1 s during a build. Raise `Abandoned` to give the build up."""


class Abandoned(Exception):
    """The listener no longer wants the build. No table has changed."""


class Reminders:
    """Slow calls are described anew every second. A log wants to hear of them less often."""

    def __init__(self) -> None:
        self._count, self._due = 0, 0.0

    def lines(self, calls: list[str]) -> list[str]:
        """All the calls when there is one more or it is time again, and otherwise none."""
        is_news, self._count = len(calls) > self._count, len(calls)
        if not is_news and monotonic() < self._due:
            return []
        self._due = monotonic() + _REMINDER_SECONDS
        return [f"still running: {call}" for call in calls]
