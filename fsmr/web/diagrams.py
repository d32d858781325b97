"""Lays out a build's diagrams: which job needs which table, and what each worker did when."""

from collections.abc import Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import groupby
from math import floor, log10
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from fsmr.core.graphs import reached
from fsmr.report import Activity, ActivityKind, JobReport

_WIDTH, _HEIGHT = 148, 46  # of a card, as in the style sheet
_COLUMN, _GAP, _LANE = _WIDTH + 84, 10, 2
_BELOW = 9  # references run this far under the middle of a card, so that they hide no other arrow

# A job and a column. Beyond the job's own column it is a lane, which takes its arrows past other cards.
Slot = tuple[str, int]

_STEPS = 400  # neighbouring tasks share a bar while it is shorter than the axis over this


class Card(NamedTuple):
    job: str
    x: int
    y: int


class Arrow(NamedTuple):
    """From a table to the job that reads it, or from a table to one that its rows refer to."""

    start: str
    end: str
    is_reference: bool
    line: str  # as SVG paths
    head: str


class Graph(NamedTuple):
    cards: list[Card]
    arrows: list[Arrow]
    alone: list[str]  # in a column, a hundred jobs without arrows would fill several screens
    width: int
    height: int


def job_graph(jobs: Mapping[str, JobReport]) -> Graph:
    reads = [(need, name) for name, job in jobs.items() for need in job.needs if need in jobs]
    refs = [(name, to) for name, job in jobs.items() for to in job.refs if to in jobs and to != name]
    linked = {name for pair in (*reads, *refs) for name in pair}
    alone = [name for name in jobs if name not in linked]
    if not linked:
        return Graph([], [], alone, 0, 0)
    left_of: dict[str, list[str]] = {name: [] for name in jobs if name in linked}
    for need, name in reads:
        left_of[name].append(need)
    for name, target in refs:  # these may form cycles, and then one points to the right
        if name not in reached([target], left_of.__getitem__):
            left_of[name].append(target)
        elif name not in left_of[target]:
            left_of[target].append(name)
    columns: dict[str, int] = {}
    for name in TopologicalSorter(left_of).static_order():
        columns[name] = max((columns[each] + 1 for each in left_of[name]), default=0)
    middles = _stack(left_of, columns)
    arrows = [_arrow(*pair, False, columns, middles) for pair in reads]
    arrows += [_arrow(*pair, True, columns, middles) for pair in refs]
    cards = [
        Card(name, columns[name] * _COLUMN, middles[name, columns[name]] - _HEIGHT // 2) for name in left_of
    ]
    width, height = max(columns.values()) * _COLUMN + _WIDTH, max(middles.values()) + _HEIGHT // 2
    return Graph(cards, arrows, alone, width, height)


def _stack(left_of: dict[str, list[str]], columns: dict[str, int]) -> dict[Slot, int]:
    """The height of each slot's middle: level with what feeds it, where there is room."""
    feeds: dict[Slot, list[Slot]] = {}
    for name, others in left_of.items():
        feeds[name, columns[name]] = [(other, columns[name] - 1) for other in others]
        for other in others:
            for column in range(columns[other] + 1, columns[name]):
                feeds[other, column] = [(other, column - 1)]
    middles: dict[Slot, int] = {}
    for column in range(max(columns.values()) + 1):
        slots = [slot for slot in feeds if slot[1] == column]
        wishes = {slot: fmean([middles[source] for source in feeds[slot]] or [0]) for slot in slots}
        free = 0
        for slot in sorted(slots, key=wishes.__getitem__):
            half = (_HEIGHT if columns[slot[0]] == column else _LANE + _BELOW) // 2
            middles[slot] = max(free + half, round(wishes[slot]))
            free = middles[slot] + half + _GAP
    return middles


def _arrow(
    start: str, end: str, is_reference: bool, columns: dict[str, int], middles: dict[Slot, int]
) -> Arrow:
    left, right = sorted((start, end), key=columns.__getitem__)
    below = _BELOW * is_reference
    x, y = first = columns[left] * _COLUMN + _WIDTH, middles[left, columns[left]] + below
    line = f"M{x} {y}"
    for column in range(columns[left] + 1, columns[right] + 1):
        is_card = column == columns[right]
        before, x, y = y, column * _COLUMN, middles[right if is_card else left, column] + below
        line += f"h8C{x - 40} {before} {x - 44} {y} {x - 8} {y}H{x if is_card else x + _WIDTH}"
    head = f"M{x} {y}l-7 -4v8z" if end == right else f"M{first[0]} {first[1]}l7 -4v8z"
    return Arrow(start, end, is_reference, line, head)


class Lane(NamedTuple):
    worker: int
    bars: list[Activity]
    busy: float  # seconds


class Timeline(NamedTuple):
    end: float
    lanes: list[Lane]
    ticks: list[float]
    kinds: list[ActivityKind]


def timeline(spans: Sequence[Activity], seconds: float) -> Timeline:
    end = max(seconds, *(span.end for span in spans)) or 1
    lanes = []
    for worker, group in groupby(sorted(spans, key=attrgetter("worker", "start")), attrgetter("worker")):
        own = list(group)
        bars = [_bar(run) for run in _runs(own, end / _STEPS)]
        lanes.append(Lane(worker, bars, sum(span.end - span.start for span in own)))
    step = round_step(end, 8)
    ticks = [step * count for count in range(int(end * 0.92 / step) + 1)]  # a label needs room on its right
    kinds = dict.fromkeys(span.kind for span in sorted(spans, key=attrgetter("start")))
    return Timeline(end, lanes, ticks, list(kinds))


def _runs(spans: list[Activity], shortest: float) -> Iterator[list[Activity]]:
    run = spans[:1]
    for span in spans[1:]:
        if span.end - run[0].start > shortest:
            yield run
            run = []
        run.append(span)
    yield run


def _bar(run: list[Activity]) -> Activity:
    longest = max(run, key=lambda span: span.end - span.start)
    others = f" and {len(run) - 1:,} more" if len(run) > 1 else ""
    return longest._replace(
        label=longest.label + others, start=run[0].start, end=max(span.end for span in run)
    )


def round_step(length: float, most: int) -> float:
    """The least of 1, 2 or 5 times a power of ten that covers `length` in `most` steps."""
    unit = 10.0 ** floor(log10(length / most))
    return next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * most >= length)
