"""`fsmr set` on one cell against a build after that edit, and edits in a workspace that stays open."""

import itertools
import time
from pathlib import Path
from statistics import median

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.edits import let_age
from benchmarks.process import Failure
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import Side, race
from fsmr.core.keys import elements_of
from fsmr.engine.options import Options
from fsmr.workspace.editing.setting import SetFields, Update
from fsmr.workspace.editing.values import Assignment
from fsmr.workspace.proposal import Request, propose
from fsmr.workspace.workspace import Workspace

# For each table, a field that takes any number from 2 to 99: of the Pokédex, or of the generated project.
CELLS = {"moves": "pp", "encounters": "max_level", "monsters": "weight", "spawns": "level", "items": "price"}
PASTED = 1000
NUMBERS = range(60, 100)


def setting(project: Project, table: str) -> Side:
    keys, numbers = project.keys(table), itertools.cycle(NUMBERS)
    side = project.command("set", table, *map(str, elements_of(keys[len(keys) // 2])), "", "--write")

    def with_next_number() -> None:
        side.command[-2] = f"{CELLS[table]}={next(numbers)}"

    return side.after(with_next_number)


def in_a_draft(project: Project, table: str, count: int, rounds: int) -> list[float]:
    """The seconds that each further edit of some cells takes."""
    keys, seconds, draft, proposal = project.keys(table)[:count], [], list[Request](), None
    with Workspace(project.config.output, project.config, Options(keep_going=True)) as workspace:
        for number in itertools.islice(itertools.cycle(NUMBERS), rounds + 1):
            updates = (Update((Assignment(CELLS[table], str(number)),), (key,)) for key in keys)
            draft.append(SetFields(table, tuple(updates)))
            start = time.perf_counter()
            proposal = propose(workspace, draft, proposal)
            seconds.append(time.perf_counter() - start)
            if proposal.refusals or table not in proposal.rows:
                raise Failure(f"the draft changed nothing in {table}: {proposal.refusals}")
    return seconds[1:]  # the first copies the store and starts the workers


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
    for case, count in ("one cell", 1), ("a paste", PASTED):
        seconds = in_a_draft(from_text, tables[0], count, bench.rounds)
        results.add_figure(f"{tables[0]}, {case} in a draft, ms", 1000 * median(seconds))
