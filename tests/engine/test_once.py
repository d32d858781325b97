"""--verify, --strict, and parameters from outside the config."""

from http import HTTPMethod
from pathlib import Path

import pytest

import fsmr


def mapping(project, body):
    project.config(
        jobs={"t": {"files": "*.yaml", "map": "game:rows"}, "sound": {"files": "*.yaml", "map": "entries"}}
    )
    project.write({"data/a.yaml": "a: 1", "game.py": f"import os\ndef rows(file, **params):\n    {body}"})


def test_verify_passes_sound_plugins_and_changes_nothing(project):
    mapping(project, "yield 'a', file.data")
    project.build()
    result = project.cli("build", "--verify", "-j1")
    assert (result.returncode, result.stdout.splitlines()[-1][:10]) == (0, "up to date")
    assert "the same when built from nothing with 2 workers" in result.stderr
    assert project.build().build == 1


def test_verify_names_the_jobs_and_first_keys_that_differ(project):
    mapping(project, "yield from ((n, os.urandom(8) if n > 1 else 0) for n in range(9))")
    before = project.rebuilt()
    result = project.cli("build", "--verify", "-j2")
    assert result.returncode == 1
    assert (
        'job "t": its table differs in 7 rows when built from nothing with 1 worker, first at 2, 3, 4'
        in result.stderr
    )
    assert '"sound"' not in result.stderr
    assert "the rows that differed were replaced" in result.stdout
    assert project.tables()["t"][2] != before["t"][2]


def test_verify_does_not_go_with_watch(project):
    assert project.cli("build", "--watch", "--verify").returncode == 2


def test_strict_fails_on_new_and_on_standing_warnings_and_changes_no_table(project):
    project.options["executor"] = "thread"
    mapping(project, "yield 'a', file.data['a']\n    if file.data['a'] > 1: file.warn('too big')")
    before = project.rebuilt(strict=True)
    project.write({"data/a.yaml": "a: 2"})
    with pytest.raises(fsmr.BuildError, match="1 warning, and --strict allows none") as failure:
        project.build(strict=True)
    assert [each.message for each in failure.value.report.warnings] == ["too big"]
    assert project.tables() == before
    assert project.rebuilt()["t"] == {"a": 2}
    result = project.cli("build", "--strict")
    assert result.returncode == 1
    assert "too big" in result.stderr
    assert "no table was changed" in result.stdout


@pytest.mark.parametrize("value", [{1, 2}, [object()], 1 << 70])
def test_a_parameter_that_is_not_plain_data_is_refused(project, value):
    mapping(project, "yield 'a', 1")
    with pytest.raises(fsmr.ConfigError, match='job "t": the parameter "p" holds a'):
        project.build(params={"t": {"p": value}})


def test_set_is_checked_too(project):
    mapping(project, "yield 'a', 1")
    assert project.cli("build", "--set", f"t.p={1 << 70}").returncode == 2


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_parameters_are_the_same_on_every_executor(project, executor):
    mapping(project, "yield 'a', repr(params['p'])")
    value = (HTTPMethod.GET, Path("x"), bytearray(b"b"))
    assert project.rebuilt(executor=executor, params={"t": {"p": value}})["t"] == {"a": "['GET', 'x', b'b']"}
