"""Renames that can be undone. Each undo is noted first, so that no interruption comes between the two."""

import ctypes
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from fsmr.platform.windows.file_calls import rename_over

CAN_EXCHANGE = sys.platform != "win32"
_AT_FDCWD, _EXCHANGE = -100, 2  # Linux's RENAME_EXCHANGE and macOS's RENAME_SWAP are both 2


def move(origin: str, target: str, undo: ExitStack) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    undo.callback(_move_back, origin, target)
    rename_over(origin, target)


def replace(origin: str, target: str, backup: str, undo: ExitStack) -> None:
    """Put a file in another's place in one step, if Windows allows."""
    os.makedirs(os.path.dirname(backup), exist_ok=True)
    link_or_copy(target, backup)
    undo.callback(_put_back, origin, backup, target)
    try:
        os.replace(origin, target)
    except PermissionError as error:
        if not getattr(error, "winerror", None):
            raise
        # Windows replaces no file that is open or read-only, but may let that file be moved.
        move(target, f"{backup}-{os.urandom(4).hex()}", undo)
        move(origin, target, undo)


def _move_back(origin: str, target: str) -> None:
    if not os.path.lexists(origin):  # or else the step was never taken
        rename_over(target, origin)


def _put_back(origin: str, backup: str, target: str) -> None:
    if not os.path.lexists(origin):
        with suppress(OSError):  # staged again, for the journal, should this process be killed
            link_or_copy(target, origin)
        rename_over(backup, target)


def exchange(one: str, other: str, undo: ExitStack) -> bool:
    """Swap two folders in one step. Returns False where the file system cannot."""
    before = os.stat(one).st_ino
    undo.callback(lambda: os.stat(one).st_ino == before or _exchange(one, other))
    return _exchange(one, other)


def _exchange(one: str, other: str) -> bool:
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        return not libc.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE)
    return hasattr(libc, "renamex_np") and not libc.renamex_np(first, second, _EXCHANGE)


def link_or_copy(origin: str, target: str, keeps_other_names: bool = False) -> None:
    """Windows gets a link only to keep a file's other names, since it removes none while the file is open."""
    if sys.platform != "win32" or (keeps_other_names and os.stat(origin).st_nlink > 1):
        with suppress(OSError):  # a file system without hard links
            os.link(origin, target)
            return
    shutil.copy2(origin, target)


@contextmanager
def signals_held() -> Iterator[None]:
    """Ctrl-C and a polite kill take effect after the block."""
    if threading.current_thread() is not threading.main_thread():  # no other is ever interrupted
        yield
        return
    held: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda number, _: held.append(number)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
