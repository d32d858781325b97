"""`fsmr translations`: what is missing or stale, out to a translator, and back."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fsmr.cli.building import config_from, options_from
from fsmr.cli.editing import run
from fsmr.cli.terminal import Progress, printable
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.wording import counted
from fsmr.export.jsonform import to_json
from fsmr.report import BuildError, Report
from fsmr.sources.origins import absolute_path
from fsmr.translations.lock import Lock
from fsmr.workspace.proposal import Before
from fsmr.workspace.translations.exchange import content_of, units_for
from fsmr.workspace.translations.requests import AcceptTranslations, ImportTranslations, whole_strings
from fsmr.workspace.translations.status import Status, string_tables
from fsmr.workspace.workspace import Workspace


def status(args: Namespace) -> int:
    with _project(args) as project:
        lock, found = Lock(project.config), dict[str, dict[str, Status]]()
        for name in string_tables(project.config, args.table):
            strings = whole_strings(project, name)
            languages = (each for each in strings.texts if each != strings.first or strings.missing(each))
            found[name] = {language: strings.status(language, lock) for language in languages}
    if args.json:
        print(to_json({name: {each: of[each]._asdict() for each in of} for name, of in found.items()}))
        return 0
    if not found:
        Progress().notice('the config has no string table, which is a job with "languages"')
    for name, languages_of_table in found.items():
        for language, each in languages_of_table.items():
            lists = {field.replace("_", " "): keys for field, keys in each._asdict().items() if keys}
            counts = ", ".join(f"{len(keys):,} {what}" for what, keys in lists.items())
            lines = [f"  {what:14}  {key}" for what, keys in lists.items() for key in keys]
            print(*map(printable, [f"{name} in {language}: {counts or 'complete'}", *lines]), sep="\n")
    return 0


def export(args: Namespace) -> int:
    with _project(args) as project:
        strings = whole_strings(project, args.table)
        units = units_for(strings, args.language, Lock(project.config), args.only or ())
        content = content_of(args.file, strings, args.language, units)
        sources = (absolute_path(project.config.sources, each) for each in project.analysis.build.files())
        if os.path.exists(args.file) and os.path.realpath(args.file) in map(os.path.realpath, sources):
            raise Failure(
                Diagnostic("this is one of the project's files", path=args.file, hint="Name another.")
            )
    Path(args.file).parent.mkdir(parents=True, exist_ok=True)
    Path(args.file).write_bytes(content)
    print(printable(f"wrote {counted(len(units), 'string')} to {args.file}"))
    return 0


def import_file(args: Namespace) -> int:
    return run(
        args, ImportTranslations(args.table, os.path.abspath(args.file), args.language, args.overwrite)
    )


def accept(args: Namespace) -> int:
    return run(
        args, AcceptTranslations(args.table, tuple(args.keys), args.language, args.only), lists_edits=False
    )


@contextmanager
def _project(args: Namespace) -> Iterator[Before]:
    """As its files are now, since a translation without a source fails the build."""
    config = config_from(args)
    options = options_from(args)._replace(keep_going=True)
    try:
        with (
            Progress() as progress,
            Workspace(config.output, config, options, progress) as workspace,
            workspace.attempt() as (report, analysis),
        ):
            if analysis is None:
                raise Failure(*report.errors)
            yield Before(config, analysis, report)
    except Failure as failure:
        raise BuildError(Report(failure.diagnostics)) from None
