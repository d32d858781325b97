"""Whether a workbook shows a number or a date as the text that fsmr would make of it."""

import io
import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from fsmr.formats.sheets.cells import DateText, Formatted, as_text

Formats = Callable[[tuple[int, int]], str | None]  # the code of a cell's format, by line and column's index

# A workbook gives these by number alone. Of those with several sections, the first is enough here.
BUILT_IN = {
    **dict.fromkeys((0, 49), "General"),
    **dict(enumerate(("0", "0.00", "#,##0", "#,##0.00"), 1)),
    **dict.fromkeys((5, 6, 42), "$#,##0"),
    **dict.fromkeys((7, 8, 44), "$#,##0.00"),
    **dict(enumerate(("0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"), 9)),
    **dict(enumerate(("m/d/yyyy", "d-mmm-yy", "d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM"), 14)),
    **dict(enumerate(("h:mm", "h:mm:ss", "m/d/yyyy h:mm"), 20)),
    **dict.fromkeys((37, 38, 41), "#,##0"),
    **dict.fromkeys((39, 40, 43), "#,##0.00"),
    **dict(enumerate(("mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0"), 45)),
}
# Quoted text, an escaped character and a currency are shown. Padding, a colour and a locale are not.
_MARKUP = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|[_*].|\[(?![hms]+\])[^\]]*\]')
_LITERALS = r'(?>"[^"]*"|[\\_*].|\[[^\]]*\]|[^\w#?,.@"\[])*+'
_SECTION = re.compile(r'(?:^|;)((?>"[^"]*"|\\.|[^;])*+)')
_ONE_NUMBER = re.compile(
    rf"({_LITERALS})(?:(?i:General)|@|([#?0]+(?:,[#?0]+)*)(?:\.(0*)([#?]*))?)({_LITERALS})"
)
_ISO = re.compile(r"[y\d]{4}-[m\d]{2}-[d\d]{2}(?:[ t].*)?|[h\d]{1,2}:[m\d]{2}:[s\d]{2}", re.IGNORECASE)
_LOCAL = "a local format"
_HOUR = 3600  # seconds
_FIRST_OWN_FORMAT = 164


def format_codes(numbers: list[int], own: Mapping[int, str]) -> dict[int, str]:
    """The code of each style whose format may change a cell's text, from each style's format number."""
    codes = (own.get(number) or BUILT_IN.get(number, _LOCAL) for number in numbers)
    return {style: code for style, code in enumerate(codes) if code.lower() not in ("general", "@")}


def formatted(cell: Any, code: str) -> Any:
    """A number or a date, as a Formatted if it is shown as other text than its own."""
    if type(cell) is not DateText:
        shows = _shown_number(cell, code)
        return cell if shows == as_text(cell) else Formatted(cell, shows)
    shows = _plain(_SECTION.findall(code)[0])
    if cell.endswith("S"):
        # Text is the one type for a duration. But 1001:5 is a pair of numbers, and no one's duration.
        hours, seconds = divmod(abs(float(cell.strip("-PTS"))), _HOUR)
        return Formatted(cell, shows) if hours >= 100 and seconds else cell
    return cell if _ISO.fullmatch(shows) else Formatted(cell, shows)


@lru_cache(maxsize=4096)
def _shown_number(number: float, code: str) -> str:
    """The text in an English spreadsheet. For a fraction, an exponent and the like, the format itself."""
    sections = _SECTION.findall(code)
    own = 1 if number < 0 else 2 if number == 0 else 0
    section, sign = (sections[own], "") if own < len(sections) else (sections[0], "-" * (number < 0))
    if not (parts := _ONE_NUMBER.fullmatch(section)):
        return _plain(section)
    before, whole, places, more_places, after = parts.groups("")
    digits = as_text(abs(number))
    if whole:
        scale = 100 if "%" in _MARKUP.sub("", before + after) else 1
        grouping = "," if "," in whole else ""
        rounded = f"{abs(number) * scale:{grouping}.{len(places + more_places)}f}"
        units, _, fraction = rounded.partition(".")
        fraction = fraction.rstrip("0").ljust(len(places), "0")
        digits = f"{units.zfill(whole.count('0'))}.{fraction}".rstrip(".")
    return f"{sign}{_plain(before)}{digits}{_plain(after)}".strip()


def shown_kind(code: str) -> type[datetime | timedelta | float]:
    """What a format makes of a number."""
    marks = _MARKUP.sub("", code).partition(";")[0].lower()
    if "[" in marks:
        return timedelta
    return datetime if code != _LOCAL and re.search("[ymdhs]", marks) else float


def _plain(part: str) -> str:
    return _MARKUP.sub(lambda found: "".join(found.groups("")), part)


def xls_formats(content: bytes, name: str) -> Formats:
    """Of an old Excel workbook's sheet, which calamine does not tell."""
    import xlrd  # type: ignore[import-untyped]

    with xlrd.open_workbook(
        file_contents=content,
        formatting_info=True,
        on_demand=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,  # calamine has read it
        logfile=io.StringIO(),
    ) as book:
        own = {key: each.format_str for key, each in book.format_map.items() if key >= _FIRST_OWN_FORMAT}
        codes = format_codes([style.format_key for style in book.xf_list], own)
        rows = book.sheet_by_name(name).get_rows() if codes else ()
        cells = ((line, *each) for line, row in enumerate(rows, 1) for each in enumerate(row))
        return {(line, at): codes[cell.xf_index] for line, at, cell in cells if cell.xf_index in codes}.get
