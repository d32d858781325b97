"""A checked config. Paths in it are absolute."""

import os
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from fsmr import loaders
from fsmr.diagnostics import Diagnostic

FILE_MAPPERS = ("records", "entries")
ROW_MAPPERS = ("index",)
REDUCERS = ("unique", "list", "set", "sum", "count", "min", "max", "first", "last", "merge")
EXPORT_FORMATS = ("lmdb", "sqlite", "json", "jsonl", "csv")

# A built-in's name, "module:function", or the words of a command.
Plugin = str | list[str]


class Loader(NamedTuple):
    use: str  # a built-in's name or "module:function"
    options: dict[str, Any]


class Source(NamedTuple):
    name: str
    root: str


class Ref(NamedTuple):
    field: str
    table: str
    level: str


class Job(NamedTuple):
    name: str
    map: Plugin
    reduce: Plugin = "unique"
    combine: str | None = None
    params: Mapping[str, Any] = MappingProxyType({})
    files: Sequence[str] = ()
    exclude: Sequence[str] = ()
    directory_files: Sequence[str] = ()
    loader: Loader | None = None
    split: int | None = None
    tables: Sequence[str] = ()  # `from`
    uses: Sequence[str] = ()
    schema: str | None = None
    refs: Sequence[Ref] = ()
    depends: Sequence[str] = ()
    timeout: float | None = None
    # Set on the jobs that fsmr adds to check another job's rows, or ("") the source files.
    checks: str | None = None

    @property
    def needs(self) -> list[str]:
        """The tables that it may look up."""
        return list(dict.fromkeys([*self.tables, *self.uses]))

    @property
    def shown_name(self) -> str | None:
        """The job that its errors and warnings name."""
        return self.name if self.checks is None else self.checks or None


class Export(NamedTuple):
    name: str
    path: str
    format: str | None  # exactly one of `format` and `use` is set
    use: str | None
    tables: list[str]
    drop: dict[str, list[str]]

    @property
    def receipt(self) -> str:
        """The file that lists what fsmr wrote at `path`."""
        parent, name = os.path.split(os.path.realpath(self.path))
        return os.path.join(parent, f".{name}.fsmr")


class ConfigText(NamedTuple):
    """What a config was read from, for pointing into it."""

    file: str | None = None  # None for a dict
    content: bytes = b""

    def problem(self, at: Sequence[Any], message: str, hint: str | None = None) -> Diagnostic:
        """A diagnostic at a place such as ("jobs", "items", "map")."""
        job = str(at[1]) if len(at) > 1 and at[0] == "jobs" else None
        found = Diagnostic(message, job, self.file and os.path.basename(self.file), file=self.file, hint=hint)
        position = loaders.locator("yaml", self.content, {})(at) if self.file else None
        if position is None:
            return found
        return found.at(*position, loaders.excerpter("yaml", self.content, {})(position[0]))


class Config(NamedTuple):
    text: ConfigText
    folder: str
    sources: list[Source]
    output: str
    plugin_path: list[str]  # the config's folder first
    directory_files: list[str]
    exclude: list[str]
    loaders: dict[str, Loader]
    schemas: dict[str, str]
    jobs: dict[str, Job]
    exports: dict[str, Export]


class Overrides(NamedTuple):
    """What the command line or `fsmr.build` changes. These paths are relative to the working folder."""

    source: Sequence[str] = ()
    output: str | None = None
    settings: Sequence[str] = ()  # JOB.PARAM=VALUE
    params: Mapping[str, Mapping[str, Any]] = MappingProxyType({})
