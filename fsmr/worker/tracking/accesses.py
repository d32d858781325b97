"""Records the files that plugin code opens, the folders that it lists, and the paths that it tests."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from types import FrameType
from typing import Any

from fsmr.paths import is_inside
from fsmr.sources.dependencies import CONTENT, EXISTS, LISTING, Seen, look_again
from fsmr.store.environment import BOOKKEEPING, DATA_FILE, LOCK_FILE
from fsmr.worker.tracking.graph import DependencyGraph, is_library

Listener = Callable[[str, tuple[Any, ...], FrameType | None], None]

_READS = {
    "open": CONTENT,
    "sqlite3.connect": CONTENT,
    "os.listdir": LISTING,
    "os.scandir": LISTING,
    "os.stat": EXISTS,
}
_AUDITED = {*_READS, "os.mkdir", "tempfile.mkdtemp", "tempfile.mkstemp"}
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_EXCL


class Accesses:
    def __init__(self, graph: DependencyGraph, output: str) -> None:
        self._graph, self._stat = graph, os.stat
        self._seen: dict[str, Seen] = {}
        ours = [os.path.join(output, name) for name in (BOOKKEEPING, DATA_FILE, LOCK_FILE)]
        self._ignored = ["/proc", "/sys", "/dev", *ours]
        self._temporary: set[str] = set()

    def install(self, patch: Callable[[object, str, object], None], undo: ExitStack) -> None:
        _listeners().append(self._on_access)
        undo.callback(_listeners().remove, self._on_access)
        # Testing whether a file exists raises no audit event.
        patch(os, "stat", self._on_stat)
        for name in ("supports_fd", "supports_dir_fd", "supports_follow_symlinks"):
            if self._stat in (supported := getattr(os, name)):
                patch(os, name, supported | {self._on_stat})

    def _on_stat(self, path: Any, **options: Any) -> os.stat_result:
        if isinstance(path, str | bytes | os.PathLike) and options.get("dir_fd") is None:
            self._on_access("os.stat", (path,), sys._getframe(1))
        return self._stat(path, **options)

    def _on_access(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if not (nodes := self._graph.on_stack(frame)):
            return
        path = _path_of(event, arguments[0])
        if (
            is_library(path)
            or self._is_temporary(path)
            or any(is_inside(path, each) for each in self._ignored)
        ):
            return
        if event.startswith("tempfile."):
            self._temporary.add(path)
        elif event == "os.mkdir" or (event == "open" and arguments[2] & _WRITING):
            if self._graph.is_surely_plugin(nodes):
                self._note_writing(path)
        else:
            dependency = _READS[event] + path
            seen = self._seen[dependency] = look_again(dependency, self._seen.get(dependency, Seen(b"", b"")))
            for node in nodes:
                self._graph.add(node, dependency, seen.digest)

    def _note_writing(self, path: str) -> None:
        """Were a plugin's own writing a dependency, each build would make the next one necessary."""
        if not os.path.exists(path):  # such as default settings, which count from the next read on
            self._graph.forget(path)
            self._seen.pop(CONTENT + path, None)
        elif CONTENT + path in self._seen:  # written after it was read: scratch space
            self._graph.own_work.add(CONTENT + path)

    def _is_temporary(self, path: str) -> bool:
        while self._temporary and path not in self._temporary:
            if path == (path := os.path.dirname(path)):
                return False
        return bool(self._temporary)


def _path_of(event: str, argument: Any) -> str:
    path = os.fsdecode(argument or ".")
    if event == "sqlite3.connect" and path.startswith("file:"):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        path = url2pathname(urlsplit(path).path)
    return os.path.abspath(path)


@cache
def _listeners() -> list[Listener]:
    """An audit hook cannot be removed, so a process gets one, and listeners come and go."""
    listeners: list[Listener] = []

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED and not isinstance(arguments[0], int):
            for listener in listeners:
                listener(event, arguments, sys._getframe().f_back)

    sys.addaudithook(hook)
    return listeners
