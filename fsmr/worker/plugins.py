"""Finds a job's functions, and binds to each the parameters that it names."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from fsmr.config.model import FILE_MAPPERS, REDUCERS, ROW_MAPPERS, Config, Job, Loader
from fsmr.diagnostics import Diagnostic
from fsmr.paths import relative_if_inside
from fsmr.sources.probes import CONTENT, LISTING
from fsmr.sources.roles import SCHEMAS_JOB, Roles
from fsmr.store.values import pack, unpack
from fsmr.suggest import did_you_mean
from fsmr.wording import show
from fsmr.worker import mappers
from fsmr.worker.checks import Schema, check_references, check_row
from fsmr.worker.code import CodeTracker
from fsmr.worker.failures import NOT_THE_PLUGINS, Failure, describe, own_frames
from fsmr.worker.inputs import File, InputError
from fsmr.worker.readonly import is_read_only

Function = Callable[..., Any]


class ConfigFailure(Failure):
    """The config names a plugin or a parameter that is not there."""


class Bound(NamedTuple):
    map: Function
    read_only: bool
    reduce: Function | None = None  # None for a built-in or a command
    combine: Function | None = None
    commands: dict[str, Any] = {}  # by "map" and "reduce"  # noqa: RUF012
    defined_at: dict[str, str] = {}  # noqa: RUF012


class Plugins:
    def __init__(self, config: Config, roles: Roles, code: CodeTracker) -> None:
        self._config, self._roles, self._code = config, roles, code
        self._bound: dict[str, Bound | Failure] = {}
        self._loaders: dict[str, Function] = {}
        self._schemas: dict[str, Schema] = {}

    def of(self, job: Job) -> Bound:
        """Raises Failure."""
        if job.name not in self._bound:
            try:
                self._bound[job.name] = self._bind(job) if job.checks is None else self._bind_check(job)
            except Failure as failure:
                self._bound[job.name] = failure
        bound = self._bound[job.name]
        if isinstance(bound, Failure):
            raise type(bound)(*bound.diagnostics)
        return bound

    def loader(self, loader: Loader) -> Function:
        if loader.use not in self._loaders:
            config = self._config
            places: list[tuple[str, ...]] = [
                ("loaders", glob) for glob, each in config.loaders.items() if each == loader
            ]
            places += [("jobs", name, "loader") for name, job in config.jobs.items() if job.loader == loader]
            self._loaders[loader.use] = self._find(loader.use, loader.use, places[0])
        return self._loaders[loader.use]

    def forget_failures(self) -> None:
        """Each build tries again: a missing program may have been installed."""
        self._bound = {name: bound for name, bound in self._bound.items() if isinstance(bound, Bound)}

    def close(self) -> None:
        for bound in self._bound.values():
            for command in {} if isinstance(bound, Failure) else bound.commands.values():
                command.close()

    def _bind(self, job: Job) -> Bound:
        self._track(job, job.depends)
        if job.files and self._config.schemas:
            self._code.share(job.name, SCHEMAS_JOB)
        if job.loader and ":" in job.loader.use:
            self._code.share(job.name, job.loader.use)
            self.loader(job.loader)
        named = {"map": job.map, "reduce": job.reduce, "combine": job.combine}
        functions = {
            role: getattr(mappers, name)
            if name in (*FILE_MAPPERS, *ROW_MAPPERS)
            else self._find(job.name, name, ("jobs", job.name, role))
            for role, name in named.items()
            if isinstance(name, str) and name not in REDUCERS
        }
        takes = {role: self._parameters(job, role, function) for role, function in functions.items()}
        commands = {role: words for role, words in named.items() if isinstance(words, list)}
        known = [name for names in takes.values() for name in names]
        if not commands and (unknown := [name for name in job.params if name not in known]):
            raise ConfigFailure(*(self._unknown_parameter(job, name, known) for name in unknown))

        started = {role: self._start(job, role, words) for role, words in commands.items()}
        read_only = (
            job.map in (*FILE_MAPPERS, *ROW_MAPPERS) or "map" in started or is_read_only(functions["map"])
        )
        calls = {
            role: _with_params(
                function,
                {name: job.params[name] for name in takes[role] if name in job.params},
                role == "map" and read_only,
            )
            for role, function in functions.items()
        }
        defined_at = {
            role: self._definition(function)
            for role, function in functions.items()
            if ":" in str(named[role])
        }
        return Bound(
            calls.get("map") or started["map"].map,
            read_only,
            calls.get("reduce"),
            calls.get("combine"),
            started,
            defined_at,
        )

    def _bind_check(self, job: Job) -> Bound:
        if job.refs:
            return Bound(partial(check_references, job=job), read_only=True)
        paths = [job.schema] if job.schema else self._config.schemas.values()
        depend = partial(self._code.add, job.name)
        schemas = {path: Schema(path, self._config.folder, depend) for path in paths}
        if job.schema:
            return Bound(partial(check_row, schema=schemas[job.schema]), read_only=True)

        def check_file(file: File) -> None:
            data = list(file.data) if file._document.loader.use == "lines" else file.data
            for path in self._roles.of_path(file.path).schemas:
                for message, at, hint in schemas[path].violations(data):
                    file._fail(message, at or [None], hint)

        return Bound(check_file, read_only=True)

    def _track(self, job: Job, paths: Any) -> None:
        for path in paths:
            if os.path.isdir(path):
                self._code.add(job.name, LISTING + path)
                inside = [os.path.join(path, name) for name in os.listdir(path) if name != "__pycache__"]
                self._track(job, [each for each in inside if each != self._config.output])
            else:
                self._code.add(job.name, CONTENT + path)

    def _start(self, job: Job, role: str, words: list[str]) -> Any:
        from fsmr.worker.command import Command

        # A word may be an option with a file, as in --rules=rules.json.
        paths = [
            os.path.join(self._config.folder, part)
            for word in words
            for part in {word, word.partition("=")[2]}
        ]
        self._track(job, [os.path.abspath(path) for path in paths if os.path.isfile(path)])
        command = Command(words, job, self._config.folder)
        try:
            command.start()
        except InputError as error:
            raise Failure(
                self._config.text.problem(("jobs", job.name, role), error.message, error.hint)
            ) from None
        return command

    def _find(self, owner: str, name: str, at: tuple[str, ...]) -> Function:
        module_name, _, attributes = name.partition(":")
        problem = partial(self._config.text.problem, at)
        try:
            found = self._code.load(owner, module_name)
        except NOT_THE_PLUGINS:
            raise
        except BaseException as error:
            if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
                near = [
                    each[:-3]
                    for folder in self._config.plugin_path
                    for each in os.listdir(folder)
                    if each.endswith(".py")
                ]
                hint = (
                    did_you_mean(module_name, near)
                    or 'Put it beside the config, or name its folder in "plugin_path".'
                )
                raise ConfigFailure(problem(f"there is no module {show(module_name)}", hint)) from None
            raise Failure(self._import_error(error, problem(""))) from None
        where = getattr(found, "__file__", None) or "Python's own"
        for attribute in attributes.split("."):
            if not hasattr(found, attribute):
                hint = (
                    did_you_mean(attribute, [each for each in dir(found) if each[0] != "_"])
                    or f"That module is {where}."
                )
                raise ConfigFailure(problem(f"the module {show(module_name)} has no {show(attribute)}", hint))
            found = getattr(found, attribute)
        if not callable(found):
            raise ConfigFailure(problem(f"{show(name)} is not a function"))
        return found  # type: ignore[no-any-return]

    def _import_error(self, error: BaseException, in_config: Diagnostic) -> Diagnostic:
        message, trace = describe(error)
        found = in_config._replace(message=f"cannot import the plugin: {message}", trace=trace, shared=True)
        if isinstance(error, SyntaxError) and error.filename:
            file, line, column, text = error.filename, error.lineno, error.offset, error.text
        elif frames := own_frames(error):
            file, line, column, text = frames[0].filename, frames[0].lineno, None, frames[0].line
        else:
            return found
        return found._replace(path=self._relative(file), file=file, caret=None, excerpt=None).at(
            line, column, text and text.rstrip("\n")
        )

    def _parameters(self, job: Job, role: str, function: Function) -> list[str]:
        """The names that a function takes beyond its positional arguments."""
        try:
            signature = inspect.signature(function)
        except ValueError:  # some functions written in C have none
            return []
        given = ["file" if job.files else "row"] if role == "map" else ["key", "values"]
        problem = partial(self._config.text.problem, ("jobs", job.name, role))
        try:
            positional = signature.bind_partial(*given).arguments
        except TypeError:
            raise ConfigFailure(problem(f"{getattr(job, role)} must take ({', '.join(given)})")) from None
        names: list[str] = []
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                names += job.params
            elif name not in positional and parameter.kind is not parameter.VAR_POSITIONAL:
                names.append(name)
                if parameter.default is parameter.empty and name not in job.params:
                    near = next((each for each in job.params if did_you_mean(each, [name])), None)
                    if near:
                        raise ConfigFailure(self._unknown_parameter(job, near, [name]))
                    hint = f"Add it to the job: params: {{{name}: ...}}"
                    raise ConfigFailure(
                        problem(f"{getattr(job, role)} needs the parameter {show(name)}", hint)
                    )
        return names

    def _unknown_parameter(self, job: Job, name: str, known: list[str]) -> Diagnostic:
        message = f"none of its functions takes the parameter {show(name)}"
        return self._config.text.problem(
            ("jobs", job.name, "params", name), message, did_you_mean(name, known)
        )

    def _definition(self, function: Function) -> str:
        code = getattr(inspect.unwrap(function), "__code__", None)
        return f"{self._relative(code.co_filename)}:{code.co_firstlineno}" if code else ""

    def _relative(self, path: str) -> str:
        return relative_if_inside(path, self._config.folder).replace(os.sep, "/")


def _with_params(function: Function, params: dict[str, Any], read_only: bool) -> Function:
    if not params:
        return function
    if read_only or not any(isinstance(value, dict | list) for value in params.values()):
        return partial(function, **params)
    # Its own copy for each call: a change to a parameter would make rows depend on the order of work.
    packed = pack(params)
    return lambda *arguments: function(*arguments, **unpack(packed))
