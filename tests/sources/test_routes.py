"""Which files a config's patterns choose, and which folders the walk enters."""

import os

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.sources.origins import path_of
from fsmr.sources.tree import Tree

PATHS = ["a.yaml", "A.YAML", "b.yml", "_dir.yaml", ".dot.yaml", "~$a.yaml", "a.yaml~", "#a.yaml#"]
PATHS += ["x/a.yaml", "x/y/x/c.yaml", ".git/a.yaml"]


def walk(project, job, **top):
    project.write({f"data/{path}": "" for path in PATHS})
    config = {
        "source": "data",
        "directory_files": "**/_dir.yaml",
        "jobs": {"t": {"map": "entries", **job}},
        **top,
    }
    tree = Tree(read_config(config, Overrides(), str(project.root)))
    tree.walk()
    return [path_of(origin) for origin, (_, route, _) in sorted(tree.files.items()) if route.jobs]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.yaml", ["a.yaml"]),
        ("**/*.yaml", ["a.yaml", "x/a.yaml", "x/y/x/c.yaml"]),
        ("**/x/**/?.yaml", ["x/a.yaml", "x/y/x/c.yaml"]),
        ("x/**", ["x/a.yaml", "x/y/x/c.yaml"]),
        ("[a-b].{yaml,yml}", ["a.yaml", "b.yml"]),
        ("*a.yaml*", ["a.yaml"]),
        ("**/{_dir,.dot}.yaml", [".dot.yaml", "_dir.yaml"]),
        (".git/*", [".git/a.yaml"]),
    ],
)
def test_a_pattern(project, pattern, expected):
    assert walk(project, {"files": pattern}) == expected


def test_excludes_add_up_and_match_whole_folders(project):
    assert walk(project, {"files": "**/*.y*ml", "exclude": "x/y"}, exclude="*.yml") == ["a.yaml", "x/a.yaml"]


def test_each_folder_that_could_match_is_listed_once_and_no_other(project, monkeypatch):
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(os.path.basename(path)) or scandir(path))
    walk(project, {"files": ["**/*.yaml", "x/*.yml"]}, exclude="x/y/**")
    assert listed == ["data", "x"]
