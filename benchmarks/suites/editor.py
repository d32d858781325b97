"""`fsmr serve --edit` in Chromium: from a key or a paste to the picture of its effects."""

import shutil
import time
from math import ceil
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench
from benchmarks.edits import let_age
from benchmarks.process import Failure
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.suites.site import Timer, serving
from benchmarks.watcher import PATIENCE_SECONDS
from fsmr import open as open_store

# Two neighbouring columns that take any number: of the Pokédex, or of the generated project.
COLUMNS = {"moves": ("power", "pp"), "monsters": ("weight", "armor")}
PASTED = 1000  # cells
TYPED = 10  # values in each round


def run(bench: Bench, folder: Path, results: Results) -> None:
    from playwright.sync_api import sync_playwright

    project = Project(bench.project, folder / "project")
    table = project.known_tables(COLUMNS)[0]
    let_age(folder)
    project.build.run()
    keys = project.keys(table)[: ceil(PASTED / 2)]

    with sync_playwright() as playwright, serving(project.build, "--edit") as (address, _):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900}, permissions=["clipboard-write"])
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(address.replace("/#", f"/tables/{table}#"))
        column = page.locator("[role=columnheader] b").all_inner_texts().index(COLUMNS[table][0])
        cell, timer = f"#rows > :first-child > :nth-child({column + 1})", Timer(page)

        def select() -> None:
            page.click(cell)
            page.evaluate("document.getAnimations().forEach(each => each.cancel())")  # the last flash
            time.sleep(0.2)

        for number in range(1001, 1002 + TYPED * bench.rounds):
            select()
            page.keyboard.type(str(number), delay=60)
            with timer.until("a typed value" if number > 1001 else "the first typed value", cell, number):
                page.keyboard.press("Enter")
        for number in range(2001, 2001 + bench.rounds):
            select()
            page.evaluate("text => navigator.clipboard.writeText(text)", f"{number}\t{number}\n" * len(keys))
            with timer.until(f"a paste of {2 * len(keys):,} cells", cell, number):
                page.keyboard.press("Control+v")
            for name, key, verb in ("its undo", "Control+z", "Undone"), ("its redo", "Control+y", "Redone"):
                with timer.until(name, "#said", verb):
                    page.keyboard.press(key)
        timer.follow("the draft's page", "/draft", "#files", number)
        with timer.until("saving", "#review", "All saved"):
            page.keyboard.press("Control+s")

    for name, seconds in timer.seconds.items():
        results.add_timing(f"{table}, {name}", seconds, 0)
    for name, seconds in timer.cpu.items():
        results.add_figure(f"CPU s: {name}", median(seconds))
    project.build.run()
    with open_store(str(project.output)) as tables:
        if any(tables[table][key][field] != number for key in keys for field in COLUMNS[table]):
            raise Failure("the saved files lack some of the last paste")
    results.add_agreement("the last paste and a build of the saved files", {table: len(keys)})
