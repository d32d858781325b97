"""Mappings of one entry that tell a merge what to do. Sources write the first two. None reaches a row."""

from typing import Any

REPLACE = "!replace"  # {"!replace": VALUE} takes the place of what is beneath
UNSET = "!unset"  # {"!unset": true} removes the field
BLANK = "!blank"  # {"!blank": VALUE} is a blank cell: it overrides nothing, and by itself reads as VALUE
DEFAULT = "!default"  # {"!default": VALUE} is from a directory file: it fills only what the row lacks
INVALID = "!invalid"  # {"!invalid": true} stands for a value whose error has been reported

MARKERS = frozenset((REPLACE, UNSET, BLANK, DEFAULT, INVALID))


def marker_of(value: Any) -> str | None:
    if type(value) is dict and len(value) == 1 and (name := next(iter(value))) in MARKERS:
        return str(name)
    return None
