"""Makes a job ready to run: finds its functions and gives each its parameters, or starts its commands."""

import inspect
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from fsmr.config.model import Config, ConfigText, Job, Loader
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.paths import is_inside, relative_if_inside
from fsmr.core.spans import Span
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import pack, unpack
from fsmr.core.wording import show
from fsmr.plan.checks import check_of
from fsmr.plan.mappers import COMPUTE, NOTES, RECORDS
from fsmr.sources.dependencies import Kind
from fsmr.sources.routes import Router
from fsmr.worker import mappers
from fsmr.worker.checks import Context, check_mapper
from fsmr.worker.failures import NOT_THE_PLUGINS, ConfigFailure, describe, own_frames
from fsmr.worker.inheritance import InheritingMapper
from fsmr.worker.plugin.inputs import InputError
from fsmr.worker.tracking import CodeTracker, Monitor, is_read_only

if TYPE_CHECKING:
    from fsmr.worker.typed import Types

Function = Callable[..., Any]


def find_function(config: Config, code: CodeTracker, owner: str, name: str, at: tuple[str, ...]) -> Function:
    """`owner` comes to depend on its module. `at` is where the config names it."""
    module, _, attributes = name.partition(":")
    try:
        found = code.load(owner, module)
    except NOT_THE_PLUGINS:
        raise
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            message = f"there is no module {show(module)}"
            raise ConfigFailure(config.text.problem(at, message, _module_hint(config, module))) from None
        raise Failure(_import_error(config, error, at)) from None
    where = getattr(found, "__file__", None) or "Python's own"
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            hint = did_you_mean(attribute, [each for each in dir(found) if not each.startswith("_")])
            message = f"the module {show(module)} has no {show(attribute)}"
            raise ConfigFailure(config.text.problem(at, message, hint or f"That module is {where}."))
        found = getattr(found, attribute)
    if not callable(found):
        raise ConfigFailure(config.text.problem(at, f"{show(name)} is not a function"))
    return found  # type: ignore[no-any-return]


def definition_of(config: Config, function: Function) -> str:
    """Its file is named from the config's folder or, if it is installed, from the folder of packages."""
    if not (code := getattr(inspect.unwrap(function), "__code__", None)):
        return ""
    path = code.co_filename
    if any(is_inside(path, folder) for folder in config.plugin_path):
        path = config.root.relative(path)
    elif os.path.isabs(path):
        depth = getattr(inspect.getmodule(code), "__name__", "").count(".") + path.endswith("__init__.py")
        path = "/".join(path.split(os.sep)[-1 - depth :])
    return f"{path}:{code.co_firstlineno}"


def _module_hint(config: Config, module: str) -> str:
    files = [name for folder in config.plugin_path if os.path.isdir(folder) for name in os.listdir(folder)]
    near = did_you_mean(module, [name.removesuffix(".py") for name in files if name.endswith(".py")])
    return near or 'Put it beside the config, or name its folder in "plugin_path".'


def _import_error(config: Config, error: BaseException, at: tuple[str, ...]) -> Diagnostic:
    message, trace = describe(error)
    in_config = config.text.problem(at, f"cannot import the plugin: {message}")._replace(
        trace=trace, shared=True
    )
    if isinstance(error, SyntaxError) and error.filename:
        file, line, column, text = error.filename, error.lineno, error.offset, error.text
    elif frames := own_frames(error):
        file, line, column, text = frames[0].filename, frames[0].lineno, None, frames[0].line
    else:
        return in_config
    shown = _shown_path(config, file)
    found = Diagnostic(in_config.message, in_config.job, shown, file=file, trace=trace, shared=True)
    return found.at(Span.point(line, column), text and text.rstrip("\n")) if line else found


def _shown_path(config: Config, path: str) -> str:
    return relative_if_inside(path, config.folder).replace(os.sep, "/")


def with_parameters(
    text: ConfigText, job: Job, functions: dict[str, Function], read_only: bool
) -> dict[str, Function]:
    """`functions` are by step: "map", "reduce" or "combine". `read_only` is about the mapper."""
    takes = {step: _names(text, job, step, function) for step, function in functions.items()}
    known = [name for names in takes.values() for name in names]
    has_command = job.mapper.is_command or job.reducer.is_command  # which is given them all
    if not has_command and (unknown := [name for name in job.params if name not in known]):
        raise ConfigFailure(*(_unknown(text, job, name, known) for name in unknown))
    if job.mapper is RECORDS and "key" not in job.params and not job.single:
        hint = 'Add it to the job, as in params: {key: id}, or "single: true" for a table of one row.'
        raise ConfigFailure(
            text.problem(("jobs", job.shown_name, "map"), 'records needs the parameter "key"', hint)
        )
    bound = {}
    for step, function in functions.items():
        given = {name: job.params[name] for name in takes[step] if name in job.params}
        bound[step] = _bind(function, given, read_only and step == "map") if given else function
    return bound


def _names(text: ConfigText, job: Job, step: str, function: Function) -> list[str]:
    """The names that a function takes beyond its positional arguments."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some functions written in C have none
        return []
    plugin, at = getattr(job, step), ("jobs", job.shown_name, step)
    arguments = ["file" if job.files else "row"] if step == "map" else ["key", "values"]
    try:
        positional = signature.bind_partial(*arguments).arguments
    except TypeError:
        raise ConfigFailure(text.problem(at, f"{plugin} must take ({', '.join(arguments)})")) from None
    names: list[str] = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            names += job.params
        elif name not in positional and parameter.kind is not parameter.VAR_POSITIONAL:
            names.append(name)
            if parameter.default is parameter.empty and name not in job.params:
                if misspelt := [
                    each
                    for each in job.params
                    if each not in signature.parameters and did_you_mean(each, [name])
                ]:
                    raise ConfigFailure(_unknown(text, job, misspelt[0], [name]))
                hint = f"Add it to the job: params: {{{name}: ...}}"
                raise ConfigFailure(text.problem(at, f"{plugin} needs the parameter {show(name)}", hint))
    return names


def _unknown(text: ConfigText, job: Job, name: str, known: list[str]) -> Diagnostic:
    message = f"none of its functions takes the parameter {show(name)}"
    return text.problem(("jobs", job.shown_name, "params", name), message, did_you_mean(name, known))


def _bind(function: Function, params: dict[str, Any], read_only: bool) -> Function:
    if read_only or not any(isinstance(value, dict | list) for value in params.values()):
        return partial(function, **params)
    # Its own copy for each call: a change to a parameter would make rows depend on the order of work.
    packed = pack(params)
    return lambda *arguments: function(*arguments, **unpack(packed))


class Bound(NamedTuple):
    map: Function
    read_only: bool
    reduce: Function | None = None  # None for a built-in or a command
    combine: Function | None = None
    commands: dict[str, Any] = {}  # by "map" and "reduce"  # noqa: RUF012
    defined_at: dict[str, str] = {}  # noqa: RUF012


class Plugins:
    def __init__(
        self, config: Config, router: Router, types: "Types | None", code: CodeTracker, monitor: Monitor
    ) -> None:
        self.types = types
        self._config, self._router, self._code = config, router, code
        self._monitor = monitor
        self._bound: dict[str, Bound | Failure] = {}
        self._loaders: dict[str, Function] = {}

    def of(self, job: Job) -> Bound:
        """Raises Failure."""
        if job.name not in self._bound:
            try:
                with self._code.binding(job):
                    bind = self._bind_hidden if job.mapper.is_hidden else self._bind
                    self._bound[job.name] = bind(job)
            except Failure as failure:
                self._bound[job.name] = failure
        bound = self._bound[job.name]
        if isinstance(bound, Failure):
            raise type(bound)(*bound.diagnostics)
        return bound

    def is_bound(self, job: Job) -> bool:
        return job.name in self._bound

    def loader(self, loader: Loader) -> Function:
        if loader.use not in self._loaders:
            config = self._config
            places: list[tuple[str, ...]] = [
                ("loaders", glob) for glob, each in config.loaders.items() if each.use == loader.use
            ]
            places += [
                ("jobs", name, "loader")
                for name, job in config.jobs.items()
                if job.loader and job.loader.use == loader.use
            ]
            self._loaders[loader.use] = find_function(config, self._code, loader.use, loader.use, places[0])
            self._monitor.add_functions(loader.use, {"load": self._loaders[loader.use]})
        return self._loaders[loader.use]

    def forget_failures(self) -> None:
        """Each build tries again: a missing program may have been installed."""
        self._bound = {name: bound for name, bound in self._bound.items() if isinstance(bound, Bound)}

    def close(self) -> None:
        for bound in self._bound.values():
            for command in {} if isinstance(bound, Failure) else bound.commands.values():
                command.close()

    def _bind(self, job: Job) -> Bound:
        self._track_declared(job)
        if job.loader and job.loader.is_plugin:
            self._code.share(job.name, job.loader.use)
            self.loader(job.loader)
        functions: dict[str, Function] = (
            {"map": getattr(mappers, str(job.map))} if job.mapper.is_builtin else {}
        )
        named = {"map": job.map, "reduce": job.reduce, "combine": job.combine}
        defined_at = {}
        for step, name in named.items():
            if isinstance(name, str) and ":" in name:
                functions[step] = find_function(
                    self._config, self._code, job.name, name, ("jobs", job.shown_name or "", step)
                )
                defined_at[step] = definition_of(self._config, functions[step])
        # A command is sent a copy.
        read_only = job.mapper.is_builtin or "map" not in functions or is_read_only(functions["map"])
        calls = with_parameters(self._config.text, job, functions, read_only)
        commands = {
            step: self._start(job, step, words) for step, words in named.items() if isinstance(words, list)
        }
        mapper = calls.get("map") or commands["map"].map
        self._monitor.add_functions(job.name, functions)
        return Bound(mapper, read_only, calls.get("reduce"), calls.get("combine"), commands, defined_at)

    def _bind_hidden(self, job: Job) -> Bound:
        if check := check_of(job):
            system, depend = self.types.system if self.types else None, partial(self._code.add, job.name)
            context = Context(self._config, job, self._router, system, depend, partial(self._find_check, job))
            return Bound(check_mapper(check, context), read_only=True)
        if job.mapper is NOTES:
            return Bound(mappers.notes, read_only=True)
        if job.mapper is COMPUTE and self.types:
            from fsmr.worker.computing import ComputingMapper

            return Bound(ComputingMapper(self.types.system, job), read_only=True)
        return Bound(InheritingMapper(job.extends, job.abstract), read_only=True)

    def _find_check(self, job: Job, name: str, at: tuple[Any, ...]) -> Function:
        self._track_declared(job)
        function = find_function(self._config, self._code, job.name, name, at)
        self._monitor.add_functions(job.name, {"map": function})
        return function

    def _track_declared(self, job: Job) -> None:
        self._track(job, job.depends or ())
        for variable in job.variables:
            self._code.add(job.name, Kind.VARIABLE + (variable.upper() if os.name == "nt" else variable))

    def _track(self, job: Job, paths: Iterable[str]) -> None:
        for path in paths:
            if os.path.isdir(path):
                self._code.add(job.name, Kind.LISTING + path)
                inside = [os.path.join(path, name) for name in os.listdir(path) if name != "__pycache__"]
                self._track(job, [each for each in inside if each != self._config.output])
            else:
                self._code.add(job.name, Kind.CONTENT + path)

    def _start(self, job: Job, step: str, words: list[str]) -> Any:
        from fsmr.worker.plugin.command import Command

        # A word may be an option with a file, as in --rules=rules.json.
        paths = [
            os.path.join(self._config.folder, part)
            for word in words
            for part in {word, word.partition("=")[2]}
        ]
        self._track(job, [os.path.abspath(path) for path in paths if os.path.isfile(path)])
        self._code.add_command(job.name)
        command = Command(words, job, self._config.folder)
        try:
            command.start()
        except InputError as error:
            at = ("jobs", job.shown_name, step)
            raise Failure(self._config.text.problem(at, error.message, error.hint)) from None
        return command
