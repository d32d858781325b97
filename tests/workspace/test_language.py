"""Wherever the cursor is, in whatever has been typed so far, a question has an answer that fits the text."""

import json
import os
from contextlib import contextmanager
from random import Random

import pytest

from editors import GAME
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.spans import Span
from fsmr.engine.options import Options
from fsmr.types.declarations import FIELD_KEYS
from fsmr.workspace.language import answers
from fsmr.workspace.language.cursor import text_of, underlined
from fsmr.workspace.language.project import Project
from fsmr.workspace.workspace import Workspace
from harness import REPOSITORY

TRIES = int(os.environ.get("FSMR_CURSORS", 40))
MORE = {
    "data/items/a.json": '[\n {"id": "a", "price": 1, "recipe": [{"item": "oak"}], "effect": "heal:3"}\n]\n',
    "data/items/b.toml": 'id = "b"\nprice = 2\nbase = ["oak"]\n\n[effect]\nkind = "burn"\nturns = 1\n',
    "data/items/c.csv": 'id,price,recipe.1.item,effect.kind,effect.amount\r\nc,3,"oak",heal,1\r\n',
}


@contextmanager
def attempted(config):
    options = Options(1, executor="thread")
    with Workspace(config.output, config, options) as workspace, workspace.attempt() as (report, analysis):
        assert report.errors == []
        yield Project(config, [config.text.file, *config.types.files], analysis)


def ask_at_random(config, files):
    with attempted(config) as project:
        random, targets = Random(1), set()
        for file in files:
            whole = file.read_bytes().decode()
            for _ in range(TRIES):
                at = random.randrange(len(whole) + 1)
                rest = random.choice([whole[at:], whole[at:], "", whole[at + random.randrange(9) :]])
                text = whole[:at] + random.choice(["", "", "", *"\"'[{:,\n-"]) + rest
                if found := answers.find(project, str(file), text_of(text), at):
                    assert found.location.start <= at + 1 and at <= found.location.end <= len(text)
                    answers.completions(project, found)
                    if found.spot.target not in targets or found.spot.record:
                        targets.add(found.spot.target)
                        answers.hover(project, found.spot)
                        answers.definitions(project, found.spot.target)
                        answers.references(project, found.spot.target)
    return {each.what for each in targets if each}


def test_any_cursor_in_half_typed_files(project):
    project.write(GAME | MORE)
    files = [project.root / name for name in GAME | MORE if not name.startswith("art/")]
    config = read_config(str(project.root / "config.yaml"), Overrides())
    assert ask_at_random(config, files) >= {"key", "field", "type"}


def test_any_cursor_in_the_example(tmp_path):
    folder = REPOSITORY / "examples/static_data"
    config = read_config(str(folder / "config.yaml"), Overrides(output=str(tmp_path)))
    files = [
        each for each in sorted(folder.rglob("*.*")) if each.suffix in (".yaml", ".csv", ".json", ".toml")
    ]
    assert ask_at_random(config, Random(1).sample(files, min(len(files), TRIES // 5))) >= {"key", "field"}


@pytest.mark.parametrize(
    ("text", "span", "marked"),
    [
        ("a: [one two", Span.point(1, 9), "two"),
        ("a: [one\n\n", Span.point(9, 1), "one"),
        ("a: one  \nb: 1", Span.point(1, 9), "one  "),
        ("a:\n  b: 1\n", Span(1, 1, 2, 7), "a:"),
        ("a,b\r\nc,d\r\n", Span(2, None, 2, None), "c,d"),
        ("", Span.point(1, 1), ""),
    ],
)
def test_what_is_underlined(text, span, marked):
    assert text[slice(*underlined(text_of(text), span))] == marked


def test_the_schema_describes_each_option_of_a_field():
    schema = json.loads((REPOSITORY / "fsmr/config/schema.json").read_text())
    assert tuple(schema["$defs"]["field"]["properties"]) == FIELD_KEYS


LAYOUTS = {
    "config.yaml": """
        source: data
        types:
          Tag: {flags: [hot, wet]}
          Part: {fields: {ore: ref<ores>, count: "int?"}}
          Kit:
            fields:
              id: str
              ore: {type: "ref<ores>?", aliases: [metal]}
              parts: list<Part>
              stock: map<ref<ores>, int>
              tags: Tag
              levels: list<ref<levels>>
          Level: {fields: {world: int, name: str}}
        loaders: {tall.csv: {use: csv, transpose: true}, long.csv: {use: csv, multi_row: parts}}
        jobs:
          ores: {files: ores.yaml, map: entries, type: Level}
          levels: {files: levels.csv, map: records, type: Level, params: {key: [world, name]}}
          kits: {files: "kits/*", map: records, type: Kit, params: {key: id}}
          deep: {files: deep.yaml, map: records, type: Kit, params: {key: id, at: a.b}}
          sheets: {files: [tall.csv, long.csv], map: records, type: Kit, params: {key: id}}
          plain: {files: "plain.*", map: records, params: {key: id}, refs: {needs.*.ore: ores, ore: ores}}
    """,
    "data/ores.yaml": "tin: {world: 1, name: Tin}\n",
    "data/levels.csv": "world,name\n1,cave\n",
    "data/kits/a.yaml": "id: a\n",
    "data/deep.yaml": "a: {b: []}\n",
    "data/tall.csv": "id,a\n",
    "data/long.csv": "id,parts.ore\n",
    "data/plain.yaml": "id: a\nore: tin\nneeds: [{ore: tin}]\n",
}
TIN, CAVE = ("key", "ores", "tin"), ("key", "levels", (1, "cave"))
SPOTS = [
    ("ores.yaml", "t‸in: {world: 1}", TIN, []),
    ("ores.yaml", "tin:\n  ‸", None, ["world", "name"]),
    ("kits/a.yaml", "metal: t‸in", TIN, ["tin"]),
    (
        "kits/a.yaml",
        "me‸tal: tin",
        ("field", "Kit", "ore"),
        ["id", "ore", "parts", "stock", "tags", "levels"],
    ),
    ("kits/a.yaml", "ore: &x t‸in\nparts: [{ore: *x}]", TIN, ["tin"]),
    ("kits/a.yaml", "ore:\n  t‸in\n", TIN, ["tin"]),
    ("kits/a.yaml", "stock: {t‸in: 1}", TIN, ["tin"]),
    ("kits/a.yaml", "tags: [hot, w‸et]", ("member", "Tag", "wet"), ["wet"]),
    ("kits/a.yaml", 'levels: ["1:c‸ave", "1:pit"]', CAVE, ["1:cave"]),
    ("kits/a.yaml", "levels: [[1, c‸ave]]", CAVE, []),
    ("kits/a.jsonl", '{"id": "a"}\n{"id": "b", "ore": "t‸in\n{"id": "c"}\n', TIN, ["tin"]),
    ("kits/a.json5", "{id: 'a', // one\n ore: 't‸in'}", TIN, ["tin"]),
    ("kits/a.tsv", "id\tstock\ttags\na\tt‸in:2\thot\n", TIN, ["tin"]),
    ("kits/a.csv", "id,tags\na,hot|w‸et\n", ("member", "Tag", "wet"), ["wet"]),
    ("kits/a.csv", "id,parts.1.ore,parts.2.ore\n\na,tin,‸\n", None, ["tin"]),
    ("kits/a.csv", "id,par‸ts.1.ore\na,tin\n", ("field", "Kit", "parts"), None),
    ("kits/a.csv", "ore,id\ntin,a\n‸", None, ["tin"]),
    ("deep.yaml", "a:\n  b:\n    - ore: t‸in", TIN, ["tin"]),
    ("tall.csv", "id,a,b\nore,,t‸in\n", TIN, ["tin"]),
    ("long.csv", "id,parts.ore\na,tin\n,t‸in\nb,tin\n", TIN, ["tin"]),
    ("plain.yaml", "id: a\nneeds: [{ore: t‸in}]", TIN, ["tin"]),
    ("plain.csv", "id,ore\na,t‸in\n", TIN, ["tin"]),
]


def test_each_layout(project):
    project.write(LAYOUTS)
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with attempted(config) as asked:

        def spot(name, text, _, labels):
            path, offset = str(project.root / "data" / name), text.index("‸")
            found = answers.find(asked, path, text_of(text.replace("‸", "")), offset)
            offered = found and labels is not None and [each.label for each in found.spot.choices()]
            return name, text, found and found.spot.target, None if labels is None else offered

        assert [spot(*each) for each in SPOTS] == SPOTS
