"""Single values: what each type takes as it is, and how it is read from a source or the text of a cell."""

import base64
import datetime
import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.markers import LIST_EDITS, REPLACE, marker_of
from fsmr.core.suggest import Choices
from fsmr.core.values import as_float32
from fsmr.formats.errors import LoadError, Unfit
from fsmr.formats.format import Format
from fsmr.formats.sheets.cells import Converter, Formatted, Item, as_text, is_date, not_as_typed, stored
from fsmr.formats.yaml.written import COMMENT_HINT, Comment, Spelling, Written, resolved
from fsmr.types.errors import choices, invalid, subject, unfit
from fsmr.types.model import FLOATS, INT_RANGES, Enumeration, Flags, Path, Scalar, Type

Check = Callable[[Any], Any]

# For text outside sheets, where no option says how numbers and dates are written.
PLAIN_TEXT = Converter({"decimal": "."}, ".")
QUOTE_HINT = "Put it in quotes."

CONVERSIONS: dict[Type, Callable[[Converter, Any], Any]] = {
    **dict.fromkeys(INT_RANGES, Converter.integer),
    **dict.fromkeys(FLOATS, Converter.number),
    Scalar.BOOL: Converter.boolean,
    Scalar.DATE: Converter.date,
}


SEPARATOR_HINT = "Say what separates the items with `separator` in the field's declaration."
NULL_ITEM_HINT = "If it stands for no value, make the items optional, as in list<int?>."


def scalar_check(type: Scalar) -> Check:
    """A function that gives a value as a row holds it."""
    return partial(_int, type, *INT_RANGES[type]) if type in INT_RANGES else _CHECKS[type]


def member_check(declared: Enumeration | Flags) -> Check:
    """A function from a member's name or alias to its name."""
    names = {spelling: each.name for each in declared.members for spelling in (each.name, *each.aliases)}
    members = Choices(each.name for each in declared.members)

    def check(value: Any) -> str:
        if isinstance(value, str) and value in names:
            return names[value]
        raise Unfit(f"is not a name in {declared.name}", choices(value, members))

    return check


def from_text(type: Scalar, text: Any, cells: Converter | None) -> Any:
    """The number, bool, date or bytes that a text, or any cell, spells."""
    if type is Scalar.BYTES:
        try:
            return base64.b64decode("".join(as_text(text).split()), validate=True)
        except ValueError:
            raise Unfit("is not bytes in base64") from None
    try:
        value = CONVERSIONS[type](cells or PLAIN_TEXT, text)
    except Unfit as error:
        # The converter's other hints speak of cells and of the sheet loaders' options.
        hint = {Scalar.BOOL: error.hint, Scalar.DATE: "Write it as 2024-12-31."}.get(type)
        raise Unfit(error.reason, error.hint if cells else hint) from None
    if cells is None and "," in text and type is not Scalar.DATE:
        raise Unfit("is not a number", "Write it without commas, and start a fraction with a point.")
    return value


def float32(value: Any) -> float:
    try:
        return as_float32(_float(value))
    except OverflowError:
        raise Unfit("is too large for float32") from None


def _int(type: Scalar, low: int, high: int, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1:
        raise Unfit("is not a whole number")
    if not low <= value <= high:
        raise Unfit(f"is outside the range of {type.value}", f"That is from {low:,} to {high:,}.")
    if isinstance(value, float) and abs(value) >= 2**53:
        raise Unfit("may have lost digits", "Write all its digits, with no point or exponent.")
    return int(value)


def _float(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise Unfit("is not a number")
    try:
        if math.isfinite(value):
            return float(value)
    except OverflowError:
        raise Unfit("is too large for float") from None
    raise Unfit("is not a finite number")


def _bool(value: Any) -> bool:
    if not isinstance(value, bool):
        raise Unfit("is not true or false")
    return value


def _str(value: Any) -> str:
    if not isinstance(value, str):
        raise Unfit("is not text")
    return value


def _bytes(value: Any) -> bytes:
    if not isinstance(value, bytes | bytearray):
        raise Unfit("is not bytes")
    return bytes(value)


def _date(value: Any) -> Any:
    if not isinstance(value, str | datetime.date):
        raise Unfit("is not a date", "Write it as 2024-12-31.")
    return from_text(Scalar.DATE, value if isinstance(value, str) else value.isoformat(), None)


_CHECKS: dict[Scalar, Check] = {
    Scalar.BOOL: _bool,
    Scalar.FLOAT32: float32,
    Scalar.FLOAT: _float,
    Scalar.STR: _str,
    Scalar.BYTES: _bytes,
    Scalar.DATE: _date,
    Scalar.ANY: lambda value: value,
}


class Reading:
    """The reading of one file. A `converter` says that its values are cells, and how they are written."""

    has_markers = True

    def __init__(
        self,
        converter: Converter | None = None,
        format: Format | None = None,
        spelling: Spelling | None = None,
    ) -> None:
        self.converter, self._spelling = converter, spelling
        self.implicit_lists = bool(format and format.implicit_lists)
        self._ints_are_text = bool(format and format.bare_text)
        self.problems: list[Diagnostic] = []
        self.needs_spelling = (
            False  # a number or a bool stood where text may belong, and its text is not known
        )
        self.has_null_text = False  # None stood where text belongs

    def refuse(self, path: Path, value: Any, error: Unfit) -> Any:
        if type(value) is Comment:
            value, error = value.text, _COMMENT
        self.problems.append(unfit(path, _shown(stored(value)), error.reason, error.hint))
        return invalid()

    def spelling(self, value: Any) -> Any:
        """A number or a bool as the parser saw it written, if it kept that. Otherwise the value itself."""
        if type(value) is Written:
            return value.text
        return self._spelling.of(value) if self._spelling and isinstance(value, int | float) else value

    def text(self, value: Any) -> Any:
        """The text that a scalar was written as, if that is known. Otherwise the value itself."""
        if self._spelling or type(value) is Written:
            return self.spelling(value)
        if isinstance(value, int | float | Formatted):
            if self.converter:
                return self.converter.text(value)
            if self._ints_are_text and type(value) is int:
                return str(value)
            self.needs_spelling = True
        return str(value) if isinstance(value, str) else value  # a workbook's date is of a subclass

    def unfold(self, text: str, bracket: str) -> Any:
        """Where a list or a mapping belongs, which would start with `bracket`: what the text spells."""
        return structured(text)

    def split(self, text: str, separator: str | None, item: Item) -> list[str]:
        try:
            return (self.converter or PLAIN_TEXT).split(text, separator, item)
        except Unfit as error:
            raise Unfit(error.reason, SEPARATOR_HINT) from None

    def without_gaps(self, parts: list[str], item: Item) -> list[Any]:
        try:
            return (self.converter or PLAIN_TEXT).without_gaps(parts, item)
        except Unfit as error:
            hint = error.hint if self.converter else "Fill it in, or remove the separator."
            raise Unfit(error.reason, f"{hint} {NULL_ITEM_HINT}") from None

    def lone_item(self, value: Any, separator: str | None) -> Any:
        return self.converter.lone_item(value, separator) if self.converter else value


Read = Callable[[Any, Path, Reading], Any]

_REPLACING = re.compile(r'\s*\{\s*"!replace"\s*:')  # a cell that is that marker
_COMMENT = Unfit("YAML takes for a comment", COMMENT_HINT)


def reader(convert: Read, is_text: bool = False, takes_edits: bool = False) -> Read:
    """`convert` with what every reader does: None and markers pass, and Unfit becomes a problem."""

    def read(value: Any, path: Path, reading: Reading) -> Any:
        if value is None:
            reading.has_null_text |= is_text
            return None
        if type(value) is Comment:
            return reading.refuse(path, value, _COMMENT) if is_text else None
        try:
            if reading.converter and type(value) is str and reading.has_markers and _REPLACING.match(value):
                value = structured(value)
            if type(value) is dict and (marker := marker_of(value)) and reading.has_markers:
                if marker in LIST_EDITS:
                    return convert(value, path, reading) if takes_edits else _refuse_edit(path, reading)
                inner = value[marker]
                return {marker: read(inner, path, reading) if marker == REPLACE else _shown(inner)}
            return convert(value, path, reading)
        except Unfit as error:
            return reading.refuse(path, value, error)

    return read


def _refuse_edit(path: Path, reading: Reading) -> Any:
    message = f"{subject(path)} is not a list, so it takes no !append or !remove"
    hint = "A mapping is merged: write its new entries, and `!unset` for those that go."
    reading.problems.append(Diagnostic(message, hint=hint, field=path))
    return invalid()


def refuse_date(value: Any) -> None:
    """Where a value has several parts: a spreadsheet makes a time of 12:8, and a date of 1-2."""
    if is_date(value):
        raise not_as_typed(value)


def scalar_reader(scalar: Scalar) -> Read:
    check = scalar_check(Scalar.FLOAT if scalar is Scalar.FLOAT32 else scalar)  # completing rounds it, once

    def read_any(value: Any, path: Path, reading: Reading) -> Any:
        if reading.converter and isinstance(value := stored(value), str):
            value = structured(str(value))
        return _resolved(value)

    def read_text(value: Any, path: Path, reading: Reading) -> Any:
        if isinstance(value := reading.text(value), int | float):
            raise Unfit("is not text", QUOTE_HINT)
        return check(value)

    def read_other(value: Any, path: Path, reading: Reading) -> Any:
        if scalar is Scalar.BYTES:
            value = reading.text(value)
        elif type(value) is Written:
            value = _resolved(value)
        if isinstance(value, str) or (reading.converter and isinstance(value, int | float | Formatted)):
            value = from_text(scalar, value, reading.converter)
        elif scalar is Scalar.BOOL and type(value) is int and value in (0, 1):
            value = bool(value)
        return check(value)

    read = {Scalar.ANY: read_any, Scalar.STR: read_text}.get(scalar, read_other)
    return reader(read, is_text=scalar is Scalar.STR, takes_edits=scalar is Scalar.ANY)


def member_reader(declared: Enumeration | Flags) -> Read:
    check = member_check(declared)

    def read(value: Any, path: Path, reading: Reading) -> Any:
        value = reading.text(value)
        return check(value.strip() if type(value) is str else value)

    return reader(read, is_text=True)


def structured(value: Any) -> Any:
    """The list or mapping that a text spells in YAML, if it starts with a bracket. Otherwise the value."""
    if type(value) is not str or not value.lstrip().startswith(("[", "{")):
        return value
    from fsmr.formats.yaml.composer import compose

    try:
        documents = compose(value.strip(), keep_spelling=True)
    except LoadError as error:
        reason = error.first.message.removeprefix("invalid YAML: ")
        raise Unfit(f"starts with a bracket but is not YAML: {reason}", error.first.hint) from None
    if len(documents) > 1:
        raise Unfit("holds more than one YAML document")
    return documents[0].data()


def _resolved(value: Any) -> Any:
    try:
        return resolved(value)
    except LoadError as error:
        raise Unfit(f"cannot be read: {error.first.message.rpartition(': ')[2]}") from None


def _shown(value: Any) -> Any:
    try:
        return resolved(value)
    except LoadError:
        return value.text if type(value) is Written else "..."
