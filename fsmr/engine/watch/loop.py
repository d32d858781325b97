"""Builds whenever something changes.

Source trees are watched through events. The few things outside them (the config, types, plugins,
schemas, linked files) are polled, which also works when they are replaced, missing or behind links. Some
edits send no event at all, so now and then an idle watcher also walks the trees.
"""

import ctypes
import gc
import glob
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice

from fsmr.config.model import Config
from fsmr.engine.builder import Builder
from fsmr.engine.changes import config_dependencies
from fsmr.engine.options import Abandoned, Listener, Options
from fsmr.engine.watch.events import Events, OutOfWatches
from fsmr.report import BuildError, JobStatus, Report
from fsmr.sources import disk
from fsmr.sources.dependencies import Kind, Watchlist, measure
from fsmr.sources.disk import stamp_of, trusted_before
from fsmr.sources.origins import absolute_path
from fsmr.state.folder import OutputFolder
from fsmr.state.idle_note import is_being_written
from fsmr.store.environment import DATA_FILE, StoreError

_TICK_SECONDS = 0.2
_FIRST_GRACE_SECONDS = 0.25
# Checks rest this many times as long as they took, so their cost is bounded in any project.
_REST, _REST_WHEN_BUILDING, _REST_WHEN_POLLING = 200, 20, 5
_SWEEP_SECONDS = 1.0  # at least
_FILES_RECHECKED = 100  # of those that a running build is for

# Gets a build's report and a way to build again, and returns the report to tell of.
Sequel = Callable[[Report, Callable[[], Report]], Report]


def watch(
    read_config: Callable[[], Config],
    options: Options,
    listener: Listener,
    poll: bool,
    sequel: Sequel = lambda report, build: report,
) -> Iterator[Report]:
    """Yields a report for the first build, and for each later one that has something to tell. Never ends.

    Each of those builds is followed by `sequel`, while the output is still locked.
    """
    last: Report | None = None
    canceller = Canceller(listener)
    while True:
        try:
            config = read_config()
        except BuildError as error:
            if last is None or last.errors != error.errors:
                yield (last := error.report)
            time.sleep(_TICK_SECONDS * 2)
            continue
        with closing(_Watcher(config, options, canceller, poll, sequel)) as watcher:
            for last in watcher.builds():
                yield last
        options = options._replace(force=False)


class Canceller(Listener):
    """Gives up a build that a change has made pointless, such as one stuck in a mapper that is now mended.

    Each build abandoned in a row doubles the time that the next is given, so one always finishes.
    """

    def __init__(self, listener: Listener, clock: Callable[[], float] = time.monotonic) -> None:
        self._listener, self._clock = listener, clock
        self._grace, self._due = _FIRST_GRACE_SECONDS, 0.0
        self._is_stuck = False
        self._is_pointless: Callable[[bool], bool] = lambda is_stuck: False

    def begin(self, is_pointless: Callable[[bool], bool]) -> None:
        """`is_pointless` is told whether a call has been running for long."""
        self._is_pointless, self._is_stuck = is_pointless, False
        self._due = self._clock() + self._grace

    def finished(self) -> None:
        self._grace = _FIRST_GRACE_SECONDS

    def notice(self, text: str) -> None:
        self._listener.notice(text)

    def progress(self, phase: str, done: int, total: int) -> None:
        self._listener.progress(phase, done, total)

    def slow_calls(self, calls: list[str]) -> None:
        self._is_stuck = bool(calls)
        self._listener.slow_calls(calls)

    def check(self) -> None:
        self._listener.check()
        if (started := self._clock()) < self._due:
            return
        if self._is_pointless(self._is_stuck):
            self._grace *= 2
            self._listener.slow_calls([])
            raise Abandoned
        self._due = started + (self._clock() - started) * _REST_WHEN_BUILDING


class _Watcher:
    """Watches for as long as the config stays the same."""

    def __init__(
        self, config: Config, options: Options, listener: Canceller, poll: bool, sequel: Sequel
    ) -> None:
        self._config, self._listener, self._sequel = config, listener, sequel
        self._told: Report | None = None
        self._builder = Builder(config, options, listener, is_watching=True)
        ours = [config.output, *(path for export in config.exports.values() for path in export.paths)]
        self._events = None if poll else Events(ours)
        self._sweep_due = 0.0
        self._config_file, self._more = Watchlist(), Watchlist()
        self._config_file.add(config_dependencies(config))

    def close(self) -> None:
        self._builder.close()
        if self._events:
            self._events.close()

    def builds(self) -> Iterator[Report]:
        self._follow()
        is_due, rest = True, 0.0
        while True:
            is_abandoned = False
            if is_due:
                try:
                    report = self._news()
                except Abandoned:
                    self._listener.notice("a change has overtaken this build, so it starts again")
                    is_abandoned = True
                else:
                    if report:
                        yield report
                return_memory()
                self._sweep_due = max(self._sweep_due, time.monotonic() + _SWEEP_SECONDS)
            time.sleep(0 if self._events else rest)
            paths = self._events.wait(rest) if self._events else None
            is_idle = paths == set() and rest > 0
            if is_abandoned or (is_idle and self._sweep()):
                paths = None
            started = time.perf_counter()
            if self._config_file.has_changed():
                return
            if self._follow() or self._a_linked_file_changed():
                paths = None
            if is_idle and self._builder.tree.has_edited(self._builder.tree.hard_linked):
                paths = None
            is_due = (paths != set() and self._builder.look(paths)) or is_abandoned
            is_due = is_due or self._builder.watchlist.has_changed() or self._more.has_changed()
            is_due = is_due or (rest > 0 and is_being_written(self._config.folder))
            cost = time.perf_counter() - started
            if is_due or (paths != set() and self._events):
                rest = 0  # a build may have found new links to follow
            else:
                rest = max(_TICK_SECONDS, min(cost * _REST, 5) if self._events else cost * _REST_WHEN_POLLING)

    def _news(self) -> Report | None:
        """Builds. The lock is let go before anyone is told, since a terminal may be slow to listen."""
        with OutputFolder(self._config.output, self._listener.notice) as folder:
            with suppress(OSError, StoreError):  # the build will report it
                folder.lock()
                self._builder.catch_up(folder)
            if self._config_file.has_changed():  # perhaps together with the files
                return None
            report = self._build(folder)
            if not self._is_news(report):
                return None
            self._told = report
            return self._sequel(report, partial(self._build, folder))

    def _is_news(self, report: Report) -> bool:
        if not self._told or (report.errors, report.warnings) != (self._told.errors, self._told.warnings):
            return True
        has_worked = report.edit_count or any(
            job.status is not JobStatus.UNCHANGED for job in report.jobs.values()
        )
        if report.ok:  # another command may have built a save first
            return bool(has_worked) or self._builder.was_overtaken
        # Polling looks twice at a fresh file, and must not tell of the same failure twice.
        return bool(has_worked) and self._events is not None

    def _build(self, folder: OutputFolder) -> Report:
        likely = {dependency: measure(dependency) for dependency in likely_code(self._config)}
        code = Watchlist()
        code.add(likely)
        self._listener.begin(partial(self._is_pointless, code))
        try:
            report = self._builder.build(folder)
        except BuildError as error:
            report = error.report
        self._listener.finished()
        self._more = Watchlist()
        if report.ok:
            dependency = Kind.EXISTS + os.path.join(self._config.output, DATA_FILE)
            self._more.add({dependency: measure(dependency)})
        else:
            self._more.add(likely)
        return report

    def _is_pointless(self, code: Watchlist, is_stuck: bool) -> bool:
        """Other edits wait their turn, unless a call is stuck: any of them may be its cure."""
        builder = self._builder
        if self._config_file.has_changed() or code.has_changed() or builder.runs_outdated_code():
            return True
        if is_stuck:
            return builder.tree.is_outdated()
        return builder.tree.has_edited(islice(builder.suspects, _FILES_RECHECKED))

    def _sweep(self) -> bool:
        """Whether something changed without an event, as it does through a hard link made since the walk."""
        if (started := time.monotonic()) < self._sweep_due:
            return False
        is_outdated = self._builder.tree.is_outdated()
        self._sweep_due = started + max(_SWEEP_SECONDS, (time.monotonic() - started) * _REST)
        return is_outdated

    def _follow(self) -> bool:
        if self._events is None:
            return False
        tree, sources = self._builder.tree, self._config.sources
        links = [absolute_path(sources, origin) for origin in tree.links if origin not in tree.files]
        try:
            return self._events.follow([*(source.root for source in sources), *links])
        except OutOfWatches:
            self._listener.notice("the system's limit on watched folders is reached, so polling instead")
            self._events.close()
            self._events = None
            return True

    def _a_linked_file_changed(self) -> bool:
        tree = self._builder.tree
        for origin in tree.links.keys() & tree.files.keys():
            try:
                stamp = stamp_of(disk.status(absolute_path(self._config.sources, origin)), trusted_before())
            except OSError:
                return True
            if stamp != tree.files[origin][0]:
                return True
        return False


def likely_code(config: Config) -> Iterator[str]:
    """A plugin that ends its worker never gets to say which files it loaded."""
    for job in config.jobs.values():
        for plugin in (job.map, job.reduce):
            words = (
                plugin
                if isinstance(plugin, list)
                else [f"{plugin.partition(':')[0].replace('.', os.sep)}.py"]
            )
            yield from (Kind.CONTENT + os.path.join(config.folder, word) for word in words)
    for folder in config.plugin_path:
        yield from (Kind.CONTENT + os.path.join(folder, name) for name in glob.iglob("*.py", root_dir=folder))


def return_memory() -> None:
    """Between builds, and not during the next. Unasked, glibc keeps all that a large transaction took."""
    gc.collect(1)
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
