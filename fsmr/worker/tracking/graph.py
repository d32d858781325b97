"""The graph of what plugin code depends on. Its nodes are jobs and modules.

Dependencies belong to modules, not to the job that happened to be running. A helper that reads a
file once and remembers it serves every job that imports it, so all of them must depend on the file.
"""

import os
import sys
import threading
from collections import defaultdict
from functools import cache
from types import FrameType

from fsmr.paths import is_inside
from fsmr.sources.dependencies import CONTENT, EXISTS, MISSING, OWN_WORK, PACKAGE, agree, measure

_EVERYONE = ""  # the node for what a thread does with no plugin on its stack
_STANDARD = os.path.dirname(os.__file__)


def is_library(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path or is_inside(path, _STANDARD)


def job_node(job: str) -> str:
    return f":{job}"


class DependencyGraph:
    def __init__(self, owns_process: bool) -> None:
        self._owns_process = owns_process
        self._edges: dict[str, set[str]] = defaultdict(set)
        self._dependencies: dict[str, dict[str, bytes]] = defaultdict(dict)
        self._libraries: set[str] = set()
        self._lock = threading.RLock()
        self.project: set[str] = set()  # modules loaded here from source
        self.own_work: set[str] = set()  # dependencies that only show what plugins themselves wrote

    def add(self, node: str, dependency: str, digest: bytes | None = None) -> None:
        with self._lock:
            agree(self._dependencies[node], {dependency: digest or measure(dependency)})

    def add_once(self, node: str, dependency: str) -> None:
        if dependency not in self._dependencies[node]:
            self.add(node, dependency)

    def forget(self, path: str) -> None:
        with self._lock:
            for dependencies in self._dependencies.values():
                for dependency in (CONTENT + path, EXISTS + path):
                    if dependencies.get(dependency) == MISSING:
                        del dependencies[dependency]
                    elif dependency in dependencies:  # it was there once, so plugins make and remove it
                        self.own_work.add(dependency)

    def link(self, node: str, needed: str) -> None:
        with self._lock:
            self._edges[node].add(needed)

    def of_job(self, job: str) -> dict[str, bytes]:
        """Every dependency that the job can reach, with its digest when it was used."""
        with self._lock:
            dependencies: dict[str, bytes] = {}
            waiting = [job_node(job), _EVERYONE]
            reached = set(waiting)
            while waiting:
                node = waiting.pop()
                self._examine_library(node)
                agree(dependencies, self._dependencies[node])
                waiting += self._edges[node] - reached
                reached |= self._edges[node]
            return dependencies | dict.fromkeys(self.own_work.intersection(dependencies), OWN_WORK)

    def node(self, module: str) -> str | None:
        """None for Python's own modules and fsmr's."""
        top = module.partition(".")[0]
        is_ours = top in sys.stdlib_module_names or top in ("fsmr", "__main__", "")
        return module if module in self.project or not is_ours else None

    def on_stack(self, frame: FrameType | None) -> list[str]:
        """The plugin modules on a stack, innermost first, as far as the first frame of the engine's."""
        nodes: list[str] = []
        while frame:
            module = frame.f_globals.get("__name__", "")
            if module == "__main__" or (module.startswith("fsmr.") and not module.startswith("fsmr.plugins")):
                return nodes
            if node := self.node(module):
                nodes.append(node)
            frame = frame.f_back
        return nodes or [_EVERYONE] * self._owns_process

    def is_surely_plugin(self, stack: list[str]) -> bool:
        """In a caller's process, a stack may be that of one of the caller's own threads."""
        return self._owns_process or not self.project.isdisjoint(stack)

    def _examine_library(self, node: str) -> None:
        if node in self.project or node in self._libraries or node.startswith(":") or node == _EVERYONE:
            return
        self._libraries.add(node)
        path = getattr(sys.modules.get(node), "__file__", None)
        top = node.partition(".")[0]
        if path or (node == top and node not in sys.modules):
            # Also for a failed import: installing the package later changes what the plugin does.
            packages = _packages().get(top, [] if path else [top])
            for dependency in [PACKAGE + package for package in packages] or [f"{CONTENT}{path}"]:
                self.add(node, dependency)


@cache
def _packages() -> dict[str, list[str]]:
    from importlib import metadata

    return dict(metadata.packages_distributions())
