"""A draft: edits that gather until they are saved, with undo and redo, while others change the files.

Each step keeps the versions of the files that it made. While the project on disk stays the same, any
number of steps is therefore one build. Once it changes, their requests are planned again, in runs.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, NamedTuple

from fsmr.config.model import Overrides
from fsmr.config.read import read_config, with_storable_params
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.keys import Key
from fsmr.engine.changes import config_dependencies
from fsmr.engine.options import Options
from fsmr.report import ConfigError
from fsmr.sources import disk
from fsmr.sources.origins import origins_at
from fsmr.sources.tree import Tree
from fsmr.state.folder import OutputFolder
from fsmr.state.writing import FileChange, about_path
from fsmr.store.environment import StoreError
from fsmr.translations.lock import lock_path
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.draft.inputs import Inputs
from fsmr.workspace.draft.keeping import DraftFolder, FileEdit, Step, Steps, version_of
from fsmr.workspace.editing.setting import SetFields, Update
from fsmr.workspace.language.project import Project
from fsmr.workspace.model import Path
from fsmr.workspace.proposal import Before, EditedFile, Hunk, Plan, Proposal, Request, with_request, write
from fsmr.workspace.workspace import Workspace

_SAVED_KEPT = 200  # steps that can be undone after saving


class Clash(NamedTuple):
    """A value that a refused step sets."""

    key: Key
    field: Path
    was: str
    theirs: str
    mine: Any


class Draft:
    """For one thread at a time. What it refuses raises Failure, and leaves it as it was.

    Call `refresh` first and after each build, and `catch_up` before each change.
    Its `SetFields` must be as `Inputs` makes them.
    """

    def __init__(
        self,
        config_file: str,
        overrides: Overrides,
        output: str,
        options: Options,
        notice: Callable[[str], None],
    ) -> None:
        """Raises StoreError or OSError."""
        self.output, self._config_file, self._overrides, self._notice = output, config_file, overrides, notice
        self._resources = ExitStack()
        self._folder = self._resources.enter_context(closing(DraftFolder(output)))
        workspace = Workspace(output, None, options._replace(keep_going=True))
        self._workspace = self._resources.enter_context(workspace)
        self.saved, self.steps, self.undone, self._ground = Steps([], [], [])
        try:
            self.saved, self.steps, self.undone, self._ground = self._folder.read()
        except ValueError as error:
            notice(str(error))
        self.proposal: Proposal | None = None  # None while no table can be built, as with a broken config
        self.refreshes = 0  # until the next, a table differs only by the proposal's rows
        self.not_kept = ""  # why a restart would lose it
        self._obstacles: Sequence[Diagnostic] = [Diagnostic("the project has not been read yet")]
        self._changed: list[str] | None = None  # since the last attempt. None if that is not known

    def close(self) -> None:
        self._resources.close()

    @property
    def revision(self) -> str:
        """Of its steps, and of what saving would write."""
        files = self.proposal.files.values() if self.proposal else ()
        versions = [(each.path, *map(version_of, each.change[:2])) for each in files]
        return _digest([versions, [bool(each.refusals) for each in self.steps]])

    def changed_files(self) -> list[tuple[EditedFile, list[Hunk]]]:
        """What saving would write, with the lines or cells that differ."""
        proposal = self._built()
        project = Project(proposal.tree.config, (), None)  # which knows each file's encoding
        return [(each, each.net_hunks(project.loader(each.path))) for each in proposal.files.values()]

    @contextmanager
    def analysis(self) -> Iterator[Analysis]:
        """Of the project with the draft's edits."""
        self._workspace.buffers = self._built().buffers
        if self._changed == []:
            with self._workspace.last_attempt() as analysis:
                yield analysis
        else:
            with self._workspace.attempt(self._changed) as (report, attempted):
                if attempted is None:
                    raise Failure(*report.errors)
                self._changed = []
                yield attempted

    def refresh(self) -> None:
        """Follows the files on disk. A step that no longer applies stays, with its refusals."""
        self.refreshes += 1
        self._build(trusted=len(self.steps))

    def catch_up(self) -> None:
        """Refreshes if a source file has changed."""
        if self.proposal is None or self.proposal.tree.changed_on_disk():
            self.refresh()

    def apply(self, request: Request) -> Sequence[Diagnostic]:
        """Returns the warnings that it brings."""
        step, warnings = self._tried(Step(request))
        if step.refusals:
            raise Failure(*step.refusals)
        self._settle_clashes(step)
        if step.files:
            self.steps.append(step)
            self.undone.clear()
        self._keep()
        return warnings

    def undo(self) -> Request:
        """After saving, that is an edit in turn."""
        if self.steps and not self.steps[-1].is_undo:
            self.undone.append(self.steps.pop())
            self._build(trusted=len(self.steps))
            return self.undone[-1].request
        if not self.saved:
            raise Failure(Diagnostic("there is nothing to undo"))
        last = self.saved[-1]
        step, _ = self._tried(
            Step(last.request, [each.opposite() for each in last.files or ()], is_undo=True)
        )
        if step.refusals:
            raise Failure(*step.refusals)
        self.steps.append(step)
        self.undone.append(self.saved.pop())
        self._keep()
        return last.request

    def redo(self) -> Request:
        if not self.undone:
            raise Failure(Diagnostic("there is nothing to redo"))
        step = self.undone[-1]
        if self.steps and self.steps[-1].is_undo and self.steps[-1].request == step.request:
            self.steps.pop()
            self.saved.append(self.undone.pop())
            self._build(trusted=len(self.steps))
            return step.request
        again, _ = self._tried(Step(step.request))
        if again.refusals and not step.refusals:
            raise Failure(*again.refusals)
        self.undone.pop()
        self.steps.append(again)
        self._keep()
        return step.request

    def drop(self, number: int) -> None:
        """Takes one step out. Those after it are planned again."""
        step = self.steps.pop(number)
        self.undone.clear()
        self._build(trusted=len(self.steps) if step.refusals else number)

    def insist(self, number: int) -> None:
        """Sets a refused step's values over those that it clashes with."""
        if not (self.steps[number].refusals and (request := _setting(self.steps[number]))):
            raise Failure(Diagnostic("that edit has no clash"))
        with self.analysis() as analysis:
            updates = tuple(map(Inputs(analysis, request.table).as_of_now, request.updates))
        self.apply(request._replace(updates=updates))

    def discard(self) -> None:
        """Undoes all that is unsaved, so that redo can bring it back."""
        while self.steps and not self.steps[-1].is_undo:
            self.undone.append(self.steps.pop())
        if self.steps:  # what they took back is in the files again
            taken_back = [each for each in self.steps if each.is_undo]
            self.saved += [
                Step(x.request, [f.opposite() for f in x.files or ()]) for x in reversed(taken_back)
            ]
            self.steps, self.undone = [], []
        self._build(trusted=0)

    def expect(self, revision: str) -> None:
        """Before what a person has decided from the look of the draft."""
        if revision != self.revision:
            why = "the draft or its files have changed since this was shown"
            raise Failure(Diagnostic(why, hint="Look it over, and try again."))

    def save(self) -> int:
        """Returns how many files it wrote. Refused steps stay."""
        proposal = self._built()
        with OutputFolder(proposal.tree.config.output, self._notice) as folder:
            try:
                write(proposal, folder)
            except (OSError, StoreError) as error:
                raise Failure(Diagnostic(f"nothing was saved: {error}")) from None
        run: list[Step] = []
        for step in self.steps:
            run.append(step)
            if step.files is not None:
                self.saved += [_joined(run)] if step.files and not (step.is_undo or step.refusals) else []
                run = []
        self.saved, self.steps = self.saved[-_SAVED_KEPT:], [each for each in self.steps if each.refusals]
        self.refresh()
        return len(proposal.files)

    def _built(self) -> Proposal:
        if self.proposal is None:
            raise Failure(*self._obstacles)
        return self.proposal

    def _build(self, trusted: int) -> None:
        """From the files on disk. The first steps' versions of files hold, if those are the same."""
        steps, self.proposal = self.steps, None
        try:
            config = with_storable_params(read_config(self._config_file, self._overrides))
            (tree := Tree(config)).walk()
            self._workspace.config, self._workspace.buffers, self._changed = config, {}, None
            with self._workspace.attempt() as (report, analysis):
                if analysis is None:
                    raise Failure(*report.errors)
            self.proposal, self._changed = Proposal([], {}, {}, report, tree), []
            trusted *= (ground := _ground(tree)) == self._ground
            while trusted and steps[trusted - 1].files is None:
                trusted -= 1
            files = [each for step in steps[:trusted] if not step.refusals for each in step.files or ()]
            if files and self._proposed(_Rewrite(files, self._folder))[0]:
                trusted = 0
            self.steps = steps[:trusted]
            self._plan_again(steps[trusted:])
            self._ground = ground
        except (ConfigError, Failure) as error:
            self.steps, self.proposal, self._ground = steps, None, self._ground * (trusted == len(steps))
            self._obstacles = error.errors if isinstance(error, ConfigError) else error.diagnostics
        self._keep()

    def _plan_again(self, waiting: list[Step]) -> None:
        while waiting:
            length = 1
            if request := _setting(waiting[0]):
                with self.analysis() as analysis, suppress(StoreError):  # its table may be gone
                    inputs = Inputs(analysis, request.table)
                    waiting[:1] = _parted(request, inputs)
                    length = _length_of_run(waiting, request.table, inputs)
            self._try_together(waiting[:length])
            waiting = waiting[length:]

    def _try_together(self, run: list[Step]) -> None:
        step, _ = self._tried(_joined(run))
        if step.refusals and run[1:]:
            self._try_together(run[: len(run) // 2])
            self._try_together(run[len(run) // 2 :])
        else:
            self._settle_clashes(step)
            self.steps += [Step(each.request, None) for each in run[:-1]]
            self.steps.append(step._replace(request=run[-1].request))

    def _settle_clashes(self, later: Step) -> None:
        """A value that is set again no longer clashes as it was set before."""
        if not (again := _setting(later)):
            return
        cells = set(map(_cell, again.updates))
        for number, step in reversed(list(enumerate(self.steps))):
            if step.refusals and (request := _setting(step)) and request.table == again.table:
                left = tuple(each for each in request.updates if _cell(each) not in cells)
                self.steps[number] = step._replace(request=request._replace(updates=left))
                if not left:
                    del self.steps[number]

    def _tried(self, step: Step) -> tuple[Step, Sequence[Diagnostic]]:
        """With its files or its refusals, and then its warnings."""
        if step.is_undo:
            refusals, warnings, _ = self._proposed(_Rewrite(step.files or (), self._folder))
            return step._replace(refusals=refusals), warnings
        refusals, warnings, files = self._proposed(step.request)
        edits = [self._folder.note(each) for each in files if each.change.old != each.change.new]
        return Step(step.request, edits, refusals), warnings

    def _proposed(
        self, request: Request
    ) -> tuple[Sequence[Diagnostic], Sequence[Diagnostic], Sequence[EditedFile]]:
        """Its refusals, its warnings and its files."""
        proposal, guarded = self._built(), _OfSourcesOnly(request)
        changed, self._changed, self._workspace.buffers = self._changed, None, proposal.buffers
        try:
            after, self._changed = with_request(self._workspace, proposal, guarded, changed)
        except ConfigError as error:
            raise Failure(*error.errors) from None
        [(_, refusals, warnings, files)], self.proposal = after.outcomes, after._replace(outcomes=[])
        return refusals, warnings, files

    def _keep(self) -> None:
        try:
            self._folder.write(Steps(self.saved, self.steps, self.undone, self._ground))
            self.not_kept = ""
        except OSError as error:
            self.not_kept = error.strerror or str(error)


def clashes_of(step: Step, analysis: Analysis) -> list[Clash]:
    """The values that someone else has changed since the step set them."""
    request = _setting(step)
    if not request or request.table not in analysis.tables:
        return []
    inputs = Inputs(analysis, request.table)
    return [
        Clash(
            *_cell(each), each.assignments[0].was or "", inputs.held(*_cell(each)), each.assignments[0].given
        )
        for each in request.updates
        if inputs.as_of_now(each) != each
    ]


class _OfSourcesOnly:
    """A request that may write no config, and nothing outside the source trees but their lock."""

    def __init__(self, request: Request) -> None:
        self._request, self.describe = request, request.describe

    def plan(self, before: Before) -> Plan:
        plan, config = self._request.plan(before), before.config
        for path in (os.path.abspath(each.path) for each in plan.files if each.path != lock_path(config)):
            if path in (config.text.file, *config.types.files) or not any(origins_at(config.sources, path)):
                why = "this would have to change too, and a draft changes only source files"
                raise Failure(about_path(config, path, why, "Use the command line for this edit."))
        return plan


class _Rewrite(NamedTuple):
    """The request to take files from version to version, as was planned before."""

    edits: Sequence[FileEdit]
    folder: DraftFolder

    def describe(self) -> tuple[str, str]:
        return "rewrite", "files"

    def plan(self, before: Before) -> Plan:
        by_file: dict[str, list[FileEdit]] = {}
        for each in self.edits:
            by_file.setdefault(os.path.realpath(each.path), []).append(each)
        files = []
        for edits in by_file.values():
            path, old, _, moved_from, _ = edits[0]
            try:
                content = disk.read(path) if disk.is_file(path) else None
                if version_of(content) != old:
                    why = "it has changed since that edit was saved, so the edit cannot be undone"
                    raise Failure(about_path(before.config, path, why, "Set the old values again."))
                change = FileChange(content, self.folder.content(edits[-1].new), moved_from)
            except (KeyError, OSError):
                raise Failure(
                    about_path(before.config, path, "that version of it can no longer be read")
                ) from None
            files.append(EditedFile(path, change, [cell for each in edits for cell in each.cells]))
        return Plan(files, lambda _: (), settles_lock=True)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _ground(tree: Tree) -> str:
    stamps = sorted((origin, file[0][1:]) for origin, file in tree.files.items())  # however old they are
    return _digest([stamps, config_dependencies(tree.config), tree.config.text.overrides])


def _setting(step: Step) -> SetFields | None:
    return step.request if isinstance(step.request, SetFields) and not step.is_undo else None


def _cell(update: Update) -> tuple[Key, Path]:
    assert update.keys
    return update.keys[0], tuple(update.assignments[0].field)


def _parted(request: SetFields, inputs: Inputs) -> list[Step]:
    """Into the values that nobody else has changed, and the rest."""
    parts: dict[bool, list[Update]] = {True: [], False: []}
    for each in request.updates:
        parts[inputs.as_of_now(each) == each].append(each)
    return [Step(request._replace(updates=tuple(some))) for some in parts.values() if some]


def _length_of_run(steps: list[Step], table: str, inputs: Inputs) -> int:
    """How many of the first steps come to the same as one request, since none needs what another did."""
    touched: dict[Key, set[Path]] = defaultdict(set)

    def is_independent(update: Update) -> bool:
        [(_, given, form, _)], (key, field) = update.assignments, _cell(update)
        # Within a list, one edit may move what another names.
        near = {each for each in touched[key] if each[:1] == field[:1] or not (each and field)}
        if not near:
            return form != "expression" and inputs.as_of_now(update) == update
        is_whole_value = form == "text" and given.strip()[:1] not in ("", "!")
        return near == {field} and is_whole_value and not any(isinstance(each, int) for each in field)

    for count, request in enumerate(map(_setting, steps)):
        if not (request and request.table == table and all(map(is_independent, request.updates))):
            return max(count, 1)
        for key, field in map(_cell, request.updates):
            touched[key].add(field)
    return len(steps)


def _joined(run: list[Step]) -> Step:
    """A value that is set twice goes from what the first step saw to what the last one gave."""
    if not (run[1:] and (last := _setting(run[-1]))):
        return run[0]
    updates: dict[tuple[Key, Path], Update] = {}
    for each in (update for request in filter(None, map(_setting, run)) for update in request.updates):
        was = updates.get(_cell(each), each).assignments[0].was
        updates[_cell(each)] = each._replace(assignments=(each.assignments[0]._replace(was=was),))
    return run[-1]._replace(request=last._replace(updates=tuple(updates.values())))
