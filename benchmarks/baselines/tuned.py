"""The tuned script: a process pool maps and packs, and the parent sorts all rows in memory."""

import gc
import multiprocessing
import os
import sys

from benchmarks.baselines.universe import batches, map_batch, reduce_and_write

if __name__ == "__main__":
    source, output = sys.argv[1:]
    gc.disable()
    with multiprocessing.get_context("fork").Pool() as pool:
        tables = reduce_and_write(pool.imap(map_batch, batches(source), chunksize=4), output)
    os._exit(0)  # The commit is durable, and freeing the rows would only take time.
