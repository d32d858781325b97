"""fsmr set, add and remove. In these files, «old¦new» stands where an edit must change the text."""

import io
import json
import os
import re

import pytest
import xlsxwriter

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.values import unpack
from fsmr.engine.options import Options
from fsmr.state.folder import OutputFolder
from fsmr.workspace.editing.adding import AddRow
from fsmr.workspace.editing.removing import RemoveRows
from fsmr.workspace.editing.requests import decode_request, encode_request
from fsmr.workspace.editing.setting import SetFields, Update, refusal_to_set
from fsmr.workspace.editing.values import Assignment
from fsmr.workspace.proposal import propose, write
from fsmr.workspace.rename.renaming import RenameKey
from fsmr.workspace.workspace import Workspace
from harness import require

TYPED = """
source: [data, mod]
directory_files: "**/_all.yaml"
types:
  Cost: {fields: {item: ref<t>, count: {type: int32, default: 1}}}
  Stats: {fields: {hp: {type: int32, default: 0}, mp: {type: int32, default: 0}}}
  Heal: {fields: {hp: int32}}
  Burn: {fields: {turns: int32}}
  Effect: {union: {heal: Heal, burn: Burn}, tag: kind}
  T:
    fields:
      id: str
      name: str?
      price: {type: int32, default: 1, min: 0}
      weight: float32?
      tags: list<str>
      recipe: list<Cost>
      stats: {type: Stats, default: {hp: 5, mp: 3}}
      rates: map<int32, float>
      effect: Effect?
      double: {type: int32, compute: price * 2}
jobs:
  t: {files: "**/*.{yaml,json,csv}", map: records, params: {key: id, inherit: true}, reduce: patch, type: T,
      extends: base, abstract: abstract}
"""


def untyped(job="map: records, params: {key: id}", more=""):
    return f'source: [data, mod]\njobs:\n  t: {{files: "**/*.*", {job}}}\n{more}'


def assignments(*words):
    parts = (word.partition("=") for word in words)
    return tuple(
        Assignment(field.removesuffix(":"), text, "expression" if field.endswith(":") else "text")
        for field, _, text in parts
    )


def set_(key, *words):
    return SetFields("t", (Update(assignments(*words), None if key is None else (key,)),))


def add(key, *words, **options):
    return AddRow("t", key, assignments(*words), **options)


def remove(*keys):
    return RemoveRows("t", keys)


def workspace_of(project):
    config = read_config(str(project.root / "config.yaml"), Overrides())
    return Workspace(config.output, config, Options(1, executor="thread", keep_going=True))


def proposed(project, config, files, *requests):
    """A file that is «¦new» as a whole does not exist before, and one that is «old¦» does not after."""
    for tree in ("data", "mod"):
        (project.root / tree).mkdir(exist_ok=True)
    project.write({"config.yaml": config, **side(files, 1)})
    with workspace_of(project) as workspace:
        return propose(workspace, requests)


def side(files, number):
    texts = {path: re.sub(r"(?s)«(.*?)¦(.*?)»", rf"\{number}", text) for path, text in files.items()}
    return {
        path if path.startswith("mod/") or path.endswith(".py") else f"data/{path}": text.encode()
        for path, text in texts.items()
        if text
    }


def on_disk(project):
    paths = [
        *(project.root / "data").rglob("*"),
        *(project.root / "mod").rglob("*"),
        *project.root.glob("*.py"),
    ]
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def check(project, config, files, *requests):
    proposal = proposed(project, config, files, *requests)
    assert [each.message for each in proposal.refusals] == []
    assert on_disk(project) == side(files, 1)
    with OutputFolder(proposal.tree.config.output, print) as folder:
        write(proposal, folder)
    assert on_disk(project) == side(files, 2)
    return proposal


def refusals(project, config, files, request):
    proposal = proposed(project, config, files, request)
    assert (proposal.files, proposal.rows) == ({}, {})
    return "\n".join(each.render("error") for each in proposal.refusals)


LAYERS = {
    "own value": (set_("a", "price=5"), {"a.yaml": "id: a\nprice: «3¦5»  # cheap\n"}),
    "same value": (set_("a", "price=1", "weight=0.1"), {"a.yaml": "id: a\nweight: 0.10\n"}),
    "over a default": (set_("a", "price=5"), {"a.yaml": "id: a\n«¦price: 5\n»"}),
    "over a directory file": (
        set_("a", "price=5"),
        {"_all.yaml": "price: 2", "a.yaml": "id: a\n«¦price: 5\n»"},
    ),
    "over a parent": (set_("b", "price=5"), {"a.csv": "id,base,price\na,,2\nb,a,«¦5»\n"}),
    "None over a parent": (set_("b", "name:=None"), {"a.csv": "id,base,name\na,,x\nb,a,«y¦!unset»\n"}),
    "None over nothing": (set_("a", "name:=None"), {"a.csv": "id,name\na,«x¦»\n"}),
    "a sign that runs nothing": (set_("a", "name=+5 hp (max)"), {"a.csv": "id,name\na,«x¦+5 hp (max)»\n"}),
    "beside a formula": (set_("a", "price=5"), {"a.csv": "id,name,price\na,=1+1,«2¦5»\n"}),
    "an item that one row has": (set_(None, "tags=!remove x"), {"a.csv": "id,tags\na,«x;¦»y\nb,y\n"}),
    "in a parent": (set_("a", "price=5"), {"a.csv": "id,base,price\na,,«2¦5»\nb,a,\n"}),
    "abstract": (set_("a", "price=5"), {"a.csv": "id,base,abstract,price\na,,true,«2¦5»\nb,a,,\n"}),
    "another parent": (set_("c", "base=b"), {"a.csv": "id,base,price\na,,2\nb,,3\nc,«a¦b»,\n"}),
    "base and mod": (
        set_("a", "price=5", "name=x", "weight=2.5"),
        {"a.yaml": "id: a\nprice: «2¦5»\nname: n\n", "mod/a.csv": "id,price,name,weight\na,,«m¦x»,«¦2.5»\n"},
    ),
    "nested": (
        set_("a", "stats.mp=9"),
        {"_all.yaml": "stats: {hp: 2}", "a.json": '{"id": "a"«¦, "stats": {"mp": 9}»}'},
    ),
    "part of a default": (
        set_("a", "stats.mp=9"),
        {"a.json": '{"id": "a"«¦, "stats": {"hp": 5, "mp": 9}»}'},
    ),
    "own item": (set_("a", "recipe.0.count=3"), {"a.yaml": "id: a\nrecipe: [{item: a, count: «2¦3»}]\n"}),
    "each item": (set_("a", "recipe.*.count=3"), {"a.csv": "id,recipe\na,a:«2¦3»;a:«4¦3»\n"}),
    "first item": (
        set_("a", "recipe.0.item=a", "recipe.0.count=2"),
        {"a.json": '{"id": "a"«¦, "recipe": [{"item": "a", "count": 2}]»}'},
    ),
    "new item": (set_("a", "tags.1=y"), {"a.yaml": "id: a\ntags: [x«¦, y»]\n"}),
    "inherited item": (
        set_("a", "recipe.1.count=3", "recipe.0.count=2"),
        {
            "_all.yaml": "recipe: [a, a, a]",
            "a.json": '{"id": "a"«¦, "recipe": [{"item": "a", "count": 2}, {"item": "a", "count": 3}, '
            '{"item": "a"}]»}',
        },
    ),
    "replaced": (
        set_("a", "stats.hp=7"),
        {"a.yaml": "id: a\nstats: {hp: 1}\n", "mod/a.yaml": "id: a\nstats: !replace {mp: 2«¦, hp: 7»}\n"},
    ),
    "whole mapping": (
        set_("a", "rates=2:0.5;3:1.5"),
        {"a.yaml": "id: a\nrates:\n«  1: 0.5\n¦»  2: 0.5  # stays\n«¦  3: 1.5\n»"},
    ),
    "variant": (
        set_("a", "effect=burn:2"),
        {"a.yaml": "id: a\neffect:\n  kind: «heal¦burn»\n  «hp: 3¦turns: 2»\n"},
    ),
    "taken out": (set_("a", "price="), {"_all.yaml": "price: 2", "a.yaml": "id: a\n«price: 5\n¦»"}),
    "item taken out": (set_("a", "tags.0="), {"a.csv": "id,tags\na,«x;¦»y;z\n"}),
    "inherited taken out": (set_("b", "name="), {"a.csv": "id,base,name\na,,x\nb,a,«¦!unset»\n"}),
    "nothing to take out": (set_("a", "name=", "price=", "rates.4="), {"a.yaml": "id: a\n"}),
    "text stays text": (set_("a", "name=1.10"), {"a.json": '{"id": "a", "name": "«x¦1.10»"}'}),
    "expression": (
        set_(None, "price:=round(double * 0.55)"),
        {"a.csv": "id,base,price\na,,«10¦11»\nb,a,\nc,a,«20¦22»\n"},
    ),
    "child keeps what its parent loses": (
        set_(None, "price:=7 if id == 'a' else price"),
        {"a.csv": "id,base,price\na,,«10¦7»\nb,a,«¦10»\n"},
    ),
    "appended items": (
        set_("a", "tags.0=p", "tags.2=q", "tags.3=r"),
        {"a.yaml": "id: a\ntags: [«x¦p», y]\n", "mod/a.yaml": "id: a\ntags: !append [«z¦q, r»]\n"},
    ),
    "beneath what is appended": (
        set_("b", "tags.0=p"),
        {"a.csv": "id,base,tags\na,,x;y\nb,a,«!append z¦p;y;z»\n"},
    ),
    "append to own": (set_("a", "tags=!append z"), {"a.csv": "id,tags\na,x;y«¦;z»\n"}),
    "remove from inherited": (
        set_("b", "tags=!remove x"),
        {"a.csv": "id,base,tags\na,,x;y\nb,a,«¦!remove x»\n"},
    ),
    "float": (set_("a", "rates.1:=rates[1] * 3"), {"a.yaml": "id: a\nrates: {1: «0.1¦0.3»}\n"}),
}


@pytest.mark.parametrize(("wanted", "files"), LAYERS.values(), ids=LAYERS)
def test_a_value_is_set_in_the_layer_that_it_belongs_to(project, wanted, files):
    check(project, TYPED, files, wanted)


KINDS = {
    "number": (set_("a", "n=7", "x=2"), {"a.yaml": "{id: a, n: «1¦7», x: «0.5¦2.0»}"}),
    "fraction": (set_("a", "n=1.5"), {"a.yaml": "{id: a, n: «1¦1.5»}"}),
    "text": (set_("a", "s=7"), {"a.json": '{"id": "a", "s": "«x¦7»"}'}),
    "truth": (set_("a", "b=no"), {"a.json": '{"id": "a", "b": «true¦false»}'}),
    "list": (set_("a", "l=3;4"), {"a.json": '{"id": "a", "l": [«1, 2¦3, 4»]}'}),
    "as other rows": (set_("a", "s=7"), {"a.json": '{"id": "a"«¦, "s": "7"»}', "b.yaml": "{id: b, s: x}"}),
    "new field": (set_("a", "n=7", "s=no way"), {"a.json": '{"id": "a"«¦, "n": 7, "s": "no way"»}'}),
    "cell": (set_("1", "n=007"), {"a.csv": "id,n\n1,«¦007»\n"}),
    "key as a word": (set_(1, "n:=int(n) * 2"), {"a.csv": "id,n\n1,«4¦8»\n"}),
    "dotted column": (set_("a", "s.hp=2"), {"a.csv": "id,s.hp\na,«1¦2»\n"}),
    "expression": (set_("a", "s.hp:=s.hp * 1.1"), {"a.yaml": "{id: a, s: {hp: «100¦110»}}"}),
    "other kind": (set_("a", "n:='x'"), {"a.json": '{"id": "a", "n": «1¦"x"»}'}),
}


@pytest.mark.parametrize(("wanted", "files"), KINDS.values(), ids=KINDS)
def test_without_a_type_a_text_is_of_the_kind_that_the_field_has(project, wanted, files):
    check(project, untyped(), files, wanted)


STRINGS = "map: translations, params: {key: id}, languages: [en, de]"
GROUPED = "map: records, params: {key: id}, reduce: list"
SHAPES = {
    "single": ("map: records, single: true, type: any", {"a.yaml": "n: «1¦2»\n"}, set_(None, "n=2")),
    "entry": ("map: entries", {"a.yaml": "a: «1¦2»\nb: 1\n"}, set_("a", "value:=value + 1")),
    "typed entry": ("map: entries, type: str", {"a.yaml": "a: «x¦y»\n"}, set_("a", "=y")),
    "new entry": ("map: entries", {"a.yaml": "a: {n: 1}\n«¦b: {n: 2}\n»"}, add("b", "n=2")),
    "no entry": ("map: entries", {"a.yaml": "«a: 1\n¦»b: 1\n"}, remove("a")),
    "text": (STRINGS, {"a.csv": "id,en,de\na,«x¦y»,«¦z»\n"}, set_("a", "en=y", "de=z")),
    "text in its language's file": (
        STRINGS,
        {"de.csv": "id,de\na,«x¦y»\n", "en.csv": "id,en\na,x\n"},
        set_("a", "de=y"),
    ),
    "first text in its language's file": (
        STRINGS,
        {"de.csv": "id,de\na,x\n«¦b,y\n»", "en.csv": "id,en\na,x\nb,x\n"},
        set_("b", "de=y"),
    ),
    "new text": (STRINGS, {"a.csv": "id,en,de\na,x,x\n«¦b,y,\n»c,x,x\n"}, add("b", "en=y")),
    "no text": (STRINGS, {"de.csv": "id,de\n«a,x\n¦»b,x\n", "en.csv": "id,en\n«a,x\n¦»b,x\n"}, remove("a")),
    "listed": (GROUPED, {"a.csv": "id,n\na,1\nb,1\na,«1¦2»\n"}, set_("a", "1.n=2")),
    "newly listed": (GROUPED, {"a.csv": "id,n\nb,1\n«¦b,2\n»a,1\n"}, add("b", "n=2")),
    "not listed": (GROUPED, {"a.csv": "id,n\n«a,1\n¦»b,1\n«a,2\n¦»"}, remove("a")),
    "last": (
        "map: records, params: {key: id}, reduce: last",
        {"a.csv": "id,n\na,1\na,«2¦3»\n"},
        set_("a", "n=3"),
    ),
    "section": (
        "map: records, params: {key: id, at: rows}",
        {"a.yaml": "v: 1\nrows:\n  - {id: b, n: 1}\n  - {id: a, n: 1}\n«¦  - {id: c, n: 2}\n»"},
        add("c", "n=2"),
    ),
    "split": (
        "map: records, params: {key: id}, split: 1KiB",
        {"a.jsonl": "".join(f'{{"id": {n}, "n": «{n}¦{n * 10}»}}\n' for n in range(200))},
        set_(None, "n:=n * 10"),
    ),
    "parts": (
        "map: records, params: {key: [id, rank]}",
        {"a.csv": "id,rank,n\nb,1,x\n«¦b,2,y\n»a,1,x\n"},
        add(None, "id=b", "rank=2", "n=y"),
    ),
    "numbered": ("map: records, params: {key: '@row'}", {"a.csv": "n\nx\n«¦y\n»"}, add(None, "n=y")),
    "named": (
        "map: records, params: {key: '@file'}",
        {"x/a.yaml": "n: 1\n", "x/b.yaml": "«¦n: 2\n»"},
        add("b", "n=2"),
    ),
}


@pytest.mark.parametrize(("job", "files", "wanted"), SHAPES.values(), ids=SHAPES)
def test_tables_of_every_shape(project, job, files, wanted):
    check(project, untyped(job), files, wanted)


PLACES = {
    "in order": (add("b", "price=2"), {"a.csv": "id,price\na,1\n«¦b,2\n»c,3\n"}),
    "first": (add("a", "price=2"), {"a.csv": "id,price\n«¦a,2\n»b,1\nc,3\n"}),
    "unsorted": (add("b", "price=2"), {"a.csv": "id,price\nd,1\na,1\nc,3\n«¦b,2\n»"}),
    "own file": (add("b", "price=2"), {"x/a.yaml": "price: 1\nid: a\n", "x/b.yaml": "«¦price: 2\nid: b\n»"}),
    "parts": (
        add("b", "rates.0=1.5", "recipe.0.item=a"),
        {"a.json": '[{"id": "a"}«¦, {"id": "b", "rates": {"0": 1.5}, "recipe": [{"item": "a"}]}»]'},
    ),
    "a new field as in a sibling file": (
        set_("b", "tags=p,q"),
        {"a.yaml": "id: a\ntags: [x]\nprice: 1\n", "b.yaml": "id: b\n«¦tags: [p, q]\n»price: 2\n"},
    ),
    "own folder": (add("b"), {"a/item.yaml": "id: a\n", "b/item.yaml": "«¦id: b\n»"}),
    "not in a mod": (add("c"), {"a.csv": "id\na\n«¦c\n»", "mod/a.csv": "id\nb\n"}),
    "like": (
        add("z", "name=Z", like="b"),
        {"a.csv": "id,base,name,price\nb,a,B,\n«¦z,a,Z,\n»a,,A,3\n", "y.csv": "id\ny\n"},
    ),
    "named file": (add("b", file="mod/a.csv"), {"a.csv": "id\na\n", "mod/a.csv": "id\n«¦b\n»z\n"}),
    "named new file": (add("b", file="mod/new/b.csv"), {"a.csv": "id\na\n", "mod/new/b.csv": "«¦id\nb\n»"}),
    "new format": (add("b", file="data/b.yaml"), {"a.csv": "id\na\n", "b.yaml": "«¦- id: b\n»"}),
    "every record": (
        remove("a"),
        {"a.yaml": "«id: a\nrecipe: [a]\n¦»", "b.csv": "id\nb\n", "mod/a.csv": "id,price\n«a,2\n¦»"},
    ),
    "with its user": (remove("a", "b"), {"a.csv": "id,base\n«a,\nb,a\n¦»c,\n"}),
}


@pytest.mark.parametrize(("wanted", "files"), PLACES.values(), ids=PLACES)
def test_records_come_and_go_beside_their_neighbours(project, wanted, files):
    check(project, TYPED, files, wanted)


EXPRESSIONS = {
    "from the row as it was": (
        TYPED,
        ["price:=double", "weight:=price / 4"],
        "price: «2¦4», weight: «1.5¦0.5»",
    ),
    "no float's noise": (TYPED, ["weight:=0.1 + 0.2"], "weight: «1.5¦0.3»"),
    "a text": (TYPED, ["name:=f'{id} {price}'"], "name: «x¦a 1»"),
    "a list": (TYPED, ["tags:=sorted(tags)"], "tags: [«y, x¦x, y»]"),
    "through a reference": (TYPED, ["price:=recipe[0].item.double"], "price: «2¦4», recipe: [a]"),
    "each struct": (
        TYPED,
        ["recipe.*.count:=each.count * price"],
        "price: 2, recipe: [{item: a, count: «2¦4»}, {item: a, count: «3¦6»}]",
    ),
    "each entry": (TYPED, ["rates.*:=each / 2"], "rates: {1: «0.5¦0.25», 2: «1.5¦0.75»}"),
    "a loop of that name": (TYPED, ["tags.*:=min(each for each in tags)"], "tags: [x, «y¦x»]"),
    "each without a type": (untyped(), ["n.*.m:=each.m + k"], "k: 2, n: [{m: «1¦3»}, {m: «2¦4»}]"),
}


@pytest.mark.parametrize(("config", "words", "fields"), EXPRESSIONS.values(), ids=EXPRESSIONS)
def test_a_value_is_computed(project, config, words, fields):
    check(project, config, {"a.yaml": f"{{id: a, {fields}}}\n"}, set_("a", *words))


@pytest.mark.parametrize(
    ("type", "row"), [("list<int32>", "[«1¦3», «2¦4»]"), ("map<str, int32>", "{x: «1¦2»}")]
)
def test_each_item_of_a_row_that_has_no_fields(project, type, row):
    config = untyped(f"map: entries, type: '{type}'")
    check(project, config, {"a.yaml": f"a: {row}\n"}, set_("a", "*:=each + len(value)"))


REFUSED = {
    "is called `each`": set_("z", "recipe.*.count:=count * 2"),
    'a.csv:2:4: error: price is "cheap", which is not a': set_("a", "price=cheap"),
    "after the edit, price is -1, and the minimum is 0": set_("a", "price=-1"),
    'after the edit, recipe.0.item is "nope"': set_("a", "recipe=nope"),
    '"prise" is not a field of T': set_(None, "prise=1"),
    "double is computed, as price * 2": set_("a", "double=4"),
    "id is the key": set_("a", "id=x"),
    "tags is a list of 0 items": set_("a", "tags.3=x"),
    'would run "=1+1" as a formula': set_("a", "name==1+1"),
    'would run "-1+SUM(A1)"': add("c", "name=-1+SUM(A1)"),
    'would run "@cmd|x!A0"': set_("a", "name=@cmd|x!A0"),
    'no item {"item": "b", "count": 2} to remove': set_("z", "recipe=!remove b:2"),
    "ambiguous": set_("a", "weight=1,250"),
    'in "pric + 1"': set_("a", "price:=pric + 1"),
    '"bb" is not a key of table "t"': set_("z", "price:=sum(c.count for c in recipe if c.item != 'bb')"),
    "name is None": set_("a", "name:=f'old {name}'"),
    "not a whole number": set_("a", "price:=price / 4"),
    'has no key "nope"': set_("nope", "price=1"),
    't["a"] exists already': add("a"),
    "has no key": add(None, "price=1"),
    "would not read this file": add("x", file="data/x.txt"),
    "in no source folder": add("x", file="x.yaml"),
    "holds one record": add("x", file="data/z.yaml"),
    "cannot be a file's name": add("zz/../../up"),
    'a.csv:3:3: error: t["b"].base refers to t["a"]': remove("a"),
    't["z"].recipe.0.item refers to t["b"]': remove("b"),
}


@pytest.mark.parametrize(("message", "wanted"), REFUSED.items(), ids=REFUSED)
def test_refusals(project, message, wanted):
    files = {"a.csv": "id,base,price,recipe\na,,2,\nb,a,,\n", "z.yaml": "id: z\nrecipe: [b]\n"}
    assert (found := refusals(project, TYPED, files, wanted)).count("error: ") == 1
    assert message in found


@pytest.mark.parametrize(
    ("word", "message"), [("n=cheap", "n:="), ("new=007", "not clear"), ("n.x=1", "has no")]
)
def test_without_a_type_nothing_is_guessed(project, word, message):
    assert message in refusals(project, untyped(), {"a.yaml": "{id: a, n: 1}"}, set_("a", word))


def test_what_a_workbooks_formulas_compute_follows_an_edit(project):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet("S")
        sheet.write_row(0, 0, ["id", "n", "total"])
        for row, key in enumerate("abc", 1):
            sheet.write_row(row, 0, [key, 1])
            sheet.write_formula(row, 2, f"SUM(B$1:B{row + 1})", None, row)
    project.write({"data/t.xlsx": content.getvalue()})
    assert "S!C2: the cell is computed" in refusals(project, untyped(), {}, set_("a", "total=5"))
    proposal = proposed(project, untyped(), {}, set_("a", "n=5"), add("d", "n=2", like="a"), remove("b"))
    [file] = proposal.files.values()
    assert file.hunks[0] == (2, "S!B2", ["1"], ["5"])
    with OutputFolder(proposal.tree.config.output, print) as folder:
        write(proposal, folder)
    rows = project.rebuilt(executor="thread")["t"]
    assert {key: row["total"] for key, row in rows.items()} == {"a": 5, "c": 6, "d": 8}


def test_a_workbook_that_is_one_row_keeps_its_other_tabs(project):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        book.add_worksheet("Waves").write_column(0, 0, ["n", 1, 2])
        book.add_worksheet("Loot").write_column(0, 0, ["id", "gem"])
    project.write({"data/cave.xlsx": content.getvalue()})
    config = untyped(
        "map: records, params: {key: '@file'}, reduce: list, loader: {use: xlsx, sheet: Waves}",
        "  loot: {files: '*.xlsx', map: records, params: {key: id}, loader: {use: xlsx, sheet: Loot}}",
    )
    proposal = proposed(project, config, {}, remove("cave"))
    assert (proposal.refusals, list(proposal.rows)) == ([], ["t"])


def test_no_other_row_may_change(project):
    config, files = untyped("map: records, params: {key: '@row'}"), {"a.csv": "n\nx\ny\n"}
    assert "would change too" in refusals(project, config, files, remove(1))


PLUGINS = """
def doubled(row):
    yield row.key, {"n": row.value["n"] * 2}

def asks(row):
    yield row.key, row.lookup("t", row.value.get("to", row.key), None)
"""
DERIVED = untyped(
    more="  doubled: {from: t, map: 'game:doubled'}\n  asks: {from: t, uses: [t], map: 'game:asks'}\n"
)


def test_derived_rows_follow_and_cannot_be_edited(project):
    files = {"game.py": PLUGINS, "a.yaml": "- {id: a, n: 1}\n- {id: b, n: «2¦3», to: a}\n"}
    wanted = SetFields("doubled", (Update(assignments("n=1"), ("b",)),))
    assert re.match(r'a.yaml:2.*made by the plugin "game:doubled"', refusals(project, DERIVED, files, wanted))
    assert 'looks up t["a"] for t["b"]' in refusals(project, DERIVED, files, remove("a"))
    assert proposed(project, DERIVED, files, remove("b")).rows.keys() == {"t", "doubled", "asks"}
    comparison = check(project, DERIVED, files, set_("b", "n=3")).comparison()
    assert "".join(comparison.as_text()).startswith('table doubled\n~ "b"\n    ~ n: 4 -> 6\n')


PASSING = """
def rows(file):
    for row in file.data:
        yield row["id"], {"n": int(row["n"]), "name": row["name"], "twice": row["name"] * 2, "one": 1}
        yield from [(row["also"], {"n": int(row["n"])})] if row.get("also") else ()
"""
PASSED_ON = {
    "a.csv": "id,n,name,also\na,«1¦2»,x,\nb,«1¦2»,x,c\n",
    "d.yaml": "- {id: d, unread: 1, n: «1¦2», name: x}\n",
    "game.py": PASSING,
}


def test_what_a_plugin_passes_on_is_set_where_it_is_written(project):
    check(project, untyped("map: 'game:rows'"), PASSED_ON, set_(None, "n:=n + 1"))


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (set_("b", "n=2"), 't["c"].n would change too'),
        (set_("a", "name=y"), 't["a"].twice would change too'),
        (set_("a", "twice=y"), "made by the plugin"),
        (set_("a", "one=2"), "made by the plugin"),
        (set_("d", "one="), "made by the plugin"),
        (set_("d", "new=2"), "made by the plugin"),
    ],
)
def test_what_a_plugin_makes_is_not_set(project, wanted, message):
    assert message in refusals(project, untyped("map: 'game:rows'"), PASSED_ON, wanted)


def test_an_operator_before_the_sign_is_no_part_of_a_name(project):
    assert 'write "n:=n * 2"' in project.cli("set", "config.yaml", "t", "a", "n*=2").stderr


def test_old_errors_do_not_stand_in_the_way_even_if_they_move(project):
    files = {"a.yaml": "- id: a\n«¦  name: x\n»- id: b\n  price: «cheap¦3»\n- id: c\n  price: -1\n"}
    proposal = check(project, TYPED, files, set_("a", "name=x"), set_("b", "price=3"))
    assert ([each.line for each in proposal.report.errors], len(proposal.rows["t"])) == ([6], 2)
    with workspace_of(project) as workspace:
        assert propose(workspace, [set_("c", "price=-2")]).refusals
        assert propose(workspace, [set_("c", "price=2")]).report.ok


LOST_ROWS = {"syntax": {"b.yaml": "id: b\nrecipe: [a"}, "no key": {"b.csv": "id,price\n,1\n"}}
BY_ALL_ROWS = {
    "all": set_(None, "price=5"),
    "where": SetFields("t", (Update(assignments("price=5"), where="price=1"),)),
    "lost key": set_("b", "price=5"),
    "add": add("b"),
    "remove": remove("a"),
}


@pytest.mark.parametrize("broken", LOST_ROWS.values(), ids=LOST_ROWS)
@pytest.mark.parametrize("wanted", BY_ALL_ROWS.values(), ids=BY_ALL_ROWS)
def test_what_goes_by_all_rows_is_refused_while_some_are_lost(project, wanted, broken):
    found = refusals(project, TYPED, {"a.csv": "id\na\n", **broken}, wanted)
    assert 'the table "t" may lack rows' in found and f"{next(iter(broken))}:" in found


def test_lost_rows_hold_up_only_what_they_may_bear_on(project):
    config = untyped(more="  u: {files: u, map: entries, loader: yaml, refs: {to: t}}\n")
    files = {"a.csv": "id,n\na,«1¦2»\nb,1\nb,2\n"}
    assert '"b"' in refusals(project, config, files | {"u": "{}"}, set_(None, "n=2"))
    check(project, config, files | {"u": "{}"}, set_("a", "n=2"))
    files = {"a.csv": "id,n\na,«1¦2»\n", "u": "x: {to: a"}
    assert 'the table "u" may lack rows' in refusals(project, config, files, remove("a"))
    check(project, config, files, set_(None, "n=2"))


def test_a_bad_value_loses_no_row(project):
    check(project, TYPED, {"a.csv": "id,price\na,«cheap¦3»\n«¦b,\n»"}, set_(None, "price=3"), add("b"))


def test_a_computed_reference_does_not_keep_a_row(project):
    config = """
        source: data
        types: {T: {fields: {id: str, up: ref<t>, top: {type: ref<t>, compute: up.up}}}}
        jobs: {t: {files: a.csv, map: records, params: {key: id}, type: T}}
    """
    found = refusals(project, config, {"a.csv": "id,up\na,a\nb,a\nc,b\n"}, remove("a"))
    assert re.findall("error: (.*) refers", found) == ['t["b"].up']


def test_a_draft_is_kept_as_json_and_is_proposed_again_after_a_file_has_changed(project):
    files = {"a.csv": "id,price\na,1\nb,2\n"}
    seen = SetFields("t", (Update((Assignment(("price",), 7, "value", was="2"),), ("b",)),))
    draft = [add("c", "price=3"), set_("c", "price:=price * 2"), RenameKey("t", "c", "d"), seen, remove("a")]
    kept = [decode_request(each) for each in json.loads(json.dumps([*map(encode_request, draft)]))]
    assert repr(kept) == repr(draft)
    whole = proposed(project, TYPED, files, *draft)
    assert [*whole.buffers.values()] == [b"id,price\nb,7\nd,6\n"]
    with workspace_of(project) as workspace:
        proposal = propose(workspace, kept)
        assert (proposal.files, proposal.rows, workspace.buffers) == (whole.files, whole.rows, {})
        project.write({"data/a.csv": "id,price\na,1\nb,20\n"})
        proposal = propose(workspace, kept)
    assert [each.message for each in proposal.refusals] == ["price was 2, but has become 20 meanwhile"]
    assert [*proposal.buffers.values()] == [b"id,price\nb,20\nd,6\n"]


def test_why_a_value_cannot_be_set_is_known_beforehand(project):
    proposed(project, TYPED, {"a.yaml": "id: a\n"})
    with workspace_of(project) as workspace, workspace.attempt() as (_, analysis):
        found = [refusal_to_set(analysis, "t", "a", (name,)) for name in ("price", "double", "id")]
    assert [each and each.message for each in found] == [
        None,
        "double is computed, as price * 2",
        "id is the key",
    ]


def test_one_of_more_errors_than_are_listed_can_be_mended(project):
    rows = "".join(f"k{n},cheap\n" for n in range(150))
    check(project, TYPED, {"a.csv": f"id,price\na,«cheap¦3»\n{rows}"}, set_("a", "price=3"))


def test_a_row_that_is_only_tried_uses_up_no_id(project):
    plugin = (
        "import json, pathlib\n"
        "def numbered(row):\n"
        "    ids = json.loads((kept := pathlib.Path('ids.json')).read_text())\n"
        "    yield row.key, ids.setdefault(row.key, len(ids))\n"
        "    kept.write_text(json.dumps(ids))\n"
    )
    config = untyped(more="  ids: {from: t, map: 'game:numbered'}\n")
    project.write({"config.yaml": config, "game.py": plugin, "ids.json": "{}", "data/a.csv": "id\na\n"})
    (project.root / "mod").mkdir()
    assert '+ "b": 1' in project.cli("add", "config.yaml", "t", "b", "-j1").stdout
    assert (project.root / "ids.json").read_text() == "{}"


@pytest.mark.parametrize("alias", ["hard link", "link", "linked folder"])
def test_an_edit_is_tried_under_each_name_of_its_file(project, alias):
    require(os.name == "posix" or alias == "hard link", "needs symbolic links")
    config = (
        "source: data\njobs:\n"
        "  a: {files: a/*.csv, map: records, params: {key: id}}\n"
        "  b: {files: b/*.csv, map: records, params: {key: id}}\n"
    )
    project.write({"config.yaml": config, "data/a/t.csv": "id,n,m\nx,1,1\n"})
    one, other = project.root / "data/a/t.csv", project.root / "data/b/t.csv"
    if alias == "linked folder":
        other.parent.symlink_to(one.parent)
    else:
        other.parent.mkdir()
        (other.hardlink_to if alias == "hard link" else other.symlink_to)(one)
    config = read_config(str(project.root / "config.yaml"), Overrides())
    edits = [("a", "n=2"), ("b", "m=3"), ("a", "n=4")]
    requests = [SetFields(table, (Update(assignments(word), ("x",)),)) for table, word in edits]
    with Workspace(config.output, config, Options(1, executor="thread")) as workspace:
        proposal = propose(workspace, requests)
    row = {"id": "x", "n": "4", "m": "3"}
    assert {name: unpack(rows[0].new) for name, rows in proposal.rows.items()} == {"a": row, "b": row}
    with OutputFolder(config.output, print) as folder:
        write(proposal, folder)
    project.build(executor="thread")
    assert project.tables() == {"a": {"x": row}, "b": {"x": row}}
