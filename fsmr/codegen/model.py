"""A project's types as templates see them. Each has a `name` in the pack and an `identifier` in the code."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count

from fsmr.codegen.names import NameRule, NameScope, Naming, pascal
from fsmr.export.pack.from_types import index_shape, schema_of, shape_of
from fsmr.export.pack.schema import Shape, TableShape, ValueKind
from fsmr.types.model import (
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    RefTo,
    Struct,
    TableIndex,
    TableType,
    TextIn,
    Type,
    TypeSystem,
    Union,
    required,
)

UNRECOGNIZED = "unrecognized"  # not "unknown", which many games' own enums have
_SIGNED = (ValueKind.INT32, ValueKind.INT, ValueKind.INT64)


@dataclass(frozen=True)
class ParameterCode:
    name: str  # the path of its field
    identifier: str  # spelt as a field is
    shape: Shape  # of one value, which is never optional


@dataclass(frozen=True)
class IndexCode:
    """A method such as `by_type`, which takes its first parameter and any number of the next."""

    name: str
    identifier: str
    spelling: str  # what a pack has it under
    parameters: tuple[ParameterCode, ...]
    key: tuple[Shape, ...]  # of its entries, in which a bool is an `int32`

    @staticmethod
    def prefix(arguments: Sequence[str]) -> list[str]:
        """How the keys of the wanted entries start, from the code for some first arguments."""
        return [part for argument in arguments for part in ("1", argument)][1:]


@dataclass(frozen=True)
class ConstantCode:
    name: str
    identifier: str
    key: int | str  # of an enum, the identifier of its member


@dataclass(frozen=True)
class ConstantsCode:
    """A type such as `MovesKey`, which holds names for a table's keys."""

    identifier: str
    shape: Shape  # of each: an int, text, a date or an enum
    members: tuple[ConstantCode, ...]  # in key order


@dataclass(frozen=True)
class TableCode:
    name: str
    identifier: str
    key: tuple[Shape, ...]  # one `any` if the keys have no type
    value: Shape
    single: bool
    languages: tuple[str, ...]  # a table that has any has `translate`
    indexes: tuple[IndexCode, ...] = ()
    type_identifier: str | None = None  # such as `MovesTable`, for one that has indexes
    constants: ConstantsCode | None = None

    @property
    def has_open_key(self) -> bool:
        return self.key[0].kind is ValueKind.ANY


@dataclass(frozen=True)
class LinkCode:
    """An accessor beside a field's own, such as `faction_ref` or `name_text`.

    It gives what the field gives, with each key replaced by its row: through lists and the values of maps,
    down to the shape that has a `target`. A `ref<a|b>` has one for each table.
    """

    identifier: str
    table: TableCode
    is_text: bool  # the key lacks its first part, which is the current language
    may_miss: bool  # a key with no row gives None; otherwise that is an error

    def row_shape(self, reference: Shape) -> Shape:
        """What following one reference gives."""
        value = self.table.value
        return value._replace(optional=value.optional or reference.optional or self.may_miss)


@dataclass(frozen=True)
class FieldCode:
    name: str
    identifier: str
    shape: Shape
    doc: str | None
    links: tuple[LinkCode, ...]

    @property
    def identifiers(self) -> list[str]:
        return [self.identifier, *(link.identifier for link in self.links)]


@dataclass(frozen=True)
class StructCode:
    name: str
    identifier: str
    doc: str | None
    fields: tuple[FieldCode, ...]


@dataclass(frozen=True)
class MemberCode:
    name: str
    identifier: str
    value: int
    doc: str | None


@dataclass(frozen=True)
class EnumCode:
    """An enum, or flags."""

    name: str
    identifier: str
    doc: str | None
    members: tuple[MemberCode, ...]  # as declared
    unrecognized: MemberCode | None  # stands for a newer pack's names. Flags that use all 64 bits have none


@dataclass(frozen=True)
class VariantCode:
    name: str
    identifier: str
    struct: StructCode  # other variants, unions and fields may use it too


@dataclass(frozen=True)
class UnionCode:
    name: str
    identifier: str
    doc: str | None
    tag: str
    variants: tuple[VariantCode, ...]
    unrecognized: str  # the identifier of the variant that stands for a newer pack's


@dataclass(frozen=True)
class TagCode:
    identifier: str
    unrecognized: str  # its value for a newer pack's variant


@dataclass(frozen=True)
class ReaderCode:
    """All of one reader. Each list is sorted by name."""

    enums: tuple[EnumCode, ...]
    flags: tuple[EnumCode, ...]
    structs: tuple[StructCode, ...]
    unions: tuple[UnionCode, ...]
    tables: tuple[TableCode, ...]
    identifiers: Mapping[str, str]  # of the declared types, by name
    scope: NameScope  # of the types. A language that adds its own claims them here, and then checks it


def describe(system: TypeSystem, naming: Naming) -> ReaderCode:
    """Raises BadName. Types that no table uses are left out, as they are from the pack."""
    namer = _Namer(system, naming)
    declared = [system.declarations[name] for name in namer.types]
    structs = {each.name: namer.struct(each) for each in declared if isinstance(each, Struct)}
    reader = ReaderCode(
        enums=tuple(namer.enum(each) for each in declared if isinstance(each, Enumeration)),
        flags=tuple(namer.enum(each) for each in declared if isinstance(each, Flags)),
        structs=tuple(structs.values()),
        unions=tuple(namer.union(each, structs) for each in declared if isinstance(each, Union)),
        tables=tuple(namer.tables.values()),
        identifiers=namer.types,
        scope=namer.scope,
    )
    namer.scope.check()
    return reader


def name_tags(reader: ReaderCode, naming: Naming) -> dict[str, TagCode]:
    """For a language in which a union's tag stands among its variants' fields. Raises BadName."""
    tags = {}
    for union in reader.unions:
        identifier = naming.fields.apply(union.tag)
        for struct in {variant.struct.name: variant.struct for variant in union.variants}.values():
            scope = reader.scope.inner()
            scope.claim(identifier, f"the tag {_quoted(union.tag)} of {union.name}")
            for field in struct.fields:
                for each in field.identifiers:
                    scope.claim(each, f"field {_quoted(field.name)} of {struct.name}")
        unrecognized = UNRECOGNIZED
        while any(variant.name == unrecognized for variant in union.variants):
            unrecognized += "_"
        tags[union.name] = TagCode(identifier, unrecognized)
    reader.scope.check()
    return tags


class _Namer:
    def __init__(self, system: TypeSystem, naming: Naming) -> None:
        self._system, self._naming = system, naming
        self.scope = NameScope(naming.language)
        schema = schema_of(system)
        self.types = {
            name: self.scope.claim(naming.types.apply(name), f"type {_quoted(name)}")
            for name in schema.reached(schema.tables)
        }
        scope = self.scope.inner()
        self.tables = {
            name: self._table(system.tables[name], shape, scope)
            for name, shape in sorted(schema.tables.items())
        }

    def _table(self, table: TableType, shape: TableShape, scope: NameScope) -> TableCode:
        owner, methods = f"table {_quoted(table.name)}", self.scope.inner()
        return TableCode(
            table.name,
            scope.claim(self._naming.tables.apply(table.name), owner),
            *(shape.key, shape.value, shape.single, shape.languages),
            indexes=tuple(self._index(index, owner, methods) for index in table.indexes),
            type_identifier=self._type_for(table, "Table", "indexes") if table.indexes else None,
            constants=self._constants(table, shape.key[-1]),
        )

    def _type_for(self, table: TableType, suffix: str, purpose: str) -> str:
        identifier = self._naming.types.apply(pascal(table.name) + suffix)
        return self.scope.claim(identifier, f"the type for the {purpose} of table {_quoted(table.name)}")

    def _index(self, index: TableIndex, table: str, methods: NameScope) -> IndexCode:
        owner, rule, scope = f"index {_quoted(index.name)} of {table}", self._naming.fields, methods.inner()
        parameters = tuple(
            ParameterCode(
                path,
                scope.claim(rule.apply(path) or rule.apply("item"), f"{_quoted(path)} in {owner}"),
                shape_of(type_, self._system),
            )
            for path, type_ in zip(index.fields, index.types, strict=True)
        )
        shape, identifier = index_shape(index, self._system), rule.apply(f"by {index.name}")
        return IndexCode(index.name, methods.claim(identifier, owner), shape.spelling, parameters, shape.key)

    def _constants(self, table: TableType, key: Shape) -> ConstantsCode | None:
        if table.constants is None:
            return None
        identifier, scope, members = self._type_for(table, "Key", "constants"), self.scope.inner(), []
        for name, value in table.constants.items():
            own = self._naming.members.apply(name)
            own = _other_than(identifier, own) if self._naming.escapes_owner else own
            scope.claim(own, f"the constant {_quoted(name)} of table {_quoted(table.name)}")
            members.append(ConstantCode(name, own, self._member(value) if key.name else value))
        return ConstantsCode(identifier, key._replace(target=""), tuple(members))

    def _member(self, name: str) -> str:
        rule = self._naming.members
        return _other_than(rule.apply(UNRECOGNIZED), rule.apply(name))

    def struct(self, struct: Struct) -> StructCode:
        scope = self.scope.inner()
        fields = tuple(self._field(each, struct.name, scope) for each in struct.fields)
        return StructCode(struct.name, self.types[struct.name], struct.doc, fields)

    def enum(self, enum: Enumeration | Flags) -> EnumCode:
        scope, rule = self.scope.inner(), self._naming.members
        spare = rule.apply(UNRECOGNIZED)
        members = []
        for each in enum.members:
            identifier = scope.claim(self._member(each.name), f"{_quoted(each.name)} of {enum.name}")
            members.append(MemberCode(each.name, identifier, each.value, each.doc))
        value = _unused_value(enum)
        doc = "A name that was added after this code was generated."
        unrecognized = None if value is None else MemberCode("", spare, value, doc)
        return EnumCode(enum.name, self.types[enum.name], enum.doc, tuple(members), unrecognized)

    def union(self, union: Union, structs: dict[str, StructCode]) -> UnionCode:
        scope, rule = self.scope.inner(), self._naming.variants
        spare = self._inside(union.name, rule, UNRECOGNIZED)
        variants = []
        for name, struct in union.variants.items():
            identifier = _other_than(spare, self._inside(union.name, rule, name))
            scope.claim(identifier, f"variant {_quoted(name)} of {union.name}")
            variants.append(VariantCode(name, identifier, structs[struct]))
        return UnionCode(union.name, self.types[union.name], union.doc, union.tag, tuple(variants), spare)

    def _field(self, field: Field, struct: str, scope: NameScope) -> FieldCode:
        owner, rule = f"field {_quoted(field.name)} of {struct}", self._naming.fields
        identifier = scope.claim(self._inside(struct, rule, field.name), owner)
        links = []
        leaf = _leaf(field.type)
        for suffix, table in self._links(leaf):
            name = self._inside(struct, rule, f"{field.name} {suffix}")
            scope.claim(name, f"the accessor that follows {owner}")
            may_miss = field.is_warning or (isinstance(leaf, RefTo) and len(leaf.tables) > 1)
            links.append(LinkCode(name, table, isinstance(leaf, TextIn), may_miss))
        return FieldCode(field.name, identifier, shape_of(field.type, self._system), field.doc, tuple(links))

    def _links(self, leaf: Type) -> Iterator[tuple[str, TableCode]]:
        if isinstance(leaf, TextIn):
            yield "text", self.tables[leaf.table]
        elif isinstance(leaf, RefTo):
            shape = shape_of(leaf, self._system)
            for name in leaf.tables:
                if _can_look_up(shape, self.tables[name]):
                    yield "ref" if len(leaf.tables) == 1 else f"{name} ref", self.tables[name]

    def _inside(self, owner: str, rule: NameRule, name: str) -> str:
        identifier = rule.apply(name)
        return _other_than(self.types[owner], identifier) if self._naming.escapes_owner else identifier


def _leaf(type_: Type) -> Type:
    match required(type_):
        case ListOf(inner) | MapOf(_, inner):
            return _leaf(inner)
        case other:
            return other


def _can_look_up(reference: Shape, table: TableCode) -> bool:
    """False for a table of a `ref<a|b>` whose key has another type than the reference."""
    parts = reference.parts or (reference,)
    return len(parts) == len(table.key) and all(
        (part.kind, part.name) == (key.kind, key.name) or (part.kind in _SIGNED and key.kind in _SIGNED)
        for part, key in zip(parts, table.key, strict=True)
    )


def _unused_value(enum: Enumeration | Flags) -> int | None:
    used = {each.value for each in enum.members}
    if isinstance(enum, Enumeration):
        return next(value for value in count(-1, -1) if value not in used)
    above = max(used, default=0).bit_length()
    return next((1 << bit for bit in chain(range(above, 64), range(above)) if 1 << bit not in used), None)


def _other_than(taken: str, identifier: str) -> str:
    return identifier + "_" if identifier == taken else identifier


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)
