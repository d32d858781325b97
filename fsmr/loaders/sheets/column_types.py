"""Readers for the types that the `columns` option names."""

from collections.abc import Callable
from typing import Any

from fsmr.loaders.errors import LoadError
from fsmr.loaders.json import strict
from fsmr.loaders.sheets.cells import Converter, Unreadable, as_text


def column_reader(kind: str, converter: Converter) -> Callable[[Any], Any]:
    def text_items(cell: Any) -> Any:
        text = converter.text(cell).strip()
        is_json = converter.list_separator is None and text.startswith("[") and text.endswith("]")
        return _json(text) if is_json else converter.split(text)

    readers: dict[str, Callable[[Any], Any]] = {
        "str": converter.text,
        "int": converter.integer,
        "float": converter.number,
        "bool": converter.boolean,
        "date": converter.date,
        "json": _json,
        "list": text_items,
    }
    return readers[kind]


def _json(cell: Any) -> Any:
    try:
        return strict.parse(as_text(cell).strip()) if isinstance(cell, str) else cell
    except LoadError as error:
        raise Unreadable(f"is not JSON: {error.message.removeprefix('invalid JSON: ')}") from None
