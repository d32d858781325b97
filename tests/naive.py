"""The model test's oracle: builds its configs in the plainest way, with nothing of fsmr's.

Each job gets freshly run modules and takes every input in order. Any mistake in the project raises.
"""

import builtins
import math
import os
import pickle
import random
from fnmatch import fnmatchcase
from functools import cache, cached_property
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


def copied(value):
    return pickle.loads(pickle.dumps(value))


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
        return copied(self.tables[table].get(key, default))

    def warn(self, *_, **__):
        pass

    def exists(self, name):
        return self.beside(name) in self.files

    def read(self, name):
        return self.files[self.beside(name)].decode()

    def beside(self, name):
        return self.source, (*self.path.split("/")[:-1], name)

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
        (source, path): (root / source).joinpath(*path).read_bytes()
        for source in config["source"]
        for path in sorted(paths_below(root / source))
    }
    schemas = {name: parsed((root / f"{name}.yaml").read_text()) for name in ("file", "row")}
    for (_, path), content in files.items():
        if fnmatchcase(path[-1], "?.yaml"):
            check(parsed(content), schemas["file"])
    for name, job in config["jobs"].items():  # each comes after those that it needs
        tables[name] = run_job(root, job, files, tables)
    for unit in tables["units"].values():
        check(unit, schemas["row"])
        require(unit.get("zone", "north") in tables["zones"])
    return tables


def paths_below(folder):
    for entry in os.scandir(folder):
        yield from ((entry.name, *path) for path in (paths_below(entry) if entry.is_dir() else [()]))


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
        inputs = (Input(tables, key=key, value=copied(row)) for key, row in tables[job["from"]].items())
    else:
        inputs = file_inputs(job, files, tables)
    for each in inputs:
        own = {}
        for key, value in mapper(each, **job.get("params", {})):
            require(isinstance(key, int | str))
            own.setdefault(key, []).append(copied(value))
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


def file_inputs(job, files, tables):
    for (source, path), content in files.items():
        if not fnmatchcase(path[-1], job["files"].removeprefix("**/")) or path[0] == job.get("exclude"):
            continue
        above = [(source, (*path[:depth], "_dir.yaml")) for depth in range(len(path))]
        parents = [parsed(files[each]) for each in above if each in files]
        common = {"path": "/".join(path), "source": source, "files": files, "parents": parents}
        if "split" in job:
            for first_line, lines in pieces(content, job["split"]):
                yield Input(tables, data=lines, first_line=first_line, **common)
        else:
            yield Input(tables, data=copied(parsed(content)), **common)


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
