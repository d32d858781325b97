"""Checks that values are keys of tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from msgpack import packb

from fsmr.core.unpacking import unpack_rows
from fsmr.core.values import pack
from fsmr.core.wording import dotted, show
from fsmr.sources.origins import row_of
from fsmr.tasks import Absence
from fsmr.worker.checks import Context, Screened
from fsmr.worker.plugin.inputs import Lookups, Row

if TYPE_CHECKING:
    from fsmr.types.model import TypeSystem
    from fsmr.types.references import Reference, ReferenceFinder


class References:
    def __init__(self, finder: "ReferenceFinder", system: "TypeSystem | None") -> None:
        self._finder, self._system = finder, system
        self._lacking: dict[str, set[bytes]] = {}  # of each table, what the rows last screened name in vain

    def screen(self, origins: Sequence[bytes], values: list[bytes], lookups: Lookups) -> Screened:
        """Which rows need a closer look. Each distinct key is tested once, with one trip for each table."""
        finder = self._finder
        rows = unpack_rows(values, finder.fields)
        self._lacking, unsound = defaultdict(set), set[bytes]()
        for tables, keys in finder.in_rows(_keys_of(origins), rows):
            for table in tables:
                self._lacking[table] |= lookups.lacking(table, keys)
            # With several tables none counts as sound, since a row must hear of each that gains its key.
            unsound |= keys if tables[1:] else keys & self._lacking[tables[0]]
        return dict.fromkeys(finder.rows_naming(_keys_of(origins), rows, unsound)) if unsound else {}

    def listed(self, keys: list[bytes], values: list[bytes]) -> Iterator[bytes]:
        """For `Reduced.references`."""
        found = self._finder.in_rows(keys, unpack_rows(values, self._finder.fields))
        return (packb([tables, sorted(named)]) for tables, named in found)

    def __call__(self, row: Row) -> None:
        """Only for a row of those last screened: a key that was not found lacking is taken to be there."""
        for reference in self._finder.in_row(row_of(row._origin)[1], row.value):
            key, holders = reference.key, []
            for table in reference.tables:
                if key not in self._lacking[table]:
                    holders.append(table)
                elif key:  # Only a miss is tracked: the rows that hold a lost key are searched for.
                    row._track(table, key)
            if len(holders) != 1:
                self._blame(row, reference, holders)

    def _blame(self, row: Row, reference: "Reference", holders: list[str]) -> None:
        path, value, tables, is_warning, language, _ = reference
        if holders:
            problem = f"a key of both {show(holders[0])} and {show(holders[1])}"
        else:
            problem = f"not a key of table {' or '.join(map(show, tables))}"
            problem += f" in {show(language)}" if language else ""
        subject = "the key" if path is None else dotted(path) or "the value"
        message = f"{subject} is {show(value)}, which is {problem}"
        attribution = row._attribution(
            message, path or (), "Rename one of the two." if holders else _hint(row, reference)
        )
        attribution = attribution._replace(
            value=pack(value),
            absence=Absence(tables, reference.key),
            row=show(row.key),
            is_computed=self._is_computed(row, path or ()),
        )
        (row._warnings if is_warning else row._errors).append(attribution)

    def _is_computed(self, row: Row, path: Sequence[Any]) -> bool:
        if not (self._system and self._system.has_formulas):
            return False
        from fsmr.types.formulas import formulas_of

        return bool(formulas_of(self._system).at(row.table, row.value, tuple(path)))


def of_table(context: Context) -> References:
    from fsmr.types.references import ReferenceFinder

    system, job = context.system, context.job
    return References(ReferenceFinder.of_table(system, job.tables[0], job.refs), system)


def _keys_of(origins: Iterable[bytes]) -> Iterator[bytes]:
    return (row_of(origin)[1] for origin in origins)


def _hint(row: Row, reference: "Reference") -> str | None:
    value, table = reference.value, reference.tables[0]
    if value == "":
        return "An empty cell is text, unless the loader's `columns` gives its column a type such as str."
    # A list may also be one key of several parts.
    if isinstance(value, list) and (not value or row.lookup(table, value[0], None) is not None):
        return 'To check each item, end the reference\'s field with ".*".'
    return None
