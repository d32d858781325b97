"""Compares the world with what the last successful build recorded, and records it anew."""

import os
from collections.abc import Iterable

from fsmr import wire
from fsmr.config.files import files_matching
from fsmr.config.model import Config, Job, moved_job, stored_config
from fsmr.core.paths import Root
from fsmr.plan.checks import SCHEMAS_JOB
from fsmr.plan.jobs import all_jobs
from fsmr.sources.dependencies import (
    UNKNOWN,
    Kind,
    Seen,
    agree,
    dependency_id,
    digest_file,
    digest_names,
    digest_of,
    look_again,
    matches_of,
    moved,
)
from fsmr.sources.disk import NO_STAMP, STAMP, is_trusted, size_in
from fsmr.sources.origins import absolute_path
from fsmr.sources.tree import Tree
from fsmr.state.bookkeeping import (
    DEPENDENCIES,
    DIGEST_SIZE,
    FILES,
    Bookkeeping,
    Databases,
    encode_record,
    origin_in,
)
from fsmr.state.last_build import LastBuild
from fsmr.state.summaries import short_name
from fsmr.state.writer import Writer

_NO_RECORD = bytes(STAMP.size + DIGEST_SIZE)
Fingerprint = dict[str, bytes]

_KEYS = {"tables": "from"}
_TYPE, _TYPES = "the type ", "its types"
_PARAMS = "the order of params"


def fingerprints(jobs: dict[str, Job], config: Config) -> dict[str, Fingerprint]:
    """Sums up all of the config that can change a job's rows or diagnostics, part by part.

    Each part has the name that people know it by, so a job that runs again can say which one changed.
    """
    stored, relative = stored_config(config), config.root.relative
    return {name: _fingerprint(moved_job(job, relative), stored) for name, job in jobs.items()}


def differences(old: Fingerprint, new: Fingerprint) -> list[str]:
    """The names of the parts that changed, less those that only follow from others."""
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    causes = [
        name
        for name in changed
        if name not in (_TYPES, _PARAMS) and (not name.startswith(_TYPE) or (name in old and name in new))
    ]
    return causes or changed


def _fingerprint(job: Job, config: Config) -> Fingerprint:
    parts: dict[str, object] = {_KEYS.get(field, field): value for field, value in job._asdict().items()}
    del parts["params"], parts["declarations"]
    del parts["constants"], parts["indexes"]  # only exports read them
    if not job.is_check:  # they are run by jobs of their own
        del parts["checks"]
    parts["depends"] = job.depends, parts.pop("variables")
    parts[_PARAMS] = list(job.params)
    parts |= {f"params.{name}": [value] for name, value in job.params.items()}
    parts |= {_TYPE + name: digest for name, digest in job.declarations.items()}
    parts[_TYPES] = parts.pop("reads_as"), parts.pop("type_digest"), job.loader and job.loader.typed
    parts["loader"] = job.loader and job.loader._replace(typed=b"")
    parts["plugin_path"] = config.plugin_path
    if job.files:
        parts |= {"source": config.sources, "loaders": config.loaders, "schemas": config.schemas}
        parts["exclude"] = job.exclude, config.exclude
        parts["directory_files"] = job.directory_files, config.directory_files
    if job.name == SCHEMAS_JOB:  # jobs decide which files it sees, and how they are loaded
        parts["jobs"] = [
            (each.files, each.exclude, each.directory_files, each.loader) for each in config.jobs.values()
        ]
    # Most parts of most jobs are None or False, and the state is written at every commit.
    return {name: digest_of(wire.encode(part)) for name, part in parts.items() if part not in (None, False)}


class FileChanges:
    def __init__(self, tree: Tree, databases: Databases, suspects: Iterable[bytes] | None) -> None:
        """`suspects` are the only files that can have changed, if that is known."""
        self._tree, self._databases = tree, databases
        self.changed: set[bytes] = set()  # edited, added or gone
        self.outdated: dict[bytes, bytes] = {}  # their digests before
        self.unsettled: set[bytes] = set()  # after `save`: those that changed under the build
        self._restamped: dict[bytes, bytes] = {}  # files whose records must be written, with their digests
        if suspects is None:
            records = dict(databases.scan(FILES))
            for origin, (stamp, _, _) in tree.files.items():
                record = records.pop(origin, None) or records.pop(short_name(origin), None)
                # The one test made for every file of a build with nothing to do.
                if not (record and record.startswith(stamp) and stamp[0]):
                    self._compare(origin, record)
            for name, record in records.items():
                self._compare(origin_in(name, record), record)
        else:
            for origin in suspects:
                self._compare(origin, databases.get(FILES, short_name(origin)))

    def digest(self, origin: bytes) -> bytes:
        """The file's digest as of this build's start, or UNKNOWN if that would take reading it."""
        if origin in self._restamped:
            return self._restamped[origin]
        return _digest_in(self._databases.get(FILES, short_name(origin)) or _NO_RECORD)

    def save(self, writer: Writer, observed: dict[bytes, bytes]) -> bool:
        """`observed` is what workers really read. Returns whether anything was written."""
        digests = self._restamped.copy()
        for origin, digest in observed.items():
            if origin in self._tree.files and (expected := self.digest(origin)) != digest:
                # Jobs have seen two versions of it, so none may count as up to date.
                digests[origin] = digest if expected == UNKNOWN else UNKNOWN
            if digests.get(origin) == UNKNOWN:
                self.unsettled.add(origin)
        records = {}
        for origin in sorted(digests):
            name, digest = short_name(origin), digests[origin]
            if digest == UNKNOWN and origin not in observed:
                digest = self._read(origin)
            record = self._tree.files[origin][0] + digest if len(digest) == DIGEST_SIZE else _NO_RECORD
            record += b"" if name == origin else origin
            if record != writer.get(FILES, name):
                records[name] = record
        writer.put(FILES, list(records), list(records.values()))
        gone = writer.delete(
            FILES, [short_name(each) for each in self.changed if each not in self._tree.files]
        )
        return bool(records or gone)

    def _compare(self, origin: bytes, record: bytes | None) -> None:
        if file := self._tree.files.get(origin):
            stamp = file[0]
            if record and record.startswith(stamp) and is_trusted(stamp):
                return
            # A new size needs no digest to prove a change, and the worker will read the file anyway.
            digest = self._read(origin) if record and size_in(record) == size_in(stamp) else UNKNOWN
            self._restamped[origin] = digest
            if record and digest != UNKNOWN and digest == _digest_in(record):
                return
        if file or record:
            self.changed.add(origin)
        if record:
            self.outdated[origin] = _digest_in(record)

    def _read(self, origin: bytes) -> bytes:
        digest = digest_file(absolute_path(self._tree.config.sources, origin))
        return digest if len(digest) == DIGEST_SIZE else UNKNOWN


def _digest_in(record: bytes) -> bytes:
    return UNKNOWN if record.startswith(_NO_RECORD) else record[STAMP.size : len(_NO_RECORD)]


class DependencyChanges:
    def __init__(self, databases: Databases, root: Root) -> None:
        self._root = root
        self._recorded = Bookkeeping(databases, root).dependencies()
        self.now = {dependency: look_again(dependency, seen) for dependency, seen in self._recorded.items()}
        self.kept: dict[str, Seen] = {}  # after `save`: what the next build will compare with
        self.changed = {
            dependency
            for dependency, seen in self._recorded.items()
            if seen.digest != self.now[dependency].digest
        }

    def save(self, writer: Writer, observed: dict[str, bytes]) -> bool:
        relative, absolute = self._root.relative, self._root.absolute
        spelt, observed = observed, {}
        for dependency, digest in spelt.items():  # as the next build will read it back
            is_known = dependency in self._recorded
            agree(
                observed, {dependency if is_known else moved(moved(dependency, relative), absolute): digest}
            )
        # Whatever depended on a changed dependency has run again, and has observed it if it still does.
        kept = self.kept = {
            dependency: seen
            for dependency, seen in self.now.items()
            if dependency not in self.changed or dependency in observed
        }
        for dependency, digest in observed.items():
            if kept.setdefault(dependency, Seen(NO_STAMP, digest)).digest != digest:
                kept[dependency] = Seen(NO_STAMP, UNKNOWN)
        fresh = {
            moved(each, relative): seen for each, seen in kept.items() if seen != self._recorded.get(each)
        }
        records = [encode_record((name, *seen)) for name, seen in fresh.items()]
        writer.put(DEPENDENCIES, list(map(dependency_id, fresh)), records)
        unused = [moved(each, relative) for each in self._recorded.keys() - kept.keys()]
        gone = writer.delete(DEPENDENCIES, map(dependency_id, unused))
        return bool(fresh or gone)


def is_up_to_date(build: LastBuild, config: Config) -> bool:
    """Whether a build would have nothing to do. This only reads."""
    if build.state.fingerprints != fingerprints(all_jobs(config), config):
        return False
    tree = Tree(config)
    tree.walk()
    return not (
        tree.errors
        or FileChanges(tree, build.databases, None).changed
        or DependencyChanges(build.databases, config.root).changed
    )


def config_dependencies(config: Config) -> dict[str, bytes]:
    """Its file, its type files and the patterns that found them, with their digests when it was read."""
    file, types = config.text.file, config.types
    digests = {f"{Kind.CONTENT}{file}": digest_of(config.text.content)}
    digests |= {Kind.CONTENT + path: bytes.fromhex(digest) for path, digest in types.files.items()}
    for pattern in types.patterns:
        if os.path.abspath(os.path.join(config.folder, pattern)) not in types.files:
            paths = files_matching(config.folder, pattern)
            is_same = set(paths) <= {file, *types.files}
            digests[matches_of(config.folder, pattern)] = digest_names(paths) if is_same else UNKNOWN
    return digests
