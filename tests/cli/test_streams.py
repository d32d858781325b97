"""Output that is redirected, or whose reader has gone."""

import os
import subprocess

from harness import FSMR


def test_redirected_output_is_utf8_whatever_the_code_page(project):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:rows"}})
    plugin = "def rows(file):\n    file.warn(open('word.txt').read())\n    yield 1, 1"
    project.write({"data/épée.yaml": "1", "game.py": plugin, "word.txt": "剣"})
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = subprocess.run([*FSMR, "build", "-j1"], cwd=project.root, capture_output=True, env=variables)
    assert "épée.yaml".encode() in result.stderr
    assert "剣".encode() in result.stderr
    assert b"\r" not in result.stdout + result.stderr


def test_a_closed_pipe_ends_a_command_quietly(project):
    project.config(jobs={"t": {"files": "*.json", "map": "game:rows"}})
    plugin = "def rows(file):\n    return ((number, 'x' * 100) for number in range(5000))"
    project.write({"data/a.json": "1", "game.py": plugin})
    project.build(executor="thread")
    dump = project.start("dump", "config.yaml", "t", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert dump.stdout.readline()
    dump.stdout.close()
    assert (dump.stderr.read(), dump.wait()) == ("", 0)
