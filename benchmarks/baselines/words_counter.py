"""Word count in one process with a Counter."""

import gc
import sys
from collections import Counter
from hashlib import sha256

import msgpack

from benchmarks.baselines.store import text_key, write_tables

LONGEST_WORD = 480


def shortened(word: bytes) -> bytes:
    """The key that fsmr's mapper gives a word too long to be one."""
    return f"{word.decode()[:100]} sha256:{sha256(word).hexdigest()}".encode()


def write_counts(counts: Counter[bytes], output: str) -> None:
    pack = msgpack.Packer().pack
    rows = [
        (text_key(word if len(word) <= LONGEST_WORD else shortened(word)), pack(count))
        for word, count in counts.items()
    ]
    write_tables(output, {"words": rows})


if __name__ == "__main__":
    source, output = sys.argv[1:]
    gc.disable()
    counts: Counter[bytes] = Counter()
    with open(source, "rb") as file:
        # Blocks that end at a line end, so that no Python code runs for each line.
        while block := file.read(1 << 16) + file.readline():
            counts.update(block.split())
    write_counts(counts, output)
