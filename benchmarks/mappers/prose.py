"""The table of a tree of text-heavy records, whose top folders are packs."""

from collections.abc import Iterator
from typing import Any


def records(file: Any) -> Iterator[tuple[tuple[str, str], Any]]:
    folders = [parent.data["name"] for parent in file.parents]
    yield (file.path.partition("/")[0], file.data["_id"]), {"folders": folders, "record": file.data}
