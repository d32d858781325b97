"""What fsmr asks of git."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fsmr.core.wording import show
from fsmr.store.environment import StoreError

LINK, SUBMODULE = "120000", "160000"
# Git sets these for a hook, and they would then hold for any folder and any submodule.
_OF_A_HOOK = ("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE")
_PLAIN_INDEX = {"core.splitIndex": "false", "core.sparseCheckout": "false", "core.fsmonitor": ""}


class IndexEntry(NamedTuple):
    name: str
    mode: str
    id: str
    is_sparse: bool = False
    is_assumed_unchanged: bool = False


class Repository:
    def __init__(self, git_dir: str, top: str, index: str | None = None) -> None:
        """`top` is its work tree. With an `index` file of its own, that may be any folder."""
        self.git_dir, self.top = git_dir, top
        self._environment = _environment() | {"GIT_DIR": git_dir, "GIT_WORK_TREE": top}
        self._settings = dict(_PLAIN_INDEX) if index else {}
        if index:
            self._environment["GIT_INDEX_FILE"] = index

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.top, name))

    def name(self, path: str) -> str:
        return os.path.relpath(path, self.top).replace(os.sep, "/")

    def commit(self, name: str) -> str:
        try:
            found = self._git("rev-parse", "--verify", "--end-of-options", name).strip()
            return self._git("rev-parse", "--verify", "--end-of-options", f"{found}^{{commit}}").strip()
        except StoreError:
            hint = "A shallow clone, as CI makes, may need to fetch it first."
            raise StoreError(f"git knows no revision {show(name)}\n  {hint}") from None

    def entries(self) -> Iterator[IndexEntry]:
        for line in self._git("ls-files", "--stage", "-v", "-z").split("\0")[:-1]:
            facts, name = line.split("\t", 1)
            status, mode, id, _ = facts.split()
            yield IndexEntry(name, mode, id, status.upper() == "S", status.islower())

    def entries_of(self, commit: str) -> Iterator[IndexEntry]:
        for line in self._git("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]:
            facts, name = line.split("\t", 1)
            mode, _, id = facts.split()
            yield IndexEntry(name, mode, id)

    def unstaged(self) -> list[str]:
        """The names of what is edited, gone or new since it was last added. The index is not written."""
        return self._git("ls-files", "--modified", "--others", "--exclude-standard", "-z").split("\0")[:-1]

    def ignored(self) -> Iterator[str]:
        listed = self._git("ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z")
        return map(self.path, listed.split("\0")[:-1])

    def read_tree(self, commit: str) -> None:
        self._git("read-tree", commit)

    def run_filters_in(self, folder: str) -> None:
        """A filter's command may name a script of the working tree."""
        for key, command in self._config("--get-regexp", r"^filter\..*\.(smudge|process)$"):
            if command:
                self._settings[key] = f"cd {shlex.quote(folder)} && {command}"

    def write(self, names: Iterable[str]) -> None:
        """As a checkout would: through LFS, and with the line ends that the attributes ask for."""
        if listed := "".join(name + "\0" for name in names):
            self._git("checkout-index", "-f", "-z", "--stdin", input=listed)

    def kept_submodule(self, name: str) -> list[str]:
        """Where git keeps the repository of the index's submodule, even once it is moved or removed."""
        paths = self._config("--blob", ":.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
        known = [key[len("submodule.") : -len(".path")] for key, path in paths if path == name]
        homes = self.git_dir, self.path(self._git("rev-parse", "--git-common-dir").rstrip("\n"))
        return [os.path.join(home, "modules", each) for home in homes for each in known]

    def files(self, folder: str) -> list[str]:
        """The names of those in it that are tracked, or could be."""
        options = "--cached", "--others", "--exclude-standard", "-z"
        return self._git("ls-files", *options, "--", f":(literal){folder}").split("\0")[:-1]

    def unmerged(self) -> dict[str, dict[int, str]]:
        """The blobs of each file in conflict, by stage: 1 is the base, 2 is ours and 3 is theirs."""
        found: dict[str, dict[int, str]] = {}
        for line in self._git("ls-files", "--unmerged", "-z").split("\0")[:-1]:
            facts, name = line.split("\t", 1)
            _, id, stage = facts.split()
            found.setdefault(name, {})[int(stage)] = id
        return found

    def attribute(self, attribute: str, names: Iterable[str]) -> dict[str, str]:
        """Its value for each file that has one."""
        listed = "".join(name + "\0" for name in names)
        words = self._git("check-attr", "-z", "--stdin", attribute, input=listed).split("\0")
        pairs = zip(words[::3], words[2::3], strict=False)
        return {name: value for name, value in pairs if value not in ("unspecified", "unset")}

    def blob(self, id: str, name: str | None = None) -> bytes:
        """With a file's name, as a checkout would write it there."""
        return self._bytes("cat-file", *(("--filters", f"--path={name}") if name else ("blob",)), id)

    def blob_id(self, content: bytes, name: str | None = None, keep: bool = False) -> str:
        """With a file's name, of what `git add` would make of it there."""
        options = [f"--path={name}" if name else "--no-filters", *["-w"] * keep]
        return self._bytes("hash-object", *options, "--stdin", input=content).decode().strip()

    def add(self, name: str) -> None:
        self._git("update-index", "--", name)

    def settings(self, key: str) -> list[str]:
        return [value for _, value in self._config("--get-regexp", f"^{re.escape(key)}$")]

    def configure(self, key: str, value: str, is_one_of_many: bool = False) -> None:
        if not (is_one_of_many and value in self.settings(key)):
            self._git("config", "--local", "--add" if is_one_of_many else "--replace-all", "--", key, value)

    def _config(self, *arguments: str) -> list[tuple[str, str]]:
        try:
            found = self._git("config", "-z", *arguments)
        except StoreError:  # nothing matches
            return []
        return [each.partition("\n")[::2] for each in found.split("\0")[:-1]]

    def _git(self, *arguments: str, input: str = "") -> str:
        return os.fsdecode(self._bytes(*arguments, input=os.fsencode(input)))

    def _bytes(self, *arguments: str, input: bytes = b"") -> bytes:
        settings = [word for key, value in self._settings.items() for word in ("-c", f"{key}={value}")]
        return _run([*settings, *arguments], self.top, self._environment, input)


def repository_of(file: str) -> Repository:
    """The one around a file, or around what it links to, or else the one that the variables name."""
    folders = (os.path.dirname(each) for each in (file, os.path.realpath(file)))
    ways = [(folder, _environment()) for folder in folders]
    if "GIT_WORK_TREE" in os.environ:
        ways.append((os.curdir, dict(os.environ)))
    errors = []
    for folder, environment in ways:
        try:
            found = _run(["rev-parse", "--absolute-git-dir", "--show-toplevel"], folder, environment)
        except StoreError as error:
            errors.append(error)
        else:
            git_dir, top = map(os.path.realpath, os.fsdecode(found).splitlines())
            return Repository(git_dir, top)
    raise errors[0]


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}


def _run(arguments: list[str], folder: str, environment: dict[str, str], input: bytes = b"") -> bytes:
    if not os.path.isdir(folder):
        raise StoreError(f"there is no folder {folder}")
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=environment, input=input, capture_output=True
        )
    except FileNotFoundError:
        raise StoreError("this needs the program git, which was not found") from None
    if done.returncode:
        raise StoreError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
