"""`fsmr build`, `fsmr watch` and `fsmr export`."""

import json
import os
from argparse import Namespace
from collections.abc import Callable

from fsmr.cli.restart import start_again_as_a_worker_would
from fsmr.cli.terminal import Progress, show_line, show_problems, show_summary
from fsmr.config.model import Config, Overrides
from fsmr.config.params import with_storable_params
from fsmr.config.read import read_config
from fsmr.config.section import choice_hint
from fsmr.engine.once import build_once
from fsmr.engine.options import Options
from fsmr.paths import relative_if_inside
from fsmr.report import BuildError, ConfigError, Report
from fsmr.wording import show


def build(args: Namespace) -> int:
    return watch(args) if args.watch else _once(args, exporting=False)


def export(args: Namespace) -> int:
    return _once(args, exporting=True)


def watch(
    args: Namespace,
    progress: Progress | None = None,
    on_report: Callable[[Report, Config | None], None] | None = None,
) -> int:
    """`on_report` hears of each build, with the last config that could be read."""
    from fsmr.watch.loop import watch as reports

    options, progress = options_from(args), progress or Progress()
    if not os.path.isfile(args.config):
        config_from(args)  # a mistyped name is an error, not something to wait for
    config: Config | None = None
    names: list[str] = []

    def read() -> Config:
        nonlocal config, names
        config = config_from(args)
        names = [] if args.export is None else _export_names(config, args.export)
        return config

    try:
        for count, built in enumerate(reports(read, options, progress, args.poll)):
            progress.clear()
            report, written = _exported(built, config, names, args.force and not count)
            if on_report:
                on_report(report, config)
            _publish(report, args)
            if not args.json:
                if count:
                    show_line(built, args.verbose, written)
                else:
                    show_summary(built, args.verbose)
                _show_exports(built, report, config, [] if count else names, written)
            if not count:
                progress.notice(f"{'polling' if args.poll else 'watching'} for changes; Ctrl-C stops")
    except KeyboardInterrupt:
        progress.clear()
    return 0


def _once(args: Namespace, exporting: bool) -> int:
    options, progress = options_from(args), Progress()
    config: Config | None = None
    names: list[str] = []
    status = 1
    try:
        config = config_from(args)
        names = _export_names(config, args.names) if exporting else []
        built = build_once(config, options, progress)
    except BuildError as error:
        built, status = error.report, 2 if isinstance(error, ConfigError) else 1
    finally:
        progress.clear()
    report, written = _exported(built, config, names, args.force)
    _publish(report, args)
    if not args.json and built.jobs:
        show_summary(built, args.verbose)
        _show_exports(built, report, config, names, written)
    return 0 if report.ok else status


def _exported(
    built: Report, config: Config | None, names: list[str], force: bool
) -> tuple[Report, list[str]]:
    """The report with the errors of writing these exports, and the names of those that changed."""
    if not config or not names or not built.ok:
        return built, []
    from fsmr.exports.run import write_exports

    errors, written = write_exports(config, names, force)
    return built._replace(errors=errors, is_export_failure=bool(errors)), written


def _show_exports(
    built: Report, report: Report, config: Config | None, names: list[str], written: list[str]
) -> None:
    for export in [config.exports[name] for name in names] if config and report.ok else ():
        paths = (relative_if_inside(path, os.getcwd()) for path in export.paths)
        fate = f"wrote {export.name} to" if export.name in written else f"{export.name} is up to date in"
        print(fate, ", ".join(paths), flush=True)
    if built.ok and not report.ok:
        print("no export was written", flush=True)


def config_from(args: Namespace) -> Config:
    overrides = Overrides(args.source, args.output, args.set)
    return with_storable_params(read_config(os.path.abspath(args.config), overrides))


def options_from(args: Namespace) -> Options:
    executor = args.executor or ("dask" if args.scheduler else "process")
    if executor == "thread":
        start_again_as_a_worker_would()
    return Options(args.workers, args.memory, executor, args.scheduler, args.force, args.verify, args.strict)


def _export_names(config: Config, names: list[str]) -> list[str]:
    problems = [
        config.text.problem(
            ["exports"], f"there is no export {show(name)}", choice_hint(name, config.exports)
        )
        for name in names
        if name not in config.exports
    ]
    if not config.exports:
        hint = "Add one, such as exports: {client: {format: lmdb, path: dist/client}}"
        problems = [config.text.problem([], 'the config has no "exports"', hint)]
    if problems:
        raise ConfigError(Report(problems))
    return list(dict.fromkeys(names or config.exports))


def _publish(report: Report, args: Namespace) -> None:
    show_problems(report)
    if args.json:
        print(json.dumps(report.as_dict()), flush=True)
    if args.report:
        from fsmr.web.render import write_page

        write_page(report, args.report, os.path.basename(args.config))
