"""What `fsmr build` prints, and its exit status."""

import json
import os
import subprocess

import pytest

from harness import require


@pytest.fixture
def project(project):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:emit", "params": {"text": "a", "number": 1}}})
    plugin = """
        import time

        def emit(file, text, number):
            time.sleep(file.data)
            yield file.path, [text, number]
    """
    project.write({"data/a.yaml": "0", "game.py": plugin})
    return project


def test_the_summary_says_what_ran_and_why(project):
    result = project.cli("build", "config.yaml", "-v")
    assert result.stderr == ""
    assert result.stdout.splitlines()[:2] == [
        "job  mapped  rows  changed",
        "t         1     1        1  first build",
    ]
    assert project.cli("build").stdout.splitlines()[-1].startswith("up to date (1 file, 0 parsed, ")


def test_json_has_the_documented_fields_also_on_failure(project):
    report = json.loads(project.cli("build", "--json").stdout)
    assert (report["ok"], report["files"], report["errors"]) == (True, {"seen": 1, "parsed": 1}, [])
    assert report["jobs"]["t"].items() >= {"mapped": 1, "rows": 1, "changed": 1}.items()
    for files, status, place in [
        ({"data/a.yaml": "\n]"}, 1, ("a.yaml", 2, "t")),
        ({"config.yaml": "x: 1"}, 2, ("config.yaml", 1, None)),
    ]:
        project.write(files)
        result = project.cli("build", "--json")
        [error] = json.loads(result.stdout)["errors"]
        assert (result.returncode, (error["path"], error["line"], error["job"])) == (status, place)


def test_set_keeps_text_as_text(project):
    project.cli("build", "--set", "t.text=1.10", "--set", "t.number=2.5", check=True)
    assert project.tables() == {"t": {"a.yaml": ["1.10", 2.5]}}


@pytest.mark.parametrize(
    "arguments",
    [
        "build none.yaml",
        "watch none.yaml",
        "build -j0",
        "build --memory lots",
        "build --poll",
        "build --set x",
        "build --set u.x=1",
        "build --report config.yaml",
        "export",
        "nonsense",
    ],
)
def test_bad_usage_exits_with_2(project, arguments):
    result = project.cli(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert "error: " in result.stderr


def test_help_has_examples(project):
    assert "fsmr build config.yaml" in project.cli("build", "--help").stdout


def test_github_annotations_keep_users_text_as_text(project):
    project.write({"game.py": "def emit(file, **_):\n    raise ValueError('50%\\n::add-mask::x\\x1b[2J')"})
    result = project.cli(
        "build", env=os.environ | {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(project.root)}
    )
    commands = [line.strip() for line in result.stderr.splitlines() if line.strip().startswith("::")]
    assert commands == ["::error file=data/a.yaml,title=fsmr%3A t::ValueError: 50%25%0A::add-mask::x?[2J"]


def test_a_terminal_gets_a_progress_bar(project):
    require(hasattr(os, "openpty"), "needs a pseudo-terminal")
    project.write({f"data/{number}.yaml": "0.11" for number in range(3)})
    terminal, its_end = os.openpty()
    project.start("build", "-j1", stdout=subprocess.DEVNULL, stderr=its_end).wait()
    assert b"\rmapping  [###" in os.read(terminal, 10_000)


def test_the_thread_executor_stops_at_a_breakpoint(project):
    project.write({"game.py": "def emit(file, **_):\n    breakpoint()\n    yield 1, 1"})
    result = project.cli("build", "--executor", "thread", input="p file.path\nc\n")
    assert "(Pdb) 'a.yaml'" in result.stderr
    assert project.tables() == {"t": {1: 1}}
