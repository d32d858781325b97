"""Wherever the cursor is, in whatever has been typed so far, a question has an answer that fits the text."""

import json
import os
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


def ask_at_random(config, files):
    options = Options(1, executor="thread")
    with Workspace(config.output, config, options) as workspace, workspace.attempt() as (report, analysis):
        assert report.errors == []
        project, random = Project(config, [config.text.file, *config.types.files], analysis), Random(1)
        targets = set()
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
