"""What a language of generated readers is, and what the built-in ones fill their templates with."""

import json
import os
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from fsmr.codegen.model import ReaderCode, describe
from fsmr.codegen.names import Naming
from fsmr.config.model import CODE_LANGUAGES
from fsmr.export.pack.schema import Shape, ValueKind
from fsmr.types.model import TypeSystem


class Language(NamedTuple):
    """What an entry point in `fsmr.languages` names."""

    naming: Naming
    # From the types that ship and the export's namespace, the text of each file by its name.
    generate: Callable[[ReaderCode, str | None], Mapping[str, str]]


def generate(name: str, system: TypeSystem, namespace: str | None = None) -> dict[str, str]:
    """The files of a reader. `system` has only what the pack holds. Raises BadName or BadPackage."""
    language = CODE_LANGUAGES.load(name)
    if not isinstance(language, Language):
        raise CODE_LANGUAGES.blame(name, "is not an fsmr.Language")
    return dict(language.generate(describe(system, language.naming), namespace))


def source(package: str, name: str) -> str:
    """The text of a file in a language's folder."""
    with open(_path_of(package, name), encoding="utf-8") as file:
        return file.read()


def render(package: str, template: str, filters: Mapping[str, Callable[..., Any]], **values: Any) -> str:
    from fsmr.codegen.templates import render_file  # Jinja is slow to import

    return render_file(_path_of(package, template), filters, {"Kind": ValueKind, **values})


def _path_of(package: str, name: str) -> str:
    return os.path.join(import_module(package).__path__[0], name)


class ShapeSyntax(NamedTuple):
    """How a language spells a shape, for its runtime to check a pack against. Texts are formats."""

    record: str
    property: str  # from its name and its value
    kind: Callable[[str], str]  # the first property, from the name of a ValueKind
    parts: Callable[[list[str]], str]
    literal: Callable[[str], str]
    true: str = "true"

    def spell(self, shape: Shape) -> str:
        values = {
            "name": shape.name and self.literal(shape.name),
            "parts": shape.parts and self.parts(list(map(self.spell, shape.parts))),
            "target": shape.target and self.literal(shape.target),
            "optional": shape.optional and self.true,
        }
        properties = (self.property.format(name, value) for name, value in values.items() if value)
        return self.record.format(", ".join([self.kind(shape.kind.name), *properties]))


def json_literal(text: str) -> str:
    """A string for a language that has all of JSON's escapes, as C# and TypeScript do."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def doc_lines(doc: str | None) -> list[str]:
    """A doc as lines of printable text: nothing in one ends a line for any compiler, or turns it around.

    The language still has to escape what closes its own comments, such as `*/` or a last backslash.
    """
    lines = (doc or "").strip().splitlines()
    return ["".join(each if each.isprintable() else " " for each in line).rstrip() for line in lines]
