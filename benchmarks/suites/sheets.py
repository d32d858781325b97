"""Typed workbooks to a pack and code, an export after one edit, and a CSV file of a million rows."""

import csv
import shlex
import shutil
from pathlib import Path
from typing import Any

from benchmarks.agreement import check_store, check_table
from benchmarks.bench import Bench
from benchmarks.data.bestiary import write_bestiary
from benchmarks.data.sheets import ITEMS, Items, write_workbooks
from benchmarks.edits import let_age
from benchmarks.process import Failure
from benchmarks.results import MB, Results
from benchmarks.sides import FSMR, Side, fsmr_build, race
from fsmr.config.model import Config, Overrides
from fsmr.config.read import read_config
from fsmr.types.model import FLOATS, INT_RANGES, RefTo, Scalar, TypeSystem, required
from fsmr.types.system import type_system

LONG_ROWS = 1_000_000
LONG_ROUNDS = 3  # at most: these take long, and their memory hardly varies
COLUMN_TYPES = {
    **dict.fromkeys(INT_RANGES, "int"),
    **dict.fromkeys(FLOATS, "float"),
    Scalar.STR: "str",
    Scalar.BOOL: "bool",
}


class Project:
    """A copy of a project, which exports from a copy of some source."""

    def __init__(self, given: Path, source: Path, folder: Path) -> None:
        shutil.copytree(given.parent, folder / "project", copy_function=shutil.copyfile)
        self.source = shutil.copytree(source, folder / "source", copy_function=shutil.copyfile)
        path, output = folder / "project" / given.name, folder / "build"
        self.config = read_config(str(path), Overrides([str(self.source)], str(output)))
        options = [path, "--source", self.source, "--output", output]
        self.build = Side([FSMR, "build", *options], output).clean()
        self.export = Side([FSMR, "export", *options], output, self._remove_all)

    def packs(self) -> list[bytes]:
        return [
            Path(each.path).read_bytes() for each in self.config.exports.values() if each.format == "pack"
        ]

    def after_an_edit(self) -> Side:
        return self.export.after(self.edit)

    def _remove_all(self) -> None:
        written = [path for export in self.config.exports.values() for path in export.paths]
        for path in map(Path, [self.config.output, *written]):
            if path.is_dir():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)

    def edit(self) -> None:
        """Raises the last number in the middle row of the largest file."""
        path = max(self.source.rglob("*.csv"), key=lambda each: each.stat().st_size)
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file))
        row = rows[len(rows) // 2]
        last = max(index for index, cell in enumerate(row) if cell.isdecimal())
        row[last] = str(int(row[last]) + 1)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


def run(bench: Bench, folder: Path, results: Results) -> None:
    given = bench.given_project
    if given is None:
        write_bestiary(folder / "bestiary", bench.scale)
        given = folder / "bestiary" / "config.yaml"
    compare_exports(bench, given, folder, results)
    measure_long_files(bench, folder, results)


def compare_exports(bench: Bench, given: Path, folder: Path, results: Results) -> None:
    text = Path(read_config(str(given), Overrides()).sources[0].root)
    workbooks = bench.given_workbooks or write_workbooks(text, folder / "workbooks")
    ways = {"": lambda side: side} | ({} if "no_c" in bench.skip else {"no_c, ": Side.without_c})
    whole = {way: Project(given, workbooks, folder / f"whole-{n}") for n, way in enumerate(ways)}
    edited = {way: Project(given, text, folder / f"edited-{n}") for n, way in enumerate(ways)}
    built = Project(given, workbooks, folder / "built")
    let_age(folder)
    for way, project in edited.items():
        ways[way](project.export).run()
    if not (unedited := edited[""].packs()):
        raise Failure(f"{given} has no export with `format: pack`")
    from_text = shutil.copytree(edited[""].export.output, folder / "from-text")

    sides = {"build": built.build}
    for way, change in ways.items():
        sides[f"{way}export"] = change(whole[way].export)
        sides[f"{way}export after an edit"] = change(edited[way].after_an_edit())
    if bench.other_fsmr:
        other = fsmr_build(folder / "other", workbooks, without_types(built.config))
        sides["other"] = other.run_by(bench.other_fsmr).clean()
    if bench.peer_build:
        sides["peer"] = Side(shlex.split(bench.peer_build), folder / "peer")
    results.add_runs(race(sides, bench.rounds))

    for name in filter(sides.__contains__, ("build", "export", "no_c, export", "other")):
        results.add_agreement(f"{name} and the CSV files", check_store(sides[name].output, from_text))
    if any(project.packs() != unedited for project in whole.values()):
        raise Failure("the workbooks and the CSV files give different packs")
    anew = Project(given, edited[""].source, folder / "anew")
    anew.export.run()
    for way, project in edited.items():
        rows = check_store(project.export.output, anew.export.output)
        results.add_agreement(f"{way}export after an edit and from nothing", rows)
        if project.packs() != anew.packs() or project.packs() == unedited:
            raise Failure(f"{way}export after an edit: the pack is not that of the edited files")
    results.add_ratios("build", "other", memory=True)
    for way in ways:
        results.add_ratios(f"{way}export", "peer", memory=True)
        results.add_ratios(f"{way}export after an edit", "peer", f"{way}export")


def without_types(config: Config) -> dict[str, Any]:
    """The same tables and checks by `columns` and `refs`, for a version of fsmr that has no types."""
    system = type_system(config)
    return {
        "jobs": {
            name: {"files": list(job.files), "map": job.map, "params": dict(job.params)}
            | columns_and_refs(system, name)
            for name, job in config.jobs.items()
        }
    }


def columns_and_refs(system: TypeSystem, table: str) -> dict[str, Any]:
    [struct] = system.structs_of(system.tables[table].value)
    types = {field.name: required(field.type) for field in struct.fields}
    columns = {name: COLUMN_TYPES.get(system.stored(type)) for name, type in types.items()}
    if None in columns.values():
        raise Failure(f"--other takes only numbers, text, bools and references, and {struct.name} has more")
    refs = {name: type.tables[0] for name, type in types.items() if isinstance(type, RefTo)}
    return {"loader": {"use": "xlsx", "columns": columns}} | ({"refs": refs} if refs else {})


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
