"""Finds where the values that a plugin merely passes on are written."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import part_at
from fsmr.core.keys import Key
from fsmr.formats.sheets.cells import as_text
from fsmr.worker.locating.records import walk
from fsmr.workspace.editing.records import EditedTable, Record
from fsmr.workspace.model import Occurrence, Path, Place, refusal_at
from fsmr.workspace.source_files import SourceFile


def sources_of(table: EditedTable, fields: Sequence[tuple[Key, Path]]) -> Iterator[Record]:
    """The single value in one of its row's own files that each field is traced to. Raises Failure.

    Only a trial can show that the field, and no other, follows it.
    """
    paths = cache(_paths_by_text)

    @cache
    def by_position(file: SourceFile, text: str) -> dict[tuple[Any, ...], Path]:
        places = ((file.place(path), path) for path in paths(file).get(text, ()))
        return {(place.file, place.line, place.column, place.cell): path for place, path in places}

    occurrences = [Occurrence(table.name, key, path, part_at(table.row(key), path)) for key, path in fields]
    for occurrence, place in zip(occurrences, table.analysis.places(occurrences), strict=True):
        position = (place.file, place.line, place.column, place.cell) if place else ()
        for file, _ in table.records(occurrence.key):
            if path := by_position(file, as_text(occurrence.value)).get(position):
                yield Record(file, path)
                break
        else:
            raise Failure(refusal_of_made(table, place))


def refusal_of_made(table: EditedTable, place: Place | None) -> Diagnostic:
    hint = place and "Edit what it is made from, which is here."
    return refusal_at(place, str(table.why_not_editable()), hint)


def _paths_by_text(file: SourceFile) -> dict[str, list[Path]]:
    """By text, since a plugin or a type may make a number of a cell."""
    found = defaultdict(list)
    for path, value in walk(file.data, ()):
        if not isinstance(value, list | dict):
            found[as_text(value)].append(path)
    return found
