"""What an installed package adds by entry points."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fsmr.core.registry import BadPackage, Registry

CONFIG = """
    source: data
    types:
      Item: {fields: {Price: int32, end: bool, cheat: {type: str, groups: [server]}}}
      Ban: {fields: {why: str}}
    jobs:
      items: {files: items.yaml, map: entries, type: Item}
      bans: {files: bans.yaml, map: entries, type: Ban, groups: [server]}
    exports:
      text: {format: txt, path: dist/text, group: client}
      game: {format: pack, path: dist/game.pack, group: client, code: {stubs: dist/lua}, namespace: Game}
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    source = shutil.copytree(Path(__file__).with_name("package"), folder / "source")
    options = ["--no-index", "--no-build-isolation", "--no-compile", "--disable-pip-version-check"]
    command = [sys.executable, "-m", "pip", "install", "-q", *options, "--target", folder / "site", source]
    subprocess.run(command, check=True)
    return folder / "site"


@pytest.fixture
def site(installed, project, tmp_path_factory, monkeypatch):
    """The test's own copy of the installed package, which commands find."""
    site = shutil.copytree(installed, tmp_path_factory.mktemp("copy") / "site")
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    project.write(
        {
            "config.yaml": CONFIG,
            "data/items.yaml": "axe: {Price: 3, end: true, cheat: iddqd}",
            "data/bans.yaml": "eve: {why: botting}",
        }
    )
    return site


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def export(project):
    result = project.cli("export", "config.yaml")
    assert result.returncode == 0, result.stderr
    files = [path for folder in ("text", "lua") for path in (project.root / "dist" / folder).iterdir()]
    return {path.name: path.read_text() for path in files}


def test_a_format_and_a_language_see_only_what_ships(project, site):
    assert export(project) == {
        "items.txt": "axe = {'Price': 3, 'end': True}\n",
        "tables.lua": "---@class Game.Item\n---@field price int32\n---@field end_ bool\n",
    }


def test_exports_are_stale_once_the_package_changes(project, site):
    calls = project.root / "calls"
    note = f"    open({str(calls)!r}, 'a').write('.')\n"
    edit(site / "fsmr_sample.py", "path):\n", f"path):\n{note}")
    export(project)
    export(project)
    assert calls.read_text() == "."
    (site / "fsmr_sample-1.0.dist-info").rename(site / "fsmr_sample-1.1.dist-info")
    export(project)
    assert calls.read_text() == ".."
    edit(site / "fsmr_sample.py", "{key} = ", "{key}: ")  # as in an editable install, whose record stays
    edit(site / "fsmr_sample.py", "@class", "@type")
    assert [text[:8] for text in export(project).values()] == ["axe: {'P", "---@type"]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("import fsmr\n", "import absent\n", 9, "cannot be loaded: ModuleNotFoundError"),
        ("fsmr.ExportFormat(write_table=write_table)", "write_table", 9, "is not an fsmr.ExportFormat"),
        ("table.rows()", "[print('noise'), 1 / 0]", 9, "raised ZeroDivisionError"),
        ("write_table=write_table", "lambda tables, path: None", 9, "wrote no file"),
        ("STUBS = ", "STUBS = generate or ", 10, "is not an fsmr.Language"),
        ('"tables.lua"', '"../tables.lua"', 10, "names the file ../tables.lua"),
    ],
)
def test_a_faulty_package_is_named_and_nothing_is_written(project, site, old, new, line, message):
    edit(site / "fsmr_sample.py", old, new)
    error = json.loads(project.cli("export", "config.yaml", "--json").stdout)["errors"][0]
    assert f"of the package fsmr-sample {message}" in error["message"]
    assert error["line"] == line
    assert not [path for path in (project.root / "dist").rglob("*") if path.is_file()]


def test_a_loader_reads_and_its_jobs_are_stale_once_the_package_changes(project, site):
    def build(content=None):
        project.write({"data/a.cfg": content} if content else {})
        report = json.loads(project.cli("build", "config.yaml", "--json", "-j1").stdout)
        return [(each["line"], each["message"]) for each in report["errors"]] or report["jobs"]["t"]["status"]

    project.config(jobs={"t": {"files": "*.cfg", "loader": "pairs", "map": "entries", "type": "str"}})
    assert build("a=x\nb") == [(2, "write name=value")]
    assert '"pairs" of the package fsmr-sample failed: ValueError' in build("a=x=y")[0][1]
    assert [build("a=x"), build()] == ["built", "unchanged"]
    (site / "fsmr_sample-1.0.dist-info").rename(site / "fsmr_sample-1.1.dist-info")
    assert build() != "unchanged"
    edit(site / "fsmr_sample.py", "text.split", "text.upper().split")
    build()
    assert project.tables() == {"t": {"A": "X"}}
    edit(site / "fsmr_sample.py", "PAIRS = ", "PAIRS = load or ")
    assert "fsmr-sample is not an fsmr.Format" in build()[0][1]


def test_a_store_is_searched_once_its_loader_is_uninstalled(project, site):
    project.config(jobs={"t": {"files": "*.cfg", "loader": "pairs", "map": "entries"}})
    project.write({"data/a.cfg": "a=iron"})
    project.cli("build", "config.yaml", "-j1", check=True)
    shutil.rmtree(site / "fsmr_sample-1.0.dist-info")
    for store in ("config.yaml", "build"):
        assert project.cli("find", store, "iron", check=True).stdout == 't["a"] = "iron"\n'
    said = project.cli("explain", "build", "t", "a").stderr
    assert said.startswith("fsmr: error: ")
    assert 'no installed package adds "pairs"' in said


def test_a_misspelt_name_suggests_the_package_s(project, site):
    edit(project.root / "config.yaml", "format: txt", "format: text")
    assert 'Did you mean "txt"?' in project.cli("export", "config.yaml").stderr


def test_two_packages_cannot_add_one_name(site, monkeypatch):
    other = shutil.copytree(site / "fsmr_sample-1.0.dist-info", site / "other-1.0.dist-info")
    edit(other / "METADATA", "fsmr-sample", "other")
    monkeypatch.syspath_prepend(site)
    with pytest.raises(BadPackage, match='fsmr-sample and other each add "txt"'):
        Registry("fsmr.exports", {}).load("txt")


def test_built_in_names_look_at_no_package(project, site):
    edit(project.root / "config.yaml", "format: txt", "format: csv")
    edit(project.root / "config.yaml", "{stubs:", "{python:")
    result = project.cli("export", "config.yaml", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0
    assert "fsmr.core.registry" in result.stderr
    assert "importlib.metadata" not in result.stderr
