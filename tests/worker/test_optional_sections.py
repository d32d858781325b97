"""`optional` passes over files that lack the section which `at` names."""

import pytest

from fsmr.report import ConfigError
from fsmr.worker.large_files import LARGE_BYTES

PADDING = f"# {'x' * LARGE_BYTES}\n"


def configure(project, at="items", **more):
    job = {"files": "*.yaml", "map": "records", "params": {"key": "id", "at": at, "optional": True}}
    project.config(jobs={"items": job | more}, types={"Item": {"fields": {"id": "str"}}})


@pytest.mark.parametrize("padding", ["", PADDING], ids=["small", "large"])
@pytest.mark.parametrize("more", [{}, {"type": "Item", "extends": "like"}], ids=["plain", "typed"])
def test_some_file_must_have_the_section_whatever_was_built_before(project, padding, more):
    def refused():
        [error] = project.errors()
        return error.path == "config.yaml" and 'none of its files has "items"' in error.message

    configure(project, **more)
    project.write({"data/notes.txt": ""})
    assert project.rebuilt() == {"items": {}}
    project.write({"data/b.yaml": padding + "spells: [{id: zap}]", "data/c.yaml": "[1]", "data/d.yaml": ""})
    assert refused()
    project.write({"data/a.yaml": padding + "items: [{id: axe}]"})
    assert project.rebuilt() == {"items": {"axe": {"id": "axe"}}}
    project.write({"data/a.yaml": padding + "itmes: [{id: axe}]"})
    assert refused()
    project.write({"data/a.yaml": padding + "items: []"})
    assert project.rebuilt() == {"items": {}}
    project.write({"data/b.yaml": padding + "items: [{id: bow}]", "data/a.yaml": padding + "{}"})
    assert project.rebuilt() == {"items": {"bow": {"id": "bow"}}}
    project.write({"data/b.yaml": None})
    assert refused()


def test_a_broken_file_may_be_the_one_that_has_it(project):
    configure(project)
    project.write({"data/a.yaml": "items: [", "data/b.yaml": "spells: []"})
    assert [each.path for each in project.errors()] == ["a.yaml"]


def test_what_refers_to_a_misspelt_section_is_not_blamed(project):
    items = {"files": "*", "map": "records", "params": {"key": "id", "at": "itmes", "optional": True}}
    project.config(jobs={"items": items, "uses": {"files": "b.*", "map": "entries", "refs": {"of": "items"}}})
    project.write({"data/a.yaml": "items: [{id: axe}]", "data/b.yaml": "chop: {of: axe}"})
    assert [each.path for each in project.errors()] == ["config.yaml"]


def test_it_needs_a_section(project):
    configure(project, params={"key": "id", "optional": True})
    with pytest.raises(ConfigError, match='goes with "at"'):
        project.build()


def test_a_row_is_explained_as_any_other(project):
    configure(project)
    project.write({"data/a.yaml": "spells: []\nitems:\n  - id: axe", "data/b.yaml": "spells: []"})
    project.build()
    assert "a.yaml:3" in project.cli("explain", "config.yaml", "items", "axe").stdout
