"""Writes a build's report as one page that loads nothing and runs no script."""

import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from fsmr.report import JobReport, Report
from fsmr.web.graph import job_graph
from fsmr.web.markup import percent, tag
from fsmr.web.problems import problem_list
from fsmr.web.timeline import timeline
from fsmr.wording import byte_size, counted, duration


def write_page(report: Report, path: str, title: str) -> None:
    """Raises OSError if the file cannot be written."""
    outcome = "Build succeeded" if report.ok else "Build failed"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag(
            "meta",
            http_equiv="Content-Security-Policy",
            content="default-src 'none'; style-src 'unsafe-inline'",
        ),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{outcome}: {title}"),
        tag("style", files("fsmr.web").joinpath("page.css").read_text("utf-8")),
    )
    header = tag("header", tag(f"h1.{'built' if report.ok else 'failed'}", outcome), tag("p.dim", title))
    body = tag("body", header, *_sections(report))
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:  # a file's name may be no text
        file.write(f"<!doctype html>\n{page}\n")


def _sections(report: Report) -> list[Element]:
    parts = [_figures(report)] if report.jobs else []
    if report.errors:
        heading = counted(len(report.errors), "error")
        parts.append(_section("errors", heading, problem_list(report.errors, "error")))
    if report.warnings:
        heading = counted(len(report.warnings), "warning")
        parts.append(_section("warnings", heading, problem_list(report.warnings, "warning")))
    if report.jobs:
        parts.append(_section("graph", "Job graph", job_graph(report.jobs)))
        parts.append(_section("jobs", "Jobs", _job_table(report.jobs)))
    if report.timeline:
        parts.append(_section("workers", "Workers", timeline(report.timeline, report.seconds)))
    if report.slowest:
        parts.append(_section("slowest", "Slowest files", _slowest(report.slowest)))
    return parts


def _section(name: str, heading: str, content: Element) -> Element:
    return tag("section", tag("h2", heading), content, id=name)


def _figures(report: Report) -> Element:
    jobs = report.jobs.values()
    figures = [
        (duration(report.seconds), f"with {duration(report.host_cpu + report.worker_cpu)} of CPU"),
        (counted(report.files.seen, "file"), f"{report.files.parsed:,} parsed"),
        (counted(sum(job.rows for job in jobs), "row"), f"{sum(job.changed for job in jobs):,} changed"),
        (byte_size(sum(job.bytes for job in jobs)), f"in {counted(len(jobs), 'table')}"),
    ]
    return tag(
        "div.figures", *(tag("p", tag("b", figure), tag("span.dim", note)) for figure, note in figures)
    )


def _job_table(jobs: Mapping[str, JobReport]) -> Element:
    longest = max(job.seconds for job in jobs.values())
    numbers = (tag("th.number", name) for name in ("Mapped", "Rows", "Changed", "Size", "Time"))
    rows = (
        tag(
            "tr",
            tag("td.name", name),
            tag("td", tag(f"span.status.{job.status}", job.status), " ", tag("span.dim", job.reason)),
            *(tag("td.number", f"{count:,}") for count in (job.mapped, job.rows, job.changed)),
            tag("td.number", byte_size(job.bytes)),
            *_time_cells(job.seconds, longest),
            id=f"job-{name}",
        )
        for name, job in jobs.items()
    )
    heading = tag("tr", tag("th", "Job"), tag("th", "Status"), *numbers, tag("th"))
    return tag("div.scroll", tag("table", tag("thead", heading), tag("tbody", *rows)))


def _slowest(slowest: Sequence[tuple[str, float]]) -> Element:
    rows = (
        tag("tr", tag("td", tag("code", path)), *_time_cells(time, slowest[0][1])) for path, time in slowest
    )
    return tag("table", tag("tbody", *rows))


def _time_cells(seconds: float, longest: float) -> list[Element]:
    return [
        tag("td.number", duration(seconds)),
        tag("td.bar", tag("i", style=f"width:{percent(seconds, longest)}")),
    ]
