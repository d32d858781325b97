"""Makes changes to the cells of a file, whichever kind of sheet it holds."""

from collections.abc import Iterable

from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.changes import Change, Written, by_sheet
from fsmr.formats.sheets.records import is_workbook


def write_changes(file: RawFile, changes: Iterable[Change]) -> Written:
    """Makes all in one pass, or raises a LoadError that says at which cell and why that cannot be."""
    if not (sheets := by_sheet(changes)):
        return Written(file.content, [])
    if is_workbook(file):
        raise LoadError("fsmr does not edit workbooks")
    from fsmr.formats.sheets.delimited_writer import DelimitedWriter

    return DelimitedWriter(file, sheets[""]).written()
