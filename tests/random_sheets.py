"""Random types, sheets that lay them out in random ways, and random changes with their opposites.

Values are as a type's reader gives them: a blank cell is a field that its record lacks.
"""

import csv
import io
import json
from datetime import date
from itertools import zip_longest
from typing import NamedTuple

from fsmr.formats import Change
from workbooks import workbook

TYPES = {
    "Grade": {"enum": {name: {"aliases": [name[0].upper()]} for name in ("low", "mid", "high")}},
    "Traits": {"flags": ["fast", "tough", "sly"]},
    "Body": {"fields": {"hp": "int32", "speed": "float", "title": "str?"}},
    "Loot": {"fields": {"item": "str", "count": "int32"}},
    "Pair": {"fields": {"item": "str", "count": "int32"}, "separator": "*"},
    "Mend": {"fields": {"amount": "int32", "target": "str?"}},
    "Shout": {"fields": {"words": "str", "target": "str?"}},
    "Act": {"union": {"mend": "Mend", "shout": "Shout"}, "tag": "kind"},
}
# Each type that a field may have, and how its columns may be laid out.
SPREADS = {
    **dict.fromkeys(("int32", "int64", "float", "bool", "str", "date", "Grade", "none"), ("cell",)),
    "Body": ("cell", "yaml", "named", "repeated"),
    "Act": ("cell", "yaml", "named", "repeated"),
    "Traits": ("cell", "named"),
    "list<int32>": ("cell", "yaml", "named", "repeated", "down"),
    "list<Grade>": ("cell", "named", "repeated", "down"),
    "list<Loot>": ("cell", "yaml", "named", "repeated", "down"),
    "list<Pair>": ("cell", "down"),
    "map<str, float>": ("cell", "yaml", "named"),
}
WORDS = ["axe", "Café", "004512", "1.10", "true", "two words", "剑", "+1 axe"]
TEXTS = [*WORDS, 'say "hi", Jo', "one\ntwo", "a;b|c", "[x"]
COINS = ["gold", "gems", "dust", "keys"]


def item_type(type):
    return type[5:-1] if type.startswith("list<") else "float" if type.startswith("map<") else None


def fields_of(type, value):
    if type == "Act":
        return {"kind": None, **TYPES[value["kind"].title()]["fields"]}
    return TYPES.get(type, {}).get("fields")


def random_value(chance, type, texts=TEXTS):
    match type.rstrip("?"):
        case "int32":
            return chance.choice([0, 1, -7, chance.randint(2, 99_999)])
        case "int64":
            return chance.choice([5, 2**63 - 1, -(2**53) - 1])
        case "none":
            return chance.choice([None, 3, 40])
        case "float":
            return chance.choice([0.5, 1.25, -3.0, round(chance.uniform(-500, 500), 2)])
        case "bool":
            return chance.random() < 0.5
        case "str":
            return chance.choice(texts)
        case "date":
            return f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
        case "Grade":
            return chance.choice(list(TYPES["Grade"]["enum"]))
        case "Traits":
            return [name for name in TYPES["Traits"]["flags"] if chance.random() < 0.5] or ["sly"]
        case "map<str, float>":
            return {name: random_value(chance, "float") for name in COINS[: chance.randint(1, 3)]}
        case "Act":
            kind = chance.choice(["mend", "shout"])
            return {"kind": kind, **random_value(chance, kind.title())}
    if item := item_type(type):
        return [random_value(chance, item) for _ in range(chance.randint(1, 3))]
    fields = TYPES[type]["fields"].items()
    return {
        name: random_value(chance, of, WORDS) for name, of in fields if "?" not in of or chance.random() < 0.5
    }


class Habits(NamedTuple):
    """How a sheet's author writes."""

    is_workbook: bool
    truths: tuple
    mark: str
    places: int
    separator: str
    has_aliases: bool
    date_format: str

    def cell(self, type, value):
        if value is None:
            return "" if type != "none" else -1
        if self.is_workbook and type == "date":
            return date.fromisoformat(value)
        if type == "bool":
            return self.truths[value]
        is_number = type in ("int32", "float", "none") or (type == "int64" and value == 5)
        return value if self.is_workbook and is_number else self.text(type, value)

    def text(self, type, value):
        if type == "float":
            return (f"{value:.2f}" if self.places else f"{value:g}").replace(".", self.mark)
        if type == "date":
            return date.fromisoformat(value).strftime(self.date_format)
        if type == "Grade" and self.has_aliases:
            return value[0].upper()
        if type == "Traits":
            return "|".join(value)
        if isinstance(value, list):
            return self.separator.join(self.text(item_type(type), each) for each in value)
        if item_type(type):
            return self.separator.join(f"{key}:{self.text('float', each)}" for key, each in value.items())
        if isinstance(value, dict):
            parts = (self.text(fields_of(type, value)[name] or "str", each) for name, each in value.items())
            return TYPES[type].get("separator", ":").join(parts)
        return str(value)

    def columns(self, path, type, spread, value):
        """Each column's name, and its cell for a value, which is None if it is not given."""
        if spread == "yaml":
            return [(path, "" if value is None else json.dumps(value, ensure_ascii=False))]
        if spread == "cell" or not (type in ("Body", "Loot", "Act", "Traits") or item_type(type)):
            return [(path, self.cell(type, value))]
        if type.startswith("list<"):
            items = [*(value or ()), None, None, None][:3]
            steps = [(*path, str(n)) if spread == "named" else path for n in (1, 2, 3)]
            inner = "named" if spread == "named" else "cell"
            pairs = zip(steps, items, strict=True)
            return [each for at, item in pairs for each in self.columns(at, item_type(type), inner, item)]
        if type == "Traits":
            value = value and {name: name in value for name in TYPES[type]["flags"]}
            parts = dict.fromkeys(TYPES[type]["flags"], "bool")
        elif type == "Act" and spread == "named":
            parts = {"kind": "str", "amount": "int32", "words": "str", "target": "str"}
        elif type == "Act":
            parts = fields_of(type, value or {"kind": "mend"})
        else:
            parts = dict.fromkeys(COINS[:3], "float") if item_type(type) else TYPES[type]["fields"]
        return [
            ((*path, name) if spread == "named" else path, self.cell(of or "str", (value or {}).get(name)))
            for name, of in parts.items()
        ]


class RandomSheet:
    """A file of the type Row, whose key is `id`. `types` has Row and all that it needs."""

    def __init__(self, chance, loader):
        self._chance, self.loader, self.options = chance, loader, {}
        self.fields = {f"f{n}": chance.choice(list(SPREADS)) for n in range(chance.randint(2, 6))}
        self._spreads = {name: chance.choice(SPREADS[type]) for name, type in self.fields.items()}
        self.fields["spare"] = chance.choice(list(SPREADS))  # it has no column yet
        declared = {
            name: {"type": "int32?", "none": -1}
            if type == "none"
            else type + "?" * (not item_type(type) and type != "Traits")
            for name, type in self.fields.items()
        }
        self.types = {**TYPES, "Row": {"fields": {"id": "int32", **declared}}}
        self._habits = Habits(
            loader == "xlsx",
            chance.choice([("no", "yes"), (0, 1), ("FALSE", "TRUE"), (False, True)]),
            chance.choice(".,"),
            chance.choice([0, 2]),
            chance.choice([";", "|", "; "]),
            chance.random() < 0.5,
            chance.choice(["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y"]),
        )
        self._last_id = 0
        self.records = [self.new_record() for _ in range(chance.randint(4, 9))]
        self.content = self._saved()

    def new_record(self):
        self._last_id += 1
        given = (
            name for name in self._spreads if self.fields[name] == "none" or self._chance.random() < 0.85
        )
        return {
            "id": self._last_id,
            **{name: random_value(self._chance, self.fields[name]) for name in given},
        }

    def random_change(self, records):
        """A change of these records, and the one that undoes it."""
        chance = self._chance
        number, roll = chance.randrange(len(records)), chance.random()
        if roll < 0.1 or len(records) < 3:
            number += chance.randint(0, 1)
            return Change("insert", (number,), self.new_record()), Change("delete", (number,))
        if roll < 0.2:
            return Change("delete", (number,)), Change("insert", (number,), records[number])
        name = "spare" if roll < 0.25 else chance.choice(list(self._spreads))
        return self._change_of((number,), records[number], name, self.fields[name] + "?", TEXTS)

    def _change_of(self, path, parent, step, type, texts):
        chance, path, may_go, type = self._chance, (*path, step), type.endswith("?"), type.rstrip("?")
        new = random_value(chance, type, texts)
        new = 7 if new is None and step not in parent else new
        if isinstance(parent, dict) and step not in parent:
            return Change("insert", path, new), Change("delete", path)
        old, roll = parent[step], chance.random()
        if may_go and roll < 0.1:
            return Change("delete", path), Change("insert", path, old)
        if roll < 0.3 or type == "Traits" or not isinstance(old, list | dict) or not old:
            return Change("set", path, new), Change("set", path, old)
        if fields := fields_of(type, old):
            name = chance.choice([name for name, of in fields.items() if of])
            return self._change_of(path, old, name, fields[name], WORDS)
        is_list = isinstance(old, list)
        inner = chance.randrange(len(old)) if is_list else chance.choice(list(old))
        free = (
            chance.randint(0, len(old))
            if is_list
            else next((each for each in COINS if each not in old), None)
        )
        if roll < 0.5 and free is not None:
            item = random_value(chance, item_type(type))
            return Change("insert", (*path, free), item), Change("delete", (*path, free))
        if roll < 0.7 and len(old) > 1 and (is_list or inner == list(old)[-1]):
            return Change("delete", (*path, inner)), Change("insert", (*path, inner), old[inner])
        if roll < 0.8 and not is_list and free:
            return Change("rename", (*path, inner), free), Change("rename", (*path, free), inner)
        return self._change_of(path, old, inner, item_type(type), WORDS)

    def _lines(self, record):
        """Each with the name and the cell of each column."""
        habits, columns, lists = self._habits, [(("id",), record["id"])], []
        for name, spread in self._spreads.items():
            type, value = self.fields[name], record.get(name)
            if spread == "down":
                items = [*(value or ()), None, None, None][:3]
                lists.append([habits.columns((name,), item_type(type), "named", each) for each in items])
            else:
                columns += habits.columns((name,), type, spread, value)
        for n in range(3):
            own = [(path, "" if n else cell) for path, cell in columns]
            line = own + [each for some in lists for each in some[n]]
            if any(cell != "" for _, cell in line):
                yield line

    def _table(self, records, header, extras):
        rows = [[cell for _, cell in line] for record in records for line in self._lines(record)]
        if "notes" in extras:
            rows = [[*row, ""] for row in rows]
            header = [[*header[0], "note"], *([*row, ""] for row in header[1:])]
        if "type_row" in extras:
            rows.insert(0, ["int", *["string"] * (len(header[0]) - 1)])
        if "comment" in extras:
            rows.insert("type_row" in extras, ["## A remark", *[""] * (len(header[0]) - 1)])
        if "total" in extras:
            rows.append(["Total", *[""] * (len(header[0]) - 1)])
        table = [*([["A title"], []] if "title" in extras else []), *header, *rows]
        return [list(each) for each in zip_longest(*table, fillvalue="")] if "turned" in extras else table

    def _saved(self):
        chance, habits, options = self._chance, self._habits, self.options
        kinds = ("title", "two_lines", "type_row", "comment", "total", "notes", "turned", "tabs")
        extras = {each for each in kinds if chance.random() < 0.25}
        paths, mark = [path for path, _ in next(self._lines(self.records[0]))], chance.choice(".:")
        header = [[mark.join(path) for path in paths]]
        if "two_lines" in extras:
            header = [[path[0] for path in paths], [mark.join(path[1:]) for path in paths]]
        top = 3 if "title" in extras else 1
        options |= {"header": list(range(top, top + len(header))), "decimal": habits.mark}
        options |= {"type_row": top + len(header)} if "type_row" in extras else {}
        options |= {"comment": "##"} if "comment" in extras else {}
        options |= {"skip_rows": [{"id": "Total"}]} if "total" in extras else {}
        options |= {"ignore_columns": ["note"]} if "notes" in extras else {}
        options |= {"transpose": True} if "turned" in extras else {}
        options |= {"date_format": habits.date_format} if habits.date_format.startswith("%d") else {}
        if lists := [name for name, spread in self._spreads.items() if spread == "down"]:
            options["multi_row"] = lists
        if self.loader == "xlsx" and "tabs" in extras:
            options["sheet"] = "*"
            first, second = (
                self._table(some, header, extras) for some in (self.records[:2], self.records[2:])
            )
            return workbook(first, Second=second)
        if self.loader == "xlsx":
            return workbook(self._table(self.records, header, extras))
        text = io.StringIO()
        options["delimiter"] = "\t" if self.loader == "tsv" else chance.choice(",;")
        writer = csv.writer(
            text, delimiter=options["delimiter"], lineterminator=chance.choice(["\n", "\r\n"])
        )
        writer.writerows(self._table(self.records, header, extras))
        return text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig"]))
