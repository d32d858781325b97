"""The Python reader, `tables.py`."""

import builtins
import json
import keyword
import re
from collections.abc import Collection

from fsmr.codegen.language import Language, ShapeSyntax, doc_lines, render, source
from fsmr.codegen.model import LinkCode, ReaderCode, StructCode, TableCode, name_tags
from fsmr.codegen.names import NameRule, Naming, snake, type_case, upper_snake
from fsmr.export.pack.schema import Shape, ValueKind

_RUNTIME = ("dynamic", "types", "values", "tables")
_PUBLIC = ("Extension", "PackError", "Table", "Tables", "Unrecognized")
_GLOBALS = (
    "Any Callable ClassVar Final Generic ItemsView Iterator Mapping NamedTuple NoReturn Sequence TypeAlias "
    "TypeVar ValuesView PythonFinalizationError WindowsError"  # not every Python has the last two built in
)
NAMING = Naming(
    "Python",
    types=NameRule(type_case, {*_PUBLIC, *_GLOBALS.split(), *dir(builtins)}),
    tables=NameRule(
        snake, {*keyword.kwlist, "open", "from_bytes", "pack_id", "language", "available_languages"}
    ),
    fields=NameRule(snake, keyword.kwlist),
    members=NameRule(upper_snake),
    variants=NameRule(type_case),
)
_SCALARS = {
    ValueKind.BOOL: "bool",
    **dict.fromkeys([ValueKind.INT32, ValueKind.INT, ValueKind.INT64, ValueKind.UINT64], "int"),
    **dict.fromkeys([ValueKind.FLOAT32, ValueKind.FLOAT], "float"),
    **dict.fromkeys([ValueKind.STR, ValueKind.DATE], "str"),
    ValueKind.BYTES: "bytes",
    ValueKind.ANY: "Any",
}


def _generate(reader: ReaderCode, namespace: str | None) -> dict[str, str]:
    """The module is its own namespace."""
    aliases: set[str] = set()

    def annotations(members: Collection[str]) -> _Annotations:
        return _Annotations(reader, aliases, members)

    def constant(shape: Shape, key: int | str) -> str:
        if shape.name:
            return f"{reader.identifiers[shape.name]}.{key}"
        return _literal(key) if isinstance(key, str) else str(key)

    constants = [table.constants for table in reader.tables if table.constants]
    added = [each.identifier for each in constants] + [table.type_identifier for table in reader.tables]
    text = render(
        __name__,
        "tables.py.jinja",
        {"literal": _literal, "docstring": _docstring, "shape": _SHAPES.spell},
        reader=reader,
        runtime=_runtime(),
        tags=name_tags(reader, NAMING),
        public=sorted([*_PUBLIC, *reader.identifiers.values(), *filter(None, added)]),
        constant=constant,
        has_constants=any(each.members for each in constants),
        annotations=annotations,
        attributes=_attributes,
        aliases=aliases,
    )
    return {"tables.py": text}


class _Annotations:
    """Spells types inside one class, where an attribute such as `int` hides the type of that name."""

    def __init__(self, reader: ReaderCode, aliases: set[str], attributes: Collection[str]) -> None:
        self._identifiers, self._aliases, self._attributes = reader.identifiers, aliases, attributes

    def of(self, shape: Shape, link: LinkCode | None = None) -> str:
        if shape.kind is ValueKind.LIST:
            text = f"Sequence[{self.of(shape.parts[0], link)}]"
        elif shape.kind is ValueKind.MAP:
            text = f"Mapping[{self.of(shape.parts[0])}, {self.of(shape.parts[1], link)}]"
        elif link:
            return self.of(link.row_shape(shape))
        elif shape.kind is ValueKind.TUPLE:
            text = f"{self._visible('tuple')}[{', '.join(map(self.of, shape.parts))}]"
        else:
            text = self._visible(self._identifiers[shape.name] if shape.name else _SCALARS[shape.kind])
        return f"{text} | None" if shape.optional else text

    def of_table(self, table: TableCode) -> str:
        if table.type_identifier:
            return self._visible(table.type_identifier)
        return "_StringTable" if table.languages else self.of_rows(table)

    def of_rows(self, table: TableCode) -> str:
        key = table.key[0] if len(table.key) == 1 else Shape(ValueKind.TUPLE, parts=table.key)
        return self.of(table.value) if table.single else f"Table[{self.of(key)}, {self.of(table.value)}]"

    def _visible(self, name: str) -> str:
        if name not in self._attributes:
            return name
        self._aliases.add(name)
        return f"type_{name}_"


def _attributes(struct: StructCode) -> set[str]:
    return {each for field in struct.fields for each in field.identifiers}


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


def _docstring(doc: str, indent: int = 4) -> str:
    lines = [line.replace("\\", "\\\\").replace('"', '\\"') for line in doc_lines(doc)]
    margin = " " * indent
    if len(lines) <= 1:
        return f'{margin}"""{"".join(lines)}"""'
    return "\n".join((margin + line).rstrip() for line in ['"""' + lines[0], *lines[1:], '"""'])


def _runtime() -> str:
    """The reader's own names gain a `_`, which leaves them free for a project's types."""
    reader = _without_imports(source("fsmr.export.pack", "reader.py"))
    names = set(re.findall(r"^(?:class )?([A-Z]\w*)", reader, re.MULTILINE)) - set(_PUBLIC)
    modules = [reader, *(_without_imports(source(__name__, f"runtime/{name}.py")) for name in _RUNTIME)]
    # A name that starts a docstring or a comment is a word.
    return re.sub(rf'(?<!")(?<!# )\b({"|".join(names)})\b', r"_\1", "\n\n\n".join(modules))


def _without_imports(module: str) -> str:
    *_, last = re.finditer(r"(?m)^(?:from \S+ )?import (?:\([^)]*\))?.*", module)
    return module[last.end() :].strip()


_SHAPES = ShapeSyntax(
    record="_Shape({})",
    property="{}={}",
    kind=lambda name: f"_ValueKind.{name}",
    parts=lambda parts: f"({', '.join(parts)}{',' * (len(parts) == 1)})",
    literal=_literal,
    true="True",
)
LANGUAGE = Language(NAMING, _generate)
