"""Installed outside the checkout, fsmr builds the example."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from harness import REPOSITORY, require


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_builds_the_example(tmp_path, way):
    require("git")
    copy = tmp_path / "checkout"
    shutil.copytree(
        REPOSITORY, copy, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "node_modules")
    )
    if way == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", copy)
        [package] = (copy / "dist").iterdir()
    else:
        for command in (["init"], ["add", "."], ["commit", "-m", "copy"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *command, cwd=copy)
        package = f"git+{copy.as_uri()}"
    venv.create(tmp_path / "env")
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env"})
    # It borrows the dependencies, without the editable install that sits among them.
    (tmp_path / paths["purelib"] / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = shutil.which("python", path=paths["scripts"])
    run(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package)
    shutil.move(copy / "examples/static_data", tmp_path / "game")
    copy.rename(tmp_path / "moved")

    fsmr = shutil.which("fsmr", path=paths["scripts"])
    assert run(python, "-c", "import fsmr; print(fsmr.__file__)", cwd=tmp_path).startswith(paths["purelib"])
    run(fsmr, "init", "fresh", cwd=tmp_path)
    for folder in ("game", "fresh"):
        assert "built (" in run(fsmr, "build", cwd=tmp_path / folder)
