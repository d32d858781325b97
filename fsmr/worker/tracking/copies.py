"""Private copies of the files in which plugins keep state, for a build that is not published.

Such a build must not use up an id. Only the worker can tell in time which files those are, since a plugin may
write no list of ids until it meets a new row. An audit hook cannot change a path, so here the functions that
take one are wrapped. All workers of a build share the copies, as they would the files.
"""

import builtins
import io
import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial, wraps
from types import FrameType
from typing import Any

from fsmr.sources.dependencies import digest_of

Patch = Callable[[object, str, object], None]
Hearer = Callable[[str, tuple[Any, ...], FrameType | None], None]

_FLAGS = {"+": os.O_RDWR, "w": os.O_TRUNC, "x": os.O_EXCL, "a": os.O_WRONLY}


class Copies:
    """Each has a folder of its own. One that is empty stands for a file that is not there."""

    def __init__(self, is_plugin: Callable[[FrameType | None], bool], hear: Hearer) -> None:
        """`hear` is told of each call before it is diverted, and may `take` a file."""
        self._is_plugin, self._hear = is_plugin, hear
        self.folder: str | None = None  # as in the running build's `Round`
        self.is_used = False  # so a plugin may still hold one open

    def of(self, path: Any, frame: FrameType | None) -> Any:
        """What the code on this stack gets when it names the path."""
        is_path = self.folder and isinstance(path, str | bytes | os.PathLike)
        if not (is_path and self._is_plugin(frame) and self.has(path)):
            return path
        self.is_used = True
        return self._place(path)

    def has(self, path: Any) -> bool:
        return os.path.isdir(self.folder or "") and os.path.isdir(os.path.dirname(self._place(path)))

    def take(self, path: str, is_database: bool = False) -> None:
        """Just before a file may be changed. Of two workers, the first makes the copy."""
        if not self.folder or self.has(path) or os.path.isdir(path):
            return
        from shutil import copy2

        folder, name = os.path.split(self._place(path))
        os.makedirs(begun := folder + os.urandom(8).hex())
        if os.path.exists(path):
            (_copy_database if is_database else copy2)(path, os.path.join(begun, name))
        with suppress(OSError):
            os.rename(begun, folder)

    def _place(self, path: Any) -> str:
        real = os.path.normcase(os.path.realpath(os.fsdecode(path)))
        return os.path.join(self.folder or "", digest_of(os.fsencode(real)).hex(), "copy")

    def install(self, patch: Patch) -> None:
        import sqlite3

        for owners, names, divert in (
            ((builtins, io), ["open"], self._open),
            ((sqlite3, sqlite3.dbapi2), ["connect"], self._connect),
            ((os,), ["open"], self._open_descriptor),
            ((os,), ["rename", "replace"], self._rename),
            ((os,), ["remove", "unlink"], self._remove),
            ((os,), ["truncate", "chmod", "utime"], self._change),
        ):
            for name in names:
                wrapper = _wrapped(getattr(owners[0], name), divert)
                for owner in owners:
                    patch(owner, name, wrapper)

    # Each of these gives the call to make in place of the one that was asked for.

    def _open(self, call: Any, frame: FrameType, file: Any, mode: str = "r", *rest: Any, **more: Any) -> Any:
        self._hear("open", (file, mode, sum(_FLAGS.get(each, 0) for each in mode)), frame)
        return self._change(call, frame, file, mode, *rest, **more)

    def _open_descriptor(
        self, call: Any, frame: FrameType, path: Any, flags: int, *rest: Any, **more: Any
    ) -> Any:
        self._hear("open", (path, None, flags), frame)
        return self._change(call, frame, path, flags, *rest, **more)

    def _connect(self, call: Any, frame: FrameType, database: Any, *rest: Any, **more: Any) -> Any:
        self._hear("sqlite3.connect", (database,), frame)
        path = database_path(database)
        return partial(call, database if (copy := self.of(path, frame)) is path else copy, *rest, **more)

    def _rename(self, call: Any, frame: FrameType, src: Any, dst: Any, **more: Any) -> Any:
        from shutil import move  # the two may be on different disks

        self._hear("os.rename", (src, dst), frame)
        if self.of(src, frame) is not src:  # a backup of a copy is private too
            self.take(os.fsdecode(dst))
        ends = self.of(src, frame), self.of(dst, frame)
        return partial(call, src, dst, **more) if ends == (src, dst) else partial(move, *ends)

    def _remove(self, call: Any, frame: FrameType, path: Any, **more: Any) -> Any:
        self._hear("os.remove", (path,), frame)
        return self._change(call, frame, path, **more)

    def _change(self, call: Any, frame: FrameType, path: Any, *rest: Any, **more: Any) -> Any:
        return partial(call, self.of(path, frame), *rest, **more)


def _wrapped(original: Callable[..., Any], divert: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def on_behalf(*arguments: Any, **options: Any) -> Any:  # `DependencyGraph.on_stack` knows this name
        if any(options[name] is not None for name in options if name.endswith("dir_fd")):
            return original(*arguments, **options)
        return divert(original, sys._getframe(1), *arguments, **options)()

    return on_behalf


def _copy_database(path: str, copy: str) -> None:
    """As of one moment, with what its log holds."""
    import sqlite3
    from pathlib import Path

    # A writer would fold the log into the file, and a reader would leave a new log behind.
    address = Path(path).as_uri() + "?mode=ro" * os.path.exists(f"{path}-wal")
    with closing(sqlite3.connect(address, uri=True)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)


def database_path(database: Any) -> str:
    if not (text := os.fsdecode(database)).startswith("file:"):
        return text
    from urllib.parse import urlsplit
    from urllib.request import url2pathname

    return url2pathname(urlsplit(text).path)


def may_write_to_file(database: Any) -> bool:
    text = os.fsdecode(database)
    options = text.partition("?")[2].split("&") if text.startswith("file:") else ()
    has_file = database_path(text) not in ("", ":memory:")
    return has_file and {"mode=ro", "mode=memory", "immutable=1"}.isdisjoint(options)
