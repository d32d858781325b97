"""Makes a job depend on where the project is on disk, if a copy elsewhere might give it other rows."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fsmr import wire
from fsmr.config.model import Config, Job
from fsmr.config.moving import moved_job
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.job_run import JobRun
from fsmr.engine.staleness import Staleness
from fsmr.paths import is_inside
from fsmr.sources import disk
from fsmr.sources.dependencies import Kind, kind_of, measure, subject_of

_ASKS_ITS_PLACE = re.compile(
    rb"__file__|__path__|__spec__|cwd|abspath|realpath|resolve|absolute|sys\.path|PWD"
)


class Placed:
    def __init__(self, config: Config, staleness: Staleness, dispatcher: Dispatcher) -> None:
        self._config, self._staleness, self._dispatcher = config, staleness, dispatcher
        sources = [source.root for source in config.sources]
        self._folders = [*config.plugin_path, *sources, *config.assets.values()]
        outermost = [config.folder, *(each for each in self._folders if not is_inside(each, config.folder))]
        self._spellings = {
            spelling.encode("utf-8", "surrogatepass")
            for folder in outermost
            for path in (folder, os.path.realpath(folder))
            for spelling in (path, path.replace(os.sep, "/"), path.replace("\\", "\\\\"))
        }
        self._names = {name for path in self._spellings for name in re.split(rb"[/\\]", path) if name}
        self._asks: dict[str, bool] = {}

    def may_be_in(self, job: str, written: bytes) -> bool:
        """Whether a job's rows or warnings hold the path or, if its code asks for that, a name in it."""
        if self._is_named_in(written):
            return True
        if job not in self._asks:
            code = self._dispatcher.code_of.get(job, set()).union(self._staleness.state.code.get(job, ()))
            self._asks[job] = any(map(_ASKS_ITS_PLACE.search, _sources(code)))
        return self._asks[job] and any(name in written for name in self._names)

    def _is_named_in(self, content: bytes) -> bool:
        return any(spelling in content for spelling in self._spellings)

    def cover(self, run: JobRun) -> None:
        """Call this when the job has run."""
        if not run.work:
            return
        job, used = run.job, self._dispatcher.code_of.get(run.job.name, set())
        is_redefined = self._staleness.of_definition(job)
        new = used if is_redefined else used.difference(self._staleness.state.code[job.name])
        if run.names_its_place or ((is_redefined or new) and self._may_not_follow(job, new)):
            place = Kind.PLACE + self._config.folder
            self._dispatcher.depend(job.name, {place: measure(place)})

    def _may_not_follow(self, job: Job, dependencies: Iterable[str]) -> bool:
        """Whether it may reach a file by an absolute path, which in a copy still leads to the original."""
        named = [*self._folders, *(job.depends or ())]
        paths = [subject_of(each) for each in dependencies if kind_of(each).is_of_a_path]
        # Schemas are found from the config, and from each other.
        if not job.is_check and not all(any(is_inside(path, each) for each in named) for path in paths):
            return True
        return any(map(self._is_named_in, self._texts(job, dependencies)))

    def _texts(self, job: Job, dependencies: Iterable[str]) -> Iterator[bytes]:
        yield wire.encode(moved_job(job, self._config.root.relative))
        variables = (subject_of(each) for each in dependencies if each.startswith(Kind.VARIABLE))
        yield from (os.fsencode(os.environ.get(name, "")) for name in variables)
        yield from _sources(dependencies)


def _sources(dependencies: Iterable[str]) -> Iterator[bytes]:
    for dependency in dependencies:
        if dependency.startswith(Kind.CONTENT) and dependency.endswith(".py"):
            with suppress(OSError):
                yield disk.read(subject_of(dependency))
