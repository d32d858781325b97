"""A clean build and one edit of a project with checks and computed fields, against the same without them."""

from pathlib import Path
from typing import Any

import yaml

from benchmarks.bench import Bench
from benchmarks.data.bestiary import write_bestiary
from benchmarks.edits import let_age, raise_number
from benchmarks.process import Failure
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import race
from fsmr import open as open_tables
from fsmr.config.model import Config, Overrides
from fsmr.config.read import read_config


def run(bench: Bench, folder: Path, results: Results) -> None:
    given = bench.given_project
    if given is None or not read_config(str(given), Overrides()).has_rules:
        write_bestiary(folder / "bestiary", bench.scale, has_rules=True)
        given = folder / "bestiary" / "config.yaml"
    ruled, plain = (Project(given, folder / name) for name in ("rules", "plain"))
    remove_rules(plain.config)
    let_age(folder)

    results.add_runs(race({"rules": ruled.build.clean(), "plain": plain.build.clean()}, bench.rounds))
    edits = {
        "rules, one edit": ruled.build.after(raise_number, ruled.largest_file()),
        "plain, one edit": plain.build.after(raise_number, plain.largest_file()),
    }
    results.add_runs(race(edits, bench.rounds))
    results.add_ratios("rules", "plain", memory=True)
    results.add_ratios("rules, one edit", "plain, one edit")
    results.add_agreement("the written fields, with rules and without", compare(ruled.config, plain.config))


def remove_rules(config: Config) -> None:
    def without(part: dict[str, Any]) -> dict[str, Any]:
        fields = part.get("fields", {}).items()
        written = {name: each for name, each in fields if not (isinstance(each, dict) and "compute" in each)}
        return {key: written if key == "fields" else each for key, each in part.items() if key != "checks"}

    path = Path(config.text.file or "")
    data = yaml.safe_load(path.read_bytes())
    for key, parts in ("types", config.types.declarations), ("jobs", data["jobs"]):
        data[key] = {name: without(each) for name, each in parts.items()}
    path.write_text(yaml.safe_dump(data, sort_keys=False))


def compare(ruled: Config, plain: Config) -> dict[str, int]:
    with open_tables(ruled.output) as tables, open_tables(plain.output) as plain_tables:
        for name, table in plain_tables.items():
            rows = dict(table.items())
            written = {
                key: {field: row[field] for field in rows.get(key, row)} if isinstance(row, dict) else row
                for key, row in tables[name].items()
            }
            if written != rows:
                raise Failure(f"the rules have changed the table {name}")
        return {name: len(table) for name, table in plain_tables.items()}
