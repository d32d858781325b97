"""Workbooks with the cells of CSV files, and one very long CSV file."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgpack
import openpyxl

from benchmarks.baselines.store import Row, int_key

ITEM = {
    "id": "int32",
    "name": "str",
    "note": "str",
    "price": "int32",
    "rarity": "Rarity",
    "tags": "list<str>",
    "upgrade": "ref<items>",
    "weight": "float",
}
ITEMS = {
    "types": {"Rarity": {"enum": ["common", "rare"]}, "Item": {"fields": ITEM}},
    "jobs": {"items": {"files": "items.csv", "map": "records", "params": {"key": "id"}, "type": "Item"}},
}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{0,5}[1-9])?")


def read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def write_rows(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_workbooks(source: Path, folder: Path) -> Path:
    """As a spreadsheet saves each CSV file of the source, with numbers as numbers."""
    for path in source.rglob("*.csv"):
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in read_rows(path):
            sheet.append([float(cell) if _NUMBER.fullmatch(cell) else cell or None for cell in row])
        target = folder / path.relative_to(source).with_suffix(".xlsx")
        target.parent.mkdir(parents=True, exist_ok=True)
        book.save(target)
    return folder


class Items:
    """A CSV file for the config ITEMS. Its names are not ASCII, which makes text larger in memory."""

    def __init__(self, path: Path, count: int) -> None:
        self._path, self._count, self._edits = path, count, 0
        rows = ((item | {"tags": ";".join(item["tags"])}).values() for item in self._items())
        write_rows(path, chain([ITEM], rows))

    def edit(self) -> None:
        """Raises the price of the item in the middle."""
        before = self._start_of_middle()
        self._edits += 1
        self._path.write_bytes(self._path.read_bytes().replace(before, self._start_of_middle()))

    def rows(self) -> Iterator[Row]:
        return ((int_key(item["id"]), msgpack.packb(item)) for item in self._items())

    def _start_of_middle(self) -> bytes:
        return "\n{id},{name},{note},{price},".format_map(self._item(self._count // 2)).encode()

    def _items(self) -> Iterator[dict[str, Any]]:
        return map(self._item, range(self._count))

    def _item(self, number: int) -> dict[str, Any]:
        return {
            "id": number,
            "name": f"剣 {number}",
            "note": "a few words",
            "price": number * 7919 % 5000 + (self._edits if number == self._count // 2 else 0),
            "rarity": "common" if number % 5 else "rare",
            "tags": ["melee", f"set{number % 40}"],
            "upgrade": number * 13 % min(self._count, 1000),
            "weight": number * 31 % 5000 / 100,
        }
