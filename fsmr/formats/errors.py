"""How a loader refuses a file or a value, and the limits that every format shares."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from math import isinf
from typing import Any, Self

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.spans import Span

MAX_ERRORS = 100  # in one file whose cells or lines can be read apart
MAX_DEPTH = 200  # so that later code may recurse over any data
MAX_DIGITS = 4300  # Python's own: converting an integer takes quadratic time.


class LoadError(Failure):
    """A failure whose diagnostics do not yet name their file. `line` and `column` count from 1."""

    def __init__(
        self, message: str, line: int | None = None, column: int | None = None, hint: str | None = None
    ) -> None:
        super().__init__(Diagnostic(message, span=Span.point(line, column) if line else None, hint=hint))

    @classmethod
    def at(cls, span: Span | None, message: str, hint: str | None = None) -> Self:
        return cls.of([Diagnostic(message, span=span, hint=hint)])

    @classmethod
    def of(cls, diagnostics: Iterable[Diagnostic]) -> Self:
        error = cls.__new__(cls)
        Failure.__init__(error, *diagnostics)
        return error


class Unfit(Exception):
    """A value or a cell is not of its type. `reason` continues the sentence "..., which".

    Whoever catches it knows what the value is and where, and makes the diagnostic.
    """

    def __init__(self, reason: str, hint: str | None = None) -> None:
        self.reason, self.hint = reason, hint


def shown(value: object) -> str:
    """A value as a message quotes it: on one line, and short."""
    import json

    if isinstance(value, str) and len(value) > 60:
        value = value[:57] + "..."
    return json.dumps(value, ensure_ascii=False, default=repr)


def duplicate_key(key: object, span: Span, first_line: int) -> LoadError:
    hint = f"It is first given on line {first_line}. Remove or rename one of the two."
    return LoadError.at(span, f"duplicate key {shown(key)}", hint)


def too_deep(line: int | None = None, column: int | None = None) -> LoadError:
    return LoadError(f"the data is nested more than {MAX_DEPTH} levels deep", line, column)


def check_number(word: str, line: int, column: int) -> None:
    """Raises LoadError if a word is a number that is too long for an int, or too large for a float."""
    span = Span(line, column, line, column + len(word))
    if (digits := word.lstrip("+-").replace("_", "")).isdigit():
        if len(digits) > MAX_DIGITS:
            raise LoadError.at(span, f"the number has more than {MAX_DIGITS} digits")
    elif word[-1:] in "0123456789.":
        with suppress(ValueError):
            if isinf(float(word)):
                hint = "Put it in quotes if it is text."
                raise LoadError.at(span, f"the number {shown(word)} is too large", hint)


def finite_float(word: str) -> float:
    """For a parser's `parse_float`. Only a word that spells infinity gives it."""
    if isinf(number := float(word)) and not word.endswith("inf"):
        raise ValueError("a number is too large")
    return number


def levels(data: Any) -> Iterator[list[Any]]:
    """The values at each depth, outermost first. A mapping's keys are among them unless all are text."""
    level = [data]
    while level:
        yield level
        # Lists the contents of a whole level in one C call, several times faster than a loop.
        level = gc.get_referents(*level)


def is_too_deep(data: Any) -> bool:
    innermost = next(islice(levels(data), MAX_DEPTH, None), [])
    return any(isinstance(value, list | dict) for value in innermost)
