"""The tuned script: a process pool maps and packs, and the parent sorts all rows in memory."""

import gc
import multiprocessing
import os
import sys
from functools import partial

from benchmarks.baselines.universe import Parser, batches, map_batch, parse_fast, reduce_and_write


def build(source: str, output: str, parse: Parser) -> None:
    gc.disable()
    with multiprocessing.get_context("fork").Pool() as pool:
        parts = pool.imap(partial(map_batch, parse=parse), batches(source), chunksize=4)
        _tables = reduce_and_write(parts, output)
    os._exit(0)  # The commit is durable, and freeing the rows would only take time.


if __name__ == "__main__":
    build(*sys.argv[1:], parse_fast)
