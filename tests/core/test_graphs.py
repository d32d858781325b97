import random
from itertools import pairwise

from fsmr.core.graphs import cycles, reached


def test_the_nearest_are_reached_first_and_each_once():
    graph = {"a": "bc", "b": "da", "c": "d", "d": "", "e": "a"}
    assert reached("aa", graph.get) == ["a", "b", "c", "d"]


def test_a_cycle_is_the_shortest_through_the_first_of_its_circle():
    graph = {"x": "c", "c": "ab", "a": "b", "b": "cz", "s": "s"}
    assert list(cycles(graph)) == [({"a", "b", "c"}, ["c", "b", "c"]), ({"s"}, ["s", "s"])]


def test_a_long_ring_is_one_cycle():
    [(circle, cycle)] = cycles({number: [(number + 1) % 5000] for number in range(5000)})
    assert len(circle) == 5000 and cycle == [*range(5000), 0]


def test_circles_are_the_nodes_that_lead_to_each_other():
    dice = random.Random(1)
    for _ in range(200):
        graph = {node: dice.sample(range(8), dice.randrange(3)) for node in range(8)}
        after = {node: reached(graph[node], graph.get) for node in graph}
        expected = {frozenset(each for each in after[node] if node in after[each]) for node in graph}
        found = list(cycles(graph))
        assert {frozenset(circle) for circle, _ in found} == expected - {frozenset()}
        assert all(target in graph[node] for _, cycle in found for node, target in pairwise(cycle))
