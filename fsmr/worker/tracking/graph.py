"""The graph of what plugin code depends on. Its nodes are jobs and modules.

Dependencies belong to modules, not to the job that happened to be running. A helper that reads a
file once and remembers it serves every job that imports it, so all of them must depend on the file.
"""

import os
import site
import sys
import threading
from collections import defaultdict
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from types import FrameType, FunctionType, ModuleType

from fsmr.config.model import Config
from fsmr.core.graphs import reached
from fsmr.sources.dependencies import OWN_WORK, Kind, agree, measure
from fsmr.sources.installed import LIBRARIES, metadata_folders, plain_name, record_of

_EVERYONE = ""  # the node for what a thread does with no plugin on its stack
_NATIVE = tuple(f"{ending},".encode() for ending in (".so", ".pyd", ".dll", ".dylib"))


def job_node(job: str) -> str:
    return f":{job}"


def cache_node(module: str) -> str:
    """For what calls read while they used one of this module's caches."""
    return f"::{module}"


class Libraries:
    """Tells the project's files from those of Python and of installed packages, by their folders."""

    def __init__(self, config: Config) -> None:
        installed = {os.path.dirname(path) for _, path in metadata_folders() if path.endswith(".dist-info")}
        installed |= {*site.getsitepackages(), site.getusersitepackages()} - {sys.prefix, sys.base_prefix}
        installed |= {os.path.dirname(os.__file__), os.path.join(sys.base_prefix, "DLLs")}
        project = [*config.plugin_path, *(source.root for source in config.sources)]
        verdicts = {os.path.join(os.path.abspath(folder), ""): True for folder in installed}
        verdicts |= {os.path.join(folder, ""): False for folder in project}
        # The innermost decides: a project may hold an environment, and may lie in one.
        self._folders = sorted(verdicts.items(), key=lambda each: -len(each[0]))

    def hold(self, path: str) -> bool:
        path += os.sep
        return next((is_library for folder, is_library in self._folders if path.startswith(folder)), False)


class DependencyGraph:
    def __init__(self, libraries: Libraries, owns_process: bool) -> None:
        self.libraries, self._owns_process = libraries, owns_process
        self._host = None if owns_process else threading.get_ident()  # a thread that runs no plugin
        self._edges: dict[str, set[str]] = defaultdict(set)
        self._dependencies: dict[str, dict[str, bytes]] = defaultdict(dict)
        self._examined: set[str] = set()
        self._records: dict[str, tuple[bytes, bool, bool]] = {}
        self._lock = threading.RLock()
        self.links = 0  # how many there are
        self.has_unseen = False  # whether any code here has done what cannot be watched
        self.project: set[str] = set()  # modules loaded here from source, and installed plugins
        self._own_work: set[str] = set()  # dependencies that only show what plugins themselves wrote
        self._expected: dict[str, set[str]] = defaultdict(set)  # dependencies yet to be measured, with nodes
        self._unclaimed: dict[int, dict[str, set[str]]] = {}  # the same for unseen code, by thread

    def add(self, node: str, dependency: str, digest: bytes | None = None) -> None:
        with self._lock:
            agree(self._dependencies[node], {dependency: digest or measure(dependency)})

    def add_once(self, node: str, dependency: str) -> None:
        if dependency not in self._dependencies[node]:
            self.add(node, dependency)

    def expect(self, path: str, nodes: list[str], is_file: bool) -> None:
        """A plugin is making a file that it found missing. It depends on the file as it leaves it."""
        with self._lock:
            for dependency in (Kind.ENTRY + path, Kind.CONTENT + path)[: 1 + is_file]:
                lookers = [node for node, known in self._dependencies.items() if known.pop(dependency, None)]
                self._expected[dependency].update(nodes, lookers)

    def disown(self, path: str) -> None:
        self._own_work |= {Kind.ENTRY + path, Kind.CONTENT + path}

    def add_unseen(self, nodes: list[str], cause: str) -> None:
        """It counts for these nodes, unless the call that is running claims it for its job."""
        with self._lock:
            self.has_unseen |= bool(nodes)
            unclaimed = self._unclaimed.setdefault(threading.get_ident(), {})
            unclaimed.setdefault(Kind.UNSEEN + cause, set()).update(nodes)

    def claim_unseen(self, nodes: list[str]) -> None:
        if self._unclaimed:
            with self._lock:
                for dependency in self._unclaimed.pop(threading.get_ident(), ()):
                    for node in nodes:
                        self.add(node, dependency)

    def settle(self) -> None:
        """Add all that is expected or unclaimed."""
        with self._lock:
            for waiting in (self._expected, *self._unclaimed.values()):
                while waiting:
                    dependency, nodes = waiting.popitem()
                    for node in nodes:
                        self.add(node, dependency)
            self._unclaimed.clear()

    def link(self, node: str, needed: str) -> None:
        with self._lock:
            self.links += needed not in self._edges[node]
            self._edges[node].add(needed)

    def reach(self, job: str) -> set[str]:
        return self.reach_of(job_node(job), _EVERYONE)

    def reach_of(self, *nodes: str) -> set[str]:
        with self._lock:
            return set(reached(nodes, self._edges.__getitem__))

    def of_job(self, job: str) -> dict[str, bytes]:
        """Every dependency that the job can reach, with its digest when it was used."""
        with self._lock:
            self.settle()
            dependencies: dict[str, bytes] = {}
            while unexamined := (reached := self.reach(job)) - self._examined:
                self._examined |= unexamined
                for node in unexamined:
                    self._examine_library(node)
            for node in reached:
                agree(dependencies, self._dependencies[node])
            return dependencies | dict.fromkeys(self._own_work.intersection(dependencies), OWN_WORK)

    def node(self, module: str) -> str | None:
        """None for Python's own modules and fsmr's."""
        top = module.partition(".")[0]
        is_ours = top in sys.stdlib_module_names or top in ("fsmr", "__main__", "")
        return module if module in self.project or not is_ours else None

    def on_stack(self, frame: FrameType | None) -> list[str]:
        """The plugin modules on a stack, innermost first, as far as the first frame of the engine's."""
        nodes: list[str] = []
        if threading.get_ident() == self._host:
            return nodes
        while frame:
            module = frame.f_globals.get("__name__", "")
            is_ours = module.startswith("fsmr.") and not module.startswith("fsmr.plugins")
            if module == "__main__" or (is_ours and frame.f_code.co_name != "on_behalf"):  # see `Copies`
                return nodes
            if node := self.node(module):
                nodes.append(node)
            frame = frame.f_back
        return nodes or [_EVERYONE] * self._owns_process

    def is_surely_plugin(self, stack: list[str]) -> bool:
        """In a caller's process, a stack may be that of one of the caller's own threads."""
        return self._owns_process or not self.project.isdisjoint(stack)

    def _link_by_variables(self, library: str) -> None:
        """A caller's process may have imported the library already, so its own imports were never seen."""
        for value in list(getattr(sys.modules.get(library), "__dict__", {}).values()):
            if issubclass(type(value), ModuleType | FunctionType | type):
                home = value.__name__ if issubclass(type(value), ModuleType) else value.__module__
                if isinstance(home, str) and home in sys.modules and self.node(home):
                    self.link(library, home)

    def _examine_library(self, node: str) -> None:
        if node.startswith(":") or node == _EVERYONE:
            return
        if not self._owns_process and node not in self.project:
            self._link_by_variables(node)
        path = getattr(sys.modules.get(node), "__file__", None)
        top = node.partition(".")[0]
        packages = _packages().get(top, []) if path and self.libraries.hold(path) else []
        if node == top and node not in sys.modules and node not in self.project:
            packages = [top, *_packages().get(top, [])]  # installing it later changes what the plugin does
        is_native = bool(path and path.endswith(tuple(EXTENSION_SUFFIXES)))
        is_recorded = False
        for package in packages:
            if package not in self._records:
                self._records[package] = _look_at(package)
            digest, has_files, has_native_files = self._records[package]
            self.add(node, Kind.PACKAGE + package, digest)
            is_recorded, is_native = is_recorded or has_files, is_native or has_native_files
        if path and not is_recorded:
            self.add_once(node, Kind.CONTENT + os.path.abspath(path))
        if path and is_native and LIBRARIES.isdisjoint(map(plain_name, packages)):
            self.has_unseen = True
            self.add(node, f"{Kind.UNSEEN}uses the native library {top}")


def _look_at(package: str) -> tuple[bytes, bool, bool]:
    """Its digest, whether its files are on record, and whether any of them is native code."""
    files = (record_of(package) or [])[1:]
    return measure(Kind.PACKAGE + package), bool(files), any(each in b"".join(files) for each in _NATIVE)


@cache
def _packages() -> dict[str, list[str]]:
    from importlib import metadata

    return dict(metadata.packages_distributions())
