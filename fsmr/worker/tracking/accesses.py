"""Records what plugin code looks at: files, folders, the environment, and programs that it starts.

Most of that raises an audit event. The functions of `os` that raise none are wrapped.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, wraps
from types import FrameType
from typing import Any

from fsmr.core.paths import is_inside
from fsmr.platform import WORKER_VARIABLES
from fsmr.sources import disk
from fsmr.sources.dependencies import MISSING, Kind, Seen, digest_variable, look_again
from fsmr.store.environment import BOOKKEEPING, DATA_FILE, LOCK_FILE
from fsmr.worker.tracking.copies import Copies, Hearer, Patch, database_path, may_write_to_file
from fsmr.worker.tracking.graph import DependencyGraph
from fsmr.worker.tracking.state import ModuleState

_CHILDREN = {
    *("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty"),
    *("os.startfile", "_winapi.CreateProcess"),
}
_TEMPORARY = {"tempfile.mkdtemp", "tempfile.mkstemp"}
_NATIVE = {"ctypes.dlopen", "ctypes.dlsym"}
_SETTING = {"os.putenv", "os.unsetenv"}
_AUDITED = {
    *("open", "sqlite3.connect", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "os.remove"),
    *(*_NATIVE, *_SETTING, *_CHILDREN, *_TEMPORARY),
}
_REPLACING = os.O_TRUNC | os.O_EXCL
_WRITING = os.O_WRONLY | os.O_RDWR | _REPLACING
_COPY_FILE_COPY_SYMLINK = 0x800
_NEVER_SEEN = Seen(b"", b"")


class Accesses:
    def __init__(self, graph: DependencyGraph, output: str, state: ModuleState) -> None:
        self._graph, self._state = graph, state
        self._set: dict[str, str | None] = {}  # variables that calls have set, with their values before
        self._seen: dict[str, Seen] = {}
        ours = [os.path.join(output, name) for name in (BOOKKEEPING, DATA_FILE, LOCK_FILE)]
        self._ignored = ["/proc", "/sys", "/dev", *ours]
        self._scratch: set[str] = set()  # files and folders that plugins wrote before they looked at them
        self._made: set[str] = set()  # those that they looked for first
        self._opened: deque[str] = deque(maxlen=64)
        self._variables = dict(os.environ)  # what a plugin sets itself is no dependency
        self._started = disk.now()
        self.copies = Copies(self.is_plugin, self._on_event)

    def install(self, patch: Patch, undo: ExitStack) -> None:
        _hearers().append(self._on_audit)
        undo.callback(_hearers().remove, self._on_audit)
        undo.callback(self.restore_variables)
        _wrap_os(patch, self)

    def restore_variables(self) -> None:
        """On threads, the process outlives a job that keeps state in its environment."""
        while self._set:
            variable, value = self._set.popitem()
            os.environ.pop(variable, None)
            os.environ.update({} if value is None else {variable: value})

    def is_plugin(self, frame: FrameType | None) -> bool:
        return bool(self._graph.on_stack(frame))

    def path_of(self, status: os.stat_result) -> str | None:
        """The open file that this is the status of."""
        for path in reversed(self._opened):
            with suppress(OSError):
                if os.path.samestat(status, os.stat(path)):
                    return path
        return None

    def on_look(self, kind: Kind, path: Any, frame: FrameType | None) -> None:
        if (nodes := self._graph.on_stack(frame)) and (tracked := self._tracked(path, nodes)):
            self._depend(nodes, kind + tracked)

    def on_place(self, frame: FrameType | None) -> None:
        for node in self._graph.on_stack(frame):
            self._graph.add_once(node, Kind.KNOWS_PLACE)

    def on_variable(self, name: str | None, frame: FrameType | None) -> None:
        """None stands for the names of all of them."""
        if name not in WORKER_VARIABLES and name != "" and (nodes := self._graph.on_stack(frame)):
            name = (name or "").upper() if os.name == "nt" else name or ""
            digest = digest_variable(name, self._variables)
            for node in nodes:
                self._graph.add(node, Kind.VARIABLE + name, digest)

    def on_child(self, frame: FrameType | None) -> None:
        self._graph.add_unseen(self._graph.on_stack(frame), "starts a child process")

    def _on_audit(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        self._on_event(event, arguments, frame)
        if self.copies.folder and _is_change(event, arguments):
            path = _path_in(event, arguments)
            if self.copies.of(path, frame) is not path:  # by a function that `Copies` cannot wrap
                problem = "a build that is only tried gives it a private copy, so it must be opened with"
                raise PermissionError(f"{path}: {problem} open(), os.open() or sqlite3.connect()")

    def _on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not (nodes := self._graph.on_stack(frame)):
            return
        if event in _CHILDREN:
            self.on_child(frame)
        elif event in _NATIVE:
            if not _is_importing_ctypes(frame):  # which loads the C library or kernel32, and calls neither
                self._graph.add_unseen(nodes, "loads a native library")
                self.on_look(Kind.CONTENT, arguments[0], frame)
        elif event in _SETTING:
            if nodes[0] in self._graph.project:
                self._on_setting(os.fsdecode(arguments[0]))
        else:
            if event in ("os.rename", "os.remove") and self._graph.is_surely_plugin(nodes):
                self._on_taking_away(self._tracked(arguments[0], nodes))
            if path := self._tracked(_path_in(event, arguments), nodes):
                self._on_path(event, arguments, frame, path, nodes)

    def _on_path(
        self, event: str, arguments: tuple[Any, ...], frame: FrameType | None, path: str, nodes: list[str]
    ) -> None:
        if event in _TEMPORARY:
            self._scratch.add(path)
        elif event == "sqlite3.connect":
            self._depend(nodes, Kind.CONTENT + path)
            self._depend(nodes, Kind.JOURNAL + path)
            if _is_change(event, arguments):
                self.copies.take(path, is_database=True)
        elif event in ("os.listdir", "os.scandir"):
            # The files that could change an import are recorded one by one.
            if not (frame and frame.f_code.co_filename.startswith("<frozen importlib")):
                self._depend(nodes, Kind.LISTING + path)
        elif event == "open" and not arguments[2] & _WRITING:
            self._opened.append(path)
            self._depend(nodes, Kind.CONTENT + path)
        elif self._graph.is_surely_plugin(nodes):
            self._on_change(event, arguments[2] if event == "open" else _REPLACING, path, nodes)

    def _on_setting(self, variable: str) -> None:
        if not self._state.is_binding:
            self._state.on_rewrite("os.environ")
            self._set.setdefault(variable, os.environ.get(variable))

    def _on_change(self, event: str, flags: int, path: str, nodes: list[str]) -> None:
        """Were all of a plugin's own writing a dependency, each build would make the next one necessary."""
        if flags & os.O_RDWR and not flags & _REPLACING:
            self._depend(nodes, Kind.CONTENT + path)
        content, entry = self._seen.get(Kind.CONTENT + path), self._seen.get(Kind.ENTRY + path)
        if event == "os.remove":
            if path in self._made or (entry and not content):  # scratch space after all
                self._scratch.add(path)
                self._graph.disown(path)
        elif event != "os.mkdir" and content and content.digest != MISSING:
            self._on_rewrite(path)
        elif (content or entry) and not os.path.exists(path):  # such as default settings
            if event != "os.mkdir":
                self._on_rewrite(path)
            self._made.add(path)
            self._seen.pop(Kind.CONTENT + path, None)
            self._graph.expect(path, nodes, is_file=event != "os.mkdir")
        elif event != "os.mkdir" and flags & _REPLACING and (event != "open" or not os.path.isdir(path)):
            # `tempfile` names the folder when it opens a file there.
            self._scratch.add(path)

    def _on_rewrite(self, path: str) -> None:
        self._state.on_rewrite(path)
        self.copies.take(path)

    def _on_taking_away(self, path: str | None) -> None:
        """Of a file that was read, as for a backup. Unless it may be what a program has just written."""
        if not path or path in self._made or Kind.CONTENT + path not in self._seen:
            return
        if os.path.isfile(path) and not (
            self._graph.has_unseen and disk.status(path).st_ctime_ns > self._started
        ):
            self._on_rewrite(path)

    def _depend(self, nodes: list[str], dependency: str) -> None:
        seen = self._seen[dependency] = look_again(dependency, self._seen.get(dependency, _NEVER_SEEN))
        for node in nodes:
            self._graph.add(node, dependency, seen.digest)

    def _tracked(self, given: Any, nodes: list[str]) -> str | None:
        """The absolute path, unless what is there can be no input."""
        if not isinstance(given, str | bytes | os.PathLike):
            return None
        path = above = os.path.abspath(os.fsdecode(given))
        if "\0" in path or self._graph.libraries.hold(path):
            return None
        while self._scratch and above not in self._scratch:
            if above == (above := os.path.dirname(above)):
                break
        if above in self._scratch or any(is_inside(path, each) for each in self._ignored):
            return None
        if self.copies.folder and is_inside(path, self.copies.folder):
            return None
        # In a copy of the project, an absolute path still leads to the original.
        for node in nodes if os.path.isabs(given) else ():
            self._graph.add_once(node, Kind.KNOWS_PLACE)
        return path


def _is_importing_ctypes(frame: FrameType | None) -> bool:
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "ctypes":
        if frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False


def _path_in(event: str, arguments: tuple[Any, ...]) -> Any:
    path = arguments[1] if event == "os.rename" else "." if arguments[0] is None else arguments[0]
    return database_path(path) if event == "sqlite3.connect" else path


def _is_change(event: str, arguments: tuple[Any, ...]) -> bool:
    if event == "open":
        return bool(arguments[2] & _WRITING)
    return may_write_to_file(arguments[0]) if event == "sqlite3.connect" else event == "os.rename"


@cache
def _hearers() -> list[Hearer]:
    """An audit hook cannot be removed, so a process gets one, and those who hear it come and go."""
    hearers: list[Hearer] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED:
            for hearer in hearers:
                hearer(event, arguments, sys._getframe().f_back)

    sys.addaudithook(hook)
    return hearers


# These need less than a whole status, and on Windows they do not go through os.stat.
_OF_OS_PATH = {
    **dict.fromkeys(("exists", "lexists", "isfile", "isdir", "islink", "isjunction"), Kind.ENTRY),
    "getsize": Kind.SIZE,
    "realpath": Kind.TARGET,
}
_OF_OS = {"stat": Kind.STATUS, "lstat": Kind.STATUS, "access": Kind.ACCESS, "readlink": Kind.ENTRY}
# Functions of Python's own that take a status only to learn what is there.
_ASK_WHAT_IS_THERE = {
    *("exists", "is_dir", "is_file", "is_symlink", "resolve", "samefile", "select_exists", "_lexists"),
    *("_iterdir", "checkcache", "updatecache", "copyfile", "rmtree"),
}
_ABILITIES = ("supports_fd", "supports_dir_fd", "supports_follow_symlinks", "supports_effective_ids")


def _wrap_os(patch: Patch, accesses: Accesses) -> None:
    for owner, kinds in ((os.path, _OF_OS_PATH), (os, _OF_OS)):
        for name, kind in kinds.items():
            if original := getattr(owner, name, None):
                _replace(patch, owner, name, _looking(original, kind, accesses))
    for owner, name in ((os, "getcwd"), (os, "getcwdb"), (os.path, "abspath"), (os.path, "realpath")):
        patch(owner, name, _placing(getattr(owner, name), accesses))
    _wrap_scandir(patch, accesses)
    _wrap_fstat(patch, accesses)
    _wrap_environment(patch, accesses)
    if sys.platform != "win32":  # how multiprocessing spawns
        import _posixsubprocess

        def fork_exec(*arguments: Any, original: Any = _posixsubprocess.fork_exec) -> Any:
            accesses.on_child(sys._getframe(1))
            return original(*arguments)

        patch(_posixsubprocess, "fork_exec", fork_exec)
    else:
        _wrap_copying(patch)


def _wrap_copying(patch: Patch) -> None:
    """From Python 3.12, `shutil.copy2` has Windows copy a file, and so opens neither end."""
    import _winapi

    def on_behalf(source: str, target: str, flags: int) -> None:
        import shutil

        follows = not flags & _COPY_FILE_COPY_SYMLINK
        shutil.copyfile(source, target, follow_symlinks=follows)
        shutil.copystat(source, target, follow_symlinks=follows)

    if hasattr(_winapi, "CopyFile2"):
        patch(_winapi, "CopyFile2", on_behalf)


def _replace(patch: Patch, owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    patch(owner, name, wrapper)
    for ability in _ABILITIES:
        if original in (able := getattr(os, ability)):
            patch(os, ability, able | {wrapper})
    # From Python 3.13, pathlib's globbing keeps references of its own.
    globber = getattr(sys.modules.get("glob"), "_StringGlobber", None)
    if globber and getattr(globber, name, None) is original:
        patch(globber, name, staticmethod(wrapper))


def _looking(original: Callable[..., Any], kind: Kind, accesses: Accesses) -> Callable[..., Any]:
    @wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            path, frame = arguments[0] if arguments else options.get("path"), sys._getframe(1)
            is_less = kind is Kind.STATUS and _asks_what_is_there(frame)
            accesses.on_look(Kind.ENTRY if is_less else kind, path, frame)
            if arguments and kind is not Kind.TARGET:
                arguments = accesses.copies.of(path, frame), *arguments[1:]
        return original(*arguments, **options)

    return wrapper


def _placing(original: Callable[..., Any], accesses: Accesses) -> Callable[..., Any]:
    @wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        accesses.on_place(sys._getframe(1))
        return original(*arguments, **options)

    return wrapper


def _asks_what_is_there(frame: FrameType | None) -> bool:
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in sys.stdlib_module_names:
        if frame.f_code.co_name in _ASK_WHAT_IS_THERE:
            return True
        frame = frame.f_back
    return False


class _Entry:
    """Stands for an os.DirEntry, whose `stat` cannot be wrapped in place."""

    def __init__(self, entry: os.DirEntry[Any], accesses: Accesses) -> None:
        self._entry, self._accesses = entry, accesses

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return os.DirEntry

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self._entry.path

    def __repr__(self) -> str:
        return repr(self._entry)

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        self._accesses.on_look(Kind.STATUS, self._entry.path, sys._getframe(1))
        return self._entry.stat(follow_symlinks=follow_symlinks)


class _Scan:
    def __init__(self, scan: Any, accesses: Accesses) -> None:
        self._scan, self._accesses, self.close = scan, accesses, scan.close

    def __iter__(self) -> "_Scan":
        return self

    def __next__(self) -> _Entry:
        return _Entry(next(self._scan), self._accesses)

    __enter__ = __iter__

    def __exit__(self, *_: object) -> None:
        self.close()


def _wrap_scandir(patch: Patch, accesses: Accesses) -> None:
    original = os.scandir

    def scandir(path: Any = None) -> Any:
        if isinstance(path, int) or not accesses.is_plugin(frame := sys._getframe(1)):
            return original(path)
        accesses.on_look(Kind.LISTING, path or ".", frame)
        return _Scan(original(path), accesses)

    _replace(patch, os, "scandir", scandir)


def _wrap_fstat(patch: Patch, accesses: Accesses) -> None:
    original = os.fstat

    def fstat(fd: int) -> os.stat_result:
        status = original(fd)
        if accesses.is_plugin(frame := sys._getframe(1)):
            accesses.on_look(Kind.STATUS, accesses.path_of(status), frame)
        return status

    patch(os, "fstat", fstat)


def _wrap_environment(patch: Patch, accesses: Accesses) -> None:
    """Every way to read os.environ or os.environb comes down to one of three methods."""
    environment: Any = type(os.environ)
    get, iterate, count = environment.__getitem__, environment.__iter__, environment.__len__

    def on_get(self: Any, name: Any) -> Any:
        frame = sys._getframe(1)
        if isinstance(name, str | bytes) and not _seeks_temporary_folder(frame):
            accesses.on_variable(os.fsdecode(name), frame)
        return get(self, name)

    def on_iterate(self: Any) -> Iterator[Any]:
        accesses.on_variable(None, sys._getframe(1))
        return iterate(self)  # type: ignore[no-any-return]

    def on_count(self: Any) -> int:
        accesses.on_variable(None, sys._getframe(1))
        return int(count(self))

    patch(environment, "__getitem__", on_get)
    patch(environment, "__iter__", on_iterate)
    patch(environment, "__len__", on_count)


def _seeks_temporary_folder(frame: FrameType | None) -> bool:
    """Where scratch files go is no input, and it differs on every machine of a cluster."""
    while frame and frame.f_code.co_name in ("get", "getenv"):
        frame = frame.f_back
    return bool(frame and frame.f_globals.get("__name__") == "tempfile")
