"""Reads a whole config from a file or a dict."""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from fsmr import formats
from fsmr.config.exports import read_exports
from fsmr.config.files import TypeFiles, load, read_assets
from fsmr.config.jobs import read_job, read_loader, wrong_parameters
from fsmr.config.model import Config, ConfigText, Job, Overrides, Source
from fsmr.config.section import Section, choice_hint
from fsmr.core.diagnostics import Diagnostic, in_order
from fsmr.core.graphs import cycles
from fsmr.core.paths import is_inside
from fsmr.core.values import BadValue, pack, unpack
from fsmr.core.wording import arrows, show
from fsmr.report import ConfigError, Report
from fsmr.sources import disk
from fsmr.store.environment import MAX_TABLES

TOP_KEYS = (
    *("source", "output", "plugin_path", "directory_files", "exclude"),
    *("loaders", "schemas", "types", "assets", "jobs", "exports"),
)


def read_config(
    given: str | Mapping[str, Any],
    overrides: Overrides,
    folder: str | None = None,
    adjust: Callable[[Any], Any] = lambda data: data,
) -> Config:
    """Raises ConfigError with every mistake. A dict's paths are relative to `folder`, or the working one.

    `adjust` may change the data before it is checked.
    """
    text, data = _read_file(given) if isinstance(given, str) else (ConfigText(), _plain(given))
    if text.file and not (folder or overrides.params):
        text = text._replace(overrides=overrides)
    folder = os.path.abspath(folder or os.path.dirname(text.file or ""))
    mistakes: list[Diagnostic] = []
    top = Section(adjust(data), (), folder, mistakes)
    types = TypeFiles(top, text)
    config = _read(top, text, overrides)._replace(types=types.declared, assets=read_assets(top))
    if config.is_typed and not types.errors:  # a file that cannot be read may declare any name
        from fsmr.plan.jobs import check_stages
        from fsmr.types.system import check_types

        system, of_types = check_types(config)
        mistakes += of_types
        if not mistakes:  # only a sound config can be planned
            mistakes += check_stages(config, system)
        if config.has_rules and not of_types:  # a bad type would be blamed on its checks too
            from fsmr.types.rules import check_rules

            mistakes += check_rules(config, system)
    if mistakes or types.errors:
        raise ConfigError(Report(errors=in_order([*types.errors, *map(types.locate, mistakes)])))
    return config


def read_output(path: str) -> str:
    """The output folder of a config, which may be unfit for building."""
    top = Section(_read_file(path)[1], (), os.path.dirname(os.path.abspath(path)), [])
    return top.absolute(top.text("output") or "build")


def likely_output(path: str) -> str:
    """As `read_output`, but of a config that is not even YAML it takes the one line. Only for reading."""
    with suppress(ConfigError):
        return read_output(path)
    name = None
    with suppress(OSError, formats.LoadError):
        line = re.search(rb"(?m)^output: .*", disk.read(path))
        name = line and load(line[0])["output"]
    return os.path.join(os.path.dirname(os.path.abspath(path)), name if isinstance(name, str) else "build")


def _read_file(path: str) -> tuple[ConfigText, Any]:
    found = Diagnostic("", path=os.path.basename(path), file=os.path.abspath(path))
    try:
        content = disk.read(path)
        return ConfigText(found.file, content), load(content)
    except OSError as error:
        hint = "Name the config file, or start a project with `fsmr init FOLDER`."
        found = found._replace(message=f"cannot read the config: {error.strerror}", hint=hint)
    except formats.LoadError as error:
        found = found._replace(message=error.first.message, hint=error.first.hint)
        found = ConfigText(found.file, content).shown(found, error.first.span)
    raise ConfigError(Report(errors=[found]))


def _plain(value: Any) -> Any:
    """A copy of a dict config as YAML would give it."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _read(top: Section, text: ConfigText, overrides: Overrides) -> Config:
    sources = [Source(name, top.absolute(name)) for name in top.texts("source")]
    sources = [Source(name, os.path.abspath(name)) for name in overrides.source] or sources
    sources = [Source(root if os.path.isabs(name) else name, root) for name, root in sources]
    output = os.path.abspath(overrides.output or top.path("output") or top.absolute("build"))
    if top.allow(TOP_KEYS) and not top.mistakes:
        if not sources:
            top.wrong((), 'the config needs "source"', "Name the folder that holds the data.")
        if not top.data.get("jobs"):
            top.wrong(("jobs",), 'the config needs "jobs"', "Each job makes the table of its name.")
    for index, source in enumerate(sources):
        if is_inside(source.root, output):
            top.wrong(("output",), f"the output folder holds the source {show(source.name)}")
        if source.root in [other.root for other in sources[:index]]:
            top.wrong(("source", index), f"the source {show(source.name)} is listed twice")

    directory_files = top.globs("directory_files")
    jobs = _read_jobs(top.section("jobs"), directory_files, overrides)
    by_glob, schemas = top.section("loaders"), top.section("schemas")
    return Config(
        text,
        top.folder,
        sources,
        output,
        plugin_path=[top.folder, *top.existing("plugin_path")],
        directory_files=directory_files,
        exclude=top.globs("exclude"),
        loaders={glob: loader for glob in _glob_keys(by_glob) if (loader := read_loader(by_glob, glob))},
        schemas={glob: schemas.existing(glob)[0] for glob in _glob_keys(schemas) if schemas.text(glob)},
        jobs=jobs,
        exports=read_exports(top.section("exports"), jobs, sources, output),
    )


def _glob_keys(section: Section) -> list[str]:
    for glob in section.data:
        if not section.has(glob):
            section.wrong((glob,), f"the pattern {show(glob)} needs a value")
    return [glob for glob in section.names() if section.is_glob((glob,), glob)]


def _read_jobs(section: Section, directory_files: list[str], overrides: Overrides) -> dict[str, Job]:
    names = dict.fromkeys(section.names())
    if len(names) > MAX_TABLES:
        section.wrong((), f"there are {len(names)} jobs, and the limit is {MAX_TABLES}")
        return {}
    jobs = {name: read_job(name, section.section(name), names, directory_files) for name in names}

    given = [(job, name, value) for job, params in overrides.params.items() for name, value in params.items()]
    for job, name, value in given + [_read_setting(setting, jobs) for setting in overrides.settings]:
        if job in jobs:
            jobs[job] = jobs[job]._replace(params={**jobs[job].params, name: _plain(value)})
        else:
            section.wrong((), f"cannot set {job}.{name}: there is no job {show(job)}", choice_hint(job, jobs))

    for job, checked in jobs.items():
        for name, message in wrong_parameters(checked):
            section.wrong((job, "params", name), message)
    for _, cycle in cycles({name: job.needs for name, job in jobs.items()}):
        key = "from" if cycle[1] in jobs[cycle[0]].tables else "uses"
        section.wrong((cycle[0], key), f"jobs need each other's tables in a cycle: {arrows(cycle)}")
    return jobs


def _read_setting(setting: str, jobs: Mapping[str, Job]) -> tuple[str, str, Any]:
    target, _, text = setting.partition("=")
    job, _, name = target.rpartition(".")
    # Where the config has text, so is this: a pattern of 1.10 must not become the number 1.1.
    if job in jobs and isinstance(jobs[job].params.get(name), str):
        return job, name, text
    try:
        return job, name, json.loads(text)
    except ValueError:
        return job, name, text


def with_storable_params(config: Config) -> Config:
    """Makes those from `--set` or `fsmr.build` plain data, the same here as in a worker."""
    jobs, errors = {}, []
    for job in config.jobs.values():
        params = {}
        for name, value in job.params.items():
            try:
                params[name] = unpack(pack(value))
            except BadValue as error:
                errors.append(Diagnostic(f"the parameter {show(name)} {error}", job.name))
        jobs[job.name] = job._replace(params=params) if params else job
    if errors:
        raise ConfigError(Report(errors))
    return config._replace(jobs=jobs)
