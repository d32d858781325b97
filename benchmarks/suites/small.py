"""The project that `fsmr init` makes, where start-up is all: a build after one edit, and an idle export."""

from pathlib import Path

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.edits import let_age, raise_number
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import race

TURNS = 5  # in each round, since they are short


def run(bench: Bench, folder: Path, results: Results) -> None:
    projects = {"": Project(bench.starter, folder / "fsmr")}
    if bench.other_fsmr:
        projects["other, "] = Project(bench.starter, folder / "other", program=bench.other_fsmr)
    let_age(folder)
    idle = {f"{prefix}idle export": project.export for prefix, project in projects.items()}
    race(idle, rounds=1)
    results.add_runs(race(idle, TURNS * bench.rounds))
    edited = {
        f"{prefix}one edit": project.build.after(raise_number, project.source / "items" / "potions.csv")
        for prefix, project in projects.items()
    }
    results.add_runs(race(edited, TURNS * bench.rounds))
    for case in "idle export", "one edit":
        results.add_ratios(case, f"other, {case}")

    (anew := Project(projects[""].path, folder / "anew")).build.run()
    for prefix, project in projects.items():
        results.add_agreement(f"{prefix}one edit and from nothing", check_store(project.output, anew.output))
