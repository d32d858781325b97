"""What a cell holds, and how its text is read as a number, a truth value, a date, a list or an error."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from types import MappingProxyType
from typing import Any, NamedTuple

from fsmr.formats.errors import Unfit

EXACT_INTEGERS = 2**53  # From here on, a workbook's number stands for several integers.
_MAX_DIGITS = 100

# Spreadsheets write TRUE and FALSE in the language of their menus.
TRUTHS = (
    *(("false", "true"), ("no", "yes"), ("n", "y"), ("off", "on"), ("0", "1"), ("falsch", "wahr")),
    *(("faux", "vrai"), ("falso", "verdadero"), ("falso", "vero"), ("onwaar", "waar")),
)
BOOLS = {pair[truth]: truth for pair in TRUTHS for truth in (False, True)}
_NUMBER = {
    mark: re.compile(
        rf"([-+]?)([0-9]*+|[1-9][0-9]{{0,2}}([{other} '\u2019\xa0\u202f])[0-9]{{3}}(?:\3[0-9]{{3}})*)"
        rf"(?:[{mark}]([0-9]*+))?([eE][-+]?[0-9]{{1,3}})?\s?(%?)"
    )
    for mark, other in (".,", ",.")
}
# A typeset minus, and the wide digits and signs that East Asian keyboards type.
_TO_ASCII = {0x2212: "-"} | {ord(each) + 0xFEE0: each for each in "0123456789.+-%"}
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,30}+(?>\.[0-9]{1,30}+)?+")
_PLAIN_NUMBERS = re.compile(rf"(?>{_PLAIN_NUMBER.pattern};)*+")
_YEAR_FIRST = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})(?:[ T](.+))?")
_LIST_SEPARATORS = ",;|\n"
_LOCAL_SEPARATORS = "\uff0c\uff1b\uff5c\u3001\u060c\u061b"  # East Asian and Arabic, which prose has too
# Several numbers, or one whose thousands are set apart.
_SPACED_NUMBERS = re.compile(r"\d\s+[-+]?\d|\d\.\d{3}\.\d")
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})*,0\d\d(?!\d)")  # no item is typed as 000 or 050
_GROUP_MARKS = ",.'\u2019 \xa0\u202f"  # Which one a workbook shows depends on the author's country.
_GROUPED = re.compile(rf"-?\d{{1,3}}(?:[{_GROUP_MARKS}]\d{{3}})+(?:[.,]\d+)?")
_FRACTION_WITH_COMMA = r"(?<![\d.,])(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d++(?![.,]\d)"

GAP_HINT = "Fill it in, or set the loader option `close_gaps: true` to move the later items up."
# Spreadsheets write them in the language of their menus.
_BY_LANGUAGE = {
    "en": "#N/A #REF! #VALUE! #NAME? #DIV/0! #NUM! #NULL! #SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! #BUSY! "
    "#UNKNOWN! #GETTING_DATA #ERROR!",
    "cs": "#NENÍ_K_DISPOZICI #ODKAZ! #HODNOTA! #NÁZEV? #DĚLENÍ_NULOU! #ČÍSLO!",
    "da": "#I/T #REFERENCE! #VÆRDI! #NAVN? #DIVISION/0!",
    "de": "#NV #BEZUG! #WERT! #ZAHL! #ÜBERLAUF! #KALK!",
    "es": "#N/D #¡REF! #¡VALOR! #¿NOMBRE? #¡DIV/0! #¡NUM! #¡NULO! #¡DESBORDAMIENTO!",
    "fi": "#PUUTTUU! #VIITTAUS! #ARVO! #NIMI? #JAKO/0! #LUKU!",
    "fr": "#VALEUR! #NOM? #NOMBRE! #NUL! #EPARS!",
    "it": "#RIF! #VALORE! #NOME? #NULLO!",
    "nl": "#N/B #VERW! #WAARDE! #NAAM? #DEEL/0! #GETAL! #LEEG!",
    "pl": "#N/D! #ADR! #ARG! #NAZWA? #DZIEL/0! #LICZBA! #ZERO!",
    "pt": "#VALOR! #NÚM! #NULO!",
    "ru": "#Н/Д #ССЫЛКА! #ЗНАЧ! #ИМЯ? #ДЕЛ/0! #ЧИСЛО! #ПУСТО!",  # noqa: RUF001
    "sv": "#SAKNAS! #REFERENS! #VÄRDEFEL! #NAMN? #OGILTIGT!",
    "tr": "#YOK #BAŞV! #DEĞER! #AD? #SAYI/0! #SAYI!",
}
_LIBREOFFICE = (f"{word}:{code}" for word in ("Err", "Err ", "Fehler") for code in range(501, 542))
_TEXTS = frozenset((*" ".join(_BY_LANGUAGE.values()).split(), *_LIBREOFFICE))


class DateText(str):
    """A workbook's own date, time or duration, as ISO text. No `date_format` applies to it."""


class Formatted(NamedTuple):
    """A workbook's number or date that is shown as other text than its own, such as 1 as 0001."""

    value: Any
    shows: str  # that text, or else the format's code


class Spaces(str):
    """A blank cell whose spaces are meant, so that a text field keeps them."""


class BrokenCell(NamedTuple):
    """A workbook's cell that has no true value. It is an error only if it is read."""

    shows: str
    message: str
    hint: str


class Holds(Enum):
    """What a column's type needs to know of a cell."""

    VALUE = "a number, a date or the like, however it is shown"
    SPELLING = "names, or the parts of a value, which a format can change"
    TEXT = "text, in which even spaces count"


class Item(NamedTuple):
    """What a list's items are, as far as cutting up its text depends on that."""

    is_number: bool = False
    is_optional: bool = False
    separators: tuple[str, ...] = ()  # declared for an item's own parts
    before_fraction: str | None = None  # if an item may hold one: "" at its start, or else a separator


TEXT_ITEM = Item()


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def are_unformatted(cells: Sequence[Any]) -> bool:
    """Whether no cell can have a format or be only spaces, without a Python step for each."""
    return set(map(type, cells)) == {str} and not any(map(str.isspace, cells))


def are_numbers(cells: Iterable[Any]) -> bool:
    """Whether all are a workbook's numbers or truth values. To add them up is the quickest way to tell."""
    try:
        sum(cells)
    except TypeError:
        return False
    return True


def is_number(cell: Any) -> bool:
    return bool(_readings(cell.strip(), ".,")) if isinstance(cell, str) else type(cell) in (int, float)


def stored(cell: Any) -> Any:
    return cell.value if type(cell) is Formatted else cell


def is_date(cell: Any) -> bool:
    return type(stored(cell)) is DateText


def not_as_typed(cell: Any, otherwise: str = "") -> Unfit:
    """For a workbook's number or date, which a spreadsheet has probably made of typed text."""
    kind = "a date or a time" if is_date(cell) else "a number"
    place = f'that the workbook shows as "{cell.shows}"' if type(cell) is Formatted else "in the workbook"
    return Unfit(f"is {kind} {place}", f"Format the cell as text, and type it again. {otherwise}".rstrip())


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it, without its format."""
    if type(cell) is str:
        return cell
    cell = stored(cell)
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return repr(_as_shown(cell)).removesuffix(".0")
    if isinstance(cell, BrokenCell):
        return cell.shows
    return "" if cell is None else str(cell)


def iso_text(moment: date | time | timedelta) -> DateText:
    if not isinstance(moment, timedelta):
        return DateText(moment.isoformat())
    seconds = f"{abs(moment).total_seconds():f}".rstrip("0").rstrip(".")
    return DateText(f"{'-' if moment < timedelta() else ''}PT{seconds}S")


def moment_of(text: str) -> date | time | timedelta:
    """Undoes `iso_text`. Raises ValueError."""
    if text.endswith("S"):
        return timedelta(seconds=float(text.replace("PT", "").removesuffix("S")))
    if "-" not in text:
        return time.fromisoformat(text)
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)


def _as_shown(number: float) -> float:
    """A spreadsheet shows 15 digits, so 100 * 1.1 is 110 to whoever wrote the formula."""
    return float(f"{number:.15g}")


def _readings(text: str, marks: str) -> dict[str, Decimal]:
    """The number that `text` is under each decimal mark that can read it."""
    found = {}
    for mark in marks:
        if match := _NUMBER[mark].fullmatch(text.translate(_TO_ASCII)):
            sign, whole, grouping, fraction, exponent, percent = match.groups("")
            if whole or fraction:
                power = int(exponent[1:] or 0) - (2 if percent else 0)
                found[mark] = Decimal(f"{sign}0{whole.replace(grouping, '')}.{fraction}e{power}")
    return found


def _check_exact(number: float) -> None:
    if not abs(number) < EXACT_INTEGERS:
        hint = "Format the cell as text, and type the number again."
        raise Unfit("has more digits than a spreadsheet keeps of a number", hint)


def has_spaced_numbers(text: str) -> bool:
    return bool(_SPACED_NUMBERS.search(text))


def _unseparated(reason: str, example: str) -> Unfit:
    hint = f'Say what separates the items with an option such as `list_separator: "{example}"`.'
    return Unfit(f"is ambiguous: {reason}", hint)


def _as_number(cell: Any) -> Any:
    if is_date(cell):
        raise not_as_typed(cell, "For one number, the format General will do.")
    return stored(cell)


class Converter:
    """Reads text, or a workbook's number or truth value, as one type. Each method raises Unfit.

    Without the `decimal` option, `usual_mark` says which of 1,250 and 1.250 is a fraction.
    """

    def __init__(
        self, options: Mapping[str, Any] = MappingProxyType({}), usual_mark: str | None = "."
    ) -> None:
        self._marks: str = options.get("decimal", ".,")
        self._usual_mark: str | None = options.get("decimal", usual_mark)
        self._date_format: str | None = options.get("date_format")
        self.list_separator: str | None = options.get("list_separator")
        self.closes_gaps: bool = options.get("close_gaps", False)

    def text(self, cell: Any) -> str:
        if type(cell) is Formatted:
            plain = "yyyy-mm-dd or hh:mm:ss" if is_date(cell) else "General"
            raise not_as_typed(cell, f'If "{as_text(cell)}" is meant, format it as {plain}.')
        if type(cell) is float:
            _check_exact(cell)
        return as_text(cell)

    def integer(self, cell: Any) -> int:
        if type(cell) is not str:
            cell = _as_number(cell)
        if type(cell) is int:
            return cell
        if type(cell) is float:
            _check_exact(cell)
            whole = cell if cell.is_integer() else _as_shown(cell)
            if not whole.is_integer():
                raise Unfit("is not a whole number")
            return int(whole)
        text = as_text(cell).strip()
        if text.isascii() and text.isdigit() and len(text) < _MAX_DIGITS:
            return int(text)
        number = self._decimal(text, None)
        if number != number.to_integral_value():
            raise Unfit("is not a whole number")
        if number.adjusted() >= _MAX_DIGITS:
            raise Unfit("is too large")
        # Spreadsheets save a number of twelve digits or more as they show it: 1.23457E+11.
        if number.adjusted() >= 11 and int(number.as_tuple().exponent) > 0:
            hint = "Format the column as text or as a plain number, and save the file again."
            raise Unfit("may have lost digits to a spreadsheet's rounding", hint)
        return int(number)

    def number(self, cell: Any) -> float:
        if type(cell) is not str and type(cell) is not float:
            cell = _as_number(cell)
        if type(cell) is float:
            return cell
        text = as_text(cell).strip()
        if self._usual_mark == "." and _PLAIN_NUMBER.fullmatch(text):
            return float(text)
        number = float(self._decimal(text, self._usual_mark))
        if math.isinf(number):
            raise Unfit("is too large")
        return number

    def plain_numbers(self, cells: Sequence[Any]) -> list[float] | None:
        """What `number` gives for each, if that is seen without a Python step for each."""
        with suppress(TypeError, ValueError):
            is_plain = bool(_PLAIN_NUMBERS.fullmatch(";".join(cells) + ";")) and self._usual_mark == "."
            return list(map(float, cells)) if is_plain else None
        is_plain = set(map(type, cells)) <= {int, float} and math.isfinite(sum(cells))
        return list(map(float, cells)) if is_plain else None

    def boolean(self, cell: Any) -> bool:
        found = BOOLS.get(as_text(cell).strip().lower())
        if found is None:
            raise Unfit("is not true or false", "Write true or false, yes or no, or 1 or 0.")
        return found

    def date(self, cell: Any) -> str:
        """ISO text, with a time unless it is midnight."""
        text, moment = as_text(cell).strip(), None
        if self._date_format and not is_date(cell):
            with suppress(ValueError):
                moment = datetime.strptime(text, self._date_format)
        if moment is None and (match := _YEAR_FIRST.fullmatch(text)):
            year, month, day, clock = match.groups("00:00")
            clock = f"0{clock}" if clock[1:2] == ":" else clock
            try:
                moment = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}")
            except ValueError as error:
                raise Unfit(f"is not a date: {error}") from None
        if moment is None:
            if self._date_format:
                raise Unfit(f'is not a date in the `date_format` "{self._date_format}"')
            hint = 'Write 2024-12-31, or give the order with an option such as `date_format: "%d/%m/%Y"`.'
            raise Unfit("is not a date with the year first", hint)
        is_day = moment.time() == time() and moment.tzinfo is None
        return moment.date().isoformat() if is_day else moment.isoformat()

    def split(self, text: str, separator: str | None = None, item: Item = TEXT_ITEM) -> list[str]:
        """A list's items, up to the last that is not blank."""
        separator = separator or self.list_separator
        if separator is None or separator in item.separators:
            separator = self._separator_in(text.strip(), item)
        if separator == " ":
            return [each for part in text.split(" ") if (each := part.strip())]
        parts = [part.strip() for part in text.lstrip("\n ").split(separator)]
        while parts and not parts[-1]:
            parts.pop()
        return parts

    def without_gaps(self, parts: list[str], item: Item = TEXT_ITEM) -> list[Any]:
        """A blank before a filled item is None if it can be, since an item's place may matter."""
        if "" not in parts or self.closes_gaps:
            return list(filter(None, parts))
        if not item.is_optional:
            raise Unfit("has a blank item before a filled one", GAP_HINT)
        return [part or None for part in parts]

    def lone_item(self, cell: Any, separator: str | None = None) -> Any:
        """A workbook's number or date, unless it looks like several items."""
        separator = separator or self.list_separator
        shows = cell.shows if type(cell) is Formatted else cell
        if is_date(cell):
            is_several = separator and separator in shows
        else:
            is_grouped = type(cell) is Formatted and abs(cell.value) >= 1000 and _GROUPED.fullmatch(shows)
            is_several = is_grouped and (separator or ",") in _GROUP_MARKS
        if is_several:
            raise not_as_typed(cell, "If it is one item, declare a `separator` that it does not show.")
        return cell

    def _separator_in(self, text: str, item: Item) -> str:
        """A line break, if the text is one item."""
        own = "".join(item.separators)
        if "," in text and "," not in own and self._has_decimal_commas(text, item):
            own += ","
        marks = _LIST_SEPARATORS if text.isascii() else _LIST_SEPARATORS + _LOCAL_SEPARATORS
        found = [mark for mark in marks if mark in text and mark not in own]
        if len(found) > 1:
            raise _unseparated("it has two kinds of separator", found[0])
        if found and found[0] in _LOCAL_SEPARATORS:
            raise _unseparated(f'"{found[0]}" may or may not separate items', found[0])
        if item.is_number and found in ([], ["\n"]) and any(map(has_spaced_numbers, text.split("\n"))):
            raise _unseparated("it may be several numbers, or one with its thousands set apart", " ")
        thousands = _THOUSANDS.search(text) if found == [","] else None
        if thousands and (item.is_number or text[: thousands.start()].rstrip().endswith(":")):
            raise _unseparated("a comma may set thousands apart or separate items", ";")
        return found[0] if found else "\n"

    def _has_decimal_commas(self, text: str, item: Item) -> bool:
        if item.before_fraction is None or self._marks == ".":
            return False
        # Unless the option says otherwise, the comma in 1:2,3:4 is between items.
        before, after = re.escape(item.before_fraction), "" if self._marks == "," else "(?!:)"
        count = len(re.findall(rf"{before}\s?[-+]?{_FRACTION_WITH_COMMA}{after}", text))
        if count and (self._marks != "," or count < text.count(",")):
            raise _unseparated("a comma may start a fraction or separate items", ";")
        return count > 0

    def _decimal(self, text: str, usual_mark: str | None) -> Decimal:
        readings = _readings(text, self._marks)
        if not readings:
            hint = f'The `decimal` option is "{self._marks}".' if _readings(text, ".,") else None
            raise Unfit("is not a number", hint or "Write a number, or leave the cell empty for no value.")
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        if usual_mark and usual_mark in text:
            return readings[usual_mark]
        hint = 'Say which mark starts a fraction with the option `decimal: "."` or `decimal: ","`.'
        raise Unfit("is ambiguous: the mark may start a fraction or group thousands", hint)


def formula_error(shows: str) -> BrokenCell:
    hint = "Mend the formula. If the text is meant, set `error_cells: true`."
    return BrokenCell(shows, f"the formula gives the error {shows}", hint)


def _is_error(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip() in _TEXTS


def as_errors(cells: Sequence[Any]) -> Sequence[Any]:
    """Each text that is an error becomes a broken cell."""
    try:  # Every cell of a build comes here, so neither way takes a Python step for each.
        text = "".join(cells)
        is_suspect = "#" in text or ":5" in text
    except TypeError:
        is_suspect = not (are_numbers(cells) or _TEXTS.isdisjoint(cells))
    if not is_suspect:
        return cells
    return [formula_error(cell.strip()) if _is_error(cell) else cell for cell in cells]


def as_texts(cells: Sequence[Any]) -> Sequence[Any]:
    """The other way round: each of a workbook's own errors becomes the text that it shows."""
    return [
        cell.shows if type(cell) is BrokenCell and cell == formula_error(cell.shows) else cell
        for cell in cells
    ]


def is_comment(cell: Any, marks: str | tuple[str, ...]) -> bool:
    """Whether a cell starts with a comment's mark, and not merely because an error does."""
    return isinstance(cell, str) and cell.lstrip().startswith(marks) and not _is_error(cell)
