"""`fsmr git`."""

import gc
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from fsmr.cli.terminal import printable
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.diagnostics import Failure
from fsmr.report import BuildError, Report
from fsmr.sources import disk
from fsmr.workspace.branches import driver
from fsmr.workspace.branches import install as installing
from fsmr.workspace.branches.cells import Side


def install(args: Namespace) -> int:
    with _reporting():
        for line in installing.install(read_config(args.config, Overrides()), _notice):
            print(printable(line))
    return 0


def resolve(args: Namespace) -> int:
    with _reporting():
        driver.resolve(args.file, Side(args.side), _notice)
    print(printable(f"{args.file} is settled for {args.side}, and staged"))
    return 0


def merge(args: Namespace) -> int:
    gc.set_threshold(1_000_000)  # the versions' rows are many, and have no cycles
    outcome = driver.merge(args.name, args.base, args.ours, args.theirs, args.bases)
    for notice in outcome.notices:
        _notice(f"{args.name}: {notice}")
    for count, each in enumerate(outcome.conflicts, 1):
        shown = each._replace(excerpt=None, hint=each.hint if count == len(outcome.conflicts) else None)
        print(printable(shown.render("error")), file=sys.stderr)
    return installing.CONFLICT if outcome.conflicts else int(not outcome.is_merged)


def text(args: Namespace) -> int:
    with _reporting():
        print("\n".join(driver.text_view(disk.read(args.file))))
    return 0


def _notice(text: str) -> None:
    print(printable(f"fsmr: {text}"), file=sys.stderr)


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        raise BuildError(Report(list(failure.diagnostics))) from None
