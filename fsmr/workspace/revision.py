"""Compares a project with a git revision of it. The repository is only read.

If only some data files differ, buffers stand for them. Otherwise the revision gets a folder of its own.
"""

import filecmp
import glob
import os
import re
import shutil
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import Any

from fsmr.config.model import Config, Overrides
from fsmr.config.read import read_config, with_storable_params
from fsmr.core.paths import Root, is_inside
from fsmr.core.wording import show
from fsmr.engine.options import Listener, Options
from fsmr.export.jsonform import allow_deep_values
from fsmr.report import BuildError, RowChange
from fsmr.sources import disk
from fsmr.sources.dependencies import Kind, kind_of, subject_of, subjects_of
from fsmr.sources.git import LINK, SUBMODULE, IndexEntry, Repository, repository_of
from fsmr.sources.origins import absolute_path
from fsmr.sources.tree import Tree
from fsmr.state.folder import finish_writing
from fsmr.store.environment import DATA_FILE, StoreError
from fsmr.store.table import Table
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.diff import Comparison
from fsmr.workspace.workspace import Workspace

_MOST_BUFFERS = 200  # each costs a call of git
_MOST_LINKS = 40  # on one way, as Linux allows
_INIT = "Run `git submodule update --init --recursive`, or `exclude` it if it holds no data."
_FETCH = "Run `git submodule update --init --recursive` in a checkout of the revision."
_WIDEN = "Add its folder with `git sparse-checkout add`."
# Where a config has paths that must exist when it is read; * is any name.
_PATHS = ("types", "plugin_path", "assets.*", "schemas.*", "jobs.*.schema", "jobs.*.depends")


class _Differences:
    """Where the working tree is not as a commit has it, by git's own word."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        old, staged = set(repository.entries_of(commit)), set(repository.entries())
        names = {each.name for each in old ^ staged}.union(repository.unstaged())
        self._old = {repository.path(each.name): each for each in old if each.name in names}
        self.files = sorted(map(repository.path, names))
        # What no buffer can stand for, or what git does not look into.
        odd = [
            each
            for each in old | staged
            if each.mode in (LINK, SUBMODULE) or each.is_sparse or each.is_assumed_unchanged
        ]
        self._odd = {repository.path(each.name) for each in odd}
        self._odd.update(path for path in self.files if os.path.isdir(path) or disk.hard_link(path))
        folded = {path.casefold() for path in self.files}
        self._may_change_any = (
            len(folded) < len(self.files)
            or any(each.mode == LINK and each.name in names for each in odd)
            or any(os.path.islink(path) or os.path.basename(path) == ".gitattributes" for path in self.files)
            or any(_is_within(os.path.dirname(path), folded) for path in folded)  # a file has become a folder
        )

    def leave_alone(self, untouched: list[str], plain: list[str]) -> bool:
        """Whether nothing differs at the paths `untouched`, and nothing but ordinary files at `plain`."""
        return not (
            self._may_change_any
            or _overlap(untouched, {*self.files, *self._odd})
            or _overlap(plain, self._odd)
        )

    def old_content(self, path: str) -> bytes | None:
        entry = self._old.get(path)
        return self._repository.blob(entry.id, entry.name) if entry else None


class Revision:
    def __init__(self, repository: Repository, commit: str, folder: str) -> None:
        """`folder` is an empty one. Raises StoreError."""
        self.top, self.copy, self._folder = repository.top, os.path.join(folder, "tree"), folder
        self.lacking: list[str] = []  # an error for each of the revision's submodules that cannot be had
        self._gaps: dict[str, str] = {}  # by path, an error for what git tracks there but has not put there
        self._ignored: set[str] = set()
        self._taken: set[str] = set()
        self._links: set[str] = set()
        self._unwritten: dict[Repository, dict[str, str]] = {}  # each file's path, and its name in git
        self._unopened: dict[str, tuple[Repository, IndexEntry]] = {}  # submodules
        self._open(repository.git_dir, commit, self.copy)
        self._survey(repository)

    def moved(self, path: str) -> str:
        """Where a path of the working tree is in the copy. One outside the repository stays."""
        inner = self._inner(path)
        return path if inner is None else os.path.normpath(os.path.join(self.copy, inner))

    def has(self, path: str) -> bool:
        """Whether all that the revision has at a path of the copy has been checked out."""
        path = os.path.realpath(path)
        return not is_inside(path, self.copy) or _is_within(path, self._taken)

    def check_out(self, paths: Iterable[str]) -> None:
        """Only these paths of the copy and what their links lead to, as a game's repository may be huge."""
        while wanted := {os.path.realpath(path) for path in paths if not self.has(path)}:
            around = {above for path in wanted for above in _upwards(path)}
            if met := [path for path in self._unopened if path in around or _is_within(path, wanted)]:
                for path in met:
                    self._open_submodule(path)
                paths = wanted  # their links may lead on
            else:
                self._taken |= wanted
                paths = [link for link in self._links if _is_within(link, wanted)]
        for repository, files in self._unwritten.items():
            repository.write([files.pop(path) for path in list(files) if _is_within(path, self._taken)])

    def add_ignored(self, paths: Iterable[str]) -> None:
        """Copies what git ignores at these paths of the working tree, since no revision has it."""
        for path in (each for top in paths for each in _all_at(top)) if self._ignored else ():
            real = self.add_links(path, self._ignored)
            if _is_within(real, self._ignored) and self._is_free(copy := self.moved(real)):
                os.makedirs(copy if os.path.isdir(real) else os.path.dirname(copy), exist_ok=True)
                if os.path.isfile(real):
                    shutil.copy(real, copy)

    def add_links(self, path: str, within: Container[str]) -> str:
        """Copies the links on the way to a path that the revision lacks. Returns where the way ends."""
        for _ in range(_MOST_LINKS):
            if (inner := self._inner(path)) is None:
                break
            path = os.path.join(self.top, inner)
            steps = [each for each in _upwards(path) if is_inside(each, self.top)]
            if not (link := next(filter(os.path.islink, reversed(steps)), None)):
                break
            written = os.readlink(link)
            if _is_within(link, within) and self._is_free(copy := self.moved(link)):
                self._link(copy, written)
                self.check_out([copy])
            path = os.path.normpath(os.path.join(os.path.dirname(link), written) + path[len(link) :])
        return path

    def refuse_gaps(self, paths: Iterable[str]) -> None:
        """A build of either side must not take what was never checked out for a file without rows."""
        for path in paths if self._gaps else ():
            for above in filter(self._gaps.__contains__, _upwards(os.path.realpath(path))):
                raise StoreError(self._gaps[above])

    def refuse_edited(self, paths: Iterable[str]) -> None:
        """The revision's build has read these, and may have strayed into the working tree."""
        files = {os.path.realpath(path) for path in paths if os.path.isfile(path)}
        strays = [path for path in files if is_inside(path, self.top) and not is_inside(path, self._folder)]
        strays = sorted(path for path in strays if not _is_within(path, self._ignored))
        self.check_out(map(self.moved, strays))
        for path in strays:
            if not (os.path.isfile(copy := self.moved(path)) and filecmp.cmp(path, copy, shallow=False)):
                raise StoreError(
                    f"the revision's build reads the working tree's {self._shown(path)}, which has changed\n"
                    "  Reach it by a path that is relative to the config, and stays in the repository."
                )

    def _survey(self, repository: Repository) -> None:
        """Notes what the working tree has beside git's files, and what it lacks of them."""
        self._ignored.update(repository.ignored())
        for entry in repository.entries():
            if entry.mode != SUBMODULE and not entry.is_sparse:
                continue
            path = repository.path(entry.name)
            if os.path.exists(git_dir := os.path.join(path, ".git")):
                self._survey(Repository(git_dir, path))
                continue
            if entry.is_sparse and not os.path.lexists(path):
                error = f"the sparse checkout leaves out {self._shown(path)}\n  {_WIDEN}"
            elif entry.mode == SUBMODULE and os.path.isdir(path) and not os.listdir(path):
                error = f"the submodule {self._shown(path)} is not checked out\n  {_INIT}"
            else:
                continue
            self._gaps[path] = self._gaps[self.moved(path)] = error

    def _open(self, git_dir: str, commit: str, copy: str) -> None:
        """Lists a commit's files. Its links are made at once, so that a path can be followed in the copy."""
        os.makedirs(copy, exist_ok=True)
        # With the copy as its work tree, git goes by the commit's attributes and not by today's.
        repository = Repository(git_dir, copy, os.path.join(self._folder, f"index{len(self._unwritten)}"))
        repository.read_tree(commit)
        repository.run_filters_in(today if os.path.isdir(today := self._today(copy)) else copy)
        files, links = self._unwritten.setdefault(repository, {}), []
        for entry in repository.entries():
            if entry.mode == SUBMODULE:
                self._unopened[repository.path(entry.name)] = repository, entry
            elif entry.mode == LINK:
                links.append(entry.name)
            else:
                files[repository.path(entry.name)] = entry.name
        repository.write(links)
        for link in filter(os.path.islink, map(repository.path, links)):  # on Windows, git may make files
            written = os.readlink(link)
            os.remove(link)
            self._link(link, written)

    def _open_submodule(self, copy: str) -> None:
        parent, entry = self._unopened.pop(copy)
        for git_dir in (os.path.join(self._today(copy), ".git"), *parent.kept_submodule(entry.name)):
            with suppress(StoreError):
                self._open(git_dir, entry.id, copy)
                return
        error = f"this clone lacks the revision's commit {entry.id[:10]} of the submodule {self._shown(copy)}"
        self.lacking.append(error)
        self._gaps.setdefault(copy, f"{error}\n  {_FETCH}")

    def _link(self, link: str, written: str) -> None:
        """Makes a link of the copy. It leads where it would from the working tree, and never into that."""
        today = os.path.normpath(os.path.join(os.path.dirname(self._today(link)), written))
        is_right = (target := self.moved(today)) == os.path.normpath(os.path.join(link, "..", written))
        os.makedirs(os.path.dirname(link), exist_ok=True)
        os.symlink(written if is_right else target, link, os.path.isdir(today))
        self._links.add(link)

    def _is_free(self, copy: str) -> bool:
        """Whether the copy has nothing there, and no link that would lead a write elsewhere."""
        return not os.path.lexists(copy) and os.path.realpath(copy) == copy

    def _inner(self, path: str) -> str | None:
        """A path from the top of the working tree, which it may enter through links."""
        if is_inside(path, self.top):
            return path[len(os.path.join(self.top, "")) :]
        for above in reversed(list(_upwards(path))):
            if is_inside(real := os.path.realpath(above), self.top):
                return self._inner(os.path.normpath(os.path.join(real, os.path.relpath(path, above))))
        return None

    def _today(self, copy: str) -> str:
        return self.top + copy[len(self.copy) :]

    def _shown(self, path: str) -> str:
        return show(Root(self.copy).relative(path if is_inside(path, self.copy) else self.moved(path)))


@contextmanager
def compared(path: str, name: str, options: Options, listener: Listener) -> Iterator[Comparison]:
    """The tables of a revision, which are none if it has no such config, with those of the working tree.

    Raises BuildError.
    """
    allow_deep_values()
    path = os.path.abspath(path)
    finish_writing(os.path.dirname(path), listener.notice)
    config = with_storable_params(read_config(path, Overrides()))
    repository = repository_of(path)
    commit = repository.commit(name)
    with Workspace(config.output, config, options, listener) as today:
        if comparison := _compared_in_place(today, config, _Differences(repository, commit)):
            yield comparison
            return
        today.buffers = {}
        with tempfile.TemporaryDirectory(prefix="fsmr-", ignore_cleanup_errors=True) as folder:
            revision = Revision(repository, commit, os.path.realpath(folder))
            with _both_sides(today, config, revision, name, listener) as (old, new):
                yield Comparison.of(old, new)


def _compared_in_place(workspace: Workspace, config: Config, differences: _Differences) -> Comparison | None:
    """Most edits are of data alone, and then the revision's files can be tried as buffers. None in doubt."""
    roots = [os.path.realpath(source.root) for source in config.sources]
    paths = [path for path in differences.files if _is_within(path, roots)]
    if len(paths) > _MOST_BUFFERS or not differences.leave_alone(
        _named(config) + _type_folders(config), roots
    ):
        return None
    sides = [{}, {path: differences.old_content(path) for path in paths}]
    # The last build is likely to be of one side, which then costs nothing if it goes first.
    is_built = all(_changed_at(path) < _changed_at(os.path.join(config.output, DATA_FILE)) for path in paths)
    for buffers in sides if is_built else sides[::-1]:
        workspace.buffers = buffers
        try:
            with workspace.attempt() as (report, analysis):
                if not analysis or workspace.builder.tree.links or _reads_past_buffers(analysis, differences):
                    return None
        except BuildError:
            return None
    if any(job.changed and name not in report.changes for name, job in report.jobs.items()):
        return None  # the store was found damaged, and made anew
    changes = {
        name: [RowChange(key, new, old) for key, old, new in rows] if is_built else rows
        for name, rows in report.changes.items()
    }
    return Comparison(sorted(config.jobs), lambda name: changes.get(name, ()))


def _reads_past_buffers(analysis: Analysis, differences: _Differences) -> bool:
    """A plugin that opens a file by itself reads the working tree's."""
    kinds = {each: kind_of(each) for each in analysis.build.bookkeeping.dependencies()}
    paths = [subject_of(each) for each, kind in kinds.items() if kind.is_of_a_path and kind is not Kind.PLACE]
    is_unseen = not {Kind.UNSEEN, Kind.SURROUNDINGS, Kind.MATCHES}.isdisjoint(kinds.values())
    return is_unseen or not differences.leave_alone(paths, [])


def _type_folders(config: Config) -> list[str]:
    """Where a type file may be that only the revision has."""
    starts = (re.match(r"(.*?)[^/]*[*?[{]", pattern) for pattern in config.types.patterns)
    return [os.path.normpath(os.path.join(config.folder, start[1])) for start in starts if start]


def _changed_at(path: str) -> int:
    """Of the nearest folder, if it is gone."""
    return next(os.stat(each).st_mtime_ns for each in _upwards(path) if os.path.exists(each))


@contextmanager
def _both_sides(
    today: Workspace, config: Config, revision: Revision, name: str, listener: Listener
) -> Iterator[tuple[Mapping[str, Table], Mapping[str, Table]]]:
    """The working tree is built from the last good store, and the revision from that."""
    path = config.text.file or ""
    with ExitStack() as stack:
        try:
            new, needs = _build(today, config, revision, stack)
        except BuildError:
            listener.notice("the working tree does not build")
            raise
        revision.check_out(map(revision.moved, needs))
        revision.add_links(path, [revision.top])
        revision.add_ignored(_used(config, needs))
        if not os.path.exists(revision.moved(path)):
            revision.refuse_gaps([revision.moved(path)])
            yield {}, new.tables
            return
        then, first_try = stack.enter_context(today.fork()), stack.enter_context(ExitStack())
        try:
            old, needs = _build(then, config := _old_config(revision, path), revision, first_try)
            is_complete = all(map(revision.has, needs))
        except BuildError:
            is_complete = False
        if not is_complete:  # its config or its plugins look where today's do not
            first_try.close()
            revision.check_out([revision.copy])
            try:
                old, needs = _build(then, config := _old_config(revision, path), revision, stack)
            except BuildError as error:
                for line in (f"the revision {show(name)} does not build", *revision.lacking):
                    listener.notice(line)
                errors = [each._replace(file=None) for each in error.report.errors]
                raise BuildError(error.report._replace(errors=errors, warnings=[])) from None
        revision.refuse_edited(_used(config, needs))
        yield old.tables, new.tables


def _build(
    workspace: Workspace, config: Config, revision: Revision, stack: ExitStack
) -> tuple[Analysis, list[str]]:
    """Its tables, which are open for as long as the stack is, and the paths that it needed."""
    revision.refuse_gaps(chain(_named(config), _walked(config)))  # first, as a gap may be why it would fail
    workspace.config = config
    report, analysis = stack.enter_context(workspace.attempt())
    if analysis is None:
        raise BuildError(report)
    revision.refuse_gaps(needs := _needs(config, analysis))
    return analysis, needs


def _old_config(revision: Revision, path: str) -> Config:
    """Its paths lead into the revision's copy, but for those outside the repository. Raises ConfigError."""
    home, file = os.path.dirname(path), revision.moved(path)
    folder = revision.moved(home)

    def target(written: str) -> str:
        return revision.moved(os.path.normpath(os.path.join(home, written)))

    def redirected(written: str, is_pattern: bool) -> str:
        if (to := target(written)) == os.path.normpath(os.path.join(folder, written)):
            return written
        if not is_pattern or os.path.isfile(to):
            return to
        start = os.path.commonpath([to, home]) if not os.path.isabs(written) else ""
        return (glob.escape(start) + to[len(start) :]).replace(os.sep, "/")

    def changed(value: Any, steps: list[str], is_pattern: bool) -> Any:
        if steps and isinstance(value, dict):
            return {
                name: changed(item, steps[1:], is_pattern) if steps[0] in ("*", name) else item
                for name, item in value.items()
            }
        if not steps and isinstance(value, list):
            return [changed(item, steps, is_pattern) for item in value]
        return redirected(value, is_pattern) if not steps and isinstance(value, str) else value

    def adjusted(data: Any) -> Any:
        for place in _PATHS:
            data = changed(data, place.split("."), is_pattern=place == "types")
        return data

    config = with_storable_params(read_config(file, Overrides(), folder, adjusted))
    return config._replace(sources=[each._replace(root=target(each.name)) for each in config.sources])


def _named(config: Config) -> list[str]:
    """The files and folders that the config names, but for its sources."""
    of_jobs = [path for job in config.jobs.values() for path in (job.schema, *(job.depends or ()))]
    folders = [*config.plugin_path[1:], *config.assets.values()]
    return [
        *filter(None, [config.text.file, *of_jobs]),
        *folders,
        *config.types.files,
        *config.schemas.values(),
    ]


def _walked(config: Config) -> Iterator[str]:
    """The folders of the sources that a pattern leads into, and the files that one matches."""
    yield from (source.root for source in config.sources)
    tree = Tree(config)
    tree.walk()
    yield from (absolute_path(config.sources, origin) for origin in (*tree.folders(), *tree.files))


def _needs(config: Config, analysis: Analysis) -> list[str]:
    """The files and folders that a config's build has looked at."""
    dependencies = list(analysis.build.bookkeeping.dependencies())
    roots = [source.root for source in config.sources]
    if subjects_of(Kind.SURROUNDINGS, dependencies):  # some code may have read any of it
        roots.append(config.folder)
    return [*roots, *_named(config), *filter(os.path.isabs, map(subject_of, dependencies))]


def _used(config: Config, needs: list[str]) -> list[str]:
    """Of a source folder only the files that the build read, since it may hold a whole game."""
    return [*filter(os.path.isfile, chain(_walked(config), needs)), *_named(config)]


def _all_at(path: str) -> Iterator[str]:
    yield from [path] * os.path.exists(path)
    for folder, inner, files in os.walk(path):
        inner[:] = [name for name in inner if name != "__pycache__"]  # it is of today's code
        yield from filter(os.path.exists, (os.path.join(folder, name) for name in (*inner, *files)))


def _upwards(path: str) -> Iterator[str]:
    yield path
    while (above := os.path.dirname(path)) != path:
        yield (path := above)


def _is_within(path: str, folders: Container[str]) -> bool:
    return any(map(folders.__contains__, _upwards(path)))


def _overlap(paths: list[str], others: set[str]) -> bool:
    """Whether one of either is, or holds, one of the other."""
    real = set(map(os.path.realpath, paths)) if others else set()
    return any(_is_within(each, others) for each in real) or any(_is_within(each, real) for each in others)
