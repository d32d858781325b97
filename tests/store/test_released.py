"""What each release wrote, with its project. The archives must never be made anew."""

import copy
import json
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
IRON = {"price": 2, "weight": 1.5, "rarity": "common", "parts": [], "note": None}
OLD_ITEMS = {
    "axe": IRON | {"price": 30, "weight": 0.1, "parts": ["iron"]},
    "iron": IRON,
    "rope": IRON | {"price": 1, "weight": 2.0},
}
TYPED_TABLES = {
    "items": {
        "axe": OLD_ITEMS["axe"] | {"price": 35, "rarity": "rare", "note": "Sharp"},
        "bow": IRON | {"price": -4, "weight": 0.5, "rarity": "rare", "parts": ["axe", "iron"]},
        "iron": IRON,
    },
    "notes": {7: "é", "list": [True, None, {"a": 1.5}]},
}


def unpack(version, project):
    with tarfile.open(Path(__file__).parent / f"released/{version}.tar.xz") as archive:
        files = [member for member in archive if member.isfile()]
        project.write({member.name: archive.extractfile(member).read() for member in files})


@pytest.mark.parametrize(("folder", "build"), [("build", 1), ("export", 0)])
def test_it_opens_whole(project, folder, build):
    unpack("0.1.0", project)
    before = (project.root / folder / "data.mdb").read_bytes()
    assert read_tables(project.root / folder) == TABLES
    with fsmr.open(project.root / folder) as tables:
        assert (tables.build, tables.changed, tables.identity) == (build, set(TABLES if build else ()), None)
    assert project.cli("get", folder, "notes", 7).stdout == '"é"\n'
    assert (project.root / folder / "data.mdb").read_bytes() == before


def test_a_build_goes_on_from_it_beside_a_reader(project):
    unpack("0.1.0", project)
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


@pytest.mark.parametrize("paths", [["build"], ["dist/tools"], ["dist/game.pack"], ["old.pack", "new.patch"]])
def test_a_typed_store_its_exports_and_a_patch_open_whole(project, paths):
    unpack("0.2.0", project)
    expected = copy.deepcopy(TYPED_TABLES)
    if not paths[0].endswith(".pack"):  # that version stored a float32 with all of its digits
        expected["items"]["axe"]["weight"] = 0.10000000149011612
    with fsmr.open(*(project.root / path for path in paths)) as tables:
        assert {name: dict(table.items()) for name, table in tables.items()} == expected
        assert isinstance(tables["items"], fsmr.Table)


def test_exports_and_patches_go_on_from_a_released_pack(project):
    unpack("0.2.0", project)
    assert fsmr.open(project.root / "old.pack")["items"] == OLD_ITEMS
    project.write({"data/notes.yaml": "7: new"})
    shutil.copy(project.root / "dist/game.pack", project.root / "shipped.pack")
    assert project.cli("export", "config.yaml").returncode == 0
    assert project.cli("patch", "shipped.pack", "dist/game.pack", "-o", "next.patch").returncode == 0
    patched = fsmr.open(*(project.root / name for name in ("old.pack", "new.patch", "next.patch")))
    assert patched == project.tables() == TYPED_TABLES | {"notes": {7: "new"}}


@pytest.mark.parametrize("paths", [["build"], ["dist/game.pack"], ["old.pack", "bow.mod"]])
def test_a_pack_with_an_index_and_an_overlay_open_whole(project, paths):
    unpack("0.3.0", project)
    with fsmr.open(*(project.root / path for path in paths)) as tables:
        assert {name: dict(table.items()) for name, table in tables.items()} == {
            "items": {"axe": {"price": 30, "name": "axe"}, "bow": {"price": 4, "name": "bow"}},
            "text": {
                ("de", "axe"): "Axt",
                ("de", "bow"): "Bogen",
                ("en", "axe"): "Axe",
                ("en", "bow"): "Bow",
            },
        }


def test_a_released_lock_still_tells_which_translation_is_stale(project):
    unpack("0.3.0", project)
    project.write({"data/text.csv": "id,en,de\naxe,Axe,Axt\nbow,Longbow,Bogen\n"})
    status = json.loads(project.cli("translations", "status", "config.yaml", "--json").stdout)
    assert status["text"]["de"] == {"missing": [], "stale": ["bow"], "without_source": [], "unrecorded": []}
