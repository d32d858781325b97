"""Time fsmr beside its baselines, and check that all of them make the same tables.

Times are medians of whole processes that take turns. Memory is the peak of the anonymous memory of all of a
side's processes together. Input that is not given is generated, and input that is given is never changed.
"""

import argparse
import json
import os
import platform
import sys
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import targets
from benchmarks.bench import Bench
from benchmarks.chart import draw
from benchmarks.process import Failure
from benchmarks.results import Results
from benchmarks.suites import (
    changes,
    clean,
    commands,
    editing,
    editor,
    incremental,
    lookups,
    lsp,
    memory,
    merge,
    pack,
    prose,
    read,
    rules,
    scaling,
    sheets,
    site,
    small,
    translations,
    watch,
    words,
)
from fsmr.config.model import CODE_LANGUAGES
from fsmr.platform import native

SUITES = {
    suite.__name__.rpartition(".")[2]: suite
    for suite in (
        clean,
        incremental,
        watch,
        read,
        lookups,
        words,
        prose,
        memory,
        scaling,
        pack,
        sheets,
        changes,
        small,
        commands,
        merge,
        editing,
        rules,
        site,
        editor,
        lsp,
        translations,
    )
}
BASELINES = (
    "floor",
    "tuned",
    "tuned_c",
    "no_c",
    "doit",
    "dask",
    "pyyaml",
    "walk",
    "counter",
    *CODE_LANGUAGES.built_in,
)


def existing(path: str) -> Path:
    if not os.path.exists(path):
        raise argparse.ArgumentTypeError(f"{path} does not exist")
    return Path(path).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:13}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=list(SUITES), metavar="SUITE", help="default: all of them")
    add("--universe", type=existing, metavar="FOLDER", help="a region / constellation / solar system tree")
    add("--prose", type=existing, metavar="FOLDER", help="packs of .yml records, with _folder.yml files")
    add("--text", type=existing, metavar="FILE", help="UTF-8 text for the word count")
    add("--project", type=existing, metavar="CONFIG", help="a typed project that exports a pack of all of it")
    add("--workbooks", type=existing, metavar="FOLDER", help="that project's CSV files, saved as workbooks")
    add("--peer-build", metavar="COMMAND", help="a peer's full build of the same tables")
    add("--peer-data", type=existing, metavar="FOLDER", help="what a peer exports for that project")
    add("--peer-reader", metavar="COMMAND", help="its C# reader, built with benchmarks/readers/Measure.cs")
    add("--other", type=existing, metavar="PROGRAM", help="another fsmr, to run beside this one")
    add("--rounds", type=int, default=3, metavar="N", help="turns for each side (default: 3)")
    add("--scale", type=float, default=1, metavar="F", help="size of generated input, and number of edits")
    add("--skip", type=lambda text: text.split(","), default=[], help=f"any of {','.join(BASELINES)}")
    add("--json", type=Path, metavar="FILE", help="write all results here")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the clean suite here")
    options = parser.parse_args()
    for names, known in (options.suites, SUITES), (options.skip, BASELINES):
        if unknown := [name for name in names if name not in known]:
            parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    if options.rounds < 1 or options.scale <= 0:
        parser.error("--rounds and --scale must be above 0")
    if (options.peer_reader and not options.peer_data) or (options.peer_data and not options.project):
        parser.error("--peer-reader needs --peer-data, which needs --project")
    if (options.workbooks or options.peer_build) and not options.project:
        parser.error("--workbooks and --peer-build need --project")
    if not native.compiled:
        print("fsmr has no C module here, so the sides tuned_c and no_c are skipped", file=sys.stderr)
        options.skip += ["tuned_c", "no_c"]
    if options.chart and "clean" not in options.suites:
        parser.error("--chart draws the clean suite, so name that too")
    return options


def run_suite(name: str, bench: Bench) -> Results:
    print(f"\n{name}: {SUITES[name].__doc__}", flush=True)
    results = Results()
    try:
        with TemporaryDirectory(dir=bench.scratch) as folder:
            SUITES[name].run(bench, Path(folder), results)
    except Failure as failure:
        results.failure = str(failure)
        print(f"{name}: error: {failure}", file=sys.stderr)
    return results


def main() -> int:
    options = parse_arguments()
    machine = f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}"
    print(machine)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Every side caches its bytecode.
    with TemporaryDirectory(prefix="fsmr-benchmark-") as scratch:
        given = options.universe, options.prose, options.text, options.project, options.other
        peer = {"peer_data": options.peer_data, "peer_reader": options.peer_reader}
        peer |= {"peer_build": options.peer_build, "given_workbooks": options.workbooks}
        bench = Bench(Path(scratch), options.rounds, options.scale, options.skip, *given, **peer)
        suites = {name: run_suite(name, bench) for name in options.suites}
    print("", *targets.table(suites), sep="\n")
    if options.json:
        found = {name: asdict(results) for name, results in suites.items()}
        document = {"machine": machine, "arguments": sys.argv[1:], "suites": found}
        options.json.write_text(json.dumps(document, indent=2) + "\n")
    if options.chart and not suites["clean"].failure:
        title = f"Clean build on {os.cpu_count()} cores: time and peak memory"
        options.chart.write_text(draw(suites["clean"].timings, title))
    return any(results.failure for results in suites.values())


if __name__ == "__main__":
    sys.exit(main())
