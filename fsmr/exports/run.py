"""Writes a config's exports from one build: all of them, or none."""

import os
import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import lmdb

from fsmr.config.export_model import Export
from fsmr.config.model import Config
from fsmr.config.section import Mistake
from fsmr.diagnostics import Diagnostic, in_order
from fsmr.exports.checks import check_leaks, check_names, check_paths
from fsmr.exports.destination import Destination, InTheWay
from fsmr.exports.finalizer import FinalizerFailed, run_finalizer
from fsmr.exports.formats import WRITERS, write_lmdb
from fsmr.exports.jsonform import allow_deep_values
from fsmr.exports.renames import signals_held
from fsmr.exports.selection import Selection
from fsmr.paths import is_inside
from fsmr.sources.routes import Router
from fsmr.state.folder import OutputFolder
from fsmr.store.reader import Table, Tables
from fsmr.wording import show


class _Failed(Exception):
    def __init__(self, error: Diagnostic) -> None:
        self.error = error


def write_exports(config: Config, names: Sequence[str]) -> list[Diagnostic]:
    """Returns the errors. If there are any, no export has changed."""
    allow_deep_values()
    exports = [config.exports[name] for name in dict.fromkeys(names)]
    errors: list[Diagnostic] = []
    try:
        # The builder's lock also keeps two exports out of each other's scratch folders.
        with OutputFolder(config.output, partial(print, file=sys.stderr)), ExitStack() as scratch:
            staged = []
            with Tables(config.output) as store, store.snapshot() as build:
                for export in exports:
                    errors += [_problem(config, export, *mistake) for mistake in _check(export, build)]
                for export in [] if errors else exports:
                    try:
                        staged.append((export, _stage(config, export, build, scratch)))
                    except _Failed as failure:
                        errors.append(failure.error)
            if not errors:
                _publish(config, staged)
    except _Failed as failure:
        errors.append(failure.error)
    return in_order(errors)


def _check(export: Export, build: Mapping[str, Table]) -> list[Mistake]:
    hint = "Another build has dropped it. Export again."
    if missing := [name for name in export.tables if name not in build]:
        return [Mistake(("tables",), f"the store has no table {show(name)}", hint) for name in missing]
    wrong_paths = list(check_paths(export, build))
    return [*check_names(export), *(wrong_paths or check_leaks(export, _select(export, build)))]


def _select(export: Export, build: Mapping[str, Table]) -> dict[str, Selection]:
    return {
        name: Selection(build[name], export.keep.get(name), export.drop.get(name, ()))
        for name in export.tables
    }


def _stage(config: Config, export: Export, build: Mapping[str, Table], scratch: ExitStack) -> Destination:
    tables = _select(export, build)
    with _explained(config, export):
        destination = scratch.enter_context(Destination(export))
        if export.use:
            # The finalizer gets a copy, so it can reach neither dropped fields nor a later build.
            write_lmdb(tables, copy := os.path.join(destination.scratch, "tables"))
            run_finalizer(config, export.use, copy, destination.staged, destination.scratch)
        else:
            WRITERS[str(export.format)](tables, destination.staged)
        _refuse_sources(config, destination.plan())
    return destination


def _refuse_sources(config: Config, paths: list[str]) -> None:
    """The walk leaves an export's folder out, so a source file in it would silently give no rows."""
    router = Router(config)
    for source in config.sources:
        root = os.path.realpath(source.root)
        for path in (
            os.path.relpath(path, root).replace(os.sep, "/") for path in paths if is_inside(path, root)
        ):
            if router.of_path(path).is_wanted:
                raise InTheWay(f"share a folder with the source file {path}, which builds then leave out")


def _publish(config: Config, staged: list[tuple[Export, Destination]]) -> None:
    with signals_held(), ExitStack() as undo:
        for export, destination in staged:
            with _explained(config, export):
                destination.publish(undo)
        undo.pop_all()
    for _, destination in staged:
        destination.settle()


@contextmanager
def _explained(config: Config, export: Export) -> Iterator[None]:
    try:
        yield
    except InTheWay as error:
        hint = "Move or delete that file, or give the export another path."
        raise _Failed(_problem(config, export, ["path"], f"it would {error}", hint)) from None
    except FinalizerFailed as error:
        problem = _problem(config, export, ["use"], f"{export.use} {error.message}", error.hint)
        raise _Failed(problem._replace(trace=error.trace)) from None
    except (OSError, lmdb.Error, sqlite3.Error) as error:
        message = f"cannot write {export.path}: {getattr(error, 'strerror', None) or error}"
        hint = None
        if isinstance(error, PermissionError):
            hint = "Is it read-only, or open in another program?"
        elif "I/O" in message or "Input/output" in message:  # how SQLite and LMDB report a short write
            hint = "Is the disk full?"
        raise _Failed(_problem(config, export, ["path"], message, hint)) from None


def _problem(
    config: Config, export: Export, at: Sequence[object], message: str, hint: str | None
) -> Diagnostic:
    return config.text.problem(("exports", export.name, *at), f"export {show(export.name)}: {message}", hint)
