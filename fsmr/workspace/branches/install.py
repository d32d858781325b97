"""Makes fsmr the merge driver and the text view of a project's sheets."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator

from fsmr.config.model import Config
from fsmr.core.paths import Root, is_inside
from fsmr.core.wording import counted
from fsmr.formats.catalog import FORMATS
from fsmr.sources import disk
from fsmr.sources.git import Repository, repository_of
from fsmr.sources.routes import Router
from fsmr.state.folder import OutputFolder
from fsmr.state.writing import FileChange, write_files
from fsmr.translations.lock import lock_path
from fsmr.workspace.branches.keys import readers_of

PROJECTS = "fsmr.project"  # in git's config: each one's config file
CONFLICT = 3  # the driver's exit status. Python's for a crash is 1
_ATTRIBUTES = {"csv": "merge=fsmr", "tsv": "merge=fsmr", "xlsx": "merge=fsmr diff=fsmr"}


def install(config: Config, notice: Callable[[str], None]) -> Iterator[str]:
    """Yields what it has done. A source may be in another repository than the config, such as a submodule."""
    router, config_file = Router(config), os.path.realpath(config.text.file or "")
    for root in (os.path.realpath(source.root) for source in config.sources):
        repository = repository_of(os.path.join(root, "any"))
        loaders = {
            name: readers[0].loader.use
            for name in repository.files(root)
            if (readers := readers_of(config, router, repository.path(name)))
        }
        loaders = {name: loader for name, loader in loaders.items() if loader in _ATTRIBUTES}
        for key, value in _settings().items():
            repository.configure(key, value)
        repository.configure(PROJECTS, repository.name(config_file), is_one_of_many=True)

        folder = os.path.commonpath([root, config_file]) if is_inside(config_file, repository.top) else root
        path = os.path.join(folder, ".gitattributes")
        old = disk.read(path) if os.path.exists(path) else None
        lines = _lines(os.path.relpath(root, folder), loaders)
        if is_inside(config_file, repository.top) and any(job.languages for job in config.jobs.values()):
            lock = os.path.relpath(os.path.realpath(lock_path(config)), folder).replace(os.sep, "/")
            lines.append(os.fsencode(f"{_quoted('/' + _literal(lock))} merge=union"))
        new = _with_lines(old or b"", lines, is_overruled=bool(_overruled(repository, loaders)))
        with OutputFolder(config.output, notice) as output:
            write_files(config, {path: FileChange(old, new)}, output)
        yield f"git now merges {counted(len(loaders), 'sheet')} by key and field"
        if old != new:
            yield f"commit {Root(os.getcwd()).relative(path)}, which has new lines"
        yield from _remarks(repository, loaders)


def _settings() -> dict[str, str]:
    """Git gives these to a shell. Whatever goes wrong in fsmr, git's own merge follows."""
    # A client may lack the PATH of this shell. With -P, no module is taken from the repository.
    fsmr = f"{shlex.quote(sys.executable)} -P -m fsmr git"
    driver = f"{fsmr.replace('%', '%%')} merge"
    usual = "git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B"
    files = "-- %O %A %B %P"
    return {
        "merge.fsmr.name": "fsmr: sheets, by key and field",
        "merge.fsmr.driver": (
            f"{driver} {files}; case $? in 0) ;; {CONFLICT}) exit 1;; *) {usual} || exit 1;; esac"
        ),
        # Where there are several merge bases, this makes one of them. A workbook that it cannot make must be
        # unreadable: one side would pass for the base, and hide a conflict.
        "merge.fsmr.recursive": "fsmr-bases",
        "merge.fsmr-bases.name": "fsmr: the merge bases of a sheet",
        "merge.fsmr-bases.driver": (
            f"{driver} --bases {files} || {usual} 2>/dev/null || [ $? -lt 128 ] || echo >%A"
        ),
        "diff.fsmr.textconv": f'view() {{ {fsmr} text -- "$1" || git hash-object -- "$1"; }}; view',
        "diff.fsmr.xfuncname": r"^\[.*\]$",
    }


def _lines(source: str, loaders: dict[str, str]) -> list[bytes]:
    """By extension, so that they hold for new files and jobs too. The driver leaves other files to git."""
    endings = {f".{each}": loader for loader in _ATTRIBUTES for each in FORMATS[loader].extensions}
    for name, loader in loaders.items():
        endings.setdefault(os.path.splitext(name)[1] or os.path.basename(name), loader)
    start = "" if source == "." else _literal(source.replace(os.sep, "/")) + "/"
    patterns = {f"/{start}**/*{_literal(ending)}": loader for ending, loader in endings.items()}
    return [os.fsencode(f"{_quoted(each)} {_ATTRIBUTES[loader]}") for each, loader in patterns.items()]


def _literal(name: str) -> str:
    return re.sub(r"[\\*?\[]", r"\\\g<0>", name)


def _quoted(pattern: str) -> str:
    if not re.search(r'[\0- "]', pattern):
        return pattern
    return '"' + re.sub(r'[\0-\x1f"\\]', lambda found: f"\\{ord(found[0]):03o}", pattern) + '"'


def _with_lines(content: bytes, lines: list[bytes], is_overruled: bool) -> bytes:
    """A later line overrules an earlier one, so ours go last."""
    old = content.splitlines(keepends=True)
    if not is_overruled and set(lines) <= {line.strip() for line in old}:
        return content
    end = b"\r\n" if b"\r\n" in content else b"\n"
    kept = b"".join(line for line in old if line.strip() not in lines)
    return kept + end * (kept[-1:] not in b"\n") + b"".join(line + end for line in lines)


def _overruled(repository: Repository, loaders: dict[str, str]) -> list[str]:
    drivers = repository.attribute("merge", loaders)
    return [name for name in loaders if drivers.get(name) != "fsmr"]


def _remarks(repository: Repository, loaders: dict[str, str]) -> Iterator[str]:
    if in_lfs := list(repository.attribute("filter", loaders).values()).count("lfs"):
        yield f"Git LFS goes on storing {counted(in_lfs, 'sheet')}, which fsmr merges all the same"
    for name in _overruled(repository, loaders):
        yield f"{name} is left out, since another file of attributes sets its `merge`"
