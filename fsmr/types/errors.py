"""What can be wrong with a value, in the words that reading and completing share."""

from collections.abc import Collection
from itertools import islice
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.markers import INVALID
from fsmr.core.suggest import did_you_mean
from fsmr.core.wording import dotted, show
from fsmr.formats.errors import MAX_DEPTH
from fsmr.types.model import Path, Struct

_MAX_LISTED = 12


class TooDeep(Exception):
    """Ends the work on a whole row: one that holds itself twice would take for ever."""

    def __init__(self, path: Path) -> None:
        message = f"{subject(path[:1])} is nested more than {MAX_DEPTH} levels deep, or contains itself"
        self.problem = Diagnostic(message, field=path[:1])


def invalid() -> dict[str, bool]:
    return {INVALID: True}


def subject(path: Path) -> str:
    return dotted(path) if path else "the value"


def unfit(path: Path, value: Any, reason: str, hint: str | None = None) -> Diagnostic:
    return Diagnostic(f"{subject(path)} is {show(value)}, which {reason}", hint=hint, field=path)


def as_key(problem: Diagnostic, path: Path) -> Diagnostic:
    """A problem of a value at (), reworded for a key of the mapping at `path[:-1]`."""
    start = f"a key of {dotted(path[:-1])}" if path[:-1] else "the key"
    return problem._replace(field=path, message=start + problem.message.removeprefix(subject(())))


def undeclared(path: Path, owner: Struct, names: Collection[str]) -> Diagnostic:
    named = show(path[-1]) + (f" in {dotted(path[:-1])}" if path[:-1] else "")
    if path[-1] in owner.computed:
        return Diagnostic(f"{named} {is_computed(owner.name)}", hint="Remove it.", field=path)
    return Diagnostic(f"{named} is not a field of {owner.name}", hint=choices(path[-1], names), field=path)


def is_computed(owner: str) -> str:
    return f"is a field that {owner} computes, so a source may not write it"


def choices(word: object, names: Collection[str]) -> str | None:
    """A hint with the nearest name, or else what there is to choose from."""
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    listed = f"Choose from: {', '.join(islice(names, _MAX_LISTED))}{more}." if names else None
    return did_you_mean(str(word), names) or listed
