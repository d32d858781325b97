"""Where the `fsmr` program starts. Whatever is not plainly a build with nothing to do goes on to `cli`."""

import gc
import os
import sys
import time

from fsmr.core.wording import duration
from fsmr.platform import usable_cores
from fsmr.sources import disk
from fsmr.state import idle_note

_SWITCHES = ("--json", "-v", "--verbose", "--strict")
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


def answer(arguments: list[str]) -> str | None:
    """What this command line would print, if it is certain to find nothing to do."""
    started = time.perf_counter()
    if (given := _parse(arguments)) is None:
        return None
    try:
        config = os.path.abspath(given[""][0] if given[""] else "config.yaml")
        output = os.path.abspath(given["--output"][-1] if given["--output"] else _likely_output(config))
        found = idle_note.if_it_holds(idle_note.Request(config, output, given["--source"], given["--set"]))
    except (OSError, ValueError):
        return None
    if found is None:
        return None
    seconds = time.perf_counter() - started
    if not given["--json"]:
        return f"{found.summary}{duration(seconds)})\n"
    import json

    cpu = {"host": round(time.process_time(), 4), "workers": 0.0}
    return json.dumps(json.loads(found.report) | {"seconds": round(seconds, 4), "cpu_seconds": cpu}) + "\n"


def _parse(arguments: list[str]) -> dict[str, list[str]] | None:
    """Each option's values, and under "" the config. Importing argparse takes as long as a small walk."""
    if arguments[:1] != ["build"]:
        return None
    given: dict[str, list[str]] = {
        name: [] for name in ("", "--source", "--output", "--set", "-j", *_SWITCHES)
    }
    words = iter(arguments[1:])
    for word in words:
        if word in _SWITCHES:
            name, value = word, "yes"
        elif word.startswith("-j"):
            name, value = "-j", word[2:] or next(words, "")
        elif word.startswith("-"):
            name, is_joined, value = word.partition("=")
            name, value = name.replace("--workers", "-j"), value if is_joined else next(words, "")
            if word.partition("=")[0] not in ("--source", "--output", "--set", "--workers"):
                return None
        else:
            name, value = "", word
        if not value or value[0] == "-":
            return None
        given[name].append(value)
    are_counts = all(each.isdecimal() and len(each) < 4 and int(each) for each in given["-j"])
    return given if are_counts and len(given[""]) <= 1 else None


def _likely_output(config: str) -> str:
    """Without parsing YAML. A wrong guess finds no note, or one that does not hold."""
    output = "build"
    if os.path.isfile(config):  # and no pipe, which can be read only once
        for line in disk.read(config).decode("utf-8", "replace").lstrip("\ufeff").splitlines():
            if line.startswith("output:"):
                output = line.removeprefix("output:").partition(" #")[0].strip().strip("\"'")
    return os.path.join(os.path.dirname(config), output)
