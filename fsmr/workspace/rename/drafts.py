"""The files of a rename while it is worked out. Several jobs may edit one file, each after the other."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from fsmr import formats
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.formats import Change, Document, Edited, EditError
from fsmr.formats.content import RawFile
from fsmr.sources import disk
from fsmr.state.writing import FileChange
from fsmr.workspace.proposal import EditedFile, Hunk
from fsmr.workspace.source_files import SourceFile


class Draft:
    def __init__(self, about: Diagnostic, content: bytes) -> None:
        self.about, self.original, self.content = about, content, content
        self.hunks: dict[tuple[int, str | None], Hunk] = {}

    def change(self, document: Document, changes: Iterable[Change]) -> None:
        """`document` is of the content as it is now. Raises Failure."""
        with self.locating(document):
            self.take(document.file, document.edit(changes, at_anchors=True))

    def take(self, file: RawFile, edited: Edited) -> None:
        for hunk in EditedFile.of("", file, *edited).hunks:
            first = self.hunks.get((hunk.line, hunk.cell), hunk)
            self.hunks[hunk.line, hunk.cell] = hunk._replace(old=first.old)
        self.content = edited.content

    def edited(self) -> EditedFile:
        hunks = sorted(self.hunks.values(), key=lambda hunk: hunk.line)
        return EditedFile(self.about.file or "", FileChange(self.original, self.content), hunks)

    @contextmanager
    def locating(self, document: Document) -> Iterator[None]:
        try:
            yield
        except EditError as error:
            excerpt = formats.excerpter(*document.file)
            found = []
            for path, why in error.reasons.items():
                refusal, span = self.about._replace(message=why), document.span(path)
                found.append(refusal.at(span, excerpt(span.line)) if span else refusal)
            raise Failure(*found) from None


class Drafts:
    def __init__(self) -> None:
        self.obstacles: list[Diagnostic] = []  # with any of these, nothing may be written
        self._drafts: dict[str, Draft] = {}  # by real path
        self._moves: dict[str, str] = {}

    def of_file(self, about: Diagnostic, content: bytes) -> Draft:
        return self._drafts.setdefault(os.path.realpath(about.file or ""), Draft(about, content))

    def of_source(self, file: SourceFile) -> Draft:
        about = Diagnostic("", path=file.whole.path, source=file.whole.source, file=file.whole.file)
        return self.of_file(about, file.raw.content)

    def move(self, path: str, to: str) -> None:
        """A file, or all that is in a folder."""
        if os.path.lexists(to):
            self.obstacles.append(
                Diagnostic(f"it cannot be renamed, since {to} exists", path=path, file=path)
            )
        elif os.path.islink(path):
            self.obstacles.append(Diagnostic("it is a link; rename it by hand", path=path, file=path))
        elif disk.is_folder(path):
            for entry in disk.entries(path):
                self.move(os.path.join(path, entry.name), os.path.join(to, entry.name))
        else:
            self._moves[path] = to

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """So that one refusal names all that is in the way."""
        try:
            yield
        except Failure as failure:
            self.obstacles += failure.diagnostics

    def files(self) -> list[EditedFile]:
        """Raises Failure if there are obstacles."""
        if self.obstacles:
            raise Failure(*self.obstacles)
        files = {real: each.edited() for real, each in self._drafts.items() if each.content != each.original}
        for path, to in self._moves.items():
            old = disk.read(path)
            edited = files.get(real := os.path.realpath(path), EditedFile(path, FileChange(old, old), []))
            files[real] = EditedFile(path, FileChange(old, None), [])
            files[to] = EditedFile(to, FileChange(None, edited.change.new, path), edited.hunks)
        return list(files.values())
