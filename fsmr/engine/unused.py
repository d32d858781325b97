"""Warns where a config's patterns and paths do less than their writer must have meant."""

import os
from collections.abc import Iterator

from fsmr.diagnostics import Diagnostic
from fsmr.paths import is_inside
from fsmr.sources.tree import Tree

_PATTERN_HINT = "Patterns are relative to the source folder, and **/ matches any folders."


def config_warnings(tree: Tree) -> Iterator[Diagnostic]:
    config, routes = tree.config, [route for route, count in tree.route_counts.items() if count]
    problem = config.text.problem
    jobs, schemas = (
        {name for route in routes for name in route.jobs},
        {path for route in routes for path in route.schemas},
    )
    for name, job in config.jobs.items():
        if job.files and name not in jobs:
            yield problem(("jobs", name, "files"), "its patterns match no file", _PATTERN_HINT)
    for pattern, path in config.schemas.items():
        if path not in schemas:
            yield problem(("schemas", pattern), "this pattern matches no file", _PATTERN_HINT)
    for name, export in config.exports.items():
        is_in_source = any(is_inside(export.path, source.root) for source in config.sources)
        if is_in_source and _has_files(export.path) and not os.path.exists(export.receipt):
            message = "this path is in a source, and the files that were there are left out of builds"
            yield problem(("exports", name, "path"), message, "Give it a path of its own.")


def _has_files(path: str) -> bool:
    return bool(os.listdir(path)) if os.path.isdir(path) else os.path.exists(path)
