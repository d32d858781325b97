"""The model test's oracle: builds its configs in the plainest way, with nothing of fsmr's.

Each job gets freshly run modules and takes every input in order. Any mistake in the project raises.
"""

import builtins
import copy
import math
import random
from fnmatch import fnmatch
from functools import cache, cached_property
from pathlib import PurePosixPath
from types import ModuleType, SimpleNamespace

import yaml

SKIP = object()
REDUCERS = {
    "list": list,
    "set": lambda values: sorted(set(values)),
    "sum": math.fsum,
    "max": max,
    "count": len,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "merge": lambda values: {name: each for value in values for name, each in value.items()},
}
compiled = cache(lambda text: compile(text, "plugin", "exec"))
parsed = cache(lambda text: yaml.load(text, yaml.CSafeLoader))


class Mistake(Exception):
    pass


def require(condition):
    if not condition:
        raise Mistake


class Input:
    def __init__(self, tables, **attributes):
        self.tables = tables
        vars(self).update(attributes)

    def lookup(self, table, key, default):
        return copy.deepcopy(self.tables[table].get(key, default))

    def warn(self, *_, **__):
        pass

    def exists(self, name):
        return (self.folder / name).exists()

    def read(self, name):
        return (self.folder / name).read_text()

    @cached_property
    def inherited(self):
        return {
            name: value
            for parent in self.parents
            for name, value in ({} if parent is None else parent).items()
        }


def naive_build(root):
    config, tables = parsed((root / "config.yaml").read_text()), {}
    files = {
        (source, PurePosixPath(path.relative_to(root / source).as_posix())): path.read_bytes()
        for source in config["source"]
        for path in sorted((root / source).rglob("*.*"), key=lambda path: path.parts)
        if path.is_file()
    }
    for (_, path), content in files.items():
        if fnmatch(path.name, "?.yaml"):
            check(parsed(content), parsed((root / "file.yaml").read_text()))
    for name, job in config["jobs"].items():  # each comes after those that it needs
        tables[name] = run_job(root, job, files, tables)
    for unit in tables["units"].values():
        check(unit, parsed((root / "row.yaml").read_text()))
        require(unit.get("zone", "north") in tables["zones"])
    return tables


def check(record, schema):
    require(all(name in record for name in schema.get("required", ())))
    require(
        all(record.get(name, 0) <= rule["maximum"] for name, rule in schema.get("properties", {}).items())
    )


def run_job(root, job, files, tables):
    game, values = fresh_module(root, "game"), {}
    plugin = {
        step: getattr(game, job[step][5:])
        for step in ("map", "combine", "reduce")
        if ":" in job.get(step, "")
    }
    mapper = plugin.get("map") or {"records": records, "entries": entries, "index": index}[job["map"]]
    if "from" in job:
        inputs = (
            Input(tables, key=key, value=copy.deepcopy(row)) for key, row in tables[job["from"]].items()
        )
    else:
        inputs = file_inputs(root, job, files, tables)
    for each in inputs:
        own = {}
        for key, value in mapper(each, **job.get("params", {})):
            require(isinstance(key, int | str))
            own.setdefault(key, []).append(copy.deepcopy(value))
        for key, some in own.items():
            values.setdefault(key, []).extend([plugin["combine"](key, some)] if "combine" in job else some)
    rows = {}
    for key, some in sorted(values.items()):
        if "reduce" in plugin:
            rows[key] = plugin["reduce"](key, iter(some))
        elif job.get("reduce", "unique") == "unique":
            [rows[key]] = some
        else:
            rows[key] = REDUCERS[job["reduce"]](some)
    return {key: row for key, row in rows.items() if row is not SKIP}


def file_inputs(root, job, files, tables):
    for (source, path), content in files.items():
        if not fnmatch(path.name, job["files"].removeprefix("**/")) or path.parts[0] == job.get("exclude"):
            continue
        above = [(source, folder / "_dir.yaml") for folder in reversed(path.parents)]
        parents = [parsed(files[each]) for each in above if each in files]
        common = {"path": str(path), "folder": root / source / path.parent, "parents": parents}
        if "split" in job:
            for first_line, lines in pieces(content, job["split"]):
                yield Input(tables, data=lines, first_line=first_line, **common)
        else:
            yield Input(tables, data=copy.deepcopy(parsed(content)), **common)


def pieces(content, size):
    first_line, lines = 1, []
    for line in content.decode().splitlines(keepends=True):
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


def records(file, key, inherit):
    record = (file.inherited if inherit else {}) | file.data
    yield record[key], record


def entries(file):
    return file.data.items()


def index(row, field):
    if field in row.value:
        yield row.value[field], row.key
