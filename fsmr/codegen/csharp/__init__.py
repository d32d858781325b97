"""Writes the C# reader: C# 9 for netstandard2.1, which Unity and Godot both compile."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from itertools import starmap
from typing import Any

from fsmr.codegen.language import Language, doc_lines, json_literal, render, source
from fsmr.codegen.model import ConstantCode, EnumCode, IndexCode, LinkCode, ReaderCode, TableCode, UnionCode
from fsmr.codegen.names import BadName, NameRule, Naming, pascal, type_case
from fsmr.export.pack.schema import Shape, ValueKind

_DEFAULT_NAMESPACE = "GameData"  # the runtime is written in it
_RUNTIME = (
    "PackException",
    "Table",
    "Views",
    "AnyValue",
    "Display",
    "Pack",
    "Rows",
    "Order",
    "Memo",
    "Plural",
    "PackFile",
    "Directory",
    "Matcher",
    "Keys",
    "Cell",
)

# Identifiers start with a capital, so only a namespace can be a keyword.
_KEYWORDS = """
    abstract as base bool break byte case catch char checked class const continue decimal default delegate do
    double else enum event explicit extern false finally fixed float for foreach goto if implicit in int
    interface internal is lock long namespace new null object operator out override params private protected
    public readonly ref return sbyte sealed short sizeof stackalloc static string struct switch this throw
    true try typeof uint ulong unchecked unsafe ushort using virtual void volatile while
"""
_INHERITED = {
    "Equals",
    "Finalize",
    "GetHashCode",
    "GetType",
    "MemberwiseClone",
    "ReferenceEquals",
    "ToString",
}
_OF_TABLES = {"AvailableLanguages", "FromBytes", "Language", "Open", "PackId", "Runtime", "Tables"}

NAMING = Naming(
    "C#",
    types=NameRule(type_case, {"PackException", "Runtime", "Tables", "TablesExtensions", *_INHERITED}),
    tables=NameRule(pascal, _INHERITED | _OF_TABLES),
    fields=NameRule(pascal, _INHERITED),
    members=NameRule(pascal),
    variants=NameRule(pascal, {"Runtime", *_INHERITED}),
    escapes_owner=True,
)

# Each kind's type, and the property of a cell that reads it.
_SCALARS = {
    ValueKind.BOOL: ("bool", "Bool"),
    ValueKind.INT32: ("int", "Int32"),
    ValueKind.INT: ("long", "Int64"),
    ValueKind.INT64: ("long", "Int64"),
    ValueKind.UINT64: ("ulong", "UInt64"),
    ValueKind.FLOAT32: ("float", "Float32"),
    ValueKind.FLOAT: ("double", "Float"),
    ValueKind.STR: ("string", "Text"),
    ValueKind.DATE: ("string", "Text"),
    ValueKind.BYTES: ("global::System.ReadOnlyMemory<byte>", "Bytes"),
    ValueKind.ANY: ("Runtime.AnyValue", "Any"),
}
_PLAIN_KEYS = (ValueKind.INT32, ValueKind.INT, ValueKind.INT64, ValueKind.STR)


def checked_namespace(namespace: str) -> str:
    parts = namespace.split(".")
    if not all(part.isidentifier() and part not in _KEYWORDS.split() for part in parts):
        raise BadName(f"{json_literal(namespace)} cannot be a namespace in C#: write one such as MyGame.Data")
    return namespace


def summary(doc: str | None) -> list[str]:
    lines = [escape(line, quote=False) for line in doc_lines(doc)]
    if len(lines) == 1:
        return [f"/// <summary>{lines[0]}</summary>"]
    return [f"/// {line}".rstrip() for line in ("<summary>", *lines, "</summary>")] if lines else []


@dataclass(frozen=True)
class Spelling:
    reader: ReaderCode
    namespace: str
    hidden: Collection[str] = ()  # names that mean a nested class here

    def inside(self, union: UnionCode) -> "Spelling":
        return replace(self, hidden={union.unrecognized, *(each.identifier for each in union.variants)})

    def name(self, name: str) -> str:
        identifier = self.reader.identifiers[name]
        return f"global::{self.namespace}.{identifier}" if identifier in self.hidden else identifier

    def type(self, shape: Shape, link: LinkCode | None = None) -> str:
        if link and shape.kind not in (ValueKind.LIST, ValueKind.MAP):
            return self.type(link.row_shape(shape))
        match shape.kind:
            case ValueKind.LIST:
                text = f"Runtime.ListView<{self.type(shape.parts[0], link)}>"
            case ValueKind.MAP:
                text = f"Runtime.MapView<{self.type(shape.parts[0])}, {self.type(shape.parts[1], link)}>"
            case ValueKind.TUPLE:
                text = f"({', '.join(map(self.type, shape.parts))})"
            case _:
                text = self.name(shape.name) if shape.name else _SCALARS[shape.kind][0]
        return text + "?" * shape.optional

    def read(self, shape: Shape, cell: str, link: LinkCode | None = None, depth: int = 1) -> str:
        """The expression for the value in a cell, or for the rows that it links to."""
        if link and shape.kind not in (ValueKind.LIST, ValueKind.MAP):
            options = ", isText: true" * link.is_text + ", mayMiss: true" * link.may_miss
            row = f"{cell}.Follow({self.reader.tables.index(link.table)}{options})"
            return self.read(link.row_shape(shape), row, None, depth)
        value, item = (name if depth == 1 else f"{name}{depth}" for name in ("value", "item"))
        if shape.optional:
            present = self.read(shape._replace(optional=False), value, link, depth)
            # A bare null would be converted, as to empty bytes by way of an array.
            return f"{cell}.IsPresent(out var {value}) ? {present} : default({self.type(shape, link)})"
        match shape.kind:
            case ValueKind.LIST:
                [items] = shape.parts
                read_item = self.read(items, item, link, depth + 1)
                return f"{cell}.List<{self.type(items, link)}>({item} => {read_item})"
            case ValueKind.MAP:
                keys, values = shape.parts
                read_key = self.read(keys, item, None, depth + 1)
                read_value = self.read(values, item, link, depth + 1)
                types = f"{self.type(keys)}, {self.type(values, link)}"
                return f"{cell}.Map<{types}>({item} => {read_key}, {item} => {read_value})"
            case ValueKind.TUPLE:
                return _tuple([self.read(part, f"{cell}.Part({at})") for at, part in enumerate(shape.parts)])
            case ValueKind.ENUM | ValueKind.FLAGS:
                return f"({self.name(shape.name)}){cell}.{shape.kind.name.title()}"
            case ValueKind.STRUCT:
                return f"new {self.name(shape.name)}({cell}.Record)"
            case ValueKind.UNION:
                return f"{cell}.Read{self.reader.identifiers[shape.name]}()"
        return f"{cell}.{_SCALARS[shape.kind][1]}"

    def table_type(self, table: TableCode) -> str:
        if table.has_open_key:
            return f"Runtime.OpenTable<{self.type(table.value)}>"
        name = "TypedTable" if len(table.key) == 1 else "Table"
        return f"Runtime.{name}<{', '.join(map(self.type, (*table.key, table.value)))}>"

    def in_table(self) -> "Spelling":
        return replace(self, hidden={"Enumerator"})

    def beside(self, table: TableCode, suffix: str) -> str:
        """The name of a type that comes with a table. A declared type keeps its own."""
        identifier = table.identifier + suffix
        while identifier in self.reader.identifiers.values():
            identifier += "_"
        return identifier

    def table_class(self, table: TableCode) -> str:
        return table.type_identifier or self.beside(table, "Table")

    def key_type(self, table: TableCode) -> str:
        return _tuple([self.type(part) for part in table.key])

    def has_plain_key(self, table: TableCode) -> bool:
        """The runtime finds these without making a `Key`."""
        return len(table.key) == 1 and table.key[0].kind in _PLAIN_KEYS

    def id_fields(self, table: TableCode) -> dict[str, Shape]:
        """None if an engine could not serialise the key."""
        if table.single or any(part.kind in (ValueKind.ANY, ValueKind.BYTES) for part in table.key):
            return {}
        return {"Key" if len(table.key) == 1 else f"Key{at}": part for at, part in enumerate(table.key, 1)}

    def key_parts(self, table: TableCode) -> list[str]:
        """Of a typed `key`, for the runtime."""
        names = ["key"] if len(table.key) == 1 else [f"key.Item{at + 1}" for at in range(len(table.key))]
        return list(map(_key_part, names, table.key))

    def prefixes(self, table: TableCode) -> Iterator[tuple[str, str]]:
        """The parameters and the range of each overload of `WithPrefix`."""
        for size in range(1, len(table.key)):
            parameters = {f"key{at}": part for at, part in enumerate(table.key[:size], 1)}
            yield self._declared(parameters), narrowed("_rows.All", starmap(_key_part, parameters.items()))

    def overloads(self, table: TableCode, index: IndexCode) -> Iterator[tuple[str, str]]:
        """Likewise, of an index's method."""
        for size in range(1, len(index.parameters) + 1):
            parameters = {_parameter(each.identifier): each.shape for each in index.parameters[:size]}
            parts = index.prefix(list(starmap(_index_part, parameters.items())))
            yield self._declared(parameters), narrowed(f"_rows.Index({table.indexes.index(index)})", parts)

    def _declared(self, parameters: Mapping[str, Shape]) -> str:
        return ", ".join(f"{self.type(shape)} {name}" for name, shape in parameters.items())

    def constant(self, shape: Shape, constant: ConstantCode) -> str:
        """Its declaration. An enum is named in full, as a constant may have its name."""
        type_ = replace(self, hidden=self.reader.identifiers.values()).type(shape)
        if shape.name:
            value = f"{type_}.{constant.key}"
        else:
            value = json_literal(constant.key) if isinstance(constant.key, str) else str(constant.key)
        hides = "new " * (constant.identifier in _INHERITED - {"Finalize"})
        return f"public {hides}const {type_} {constant.identifier} = {value};"

    def read_key(self, table: TableCode) -> str:
        return _tuple([self.read(part, f"key[{at}]") for at, part in enumerate(table.key)])

    def key_sizes(self) -> list[int]:
        """Each number of parts above one needs a table class with that many arguments."""
        return sorted({len(table.key) for table in self.reader.tables} - {1})

    def flags_type(self, flags: EnumCode) -> str:
        members = filter(None, (*flags.members, flags.unrecognized))
        return "int" if all(each.value < 1 << 31 for each in members) else "ulong"

    def expected(self, shape: Shape) -> str:
        """The expression that describes a shape to the runtime."""
        arguments = ["Kind." + shape.kind.name.title().replace("Uint", "UInt")]
        if shape.name:
            arguments.append(json_literal(shape.name))
        if shape.optional:
            arguments.append("optional: true")
        if shape.target:
            arguments.append(f"target: {json_literal(shape.target)}")
        if shape.parts:
            arguments.append(f"parts: new Shape[] {{ {', '.join(map(self.expected, shape.parts))} }}")
        return f"new Shape({', '.join(arguments)})" if arguments[1:] else arguments[0]


def narrowed(range_: str, parts: Iterable[str]) -> str:
    return range_ + "".join(f".With({part})" for part in parts)


def _index_part(name: str, shape: Shape) -> str:
    """Without nullable annotations, the compiler lets a null through."""
    if shape.kind in (ValueKind.STR, ValueKind.DATE):
        return f'{name} ?? throw new global::System.ArgumentNullException("{name.lstrip("@")}")'
    return _key_part(name, shape)


def _key_part(name: str, shape: Shape) -> str:
    """An enum is looked up by its name, and a bool as a number."""
    return name + {ValueKind.ENUM: ".NameInPack()", ValueKind.BOOL: " ? 1 : 0"}.get(shape.kind, "")


def _parameter(identifier: str) -> str:
    name = identifier[0].lower() + identifier[1:]
    return "@" * (name in _KEYWORDS.split()) + name


def _tuple(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _generate(reader: ReaderCode, namespace: str | None) -> dict[str, str]:
    namespace = checked_namespace(_DEFAULT_NAMESPACE if namespace is None else namespace)
    runtime = [
        source(__name__, f"runtime/{name}.cs").replace(_DEFAULT_NAMESPACE, namespace, 1) for name in _RUNTIME
    ]
    filters: dict[str, Callable[..., Any]] = {
        "literal": json_literal,
        "summary": summary,
        "narrowed": narrowed,
    }
    values = {"reader": reader, "namespace": namespace, "runtime": runtime, "cs": Spelling(reader, namespace)}
    return {
        name: render(__name__, f"{name}.jinja", filters, **values)
        for name in ("Tables.cs", "Tables.Runtime.cs")
    }


LANGUAGE = Language(NAMING, _generate)
