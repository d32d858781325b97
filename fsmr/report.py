"""What a build did, and the exceptions that carry it when it failed."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.wording import counted


class FileCounts(NamedTuple):
    seen: int = 0
    parsed: int = 0


class JobStatus(StrEnum):
    BUILT = "built"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    SKIPPED = "skipped"


class ActivityKind(StrEnum):
    PREPARE = "prepare"
    MAP = "map"
    MERGE = "merge"
    REDUCE = "reduce"
    LOCATE = "locate"


class JobReport(NamedTuple):
    status: JobStatus
    reason: str  # why it ran, or why it was skipped
    mapped: int  # files or rows given to the mapper
    rows: int
    changed: int  # rows added, removed or rewritten
    bytes: int
    seconds: float  # parsing, mapping, reducing and checking, over all workers
    needs: Sequence[str]  # the tables of its `from` and `uses`
    refs: Sequence[str] = ()  # the tables that its rows refer to
    parsing: float = 0.0  # of `seconds`. Jobs that read a file alike share the time of parsing it


class RowChange(NamedTuple):
    """An encoded key and its packed values. None stands for no row."""

    key: bytes
    old: bytes | None
    new: bytes | None


class Activity(NamedTuple):
    """One task on the timeline. Times are seconds from the start of the build."""

    worker: int
    kind: ActivityKind
    label: str
    start: float
    end: float


class Report(NamedTuple):
    errors: Sequence[Diagnostic] = ()
    warnings: Sequence[Diagnostic] = ()
    seconds: float = 0.0
    build: int = 0  # the store's build number afterwards
    files: FileCounts = FileCounts()
    jobs: Mapping[str, JobReport] = MappingProxyType({})
    edited: Sequence[str] = ()  # some of the files that changed since the last successful build
    edit_count: int = 0
    host_cpu: float = 0.0
    worker_cpu: float = 0.0
    timeline: Sequence[Activity] = ()
    slowest: Sequence[tuple[str, float]] = ()  # (path, seconds), slowest first
    # Some of the rows that changed, in the tables that were there before. An attempt lists all.
    changes: Mapping[str, Sequence[RowChange]] = MappingProxyType({})
    is_export_failure: bool = False  # the tables were built, and the errors are those of an export
    incomplete: Sequence[str] = ()  # the tables that may lack rows because of the errors
    kept_going: Sequence[str] = ()  # the jobs that ran on a failed table, which only an attempt lets them
    unlocated: int = 0  # how many more errors there are at most, which a terminal would not have shown

    @property
    def ok(self) -> bool:
        return not self.errors

    def errors_of(self, tables: Sequence[str]) -> Sequence[Diagnostic]:
        """The errors of these tables and of no job; or all, if the cause lies only in other tables."""
        return [each for each in self.errors if each.job in (None, *tables)] or self.errors

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "ok": self.ok,
            "seconds": round(self.seconds, 4),
            "build": self.build,
            "files": self.files._asdict(),
            "edited": list(self.edited),
            "jobs": {name: job._asdict() | {"status": str(job.status)} for name, job in self.jobs.items()},
            "cpu_seconds": {"host": round(self.host_cpu, 4), "workers": round(self.worker_cpu, 4)},
            "errors": [each.as_dict() for each in self.errors],
            "warnings": [each.as_dict() for each in self.warnings],
        }


class BuildError(Exception):
    """The build failed. No table has changed, but for those that `verify` found to differ."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report
        self.errors = report.errors

    def __str__(self) -> str:
        shown = [each.render("error") for each in self.errors[:20]]
        if hidden := len(self.errors) - len(shown):
            shown.append(f"... and {counted(hidden, 'more error')}")
        return "\n".join(shown)


class ConfigError(BuildError):
    """The config is wrong, so nothing was built."""
