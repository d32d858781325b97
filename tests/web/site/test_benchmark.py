import json
import subprocess
import sys

import pytest

from harness import REPOSITORY, require


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "timing"),
    [("site", "a saved edit, in the largest table"), ("editor", "monsters, a typed value")],
)
def test_the_suite_runs_at_a_tiny_scale(tmp_path, suite, timing):
    require("chromium")
    require(sys.platform == "linux", "the benchmark reads /proc")
    path = tmp_path / "results.json"
    command = [sys.executable, "-m", "benchmarks", suite, "--scale=0.001", "--rounds=1", "--json", path]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    timings = json.loads(path.read_text())["suites"][suite]["timings"]
    assert timings[timing]["seconds"] > 0
