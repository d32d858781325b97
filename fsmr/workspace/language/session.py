"""Keeps a project built while people type and files change, and answers questions between the builds.

One thread does both, since an attempt's store and buffers are the whole process's. While a build is slow or
stuck, that thread answers from the last good one each time that the build reports.
"""

import os
import threading
import time
from codecs import BOM_UTF8
from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from fsmr.config.model import Config, ConfigText, Overrides
from fsmr.config.read import read_output
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.engine.options import Abandoned, Listener, Options, Reminders
from fsmr.engine.watch.events import Events, OutOfWatches
from fsmr.engine.watch.loop import Canceller, likely_code, return_memory
from fsmr.report import ConfigError, Report
from fsmr.sources.dependencies import Watchlist, measure
from fsmr.sources.origins import absolute_path
from fsmr.store.environment import StoreError
from fsmr.workspace.language.cursor import content_of
from fsmr.workspace.language.project import Project, identity_of
from fsmr.workspace.proposal import Proposal, Request, propose
from fsmr.workspace.workspace import Workspace

Answer = TypeVar("Answer")

_TICK_SECONDS = 0.2
_COMPLETION_SECONDS = 0.01  # in which a keystroke's request for completions follows it, and so goes first
# How long a question waits for a build, if there is an earlier one to answer from; and if there is none.
_URGENT_SECONDS, _STALE_SECONDS, _BLIND_SECONDS = 0.2, 2.0, 10.0
_STALLED_SECONDS = 1.0  # without progress, after which a change may be the cure of a plugin that hangs
# Idle checks rest this many times as long as they took, so their cost is bounded in any project.
_REST, _REST_AFTER_WALK, _REST_WITHOUT_EVENTS = 20, 200, 5
_COSTLY_SECONDS, _TRIES_AT_GROUND = 0.5, 3


class _Question(NamedTuple):
    ask: Callable[[Project], Any]
    future: Future[Any]
    edits: int  # how many an attempt must have seen to answer it
    asked_at: float
    request: Request | None = None  # what is wanted is a proposal of this


class Session(Listener):
    """Any thread may call its public methods. `tell` is called on the session's own, after each attempt.

    That gets the files that were edited since its last call too.
    """

    def __init__(
        self,
        config_file: str,
        tell: Callable[[Project, Report, Collection[str]], None],
        notice: Callable[[str], None],
    ) -> None:
        self._file, self._tell, self._notice = config_file, tell, notice
        self._canceller, self._reminders = Canceller(self), Reminders()
        self._wake = threading.Condition()
        # These are shared, under that lock.
        self._texts: dict[str, str] = {}  # that differ from their files
        self._edited: set[str] = set()
        self._changed: set[str] | None = None  # on disk. None if anything may have
        self._questions: list[_Question] = []
        self._edits, self._events, self._is_closed = 0, 0, False
        self._config: Config | None = None  # whose sources are watched
        self._has_events = True
        # These are the thread's own.
        self._workspace = _workspace_of(config_file, self._canceller)
        self._config_files = {config_file}
        self._code = Watchlist()
        self._seen = 0  # edits, by the last attempt
        self._progress_at = self._check_due = self._walk_due = 0.0
        self._hopeless: set[str] = set()
        self._threads = [threading.Thread(target=each, daemon=True) for each in (self._run, self._watch)]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        with self._wake:
            self._is_closed = True
            self._wake.notify_all()
        for thread in self._threads:
            thread.join()

    def edit(self, path: str, text: str | None) -> None:
        """None, or the text that the file has, leaves it to the disk: a branch switch may delete it."""
        with suppress(OSError), open(path, "rb") as file:
            text = (
                None if text is not None and file.read().removeprefix(BOM_UTF8) == content_of(text) else text
            )
        with self._wake:
            self._texts.pop(path, None)
            self._texts.update({} if text is None else {path: text})
            self._edited.add(path)
            self._edits += 1
            self._wake.notify_all()

    def ask(self, ask: Callable[[Project], Answer], is_urgent: bool = False) -> Future[Answer]:
        """An urgent question does not wait for the last edits to be built."""
        return self._enqueue(ask, is_urgent, None)

    def propose(self, request: Request) -> Future[Proposal]:
        return self._enqueue(_refuse_while_building, False, request)

    def _enqueue(
        self, ask: Callable[[Project], Any], is_urgent: bool, request: Request | None
    ) -> Future[Any]:
        with self._wake:
            edits = 0 if is_urgent else self._edits + 1  # the first attempt counts as one
            self._questions.append(_Question(ask, future := Future[Any](), edits, time.monotonic(), request))
            self._wake.notify_all()
        return future

    # Building

    def _run(self) -> None:
        with self._workspace:
            hidden: set[str] = set()
            while not self._is_closed:
                try:
                    self._make_proposals()
                    self._find_ground(hidden)
                    hidden = self._attempt()
                    return_memory()  # only now is all of that attempt garbage
                except Abandoned:
                    self._on_disk(None)
                except Exception as error:
                    self._recover(error)

    def _attempt(self) -> set[str]:
        """Builds, and answers until that is out of date. Returns the files for `_find_ground` to hide."""
        workspace = self._workspace
        with self._wake:
            texts, edited, changed = dict(self._texts), set(self._edited), self._changed
            self._changed, self._seen = set(), self._edits + 1
            self._edited.clear()
        before, workspace.buffers = workspace.buffers, self._buffers(texts)
        if changed is not None:
            changed |= {path for path, _ in before.items() ^ workspace.buffers.items()} | edited
        try:
            self._begin()
            with workspace.attempt(changed, is_forgiving=True) as (report, analysis):
                self._canceller.finished()
                self._note_config()
                with ExitStack() as stack:
                    analysis = analysis or stack.enter_context(workspace.last_good())
                    project = Project(workspace.attempted_config, self._config_files, analysis)
                    if self._buffers(texts) != workspace.buffers:  # the config has a use for another file
                        raise Abandoned
                    self._tell(project, _without_bystanders(report), edited)
                    edited = set()
                    self._answer_until_outdated(project)
        finally:
            with self._wake:
                self._edited |= edited
        return self._in_the_way(report)

    def _buffers(self, texts: dict[str, str]) -> dict[str, bytes | None]:
        """Only of files that fsmr reads itself. A plugin that opens one gets the disk's."""
        assert self._workspace.config
        project, buffers = Project(self._workspace.config, self._config_files, None), {}
        for path, text in texts.items():
            if project.is_config(path):
                buffers[path] = content_of(text)
            elif source := project.source(path):
                encoding = source.loader.options.get("encoding", "utf-8")
                buffers[absolute_path(project.config.sources, source.origin)] = content_of(text, encoding)
        return dict(buffers)

    def _note_config(self) -> None:
        """A file of types that has never been read without errors is known only by those."""
        config, errors = self._workspace.attempted_config, self._workspace.config_errors
        known = self._config_files if errors else set()
        self._config_files = known | {self._file, *config.types.files, *(each.file or "" for each in errors)}
        with self._wake:
            self._config = config

    def _begin(self) -> None:
        assert self._workspace.config
        self._code, self._progress_at = Watchlist(), time.monotonic()
        self._code.add({each: measure(each) for each in likely_code(self._workspace.config)})
        self._canceller.begin(partial(self._is_pointless, self._edits + self._events))

    def _is_pointless(self, changes_before: int, _: bool) -> bool:
        workspace = self._workspace
        is_stalled = time.monotonic() - self._progress_at > _STALLED_SECONDS
        return (
            (is_stalled and self._edits + self._events > changes_before)
            or self._code.has_changed()
            or workspace.builder.runs_outdated_code()
            or workspace.has_other_config()
        )

    def _in_the_way(self, report: Report) -> set[str]:
        """The files with errors, if the failed attempt spent long on others, as each further one would."""
        jobs = self._workspace.attempted_config.jobs
        broken = {each.file for each in report.errors if each.file and each.source}
        mapped = [job.mapped for name, job in report.jobs.items() if name in jobs and jobs[name].files]
        files = max([report.files.parsed, *mapped])  # not their sum: one file may be many jobs' input
        is_costly = report.host_cpu + report.worker_cpu > _COSTLY_SECONDS
        is_wasted = files > 2 * len(broken | self._workspace.buffers.keys()) + 2
        return broken if is_costly and is_wasted and broken != self._hopeless else set()

    def _find_ground(self, hidden: set[str]) -> None:
        """Attempts start from the last good one, so one is made of the project without its broken files."""
        self._hopeless = set(hidden) or self._hopeless
        for _ in range(_TRIES_AT_GROUND if hidden else 0):
            self._on_disk(None)
            self._workspace.buffers = self._workspace.buffers | dict.fromkeys(hidden)
            self._begin()
            with self._workspace.attempt(None, is_forgiving=True) as (report, _):
                more = {each.file for each in report.errors if each.file and each.source} - hidden
            if not more:
                break
            hidden |= more
        hidden.clear()

    def _make_proposals(self) -> None:
        for question in self._take(lambda each: each.request is not None and each.edits <= self._seen):
            assert question.request
            self._on_disk(None)
            try:
                self._begin()
                question.future.set_result(propose(self._workspace, [question.request]))
            except ConfigError as error:
                question.future.set_exception(Failure(*error.errors))
            except Abandoned:
                question.future.set_exception(Failure(Diagnostic("the files have changed; try again")))
            except Exception as error:
                question.future.set_exception(error)

    def _recover(self, error: Exception) -> None:
        """From a fault of fsmr's or of the machine. The next change or question starts a new attempt."""
        import traceback

        traceback.print_exception(error)
        self.notice(f"the project cannot be built: {type(error).__name__}: {error}")
        for question in self._take(lambda _: True):
            question.future.set_exception(error)
        with self._wake:
            self._wake.wait_for(lambda: self._is_due() or self._questions)
            self._changed = None

    # Answering

    def _answer_until_outdated(self, project: Project) -> None:
        while True:
            if self._questions and not self._is_due() and self._code.has_changed():
                return  # a question may call a plugin again, which must be the one that was built with
            for question in self._take(lambda each: each.edits <= self._seen and not each.request):
                _answer(question, project)
            with self._wake:
                if self._is_due() or any(each.request for each in self._questions):
                    self._wake.wait_for(self._has_urgent_question, _COMPLETION_SECONDS)
                    break
                is_idle = not (self._questions or self._wake.wait(_TICK_SECONDS))
            if self._has_changed_unheard(is_idle):
                self._on_disk(None)
        for question in self._take(lambda each: not each.edits):
            _answer(question, project)

    def _has_urgent_question(self) -> bool:
        return any(not each.edits for each in self._questions)

    def _is_due(self) -> bool:
        return self._is_closed or self._edits >= self._seen or self._changed != set()

    def _take(self, is_ready: Callable[[_Question], bool]) -> list[_Question]:
        with self._wake:
            taken = [each for each in self._questions if is_ready(each)]
            self._questions = [each for each in self._questions if each not in taken]
        return [each for each in taken if each.future.set_running_or_notify_cancel()]

    # As a build's listener

    def notice(self, text: str) -> None:
        self._notice(text)

    def progress(self, phase: str, done: int, total: int) -> None:
        self._progress_at = time.monotonic()

    def slow_calls(self, calls: list[str]) -> None:
        for line in self._reminders.lines(calls):
            self.notice(line)

    def check(self) -> None:
        if self._is_closed:
            raise Abandoned
        now = time.monotonic()

        def has_waited(question: _Question, has_tables: bool = True) -> bool:
            patience = _STALE_SECONDS if question.edits else _URGENT_SECONDS
            return now - question.asked_at > (
                patience if has_tables and not question.request else _BLIND_SECONDS
            )

        if any(map(has_waited, self._questions)):
            with self._workspace.last_good() as analysis:
                project = Project(self._workspace.attempted_config, self._config_files, analysis)
                for question in self._take(partial(has_waited, has_tables=bool(analysis))):
                    _answer(question, project)

    # Changes on disk

    def _on_disk(self, paths: set[str] | None) -> None:
        with self._wake:
            self._changed = None if paths is None or self._changed is None else self._changed | paths
            self._events += 1
            self._wake.notify_all()

    def _has_changed_unheard(self, is_idle: bool) -> bool:
        """The config, plugins and assets are polled. Some edits send no event, so the tree is walked too."""
        workspace, started = self._workspace, time.monotonic()
        if not is_idle or started < self._check_due:
            return False
        if (
            workspace.has_other_config()
            or self._code.has_changed()
            or workspace.builder.watchlist.has_changed()
        ):
            return True
        self._check_due = (now := time.monotonic()) + (now - started) * _REST
        if now < self._walk_due:
            return False
        is_outdated = workspace.builder.tree.is_outdated()
        rest = _REST_AFTER_WALK if self._has_events else _REST_WITHOUT_EVENTS
        self._walk_due = now + max(1.0, (time.monotonic() - now) * rest)
        return is_outdated

    def _watch(self) -> None:
        while not self._is_closed and self._has_events:
            with self._wake:
                self._wake.wait_for(lambda: self._config or self._is_closed)
            if config := self._config:
                self._watch_sources(config)

    def _watch_sources(self, config: Config) -> None:
        ours = [config.output, *(path for export in config.exports.values() for path in export.paths)]
        try:
            with closing(Events(ours)) as events:
                while not self._is_closed and self._config and self._config.sources == config.sources:
                    may_have_missed = events.follow([source.root for source in config.sources])
                    if (paths := None if may_have_missed else events.wait(_TICK_SECONDS)) != set():
                        self._on_disk(paths)
        except (OutOfWatches, OSError):
            self._has_events = False


def _workspace_of(file: str, listener: Listener) -> Workspace:
    """Until the config is read without errors, that of the last build stands in, or else an empty one."""
    folder = os.path.dirname(file)
    output = os.path.join(folder, "build")
    with suppress(ConfigError):
        output = read_output(file)
    config = Config(ConfigText(), folder, [], output, [folder], [], [], {}, {}, {}, {})
    with suppress(StoreError), Workspace(output) as built, built.published() as analysis:
        config = analysis.config if identity_of(analysis.config.folder) == identity_of(folder) else config
    config = config._replace(text=ConfigText(file, b"", Overrides()))
    return Workspace(output, config, Options(keep_going=True), listener)


def _without_bystanders(report: Report) -> Report:
    """A plugin that raises on a failed table's rows is not at fault: no build would give it those."""
    return report._replace(
        errors=[each for each in report.errors if not (each.trace and each.job in report.kept_going)]
    )


def _answer(question: _Question, project: Project) -> None:
    try:
        question.future.set_result(question.ask(project))
    except Exception as error:
        question.future.set_exception(error)


def _refuse_while_building(project: Project) -> Proposal:
    raise Failure(Diagnostic("nothing is renamed while the build is still running"))
