import os

import pytest

import fsmr
from fsmr.types.syntax import parse_type
from fsmr.workspace.choices import choices, first
from fsmr.workspace.columns import ShownTables

CONFIG = """
    source: data
    assets: {art: art}
    types:
      Kind: {enum: {cold: {value: 1, doc: Slows.}, old: 2, hot: 3}}
      Heal: {fields: {amount: int}, doc: Restores life.}
      Burn: {fields: {turns: int}}
      Effect: {union: {heal: Heal, burn: Burn}, tag: kind}
      Move: {fields: {id: int, name: str}}
    jobs:
      moves: {files: moves.csv, map: records, type: Move, params: {key: id}}
      pairs: {files: moves.csv, map: records, type: Move, params: {key: [id, name]}}
      strings: {files: strings.csv, map: translations, languages: [en, de], params: {key: key}}
"""


@pytest.mark.parametrize(
    ("type", "typed", "expected"),
    [
        ("bool?", "", [("true", "", True), ("false", "", False)]),
        ("Kind", "OL", [("old", "", "old"), ("cold", "Slows.", "cold")]),
        ("Effect", "", [("heal", "Restores life.", "heal"), ("burn", "Burn", "burn")]),
        ("ref<moves>", "1", [("1", "Pound", 1), ("21", "Poké Slam", 21), ("3", "Slam 1", 3)]),
        ("ref<moves>", "poke", [("21", "Poké Slam", 21)]),
        ("ref<pairs>", "pound", [("1:Pound", "Pound", [1, "Pound"])]),
        ("text<strings>", "", [("bye", "Bye", "bye"), ("hi", "Hello", "hi")]),
        ("asset<art>", "", [("icons/axe.png", "", "icons/axe.png")]),
        ("str", "", []),
    ],
)
def test_choices(project, type, typed, expected):
    project.write(
        {
            "config.yaml": CONFIG,
            "data/moves.csv": "id,name\n1,Pound\n3,Slam 1\n21,Poké Slam\n",
            "data/strings.csv": "key,en,de\nhi,Hello,Hallo\nbye,Bye,Tschüss\n",
            "art/icons/axe.png": b"",
            "art/.hidden": b"",
        }
    )
    if os.name != "nt":
        (project.root / "art/icons/again").symlink_to("..")
    project.build(executor="thread")
    with fsmr.open(project.root / "build") as tables, tables.snapshot() as snapshot:
        shown = ShownTables.of(snapshot)
        assert first(choices(shown.build.config, shown, parse_type(type), typed), 3) == (expected, False)
