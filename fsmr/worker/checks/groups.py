"""Checks of several rows together. Each row gives its group what is read of it, and a reducer judges that.

So the ledger knows which groups an edit has touched, and an edit of any other field touches none.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath
from fsmr.core.graphs import cycles
from fsmr.core.keys import decode_key, encode_if_key
from fsmr.core.markers import INVALID
from fsmr.core.values import pack, packed_at, unpack
from fsmr.core.wording import arrows, show
from fsmr.plan.checks import WHOLE_TABLE
from fsmr.sources.dependencies import digest_of
from fsmr.sources.origins import row_of
from fsmr.store.runs import Entry
from fsmr.tasks import Absence, Attribution, RowPart
from fsmr.types.expressions import WHOLE_ROW, Follow, rounded
from fsmr.types.model import Path, Wanted, required
from fsmr.types.references import Reference, ReferenceFinder
from fsmr.types.rules import typed_rule
from fsmr.worker.checks import Context
from fsmr.worker.checks.rules import Verdict, following, in_own_words, judge, place_of
from fsmr.worker.plugin.inputs import Lookups, Row

PLACES_NAMED = 10
_INVALID = INVALID.encode()


class Member(NamedTuple):
    origin: bytes
    row: Any  # with only the fields that the check reads

    @property
    def key(self) -> bytes:
        return row_of(self.origin)[1]

    def place(self, path: Path) -> RowPart:
        return RowPart(self.origin, path, packed_at(self.row, path))


class Fault(NamedTuple):
    verdict: Verdict
    members: Sequence[Member]
    paths: Sequence[Path]  # in each of them
    blamed: int = 0
    needs_all_rows: bool = False  # so it may follow from a row that another error has kept out
    cycle: Collection[bytes] = ()  # the keys of all rows that its members lie on a cycle with


class UniqueFields:
    """Each value of a field with `unique: true` is a group, in which a second member is an error."""

    def __init__(self, context: Context) -> None:
        assert context.system
        self._job = context.job
        self._find = context.system.visit(context.system.tables[self._job.tables[0]].value, Wanted.UNIQUE)

    def __call__(self, row: Row) -> Iterator[tuple[bytes, Any]]:
        for path, field, _, value, _ in self._find(row.value):
            assert field
            yield digest_of(pack([field.declared_in, field.name, value])), [field.name, list(path), value]

    def reduce(self, entries: Iterator[Entry], lookups: Lookups) -> Iterator[tuple[Attribution, bool]]:
        found: list[Any] = [(origin, *unpack(packed)) for _, origin, _, packed in entries]
        if found[1:]:
            places = [RowPart(origin, path, pack(value)) for origin, _, path, value in found]
            _, name, _, value = found[0]
            message = _repeated([name], [value], len(found))
            yield _attribution(self._job.name, Diagnostic(message), places, blamed=1), False


class Grouping:
    """A rule with `group_by`, `unique`, `sequence` or `acyclic`."""

    def __init__(self, context: Context) -> None:
        self._job, self._system = job, system = context.job, context.system
        [self._rule] = [rule] = job.checks
        table = system and system.tables.get(job.tables[0])
        self._typed = typed_rule(system, rule, table.value if table else None)
        self._by = [FieldPath.parse(each) for each in (*(rule.group_by or ()), *rule.unique)]
        self._needed = [
            FieldPath.parse(each) for each in (*rule.unique, rule.sequence or rule.acyclic) if each
        ]
        self._fields = {name for _, path in rule.paths for name in (path, path.partition(".")[0])}
        self._read_in: dict[str, set[str]] = {}
        for expression in self._typed.expressions:
            self._fields |= expression.fields
            for name, field in sorted(expression.reads):
                self._read_in.setdefault(name, set()).add(field)
        self._is_struct = not (system and table) or bool(system.structs_of(required(table.value)))
        self._finder = cache(self._find_references)

    def __call__(self, row: Row) -> Iterator[tuple[bytes, Any]]:
        if row._origin == WHOLE_TABLE:  # which is checked even if it has no rows
            yield digest_of(pack([])), self._followed(row, None)
            return
        value = _only(row.value, self._fields) if self._is_struct else row.value
        group = pack([rounded(_value_at(value, path)) for path in self._by])
        if _INVALID in group or (isinstance(value, dict) and INVALID in value) or self._is_stray(row, value):
            row._skipped.add(0)  # its group is unknown, so any may lack it
        elif all(_has_value(value, path) for path in self._needed):
            yield digest_of(group), [value, self._followed(row, value)]

    def _is_stray(self, row: Row, value: Any) -> bool:
        """Whether a broken reference names its group. That has its own error, so the read is not recorded."""
        get = row._scope.lookups.get
        return any(
            value.get(name) is not None and not any(get(each, encode_if_key(value[name])) for each in tables)
            for name, tables in self._typed.group_tables.items()
        )

    def _find_references(self, table: str) -> Callable[[Any], Iterator[Reference]]:
        return ReferenceFinder.of_table(self._system, table, ()).in_value

    def _followed(self, row: Row, value: Any) -> bytes:
        """A digest of all that the rule can reach from this row, as a reducer's reads are not recorded."""
        if not (self._system and self._read_in):
            return b""
        follow, reached = following(row._read), dict[tuple[str, bytes], Any]()
        singles = [(name, 0) for name in self._read_in if self._system.tables[name].single]
        rows = [(row.table, value)]
        for _ in range(max(each.hops for each in self._typed.expressions)):
            references = [found for table, each in rows for found in self._finder(table)(each)]
            rows = []
            for table, key in singles + [(name, each.value) for each in references for name in each.tables]:
                if table in self._read_in and (name := (table, encode_if_key(key))) not in reached:
                    other, fields = follow(table, key), self._read_in[table]
                    reached[name] = other if WHOLE_ROW in fields else _only(other, fields)
                    rows.append((table, reached[name]))
        return digest_of(pack(list(reached.values())))

    def reduce(self, entries: Iterator[Entry], lookups: Lookups) -> Iterator[tuple[Attribution, bool]]:
        members = [
            Member(origin, unpack(packed)[0]) for _, origin, _, packed in entries if origin != WHOLE_TABLE
        ]
        rule, follow = self._rule, following(lookups.get)
        if rule.assertion:
            faults = self._false(members, follow)
        else:
            faults = (self._twins if rule.unique else self._gap if rule.sequence else self._cycles)(members)
        return ((self._attributed(each, follow), each.verdict.is_warning) for each in faults)

    def _attributed(self, fault: Fault, follow: Follow) -> Attribution:
        rule, job, members, paths = self._rule, self._job, fault.members, fault.paths
        found = fault.verdict.diagnostic
        if rule.group_by:
            by = self._by[: len(rule.group_by)]
            where = " and ".join(f"{path} is {show(_value_at(members[0].row, path))}" for path in by)
            found = found._replace(message=f"{found.message}, where {where}")
        if fault.verdict.is_false:
            found = in_own_words(self._typed, found, _group(members), follow)
            paths = [place_of(rule.at, each.row) for each in members] if rule.at else paths
        places = [each.place(path) for each, path in zip(members, paths, strict=True)]
        absence = Absence([job.tables[0], job.name], None, is_any_row=True) if fault.needs_all_rows else None
        cycle = [(job.tables[0], key) for key in sorted(fault.cycle)]
        return _attribution(job.name, found, places, fault.blamed)._replace(absence=absence, cycle=cycle)

    def _verdict(self, message: str) -> Verdict:
        return Verdict(Diagnostic(message), self._rule.is_warning)

    def _false(self, members: list[Member], follow: Follow) -> Iterator[Fault]:
        if verdict := judge(self._typed, _group(members), follow):
            match verdict.diagnostic.field:
                case ("rows", int(blamed), *path):
                    pass
                case ("rows", *_) | ():
                    blamed, path = 0, []
                case path:
                    blamed = 0
            yield Fault(verdict, members, [tuple(path)] * len(members), blamed, needs_all_rows=True)

    def _twins(self, members: list[Member]) -> Iterator[Fault]:
        if members[1:]:
            row, names = members[0].row, self._rule.unique
            message = _repeated(
                names, [_value_at(row, FieldPath.parse(each)) for each in names], len(members)
            )
            yield Fault(self._verdict(message), members, [place_of(names[0], row)] * len(members), blamed=1)

    def _gap(self, members: list[Member]) -> Iterator[Fault]:
        [path] = self._needed
        numbers = {each.origin: _value_at(each.row, path) for each in members}
        if odd := [each for each in members if type(numbers[each.origin]) is not int]:
            if _INVALID not in pack(number := numbers[odd[0].origin]):
                verdict = self._verdict(f"{path} is {show(number)}, which is not a whole number")
                yield Fault(verdict, odd[:1], [place_of(str(path), odd[0].row)])
            return
        members = sorted(members, key=lambda each: numbers[each.origin])
        for index, (before, number) in enumerate(pairwise(sorted(numbers.values())), 1):
            if number != before + 1:
                fault = f"has {number} twice" if number == before else f"goes from {before} to {number}"
                verdict = self._verdict(f"{path} must be a sequence, and {fault}")
                paths = [place_of(str(path), members[0].row)] * len(members)
                yield Fault(verdict, members, paths, index, needs_all_rows=number != before)
                return

    def _cycles(self, members: list[Member]) -> Iterator[Fault]:
        [path], by_key = self._needed, {each.key: each for each in members}
        edges = {key: dict(self._edges(path, each.row, by_key)) for key, each in by_key.items()}
        for circle, cycle in cycles(edges):
            keys = [show(decode_key(key)) for key in cycle]
            verdict = self._verdict(f"{path} leads in a cycle: {arrows(keys)}")
            paths = [edges[key][after] for key, after in pairwise(cycle)]
            yield Fault(verdict, [by_key[key] for key in cycle[:-1]], paths, cycle=circle)

    def _edges(self, path: FieldPath, row: Any, keys: dict[bytes, Member]) -> Iterator[tuple[bytes, Path]]:
        """A list is one key of several parts, or else a list of keys. Of a map, its keys count."""
        for place, value in path.find(row):
            if (key := encode_if_key(value)) in keys and not (isinstance(value, list) and len(value) == 1):
                yield key, place
            elif isinstance(value, list | dict):
                steps = enumerate(value) if isinstance(value, list) else zip(value, value, strict=True)
                found = ((encode_if_key(each), (*place, step)) for step, each in steps)
                yield from (each for each in found if each[0] in keys)


def _only(row: Any, fields: set[str]) -> Any:
    if not isinstance(row, dict) or INVALID in row:
        return row
    return {name: value for name, value in row.items() if name in fields}


def _value_at(row: Any, path: FieldPath) -> Any:
    if isinstance(row, dict) and len(path) == 1:
        return row.get(path[0])
    return next((value for _, value in path.find(row)), None)


def _has_value(row: Any, path: FieldPath) -> bool:
    return _value_at(row, path) is not None or any(found is not None for _, found in path.find(row))


def _group(members: Sequence[Member]) -> dict[str, Any]:
    """As its expressions see it: with the fields that it is grouped by, and its rows."""
    rows = [each.row for each in members]
    return {**(rows[0] if rows and isinstance(rows[0], dict) else {}), "rows": rows}


def _repeated(names: Sequence[str], values: Sequence[Any], count: int) -> str:
    times = "twice" if count == 2 else f"{count:,} times"
    if len(names) == 1:
        return f"{names[0]} must be unique, and has {show(values[0])} {times}"
    return f"({', '.join(names)}) must be unique, and has {show(tuple(values))} {times}"


def _attribution(job: str, found: Diagnostic, places: list[RowPart], blamed: int) -> Attribution:
    start = max(0, min(blamed - 1, len(places) - PLACES_NAMED))
    named = places[start : start + PLACES_NAMED]
    return Attribution(
        found._replace(field=()), job, places=named, choice=blamed - start, unnamed=len(places) - len(named)
    )
