"""What git calls to merge a sheet or to show it, and what settles the conflicts of such a merge."""

import json
import os
import re
import shlex
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from fsmr.config.model import Config, Overrides
from fsmr.config.read import read_config
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.paths import is_inside
from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.cells import as_text
from fsmr.formats.sheets.records import is_workbook
from fsmr.formats.sheets.xlsx_writer.formulas import Reference
from fsmr.platform.windows.file_calls import rename_over
from fsmr.report import ConfigError
from fsmr.sources import conflicts, disk
from fsmr.sources.dependencies import digest_of
from fsmr.sources.git import Repository, repository_of
from fsmr.sources.routes import Router
from fsmr.state.folder import OutputFolder
from fsmr.state.writing import FileChange, write_files
from fsmr.workspace.branches.cells import Side
from fsmr.workspace.branches.install import PROJECTS
from fsmr.workspace.branches.keys import Reader, readers_of
from fsmr.workspace.branches.markers import marked_text, marked_workbook, settled_text
from fsmr.workspace.branches.merging import Merge, Merged
from fsmr.workspace.branches.model import Special, Tab
from fsmr.workspace.branches.reading import read_contents


class Outcome(NamedTuple):
    is_merged: bool  # if not, git's own merge is to be used
    conflicts: list[Diagnostic]
    notices: list[str]


class _TrackedSheet:
    """A file of a repository, with the jobs that read it. Raises Failure if its project cannot be read."""

    def __init__(self, repository: Repository, name: str) -> None:
        self.repository, self.name, self.path = repository, name, repository.path(name)
        self.config: Config | None = None
        self.readers: list[Reader] = []
        errors: list[Diagnostic] = []
        for path in self._config_files():
            try:
                self.config = self._read_config(path)
            except ConfigError as error:
                errors += error.report.errors
            else:
                if readers := readers_of(self.config, Router(self.config), self.path):
                    self.readers = readers
                    return
        if errors:
            raise self.failure(f"its config cannot be read: {errors[0].render('error').splitlines()[0]}")

    def _config_files(self) -> Iterator[str]:
        """Those that were installed, and then those above it, in case its project has moved."""
        paths = list(map(self.repository.path, self.repository.settings(PROJECTS)))
        folder = self.path
        while is_inside(folder := os.path.dirname(folder), self.repository.top) and os.path.basename(folder):
            paths.append(os.path.join(folder, "config.yaml"))
        return filter(os.path.isfile, dict.fromkeys(paths))

    def _read_config(self, path: str) -> Config:
        with suppress(ConfigError):
            return read_config(path, Overrides())
        # It may be in conflict itself, or a file of its types.
        with tempfile.TemporaryDirectory() as folder:
            stand_ins = {}
            for name, stages in self.repository.unmerged().items():
                if 2 in stages and name.lower().endswith((".yaml", ".yml", ".json")):
                    stand_ins[self.repository.path(name)] = copy = os.path.join(folder, stages[2])
                    with open(copy, "wb") as file:
                        file.write(self.repository.blob(stages[2]))
            disk.use_stand_ins(stand_ins)
            try:
                return read_config(path, Overrides())
            finally:
                disk.use_stand_ins({})

    def raw(self, content: bytes) -> RawFile:
        loader = self.readers[0].loader
        return RawFile(loader.use, content, loader.options, 1)

    def failure(self, message: str, hint: str | None = None) -> Failure:
        return Failure(Diagnostic(message, path=self.name, file=self.path, hint=hint))


def merge(name: str, base: str, ours: str, theirs: str, is_for_a_base: bool) -> Outcome:
    """Git gives the file's name, and the paths of its versions. The result replaces ours."""
    repository = repository_of(os.path.abspath(ours))
    conflicts.withdraw(repository.git_dir, name)
    try:
        sheet = _TrackedSheet(repository, name)
    except Failure as failure:
        return Outcome(False, [], [f"it is not merged by its cells, since {failure.first.message}"])
    versions = [disk.read(path) for path in (base, ours, theirs)]
    is_text = bool(sheet.readers) and not is_workbook(sheet.raw(b""))
    if not sheet.readers or (is_text and not (versions[0] and any(each.has_key for each in sheet.readers))):
        return Outcome(False, [], [])
    # Git gives what it stores, which under LFS is a pointer.
    is_filtered = any(repository.attribute(each, [name]) for each in ("filter", "working-tree-encoding"))
    if is_filtered:
        versions = [repository.blob(repository.blob_id(each, keep=True), name) for each in versions]
    try:
        content, found, notices = _marked_merge(sheet, versions, is_for_a_base)
    except LoadError as error:
        reason = f"it cannot be merged by its cells: {error.first.cell + ': ' if error.first.cell else ''}"
        reason += error.first.message if versions[0] else "both sides have added it"
        if is_text or is_for_a_base or not zipfile.is_zipfile(BytesIO(versions[1])):
            return Outcome(False, [], [reason] * (not is_for_a_base))
        hint = "Run `git checkout --ours` or `--theirs` on it, redo the other's edits, and `git add` it."
        found = [Diagnostic(reason, hint=f"{error.first.hint or ''}\n{hint}".lstrip())]
        content, notices = marked_workbook(versions[1]), []
    found = [each._replace(message=f"merge conflict: {each.message}", path=name) for each in found]
    if found:
        conflicts.Note(name, digest_of(content), found).leave(repository.git_dir)
    if is_filtered:
        content = repository.blob(repository.blob_id(content, name, keep=True))
    # If this is cut short, git's own merge must still find our side.
    with open(f"{ours}.new", "wb") as file:
        file.write(content)
    rename_over(f"{ours}.new", ours)
    return Outcome(True, found, notices)


def _marked_merge(sheet: _TrackedSheet, versions: list[bytes], is_for_a_base: bool) -> Merged:
    merger = Merge(sheet.readers, *versions)
    if is_for_a_base:
        return Merged(merger.result(None).content, [], [])
    content, found, notices = merger.result(Side.OURS)
    if found and is_workbook(sheet.raw(content)):
        content = marked_workbook(content)
    elif found:
        content, found = marked_text(sheet.raw(content), sheet.raw(merger.result(Side.THEIRS).content), found)
    hint = (
        f"Run `fsmr git resolve {shlex.quote(sheet.name)} --ours` or `--theirs`, or edit it and `git add` it."
    )
    return Merged(content, [each._replace(hint=hint) for each in found], notices)


def resolve(path: str, winner: Side, notice: Callable[[str], None]) -> None:
    """Settles a file's conflicts for one side, and tells git so. Raises Failure."""
    if not os.path.exists(path):  # git, and so a conflict's hint, names files from the top of the work tree
        path = repository_of(os.path.abspath("any")).path(path)
    path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    repository = repository_of(path)
    sheet = _TrackedSheet(repository, repository.name(path))
    by_hand = f"`git checkout --{winner.value}` takes that side's whole file, and `git add` settles it."
    if (stages := repository.unmerged().get(sheet.name)) is None:
        raise sheet.failure("git has no conflict in this file")
    if not sheet.config or not sheet.readers:
        raise sheet.failure("no job reads this file as a sheet", f"Run `fsmr git install CONFIG`. {by_hand}")
    if not {2, 3} <= stages.keys():
        raise sheet.failure("one side has deleted the file", "Keep it with `git add`, or `git rm` it.")
    old = disk.read(path)
    try:
        new = None if is_workbook(sheet.raw(old)) else settled_text(sheet.raw(old), winner)
        new = _settled(sheet, stages, old, winner, notice) if new is None else new
    except LoadError as error:
        raise sheet.failure(f"it cannot be merged by its cells: {error.first.message}", by_hand) from None
    with OutputFolder(sheet.config.output, notice) as folder:
        write_files(sheet.config, {path: FileChange(old, new)}, folder)
    repository.add(sheet.name)
    conflicts.withdraw(repository.git_dir, sheet.name)


def _settled(
    sheet: _TrackedSheet, stages: dict[int, str], now: bytes, winner: Side, notice: Callable[[str], None]
) -> bytes:
    """The merge is made again. What has been edited by hand since the first time stays."""
    if 1 not in stages:
        raise LoadError("both sides have added it")
    versions = [sheet.repository.blob(stages[stage], sheet.name) for stage in (1, 2, 3)]
    note = conflicts.note_about(sheet.repository.git_dir, sheet.name)
    merger = Merge(sheet.readers, *versions)
    settled = merger.result(winner).content
    if now in versions or (note and note.digest == digest_of(now)):
        return settled
    before = merger.result(Side.OURS).content if note else versions[1]
    merged = Merge(sheet.readers, before, now, settled).result(Side.OURS)
    for each in merged.conflicts:
        notice(
            f"{each.cell or f'line {each.line}' if each.span else 'a change'} stays as it was edited by hand"
        )
    return merged.content


def text_view(content: bytes) -> Iterator[str]:
    """A workbook's rows. None has its number, so that a new row is one line of a diff. Raises LoadError."""
    for tab in read_contents(RawFile("xlsx", content, {}, 1)).tabs.values():
        yield f"[{tab.name}]"
        for row, cells in enumerate(tab.rows):
            texts = (_cell_text(tab, row, at) if type(c) is not int else str(c) for at, c in enumerate(cells))
            yield " | ".join(texts).rstrip("| ")


def _cell_text(tab: Tab, row: int, at: int) -> str:
    cell = tab.rows[row][at]
    if cell is Special.FORMULA:
        parts = tab.formulas[row, at].parts
        formula = "".join(
            _own_row_as_mark(each, row + 1) if isinstance(each, Reference) else str(each) for each in parts
        )
        text = f"{as_text(tab.saved[row, at]).removeprefix('=')} (={formula})".lstrip()
    else:
        text = cell.value if type(cell) is Special else as_text(cell)
    is_plain = text.isprintable() and text == text.strip() and "|" not in text and not text.startswith('"')
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _own_row_as_mark(reference: Reference, line: int) -> str:
    return reference.prefix + re.sub(rf"(?<=[A-Z]){line}\b", "#", str(reference._replace(prefix="")))
