"""First builds of 3 GB, and of one key with 20 million values, against a tenth of each."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgpack

from benchmarks.agreement import check_table
from benchmarks.baselines.store import Row, int_key
from benchmarks.bench import Bench
from benchmarks.results import MB, Results
from benchmarks.sides import fsmr_build

FEW_OPEN_FILES = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
# A prime above any count of events: its multiples visit each id once, far from key order.
STRIDE = 2_654_435_761


def message(number: int) -> str:
    return f"event {number:09} " * 47


def write_events(path: Path, count: int) -> Iterator[Row]:
    """Write lines of 1,000 bytes, of which the table keeps three quarters. Returns that table."""
    with path.open("w") as file:
        for number in (index * STRIDE % count for index in range(count)):
            file.write(f'{{"id": {number:9}, "message": "{message(number)}", "trace": "{"-" * 202}"}}\n')
    return ((int_key(number), msgpack.packb(message(number))) for number in range(count))


def write_numbers(path: Path, count: int) -> Iterator[Row]:
    with path.open("w") as file:
        file.writelines(f"{number}\n" for number in range(count))
    return iter([(int_key(1), msgpack.packb(count))])


EVENTS = {"loader": "jsonl", "map": "synthetic:messages", "split": "8MiB"}
NUMBERS = {"loader": "lines", "map": "synthetic:one_key", "split": "8MiB"}
CASES = {
    "large table": (3_000_000, write_events, EVENTS),
    "one key": (20_000_000, write_numbers, NUMBERS | {"reduce": "synthetic:count_in_order"}),
}


def run(bench: Bench, folder: Path, results: Results) -> None:
    """Each build runs once: what matters here is memory, which hardly varies."""
    source, project = folder / "source", folder / "fsmr"
    source.mkdir()
    for case, (count, write, job) in CASES.items():
        tenth = f"{case}, a tenth"
        for name, size in (tenth, count // 10), (case, count):
            expected = write(source / "input", bench.scaled(size))
            config = {"jobs": {"rows": {"files": "input", **job}}}
            build = fsmr_build(project, source, config, "--memory", "128MiB")
            results.add_runs({name: [replace(build, command=[*FEW_OPEN_FILES, *build.command]).run()]})
            rows = check_table(build.output, "rows", expected)
            results.add_agreement(f"{name} and the generator", {"rows": rows})
            results.add_figure(f"{name}: input, MB", (source / "input").stat().st_size / MB)
            results.add_figure(f"{name}: store, MB", (build.output / "data.mdb").stat().st_size / MB)
            shutil.rmtree(project)
        results.add_ratios(case, tenth, memory=True)
