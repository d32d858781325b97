"""Reads the cells of a job without a type, as the types that `columns` or a `type_row` give them.

The readers are those of declared types. No completing follows, so each value is finished at once.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from fsmr.core.markers import edit_in
from fsmr.formats.errors import LoadError, Unfit, shown
from fsmr.formats.json import parse as parse_json
from fsmr.formats.notation import Notation
from fsmr.formats.sheets.cells import Converter, Holds, Item, as_text, is_date, stored
from fsmr.formats.yaml.written import Written
from fsmr.types.model import (
    INT_RANGES,
    Field,
    Named,
    Nullable,
    Path,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    element_of,
    required,
)
from fsmr.types.notation import FieldNotation
from fsmr.types.reading import Readers
from fsmr.types.scalars import CONVERSIONS, Read, Reading, float32, from_text, structured
from fsmr.types.syntax import BadType, parse_type

_Convert = Callable[[Converter, Any], Any]


def column_reader(text: str, converter: Converter) -> tuple[Callable[[Any], Any], Holds, Notation] | None:
    """A function from a cell to its value, which raises Unfit. None if the type is nested too deeply."""
    try:
        type = required(parse_type(text))
    except BadType:
        return None
    readers = _ColumnReaders()
    notation = FieldNotation(readers.system, Field("", type))
    if not element_of(type):
        holds = Holds.SPELLING if type in (Scalar.BYTES, Named("texts")) else Holds.VALUE
        return partial(_CONVERSIONS[type], converter), Holds.TEXT if type is Scalar.STR else holds, notation
    read, reading = readers.of(type), _ColumnReading(converter)

    def read_cell(cell: Any) -> Any:
        reading.problems.clear()
        value = read(cell, (), reading)
        if reading.problems:  # any other has been raised
            raise Unfit("has a key twice")
        return value

    return read_cell, Holds.SPELLING, notation


class _ColumnReaders(Readers):
    def __init__(self) -> None:
        names = [each.name for each in _CONVERSIONS if isinstance(each, Named)]
        super().__init__(TypeSystem({name: Struct(name, ()) for name in names}, {}))

    def _compile(self, type: Type, extra_fields: Mapping[str, Type], separator: str | None) -> Read:
        return _part_reader(type) if type in _CONVERSIONS else super()._compile(type, extra_fields, separator)

    def _item(self, type: Type) -> Item:
        is_number = required(type) in _RANGES
        return Item(True, isinstance(type, Nullable)) if is_number else super()._item(type)


class _ColumnReading(Reading):
    """Stops at a cell's first problem. Its hints name loader options, as nothing is declared."""

    has_markers = False

    def __init__(self, converter: Converter) -> None:
        super().__init__(converter)
        self._cells = converter

    def refuse(self, path: Path, value: Any, error: Unfit) -> Any:
        raise _in_part(value, error.reason, error.hint) if path else error

    def unfold(self, text: str, bracket: str) -> Any:
        return _spelt(structured(text)) if text.lstrip().startswith(bracket) else text

    def split(self, text: str, separator: str | None, item: Item) -> list[str]:
        return self._cells.split(text, separator, item)

    def without_gaps(self, parts: list[str], item: Item) -> list[Any]:
        return self._cells.without_gaps(parts, item)


def _part_reader(type: Type) -> Read:
    convert, takes_any = _CONVERSIONS[type], type is Scalar.ANY

    def read(part: Any, path: Path, reading: Reading) -> Any:
        assert reading.converter
        try:
            if isinstance(part, (list, dict)) and not takes_any:
                raise Unfit("is not a single value")
            return None if part is None else convert(reading.converter, part)
        except Unfit as error:
            raise _in_part(part, error.reason, error.hint) from None

    return read


def _in_part(part: Any, problem: str, hint: str | None) -> Unfit:
    return Unfit(f"has a part, {shown(stored(part))}, that {problem}", hint)


def _spelt(value: Any) -> Any:
    """With each scalar as the text that is written."""
    if isinstance(value, dict):
        return {_spelt(key): _spelt(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_spelt, value))
    return value.text if type(value) is Written else value


def _integer(low: int, high: int, converter: Converter, cell: Any) -> int:
    if not low <= (number := converter.integer(cell)) <= high:
        raise Unfit(f"is not between {low} and {high}")
    return number


def _checked(check: Callable[[Any], Any], convert: _Convert, converter: Converter, cell: Any) -> Any:
    return check(convert(converter, cell))


def _json(_: Converter, cell: Any) -> Any:
    try:
        return parse_json(cell.strip()) if isinstance(cell, str) else cell
    except LoadError as error:
        raise Unfit(f"is not JSON: {error.first.message.removeprefix('invalid JSON: ')}") from None


def _texts(converter: Converter, cell: Any) -> Any:
    text = converter.text(cell).strip()
    if edit := edit_in(text):
        return {marker: _texts(converter, items) for marker, items in edit.items()}
    is_json = converter.list_separator is None and text.startswith("[") and text.endswith("]")
    return _json(converter, text) if is_json else converter.without_gaps(converter.split(text))


# A Named type here is one that only a column can have.
_RANGES: dict[Type, tuple[int, int]] = {
    **dict(INT_RANGES.items()),
    **{Named(f"int{bits}"): (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16)},
    **{Named(f"uint{bits}"): (0, 2**bits - 1) for bits in (8, 16, 32)},
}
_CONVERSIONS: dict[Type, _Convert] = {
    **CONVERSIONS,
    **{type: partial(_integer, *limits) for type, limits in _RANGES.items()},
    Scalar.FLOAT32: partial(_checked, float32, Converter.number),
    Scalar.BYTES: partial(_checked, partial(from_text, Scalar.BYTES, cells=None), Converter.text),
    Scalar.STR: Converter.text,
    Scalar.ANY: lambda _, cell: as_text(cell) if is_date(cell) else stored(cell),
    Named("bigint"): Converter.integer,
    Named("json"): _json,
    Named("texts"): _texts,
}
