"""Delimited text and workbooks."""

from fsmr.loaders.format import Format
from fsmr.loaders.sheets.options import DELIMITED_OPTIONS, WORKBOOK_OPTIONS

FORMATS = (
    Format("csv", "sheets.delimited", ("csv",), DELIMITED_OPTIONS, tabular=True),
    Format("tsv", "sheets.delimited", ("tsv",), DELIMITED_OPTIONS, tabular=True),
    Format(
        "xlsx",
        "sheets.workbook",
        ("xlsx", "xlsm"),
        WORKBOOK_OPTIONS,
        libraries=("python_calamine",),
        tabular=True,
    ),
)
