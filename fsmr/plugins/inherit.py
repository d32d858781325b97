"""Inheritance by id: a record names its parents in a field, and comes out merged over them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import fsmr
from fsmr.store.keys import BadKey, Key, decode_key, encode_key
from fsmr.store.values import merge_into
from fsmr.wording import show

Record = dict[Any, Any]

_MISSING = object()
_CHAIN_ENDS = 10  # how many links an error shows at each end of a long chain


class _Visit(NamedTuple):
    record: Record
    parents: Iterator[tuple[tuple[Any, ...], Any]]  # those still to visit, each with its place


def resolve(
    row: fsmr.Row, field: str = "extends", abstract: str | None = "abstract"
) -> Iterator[tuple[Key, Record]]:
    """The mapper of a `from` job. A record whose `abstract` field is true is checked, but gets no row."""
    merged: Record = {}
    for record in _ancestors(row, field):
        record.pop(field, None)
        is_abstract = abstract is not None and record.pop(abstract, False)
        merged = merge_into(merged, record)
    if not isinstance(is_abstract, bool | None):  # the last record is the row's own
        message = f"{abstract} must be true or false, not {show(is_abstract)}"
        raise fsmr.InputError(message, at=(abstract,))
    if not is_abstract:
        yield row.key, merged


def _ancestors(row: fsmr.Row, field: str) -> list[Record]:
    """The row's ancestors and then itself, each once and after all of its own parents.

    So in a diamond the shared base cannot undo what the first parent changed. The walk keeps its own stack,
    since a chain may be deeper than Python's. Nothing is kept between rows: each must make its own lookups,
    which are what maps it again when an ancestor changes.
    """
    if not isinstance(row.value, dict):
        raise fsmr.InputError(f"{show(row.key)} is {show(row.value)}, and only mappings can inherit")
    finished: dict[Key, Record] = {}
    chain: dict[Key, _Visit] = {row.key: _visit(row.value, field)}
    at: tuple[Any, ...] = ()

    def broken(parent: Any, why: str) -> fsmr.InputError:
        return fsmr.InputError(f"{field} leads to {show(parent)}, {why}: {_show([*chain, parent])}", at=at)

    while chain:
        link = next(next(reversed(chain.values())).parents, None)
        if link is None:
            key, visit = chain.popitem()
            finished[key] = visit.record
            continue
        place, parent = link
        if len(chain) == 1:
            at = place
        try:
            parent = decode_key(encode_key(parent))
        except BadKey:
            raise broken(parent, "which cannot be a key") from None
        if parent in chain:
            raise broken(parent, "which closes a cycle")
        if parent not in finished:
            record = row.lookup(row.table, parent, _MISSING)
            if record is _MISSING:
                raise broken(parent, f"which is not a key of table {show(row.table)}")
            if not isinstance(record, dict):
                raise broken(parent, "which is not a mapping")
            chain[parent] = _visit(record, field)
    return list(finished.values())


def _visit(record: Record, field: str) -> _Visit:
    named = record.get(field)
    if isinstance(named, list):
        return _Visit(record, (((field, index), parent) for index, parent in enumerate(named)))
    # An empty cell of a CSV is empty text.
    return _Visit(record, iter([] if named in (None, "") else [((field,), named)]))


def _show(chain: Sequence[object]) -> str:
    names = [show(key) for key in chain]
    if len(names) > 2 * _CHAIN_ENDS + 1:
        names[_CHAIN_ENDS:-_CHAIN_ENDS] = ["..."]
    return " -> ".join(names)
