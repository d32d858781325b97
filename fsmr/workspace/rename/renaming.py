"""The requests to rename a key, a field or a member. Each checks that nothing but the name changes."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from msgpack import packb

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.keys import decode_key, elements_of, encode_key
from fsmr.core.spans import Span
from fsmr.core.values import unpack
from fsmr.core.wording import show
from fsmr.formats.changes import is_same
from fsmr.report import RowChange
from fsmr.sources import disk
from fsmr.sources.dependencies import Kind, subjects_of
from fsmr.worker.locating.records import is_as_written, walk
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.model import Occurrence, refusal_at
from fsmr.workspace.proposal import Before, Plan, Trial
from fsmr.workspace.rename import declared, occurrences
from fsmr.workspace.rename.drafts import Drafts
from fsmr.workspace.rename.in_config import ConfigEdits
from fsmr.workspace.source_files import SourceFiles
from fsmr.workspace.stores import readings

_ROWS_NAMED = 5  # of one table

Row = tuple[bytes, Any]  # its key and its value
Expect = Callable[[str, bytes, Any], Row | None]  # what a table's row must become, if the types tell


class RenameKey(NamedTuple):
    table: str
    old: str
    new: str

    def describe(self) -> tuple[str, str]:
        """Digits stay as they were typed, since only the table can say whether they are text."""
        old, new = (show(readings(word)[0]) for word in (self.old, self.new))
        return "rename", f"{self.table}[{old}] to {new}"

    def plan(self, before: Before) -> Plan:
        analysis, files, drafts, edits = _begin(before)
        name = occurrences.name_of(analysis, *self)
        occurrences.rename_in_sources(name, analysis, files, drafts)
        occurrences.rename_in_config(name, analysis.types, edits)
        edits.add_to(drafts)

        def check(trial: Trial) -> Iterator[Diagnostic]:
            yield from _check(str(name.old), str(name.new), lambda *_: None, trial)
            key = encode_key((*trial.after.config.jobs[name.table].languages[:1], name.old))
            if trial.after.build.databases.get(name.table, key):
                yield Diagnostic(f"{name.table}[{show(name.old)}] would keep its key")

        return Plan(drafts.files(), check, list(_in_plugins(before, self.old)))


class RenameDeclared(NamedTuple):
    what: declared.What
    old: str  # TYPE.NAME
    new: str

    def describe(self) -> tuple[str, str]:
        return "rename", f"the {self.what} {self.old} to {show(self.new)}"

    def plan(self, before: Before) -> Plan:
        analysis, files, drafts, edits = _begin(before)
        name = declared.declared_name(analysis.types, *self)
        assert analysis.types
        search = declared.Search(name, analysis.types)
        declared.rename_in_sources(search, analysis, files, drafts, edits)
        declared.rename_in_config(search, edits)
        edits.add_to(drafts)
        check = partial(_check, name.old, name.new, search.row)
        return Plan(drafts.files(), check, list(_in_plugins(before, name.old)))


def _begin(before: Before) -> tuple[Analysis, SourceFiles, Drafts, ConfigEdits]:
    config, analysis, report = before
    if not report.ok:  # a file that cannot be read may have the name
        raise Failure(*report.errors, Diagnostic("nothing is renamed while the build fails"))
    return analysis, SourceFiles(analysis.build), Drafts(), ConfigEdits(config, analysis.types)


def _in_plugins(before: Before, old: str) -> Iterator[Diagnostic]:
    """Where the project's code, its schemas and its plugins' parameters have the name in quotes."""
    config, code = before.config, before.analysis.build.state.code
    why = f"{show(old)} is named here too, where fsmr does not edit"
    hint = "If it is the same name, let this take both, and rename again."
    quoted = re.compile(rf"""(?<=["'.]){re.escape(old)}(?=["'])|(?<=["']){re.escape(old)}(?=\.)""")
    paths = {path for some in code.values() for path in subjects_of(Kind.CONTENT, some)}
    for path in sorted(paths - {config.text.file, *config.types.files}):
        if path.endswith((".py", ".js", ".lua", ".json")) and os.path.isfile(path):
            about = Diagnostic(why, path=config.root.relative(path), file=path, hint=hint)
            for number, line in enumerate(disk.read(path).decode(errors="replace").splitlines(), 1):
                if found := quoted.search(line):
                    yield about.at(Span(number, found.start() + 1, number, found.end() + 1), line)
    for name, job in config.jobs.items():
        if job.mapper.is_plugin or job.reducer.is_plugin:
            for at, value in walk(dict(job.params), ("jobs", name, "params")):
                if value == old and not (job.mapper.is_builtin and at[3] in ("key", "field")):
                    yield config.text.problem(at, why, hint)


def _check(old: str, new: str, expect: Expect, trial: Trial) -> Iterator[Diagnostic]:
    # A reference that was missed is only a warning if its level says so.
    missed = (each for each in trial.warnings if each.source and not _has_word(each.message, new))
    yield from (each._replace(message=f"after the rename, {each.message}") for each in missed)
    for table in trial.after.config.jobs:
        rows = trial.rows.get(table, ())
        # What a later stage lists, it may list in the order of keys.
        is_ordered = is_as_written(trial.after.build.reading_job(table))
        differing = _differing(rows, partial(expect, table), partial(_nameless, (old, new), is_ordered))
        for key in islice(differing, _ROWS_NAMED):
            exists = trial.after.build.databases.get(table, key)
            [place] = trial.after.places([Occurrence(table, decode_key(key), None)]) if exists else [None]
            yield refusal_at(place, f"{table}[{show(decode_key(key))}] would differ in more than the name")


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def _differing(
    rows: Sequence[RowChange], expect: Callable[[bytes, Any], Row | None], nameless: Callable[[Any], str]
) -> list[bytes]:
    """Where no type tells what a row must become, it may have either name wherever it had one."""
    old = {each.key: each.old for each in rows if each.old}
    new = {each.key: each.new for each in rows if each.new}
    wrong = []
    for key in list(old):
        if expected := expect(key, unpack(old[key])):
            del old[key]
            found = new.pop(expected[0], None)
            if not found or (found != packb(expected[1]) and not is_same(unpack(found), expected[1])):
                wrong.append(expected[0])
    sides = [
        {key: nameless([list(elements_of(decode_key(key))), unpack(row)]) for key, row in side.items()}
        for side in (old, new)
    ]
    lost, gained = (Counter(each.values()) for each in sides)
    for side, unmatched in zip(sides, (lost - gained, gained - lost), strict=True):
        wrong += [key for key in side if side[key] in unmatched]
    return sorted(set(wrong))


def _nameless(names: tuple[str, str], is_ordered: bool, value: Any) -> str:
    """Equal for two values that differ only in which of the two names they have."""
    inner = partial(_nameless, names, is_ordered)
    if isinstance(value, dict):
        return f"{{{','.join(sorted(f'{inner(key)}:{inner(item)}' for key, item in value.items()))}}}"
    if isinstance(value, list):
        items = list(map(inner, value))
        return f"[{','.join(items if is_ordered else sorted(items))}]"
    return "*" if type(value) in (int, str) and str(value) in names else repr(value)
