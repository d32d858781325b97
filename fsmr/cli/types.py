"""`fsmr types`."""

from argparse import Namespace
from pathlib import Path

from fsmr.cli.building import build_with_progress, config_from, options_from, output_of
from fsmr.cli.terminal import Progress, show_problems
from fsmr.config.model import Config
from fsmr.core.wording import counted, show
from fsmr.report import ConfigError, Report
from fsmr.store.reader import Tables


def types(args: Namespace) -> int:
    config = config_from(args)
    return _infer(config, args) if args.infer else _write_schemas(config, args.json_schema)


def _infer(config: Config, args: Namespace) -> int:
    from fsmr.workspace.inference.infer import as_yaml, infer

    with output_of(config) as folder:
        report = build_with_progress(config, options_from(args), folder, Progress())
        show_problems(report)
        if not report.ok:
            return 1
        with Tables(config.output) as tables, tables.snapshot() as snapshot:
            draft = infer(config, snapshot)
    for name, job in config.jobs.items():
        if not job.is_typed and name not in draft["jobs"]:
            Progress().notice(f"job {show(name)} has no rows to draft a type from")
    print(as_yaml(draft), end="")
    return 0


def _write_schemas(config: Config, folder: str) -> int:
    from fsmr.workspace.inference.json_schema import schemas, write_schemas

    if not (found := schemas(config)):
        hint = "`fsmr types CONFIG --infer` drafts some from the data."
        raise ConfigError(Report([config.text.problem([], 'the config has no "types"', hint)]))
    write_schemas(found, Path(folder))
    print(f"wrote {counted(len(found), 'schema')} to {folder}")
    return 0
