"""Leaves the idle note after a build, if stamps alone can show that the next has nothing to do."""

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

from fsmr.config.model import Config, receipt_of
from fsmr.config.read import read_config, with_storable_params
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.paths import Root, is_inside
from fsmr.core.wording import duration
from fsmr.engine.changes import config_dependencies
from fsmr.engine.options import Listener
from fsmr.formats import INSTALLED
from fsmr.report import ConfigError, FileCounts, JobReport, JobStatus, Report
from fsmr.sources import disk, installed
from fsmr.sources.dependencies import MARKS, Kind, Watchlist, kind_of, moved, subject_of
from fsmr.sources.origins import file_origin
from fsmr.sources.tree import Tree
from fsmr.state import idle_note

_STAMPED = (Kind.CONTENT, Kind.EXISTS)
# Not FAT, network drives or a virtual machine's shared folders.
_OF_LINUX = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "tmpfs", "overlay", "squashfs", "erofs"}
_OF_MACOS = ("/", "/System/Volumes/Data")


class _Doubt(Exception):
    """Something may change, or may have changed, without a new stamp."""


def request_of(config: Config) -> idle_note.Request | None:
    if not (config.text.file and (given := config.text.overrides)):
        return None
    return idle_note.Request(config.text.file, config.output, [*given.source], [*given.settings])


class IdleNotes:
    def __init__(self, tree: Tree, listener: Listener) -> None:
        """Make it before any work: plugins on threads change the import path, which is part of a request."""
        self._tree, self._listener = tree, listener
        self._before, self._request = disk.trusted_before(), request_of(tree.config)
        self._store = b""
        with suppress(OSError):  # there is no output yet
            self._store = self._request.store_stamps() if self._request else b""

    def leave(self, watchlist: Watchlist, report: Report) -> None:
        """For a builder that holds the lock, and has just succeeded."""
        config = self._tree.config
        if not self._request:
            return
        if os.path.exists(os.path.join(config.output, idle_note.FILE)):
            with suppress(OSError):
                idle_note.restamp(self._request, self._store)
            return
        if (summary := self._listener.summary_of(report := _with_nothing_done(report))) is None:
            return
        with suppress(_Doubt, OSError, ValueError, ConfigError):
            written = _Writer(self._tree, self._request, self._before).write(watchlist)
            written.summary = summary.removesuffix(f"{duration(report.seconds)})\n")
            written.report = json.dumps(report._replace(warnings=()).as_dict())
            written.warnings = [_plain(each, config.root) for each in report.warnings]
            written.save(config.output)


class _Writer:
    def __init__(self, tree: Tree, request: idle_note.Request, before: int) -> None:
        self._tree, self._config, self._request, self._before = tree, tree.config, request, before
        self._anchors = request.anchors
        self._note, self._stamps = idle_note.Note(), list[bytes]()
        self._devices: set[int] = set()

    def write(self, watchlist: Watchlist) -> idle_note.Note:
        config, written, relative = self._config, self._note, self._config.root.relative
        given = config.text.overrides
        if given is None or self._tree.links_to_ours:
            raise _Doubt
        self._add_trees()
        for path in dict.fromkeys(
            [*_of_the_config(config), *_of_the_engine(), *(each.folder for each in self._anchors[2:])]
        ):
            self._add_other(path)
        for dependency, digest in (watchlist.digests() | config_dependencies(config)).items():
            if (kind := kind_of(dependency)) in _STAMPED:
                self._add_other(subject_of(dependency))
            elif kind not in MARKS:
                written.measured[moved(dependency, relative)] = digest
        exported = [path for export in config.exports.values() for path in export.paths]
        followed = [
            *config.plugin_path,
            *(source.root for source in config.sources),
            config.output,
            *exported,
        ]
        written.followed = list(map(relative, followed))
        written.digest = self._request.digest(written, self._stamps)
        written.store = self._request.store_stamps()
        # Last, so that these stamps are known to be those of what the build used.
        if (
            watchlist.has_changed()
            or with_storable_params(read_config(self._request.config, given)) != config
        ):
            raise _Doubt
        return written

    def _add_trees(self) -> None:
        tree, files = self._tree, self._tree.files
        if not all(disk.is_trusted(file[0]) for file in files.values()):
            raise _Doubt
        others = sorted({*tree.folders(), *tree.links} - files.keys())
        for number, source in enumerate(self._config.sources):
            prefix, inside = file_origin(number, ""), os.path.join(source.root, "")
            walked = [origin for origin in files if origin.startswith(prefix)]
            paths = _paths_of([origin for origin in others if origin.startswith(prefix)])
            self._stamps += [files[origin][0] for origin in walked]
            self._stamps += [self._stamp(inside + path.replace("/", os.sep)) for path in paths]
            listed = "\0".join(path or "." for path in (*_paths_of(walked), *paths))
            self._note.trees.append((self._config.root.relative(source.root), listed))

    def _add_other(self, path: str) -> None:
        holders = (number for number, anchor in enumerate(self._anchors) if is_inside(path, anchor.folder))
        anchor = next(holders, 0)
        self._note.others.append((anchor, self._anchors[anchor].relative(path)))
        self._stamps.append(self._stamp(path))

    def _stamp(self, path: str) -> bytes:
        try:
            status = disk.status(path)
        except (FileNotFoundError, NotADirectoryError):
            return disk.ABSENT
        if stat.S_ISDIR(status.st_mode) and status.st_dev not in self._devices:
            self._devices.add(status.st_dev)
            if not stamps_its_folders(path):
                raise _Doubt
        if not disk.is_trusted(stamp := disk.stamp_of(status, self._before)):
            raise _Doubt
        return stamp


def _paths_of(origins: list[bytes]) -> list[str]:
    """As `path_of`, but quicker, for many origins that are not those of pieces."""
    return [origin[2:].replace(b"\0", b"/").decode("utf-8", "surrogatepass") for origin in origins]


def _of_the_config(config: Config) -> Iterator[str]:
    """What must exist for it to be right, and what its warnings look at."""
    yield from (*config.plugin_path[1:], *config.schemas.values(), *config.assets.values())
    for job in config.jobs.values():
        yield from filter(None, [job.schema, *(job.depends or ())])
    for name in config.added_loaders:
        yield from installed.added_files(INSTALLED, name)
    for path in (path for export in config.exports.values() for path in export.paths):
        if any(is_inside(path, source.root) for source in config.sources):
            yield from (path, receipt_of(path))


def _of_the_engine() -> Iterator[str]:
    for folder, subfolders, names in (each for top in installed.OWN_FOLDERS for each in os.walk(top)):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        yield from (folder, *(os.path.join(folder, name) for name in names))
    yield from installed.library_records()


def _plain(warning: Diagnostic, root: Root) -> tuple[object, ...]:
    file, span = warning.file and root.relative(warning.file), warning.span and tuple(warning.span)
    hint = warning.hint and str(warning.hint)  # marshal takes no Suggestion
    return tuple((warning._asdict() | {"file": file, "span": span, "hint": hint, "field": ()}).values())


def _with_nothing_done(report: Report) -> Report:
    jobs = {
        name: JobReport(JobStatus.UNCHANGED, "", 0, job.rows, 0, job.bytes, 0.0, job.needs, job.refs)
        for name, job in report.jobs.items()
    }
    return Report(
        warnings=report.warnings, build=report.build, files=FileCounts(report.files.seen), jobs=jobs
    )


def stamps_its_folders(folder: str) -> bool:
    """Whether a folder's stamp there is sure to change when a name in it comes or goes. Raises OSError."""
    if sys.platform == "win32":
        return disk.status(folder).has_change_time
    if sys.platform == "darwin":
        return any(disk.status(folder).st_dev == disk.status(volume).st_dev for volume in _OF_MACOS)
    real, deepest, kind = os.path.realpath(folder), "", ""
    for line in disk.read("/proc/self/mounts").splitlines():
        _, escaped, its_kind, *_ = line.split(b" ")
        point = os.fsdecode(escaped.decode("unicode_escape").encode("latin-1"))
        if is_inside(real, point) and len(point) >= len(deepest):  # a later mount hides an earlier one
            deepest, kind = point, its_kind.decode()
    return kind in _OF_LINUX
