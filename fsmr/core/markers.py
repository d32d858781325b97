"""Small mappings that tell a merge what to do. Sources write the first four. None reaches a row."""

import re
from typing import Any

REPLACE = "!replace"  # {"!replace": VALUE} takes the place of what is beneath
UNSET = "!unset"  # {"!unset": true} removes the field
APPEND = "!append"  # {"!append": ITEMS} adds to the list beneath
REMOVE = "!remove"  # {"!remove": ITEMS} takes from it. It may stand beside "!append", and then goes first
EDITED = "\0edited"  # holds a list's layers: what is at the bottom, and then each "!append" and "!remove"
BLANK = "\0blank"  # holds what a blank cell reads as if nothing is beneath it
DEFAULT = "\0default"  # holds a directory file's value, which gives way to any that a record wrote
# Stands for a value whose error has been reported. A mapping that is merged over one keeps it as an entry.
INVALID = "\0invalid"

LIST_EDITS = (REMOVE, APPEND)
MARKERS = frozenset((REPLACE, UNSET, *LIST_EDITS, EDITED, BLANK, DEFAULT, INVALID))
_EDIT_AS_TEXT = re.compile(r"\s*(!append|!remove)(?![^\s\[])")


def marker_of(value: Any) -> str | None:
    if type(value) is not dict:
        return None
    if len(value) != 1:
        return APPEND if APPEND in value and REMOVE in value and len(value) == 2 else None
    [name] = value
    return name if name in MARKERS and (name != UNSET or value[name] is True) else None


def edit_in(cell: Any) -> dict[str, str] | None:
    """The marker that `!append a;b` or `!remove a !append b` spells, with its items still as text."""
    found = _EDIT_AS_TEXT.match(cell) if type(cell) is str and "!" in cell else None
    if not found:
        return None
    other = APPEND if found[1] == REMOVE else REMOVE
    parts = re.split(rf"[\s;,|]{other}(?![^\s\[])", cell[found.end() :], maxsplit=1)
    return dict(zip((found[1], other), map(str.strip, parts), strict=False))
