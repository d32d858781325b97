"""What an analysis is asked about, and what it answers."""

from enum import StrEnum
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.keys import Key
from fsmr.core.spans import Span
from fsmr.core.wording import show

Path = tuple[Any, ...]  # into a row or a file's data, such as ("recipe", 0, "item")


class Occurrence(NamedTuple):
    """A value in a row."""

    table: str
    key: Key
    field: Path | None  # None for the row's key
    value: Any = None


class Lookup(NamedTuple):
    """A use that no field declares: while one input was mapped, code asked for the row."""

    table: str  # of the input, if that is a row; or else the job's own
    key: Key | None  # None for a file, and for a check of the whole table
    reader: str  # such as 'the job "prices"' or "a formula"
    file: bytes | None = None  # its origin

    @property
    def input(self) -> str:
        return "this file" if self.file else self.table + f"[{show(self.key)}]" * (self.key is not None)


Use = Occurrence | Lookup


class Link(NamedTuple):
    """A reference in a row, and the row that it leads to."""

    field: Path | None  # None for a part of the row's key
    value: Any
    table: str
    key: Key | None  # None if there is no such row, which a warning allows


class Layer(StrEnum):
    """What gave a row a value."""

    RECORD = "record"
    MOD = "mod"  # a record of a later source tree, laid over an earlier one
    PARENT = "parent"  # a record that the row's own `extends`
    DIRECTORY_FILE = "directory file"
    DEFAULT = "default"  # nothing wrote it, so the type did; the place is the record's
    COMPUTED = "computed"  # a formula did; the place is the record's


class Place(NamedTuple):
    source: str  # the tree as the config names it
    path: str  # in that tree
    file: str  # absolute
    line: int | None = None  # None if it is not known
    column: int | None = None
    cell: str | None = None  # such as "Items!C7", in a workbook
    excerpt: str | None = None  # the source line
    layer: Layer = Layer.RECORD
    parent: Key | None = None  # the ancestor that it was inherited from
    is_exact: bool = False  # it is the field's own place, and not only its record's or its file's
    has_changed: bool = False  # the file has since the build, so its lines are not known
    origin: bytes | None = None  # of the file or its piece, if no plugin has reshaped the row
    at: Path | None = None  # and the path in its data

    @classmethod
    def of(cls, found: Diagnostic) -> "Place":
        file = found.source or "", found.path or "", found.file or ""
        return cls(*file, found.line, found.column, found.cell, found.excerpt)


class Working(NamedTuple):
    """How a computed field came by its value."""

    formula: str
    with_values: str  # as in `12 / 4`


def refusal_at(place: Place | None, why: str, hint: str | None = None) -> Diagnostic:
    if place is None:
        return Diagnostic(why, hint=hint)
    span = Span.point(place.line, place.column)._replace(cell=place.cell) if place.line else None
    return Diagnostic(why, None, place.path, place.source, place.file, span, place.excerpt, hint=hint)


class WrittenField(NamedTuple):
    field: Path
    value: Any
    place: Place | None
    working: Working | None = None
