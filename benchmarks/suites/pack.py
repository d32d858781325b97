"""A pack's size, a patch's, and how soon C# reads a row, against a peer's reader if one is given."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from random import Random
from statistics import median
from typing import Any, NamedTuple

import fsmr
from benchmarks.bench import Bench
from benchmarks.process import CHECKOUT, Failure, helpers_of_tests, measure
from benchmarks.project import Project
from benchmarks.results import MB, Results
from fsmr.codegen.csharp import NAMING, Spelling
from fsmr.codegen.model import FieldCode, ReaderCode, TableCode, describe
from fsmr.config.model import CODE_LANGUAGES
from fsmr.export.pack.patch import write_patch
from fsmr.export.pack.schema import ValueKind
from fsmr.types.model import TypeSystem
from fsmr.types.system import type_system

MEASURE = CHECKOUT / "benchmarks/readers/Measure.cs"
READER = """
internal sealed class Reader
{{
    private readonly GameData.Tables _tables;
    public Reader(string path) => _tables = GameData.Tables.Open(path);
    public long Number(long key) => _tables.{table}[({key})key].{field};
}}
"""
INTS = (ValueKind.INT32, ValueKind.INT)

Rows = Mapping[str, Mapping[Any, Any]]


class Reading(NamedTuple):
    """What Measure.cs prints."""

    first_row_seconds: float
    heap_bytes: float
    lookup_seconds: float
    total: float


def run(bench: Bench, folder: Path, results: Results) -> None:
    project = Project(bench.project, folder / "project")
    project.export.run()
    pack, system = project.pack, type_system(project.config)
    with fsmr.open(project.output) as store:
        rows = {name: dict(store[name].items()) for name in system.tables}

    reader = describe(system, NAMING)
    table, field = looked_up(reader, rows)
    print(f"  looking up {table.name}[key].{field.name}")
    sizes = {"fsmr": pack.stat().st_size}
    if bench.peer_data:
        sizes["peer"] = sum(path.stat().st_size for path in bench.peer_data.rglob("*") if path.is_file())
    compare("bytes", sizes, results)
    results.add_figure("a patch for one row, bytes", patch_size(pack, system, rows, table, field))

    keys = Random(1).choices(list(rows[table.name]), k=bench.scaled(100_000))
    (keys_path := folder / "keys.txt").write_text("".join(f"{key}\n" for key in keys))
    key_type = Spelling(reader, "GameData").type(table.key[0])
    source = MEASURE.read_text() + READER.format(table=table.identifier, key=key_type, field=field.identifier)
    program = check_and_compile(bench, project.path, pack, system, source, results)
    sides: dict[str, Callable[[], str]] = {"fsmr": lambda: program.run(pack, keys_path)}
    if bench.peer_reader:
        sides["peer"] = lambda: measure([*shlex.split(bench.peer_reader), bench.peer_data, keys_path]).stdout
    total = sum(rows[table.name][key][field.name] for key in keys)
    readings = race(sides, bench.rounds, total)
    results.add_agreement(f"the store and {' and '.join(sides)}, in lookups", {table.name: len(keys)})

    compare("to the first row, ms", {name: 1e3 * readings[name].first_row_seconds for name in sides}, results)
    compare("heap, MB", {name: readings[name].heap_bytes / MB for name in sides}, results)
    results.add_figure("fsmr, heap beyond the file, MB", (readings["fsmr"].heap_bytes - sizes["fsmr"]) / MB)
    compare("a warm lookup, ns", {name: 1e9 * readings[name].lookup_seconds for name in sides}, results)


def looked_up(reader: ReaderCode, rows: Rows) -> tuple[TableCode, FieldCode]:
    """The last int field of the largest table whose key is one int."""
    structs = {each.name: each for each in reader.structs}
    for table in sorted(reader.tables, key=lambda each: -len(rows[each.name])):
        if len(table.key) == 1 and table.key[0].kind in INTS and not table.single:
            fields = structs[table.value.name].fields if table.value.name in structs else ()
            if found := [each for each in fields if each.shape.kind in INTS and not each.shape.optional]:
                return table, found[-1]
    raise Failure("the project needs a table with an int key and an int field")


def patch_size(pack: Path, system: TypeSystem, rows: Rows, table: TableCode, field: FieldCode) -> int:
    with helpers_of_tests():
        from packs import write_pack

    key, row = next(iter(rows[table.name].items()))
    changed = {**rows[table.name], key: row | {field.name: row[field.name] ^ 1}}
    write_pack(newer := pack.with_name("newer.pack"), system, {**rows, table.name: changed})
    summary = write_patch(str(pack), str(newer), str(pack.with_name("newer.patch")))
    if (summary.rows, summary.removed) != (1, 0):
        raise Failure("the export must hold all of the project's rows and fields")
    return summary.size


def check_and_compile(
    bench: Bench, config: Path, pack: Path, system: TypeSystem, source: str, results: Results
) -> Any:
    """Compares every row with the store in each language, and builds the program that is measured."""
    with helpers_of_tests():
        from codegen.drivers import write_reader
        from codegen.drivers.csharp import compile_program
        from codegen.read_back import read_back

        for language in (each for each in CODE_LANGUAGES.built_in if each not in bench.skip):
            (folder := pack.with_name(f"read-{language}")).mkdir()
            count = read_back(config, pack, language, folder)
            results.add_agreement(f"the store and {language}", {"all tables": count})
        (folder := pack.with_name("measured")).mkdir()
        write_reader("csharp", system, folder)
        return compile_program(folder, source, checked=False)


def race(sides: Mapping[str, Callable[[], str]], rounds: int, total: int) -> dict[str, Reading]:
    """Each side's medians. They take turns, each in a new process."""
    readings: dict[str, list[Reading]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            readings[name].append(Reading(*map(float, side().split())))
            if readings[name][-1].total != total:
                raise Failure(f"{name} looked up other numbers than the store has")
    return {name: Reading(*map(median, zip(*found, strict=True))) for name, found in readings.items()}


def compare(what: str, values: Mapping[str, float], results: Results) -> None:
    for name, value in values.items():
        results.add_figure(f"{name}, {what}", value)
    if "peer" in values:
        results.add_figure(f"fsmr / peer, {what.partition(',')[0]}", values["fsmr"] / values["peer"])
