"""Which rows pass a filter such as `laser price>=100 category=module`, and in which order they stand.

The site, `dump --where` and `set --where` all ask here. The last changes files, so a term that no row
meets is looked into, and a likely slip is an error.
"""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, compress, islice
from typing import Any, NamedTuple

from fsmr.core.keys import decode_key, elements_of
from fsmr.core.suggest import Choices, did_you_mean
from fsmr.core.unpacking import batches
from fsmr.core.wording import show
from fsmr.formats.sheets.cells import BOOLS
from fsmr.types.model import ABSENT, Scalar
from fsmr.workspace.columns import BadQuery, Column, Rows, ShownTables, number_text
from fsmr.workspace.search import SoughtText

MOST_TERMS = 20
_VALUES_FOR_A_HINT = 50_000

_SIGNS = {"=>": ">=", "=<": "<=", "==": "=", "<>": "!=", "≥": ">=", "≤": "<=", "≠": "!="}  # other spellings
_SIGN = "|".join([*_SIGNS, "<=", ">=", "!=", "!~", "[<>=~]"])
_QUOTED, _NAME = r'"(?>[^"]|"")*+"?+', r'[^\s"<>=!~≥≤≠]+'
_TERM = re.compile(rf'({_QUOTED}|{_NAME})\s*({_SIGN})(\s*)({_QUOTED}|[^\s"]*)|({_QUOTED}|\S+)')
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"\s*[-+]?(?=\.?[0-9])[0-9]{0,40}(\.[0-9]*)?([eE][-+]?[0-9]+)?\s*")
_CODE = re.compile(r"0[0-9]")  # 007 is not 7
_DATE = re.compile(r"[0-9]{4}(-[0-9]{2}(-[0-9]{2}(T.+)?)?)?", re.IGNORECASE)
_AND, _NO_SUCH_WORDS = ("and", "&&", "&"), ("or", "||", "|", "not")

Test = Callable[[Any], bool]


class Condition(NamedTuple):
    label: str
    sign: str
    text: str
    is_quoted: bool
    words_after: str = ""  # which may have been meant as the rest of the text

    @property
    def means_blank(self) -> bool:
        return self.sign == "=" and not self.is_quoted and self.text.lower() == "null"


def passing(shown: ShownTables, table: str, filter: str, is_being_typed: bool = False) -> Sequence[int]:
    """The places of the rows that pass every term. Raises BadQuery."""
    terms = _terms(filter, is_being_typed)
    places: Sequence[int] = range(len(shown.tables[table]))
    for term in terms if places else ():
        if isinstance(term, Condition):
            places = _meeting(shown, table, term, places)
        elif places:
            holds = shown.of_each_row(table, ("holds", term), partial(_holding, term))
            keys = _keys_named(shown, shown.targets(table), SoughtText(term).is_in, by_key=False)
            referring = shown.referring(table, None, keys)
            if referring:
                places = [place for place in places if holds[place] or place in referring]
            else:
                places = list(compress(places, map(holds.__getitem__, places)))
    return places


def passing_keys(shown: ShownTables, table: str, filter: str) -> list[bytes]:
    return list(map(shown.keys(table).__getitem__, passing(shown, table, filter)))


def quoted(text: str) -> str:
    """Text as one word of a filter."""
    is_plain = re.fullmatch(_NAME, text) and text.lower() not in (*_AND, *_NO_SUCH_WORDS, "null")
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def words_of(text: str) -> list[str]:
    """Of a search. Quotes keep words together."""
    return list(filter(None, map(_unquoted, re.findall(rf"{_QUOTED}|\S+", text))))


def _terms(filter: str, is_being_typed: bool) -> list[str | Condition]:
    found = _TERM.findall(filter)
    if len(found) > 2 * MOST_TERMS:
        raise BadQuery(f"A filter may have {MOST_TERMS} terms, and this one has more.")
    has_conditions = any(sign for _, sign, *_ in found)
    terms: list[str | Condition] = []
    for number, (name, sign, gap, value, word) in enumerate(found):
        last = word or value
        if not is_being_typed and (not last or (last[0] == '"' and last.count('"') % 2)):
            lack = "its closing quote" if last else f"a value. For rows with none, write {name}=null"
            raise BadQuery(f"{name}{sign}{last} lacks {lack}.")
        if gap and value[:1] != '"' and re.search(_SIGN, value):
            raise BadQuery(f"{name}{sign} lacks a value. For rows with none, write {name}=null.")
        if re.match(f"!?(?:{_SIGN})", word) or (word[:1] != '"' and word.startswith("!")):
            raise BadQuery(f"{word} lacks a column, as in name!~laser. To look for it as text, quote it.")
        if has_conditions and word.lower() in _NO_SUCH_WORDS:
            raise BadQuery(
                f"A row must pass every term, so there is no {show(word)}. To look for it, quote it."
            )
        if value:
            after = " ".join(each[4] for each in found[number + 1 : number + 2])
            terms.append(
                Condition(_unquoted(name), _SIGNS.get(sign, sign), _unquoted(value), value[0] == '"', after)
            )
        elif _unquoted(word) and not (has_conditions and word.lower() in _AND):
            terms.append(_unquoted(word))
    if len(terms) > MOST_TERMS:
        raise BadQuery(f"A filter may have {MOST_TERMS} terms, and this one has {len(terms)}.")
    if not terms and not is_being_typed:
        raise BadQuery("The filter is empty.")
    return terms


def _unquoted(word: str) -> str:
    return re.sub('"("?)', r"\1", word[1:]) if word.startswith('"') else word


def _holding(text: str, rows: Rows) -> list[bool]:
    return list(chain.from_iterable(map(SoughtText(text).in_rows, batches(rows))))


def _keys_named(shown: ShownTables, tables: Iterable[str], test: Test, by_key: bool) -> dict[str, set[bytes]]:
    found = {}
    for table in tables:
        keys, names = shown.keys(table), shown.names(table)
        found[table] = set(compress(keys, map(test, names)))
        if by_key:  # or both, as the grid shows them
            for key, name in zip(keys, names, strict=True):
                if test(text := _key_text(key)) or test(f"{text} {name}"):
                    found[table].add(key)
    return found


def _key_text(key: bytes) -> str:
    return str(elements_of(decode_key(key))[-1])


def _meeting(shown: ShownTables, table: str, term: Condition, places: Sequence[int]) -> list[int]:
    column = shown.column(table, term.label)
    is_negated, term = term.sign[0] == "!", term._replace(sign=term.sign.removeprefix("!"))
    is_name = number_in(term.text) is None and not _DATE.match(term.text)
    if is_name and term.sign in _ORDERS and not shown.build:
        raise BadQuery(f"{show(term.text)} may be of an enum, whose order only the build's own store knows.")
    values, test = shown.values(table, column), _test_of(term, column)
    meets: Iterable[bool] = map(test, map(values.__getitem__, places))
    is_met, keys = any(map(test, values)), {}
    if column.targets and term.sign == "~":
        keys = _keys_named(shown, column.targets, SoughtText(term.text).is_in, by_key=False)
    elif column.targets and term.sign == "=" and not is_met and not term.means_blank:
        keys = _keys_named(shown, column.targets, lambda name: name.casefold() == term.text.casefold(), True)
        # A key means its own row, though no row refers to it and another is so named.
        if any(_key_text(key).casefold() == term.text.casefold() for key in chain(*keys.values())):
            return list(places) if is_negated else []
    if any(keys.values()):
        referring = shown.referring(table, column, keys)
        meets = map(operator.or_, meets, map(referring.__contains__, places))
    elif not is_met and (slip := _slip(shown, term, column, values)):
        raise BadQuery(slip)
    return list(compress(places, map(operator.not_, meets) if is_negated else meets))


def _test_of(term: Condition, column: Column) -> Test:
    """A list, a mapping or a key of several parts passes if any of its items does."""
    if term.means_blank and term.text not in column.members:
        return _has_blank
    sign, text, sought = term.sign, term.text.casefold(), SoughtText(term.text)
    number = None if term.is_quoted or (sign == "=" and _CODE.match(text)) else number_in(text)
    compare, truth = _ORDERS.get(sign, operator.eq), BOOLS.get(text) if sign == "=" else None
    members = _members_meeting(term, column) if column.members and sign != "~" else None
    if sign in _ORDERS and column.types == [Scalar.DATE]:
        if not _DATE.fullmatch(text):
            raise BadQuery(f"{column.label} holds dates. Write one as 2024-12-31.")
        number = None
    reads_numbers = sign in _ORDERS or not column.is_typed

    def passes(value: Any) -> bool:
        kind = type(value)
        if kind is int or kind is float:
            if sign == "~":
                return text in str(value)
            return number is not None and (
                compare(value, number) or (kind is float and sign == "=" and number_text(value, True) == text)
            )
        if kind is str:
            if members is not None:
                return value in members
            if sign == "~":
                return sought.is_in(value)
            if number is not None and reads_numbers:  # as in a sheet without types
                written = None if sign == "=" and _CODE.match(value) else number_in(value)
                return written is not None and compare(written, number)
            if sign == "=":
                return bool(value.casefold() == text)
            is_text = value.strip() and (column.is_typed or term.is_quoted or number_in(value) is None)
            return bool(is_text and compare(value.casefold(), text))
        if kind is list or kind is tuple:
            is_whole = sign == "=" and "," in text and ", ".join(map(str, value)).casefold() == text
            return is_whole or any(map(passes, value))
        if kind is dict:
            return any(map(passes, [*value, *value.values()]))
        if kind is bytes:
            return sign == "=" and text == f"0x{value.hex()}"
        return kind is bool and value is truth and not term.is_quoted

    return passes


def _members_meeting(term: Condition, column: Column) -> set[str]:
    alike = {rank for name, rank in column.members.items() if name.casefold() == term.text.casefold()}
    wanted = column.members.get(term.text, alike.pop() if len(alike) == 1 else None)
    if wanted is None:
        names = column.member_names
        listed = f"They are: {', '.join(names[:20])}{', ...' * (len(names) > 20)}."
        hint = did_you_mean(term.text, names) or listed
        raise BadQuery(f"{show(term.text)} is none of the names that {column.label} can hold. {hint}")
    compare = _ORDERS.get(term.sign, operator.eq)
    return {name for name, rank in column.members.items() if compare(rank, wanted)}


def is_blank(value: Any) -> bool:
    """A sheet without types gives an empty text for a blank cell."""
    return value is None or value is ABSENT or (type(value) is str and not value.strip())


def _has_blank(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return not value or (type(value) is not dict and any(map(_has_blank, value)))
    return is_blank(value)


def _slip(shown: ShownTables, term: Condition, column: Column, values: list[Any]) -> str | None:
    """Why no row meets a condition, if it is likely not what was meant."""
    label, text = column.label, term.text
    if term.means_blank or column.members or term.sign == "~" or column.types == [Scalar.DATE]:
        return None
    is_number = not term.is_quoted and number_in(text) is not None
    if term.sign == "=" and column.is_reference:
        hint = "" if is_number else _hint(term, list(_keys_and_names(shown, column.targets)))
        return f"No row of {' or '.join(column.targets)} has the key or name {show(text)}. {hint}".rstrip()
    held = list(islice(_filled(values), _VALUES_FOR_A_HINT))
    texts = [each for each in held if type(each) is str]
    numbers = sum(
        type(each) in (int, float) or (type(each) is str and number_in(each) is not None) for each in held
    )
    if not held:
        return f"No row has a value in {label}."
    if all(type(each) is bool for each in held):
        is_truth = term.sign == "=" and not term.is_quoted and text.lower() in BOOLS
        return None if is_truth else f"{label} is true or false. Write it as {quoted(label)}=true."
    is_meant_as_text = texts and (term.is_quoted or column.is_typed or _CODE.match(text))
    if numbers == len(held) and not is_number and not is_meant_as_text:
        why = "needs no quotes" if number_in(text) is not None else "is not one"
        return f"{label} holds numbers, and {show(text)} {why}."
    if is_number and not numbers and term.sign in _ORDERS:
        return f"{label} holds no numbers, but values such as {show(held[0])}."
    may_be_misspelt = term.sign == "=" and not term.is_quoted and not (is_number and numbers)
    if may_be_misspelt and (hint := _hint(term, texts)):
        return f"No row has {show(text)} in {label}. {hint} If it is right as it is, quote it."
    return None


def _keys_and_names(shown: ShownTables, tables: Iterable[str]) -> Iterator[str]:
    for table in tables:
        yield from shown.names(table)
        yield from map(_key_text, shown.keys(table))


def _hint(term: Condition, texts: list[str]) -> str:
    start = f"{term.text} {term.words_after}".strip("'\u2018\u2019\u201c\u201d ").casefold()
    longer = (each for each in texts if term.words_after and each.casefold().startswith(start))
    if whole := next(longer, None):
        return f"A text with spaces needs double quotes: {quoted(term.label)}={quoted(whole)}."
    return did_you_mean(term.text, Choices(dict.fromkeys(texts))) or ""


def _filled(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if type(value) in (list, tuple, dict):
            yield from _filled([*value.values(), *value] if type(value) is dict else value)
        elif not is_blank(value):
            yield value


def number_in(text: str) -> float | None:
    """An int where it can be one, since a float cannot hold all 64 bits."""
    match = _NUMBER.fullmatch(text)
    return None if not match else float(text) if match.lastindex else int(text)


def in_order(
    shown: ShownTables, table: str, places: Sequence[int], column: Column, is_falling: bool
) -> Sequence[int]:
    """Numbers, then texts, and blanks last either way. Lists go by length, and enums as declared."""
    ends = shown.keys(table)[:1] + shown.keys(table)[-1:] if column.path is None else []
    if ends and not all(type(decode_key(key)) is str for key in ends):  # the keys are in order already
        return places[::-1] if is_falling else places
    values = shown.values(table, column)
    if set(map(type, values)) == {int}:
        return sorted(places, key=values.__getitem__, reverse=is_falling)
    ranks = list(values)
    numbers: list[int] = []
    texts: list[int] = []
    blanks: list[int] = []
    for place in places:
        if (kind := type(value := values[place])) is tuple:  # a path through a list goes by its first item
            kind = type(value := value[0])
            ranks[place] = value
        if kind is str and column.members:
            ranks[place] = column.members.get(value, -1)
            numbers.append(place)
        elif kind is str and (number := number_in(value)) is not None:  # as in a sheet without types
            ranks[place] = number
            numbers.append(place)
        elif kind is str and value.strip():
            ranks[place] = value.casefold()
            texts.append(place)
        elif kind is int or kind is bool or (kind is float and value == value):  # NaN has no order
            numbers.append(place)
        elif kind in (list, dict, bytes) and value:
            ranks[place] = len(value)
            numbers.append(place)
        else:
            blanks.append(place)
    for some in (numbers, texts):
        some.sort(key=ranks.__getitem__, reverse=is_falling)
    return (texts + numbers if is_falling else numbers + texts) + blanks
