"""The CPU time that 500,000 lookups into a table of 10,000 rows add to a build."""

import json
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import msgpack

from benchmarks.agreement import check_table
from benchmarks.baselines.store import int_key
from benchmarks.bench import Bench
from benchmarks.results import Results
from benchmarks.sides import fsmr_build, race, report

ROWS = 10_000
LOOKUPS_IN_ORDER = 100


def config(priced: bool) -> dict[str, Any]:
    items = {"files": "items.json", "map": "records", "params": {"key": "id"}}
    totals = {"files": "orders/*.json", "uses": ["items"], "map": "synthetic:order_total"}
    return {"jobs": {"items": items, "totals": totals | {"params": {"priced": priced}}}}


def run(bench: Bench, folder: Path, results: Results) -> None:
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
