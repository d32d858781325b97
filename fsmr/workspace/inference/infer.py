"""Drafts the types of a project's untyped jobs from their built rows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import yaml

from fsmr.config.model import Config, Job
from fsmr.core.fields import FieldPath
from fsmr.core.keys import Key, elements_of
from fsmr.core.unpacking import batches, decode_keys, unpack_rows
from fsmr.plan.mappers import INDEX, RECORDS
from fsmr.sources.origins import path_of
from fsmr.sources.tree import Tree
from fsmr.store.reader import Table
from fsmr.types.model import INT_RANGES, ListOf, RefTo, Scalar, Type
from fsmr.types.system import type_system
from fsmr.workspace.inference.declaring import Declarer, scalar_of
from fsmr.workspace.inference.forms import settle
from fsmr.workspace.inference.observing import Observer, nested, with_points
from fsmr.workspace.inference.shapes import Draft, DraftKind, Writing, join
from fsmr.workspace.inference.targets import Keys, Target

_BATCH_BYTES = 1 << 20


def infer(config: Config, tables: Mapping[str, Table]) -> dict[str, Any]:
    """The config's `types`, and each job's `type` and `key_type`. A job without rows is left out."""
    jobs = [job for job in config.jobs.values() if not job.is_typed and tables[job.name]]
    writings = _writings(config)
    key_types = {job.name: _key_type(tables[job.name], writings[job.name]) for job in jobs}
    keys = _targets(config, tables, key_types)
    observer, declarer = Observer(keys), Declarer(keys)
    rows = {
        job.name: (_observe_rows(job, tables[job.name], observer, writings[job.name]), writings[job.name])
        for job in jobs
    }
    settle(rows, keys)
    drafts: dict[str, dict[str, Any]] = {}
    for job in jobs:
        drafts[job.name] = {"type": _of_index(job) or declarer.table(job.name, *rows[job.name])}
        if (key := key_types[job.name]) and not _implies_key(job, rows[job.name][0]):
            drafts[job.name]["key_type"] = key[0].value if len(key) == 1 else [each.value for each in key]
    return {"types": declarer.finish(config.types.declarations), "jobs": declarer.spelled(drafts)}


def as_yaml(draft: Mapping[str, Any]) -> str:
    """One field on each line, and a list of names on one."""

    class Dumper(yaml.SafeDumper):
        pass

    def text(dumper: Dumper, value: str) -> yaml.Node:
        # PyYAML would leave 1e3 and 0o7 bare, which YAML 1.2 reads as numbers.
        style = "'" if value[:1] in "+-.0123456789" else None
        return dumper.represent_scalar("tag:yaml.org,2002:str", value, style)

    def names(dumper: Dumper, values: list[str]) -> yaml.Node:
        return dumper.represent_sequence("tag:yaml.org,2002:seq", values, flow_style=True)

    Dumper.add_representer(str, text)
    Dumper.add_representer(list, names)
    return yaml.dump(dict(draft), Dumper=Dumper, sort_keys=False, allow_unicode=True, width=110)


def _writings(config: Config) -> dict[str, Writing]:
    tree = Tree(config)
    tree.walk()
    found = dict.fromkeys(config.jobs, Writing.PLAIN)
    for origin, (_, route, _) in tree.files.items():
        for job in (config.jobs[name] for name in route.jobs if name in config.jobs):
            if job.mapper.reads_files and not job.is_typed:
                loader = tree.router.loader(path_of(origin), route, job)
                if loader.format.tabular:
                    has_comma = loader.options.get("decimal") == ","
                    found[job.name] = Writing.COMMA_CELLS if has_comma else Writing.CELLS
                elif loader.format.implicit_lists:
                    found[job.name] = Writing.MARKUP
    while derived := [
        name
        for name, job in config.jobs.items()
        if found[name] is Writing.PLAIN and any(found[each] is not Writing.PLAIN for each in job.needs)
    ]:
        found.update(dict.fromkeys(derived, Writing.DERIVED))
    return found


def _batches(table: Table) -> Iterator[tuple[Iterable[Key], tuple[bytes, ...]]]:
    """Keys, and their packed rows."""
    for batch in batches(table.raw(), 1 + _BATCH_BYTES * len(table) // max(1, table.size)):
        keys, rows = zip(*batch, strict=True)
        yield decode_keys(keys), rows


def _key_type(table: Table, writing: Writing) -> list[Scalar]:
    """A type for each part, or none if keys differ in length or kind."""
    observer, width = Observer(Keys()), len(elements_of(next(iter(table))))
    parts = [Draft(is_key=True) for _ in range(width)]
    for keys, _ in _batches(table):
        if set(map(len, batch := list(map(elements_of, keys)))) != {width}:
            return []
        for part, column in zip(parts, zip(*batch, strict=True), strict=True):
            observer.observe(part, column, writing)
    found = [scalar_of(part, "", writing) for part in parts]
    return [] if Scalar.ANY in found else found


def _targets(config: Config, tables: Mapping[str, Table], drafted: Mapping[str, list[Scalar]]) -> Keys:
    keys, system = Keys(), type_system(config)
    declared = {name: list(system.key_of(RefTo((name,)))) for name in system.tables}
    for name, job in config.jobs.items():
        key = drafted.get(name) or declared.get(name) or []
        # The keys of an index are another table's values, which do not refer to it.
        if len(key) != 1 or job.mapper is INDEX or job.single:
            continue
        found: Iterable[Any] = (each for some, _ in _batches(tables[name]) for each in some)
        if key[0] is Scalar.STR:
            keys.targets[name] = Target(frozenset(found), False, 0)
        elif key[0] in INT_RANGES:  # An untyped sheet's keys are text.
            numbers = frozenset(map(int, found))
            keys.targets[name] = Target(numbers, True, max(1, max(numbers, default=0)))
    return keys


def _observe_rows(job: Job, table: Table, observer: Observer, writing: Writing) -> Draft:
    shape, named = Draft(), _key_paths(job)
    observer.reads_aliases = job.mapper.reads_files
    same_as_key: set[Any] | None = None  # the fields that repeat the key
    for keys, packed in _batches(table):
        rows = unpack_rows(packed)
        records = [nested(row, named) for row in rows] if writing.is_cells else rows
        observer.observe(shape, with_points(records) if writing is Writing.COMMA_CELLS else records, writing)
        for key, row in zip(keys, rows, strict=True) if not named and same_as_key != set() else ():
            names = (row if same_as_key is None else same_as_key) if type(row) is dict else ()
            same_as_key = {name for name in names if row.get(name) == key}
    record = shape.items if shape.items and job.reducer.collects else shape
    for path in named or [name for name in same_as_key or () if type(name) is str]:
        _mark_key(record, FieldPath.parse(path), is_whole=len(named) <= 1)
    if record.mapping and job.mapper is RECORDS:
        record.mapping.is_row = True
    return shape


def _key_paths(job: Job) -> list[str]:
    key = job.params.get("key") if job.mapper is RECORDS else None
    return [key] if isinstance(key, str) else list(key or ())


def _mark_key(shape: Draft, path: FieldPath, is_whole: bool) -> None:
    """Gives the field one shape in all variants, as it must have one type."""
    if shape.mapping and shape.mapping.entries:
        shape.mapping.entries[1].is_key = True
    groups = list(shape.mapping.groups.values()) if shape.mapping else []
    name, *rest = [str(path)] if any(str(path) in each.shapes for each in groups) else path
    joined = Draft(is_key=not rest, is_whole_key=is_whole and not rest)
    for group in groups:
        if name in group.shapes:
            join(joined, group.shapes[name])
            group.shapes[name] = joined
    if rest:
        _mark_key(joined, FieldPath(rest), is_whole)


def _implies_key(job: Job, rows: Draft) -> bool:
    is_record = rows.kinds == {DraftKind.MAPPING} and rows.mapping is not None and not rows.mapping.entries
    return job.mapper is INDEX or (job.mapper is RECORDS and job.reducer.keeps_record and is_record)


def _of_index(job: Job) -> Type | None:
    if job.mapper is not INDEX or len(job.tables) != 1:
        return None
    ref = RefTo((job.tables[0],))
    return ListOf(ref) if job.reducer.collects else ref if job.reducer.keeps_record else None
