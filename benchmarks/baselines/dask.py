"""The universe as a Dask bag on local processes. This scheduler uses pipes and opens no port."""

import gc
import os
import sys

import dask.bag

from benchmarks.baselines.universe import batches, map_batch, reduce_and_write

if __name__ == "__main__":
    source, output = sys.argv[1:]
    gc.disable()
    bag = dask.bag.from_sequence(batches(source), npartitions=16 * (os.cpu_count() or 1))
    parts = bag.map(map_batch).compute(scheduler="processes", initializer=gc.disable, chunksize=1)
    reduce_and_write(parts, output)
