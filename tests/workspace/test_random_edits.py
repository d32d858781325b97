"""Random edits of random projects, with defaults, parents and a mod, against a plain model of their rows.

FSMR_EDIT_SEEDS sets the number of projects.
"""

import csv
import io
import json
import os
import random

import openpyxl
import pytest
import yaml

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.options import Options
from fsmr.state.folder import OutputFolder
from fsmr.workspace.editing.adding import AddRow
from fsmr.workspace.editing.removing import RemoveRows
from fsmr.workspace.editing.setting import SetFields, Update
from fsmr.workspace.editing.values import Assignment
from fsmr.workspace.proposal import propose, write
from fsmr.workspace.workspace import Workspace

CONFIG = """
source: [data, mod]
directory_files: "**/_all.yaml"
types:
  Stats: {fields: {hp: {type: int32, default: 0}, mp: {type: int32, default: 0}}}
  T: {fields: {id: str, name: "str?", price: {type: int32, default: 1}, tags: list<str>, stats: "Stats?"}}
jobs:
  t: {files: "*.*", map: records, params: {key: id, inherit: true}, reduce: patch, type: T, extends: base}
"""
VALUES = {
    "name": ["x", "no", "1.10", "a, b", 'say "é"', "+1 axe", "#1", "a: b"],
    "price": [0, 1, 7, -3, 120],
    "tags": [["x"], ["x", "y"], ["y", "z", "x"]],
    "stats.hp": [0, 1, 2],
    "stats.mp": [3, 4],
}
DEFAULTS = {"price": 1, "tags": [], "stats.hp": 0, "stats.mp": 0}
COLUMNS = ["id", "base", *VALUES]


def as_cell(value):
    return ";".join(value) if isinstance(value, list) else value


def nested(record):
    stats = {name[6:]: value for name, value in record.items() if name.startswith("stats.")}
    return {name: value for name, value in record.items() if "." not in name} | (
        {"stats": stats} if stats else {}
    )


def written(ending, records, chance):
    cells = [COLUMNS, *([as_cell(each.get(name)) for name in COLUMNS] for each in records)]
    data = list(map(nested, records))
    if ending == "xlsx":
        book = openpyxl.Workbook()
        for row in cells:
            book.active.append(row)
        book.save(content := io.BytesIO())
        return content.getvalue()
    if ending in ("csv", "tsv"):
        delimiter = "," if ending == "csv" else "\t"
        csv.writer(buffer := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(cells)
        text = buffer.getvalue()
    elif ending == "yaml":
        style = chance.choice([False, None])
        text = "# kept\n" + yaml.safe_dump(
            data, sort_keys=False, allow_unicode=True, default_flow_style=style
        )
    elif ending == "jsonl":
        text = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in data)
    else:
        text = json.dumps(data, ensure_ascii=False, indent=chance.choice([None, 2])) + "\n"
    return text.replace("\n", chance.choice(["\n", "\r\n"])).encode()


class Model:
    def __init__(self, chance):
        def some_fields():
            return {
                name: chance.choice(VALUES[name]) for name in chance.sample([*VALUES], chance.randrange(4))
            }

        keys = [f"k{n}" for n in range(9)]
        self.defaults = some_fields()
        self.records = {key: {"id": key} | some_fields() for key in keys}
        for number in chance.sample(range(1, 9), 4):
            self.records[keys[number]]["base"] = chance.choice(keys[:number])
        mods = [{"id": key} | some_fields() for key in chance.sample(keys, 3)]
        endings = chance.sample(["yaml", "json", "json5", "jsonl", "csv", "tsv", "xlsx"], 4)
        order = chance.sample(keys, 9)
        self.files = {"data/_all.yaml": yaml.safe_dump(nested(self.defaults))}
        for number, ending in enumerate(endings[:3]):
            self.files[f"data/t.{ending}"] = written(
                ending, [self.records[key] for key in order[number::3]], chance
            )
        self.files[f"mod/t.{endings[3]}"] = written(endings[3], mods, chance)
        for each in mods:
            self.records[each["id"]] |= each

    def inherited(self, key):
        record = self.records[key]
        return (self.inherited(record["base"]) if "base" in record else self.defaults) | record

    def row(self, key):
        fields = self.inherited(key)
        row = nested({"name": None} | DEFAULTS | {name: fields[name] for name in fields.keys() - {"base"}})
        return row if any("." in name for name in fields) else row | {"stats": None}

    def holds(self, key, field, value):
        row = self.row(key)
        return ((row["stats"] or {}).get(field[6:]) if "." in field else row[field]) == value


def setting(key, field, value):
    return SetFields("t", (Update((Assignment(field, str(as_cell(value))),), (key,)),))


@pytest.mark.parametrize("seed", range(int(os.environ.get("FSMR_EDIT_SEEDS", "6"))))
def test_the_table_changes_by_the_edit_and_its_opposite_restores_the_bytes(project, seed):
    model = Model(chance := random.Random(seed))
    project.write({"config.yaml": CONFIG, **model.files})
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with Workspace(config.output, config, Options(1, executor="thread")) as workspace:
        for step in range(8):
            key, field = chance.choice([*model.records]), chance.choice([*VALUES])
            value, old = chance.choice(VALUES[field]), model.records[key].get(field)
            is_parent = any(each.get("base") == key for each in model.records.values())
            action, opposite = chance.choice(["set", "set", "set", "add", "remove"]), None
            if action == "add":
                new, like = f"k{chance.randrange(9)}_{step}", chance.choice([key, None])
                request = AddRow("t", new, setting(new, field, value).updates[0].assignments, like)
                model.records[new] = model.records.get(like, {}) | {"id": new, field: value}
                opposite = RemoveRows("t", (new,))
            elif action == "remove" and not is_parent:
                request = RemoveRows("t", (key,))
                del model.records[key]
            else:
                request = setting(key, field, value)
                if not model.holds(key, field, value):
                    model.records[key][field] = value
                    # A text keeps the quotes that it once needed, and a mapping that was made stays.
                    if field in ("price", "tags") or (old is not None and field != "name"):
                        opposite = setting(key, field, "" if old is None else old)
            proposal = propose(workspace, [request])
            assert proposal.refusals == [], request
            if opposite:
                undone = propose(workspace, [request, opposite])
                texts = {
                    path: file.change for path, file in undone.files.items() if not path.endswith("xlsx")
                }
                assert (undone.refusals, undone.rows, texts) == ([], {}, {}), request
            with OutputFolder(config.output, print) as folder:
                write(proposal, folder)
    assert project.rebuilt(executor="thread") == {"t": {key: model.row(key) for key in model.records}}
