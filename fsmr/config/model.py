"""A checked config. Paths in it are absolute."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from msgpack import packb

from fsmr import formats
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.paths import Root
from fsmr.core.registry import Registry
from fsmr.core.spans import Span
from fsmr.formats.format import Format
from fsmr.plan.mappers import Mapper, mapper_named
from fsmr.plan.reducers import Reducer, reducer_named

_T = TypeVar("_T")

# A built-in's name, "module:function", or the words of a command.
Plugin = str | list[str]

# A plugin loader's result depends on its code, and on what that reads, so it is not cached.
_PLUGIN_FORMAT = Format("plugin", "", cacheable=False)


class Loader(NamedTuple):
    use: str  # a format's name or "module:function"
    options: dict[str, Any]
    typed: bytes = b""  # the digest of the type that directs it, if one does
    is_defaults: bool = False  # it reads directory files by that type
    package: bytes = b""  # the digest of the installed package that adds it, if one does

    @property
    def is_plugin(self) -> bool:
        return ":" in self.use

    @property
    def format(self) -> Format:
        return formats.format_of(self.use) if self.package else formats.FORMATS.get(self.use, _PLUGIN_FORMAT)


class Source(NamedTuple):
    name: str
    root: str


class Ref(NamedTuple):
    field: str
    table: str
    is_warning: bool


class Rule(NamedTuple):
    """One of the `checks` of a struct or a job. Just one of the first five is set."""

    assertion: str | None = None
    unique: Sequence[str] = ()
    sequence: str | None = None
    acyclic: str | None = None
    use: str | None = None
    uses: Sequence[str] = ()
    group_by: Sequence[str] | None = None  # empty for the whole table
    message: str | None = None
    at: str | None = None
    is_warning: bool = False

    @property
    def is_about_row(self) -> bool:
        return self.assertion is not None and self.group_by is None

    @property
    def paths(self) -> list[tuple[tuple[Any, ...], str]]:
        """Each field that it names outside its expressions, after its place in the rule."""
        lists = {"group_by": self.group_by or (), "unique": self.unique}
        lone = {"sequence": self.sequence, "acyclic": self.acyclic, "at": self.at}
        return [
            *(((key, index), path) for key, paths in lists.items() for index, path in enumerate(paths)),
            *(((key,), path) for key, path in lone.items() if path),
        ]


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
    depends: Sequence[str] | None = None  # even an empty list is the author's word that it is complete
    variables: Sequence[str] = ()  # of the environment, that `depends` names
    stateless: bool = False
    extends: str | None = None
    abstract: str | None = None
    timeout: float | None = None
    type: str | None = None
    key_type: Sequence[str] = ()  # one for each part of the key
    single: bool = False
    groups: Sequence[str] | None = None
    languages: Sequence[str] = ()
    checks: Sequence[Rule] = ()  # of a check, those that it runs
    constants: str | bool = False  # the field that names each key in generated code, or True for the key
    indexes: Mapping[str, Sequence[str]] = MappingProxyType({})  # each one's fields
    # The rest is set by fsmr: see fsmr/plan.
    part_of: str | None = None  # the config's job that a hidden one serves
    is_check: bool = False  # it makes no table
    writes: str | None = None  # the table that its rows go to, if that has not the job's name
    circle: Sequence[str] = ()  # the tables whose computed fields and its own depend on each other
    assets: Sequence[str] = ()  # the folders that it checks paths against
    reads_as: bytes = b""  # the digest of the type that directs the reading of its files
    type_digest: bytes = b""  # of all else in the project's types that it depends on
    declarations: Mapping[str, bytes] = MappingProxyType({})  # a digest of each type behind those two

    @property
    def table(self) -> str:
        return self.writes or self.name

    @property
    def mapper(self) -> Mapper:
        return mapper_named(self.map)

    @property
    def reducer(self) -> Reducer:
        return reducer_named(self.reduce)

    @property
    def numbers_records(self) -> bool:
        """Whether the number in each of its entries is that of a record. Then nothing is combined."""
        return self.mapper.numbers_records and not (self.reducer.always_combines or self.combine)

    @property
    def needs(self) -> list[str]:
        """The tables that it may look up."""
        return list(dict.fromkeys([*self.tables, *self.uses]))

    @property
    def is_typed(self) -> bool:
        return self.type is not None or bool(self.languages)

    @property
    def shown_name(self) -> str | None:
        """The job that its errors and warnings name."""
        return self.part_of or (None if self.is_check else self.name)

    @property
    def key_fields(self) -> list[str]:
        """Those from which a built-in mapper takes each record's key."""
        named = self.params.get("key") if self.mapper.has_key_fields else None
        return [named] if isinstance(named, str) else list(named or ())

    @property
    def merges(self) -> bool:
        """Whether one record may be laid over another, so that blank cells and defaults are marked."""
        if self.extends or self.abstract:
            return not self.reducer.is_plugin  # a plugin must not meet the marks
        return self.reducer.merges


EXPORT_FORMATS = Registry(
    "fsmr.exports",
    {
        name: f"fsmr.export.formats:{name.upper()}"
        for name in ("pack", "lmdb", "sqlite", "json", "jsonl", "csv")
    },
)
CODE_LANGUAGES = Registry(
    "fsmr.languages",
    {name: f"fsmr.codegen.{name}:LANGUAGE" for name in ("csharp", "cpp", "typescript", "python", "lua")},
)
EVERY_GROUP = "*"


class Export(NamedTuple):
    name: str
    path: str
    format: str | None  # exactly one of `format` and `use` is set
    use: str | None
    tables: list[str]  # those of its group
    keep: dict[str, list[str]]
    drop: dict[str, list[str]]
    group: str | None
    omit_rows: dict[str, dict[str, list[Any]]]  # by table and field, the values that leave a row out
    vouch: list[str]  # the jobs that pass on nothing hidden, by the author's word
    languages: list[str]  # none means all
    code: dict[str, str]  # each language's folder
    namespace: str | None
    # For an export of strings alone, the others of its group that decide what is hidden. They have no paths.
    peers: list["Export"]

    @property
    def has_filters(self) -> bool:
        return bool(self.keep or self.drop or self.omit_rows)

    @property
    def paths(self) -> list[str]:
        """All that it writes: its own path, and the folders of its code."""
        return list(dict.fromkeys([self.path, *self.code.values()]))


def receipt_of(path: str) -> str:
    """The file that lists what fsmr wrote at a path."""
    parent, name = os.path.split(os.path.realpath(path))
    return os.path.join(parent, f".{name}.fsmr")


def is_in_group(group: str | None, groups: Sequence[str] | None) -> bool:
    """Whether a field or job with these `groups` ships in an export of this `group`."""
    return groups is None or group == EVERY_GROUP or group in groups


class Overrides(NamedTuple):
    """What the command line or `fsmr.build` changes. These paths are relative to the working folder."""

    source: Sequence[str] = ()
    output: str | None = None
    settings: Sequence[str] = ()  # JOB.PARAM=VALUE
    params: Mapping[str, Mapping[str, Any]] = MappingProxyType({})


class Within(NamedTuple):
    """As the last step of a place in a config: some characters of the text that is there."""

    text: str
    start: int
    end: int

    def offsets_in(self, written: str) -> tuple[int, int] | None:
        """Where they are in the text as YAML has it, among quotes, escapes and folded lines."""
        at = written.find("\n") if written.startswith(("|", ">")) else int(written.startswith(("'", '"')))
        found = []
        for index, character in enumerate(self.text[: self.end]):
            if not character.isspace():
                if not (at := written.find(character, at) + 1):
                    return None
                found += [at] * (index >= self.start)
                at += character == "'" == written[0]  # which is written twice
        return (found[0] - 1, found[-1]) if found else None


class ConfigText(NamedTuple):
    """What a config was read from, for pointing into it."""

    file: str | None = None  # None for a dict
    content: bytes = b""
    overrides: Overrides | None = None  # if a command line can give the same config

    def problem(self, at: Sequence[Any], message: str, hint: str | None = None) -> Diagnostic:
        """A diagnostic at a place such as ("jobs", "items", "map")."""
        job = str(at[1]) if len(at) > 1 and at[0] == "jobs" else None
        found = Diagnostic(message, job, self.file and os.path.basename(self.file), file=self.file, hint=hint)
        return self.shown(found, self.span(at))

    def span(self, at: Sequence[Any]) -> Span | None:
        if not self.file:
            return None
        document = formats.document("yaml", self.content, {})
        if not (at and isinstance(at[-1], Within)):
            return document.span(at)
        if (whole := document.span(at[:-1], "value")) is None:
            return None
        start, end = document.text.offsets(whole)
        inner = at[-1].offsets_in(document.text.text[start:end])
        return document.text.edit(start + inner[0], start + inner[1]).span if inner else whole

    def shown(self, found: Diagnostic, span: Span | None) -> Diagnostic:
        return found.at(span, formats.excerpter("yaml", self.content, {})(span.line)) if span else found


class Declared(NamedTuple):
    """A project's types as they are written. `fsmr.types.system` makes the model from them."""

    declarations: Mapping[str, Any] = MappingProxyType({})
    files: Mapping[str, str] = MappingProxyType({})  # each one that they were read from, and its digest
    patterns: Sequence[str] = ()  # that found those files, as they are written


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
    types: Declared = Declared()
    assets: Mapping[str, str] = MappingProxyType({})  # each name's folder

    @property
    def root(self) -> Root:
        return Root(self.folder)

    @property
    def loader_types(self) -> dict[tuple[str, ...], str]:
        """Each loader's `type`, by its place in the config."""
        places: dict[tuple[str, ...], Loader | None] = {
            **{("loaders", glob): loader for glob, loader in self.loaders.items()},
            **{("jobs", name, "loader"): job.loader for name, job in self.jobs.items()},
        }
        return {
            (*place, "type"): loader.options["type"]
            for place, loader in places.items()
            if loader and isinstance(loader.options.get("type"), str)
        }

    @property
    def added_loaders(self) -> list[str]:
        """The names of those that installed packages add."""
        loaders = (*self.loaders.values(), *(job.loader for job in self.jobs.values()))
        return [loader.use for loader in loaders if loader and loader.package]

    @property
    def has_rules(self) -> bool:
        structs = (each for each in self.types.declarations.values() if isinstance(each, dict))
        return any(job.checks for job in self.jobs.values()) or any(each.get("checks") for each in structs)

    @property
    def is_typed(self) -> bool:
        jobs = self.jobs.values()
        return bool(self.types.declarations or self.loader_types or any(job.is_typed for job in jobs))


def once_for_a_config(derive: Callable[[Config], _T]) -> Callable[[Config], _T]:
    """Remembers the last result, which nobody may change. Configs that are `==` may differ in order."""
    last: list[tuple[bytes, _T]] = []

    @wraps(derive)
    def derived(config: Config) -> _T:
        spelt = packb(config._replace(text=ConfigText()), default=_plain, unicode_errors="surrogatepass")
        for known, result in last[:]:
            if known == spelt:
                return result
        last[:] = [(spelt, result := derive(config))]
        return result

    return derived


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else [type(value).__name__, repr(value)]


# Paths are moved to store a config without its place on disk, or to use it on a cluster.
Move = Callable[[str], str]


def moved_config(config: Config, move: Move) -> Config:
    exports = {
        name: export._replace(
            path=move(export.path), code={language: move(path) for language, path in export.code.items()}
        )
        for name, export in config.exports.items()
    }
    return config._replace(
        folder=move(config.folder),
        sources=[Source(source.name, move(source.root)) for source in config.sources],
        output=move(config.output),
        plugin_path=[move(path) for path in config.plugin_path],
        schemas={pattern: move(path) for pattern, path in config.schemas.items()},
        jobs={name: moved_job(job, move) for name, job in config.jobs.items()},
        exports=exports,
        types=config.types._replace(files={move(path): each for path, each in config.types.files.items()}),
        assets={name: move(folder) for name, folder in config.assets.items()},
    )


def moved_job(job: Job, move: Move) -> Job:
    if not (job.schema or job.depends or job.assets):
        return job
    return job._replace(
        schema=job.schema and move(job.schema),
        depends=job.depends and [move(path) for path in job.depends],
        assets=job.assets and [move(folder) for folder in job.assets],
    )


def stored_config(config: Config) -> Config:
    """With paths relative to its folder. A source that is named by its absolute path loses that name."""
    stored = moved_config(config, config.root.relative)
    sources = [Source("" if os.path.isabs(name) else name, root) for name, root in stored.sources]
    return stored._replace(sources=sources)


def restored_config(stored: Config, move: Move) -> Config:
    config = moved_config(stored, move)
    return config._replace(sources=[Source(name or root, root) for name, root in config.sources])
