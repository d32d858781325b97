"""All that one export ships of one build, and the reasons why it cannot."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from fsmr.codegen.names import BadName
from fsmr.config.exports import is_strings_alone
from fsmr.config.model import EVERY_GROUP, Config, Export, is_in_group
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import values_at
from fsmr.core.graphs import reached
from fsmr.core.keys import BadKey, Key, elements_of
from fsmr.core.wording import dotted, show
from fsmr.export.checks import (
    ROWS_NAMED,
    check_dropped,
    check_groups,
    check_kept,
    check_names,
    check_paths,
    check_vouched,
)
from fsmr.export.formats import LMDB, ExportFormat, format_of
from fsmr.export.lineage import Lineage
from fsmr.export.omitting import Omissions
from fsmr.export.projection import Projection, ShippedTypes
from fsmr.export.selection import Edited, Listed, RawRows, Selection, Translated
from fsmr.plan.jobs import table_jobs
from fsmr.report import RowChange
from fsmr.store.reader import Snapshot
from fsmr.translations.plurals import Form, forms_by_key
from fsmr.types.formulas import formulas_of
from fsmr.types.model import RefTo, Scalar, TextIn, TypeSystem, Wanted
from fsmr.types.references import ReferenceFinder, declared_in_rows

Naming = tuple[Key, str, str]  # a row's key, and the table and key of a string that it names


class _Namings:
    """Sorts strings by the rows and fields that name them. One that nothing names always ships."""

    def __init__(self) -> None:
        self._hidden, self._unlisted, self._shipped = (defaultdict[str, set[str]](set) for _ in range(3))

    def add(self, named: set[Naming], shown: set[Naming], ships: bool) -> None:
        """All that one table names, and the part of that which is not hidden."""
        for _, table, key in named - shown:
            self._hidden[table].add(key)
        for _, table, key in shown:
            (self._shipped if ships else self._unlisted)[table].add(key)

    def hidden(self, table: str) -> set[str]:
        """The keys that hidden data names, and nothing that ships."""
        return self._hidden[table] - self._shipped[table]

    def unused(self, table: str) -> set[str]:
        """Those, and the keys that only tables name which are merely not listed."""
        return (self._hidden[table] | self._unlisted[table]) - self._shipped[table]


class Shipment:
    def __init__(self, config: Config, export: Export, system: TypeSystem, build: Snapshot) -> None:
        self.export, self._config, self._system, self._build = export, config, system, build
        self._table_jobs, self._projection = table_jobs(config), Projection(system, export)
        self._shipped_types = ShippedTypes(self._projection)
        self.types = self._shipped_types.system

    def inputs(self, table: str) -> Collection[str]:
        """The tables whose rows decide what ships of this one, and all that they are made from."""
        jobs = self._table_jobs
        if self._omits_rows:
            return jobs
        tables = reached([table], self.sources)
        has_strings = any(jobs[name].languages for name in tables)
        return reached([table, *self._system.tables], self.sources) if has_strings else tables

    def sources(self, table: str) -> list[str]:
        """The tables that this one's rows are made from directly, which may include itself."""
        reads = formulas_of(self._system).reads(table)
        return [*self._table_jobs[table].needs, *sorted(other for other, _ in reads)]

    @property
    def _omits_rows(self) -> bool:
        return any(each.omit_rows for each in (self.export, *self.export.peers))

    def edits(self, changes: Mapping[str, Sequence[RowChange]]) -> dict[str, list[tuple[Key, Any]]] | None:
        """The changed rows as they ship. None if the changes may alter which rows do."""
        jobs, edits = self._config.jobs, {}
        has_strings = any(jobs[name].languages for name in self.export.tables)
        for name, rows in changes.items():
            if self._omits_rows or jobs[name].languages or any(None in row for row in rows):
                return None
            before, after = (
                Listed([(row.key, getattr(row, side)) for row in rows]) for side in ("old", "new")
            )
            if has_strings and name in self._system.tables:
                old, new = (
                    list(declared_in_rows(self._system, name, Selection(each).rows(), Wanted.TEXTS))
                    for each in (before, after)
                )
                if old != new:
                    return None
            if name in self.export.tables:
                edits[name] = list(self._select(name, rows=after).rows())
        return edits

    def check(self, tables: Collection[str]) -> list[Diagnostic]:
        """Only the rows of these tables are checked."""
        export, build = self.export, self._build
        if missing := [name for name in {*export.tables, *export.omit_rows} if name not in build]:
            hint = "Another build has dropped it. Export again."
            return [
                Diagnostic(f"the store has no table {show(name)}", hint=hint, field=("tables",))
                for name in missing
            ]
        mistakes = [*check_names(export), *check_groups(self._config, self._projection)]
        mistakes += check_vouched(self._config, export, self._system)
        mistakes += self._shipped_types.mistakes if format_of(export).needs_types else []
        if tables:
            mistakes += list(self._check_hiding(tables)) or self._check_peers()
        return mistakes

    def _check_hiding(self, tables: Collection[str]) -> Iterator[Diagnostic]:
        export, system, build, omissions = self.export, self._system, self._build, self._omissions
        yield from omissions.mistakes
        if wrong_paths := list(check_paths(export, system, {name: build[name] for name in tables})):
            yield from wrong_paths
            return
        lineage = Lineage(
            self._config, self._projection, build, omissions, lambda name: self._namings.hidden(name)
        )
        yield from lineage.check(tables)
        for name in tables:
            mask = self._projection.of_rows(name)
            yield from islice(check_dropped(name, mask, self._select(name)), ROWS_NAMED)
            yield from islice(check_kept(name, mask, self._rows(name)), ROWS_NAMED)
            yield from islice(self._check_references(name), ROWS_NAMED)

    def _check_peers(self) -> list[Diagnostic]:
        """What gets out through a peer's tables would bring its strings along."""
        for peer in self._peers:
            if first := next(peer._check_hiding(peer.export.tables), None):
                message = f"it must hide what the export {show(peer.export.name)} does, but {first.message}"
                return [Diagnostic(message, hint=first.hint, field=("tables",))]
        return []

    def tables(self) -> dict[str, Selection]:
        format = format_of(self.export)
        return {name: self._select(name, format) for name in self.export.tables}

    @property
    def named_tables(self) -> list[str]:
        """Those whose rows give constants to the generated code."""
        fields = {name: self._config.jobs[name].constants for name in self.export.tables}
        return [
            name
            for name, field in fields.items()
            if field is True or (field and self._projection.ships(name, field))
        ]

    @cached_property
    def types_with_constants(self) -> TypeSystem:
        """Raises BadName."""
        return self._types_with({name: {"constants": self._constants(name)} for name in self.named_tables})

    @property
    def types_with_plurals(self) -> TypeSystem:
        names = filter(self._plural_forms, self.export.tables if format_of(self.export).needs_types else ())
        return self._types_with({name: {"has_plurals": True} for name in names})

    def _types_with(self, changes: dict[str, dict[str, Any]]) -> TypeSystem:
        tables = {name: replace(each, **changes.get(name, {})) for name, each in self.types.tables.items()}
        return TypeSystem(self.types.declarations, tables)

    def _plural_forms(self, table: str) -> dict[str, Form]:
        job = self._config.jobs[table]
        rows = self._build[table].prefix(job.languages[0]) if job.languages else ()
        return forms_by_key(job, {str(elements_of(key)[-1]) for key, _ in rows})

    def _constants(self, table: str) -> dict[str, Any]:
        job, keys = self._config.jobs[table], dict[str, Any]()
        plurals = {key: form.plural for key, form in self._plural_forms(table).items()}
        for whole_key, row in self._select(table).rows():
            key: Any = elements_of(whole_key)[-1]  # a string's is without its language
            key = plurals.get(key, key)
            found = values_at(row, job.constants) if isinstance(job.constants, str) else [((), key)]
            for _, name in found:
                if name and keys.setdefault(name, key) != key:
                    rows = f"the rows {show(keys[name])} and {show(key)} of {show(table)}"
                    raise BadName(f"{rows} would both be the constant {show(name)}: rename one")
        return keys

    @cached_property
    def _omissions(self) -> Omissions:
        return Omissions(self._config, self.export, self._system, self._build)

    @cached_property
    def _peers(self) -> list["Shipment"]:
        """Each as it would be with this export's string tables."""
        own = self.export
        exports = [
            peer._replace(tables=list(dict.fromkeys(peer.tables + own.tables)), vouch=peer.vouch + own.vouch)
            for peer in own.peers
        ]
        return [Shipment(self._config, each, self._system, self._build) for each in exports]

    def _select(self, name: str, format: ExportFormat = LMDB, rows: RawRows | None = None) -> Selection:
        """Values are as the format's writer takes them."""
        as_text = format.wide_ints_as_text
        projection = Projection(self._system, self.export, wide_as_text=True) if as_text else self._projection
        mask = projection.of_rows(name)
        project = None if mask.is_whole else mask.apply
        return Selection(rows or self._rows(name), project, projection.of_keys(name))

    def _rows(self, name: str) -> RawRows:
        table = self._build[name]
        if languages := self._config.jobs[name].languages:
            # Strings alone also serve the tables that no export lists.
            is_alone = is_strings_alone(self.export, self._config.jobs)
            left_out = self._namings.hidden(name) if is_alone else self._namings.unused(name)
            return Translated(table, self._config.jobs[name], self.export.languages or languages, left_out)
        return Edited(table, edits) if (edits := self._omissions.edits[name]) else table

    @cached_property
    def _namings(self) -> _Namings:
        export, jobs, namings = self.export, self._config.jobs, _Namings()
        others = [name for name in self._system.tables if not jobs[name].languages]
        shipments = [self, *self._peers]
        listed = {name for each in shipments for name in each.export.tables if not jobs[name].languages}
        filtering = [each for each in shipments if each.export.has_filters]
        serves_all = not listed or listed.issuperset(others)
        if export.group in (None, EVERY_GROUP) and serves_all and not filtering:
            return namings
        for name in others:
            named = self._texts(name, self._build[name].items())
            shown = named if is_in_group(export.group, jobs[name].groups) else set()
            for each in (filtering or [self]) if shown else ():
                shown = shown & self._texts(name, each._select(name).rows())
            # Where no export says which tables ship, any may that cannot hold a copy of hidden data.
            namings.add(named, shown, ships=name in listed if listed else not jobs[name].needs)
        return namings

    def _texts(self, name: str, rows: Iterable[tuple[Key, Any]]) -> set[Naming]:
        found = declared_in_rows(self._system, name, rows, Wanted.TEXTS)
        return {(key, type.table, text) for key, _, type, text in found if isinstance(type, TextIn)}

    def _references(self, name: str) -> Iterator[tuple[Key, tuple[Any, ...], str, Any]]:
        """Each shipped row's key, the place of a reference in it, and the table and key that this names."""
        selection = self._select(name)
        if name in self._system.tables:
            for key, place, type, target in declared_in_rows(
                self._system, name, selection.rows(), Wanted.REFS
            ):
                assert isinstance(type, RefTo)
                yield from ((key, place, table, target) for table in type.tables)
        finder = ReferenceFinder(None, Scalar.ANY, refs := self._config.jobs[name].refs)
        for key, value in selection.rows() if refs else ():
            for each in finder.in_value(value):
                # A list is several keys, or the parts of one.
                for target in [each.value, *each.value] if isinstance(each.value, list) else [each.value]:
                    yield key, tuple(each.path or ()), each.tables[0], target

    def _check_references(self, name: str) -> Iterator[Diagnostic]:
        omissions = self._omissions
        for key, place, table, target in self._references(name) if self.export.omit_rows else ():
            with suppress(BadKey):
                if omissions.is_omitted(table, target):
                    where = dotted(place) or "its key"
                    message = (
                        f"the row {show(key)} of the table {show(name)} refers, in {where}, "
                        f"to the row {show(target)} of {show(table)}, which is left out"
                    )
                    yield Diagnostic(
                        message, hint="Leave out both rows, or neither.", field=("omit_rows", table)
                    )
