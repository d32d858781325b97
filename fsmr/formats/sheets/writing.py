"""Makes changes to the cells of a file, whichever kind of sheet it holds."""

from collections.abc import Iterable

from fsmr.formats.content import RawFile
from fsmr.formats.documents import Edited
from fsmr.formats.sheets.changes import CellChange, by_sheet
from fsmr.formats.sheets.records import is_workbook


def write_changes(file: RawFile, changes: Iterable[CellChange]) -> Edited:
    """Makes all in one pass, or raises a LoadError that says at which cell and why that cannot be."""
    if not (sheets := by_sheet(changes)):
        return Edited([], file.content)
    if is_workbook(file):
        from fsmr.formats.sheets.xlsx_writer.writer import write_workbook

        return write_workbook(file, sheets)
    from fsmr.formats.sheets.delimited_writer import DelimitedWriter

    return DelimitedWriter(file, sheets[""]).written()
