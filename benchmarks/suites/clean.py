"""A clean build of the universe, against every baseline."""

from collections import defaultdict
from pathlib import Path
from statistics import median

import msgpack

from benchmarks.agreement import check_store, check_table, rows_of, same_but_typed, unpack
from benchmarks.baselines.store import Row, int_key
from benchmarks.bench import Bench
from benchmarks.configs import CELESTIALS, LINKED, UNIVERSE
from benchmarks.edits import let_age
from benchmarks.process import Failure, Run
from benchmarks.results import Results
from benchmarks.sides import Side, baseline, fsmr_build, inputs_mapped, race, report, with_inferred_types


def after_plugin_edit(build: Side) -> Side:
    plugin = build.output.with_name("universe.py")
    return build.after(lambda: plugin.write_text(plugin.read_text() + "# An edit.\n"))


def expected_jumps(store: Path) -> list[Row]:
    gates = {key: unpack(value) for key, value in rows_of(store, "stargates")}
    jumps = defaultdict(set)
    for gate in gates.values():
        jumps[gate["system"]].add(gates[int_key(gate["destination"])]["system"])
    return [(int_key(system), msgpack.packb(sorted(jumps[system]))) for system in sorted(jumps)]


def add_serial_share(runs: list[Run], results: Results, prefix: str) -> None:
    """All that the host does is serial, which by Amdahl's law limits what more cores can give."""
    cpu = [report(run)["cpu_seconds"] for run in runs]
    share = median(used["host"] / (used["host"] + used["workers"]) for used in cpu)
    results.add_figure(f"{prefix}host CPU / all CPU", share)
    for cores in 16, 64:
        results.add_figure(
            f"{prefix}estimated speed-up from 1 core to {cores}", 1 / (share + (1 - share) / cores)
        )


def run(bench: Bench, folder: Path, results: Results) -> None:
    source = bench.universe
    plain = fsmr_build(folder / "plain", source, UNIVERSE)
    linked = fsmr_build(folder / "linked", source, LINKED)
    typed = with_inferred_types(fsmr_build(folder / "typed", source, UNIVERSE))
    alone = fsmr_build(folder / "alone", source, CELESTIALS)
    variants = bench.unskipped(no_c=fsmr_build(folder / "no_c", source, UNIVERSE).without_c())
    variants |= bench.other(folder, source, UNIVERSE)
    scripts = "floor", "tuned", "tuned_c", "doit", "dask"
    baselines = bench.unskipped(
        **{name: baseline(name, source, folder).clean() for name in scripts},
        pyyaml=baseline("pyyaml", source, folder, once=True).clean(),
    )
    sides = {
        "fsmr": plain.clean(),
        "plugin edit": after_plugin_edit(plain),
        "typed": typed.clean(),
        "linked": linked.clean(),
        "celestials alone": alone.clean(),
    }
    for name, side in variants.items():
        sides |= {name: side.clean(), f"{name}, plugin edit": after_plugin_edit(side)}
    let_age(source)
    runs = race(sides | baselines, bench.rounds)
    results.add_runs(runs)

    if inputs_mapped(runs["plugin edit"][0]) != inputs_mapped(runs["fsmr"][0]):
        raise Failure("the edit to the plugin did not rerun every job")
    for name, side in (baselines | variants).items():
        if name != "floor":
            results.add_agreement(f"fsmr and {name}", check_store(plain.output, side.output))
    results.add_agreement("typed and fsmr", check_store(typed.output, plain.output, same_but_typed))
    jumps = check_table(linked.output, "jumps", expected_jumps(plain.output))
    results.add_agreement("linked and fsmr", check_store(linked.output, plain.output) | {"jumps": jumps})
    results.add_agreement("fsmr and celestials alone", check_store(plain.output, alone.output))

    results.add_ratios("fsmr", *baselines, *variants, memory=True)
    if "no_c" in variants:
        results.add_ratios("no_c", "tuned", "other", memory=True)
        results.add_ratios("no_c, plugin edit", "tuned", "other, plugin edit")
    results.add_ratios("fsmr", "celestials alone")
    results.add_ratios("typed", "tuned", "fsmr", memory=True)
    results.add_ratios("linked", "fsmr")
    results.add_ratios("plugin edit", "fsmr", "tuned", "other, plugin edit")
    results.add_sizes({"fsmr": plain} | variants)
    for name, prefix in ("fsmr", ""), ("typed", "typed, "), ("other", "other, "):
        if name in runs:
            add_serial_share(runs[name], results, prefix)
