"""Builds after no change and after one edited solar system, against the bare walk and doit."""

from pathlib import Path

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.configs import UNIVERSE
from benchmarks.edits import let_age, system_edits
from benchmarks.results import Results
from benchmarks.sides import baseline, fsmr_build, race


def run(bench: Bench, folder: Path, results: Results) -> None:
    source = bench.editable_universe
    build = fsmr_build(folder / "fsmr", source, UNIVERSE)
    baselines = bench.unskipped(**{name: baseline(name, source, folder) for name in ("walk", "doit")})
    baselines |= bench.other(folder, source, UNIVERSE)
    let_age(source)
    race({"fsmr": build} | baselines, rounds=1)

    edits = system_edits(source)
    # fsmr goes first in each round, so the others meet the edit that was made for it.
    for case, side in ("no change", build), ("one edit", build.after(lambda: next(edits).save())):
        others = {f"{name}, {case}": other for name, other in baselines.items()}
        results.add_runs(race({f"fsmr, {case}": side} | others, bench.rounds))
        results.add_ratios(f"fsmr, {case}", *others)

    (reference := baseline("tuned", source, folder)).run()
    results.add_agreement("fsmr and a clean build by script", check_store(build.output, reference.output))
    for name in sorted(baselines.keys() - {"walk"}):
        results.add_agreement(f"fsmr and {name}", check_store(build.output, baselines[name].output))
