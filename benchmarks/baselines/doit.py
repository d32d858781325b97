"""The universe in doit: a task maps each constellation to a file, and a last one loads them all."""

import gc
import os
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from doit.cmd_base import ModuleTaskLoader
from doit.doit_cmd import DoitMain

from benchmarks.baselines.universe import Batch, batches, map_batch, reduce_and_write


def save_part(batch: Batch, part: str) -> None:
    Path(part).write_bytes(pickle.dumps(map_batch(batch)))


def load_parts(parts: list[str], output: str) -> None:
    reduce_and_write((pickle.loads(Path(part).read_bytes()) for part in parts), output)


def tasks(source: str, output: str) -> Iterator[dict[str, Any]]:
    parts = []
    for batch in batches(source):
        name = (batch.constellation or batch.region).removeprefix(source).replace("/", "-")
        parts.append(part := f"{output}/{name}.pickle")
        actions = [(save_part, [batch, part])]
        yield {"name": name, "file_dep": batch.files(), "targets": [part], "actions": actions}
    yield {"name": "tables", "file_dep": parts, "actions": [(load_parts, [parts, output])]}


if __name__ == "__main__":
    source, output = sys.argv[1:]
    gc.disable()
    os.makedirs(output, exist_ok=True)
    settings = {
        "dep_file": f"{output}/doit.json",
        "backend": "json",
        "reporter": "zero",
        "num_process": os.cpu_count(),
    }
    loader = ModuleTaskLoader({"task_universe": lambda: tasks(source, output), "DOIT_CONFIG": settings})
    sys.exit(DoitMain(loader).run([]))
