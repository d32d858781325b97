"""Git merges two branches of the largest workbook, against a clean build of that workbook alone."""

import shutil
from pathlib import Path

import yaml

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.data.sheets import read_rows, write_rows, write_workbooks
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import Side, race

Rows = list[list[str]]
EDITS = 100  # cells on each side, which also adds a row and deletes one


def run(bench: Bench, folder: Path, results: Results) -> None:
    project = Project(bench.project, folder / "project")
    job, base = project.job_of(largest := project.largest_file()), read_rows(largest)
    results.add_figure("rows", len(base) - 1)
    # Without its type's references, so that the build reads no other file.
    alone = {"files": "sheet.xlsx", "map": "records", "params": dict(job.params)}
    alone["loader"] = {"use": "xlsx", "columns": dict.fromkeys(base[0], "int")}
    paths = {"source": str(project.source), "output": str(project.output)}
    project.path.write_text(yaml.safe_dump(paths | {"jobs": {job.name: alone}}))
    shutil.rmtree(project.source)

    def save(rows: Rows) -> None:
        write_rows(folder / "text" / "sheet.csv", rows)
        write_workbooks(folder / "text", project.source)

    def commit(branch: str, rows: Rows) -> None:
        project.git("checkout", "-B", branch, *["base"] * (branch != "base"))
        save(rows)
        project.git("add", str(project.source))
        project.git("commit", "-m", branch)

    project.git("init")
    commit("base", base)
    project.command("git install").run()
    commit("theirs", edited(base, 1))
    commit("ours", edited(base, 0))
    build = project.build.clean()
    merge = Side([*project.git_command, "merge", "theirs"], project.folder)
    merge = merge.after(project.git, "checkout", "--detach", "ours")
    results.add_runs(race({"merge": merge, "build": build}, bench.rounds))
    results.add_ratios("merge", "build", memory=True)

    merged = shutil.copytree(build.output, folder / "merged")
    save(edited(base, 0, 1))
    build.run()
    results.add_agreement("the merge and both sides' edits in one file", check_store(merged, build.output))


def edited(base: Rows, *sides: int) -> Rows:
    """Both sides change the same rows, each in a column of its own. All columns must hold whole numbers."""
    rows = [row.copy() for row in base]
    for side in sides:
        for row in rows[5 :: max(len(rows) // EDITS, 1)]:
            row[-1 - side] = str(int(row[-1 - side] or 0) + 1)
    for side in sorted(sides, reverse=True):
        rows[1 + 2 * side : 3 + 2 * side] = rows[2 + 2 * side], [str(10**9 + side), *base[1][1:]]
    return rows
