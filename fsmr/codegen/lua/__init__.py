"""The Lua reader, `tables.lua`."""

import re
from collections.abc import Mapping

from fsmr.codegen.language import Language, ShapeSyntax, doc_lines, render, source
from fsmr.codegen.model import LinkCode, ReaderCode, TableCode, name_tags
from fsmr.codegen.names import NameRule, Naming, snake, type_case
from fsmr.export.pack.schema import Shape, ValueKind

# Each comes after those that it requires.
_RUNTIME = ("numbers", "checksum", "file", "dynamic", "rows", "values", "keys", "layers", "table", "pack")
_KEYWORDS = (
    "and break do else elseif end false for function goto if in local nil not or repeat return then true "
    "until while"
)
NAMING = Naming(
    "Lua",
    types=NameRule(type_case, ("Tables",)),
    tables=NameRule(snake, f"{_KEYWORDS} available_languages language pack_id".split()),
    fields=NameRule(snake, _KEYWORDS.split()),
)
_SCALARS = {
    ValueKind.BOOL: "boolean",
    **dict.fromkeys([ValueKind.INT32, ValueKind.INT], "integer"),
    **dict.fromkeys([ValueKind.INT64, ValueKind.UINT64], "integer|fsmr.Int64"),
    **dict.fromkeys([ValueKind.FLOAT32, ValueKind.FLOAT], "number"),
    **dict.fromkeys([ValueKind.STR, ValueKind.DATE, ValueKind.BYTES], "string"),
    ValueKind.ANY: "any",
}


def _generate(reader: ReaderCode, namespace: str | None) -> dict[str, str]:
    """The namespace starts the names in annotations, which a language server shares among all files."""
    prefix = namespace or "GameData"
    runtime = [(name, source(__name__, f"runtime/{name}.lua").rstrip()) for name in _RUNTIME]
    text = render(
        __name__,
        "tables.lua.jinja",
        {
            "literal": literal,
            "key": _key,
            "member": member,
            "comment": _comment,
            "shape": _SHAPES.spell,
            "name_type": _name_type,
        },
        reader=reader,
        runtime=[(name, re.sub(r'require\("(\w+)"\)', r"runtime.\1", text)) for name, text in runtime],
        tags=name_tags(reader, NAMING),
        prefix=prefix,
        spelling=_Spelling(prefix, reader.identifiers),
    )
    return {"tables.lua": text}


class _Spelling:
    """Types, as the language server's annotations write them."""

    def __init__(self, prefix: str, identifiers: Mapping[str, str]) -> None:
        self._prefix, self._identifiers = prefix, identifiers

    def type(self, shape: Shape, link: LinkCode | None = None, none: str = "nil") -> str:
        if shape.kind is ValueKind.LIST:
            text = self.items(shape.parts[0], link)
        elif shape.kind is ValueKind.MAP:
            text = f"table<{self.type(shape.parts[0])}, {self.item(shape.parts[1], link)}>"
        elif link:
            return self.type(link.row_shape(shape), none=none)
        elif shape.kind is ValueKind.TUPLE:
            text = f"[{', '.join(map(self.type, shape.parts))}]"
        elif shape.kind is ValueKind.FLAGS:  # several together are no member
            text = f"{self._prefix}.{self._identifiers[shape.name]}|integer"
        else:
            text = f"{self._prefix}.{self._identifiers[shape.name]}" if shape.name else _SCALARS[shape.kind]
        return f"{text}|{none}" if shape.optional else text

    def item(self, shape: Shape, link: LinkCode | None = None) -> str:
        return self.type(shape, link, none="fsmr.Null")

    def items(self, shape: Shape, link: LinkCode | None = None) -> str:
        item = self.item(shape, link)
        return f"({item})[]" if "|" in item else f"{item}[]"

    def key(self, table: TableCode) -> str:
        if table.has_open_key:
            return "fsmr.KeyPart[]"
        parts = ", ".join(map(self.type, table.key))
        return f"[{parts}]" if len(table.key) > 1 else parts

    def parameters(self, table: TableCode, later: str = "") -> str:
        """`later` is `?` if all but the first may be left out."""
        if table.has_open_key:
            return "...: fsmr.KeyPart"
        parts = enumerate(table.key, 1)
        return ", ".join(f"key{at}{later if at > 1 else ''}: {self.type(part)}" for at, part in parts)


def literal(value: str | int) -> str:
    if isinstance(value, int):
        return str(value) if abs(value) < 2**53 else f'M.int64("{value}")'
    escaped = (
        each
        if each.isprintable() and each not in '"\\'
        else "".join(f"\\{byte:03}" for byte in each.encode())
        for each in value
    )
    return f'"{"".join(escaped)}"'


def _key(name: str) -> str:
    """In a table's constructor. Only LuaJIT takes names that are not ASCII."""
    is_bare = name.isascii() and name.isidentifier() and name not in _KEYWORDS.split()
    return name if is_bare else f"[{literal(name)}]"


def member(name: str) -> str:
    return f".{name}" if _key(name) == name else _key(name)


def _name_type(name: str) -> str:
    """The type of just this text. Annotations have no escapes."""
    return literal(name) if "\\" not in literal(name) else "string"


def _comment(doc: str, indent: int = 0) -> str:
    # A language server takes a line that starts with @ or | for an annotation.
    lines = [re.sub(r"^\s*([@|])", r"\\\1", line) for line in doc_lines(doc)] or [""]
    return "\n".join(f"{' ' * indent}--- {line}".rstrip() for line in lines)


_SHAPES = ShapeSyntax(
    record="{{ {} }}",
    property="{} = {}",
    kind=lambda name: f'kind = "{name.lower()}"',
    parts=lambda parts: f"{{ {', '.join(parts)} }}",
    literal=literal,
)
LANGUAGE = Language(NAMING, _generate)
