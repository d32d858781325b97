"""A wheel has the C module if there is a compiler, and is built all the same if there is none."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from harness import REPOSITORY, require


@pytest.mark.parametrize("has_compiler", [True, False])
def test_a_wheel_from_the_source_archive(tmp_path, has_compiler):
    require(has_compiler or sys.platform != "win32", "CC does not choose the compiler on Windows")
    shutil.copytree(REPOSITORY / "fsmr", tmp_path / "fsmr", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(REPOSITORY / name, tmp_path)
    environment = os.environ | ({} if has_compiler else {"CC": "no-such-compiler"})
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", tmp_path], env=environment, check=True)
    [wheel] = tmp_path.glob("dist/*-cp311-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert any(name.startswith("fsmr/native/_compiled.") for name in archive.namelist()) == has_compiler
