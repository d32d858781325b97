"""The model test's oracle: builds a project in the plainest way, by the manual, with nothing of fsmr's.

It knows only what the projects in `histories` use. It goes on after a mistake wherever fsmr may, and says
of each which files may be blamed for it.
"""

import builtins
import csv
import io
import json
import math
import os
import pickle
import random
from contextlib import contextmanager
from copy import copy
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache, reduce
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import openpyxl
import yaml
from naive_formulas import BAD, PENDING, Formulas

SKIP = object()


class Mistake(Exception):
    def __init__(self, kind, *files):
        super().__init__(kind, *sorted(set(files)))
        self.kind, self.files = kind, set(files)


def require(condition, kind, *files):
    if not condition:
        raise Mistake(kind, *files)


def copied(value):
    return pickle.loads(pickle.dumps(value))


# Files. Whatever the format, the markers come out as JSON writes them.

UNSET = {"!unset": True}
LIST_EDITS = ("!remove", "!append")


class Loader(yaml.CSafeLoader):
    pass


Loader.add_constructor("!unset", lambda *_: UNSET)
Loader.add_constructor("!replace", lambda loader, node: {"!replace": loader.construct_mapping(node, True)})
for tag in LIST_EDITS:
    Loader.add_constructor(tag, lambda loader, node: {node.tag: loader.construct_sequence(node, True)})


@lru_cache(200)
def parsed(name, content):
    """A sheet is a list of its rows' filled cells, by column. Do not change the result."""
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(io.BytesIO(content), read_only=True).active.values
    elif name.endswith(".csv"):
        header, *rows = csv.reader(content.decode().splitlines())
    else:
        return json.loads(content) if name.endswith(".json") else yaml.load(content, Loader)
    return [
        {column: cell for column, cell in zip(header, row, strict=False) if cell not in ("", None)}
        for row in rows
    ]


def nested(cells):
    record = {}
    for column, cell in cells.items():
        *outer, name = column.split(".")
        holder = reduce(lambda holder, step: holder.setdefault(step, {}), outer, record)
        holder[name] = UNSET if cell == "!unset" else cell
    return record


def paths_below(folder):
    for entry in os.scandir(folder):
        yield from ((entry.name, *path) for path in (paths_below(entry) if entry.is_dir() else [()]))


def matches(path, pattern):
    """A pattern is `NAME` or `FOLDER/**/NAME`, and the folder may be left out."""
    folder, is_deep, name = pattern.rpartition("**/")
    is_placed = "/".join(path).startswith(folder) if is_deep else len(path) == 1
    return is_placed and fnmatchcase(path[-1], name) and path[-1] != "_dir.yaml"


# Merging. Until its row is complete, a record is a tree of dicts whose leaves know who wrote them.


class Leaf(NamedTuple):
    value: Any  # or UNSET, or BAD for one that does not fit its type
    file: str
    is_default: bool = False  # it is from a directory file


class Replacing(dict):
    """A mapping that hides the one beneath it."""


class Edited(NamedTuple):
    """A list that is still to be edited. Without a bottom, that is whatever it comes to lie on."""

    bottom: Leaf | None
    edits: list  # each a tag and its items
    is_default: bool = False


def is_default(node):
    return bool(node) and all(map(is_default, node.values())) if isinstance(node, dict) else node.is_default


def merged(under, over, is_mod=False):
    if isinstance(over, Edited):
        under = merged(under, over.bottom, is_mod) if over.bottom else under
        bottom, edits, _ = under if isinstance(under, Edited) else Edited(under, [])
        return Edited(bottom, edits + over.edits, over.is_default)
    if isinstance(under, dict) and type(over) is dict:
        both = {name: merged(under[name], node, is_mod) for name, node in over.items() if name in under}
        return type(under)(under | over | both)
    if is_default(over) and (is_mod or not is_default(under)):
        return under
    return Replacing(over) if isinstance(over, dict) else over


def plain(node):
    if isinstance(node, Leaf):
        return node.value
    if isinstance(node, dict):
        return {name: value for name, each in node.items() if (value := plain(each)) is not UNSET}
    return node


def lineage(key, records, field, chain=()):
    """The keys of a record's ancestors and then its own, each once and after its own parents."""
    link, keys = records[key].get(field, Leaf(UNSET, "")), []
    parents = [] if link.value is UNSET else link.value if isinstance(link.value, list) else [link.value]
    for parent in parents:
        require(parent in records, "parent", link.file)
        if parent in chain:
            cycle = [*chain[chain.index(parent) :], key]
            raise Mistake("cycle", *(records[each][field].file for each in cycle))
        keys += lineage(parent, records, field, (*chain, key))
    return list(dict.fromkeys([*keys, key]))


# Types. A job without one has the type "any".

SCALARS = {"int32": int, "int64": int, "float": float, "float32": float, "str": str}
KEY_OF_A_REFERENCE = "str"


def inside(type_, outer):
    """The `T` of `outer<T>`, or None."""
    return type_[len(outer) + 1 : -1] if type_.startswith(f"{outer}<") else None


class Types:
    def __init__(self, declared, mistakes, warnings):
        self.mistakes, self.warnings = mistakes, warnings
        self.enums = {name: each["enum"] for name, each in declared.items() if "enum" in each}
        self.structs, self.checks = {}, {}
        for name, each in declared.items():  # a base comes before its heirs
            if "fields" in each:
                base = self.structs.get(each.get("extends"), {})
                own = {field: base.get(field, {}) | options for field, options in each["fields"].items()}
                self.structs[name] = base | own
                self.checks[name] = self.checks.get(each.get("extends"), []) + each.get("checks", [])

    def read(self, type_, data, file, is_default=False, undeclared=()):
        """The tree of what one file wrote."""
        type_ = type_.removesuffix("?")
        if data == UNSET:
            return Leaf(UNSET, file, is_default)
        if isinstance(data, dict) and "!replace" in data:
            return Replacing(self.read(type_, data["!replace"], file))
        if fields := self.structs.get(type_):
            fields = {name: field for name, field in fields.items() if "compute" not in field}
            data = dict(zip(fields, data.split(":"), strict=False)) if isinstance(data, str) else data
            types = {name: field["type"] for name, field in fields.items()} | dict.fromkeys(undeclared, "any")
            if data.keys() - types.keys():
                self.mistakes.append(Mistake("unknown field", file))
            return {
                name: self.read(types[name], data[name], file, is_default) for name in data if name in types
            }
        if type_ == "any" and isinstance(data, dict):
            return {name: self.read(type_, each, file, is_default) for name, each in data.items()}
        if item := inside(type_, "list"):
            if isinstance(data, str) and data.startswith(LIST_EDITS):
                data = dict([data.split(" ")])
            if isinstance(data, dict):
                edits = [(tag, self.read(type_, data[tag], file).value) for tag in LIST_EDITS if tag in data]
                return Edited(None, edits, is_default)
            items = data.split(";") if isinstance(data, str) else data
            return Leaf([self.read(item, each, file) for each in items], file, is_default)
        try:
            return Leaf(
                data if data is None or type_ == "any" else self.scalar(type_, data), file, is_default
            )
        except ValueError:
            self.mistakes.append(Mistake("value", file))
            return Leaf(BAD, file, is_default)

    def scalar(self, type_, data):
        if type_ in self.enums:
            return self.enums[type_][self.enums[type_].index(data)]
        return SCALARS[KEY_OF_A_REFERENCE if inside(type_, "ref") else type_](str(data))

    def complete(self, field, node, row):
        """The value of a field that has this node, which is None if nobody wrote one."""
        type_ = field["type"].removesuffix("?")
        if "compute" in field:
            return PENDING
        if item := inside(type_, "list"):
            return [self.complete({"type": item}, each, row) for each in self.items(field, node)]
        if node is None or (isinstance(node, Leaf) and node.value is UNSET):
            if "default" in field:
                return self.complete(field, self.read(type_, field["default"], "types.yaml"), row)
            if type_ == field["type"]:
                self.mistakes.append(Mistake("missing field", *row.files))
            return None
        if fields := self.structs.get(type_):
            return {name: self.complete(each, node.get(name), row) for name, each in fields.items()}
        if (table := inside(type_, "ref")) and node.value is not None:
            row.references.append((table, node.value, node.file))
        value = plain(node)
        if type(value) in (int, float) and not field.get("min", value) <= value <= field.get("max", value):
            self.mistakes.append(Mistake("limit", node.file))
        return value

    def items(self, field, node):
        if node is None or (isinstance(node, Leaf) and node.value is UNSET):
            return self.read(field["type"], field.get("default", []), "types.yaml").value
        if isinstance(node, Leaf):
            return self.items(field, node.value) if isinstance(node.value, Edited) else node.value
        aside = copy(self)
        aside.mistakes = []  # an item that is taken out need not be sound

        def finished(item):
            return aside.complete({"type": inside(field["type"], "list")}, item, Row())

        items = self.items(field, node.bottom)
        for tag, named in node.edits:
            if tag == "!append":
                items = items + named
                continue
            for item in named:
                if finished(item) not in map(finished, items):
                    self.warnings.add((item if isinstance(item, Leaf) else item["item"]).file)
            items = [item for item in items if finished(item) not in map(finished, named)]
        return items


# Jobs

REDUCERS = {
    "unique": lambda values: values[0],
    "list": lambda values: list(map(plain, values)),
    "set": lambda values: sorted(set(values)),
    "sum": math.fsum,
    "max": max,
    "count": len,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "merge": lambda values: reduce(merged, values),
    "patch": lambda values: reduce(lambda under, over: merged(under, over, is_mod=True), values),
}
UNREAD = {"syntax", "schema", "plugin", "key", "no section"}  # mistakes that cost a job an input
CODE = ("config.yaml", "game.py", "helper.py")
compiled = cache(lambda text: compile(text, "plugin", "exec"))


class Row:
    def __init__(self):
        self.values, self.value = [], None  # from the mapper, and from the reducer
        self.inputs = []  # where each of those values was written
        self.files = set()  # those, with their directory files and the ancestors' files
        self.references, self.ancestors = [], []


class Input:
    """What a mapper is given. `name` is its file, and `files` are all that went into it."""

    def __init__(self, build, **attributes):
        self.build = build
        vars(self).update(attributes)

    def lookup(self, table, key, default):
        row = self.build.rows[table].get(key)
        return copied(row.value) if row else default

    def warn(self, *_, **__):
        pass

    def exists(self, name):
        return (self.build.root / self.name).with_name(name).exists()

    def read(self, name):
        return (self.build.root / self.name).with_name(name).read_text()

    def to_merge(self):
        """A directory file need only be a mapping if something inherits from it."""
        for name, data in self.parents.items():
            require(isinstance(data, dict), "syntax", name)
        return self.parents

    @cached_property
    def inherited(self):
        return {name: value for parent in self.to_merge().values() for name, value in parent.items()}


class Build:
    """Has `mistakes`, or else `tables`. Each job gets freshly run modules and takes every input in order."""

    def __init__(self, root):
        self.root, self.mistakes, self.rows = root, [], {}
        self.config = self.load("config.yaml")
        self.warnings = set()  # the messages of rules, and the files with a `!remove` that takes nothing
        declared = self.load(self.config["types"]) if "types" in self.config else {}
        self.types = Types(declared, self.mistakes, self.warnings)
        self.paths = [
            (tree, path) for tree in self.config["source"] for path in sorted(paths_below(root / tree))
        ]
        self.failed, self.partial = set(), set()  # tables with a mistake; those of them that may lack rows
        for name, job in self.config["jobs"].items():  # each comes after those that it needs
            if self.failed.isdisjoint([job.get("from"), job.get("uses")]):
                self.make(name, job)
            else:
                self.failed.add(name)
        if declared:
            Formulas(self, Mistake)
        for name, rows in self.rows.items():
            self.check(self.config["jobs"][name], rows)
        self.tables = {
            name: {key: row.value for key, row in rows.items()} for name, rows in self.rows.items()
        }

    @contextmanager
    def noting(self):
        try:
            yield
        except Mistake as mistake:
            self.mistakes.append(mistake)

    def load(self, name):
        with blaming("syntax", name):
            return parsed(name, (self.root / name).read_bytes())

    def make(self, name, job):
        start = len(self.mistakes)
        with self.noting():
            self.rows[name] = self.run(job)
        found = self.mistakes[start:]
        kinds = {mistake.kind for mistake in found}
        if kinds:
            self.failed.add(name)
        if kinds & {*UNREAD, "parent", "cycle"}:
            self.partial.add(name)
        if kinds & UNREAD:  # what is missing may be in the input that could not be read
            self.mistakes[start:] = [each for each in found if each.kind not in ("parent", "missing field")]

    def run(self, job):
        plugins = {}
        if names := {
            step: job[step][5:] for step in ("map", "combine", "reduce") if ":" in job.get(step, "")
        }:
            with blaming("code", *CODE):
                game = fresh_module(self.root, "game")
            plugins = {step: getattr(game, name) for step, name in names.items()}
        rows, reducer = self.map(job, plugins), job.get("reduce", "unique")
        for key, row in rows.items():
            rivals = [name.split("/")[0] if reducer == "patch" else "" for name in row.inputs]
            if reducer in ("unique", "patch") and len(set(rivals)) < len(rivals):
                self.mistakes.append(Mistake("duplicate", *row.inputs))
            if "reduce" in plugins:
                row.value = plugins["reduce"](key, iter(row.values))
            else:
                row.value = REDUCERS[reducer](row.values)
        rows = {
            key: row for key, row in rows.items() if row.value is not SKIP and plain(row.value) is not UNSET
        }
        if "extends" in job:
            rows = self.inherit(rows, job["extends"], job["abstract"])
        if job["map"] in ("records", "entries"):
            for row in rows.values():
                row.value = self.types.complete({"type": job.get("type", "any")}, row.value, row)
        return rows

    def map(self, job, plugins):
        mapper, rows = plugins.get("map") or getattr(self, job["map"]), {}
        for each in self.row_inputs(job) if "from" in job else self.file_inputs(job):
            own = {}
            with self.noting(), blaming("plugin", *each.files):
                for key, value in mapper(each, **job.get("params", {})):
                    require(isinstance(key, int | str), "key", each.name)
                    own.setdefault(key, []).append(copied(value) if "map" in plugins else value)
            for key, values in own.items():
                row = rows.setdefault(key, Row())
                row.values += [plugins["combine"](key, values)] if "combine" in job else values
                row.inputs += [each.name] * len(values)
                row.files |= each.files
        return dict(sorted(rows.items()))

    def row_inputs(self, job):
        for key, row in self.rows[job["from"]].items():
            yield Input(self, key=key, value=copied(row.value), name=row.inputs[-1], files=row.files)

    def file_inputs(self, job):
        found = [(tree, path) for tree, path in self.paths if matches(path, job["files"])]
        require(found or "*" in job["files"], "no file", "config.yaml")
        if at := job.get("params", {}).get("at"):
            has_section = any(at in self.load("/".join((tree, *path))) for tree, path in found)
            require(has_section, "no section", "config.yaml")
        for tree, path in found:
            if path[0] != job.get("exclude"):
                with self.noting():
                    yield from self.inputs_of(job, tree, path)

    def inputs_of(self, job, tree, path):
        name, parents = "/".join((tree, *path)), {}
        for depth in range(len(path)):
            if (tree, above := (*path[:depth], "_dir.yaml")) in self.paths:
                with self.noting():
                    data = self.load(parent := "/".join((tree, *above)))
                    parents[parent] = data or {}
        common = {
            "job": job,
            "name": name,
            "path": "/".join(path),
            "parents": parents,
            "files": {name, *parents},
        }
        if "split" in job:
            with blaming("syntax", name):
                text = (self.root / name).read_bytes().decode()
            for first_line, lines in pieces(text, job["split"]):
                yield Input(self, data=lines, first_line=first_line, **common)
            return
        data = self.load(name)
        for pattern, schema in self.config.get("schemas", {}).items():
            require(not matches(path, pattern) or fits(data, self.load(schema)), "schema", name)
        is_sheet = name.endswith((".csv", ".xlsx"))
        yield Input(self, data=list(map(nested, data)) if is_sheet else copied(data), **common)

    def records(self, file, key=None, inherit=False, at=None, optional=False):
        data = file.data.get(at, []) if optional else file.data
        records = data if isinstance(data, list) else [data]
        for number, record in enumerate(self.trees(file, records, inherit), 1):
            yield 0 if key is None else number if key == "@row" else record[key].value, record

    def entries(self, file, inherit=False):
        return zip(file.data, self.trees(file, file.data.values(), inherit), strict=True)

    def trees(self, file, records, inherit):
        type_, links = file.job.get("type", "any"), (file.job.get("extends"), file.job.get("abstract"))
        parents = file.to_merge() if inherit else {}
        defaults = reduce(merged, (self.types.read(type_, parents[name], name, True) for name in parents), {})
        # What the directory files have made of a list is one default, which edits no other.
        defaults = {name: Leaf(it, "", True) if type(it) is Edited else it for name, it in defaults.items()}
        for record in records:
            tree = self.types.read(type_, record, file.name, undeclared=links)
            yield merged(defaults, tree) if type(tree) is dict else tree

    def index(self, row, field):
        value = row.value.get(field, [])
        return ((item, row.key) for item in (value if isinstance(value, list) else [value]))

    def inherit(self, rows, extends, abstract):
        records, heirs = {key: row.value for key, row in rows.items()}, {}
        for key, row in rows.items():
            with self.noting():
                line = lineage(key, records, extends)
                if plain(records[key].get(abstract)) not in (True, "true"):
                    heirs[key] = row
                    row.value = reduce(merged, (dict(records[each]) for each in line))
                    row.ancestors = line[:-1]
                    row.files = row.files.union(*(rows[each].files for each in line))
        return heirs

    def check(self, job, rows):
        schema = self.load(job["schema"]) if "schema" in job else {}
        errors = {field: table for field, table in job.get("refs", {}).items() if isinstance(table, str)}
        for row in rows.values():
            if not fits(row.value, schema):
                self.mistakes.append(Mistake("schema", *row.files))
            loose = [
                (table, row.value[field], *row.files) for field, table in errors.items() if field in row.value
            ]
            for table, key, *files in row.references + loose:
                if table not in self.partial and key not in self.rows.get(table, [key]):
                    self.mistakes.append(Mistake("reference", *files))


@contextmanager
def blaming(kind, *files):
    try:
        yield
    except Mistake:
        raise
    except Exception as error:
        raise Mistake(kind, *files) from error


def fits(record, schema):
    return all(name in record for name in schema.get("required", ())) and all(
        record.get(name, 0) <= rule["maximum"] for name, rule in schema.get("properties", {}).items()
    )


def pieces(text, size):
    first_line, lines = 1, []
    for line in text.splitlines(keepends=True):
        lines.append(line)
        if len("".join(lines)) >= size:
            yield first_line, lines
            first_line, lines = first_line + len(lines), []
    yield first_line, lines


def fresh_module(root, name):
    def importer(wanted, *arguments):
        if wanted == "helper":
            return fresh_module(root, wanted)
        stand_ins = {"fsmr": SimpleNamespace(SKIP=SKIP), "random": random.Random(0)}
        return stand_ins.get(wanted) or __import__(wanted, *arguments)

    module = ModuleType(name)
    module.__builtins__ = vars(builtins) | {"__import__": importer, "open": lambda path: open(root / path)}  # noqa: SIM115
    exec(compiled((root / f"{name}.py").read_text()), vars(module))
    return module


# Exports


class Export:
    """One export of a good build. Has `mistakes`, or else `tables`."""

    def __init__(self, build, name):
        self.build, self.options = build, build.config["exports"][name]
        self.mistakes, self.tables = [], {}
        self.omitted = {
            (table, key)
            for table, rule in self.options.get("omit_rows", {}).items()
            for key, value in build.tables[table].items()
            if any(value[field] in values for field, values in rule.items())
        }
        for table, job in build.config["jobs"].items():
            if table in self.options.get("tables", [table]) and self.is_in_group(job):
                self.tables[table] = dict(self.rows(table, job))

    def is_in_group(self, job_or_field):
        group = self.options["group"]
        return group == "*" or group in job_or_field.get("groups", [group])

    def rows(self, table, job):
        kept = [path.split(".") for path in self.options.get("keep", {}).get(table, [])] or [[]]
        for key, row in self.build.rows[table].items():
            if job["map"] == "index":
                if keys := [each for each in row.value if (job["from"], each) not in self.omitted]:
                    yield key, keys
            elif (table, key) not in self.omitted:
                for ancestor in row.ancestors:
                    self.refuse_if_omitted("omitted parent", row, table, ancestor)
                yield key, self.shipped(job["type"], row.value, kept, row)

    def shipped(self, type_, value, kept, row):
        """`kept` has what is left of each path that leads here. An empty one keeps all beneath."""

        def below(step):
            return [path[1:] for path in kept if path[:1] in ([], [step])]

        type_ = type_.removesuffix("?")
        if value is None:
            return None
        if fields := self.build.types.structs.get(type_):
            return {
                name: self.shipped(field["type"], value[name], below(name), row)
                for name, field in fields.items()
                if below(name) and self.is_in_group(field)
            }
        if item := inside(type_, "list"):
            return [self.shipped(item, each, below("*"), row) for each in value]
        if table := inside(type_, "ref"):
            self.refuse_if_omitted("omitted reference", row, table, value)
        return str(value) if type_ == "int64" and self.options["format"] == "json" else value

    def refuse_if_omitted(self, kind, row, table, key):
        if (table, key) in self.omitted:
            self.mistakes.append(Mistake(kind, "config.yaml", *row.files, *self.build.rows[table][key].files))
