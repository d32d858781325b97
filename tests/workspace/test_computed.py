"""What the commands and the site say of computed fields."""

import html
import json
import re

import jsonschema_rs
import pytest

from harness import Project
from sites import Site

FILES = {
    "config.yaml": """
        source: data
        types:
          Item:
            fields:
              id: str
              price: int32
              base: ref<items>?
              worth: {type: int32, compute: "price + (base.worth if base else 0)"}
              root: {type: ref<items>, compute: "base.root if base else id"}
        jobs:
          items: {files: items.csv, map: records, params: {key: id}, type: Item}
          by_worth: {from: items, map: index, params: {field: worth}}
        """,
    "data/items.csv": "id,price,base\nore,2,\nbar,5,ore\n",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("computed"))
    project.write(FILES)
    project.build()
    yield project
    project.close()


def test_explain_shows_the_formula_with_its_values(built):
    lines = built.cli("explain", "config.yaml", "items", "bar").stdout.splitlines()
    assert 'worth  7      = price + (base.worth if base else 0) = 5 + (2 if "ore" else 0)' in lines
    fields = json.loads(built.cli("explain", "config.yaml", "items", "ore", "--json").stdout)["fields"]
    assert [each["layer"] for each in fields[-2:]] == ["computed", "computed"]
    assert fields[-2]["with_values"] == "2 + (base.worth if None else 0)"


def test_uses_marks_a_computed_reference(built):
    assert built.cli("uses", "config.yaml", "items", "ore").stdout.replace("\\", "/").splitlines() == [
        'data/items.csv:3: items["bar"].base = "ore"',
        'data/items.csv:3: items["bar"].root = "ore"  (computed)',
        'data/items.csv:2: items["ore"].root = "ore"  (computed)',
    ]


def test_a_schema_refuses_it_and_does_not_ask_for_it(built):
    assert built.cli("types", "config.yaml", "--json-schema", "schemas").returncode == 0
    schema = json.loads((built.root / "schemas/Item.schema.json").read_text())
    assert jsonschema_rs.is_valid(schema, {"id": "a", "price": 1})
    assert not jsonschema_rs.is_valid(schema, {"id": "a", "price": 1, "worth": 1})


def test_inference_leaves_it_as_it_is_declared(built):
    result = built.cli("types", "config.yaml", "--infer")
    assert "by_worth" in result.stdout and "Item" not in result.stdout


def test_the_row_page_shows_the_formula(built):
    site = Site(built).ready()
    [link] = re.findall(r'href="([^"]*bar[^"]*)"', site.get("/tables/items").text)[:1]
    page = site.get(html.unescape(link)).text
    assert '= price + (base.worth if base else 0) = 5 + (2 if "ore" else 0)' in html.unescape(
        re.sub("<.*?>", "", page)
    )
