"""Fuzzes the C module under the address and undefined-behaviour sanitizers. Needs Linux and gcc.

    python -m tests.fuzz native MINUTES
    python -m tests.platform.native.fuzz MINUTES SEED     # to repeat a run

Each result is compared with the Python path's, and each round's references are counted.
"""

import gc
import importlib.util
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from fsmr.platform import native

from . import cases, pack_cases

ROUND = 2000
KEPT = 500


def run_sanitized(arguments):
    """The sanitizer's library must be loaded before all others, so this takes a new process."""
    library = subprocess.check_output(["gcc", "-print-file-name=libasan.so"], text=True).strip()
    with TemporaryDirectory() as folder:
        module = os.path.join(folder, "_compiled.so")
        flags = ["-shared", "-fPIC", "-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
        flags += ["-DSOURCE_DIGEST=fuzzed", "-I", sysconfig.get_path("include"), "-o", module]
        subprocess.run(["gcc", *flags, *Path(native.__file__).parent.glob("*.c")], check=True)
        # Python's own allocator would hide overruns, and Python does not free everything at its exit.
        settings = {"LD_PRELOAD": library, "PYTHONMALLOC": "malloc", "ASAN_OPTIONS": "detect_leaks=0"}
        command = [sys.executable, "-m", __spec__.name, *arguments]
        return subprocess.run(command, env=os.environ | settings | {"FUZZED_MODULE": module}).returncode


def fuzz(minutes=20, seed=None):
    seed = seed or os.urandom(4).hex()
    print(f"seed {seed}", flush=True)
    chance, deadline = Random(seed), time.process_time() + 60 * float(minutes)
    kept, rounds, taken = [b"a: 1"], 0, 0
    gc.freeze()
    while not rounds or time.process_time() < deadline:
        contents = []
        for number in range(ROUND):
            content = cases.mutated(chance, chance.choice(kept)) if number % 8 else cases.document(chance)
            contents.append(content)
            if cases.check_yaml(content):
                taken += 1
                kept = [*kept[-KEPT:], content]  # changes pile up on what still parses
        batches = [cases.pairs(chance) for _ in range(ROUND // 10)]
        for given in batches:
            cases.check_pairs(given)
            pack_cases.check_cells(chance)
            pack_cases.check_keys(chance)
        for _ in range(ROUND // 100):
            pack_cases.check_rows(chance)
        cases.check_references(contents, batches)
        rounds += 1
    print(
        f"native: {time.process_time() / 60:.1f} CPU minutes, {rounds * ROUND:,} texts, of which {taken:,} "
        f"were taken, {rounds * ROUND // 10:,} lists of pairs, 0 findings"  # the first one ends the run
    )


if __name__ == "__main__":
    if "FUZZED_MODULE" not in os.environ:
        sys.exit(run_sanitized(sys.argv[1:]))
    spec = importlib.util.spec_from_file_location("_compiled", os.environ["FUZZED_MODULE"])
    native.compiled = importlib.util.module_from_spec(spec)
    fuzz(*sys.argv[1:])
