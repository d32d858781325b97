"""Inheritance by id: a record names its parents in a field, and comes out merged over them."""

from collections.abc import Iterator, Sequence
from typing import Any

from fsmr.core.keys import BadKey, Key, decode_key, encode_key
from fsmr.core.markers import INVALID, UNSET, marker_of
from fsmr.core.merging import merge, parents_first, parents_named, settle, unwrapped
from fsmr.core.values import SKIP
from fsmr.core.wording import arrows, show
from fsmr.plan.jobs import shown_table
from fsmr.tasks import Absence
from fsmr.worker.plugin.inputs import BadParent, InputError, Row

MAX_GENERATIONS = 100  # each row walks all of its ancestors, so a longer chain would take quadratic time
_MISSING = object()
_BAD_PARENT = ()  # no row's key: it stands for a parent whose own cell was refused

Record = dict[Any, Any]


def inherit(row: Row, field: str | None, abstract: str | None) -> Iterator[tuple[Key, Record]]:
    """A record whose `abstract` field is true is checked, but gets no row."""
    if _is_unset(row.value):
        return
    if not isinstance(unwrapped(row.value), dict):
        raise _no_mapping(row.key, row.value, ())
    merged: Record = {}
    for record in _ancestors(row, field):
        unwrapped(record).pop(field, None)
        flag = settle(unwrapped(record).pop(abstract, None)) if abstract else None
        merged = merge(merged, unwrapped(record), in_place=True)
    if marker_of(flag) == INVALID:  # the last record is the row's own
        yield row.key, merge(flag, merged)  # it may be referred to, and it may be incomplete
    elif not _is_true(flag, abstract or ""):
        yield row.key, merged


def _ancestors(row: Row, field: str | None) -> list[Record]:
    """The row's ancestors and then itself.

    Nothing is kept between rows: each must make its own lookups, which are what maps it again when an
    ancestor changes.
    """
    records: dict[Key, Record] = {row.key: row.value}
    at: tuple[Any, ...] = ()  # where the row names the parent that is being followed

    def broken(links: list[Any], why: str, absence: Absence | None = None) -> BadParent:
        return BadParent(
            f"{field} leads to {show(links[-1])}, {why}: {arrows(list(map(show, links)))}", at, absence
        )

    def parents_of(chain: list[Key]) -> Iterator[Key]:
        nonlocal at
        child = chain[-1]
        for path, parent in parents_named(records[child], field) if child != _BAD_PARENT else ():
            if len(chain) == 1:
                at = path
            if marker_of(parent) == INVALID:
                records.setdefault(_BAD_PARENT, parent)
                yield _BAD_PARENT
                continue
            try:
                parent = decode_key(encode_key(parent))
            except BadKey:
                raise broken([child, parent], "which cannot be a key") from None
            if parent in chain:
                cycle = chain[chain.index(parent) :]
                start = cycle.index(min(cycle, key=encode_key))
                raise broken([*cycle[start:], *cycle[: start + 1]], "which closes a cycle")
            if len(chain) > MAX_GENERATIONS:
                raise InputError(
                    f"{field} leads through over {MAX_GENERATIONS} generations, which is the limit", at
                )
            if parent not in records:
                record = row.lookup(row.table, parent, _MISSING)
                if record is _MISSING or _is_unset(record):
                    why = f"which is not a key of table {show(shown_table(row.table))}"
                    raise broken([child, parent], why, Absence([row.table], encode_key(parent)))
                if not isinstance(unwrapped(record), dict):
                    raise _no_mapping(parent, record, at)
                records[parent] = record
            yield parent

    return [records[key] for key in parents_first(row.key, parents_of)]


def _no_mapping(key: Key, record: Any, at: Sequence[Any]) -> BadParent:
    return BadParent(f"{show(key)} is {show(settle(record))}, and only mappings can inherit", at)


def _is_unset(record: Any) -> bool:
    return marker_of(unwrapped(record)) == UNSET


def _is_true(flag: Any, name: str) -> bool:
    """An untyped cell is text, or a spreadsheet's number."""
    spelled = str(flag).strip().lower()
    if spelled in ("true", "1"):
        return True
    if flag is None or flag is SKIP or spelled in ("false", "0", ""):
        return False
    raise InputError(f"{name} must be true or false, not {show(flag)}", at=(name,))
