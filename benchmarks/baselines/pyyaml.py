"""The script that most teams start with: one process, and PyYAML on libyaml."""

import gc
import sys
from typing import Any

import yaml

from benchmarks.baselines.universe import batches, map_batch, reduce_and_write


def parse(path: str) -> Any:
    with open(path, "rb") as file:
        return yaml.load(file, yaml.CSafeLoader)


if __name__ == "__main__":
    source, output = sys.argv[1:]
    gc.disable()
    reduce_and_write((map_batch(batch, parse) for batch in batches(source)), output)
