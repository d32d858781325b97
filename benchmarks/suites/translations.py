"""A clean build of 20,000 strings in 8 languages: from one sheet, with a lock, and from PO files."""

import csv
import random
import subprocess
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.edits import let_age
from benchmarks.process import Failure
from benchmarks.results import Results
from benchmarks.sides import FSMR, fsmr_build, race
from fsmr import open as open_tables

LANGUAGES = ["en", "de", "fr", "es", "ru", "pl", "ja", "ko"]
TEXT_JOB = {"files": "*.*", "map": "translations", "params": {"key": "id"}, "languages": LANGUAGES}
_CONFIG = {"jobs": {"text": TEXT_JOB}}


def run(bench: Bench, folder: Path, results: Results) -> None:
    count = bench.scaled(20_000)
    write_sheet(folder / "sheet" / "text.csv", count, len(LANGUAGES))
    write_sheet(folder / "catalogs" / "en.csv", count, 1)
    sources = {"sheet": "sheet", "locked": "sheet", "po": "catalogs"}
    sides = {
        name: fsmr_build(folder / f"{name} project", folder / sources[name], _CONFIG) for name in sources
    }
    locked = folder / "locked project" / "config.yaml"
    commands = [["accept", locked]] + [
        ["export", locked, "text", "--language", each, "-o", folder / "catalogs" / f"{each}.po"]
        for each in LANGUAGES[1:]
    ]
    subprocess.run(sides["locked"].command, check=True, capture_output=True)
    for words in commands:
        subprocess.run([FSMR, "translations", *map(str, words)], check=True, capture_output=True)
    sides |= bench.other(folder, folder / "sheet", _CONFIG)
    let_age(folder)

    results.add_runs(race({name: side.clean() for name, side in sides.items()}, bench.rounds))
    results.add_ratios("sheet", "other")
    results.add_ratios("locked", "other", "sheet")
    results.add_ratios("po", "sheet")
    first, *others = (_rows(side.output) for side in sides.values())
    if any(each != first for each in others):
        raise Failure("the string tables differ")
    results.add_agreement(", ".join(sides), {"text": len(first)})


def write_sheet(path: Path, count: int, languages: int) -> None:
    """A third of the texts have placeholders or tags, and one translation in a hundred is missing."""
    chance = random.Random(0)
    alphabets = [
        "aeinrstlo",
        "äeinrschü",
        "éeairsçou",
        "ñeaorsíln",
        "аеинорст",
        "ązeincłwy",
        "あのにはを剣",
        "가나다검의",
    ]
    words = [
        ["".join(chance.choices(each, k=chance.randint(2, 9))) for _ in range(2000)] for each in alphabets
    ]
    path.parent.mkdir()
    with path.open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["id", *LANGUAGES[:languages]])
        for number in range(count):
            marks = chance.choice([[]] * 6 + [["{name}"], ["{0}", "{1}"], ["<b>%d</b>"]])
            size = chance.randint(1, 12)
            texts = [
                " ".join(chance.sample([*chance.choices(each, k=size), *marks], size + len(marks)))
                for each in words
            ]
            texts[1:] = [text * (chance.random() > 0.01) for text in texts[1:]]
            sheet.writerow([f"group{number // 100}.text{number}", *texts[:languages]])


def _rows(output: Path) -> dict[object, object]:
    with open_tables(output) as tables:
        return dict(tables["text"].items())
