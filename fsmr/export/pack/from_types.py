"""Turns a project's types into a pack's. Generated code checks a pack against the same shapes."""

from fsmr.export.pack.plurals import plural_cases
from fsmr.export.pack.schema import Definition, IndexShape, Schema, Shape, TableShape, ValueKind
from fsmr.types.model import (
    AssetIn,
    Declaration,
    Enumeration,
    Flags,
    ListOf,
    MapOf,
    Named,
    Nullable,
    RefTo,
    Scalar,
    Struct,
    TableIndex,
    TableType,
    TextIn,
    Type,
    TypeSystem,
    Union,
)

_KINDS = {
    Struct: ValueKind.STRUCT,
    Enumeration: ValueKind.ENUM,
    Flags: ValueKind.FLAGS,
    Union: ValueKind.UNION,
}


def untyped_table(name: str) -> TableType:
    return TableType(name, (Scalar.ANY,), Scalar.ANY)


def schema_of(system: TypeSystem) -> Schema:
    definitions = {name: _definition(each, system) for name, each in system.declarations.items()}
    tables = {
        name: TableShape(
            key_shapes(table, system),
            shape_of(table.value, system),
            table.single,
            table.languages,
            tuple(sorted({index_shape(index, system) for index in table.indexes})),
            tuple(plural_cases(table.languages if table.has_plurals else ())),
        )
        for name, table in system.tables.items()
    }
    return Schema(definitions, tables)


def shape_of(type_: Type, system: TypeSystem) -> Shape:
    match type_:
        case Scalar():
            return Shape(ValueKind[type_.name])
        case Nullable(inner):
            return shape_of(inner, system)._replace(optional=True)
        case ListOf(item):
            return Shape(ValueKind.LIST, parts=(shape_of(item, system),))
        case MapOf(key, value):
            return Shape(ValueKind.MAP, parts=(shape_of(key, system), shape_of(value, system)))
        case Named(name):
            return Shape(_KINDS[type(system.declarations[name])], name=name)
        case AssetIn():
            return Shape(ValueKind.STR)
        case RefTo(tables):
            parts = tuple(shape_of(part, system) for part in system.key_of(type_))
            shape = parts[0] if len(parts) == 1 else Shape(ValueKind.TUPLE, parts=parts)
            return shape._replace(target="|".join(sorted(tables)))
        case TextIn(table):
            return Shape(ValueKind.STR, target=table)


def key_shapes(table: TableType, system: TypeSystem) -> tuple[Shape, ...]:
    """A shape for each part of the key; or one `any`, which holds the whole of it, if a part's is unknown."""
    parts = (Shape(ValueKind.INT),) if table.single else tuple(shape_of(part, system) for part in table.key)
    return (Shape(ValueKind.ANY),) if any(part.kind is ValueKind.ANY for part in parts) else parts


def index_shape(index: TableIndex, system: TypeSystem) -> IndexShape:
    """It is a key like any other, so that readers need no more code for None or for a bool."""
    number = Shape(ValueKind.INT32)
    parts = [number if type_ is Scalar.BOOL else shape_of(type_, system) for type_ in index.types]
    return IndexShape(index.fields, tuple(each for part in parts for each in (number, part))[1:])


def _definition(declaration: Declaration, system: TypeSystem) -> Definition:
    match declaration:
        case Struct():
            return Definition(
                ValueKind.STRUCT, {each.name: shape_of(each.type, system) for each in declaration.fields}
            )
        case Enumeration():  # sorted, so that cells order keys as their names do
            return Definition(
                ValueKind.ENUM, dict.fromkeys(sorted(each.name for each in declaration.members))
            )
        case Flags():
            return Definition(ValueKind.FLAGS, dict.fromkeys(each.name for each in declaration.members))
        case Union():
            variants = {
                name: Shape(ValueKind.STRUCT, name=struct) for name, struct in declaration.variants.items()
            }
            return Definition(ValueKind.UNION, variants, declaration.tag)
