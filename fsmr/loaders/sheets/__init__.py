"""Delimited text and workbooks.

A file holds Sheets of cells. A Grid finds a sheet's header and its rows of data, and a layout, which is
a tree of Parts, reads those rows into records, a column at a time.
"""

from fsmr.loaders.format import Format
from fsmr.loaders.sheets.options import DELIMITED_OPTIONS, WORKBOOK_OPTIONS


def _delimited(name: str) -> Format:
    return Format(name, "sheets.untyped", (name,), DELIMITED_OPTIONS, version=2, tabular=True)


def _workbook(name: str) -> Format:
    libraries = ("python_calamine",)
    return Format(name, "sheets.untyped", (), WORKBOOK_OPTIONS, version=2, libraries=libraries, tabular=True)


FORMATS = (
    _delimited("csv"),
    _delimited("tsv"),
    _workbook("xlsx")._replace(extensions=("xlsx", "xlsm")),
    _workbook("xls")._replace(offered_for=("xls",)),
    _workbook("ods")._replace(offered_for=("ods",)),
)
