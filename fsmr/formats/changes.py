"""Changes to data, before any file is involved: what they add up to, and how two values differ."""

import marshal
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, Literal, NamedTuple

from fsmr.core.fields import part_at

MISSING: Any = object()
Reasons = dict[tuple[Any, ...], str]  # why each path cannot be changed


class Change(NamedTuple):
    """Its path is into the data as it is before any of the changes that come with it.

    `set` makes the key and its parents if need be. `insert` puts an item before an index, or adds a new key.
    `rename` gives a key the name `value`.
    """

    action: Literal["set", "insert", "delete", "rename"]
    path: tuple[Any, ...]
    value: Any = None


class EditError(Exception):
    """What was asked for cannot be done exactly. `reasons` says why, for each path that is at fault.

    Code that sees only a value gives no paths, and leaves them to `blaming`.
    """

    def __init__(self, why: str | Reasons, paths: Iterable[Sequence[Any]] = ((),)) -> None:
        self.reasons = dict.fromkeys(map(tuple, paths), why) if isinstance(why, str) else why
        super().__init__(next(iter(self.reasons.values())))


@contextmanager
def blaming(changes: Iterable[Change], reasons: Reasons) -> Iterator[None]:
    """Adds an EditError to `reasons`, so that one refusal can name all that is in the way."""
    try:
        yield
    except EditError as error:
        reasons |= {each.path: str(error) for each in changes} if () in error.reasons else error.reasons


def plain_changes(data: Any, changes: Iterable[Change]) -> list[Change]:
    """The same, where each `set` is of a value that exists and differs, and each parent exists."""
    plain: list[Change] = []
    new: dict[tuple[Any, ...], list[Change]] = defaultdict(list)  # by the first mapping that must be made
    reasons = {}
    for action, given, value in changes:
        change = Change(action, path := tuple(given), value)
        depth, reached = _reach(data, path)
        parent = part_at(data, path[:-1]) if path and depth >= len(path) - 1 else None
        if action == "insert" and isinstance(parent, list) and path[-1] in range(len(parent) + 1):
            plain.append(change)
        elif depth < len(path):
            if action in ("delete", "rename"):
                reasons[path] = "there is nothing at this path"
            elif isinstance(reached, dict):
                new[path[: depth + 1]].append(change)
            elif reached is None:
                new[path[:depth]].append(change)
            else:
                reasons[path] = "this is neither a key of a mapping nor a place in a list"
        elif action == "insert":
            reasons[path] = "there is a value here already"
        elif action != "set" and not isinstance(parent, dict if action == "rename" else dict | list):
            reasons[path] = "this is no key" if path else "the whole file is no key or item"
        elif action == "delete" or not is_same(reached if action == "set" else path[-1], value):
            plain.append(change)
    if reasons:
        raise EditError(reasons)
    for path, some in new.items():
        action = "insert" if _reach(data, path)[0] < len(path) else "set"
        plain.append(Change(action, path, _made(some, len(path))))
    return plain


def _reach(data: Any, path: tuple[Any, ...]) -> tuple[int, Any]:
    """How many steps of a path exist, and what is there."""
    for depth, step in enumerate(path):
        if step not in steps_of(data):
            return depth, data
        data = data[step]
    return len(path), data


def _made(changes: list[Change], depth: int) -> Any:
    """The value that some changes make of nothing."""
    if any(len(each.path) == depth for each in changes):
        return _only(changes, depth).value
    if all(each.action == "insert" and each.path[depth:] == (0,) for each in changes):
        return [each.value for each in changes]
    return {step: _made(some, depth + 1) for step, some in by_step(changes, depth).items()}


def _only(changes: list[Change], depth: int) -> Change:
    """A value that is set or deleted takes no other change."""
    if any(each != changes[0] for each in changes):
        raise EditError("two changes of this value contradict each other", [changes[0].path[:depth]])
    return changes[0]


def by_step(changes: Iterable[Change], depth: int) -> dict[Any, list[Change]]:
    grouped = defaultdict(list)
    for change in changes:
        grouped[change.path[depth]].append(change)
    return grouped


def changed(data: Any, changes: list[Change], depth: int = 0) -> Any:
    """The data after plain changes, whose paths reach it in `depth` steps. It shares what has not changed."""
    if not changes:
        return data
    if any(len(each.path) == depth for each in changes):
        return MISSING if _only(changes, depth).action == "delete" else changes[0].value
    is_list, grouped = isinstance(data, list), by_step(changes, depth)
    if all(each.action == "set" for each in changes):  # nothing moves, so the other parts need no step
        data = data.copy()
        for step in filter(steps_of(data).__contains__, grouped):
            data[step] = changed(data[step], grouped[step], depth + 1)
        return data
    entries, steps = [], steps_of(data)
    for step in range(len(data) + 1) if is_list else {**data, **grouped}:
        if step not in grouped:
            entries += [(step, data[step])] if step in steps else []
            continue
        key, inner = step, []
        for change in grouped[step]:
            is_over_merged = change.action == "insert" and not is_list and step in steps  # as by YAML's `<<`
            if len(change.path) > depth + 1 or change.action in ("set", "delete") or is_over_merged:
                inner.append(change)
            elif change.action == "insert":
                entries.append((step, change.value))
            else:
                key = change.value
        if step in steps and (value := changed(data[step], inner, depth + 1)) is not MISSING:
            entries.append((key, value))
    if is_list:
        return [value for _, value in entries]
    if len(mapping := dict(entries)) < len(entries):
        renamed = (each.path for each in changes if each.action == "rename" and len(each.path) == depth + 1)
        raise EditError("the new name cannot be written here: it is a key already", renamed)
    return mapping


def narrowed(data: Any, changes: Iterable[Change]) -> list[Change]:
    """The same, where a list or a mapping that is set keeps the parts that do not change."""
    return [
        small
        for each in changes
        for small in (
            _between(part_at(data, each.path), each.value, each.path) if each.action == "set" else [each]
        )
    ]


def _between(old: Any, new: Any, path: tuple[Any, ...]) -> Iterator[Change]:
    if is_same(old, new):
        return
    if type(new) not in (list, dict) or type(old) is not type(new) or tag_of(old) != tag_of(new):
        yield Change("set", path, new)
    elif isinstance(new, dict):
        added = [key for key in new if key not in old]
        is_renamed = len(old) == len(new) and len(added) == 1  # if its place and its value are the same too
        for (key, value), other in zip(old.items(), chain(new, repeat(MISSING)), strict=False):
            if key in new:
                yield from _between(value, new[key], (*path, key))
            elif is_renamed and added == [other] and is_same(value, new[other]):
                yield Change("rename", (*path, key), added.pop())
            else:
                yield Change("delete", (*path, key))
        yield from (Change("insert", (*path, key), new[key]) for key in added)
    else:
        last = -1
        for value, source in zip(new, found := sources(old, new), strict=True):
            if source is None:
                yield Change("insert", (*path, last + 1), value)
            else:
                yield from _between(old[last := source], value, (*path, source))
        yield from (Change("delete", (*path, at)) for at in sorted({*range(len(old))}.difference(found)))


def sources(old: Sequence[Any], new: Sequence[Any]) -> list[int | None]:
    """For each new item, the index of the old one that it continues."""
    shorter = min(len(old), len(new))
    start = next((at for at in range(shorter) if not is_same(old[at], new[at])), shorter)
    end = next((at for at in range(shorter - start) if not is_same(old[~at], new[~at])), shorter - start)
    return [*range(shorter - end), *[None] * (len(new) - shorter), *range(len(old) - end, len(old))]


def tag_of(value: Any) -> str | None:
    """The key of a marker such as `!replace`, or of any other of YAML's tags."""
    key = next(iter(value)) if type(value) is dict and len(value) == 1 else None
    return key if isinstance(key, str) and key.startswith(("!", "\0")) else None


def paths_in(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    for step in steps_of(value):
        yield (*path, step)
        yield from paths_in(value[step], (*path, step))


def steps_of(value: Any) -> Any:
    return value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()


def is_same(one: Any, other: Any) -> bool:
    if type(one) is type(other) and type(one) in (int, str):  # as most are, at a tenth of the cost
        return bool(one == other)
    return next(differences(one, other), None) is None


def differences(one: Any, other: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    """Where two values differ. True is not 1, and NaN is NaN."""
    if type(one) is type(other) is dict:
        for key in one | other if _may_differ(one, other) else ():
            old, new = one.get(key, MISSING), other.get(key, MISSING)
            if old is not new and not (type(old) is type(new) in (int, str) and old == new):
                yield from differences(old, new, (*path, key))
    elif type(one) is type(other) is list and len(one) == len(other):
        for index in range(len(one)) if _may_differ(one, other) else ():
            yield from differences(one[index], other[index], (*path, index))
    elif (one != other and (one == one or other == other)) or (type(one) is bool) != (type(other) is bool):
        yield path


def _may_differ(one: Any, other: Any) -> bool:
    """With no Python step for each part. As bytes, True is not 1."""
    try:
        return bool(one != other) or marshal.dumps(one, 2) != marshal.dumps(other, 2)  # 2 shares no parts
    except ValueError:  # it holds more than plain data
        return True
