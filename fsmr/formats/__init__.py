"""The loaders: a file's bytes to plain data, and a place in that data back to its span.

The catalog declares each format's traits. A format's module is imported on first use, since the
parsers together take longer to import than a build with nothing to do takes to run.
"""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from fsmr.formats.catalog import FORMATS, INSTALLED, by_extension, check_options, format_of, offered_for
from fsmr.formats.changes import Change, EditError
from fsmr.formats.content import (
    RawFile,
    conflict_marker,
    lfs_pointer,
    pasted_text_hint,
    splittable,
)
from fsmr.formats.documents import Document, Edited
from fsmr.formats.errors import LoadError

__all__ = [
    "FORMATS",
    "INSTALLED",
    "NAMES",
    "Change",
    "Document",
    "EditError",
    "Edited",
    "LoadError",
    "by_extension",
    "check_options",
    "document",
    "excerpter",
    "format_of",
    "load",
    "load_quickly",
    "offered_for",
    "splittable",
]

NAMES: tuple[str, ...] = tuple(FORMATS)


def load(name: str, content: bytes, options: Mapping[str, Any], first_line: int = 1) -> Any:
    """A file's data, as plain values of which no list or dict appears twice. Raises LoadError.

    A `first_line` above 1 marks `content` as a later piece of a split `lines` or `jsonl` file.
    """
    file = RawFile(name, content, options, first_line)
    # Looked for first, because a pointer is valid YAML and valid CSV.
    if pointer := lfs_pointer(file):
        raise pointer
    read = _module(name).load if name in FORMATS else _load_installed
    if not format_of(name).structured:
        return read(file)
    try:
        return read(file)
    except LoadError as error:
        error.reword(hint=pasted_text_hint(file, error.first) or error.first.hint)
        raise conflict_marker(file) or error from None


def load_quickly(name: str, content: bytes, options: Mapping[str, Any], first_line: int = 1) -> Any:
    """What `load` gives, if that costs no more than reading the parse cache. Otherwise NotImplemented."""
    if not format_of(name).has_quick_parser:
        return NotImplemented
    return _module(name).load_quickly(RawFile(name, content, options, first_line))


def document(name: str, content: bytes, options: Mapping[str, Any], first_line: int = 1) -> Document:
    """The document of a binary format, or of a file that does not parse, has no spans."""
    file = RawFile(name, content, options, first_line)
    try:
        found: Document = getattr(_module(name), "document", Document)(file)
    except LoadError:
        found = Document(file)
    return found.read_by(lambda file: load(*file))


def excerpter(
    name: str, content: bytes, options: Mapping[str, Any], first_line: int = 1
) -> Callable[[int], str | None]:
    """A function from a line number to that line as an error shows it, whatever the content."""
    file = RawFile(name, content, options, first_line)
    if hasattr(module := _module(name), "excerpts"):
        lines: list[str] = module.excerpts(file)
    else:
        lines = file.lines() if hasattr(module, "document") else []
    return lambda line: lines[line - first_line] if 0 <= line - first_line < len(lines) else None


def _module(name: str) -> Any:
    return _built_in(name) if name in FORMATS else import_module(format_of(name).module, __name__)


@cache  # a worker hears of each import, even of a module that it has
def _built_in(name: str) -> Any:
    return import_module(FORMATS[name].module, __name__)


def _load_installed(file: RawFile) -> Any:
    """A package's fault is the file's error. Its data is copied, so that no part appears twice."""
    from fsmr.core.values import pack, unpack

    try:
        return unpack(pack(_module(file.loader).load(file)))
    except LoadError:
        raise
    except Exception as error:
        problem = f"failed: {type(error).__name__}: {error}"
        raise LoadError(f"the loader {INSTALLED.blame(file.loader, problem)}") from None
