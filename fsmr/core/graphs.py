"""Searches of directed graphs. None recurses, so a chain may be of any length."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import TypeVar

_T = TypeVar("_T")


def reached(starts: Iterable[_T], targets_of: Callable[[_T], Iterable[_T]]) -> list[_T]:
    """The starts and all that they lead to, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for target in targets_of(node):
            if target not in seen:
                seen.add(target)
                found.append(target)
    return found


def cycles(graph: Mapping[_T, Collection[_T]]) -> Iterator[tuple[set[_T], list[_T]]]:
    """Each *circle* of nodes that all lead to each other, with the shortest way from its first back to that.

    A target that is not among the graph's keys leads nowhere.
    """
    rank = {node: number for number, node in enumerate(graph)}
    for circle in _strong_components(graph):
        start = min(circle, key=rank.__getitem__)
        if (len(circle) > 1 or start in graph[start]) and (cycle := _shortest_cycle(graph, circle, start)):
            yield circle, cycle


def _strong_components(graph: Mapping[_T, Collection[_T]]) -> Iterator[set[_T]]:
    """By Tarjan's search."""
    numbers: dict[_T, int] = {}
    lowest: dict[_T, int] = {}  # of those that are still open
    opened: list[_T] = []
    for start in graph:
        way = [] if start in numbers else [(start, iter(graph[start]), len(opened))]
        while way:
            node, targets, depth = way[-1]
            if node not in numbers:
                numbers[node] = lowest[node] = len(numbers)
                opened.append(node)
            for target in targets:
                if target in graph and target not in numbers:
                    way.append((target, iter(graph[target]), len(opened)))
                    break
            else:
                way.pop()
                lowest[node] = min(lowest[each] for each in (node, *graph[node]) if each in lowest)
                if lowest[node] == numbers[node]:
                    yield set(opened[depth:])
                    while len(opened) > depth:
                        del lowest[opened.pop()]


def _shortest_cycle(graph: Mapping[_T, Collection[_T]], circle: set[_T], start: _T) -> list[_T] | None:
    waiting, before = [start], dict[_T, _T]()
    for node in waiting:
        for target in graph[node]:
            if target in circle and target not in before:
                before[target] = node
                waiting.append(target)
    if start not in before:
        return None
    cycle = [start, before[start]]
    while cycle[-1] != start:
        cycle.append(before[cycle[-1]])
    return cycle[::-1]
