"""Removes rows with all their records, unless something uses them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import part_at
from fsmr.core.keys import Key
from fsmr.core.wording import counted, dotted, show
from fsmr.formats import Change
from fsmr.formats.changes import MISSING
from fsmr.formats.sheets.records import is_workbook
from fsmr.worker.mappers import FILE_KEY
from fsmr.workspace.editing.records import MAX_REFUSALS, EditedTable, Record, edited_files
from fsmr.workspace.model import Lookup, Occurrence, Use, refusal_at
from fsmr.workspace.proposal import Before, EditedFile, Plan, Trial
from fsmr.workspace.source_files import SourceFile


class RemoveRows(NamedTuple):
    table: str
    keys: tuple[Key, ...]

    def describe(self) -> tuple[str, str]:
        if len(self.keys) == 1:
            return "remove", f"{self.table}[{show(self.keys[0])}]"
        return "remove", f"{counted(len(self.keys), 'row')} of {self.table}"

    def plan(self, before: Before) -> Plan:
        table = EditedTable.of(before.analysis, self.table, before.report)
        keys = list(dict.fromkeys(map(table.key, self.keys)))
        if why := table.why_not_editable():
            places = [place for key in keys[:1] for place in before.analysis.records(table.name, key)]
            raise Failure(refusal_at(next(iter(places), None), why, "Remove what the row is made from."))
        table.check_complete(*before.analysis.references.referrers(table.name))
        if refusals := _uses(table, keys, is_final=False):
            raise Failure(*refusals)
        found: dict[SourceFile, list[Record]] = defaultdict(list)
        for record in (record for key in keys for record in table.records(key)):
            found[record.file].append(record)
        emptied = [file for file, records in found.items() if _are_all_of_file(table, records)]
        deleted = [EditedFile.whole(file.whole.file, file.raw, is_new=False) for file in emptied]
        changes = {
            file: [Change("delete", each.path) for each in records]
            for file, records in found.items()
            if file not in emptied
        }
        return Plan([*deleted, *edited_files(changes)], partial(_check, table.name, keys))


def _are_all_of_file(table: EditedTable, records: list[Record]) -> bool:
    """A list, and a sheet with its header, stay for the next record, unless the key is the file's name."""
    file, path = records[0]
    if file.loader.format.tabular and is_workbook(file.raw):  # its other tabs are no part of the row
        return False
    is_listed = not table.key_fields or (path and isinstance(path[-1], int))
    if file.piece or (path and is_listed and table.key_fields != [FILE_KEY]):
        return False
    above = path[:-1] if is_listed else path
    return all(len(Record(file, above[:depth]).value) == 1 for depth in range(len(above)))


def _uses(table: EditedTable, keys: Sequence[Key], is_final: bool) -> list[Diagnostic]:
    analysis, going = table.analysis, {(table.name, key) for key in keys}
    table_of = cache(partial(EditedTable.of, analysis))

    def is_written(use: Use) -> bool:
        """A lookup, a computed field or a later table may follow by itself: only the trial can tell."""
        if not (isinstance(use, Occurrence) and (user := table_of(use.table)).job.files):
            return False
        return not use.field or part_at(user.row(use.key), use.field) is not None

    found = (
        (key, use)
        for key in keys
        for use in analysis.uses(table.name, table.stored_keys(key)[0])
        if (use.table, use.key) not in going and (is_final or is_written(use))
    )
    uses = list(islice(found, MAX_REFUSALS))
    places = analysis.places([use for _, use in uses])
    return [
        refusal_at(place, _why(use, table.shown(key))) for (key, use), place in zip(uses, places, strict=True)
    ]


def _why(use: Use, row: str) -> str:
    if isinstance(use, Lookup):
        return f"{use.reader} looks up {row} for {use.input}"
    return f"{dotted((f'{use.table}[{show(use.key)}]', *(use.field or ())))} refers to {row}"


def _check(name: str, keys: Sequence[Key], trial: Trial) -> Iterator[Diagnostic]:
    table = EditedTable.of(trial.after, name)
    yield from _uses(table, keys, is_final=True)
    for key in keys:
        if table.row(key) is not MISSING:
            yield Diagnostic(f"{table.shown(key)} would stay", hint="Remove it by hand.")
    for key in islice(table.changes(trial).keys() - set(keys), 1):
        yield Diagnostic(f"{table.shown(key)} would change too", hint="Remove it by hand.")
