"""All that one version of a file holds, without what differs each time that it is saved.

Rows and columns are both counted from 0.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from fsmr.formats.content import RawFile
from fsmr.formats.sheets.sheet import Sheet
from fsmr.formats.sheets.workbook import Workbook
from fsmr.formats.sheets.xlsx_writer.formulas import Formula, Reference, sheet_named

Row = tuple[Any, ...]
Position = tuple[int, int]


class Special(Enum):
    """Cells that must not compare as Python's values do. A formula's saved value is nobody's edit."""

    TRUE = "TRUE"
    FALSE = "FALSE"
    FORMULA = "a formula"


class Rounded(float):
    """A number at the 15 digits that every program saves."""

    exact: float


class Region(NamedTuple):
    tab: str
    top: int
    left: int
    bottom: int
    right: int


class Feature(NamedTuple):
    """Anything but a cell's value or format. Its `regions` are taken out of its `text`, since they move."""

    kind: str  # as a message names it
    tab: str | None
    text: str
    regions: tuple[Region, ...] = ()

    @classmethod
    def formula(cls, tab: str, formula: Formula) -> "Feature":
        regions: list[Region] = []
        return cls("a formula", tab, without_regions(formula, tab, regions), tuple(regions))


@dataclass(eq=False)
class RowFormats:
    """Rows that look alike share one."""

    own: str | None
    cells: Mapping[int, str]


_PLAIN_ROW = RowFormats(None, {})


@dataclass
class Tab:
    name: str
    sheet: Sheet | None = None  # a chart's tab has none
    rows: list[Row] = field(default_factory=list)  # of one width, down to the last that is filled
    formulas: dict[Position, Formula] = field(default_factory=dict)
    row_formats: dict[int, RowFormats] = field(default_factory=dict)
    column_formats: dict[int, str] = field(default_factory=dict)
    saved: dict[Position, Any] = field(default_factory=dict)  # the formulas' values

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    def formats_of(self, row: int | None) -> RowFormats:
        return _PLAIN_ROW if row is None else self.row_formats.get(row, _PLAIN_ROW)

    def format(self, row: RowFormats, column: int) -> str:
        """Equal for cells that look the same, in any workbook. The default is ""."""
        found = row.cells.get(column, row.own)
        return self.column_formats.get(column, "") if found is None else found


class Contents(NamedTuple):
    file: RawFile
    tabs: dict[str, Tab]
    features: list[Feature]
    view: str = ""  # widths and frozen panes, which are kept if that costs nothing else
    book: Workbook | None = None


def without_regions(formula: Formula, tab: str, regions: list[Region]) -> str:
    """Its text without the cells that it names, which are added to `regions`."""
    texts = []
    for part in formula.parts:
        if isinstance(part, Reference):
            top, left, bottom, right = part.area
            regions.append(Region(sheet_named(part.prefix) or tab, top - 1, left, bottom - 1, right))
        texts.append("\0" + "$" * part.marks.count("$") if isinstance(part, Reference) else str(part))
    return "".join(texts)
