from hypothesis import given, settings
from hypothesis import strategies as some

from fsmr.web.site.charts import MOST_POINTS, histogram, scatter

VALUES = some.one_of(some.floats(), some.integers(-(2**63), 2**64 - 1), some.integers(0, 9), some.none())


def reached(plot, xs, ys):
    """The rows that the points lead to. Each point must count just those within its bounds."""
    found = set()
    for rows, left, right, bottom, top in {each.crowd for each in plot.points}:
        within = {
            n for n, x in enumerate(xs) if x is not None and left <= x <= right and bottom <= ys[n] <= top
        }
        assert len(within) == rows
        found |= within
    return found


@settings(derandomize=True, max_examples=300, deadline=None)
@given(some.lists(VALUES, min_size=1, max_size=6), some.booleans())
def test_every_number_is_in_one_bar_and_on_the_axes(values, is_log):
    places = range(len(values))
    if chart := histogram(values, places, is_log):
        assert sum(each.rows for each in chart.bins) + chart.left_out == len(values)
        assert len(chart.bins) < 50
        assert -1e-9 <= chart.x.share(chart.bins[0].low) <= chart.x.share(chart.bins[-1].high) <= 1 + 1e-9
        plot = scatter(values, values, values, places, is_log, [])
        assert len(reached(plot, values, values)) + plot.left_out == len(values)
        assert all(-1e-9 <= plot.x.share(each.x) <= 1 + 1e-9 for each in plot.points)


def test_a_crowd_is_thinned_and_its_outlier_stays():
    xs, ys = [n % 150 for n in range(20_000)] + [170], [n // 150 for n in range(20_000)] + [170]
    plot = scatter(xs, ys, None, range(len(xs)), False, [])
    assert len(plot.points) <= MOST_POINTS
    assert (plot.points[-1].place, plot.points[-1].crowd.rows) == (20_000, 1)


def test_a_point_leads_to_those_of_other_colours_that_it_covers():
    xs = [5, 5, 5.01, 100]
    plot = scatter(xs, xs, list("abcd"), range(4), False, [])
    assert [each.crowd.rows for each in plot.points] == [3, 3, 3, 1]
