"""`fsmr.build`."""

import faulthandler
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from fsmr import wire
from fsmr.config.model import Config, Overrides
from fsmr.config.read import read_config, with_storable_params
from fsmr.config.section import parse_size
from fsmr.engine.builder import build_once
from fsmr.engine.options import DEFAULT_MEMORY, EXECUTORS, Listener, Options, Reminders
from fsmr.platform.processes import python_command
from fsmr.report import BuildError, ConfigError, Report
from fsmr.state.folder import finish_writing
from fsmr.store.connection import claim

Path = str | os.PathLike[str]


def build(
    config: Path | Mapping[str, Any],
    *,
    workers: int | None = None,
    memory: int | str = DEFAULT_MEMORY,
    executor: str | None = None,
    scheduler: str | None = None,
    force: bool = False,
    verify: bool = False,
    strict: bool = False,
    source: Path | Sequence[Path] = (),
    output: Path | None = None,
    params: Mapping[str, Mapping[str, Any]] | None = None,
) -> Report:
    """Bring the tables of a config file, or of a dict of the same shape, up to date.

    Raises BuildError if the build fails, and its subclass ConfigError if the config is wrong.
    """
    size, executor = parse_size(memory), executor or ("dask" if scheduler else "process")
    if size is None or executor not in EXECUTORS or (workers is not None and workers < 1):
        raise ValueError(f"memory must be a size, executor one of {EXECUTORS}, and workers at least 1")
    sources = [source] if isinstance(source, str | os.PathLike) else source
    overrides = Overrides(
        [os.fspath(each) for each in sources], os.fspath(output or "") or None, params=params or {}
    )
    if not isinstance(config, Mapping):
        finish_writing(os.path.dirname(os.path.abspath(config)), _Notices().notice)
    checked = read_config(config if isinstance(config, Mapping) else os.fspath(config), overrides)
    checked = with_storable_params(checked)
    options = Options(workers, size, executor, scheduler, force, verify, strict)
    with claim(checked.output) as is_free:
        report = _build(checked, options) if is_free else _build_in_child(checked, options)
    if not report.ok:
        raise BuildError(report)
    return report


class _Notices(Listener):
    def __init__(self) -> None:
        self._reminders = Reminders()

    def slow_calls(self, calls: list[str]) -> None:
        for line in self._reminders.lines(calls):
            self.notice(line)

    def notice(self, text: str) -> None:
        print(f"fsmr: {text}", file=sys.stderr)


def _build(config: Config, options: Options) -> Report:
    return build_once(config, options, _Notices())


def _build_in_child(config: Config, options: Options) -> Report:
    """This process has the store open for reading, and LMDB lets a process open it only once."""
    request = wire.encode((config, list(options), sys.path))
    child = subprocess.run(
        python_command(__name__, "_serve_parent"), input=request, stdout=subprocess.PIPE, check=True
    )
    answer: tuple[Report, bool] = wire.decode(child.stdout)
    report, is_config_error = answer
    if is_config_error:
        raise ConfigError(report)
    return report


def _serve_parent() -> None:
    faulthandler.enable()
    config, options, sys.path[:] = wire.decode(sys.stdin.buffer.read())
    try:
        answer = _build(config, Options(*options)), False
    except BuildError as error:
        answer = error.report, isinstance(error, ConfigError)
    sys.stdout.buffer.write(wire.encode(answer))
