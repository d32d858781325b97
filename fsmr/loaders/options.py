"""Checks a loader's options when the config is read, before any file is."""

from collections.abc import Callable, Mapping
from typing import Any

import webencodings

from fsmr.loaders.catalog import FORMATS
from fsmr.loaders.errors import OptionError, shown
from fsmr.suggest import did_you_mean

COLUMN_TYPES = ("str", "int", "float", "bool", "date", "json", "list")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != ""


def _is_position(value: Any) -> bool:
    return type(value) is int and value >= 1


def _is_names(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(map(_is_text, value)) and 0 < len(value) == len(set(value))


def _is_encoding(value: Any) -> bool:
    found = isinstance(value, str) and value.isascii() and webencodings.lookup(value)
    # The web's labels for a few retired encodings lead to a codec that decodes nothing.
    return bool(found and found.name != "replacement")


def _is_date_format(value: Any) -> bool:
    from datetime import UTC, datetime

    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(value), value)
    except Exception:  # A repeated directive raises re.error.
        return False
    return "%" in value


_SWITCH = (lambda value: isinstance(value, bool), "true or false")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "encoding": (_is_encoding, "the name of an encoding, such as utf-8, cp1252, shift_jis or utf-16le"),
    "delimiter": (
        lambda value: isinstance(value, str) and len(value) == 1 and value not in '"\r\n\0',
        'one character, such as ";" or "\\t" (in double quotes)',
    ),
    "columns": (lambda value: isinstance(value, Mapping), "a mapping such as {id: int, chance: float}"),
    "header": (
        lambda value: _is_position(value) or _is_names(value),
        "the header's line, counting from 1, or a list of distinct names for a file without a header",
    ),
    "sheet": (lambda value: _is_text(value) or _is_position(value), "a name, or a position counting from 1"),
    "decimal": (lambda value: value in (".", ","), '"." or ","'),
    "date_format": (_is_date_format, 'a strptime pattern such as "%d/%m/%Y"'),
    "list_separator": (_is_text, 'text such as "|"'),
    "nest": _SWITCH,
    "trim": _SWITCH,
    "short_rows": _SWITCH,
}


def check_options(name: str, options: Mapping[str, Any]) -> None:
    """Raises OptionError for the first option that loader `name` cannot take."""
    known = FORMATS[name].options
    for option, value in options.items():
        if option not in known:
            takes = f"It takes {', '.join(known)}." if known else "It takes no options."
            hint = did_you_mean(str(option), known) or takes
            raise OptionError(f'loader "{name}" has no option {shown(option)}', (option,), hint)
        is_valid, expected = _RULES[option]
        if not is_valid(value):
            raise OptionError(f'"{option}" cannot be {shown(value)}', (option,), f"It must be {expected}.")
    for column, kind in options.get("columns", {}).items():
        at = ("columns", column)
        if not isinstance(column, str):
            raise OptionError(f"the column name {shown(column)} is not text", at, "Put it in quotes.")
        if kind not in COLUMN_TYPES:
            hint = did_you_mean(str(kind), COLUMN_TYPES) or f"The types are {', '.join(COLUMN_TYPES)}."
            raise OptionError(f"column {shown(column)} has the unknown type {shown(kind)}", at, hint)
