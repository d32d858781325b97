"""`fsmr build`, `fsmr watch` and `fsmr export`."""

import json
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module

from fsmr.cli.idle import export_line
from fsmr.cli.terminal import PROBLEMS_SHOWN, Progress, show_line, show_problems, show_summary
from fsmr.config.model import Config, Overrides
from fsmr.config.read import read_config, with_storable_params
from fsmr.config.section import choice_hint
from fsmr.core.wording import counted, show
from fsmr.engine.builder import build_once
from fsmr.engine.idle import request_of
from fsmr.engine.options import Options
from fsmr.report import BuildError, ConfigError, Report
from fsmr.state import idle_note
from fsmr.state.folder import OutputFolder, finish_writing
from fsmr.store import soundness
from fsmr.store.environment import StoreError
from fsmr.store.runs import Damaged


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
    from fsmr.engine.watch.loop import watch as reports

    options, progress = options_from(args), progress or Progress(_errors_shown(args))
    if not os.path.isfile(args.config):
        config_from(args)  # a mistyped name is an error, not something to wait for
    exports = _Exports(args.force)

    def read() -> Config:
        exports.config = config = config_from(args)
        exports.names = [] if args.export is None else _export_names(config, args.export)
        return config

    def sequel(built: Report, build: Callable[[], Report]) -> Report:
        progress.clear()
        return exports.write(built, build)

    try:
        for count, report in enumerate(reports(read, options, progress, args.poll, sequel)):
            progress.clear()
            if on_report:
                on_report(report, exports.config)
            _publish(report, args)
            if not args.json:
                _show(report, exports, args.verbose, as_line=bool(count))
            if not count:
                progress.notice(f"{'polling' if args.poll else 'watching'} for changes; Ctrl-C stops")
    except KeyboardInterrupt:
        progress.clear()
    return 0


def _once(args: Namespace, exporting: bool) -> int:
    options, exports = options_from(args), _Exports(args.force)
    status = 1
    try:
        exports.config = config = config_from(args)
        exports.names = _export_names(config, args.names) if exporting else []
        request = request_of(config)  # now, since plugins on threads change the import path
        with output_of(config) as folder:
            # Plugins on threads would be taken to depend on what the host imports meanwhile.
            kind = _BeforeExport if exporting and options.executor != "thread" else Progress
            build = partial(build_with_progress, config, options, folder, kind(_errors_shown(args)))
            report = exports.write(build(), build)
            if exporting and report.ok:
                _after_exports(config, exports.names, request)
    except BuildError as error:
        report, status = error.report, 2 if isinstance(error, ConfigError) else 1
    _publish(report, args)
    if not args.json and report.jobs:
        _show(report, exports, args.verbose)
    return 0 if report.ok else status


def _after_exports(config: Config, names: list[str], request: idle_note.Request | None) -> None:
    """Mentions unrecorded translations, and lets the same command end at once the next time."""
    from fsmr.export.memo import add_to_idle_note

    notice = ""
    if any(job.languages[1:] for job in config.jobs.values()):
        from fsmr.workspace.translations.status import count_unrecorded

        if count := count_unrecorded(config):
            remedy = "If they are right, run `fsmr translations accept CONFIG --only unrecorded`"
            notice = f"{counted(count, 'unrecorded translation')} could go stale unseen. {remedy}"
            Progress().notice(notice)
    if request:
        add_to_idle_note(config, request, names, notice)


def output_of(config: Config) -> OutputFolder:
    """For a command that reads what it has built."""
    return OutputFolder(config.output, Progress().notice)


def build_with_progress(config: Config, options: Options, folder: OutputFolder, progress: Progress) -> Report:
    with progress:
        return build_once(config, options, progress, folder)


def _errors_shown(args: Namespace) -> int | None:
    return None if args.json or args.report else PROBLEMS_SHOWN


class _BeforeExport(Progress):
    def check(self) -> None:
        """The host is waiting for its workers, and imports are half of an export after a small edit."""
        import_module("fsmr.export.run")


class _Exports:
    """Those that a command writes after a good build."""

    def __init__(self, force: bool) -> None:
        self._force = force
        self.config: Config | None = None
        self.names: list[str] = []
        self.written: list[str] = []  # those that changed the last time

    def write(self, built: Report, build: Callable[[], Report]) -> Report:
        """With the build's lock still held. Returns its report, with the errors of the exports."""
        if not self.config or not self.names or not built.ok:
            return built
        with suppress(StoreError, Damaged):
            return self._write(self.config, built)
        soundness.distrust(self.config.output)  # so that the build finds the damage, and makes a new store
        built = build()
        return self._write(self.config, built) if built.ok else built

    def show(self) -> None:
        assert self.config
        for name in self.names:
            paths = self.config.exports[name].paths
            print(export_line(name, paths, name in self.written), end="", flush=True)

    def _write(self, config: Config, built: Report) -> Report:
        from fsmr.export.run import write_exports

        errors, self.written = write_exports(config, self.names, self._force, built.changes)
        self._force = False
        return built._replace(errors=errors, is_export_failure=bool(errors))


def _show(report: Report, exports: _Exports, verbose: bool, as_line: bool = False) -> None:
    built = report._replace(errors=[]) if report.is_export_failure else report
    if as_line:
        show_line(built, verbose, exports.written if report.ok else [])
    else:
        show_summary(built, verbose)
        if report.ok:
            exports.show()
    if report.is_export_failure:
        print("no export was written", flush=True)


def overrides_from(args: Namespace) -> Overrides:
    return Overrides(args.source, args.output, args.set)


def config_from(args: Namespace) -> Config:
    path = os.path.abspath(args.config)
    finish_writing(os.path.dirname(path), Progress().notice)
    return with_storable_params(read_config(path, overrides_from(args)))


def options_from(args: Namespace) -> Options:
    executor = args.executor or ("dask" if args.scheduler else "process")
    if executor == "thread":
        start_again_as_a_worker_would()
    switches = {name: getattr(args, name) for name in ("force", "verify", "strict", "early_worker")}
    return Options(args.workers, args.memory, executor, args.scheduler, **switches)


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


def start_again_as_a_worker_would() -> None:
    """For plugins on threads. Returns only if sets already iterate, and files open, as in a worker."""
    is_utf8 = sys.platform != "win32" or sys.flags.utf8_mode
    if os.environ.get("PYTHONHASHSEED") == "0" and is_utf8:
        return
    arguments, variables = sys.orig_argv[1:], os.environ | {"PYTHONHASHSEED": "0"}
    if sys.platform == "win32":  # exec would return to the prompt at once
        from fsmr.platform.windows.job_object import JobObject

        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)  # the child gets them too, and answers for both
        child = JobObject().start([sys.executable, "-X", "utf8", *arguments], env=variables)
        raise SystemExit(child.wait())
    os.execve(sys.executable, [sys.executable, *arguments], variables)
