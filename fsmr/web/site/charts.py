"""The histogram and the scatter plot. Positions are shares of an axis, so a chart fits any window."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise, product
from math import ceil, floor, fsum, log10
from typing import Any, NamedTuple

from fsmr.web.diagrams import round_step
from fsmr.workspace.filter import is_blank

_LARGEST, _SMALLEST = 1e150, 1e-150  # beyond these, the arithmetic of an axis would overflow
_BINS, _HUES = 40, 8
MOST_POINTS = 3000
_CELLS_COVERED = 3  # by a point's radius


class Axis(NamedTuple):
    low: float  # with `is_log`, exponents
    high: float
    ticks: list[float]
    is_log: bool

    def share(self, value: float) -> float:
        return ((log10(value) if self.is_log else value) - self.low) / (self.high - self.low)


class Bin(NamedTuple):
    low: float
    high: float  # not included
    rows: int


class Histogram(NamedTuple):
    x: Axis
    y: Axis
    bins: list[Bin]
    figures: dict[str, float]
    left_out: int


class Crowd(NamedTuple):
    """The rows at a point and around it, which it may cover. No other row lies within their bounds."""

    rows: int
    left: float
    right: float
    bottom: float
    top: float


class Point(NamedTuple):
    place: int
    x: float
    y: float
    hue: int
    colour: str  # its row's own value, which the hue may only sum up
    crowd: Crowd


class Scatter(NamedTuple):
    x: Axis
    y: Axis
    points: list[Point]
    legend: list[str]  # by hue
    is_ramp: bool  # the hues are ranges of a number
    drawn: int
    left_out: int


def histogram(values: list[Any], places: Sequence[int], is_log: bool) -> Histogram | None:
    """None if there is no number to draw."""
    numbers = sorted(value for value in map(values.__getitem__, places) if _fits(value, is_log))
    if not numbers:
        return None
    edges = _steps(numbers[0], numbers[-1], _BINS, is_log, all(type(each) is int for each in numbers))
    bins = [Bin(a, b, bisect_left(numbers, b) - bisect_left(numbers, a)) for a, b in pairwise(edges)]
    middle = len(numbers) // 2
    figures = {
        "least": numbers[0],
        "median": numbers[middle] if len(numbers) % 2 else (numbers[middle - 1] + numbers[middle]) / 2,
        "mean": fsum(numbers) / len(numbers),
        "greatest": numbers[-1],
    }
    x = _axis(edges[0], edges[-1], is_log, type(edges[0]) is int)
    y = _axis(0, max(each.rows for each in bins), False, True)
    return Histogram(x, y, bins, figures, len(places) - len(numbers))


def scatter(
    xs: list[Any],
    ys: list[Any],
    colours: list[Any] | None,
    places: Sequence[int],
    is_log: bool,
    members: list[str],
) -> Scatter | None:
    drawn = [place for place in places if _fits(xs[place], is_log) and _fits(ys[place], is_log)]
    if not drawn:
        return None
    x, y = (
        _axis(min(some), max(some), is_log, False)
        for some in ([each[at] for at in drawn] for each in (xs, ys))
    )
    hues, legend, is_ramp = (
        _hues([colours[at] for at in drawn], members) if colours else ([0] * len(drawn), [], False)
    )
    # Points of one hue that would cover each other are drawn once, in ever larger cells until they are few.
    cells: dict[tuple[int, int, int], list[int]] = defaultdict(list)
    for place, hue in zip(drawn, hues, strict=True):
        cells[int(x.share(xs[place]) * 512), int(y.share(ys[place]) * 256), hue].append(place)
    reach = _CELLS_COVERED
    while len(cells) > MOST_POINTS:
        finer, cells, reach = cells, defaultdict(list), max(1, reach * 3 // 4)
        for (column, row, hue), some in finer.items():
            cells[column * 3 // 4, row * 3 // 4, hue] += some
    patches: dict[tuple[int, int], list[int]] = defaultdict(list)
    for (column, row, _), some in cells.items():
        patches[column // reach, row // reach] += some
    crowds = _crowds(patches, xs, ys)
    points = [
        Point(
            at,
            xs[at],
            ys[at],
            hue,
            _category(colours[at]) if colours else "",
            crowds[column // reach, row // reach],
        )
        for (column, row, hue), (at, *_) in cells.items()
    ]
    return Scatter(x, y, points, legend, is_ramp, len(drawn), len(places) - len(drawn))


def _crowds(
    patches: dict[tuple[int, int], list[int]], xs: list[Any], ys: list[Any]
) -> dict[tuple[int, int], Crowd]:
    """Of each patch together with the eight around it."""
    alone = {}
    for patch, places in patches.items():
        across, up = list(map(xs.__getitem__, places)), list(map(ys.__getitem__, places))
        alone[patch] = Crowd(len(places), min(across), max(across), min(up), max(up))
    crowds = {}
    for column, row in alone:
        around = product(range(column - 1, column + 2), range(row - 1, row + 2))
        rows, lefts, rights, bottoms, tops = zip(*filter(None, map(alone.get, around)), strict=True)
        crowds[column, row] = Crowd(sum(rows), min(lefts), max(rights), min(bottoms), max(tops))
    return crowds


def short_number(number: float) -> str:
    for unit, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if max(size, 1e4) <= abs(number) < size * 1000:
            return f"{number / size:.10g}{unit}"
    return f"{number:.10g}"


def _fits(value: Any, is_log: bool) -> bool:
    return type(value) in (int, float) and (_SMALLEST if is_log else -_LARGEST) < value < _LARGEST


def _steps(low: float, high: float, most: int, is_log: bool, is_whole: bool) -> list[float]:
    """Round numbers, from the last one at or below `low` to the first one above `high`."""
    start, end = (log10(low), log10(high)) if is_log else (low, high)
    step = round_step(max(end - start, abs(end) * 1e-6, _SMALLEST) if end > start else abs(end) or 1, most)
    counts = range(floor(start / step) - 1, ceil(end / step) + 3)
    edges: list[float]
    if is_whole and not is_log:
        step = max(1, round(step))
        edges = [count * step for count in range(int(start // step), int(end // step) + 2)]
    else:
        edges = [
            float(f"{10 ** (count * step):.9g}" if is_log else f"{count * step:.12g}") for count in counts
        ]
    first = max((edge for edge in edges if edge <= low), default=low)
    last = min((edge for edge in edges if edge > high), default=high * 2)
    return sorted({first, last, *(edge for edge in edges if first < edge < last)})


def _axis(low: float, high: float, is_log: bool, is_whole: bool) -> Axis:
    if is_log:
        start = floor(log10(low))
        end = max(start + 1, ceil(log10(high)))
        return Axis(start, end, [10.0**each for each in range(start, end + 1, ceil((end - start) / 8))], True)
    ticks = _steps(low, high, 6, False, is_whole)
    ticks = ticks[:-1] if len(ticks) > 2 and ticks[-2] == high else ticks
    return Axis(ticks[0], ticks[-1], ticks, False)


def _hues(values: list[Any], members: list[str]) -> tuple[list[int], list[str], bool]:
    """Each value's hue, and what the hues stand for. The last of the style sheet's is for all the rest."""
    numbers = sorted(value for value in values if _fits(value, False))
    if len(set(numbers)) > _HUES:
        cuts = sorted({numbers[len(numbers) * fifth // 5] for fifth in range(1, 5)} - {numbers[-1]})
        legend = [f"up to {cut:.6g}" for cut in (*cuts, numbers[-1])]
        hues = [bisect_left(cuts, value) if _fits(value, False) else _HUES for value in values]
        return hues, legend, True
    names = [_category(value) for value in values]
    counts = Counter(names)
    # An enum keeps the hues that its members have in the grid.
    legend = members if 0 < len(members) <= _HUES else sorted(name for name, _ in counts.most_common(_HUES))
    hue_of = {name: hue for hue, name in enumerate(legend)}
    return [hue_of.get(name, _HUES) for name in names], legend, False


def _category(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_category, value[:4])) or "none"
    return "none" if is_blank(value) else str(value).lower() if isinstance(value, bool) else str(value)[:60]
