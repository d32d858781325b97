"""Keeps variables as they were when an exception passed.

From Python 3.12 a comprehension has no frame of its own, and a traceback has lost its variables.
"""

import sys
from types import FrameType
from typing import Any, Self


class VariablesAtRaise:
    def __init__(self) -> None:
        self._error: object = None
        self._variables: dict[FrameType, dict[str, Any]] = {}
        self._escaped: dict[FrameType, dict[str, Any]] = {}  # of the exception that ended the block

    def __enter__(self) -> Self:
        self._before = sys.gettrace()
        sys.settrace(self._trace)
        return self

    def __exit__(self, kind: object, error: object, _: object) -> None:
        sys.settrace(self._before)
        self._escaped = self._variables if error is self._error else {}

    def of(self, frame: FrameType) -> dict[str, Any]:
        return self._escaped.get(frame, frame.f_locals)

    def _trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        frame.f_trace_lines = False
        if event == "exception":
            if argument[1] is not self._error:
                self._error, self._variables = argument[1], {}
            self._variables.setdefault(frame, dict(frame.f_locals))
        return self._trace
