"""Draws what each worker did when."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import floor, log10
from operator import attrgetter
from xml.etree.ElementTree import Element

from fsmr.report import Span
from fsmr.web.markup import percent, tag
from fsmr.wording import duration

_STEPS = 400  # neighbouring tasks share a bar while it is shorter than the axis over this


def timeline(spans: Sequence[Span], seconds: float) -> Element:
    end = max(seconds, *(span.end for span in spans)) or 1
    lanes = []
    for worker, group in groupby(sorted(spans, key=attrgetter("worker", "start")), attrgetter("worker")):
        own = list(group)
        busy = sum(span.end - span.start for span in own)
        lanes += [
            tag("span.dim", f"worker {worker}"),
            tag("div.lane", *(_bar(run, end) for run in _runs(own, end / _STEPS))),
            tag("span.dim.number", f"{busy / end:.0%} busy"),
        ]
    ticks = (tag("span", f"{tick:g} s", style=f"left:{percent(tick, end)}") for tick in _ticks(end))
    kinds = dict.fromkeys(span.kind for span in sorted(spans, key=attrgetter("start")))
    return tag(
        "div",
        tag("div.timeline", *lanes, tag("span"), tag("div.axis.dim", *ticks)),
        tag("p.legend.dim", *(tag(f"span.{kind}", kind) for kind in kinds)),
    )


def _runs(spans: list[Span], shortest: float) -> Iterator[list[Span]]:
    run = spans[:1]
    for span in spans[1:]:
        if span.end - run[0].start > shortest:
            yield run
            run = []
        run.append(span)
    yield run


def _bar(run: list[Span], end: float) -> Element:
    longest = max(run, key=lambda span: span.end - span.start)
    length = max(span.end for span in run) - run[0].start
    others = f" and {len(run) - 1:,} more" if len(run) > 1 else ""
    return tag(
        f"i.{longest.kind}",
        title=f"{longest.kind} {longest.label}{others}: {duration(length)}",
        style=f"left:{percent(run[0].start, end)};width:{percent(length, end)}",
    )


def _ticks(end: float) -> list[float]:
    unit = 10.0 ** floor(log10(end / 8))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor * 8 >= end)
    return [step * count for count in range(int(end / step) + 1)]
