"""Watch mode on the universe: the time from a save to a read, CPU when idle, and growth."""

import time
from pathlib import Path

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.configs import UNIVERSE
from benchmarks.edits import let_age, system_edits
from benchmarks.results import Results
from benchmarks.sides import baseline, fsmr_build
from benchmarks.watcher import Watcher, watching


def disk_bytes(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def idle_share(watcher: Watcher, seconds: float) -> float:
    time.sleep(seconds / 10)  # The last build may still be tidying up.
    before = watcher.cpu_seconds()
    time.sleep(seconds)
    return (watcher.cpu_seconds() - before) / seconds


def run(bench: Bench, folder: Path, results: Results) -> None:
    source = bench.editable_universe
    build = fsmr_build(folder / "fsmr", source, UNIVERSE)
    walk = bench.unskipped(walk=baseline("walk", source, folder))
    edits, count = system_edits(source), bench.scaled(1000)
    let_age(source)
    build.run()  # In its own process, so that a clean build's memory cannot hide later growth.

    with watching(build) as watcher:
        watcher.save_to_readable(next(edits), "systems")  # Starts the workers.
        idle = idle_share(watcher, seconds=max(0.5, min(10, 10 * bench.scale)))
        memory, disk = watcher.memory(), disk_bytes(build.output)
        waits, walks = [], []
        for number in range(count):
            waits.append(watcher.save_to_readable(next(edits), "systems"))
            time.sleep(0.02)  # Each save meets a watcher at rest.
            if number % 25 == 0:
                walks += [side.run() for side in walk.values()]
        results.add_timing("save to readable", waits, watcher.memory())
        results.add_runs(dict.fromkeys(walk, walks))
        results.add_ratios("save to readable", "walk")
        results.add_figure("idle CPU, % of a core", 100 * idle)
        results.add_figure(f"memory after {count:,} edits / before", watcher.memory() / memory)
        results.add_figure(f"output folder after {count:,} edits / before", disk_bytes(build.output) / disk)

    (reference := baseline("tuned", source, folder)).run()
    results.add_agreement("fsmr and a clean build by script", check_store(build.output, reference.output))
