"""What a loader declares about itself. Nothing else in fsmr knows a loader by its name."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import webencodings


class Option(NamedTuple):
    is_valid: Callable[[Any], bool]
    expected: str  # completes "It must be ..."


def _is_encoding(value: Any) -> bool:
    found = isinstance(value, str) and value.isascii() and webencodings.lookup(value)
    # The web's labels for a few retired encodings lead to a codec that decodes nothing.
    return bool(found and found.name != "replacement")


SWITCH = Option(lambda value: isinstance(value, bool), "true or false")
TEXT_OPTIONS = MappingProxyType(
    {
        "encoding": Option(
            _is_encoding, "the name of an encoding, such as utf-8, cp1252, shift_jis or utf-16le"
        )
    }
)


class Format(NamedTuple):
    """`module` has `load(file)` and, if it can say where a value is written, `document(file)`.

    It may also have `excerpts(file)`, the lines that errors show. An installed package adds a loader
    by pointing an entry point of the group `fsmr.loaders` at its Format.
    """

    name: str
    module: str  # imported on first use; a leading dot means below fsmr.formats
    extensions: tuple[str, ...] = ()
    options: Mapping[str, Option] = TEXT_OPTIONS
    libraries: tuple[str, ...] = ()  # optional packages whose upgrade may change what it reads
    cacheable: bool = True  # False if reading it again costs no more than reading the parse cache
    has_quick_parser: bool = False  # the same holds for the files that its `load_quickly(file)` takes
    splittable: bool = False  # a file may be cut at line ends
    tabular: bool = False  # its records are rows of cells
    structured: bool = True  # False if any bytes or text are valid, even a merge conflict's markers
    offered_for: tuple[str, ...] = ()  # extensions that it reads, but only when the config names it
    implicit_lists: bool = False  # one item is written like a lone value, and "" like nothing at all
    bare_text: bool = False  # text is written without quotes, so a whole number may be text
    streamed: bool = False  # its data is an iterator, so each mapper needs its own
    bilingual: bool = False  # it holds translations, and a typed job takes it for `offered_for` unasked
