"""Converts a table's cells to the types that its `columns` option names."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from fsmr.loaders.errors import LoadError
from fsmr.loaders.json import strict

# Spreadsheets write TRUE and FALSE in the language of their menus.
_BOOLS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1", "wahr", "vrai", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0", "falsch", "faux", "falso", "onwaar"), False),
}
_NUMBER = {
    mark: re.compile(
        rf"([-+]?)([0-9]*+|[1-9][0-9]{{0,2}}([{other} '\u2019\xa0\u202f])[0-9]{{3}}(?:\3[0-9]{{3}})*)"
        rf"(?:[{mark}]([0-9]*+))?([eE][-+]?[0-9]{{1,3}})?\s?(%?)"
    )
    for mark, other in (".,", ",.")
}
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:[ T](.+))?")
_LIST_SEPARATORS = ",;|\n"


class Unreadable(Exception):
    """A cell is not of its column's type. `problem` continues the sentence "..., which"."""

    def __init__(self, problem: str, hint: str | None = None) -> None:
        self.problem = problem
        self.hint = hint


def decimal_mark(cells: Iterable[Any], usual: str | None) -> str | None:
    """The decimal mark that a file's numbers show: `usual` if none does, and None if they disagree."""
    marks: set[str] = set()
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            readings = _readings(cell.strip(), ".,")
            if len(readings) == 1:
                marks.update(readings)
                if len(marks) > 1:
                    return None
    return marks.pop() if marks else usual


def is_number(cell: Any) -> bool:
    return bool(_readings(cell.strip(), ".,")) if isinstance(cell, str) else type(cell) in (int, float)


def as_text(cell: Any) -> str:
    """A worksheet's cell as its CSV would hold it."""
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    return "" if cell is None else str(cell)


def _readings(text: str, marks: str) -> dict[str, Decimal]:
    """The number that `text` is under each decimal mark that can read it."""
    found = {}
    for mark in marks:
        if match := _NUMBER[mark].fullmatch(text.replace("\u2212", "-")):
            sign, whole, grouping, fraction, exponent, percent = match.groups("")
            if whole or fraction:
                power = int(exponent[1:] or 0) - (2 if percent else 0)
                found[mark] = Decimal(f"{sign}0{whole.replace(grouping, '')}.{fraction}e{power}")
    return found


class Converter:
    """Reads the typed cells of one file. `likely_mark` settles whether 1,234 is a fraction."""

    def __init__(self, options: Mapping[str, Any], likely_mark: str | None) -> None:
        self._marks: str = options.get("decimal", ".,")
        self._likely_mark = likely_mark
        self._date_format: str | None = options.get("date_format")
        self._list_separator: str | None = options.get("list_separator")
        self._readers = {
            "int": self._int,
            "float": self._float,
            "bool": self._bool,
            "date": self._date,
            "json": self._json,
            "list": self._list,
        }

    def convert(self, cell: Any, kind: str) -> Any:
        """Raises Unreadable."""
        if type(cell) in (int, float) and kind in ("int", "float"):
            if kind == "int" and cell % 1:
                raise Unreadable("is not a whole number")
            return int(cell) if kind == "int" else float(cell)
        if isinstance(cell, bool) and kind == "json":
            return cell
        text = as_text(cell)
        if not text or text.isspace():
            return None
        return text if kind == "str" else self._readers[kind](text.strip())

    def _number(self, text: str, likely_mark: str | None) -> Decimal:
        readings = _readings(text, self._marks)
        if not readings:
            hint = f'The `decimal` option is "{self._marks}".' if _readings(text, ".,") else None
            raise Unreadable(
                "is not a number", hint or "Write a number, or leave the cell empty for no value."
            )
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if likely_mark and likely_mark in text:
            return readings[likely_mark]
        hint = 'Say which mark starts a fraction with the option `decimal: "."` or `decimal: ","`.'
        raise Unreadable("is ambiguous: the mark may start a fraction or group thousands", hint)

    def _int(self, text: str) -> int:
        if text.isascii() and text.isdigit() and len(text) < 100:
            return int(text)
        number = self._number(text, None)
        if number != number.to_integral_value():
            raise Unreadable("is not a whole number")
        if number.adjusted() >= 100:
            raise Unreadable("is too large")
        # Spreadsheets save a number of twelve digits or more as they show it: 1.23457E+11.
        if number.adjusted() >= 11 and int(number.as_tuple().exponent) > 0:
            hint = "Format the column as text or as a plain number, and save the file again."
            raise Unreadable("may have lost digits to a spreadsheet's rounding", hint)
        return int(number)

    def _float(self, text: str) -> float:
        return float(self._number(text, self._likely_mark))

    def _bool(self, text: str) -> bool:
        if text.lower() not in _BOOLS:
            raise Unreadable("is not true or false", "Write true or false, yes or no, or 1 or 0.")
        return _BOOLS[text.lower()]

    def _date(self, text: str) -> str:
        moment = None
        if self._date_format:
            with suppress(ValueError):  # A worksheet's own dates are ISO text, whatever the format.
                moment = datetime.strptime(text, self._date_format)
        if moment is None and (match := _YEAR_FIRST.fullmatch(text)):
            year, month, day, clock = match.groups("00:00")
            clock = f"0{clock}" if clock[1:2] == ":" else clock
            try:
                moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}")
            except ValueError as error:
                raise Unreadable(f"is not a date: {error}") from None
        if moment is None:
            if self._date_format:
                raise Unreadable(f'is not a date in the `date_format` "{self._date_format}"')
            hint = 'Write 2024-12-31, or give the order with an option such as `date_format: "%d/%m/%Y"`.'
            raise Unreadable("is not a date with the year first", hint)
        is_day = moment.time() == time() and moment.tzinfo is None
        return moment.date().isoformat() if is_day else moment.isoformat()

    def _json(self, text: str) -> Any:
        try:
            return strict.parse(text)
        except LoadError as error:
            raise Unreadable(f"is not JSON: {error.message.removeprefix('invalid JSON: ')}") from None

    def _list(self, text: str) -> Any:
        separator = self._list_separator
        if separator is None:
            if text.startswith("[") and text.endswith("]"):
                return self._json(text)
            found = [mark for mark in _LIST_SEPARATORS if mark in text]
            if len(found) > 1:
                hint = f'Say which with an option such as `list_separator: "{found[0]}"`.'
                raise Unreadable("is ambiguous: it has two kinds of separator", hint)
            separator = found[0] if found else ","
        return [item for part in text.split(separator) if (item := part.strip())]
