"""Works out a rename's edits, and checks that they change nothing but the name."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure, order_of
from fsmr.core.fields import part_at
from fsmr.core.keys import decode_key, elements_of, encode_key
from fsmr.core.spans import Edit
from fsmr.core.values import unpack
from fsmr.core.wording import show
from fsmr.formats import Change, EditError
from fsmr.formats.content import FileText
from fsmr.formats.documents import Spot
from fsmr.report import RowChange
from fsmr.worker.locating.records import is_as_written
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.model import Occurrence
from fsmr.workspace.proposal import Before, EditedFile, Plan, Trial
from fsmr.workspace.rename.occurrences import Finder, Name, in_omit_rows, name_of, obstacle
from fsmr.workspace.source_files import SourceFile, SourceFiles

_ROWS_NAMED = 5  # of one table


class RenameKey(NamedTuple):
    table: str
    old: str
    new: str

    def describe(self) -> tuple[str, str]:
        return "rename", f"{self.table}[{show(self.old)}] to {show(self.new)}"

    def plan(self, before: Before) -> Plan:
        config, analysis, report = before
        if not report.ok:  # a file that cannot be read may have the name
            raise Failure(*report.errors, Diagnostic("nothing is renamed while the build fails"))
        name = name_of(analysis, *self)
        finder = Finder(analysis, SourceFiles(analysis.build), name)
        obstacles = [*finder.obstacles, *in_omit_rows(config, name)]
        # Several jobs may read one file, each for its own references.
        edits: dict[str, set[Edit]] = defaultdict(set)
        files: dict[str, SourceFile] = {}
        for file, some in finder.found.items():
            found, refused = _edits_for(file, some, name)
            obstacles += refused
            if found:
                edits[real := os.path.realpath(file.whole.file)].update(found)
                files[real] = file
        edited = []
        for real, file in sorted(files.items()):
            try:
                content = FileText(file.raw).edited(edits[real])
                edited.append(EditedFile.of(file.whole.file, file.raw, [*edits[real]], content))
            except ValueError:
                obstacles.append(obstacle(file.whole, "two jobs that read this file need different edits"))
        if obstacles:
            raise Failure(*obstacles)
        return Plan(edited, partial(_check, name))


def _edits_for(file: SourceFile, spots: set[Spot], name: Name) -> tuple[list[Edit], list[Diagnostic]]:
    def new_at(spot: Spot) -> Any:
        """A cell or a key may hold a number as text."""
        old = spot.path[-1] if spot.is_key else part_at(file.data, spot.path)
        return name.new if name.is_old(old) else str(name.new)

    try:
        changes = [Change("rename" if spot.is_key else "set", spot.path, new_at(spot)) for spot in spots]
        edits = file.document.edit(changes, noun="name", at_anchors=True).edits
    except EditError as error:
        found = [obstacle(file.place(path), why) for path, why in error.reasons.items()]
        return [], sorted(found, key=order_of)
    return edits, []


def _check(name: Name, trial: Trial) -> Iterator[Diagnostic]:
    # A reference that was missed is only a warning if its level says so.
    missed = (each for each in trial.warnings if each.source and show(name.new) not in each.message)
    yield from (each._replace(message=f"after the rename, {each.message}") for each in missed)
    for table in trial.after.config.jobs:
        yield from _compare(trial.after, table, trial.rows.get(table, ()), name)
    job = trial.after.config.jobs[name.table]
    key = encode_key((*job.languages[:1], name.old))
    if trial.after.build.databases.get(name.table, key):
        yield Diagnostic(f"{name.table}[{show(name.old)}] would keep its key")


def _compare(analysis: Analysis, table: str, rows: Sequence[RowChange], name: Name) -> Iterator[Diagnostic]:
    old = {each.key: each.old for each in rows if each.old}
    new = {each.key: each.new for each in rows if each.new}
    # What a later stage lists, it may list in the order of keys.
    is_ordered = is_as_written(analysis.build.reading_job(table))
    differing = [
        {
            key: _nameless([list(elements_of(decode_key(key))), unpack(row)], name, is_ordered)
            for key, row in side.items()
        }
        for side in (old, new)
    ]
    lost, gained = (Counter(each.values()) for each in differing)
    unmatched = [lost - gained, gained - lost]
    keys = sorted(
        {key for side, odd in zip(differing, unmatched, strict=True) for key in side if side[key] in odd}
    )
    for key in islice(keys, _ROWS_NAMED):
        [place] = analysis.places([Occurrence(table, decode_key(key), None)]) if key in new else [None]
        yield obstacle(place, f"{table}[{show(decode_key(key))}] would differ in more than the name")


def _nameless(value: Any, name: Name, is_ordered: bool) -> str:
    """Equal for two values that differ only in which of the two names they have."""
    if isinstance(value, dict):
        entries = (
            f"{_nameless(k, name, is_ordered)}:{_nameless(v, name, is_ordered)}" for k, v in value.items()
        )
        return f"{{{','.join(sorted(entries))}}}"
    if isinstance(value, list):
        items = [_nameless(item, name, is_ordered) for item in value]
        return f"[{','.join(items if is_ordered else sorted(items))}]"
    return "*" if type(value) in (int, str) and str(value) in (str(name.old), str(name.new)) else repr(value)
