"""Each command on a small project, a large one and ten times that, over a clean build of the same."""

import shutil
from pathlib import Path

import yaml

from benchmarks.agreement import check_store
from benchmarks.bench import Bench
from benchmarks.data.bestiary import write_bestiary
from benchmarks.edits import let_age, raise_number
from benchmarks.process import Failure
from benchmarks.project import Project
from benchmarks.results import Results
from benchmarks.sides import FSMR, Side, race
from benchmarks.suites.translations import LANGUAGES, TEXT_JOB, write_sheet

SIZES = {"small": 0.001, "large": 1, "ten times": 10}  # of 100,000 spawns, 2,000 monsters and 2,000 strings
BUILD = "build, clean"


def write_project(folder: Path, scale: float) -> Path:
    """The bestiary with a string table, and beside its config one that has no types."""
    write_bestiary(folder, scale)
    write_sheet(folder / "data" / "text" / "text.csv", max(10, round(2000 * scale)), len(LANGUAGES))
    config = yaml.safe_load((path := folder / "config.yaml").read_text())
    jobs = {name: {key: job[key] for key in job.keys() - {"type"}} for name, job in config["jobs"].items()}
    (folder / "untyped.yaml").write_text(yaml.safe_dump({"source": "data", "output": "plain", "jobs": jobs}))
    config["jobs"]["text"] = TEXT_JOB | {"files": "text/*"}
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return path


def commands(project: Project, folder: Path) -> dict[str, tuple[Side, str]]:
    """Each with a text that it must print. None changes the sources, so their order does not matter."""
    on, spawns = project.command, project.keys("spawns")
    spawn, fresh = str(spawns[len(spawns) // 2]), Project(project.path, folder / "fresh")
    old, page, catalog = folder / "old", folder / "report.html", folder / "de.po"
    sending = on("translations export", "text", "--language", "de", "-o", catalog)

    def fsmr(*words: str | Path, status: int = 0) -> Side:
        return Side([FSMR, *words], folder, status=status)

    def with_new_texts() -> None:
        catalog.write_bytes(catalog.read_bytes().replace(b'msgstr "a', b'msgstr "A').replace(b" e", b" E"))

    return {
        BUILD: (fresh.build.clean(), ""),
        "build --report, clean": (fresh.command("build", "--report", page).clean(), ""),
        "export, clean": (fresh.export.after(fresh.remove_written), ""),
        "build, no change": (project.build, ""),
        "build --verify": (fresh.command("build", "--verify"), ""),
        "tables": (on("tables"), f"{len(spawns):,}"),
        "get": (on("get", "spawns", spawn), spawn),
        "get, from a pack": (fsmr("get", project.pack, "spawns", spawn), spawn),
        **{
            f"dump, {each}": (on("dump", "spawns", "--format", each), spawn)
            for each in ("jsonl", "yaml", "csv")
        },
        "dump, from a pack": (fsmr("dump", project.pack, "spawns"), spawn),
        "dump --where": (on("dump", "spawns", "--where", f"id={spawn}"), spawn),
        "explain": (on("explain", "spawns", spawn), "spawns.csv:"),
        "find, a text": (on("find", "Monster 7"), "monsters.csv:9"),
        "find, a number": (on("find", spawn), "spawns.csv:"),
        "uses": (on("uses", "monsters", "7"), "spawns.csv:"),
        "uses --unused": (on("uses", "monsters", "--unused"), ""),
        "diff": (fsmr("diff", old / "build", project.output, status=1), "1 changed"),
        "diff, of packs": (fsmr("diff", old / "game.pack", project.pack, status=1), "1 changed"),
        "diff --git": (on("diff", "--git", "HEAD", status=1), "1 changed"),
        "patch": (fsmr("patch", old / "game.pack", project.pack, "-o", folder / "game.patch"), ""),
        "types --infer": (fsmr("types", project.folder / "untyped.yaml", "--infer"), "ref<monsters>"),
        "types --json-schema": (on("types", "--json-schema", folder / "schemas"), ""),
        "set": (on("set", "spawns", spawn, "level=100"), "1 changed"),
        "set, in a tenth of the rows": (on("set", "spawns", "--where", "level<11", "level=100"), "changed"),
        "add": (on("add", "spawns", "-1", "--like", spawn), "1 row added"),
        "remove": (on("remove", "spawns", spawn), "1 removed"),
        "rename": (on("rename", "monsters", "7", "999999"), "spawns.csv:"),
        "rename --field": (on("rename", "--field", "Spawn.level", "rank"), "zone,rank"),
        "translations status": (on("translations status"), "text in de"),
        "translations export": (sending, ""),
        "translations import": (
            on("translations import", "text", catalog).after(with_new_texts),
            "text.csv:",
        ),
        "translations accept": (
            fresh.command("translations accept").after(
                fresh.folder.joinpath("translations.lock").unlink, True
            ),
            "accepted",
        ),
    }


def measure_size(bench: Bench, size: str, folder: Path, results: Results) -> list[str]:
    project = Project(write_project(folder / "given", SIZES[size] * bench.scale), folder / "project")
    project.commit_all()
    project.export.run()
    shutil.copytree(project.output, folder / "old" / "build")
    shutil.copy(project.pack, folder / "old")
    raise_number(project.source / "spawns.csv")
    let_age(folder)
    project.export.run()
    Side([FSMR, "build", project.folder / "untyped.yaml"], folder).run()

    cases = commands(project, folder)
    runs = race({name: side for name, (side, _) in cases.items()}, bench.rounds)
    for name, (_, expected) in cases.items():
        if expected not in runs[name][-1].stdout:
            raise Failure(
                f"{size}: `{name}` did not print {expected!r}, but {runs[name][-1].stdout[-500:]!r}"
            )
    results.add_runs({f"{size}, {name}": each for name, each in runs.items()})
    results.add_agreement(
        f"{size}, afterwards and from nothing", check_store(project.output, folder / "fresh" / "build")
    )
    return list(cases)


def run(bench: Bench, folder: Path, results: Results) -> None:
    for size in SIZES:
        names = measure_size(bench, size, folder / size, results)
        shutil.rmtree(folder / size)
    print(f"\n  {'over a clean build':38}", *(f"{size:>9}" for size in SIZES))
    for name in names[1:]:
        ratios = {
            f"{size}, {name} / build": results.timings[f"{size}, {name}"].seconds
            / results.timings[f"{size}, {BUILD}"].seconds
            for size in SIZES
        }
        results.figures |= ratios
        print(f"  {name:38}", *(f"{ratio:9.2f}" for ratio in ratios.values()))
