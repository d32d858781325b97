"""A project's files as a git revision has them, in a folder of their own. The repository is only read."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping

from fsmr.paths import is_inside
from fsmr.store.environment import StoreError
from fsmr.wording import show

_SUBMODULE = b"160000"


class Revision:
    def __init__(self, inside: str, name: str, folder: str) -> None:
        """`inside` is any folder of the working tree, and `folder` an empty one. Raises StoreError."""
        up = os.fsdecode(_git(inside, "rev-parse", "--show-cdup")).strip()
        self.top, self._folder = os.path.normpath(os.path.join(inside, up)), folder
        self.copy = os.path.join(folder, "tree")
        try:
            found = _git(self.top, "rev-parse", "--verify", "--end-of-options", name).decode().strip()
            self._commit = _git(self.top, "rev-parse", "--verify", "--end-of-options", f"{found}^{{commit}}")
        except StoreError:
            hint = "A shallow clone, as CI makes, may need to fetch it first."
            raise StoreError(f"git knows no revision {show(name)}\n  {hint}") from None
        self._taken: list[str] = []

    def moved(self, path: str) -> str:
        """Where a path of the working tree is in the copy. One outside the repository stays."""
        inner = os.path.relpath(path, self.top) if is_inside(path, self.top) else None
        return path if inner is None else os.path.normpath(os.path.join(self.copy, inner))

    def has(self, path: str) -> bool:
        """Whether all that the revision has at a path of the copy has been checked out."""
        return not is_inside(path, self.copy) or any(is_inside(path, each) for each in self._taken)

    def check_out(self, paths: Iterable[str]) -> None:
        """Only what is at these paths of the copy, since a game's repository may be huge."""
        if wanted := [path for path in paths if not self.has(path)]:
            self._taken += wanted
            self._check_out(self.top, self._commit.decode().strip(), self.copy, set(wanted))

    def add_ignored(self, paths: Iterable[str]) -> None:
        """Copies what git ignores at these paths of the working tree, since no revision has it."""
        listed = _git(
            self.top, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"
        )
        ignored = {
            os.path.normpath(os.path.join(self.top, os.fsdecode(name))) for name in listed.split(b"\0")[:-1]
        }
        for path in (each for top in paths if is_inside(top, self.top) for each in _all_at(top)):
            if _is_within(path, ignored) and not os.path.lexists(copy := self.moved(path)):
                os.makedirs(copy if os.path.isdir(path) else os.path.dirname(copy), exist_ok=True)
                if os.path.isfile(path):
                    shutil.copy(path, copy)

    def _check_out(self, repository: str, commit: str, copy: str, wanted: set[str]) -> None:
        # With an index of its own, git writes files as a checkout would, through LFS and with its line ends.
        index = {"GIT_INDEX_FILE": os.path.join(self._folder, "index")}
        _git(
            repository,
            "-c",
            "core.splitIndex=false",
            "read-tree",
            "--no-sparse-checkout",
            commit,
            variables=index,
        )
        files, submodules = [], {}
        for entry in _git(repository, "ls-files", "--stage", "-z", variables=index).split(b"\0")[:-1]:
            facts, name = entry.split(b"\t", 1)
            path = os.path.join(copy, *os.fsdecode(name).split("/"))
            if facts.startswith(_SUBMODULE):
                if _is_within(path, wanted) or any(is_inside(each, path) for each in wanted):
                    submodules[os.path.join(repository, os.fsdecode(name))] = facts.split()[1].decode(), path
            elif _is_within(path, wanted):
                files.append(name + b"\0")
        prefix = f"--prefix={copy.replace(os.sep, '/')}/"
        _git(
            repository,
            "checkout-index",
            "-f",
            "-z",
            "--stdin",
            prefix,
            variables=index,
            input=b"".join(files),
        )
        for inner, (its_commit, path) in submodules.items():
            if os.path.exists(os.path.join(inner, ".git")):
                self._check_out(inner, its_commit, path, wanted)


def _all_at(path: str) -> Iterator[str]:
    yield from [path] * os.path.exists(path)
    for folder, inner, files in os.walk(path):
        inner[:] = [name for name in inner if name != "__pycache__"]  # it is of today's code
        yield from (os.path.join(folder, name) for name in (*inner, *files))


def _is_within(path: str, folders: set[str]) -> bool:
    while path not in folders and (above := os.path.dirname(path)) != path:
        path = above
    return path in folders


def _git(
    folder: str, *arguments: str, variables: Mapping[str, str] | None = None, input: bytes = b""
) -> bytes:
    environment = os.environ | dict(variables or {})
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, input=input, capture_output=True
        )
    except FileNotFoundError:
        raise StoreError("--git needs the program git, which was not found") from None
    if done.returncode:
        raise StoreError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
