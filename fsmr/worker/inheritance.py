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
from fsmr.worker.plugin.inputs import BadParent, InputError, Row, Scope

MAX_GENERATIONS = 100  # a row may walk all of its ancestors, so a longer chain would take quadratic time
_MISSING = object()
_BAD_PARENT = ()  # no row's key: it stands for a parent whose own cell was refused

Record = dict[Any, Any]


class InheritingMapper:
    """A record whose `abstract` field is true is checked, but gets no row."""

    def __init__(self, field: str | None, abstract: str | None) -> None:
        self._field, self._abstract = field, abstract
        # For one task, by the parents that rows name: their ancestors merged, and the lookups that took.
        self._bases: dict[str, tuple[Record, dict[bytes, None]]] = {}
        self._scope: Scope | None = None

    def __call__(self, row: Row) -> Iterator[tuple[Key, Record]]:
        record = unwrapped(row.value)
        if marker_of(record) == UNSET:
            return
        if not isinstance(record, dict):
            raise _no_mapping(row.key, row.value, ())
        base = self._base(row, repr(record.get(self._field)))
        flag = self._strip(record)
        if marker_of(flag) == INVALID:  # it may be referred to, and it may be incomplete
            yield row.key, merge(flag, merge(base, record))
        elif flag is None or not _is_true(flag, self._abstract or ""):
            yield row.key, merge(base, record)

    def _base(self, row: Row, parents: str) -> Record:
        if row._scope is not self._scope:
            self._scope, self._bases = row._scope, {}
        if parents not in self._bases:
            merged: Record = {}
            for record in map(unwrapped, _ancestors(row, self._field)):
                self._strip(record)
                merged = merge(merged, record, in_place=True)
            self._bases[parents] = merged, row._reads.copy()
        merged, reads = self._bases[parents]
        row._reads |= reads  # they are what maps it again when an ancestor changes
        return merged

    def _strip(self, record: Record) -> Any:
        """Takes out the fields that are not inherited. Returns that of `abstract`."""
        record.pop(self._field, None)
        return settle(record.pop(self._abstract, None)) if self._abstract else None


def _ancestors(row: Row, field: str | None) -> list[Record]:
    """In the order that they are merged."""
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

    return [records[key] for key in parents_first(row.key, parents_of)[:-1]]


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
