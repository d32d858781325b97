"""Writes a config's exports from one build: all of them, or none."""

import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import NamedTuple

import lmdb

from fsmr.codegen.names import BadName
from fsmr.config.model import CODE_LANGUAGES, EXPORT_FORMATS, Config, Export
from fsmr.core.diagnostics import Diagnostic, Failure, in_order
from fsmr.core.paths import is_inside
from fsmr.core.registry import BadPackage, Registry
from fsmr.core.wording import show
from fsmr.export.destination import Destination, Digests, InTheWay, refuse_leftovers, refuse_sources
from fsmr.export.finalizer import WriterFailed, check_written, failure_of, run_finalizer
from fsmr.export.formats import format_of, is_folder_of_tables, write_tables, write_text
from fsmr.export.jsonform import allow_deep_values
from fsmr.export.memo import Memo, Memos, recipe_of
from fsmr.export.pack.amending import amend
from fsmr.export.pack.reader import PackError
from fsmr.export.shipment import Shipment
from fsmr.plan.jobs import records_of, uncomputed_of
from fsmr.platform.renames import signals_held
from fsmr.report import RowChange
from fsmr.state.journal import Journal, Replacement
from fsmr.store.environment import JOURNAL_FILE, StoreError
from fsmr.store.reader import Tables
from fsmr.store.soundness import CheckedBuild, checksum_of, total_of
from fsmr.types.system import type_system


class Exported(NamedTuple):
    errors: list[Diagnostic]  # if there are any, no export has changed
    written: list[str]  # the exports of which a file has changed


Changes = Mapping[str, Sequence[RowChange]]


def write_exports(
    config: Config, names: Sequence[str], force: bool = False, changes: Changes | None = None
) -> Exported:
    """For a caller that holds the output's lock. `force` redoes what is up to date. Raises DamagedStore.

    `changes` are those that a build has reported. They are used only if they prove to be all.
    """
    allow_deep_values()
    if errors := [
        error for name in dict.fromkeys(names) for error in _check_packages(config, config.exports[name])
    ]:
        return Exported(in_order(errors), [])
    system = type_system(config)
    with ExitStack() as scratch:
        memos = Memos(config)
        with Tables(config.output) as store, CheckedBuild(store.snapshot()) as build:
            shipments = [
                Shipment(config, config.exports[name], system, build) for name in dict.fromkeys(names)
            ]
            deliveries = [
                _Delivery(config, each, build, {} if force else memos, changes or {}) for each in shipments
            ]
            errors = _stage(deliveries, scratch)
        errors = errors or _publish(config, deliveries)
        if not errors:
            memos.update(memo for delivery in deliveries for memo in delivery.memos())
            memos.save()
    if errors:
        return Exported(in_order(errors), [])
    return Exported(
        [], [each.export.name for each in deliveries if any(at.differs for at in each.staged.values())]
    )


def _check_packages(config: Config, export: Export) -> Iterator[Diagnostic]:
    for path in export.paths:
        try:
            with _explained(config, export, path):
                if path == export.path:
                    format_of(export)
                for language in _languages_at(export, path):
                    if language not in CODE_LANGUAGES.built_in:  # those are slow to import
                        CODE_LANGUAGES.load(language)
        except Failure as failure:
            yield failure.first


def _languages_at(export: Export, path: str) -> list[str]:
    return [language for language, folder in export.code.items() if folder == path]


def _stage(deliveries: list["_Delivery"], scratch: ExitStack) -> list[Diagnostic]:
    try:
        errors = [error for delivery in deliveries for error in delivery.check()]
        for delivery in [] if errors else deliveries:
            try:
                delivery.stage(scratch)
            except Failure as failure:
                errors.append(failure.first)
        return errors
    finally:  # after a failure too, of which a damaged row may be the cause
        if not isinstance(sys.exception(), KeyboardInterrupt):
            for delivery in deliveries:
                delivery.check_rows()


class _Delivery:
    """Takes one export from its checks to files that are ready to be renamed."""

    def __init__(
        self,
        config: Config,
        shipment: Shipment,
        build: CheckedBuild,
        memos: dict[str, Memo],
        changes: Changes,
    ) -> None:
        self._config, self._shipment, self.export = config, shipment, shipment.export
        self._build, self._changes = build, changes
        self._amended: Changes = {}  # all that the pack needed, if it was made from the last one
        checksums = {name: build.checksum(name) for name in self._inputs(self.export.tables)}
        self._now = Memo(recipe_of(config, self.export), checksums, {})
        self.staged: dict[str, Destination] = {}
        # The paths that still hold what this recipe last wrote.
        self._intact = {
            path: memo
            for path in self.export.paths
            if (memo := memos.get(path))
            and memo.recipe == self._now.recipe
            and Destination(path).holds(memo.files)
        }
        self._stale = self._stale_tables()

    def _inputs(self, tables: Iterable[str]) -> list[str]:
        return sorted({name for table in tables for name in self._shipment.inputs(table)})

    def _stale_tables(self) -> list[str]:
        export, memo = self.export, self._intact.get(self.export.path)
        if export.use or memo is None:
            return export.tables  # nothing is known of what a finalizer depends on
        return self._changed(memo, export.tables)

    def _changed(self, memo: Memo, tables: Iterable[str]) -> list[str]:
        changed = self._differing(memo)
        return [name for name in tables if not changed.isdisjoint(self._shipment.inputs(name))]

    def _differing(self, memo: Memo) -> set[str]:
        return {name for name, checksum in self._now.tables.items() if memo.tables.get(name) != checksum}

    def _has_its_code(self, path: str) -> bool:
        """Constants make code depend on keys and texts, of which an amendment changes none."""
        if (memo := self._intact.get(path)) is None:
            return False
        is_amended = self._amended and memo.tables == self._intact[self.export.path].tables
        return bool(is_amended) or not self._changed(memo, self._shipment.named_tables)

    def check_rows(self) -> None:
        """Raises DamagedStore. Inputs count, since a row made from a damaged one has a good checksum."""
        read = self._stale if not self._stale or is_folder_of_tables(self.export) else self.export.tables
        if self._amended:
            read = [source for name in self._amended for source in self._shipment.sources(name)]
            read += self._shipment.named_tables if self.staged.keys() - {self.export.path} else ()
        inputs = self._inputs(read)
        tables = [*inputs, *self._amended]
        self._build.check([*inputs, *map(records_of, tables), *map(uncomputed_of, tables)])

    def check(self) -> list[Diagnostic]:
        return [_located(self._config, self.export, each) for each in self._shipment.check(self._stale)]

    def stage(self, scratch: ExitStack) -> None:
        config, export = self._config, self.export
        for path in export.paths:
            destination = Destination(path)
            with _explained(config, export, path):
                if self._stale if path == export.path else not self._has_its_code(path):
                    self.staged[path] = scratch.enter_context(destination)
                    if path == export.path:
                        self._write_tables(destination)
                    else:
                        self._write_code(_languages_at(export, path), destination.staged)
                    others = destination.plan()
                elif path == export.path:  # up to date, but a checkout may have put a file beside it
                    others = destination.others(self._files(path))
                else:
                    continue
                refuse_sources(config, others)
                if path == export.path:
                    refuse_leftovers(config, export, others, map(destination.path_of, self._files(path)))

    def _write_tables(self, destination: Destination) -> None:
        if self._amend(destination):
            return
        export, tables, types = self.export, self._shipment.tables(), self._shipment.types_with_plurals
        if export.use:
            # The finalizer gets a copy, so it can reach neither hidden fields nor a later build.
            write_tables(export, tables, types, copy := os.path.join(destination.scratch, "tables"))
            self.check_rows()  # first, since a finalizer may upload them
            run_finalizer(self._config, export.use, copy, destination.staged, destination.scratch)
            return
        written = self._stale if is_folder_of_tables(export) else export.tables
        with _running(EXPORT_FORMATS, str(export.format)):
            write_tables(export, {name: tables[name] for name in written}, types, destination.staged)
            check_written(destination.staged)
        for name in set(tables) - set(written):
            destination.reuse(f"{name}.{export.format}")

    def _amend(self, destination: Destination) -> bool:
        """Make a pack from the last one, with no look at the rows that have not changed."""
        if self.export.format != "pack" or (memo := self._intact.get(self.export.path)) is None:
            return False
        changes = {name: self._changes.get(name, ()) for name in self._differing(memo)}
        for name, rows in changes.items():
            old = checksum_of((row.key, row.old) for row in rows if row.old is not None)
            new = checksum_of((row.key, row.new) for row in rows if row.new is not None)
            if total_of([memo.tables.get(name, 0), new, -old]) != self._now.tables[name]:
                return False
        edits, content = self._shipment.edits(changes), destination.content_of(memo.files)
        if edits is not None and content and amend(content, edits, destination.staged):
            self._amended = changes
        return bool(self._amended)

    def _write_code(self, languages: list[str], folder: str) -> None:
        from fsmr.codegen.language import generate

        types = self._shipment.types_with_constants
        for language in languages:
            with _running(CODE_LANGUAGES, language):
                for name, text in generate(language, types, self.export.namespace).items():
                    if not is_inside(path := os.path.abspath(os.path.join(folder, name)), folder):
                        raise WriterFailed(f"names the file {name}, which is outside its folder")
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    write_text(path, [text])

    def memos(self) -> Iterator[tuple[str, Memo]]:
        return ((path, self._now._replace(files=self._files(path))) for path in self.export.paths)

    def _files(self, path: str) -> Digests:
        return self.staged[path].incoming if path in self.staged else self._intact[path].files


def _publish(config: Config, deliveries: list[_Delivery]) -> list[Diagnostic]:
    staged = [
        (each.export, path, destination) for each in deliveries for path, destination in each.staged.items()
    ]
    journal, replacements = Journal(config.output, JOURNAL_FILE), list[Replacement]()
    with signals_held():
        try:
            for export, path, destination in staged:
                with _explained(config, export, path):
                    replacements += destination.prepare()
            if replacements:
                with _explained(config, staged[0][0], config.output):
                    journal.begin(replacements)
            with ExitStack() as undo:
                for export, path, destination in staged:
                    with _explained(config, export, path):
                        destination.publish(undo)
                undo.pop_all()
            for _, _, destination in staged:
                destination.settle()
        except Failure as failure:
            return [failure.first]
        finally:
            journal.end()
    return []


@contextmanager
def _running(registry: Registry, name: str) -> Iterator[None]:
    """An installed package is blamed for its failures, and what it prints stays out of `--json`."""
    if name in registry.built_in:
        yield
        return
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (StoreError, BadName, BadPackage, OSError):
        raise
    except (Exception, SystemExit) as error:
        failure = error if isinstance(error, WriterFailed) else failure_of(error)
        failure.who = registry.title(name)
        raise failure from None


@contextmanager
def _explained(config: Config, export: Export, path: str) -> Iterator[None]:
    languages = _languages_at(export, path)
    at = ("code", languages[0]) if languages else ("path",)
    writer = at if languages else ("use" if export.use else "format",)

    def failure(
        at: tuple[str, ...], message: str, hint: str | None = None, trace: str | None = None
    ) -> Failure:
        found = _located(config, export, Diagnostic(message, hint=hint, field=at))
        return Failure(found._replace(trace=trace))

    try:
        yield
    except InTheWay as error:
        hint = "Move or delete that file, or give the export another path."
        raise failure(at, f"it would {error}", hint) from None
    except WriterFailed as error:
        raise failure(writer, f"{error.who or export.use} {error.message}", error.hint, error.trace) from None
    except BadPackage as error:
        raise failure(writer, str(error)) from None
    except (PackError, BadName) as error:
        raise failure(at, str(error)) from None
    except (OSError, lmdb.Error, sqlite3.Error) as error:
        message = f"cannot write {path}: {getattr(error, 'strerror', None) or error}"
        hint = None
        if isinstance(error, PermissionError):
            hint = "Is it read-only, or open in another program?"
        elif "I/O" in message or "Input/output" in message:  # how SQLite and LMDB report a short write
            hint = "Is the disk full?"
        raise failure(at, message, hint) from None


def _located(config: Config, export: Export, mistake: Diagnostic) -> Diagnostic:
    message = f"export {show(export.name)}: {mistake.message}"
    return config.text.problem(("exports", export.name, *mistake.field), message, mistake.hint)
