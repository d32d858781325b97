"""Builds one config, once or again and again: holds the workers and the tree, and commits."""

import os
import time
from collections.abc import Iterable
from contextlib import closing

from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.keys import decode_key
from fsmr.core.wording import counted, show
from fsmr.engine.build import Build
from fsmr.engine.changes import FileChanges, fingerprints
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.idle import IdleNotes
from fsmr.engine.options import Listener, Options
from fsmr.engine.staleness import Staleness
from fsmr.engine.tracking import Tracking
from fsmr.engine.workers import Workers
from fsmr.plan.jobs import Plan
from fsmr.report import Report
from fsmr.sources import conflicts
from fsmr.sources.dependencies import Watchlist
from fsmr.sources.installed import engine_digest
from fsmr.sources.origins import path_of
from fsmr.sources.tree import Tree
from fsmr.state import header, idle_note
from fsmr.state.bookkeeping import OtherVersion, way_home
from fsmr.state.folder import WRITE_ERRORS, OutputFolder, finish_writing
from fsmr.state.header import Owner
from fsmr.state.writer import Writer
from fsmr.store.environment import DamagedStore, StoreError
from fsmr.store.runs import Damaged
from fsmr.store.soundness import DAMAGE_ERRORS
from fsmr.tasks import Round
from fsmr.worker.parsing import cache

_VERIFY_HINT = (
    "The store now has the rows of the second build. Unless a file changed in between, a plugin uses "
    'something that fsmr cannot track, such as the clock, the network or a file missing from "depends", '
    'or "stateless" is untrue.'
)


class Builder:
    def __init__(
        self,
        config: Config,
        options: Options,
        listener: Listener,
        is_watching: bool = False,
        is_once: bool = False,
    ) -> None:
        self._is_once = is_once
        self._is_watching, self._is_strict, self._verifies = is_watching, options.strict, options.verify
        self.config, self._listener, self._force = config, listener, options.force
        self._plan, self.tree = Plan(config), Tree(config)
        self._fingerprints = fingerprints(self._plan.jobs, config)
        self._keeps_going, self._states = options.keep_going, header.States(config.root)
        self._workers = Workers(config, self._plan.jobs, options, listener.notice)
        self._idle_notes = IdleNotes(self.tree, listener)
        self._is_walked, self._last_write = False, b""
        # Files that may differ from the build with this token. They add up until a build commits.
        self._suspects: set[bytes] | None = None
        self._token = b""
        self.was_overtaken = False  # whether the last attempt found the store as another command left it
        self._code: dict[str, bytes] = {}
        self.watchlist = Watchlist()  # what the last attempt read, apart from the tree's own files
        self.first_changes: dict[str, list[bytes]] = {}  # some keys that it changed in each table

    def close(self) -> None:
        self._workers.close()

    def look(self, paths: Iterable[str] | None) -> bool:
        """Note paths that have changed, or with None walk again. Returns whether a build may be due."""
        if paths is None or self.tree.errors or not self._is_walked:
            before, errors = self.tree.files, self.tree.errors
            self.tree.walk()
            self._is_walked, after = True, self.tree.files
            concerned = {origin for origin, file in after.items() if before.get(origin) != file}
            concerned |= before.keys() - after.keys()
            is_due = errors != self.tree.errors
        else:
            concerned = self.tree.refresh(paths)
            is_due = bool(self.tree.errors)
        if self._suspects is not None:
            self._suspects |= concerned
        return is_due or bool(concerned)

    def catch_up(self, folder: OutputFolder) -> None:
        """Under the lock: see the whole of what a command has written to the project's files, or none."""
        was_writing = finish_writing(self.config.folder, self._listener.notice)
        before, self._last_write = self._last_write, folder.last_write()
        if self._is_walked and (was_writing or before != self._last_write):
            self.look(None)

    @property
    def suspects(self) -> set[bytes]:
        """The files that have changed since the last successful build, as far as `look` was told."""
        return self._suspects or set()

    def runs_outdated_code(self) -> bool:
        """During a build: whether code that its workers have loaded has changed since."""
        loaded = Watchlist()
        loaded.add(self._code)
        return loaded.has_changed()

    def build(self, folder: OutputFolder | None = None) -> Report:
        """Raises ConfigError. After the first build, it knows only of changes passed to `look`.

        A caller that goes on to read the tables gives a folder, which keeps the lock.
        """
        if folder is None:
            with OutputFolder(self.config.output, self._listener.notice) as folder:
                return self.build(folder)
        started, cpu = time.perf_counter(), time.process_time()
        try:
            with folder.building():
                self.catch_up(folder)
                report = self._build_or_start_over(folder, started)
                if report.ok and not (self._is_watching or self._suspects or folder.is_private):
                    self._idle_notes.leave(self.watchlist, report)
        except StoreError as error:
            report = Report([Diagnostic(str(error))])
        except WRITE_ERRORS as error:
            message = f"cannot write to {folder.path}: {getattr(error, 'strerror', None) or error}"
            hint = "Is the disk full, the folder read-only, or a file in use? The tables are as they were."
            report = Report([Diagnostic(message, hint=hint)])
        host_cpu = time.process_time() - cpu - report.worker_cpu * self._workers.are_threads
        return report._replace(seconds=time.perf_counter() - started, host_cpu=host_cpu)

    def _build_or_start_over(self, folder: OutputFolder, started: float) -> Report:
        try:
            return self._attempt(folder, started, "--force" if self._force else None)
        except OtherVersion:
            reason, replace = "another version of fsmr built the store", False
        except Damaged:
            reason, replace = "the store's bookkeeping is damaged", False
        except (DamagedStore, *DAMAGE_ERRORS):
            reason, replace = "the store's data file is damaged", True
        where = " in a temporary copy. `fsmr build` renews the real store" if folder.is_private else ""
        self._listener.notice(f"{reason}, so everything is built again{where}")
        return self._attempt(folder, started, reason, replace)

    def _attempt(
        self, folder: OutputFolder, started: float, start_over: str | None, replace: bool = False
    ) -> Report:
        cache_is_useful = not self._force and folder.has_cache()
        round = Round(folder.new_scratch(), folder.cache, cache_is_useful)
        if folder.is_private:
            round = round._replace(copies=os.path.join(round.scratch, "copies"))
        owner, staging = Owner(self.config), os.path.join(round.scratch, "staging")
        verify, is_public = self._force or self._verifies, not folder.is_private
        writer = Writer(folder.path, staging, replace, folder.was_killed, verify, sync=is_public)
        with closing(writer), self._workers.building():
            if is_public and (refusal := owner.refusal(writer.names())):
                return Report([refusal])
            is_fresh = start_over or writer.is_new
            state = header.start_over(writer, self.config.root) if is_fresh else self._states.read(writer)
            staleness = Staleness(self.tree, writer, state, self._fingerprints, start_over or "first build")
            # A process that lasts must work it out now, since fsmr may be upgraded under it.
            round = round._replace(engine=(self._is_once and state.engine) or engine_digest())
            # When watching, the next save should find every plugin imported.
            warms_up = self._is_watching and not self._workers.are_running
            jobs = [job for job in self._plan.jobs.values() if warms_up or staleness.of_definition(job)]
            if jobs:
                self._workers.pool().start()  # they start up while the tree is walked
            if not self._is_walked:
                self.look(None)
            if self.tree.lacks_a_source:
                return Report(list(self.tree.errors))
            if is_public and (unsettled := conflicts.unsettled(self.config.sources)).errors:
                self.watchlist = unsettled.watchlist
                return Report(unsettled.errors)
            self.was_overtaken = state.token != self._token
            suspects = self._suspects if self._token and not self.was_overtaken else None
            staleness.files = FileChanges(self.tree, writer, suspects)

            tracking = Tracking(self.config, self._plan.jobs, staleness, self._listener.notice)
            dispatcher = Dispatcher(tracking, self._workers.pool, round, writer, started, self._listener)
            self._code = tracking.digests
            keeps_going, memory = self._keeps_going and not is_public, self._workers.memory
            build = Build(
                self._plan,
                self.tree,
                writer,
                staleness,
                dispatcher,
                memory,
                self._listener,
                keeps_going,
                not is_public,
            )
            try:
                report, new_state = build.run(jobs)
            finally:
                self._workers.have_loaded(tracking.digests, is_complete=not dispatcher.has_crashed)
                self.watchlist = Watchlist(staleness.dependencies.now)
                self.watchlist.add(dispatcher.dependencies())
            if self._is_once:
                self._workers.stop()

            if self._is_strict and report.ok and report.warnings:
                report = _failed_for_its_warnings(report)
            self.first_changes = writer.first_changes
            number, outdated = header.build_number(writer), list[bytes]()
            if report.ok and is_public:
                owner.record()
            if not report.ok and keeps_going:
                build.empty_unfinished_tables()
            if report.ok or keeps_going:
                saved = [
                    staleness.files.save(writer, dispatcher.files),
                    staleness.dependencies.save(writer, dispatcher.dependencies()),
                ]
                home = way_home(folder.path, self.config)
                if any(saved) or new_state is not state or state.way_home != home:
                    state = new_state._replace(token=os.urandom(8), way_home=home, engine=round.engine)
                    number = self._states.write(writer, state, build.changed_tables)
                    idle_note.withdraw(folder.path)
                    writer.commit()
                    outdated = self._cache_entries(staleness.files.outdated, dispatcher.files, round)
            if report.ok:
                self.watchlist = Watchlist(staleness.dependencies.kept)
                self._suspects, self._token, self._force = staleness.files.unsettled, state.token, False
        if dispatcher.parsed or outdated:
            with closing(cache.Cache(folder.cache)) as parses:
                parses.trim(outdated)
        return report._replace(build=number)

    def _cache_entries(
        self, outdated: dict[bytes, bytes], observed: dict[bytes, bytes], round: Round
    ) -> list[bytes]:
        """The parses of content that no file has any more, as far as this build can tell."""
        router, in_use = self.tree.router, set(observed.values())
        names: list[bytes] = []
        for origin, digest in outdated.items():
            path = path_of(origin)
            route = router.of_path(path)
            used = [
                router.loader(path, route, job)
                for job in (None, *(self._plan.jobs[name] for name in route.jobs))
            ]
            names += {
                cache.entry_name(digest, loader, round.engine) for loader in used if digest not in in_use
            }
        return names


def _failed_for_its_warnings(report: Report) -> Report:
    error = Diagnostic(f"the build has {counted(len(report.warnings), 'warning')}, and --strict allows none")
    jobs = {name: job._replace(changed=0) for name, job in report.jobs.items()}
    return report._replace(errors=[error], jobs=jobs)


def build_once(
    config: Config, options: Options, listener: Listener, folder: OutputFolder | None = None
) -> Report:
    """Raises ConfigError. A caller that goes on to read the tables gives a folder, which keeps the lock."""
    if folder is None:
        with OutputFolder(config.output, listener.notice) as folder:
            return build_once(config, options, listener, folder)
    with closing(Builder(config, options, listener, is_once=True)) as builder:
        report = builder.build(folder)
    return _verified(report, config, options, listener, folder) if options.verify and report.ok else report


def _verified(
    first: Report, config: Config, options: Options, listener: Listener, folder: OutputFolder
) -> Report:
    """A forced build writes only rows that differ, so whatever it writes was stale or left to chance."""
    workers = options.worker_count - 1 or 2
    with closing(Builder(config, options._replace(workers=workers, force=True), listener)) as builder:
        second = builder.build(folder)
    seconds = first.seconds + second.seconds
    how = f"built from nothing with {counted(workers, 'worker')}"
    errors = list(second.errors)
    for name, job in second.jobs.items():
        if job.changed:
            keys = ", ".join(show(decode_key(key)) for key in builder.first_changes[name])
            message = f"its table differs in {counted(job.changed, 'row')} when {how}, first at {keys}"
            errors.append(config.text.problem(("jobs", name), message, _VERIFY_HINT))
    if errors:
        return second._replace(errors=errors, seconds=seconds)
    listener.notice(f"verified: the tables are the same when {how}")
    return first._replace(seconds=seconds)
