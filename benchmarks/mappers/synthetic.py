"""Plugins that do next to nothing, so that what is measured is the engine."""

from collections.abc import Iterator
from typing import Any


def order_total(file: Any, priced: bool) -> Iterator[tuple[int, int]]:
    """One lookup for each item if `priced`, and otherwise the same work without the lookups."""
    items = file.data["items"]
    yield file.data["id"], sum(file.lookup("items", item)["price"] if priced else item for item in items)


def messages(file: Any) -> Iterator[tuple[int, str]]:
    return ((event["id"], event["message"]) for event in file.data)


def one_key(file: Any) -> Iterator[tuple[int, int]]:
    return ((1, int(line)) for line in file.data)


def count_in_order(key: int, values: Iterator[int]) -> int:
    """How many values equal their position: all of 0, 1, 2... unless some were lost or reordered."""
    return sum(position == value for position, value in enumerate(values))
