"""What a build changed, row by row and field by field."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from fsmr.core.fields import part_at
from fsmr.core.keys import Key, decode_key
from fsmr.core.values import unpack
from fsmr.core.wording import around_difference, dotted
from fsmr.report import RowChange
from fsmr.types.model import RefTo
from fsmr.web.results import BuildResult
from fsmr.web.site.cache import Visit
from fsmr.web.site.fragments import Fragment, Room, plain_pieces
from fsmr.workspace.columns import Typed, name_of
from fsmr.workspace.diff import changed_fields
from fsmr.workspace.model import Path

_ROOM = Room(60, 600, False)
_AROUND = 120  # characters


class ChangedField(NamedTuple):
    name: str
    old: list[Fragment] | None  # None where it was absent
    new: list[Fragment] | None
    growth: str  # of a number, such as "+25%"


class ChangedRow(NamedTuple):
    key: Key
    name: str
    verb: str
    fields: list[ChangedField]
    has_more: bool


class ChangedTable(NamedTuple):
    name: str
    total: int
    is_new: bool
    rows: list[ChangedRow]


def changed_tables(
    visit: Visit | None, result: BuildResult, most_rows: int, most_fields: int
) -> list[ChangedTable]:
    changes = result.report.changes
    return [
        ChangedTable(
            name,
            job.changed,
            name not in changes,
            _changed_rows(visit, name, changes.get(name, ())[:most_rows], most_fields),
        )
        for name, job in result.report.jobs.items()
        if job.changed
    ]


def drafted_tables(
    visit: Visit, rows: Mapping[str, Sequence[RowChange]], most_rows: int
) -> list[ChangedTable]:
    return [
        ChangedTable(name, len(some), False, _changed_rows(visit, name, some[:most_rows], 30))
        for name, some in sorted(rows.items())
    ]


def _changed_rows(
    visit: Visit | None, table: str, rows: Sequence[RowChange], most_fields: int
) -> list[ChangedRow]:
    typed = visit.typed_row(table) if visit else Typed()
    return [changed_row(each, most_fields, typed) for each in rows]


def changed_row(change: RowChange, most_fields: int, typed: Typed) -> ChangedRow:
    key, old, new = (
        decode_key(change.key),
        change.old and unpack(change.old),
        change.new and unpack(change.new),
    )
    if change.old is None:
        return ChangedRow(key, _name(new), "added", [_field({"path": (), "new": new})], False)
    if change.new is None:
        return ChangedRow(key, _name(old), "removed", [_field({"path": (), "old": old})], False)
    fields = [
        _field(each, _is_reference(typed, new, each["path"]))
        for each in islice(changed_fields(old, new), most_fields + 1)
    ]
    return ChangedRow(key, _name(new), "changed", fields[:most_fields], len(fields) > most_fields)


def _name(row: Any) -> str:
    return name_of(row) if isinstance(row, dict) else ""


def _is_reference(typed: Typed, row: Any, path: Path) -> bool:
    for depth, step in enumerate(path):
        typed = typed.inside(part_at(row, path[:depth]), step)
    return isinstance(typed.bare, RefTo)


def _field(change: dict[str, Any], is_reference: bool = False) -> ChangedField:
    old, new = (plain_pieces(change[side], _ROOM) if side in change else None for side in ("old", "new"))
    before, after = change.get("old"), change.get("new")
    if old == new and isinstance(before, str | bytes) and isinstance(after, str | bytes):
        # They differ only in what was cut off.
        texts = [each.hex() if isinstance(each, bytes) else each for each in (before, after)]
        old, new = (
            [Fragment(around_difference(one, other, _AROUND, "…"))] for one, other in (texts, texts[::-1])
        )
    growth = ""
    if isinstance(before, int | float) and isinstance(after, int | float) and type(before) is not bool:
        share = after / before - 1 if before > 0 else 0
        growth = f"{share:+.0%}" if 0.005 < abs(share) < 100 and not is_reference else ""
    return ChangedField(dotted(change["path"]), old, new, growth)
