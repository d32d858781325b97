"""Word count on one large file, against a Dask bag and a Counter script."""

from pathlib import Path

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.results import Results
from benchmarks.sides import baseline, fsmr_build, race

JOB = {"files": "*.txt", "loader": "lines", "split": "8MiB", "map": "fsmr.plugins.text:words"}


def run(bench: Bench, folder: Path, results: Results) -> None:
    build = fsmr_build(folder / "fsmr", bench.text.parent, {"jobs": {"words": JOB | {"reduce": "sum"}}})
    baselines = bench.unskipped(
        counter=baseline("words_counter", bench.text, folder).clean(),
        dask=baseline("words_dask", bench.text, folder).clean(),
    )
    results.add_runs(race({"fsmr": build.clean()} | baselines, bench.rounds))
    for name, side in baselines.items():
        results.add_agreement(f"fsmr and {name}", check_store(build.output, side.output))
    results.add_ratios("fsmr", *baselines, memory=True)
