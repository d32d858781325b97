"""From requests to a proposal: the files' new content, tried in a build, and the rows that change with it.

A request says what is wanted, and plans its edits from the project as it is. The rest is the same for all.
"""

import os
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from operator import eq, itemgetter
from typing import Any, NamedTuple, Protocol

from fsmr.config.model import Config, Loader
from fsmr.core.diagnostics import Diagnostic, Failure, in_order
from fsmr.core.spans import Edit, Span
from fsmr.formats.content import ZIP_START, FileText, RawFile, with_line_feeds
from fsmr.plan.jobs import is_hidden
from fsmr.report import ConfigError, Report, RowChange
from fsmr.sources import disk
from fsmr.sources.origins import about_file
from fsmr.sources.tree import Tree
from fsmr.state.folder import OutputFolder
from fsmr.state.private import PrivateFolder
from fsmr.state.writing import OTHER_EDITS, FileChange, about_path, write_files
from fsmr.store.environment import StoreError
from fsmr.store.reader import Snapshot, Tables
from fsmr.store.soundness import CheckedBuild
from fsmr.translations.lock import Lock
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.diff import Comparison, differing_rows
from fsmr.workspace.translations.recording import lock_after
from fsmr.workspace.workspace import Attempt, Workspace

Rows = Mapping[str, Sequence[RowChange]]  # by table, in the order of keys


class Hunk(NamedTuple):
    """Whole lines, or a workbook's cell, before and after."""

    line: int
    cell: str | None
    old: list[str]
    new: list[str]


class EditedFile(NamedTuple):
    path: str  # absolute
    change: FileChange
    hunks: list[Hunk]

    @classmethod
    def of(cls, path: str, old: RawFile, edits: Sequence[Edit], content: bytes) -> "EditedFile":
        return cls(path, FileChange(old.content, content), _hunks(old, edits))

    @classmethod
    def whole(cls, path: str, file: RawFile, is_new: bool) -> "EditedFile":
        """One that is made or deleted."""
        lines = _lines_in(file)
        if is_new:
            return cls(path, FileChange(None, file.content), [Hunk(1, None, [], lines)])
        return cls(path, FileChange(file.content, None), [Hunk(1, None, lines, [])])

    @classmethod
    def of_lock(cls, lock: Lock) -> "EditedFile":
        hunks = [Hunk(line, None, old, new) for line, old, new in lock.changes()]
        return cls(lock.path, FileChange(lock.content, lock.new_content()), hunks)

    def net_hunks(self, loader: Loader) -> list[Hunk]:
        """What several edits come to: a line or a cell that was changed twice is shown once."""
        if not any(each.cell for each in self.hunks):
            old, new = (
                _lines_in(RawFile(loader.use, each or b"", loader.options, 1)) for each in self.change[:2]
            )
            return list(_differing_lines(old, new))
        hunks, last = list[Hunk](), dict[str | None, int]()
        for each in self.hunks:
            if each.cell in last and hunks[last[each.cell]].new == each.old:  # or it has moved meanwhile
                hunks[last[each.cell]] = hunks[last[each.cell]]._replace(new=each.new)
            else:
                last[each.cell] = len(hunks)
                hunks.append(each)
        return [each for each in hunks if each.old != each.new]


class Before(NamedTuple):
    """The project as a request meets it."""

    config: Config  # with its text, which the analysis lacks
    analysis: Analysis
    report: Report  # it may have errors


class Trial(NamedTuple):
    """What a build of a request's edits came to, if it brought no new error."""

    after: Analysis
    rows: Rows  # those of hidden tables too
    warnings: Sequence[Diagnostic]  # the new ones


class Plan(NamedTuple):
    files: Sequence[EditedFile]
    check: Callable[[Trial], Iterable[Diagnostic]]  # whatever differs from what was asked
    suspects: Sequence[Diagnostic] = ()  # places that may be why, should the trial fail
    warnings: Sequence[Diagnostic] = ()  # about the request itself
    settles_lock: bool = False  # otherwise `translations.lock` is made to follow the texts that change


class Request(Protocol):
    """A small immutable value."""

    def describe(self) -> tuple[str, str]:
        """A verb and its object, such as "remove" and 'items["axe"]'."""

    def plan(self, before: Before) -> Plan:
        """Raises Failure or StoreError to refuse."""


class Outcome(NamedTuple):
    request: Request
    refusals: Sequence[Diagnostic] = ()  # with any of these, none of its edits is in the proposal
    warnings: Sequence[Diagnostic] = ()  # those that it brings
    files: Sequence[EditedFile] = ()


class Proposal(NamedTuple):
    outcomes: Sequence[Outcome]
    files: Mapping[str, EditedFile]  # by real path
    rows: Rows  # derived ones too
    report: Report  # of a build with these files
    tree: Tree  # the source files on disk, when it was begun

    @property
    def refusals(self) -> list[Diagnostic]:
        return [refusal for each in self.outcomes for refusal in each.refusals]

    @property
    def buffers(self) -> dict[str, Any]:
        return _buffers(self.files.values())

    def comparison(self) -> Comparison:
        return Comparison(sorted(self.rows), self.rows.__getitem__)


def propose(workspace: Workspace, requests: Sequence[Request]) -> Proposal:
    """Each request meets the project as those before it left it. Raises ConfigError, and writes nothing.

    In a workspace that does not keep going, a broken build refuses them all.
    """
    assert workspace.config
    proposal, unsaved = Proposal([], {}, {}, Report(), Tree(workspace.config)), workspace.buffers
    proposal.tree.walk()
    changed: list[str] | None = None
    try:
        for request in requests:
            workspace.buffers = unsaved | proposal.buffers
            proposal, changed = with_request(workspace, proposal, request, changed)
    finally:
        workspace.buffers = unsaved
    return proposal


def write(proposal: Proposal, folder: OutputFolder) -> None:
    """All of its files or none. `folder` is the config's output. Raises Failure or StoreError."""
    if proposal.refusals:
        raise Failure(*proposal.refusals)
    config = proposal.tree.config
    folder.lock()
    # Any file may have come to refer to what is being changed.
    if origins := proposal.tree.changed_on_disk():
        why = "it has changed since the edits were tried"
        raise Failure(
            *(about_file(config.sources, each, why)._replace(hint="Try again.") for each in origins)
        )
    write_files(config, {each.path: each.change for each in proposal.files.values()}, folder)


def _buffers(files: Iterable[EditedFile]) -> dict[str, Any]:
    return {each.path: each.change.new for each in files}


def with_request(
    workspace: Workspace, proposal: Proposal, request: Request, changed: list[str] | None
) -> tuple[Proposal, list[str]]:
    """One step of `propose`, in a workspace that has the proposal's buffers.

    `changed` and the paths returned are those in which the next attempt may differ from the last.
    """
    report, changed_next, suspects = proposal.report, list[str](), list[Diagnostic]()
    try:
        with ExitStack() as stack:
            with _as_it_stands(workspace, report, changed) as (report, analysis):
                if analysis is None:
                    raise Failure(*report.errors)
                plan = request.plan(Before(workspace.attempted_config, analysis, report))
                broken = None if report.ok else _copy_of(analysis, stack)
            plan = plan._replace(
                files=_under_one_name(plan.files, proposal.files, workspace.attempted_config)
            )
            changed_next, suspects = [each.path for each in plan.files], list(plan.suspects)
            workspace.buffers = workspace.buffers | _buffers(plan.files)
            with workspace.attempt(changed_next) as after:
                if (errors := _added(report.errors, after.report.errors)) or after.analysis is None:
                    raise Failure(*map(_brought, errors or after.report.errors))
                rows = _changed_rows(broken, after.analysis) if broken else after.report.changes
                trial = Trial(after.analysis, rows, _added(report.warnings, after.report.warnings))
                if faults := list(plan.check(trial)):
                    raise Failure(*faults)
                lock = None if plan.settles_lock else lock_after(after.analysis, rows)
            if lock is not None and (recorded := EditedFile.of_lock(lock)).hunks:
                # No row depends on it, but which translations are stale does.
                plan, changed_next = (
                    plan._replace(files=[*plan.files, recorded]),
                    [*changed_next, recorded.path],
                )
                workspace.buffers = workspace.buffers | _buffers([recorded])
                with workspace.attempt([recorded.path]) as after:
                    trial = trial._replace(warnings=_added(report.warnings, after.report.warnings))
    except (Failure, StoreError, ConfigError) as error:
        if isinstance(error, ConfigError) and not changed_next:  # it is not the request's doing
            raise
        outcomes = [*proposal.outcomes, Outcome(request, in_order([*_refusals(error), *suspects]))]
        return proposal._replace(outcomes=outcomes, report=report), changed_next
    return proposal._replace(
        outcomes=[*proposal.outcomes, Outcome(request, (), [*plan.warnings, *trial.warnings], plan.files)],
        files=_files_after(proposal.files, plan.files),
        rows=_rows_after(proposal.rows, {name: rows[name] for name in rows if not is_hidden(name)}),
        report=after.report,
    ), []


@contextmanager
def _as_it_stands(workspace: Workspace, last: Report, changed: list[str] | None) -> Iterator[Attempt]:
    """The trial of the request before is the ground of this one, and need not be built again."""
    if changed == [] and last.ok:
        with workspace.last_attempt() as analysis:
            yield Attempt(last, analysis)
    else:
        with workspace.attempt(changed) as attempt:
            yield attempt


def _copy_of(failed: Analysis, stack: ExitStack) -> Snapshot:
    """The next attempt takes a failed one back, and knows only how it differs from the last good one."""
    folder = stack.enter_context(PrivateFolder(failed.tables.folder, lambda _: None))
    return stack.enter_context(stack.enter_context(Tables(folder.path)).snapshot())


def _refusals(error: Failure | StoreError | ConfigError) -> Iterable[Diagnostic]:
    if isinstance(error, StoreError):
        message, _, hint = str(error).partition("\n  ")
        return [Diagnostic(message, hint=hint or None)]
    return error.diagnostics if isinstance(error, Failure) else map(_brought, error.errors)


def _added(before: Sequence[Diagnostic], after: Sequence[Diagnostic]) -> list[Diagnostic]:
    """An edit moves the lines below it, so a problem is known by its file and its words."""

    def identity(each: Diagnostic) -> tuple[str | None, ...]:
        return each.file, re.sub(r"(?<=line )\d+|(?<=row )\d+|(?<=\w:)\d+|(?<=!)[A-Z]+\d+", "", each.message)

    known, added = Counter(map(identity, before)), []
    for each in after:
        known[identity(each)] -= 1
        added += [each] * (known[identity(each)] < 0)
    return added


def _brought(error: Diagnostic) -> Diagnostic:
    return error._replace(message=f"after the edit, {error.message}")


def _changed_rows(before: Snapshot, after: Analysis) -> Rows:
    old, new = CheckedBuild(before), CheckedBuild(after.tables)
    tables = (job.table for job in after.build.jobs.values() if not job.is_check)
    differing = (name for name in tables if old.checksum(name) != new.checksum(name))
    return {name: list(differing_rows(old.database(name), new.database(name))) for name in differing}


def _under_one_name(
    files: Iterable[EditedFile], earlier: Mapping[str, EditedFile], config: Config
) -> list[EditedFile]:
    """A file with several names is edited once, under the first that was used. Raises Failure."""

    def identity(file: EditedFile) -> object:
        if None in file.change[:2]:  # only this name comes or goes
            return file.path, None
        return disk.hard_link(file.path) or os.path.realpath(file.path)

    names = {identity(each): each.path for each in earlier.values()}
    found: dict[object, EditedFile] = {}
    for each in files:
        same = identity(each)
        if found.setdefault(same, each._replace(path=names.get(same, each.path))).change != each.change:
            raise Failure(about_path(config, each.path, OTHER_EDITS))
    return list(found.values())


def _files_after(earlier: Mapping[str, EditedFile], later: Iterable[EditedFile]) -> dict[str, EditedFile]:
    files = dict(earlier)
    for each in later:
        first = files.pop(real := os.path.realpath(each.path), None)
        if first:
            change = first.change._replace(new=each.change.new)
            each = EditedFile(first.path, change, first.hunks + each.hunks)
        if each.change.old != each.change.new:
            files[real] = each
    return dict(sorted(files.items()))


def _rows_after(earlier: Rows, later: Rows) -> Rows:
    tables = dict(earlier)
    for table, some in later.items():
        rows = {each.key: each for each in tables.pop(table, ())}
        rows |= {each.key: rows.get(each.key, each)._replace(new=each.new) for each in some}
        if differing := sorted(each for each in rows.values() if each.old != each.new):
            tables[table] = differing
    return tables


def _hunks(file: RawFile, edits: Sequence[Edit]) -> list[Hunk]:
    if not edits or edits[0].span.cell:
        return [Hunk(span.line, span.cell, _lines(_shown_by(span)), _lines(text)) for span, text in edits]
    text, hunks = FileText(file), []
    for start, end, pieces in _by_lines(text, edits):
        hunks.append(_trimmed(text.position(start)[0], _lines(text.text[start:end]), _lines("".join(pieces))))
    return hunks


def _shown_by(span: Span) -> str:
    """A workbook's cell, or its whole row."""
    return (span.excerpt or "")[slice(*span.within or (0, None))]


def _by_lines(text: FileText, edits: Sequence[Edit]) -> Iterator[tuple[int, int, list[str]]]:
    """Each stretch of whole lines that edits touch, with the pieces of its new text."""
    first = last = done = 0
    pieces: list[str] = []
    for (start, end), new in sorted(((text.offsets(span), new) for span, new in edits), key=itemgetter(0)):
        if (line := text.line_around(start)).start >= last or not pieces:
            if pieces:
                yield first, last, [*pieces, text.text[done:last]]
            first = done = line.start
            pieces = []
        pieces += [text.text[done:start], new]
        done, last = end, (line if end < line.after else text.line_around(end)).after
    yield first, last, [*pieces, text.text[done:last]]


def _differing_lines(old: list[str], new: list[str]) -> Iterator[Hunk]:
    """Patience diff. difflib takes minutes over a large file with an edit in every tenth line."""
    start = new_start = 0
    for end, new_end in [*_anchors(old, new), (len(old), len(new))]:
        gone, come = old[start:end], new[new_start:new_end]
        if len(gone) == len(come):
            pairs = enumerate(zip(gone, come, strict=True), start + 1)
            yield from (Hunk(line, None, [a], [b]) for line, (a, b) in pairs if a != b)
        else:
            yield _trimmed(start + 1, gone, come)
        start, new_start = end + 1, new_end + 1


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The indexes of the most lines that each side has once, and both in the same order."""
    in_old, in_new, places = Counter(old), Counter(new), {line: at for at, line in enumerate(new)}
    ends: list[tuple[int, int, Any]] = []  # of the best chain of each length, with the link before
    for at, line in enumerate(old):
        if in_old[line] == in_new[line] == 1:
            length = bisect_left(ends, places[line], key=itemgetter(1))
            ends[length : length + 1] = [(at, places[line], ends[length - 1] if length else None)]
    chain, link = [], ends[-1] if ends else None
    while link:
        chain.append(link[:2])
        link = link[2]
    return chain[::-1]


def _trimmed(line: int, old: list[str], new: list[str]) -> Hunk:
    first = _alike(old, new)
    last = _alike(old[first:][::-1], new[first:][::-1])
    return Hunk(line + first, None, old[first : len(old) - last], new[first : len(new) - last])


def _alike(old: list[str], new: list[str]) -> int:
    """How many lines at their start."""
    return sum(takewhile(bool, map(eq, old, new)))


def _lines(text: str) -> list[str]:
    return with_line_feeds(text).removesuffix("\n").split("\n") if text else []


def _lines_in(file: RawFile) -> list[str]:
    return [] if file.content.startswith(ZIP_START) else _lines(file.text("replace"))
