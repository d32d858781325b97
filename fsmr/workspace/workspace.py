"""A project as it is now: its config, its unsaved buffers, and a build of them that is not published."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple, Self

from fsmr.config.model import Config, Overrides
from fsmr.core.diagnostics import Diagnostic
from fsmr.engine.options import Listener, Options
from fsmr.report import ConfigError, Report
from fsmr.sources import disk
from fsmr.state import idle_note
from fsmr.store.connection import file_id
from fsmr.store.environment import StoreError
from fsmr.store.reader import Tables
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.places import Places
from fsmr.workspace.stores import checked, store_folder

if TYPE_CHECKING:
    from fsmr.engine.builder import Builder
    from fsmr.state.private import PrivateFolder

_UNPUBLISHED = "the tables are not built from the files as they are now; this is what `fsmr build` would make"
_BAD_CONFIG = "the config has errors, so the last good build's is used. `fsmr build` shows them"
_LAST_GOOD = "the build fails before it makes any table; this is the last good one. `fsmr build` says why"
_FILES_NAMED = 5


class Attempt(NamedTuple):
    report: Report
    analysis: Analysis | None  # None if it failed, unless it kept going


class Workspace:
    """It only reads the output folder, and takes no build's lock. Threads may share `published`."""

    def __init__(
        self,
        output: str,
        config: Config | None = None,
        options: Options | None = None,
        listener: Listener | None = None,
    ) -> None:
        """Attempts start from the store in `output`, if there is one. Only they need the config."""
        self.output, self.config = output, config
        # By path, what an attempt reads in place of a file, which need not exist. None deletes it.
        self.buffers: dict[str, bytes | None] = {}
        self.config_errors: Sequence[Diagnostic] = ()  # in the last attempt
        self._options, self._listener = options or Options(), listener or Listener()
        self._lock, self._resources = threading.Lock(), ExitStack()
        self._places = self._resources.enter_context(Places())
        self._tables: Tables | None = None
        self._folder: PrivateFolder | None = None
        self._ground: PrivateFolder | None = None  # a copy of that, as the last good attempt left it
        self._builder: Builder | None = None
        self._revert: Callable[[], None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._resources:
            self._drop_ground()
            self._close_builder()

    @contextmanager
    def published(self) -> Iterator[Analysis]:
        """The last good build. Raises StoreError."""
        with self._lock:
            if self._tables is None:
                self._tables = self._resources.enter_context(Tables(self.output))
        with self._tables.snapshot() as snapshot:
            yield Analysis(snapshot, self._places)

    @contextmanager
    def attempt(self, changed: Iterable[str] | None = None, is_forgiving: bool = False) -> Iterator[Attempt]:
        """Builds the files and buffers as they are now, from the last attempt that succeeded.

        So too the config and its types, which the analysis has. To spare a walk, name the files and buffers
        that have changed since the last attempt. Until this is left, the whole process reads the buffers.
        Raises ConfigError, unless it is forgiving: then those errors are in the report, and a config that
        cannot be read gives way to the last that could.
        """
        folder = self._private_folder()
        disk.use_stand_ins(folder.stand_ins(self.buffers))
        try:
            config, self.config_errors = self._config_as_it_is()
            if is_forgiving:
                self.config = config
            elif self.config_errors:
                self._close_builder()  # it will not hear what has changed in this attempt
                raise ConfigError(Report(self.config_errors))
            builder = self._builder_for(config)
            builder.look(None if changed is None else builder.tree.all_names(changed))
            revert = self._revert = folder.savepoint()  # kept if the build is interrupted
            try:
                report = builder.build(folder)
            except ConfigError as error:
                if not is_forgiving:
                    raise
                report = Report(error.errors)
            has_kept_going = not report.ok and report.jobs and self._options.keep_going
            self._revert = revert if has_kept_going else None
            if report.ok:
                self._drop_ground()
            has_tables = report.ok or has_kept_going
            report = report._replace(errors=[*self.config_errors, *report.errors])
            if has_tables:
                with Tables(folder.path) as tables, tables.snapshot() as snapshot:
                    yield Attempt(report, Analysis(snapshot, self._places))
            else:
                yield Attempt(report, None)
        finally:
            disk.use_stand_ins({})

    @contextmanager
    def last_attempt(self) -> Iterator[Analysis]:
        """Once more, with no build. It must have had an analysis, and the buffers must be as they were."""
        assert self._folder
        disk.use_stand_ins(self._folder.stand_ins(self.buffers))
        try:
            with Tables(self._folder.path) as tables, tables.snapshot() as snapshot:
                yield Analysis(snapshot, self._places)
        finally:
            disk.use_stand_ins({})

    @contextmanager
    def last_good(self) -> Iterator[Analysis | None]:
        """What the running attempt started from, if anything. This calls no plugin, since one may hang."""
        from fsmr.state.private import PrivateFolder

        assert self._folder
        if self._ground is None:  # a process cannot read a store while it builds into it
            self._ground = PrivateFolder(self._folder.path, self._listener.notice)
        with ExitStack() as stack:
            analysis = None
            with suppress(StoreError):
                snapshot = stack.enter_context(stack.enter_context(Tables(self._ground.path)).snapshot())
                analysis = Analysis(snapshot, stack.enter_context(Places(calls_plugins=False)))
            yield analysis

    @property
    def builder(self) -> "Builder":
        """During an attempt."""
        assert self._builder
        return self._builder

    @property
    def attempted_config(self) -> Config:
        """Unlike its analysis's, it has its text."""
        return self.builder.config

    def has_other_config(self) -> bool:
        """Than the running attempt read."""
        return self._config_as_it_is() != (self.attempted_config, self.config_errors)

    def fork(self) -> "Workspace":
        """One for a similar project, whose attempts start from this one's. Give it a config."""
        return Workspace(self._private_folder().path, None, self._options, self._listener)

    def _private_folder(self) -> "PrivateFolder":
        from fsmr.state.private import PrivateFolder

        if self._folder is None:
            self._folder = self._resources.enter_context(PrivateFolder(self.output, self._listener.notice))
        if self._revert:  # a failed build is no ground for the next
            self._revert()
            self._revert = None
        return self._folder

    def _config_as_it_is(self) -> tuple[Config, Sequence[Diagnostic]]:
        """With errors, the config that was given."""
        from fsmr.config.read import read_config, with_storable_params
        from fsmr.engine.changes import config_dependencies
        from fsmr.sources.dependencies import measure

        assert self.config
        file, overrides = self.config.text.file, self.config.text.overrides
        if file is None or overrides is None:
            return self.config, ()
        if all(measure(each) == digest for each, digest in config_dependencies(self.config).items()):
            return self.config, ()
        try:
            return with_storable_params(read_config(file, overrides)), ()
        except ConfigError as error:
            return self.config, error.errors

    def _builder_for(self, config: Config) -> "Builder":
        from fsmr.engine.builder import Builder

        if self._builder is None or self._builder.config != config:
            self._close_builder()
            self._builder = Builder(config, self._options, self._listener)
        return self._builder

    def _drop_ground(self) -> None:
        if self._ground:
            self._ground.__exit__()
        self._ground = None

    def _close_builder(self) -> None:
        if self._builder:
            self._builder.close()
        self._builder = None


@contextmanager
def current(argument: str, listener: Listener) -> Iterator[Analysis]:
    """Of a store, its last build. Of a config, its files as they are now, even if they do not build."""
    output = store_folder(argument)
    with Workspace(output, None, Options(keep_going=True), listener) as workspace:
        if output != argument:
            workspace.config = _config_if_outdated(workspace, os.path.abspath(argument), listener)
        with ExitStack() as stack:
            report, analysis = Report(), None
            if workspace.config:
                with suppress(ConfigError):
                    report, analysis = stack.enter_context(workspace.attempt())
            if analysis:
                listener.notice(_UNPUBLISHED if report.ok else _broken(report))
            else:
                stack.enter_context(checked(output))
                analysis = stack.enter_context(workspace.published())
                if workspace.config:
                    listener.notice(_LAST_GOOD)
            yield analysis


def _broken(report: Report) -> str:
    paths = list(dict.fromkeys(each.path for each in report.errors_of(report.incomplete) if each.path))
    named = ", ".join(paths[:_FILES_NAMED]) + " and more" * (len(paths) > _FILES_NAMED)
    where = f" in {named}" if paths else ""
    lost = ", but may lack rows" if report.incomplete else ""
    return f"the build fails{where}; this is of the files as they are now{lost}. `fsmr build` says why"


def _config_if_outdated(workspace: Workspace, path: str, listener: Listener) -> Config | None:
    """None if the published build is of the files as they are."""
    with suppress(OSError, ValueError):
        if idle_note.if_it_holds(idle_note.Request(path, workspace.output, [], []), will_build=False):
            return None
    from fsmr.config.read import read_config, with_storable_params
    from fsmr.engine.changes import is_up_to_date
    from fsmr.state.folder import finish_writing

    finish_writing(os.path.dirname(path), listener.notice)
    try:
        config = with_storable_params(read_config(path, Overrides()))
    except ConfigError:
        if not file_id(workspace.output):  # so there is no earlier config either
            raise
        config = None
    with suppress(StoreError), checked(workspace.output), workspace.published() as analysis:
        if config is None:
            listener.notice(_BAD_CONFIG)
            config = analysis.config
        if is_up_to_date(analysis.build, config):
            return None
    return config
