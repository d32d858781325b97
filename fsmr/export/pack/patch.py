"""Writes the patch that turns one pack into another, or the overlay that makes those changes to any."""

import os
import tempfile
from typing import NamedTuple

from fsmr.export.pack.comparing import Comparison
from fsmr.export.pack.reader import ANY_BASE, HEADER, MAGIC, NO_BASE, Mode, PackError
from fsmr.export.pack.schema import has_same_fields, misfits
from fsmr.export.pack.tables import Pack
from fsmr.export.pack.writer import Content, write_file
from fsmr.platform.windows.file_calls import rename_over

_SAME_TYPES = "An overlay changes only rows, so export both packs with the same types and indexes"


class PatchSummary(NamedTuple):
    rows: int  # added or changed
    removed: int
    size: int


def write_patch(
    old_path: str, new_path: str, path: str, *, overlay: bool = False, breaking: bool = False
) -> PatchSummary:
    """Raises PackError. The file at `path` is replaced whole or not at all."""
    old, new = Pack(old_path), Pack(new_path)
    _refuse_other_files(path)
    [before], [after] = old.schemas, new.schemas
    if not breaking and (reasons := list(dict.fromkeys(misfits(before, after, before.tables)))):
        advice = _SAME_TYPES if overlay else "If a new game ships with this patch, add --breaking"
        listed = "".join(f"\n  {reason}" for reason in reasons)
        raise PackError(f"a game that reads {old_path} could not open the result:{listed}\n{advice}")
    tables = {name: Content(mode=Mode.DROPPED) for name in old if name not in new}
    rows, removed = 0, sum(len(old[name]) for name in tables)
    comparison = Comparison(old.files[0], new.files[0])
    for name, table in new.items():
        fits = name in old and has_same_fields(name, before, after)
        if overlay and name in old and not fits:
            reason = next(misfits(after, before, [name]), f'the table "{name}" has other types')
            raise PackError(f"going back from {new_path} to {old_path}, {reason}\n{_SAME_TYPES}")
        if not fits:
            tables[name] = Content(table.items())
            rows += len(table)
            continue
        changed, gone = comparison.differences(old[name], table)
        if changed or gone or before.tables[name] != after.tables[name]:
            total = len(changed if overlay else table)
            tables[name] = Content(table.rows_at(changed), Mode.CHANGES, gone, total)
            rows, removed = rows + len(changed), removed + len(gone)
    try:
        os.makedirs(folder := os.path.dirname(os.path.abspath(path)), exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fsmr-", dir=folder) as scratch:
            draft = os.path.join(scratch, "patch")
            base, result = (ANY_BASE, None) if overlay else (old.files[0].id, new.files[0].id)
            write_file(draft, after, tables, base, result)
            rename_over(draft, path)
    except OSError as error:
        raise PackError(f"cannot write {path}: {error.strerror}") from None
    return PatchSummary(rows, removed, os.path.getsize(path))


def _refuse_other_files(path: str) -> None:
    """A slip on the command line must not cost a released pack, or any other file."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            start = file.read(HEADER.size)
        is_patch = start.startswith(MAGIC) and not start.endswith(NO_BASE)
        if start and not is_patch:
            raise PackError(f"{path} is there already, and is not a patch; name another file")
