"""A store and an export as fsmr 0.1.0 wrote them, with their project. The archive must never be made anew."""

import shutil
import tarfile
from pathlib import Path

import pytest

import fsmr
from harness import read_tables

TABLES = {
    "notes": {"long": "x" * 9000, -300: [True, None], 7: "é"},
    "prices": {
        ("ash", "axe"): {"town": "ash", "item": "axe", "price": 30},
        ("elm", "bow"): {"town": "elm", "item": "bow", "price": 4.5},
    },
}


@pytest.fixture
def project(project):
    with tarfile.open(Path(__file__).parent / "released/0.1.0.tar.xz") as archive:
        files = [member for member in archive if member.isfile()]
        project.write({member.name: archive.extractfile(member).read() for member in files})
    return project


@pytest.mark.parametrize(("folder", "build"), [("build", 1), ("export", 0)])
def test_it_opens_whole(project, folder, build):
    before = (project.root / folder / "data.mdb").read_bytes()
    assert read_tables(project.root / folder) == TABLES
    with fsmr.open(project.root / folder) as tables:
        assert (tables.build, tables.changed, tables.identity) == (build, set(TABLES if build else ()), None)
    assert project.cli("get", folder, "notes", 7).stdout == '"é"\n'
    assert (project.root / folder / "data.mdb").read_bytes() == before


def test_a_build_goes_on_from_it_beside_a_reader(project):
    with fsmr.open(project.root / "build") as tables:
        project.write({"data/notes.yaml": "7: new"})
        project.build()
        assert (tables.build, tables.changed_since(1), tables["notes"][7]) == (2, {"notes"}, "new")
    assert project.tables() == TABLES | {"notes": {7: "new"}}
    assert project.mapped() == {}
    shutil.copytree(project.root / "build", project.root / "copy")  # so that its new checksum is tested
    assert project.cli("tables", "copy").returncode == 0
    shutil.copy(project.root / "config.yaml", project.root / "other.yaml")
    with pytest.raises(fsmr.BuildError, match="belongs to"):
        fsmr.build(project.root / "other.yaml")
