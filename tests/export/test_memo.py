"""An export is made again only as far as something changed, and is never stale."""

import shutil

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.export import run

JOBS = {name: {"files": f"{name}.yaml", "map": "entries"} for name in "ab"}
EXPORTS = {
    "folder": {"format": "jsonl", "path": "dist/rows"},
    "pack": {"format": "pack", "path": "dist/a.pack", "tables": "a"},
}


@pytest.fixture
def redone(project, monkeypatch):
    """Builds and exports, and gives the tables that each export wrote."""
    written, write_tables = {}, run.write_tables

    def counted(export, tables, *rest):
        written[export.name] = "".join(tables)
        write_tables(export, tables, *rest)

    def export(force=False):
        written.clear()
        project.build(executor="thread")
        config = read_config(str(project.root / "config.yaml"), Overrides())
        assert run.write_exports(config, list(config.exports), force).errors == []
        return written

    monkeypatch.setattr(run, "write_tables", counted)
    project.write({"data/a.yaml": "x: {n: 1, m: 1}", "data/b.yaml": "y: 1"})
    project.config(jobs=JOBS, exports=EXPORTS)
    assert export() == {"folder": "ab", "pack": "a"}
    return export


def test_only_changed_tables_are_written(project, redone):
    assert redone() == {}
    project.write({"data/b.yaml": "y: 2"})
    project.build(executor="thread")  # a build in between must not hide the change
    assert redone() == {"folder": "b"}
    rows = [(project.root / f"dist/rows/{name}.jsonl").read_text() for name in "ab"]
    assert rows == ['{"key": "x", "value": {"n": 1, "m": 1}}\n', '{"key": "y", "value": 2}\n']
    assert redone(force=True) == {"folder": "ab", "pack": "a"}


def test_a_missing_file_or_another_config_is_a_change(project, redone):
    (project.root / "dist/rows/a.jsonl").unlink()
    assert redone() == {"folder": "ab"}
    project.config(jobs=JOBS, exports=EXPORTS | {"pack": EXPORTS["pack"] | {"keep": {"a": "n"}}})
    assert redone() == {"pack": "a"}


def test_a_store_is_known_by_its_rows(project, redone):
    memos = (project.root / "build/.fsmr/exports.json").read_bytes()
    shutil.rmtree(project.root / "build")
    project.write({"build/.fsmr/exports.json": memos, "data/b.yaml": "y: 1\nz: 2"})
    assert redone() == {"folder": "b"}
    project.write({"data/b.yaml": "y: 2\nz: 1"})  # the same keys and the same values
    assert redone() == {"folder": "b"}


GAME = """
source: data
types:
  Item:
    fields:
      code: str
      price: int32?
      double: {type: int, compute: "2 * (price or 0)"}
      secret: {type: text<strings>?, groups: [server]}
jobs:
  items: {files: items.yaml, map: entries, type: Item, constants: code}
  strings: {files: strings.csv, map: translations, params: {key: id}, languages: [en]}
exports:
  game: {format: pack, path: dist/game.pack, group: client, code: {lua: dist/lua}}
"""


@pytest.fixture
def game(project, monkeypatch):
    """Exports after an edit, checks the files against a forced export's, and says what was made anew."""
    made = []
    for name in ("_write_code", "write_tables"):
        owner = run._Delivery if name == "_write_code" else run
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *all, n=name, f=real: made.append(n) or f(*all))

    def export(axe, before_export=lambda: None):
        project.write({"data/items.yaml": f"axe: {{{axe}}}\nbow: {{code: bow, price: 9}}"})
        changes = project.build(executor="thread").changes
        config = read_config(str(project.root / "config.yaml"), Overrides())
        before_export()
        made.clear()
        if errors := run.write_exports(config, ["game"], changes=changes).errors:
            return errors[0].message
        anew = len(made)
        assert run.write_exports(config, ["game"], force=True) == ([], [])
        return ["nothing", "the pack", "the pack and code"][anew]

    project.write({"config.yaml": GAME, "data/strings.csv": "id,en\nhush,Hush\n"})
    assert export("code: axe, price: 1") == "the pack and code"
    return export


def test_a_changed_number_is_put_into_the_last_pack(game):
    assert game("code: axe, price: 70000") == "nothing"
    assert game("code: axe") == "nothing"
    assert game("code: hatchet") == "the pack and code"
    assert game("code: hatchet, secret: hush") == "the pack and code"  # the string no longer ships


def test_changes_are_used_only_if_they_are_all(project, game):
    def edit_again():
        project.write({"data/items.yaml": "axe: {code: axe, price: 2}\nbow: {code: bow, price: 8}"})
        project.build(executor="thread")

    assert game("code: axe, price: 2", edit_again) == "the pack and code"


def test_another_file_at_the_destination_is_not_amended(project, game):
    pack = project.root / "dist/game.pack"
    older = pack.read_bytes()
    game("code: axe, price: 2")
    assert "has changed or was not written by fsmr" in game("code: axe", lambda: pack.write_bytes(older))
    assert game("code: axe, price: 3", pack.unlink) == "the pack and code"
