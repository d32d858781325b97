"""Edits source files as a designer would, one number at a time."""

import re
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.data.sheets import read_rows, write_rows

# fsmr reads a file again if its stamp is under 2 seconds old.
TRUSTED_AGE = 2.1
_SHEET = "xl/worksheets/sheet1.xml"
_LAST_NUMBER = re.compile(rb'(.*<c r="\w+"(?: s="\d+")?(?: t="n")?><v>)(\d+)(?=<)')


@dataclass(frozen=True)
class Edit:
    """A file's new text, and the value that then appears in a field of one row."""

    path: Path
    text: str
    key: int
    field: str
    value: float

    def save(self) -> None:
        self.path.write_text(self.text, encoding="utf-8")


def edits(files: list[Path], key_field: str, field: str) -> Iterator[Edit]:
    random = Random(1)
    while True:
        path = random.choice(files)
        text = path.read_text(encoding="utf-8")
        (key,) = re.findall(rf"(?m)^{key_field}: (\d+)$", text)
        (old,) = re.findall(rf"(?m)^{field}: (.*)$", text)
        value = round(float(old) + 1, 3)
        yield Edit(path, re.sub(rf"(?m)^{field}: .*$", f"{field}: {value}", text), int(key), field, value)


def system_edits(universe: Path) -> Iterator[Edit]:
    """Each changes a row of the table `systems`."""
    return edits(sorted(universe.rglob("solarsystem.yaml")), "solarSystemID", "security")


def raise_number(path: Path) -> None:
    """The last whole number in the middle row of a CSV file or a workbook."""
    if path.suffix == ".csv":
        rows = read_rows(path)
        row = rows[len(rows) // 2]
        last = max(index for index, cell in enumerate(row) if cell.isdecimal())
        row[last] = str(int(row[last]) + 1)
        write_rows(path, rows)
        return
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    start, *lines = parts[_SHEET].split(b"<row ")
    middle = len(lines) // 2
    lines[middle] = _LAST_NUMBER.sub(lambda found: b"%s%d" % (found[1], int(found[2]) + 1), lines[middle], 1)
    parts[_SHEET] = b"<row ".join([start, *lines])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        for name, content in parts.items():
            book.writestr(name, content)


def let_age(tree: Path) -> None:
    """Wait until a tree that was just written looks like one that was checked out earlier."""
    newest = max(path.stat().st_ctime for path in tree.rglob("*"))
    time.sleep(max(0, newest + TRUSTED_AGE - time.time()))
