"""Word count as a Dask bag on local processes, with a Counter for each block."""

import gc
import sys
from collections import Counter
from collections.abc import Iterable

import dask.bag

from benchmarks.baselines.words_counter import write_counts


def count(lines: Iterable[str]) -> Counter[bytes]:
    return Counter("".join(lines).encode().split())


def add(parts: Iterable[Counter[bytes]]) -> Counter[bytes]:
    total: Counter[bytes] = Counter()
    for part in parts:
        total.update(part)
    return total


if __name__ == "__main__":
    source, output = sys.argv[1:]
    gc.disable()
    bag = dask.bag.read_text(source, blocksize="8MiB", encoding="utf-8")
    counts = bag.reduction(count, add, split_every=False)
    write_counts(counts.compute(scheduler="processes", initializer=gc.disable, chunksize=1), output)
