"""What an export sees of each table: its `group`, `keep` and `drop`, as one mask for each place in a row.

`Mask.child` alone decides whether a part ships. The shipped rows and the shipped types both follow from it,
so a pack or generated code names nothing that its rows lack.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import Any

from fsmr.config.model import Export, is_in_group
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath
from fsmr.core.keys import Key
from fsmr.core.wording import dotted, show
from fsmr.export.pack.from_types import untyped_table
from fsmr.types.model import (
    ABSENT,
    Declaration,
    Field,
    MapOf,
    Named,
    Nullable,
    RefTo,
    Scalar,
    Struct,
    TableType,
    TextIn,
    Type,
    TypeSystem,
    Union,
    element_of,
    parts_of,
    required,
    with_element,
)

Paths = tuple[FieldPath, ...]
_WIDE = (Scalar.INT64, Scalar.UINT64)


class Projection:
    def __init__(self, system: TypeSystem, export: Export, wide_as_text: bool = False) -> None:
        """`wide_as_text` is for JSON, whose readers would round a 64-bit int."""
        self.system, self.export, self.wide_as_text = system, export, wide_as_text
        self._masks = cache(lambda type, keep, drop: Mask(self, type, keep, drop))
        fields = _fields_in(list(system.declarations.values()))
        self._hides_fields = any(map(self.hides, fields))

    def mask(self, type: Type, keep: Paths | None = None, drop: Paths = ()) -> "Mask":
        return self._masks(required(type), keep, drop)

    def of_rows(self, table: str) -> "Mask":
        keep, drop = self.export.keep.get(table), self.export.drop.get(table, ())
        kept = None if keep is None else tuple(map(FieldPath.parse, keep))
        return self.mask(self._value_of(table), kept, tuple(map(FieldPath.parse, drop)))

    def of_keys(self, table: str) -> Callable[[Key], Any] | None:
        """None if they ship as they are."""
        masks = list(map(self.mask, typed.key if (typed := self.system.tables.get(table)) else ()))
        if all(mask.is_whole for mask in masks):
            return None
        return masks[0].apply if len(masks) == 1 else lambda key: list(map(Mask.apply, masks, key))  # type: ignore[arg-type]

    def hides(self, field: Field) -> bool:
        return not is_in_group(self.export.group, field.groups)

    def hidden_fields(self, table: str) -> list[Field]:
        """Those of other groups, at any depth."""
        return list(filter(self.hides, _fields_in(self.system.reachable([self._value_of(table)]))))

    def hides_path(self, table: str, path: str) -> bool:
        """Whether it may pass a field of another group, with more or fewer brackets as `index` allows."""
        passed = self.system.follow(self._value_of(table), FieldPath.parse(path), any_shape=True)
        return any(child.field and self.hides(child.field) for child, _ in passed)

    def ships(self, table: str, path: str) -> bool:
        """Whether a field ships, by all of `group`, `keep` and `drop`."""
        mask: Mask | None = self.of_rows(table)
        for name in FieldPath.parse(path):
            mask = mask and mask.child(name)
        return mask is not None and not self.hides_path(table, path)

    def changes(self, type: Type) -> bool:
        """Whether values of this type may differ as they ship, without `keep` or `drop`."""
        if not (self._hides_fields or self.wide_as_text):
            return False
        fields = _fields_in(self.system.reachable([type]))
        parts = [part for each in (type, *(field.type for field in fields)) for part in parts_of(each)]
        parts += [key for part in parts if isinstance(part, RefTo) for key in self.system.key_of(part)]
        return any(map(self.hides, fields)) or (self.wide_as_text and any(part in _WIDE for part in parts))

    def _value_of(self, table: str) -> Type:
        return typed.value if (typed := self.system.tables.get(table)) else Scalar.ANY


class Mask:
    """What ships of the value at one place: what `keep` names (None is all), less what `drop` names."""

    def __init__(self, projection: Projection, type: Type, keep: Paths | None, drop: Paths) -> None:
        self._projection, self._system, self.type = projection, projection.system, type
        self.union = declared if isinstance(declared := self._system.declared(type), Union) else None
        if self.union and keep is not None:  # without its tag, a variant could not be read
            keep = (*keep, FieldPath([self.union.tag]))
        self.keep, self.drop = keep, drop
        self.child = lru_cache(maxsize=1024, typed=True)(self._child)
        self.variant = cache(lambda struct: projection.mask(Named(struct), keep, drop))

    @cached_property
    def is_whole(self) -> bool:
        return self.keep is None and not self.drop and not self._projection.changes(self.type)

    def _child(self, name: Any) -> "Mask | None":
        """None if that field, entry or item does not ship."""
        keep, drop = None if self.keep is None else _after(self.keep, name), _after(self.drop, name)
        declared = self._system.child(self.type, name)
        if (
            keep == ()
            or () in drop
            or (declared and declared.field and self._projection.hides(declared.field))
        ):
            return None
        type = declared.type if declared else Scalar.ANY
        if isinstance(self.type, RefTo) and isinstance(name, int):
            type = dict(enumerate(self._system.key_of(self.type))).get(name, type)
        if keep is None or () in keep:
            return self._projection.mask(type, None, drop)
        has_parts = (
            required(type) is Scalar.ANY or element_of(type) or self._system.structs_of(required(type))
        )
        return self._projection.mask(type, keep, drop) if has_parts else None

    def of_items(self, element: Type) -> "Mask":
        """What ships of each item that ships at all. A path that picks out whole items has no say in that."""
        keep, drop = _after(self.keep or (), "*"), tuple(filter(None, _after(self.drop, "*")))
        return self._projection.mask(element, keep if keep and () not in keep else None, drop)

    def fields(self) -> Iterator[tuple[Struct, Field, "Mask | None"]]:
        """Each field that a value may have, at any depth, with its mask. Nothing below what does not ship."""
        masks = [self]
        for mask in masks:
            element, structs = element_of(mask.type), self._system.structs_of(mask.type)
            inner = [mask.of_items(element)] if element else []
            for struct in structs:
                for field in struct.fields:
                    child = (mask.variant(struct.name) if mask.union else mask).child(field.name)
                    inner += [child] if child else []
                    yield struct, field, child
            masks += [each for each in dict.fromkeys(inner) if each not in masks]

    @property
    def loses_items(self) -> bool:
        """Whether more is left out than fields of structs."""
        if (self.keep is None and not self.drop) or self._system.structs_of(self.type):
            return False
        element = element_of(self.type)
        picks = any(path[0] != "*" for path in (*(self.keep or ()), *self.drop)) or ("*",) in self.drop
        return picks or not element or self.of_items(element).loses_items

    def apply(self, value: Any) -> Any:
        """The value as it ships."""
        if value is None or self.is_whole:
            return value
        if type(value) is dict:
            mask = self.variant(self.union.variants[value[self.union.tag]]) if self.union else self
            return dict(mask._shipped(iter(value.items())))
        if type(value) is list:
            return [item for _, item in self._shipped(enumerate(value))]
        if self.keep is not None:
            return None
        is_wide = self._projection.wide_as_text and self._system.stored(self.type) in _WIDE
        return str(value) if is_wide else value

    def _shipped(self, parts: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        for name, item in parts:
            if (mask := self.child(name)) is None:
                continue
            if mask.is_whole:
                yield name, item
            # A number in place of a mapping is not what `keep` names.
            elif mask.keep is None or item is None or type(item) in (dict, list):
                yield name, mask.apply(item)


class ShippedTypes:
    """Packs and generated code get only these."""

    def __init__(self, projection: Projection) -> None:
        self._projection, self._full, self._export = projection, projection.system, projection.export
        self._declarations: dict[str, Declaration] = {}
        self._declared: set[Mask] = set()
        self.mistakes: list[Diagnostic] = []  # where the remaining fields have no one type, as a pack needs
        tables = {name: self._table(name) for name in self._export.tables}
        names = [name for name in self._full.declarations if name in self._declarations]
        self.system = TypeSystem({name: self._declarations[name] for name in names}, tables)

    def _table(self, name: str) -> TableType:
        if (table := self._full.tables.get(name)) is None:
            return untyped_table(name)
        mask = self._projection.of_rows(name)
        return replace(
            table,
            key=tuple(self._type(part, None, (name,)) for part in table.key),
            value=self._type(table.value, mask, (name,)),
            key_fields=table.key_fields if mask.keep is None and not mask.drop else (),
            groups=None,
            indexes=tuple(
                index
                for index in table.indexes
                if all(self._projection.ships(name, field) for field in index.fields)
            ),
            languages=table.languages and (tuple(self._export.languages) or table.languages),
        )

    def _type(self, type: Type, mask: Mask | None, at: tuple[str, ...]) -> Type:
        """`at` is the table and the path. No mask means no `keep` or `drop`."""
        mask = mask or self._projection.mask(type)
        match type:
            case Nullable(inner):
                return Nullable(self._type(inner, mask, at))
            case RefTo(tables) if not set(tables) <= set(self._export.tables):
                parts = self._full.key_of(type)
                return self._type(parts[0], None, at) if len(parts) == 1 else Scalar.ANY
            case TextIn(table) if table not in self._export.tables:
                return Scalar.STR
            case Named(name):
                self._declare(name, mask, at)
            case MapOf(key, value):
                type = MapOf(self._type(key, None, at), value)
        if (element := element_of(type)) is None:
            return type
        if _is_uneven(mask) and required(element) is not Scalar.ANY:
            message = f"the items of {show(dotted(at[1:]) or at[0])} would have different fields"
            self._refuse(at, message, "Use * for all of them.")
        return with_element(type, self._type(element, mask.of_items(element), (*at, "*")))

    def _declare(self, name: str, mask: Mask, at: tuple[str, ...]) -> None:
        if mask in self._declared:
            return
        self._declared.add(mask)
        declared = self._full.declarations[name]
        if isinstance(declared, Struct):
            # A default may hold a hidden field, and what ships needs none: its rows are complete.
            fields = [
                replace(field, type=self._type(field.type, inner, (*at, field.name)), **_UNSHIPPED)
                for field in declared.fields
                if (inner := mask.child(field.name))
            ]
            declared = replace(declared, fields=tuple(fields))
        elif isinstance(declared, Union):
            if not mask.child(declared.tag):
                self._refuse(
                    at, f"{show(declared.tag)} tells the variants of {name} apart", "It cannot be dropped."
                )
            for struct in declared.variants.values():
                self._declare(struct, mask.variant(struct), at)
        first = self._declarations.setdefault(name, declared)
        if [each.name for each in _fields_in([first])] != [each.name for each in _fields_in([declared])]:
            hint = (
                'Hide them wherever the type is used, as a field\'s "groups" does, or declare a second type.'
            )
            self._refuse(at, f"the type {name} would ship with different fields in different places", hint)

    def _refuse(self, at: tuple[str, ...], message: str, hint: str) -> None:
        options = [(option, table) for option in ("keep", "drop") for table in getattr(self._export, option)]
        option = next((each for each in options if each[1] == at[0]), options[0])
        if (mistake := Diagnostic(message, hint=hint, field=option)) not in self.mistakes:
            self.mistakes.append(mistake)


_UNSHIPPED: dict[str, Any] = {"default": ABSENT, "aliases": (), "groups": None, "compute": None}


def covers(path: FieldPath, place: tuple[Any, ...]) -> bool:
    """Whether a path names this place, or one that holds it."""
    paths: Paths = (path,)
    return any(() in (paths := _after(paths, name)) for name in place)


def _after(paths: Paths, name: object) -> Paths:
    return tuple(rest for path in paths for rest in path.after(name))


def _is_uneven(mask: Mask) -> bool:
    """A path that picks out whole items changes no type. One that goes on into a single item would."""
    picking = [path for path in (*(mask.keep or ()), *mask.drop) if path[0] != "*"]
    return any(len(path) > 1 for path in picking) or len({path[0] == "*" for path in mask.keep or ()}) > 1


def _fields_in(declarations: list[Declaration]) -> list[Field]:
    return [field for each in declarations if isinstance(each, Struct) for field in each.fields]
