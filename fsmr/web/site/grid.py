"""A table as a grid: its columns, its chosen rows, and the part that is on the screen.

Columns come from the table's type or, where it has none, from the fields that its rows have.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from math import ceil
from typing import Any, NamedTuple

from fsmr.core.fields import part_at
from fsmr.core.keys import decode_key
from fsmr.core.values import unpack
from fsmr.formats.changes import is_same
from fsmr.types.model import RefTo, Scalar, TextIn, parts_of
from fsmr.types.syntax import spell
from fsmr.web.site.addresses import row_address
from fsmr.web.site.cache import Visit
from fsmr.web.site.fragments import IN_A_CELL, Fragment, RowPieces, key_text
from fsmr.workspace.columns import Column, Typed, number_text
from fsmr.workspace.filter import in_order, passing
from fsmr.workspace.model import Path

MOST_ROWS = 300  # in one answer
MOST_COLUMNS = 120
_SAMPLED_ROWS, _SAMPLED_BYTES = 2000, 400_000  # read again after each edit
_MOST_INNER_FIELDS, _DEEPEST = 24, 3  # a larger mapping, or a deeper one, stays in one column
_NAMES = {bool: "bool", int: "int", float: "float", str: "str", bytes: "bytes", list: "list", dict: "map"}


class GridColumn(NamedTuple):
    label: str
    path: Path | None  # None for the key
    type: str
    typed: Typed
    is_number: bool  # a quantity, which an id is not
    width: int  # in widths of a digit, with the padding


class GridColumns(NamedTuple):
    shown: list[GridColumn]  # the key first
    left_out: int
    sampled: int | None  # how many rows gave the columns, if neither a type nor all rows did

    def named(self, label: str) -> GridColumn | None:
        return next((column for column in self.shown if column.label == label), None)


def columns_of(visit: Visit, table: str) -> GridColumns:
    """Declared ones stay as they are while a draft changes their values."""
    stay = visit.proposal and visit.typed_row(table).fields()
    return visit.kept(
        table, "columns", lambda: _columns(visit, table), (lambda old, _: old) if stay else None
    )


def inner_numbers(visit: Visit, table: str) -> list[str]:
    """The commonest paths to numbers that have no column of their own, as within a map or a list."""

    def find() -> list[str]:
        counts, columns = Counter[str](), columns_of(visit, table)
        waiting = [("", row) for row in _sample(visit, table)[1]]
        for label, value in waiting:
            if type(value) is dict:
                waiting += [(f"{label}.{name}" if label else str(name), item) for name, item in value.items()]
            elif type(value) is list:
                waiting += [(f"{label}.0" if label else "0", item) for item in value[:1]]
            elif type(value) in (int, float) and label and not columns.named(label):
                counts[label] += 1
        return sorted(label for label, _ in counts.most_common(MOST_COLUMNS))

    return visit.kept(table, "inner numbers", find)


def _columns(visit: Visit, table: str) -> GridColumns:
    keys, rows = _sample(visit, table)
    declared, typed = visit.type_of(table), visit.typed_row(table)
    ids = {ref.field for ref in visit.config.jobs[table].refs}
    found = [
        each._replace(is_number=False, width=each.width + 14 * each.is_number) if each.label in ids else each
        for each in _split(rows, typed, ())
    ]
    key_label, key_typed = "key", Typed()
    if declared and len(declared.key_fields) == 1:  # the key's own field would say the same again
        for own in [each for each in found if each.label == declared.key_fields[0]]:
            if not isinstance(own.typed.bare, RefTo):
                key_label, key_typed = own.label, own.typed
                found.remove(own)
    key_type = ", ".join(map(spell, declared.key)) if declared and Scalar.ANY not in declared.key else ""
    longest = max((len(key_text(key)) for key in keys), default=0)
    key_type = key_type or _seen_types(keys).replace("tuple", "several parts")
    key_width = _width(key_label, key_type, longest * 1.1 + 2)  # keys are bold
    key = GridColumn(key_label, None, key_type, key_typed, False, key_width)
    shown, labels = [], set()
    for column in (*found[:MOST_COLUMNS], key):
        while column.label in labels:
            column = column._replace(label=f"@{column.label}", width=column.width + 2)
        labels.add(column.label)
        shown.append(column)
    is_sure = len(rows) == visit.sizes[table] or typed.bare not in (None, Scalar.ANY)
    return GridColumns(
        [shown.pop(), *shown], max(0, len(found) - MOST_COLUMNS), None if is_sure else len(rows)
    )


def _sample(visit: Visit, table: str) -> tuple[list[Any], list[Any]]:
    """All rows of a small table, and of a large one some from every part."""
    rows, encoded = visit.tables[table], visit.keys(table)
    count = max(20, min(_SAMPLED_ROWS, len(encoded) * _SAMPLED_BYTES // max(rows.size, 1)))
    keys = [decode_key(key) for key in encoded[:: max(1, -(-len(encoded) // count))]]
    return keys, [rows[key] for key in keys]


def _split(values: list[Any], typed: Typed, path: Path) -> Iterator[GridColumn]:
    fields = typed.fields() if not (path and typed.tag) else {}
    if typed.bare in (None, Scalar.ANY):
        fields = dict.fromkeys(_shared_fields(values, is_row=not path), Typed())
    if not fields or len(path) >= _DEEPEST or (path and len(fields) > _MOST_INNER_FIELDS):
        yield _column(values, typed, path)
        return
    mappings = [value for value in values if type(value) is dict]
    if not path and any(value is not None and type(value) is not dict for value in values):
        yield _column(values, typed, path)
    for name, inner in fields.items():
        yield from _split([each.get(name) for each in mappings], inner, (*path, name))


def _shared_fields(values: list[Any], is_row: bool) -> list[str]:
    """None where the values are not records, as when each is a mapping with names of its own."""
    mappings = [value for value in values if type(value) is dict]
    if not is_row and len(mappings) < sum(value is not None for value in values):
        return []
    names = Counter(name for mapping in mappings for name in mapping)
    is_sparse = len(names) > MOST_COLUMNS and sum(names.values()) < 2 * len(names)
    return [] if is_sparse or any(type(name) is not str for name in names) else list(names)


def _column(values: list[Any], typed: Typed, path: Path) -> GridColumn:
    label, seen = ".".join(path) or "value", _seen_types(values)
    spelt = typed.spelt or seen
    has_names = typed.type is not None and any(
        isinstance(each, RefTo | TextIn) for each in parts_of(typed.type)
    )
    is_number = seen in ("int", "float") and not has_names
    lengths = sorted(map(_length, values[:: len(values) // 200 + 1])) or [0]
    length = max(lengths[len(lengths) * 4 // 5], min(lengths[-1], 24))  # a few long texts are cut short
    is_named_beside = has_names and (seen != "str" or isinstance(typed.bare, TextIn))
    length += 18 if is_named_beside else 3 if typed.members or "asset<" in spelt else 0
    return GridColumn(
        label, path, spelt, typed, is_number, _width(label, spelt, length * (1 if is_number else 0.9))
    )


def _seen_types(values: list[Any]) -> str:
    kinds = set(map(type, values)) - {type(None)}
    kinds -= {int} if float in kinds else set()
    return " or ".join(sorted(_NAMES.get(kind, kind.__name__) for kind in kinds))


def _length(value: Any) -> int:
    if type(value) in (int, float):
        return len(number_text(value, is_short=True))
    if isinstance(value, list | dict):
        return len(str(value[:12] if isinstance(value, list) else list(value.items())[:12])) * 3 // 4
    return len(value) if isinstance(value, str | bytes) else 5


def _width(label: str, type: str, digits: float) -> int:
    name = max(map(len, label.rsplit(".", 1)))
    return 3 + ceil(max(5, name + 2, min(len(type), 22) * 0.85, min(digits, 36)))


class Choice(NamedTuple):
    """The names are those of the address."""

    filter: str = ""
    sort: str = ""  # a column's label
    order: str = ""  # "desc" for the greatest first


def chosen(visit: Visit, table: str, choice: Choice) -> Sequence[int]:
    """Raises BadQuery."""
    if not choice.filter and not choice.sort:
        return range(visit.sizes[table])

    def choose() -> Sequence[int]:
        places = passing(visit, table, choice.filter, is_being_typed=True)
        if not choice.sort or not visit.sizes[table]:
            return places
        return in_order(visit, table, places, column_named(visit, table, choice.sort), choice.order == "desc")

    # A filter also reads the names in the tables that this one refers to.
    others = [visit.kept(each, "version", object) for each in visit.targets(table) if choice.filter]
    return visit.kept(table, (choice, *others), choose)


def column_named(visit: Visit, table: str, label: str) -> Column:
    """A heading of the grid, or any path in the rows. Raises BadQuery."""
    heading = columns_of(visit, table).named(label)
    name = label if not heading else "@key" if heading.path is None else ".".join(heading.path) or "@value"
    return visit.column(table, name)._replace(label=label)


def moved_by(visit: Visit, table: str, places: Sequence[int], anchors: Mapping[str, int]) -> int:
    """How far a build has moved most of these rows, given the id and the former position of each."""
    shifts = Counter[int]()
    for id, position in anchors.items():
        if (place := place_of(visit, table, id)) is not None:
            with suppress(ValueError):  # it no longer passes the filter
                shifts[0 if place in places[position : position + 1] else places.index(place) - position] += 1
    return next((shift for shift, rows in shifts.most_common(1) if rows > 1 or len(anchors) == 1), 0)


def row_id(key: bytes) -> str:
    return f"r{key.hex()}"


def place_of(visit: Visit, table: str, id: str) -> int | None:
    place = bisect_left(keys := visit.keys(table), id, key=row_id)
    return place if place < len(keys) and row_id(keys[place]) == id else None


def is_unsaved(unsaved: Mapping[bytes, bytes | None], key: bytes, row: Any) -> Callable[[Path], bool]:
    """Tells the parts of a row that the draft changes."""
    if key not in unsaved:
        return lambda path: False
    saved = unpack(packed) if (packed := unsaved[key]) else None
    return lambda path: not is_same(part_at(saved, path), part_at(row, path))


class GridRow(NamedTuple):
    id: str
    key: str
    link: str
    cells: list[tuple[GridColumn, list[Fragment], bool]]  # and whether the draft changes it
    is_new: bool


class Window(NamedTuple):
    start: int
    total: int
    rows: list[GridRow]


def window(visit: Visit, table: str, places: Sequence[int], start: int, count: int) -> Window:
    count = min(count, MOST_ROWS)
    start = max(0, min(start, len(places) - count))
    keys, stored, columns = visit.keys(table), visit.tables[table], columns_of(visit, table).shown[1:]
    rows, unsaved = [], visit.unsaved(table)
    for place in places[start : start + count]:
        key = decode_key(keys[place])
        pieces = RowPieces(visit, table, keys[place], row := stored[key], IN_A_CELL)
        differs, is_new = is_unsaved(unsaved, keys[place], row), unsaved.get(keys[place], b"") is None
        cells = [
            (column, pieces.of(part_at(row, path := column.path or ()), path, column.typed), differs(path))
            for column in columns
        ]
        rows.append(GridRow(row_id(keys[place]), key_text(key), row_address(table, key), cells, is_new))
    return Window(start, len(places), rows)
