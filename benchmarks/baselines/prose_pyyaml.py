"""The prose table in one process with PyYAML on libyaml."""

import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgpack

from benchmarks.baselines.pyyaml import parse
from benchmarks.baselines.store import Row, text_key, write_tables
from benchmarks.mappers.prose import records


def rows(root: Path, folder: Path, parents: list[Any]) -> Iterator[Row]:
    if (directory_file := folder / "_folder.yml").exists():
        parents = [*parents, SimpleNamespace(data=parse(str(directory_file)))]
    for path in folder.iterdir():
        if path.is_dir():
            yield from rows(root, path, parents)
        elif path.suffix == ".yml" and path != directory_file:
            file = SimpleNamespace(path=str(path.relative_to(root)), data=parse(str(path)), parents=parents)
            for key, value in records(file):
                packed = msgpack.packb(value, default=lambda date: date.isoformat())
                yield b"".join(text_key(part.encode()) for part in key), packed


if __name__ == "__main__":
    source, output = sys.argv[1:]
    gc.disable()
    write_tables(output, {"records": list(rows(Path(source), Path(source), []))})
