"""The benchmark runs at a tiny scale, its sides agree, and it would notice if they did not."""

import json
import math
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import msgpack
import pytest

import toolchains
from fsmr.platform import native

CHECKOUT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT)


def benchmark(tmp_path, figures, *options):
    """Run the suites that `figures` names, which must each report those figures and compare some tables."""
    from benchmarks import targets

    path = tmp_path / "results.json"
    command = [sys.executable, "-m", "benchmarks", *figures, "--scale=0.001", "--rounds=1", "--json", path]
    done = subprocess.run([*command, *options], cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    suites = json.loads(path.read_text())["suites"]
    for name, expected in figures.items():
        assert suites[name]["agreed"]
        assert all(math.isfinite(suites[name]["figures"][figure]) for figure in expected)
    for target in targets.TARGETS:
        if target.suite in suites and (not target.against.startswith("--") or target.against in options):
            assert (
                f"| {target.work} | {target.against} | {suites[target.suite]['figures'][target.figure]:.3f}"
                in done.stdout
            )
    return suites


@pytest.mark.slow
def test_suites_on_a_given_universe(tmp_path):
    from benchmarks.data.universe import write_universe
    from benchmarks.sides import FSMR

    write_universe(universe := tmp_path / "universe", scale=0.001)
    before = {path: path.stat().st_ctime_ns for path in universe.rglob("*")}
    figures = {
        "read": ["table[key] / raw"],
        "clean": ["fsmr / tuned, memory", "linked / fsmr", "plugin edit / fsmr", "host CPU / all CPU"],
        "incremental": ["fsmr, no change / walk, no change", "fsmr, one edit / doit, one edit"],
        "watch": ["save to readable / walk", "idle CPU, % of a core", "memory after 10 edits / before"],
    }
    figures["clean"] += ["fsmr / other", "plugin edit / tuned", "other, output folder in MB"]
    figures["clean"] += ["fsmr / tuned_c", "no_c / other"] if native.compiled else []
    figures["incremental"] += ["fsmr, no change / other, no change"]
    figures["watch"] += ["save to readable / other, save to readable"]
    options = "--universe", universe, "--other", FSMR, "--chart", tmp_path / "chart.svg"
    suites = benchmark(tmp_path, figures, *options)

    for baseline in "tuned", "doit", "dask", "pyyaml":
        rows = suites["clean"]["agreed"][f"fsmr and {baseline}"]
        assert len(rows) == 8 and all(rows.values())
    assert len(ElementTree.parse(tmp_path / "chart.svg").findall("{*}rect")) == 6
    assert {path: path.stat().st_ctime_ns for path in universe.rglob("*")} == before


@pytest.mark.slow
def test_suites_on_generated_input(tmp_path):
    figures = {
        "lookups": ["CPU seconds added by 1,000 lookups", "fsmr.open / a dictionary, a text key"],
        "words": ["fsmr / counter", "fsmr / dask"],
        "prose": ["fsmr / pyyaml"],
        "changes": ["patch / clean"],
        "commands": ["small, get / build", "ten times, rename / build"],
        "merge": ["merge / build"],
        "editing": ["CSV, spawns: set / CSV, spawns: build"],
        "lsp": ["spawns, completion, ms", "prose, memory at the end / after a tenth"],
        "rules": ["rules / plain", "rules, one edit / plain, one edit"],
        "translations": ["locked / sheet", "po / sheet"],
        "memory": ["large table / large table, a tenth, memory", "one key / one key, a tenth, memory"],
        "scaling": ["clean, growth with 10 times the files", "watch, growth with 10 times the jobs, memory"],
    }
    benchmark(tmp_path, figures)


@pytest.mark.slow
def test_the_sheets_suite_with_a_peer(tmp_path):
    from benchmarks.data.bestiary import write_bestiary
    from benchmarks.sides import FSMR

    write_bestiary(project := tmp_path / "project", scale=0.001)
    before = {path: path.stat().st_ctime_ns for path in project.rglob("*")}
    options = ["--project", project / "config.yaml", "--other", FSMR]
    options += ["--peer-build", shlex.join([sys.executable, "-c", "pass"])]
    figures = ["export / peer", "one cell of a workbook / export", "export / other, export"]
    figures += ["long CSV / a tenth of it, memory", "long CSV, one edit / a tenth of it, one edit"]
    agreed = benchmark(tmp_path, {"sheets": figures, "small": []}, *options)["sheets"]["agreed"]
    assert agreed["other, export and the CSV files from nothing"] == {"monsters": 10, "spawns": 500}
    assert agreed["long CSV and the generator"] == {"items": 1000}
    assert {path: path.stat().st_ctime_ns for path in project.rglob("*")} == before


@pytest.mark.slow
def test_the_pack_suite_with_a_peer(tmp_path):
    from benchmarks.data.bestiary import write_bestiary

    toolchains.dotnet()
    write_bestiary(project := tmp_path / "project", scale=0.001)
    (peer := tmp_path / "peer.py").write_text(
        "import csv, sys\n"
        "rows = csv.DictReader(open(sys.argv[1] + '/spawns.csv'))\n"
        "levels = {row['id']: int(row['level']) for row in rows}\n"
        "print(1, 1, 1, sum(levels[key] for key in open(sys.argv[2]).read().split()))\n"
    )
    options = ["--project", project / "config.yaml", "--peer-data", project / "data"]
    options += ["--peer-reader", shlex.join([sys.executable, str(peer)]), "--skip=cpp,csharp,typescript,lua"]
    figures = ["fsmr / peer, bytes", "fsmr / peer, to the first row", "fsmr, heap beyond the file, MB"]
    suite = benchmark(tmp_path, {"pack": figures}, *options)["pack"]
    assert suite["agreed"]["the store and python"] == {"all tables": 510}
    assert suite["figures"]["a patch for one row, bytes"] <= 1000


@pytest.mark.parametrize(
    "tables",
    [
        {"items": {1: {"hp": 2}, 2: []}},
        {"items": {1: {"hp": True}, 2: []}},
        {"items": {1: {"hp": 1}, 2: [0]}},
        {"items": {1: {"hp": 1}, 3: []}},
        {"items": {1: {"hp": 1}}},
        {"items": {1: {"hp": 1}, 2: [], 3: []}},
        {"things": {1: {"hp": 1}, 2: []}},
    ],
)
def test_a_differing_table_is_noticed(tmp_path, tables):
    from benchmarks.agreement import check_store
    from benchmarks.baselines.store import int_key, write_tables
    from benchmarks.process import Failure

    def store(name, tables):
        rows = {table: [(int_key(k), msgpack.packb(v)) for k, v in tables[table].items()] for table in tables}
        write_tables(str(tmp_path / name), rows)
        return tmp_path / name

    right = {"items": {1: {"hp": 1}, 2: []}}
    reference = store("reference", right)
    assert check_store(store("right", right), reference) == {"items": 2}
    with pytest.raises(Failure, match="items"):
        check_store(store("wrong", tables), reference)


def test_only_yaml_1_1_scalars_are_excused():
    from benchmarks.suites.prose import differs_by_yaml_version

    for pair in ("no", False), ("1:30", 90), (1000.0, "1e3"), (17, 15):
        assert differs_by_yaml_version(*pair)
    for pair in ("no", True), ("fire", "ice"), (1, 2), (None, ""), ("a: b", {"a": "b"}):
        assert not differs_by_yaml_version(*pair)


def test_only_what_a_type_changes_is_excused():
    from benchmarks.agreement import same_but_typed

    assert same_but_typed({"hp": 1.0, "tags": [], "name": None, "id": 7}, {"id": 7, "hp": 1})
    for pair in ({"hp": 0}, {}), ({}, {"hp": 0}), ([1], [1, 2]), ("7", 7), ([{"hp": 2}], [{"hp": 1}]):
        assert not same_but_typed(*pair)


def test_memory_of_child_processes_is_counted():
    from benchmarks.process import measure

    child = "import time; held = b'x' * 80_000_000; time.sleep(0.5)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert measure([sys.executable, "-c", parent]).peak_bytes > 80_000_000
