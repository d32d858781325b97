"""Writes the C++ reader: one C++17 header that needs no exceptions and no RTTI."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fsmr.codegen.cpp.reserved import FUNCTION_MACROS, GLOBALS, KEYWORDS, LOWER_CASE_MACROS, UPPER_CASE_MACROS
from fsmr.codegen.language import Language, doc_lines, render, source
from fsmr.codegen.model import ConstantCode, FieldCode, IndexCode, LinkCode, ReaderCode, TableCode
from fsmr.codegen.names import BadName, NameRule, Naming, snake, type_case
from fsmr.core.wording import show
from fsmr.export.pack.schema import Shape, ValueKind

_DEFAULT_NAMESPACE = "game_data"  # the runtime is written in it
_RUNTIME = (
    *("basics", "any", "memo", "file", "directory", "keys", "order", "rows"),
    *("matcher", "inspector", "pack", "cell", "views"),
)

_RESERVED = KEYWORDS | LOWER_CASE_MACROS
_OF_ACCESSORS = _RESERVED | FUNCTION_MACROS | {"runtime", "std"}
_OF_TABLES = {
    *("open", "open_all", "from_bytes", "from_view", "pack_id"),
    *("language", "set_language", "available_languages"),
}
_TYPES_OF_TABLE = {"iterator", "key_type"}  # which a parameter would shadow

NAMING = Naming(
    "C++",
    types=NameRule(type_case, UPPER_CASE_MACROS | {"Tables"}),
    tables=NameRule(snake, _OF_ACCESSORS | _OF_TABLES),
    fields=NameRule(snake, _OF_ACCESSORS),
    members=NameRule(snake, _RESERVED),
    variants=NameRule(snake, _RESERVED),
    escapes_owner=True,  # in a script without capitals, a field could be taken for a constructor
)

_SCALARS = {
    ValueKind.BOOL: "bool",
    ValueKind.INT32: "std::int32_t",
    ValueKind.INT: "std::int64_t",
    ValueKind.INT64: "std::int64_t",
    ValueKind.UINT64: "std::uint64_t",
    ValueKind.FLOAT32: "float",
    ValueKind.FLOAT: "double",
    ValueKind.STR: "std::string_view",
    ValueKind.DATE: "std::string_view",
    ValueKind.BYTES: "runtime::Bytes",
    ValueKind.ANY: "runtime::Any",
}
_KINDS = {kind: kind.name.title() for kind in ValueKind} | {
    ValueKind.BOOL: "Boolean",
    ValueKind.UINT64: "UInt64",
    ValueKind.BYTES: "Binary",
}
_SHAPE_DEFAULTS = ["false", '""', "0", '""', "Link::Loose"]


def checked_namespace(namespace: str) -> str:
    """One option serves all languages, so `MyGame.Data` is `my_game::data`."""
    given = re.split(r"\.|::", namespace)
    parts = list(map(snake, given))
    if not all(map(str.isidentifier, given + parts)) or (_RESERVED | {"std"}).intersection(parts):
        raise BadName(f"{show(namespace)} cannot be a namespace in C++: write one such as MyGame.Data")
    if parts[0] in GLOBALS:
        parts[0] += "_"
    return "::".join(parts)


def literal(text: str) -> str:
    """Octal escapes give UTF-8 whatever the compiler's character set, and `??` could start a trigraph."""
    content = text.encode()
    plain = re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % found[0][0], content).decode()
    return f'{{"{plain}", {len(content)}}}' if 0 in content else f'"{plain}"'


def integer(number: int) -> str:
    """The lowest have no literal, and the highest need a suffix."""
    return {-(2**63): "INT64_MIN", -(2**31): "INT32_MIN"}.get(number, f"{number}{'u' * (number >= 2**63)}")


def comment(doc: str | None) -> list[str]:
    """A backslash at the end of a line, or its trigraph, would take the next line into the comment."""
    return [f"/// {line}{' .' * line.endswith((chr(92), '??/'))}".rstrip() for line in doc_lines(doc)]


@dataclass(frozen=True)
class Spelling:
    reader: ReaderCode
    namespace: str
    is_in_table: bool = False

    def in_table(self) -> "Spelling":
        return replace(self, is_in_table=True)

    def name(self, name: str) -> str:
        """In full if a member function, a union's `Kind` or a table's base class could hide it."""
        identifier = self.reader.identifiers[name]
        is_safe = identifier[0].isupper() and identifier != "Kind" and not self.is_in_table
        return identifier if is_safe else f"::{self.namespace}::{identifier}"

    def type(self, shape: Shape, link: LinkCode | None = None) -> str:
        if link and shape.kind not in (ValueKind.LIST, ValueKind.MAP):
            return self.type(link.row_shape(shape))
        match shape.kind:
            case ValueKind.LIST:
                text = f"runtime::List<{self.type(shape.parts[0], link)}>"
            case ValueKind.MAP:
                text = f"runtime::Map<{self.type(shape.parts[0])}, {self.type(shape.parts[1], link)}>"
            case ValueKind.TUPLE:
                text = f"std::tuple<{', '.join(map(self.type, shape.parts))}>"
            case _:
                text = self.name(shape.name) if shape.name else _SCALARS[shape.kind]
        return f"std::optional<{text}>" if shape.optional else text

    def table_type(self, table: TableCode) -> str:
        if table.single:
            return self.type(table.value)
        return table.type_identifier or self.base_of(table)

    def base_of(self, table: TableCode) -> str:
        if table.languages:
            return "runtime::StringTable"
        if table.has_open_key:
            return f"runtime::OpenTable<{self.type(table.value)}>"
        return f"runtime::Table<{', '.join(map(self.type, (table.value, *table.key)))}>"

    def overloads(self, index: IndexCode) -> Iterator[tuple[str, str]]:
        """The parameters of each overload of an index's method, and the parts that they stand for."""
        names = [each.identifier + "_" * (each.identifier in _TYPES_OF_TABLE) for each in index.parameters]
        declared = [
            f"{self.type(each.shape)} {name}" for each, name in zip(index.parameters, names, strict=True)
        ]
        for size in range(1, len(names) + 1):
            yield ", ".join(declared[:size]), ", ".join(index.prefix(names[:size]))

    def constant(self, shape: Shape, constant: ConstantCode) -> str:
        if shape.name:
            return f"::{self.namespace}::{self.reader.identifiers[shape.name]}::{constant.key}"
        return literal(constant.key) if isinstance(constant.key, str) else integer(constant.key)

    def expected_field(self, field: FieldCode) -> str:
        required = next((link for link in field.links if not link.may_miss), None)
        return self.expected(field.shape, field.name, required)

    def expected(self, shape: Shape, name: str = "", link: LinkCode | None = None) -> str:
        """The initializers that describe a shape, and then its parts, to the runtime."""
        return ", ".join(self._expected(shape, name, link))

    def _expected(self, shape: Shape, name: str, link: LinkCode | None) -> Iterator[str]:
        has_items = shape.kind in (ValueKind.LIST, ValueKind.MAP)
        follows = "Loose" if has_items or not link else "Text" if link.is_text else "Row"
        optional, parts = str(shape.optional).lower(), str(len(shape.parts))
        rest = [optional, literal(shape.name), parts, literal(shape.target), f"Link::{follows}"]
        while rest and rest[-1] == _SHAPE_DEFAULTS[len(rest) - 1]:
            rest.pop()
        yield f"{{{', '.join([literal(name), f'Kind::{_KINDS[shape.kind]}', *rest])}}}"
        for at, part in enumerate(shape.parts, 1):
            yield from self._expected(part, "", link if has_items and at == len(shape.parts) else None)


def _generate(reader: ReaderCode, namespace: str | None) -> dict[str, str]:
    namespace = checked_namespace(_DEFAULT_NAMESPACE if namespace is None else namespace)
    # Each part starts with a paragraph that includes the others.
    parts = (source(__name__, f"runtime/{name}.hpp").partition("\n\n")[2] for name in _RUNTIME)
    runtime = [part.replace(_DEFAULT_NAMESPACE, namespace) for part in parts]
    values = {
        "reader": reader,
        "namespace": namespace,
        "runtime": runtime,
        "cpp": Spelling(reader, namespace),
    }
    text = render(
        __name__, "tables.hpp.jinja", {"comment": comment, "literal": literal, "integer": integer}, **values
    )
    # Without a byte order mark, MSVC reads a file in the computer's own code page.
    return {"tables.hpp": text if text.isascii() else "\ufeff" + text}


LANGUAGE = Language(NAMING, _generate)
