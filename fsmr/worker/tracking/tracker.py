"""While a tracker is entered, plugins can be imported, and all that their code depends on is recorded."""

from contextlib import ExitStack
from typing import Any

from fsmr.config.model import Config
from fsmr.worker.tracking.accesses import Accesses
from fsmr.worker.tracking.graph import DependencyGraph, job_node
from fsmr.worker.tracking.imports import Imports


class CodeTracker:
    def __init__(self, config: Config, owns_process: bool) -> None:
        self._graph = DependencyGraph(owns_process)
        self._imports = Imports(self._graph, config.plugin_path)
        self._accesses = Accesses(self._graph, config.output)
        self._undo = ExitStack()

    def __enter__(self) -> "CodeTracker":
        self._imports.install(self._patch, self._undo)
        self._accesses.install(self._patch, self._undo)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def load(self, job: str, module: str) -> Any:
        return self._imports.load(job, module)

    def add(self, job: str, dependency: str, digest: bytes | None = None) -> None:
        """Make a job depend on something more."""
        self._graph.add(job_node(job), dependency, digest)

    def share(self, job: str, other: str) -> None:
        """Make a job depend on all that another does."""
        self._graph.link(job_node(job), job_node(other))

    def dependencies_of(self, job: str) -> dict[str, bytes]:
        return self._graph.of_job(job)

    def _patch(self, owner: object, name: str, value: object) -> None:
        self._undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)
