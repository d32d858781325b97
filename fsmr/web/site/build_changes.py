"""What a build changed, row by row and field by field."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from fsmr.core.keys import Key, decode_key
from fsmr.core.values import unpack
from fsmr.core.wording import around_difference, dotted
from fsmr.report import RowChange
from fsmr.web.results import BuildResult
from fsmr.web.site.fragments import Fragment, Room, plain_pieces
from fsmr.workspace.columns import name_of
from fsmr.workspace.diff import changed_fields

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


def changed_tables(result: BuildResult, most_rows: int, most_fields: int) -> list[ChangedTable]:
    changes = result.report.changes
    return [
        ChangedTable(
            name,
            job.changed,
            name not in changes,
            [changed_row(row, most_fields) for row in changes.get(name, ())[:most_rows]],
        )
        for name, job in result.report.jobs.items()
        if job.changed
    ]


def drafted_tables(rows: Mapping[str, Sequence[RowChange]], most_rows: int) -> list[ChangedTable]:
    return [
        ChangedTable(name, len(some), False, [changed_row(each, 30) for each in some[:most_rows]])
        for name, some in sorted(rows.items())
    ]


def changed_row(change: RowChange, most_fields: int) -> ChangedRow:
    key, old, new = (
        decode_key(change.key),
        change.old and unpack(change.old),
        change.new and unpack(change.new),
    )
    if change.old is None:
        return ChangedRow(key, _name(new), "added", [_field({"path": (), "new": new})], False)
    if change.new is None:
        return ChangedRow(key, _name(old), "removed", [_field({"path": (), "old": old})], False)
    fields = list(map(_field, islice(changed_fields(old, new), most_fields + 1)))
    return ChangedRow(key, _name(new), "changed", fields[:most_fields], len(fields) > most_fields)


def _name(row: Any) -> str:
    return name_of(row) if isinstance(row, dict) else ""


def _field(change: dict[str, Any]) -> ChangedField:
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
        growth = f"{share:+.0%}" if 0.005 < abs(share) < 100 else ""
    return ChangedField(dotted(change["path"]), old, new, growth)
