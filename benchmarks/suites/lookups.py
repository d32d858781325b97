"""Lookups into 10,000 rows: what 500,000 add to a build, and a game's against a plain dictionary's."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import msgpack

from benchmarks.agreement import check_table
from benchmarks.baselines.store import int_key
from benchmarks.bench import Bench
from benchmarks.process import CHECKOUT, Failure, helpers_of_tests, measure
from benchmarks.results import Results
from benchmarks.sides import fsmr_build, race, report
from fsmr.codegen.language import generate
from fsmr.types.model import Field, MapOf, Named, Scalar, Struct, TableType, TypeSystem

ROWS = 10_000
LOOKUPS_IN_ORDER = 100
PROGRAMS = CHECKOUT / "benchmarks/readers"
GAME = TypeSystem(
    {
        "Move": Struct("Move", (Field("name", Scalar.STR), Field("power", Scalar.INT32))),
        "Hero": Struct("Hero", (Field("stats", MapOf(Scalar.STR, Scalar.INT32)),)),
    },
    {
        "by_id": TableType("by_id", (Scalar.INT32,), Named("Move")),
        "by_text": TableType("by_text", (Scalar.STR,), Named("Move")),
        "heroes": TableType("heroes", (Scalar.INT32,), Named("Hero")),
    },
)


def python(reader: str) -> Callable[[Path, Path], str]:
    def run(folder: Path, pack: Path) -> str:
        program = folder / "lookups.py"  # beside the generated code, which it imports
        program.write_bytes((PROGRAMS / program.name).read_bytes())
        return measure([sys.executable, program, reader, pack]).stdout

    return run


def lua(command: str) -> Callable[[Path, Path], str]:
    def run(folder: Path, pack: Path) -> str:
        path = f"package.path = [[{folder}/?.lua]]"
        return measure([installed(command), "-e", path, PROGRAMS / "lookups.lua", pack]).stdout

    return run


def typescript(folder: Path, pack: Path) -> str:
    (folder / "package.json").write_text('{"type": "module"}')
    tsc = installed("tsc", CHECKOUT / ".venv/toolchains/typescript/node_modules/.bin")
    measure([tsc, "--target", "es2020", "--module", "nodenext", folder / "tables.ts"])
    return measure([installed("node"), shutil.copy(PROGRAMS / "lookups.mjs", folder), pack]).stdout


def csharp(folder: Path, pack: Path) -> str:
    with helpers_of_tests():
        from codegen.drivers.csharp import compile_program

        source = (PROGRAMS / "Lookups.cs").read_text()
        return str(compile_program(folder, source, checked=False, as_one=True).run(pack))


def cpp(folder: Path, pack: Path) -> str:
    measure(
        [installed("g++"), "-std=c++17", "-O2", "-I", folder, PROGRAMS / "lookups.cpp", "-o", folder / "run"]
    )
    return measure([folder / "run", pack]).stdout


def installed(command: str, folder: Path | None = None) -> str:
    if found := shutil.which(command, path=folder) or shutil.which(command):
        return found
    raise Failure(f"{command} is missing: run `make toolchains`, or leave its language out with --skip")


# Each one's language, and what runs its program, given a folder with the generated code and the pack. That
# prints five times in nanoseconds, each its best pass over random keys: `power` of a row of `by_id`, the
# same number from a dictionary, those two for `by_text`, and one entry of the `stats` of a row of `heroes`.
# Lua, whose checksum is slow, adds the time to open the pack.
READERS: dict[str, tuple[str, Callable[[Path, Path], str]]] = {
    "C#": ("csharp", csharp),
    "C++": ("cpp", cpp),
    "Python": ("python", python("generated")),
    "fsmr.open": ("python", python("fsmr.open")),
    "TypeScript": ("typescript", typescript),
    "LuaJIT": ("lua", lua("luajit")),
    "Lua 5.1": ("lua", lua("lua5.1")),
    "Lua 5.4": ("lua", lua("lua5.4")),
}


def config(priced: bool) -> dict[str, Any]:
    items = {"files": "items.json", "map": "records", "params": {"key": "id"}}
    totals = {"files": "orders/*.json", "uses": ["items"], "map": "synthetic:order_total"}
    return {"jobs": {"items": items, "totals": totals | {"params": {"priced": priced}}}}


def run(bench: Bench, folder: Path, results: Results) -> None:
    in_a_build(bench, folder, results)
    in_a_game(bench, folder, results)


def in_a_game(bench: Bench, folder: Path, results: Results) -> None:
    with helpers_of_tests():
        from packs import write_pack

    random = Random(1)
    ids = random.sample(range(100 * ROWS), ROWS)  # with gaps, so that no reader can just subtract
    by_id = {id: {"name": f"move-{id}", "power": random.randrange(250)} for id in ids}
    heroes = {id: {"stats": {f"stat_{n}": id + n for n in range(100)}} for id in ids[:100]}
    by_text = {row["name"]: row for row in by_id.values()}
    write_pack(pack := folder / "game.pack", GAME, {"by_id": by_id, "by_text": by_text, "heroes": heroes})
    for name, (language, run_program) in READERS.items():
        if language in bench.skip:
            continue
        (own := folder / name).mkdir()
        for file, text in generate(language, GAME).items():
            (own / file).write_text(text, encoding="utf-8")
        times = map(float, run_program(own, pack).split())
        number, plain_number, text_key, plain_text, entry, *opening = times
        if opening:
            results.add_figure(f"{name}, opening, ms for each MB", opening[0] / pack.stat().st_size)
        results.add_figure(f"{name}, an int key, ns", number)
        results.add_figure(f"{name} / a dictionary, an int key", number / plain_number)
        results.add_figure(f"{name} / a dictionary, a text key", text_key / plain_text)
        results.add_figure(f"{name}, a map's entry / the mean of those two", 2 * entry / (number + text_key))


def in_a_build(bench: Bench, folder: Path, results: Results) -> None:
    random, source = Random(1), folder / "shop"
    items = [{"id": n, "name": f"Item {n}", "price": random.randrange(999), "tags": []} for n in range(ROWS)]
    orders = [random.choices(items, k=LOOKUPS_IN_ORDER) for _ in range(bench.scaled(5000))]
    (source / "orders").mkdir(parents=True)
    (source / "items.json").write_text(json.dumps(items))
    for number, order in enumerate(orders):
        record = {"id": number, "items": [item["id"] for item in order]}
        (source / "orders" / f"{number}.json").write_text(json.dumps(record))

    sides = {
        "with lookups": fsmr_build(folder / "with", source, config(priced=True)).clean(),
        "without": fsmr_build(folder / "without", source, config(priced=False)).clean(),
    }
    results.add_runs(runs := race(sides, bench.rounds))

    totals = (sum(item["price"] for item in order) for order in orders)
    expected = ((int_key(number), msgpack.packb(total)) for number, total in enumerate(totals))
    rows = check_table(sides["with lookups"].output, "totals", expected)
    results.add_agreement("fsmr and the generator", {"totals": rows})
    cpu = {name: median(sum(report(run)["cpu_seconds"].values()) for run in runs[name]) for name in runs}
    added = cpu["with lookups"] - cpu["without"]
    results.add_figure(f"CPU seconds added by {len(orders) * LOOKUPS_IN_ORDER:,} lookups", added)
