"""A project as an editor's question meets it, and what such a question is about."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from glob import glob
from itertools import product
from typing import Any, Literal, NamedTuple

from fsmr.config.model import Config, Job, Loader, once_for_a_config
from fsmr.core.keys import decode_key, encode_if_key
from fsmr.formats.content import FileText, RawFile
from fsmr.plan.jobs import all_jobs
from fsmr.sources import disk
from fsmr.sources.origins import folder_prefix, origins_at, path_of
from fsmr.sources.routes import Router
from fsmr.state.bookkeeping import JobDatabase
from fsmr.types.model import TypeSystem
from fsmr.worker.typed import Types
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.choices import Choice
from fsmr.workspace.columns import ShownTables
from fsmr.workspace.language.cursor import Word, text_of
from fsmr.workspace.stores import readings

YAML = Loader("yaml", {})
_FOLDERS_DOWN = 3


class Target(NamedTuple):
    """What a word names. A union's tag is a field of it, and a variant a member."""

    what: Literal["key", "field", "member", "type", "table", "asset"]
    owner: str  # a key's table, a declared type, or a name in `assets`
    name: Any  # a text's key is without its language


class Spot(NamedTuple):
    """What stands at a cursor, and what may."""

    word: Word
    target: Target | None = None
    choices: Callable[[], Iterator[Choice]] = lambda: iter(())
    offers_keys: bool = False  # the choices are keys of a mapping
    field: Target | None = None  # of which the word is the value
    record: Target | None = None  # the row whose own record starts here
    doc: str | None = None  # of a key of the config


class Source(NamedTuple):
    origin: bytes
    job: Job | None  # None for a directory file that no job inherits
    loader: Loader


@once_for_a_config
def _layout(config: Config) -> tuple[Router, dict[str, Job], Types]:
    return Router(config), (jobs := all_jobs(config)), Types(config, jobs)


class Project:
    """Its config is the last that had no errors. Without an analysis, it knows only what that declares."""

    def __init__(self, config: Config, config_files: Collection[str], analysis: Analysis | None) -> None:
        self.config, self._config_files, self.analysis = config, config_files, analysis
        self._router, self._jobs, self.types = _layout(config)
        self.system: TypeSystem = self.types.system

    @cached_property
    def shown(self) -> ShownTables | None:
        analysis = self.analysis
        return ShownTables(analysis.tables, analysis.build, analysis.types) if analysis else None

    def is_config(self, path: str) -> bool:
        """Or a file of types."""
        return any(is_same_file(path, each) for each in self._config_files)

    def source(self, path: str) -> Source | None:
        """How a file is read. Of several jobs, the first with a type or `refs` says most."""
        real = [each._replace(root=os.path.realpath(each.root)) for each in self.config.sources]
        for origin in [*origins_at(self.config.sources, path), *origins_at(real, os.path.realpath(path))]:
            route = self._router.of_path(inside := path_of(origin))
            jobs = [self._jobs[name] for name in route.jobs if not self._jobs[name].is_check]
            if job := max(jobs, key=lambda job: (bool(job.reads_as), self._has_refs(job)), default=None):
                return Source(origin, job, self._router.loader(inside, route, job))
            if route.directs:
                loader, job = self._router.loader(inside, route), self._heir(origin, dict(route.directs))
                typed = job.reads_as if job else loader.typed
                return Source(origin, job, loader._replace(typed=typed, is_defaults=True))
        return None

    def loader(self, path: str) -> Loader:
        source = None if self.is_config(path) else self.source(path)
        return source.loader if source else YAML

    def text(self, path: str) -> FileText:
        """As the last attempt read it. Empty if it is gone."""
        try:
            content = disk.read(path)
        except OSError:
            content = b""
        return text_of(RawFile("text", content, self.loader(path).options, 1).text("replace"))

    def key(self, tables: Collection[str], words: list[str]) -> Target:
        """The key that words spell, in the table that has a record of it; or else in the first."""
        keys = [
            Target("key", table, decode_key(encoded))
            for table in tables
            for parts in product(*map(readings, words))
            if (encoded := encode_if_key(parts))
        ]
        return next(
            filter(self.is_written, keys), keys[0] if keys else Target("key", next(iter(tables)), None)
        )

    def is_written(self, target: Target) -> bool:
        """It may still have no row: it is abstract, or is given twice."""
        if not (self.analysis and target.owner in self.analysis.config.jobs):
            return False
        build, key = self.analysis.build, encode_if_key(self.stored_key(target))
        job = build.reading_job(target.owner)
        return bool(key) and any(build.bookkeeping.entries(JobDatabase.KEYS, job.name, key))

    def stored_key(self, target: Target) -> Any:
        languages = self.config.jobs[target.owner].languages
        return (languages[0], target.name) if languages else target.name

    def _has_refs(self, job: Job) -> bool:
        return bool(self.config.jobs[job.shown_name or job.name].refs)

    def _heir(self, origin: bytes, sets: Collection[int]) -> Job | None:
        """The job that lays records over a directory file: of several, one with a file in its folder."""
        heirs = [
            job
            for name, number in self._router.directory_set.items()
            if number in sets and (job := self._jobs[name]).params.get("inherit")
        ]
        if len(heirs) > 1 and self.analysis:
            folder = folder_prefix(origin)
            for each in (each for each in self.analysis.build.files() if each.startswith(folder)):
                jobs = self._router.of_path(path_of(each)).jobs
                if found := next((job for job in heirs if job.name in jobs), None):
                    return found
        return heirs[0] if len(heirs) == 1 else None


def configs_below(folder: str) -> list[str]:
    """Its own, or else those nearest to it. Many other tools have a config.yaml too."""
    for depth in range(_FOLDERS_DOWN + 1):
        paths = sorted(glob(os.path.join(*["*"] * depth, "config.yaml"), root_dir=folder))
        if found := [path for each in paths if _is_ours(path := os.path.join(folder, each), depth)]:
            return found
    return []


def _is_ours(path: str, depth: int) -> bool:
    """It need not parse. In the top folder, one of the two keys may be the one that is misspelt."""
    try:
        keys = set(re.findall(rb"""\b(source|jobs)["']? *:""", disk.read(path)))
    except OSError:
        return False
    return len(keys) > bool(depth)


def is_same_file(path: str, other: str) -> bool:
    return identity_of(path) == identity_of(other)


def identity_of(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))
