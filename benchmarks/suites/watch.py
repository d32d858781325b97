"""Watch mode on the universe: the time from a save to a read, CPU when idle, and growth."""

import time
from pathlib import Path

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.configs import UNIVERSE
from benchmarks.edits import let_age, system_edits
from benchmarks.results import Results
from benchmarks.sides import Side, baseline, fsmr_build
from benchmarks.watcher import Watcher, watching


def idle_share(watcher: Watcher, seconds: float) -> float:
    time.sleep(seconds / 10)  # The last build may still be tidying up.
    before = watcher.cpu_seconds()
    time.sleep(seconds)
    return (watcher.cpu_seconds() - before) / seconds


def watch(bench: Bench, build: Side, walk: dict[str, Side], results: Results, prefix: str) -> None:
    source = bench.editable_universe
    edits, count = system_edits(source), bench.scaled(1000)
    let_age(source)
    build.run()  # In its own process, so that a clean build's memory cannot hide later growth.

    with watching(build) as watcher:
        watcher.save_to_readable(next(edits), "systems")  # Starts the workers.
        idle = idle_share(watcher, seconds=max(0.5, min(10, 10 * bench.scale)))
        memory, disk = watcher.memory(), build.output_bytes()
        waits, walks = [], []
        for number in range(count):
            waits.append(watcher.save_to_readable(next(edits), "systems"))
            time.sleep(0.02)  # Each save meets a watcher at rest.
            if number % 25 == 0:
                walks += [side.run() for side in walk.values()]
        results.add_timing(f"{prefix}save to readable", waits, watcher.memory())
        results.add_runs({prefix + name: walks for name in walk})
        results.add_ratios(f"{prefix}save to readable", f"{prefix}walk")
        results.add_figure(f"{prefix}idle CPU, % of a core", 100 * idle)
        growth = {"memory": watcher.memory() / memory, "output folder": build.output_bytes() / disk}
        for name, ratio in growth.items():
            results.add_figure(f"{prefix}{name} after {count:,} edits / before", ratio)


def run(bench: Bench, folder: Path, results: Results) -> None:
    source = bench.editable_universe
    walk = bench.unskipped(walk=baseline("walk", source, folder))
    # One after the other, since two watchers would both answer each save.
    for name, other in bench.other(folder, source, UNIVERSE).items():
        watch(bench, other, walk, results, f"{name}, ")
    watch(bench, build := fsmr_build(folder / "fsmr", source, UNIVERSE), walk, results, "")
    results.add_ratios("save to readable", "other, save to readable", memory=True)

    (reference := baseline("tuned", source, folder)).run()
    results.add_agreement("fsmr and a clean build by script", check_store(build.output, reference.output))
