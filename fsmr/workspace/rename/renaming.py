"""Works out a rename's edits, tries them in the workspace, and writes all of its files or none."""

import os
import shutil
import stat
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic, order_of
from fsmr.core.fields import part_at
from fsmr.core.keys import decode_key, elements_of, encode_key
from fsmr.core.spans import Edit
from fsmr.core.values import unpack
from fsmr.core.wording import show
from fsmr.formats import Change, EditError
from fsmr.formats.content import FileText, with_line_feeds
from fsmr.formats.documents import Spot
from fsmr.platform.windows.file_calls import long_path, rename_over
from fsmr.report import Report
from fsmr.sources.dependencies import digest_file
from fsmr.sources.origins import absolute_path
from fsmr.sources.tree import Tree
from fsmr.store.environment import StoreError
from fsmr.worker.locating.records import is_as_written
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.model import Occurrence
from fsmr.workspace.rename.occurrences import Finder, Name, in_omit_rows, name_of, obstacle
from fsmr.workspace.source_files import SourceFile, SourceFiles
from fsmr.workspace.stores import checked
from fsmr.workspace.workspace import Workspace

_ROWS_NAMED = 5  # of one table


class EditedFile(NamedTuple):
    file: SourceFile
    content: bytes

    def lines(self) -> Iterator[tuple[int, str, str]]:
        """Each changed line's number, and its text before and after."""
        texts = (
            self.file.raw._replace(content=each).document() for each in (self.file.raw.content, self.content)
        )
        pairs = zip(*(text.split("\n") for text in texts), strict=True)
        return ((number, old, new) for number, (old, new) in enumerate(pairs, 1) if old != new)


class Renaming(NamedTuple):
    name: Name
    files: list[EditedFile]
    obstacles: list[Diagnostic]  # with any of these, nothing may be written
    digests: dict[str, bytes]  # of all source files, as they were when it was worked out
    config: Config


def plan(workspace: Workspace, built: Report, table: str, old: str, new: str) -> Renaming:
    """The published tables must be up to date, and `built` is their report. Raises StoreError."""
    with checked(workspace.output), workspace.published() as analysis:
        return _plan(workspace, analysis, name_of(analysis, table, old, new), built)


def _plan(workspace: Workspace, analysis: Analysis, name: Name, built: Report) -> Renaming:
    config = workspace.config
    assert config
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
            edited.append(EditedFile(file, FileText(file.raw).edited(edits[real])))
        except ValueError:
            obstacles.append(obstacle(file.whole, "two jobs that read this file need different edits"))
    digests = {
        absolute_path(analysis.config.sources, each): analysis.build.digest(each)
        for each in analysis.build.files()
    }
    if not obstacles:
        workspace.buffers |= {each.file.whole.file: each.content for each in edited}
        obstacles = _trial(workspace, analysis, name, built)
    return Renaming(name, edited, list(dict.fromkeys(obstacles)), digests, config)


def write(renaming: Renaming) -> None:
    """Raises StoreError or OSError, and has then changed nothing."""
    contents = {long_path(os.path.realpath(each.file.whole.file)): each for each in renaming.files}
    for path in contents:
        if not (os.stat(path).st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            raise StoreError(f"{path} is read-only, so nothing was written; check it out, and rename again")
    _refuse_new_files(renaming)
    staged: dict[str, str] = {}
    originals: dict[str, str] = {}  # staged too, so that going back needs no more room on the disk
    replaced: list[str] = []
    try:
        for path, each in contents.items():
            _stage(path, each.content, staged)
            _stage(path, each.file.raw.content, originals)
        for path, digest in renaming.digests.items():
            if digest_file(path) != digest:
                raise StoreError(f"{path} has changed meanwhile, so nothing was written; rename again")
        for path, new in staged.items():
            replaced.append(path)
            rename_over(new, path)
    except BaseException:
        for path in replaced:
            if not os.path.exists(staged[path]):
                rename_over(originals[path], path)
        raise
    finally:
        for path in [*staged.values(), *originals.values()]:
            with suppress(FileNotFoundError):
                os.remove(path)


def _refuse_new_files(renaming: Renaming) -> None:
    """One may refer to the old name."""
    tree = Tree(renaming.config)
    tree.walk()
    for origin in tree.files:
        if (path := absolute_path(renaming.config.sources, origin)) not in renaming.digests:
            raise StoreError(f"{path} was added meanwhile, so nothing was written; rename again")


def _stage(path: str, content: bytes, staged: dict[str, str]) -> None:
    handle, staged[path] = tempfile.mkstemp(prefix=".fsmr-", suffix=".tmp", dir=os.path.dirname(path))
    with open(handle, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(handle)
    shutil.copymode(path, staged[path])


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
    # The preview pairs each line with what it becomes.
    folded = [span for span, text in edits if span.end_line - span.line != with_line_feeds(text).count("\n")]
    why = "the name runs over several lines; write it on one"
    return edits, [obstacle(file.whole._replace(line=span.line, column=span.column), why) for span in folded]


def _trial(workspace: Workspace, analysis: Analysis, name: Name, before: Report) -> list[Diagnostic]:
    """`analysis` and `before` are of the present tables."""
    with workspace.attempt() as (report, after):
        # A reference that was missed is only a warning if its level says so.
        added = Counter(map(_kind, report.warnings)) - Counter(map(_kind, before.warnings))
        problems = report.errors or [each for each in report.warnings if _kind(each) in added and each.source]
        if problems or after is None:
            # Those that differ in no more than this are shown once.
            plain = (each._replace(job=None, hint=None, trace=None) for each in problems)
            return [each._replace(message=f"after the rename, {each.message}") for each in plain]
        rows = {
            table: dict(after.tables[table].raw())
            for table, job in report.jobs.items()
            if job.changed or table == name.table
        }
    # Only now, since a place is sought in the file as it is on the disk.
    return [each for table, new in rows.items() for each in _compare(analysis, table, new, name)]


def _kind(problem: Diagnostic) -> tuple[Any, ...]:
    return problem.job, problem.source, problem.path, problem.line


def _compare(analysis: Analysis, table: str, new: dict[bytes, bytes], name: Name) -> Iterator[Diagnostic]:
    old = dict(analysis.build.databases.scan(table))
    # What a later stage lists, it may list in the order of keys.
    is_ordered = is_as_written(analysis.build.reading_job(table))
    differing = [
        {
            key: _nameless([list(elements_of(decode_key(key))), unpack(row)], name, is_ordered)
            for key, row in rows
        }
        for rows in (old.items() - new.items(), new.items() - old.items())
    ]
    lost, gained = (Counter(each.values()) for each in differing)
    unmatched = [lost - gained, gained - lost]
    keys = sorted(
        {key for side, odd in zip(differing, unmatched, strict=True) for key in side if side[key] in odd}
    )
    for key in islice(keys, _ROWS_NAMED):
        [place] = analysis.places([Occurrence(table, decode_key(key), None)]) if key in old else [None]
        yield obstacle(place, f"{table}[{show(decode_key(key))}] would differ in more than the name")
    if table == name.table and encode_key((*analysis.config.jobs[table].languages[:1], name.old)) in new:
        yield Diagnostic(f"{table}[{show(name.old)}] would keep its key")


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
