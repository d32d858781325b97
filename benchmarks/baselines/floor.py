"""The floor: read and parse the universe on a process pool, and keep nothing."""

import gc
import multiprocessing
import sys

from benchmarks.baselines.universe import Batch, batches, parse_fast


def parse_batch(batch: Batch) -> None:
    for path in (batch.constellation or batch.region, *batch.systems):
        parse_fast(path)


if __name__ == "__main__":
    gc.disable()
    with multiprocessing.get_context("fork").Pool() as pool:
        list(pool.imap_unordered(parse_batch, batches(sys.argv[1]), chunksize=4))
