"""Lays out what each worker did when."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from fsmr.report import Span, SpanKind
from fsmr.web.ticks import round_step

_STEPS = 400  # neighbouring tasks share a bar while it is shorter than the axis over this


class Lane(NamedTuple):
    worker: int
    bars: list[Span]
    busy: float  # seconds


class Timeline(NamedTuple):
    end: float
    lanes: list[Lane]
    ticks: list[float]
    kinds: list[SpanKind]


def timeline(spans: Sequence[Span], seconds: float) -> Timeline:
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


def _runs(spans: list[Span], shortest: float) -> Iterator[list[Span]]:
    run = spans[:1]
    for span in spans[1:]:
        if span.end - run[0].start > shortest:
            yield run
            run = []
        run.append(span)
    yield run


def _bar(run: list[Span]) -> Span:
    longest = max(run, key=lambda span: span.end - span.start)
    others = f" and {len(run) - 1:,} more" if len(run) > 1 else ""
    return longest._replace(
        label=longest.label + others, start=run[0].start, end=max(span.end for span in run)
    )
