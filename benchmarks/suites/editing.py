"""`fsmr set` on one cell against a build after that edit, and edits in a workspace that stays open."""

import itertools
import shutil
import time
from pathlib import Path
from statistics import median

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.data.bestiary import write_bestiary
from benchmarks.data.sheets import write_workbooks
from benchmarks.edits import let_age
from benchmarks.process import Failure, measure
from benchmarks.results import Results
from benchmarks.sides import FSMR, Side, race
from fsmr import open as open_store
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.keys import Key, elements_of
from fsmr.engine.options import Options
from fsmr.workspace.editing.setting import SetFields, Update
from fsmr.workspace.editing.values import Assignment
from fsmr.workspace.proposal import Request, propose
from fsmr.workspace.workspace import Workspace

# For each table, a field that takes any number from 2 to 99: of the Pokédex, or of the generated project.
CELLS = {"moves": "pp", "encounters": "max_level", "monsters": "weight", "spawns": "level", "items": "price"}
PASTED = 1000


class Project:
    def __init__(self, config: Path, source: Path, folder: Path) -> None:
        self.source = shutil.copytree(source, folder / "source", copy_function=shutil.copyfile)
        self._path, self.output = config, folder / "build"
        self._options = ["--source", self.source, "--output", self.output]
        self.build = Side([FSMR, "build", config, *self._options], self.output)
        self._numbers = itertools.cycle(range(60, 100))

    def keys(self, table: str) -> list[Key]:
        with open_store(str(self.output)) as tables:
            return list(tables[table])

    def sides(self, table: str) -> tuple[Side, Side]:
        """`set` takes turns with the build that follows it, and so always starts from a finished one."""
        keys, field = self.keys(table), CELLS[table]
        words = [*map(str, elements_of(keys[len(keys) // 2])), f"{field}="]
        command: list[str | Path] = [FSMR, "set", self._path, table, *words, "--write", *self._options]

        def with_next_number() -> None:
            command[command.index("--write") - 1] = f"{field}={next(self._numbers)}"

        return Side(command, self.output, with_next_number), self.build

    def in_a_draft(self, table: str, count: int, rounds: int) -> list[float]:
        """The seconds that each further edit of some cells takes."""
        config = read_config(str(self._path), Overrides([str(self.source)], str(self.output)))
        keys, seconds, draft, proposal = self.keys(table)[:count], [], list[Request](), None
        with Workspace(config.output, config, Options(keep_going=True)) as workspace:
            for number in itertools.islice(self._numbers, rounds + 1):
                updates = (Update((Assignment(CELLS[table], str(number)),), (key,)) for key in keys)
                draft.append(SetFields(table, tuple(updates)))
                start = time.perf_counter()
                proposal = propose(workspace, draft, proposal)
                seconds.append(time.perf_counter() - start)
                if proposal.refusals or table not in proposal.rows:
                    raise Failure(f"the draft changed nothing in {table}: {proposal.refusals}")
        return seconds[1:]  # the first copies the store and starts the workers


def run(bench: Bench, folder: Path, results: Results) -> None:
    if (given := bench.given_project) is None:
        write_bestiary(folder / "bestiary", bench.scale)
        given = folder / "bestiary" / "config.yaml"
    config = read_config(str(given), Overrides())
    text = Path(config.sources[0].root)
    tables = [name for name in CELLS if name in config.jobs and name != "items"]
    if not tables:
        raise Failure(f"{given} has none of the tables whose cells this suite knows")
    workbooks = bench.given_workbooks or write_workbooks(text, folder / "workbooks")
    measure([FSMR, "init", starter := folder / "starter"], {})
    projects = {
        "starter": (Project(starter / "config.yaml", starter / "data", folder / "small"), ["items"]),
        "CSV": (Project(given, text, folder / "csv"), tables),
        "workbooks": (Project(given, workbooks, folder / "xlsx"), tables),
    }
    let_age(folder)
    for name, (project, some) in projects.items():
        project.build.run()
        for table in some:
            names = f"{name}, {table}: set", f"{name}, {table}: build"
            results.add_runs(race(dict(zip(names, project.sides(table), strict=True)), bench.rounds))
            results.add_ratios(*names)
    (from_text, _), (from_workbooks, _) = projects["CSV"], projects["workbooks"]
    results.add_agreement(
        "the edited CSV files and workbooks", check_store(from_text.output, from_workbooks.output)
    )
    for case, count in ("one cell", 1), ("a paste", PASTED):
        seconds = from_text.in_a_draft(tables[0], count, bench.rounds)
        results.add_figure(f"{tables[0]}, {case} in a draft, ms", 1000 * median(seconds))
