"""Reads a config's exports."""

import os
from collections.abc import Mapping

from fsmr.config.export_model import EXPORT_FORMATS, Export
from fsmr.config.jobs import read_function, read_tables
from fsmr.config.model import Job, Source
from fsmr.config.section import Section, choice_hint
from fsmr.paths import is_inside
from fsmr.wording import show

EXPORT_KEYS = ("format", "use", "path", "tables", "keep", "drop")


def read_exports(
    section: Section, jobs: Mapping[str, Job], sources: list[Source], output: str
) -> dict[str, Export]:
    exports = {name: _read_export(name, section.section(name), jobs) for name in section.names()}
    paths = {name: os.path.realpath(export.path) for name, export in exports.items() if export.path}
    # An export may lie inside a source, since the walk leaves it out, but it may not contain one.
    held = {"the config's folder": section.folder} | {
        f"the source {show(each.name)}": each.root for each in sources
    }
    for name, path in paths.items():
        apart = {f"the export {show(other)}": paths[other] for other in paths if other != name}
        apart["the output folder"] = os.path.realpath(output)
        clashes = [
            f"holds {what}" for what, other in held.items() if is_inside(os.path.realpath(other), path)
        ]
        clashes += [
            f"overlaps {what}"
            for what, other in apart.items()
            if is_inside(other, path) or is_inside(path, other)
        ]
        if clashes:
            hint = f"Give it a path of its own, such as dist/{name}."
            section.wrong((name, "path"), f"export {show(name)}: its path {clashes[0]}", hint)
    return exports


def _read_export(name: str, export: Section, jobs: Mapping[str, Job]) -> Export:
    if export.allow(EXPORT_KEYS):
        if export.has("format") == export.has("use"):
            export.wrong((), f'the export {show(name)} needs either "format" or "use"')
        if not export.has("path"):
            export.wrong((), f'the export {show(name)} needs "path"')
    # An empty `tables` must not mean all of them: that would leak.
    if "tables" in export.data and not export.data["tables"]:
        export.wrong(("tables",), '"tables" is empty', "Leave it out to export every table.")
    tables = read_tables(export, "tables", jobs) if "tables" in export.data else list(jobs)
    if "tables" not in export.data and (hiding := [key for key in ("keep", "drop") if export.data.get(key)]):
        message = f'the export {show(name)} has "{hiding[0]}", so it must list its "tables"'
        export.wrong((hiding[0],), message, "Otherwise each new table would ship whole.")
    return Export(
        name,
        path=export.path("path") or "",
        format=export.choice("format", EXPORT_FORMATS),
        use=read_function(export, "use"),
        tables=tables,
        keep=_read_paths(export, "keep", tables),
        drop=_read_paths(export, "drop", tables),
    )


def _read_paths(export: Section, option: str, tables: list[str]) -> dict[str, list[str]]:
    if option == "keep" and option in export.data and not export.data[option]:  # it would keep everything
        export.wrong((option,), '"keep" is empty', "Write it as keep: {TABLE: [FIELD, ...]}.")
    section = export.section(option)
    for table in section.names():
        if table not in tables:
            section.wrong((table,), f"the export has no table {show(table)}", choice_hint(table, tables))
        elif not section.data[table]:
            section.wrong((table,), f"no field to {option} from {show(table)} is named")
    return {table: section.texts(table) for table in section.data}
