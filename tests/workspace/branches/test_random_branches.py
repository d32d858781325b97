"""Random pairs of branches against a plain model.

FSMR_MERGES=1000 has real git merge that many, and FSMR_MERGES_SEED picks others.
"""

import copy
import csv
import io
import os
import random
from dataclasses import dataclass, field
from itertools import count

import openpyxl
import pytest
import yaml
from openpyxl.styles import Font

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.sources.routes import Router
from fsmr.workspace.branches.cells import Side
from fsmr.workspace.branches.driver import resolve
from fsmr.workspace.branches.keys import readers_of
from fsmr.workspace.branches.merging import Merge
from workbooks import saved

BY_GIT = int(os.environ.get("FSMR_MERGES", 3))
FIRST_SEED = int(os.environ.get("FSMR_MERGES_SEED", 0))
LAYOUTS = {
    "plain": {},
    "titled": {"header": 2, "comment": "#"},
    "two_lines": {"header": [1, 2]},
    "turned": {"transpose": True},
    "two_keys": {},
    "aliased": {"ignore_columns": "*"},
}
DELIMITERS = {"csv": {"delimiter": ","}, "tsv": {"delimiter": "\t"}, "xlsx": {}}
KINDS = [(layout, loader) for layout in LAYOUTS for loader in ("xlsx", "csv")] + [("plain", "tsv")]


def config_for(kinds):
    jobs = {
        f"{layout}_{loader}": {
            "files": f"{layout}/*.{loader}",
            "loader": {"use": loader, **LAYOUTS[layout], **DELIMITERS[loader]},
            "map": "records",
            "params": {"key": ["id", "part"] if layout == "two_keys" else "id"},
        }
        | ({"type": "Item"} if layout == "aliased" else {})
        for layout, loader in kinds
    }
    types = {"Item": {"fields": {"id": {"type": "str", "aliases": ["Item code"]}}}}
    return {"config.yaml": yaml.safe_dump({"source": "data", "types": "types.yaml", "jobs": jobs}),
            "types.yaml": yaml.safe_dump(types)}  # fmt: skip


@dataclass
class Model:
    rows: dict  # by key, the cells that are filled
    columns: list
    remarks: dict  # the cells that are no record's: a title, a comment, and those of another tab
    bold: set = field(default_factory=set)  # the keys whose cell is
    tab: str = "Notes"


class Case:
    def __init__(self, seed):
        self.seed, self.random, self.numbers = seed, random.Random(seed), count(100)
        self.layout, self.loader = KINDS[seed % len(KINDS)]
        self.name = f"data/{self.layout}/{seed}.{self.loader}"
        columns = list("abcd")
        rows = {f"k{n}": self.cells(columns) for n in range(self.random.randint(3, 7))}
        remarks = dict.fromkeys(["title", "comment"] * (self.layout == "titled"), "old")
        remarks |= {f"note {n}": f"old {n}" for n in range(3 * (self.loader == "xlsx"))}
        self.base = Model(rows, columns, remarks)
        self.ours, self.theirs = self.edited(), self.edited()

    def value(self):
        number = next(self.numbers)
        return self.random.choice([f"v{number}", f"v{number}", f'={number}, "or"\nmore', "same"])

    def cells(self, columns):
        return {each: self.value() for each in columns if self.random.random() < 0.9}

    def edited(self):
        model, choice = copy.deepcopy(self.base), self.random.choice
        kinds = ["set"] * 5 + ["add", "add", "clear", "delete", "column", "drop", "sort", "remark", "turn"]
        for _ in range(self.random.randint(1, 3)):
            key, column = choice(list(model.rows)), choice(model.columns)
            order = list(model.rows)
            match choice(kinds + ["bold", "tab"] * (self.loader == "xlsx")):
                case "set":
                    model.rows[key][column] = self.value()
                case "clear":
                    model.rows[key].pop(column, None)
                case "add" if (new := f"n{choice(range(4))}") not in order:
                    model.rows[new] = self.cells(model.columns) | {column: f"v{next(self.numbers)}"}
                    order.insert(choice([len(order), choice(range(len(order)))]), new)
                case "delete" if len(order) > 2:
                    order.remove(key)
                    model.bold.discard(key)
                case "column" if (new := choice("xyz")) not in model.columns:
                    model.columns.insert(choice(range(len(model.columns) + 1)), new)
                    model.rows[key][new] = f"v{next(self.numbers)}"
                case "drop" if len(model.columns) > 3:
                    model.columns.remove(column)
                    for cells in model.rows.values():
                        cells.pop(column, None)
                case "sort":
                    self.random.shuffle(order)
                case "turn":
                    self.random.shuffle(model.columns)
                case "remark" if model.remarks:
                    model.remarks[choice(list(model.remarks))] = f"new {next(self.numbers)}"
                case "bold" if key in self.base.rows:
                    model.bold.add(key)
                case "tab":
                    model.tab = choice(["Remarks", "To do"])
            model.rows = {each: model.rows[each] for each in order}
        return model

    def key_cells(self, key):
        return [key[0], key[1:]] if self.layout == "two_keys" else [key]

    def file(self, model):
        key_names = {"two_keys": ["id", "part"], "aliased": ["Item code"]}.get(self.layout, ["id"])
        rows = [
            [*self.key_cells(k), *(row.get(c, "") for c in model.columns)] for k, row in model.rows.items()
        ]
        rows.insert(0, [*key_names, *model.columns])
        if self.layout == "titled":
            blank = [""] * len(model.columns)
            rows = [
                [model.remarks["title"], *blank],
                rows[0],
                [f"# {model.remarks['comment']}", *blank],
                *rows[1:],
            ]
        elif self.layout == "two_lines":
            rows.insert(1, ["", *["low"] * len(model.columns)])
        elif self.layout == "turned":
            rows = list(zip(*rows, strict=True))
        if self.loader != "xlsx":
            return saved(self.loader, rows)
        book = openpyxl.Workbook()
        bold = {f"{key}" for key in model.bold} if self.layout != "two_keys" else {k[1:] for k in model.bold}
        for line, row in enumerate(rows, 1):
            for at, text in enumerate(row, 1):
                if text:
                    book.active.cell(line, at, text).data_type = "s"
                    if text in bold and row[0] != "n":
                        book.active.cell(line, at).font = Font(bold=True)
        notes = book.create_sheet(model.tab)
        for name, text in model.remarks.items():
            if name.startswith("note"):
                notes.append([name, "says", text])
        book.save(content := io.BytesIO())
        return content.getvalue()

    def read(self, content):
        """With other readers than fsmr's."""
        model = Model({}, [], {})
        if self.loader == "xlsx":
            first, notes = openpyxl.load_workbook(io.BytesIO(content))
            rows = [[cell.value or "" for cell in row] for row in first.iter_rows()]
            bold = {cell.value for row in first.iter_rows() for cell in row if cell.font.b}
            model.bold = {key for key in self.base.rows if self.key_cells(key)[-1] in bold}
            model.tab, model.remarks = notes.title, {name: text for name, _, text in notes.values}
        else:
            text = io.StringIO(content.decode(), newline="")
            rows = list(csv.reader(text, delimiter="," if self.loader == "csv" else "\t"))
        if self.layout == "titled":
            model.remarks |= {"title": rows.pop(0)[0], "comment": rows.pop(1)[0].removeprefix("# ")}
        elif self.layout == "two_lines":
            del rows[1]
        elif self.layout == "turned":
            rows = list(zip(*rows, strict=True))
        size = len(self.key_cells("k0"))
        header, *rows = (row for row in rows if any(row))
        model.columns = list(filter(None, header[size:]))
        for row in rows:
            key = "".join(row[:size])
            assert key not in model.rows
            model.rows[key] = {
                name: cell for name, cell in zip(header[size:], row[size:], strict=True) if cell
            }
        return model

    def expected(self, winner):
        """The merged model, and whether a value or a deletion is in conflict."""
        base, sides, conflicts = self.base, (self.ours, self.theirs), []
        won = sides[winner is Side.THEIRS]

        def merged(old, one, other):
            if one == other or old in (one, other):
                return other if one == old else one
            conflicts.append((old, one, other))
            return one if winner is Side.OURS else other

        def is_kept(holders, is_edited):
            if len(holders) == 1 and is_edited(holders[0]):
                conflicts.append("edited and deleted")
                return holders[0] is won
            return len(holders) == 2

        def cell(model, key, column):
            holder = base if column in base.columns and column not in model.columns else model
            return holder.rows.get(key, {}).get(column)

        columns = {
            column
            for column in {*self.ours.columns, *self.theirs.columns}
            if column not in base.columns
            or is_kept(
                [each for each in sides if column in each.columns],
                lambda side, c=column: any(cell(side, key, c) != cell(base, key, c) for key in side.rows),
            )
        }
        rows = {}
        for key in {*self.ours.rows, *self.theirs.rows}:
            holders = [each for each in sides if key in each.rows]
            if key not in base.rows or is_kept(
                holders,
                lambda side, k=key: (
                    k in side.bold or any(cell(side, k, c) != cell(base, k, c) for c in columns)
                ),
            ):
                rows[key] = {}
                for column in columns:
                    is_twice = key not in base.rows and all(column in each.columns for each in sides)
                    old = "none" if is_twice else cell(base, key, column)
                    if value := merged(old, cell(holders[0], key, column), cell(holders[-1], key, column)):
                        rows[key][column] = value
        remarks = {name: merged(old, *(s.remarks[name] for s in sides)) for name, old in base.remarks.items()}
        return Model(rows, columns, remarks), bool(conflicts)

    def check(self, is_conflict, settled):
        """`settled` gives the file with its conflicts settled for a side."""
        base, sides = self.base, (self.ours, self.theirs)
        must = self.expected(Side.OURS)[1]
        # What is no cell's value comes from one side's file. A format does not move with a sorted cell.
        extras = [{*each.bold, each.tab} - {base.tab} for each in sides]
        must = must or not (extras[0] <= extras[1] or extras[1] <= extras[0])
        is_sorted = [
            [k for k in s.rows if k in base.rows] != [k for k in base.rows if k in s.rows] for s in sides
        ]
        may = (self.ours.bold and is_sorted[1]) or (self.theirs.bold and is_sorted[0])
        assert is_conflict == must or (is_conflict and may), self.seed
        for winner in Side if is_conflict else [Side.OURS]:
            found, (expected, _) = self.read(settled(winner)), self.expected(winner)
            assert (found.rows, found.remarks) == (expected.rows, expected.remarks), self.seed
            assert sorted(found.columns) == sorted(expected.columns), self.seed
        if not is_conflict:
            assert {*found.bold, found.tab} - {base.tab} == extras[0] | extras[1], self.seed
            orders = [[key for key in side.rows if key in found.rows and key in base.rows] for side in sides]
            wanted = [order for order, sorts in zip(orders, is_sorted, strict=True) if sorts] or orders
            assert [key for key in found.rows if key in base.rows] in wanted, self.seed


def test_merges_as_the_model_does(project):
    project.write(config_for(KINDS))
    config = read_config(str(project.root / "config.yaml"), Overrides())
    outcomes = set()
    for case in map(Case, range(FIRST_SEED, FIRST_SEED + max(65, BY_GIT))):
        readers = readers_of(config, Router(config), str(project.root.resolve() / case.name))
        merge = Merge(readers, *map(case.file, (case.base, case.ours, case.theirs)))
        outcomes.add(is_conflict := bool(merge.result(Side.OURS).conflicts))
        case.check(is_conflict, lambda winner, merge=merge: merge.result(winner).content)
    assert outcomes == {True, False}


@pytest.mark.timeout(0)
def test_git_merges_as_the_model_does(clone):
    cases = list(map(Case, range(FIRST_SEED, FIRST_SEED + BY_GIT)))
    clone.start(config_for(KINDS) | {case.name: case.file(case.base) for case in cases})
    clone.branch(*({c.name: c.file(getattr(c, side.value)) for c in cases} for side in Side))
    settled = {}
    for winner in Side:
        said, unmerged = clone.merge().stderr, clone.unmerged()
        assert "Traceback" not in said
        for name in unmerged:
            assert f"{name}:" in said
            resolve(str(clone.root / name), winner, print)
        assert not clone.unmerged()
        settled[winner] = {case.name: clone.read(case.name) for case in cases}
        clone.git("reset", "--hard", "ORIG_HEAD")
    for case in cases:
        case.check(case.name in unmerged, lambda winner, case=case: settled[winner][case.name])
