"""Git merges two branches of the largest workbook, against a clean build of that workbook alone."""

import csv
import shutil
import subprocess
from pathlib import Path

import yaml

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.data.bestiary import write_bestiary
from benchmarks.data.sheets import write_workbooks
from benchmarks.results import Results
from benchmarks.sides import FSMR, Side, race
from benchmarks.suites.sheets import columns_and_refs
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.sources.routes import Router
from fsmr.types.system import type_system

Rows = list[list[str]]
EDITS = 100  # cells on each side, which also adds a row and deletes one


def run(bench: Bench, folder: Path, results: Results) -> None:
    if (given := bench.given_project) is None:
        write_bestiary(folder / "bestiary", bench.scale)
        given = folder / "bestiary" / "config.yaml"
    config = read_config(str(given), Overrides())
    source = Path(config.sources[0].root)
    largest = max(source.rglob("*.csv"), key=lambda each: each.stat().st_size)
    job = config.jobs[Router(config).of_path(largest.relative_to(source).as_posix()).jobs[0]]
    with largest.open(encoding="utf-8", newline="") as file:
        base = list(csv.reader(file))
    results.add_figure("rows", len(base) - 1)

    project = folder / "project"
    project.mkdir()
    # Without its references, so that the build reads no other file.
    alone = {"files": "sheet.xlsx", "map": "records", "params": dict(job.params)}
    alone["loader"] = columns_and_refs(type_system(config), job.name)["loader"]
    (project / "config.yaml").write_text(yaml.safe_dump({"source": "data", "jobs": {job.name: alone}}))
    git = [
        "git",
        "-C",
        str(project),
        "-c",
        "user.name=benchmark",
        "-c",
        "user.email=benchmark@example.invalid",
    ]

    def call(*command: str | Path) -> None:
        subprocess.run(command, check=True, capture_output=True)

    def commit(branch: str, rows: Rows) -> None:
        call(*git, "checkout", "-B", branch, *["base"] * (branch != "base"))
        save(rows, folder / "text", project / "data")
        call(*git, "add", "data")
        call(*git, "commit", "-m", branch)

    call(*git, "init")
    commit("base", base)
    call(FSMR, "git", "install", project / "config.yaml")
    commit("theirs", edited(base, 1))
    commit("ours", edited(base, 0))
    build = Side([FSMR, "build", project / "config.yaml"], project / "build").clean()
    merge = Side([*git, "merge", "theirs"], project, lambda: call(*git, "checkout", "--detach", "ours"))
    results.add_runs(race({"merge": merge, "build": build}, bench.rounds))
    results.add_ratios("merge", "build", memory=True)

    merged = shutil.copytree(build.output, folder / "merged")
    save(edited(base, 0, 1), folder / "text", project / "data")
    build.run()
    results.add_agreement("the merge and both sides' edits in one file", check_store(merged, build.output))


def save(rows: Rows, scratch: Path, source: Path) -> None:
    scratch.mkdir(exist_ok=True)
    with (scratch / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    write_workbooks(scratch, source)


def edited(base: Rows, *sides: int) -> Rows:
    """Both sides change the same rows, each in a column of its own. The first column must hold numbers."""
    rows = [row.copy() for row in base]
    for side in sides:
        for row in rows[5 :: max(len(rows) // EDITS, 1)]:
            row[-1 - side] = str(int(row[-1 - side] or 0) + 1)
    for side in sorted(sides, reverse=True):
        rows[1 + 2 * side : 3 + 2 * side] = rows[2 + 2 * side], [str(10**9 + side), *base[1][1:]]
    return rows
