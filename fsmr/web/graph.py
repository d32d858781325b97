"""Draws which job reads which table, from left to right."""

from collections.abc import Mapping
from graphlib import TopologicalSorter
from statistics import fmean
from xml.etree.ElementTree import Element

from fsmr.report import JobReport, JobStatus
from fsmr.web.markup import tag
from fsmr.wording import counted

_WIDTH, _HEIGHT = 184, 48  # of a card, as in the style sheet
_COLUMN, _GAP, _LANE = _WIDTH + 64, 10, 4

# A job and a column. Beyond the job's own column it is a lane, which takes its arrows past other cards.
Slot = tuple[str, int]


def job_graph(jobs: Mapping[str, JobReport]) -> Element:
    needs = {name: [need for need in job.needs if need in jobs] for name, job in jobs.items()}
    needed = {need for each in needs.values() for need in each}
    linked = {name: each for name, each in needs.items() if each or name in needed}
    # In a column, a hundred jobs without arrows would fill several screens.
    alone = [_card(name, job) for name, job in jobs.items() if name not in linked]
    return tag(
        "div.graph",
        tag("div.scroll", _drawing(jobs, linked)) if linked else None,
        tag("div.alone", *alone) if alone else None,
    )


def _drawing(jobs: Mapping[str, JobReport], needs: dict[str, list[str]]) -> Element:
    columns: dict[str, int] = {}
    for name in TopologicalSorter(needs).static_order():
        columns[name] = max((columns[need] + 1 for need in needs[name]), default=0)
    feeds: dict[Slot, list[Slot]] = {}
    for name, each in needs.items():
        feeds[name, columns[name]] = [(need, columns[name] - 1) for need in each]
        for need in each:
            for column in range(columns[need] + 1, columns[name]):
                feeds[need, column] = [(need, column - 1)]
    middles = _stack(feeds, columns)

    arrows, cards = [], []
    for (name, column), sources in feeds.items():
        x, y, is_card = column * _COLUMN, middles[name, column], columns[name] == column
        start = x - _COLUMN + _WIDTH
        for source in sources:
            curve = f"M{start} {middles[source]}C{start + 32} {middles[source]} {x - 36} {y} {x - 6} {y}"
            arrows.append(tag("path.edge", d=curve if is_card else f"{curve}H{x + _WIDTH}"))
        if is_card:
            arrows += [tag("path.head", d=f"M{x} {y}l-7 -4v8z")] if sources else []
            cards.append(_card(name, jobs[name], style=f"left:{x}px;top:{y - _HEIGHT // 2}px"))
    width, height = max(columns.values()) * _COLUMN + _WIDTH, max(middles.values()) + _HEIGHT // 2
    return tag("div.linked", tag("svg", *arrows, width=width, height=height, aria_hidden="true"), *cards)


def _stack(feeds: dict[Slot, list[Slot]], columns: dict[str, int]) -> dict[Slot, int]:
    """The height of each slot's middle: level with what feeds it, where there is room."""
    middles: dict[Slot, int] = {}
    for column in range(max(columns.values()) + 1):
        slots = [slot for slot in feeds if slot[1] == column]
        wishes = {slot: fmean([middles[source] for source in feeds[slot]] or [0]) for slot in slots}
        free = 0
        for slot in sorted(slots, key=wishes.__getitem__):
            half = (_HEIGHT if columns[slot[0]] == column else _LANE) // 2
            middles[slot] = max(free + half, round(wishes[slot]))
            free = middles[slot] + half + _GAP
    return middles


def _card(name: str, job: JobReport, **attributes: str) -> Element:
    detail = job.status if job.status in (JobStatus.FAILED, JobStatus.SKIPPED) else counted(job.rows, "row")
    title = f"{name}, from {', '.join(job.needs)}" if job.needs else name
    return tag(
        f"a.card.{job.status}",
        tag("b", name),
        tag("span", detail),
        href=f"#job-{name}",
        title=title,
        **attributes,
    )
