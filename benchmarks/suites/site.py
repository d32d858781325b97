"""`fsmr serve` on the universe, in Chromium: from a click or a save to the picture, with nothing kept."""

import os
import shutil
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import yaml

import fsmr
from benchmarks.bench import Bench
from benchmarks.configs import UNIVERSE
from benchmarks.edits import Edit, let_age
from benchmarks.process import Failure, anonymous_bytes, family
from benchmarks.results import Results
from benchmarks.sides import Side, fsmr_build
from benchmarks.watcher import PATIENCE_SECONDS, wait_until

TABLE = "/tables/celestials"
SORTED, TOP_KEY = f"{TABLE}?sort=system&order=desc", "#rows > :first-child [role=rowheader]"
FIRST_SCREEN = "a table's first screen"
SCAN = "a script reads every row"

# Resolves to the time of the first frame after an element with the text is in the page.
WHEN_SHOWN = """([name, selector, text]) => { window[name] = new Promise(resolve => {
  const check = () => {
    if (![...document.querySelectorAll(selector)].some(each => each.textContent.includes(text))) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(Date.now() / 1000)));
  };
  const observer = new MutationObserver(check);
  observer.observe(document, {subtree: true, childList: true, characterData: true, attributes: true});
  check();
  setTimeout(() => resolve(null), PATIENCE);
})}""".replace("PATIENCE", str(PATIENCE_SECONDS * 1000))
FOLLOW = """address => {
  const link = document.body.appendChild(Object.assign(document.createElement("a"), {href: address}));
  link.click();
  link.remove();
}"""


def cpu_seconds() -> float:
    """Of the builder, the site and the browser together."""
    total = 0.0
    for pid in family(os.getpid())[1:]:
        with suppress(psutil.NoSuchProcess):
            total += sum(psutil.Process(pid).cpu_times()[:4])
    return total


def wait_until_idle() -> None:
    before = -1.0
    while (now := cpu_seconds()) - before > 0.05:
        before = now
        time.sleep(0.5)


class Timer:
    """Times what the browser shows. Each wait names the right answer, so a wrong one fails the suite."""

    def __init__(self, page: Any) -> None:
        self.page = page
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.cpu: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def until(self, name: str, selector: str, text: object) -> Iterator[None]:
        self.page.evaluate(WHEN_SHOWN, [name, selector, str(text)])
        cpu, started = cpu_seconds(), time.time()
        yield
        if (shown := self.page.evaluate("name => window[name]", name)) is None:
            raise Failure(f"{name}: {selector} never showed {text}")
        self.seconds[name].append(shown - started)
        self.cpu[name].append(cpu_seconds() - cpu)

    def save(self, name: str, edits: Iterator[Edit]) -> None:
        for edit in islice(edits, 3):
            self.page.evaluate("document.getAnimations().forEach(each => each.cancel())")  # the last flash
            with self.until(name, "[role=gridcell]", edit.value):
                edit.save()

    def follow(self, name: str, address: str, selector: str, text: object) -> None:
        with self.until(name, selector, text):
            self.page.evaluate(FOLLOW, address)


@contextmanager
def serving(build: Side, *options: str) -> Iterator[tuple[str, psutil.Process]]:
    """The address of a new site, and its process."""
    program, _, *arguments = build.command
    log = build.output.with_name("serve.log")
    command = [program, "serve", "--port=0", *options, *arguments]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_until(lambda: "watching for changes" in log.read_text(), process, log)
            children = psutil.Process(process.pid).children()
            yield log.read_text().split()[1], next(each for each in children if "site" in each.cmdline()[3])
        finally:
            process.terminate()


def planet_edits(source: Path) -> Iterator[Edit]:
    """Each changes one planet's row, halfway down the table."""
    files = sorted(source.rglob("solarsystem.yaml"))
    systems = ((path, yaml.safe_load(path.read_bytes())) for path in files[len(files) // 2 :])
    path, system = next(each for each in systems if each[1].get("planets"))
    key, planet = next(iter(system["planets"].items()))
    for planet["typeID"] in range(7_000_001, 8_000_000):
        yield Edit(path, yaml.safe_dump(system, sort_keys=False), key, "type", planet["typeID"])


def right_answers(output: Path, key: int) -> dict[str, Any]:
    with fsmr.open(output) as tables:
        rows = [
            (number, row["kind"], row["system"], row["region"])
            for number, row in tables["celestials"].items()
        ]
    return {
        "first": rows[0][0],
        "sorted": max(rows, key=lambda row: row[2])[0],
        "moons": sum(row[1] == "moon" for row in rows),
        "region": (region := rows[0][3]),
        "in region": sum(row[3] == region for row in rows),
        "place": [row[0] for row in rows].index(key),
        "rows": len(rows),
    }


def one_round(timer: Timer, right: dict[str, Any], edits: Iterator[Edit]) -> None:
    timer.follow(FIRST_SCREEN, TABLE, "[role=rowheader]", right["first"])
    with timer.until("a row's page, with its lines in the file", "#field-type .origin", "solarsystem.yaml:"):
        timer.follow("a row's page", f"{TABLE}/row?key={right['first']}", "#field-type .value", "")
    count = "#count"
    timer.follow("sort", SORTED, TOP_KEY, right["sorted"])
    timer.follow(
        "filter by a column", f"{TABLE}?filter=region={right['region']}", count, f"{right['in region']:,} of"
    )
    timer.follow("filter by a word of most rows", f"{TABLE}?filter=moon", count, f"{right['moons']:,} of")
    timer.follow("search for a number", f"/search?q={right['sorted']}", "#in-celestials", right["sorted"])
    timer.follow("search for a word of no row", "/search?q=zzyzx", ".empty", "zzyzx")
    timer.follow(
        "search for the name of a field of every row", "/search?q=position", ".empty, h1", "position"
    )
    edit = next(edits)
    timer.follow("the middle of a table", f"{TABLE}?at={right['place']}", "[role=rowheader]", edit.key)
    timer.save("a saved edit, in the largest table", edits)
    timer.follow("sort by another column", f"{TABLE}?sort=type&order=desc", TOP_KEY, edit.key)
    timer.save("a saved edit, in the largest table, sorted", edits)


def run(bench: Bench, folder: Path, results: Results) -> None:
    from playwright.sync_api import sync_playwright

    source = bench.editable_universe
    build, edits = fsmr_build(folder / "fsmr", source, UNIVERSE), planet_edits(source)
    let_age(source)
    build.run()
    started = time.perf_counter()
    right = right_answers(build.output, next(edits).key)
    results.add_timing(SCAN, [time.perf_counter() - started], 0)

    memory = 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        timer = Timer(browser.new_page(viewport={"width": 1440, "height": 900}))
        for _ in range(bench.rounds):
            with serving(build) as (address, site):
                timer.page.goto(address)
                timer.page.wait_for_selector("#catalogue", timeout=PATIENCE_SECONDS * 1000)
                time.sleep(min(2, 20 * bench.scale))  # A new browser is busy with itself for a while.
                one_round(timer, right, edits)
                memory = anonymous_bytes(site.pid)
            with serving(build, "--edit") as (address, site):
                timer.page.goto(address)
                timer.page.wait_for_selector("#catalogue", timeout=PATIENCE_SECONDS * 1000)
                wait_until_idle()  # it copies the store, for drafts
                timer.follow(f"{FIRST_SCREEN}, with --edit", TABLE, "[role=rowheader]", right["first"])
                timer.follow("sort, with --edit", SORTED, TOP_KEY, right["sorted"])
    for name, seconds in timer.seconds.items():
        results.add_timing(name, seconds, memory)
    for name, seconds in timer.cpu.items():
        results.add_figure(f"CPU s: {name}", median(seconds))
    results.add_ratios("sort", SCAN)
    for name in FIRST_SCREEN, "sort":
        results.add_ratios(f"{name}, with --edit", name)
    results.add_agreement("the site and a script, in counts and first rows", {"celestials": right["rows"]})
