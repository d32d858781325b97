"""The `fsmr` program: runs a command, and turns its exceptions into messages and an exit status."""

import faulthandler
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from fsmr.cli.parser import make_parser
from fsmr.cli.streams import is_closed_pipe, use_utf8
from fsmr.cli.terminal import show_problems
from fsmr.report import BuildError, ConfigError
from fsmr.store.environment import StoreError

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    use_utf8()
    parser = make_parser()
    args = parser.parse_args(arguments)
    if getattr(args, "scheduler", None) and args.executor not in (None, "dask"):
        parser.error("--scheduler goes only with --executor dask")
    for number in (signal.SIGTERM, signal.Signals["SIGBREAK" if sys.platform == "win32" else "SIGHUP"]):
        if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, signal.default_int_handler)  # clean up as for Ctrl-C
    if sys.stderr is not None and sys.stderr is sys.__stderr__:
        faulthandler.enable()  # a failing disk can crash LMDB, which would end the process without a word
    gc.set_threshold(100_000)  # the walk makes many objects and no cycles
    try:
        status: int = getattr(import_module(f"fsmr.cli.{args.module}"), args.function)(args)
        sys.stdout.flush()
        return status
    except BuildError as error:
        show_problems(error.report)
        return 2 if isinstance(error, ConfigError) else 1
    except StoreError as error:
        print(f"fsmr: error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        if is_closed_pipe(error):  # without this, Python complains as it exits
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return int(args.function == "diff")
        print(f"fsmr: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("fsmr: interrupted", file=sys.stderr)
        return INTERRUPTED
    finally:
        gc.freeze()  # or Python would search them all for cycles as it exits
