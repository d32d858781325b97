"""Reads a config's exports."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from fsmr.config.model import (
    CODE_LANGUAGES,
    EVERY_GROUP,
    EXPORT_FORMATS,
    Export,
    Job,
    Source,
    is_in_group,
)
from fsmr.config.section import Section, choice_hint, read_function, read_tables
from fsmr.core.paths import is_inside
from fsmr.core.wording import show

EXPORT_KEYS = (
    *("format", "use", "path", "tables", "keep", "drop"),
    *("group", "omit_rows", "vouch", "languages", "code", "namespace"),
)


def read_exports(
    section: Section, jobs: Mapping[str, Job], sources: list[Source], output: str
) -> dict[str, Export]:
    exports = {name: _read_export(name, section.section(name), jobs) for name in section.names()}
    # An export may lie inside a source, since the walk leaves it out, but it may not contain one.
    held = {"the config's folder": section.folder} | {
        f"the source {show(each.name)}": each.root for each in sources
    }
    for name, export in exports.items():
        apart = [
            (f"the export {show(each.name)}", path)
            for each in exports.values()
            for path in each.paths
            if each is not export
        ]
        apart.append(("the output folder", output))
        if export.path and (clash := next(_clashes(export.path, held, apart), None)):
            hint = f"Give it a path of its own, such as dist/{name}."
            section.wrong((name, "path"), f"export {show(name)}: its path {clash}", hint)
        for language, folder in export.code.items():
            clash = next(_clashes(folder, held, apart), None)
            # The other way round is fine: a pack may lie beside its reader.
            if export.path and is_inside(os.path.realpath(folder), os.path.realpath(export.path)):
                clash = "lies in the pack's path"
            if clash:
                hint = f"Give it a folder of its own, such as dist/{language}."
                section.wrong(
                    (name, "code", language), f"export {show(name)}: its code's folder {clash}", hint
                )
    if any(job.groups is not None for job in jobs.values()):
        require_groups(section, exports)
    return {name: export._replace(peers=_peers_of(export, exports, jobs)) for name, export in exports.items()}


def _peers_of(export: Export, exports: Mapping[str, Export], jobs: Mapping[str, Job]) -> list[Export]:
    return [
        other._replace(path="", code={})
        for other in (exports.values() if is_strings_alone(export, jobs) else ())
        # An export lacks a group only in a project that has none, where all exports are of one.
        if other is not export and (other.group == export.group or None in (other.group, export.group))
        if other.has_filters or not is_strings_alone(other, jobs)
    ]


def is_strings_alone(export: Export, jobs: Mapping[str, Job]) -> bool:
    """Such as one more language, which serves all tables of its group."""
    return all(jobs[name].languages for name in export.tables if name in jobs)


def require_groups(section: Section, exports: Mapping[str, Export]) -> None:
    """For a project that has groups, where an export without one would ship what they hide."""
    for name in (name for name, export in exports.items() if export.group is None):
        message = f'the export {show(name)} needs a "group", since this project has groups'
        section.wrong((name,), message, 'Name one, or "*" for everything.')


def _clashes(path: str, held: Mapping[str, str], apart: list[tuple[str, str]]) -> Iterator[str]:
    path = os.path.realpath(path)
    yield from (f"holds {what}" for what, other in held.items() if is_inside(os.path.realpath(other), path))
    for what, other in ((what, os.path.realpath(other)) for what, other in apart if other):
        if is_inside(other, path) or is_inside(path, other):
            yield f"overlaps {what}"


def _read_export(name: str, export: Section, jobs: Mapping[str, Job]) -> Export:
    if export.allow(EXPORT_KEYS):
        if export.has("format") == export.has("use"):
            export.wrong((), f'the export {show(name)} needs either "format" or "use"')
        if not export.has("path"):
            export.wrong((), f'the export {show(name)} needs "path"')
    # An empty option must not mean everything: that would leak.
    for key in ("tables", "keep", "languages", "group"):
        if key in export.data and not export.data[key]:
            export.wrong((key,), f'"{key}" is empty', "Leave it out to export everything.")
    group = export.text("group") if export.data.get("group") else None
    tables = _read_tables(name, export, group, jobs)
    fields = [name for name in export.texts("vouch") if name.rpartition(".")[0] in jobs]  # JOB.FIELD
    return Export(
        name,
        path=export.path("path") or "",
        format=export.choice("format", EXPORT_FORMATS),
        use=read_function(export, "use"),
        tables=tables,
        keep=_read_paths(export.section("keep"), tables),
        drop=_read_paths(export.section("drop"), tables),
        group=group,
        omit_rows=_read_omit_rows(export.section("omit_rows"), jobs),
        vouch=read_tables(export, "vouch", [*jobs, *fields]),
        languages=_read_languages(export, [jobs[table] for table in tables if table in jobs]),
        code=_read_code(export),
        namespace=_read_namespace(export),
        peers=[],
    )


def _read_tables(name: str, export: Section, group: str | None, jobs: Mapping[str, Job]) -> list[str]:
    is_listed, is_named = "tables" in export.data, group not in (None, EVERY_GROUP)
    hiding = [key for key in ("keep", "drop", "omit_rows") if export.data.get(key)]
    if hiding and not is_listed and not is_named:
        message = f'the export {show(name)} has "{hiding[0]}", so it must list its "tables"'
        export.wrong((hiding[0],), message, "Otherwise each new table would ship whole.")
    tables = read_tables(export, "tables", jobs) if is_listed else list(jobs)
    if not is_named:
        return tables
    for index, job in ((index, jobs[table]) for index, table in enumerate(tables) if table in jobs):
        at = ("tables", index) if is_listed else ("group",)
        if is_listed and not is_in_group(group, job.groups):
            export.wrong(at, f"the job {show(job.name)} is not in the group {show(group)}")
        elif is_in_group(group, job.groups) and not job.is_typed:
            message = (
                f"the table {show(job.name)} has no type, so nothing says which fields are in {show(group)}"
            )
            export.wrong(at, message, 'Give the job a "type", or "groups" that leave it out.')
    tables = [table for table in tables if is_listed or is_in_group(group, jobs[table].groups)]
    if not tables and not is_listed:
        export.wrong(("group",), f"no table is in the group {show(group)}")
    return tables


def _known_tables(section: Section, tables: Collection[str]) -> Iterator[str]:
    for table in section.names():
        if table not in tables:
            section.wrong((table,), f"the export has no table {show(table)}", choice_hint(table, tables))
        elif not section.data[table]:
            section.wrong((table,), f"{section.at[-1]} names no field of {show(table)}")
        else:
            yield table


def _read_paths(section: Section, tables: list[str]) -> dict[str, list[str]]:
    return {table: section.texts(table) for table in _known_tables(section, tables)}


def _read_omit_rows(section: Section, jobs: Mapping[str, Job]) -> dict[str, dict[str, list[Any]]]:
    omitted: dict[str, dict[str, list[Any]]] = {}
    for table in _known_tables(section, jobs):
        fields = section.section(table)
        if jobs[table].single:
            fields.wrong((), f"the table {show(table)} is single, so it cannot be without its row")
        for field in fields.names():
            values = given if isinstance(given := fields.data[field], list) else [given]
            if given is None or not values or any(isinstance(value, dict | list) for value in values):
                hint = f"Write it as {field}: [test, cut]."
                fields.wrong((field,), f"{field} takes a value or a list of values, not {show(given)}", hint)
            omitted.setdefault(table, {})[field] = values
    return omitted


def _read_languages(export: Section, jobs: list[Job]) -> list[str]:
    known = dict.fromkeys(language for job in jobs for language in job.languages)
    languages = export.distinct("languages")
    for index, language in enumerate(languages):
        if language not in known:
            message = f"no string table of this export has the language {show(language)}"
            export.wrong(("languages", index), message, choice_hint(language, known))
    return languages


def _read_code(export: Section) -> dict[str, str]:
    code = export.section("code")
    code.allow(CODE_LANGUAGES)
    if code.data and export.data.get("format") != "pack":
        export.wrong(("code",), '"code" goes only with the format pack', "The generated code reads packs.")
    for language in code.data:
        if not code.has(language):
            code.wrong((language,), f"{language} needs a folder")
    return {language: path for language in code.data if (path := code.path(language))}


def _read_namespace(export: Section) -> str | None:
    namespace = export.text("namespace")
    if namespace and not export.has("code"):
        export.wrong(("namespace",), '"namespace" goes only with "code"')
    elif namespace and not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", namespace, re.ASCII):
        hint = "Use names of letters, digits and _, joined by dots, such as Studio.GameData."
        export.wrong(("namespace",), f"{show(namespace)} cannot be a namespace", hint)
    return namespace
