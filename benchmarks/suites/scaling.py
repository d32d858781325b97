"""Ten times the files and ten times the jobs, in clean, no-change and watch builds."""

import time
from pathlib import Path

import msgpack

from benchmarks.agreement import check_table
from benchmarks.baselines.store import int_key
from benchmarks.baselines.universe import parse_fast
from benchmarks.bench import Bench
from benchmarks.edits import edits, let_age
from benchmarks.results import Results
from benchmarks.sides import Side, fsmr_build, race
from benchmarks.watcher import watching


def write_items(root: Path, count: int) -> list[Path]:
    paths = [root / f"{number // 1000}" / f"{number // 50}" / f"{number}.yaml" for number in range(count)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"id: {number}\nname: Item {number}\nweight: 0.5\ntags: [small, common]\n")
    return paths


def job_names(count: int) -> list[str]:
    return [f"items{number}" for number in range(count)]


def build_of(project: Path, source: Path, jobs: int) -> Side:
    """Every job maps every file, so ten times the jobs is ten times the rows."""
    config = {
        name: {"files": "**/*.yaml", "map": "records", "params": {"key": "id"}} for name in job_names(jobs)
    }
    return fsmr_build(project, source, {"jobs": config})


def run(bench: Bench, folder: Path, results: Results) -> None:
    few, many, count = folder / "few", folder / "many", bench.scaled(10_000)
    files = {few: write_items(few, count), many: write_items(many, 10 * count)}
    cases = {
        f"{len(files[source]):,} files, {jobs} jobs": (source, jobs)
        for source, jobs in ((few, 10), (many, 10), (few, 100))
    }
    builds = {case: build_of(folder / f"fsmr{n}", *cases[case]) for n, case in enumerate(cases)}
    let_age(many)
    results.add_runs(race({f"clean, {case}": side.clean() for case, side in builds.items()}, bench.rounds))
    results.add_runs(race({f"no change, {case}": side for case, side in builds.items()}, bench.rounds))

    for case, (source, jobs) in cases.items():
        with watching(builds[case]) as watcher:
            changes, waits = edits(files[source], "id", "weight"), []
            for _ in range(1 + 5 * bench.rounds):
                waits.append(watcher.save_to_readable(next(changes), "items0"))
                time.sleep(0.02)
            # The first save also starts the workers.
            results.add_timing(f"watch, {case}", waits[1:], watcher.memory())
        rows = [(int_key(n), msgpack.packb(parse_fast(str(path)))) for n, path in enumerate(files[source])]
        agreed = {name: check_table(builds[case].output, name, rows) for name in job_names(jobs)}
        results.add_agreement(f"{case} and the source", agreed)

    for kind in "clean", "no change", "watch":
        base, *grown = (results.timings[f"{kind}, {case}"] for case in cases)
        for what, timing in zip(("files", "jobs"), grown, strict=True):
            results.add_figure(f"{kind}, growth with 10 times the {what}", timing.seconds / base.seconds)
            memory = timing.megabytes / base.megabytes
            results.add_figure(f"{kind}, growth with 10 times the {what}, memory", memory)
