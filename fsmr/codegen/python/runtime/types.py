"""What the generated part declares its types with."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from fsmr.export.pack.reader import Read, Shape, ValueKind

_T = TypeVar("_T")


class _Layout(NamedTuple):
    """How one file's records of a struct are read."""

    records: int
    readers: dict[str, Read]  # by attribute


class _View:
    """It cannot change, so it is its own copy."""

    __slots__ = ()

    def __copy__(self: _T) -> _T:
        return self

    def __deepcopy__(self: _T, memo: object) -> _T:
        return self


class _Row(_View):
    """A view of a record. Each field is decoded when it is first used."""

    __slots__ = ("__dict__", "_index", "_layout")
    _index: int
    _layout: _Layout

    def __init__(self, layout: _Layout, index: int) -> None:
        object.__setattr__(self, "_layout", layout)
        object.__setattr__(self, "_index", index)

    def __setattr__(self, name: str, value: NoReturn) -> None:
        raise AttributeError("rows are read-only")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Row) and self._layout is other._layout and self._index == other._index

    def __hash__(self) -> int:
        return hash((id(self._layout), self._index))

    def __repr__(self) -> str:
        return _shown(self, depth=6)


def _shown(value: object, depth: int) -> str:
    if isinstance(value, _Row | list | dict) and value and not depth:
        return "..."
    if isinstance(value, list):
        return f"[{', '.join(_shown(item, depth - 1) for item in value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_shown(item, depth - 1)}" for key, item in value.items()) + "}"
    if not isinstance(value, _Row):
        return repr(value)
    names = (name for name in value._layout.readers if isinstance(getattr(type(value), name), _Field))
    fields = (f"{name}={_shown(getattr(value, name), depth - 1)}" for name in names)
    return f"{type(value).__name__}({', '.join(fields)})"


def _refuse_change(*_: object, **__: object) -> NoReturn:
    raise TypeError("rows are read-only; change a copy")


class _List(list[Any]):
    """All who look a row up share its lists and maps. A copy of one is plain."""

    __slots__ = ()
    append = extend = insert = pop = remove = clear = sort = reverse = _refuse_change
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change

    def __reduce__(self) -> Any:
        return list, (list(self),)


class _Dict(dict[Any, Any]):
    __slots__ = ()
    pop = popitem = clear = update = setdefault = __setitem__ = __delitem__ = __ior__ = _refuse_change

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def _can_be_shared(shape: Shape) -> bool:
    """Values of the type `any` are plain, so each who asks gets its own."""
    return shape.kind != ValueKind.ANY and all(map(_can_be_shared, shape.parts))


class _Field(Generic[_T]):
    def __init__(self, name: str, shape: Shape) -> None:
        self.name, self.shape, self._is_kept = name, shape, _can_be_shared(shape)

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, row: _Row | None, owner: type) -> _T:
        if row is None:
            return self  # type: ignore[return-value]
        value: _T = row._layout.readers[self._attribute](row._index)
        if self._is_kept:
            row.__dict__[self._attribute] = value
        return value


class _Link(Generic[_T]):
    """Gives the rows that a field's keys name. It keeps none, since the language can change."""

    def __init__(self, field: str, table: str, *, is_text: bool = False, may_miss: bool = False) -> None:
        self.field, self.table, self.is_text, self.may_miss = field, table, is_text, may_miss

    def __set_name__(self, owner: type, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, row: _Row | None, owner: type) -> _T:
        if row is None:
            return self  # type: ignore[return-value]
        value: _T = row._layout.readers[self._attribute](row._index)
        return value


class Unrecognized:
    """A variant of a union that was added after this code was generated."""


class _Types(NamedTuple):
    """The declared types, by their names in the pack. The key None has what stands for unknown names."""

    members: Mapping[str, Mapping[str | None, Any]]
    structs: Mapping[str, type[_Row]]
    variants: Mapping[str, Mapping[str | None, Any]]
    flags: Mapping[str, Callable[[int], Any]]
