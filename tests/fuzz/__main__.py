"""Fuzzes one parser or editor, guided by its coverage. Needs Linux, and `pip install atheris`.

The corpus grows from run to run. Beside it, `findings` has an input and a traceback for each distinct cause,
until a run sees that it is mended. So 0 minutes tries the findings again. An input that ends the whole
process is kept as crash-*, oom-* or timeout-* until you delete it, and `log` has its report.
"""

import argparse
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import time
import traceback
from contextlib import redirect_stderr
from hashlib import sha1
from pathlib import Path
from random import Random

from .targets import MODULES, REPOSITORY, mutated, target_named

CHANCE_BYTES = 2  # at the start of an input, which choose its options and its edits
MAX_BYTES = 32_768
MAX_SECONDS = 5  # of CPU, for one input
SHRINKS = 400
OWN = str(REPOSITORY / "fsmr"), str(REPOSITORY / "tests")


class Fuzzer:
    def __init__(self, name, folder, seed_folders):
        self.target = target_named(name)
        self.corpus, self.findings, self.log = folder / "corpus", folder / "findings", folder / "log"
        self.runs = multiprocessing.RawValue("q")
        self.corpus.mkdir(parents=True, exist_ok=True)
        self.findings.mkdir(exist_ok=True)
        self.log.write_text("")
        self.seeds = self.target.seeds()
        for seed in self.seeds:  # untimed, since it instruments what fsmr imports late
            self.failure(bytes(CHANCE_BYTES) + seed, seconds=0)
        files = (path for each in seed_folders for path in each.rglob("*") if path.is_file())
        given = (self.target.from_file(path.read_bytes()) for path in files)
        self.seeds += (each for each in given if 0 < len(each) < MAX_BYTES)
        for seed in self.seeds:
            digest = sha1(seed).digest()
            (self.corpus / digest.hex()).write_bytes(digest[:CHANCE_BYTES] + seed)

    def failure(self, data, seconds=MAX_SECONDS):
        """The name of its cause and its traceback, if it fails."""
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
            self.target.check(data[CHANCE_BYTES:], Random(data[:CHANCE_BYTES]))
        except BaseException as error:  # a panic in Rust is no Exception
            if type(error) is KeyboardInterrupt:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            last = [each for each in frames if each.filename.startswith(OWN) and each.name != "too_slow"][-1]
            place = "" if isinstance(error, TooSlow | RecursionError) else f"-{last.name}-{last.lineno}"
            cause = f"{type(error).__name__}-{Path(last.filename).stem}{place}"
            return re.sub("[<>]", "", cause), traceback.format_exc(limit=-30)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return None

    def run(self, data):
        if (failure := self.failure(data)) and not (path := self.findings / failure[0]).exists():
            print(f"found {path}", flush=True)
            data = data if path.name.startswith(TooSlow.__name__) else self.shrunk(data, path.name)
            path.write_bytes(data)
            report = (self.failure(data) or failure)[1]
            path.with_suffix(".txt").write_text(f"{data!r}\n{report}", errors="backslashreplace")

    def shrunk(self, data, cause):
        chance = Random(0)
        for _ in range(SHRINKS):
            start = chance.randint(CHANCE_BYTES, max(len(data), CHANCE_BYTES))
            shorter = data[:start] + data[start + 1 + int(len(data) * chance.random() ** 4) :]
            if (failure := self.failure(shorter)) and failure[0] == cause:
                data = shorter
        return data

    def found(self):
        return [path for path in self.findings.iterdir() if not path.suffix]

    def fuzz(self, seconds):
        """Returns the CPU time that it took. A crash in a library ends only one process."""
        if not (child := os.fork()):
            try:
                self._fuzz_here(seconds)
            finally:
                os._exit(1)
        usage = os.wait4(child, 0)[2]
        return usage.ru_utime + usage.ru_stime

    def retry_findings(self):
        """But for those that ended a process, which libFuzzer has saved."""
        paths = [path for path in self.found() if path.with_suffix(".txt").exists()]
        inputs = [path.read_bytes() for path in paths]
        for path in paths:
            path.unlink()
            path.with_suffix(".txt").unlink()
        for data in inputs:
            self.run(data)

    def _fuzz_here(self, seconds):
        import atheris

        def run(data):
            if time.process_time() > seconds:
                os._exit(0)
            self.runs.value += 1
            self.run(data)

        def mutate(data, size, seed):
            chance, start, content = Random(seed), data[:CHANCE_BYTES], data[CHANCE_BYTES:]
            if chance.random() < 0.3:
                start = chance.randbytes(CHANCE_BYTES)
            if chance.random() < self.target.bytewise:
                return start + atheris.Mutate(content, size - CHANCE_BYTES)
            return (start + mutated(chance, content, chance.choice(self.seeds)))[:size]

        os.dup2(os.open(self.log, os.O_WRONLY | os.O_APPEND), 2)
        flags = [f"-max_len={MAX_BYTES}", f"-artifact_prefix={self.findings}/", "-timeout=600"]
        flags += ["-report_slow_units=600"]  # libFuzzer knows only the time on the wall
        atheris.Setup([sys.argv[0], str(self.corpus), *flags], run, custom_mutator=mutate)
        atheris.Fuzz()


class TooSlow(KeyboardInterrupt):
    """fsmr lets such an exception through, wherever it catches others."""


def too_slow(*_):
    raise TooSlow


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("target", choices=[*MODULES, "native"])
    parser.add_argument("minutes", type=float, help="of CPU time")
    parser.add_argument(
        "seeds", type=Path, nargs="*", help=f"folders with more files, of under {MAX_BYTES} bytes"
    )
    default = Path(tempfile.gettempdir(), "fsmr-fuzz")
    parser.add_argument("--keep", type=Path, default=default, help=f"where targets keep theirs ({default})")
    given = parser.parse_args()
    if given.target == "native":  # the sanitizers need a process of their own
        os.execv(sys.executable, [sys.executable, "-m", "tests.platform.native.fuzz", str(given.minutes)])
    import atheris

    sys.path.insert(0, str(REPOSITORY / "tests"))  # as for pytest
    signal.signal(signal.SIGVTALRM, too_slow)
    with atheris.instrument_imports(include=["fsmr"]), open(os.devnull, "w") as nowhere:
        with redirect_stderr(nowhere):  # which would name each module
            fuzzer, seconds = Fuzzer(given.target, given.keep / given.target, given.seeds), 0
            fuzzer.retry_findings()
        while seconds < 60 * given.minutes:
            seconds += fuzzer.fuzz(60 * given.minutes - seconds)
    edges = max(map(int, re.findall(rb" cov: (\d+)", fuzzer.log.read_bytes())), default=0)
    print(
        f"{given.target}: {seconds / 60:.1f} CPU minutes, {fuzzer.runs.value:,} runs, "
        f"{edges:,} edges covered, {len(fuzzer.found())} findings"
    )
    return bool(fuzzer.found())


sys.exit(main())
