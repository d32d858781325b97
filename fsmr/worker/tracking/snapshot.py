"""A snapshot of all that one module's variables can reach, for asking quickly whether it has changed.

It holds the very objects that it met, and compares them by identity, so nothing is copied or hashed.
"""

import functools
import gc
import io
import operator
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count
from types import CodeType, FrameType, FunctionType, GeneratorType, ModuleType
from typing import Any

from fsmr.sources.dependencies import digest_of
from fsmr.worker.tracking.containers import Namespace, ObjectGroup, Referents, attempt

# So many items of a module are compared after every call, but of a large container only its length.
_NEAR_ITEMS, _LARGE = 1000, 64

_SCALARS = {type(None), bool, int, float, complex, str, bytes, range, CodeType, FrameType}
# Their objects are values or services. What changes inside them, such as a path's text, changes no row.
_INERT_FAMILIES = {"logging", "pathlib", "enum", "re", "os", "concurrent"}
_INERT_MODULES = {
    *("typing", "_abc", "dataclasses", "decimal", "fractions", "datetime", "uuid", "ipaddress", "zoneinfo"),
    *("threading", "importlib", "_frozen_importlib", "_frozen_importlib_external", "fsmr", "sqlite3"),
}
_CACHE = type(functools.cache(int))


class ModuleSnapshot:
    def __init__(
        self,
        module: ModuleType,
        is_watched: Callable[[str], bool],
        owners: dict[int, tuple[str, object]],
        left_out: set[str],
    ) -> None:
        """`owners` gives each object to the first module that reached it. `left_out` are variables' names."""
        self.module, self._is_watched, self._owners, self._left_out = module, is_watched, owners, left_out
        self.caches: list[Any] = []  # functions with a functools cache
        self.has_cached_properties = self.reaches_random = False
        self._near, self._far, self._room = ObjectGroup(), ObjectGroup(), _NEAR_ITEMS
        self._waiting: deque[tuple[str, Any]] = deque()
        self._add_namespace(module.__name__, vars(module), _is_special)
        met: set[int] = set()
        while self._waiting:
            name, value = self._waiting.popleft()
            if id(value) not in met and name not in left_out:
                met.add(id(value))
                self._visit(name, value)

    def changes(self, is_whole: bool) -> list[str]:
        """The names of the variables that have changed."""
        return (
            self._near.changes(is_whole) + self._far.changes(True) if is_whole else self._near.changes(False)
        )

    def _visit(self, name: str, value: Any) -> None:
        kind = type(value)
        if value is random or (kind is random.Random and value is random.random.__self__):  # type: ignore[attr-defined]
            self.reaches_random = True
        elif database := _database_of(value, kind):
            self._near.add_probe(name, lambda: database.total_changes)
        elif (
            self._is_inert(value, kind)
            or self._owners.setdefault(id(value), (self.module.__name__, value))[0] != self.module.__name__
        ):
            return
        elif kind is FunctionType:
            self._visit_function(name, value)
        elif kind is _CACHE:
            self.caches.append(value)
            self._follow(name, [value.__wrapped__])
        elif issubclass(kind, type):
            self._add_namespace(name, vars(value), _is_special)
            self._follow(
                name,
                [*value.__bases__, *(each for each in vars(value).values() if type(each) is FunctionType)],
            )
        elif kind in (tuple, frozenset):
            self._follow(name, value)
        else:
            self._visit_object(name, value, kind)

    def _is_inert(self, value: Any, kind: type) -> bool:
        if kind in (dict, list, set, tuple):
            return False
        if issubclass(kind, ModuleType) or (
            issubclass(kind, io.IOBase) and attempt(value.readable) is not True
        ):
            return True
        if issubclass(kind, type):
            return not self._is_watched(value.__module__)
        if kind in (FunctionType, _CACHE):  # a library's own, as against one that its decorator made here
            home = getattr(value, "__module__", None) or ""
            own = getattr(sys.modules.get(home), "__dict__", {}).get(getattr(value, "__name__", ""))
            return own is value and not self._is_watched(home)
        homes = [str(base.__module__) for base in kind.__mro__]
        homes = [home.partition(".")[0] for home in homes if not self._is_watched(home)]
        is_foreign = not self._is_watched(kind.__module__)
        return (is_foreign and homes[0] in _INERT_MODULES) or not _INERT_FAMILIES.isdisjoint(homes)

    def _visit_function(self, name: str, function: FunctionType) -> None:
        code = function.__code__
        if function.__globals__ is vars(functools):  # singledispatch, whose closure is a cache
            self._follow(name, getattr(function, "registry", {}).values())
            return
        defaults = zip(
            code.co_varnames[: code.co_argcount][::-1], (function.__defaults__ or ())[::-1], strict=False
        )
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        for variable, value in chain(defaults, (function.__kwdefaults__ or {}).items(), cells):
            if variable != "__classdict__":  # from Python 3.14; the class is watched as such
                self._follow(f"{name}.{variable}", [value])
        self._add_container(name, vars(function), vars(function).values())

    def _visit_object(self, name: str, value: Any, kind: type) -> None:
        if issubclass(kind, dict):
            base: Any = OrderedDict if issubclass(kind, OrderedDict) else dict
            self._add_container(name, value, base.keys(value), base.values(value))
        elif issubclass(kind, list | set | deque):
            self._add_container(name, value, value)
        elif probe := _probe_of(value, kind):
            size = getattr(attempt(lambda: memoryview(value)), "nbytes", 0) // 256
            self._group(size + 5).add_probe(name, probe)
        if kind in (dict, list, set):
            return
        self._follow(name, [kind])
        variables = attempt(lambda: object.__getattribute__(value, "__dict__"))
        if type(variables) is dict:
            cached = {
                key
                for base in kind.__mro__
                for key, each in vars(base).items()
                if type(each) is functools.cached_property
            }
            self.has_cached_properties |= bool(cached)
            self._add_namespace(name, variables, cached.__contains__)
        if not issubclass(kind, dict | list | set | deque):
            held = gc.get_referents(value)
            if type(variables) is not dict or getattr(kind, "__slots__", None):
                self._group(len(held) + 5).add_items(name, Referents(value), held)
            known = set(map(id, [variables, *variables.values()] if type(variables) is dict else []))
            self._follow(name, [each for each in held if id(each) not in known])

    def _add_namespace(
        self, name: str, variables: Mapping[str, Any], is_ignored: Callable[[str], bool]
    ) -> None:
        def is_left_out(key: str) -> bool:
            return is_ignored(key) or f"{name}.{key}" in self._left_out

        is_module = variables is vars(self.module)
        group = self._near if is_module else self._group(len(variables) + 5)
        group.namespaces.append(Namespace(name, variables, is_left_out))
        for key, value in list(variables.items()):
            if not is_ignored(key):
                self._follow(f"{name}.{key}", [value])

    def _add_container(self, name: str, container: Any, *views: Iterable[Any]) -> None:
        self._group(1).add_length(name, container)
        for view in views if len(container) else ():
            items = list(view)
            self._group(len(items)).add_items(name, view, items)
            self._follow(name, items)

    def _follow(self, name: str, values: Iterable[Any]) -> None:
        self._waiting += [(name, value) for value in values if type(value) not in _SCALARS]

    def _group(self, size: int) -> ObjectGroup:
        if size > min(self._room, _LARGE):
            return self._far
        self._room -= size
        return self._near


def _database_of(value: Any, kind: type) -> Any:
    """The SQLite connection that this is, or is a cursor of."""
    if not (sqlite := sys.modules.get("_sqlite3")):
        return None
    if issubclass(kind, sqlite.Cursor):
        return value.connection
    return value if issubclass(kind, sqlite.Connection) else None


def _probe_of(value: Any, kind: type) -> Callable[[], Any] | None:
    """For an object that keeps its position or its content in C."""
    if issubclass(kind, random.Random):
        return value.getstate  # type: ignore[no-any-return]
    if issubclass(kind, io.IOBase):
        return value.tell  # type: ignore[no-any-return]
    if kind is count:
        return lambda: repr(value)
    if kind is GeneratorType:
        return lambda: value.gi_frame.f_lasti
    if hasattr(kind, "__length_hint__"):
        return lambda: operator.length_hint(value)
    if hasattr(kind, "hexdigest"):
        return value.digest  # type: ignore[no-any-return]
    if type(attempt(lambda: memoryview(value))) is memoryview:
        return lambda: digest_of(memoryview(value).tobytes())
    return None


def _is_special(name: str) -> bool:
    return isinstance(name, str) and len(name) > 2 and name[0] == name[-1] == "_"
