"""`fsmr set` on one cell against a build after that edit."""

import itertools
from pathlib import Path

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.edits import let_age
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import Side, race
from fsmr.core.keys import elements_of

# For each table, a field that takes any number from 2 to 99: of the Pokédex, or of the generated project.
CELLS = {"moves": "pp", "encounters": "max_level", "monsters": "weight", "spawns": "level", "items": "price"}
NUMBERS = range(60, 100)


def setting(project: Project, table: str) -> Side:
    keys, numbers = project.keys(table), itertools.cycle(NUMBERS)
    side = project.command("set", table, *map(str, elements_of(keys[len(keys) // 2])), "", "--write")

    def with_next_number() -> None:
        side.command[-2] = f"{CELLS[table]}={next(numbers)}"

    return side.after(with_next_number)


def run(bench: Bench, folder: Path, results: Results) -> None:
    from_text = Project(bench.project, folder / "csv")
    from_workbooks = Project(bench.project, folder / "xlsx", bench.workbooks)
    tables = [name for name in from_text.known_tables(CELLS) if name != "items"]
    projects = {
        "starter": (Project(bench.starter, folder / "starter"), ["items"]),
        "CSV": (from_text, tables),
        "workbooks": (from_workbooks, tables),
    }
    let_age(folder)
    for name, (project, some) in projects.items():
        project.build.run()
        for table in some:
            # `set` takes turns with the build that follows it, and so always starts from a finished one.
            sides = {
                f"{name}, {table}: set": setting(project, table),
                f"{name}, {table}: build": project.build,
            }
            results.add_runs(race(sides, bench.rounds))
            results.add_ratios(*sides)
    results.add_agreement(
        "the edited CSV files and workbooks", check_store(from_text.output, from_workbooks.output)
    )
