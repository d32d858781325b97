"""Writes the source code that reads a pack in a game's language.

A language is a folder here, named in `LANGUAGES`. It has a `generate(system, namespace)` that returns its
files, a template for what depends on the types, and a runtime, in ordinary source files, for what does not.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fsmr.types.model import TypeSystem

LANGUAGES = ("cpp", "csharp", "python", "typescript")


class BadName(ValueError):
    """Names that cannot be written in a language. The message has a line for each."""


def generate(language: str, system: "TypeSystem", namespace: str | None = None) -> dict[str, str]:
    """The text of each of the reader's files, by its name. `system` has only what the pack holds."""
    files: dict[str, str] = import_module(f"{__name__}.{language}").generate(system, namespace)
    return files
