"""The one merge, for directory files, `inherit`, the reducers `merge` and `patch`, and `extends`.

A merged value keeps its markers, since it may yet be laid over another. `settle` takes them out.
`Winners` tells which layer gave each value, by running the same merge on values that carry their layer.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count, islice
from typing import Any, NamedTuple, TypeVar

from fsmr.core.list_edits import UNTYPED, ListEdits, ListRules, Path, as_items, written_items
from fsmr.core.markers import BLANK, DEFAULT, EDITED, INVALID, LIST_EDITS, REPLACE, UNSET, marker_of
from fsmr.core.values import SKIP, BadValue

_K = TypeVar("_K")
_EDITING = (*LIST_EDITS, EDITED)
_FORMS = {REPLACE: "VALUE", UNSET: "true"} | dict.fromkeys(LIST_EDITS, "[ITEMS]")
_OF_EDITS = tuple(bytes([0xA0 + len(name)]) + name.encode() for name in _EDITING)
# One pass finds any of them, since all start with "!".
_find_written = re.compile("|".join(_FORMS).encode()).search
_OWN = EDITED.encode(), BLANK.encode(), DEFAULT.encode()
_ITSELF = object()  # the name under which a mapping carries its own label


def merge(under: Any, over: Any, in_place: bool = False, keep_defaults: bool = False) -> Any:
    """Mappings merge key by key at every depth, edits of a list stack up, and anything else is replaced.

    `in_place` may change `under`, so that merging many values in turn takes linear time.
    `keep_defaults` lets the defaults in `under` hold against those in `over`.
    """
    bottom, top = marker_of(under), marker_of(over)
    if bottom == BLANK or top in (REPLACE, UNSET, INVALID):
        return over
    if top == BLANK:
        return under
    if bottom == REPLACE:
        return {REPLACE: merge(under[REPLACE], over, in_place, keep_defaults)}
    if top == EDITED:
        for layer in over[EDITED]:
            under = merge(under, layer, in_place, keep_defaults)
        return under
    if top in LIST_EDITS:
        layers = [under] if bottom != EDITED else under[EDITED] if in_place else list(under[EDITED])
        layers.append(over)
        return {EDITED: layers}
    if bottom == top == DEFAULT:
        both = merge(under[DEFAULT], over[DEFAULT])
        return {DEFAULT: merge(both, under[DEFAULT]) if keep_defaults else both}
    lower, upper = _fields(under, bottom), _fields(over, top)
    if lower is None or upper is None:
        if top == DEFAULT:
            return under
        return {REPLACE: over} if bottom == UNSET and upper is not None else over
    merged = lower if in_place else dict(lower)
    for name, value in upper.items():
        # Only a mapping can be a marker. Most fields are not, and are spared the call.
        if name in merged and (isinstance(value, dict) or isinstance(merged[name], dict)):
            value = merge(merged[name], value, in_place, keep_defaults)
        merged[name] = value
    return merged


def merge_all(layers: Iterable[Any]) -> Any:
    """Each over those before it."""
    merged: Any = {}
    for layer in layers:
        merged = merge(merged, layer)
    return merged


def merge_trees(records: Iterator[tuple[int, Any]]) -> Any:
    """Each record comes with its source tree. A later tree's defaults fill only what the row still lacks."""
    first, row = next(records)
    for tree, record in records:
        row = merge(row, record, in_place=True, keep_defaults=tree != first)
    return row


def unwrapped(record: Any) -> Any:
    """A record that replaced another of its own id still inherits from the parents that it names."""
    return unwrapped(record[REPLACE]) if marker_of(record) == REPLACE else record


def parents_named(record: Any, field: str | None) -> list[tuple[tuple[Any, ...], Any]]:
    """What a record has in the field that names its parents, each with its path."""
    record = unwrapped(record)
    named = settle(record.get(field)) if field and isinstance(record, dict) else None
    if isinstance(named, list):
        return [((field, index), parent) for index, parent in enumerate(named)]
    # Outside a merge, a blank cell of a CSV is empty text.
    return [] if named is SKIP or is_blank(named) else [((field,), named)]


def parents_first(key: _K, parents_of: Callable[[list[_K]], Iterator[_K]]) -> list[_K]:
    """The order in which `extends` merges: a row's ancestors and itself, each once and after its own parents.

    So in a diamond the shared base cannot undo what the first parent changed. `parents_of` gets the chain
    of keys from the row to the record whose parents are wanted. A parent that closes a cycle is passed over.
    """
    finished: dict[_K, None] = {}
    chain = {key: parents_of([key])}  # each with the parents that are still to visit
    while chain:
        for parent in next(reversed(chain.values())):
            if parent not in finished and parent not in chain:
                chain[parent] = parents_of([*chain, parent])
                break
        else:
            finished[chain.popitem()[0]] = None
    return list(finished)


def _fields(value: Any, marker: str | None) -> dict[Any, Any] | None:
    if marker == DEFAULT and (fields := _fields(value[DEFAULT], marker_of(value[DEFAULT]))) is not None:
        return {name: {DEFAULT: item} for name, item in fields.items()}
    return value if marker in (None, INVALID) and isinstance(value, dict) else None


def settle(value: Any, on_edits: Callable[[Any], Any] = lambda edited: ListEdits(edited).value) -> Any:
    """The value without markers, or SKIP if it is unset as a whole. Raises BadValue.

    `on_edits` gives what stands for an edited list. Usually that is the result, as it is without a type.
    """
    # Loops, since comprehensions would halve the depth that Python's stack allows.
    if type(value) is list:
        items = []
        for item in value:
            if (item := settle(item, on_edits)) is not SKIP:
                items.append(item)
        return items
    if type(value) is not dict:
        return value
    if (marker := marker_of(value)) not in (None, INVALID):
        if marker in _EDITING:
            return on_edits(_flattened(value[EDITED] if marker == EDITED else [value]))
        return SKIP if marker == UNSET else settle(value[marker], on_edits)
    for name in _FORMS:
        if name in value:
            raise BadValue(f'uses "{name}" wrongly: it stands alone, as {{"{name}": {_FORMS[name]}}}')
    fields = {}
    for name, item in value.items():
        if (item := settle(item, on_edits)) is not SKIP:
            fields[name] = item
    return fields


def settle_but_edits(value: Any) -> Any:
    """For `ListEdits`. An edited list then has a bottom, so it takes nothing from what it is laid over."""
    return settle(value, lambda edited: edited)


def _flattened(layers: list[Any]) -> dict[str, list[Any]]:
    """With a settled bottom, which is `!unset` if there is none, and then one marker and list a layer."""
    has_bottom = marker_of(layers[0]) not in LIST_EDITS
    bottom = settle_but_edits(layers[0]) if has_bottom else SKIP
    flat = bottom[EDITED] if marker_of(bottom) == EDITED else [{UNSET: True} if bottom is SKIP else bottom]
    for edit in layers[has_bottom:]:
        flat += [{name: settle_but_edits(as_items(edit[name]))} for name in LIST_EDITS if name in edit]
    return {EDITED: flat}


class _Label(NamedTuple):
    layer: int
    numbers: Sequence[int] = ()  # of a list's items, among those that the layer has written at its place


class Winners:
    """Which layer had the last word at each path. `combine` merges the layers as the build does."""

    def __init__(
        self,
        layers: Iterable[Any],
        combine: Callable[[Iterator[Any]], Any] = merge_all,
        rules: ListRules = UNTYPED,
    ) -> None:
        self._layers, self._combine, self._rules = list(layers), combine, rules
        self._merged = settle_but_edits(combine(_labelled(each, n) for n, each in enumerate(self._layers)))

    def at(self, given: Iterable[Any]) -> tuple[int, Path] | None:
        """The layer's index and the path within that layer, or None if no layer has a say.

        A layer that unsets a field has won it, and one that gives a list has won all that is inside.
        An edited list is won by its last edit, and each item by the layer that wrote it.
        """
        if (path := self._by_written_items(tuple(given))) is None:
            return None
        part = self._merged
        for depth, step in enumerate((*path, _ITSELF)):
            if marker_of(part) == EDITED:
                labels = [each for each in written_items(part) if type(each) is _Label]
                items = [(each.layer, number) for each in labels for number in each.numbers]
                if step != EDITED or path[depth + 1] >= len(items):
                    return labels[-1].layer, path[:depth]
                layer, number = items[path[depth + 1]]
                return layer, (*path[: depth + 1], number, *path[depth + 2 :])
            if isinstance(part, dict):
                part = part.get(step)
        return None if part is None else (part.layer, path)

    def _by_written_items(self, path: Path) -> Path | None:
        """With a written item's number for each index into an edited list. None for an item of a default."""
        steps: list[Any] = []
        for depth, step in enumerate(path):
            numbers = self._numbers.get(path[:depth], ()) if type(step) is int else ()
            if not (numbers and 0 <= step < len(numbers)):
                steps.append(step)
            elif numbers[step] is None:
                return None
            else:
                steps += EDITED, numbers[step]
        return tuple(steps)

    @cached_property
    def _numbers(self) -> Mapping[Path, Sequence[int | None]]:
        with suppress(BadValue):  # which the build reports
            return ListEdits(settle_but_edits(self._combine(iter(self._layers))), self._rules).numbers
        return {}


def _labelled(value: Any, layer: int, numbers: Iterator[int] | None = None) -> Any:
    """The value's mappings and markers, with a label in place of all else."""
    marker = marker_of(value)
    if marker in (UNSET, INVALID) or not isinstance(value, dict):
        return _label(value, layer, numbers)
    if marker in _EDITING:
        numbers = numbers or count()
        if marker == EDITED:
            return {EDITED: [_labelled(each, layer, numbers) for each in value[EDITED]]}
        return {name: _label(value[name], layer, numbers) for name in LIST_EDITS if name in value}
    if marker:
        return {marker: _labelled(value[marker], layer, numbers)}
    fields = {_ITSELF: _Label(layer)}
    for name, item in value.items():
        if name not in _FORMS:  # beside other fields they are an error, which the build reports
            fields[name] = _labelled(item, layer)
    return fields


def _label(value: Any, layer: int, numbers: Iterator[int] | None) -> _Label:
    size = sum(marker_of(item) != UNSET for item in as_items(value))
    return _Label(layer, list(islice(numbers, size)) if numbers else range(size))


def may_have_edits(packed: bytes) -> bool:
    return max(map(packed.rfind, _OF_EDITS)) >= 0


def may_have_markers(packed: bytes, is_merged: bool) -> bool:
    """A quick test of one packed value, or of many joined. Only merging jobs have fsmr's own markers."""
    # `rfind` is five times as fast as `in`.
    return bool(_find_written(packed)) or max(map(packed.rfind, _OWN if is_merged else _OWN[:1])) >= 0


def with_blanks(record: Any, options: Mapping[str, Any]) -> Any:
    """A record of a sheet with these options, with its blank cells marked."""
    return _with_blanks(record, options.get("columns", {}), "")


def is_blank(value: Any) -> bool:
    return value is None or (type(value) is str and not value.strip())


def _with_blanks(record: Any, kinds: Mapping[str, Any], prefix: str) -> Any:
    if type(record) is not dict or marker_of(record):
        return record
    return {name: _marked(value, kinds, f"{prefix}{name}") for name, value in record.items()}


def _marked(value: Any, kinds: Mapping[str, Any], column: str) -> Any:
    if kinds.get(column) == "json":  # all that is inside it was written
        return {BLANK: None} if value is None else value
    if is_blank(value):
        return {BLANK: value}
    if type(value) is not dict or not value:
        return value
    fields = _with_blanks(value, kinds, column + ".")
    return {BLANK: value} if all(marker_of(each) == BLANK for each in fields.values()) else fields
