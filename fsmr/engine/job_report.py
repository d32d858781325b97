"""Sums up one of the config's jobs, with the hidden jobs that are parts of it."""

from collections.abc import Mapping

from fsmr.config.hidden_jobs import Step, records_of
from fsmr.engine.job_run import JobRun
from fsmr.engine.plan import Plan
from fsmr.report import JobReport, JobStatus
from fsmr.state.writer import Writer


def job_report(
    name: str, runs: Mapping[str, JobRun], plan: Plan, writer: Writer, blamed: set[str | None]
) -> JobReport:
    """`blamed` has the job of each of the build's errors."""
    run = runs[name]
    parts = [runs[part] for part in plan.parts_of[name]]
    first = runs.get(records_of(name), run)  # the one that maps the job's inputs
    work, skipped_because = first.work or run.work, first.skipped_because or run.skipped_because
    if name in blamed or first.has_failed or run.has_failed:
        status = JobStatus.FAILED
    elif skipped_because:
        status = JobStatus.SKIPPED
    else:
        status = JobStatus.BUILT if work else JobStatus.UNCHANGED
    rows, size = writer.measure(name)
    reason = skipped_because or (work.reason if work else "")
    return JobReport(
        status,
        reason,
        first.mapped,
        rows,
        0 if blamed else run.changed,
        size,
        seconds=round(run.seconds + sum(part.seconds for part in parts), 4),
        needs=first.job.needs,
        refs=[table for part in parts if part.job.map == Step.REFERENCES for table in part.job.uses],
        parsing=round(first.parsing, 4),
    )
