"""Learns what plugin code depends on: modules at any depth, installed packages, and files that it opens.

Dependencies belong to modules, not to the job that happened to be running. A helper that reads a
file once and remembers it serves every job that imports it, so all of them must depend on the file.
"""

import builtins
import importlib
import importlib.util
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, FrameType
from typing import Any

from fsmr.config.model import Config
from fsmr.paths import is_inside
from fsmr.sources.probes import CONTENT, EXISTS, LISTING, PACKAGE, Seen, agree, digest_of, look_again, measure

_EVERYONE = ""  # the node for what a thread opens with no plugin on its stack
_STANDARD = os.path.dirname(os.__file__)
_RESERVED = sys.stdlib_module_names | {"yaml"}
_ALIAS = "project_"
_AUDITED = {"open": CONTENT, "sqlite3.connect": CONTENT, "os.listdir": LISTING, "os.scandir": LISTING}


def is_library(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path or is_inside(path, _STANDARD)


def _is_engine(module: str) -> bool:
    return module == "__main__" or (
        module.partition(".")[0] == "fsmr" and not module.startswith("fsmr.plugins")
    )


class CodeTracker:
    """While it is entered, plugins are importable, and imports and opened files are recorded."""

    def __init__(self, config: Config, owns_process: bool) -> None:
        self._config, self._owns_process = config, owns_process
        self._imports: dict[str, set[str]] = defaultdict(set)
        self._probes: dict[str, dict[str, bytes]] = defaultdict(dict)
        self._project: set[str] = set()  # modules loaded here from source
        self._examined: set[object] = set()
        self._seen: dict[str, Seen] = {}
        self._written: set[str] = set()
        self._lock = threading.RLock()
        self._undo = ExitStack()

    def __enter__(self) -> "CodeTracker":
        self._undo.callback(self._restore_modules, self._evict_project_modules())
        self._own_path = sys.path
        self._patch(sys, "meta_path", [*sys.meta_path[:2], self, *sys.meta_path[2:]])
        self._patch(sys, "path", [*self._config.plugin_path, *sys.path])
        self._real_import, self._real_import_module = builtins.__import__, importlib.import_module
        self._real_get_code = SourceFileLoader.get_code
        self._patch(builtins, "__import__", self._import)
        self._patch(importlib, "import_module", self._import_module)
        self._patch(SourceFileLoader, "get_code", lambda loader, name: self._get_code(loader, name))
        for folder in [folder for folder in sys.path_importer_cache if not is_library(folder)]:
            del sys.path_importer_cache[folder]
        _listeners().append(self._audit)
        self._undo.callback(_listeners().remove, self._audit)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Keeps a project's csv.py from standing in for Python's, which fsmr may import at any time."""
        if name in _RESERVED:
            return PathFinder.find_spec(name, self._own_path)
        if name.startswith(_ALIAS) and "." not in name:
            spec = PathFinder.find_spec(name.removeprefix(_ALIAS), self._config.plugin_path)
            return importlib.util.spec_from_file_location(name, spec.origin) if spec and spec.origin else None
        return None

    def load(self, job: str, module: str) -> Any:
        """Import a plugin's module for a job. One that has the name of a reserved module gets another."""
        if (top := module.partition(".")[0]) in _RESERVED:
            self._note_candidates(_job_node(job), top)
            module = _ALIAS + module if self.find_spec(_ALIAS + top) else module
        try:
            return self._real_import_module(module)
        finally:
            self._record_import(_job_node(job), module, ())

    def add(self, job: str, probe: str, digest: bytes | None = None) -> None:
        """Make a job depend on something more."""
        with self._lock:
            agree(self._probes[_job_node(job)], {probe: digest or measure(probe)})

    def share(self, job: str, other: str) -> None:
        """Make a job depend on all that another does."""
        with self._lock:
            self._imports[_job_node(job)].add(_job_node(other))

    def probes_of(self, job: str) -> dict[str, bytes]:
        with self._lock:
            probes: dict[str, bytes] = {}
            waiting = [_job_node(job), _EVERYONE]
            reached = set(waiting)
            while waiting:
                node = waiting.pop()
                self._examine_library(node)
                agree(probes, self._probes[node])
                waiting += self._imports[node] - reached
                reached |= self._imports[node]
            return probes

    def _patch(self, owner: object, name: str, value: object) -> None:
        self._undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def _evict_project_modules(self) -> dict[str, Any]:
        # In a caller's process, a plugin may be imported already, from an older version of its file.
        paths = {
            name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.items()
        }
        mine = [name for name, path in paths.items() if path and not is_library(path) and self._node(name)]
        return {name: sys.modules.pop(name) for name in mine}

    def _restore_modules(self, evicted: dict[str, Any]) -> None:
        for name in self._project:
            sys.modules.pop(name, None)
        sys.modules.update(evicted)

    def _get_code(self, loader: SourceFileLoader, name: str) -> CodeType | None:
        if is_library(loader.path) or name.partition(".")[0] == "fsmr":
            return self._real_get_code(loader, name)
        # Never a .pyc: Python trusts one after an edit of the same size within the same second.
        source = loader.get_data(loader.path)
        with self._lock:
            self._project.add(name)
            agree(self._probes[name], {CONTENT + os.path.abspath(loader.path): digest_of(source)})
            for importer in self._plugin_nodes(sys._getframe(2))[:1]:
                self._imports[importer].add(name)
        return compile(source, loader.path, "exec", dont_inherit=True)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            return self._real_import(name, globals, locals, fromlist, level)
        finally:
            caller = globals or sys._getframe(1).f_globals
            self._record_statement(
                caller, "." * level + name, caller.get("__package__"), tuple(fromlist or ())
            )

    def _import_module(self, name: str, package: str | None = None) -> Any:
        try:
            return self._real_import_module(name, package)
        finally:
            self._record_statement(sys._getframe(1).f_globals, name, package, ())

    def _record_statement(
        self, caller: dict[str, Any], name: str, package: str | None, names: Sequence[str]
    ) -> None:
        statement = (caller.get("__name__", ""), name, package, names)
        if statement not in self._examined and (importer := self._node(statement[0])):
            try:
                self._record_import(importer, importlib.util.resolve_name(name, package), names)
            except ImportError:
                return  # the import itself has raised the same
        self._examined.add(statement)

    def _record_import(self, importer: str, name: str, names: Iterable[str]) -> None:
        parts = name.split(".")
        modules = [".".join(parts[: count + 1]) for count in range(len(parts))]
        if "*" in names:
            names = getattr(sys.modules.get(name), "__all__", ())
        with self._lock:
            for module in [*modules, *(f"{name}.{each}" for each in names)]:
                if node := self._node(module):
                    self._imports[importer].add(node)
                if importer in self._project or importer.startswith(":"):
                    self._note_candidates(importer, module)

    def _note_candidates(self, importer: str, module: str) -> None:
        """A file that appears in one of these places changes what the import means."""
        parent, _, name = module.rpartition(".")
        folders = getattr(sys.modules.get(parent), "__path__", ()) if parent else self._config.plugin_path
        for folder in [folder for folder in folders if not is_library(folder)]:
            base = os.path.join(folder, name)
            probes = [f"{CONTENT}{base}.py", CONTENT + os.path.join(base, "__init__.py")]
            if not getattr(sys.modules.get(module), "__file__", None):
                probes.append(EXISTS + base)
            for probe in probes:
                if probe not in self._probes[importer]:
                    self._probes[importer][probe] = measure(probe)

    def _node(self, module: str) -> str | None:
        """The name that a module's dependencies are kept under; None for Python's own and fsmr's."""
        top = module.partition(".")[0]
        if module in self._project:
            return module
        return None if top in sys.stdlib_module_names or top in ("fsmr", "__main__", "") else module

    def _examine_library(self, node: str) -> None:
        if node in self._project or node in self._examined or node.startswith(":") or not node:
            return
        self._examined.add(node)
        path = getattr(sys.modules.get(node), "__file__", None)
        top = node.partition(".")[0]
        if path or (node == top and node not in sys.modules):
            # Also for a failed import: installing the package later changes the plugin's behaviour.
            packages = _packages().get(top, [] if path else [top])
            probes = [PACKAGE + package for package in packages] or [f"{CONTENT}{path}"]
            self._probes[node].update({probe: measure(probe) for probe in probes})

    def _plugin_nodes(self, frame: FrameType | None) -> list[str]:
        """The plugin modules on a stack, innermost first, as far as the first frame of fsmr's."""
        nodes: list[str] = []
        while frame:
            module = frame.f_globals.get("__name__", "")
            if _is_engine(module):
                return nodes
            if node := self._node(module):
                nodes.append(node)
            frame = frame.f_back
        return nodes or [_EVERYONE] * self._owns_process

    def _audit(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if frame.f_code.co_filename.startswith("<frozen importlib") or not (
            nodes := self._plugin_nodes(frame)
        ):
            return
        path = os.path.abspath(os.fsdecode(arguments[0] or "."))
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            if not arguments[2] & os.O_APPEND:
                self._written.add(path)  # what it reads back from here is its own work
            return
        ignored = ("/proc", "/sys", "/dev", self._config.output)
        if path in self._written or is_library(path) or any(is_inside(path, each) for each in ignored):
            return
        probe = _AUDITED[event] + path
        with self._lock:
            seen = self._seen[probe] = look_again(probe, self._seen.get(probe, Seen(b"", b"")))
            for node in nodes:
                agree(self._probes[node], {probe: seen.digest})


@cache
def _listeners() -> list[Callable[[str, tuple[Any, ...], FrameType], None]]:
    """An audit hook cannot be removed, so a process gets one and trackers come and go."""
    listeners: list[Callable[[str, tuple[Any, ...], FrameType], None]] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED and not isinstance(arguments[0], int):
            for listener in listeners:
                listener(event, arguments, sys._getframe().f_back or sys._getframe())

    sys.addaudithook(hook)
    return listeners


def _job_node(job: str) -> str:
    return f":{job}"


@cache
def _packages() -> dict[str, list[str]]:
    from importlib import metadata

    return dict(metadata.packages_distributions())
