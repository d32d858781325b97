"""Where the `fsmr` program starts. Whatever is not plainly a build with nothing to do goes on to `cli`."""

import gc
import sys

from fsmr.cli.idle import answer
from fsmr.platform import usable_cores

_BUILDING = ("build", "export", "watch", "serve", "set", "add", "remove", "rename", "translations")
_INTERRUPTED = 130


def main() -> int:
    try:
        if sys.stdout and (text := answer(sys.argv[1:])):
            sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
            sys.stdout.flush()
            return 0
    except BrokenPipeError:
        pass  # `cli` will meet it too, and knows how to end quietly
    except KeyboardInterrupt:
        print("fsmr: interrupted", file=sys.stderr)
        return _INTERRUPTED
    gc.set_threshold(100_000)  # imports and the walk make many objects, and no garbage
    if not _needs_a_worker(sys.argv[1:]):
        from fsmr.cli import main

        return main.main()
    from fsmr.platform.processes import EarlyWorker

    with EarlyWorker() as worker:
        from fsmr.cli import main

        return main.main(early_worker=worker)


def _needs_a_worker(arguments: list[str]) -> bool:
    """A guess. A worker that was not needed has only kept another core busy."""
    options = {word.partition("=")[0] for word in arguments}
    builds = "--git" in options or (bool(arguments) and arguments[0] in _BUILDING)
    return builds and options.isdisjoint(("--executor", "--scheduler", "--help", "-h")) and usable_cores() > 1
