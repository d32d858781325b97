"""Typed workbooks to a pack and code, an export after one edit, and a CSV file of a million rows."""

import shlex
from pathlib import Path

from benchmarks.agreement import check_store, check_table
from benchmarks.bench import Bench
from benchmarks.data.sheets import ITEMS, Items
from benchmarks.edits import let_age, raise_number
from benchmarks.process import Failure
from benchmarks.project import Project
from benchmarks.results import MB, Results
from benchmarks.sides import FSMR, Side, fsmr_build, race

WORKBOOK, TEXT = "one cell of a workbook", "one cell of a CSV file"
LONG_ROWS = 1_000_000
LONG_ROUNDS = 3  # at most: these take long, and their memory hardly varies


def run(bench: Bench, folder: Path, results: Results) -> None:
    compare_exports(bench, folder, results)
    measure_long_files(bench, folder, results)


def compare_exports(bench: Bench, folder: Path, results: Results) -> None:
    programs = {"": FSMR} | ({} if "no_c" in bench.skip else {"no_c, ": FSMR})
    programs |= {"other, ": bench.other_fsmr} if bench.other_fsmr else {}
    sources = {"export": bench.workbooks, WORKBOOK: bench.workbooks, TEXT: None}
    projects, sides = {}, {}
    for prefix, program in programs.items():
        for case, source in sources.items():
            project = projects[prefix, case] = Project(
                bench.project, folder / (prefix + case), source, program
            )
            side = project.export.without_c() if prefix == "no_c, " else project.export
            if case == "export":
                sides[prefix + case] = side.after(project.remove_written)
            else:
                sides[prefix + case] = side.after(raise_number, project.largest_file())
    let_age(folder)
    race({name: side for name, side in sides.items() if not name.endswith("export")}, rounds=1)
    if bench.peer_build:
        sides["peer"] = Side(shlex.split(bench.peer_build), folder / "peer")
    results.add_runs(race(sides, bench.rounds))

    unedited = Project(bench.project, folder / "unedited")
    edited = Project(projects["", TEXT].path, folder / "edited")
    race({"unedited": unedited.export, "edited": edited.export}, rounds=1)
    if unedited.pack.read_bytes() == edited.pack.read_bytes():
        raise Failure("the edits did not change the pack")
    for (prefix, case), project in projects.items():
        reference = unedited if case == "export" else edited
        rows = check_store(project.output, reference.output)
        results.add_agreement(f"{prefix}{case} and the CSV files from nothing", rows)
        # Another version may lay its pack out in another way.
        if prefix != "other, " and project.pack.read_bytes() != reference.pack.read_bytes():
            raise Failure(f"{prefix}{case}: the pack is not that of the CSV files from nothing")
        results.add_ratios(prefix + case, "peer", memory=case == "export")
    for case in sources:
        results.add_ratios(case, f"other, {case}", *{"export"} - {case})


def measure_long_files(bench: Bench, folder: Path, results: Results) -> None:
    files, sides = {}, {}
    for name, count in ("long CSV", LONG_ROWS), ("a tenth of it", LONG_ROWS // 10):
        path = folder / str(count) / "source" / "items.csv"
        files[name] = Items(path, bench.scaled(count))
        sides[name] = fsmr_build(folder / str(count) / "fsmr", path.parent, ITEMS).clean()
        sides[f"{name}, one edit"] = sides[name].after(files[name].edit)
        results.add_figure(f"{name}: input, MB", path.stat().st_size / MB)
    results.add_runs(race(sides, min(bench.rounds, LONG_ROUNDS)))
    for name, file in files.items():
        rows = check_table(sides[name].output, "items", file.rows())
        results.add_agreement(f"{name} and the generator", {"items": rows})
    for case in "", ", one edit":
        results.add_ratios(f"long CSV{case}", f"a tenth of it{case}", memory=True)
