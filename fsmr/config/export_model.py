"""A checked export."""

import os
from typing import NamedTuple

EXPORT_FORMATS = ("lmdb", "sqlite", "json", "jsonl", "csv")


class Export(NamedTuple):
    name: str
    path: str
    format: str | None  # exactly one of `format` and `use` is set
    use: str | None
    tables: list[str]
    keep: dict[str, list[str]]
    drop: dict[str, list[str]]

    @property
    def receipt(self) -> str:
        """The file that lists what fsmr wrote at `path`."""
        parent, name = os.path.split(os.path.realpath(self.path))
        return os.path.join(parent, f".{name}.fsmr")
