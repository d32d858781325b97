"""What depends on the machine: the optional C module, and what Windows needs done in its own way."""

import os

# What a worker process gets on top of the host's environment. The second is for the YAML parser's
# allocator, which with huge pages takes 36 MB more in each worker and is no faster. The last two stop
# glibc from giving back, and asking again for, the memory of every batch.
WORKER_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "MIMALLOC_ALLOW_THP": "0",
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
}


def usable_cores() -> int:
    return (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
