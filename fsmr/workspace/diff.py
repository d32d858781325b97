"""Compares two stores by table, key and field, a row at a time, as text, JSON or Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from typing import Any

from msgpack import packb

from fsmr.core.keys import decode_key
from fsmr.core.markers import INVALID, marker_of
from fsmr.core.values import unpack
from fsmr.core.wording import around_difference, counted, dotted
from fsmr.export.jsonform import json_array, to_json
from fsmr.report import RowChange
from fsmr.store.table import Table

# As `--json` prints it: "change" is a key of _SIGNS, beside "old", "new", both, or "fields".
Change = dict[str, Any]

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
ABSENT = object()
_END = b"\xff", b""  # after all keys

MAX_CHARACTERS = 30_000  # GitHub takes 65,536 in a comment
_TABLES, _ROWS, _FIELDS, _WIDTH = 40, 20, 5, 60  # the most that are shown; _WIDTH is of one value
_LEAST_SHARE = 2_000  # characters; any one row fits in it
_KINDS = ("added", "removed", "changed")


class Comparison:
    """The counts, and so `same`, are final once one of the two outputs has been read to its end."""

    def __init__(self, names: list[str], differing: Callable[[str], Iterable[RowChange]]) -> None:
        self.names, self._differing = names, differing
        self.tables: dict[str, str] = {}  # those that were added or removed
        self._counts = dict.fromkeys(_SIGNS, 0)

    @classmethod
    def of(cls, old: Mapping[str, Table], new: Mapping[str, Table]) -> "Comparison":
        comparison = cls(sorted({*old, *new}), _differing_in(old, new))
        comparison.tables = dict.fromkeys(sorted({*new} - {*old}), "added")
        comparison.tables |= dict.fromkeys(sorted({*old} - {*new}), "removed")
        return comparison

    @property
    def same(self) -> bool:
        return not self.tables and not any(self._counts.values())

    def as_text(self) -> Iterator[str]:
        gap = ""
        for name in self.names:
            heading = f"{gap}table {name}" + (f" ({self.tables[name]})\n" if name in self.tables else "\n")
            if name in self.tables:  # even if it is empty
                yield heading
                heading, gap = "", "\n"
            for row in self.rows(name):
                yield heading + "".join(_row_lines(row))
                heading, gap = "", "\n"
        if not self.same:
            added, removed, changed = self._counts.values()
            yield f"\n{counted(added, 'row')} added, {removed:,} removed, {changed:,} changed\n"

    def as_json(self) -> Iterator[str]:
        yield f'{{"tables": {to_json(self.tables)}, "rows": '
        yield from json_array(row for name in self.names for row in self.rows(name))
        yield f', "counts": {to_json(self._counts)}}}\n'

    def rows(self, name: str) -> Iterator[Change]:
        for key, *packed in self._differing(name):
            old, new = map(_row, packed)
            if None in packed:
                change = _change(old, new)
            elif fields := list(changed_fields(old, new, ())):
                change = {"change": "changed", "fields": fields}
            else:
                continue  # only the order of fields differs
            self._counts[change["change"]] += 1
            yield {"table": name, "key": decode_key(key), **change}


def _differing_in(old: Mapping[str, Table], new: Mapping[str, Table]) -> Callable[[str], Iterable[RowChange]]:
    """Two packs are compared by their columns first, since their rows are slow to decode."""
    from fsmr.export.pack import comparing, schema, tables

    def in_all_rows(name: str) -> Iterator[RowChange]:
        return differing_rows(old.get(name), new.get(name))

    if not (isinstance(old, tables.Pack) and isinstance(new, tables.Pack)) or old.files[1:] or new.files[1:]:
        return in_all_rows
    columns = comparing.Comparison(old.files[0], new.files[0])

    def in_candidates(name: str) -> Iterator[RowChange]:
        if not (name in old and name in new and schema.has_same_fields(name, old.schemas[0], new.schemas[0])):
            return in_all_rows(name)
        was, now = columns.candidates(old[name], new[name])
        return _differing(old[name].raw_at(was), new[name].raw_at(now))

    return in_candidates


def differing_rows(old: Table | None, new: Table | None) -> Iterator[RowChange]:
    return _differing(*(iter(() if each is None else each.raw()) for each in (old, new)))


def _differing(
    olds: Iterator[tuple[bytes, bytes]], news: Iterator[tuple[bytes, bytes]]
) -> Iterator[RowChange]:
    one, other = next(olds, _END), next(news, _END)
    while one is not _END or other is not _END:
        if one[0] < other[0]:
            yield RowChange(*one, None)
            one = next(olds, _END)
        elif other[0] < one[0]:
            yield RowChange(other[0], None, other[1])
            other = next(news, _END)
        else:
            if one != other:
                yield RowChange(*one, other[1])
            one, other = next(olds, _END), next(news, _END)


def _row(packed: bytes | None) -> Any:
    if packed is None:
        return ABSENT
    return _without_markers(unpack(packed)) if INVALID.encode() in packed else unpack(packed)


def _without_markers(value: Any) -> Any:
    """A row of a failed build has them where its bad values are."""
    if isinstance(value, dict):
        fields = {name: _without_markers(item) for name, item in value.items() if name != INVALID}
        return None if marker_of(value) == INVALID else fields
    return list(map(_without_markers, value)) if isinstance(value, list) else value


def _change(old: Any, new: Any) -> Change:
    if old is ABSENT:
        return {"change": "added", "new": new}
    if new is ABSENT:
        return {"change": "removed", "old": old}
    return {"change": "changed", "old": old, "new": new}


def changed_fields(old: Any, new: Any, path: tuple[Any, ...] = ()) -> Iterator[Change]:
    if old is new or _is_same(old, new):
        return
    if type(old) is dict and type(new) is dict:
        for name in {**old, **new}:
            yield from changed_fields(old.get(name, ABSENT), new.get(name, ABSENT), (*path, name))
    elif type(old) is list and type(new) is list:
        for before, after in _aligned(old, new):
            if after is None:
                yield {"path": (*path, before), **_change(old[before], ABSENT)}
            else:
                yield from changed_fields(
                    ABSENT if before is None else old[before], new[after], (*path, after)
                )
    else:
        yield {"path": path, **_change(old, new)}


def _is_same(old: Any, new: Any) -> bool:
    """As when packed, where 1, 1.0 and true differ and NaN equals itself. Most need no packing."""
    if type(old) is not type(new) or (old != new and type(old) is not float):
        return False
    return type(old) in (int, str) or bool(packb(old) == packb(new))


def _aligned(old: list[Any], new: list[Any]) -> Iterator[tuple[Any, Any]]:
    """The indexes of items that differ, paired so that one insertion does not change all after it."""
    matcher = SequenceMatcher(None, list(map(packb, old)), list(map(packb, new)))
    for kind, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield from zip_longest(range(old_start, old_end), range(new_start, new_end))


def _row_lines(row: Change) -> Iterator[str]:
    key = to_json(row["key"])
    if "fields" not in row:
        yield _line(key, row)
    elif not row["fields"][0]["path"]:  # the value as a whole
        yield _line(key, row["fields"][0])
    else:
        yield f"~ {key}\n"
        for field in row["fields"]:
            path = (
                part if type(part) is str and part.isidentifier() else to_json(part) for part in field["path"]
            )
            yield "    " + _line(".".join(path), field)


def _line(label: str, change: Change) -> str:
    values = " -> ".join(to_json(change[side]) for side in ("old", "new") if side in change)
    return f"{_SIGNS[change['change']]} {label}: {values}\n"


def as_markdown(comparison: Comparison) -> str:
    counts: dict[str, Counter[str]] = {}
    shown: dict[str, list[Change]] = {}
    for name in comparison.names:
        rows = comparison.rows(name)
        first = list(islice(rows, _ROWS))
        if first or name in comparison.tables:
            counts[name] = Counter(row["change"] for some in (first, rows) for row in some)
            if len(counts) <= _TABLES:
                shown[name] = first
    if not counts:
        return "No table changed.\n"
    added, removed, changed = (sum(each[kind] for each in counts.values()) for kind in _KINDS)
    lines = [f"**{counted(added, 'row')} added, {removed:,} removed, {changed:,} changed**", ""]
    lines += ["| table | added | removed | changed |", "| --- | ---: | ---: | ---: |"]
    for name in shown:
        fate = f" ({comparison.tables[name]})" if name in comparison.tables else ""
        lines.append(_cells(_code(name) + fate, *(f"{counts[name][kind]:,}" for kind in _KINDS)))
    lines += ["", f"And {counted(len(counts) - len(shown), 'more table')}."] * (len(counts) > len(shown))
    # The tables share the room, so that a large change to one does not hide the others.
    for number, (name, first) in enumerate(shown.items()):
        left = MAX_CHARACTERS - sum(len(line) + 1 for line in lines)
        share = min(max(left // (len(shown) - number), _LEAST_SHARE), left)
        lines += _details(name, first, counts[name].total(), share)
    return "\n".join(lines) + "\n"


def _details(name: str, rows: list[Change], total: int, room: int) -> list[str]:
    lines = ["", f"#### {_code(name)}", "", "| key | field | old | new |", "| --- | --- | --- | --- |"]
    count = 0
    for row in rows:
        more = list(_table_lines(row))
        if sum(len(line) + 1 for line in lines + more) > room - 40:  # which the last line needs
            break
        lines, count = lines + more, count + 1
    return lines + ["", f"And {counted(total - count, 'more row')}."] * (total > count) if count else []


def _table_lines(row: Change) -> Iterator[str]:
    key = _code(to_json(row["key"]))
    if "fields" not in row:
        yield _cells(key, f"*row {row['change']}*", *_sides(row))
    for number, field in enumerate(row.get("fields", [])[:_FIELDS]):
        yield _cells("" if number else key, _code(dotted(field["path"])), *_sides(field))
    if (hidden := len(row.get("fields", [])) - _FIELDS) > 0:
        yield _cells("", f"*and {hidden:,} more*", "", "")


def _sides(change: Change) -> list[str]:
    old, new = (to_json(change[side]) if side in change else "" for side in ("old", "new"))
    return [_code(old, new), _code(new, old)]


def _cells(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _visible(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _code(text: str, other: str = "") -> str:
    """In a code span nothing is markup, HTML, a link or a mention. Only a table's bar still counts."""
    text = around_difference(_visible(text), _visible(other), _WIDTH, "…")
    # A backslash before the bar's own would undo it for some readers, so that bar is spelt as JSON can.
    text = text.replace("\\|", r"\\u007c").replace("|", "\\|")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}" if text.strip() else ""
