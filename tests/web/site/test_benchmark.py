import json
import subprocess
import sys

import pytest

from harness import REPOSITORY, require


@pytest.mark.slow
def test_the_suite_runs_at_a_tiny_scale(tmp_path):
    require("chromium")
    require(sys.platform == "linux", "the benchmark reads /proc")
    path = tmp_path / "results.json"
    command = [sys.executable, "-m", "benchmarks", "site", "--scale=0.001", "--rounds=1", "--json", path]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    timings = json.loads(path.read_text())["suites"]["site"]["timings"]
    assert timings["a saved edit, in the largest table"]["seconds"] > 0
