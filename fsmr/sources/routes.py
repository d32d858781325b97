"""Says what a config wants with each path: which jobs map it, its loader, its schemas."""

from collections import defaultdict
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from fsmr import formats
from fsmr.config.globs import Glob, Matcher, split_glob
from fsmr.config.model import Config, Job, Loader
from fsmr.plan.checks import SCHEMAS_JOB
from fsmr.plan.jobs import all_jobs, table_jobs

_NAMES_KEPT = 1000  # many trees use a few file names in every folder


class Route(NamedTuple):
    jobs: tuple[str, ...]
    loader: str | None  # the pattern in `loaders` that it matches first
    schemas: tuple[str, ...]
    # For each directory set that it belongs to: the set, and the place in it of the pattern that matched.
    directs: tuple[tuple[int, int], ...]
    misses: str | None = None  # a pattern of directory files that all but matches it

    @property
    def is_wanted(self) -> bool:
        return bool(self.jobs or self.directs or self.misses)


_EXCLUDED = Route((), None, (), ())


class _Purpose(Enum):
    FILES = auto()
    EXCLUDE = auto()
    DIRECTORY = auto()
    LOADER = auto()
    SCHEMA = auto()


class _Meaning(NamedTuple):
    kind: _Purpose
    owner: str | int | None  # the job, directory set or pattern; None is the top-level `exclude`
    rank: int


class Router:
    """Jobs with the same `directory_files` share a directory set, so that its parents are found once."""

    def __init__(self, config: Config, jobs: Mapping[str, Job] | None = None) -> None:
        """`jobs` are the config's, for one who has them already."""
        self._config = config
        jobs = jobs or (all_jobs(config) if config.is_typed else table_jobs(config))
        self._jobs = {name: job for name, job in jobs.items() if job.files and not job.is_check}
        self._loaders = _with_types(config) if config.loader_types else config.loaders
        lists = [config.directory_files, *(job.directory_files for job in self._jobs.values())]
        numbers = {patterns: number for number, patterns in enumerate(dict.fromkeys(map(tuple, lists)))}
        self.directory_sets = len(numbers)
        self.directory_set = {name: numbers[tuple(job.directory_files)] for name, job in self._jobs.items()}
        self._order = {name: number for number, name in enumerate(self._jobs)}

        groups: list[tuple[_Purpose, str | int | None, list[str]]] = [
            (_Purpose.EXCLUDE, None, config.exclude)
        ]
        for name, job in self._jobs.items():
            groups += [(_Purpose.FILES, name, list(job.files)), (_Purpose.EXCLUDE, name, list(job.exclude))]
        groups += [(_Purpose.DIRECTORY, number, list(patterns)) for patterns, number in numbers.items()]
        groups += [
            (_Purpose.LOADER, None, list(config.loaders)),
            (_Purpose.SCHEMA, None, list(config.schemas)),
        ]
        self._globs: list[Glob] = []
        self._meanings: list[_Meaning] = []
        for kind, owner, patterns in groups:
            for rank, pattern in enumerate(patterns):
                alternatives = split_glob(pattern)
                if kind == _Purpose.EXCLUDE:  # a pattern that matches a folder excludes what is in it
                    alternatives += [(*segments, "**", "*") for segments in alternatives]
                for segments in alternatives:
                    self._globs.append(Glob(segments, shy=kind in (_Purpose.FILES, _Purpose.SCHEMA)))
                    self._meanings.append(
                        _Meaning(kind, pattern if kind in (_Purpose.LOADER, _Purpose.SCHEMA) else owner, rank)
                    )
        self._directory_names = [
            (pattern, segments[-1].casefold())
            for pattern in dict.fromkeys(pattern for patterns in numbers for pattern in patterns)
            for segments in split_glob(pattern)
            if Glob(segments, shy=False).is_literal
        ]
        self.root = Matcher.at_root(self._globs)
        self._routes: dict[tuple[Matcher, tuple[int, ...]], Route] = {}
        self._named: dict[tuple[Matcher, str], Route] = {}
        self._worth_entering: dict[Matcher, bool] = {}

    def enter(self, matcher: Matcher, name: str) -> Matcher | None:
        """The matcher for a subfolder, or None if no job could match anything in it."""
        inside = matcher.enter(name)
        if inside not in self._worth_entering:
            shut = {
                self._meanings[glob].owner for glob in inside.everything if self._is(glob, _Purpose.EXCLUDE)
            }
            hoping = {self._meanings[glob].owner for glob in inside.alive if self._is(glob, _Purpose.FILES)}
            self._worth_entering[inside] = None not in shut and bool(hoping - shut)
        return inside if self._worth_entering[inside] else None

    def of_name(self, matcher: Matcher, name: str) -> Route:
        route = self._named.get((matcher, name))
        if route is None:
            key = matcher, matcher.outcome(name)
            route = self._routes[key] = self._routes.get(key) or self._route(matcher.matches(key[1]))
            if self._directory_names and not route.directs and route is not _EXCLUDED:
                near = (pattern for pattern, meant in self._directory_names if _is_near(name, meant))
                route = route._replace(misses=pattern) if (pattern := next(near, None)) else route
            if len(self._named) < _NAMES_KEPT:
                self._named[matcher, name] = route
        return route

    def of_path(self, path: str) -> Route:
        *folders, name = path.split("/")
        matcher = self.root
        for folder in folders:
            matcher = matcher.enter(folder)
        return self.of_name(matcher, name)

    def loader(self, path: str, route: Route, job: Job | None = None) -> Loader:
        is_check = job and job.is_check  # it sees the file as its first job does
        job = (
            next((self._jobs[name] for name in route.jobs if name != SCHEMAS_JOB), None) if is_check else job
        )
        if job and job.loader:
            loader = job.loader
        elif route.loader:
            loader = self._loaders[route.loader]
        elif job and job.reads_as and (name := formats.offered_for(path)) and formats.FORMATS[name].bilingual:
            loader = Loader(name, {})
        else:
            loader = Loader(formats.by_extension(path), {})
        # A schema is for a file as it is written, but a sheet's layout may need its type.
        if job and job.reads_as and not loader.format.streamed and (loader.format.tabular or not is_check):
            return loader._replace(typed=job.reads_as)
        return loader

    def _is(self, glob: int, kind: _Purpose) -> bool:
        return self._meanings[glob].kind == kind

    def _route(self, matched: set[int]) -> Route:
        found: dict[_Purpose, list[tuple[_Meaning, bool]]] = defaultdict(list)
        for glob in sorted(matched):
            found[self._meanings[glob].kind].append((self._meanings[glob], self._globs[glob].is_literal))
        loader = next((str(meaning.owner) for meaning, _ in found[_Purpose.LOADER]), None)
        excluded = {meaning.owner for meaning, _ in found[_Purpose.EXCLUDE]}
        if None in excluded:
            return Route((), loader, (), ()) if loader else _EXCLUDED

        directs: dict[int, int] = {}
        for meaning, _ in found[_Purpose.DIRECTORY]:
            directs.setdefault(int(meaning.owner or 0), meaning.rank)
        jobs = {
            str(meaning.owner)
            for meaning, literal in found[_Purpose.FILES]
            if meaning.owner not in excluded
            and (literal or not {0, self.directory_set[str(meaning.owner)]} & directs.keys())
        }
        schemas = dict.fromkeys(
            self._config.schemas[str(meaning.owner)]
            for meaning, literal in found[_Purpose.SCHEMA]
            if literal or not directs
        )
        ordered = [SCHEMAS_JOB] * bool(schemas) + sorted(jobs, key=self._order.__getitem__)
        return Route(tuple(ordered), loader, tuple(schemas), tuple(directs.items()))


def _is_near(name: str, meant: str) -> bool:
    """Whether a name is the other but for its case and one slip of a finger. The walk asks of every name."""
    if not -1 <= len(name) - len(meant) <= 1 or (
        (name := name.casefold())[:2] != meant[:2] and name[-6:] != meant[-6:]
    ):
        return False
    start = next((n for n, (a, b) in enumerate(zip(name, meant, strict=False)) if a != b), len(meant) - 1)
    one, other = name[start:], meant[start:]
    return one[1:] in (other, other[1:]) or one == other[1:] or one == other[1::-1] + other[2:]


def _with_types(config: Config) -> dict[str, Loader]:
    from fsmr.plan.digests import with_type
    from fsmr.types.system import type_system

    system = type_system(config)
    return {pattern: with_type(system, loader) for pattern, loader in config.loaders.items()}
