"""Kept orders and filters are those that a new site would work out, whatever the edits."""

from random import Random

import pytest

from fsmr.web.site.cache import QueryCache, Unwanted, Visit
from fsmr.web.site.grid import Choice, chosen
from fsmr.web.site.history import BuildFeed

CHOICES = [Choice("price>4"), Choice("red"), Choice("", "price", "desc"), Choice("blue price<8", "colour")]


def answers(cache, feed):
    with cache.visit(feed.builds) as visit:
        return [[visit.keys("items")[at] for at in chosen(visit, "items", each)] for each in CHOICES]


@pytest.fixture
def build(project):
    project.config(jobs={"items": {"files": "*.yaml", "map": "entries"}})
    project.options["executor"] = "thread"
    feed = BuildFeed()

    def build(rows, is_heard=True):
        project.write({"data/items.yaml": str(rows)})
        report = project.build()
        if is_heard:
            feed.built(report, 0, str(project.root / "build"))
        return feed

    return build


def test_kept_answers_follow_edits_new_rows_and_builds_that_were_not_builds_of(build):
    random, rows, cache = Random(3), {}, QueryCache()

    def edit(key):
        rows[key] = {"price": random.randrange(10), "colour": random.choice(["red", "blue"])}

    for key in range(0, 40, 2):
        edit(key)
    for step in range(10):
        for key in random.sample(range(40) if step == 3 else list(rows), 5):
            edit(key)
        feed = build(rows, is_heard=step != 5)
        if step != 7:  # so that one answer is two builds old
            assert answers(cache, feed) == answers(QueryCache(), feed)


def test_a_filter_follows_the_names_in_another_table(project, build):
    items = {"files": "items.yaml", "map": "entries", "refs": {"kind": "kinds"}}
    project.config(jobs={"items": items, "kinds": {"files": "kinds.yaml", "map": "entries"}})
    cache, found = QueryCache(), []
    for names in ("{1: fire, 2: ice}", "{1: ice, 2: fire}"):
        project.write({"data/kinds.yaml": names})
        with cache.visit(build({0: {"kind": 1}, 1: {"kind": 2}}).builds) as visit:
            found.append(list(chosen(visit, "items", Choice("kind=fire"))))
    assert found == [[0], [1]]


def test_an_edit_reads_no_table_again_and_a_dropped_request_stops_reading(build, monkeypatch):
    rows, cache = {n: {"price": n, "colour": "red"} for n in range(9)}, QueryCache()
    feed = build(rows)
    with cache.visit(feed.builds) as visit, pytest.raises(Unwanted):
        visit.is_unwanted = lambda: True
        chosen(visit, "items", CHOICES[0])
    assert len(answers(cache, feed)[0]) == 4
    monkeypatch.delattr(Visit, "scan")
    assert len(answers(cache, build(rows | {0: {"price": 7}}))[0]) == 5
