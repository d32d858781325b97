"""The standard streams, and what a build shows on them: progress, problems and its summary."""

import errno
import io
import os
import re
import stat
import sys
import time
from contextlib import redirect_stdout, suppress
from typing import Self, TextIO

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.paths import relative_if_inside
from fsmr.core.wording import counted, duration
from fsmr.engine.options import Listener, Reminders
from fsmr.report import JobStatus, Report

PROBLEMS_SHOWN = 20
_BAR_WIDTH = 30
_COLOURS = {"error": "1;31", "warning": "1;33"}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

_VIRTUAL_TERMINAL_PROCESSING = 0x4


class Progress(Listener):
    """A bar on a terminal, and elsewhere a line every few seconds. A quick build shows neither."""

    def __init__(self, errors_shown: int | None = None) -> None:
        self.errors_shown = errors_shown
        self._is_terminal = obeys_escapes(sys.stderr)
        self._interval = 0.1 if self._is_terminal else 2.0
        self._due: float | None = None
        self._has_bar = False
        self._bar = ""
        self._slow: list[str] = []
        self._reminders = Reminders()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def notice(self, text: str) -> None:
        self.clear()
        print(f"fsmr: {text}", file=sys.stderr, flush=True)

    def progress(self, phase: str, done: int, total: int) -> None:
        now = time.monotonic()
        if self._due is not None and now < self._due:
            return
        is_first, self._due = self._due is None, now + self._interval
        filled = _BAR_WIDTH * done // max(total, 1)
        self._bar = f"{phase:<8} [{'#' * filled:-<{_BAR_WIDTH}}] {done:,}/{total:,}"
        if is_first:
            return
        if self._is_terminal:
            self._draw()
        else:
            print(f"{phase}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    def slow_calls(self, calls: list[str]) -> None:
        before, self._slow = self._slow, calls
        if not self._is_terminal:
            for line in self._reminders.lines(calls):
                print(printable(line), file=sys.stderr, flush=True)
        elif calls != before:
            self._draw()

    def summary_of(self, report: Report) -> str | None:
        with redirect_stdout(io.StringIO()) as summary:
            show_summary(report, verbose=False)
        return summary.getvalue()

    def clear(self) -> None:
        if self._has_bar:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._due, self._has_bar, self._slow = None, False, []

    def _draw(self) -> None:
        line = self._bar
        if self._slow:  # in place of the bar, since a line that wraps cannot be drawn over
            others = f" and {len(self._slow) - 1} more" if self._slow[1:] else ""
            line = printable(f"still running: {self._slow[0]}{others}").replace("\n", " ")
        width = 80
        with suppress(OSError):
            width = os.get_terminal_size(sys.stderr.fileno()).columns or width
        if len(line) >= width:  # a call's end names its file
            line = f"{line[: width // 2 - 2]}...{line[len(line) - width // 2 + 2 :]}"
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        self._has_bar = True


def show_problems(report: Report) -> None:
    """Errors come last, where the eye is."""
    in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
    for level, problems in (("warning", report.warnings), ("error", report.errors)):
        is_coloured = problems and not os.environ.get("NO_COLOR") and obeys_escapes(sys.stderr)
        label = f"\x1b[{_COLOURS[level]}m{level}\x1b[0m" if is_coloured else level
        for problem in problems[:PROBLEMS_SHOWN]:
            text = printable(problem.render(level, _shown_path(problem, os.getcwd())))
            if in_actions:  # there, data in a message could be taken for a command to the runner
                text = re.sub(r"(?m)^(\s*:)(?=:)|(##)(?=\[)", r"\1\2 ", text)
            print(text.replace(f": {level}: ", f": {label}: ", 1), file=sys.stderr)
            if in_actions:
                print(printable(_annotation(level, problem)), file=sys.stderr)
        hidden = len(problems) - PROBLEMS_SHOWN
        if level == "error" and report.unlocated:
            more = counted(hidden + report.unlocated, "more error")
            print(f"... and up to {more}; --json lists them all", file=sys.stderr)
        elif hidden > 0:
            print(
                f"... and {counted(hidden, f'more {level}')}; --json lists all {len(problems):,}",
                file=sys.stderr,
            )


def show_summary(report: Report, verbose: bool) -> None:
    if report.jobs:
        rows = [("job", "mapped", "rows", "changed", "")]
        for name, job in report.jobs.items():
            remarks = {JobStatus.BUILT: "", JobStatus.SKIPPED: f"skipped: {job.reason}"}
            remark = remarks.get(job.status, job.status)
            if verbose and job.reason and job.status is not JobStatus.SKIPPED:
                remark = f"{remark}; {job.reason}" if remark else job.reason
            counts = (f"{job.rows:,}", f"{job.changed:,}") if report.ok else ("-", "-")
            rows.append((name, f"{job.mapped:,}", *counts, remark))
        widths = [max(len(row[column]) for row in rows) for column in range(4)]
        for name, *numbers, remark in rows:
            cells = [
                name.ljust(widths[0]),
                *(text.rjust(width) for text, width in zip(numbers, widths[1:], strict=True)),
            ]
            print("  ".join([*cells, printable(remark)]).rstrip())
    files = f"{counted(report.files.seen, 'file')}, {report.files.parsed:,} parsed"
    print(f"{_verdict(report)} ({files}, {duration(report.seconds)})", flush=True)


def show_line(report: Report, verbose: bool, written: list[str]) -> None:
    """Watch mode's one line for a build, and for the exports that it led to."""
    edited = report.edited[0] if report.edit_count == 1 else counted(report.edit_count, "file")
    reasons = {name: job.reason for name, job in report.jobs.items() if job.reason}
    cause = edited if report.edit_count else next(iter(reasons.values()), "")
    changed = [f"{name} {job.changed:,}" for name, job in report.jobs.items() if job.changed]
    effect = (
        f"rows changed: {', '.join(changed)}"
        if changed
        else "no row changed"
        if report.ok
        else _verdict(report)
    )
    story = f"{cause}: {effect}" if cause else effect
    exports = f"; wrote {', '.join(written)}" * bool(written)
    print(printable(f"[{time.strftime('%H:%M:%S')}] {story} ({duration(report.seconds)}){exports}"))
    for name, reason in reasons.items() if verbose else ():
        print(printable(f"  {name}: {reason}"))
    sys.stdout.flush()


def printable(text: str) -> str:
    """Data and file names must not be able to drive the terminal."""
    return _CONTROL.sub("?", text)


def _verdict(report: Report) -> str:
    warnings = f", {counted(len(report.warnings), 'warning')}" if report.warnings else ""
    if not report.ok:
        is_mended = any(job.changed for job in report.jobs.values())  # by --verify
        effect = "the rows that differed were replaced" if is_mended else "no table was changed"
        errors = "up to " * bool(report.unlocated) + counted(len(report.errors) + report.unlocated, "error")
        return f"failed with {errors}{warnings}; {effect}"
    is_built = any(job.status is JobStatus.BUILT for job in report.jobs.values())
    return f"{'built' if is_built else 'up to date'}{warnings}"


def _shown_path(problem: Diagnostic, base: str) -> str | None:
    """A path that an editor can open from `base`."""
    return problem.file and relative_if_inside(problem.file, base)


def _annotation(level: str, problem: Diagnostic) -> str:
    def escaped(text: object, characters: str) -> str:
        return re.sub(f"[%\r\n{characters}]", lambda match: f"%{ord(match[0]):02X}", str(text))

    path = _shown_path(problem, os.environ.get("GITHUB_WORKSPACE") or os.getcwd())
    fields = {"file": path and path.replace(os.sep, "/"), "line": problem.line, "col": problem.column}
    fields["title"] = f"fsmr: {problem.job}" if problem.job else "fsmr"
    properties = ",".join(f"{name}={escaped(value, ':,')}" for name, value in fields.items() if value)
    message = "\n".join(filter(None, (problem.message, problem.hint)))
    return f"::{level} {properties}::{escaped(message, '')}"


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
