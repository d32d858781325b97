"""Spreadsheets, from the cell to the table."""

import json

import openpyxl
import pytest

from harness import places
from workbooks import workbook

ITEMS = {"files": "items.*", "map": "records", "params": {"key": "id", "inherit": True}}


@pytest.fixture(params=["csv", "xlsx"])
def save(project, request):
    def save(*rows, columns=None, job=None, **top):
        path = project.root / f"data/items.{request.param}"
        project.write({path: "\n".join(",".join(row) for row in rows)})
        if request.param == "xlsx":
            workbook = openpyxl.Workbook()
            for row in rows:
                workbook.active.append([cell or None for cell in row])
            workbook.save(path)
        loaders = {"items.*": {"use": request.param, "columns": columns or {}}}
        project.config(
            directory_files="_dir.yaml", loaders=loaders, jobs={"items": ITEMS | (job or {})}, **top
        )
        return path.name

    return save


def test_an_empty_cell_takes_the_inherited_value(project, save):
    project.write({"data/_dir.yaml": "rarity: common\nrate: 0.5"})
    save(["id", "rarity", "rate"], ["a", "", ""], ["b", "rare", "0"], columns={"rate": "float"})
    assert list(project.rebuilt()["items"].values()) == [
        {"id": "a", "rarity": "common", "rate": 0.5},
        {"id": "b", "rarity": "rare", "rate": 0.0},
    ]


def test_every_bad_cell_is_reported_in_one_run(project, save):
    name = save(["id", "hp"], ["a", "4o"], ["b", "5"], ["c", "x"], columns={"hp": "int"})
    assert places(project.errors()) == [(name, 2), (name, 4)]


def test_an_empty_key_cell_is_an_error(project, save):
    name = save(["id", "hp"], ["a", "1"], ["", "2"])
    assert places(project.errors()) == [(name, 3)]


def test_a_mistyped_reference_is_shown_at_its_cell(project, save):
    name = save(["id", "next"], ["axe", "axe"], ["bow", "axx"], job={"refs": {"next": "items"}})
    first, excerpt, caret, hint = project.errors()[0].render("error").splitlines()
    assert excerpt[caret.index("^") :] == "axx"
    assert ("Sheet!B3: next is" in first) == name.endswith("xlsx")
    assert hint == '  Did you mean "axe"?'


def test_a_dotted_column_is_dropped_by_its_name(project, save):
    export = {"format": "json", "path": "out.json", "tables": "items", "drop": {"items": "stats.secret"}}
    save(["id", "stats.secret"], ["a", "5"], exports={"client": export})
    project.cli("export", check=True)
    assert "secret" not in json.dumps(json.loads((project.root / "out.json").read_text()))


def test_a_typed_workbook_of_several_sheets(project):
    def build(last_drop):
        content = workbook("Id,Item / rat,rat / ,bat", Flying=f"Id,Item / bat,rat / ,{last_drop}")
        (project.root / "data").mkdir(exist_ok=True)
        (project.root / "data/pests.xlsx").write_bytes(content)

    loader = {"use": "xlsx", "sheet": "*", "multi_row": ["drops"]}
    job = {"files": "pests.xlsx", "loader": loader, "map": "records", "params": {"key": "id"}, "type": "Pest"}
    types = {
        "Drop": {"fields": {"item": "ref<pests>"}},
        "Pest": {"fields": {"id": "str", "drops": "list<Drop>"}},
    }
    project.config(types=types, jobs={"pests": job})
    build("rat")
    assert project.rebuilt()["pests"]["bat"] == {"id": "bat", "drops": [{"item": "rat"}, {"item": "rat"}]}
    build("ratt")
    [error] = project.errors()
    assert (error.cell, error.excerpt) == ("Flying!B3", " | ratt")
