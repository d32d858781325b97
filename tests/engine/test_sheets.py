"""Spreadsheets, from the cell to the table."""

import json

import openpyxl
import pytest

from harness import places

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
