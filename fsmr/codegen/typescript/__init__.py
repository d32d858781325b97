"""The TypeScript reader, `tables.ts`."""

import re
import textwrap
from collections.abc import Mapping
from functools import partial

from fsmr.codegen.language import Language, ShapeSyntax, doc_lines, json_literal, render, source
from fsmr.codegen.model import EnumCode, LinkCode, ReaderCode, TableCode, name_tags
from fsmr.codegen.names import NameRule, Naming, camel, pascal, type_case
from fsmr.export.pack.schema import Shape, ValueKind

_RUNTIME = ("file", "dynamic", "json", "types", "keys", "members", "values", "layers", "table", "tables")
_PUBLIC = "AnyValue Extension KeyPart PackError Table Tables"
_GLOBALS = (
    "Array ArrayBuffer BigInt DataView Error Int32Array Iterable IterableIterator Map Math Number Object "
    "Promise ReadonlyMap Set String Symbol TextDecoder TextEncoder Uint8Array"
)
_OF_OBJECTS = "constructor hasOwnProperty isPrototypeOf propertyIsEnumerable toLocaleString toString valueOf"
NAMING = Naming(
    "TypeScript",
    types=NameRule(type_case, f"{_PUBLIC} {_GLOBALS}".split()),
    tables=NameRule(camel, f"{_OF_OBJECTS} availableLanguages language packId".split()),
    fields=NameRule(camel, f"{_OF_OBJECTS} toJSON".split()),
    members=NameRule(pascal, ("Infinity", "NaN")),  # an enum's member may not have a number's name
    variants=NameRule(pascal),
)
_SCALARS = {
    ValueKind.BOOL: "boolean",
    **dict.fromkeys([ValueKind.INT32, ValueKind.INT, ValueKind.FLOAT32, ValueKind.FLOAT], "number"),
    **dict.fromkeys([ValueKind.INT64, ValueKind.UINT64], "bigint"),
    **dict.fromkeys([ValueKind.STR, ValueKind.DATE], "string"),
    ValueKind.BYTES: "Uint8Array",
    ValueKind.ANY: "AnyValue",
}


def _generate(reader: ReaderCode, namespace: str | None) -> dict[str, str]:
    """The module is its own namespace."""
    text = render(
        __name__,
        "tables.ts.jinja",
        {
            "literal": json_literal,
            "comment": _comment,
            "shape": _SHAPES.spell,
            "type": partial(_type, reader.identifiers),
            "constant": partial(_constant, reader.identifiers),
            "is_kept": _is_kept,
            "table_type": partial(_table_type, reader.identifiers),
        },
        reader=reader,
        Shape=Shape,
        runtime=_runtime(),
        tags=name_tags(reader, NAMING),
        wide={flags.name for flags in reader.flags if _is_wide(flags)},
    )
    return {"tables.ts": text}


def _runtime() -> str:
    """Its modules as one. Its private types gain a `$`, which no name of a project has."""
    text = "\n".join(source(__name__, f"runtime/{name}.ts") for name in _RUNTIME)
    text = re.sub(r"(?m)(^import .*\n)+\n", "", text)
    text = re.sub(rf"(?m)^export (?!\w+ ({_PUBLIC.replace(' ', '|')})\b)", "", text)
    private = re.findall(r"(?m)^(?:abstract class|class|const|interface|type) ([A-Z]\w*)", text)
    return re.sub(rf"\b({'|'.join(private)})\b", r"$\1", text).rstrip()


def _is_wide(flags: EnumCode) -> bool:
    """Whether they need bigints, since the bit operators of numbers stop at 31 bits and a sign."""
    return not flags.unrecognized or any(each.value >= 2**31 for each in (*flags.members, flags.unrecognized))


def _type(identifiers: Mapping[str, str], shape: Shape, link: LinkCode | None = None) -> str:
    spell = partial(_type, identifiers)
    if shape.kind is ValueKind.LIST:
        item = spell(shape.parts[0], link)
        text = f"readonly ({item})[]" if " " in item else f"readonly {item}[]"
    elif shape.kind is ValueKind.MAP:
        text = f"ReadonlyMap<{spell(shape.parts[0])}, {spell(shape.parts[1], link)}>"
    elif link:
        return spell(link.row_shape(shape))
    elif shape.kind is ValueKind.TUPLE:
        text = f"readonly [{', '.join(map(spell, shape.parts))}]"
    else:
        text = identifiers[shape.name] if shape.name else _SCALARS[shape.kind]
    return f"{text} | null" if shape.optional else text


def _table_type(identifiers: Mapping[str, str], table: TableCode) -> str:
    spell = partial(_type, identifiers)
    if table.single:
        return spell(table.value)
    key = "KeyPart[]" if table.has_open_key else f"[{', '.join(map(spell, table.key))}]"
    return f"Table<{key}, {spell(table.value)}>{' & $Translator' if table.languages else ''}"


def _constant(identifiers: Mapping[str, str], key: int | str, shape: Shape) -> str:
    if isinstance(key, int):
        return f"{key}n" if _SCALARS[shape.kind] == "bigint" else str(key)
    return f"{identifiers[shape.name]}.{key}" if shape.name else json_literal(key)


def _is_kept(shape: Shape, link: LinkCode | None) -> bool:
    """Whether a row keeps this value. A number is as quick to read again, and bytes can be changed."""
    if link:
        return not link.is_text and link.table.value.kind is not ValueKind.BYTES
    return _SCALARS.get(shape.kind) not in ("boolean", "number", "Uint8Array")


def _comment(doc: str, indent: int = 0) -> str:
    # Compilers and bundlers obey some words after an @, such as @ts-ignore and @internal.
    lines = [line.replace("*/", "*\\/").replace("@", "&#64;") for line in doc_lines(doc)]
    if len(lines) <= 1:
        return f"{' ' * indent}/** {''.join(lines)} */"
    return textwrap.indent(
        "\n".join(["/**", *(f" * {line}".rstrip() for line in lines), " */"]), " " * indent
    )


_SHAPES = ShapeSyntax(
    record="{{ {} }}",
    property="{}: {}",
    kind=lambda name: f"kind: $Kind.{name.capitalize()}",
    parts=lambda parts: f"[{', '.join(parts)}]",
    literal=json_literal,
)
LANGUAGE = Language(NAMING, _generate)
