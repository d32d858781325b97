"""A computed field ships as any other does, unless it is made from hidden data."""

import json

import pytest
import yaml

import fsmr
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.export.run import write_exports
from stores import files_under

TYPES = """
Item:
  fields:
    id: str
    price: int32
    margin: {type: int32, default: 3, groups: [server]}
    stats: {type: Stats, default: {}}
    rates: {type: "map<str, int32>", default: {gold: 1}}
    maker: ref<makers>
    stage: {type: str, default: live}
Stats: {fields: {size: {type: int32, default: 1}, odds: {type: int32, default: 2, groups: [server]}}}
Maker:
  fields:
    id: str
    fee: int32
    best: ref<items>?
    tax: {type: int32, compute: "fee * secrets.tax"}
    best_price: {type: int32, compute: "best.price if best else 0"}
Secrets: {fields: {tax: int32}}
"""
RECORDS = {"map": "records", "params": {"key": "id"}}
JOBS = {
    "items": {"files": "items.csv", "type": "Item", **RECORDS},
    "makers": {"files": "makers.csv", "type": "Maker", **RECORDS},
    "secrets": {
        "files": "secrets.yaml",
        "map": "records",
        "type": "Secrets",
        "single": True,
        "groups": "server",
    },
    "prices": {"files": "secrets.yaml", "map": "records", "type": "map<str, int32>", "single": True},
    "copy": {"from": "secrets", "map": "game:same", "type": "Secrets", "single": True},
    "taxes": {"from": "makers", "map": "index", "params": {"field": "tax"}, "type": "str"},
    "fees": {"from": "makers", "map": "index", "params": {"field": "fee"}, "type": "str"},
    "texts": {"from": "makers", "map": "game:same", "type": "any", "key_type": "str"},
}
FILES = {
    "data/items.csv": "id,price,maker,stage\naxe,10,elf,\nlaser,99,orc,test\n",
    "data/makers.csv": "id,fee,best\nelf,1,laser\norc,2,\n",
    "data/secrets.yaml": "tax: 7",
    "game.py": "def same(row):\n    yield row.key, row.value\n",
}
OMIT = {"omit_rows": {"items": {"stage": "test"}}}


@pytest.fixture
def export(project):
    """Gives the errors of exporting items whose field "made" has this formula."""

    def export(formula, field=(), **options):
        types = yaml.safe_load(TYPES)
        types["Item"]["fields"]["made"] = {"type": "int32", "compute": formula, **dict(field)}
        out = {"format": "json", "path": "dist/out", "group": "client", "tables": ["items"], **options}
        project.config(types=types, jobs=JOBS, exports={"out": out})
        project.build(executor="thread")
        return write_exports(read_config(str(project.root / "config.yaml"), Overrides()), ["out"]).errors

    project.write(FILES)
    return export


@pytest.mark.parametrize(
    ("formula", "options", "way"),
    [
        ("price + margin", {}, 'the field "margin" of "items", which is not in the group "client"'),
        ("stats.odds", {}, 'the field "odds" of "items", which is not in the group'),
        ("price * 2", {"drop": {"items": "price"}}, 'the field "price" of "items", which is left out'),
        ("price * 2", {"keep": {"items": ["id", "made"]}}, 'the field "price" of "items", which is left out'),
        ("stats.size", {"drop": {"items": "stats.size"}}, 'the field "size" of "items", which is left out'),
        ("len(rates)", {"drop": {"items": "rates.gold"}}, '"rates" of "items", which ships only in part'),
        ("secrets.tax", {}, 'the table "secrets", which is not in the group'),
        ("maker.tax", {}, 'the table "secrets", which is not in the group'),
        ("copy.tax", {}, 'the table "copy", which is made by game:same from "secrets", which is not in'),
        (
            'prices["tax"]',
            {"tables": ["items", "prices"], "drop": {"prices": "tax"}},
            'the table "prices", which ships only in part',
        ),
        ("maker.best.price if maker.best else 0", OMIT, 'the row "laser" of "items", which is left out'),
        ("maker.best_price", OMIT, 'the row "laser" of "items", which is left out'),
    ],
)
def test_one_that_is_made_from_hidden_data_needs_vouch_or_groups(project, export, formula, options, way):
    [error] = export(formula, **options)
    assert 'the field "made" of the table "items" is computed from ' in error.message
    assert way in error.message
    assert not (project.root / "dist").exists()
    assert export(formula, **options, vouch=["items.made"]) == []
    assert export(formula, {"groups": ["client"]}, **options) == []


def test_vouch_names_a_computed_field(export):
    [error] = export("price", vouch=["items.mdae"])
    assert '"items.mdae" is neither a job nor a computed field' in error.message
    assert error.hint == 'Did you mean "items.made"?'


def test_a_copy_of_a_struct_holds_all_of_it(export):
    [error] = export("stats", {"type": "Stats"}, drop={"items": "stats.size"}, group="*")
    assert '"size"' in error.message


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("price + stats.size + maker.fee", {}),
        ("stats.odds", {"group": "server"}),
        ("margin", {"drop": {"items": "made"}}),
        ("maker.fee", OMIT),
        ('prices["tax"]', {}),
        ("maker.tax", {"vouch": ["makers.tax"]}),
        ("1", {"tables": ["fees"]}),
    ],
)
def test_what_reads_nothing_hidden_ships(export, formula, options):
    assert export(formula, **options) == []


@pytest.mark.parametrize("table", ["taxes", "texts"])
def test_a_later_job_does_not_launder_it(export, table):
    [error] = export("1", tables=[table])
    assert 'whose field "tax" is computed from the table "secrets"' in error.message


def test_it_is_in_every_format_and_reader_and_its_formula_in_none(project, export):
    formula, options = "margin * price", {"vouch": ["items.made"]}
    assert export(formula, **options) == []
    assert json.loads((project.root / "dist/out/items.json").read_text())[0]["value"]["made"] == 30
    code = {language: f"dist/{language}" for language in ("csharp", "cpp", "typescript", "python", "lua")}
    assert export(formula, **options, format="pack", path="dist/game.pack", code=code) == []
    with fsmr.open(project.root / "dist/game.pack") as tables:
        assert tables["items"]["axe"]["made"] == 30
    for folder in code.values():
        text = b"".join(files_under(project.root / folder).values()).lower()
        assert b"made" in text and b"margin" not in text
