"""`diff --git` and `patch` of one row, and builds of many changed or wrong rows, against a clean build."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import fsmr
from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.data.sheets import read_rows, write_rows
from benchmarks.edits import let_age, raise_number
from benchmarks.process import Failure
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import FSMR, Side, race, report
from fsmr.types.model import INT_RANGES, RefTo, Scalar, Type, required
from fsmr.types.system import type_system

WRONG_ROWS = 10_000


def last_column(project: Project, file: Path, fits: Callable[[Type], bool]) -> int:
    """Of those that are no part of the key, and whose type fits."""
    job, system = project.job_of(file), type_system(project.config)
    [struct] = system.structs_of(system.tables[job.name].value)
    key = [key] if isinstance(key := job.params["key"], str) else key
    names = {field.name for field in struct.fields if fits(required(field.type))} - set(key)
    if not (columns := [index for index, name in enumerate(read_rows(file)[0]) if name in names]):
        raise Failure(f"{file} has no column that this suite can change")
    return columns[-1]


def change_every_row(project: Project) -> None:
    for file in project.source.rglob("*.csv"):
        column = last_column(project, file, lambda type: type is Scalar.STR or type in INT_RANGES)
        header, *rows = read_rows(file)
        for row in rows:
            cell = row[column] or "0"
            row[column] = str(int(cell) + 1) if cell.lstrip("-").isdecimal() else f"{cell}s"
        write_rows(file, [header, *rows])


def break_references(project: Project, count: int) -> None:
    """Each row names a missing row of its own, so no two errors have one cause."""
    column = last_column(project, file := project.largest_file(), lambda type: isinstance(type, RefTo))
    header, *rows = read_rows(file)
    for number in range(count):
        rows[number * len(rows) // count][column] = str(1_000_000 + number)
    write_rows(file, [header, *rows])


def check_patch(old: Path, patch: Path, new: Path) -> dict[str, int]:
    with fsmr.open(old, patch) as patched, fsmr.open(new) as tables:
        for name, table in tables.items():
            if list(patched[name].items()) != list(table.items()):
                raise Failure(f"the patch does not give the new pack's {name}")
        return {name: len(table) for name, table in tables.items()}


def run(bench: Bench, folder: Path, results: Results) -> None:
    plain, edited, changed, wrong, broken = (
        Project(bench.project, folder / name) for name in ("plain", "edited", "changed", "wrong", "broken")
    )
    edited.commit_all()
    edited.export.run()
    old, patch = shutil.copyfile(edited.pack, folder / "old.pack"), folder / "game.patch"
    raise_number(edited.largest_file())
    race({"changed": changed.build, "broken": broken.build}, rounds=1)
    for project in wrong, broken:
        break_references(project, count := bench.scaled(WRONG_ROWS))
    let_age(folder)
    edited.export.run()

    sides = {
        "clean": plain.build.clean(),
        "diff --git": edited.command("diff", "--git", "HEAD", "--json", status=1),
        "patch": Side([FSMR, "patch", old, edited.pack, "-o", patch], patch),
        "every row changed": changed.build.after(change_every_row, changed),
        "wrong rows, clean": wrong.command("build", status=1).clean(),
        "wrong rows": broken.command("build", status=1),  # A failed build saves nothing, so each is alike.
    }
    results.add_runs(runs := race(sides, bench.rounds))

    if [row["change"] for row in json.loads(runs["diff --git"][-1].stdout)["rows"]] != ["changed"]:
        raise Failure("`diff --git` did not find just the edited row")
    results.add_agreement("the patched pack and the new one", check_patch(old, patch, edited.pack))
    (anew := Project(changed.path, folder / "anew")).build.run()
    results.add_agreement("every row changed and from nothing", check_store(changed.output, anew.output))
    for project in wrong, broken:
        if (found := len(report(project.command("build", "--json", status=1).run())["errors"])) != count:
            raise Failure(f"{count:,} wrong rows gave {found:,} errors")
    for name in list(sides)[1:]:
        results.add_ratios(name, "clean")
