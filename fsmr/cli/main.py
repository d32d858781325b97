"""The `fsmr` program: runs a command, and turns its exceptions into messages and an exit status."""

import faulthandler
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from fsmr.cli.parser import make_parser
from fsmr.cli.terminal import is_closed_pipe, show_problems, use_utf8
from fsmr.report import BuildError, ConfigError
from fsmr.store.environment import StoreError

if TYPE_CHECKING:
    from fsmr.platform.processes import EarlyWorker

INTERRUPTED = 130
_TAKE_A_PATH_FIRST = ("get", "dump", "explain", "find", "uses", "export", "set", "add", "remove")


def main(arguments: Sequence[str] | None = None, early_worker: "EarlyWorker | None" = None) -> int:
    use_utf8()
    words, status = list(sys.argv[1:] if arguments is None else arguments), 2
    try:
        return (status := _run(words, early_worker))
    finally:
        if status in (1, 2) and _lacks_its_config(words):
            print(
                f"Name the config first: fsmr {words[0]} config.yaml {' '.join(words[1:])}", file=sys.stderr
            )


def _lacks_its_config(words: list[str]) -> bool:
    if len(words) < 2 or words[0] not in _TAKE_A_PATH_FIRST or not words[1].isidentifier():
        return False
    return words[1] != "build" and not os.path.exists(words[1]) and os.path.isfile("config.yaml")


def _run(arguments: list[str], early_worker: "EarlyWorker | None") -> int:
    parser = make_parser(arguments[0] if arguments else None)
    args, rest = parser.parse_known_args(arguments)
    args.early_worker = early_worker
    if getattr(args, "takes_late_words", False):  # argparse gives a list only the words before an option
        args.words += [word for word in rest if not word.startswith("--")]
        rest = [word for word in rest if word.startswith("--")]
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if getattr(args, "scheduler", None) and args.executor not in (None, "dask"):
        parser.error("--scheduler goes only with --executor dask")
    if args.function == "build" and args.poll and not args.watch:
        parser.error("--poll goes only with --watch")
    for number in (signal.SIGTERM, signal.Signals["SIGBREAK" if sys.platform == "win32" else "SIGHUP"]):
        if signal.getsignal(number) == signal.SIG_DFL:  # and not ignored, as under nohup
            signal.signal(number, signal.default_int_handler)  # clean up as for Ctrl-C
    if sys.stderr is not None and sys.stderr is sys.__stderr__:
        faulthandler.enable()  # a failing disk can crash LMDB, which would end the process without a word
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
