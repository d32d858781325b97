"""A tree of text-heavy records, against a PyYAML script, and with the types that fsmr infers."""

import re
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import yaml
import yaml_rs

from benchmarks.agreement import check_store, same, same_but_typed
from benchmarks.bench import Bench
from benchmarks.configs import prose_records
from benchmarks.edits import let_age
from benchmarks.results import Results
from benchmarks.sides import baseline, fsmr_build, race, with_inferred_types

CONFIG = {
    "directory_files": ["**/_folder.yml"],
    "jobs": {"records": {"files": "**/*.yml", "map": "prose:records"}},
}
BARE_SCALAR = re.compile(r"[-+.]?\w([\w.:+-]| (?=\d))*(?<!:)")


def differs_by_yaml_version(new: Any, old: Any) -> bool:
    """Whether one scalar could be read as `new` by YAML 1.2 and as `old` by YAML 1.1."""
    if isinstance(new, str) and BARE_SCALAR.fullmatch(new):  # no, 1_000, 1:30, a timestamp
        read = yaml.safe_load(new)
        return same(read.isoformat() if isinstance(read, date) else read, old)
    if isinstance(old, str) and BARE_SCALAR.fullmatch(old):  # 1e3, 0o17, 09
        return same(new, yaml_rs.loads(old, parse_datetime=False))
    return type(new) is type(old) is int and f"{old:o}" == str(new)  # 017


def run(bench: Bench, folder: Path, results: Results) -> None:
    build = fsmr_build(folder / "fsmr", bench.prose, CONFIG)
    baselines = bench.unskipped(pyyaml=baseline("prose_pyyaml", bench.prose, folder).clean())
    no_c = bench.unskipped(no_c=fsmr_build(folder / "no_c", bench.prose, CONFIG).without_c().clean())
    results.add_runs(race({"fsmr": build.clean()} | no_c | baselines, bench.rounds))
    for name, side in no_c.items():
        results.add_agreement(f"fsmr and {name}", check_store(build.output, side.output))
        results.add_ratios(name, *baselines)
    for name, side in baselines.items():
        rows = check_store(build.output, side.output, partial(same, excuse=differs_by_yaml_version))
        results.add_agreement(f"fsmr and {name}", rows)
    results.add_ratios("fsmr", *baselines, memory=True)

    untyped = fsmr_build(folder / "untyped", bench.prose, config := prose_records(bench.prose))
    typed = with_inferred_types(fsmr_build(folder / "typed", bench.prose, config))
    let_age(bench.prose)
    results.add_runs(race({"typed": typed.clean(), "untyped": untyped.clean()}, bench.rounds))
    results.add_agreement("typed and untyped", check_store(typed.output, untyped.output, same_but_typed))
    results.add_ratios("typed", "untyped", cpu=True)
