import sys

import pytest

from fsmr.codegen.templates import render_file


@pytest.fixture
def template(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)
    (path := tmp_path / "a.jinja").write_text("{{ name | loud }}!")
    assert rendered(path) == "AXE!"
    return path


def rendered(path):
    return render_file(str(path), {"loud": str.upper}, {"name": "axe"})


def test_an_edited_template_is_compiled_again(template):
    template.write_text("{{ name | loud }}?")
    assert rendered(template) == "AXE?"


def test_kept_code_that_is_cut_short_is_compiled_again(template):
    [kept] = (template.parent / "__pycache__").iterdir()
    whole = kept.read_bytes()
    for size in [*range(100), len(whole) - 1]:
        kept.write_bytes(whole[:size])
        assert rendered(template) == "AXE!"
        assert len(kept.read_bytes()) > size
