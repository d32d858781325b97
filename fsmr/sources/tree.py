"""Walks the source trees once for all jobs, and keeps the result up to date from hints."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fsmr.config.globs import Matcher
from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.paths import is_inside
from fsmr.core.wording import show
from fsmr.sources import disk
from fsmr.sources.disk import stamp_of, trusted_before
from fsmr.sources.origins import about_file, absolute_path, all_below, encode_path, file_origin, is_below
from fsmr.sources.routes import Route, Router

# For each directory set, the origins of the directory files that apply, outermost first.
Parents = tuple[tuple[bytes, ...], ...]
# A plain tuple, since the walk makes one for every file: its stamp, its route and its parents.
SourceFile = tuple[bytes, Route, Parents]


class _Folder(NamedTuple):
    path: str
    prefix: bytes  # of the origins in it
    matcher: Matcher
    parents: Parents  # from the folders above
    linked_from: tuple[str, ...]  # the real folders in which the walk followed a link to get here


class Tree:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.router = Router(config)
        self.files: dict[bytes, SourceFile] = {}
        self.errors: list[Diagnostic] = []
        self.links: dict[bytes, str] = {}  # each followed link's origin, and its real target
        self.hard_linked: set[bytes] = set()  # files with another name, under which an edit sends no event
        self.route_counts: Counter[Route] = Counter()
        self._inner: dict[bytes, tuple[_Folder, Parents]] = {}  # by prefix, with the parents inside
        self._ours: list[str] = []
        self._skipped: set[str] = set()
        self._before = 0
        self.lacks_a_source = self.links_to_ours = False

    def walk(self) -> None:
        self.files, self.errors, self.links, self._inner = {}, [], {}, {}
        self.hard_linked = set()
        config = self.config
        self._ours = [
            os.path.realpath(path)
            for path in (
                config.output,
                *(path for export in config.exports.values() for path in export.paths),
            )
        ]
        self._skipped, self._before = set(), trusted_before()
        self.lacks_a_source = self.links_to_ours = False
        for number, source in enumerate(config.sources):
            if not disk.is_folder(source.root):
                self.lacks_a_source = True
                message = f"the source folder {show(source.name)} does not exist"
                self.errors.append(
                    config.text.problem(("source", number), message, f"Looked for {source.root}.")
                )
                continue
            self._skip_ours_in(source.root, os.path.realpath(source.root))
            nothing = ((),) * self.router.directory_sets
            self._descend(_Folder(source.root, file_origin(number, ""), self.router.root, nothing, ()))
        self.route_counts = Counter(route for _, route, _ in self.files.values())

    def refresh(self, paths: Iterable[str]) -> set[bytes]:
        """Look again at paths that may have changed. Returns the origins that they concern."""
        self._before = trusted_before()
        concerned: set[bytes] = set()
        folders: dict[bytes, _Folder] = {}
        for folder, parents, name in (place for path in paths for place in self._places(path)):
            origin, path = folder.prefix + encode_path(name), os.path.join(folder.path, name)
            route, matcher = (
                self.router.of_name(folder.matcher, name),
                self.router.enter(folder.matcher, name),
            )
            if (
                route.directs
                or origin in self.links
                or ((matcher or route.is_wanted) and os.path.islink(path))
            ):
                folders[folder.prefix] = folder
                continue
            if matcher and (origin + b"\0" in self._inner or disk.is_folder(path)):
                folders[origin + b"\0"] = _Folder(path, origin + b"\0", matcher, parents, folder.linked_from)
            if route.is_wanted:
                concerned.add(origin)
                self._restat(origin, path, route, parents)
        outermost = [folder for prefix, folder in folders.items() if not is_below(prefix[:-1], folders)]
        return concerned | self._walk_again(outermost)

    def all_names(self, paths: Iterable[str]) -> set[str] | None:
        """With those that lead to the same files through links. None if only a walk can find them."""
        sources, names = self.config.sources, set(paths)
        if any(map(disk.hard_link, names)):
            return None
        ways: dict[str, list[str]] = {}  # to each real file or folder
        for source in sources:
            ways.setdefault(os.path.realpath(source.root), []).append(source.root)
        for origin, target in self.links.items():
            ways.setdefault(target, []).append(absolute_path(sources, origin))
        for real in {*map(os.path.realpath, names)}:
            above, below = real, None
            while above != below:
                names.update(os.path.normpath(f"{way}/{real[len(above) :]}") for way in ways.get(above, ()))
                above, below = os.path.dirname(above), above
        return names

    def is_outdated(self) -> bool:
        """Whether a new walk would find anything else. Changes nothing."""
        now = Tree(self.config)
        now.walk()
        return now.errors != self.errors or bool(self._differences(now))

    def changed_on_disk(self) -> list[bytes]:
        """The files that a new walk would add, lose or find edited."""
        now = Tree(self.config)
        now.walk()
        return self._differences(now)

    def _differences(self, other: "Tree") -> list[bytes]:
        both = self.files.keys() & other.files.keys()
        edited = [each for each in both if _differ(self.files[each][0], other.files[each][0])]
        return sorted([*edited, *(self.files.keys() ^ other.files.keys())])

    def has_edited(self, origins: Iterable[bytes]) -> bool:
        """Whether any of these files has changed since the tree last looked at it."""
        for origin in filter(self.files.__contains__, origins):
            try:
                status = disk.status(absolute_path(self.config.sources, origin))
            except OSError:
                return True
            if _differ(stamp_of(status, 0), self.files[origin][0]):
                return True
        return False

    def folders(self) -> list[bytes]:
        """The origins of all that were listed."""
        return [prefix[:2] + prefix[2:-1] for prefix in self._inner]

    def has(self, path: str) -> bool:
        """Whether the walk met this file, or listed this folder/, in some tree."""
        origins = [file_origin(number, path) for number in range(len(self.config.sources))]
        return any(origin in self.files or origin in self._inner for origin in origins)

    def parents(self, origin: bytes, job: str) -> list[bytes]:
        """The directory files that apply to a file in a job."""
        directory_set = self.router.directory_set.get(job)
        return (
            []
            if directory_set is None
            else [each for each in self.files[origin][2][directory_set] if each != origin]
        )

    def _places(self, path: str) -> Iterator[tuple[_Folder, Parents, str]]:
        """For each tree that holds the path: the deepest known folder on the way, and the next name."""
        for number, source in enumerate(self.config.sources):
            if path == source.root or not is_inside(path, source.root):
                continue
            if any(is_inside(path, skipped) for skipped in self._skipped):
                continue
            prefix = file_origin(number, "")
            for name in path[len(os.path.join(source.root, "")) :].split(os.sep):
                if prefix not in self._inner:
                    break
                deepest = *self._inner[prefix], name
                prefix += encode_path(name + "/")
            if len(prefix) > 2:
                yield deepest

    def _restat(self, origin: bytes, path: str, route: Route, parents: Parents) -> None:
        was_there, is_there = origin in self.files, False
        try:
            status = disk.status(path)
            is_there = not stat.S_ISDIR(status.st_mode) and self._add(origin, status, route, parents)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._fail(origin, f"cannot read it: {error.strerror}")
        if was_there and not is_there:
            del self.files[origin]
        self.route_counts[route] += is_there - was_there

    def _walk_again(self, folders: list[_Folder]) -> set[bytes]:
        if not folders:
            return set()
        prefixes = {folder.prefix for folder in folders}
        before = all_below(self.files, prefixes)
        for known in (self.files, self._inner, self.links):
            for origin in all_below(known, prefixes):
                del known[origin]
        for folder in folders:
            self._descend(folder)
        self.route_counts = Counter(route for _, route, _ in self.files.values())
        return {*before, *all_below(self.files, prefixes)}

    def _descend(self, top: _Folder) -> None:
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            try:
                entries = disk.entries(folder.path)
            except (FileNotFoundError, NotADirectoryError):
                continue  # removed since its parent was listed
            except OSError as error:
                self._fail(folder.prefix[:2] + folder.prefix[2:-1], f"cannot list it: {error.strerror}")
                continue
            self._visit(folder, entries, waiting)

    def _visit(self, folder: _Folder, entries: list[disk.Entry], waiting: list[_Folder]) -> None:
        files, subfolders, directing = [], [], []
        inside = os.path.join(folder.path, "")  # an entry's own path may have Windows' long form
        for entry in entries:
            if (path := inside + (name := entry.name)) in self._skipped:
                continue
            origin = folder.prefix + name.encode("utf-8", "surrogatepass")
            try:
                if entry.is_symlink() and not self._may_follow(folder, name, origin):
                    continue
                if entry.is_dir():
                    if matcher := self.router.enter(folder.matcher, name):
                        subfolders.append((path, origin, matcher))
                elif (route := self.router.of_name(folder.matcher, name)).is_wanted:
                    files.append((origin, disk.status(path), route))
                    if route.directs:
                        directing += [(directory_set, rank, origin) for directory_set, rank in route.directs]
            except FileNotFoundError:
                if entry.is_symlink():
                    self._fail(origin, "it is a link to a file that does not exist")
            except OSError as error:
                self._fail(origin, f"cannot read it: {error.strerror}")

        parents = folder.parents
        if directing:
            directing.sort()
            parents = tuple(
                (*above, *(origin for directory_set, _, origin in directing if directory_set == number))
                for number, above in enumerate(parents)
            )
        self._inner[folder.prefix] = folder, parents
        for origin, status, route in files:
            self._add(origin, status, route, parents)
        for path, origin, matcher in subfolders:
            chain = self._chain(folder, origin) if self.links else ()
            waiting.append(_Folder(path, origin + b"\0", matcher, parents, chain))

    def _chain(self, folder: _Folder, origin: bytes) -> tuple[str, ...]:
        return (
            (*folder.linked_from, os.path.realpath(folder.path))
            if origin in self.links
            else folder.linked_from
        )

    def _may_follow(self, folder: _Folder, name: str, origin: bytes) -> bool:
        entered = self.router.enter(folder.matcher, name)
        if not entered and not self.router.of_name(folder.matcher, name).is_wanted:
            return False
        target = os.path.realpath(path := os.path.join(folder.path, name))
        if any(is_inside(target, ours) for ours in self._ours):
            self.links_to_ours = True
            return False
        self.links[origin] = target
        if entered and any(is_inside(real, target) for real in self._chain(folder, origin)):
            self._fail(origin, "this link leads back to a folder that holds it", "Remove it, or exclude it.")
            return False
        self._skip_ours_in(path, target)
        return True

    def _skip_ours_in(self, path: str, real: str) -> None:
        self._skipped |= {
            os.path.join(path, os.path.relpath(ours, real)) for ours in self._ours if is_inside(ours, real)
        }

    def _add(self, origin: bytes, status: disk.FileStatus, route: Route, parents: Parents) -> bool:
        if is_regular := stat.S_ISREG(status.st_mode):
            self.files[origin] = stamp_of(status, self._before), route, parents
            if status.st_nlink > 1:
                self.hard_linked.add(origin)
        else:
            self._fail(origin, "it is not a regular file", "Remove it, or exclude it.")
        return is_regular

    def _fail(self, origin: bytes, message: str, hint: str | None = None) -> None:
        self.errors.append(about_file(self.config.sources, origin, message)._replace(hint=hint))


def _differ(stamp: bytes, other: bytes) -> bool:
    """Apart from whether they are old enough to trust."""
    return stamp[1:] != other[1:]
