"""While a tracker is entered, plugins can be imported, and all that their code depends on is recorded."""

import random
import sys
import threading
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from fsmr.config.model import Config, Job
from fsmr.sources.dependencies import Kind
from fsmr.sources.installed import IMPORTED_AS
from fsmr.tasks import Reuse
from fsmr.worker.tracking.accesses import Accesses
from fsmr.worker.tracking.graph import DependencyGraph, Libraries, job_node
from fsmr.worker.tracking.imports import Imports, Wrapper
from fsmr.worker.tracking.state import ModuleState, Monitor


class CodeTracker:
    def __init__(self, config: Config, owns_process: bool) -> None:
        self._undo, self._lock = ExitStack(), threading.Lock()
        self._undo.callback(random.setstate, random.getstate())
        self._graph = DependencyGraph(Libraries(config), owns_process)
        self._state = ModuleState(self._graph)
        self._imports = Imports(self._graph, self._state, config.plugin_path, _named_packages(config))
        self._accesses = Accesses(self._graph, config.output, self._state)

    def __enter__(self) -> "CodeTracker":
        self._imports.install(self._patch, self._undo)
        self._accesses.install(self._patch, self._undo)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def start_afresh(self) -> None:
        """The nearest that threads can come to a new process: plugins will be imported again."""
        self._imports.forget_modules()
        self._accesses.restore_variables()
        self._accesses.copies.is_used = False
        self._state.start_afresh()

    def keep_copies_in(self, folder: str | None) -> None:
        """Builds that are published never pay for the wrappers."""
        with self._lock:
            if folder and not self._accesses.copies.folder:
                self._accesses.copies.install(self._patch)
            self._accesses.copies.folder = folder

    @property
    def reuse(self) -> Reuse:
        reuse = self._state.reuse
        return Reuse.THIS_BUILD if reuse is Reuse.ALWAYS and self._accesses.copies.is_used else reuse

    @property
    def is_in_doubt(self) -> bool:
        """Whether tasks that ran side by side on threads must run again, one at a time."""
        return self._state.is_in_doubt

    def monitor(self) -> Monitor:
        """Each worker that shares the process needs its own."""
        return Monitor(self._state, self._graph)

    def binding(self, job: Job) -> AbstractContextManager[None]:
        """What happens meanwhile is the doing of the job's imports, and not of a call."""
        return self._state.binding(job)

    def imports_wrapped_in(self, wrapper: Wrapper) -> AbstractContextManager[None]:
        """Meanwhile each Python module that this thread imports is run within `wrapper()`."""
        return self._imports.wrapped_in(wrapper)

    def load(self, job: str, module: str) -> Any:
        return self._imports.load(job, module)

    def add(self, job: str, dependency: str, digest: bytes | None = None) -> None:
        """Make a job depend on something more."""
        self._graph.add(job_node(job), dependency, digest)

    def add_command(self, job: str) -> None:
        self.add(job, f"{Kind.UNSEEN}runs a command")

    def share(self, job: str, other: str) -> None:
        """Make a job depend on all that another does."""
        self._graph.link(job_node(job), job_node(other))

    def dependencies_of(self, job: str) -> dict[str, bytes]:
        return self._graph.of_job(job)

    def _patch(self, owner: object, name: str, value: object) -> None:
        self._undo.callback(setattr, owner, name, vars(owner).get(name) or getattr(owner, name))
        setattr(owner, name, value)


def _named_packages(config: Config) -> set[str]:
    jobs = config.jobs.values()
    names = [name for job in jobs for name in (job.map, job.reduce, job.combine)]
    names += [rule.use for job in jobs for rule in job.checks]
    names += [loader.use for loader in (*config.loaders.values(), *(job.loader for job in jobs)) if loader]
    modules = [name.partition(":")[0] for name in names if isinstance(name, str) and ":" in name]
    packages = {module.partition(".")[0] for module in modules}
    return packages - sys.stdlib_module_names - IMPORTED_AS - {"fsmr"}
