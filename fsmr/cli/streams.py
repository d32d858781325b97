"""Makes the standard streams behave alike on every system."""

import errno
import io
import os
import stat
import sys
from typing import TextIO

_VIRTUAL_TERMINAL_PROCESSING = 0x4


def use_utf8() -> None:
    """Redirected on Windows, they would have the locale's code page, and CRLF."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def obeys_escapes(stream: TextIO) -> bool:
    """Whether colours and a bar can be drawn. A Windows console is first asked to allow them."""
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        console, mode = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno())), ctypes.c_ulong()
        kernel32 = ctypes.WinDLL("kernel32")
        return bool(
            kernel32.GetConsoleMode(console, ctypes.byref(mode))  # NUL is no console, though a tty
            and kernel32.SetConsoleMode(console, mode.value | _VIRTUAL_TERMINAL_PROCESSING)
        )
    return True


def is_closed_pipe(error: OSError) -> bool:
    """As after `| head`. Windows tells of it as an invalid argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL and not (error.filename or error.winerror):
        return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)
