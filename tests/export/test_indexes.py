"""A job's `constants` and `indexes`, from the config to a game."""

import lzma
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

import fsmr
from fsmr.cli.main import main
from stores import files_under

CONFIG = """\
source: data
types:
  Element: {enum: [fire, ice]}
  Move:
    fields:
      id: int32
      name: str
      element: Element
      power: int32?
      tags: list<str>
      costs: map<str, int32>
      speed: {type: float, default: 1}
      secret_name: {type: "str?", groups: [server]}
jobs:
  moves:
    files: moves.yaml
    map: records
    params: {key: id}
    type: Move
    LOOKUPS
  text: {files: text.csv, map: translations, params: {key: id}, languages: [en, is], constants: true}
exports:
  game: {format: pack, path: dist/game.pack, group: client, code: {python: dist/code}, OPTIONS}
"""
LOOKUPS = "constants: name\n    indexes: {element_and_power: [element, power], tag: tags}"
MOVES = """\
- {id: 1, name: ember, element: fire, power: 40, tags: [quick, quick], costs: {gold: 1}}
- {id: 2, name: fire-spin, element: fire, tags: [slow, quick], secret_name: secret_two}
- {id: 3, name: secret_frost, element: ice, power: 9, tags: [secret_tag]}
"""
TEXT = """\
id,en,is
quit,Quit,Hætta
coins.one,coin,mynt
coins.other,coins,myntir
"""


def write(project, lookups=LOOKUPS, options="", moves=MOVES):
    config = CONFIG.replace("LOOKUPS", lookups).replace("OPTIONS", options)
    project.write({"config.yaml": config, "data/moves.yaml": moves, "data/text.csv": TEXT})


def run(project, command, *arguments):
    return main([command, str(project.root / "config.yaml"), *arguments, "-j1"])


def exported(project, **changes):
    write(project, **changes)
    assert run(project, "export") == 0
    game = SimpleNamespace(**runpy.run_path(str(project.root / "dist/code/tables.py")))
    return game, game.Tables.open(project.root / "dist/game.pack")


def ids(rows):
    return [row.id for row in rows]


def names(constants):
    return {name: key for name, key in vars(constants).items() if not name.startswith("__")}


def test_a_game_uses_them(project):
    game, tables = exported(project)
    assert names(game.MovesKey) == {"EMBER": 1, "FIRE_SPIN": 2, "SECRET_FROST": 3}
    assert names(game.TextKey) == {"COINS": "coins", "QUIT": "quit"}
    assert ids(tables.moves.by_element_and_power(game.Element.FIRE)) == [2, 1]
    assert ids(tables.moves.by_element_and_power(game.Element.FIRE, 40)) == [1]
    assert ids(tables.moves.by_element_and_power(game.Element.FIRE, 0)) == []
    assert ids(tables.moves.by_tag("quick")) == [1, 2]
    tables.language = "is"
    forms = [tables.text.translate(game.TextKey.COINS, count) for count in (21, 11, 2.5)]
    assert forms == ["mynt", "myntir", "myntir"]


def test_python_cannot_skip_a_field_of_an_index(project):
    _, tables = exported(project, lookups="indexes: {all: [name, element, power]}")
    with pytest.raises(TypeError, match="only with all those before it"):
        tables.moves.by_all("ember", power=1)


def test_a_patch_keeps_the_order_of_rows_that_lack_an_enum_which_gains_a_name(project):
    def export(elements, last_name):
        moves = [
            f"- {{id: {at}, name: {name}, power: 1, tags: []}}" for at, name in enumerate(["a", last_name])
        ]
        write(project, "indexes: {both: [power, element]}", moves="\n".join(moves))
        config = (project.root / "config.yaml").read_text().replace("element: Element", "element: Element?")
        project.write({"config.yaml": config.replace("fire, ice", elements)})
        assert run(project, "export") == 0
        return (project.root / "dist/game.pack").rename(project.root / f"{last_name}.pack")

    old, new, patch = export("fire, ice", "b"), export("air, fire, ice", "c"), project.root / "patch"
    assert main(["patch", str(old), str(new), "-o", str(patch)]) == 0
    tables = runpy.run_path(str(project.root / "dist/code/tables.py"))["Tables"]
    assert ids(tables.open(old, patch).moves.by_both(1)) == ids(tables.open(new).moves.by_both(1)) == [0, 1]


def test_they_rebuild_no_table(project):
    write(project, lookups="")
    project.build()
    write(project)
    assert project.mapped() == {}


def test_constants_follow_the_rows_and_other_edits_leave_the_code_alone(project):
    exported(project)
    written = (code := project.root / "dist/code/tables.py").stat().st_mtime_ns
    assert exported(project, moves=MOVES.replace("40", "41"))[1].moves[1].power == 41
    assert code.stat().st_mtime_ns == written
    assert exported(project, moves=MOVES.replace("ember", "spark"))[0].MovesKey.SPARK == 1


@pytest.mark.parametrize("other", ["ember", "EMBER"])
def test_two_rows_cannot_be_one_constant(project, capsys, other):
    write(project, moves=MOVES.replace("fire-spin", other))
    assert run(project, "export") == 1
    assert "would both be" in capsys.readouterr().err


@pytest.mark.parametrize("format", ["pack", "sqlite"])
@pytest.mark.parametrize(
    ("lookups", "options"),
    [
        ("constants: name\n    indexes: {tag: tags, secret: [element, secret_name]}", ""),
        ("constants: secret_name", ""),
        ("constants: name\n    indexes: {secret: name}", "drop: {moves: [name]}"),
        ("constants: name\n    indexes: {secret: tags}", "keep: {moves: [id, power]}"),
        ("indexes: {secret: costs.gold}", "drop: {moves: [costs.gold]}"),
    ],
)
def test_nothing_hidden_ships_in_them(project, lookups, options, format):
    write(project, lookups, f"omit_rows: {{moves: {{id: 3}}}}, {options}")
    if format == "sqlite":
        config = (project.root / "config.yaml").read_text().replace("code: {python: dist/code}, ", "")
        project.write({"config.yaml": config.replace("format: pack", "format: sqlite")})
    assert run(project, "export") == 0
    shipped = repr(files_under(project.root / "dist")).lower()
    assert "secret" not in shipped
    assert ("ember" in shipped.replace("member", "")) == ("name" not in options and "keep" not in options)


@pytest.mark.parametrize(
    ("lookups", "message"),
    [
        ("constants: nme", 'Move has no field "nme"'),
        ("constants: power", "constants are named by text"),
        ("constants: tags.*", "a row has one name"),
        ("constants: true", "the keys are not text"),
        ("constants: [name]", "constants must name a field"),
        ("indexes: [power]", "indexes must be a mapping"),
        ("indexes: {power: []}", "needs a field"),
        ("indexes: {power: [power, power]}", "listed twice"),
        ("indexes: {power: [element, powr]}", 'Move has no field "powr"'),
        ("indexes: {speed: speed}", 'an index cannot have "speed", of type float'),
        ("indexes: {both: [tags, costs.*]}", "an index takes one list"),
    ],
)
def test_a_mistake_is_one_error_at_its_line(project, lookups, message):
    write(project, lookups)
    [error] = project.errors()
    assert message in error.message
    assert error.line == CONFIG.splitlines().index("    LOOKUPS") + 1


def test_rename_follows_their_fields(project):
    write(project)
    for old, new in ("name", "title"), ("power", "might"), ("tags", "labels"):
        assert project.cli("rename", "config.yaml", "--field", f"Move.{old}", new, "--write").returncode == 0
    renamed = "constants: title\n    indexes: {element_and_power: [element, might], tag: labels}"
    assert renamed in (project.root / "config.yaml").read_text()


def test_the_reader_of_the_first_release_opens_a_pack_with_indexes_and_its_patch(project):
    """fsmr 0.2.0 generated it from these types. It must never be made anew."""
    project.write({"old.py": lzma.decompress((Path(__file__).parent / "tables-0.2.0.py.xz").read_bytes())})
    open_old = runpy.run_path(str(project.root / "old.py"))["Tables"].open
    exported(project)
    old, new, patch = (project.root / name for name in ("1.pack", "dist/game.pack", "2.patch"))
    new.rename(old)
    exported(project, moves=MOVES.replace("40", "41").replace("id: 3", "id: 4"))
    assert main(["patch", str(old), str(new), "-o", str(patch)]) == 0
    for tables in open_old(new), open_old(old, patch):
        assert [(move.id, move.power) for move in tables.moves.values()] == [(1, 41), (2, None), (4, 9)]
        assert tables.text["is", "quit"] == "Hætta"
    with fsmr.open(old, patch) as tables:
        assert list(tables) == ["moves", "text"]
