"""Checks of several rows together. Each row gives its group what is read of it, and a reducer judges that.

So the ledger knows which groups an edit has touched, and an edit of any other field touches none.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, repeat
from math import isfinite
from typing import Any, NamedTuple

from fsmr.config.model import Rule
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath
from fsmr.core.graphs import cycles
from fsmr.core.keys import decode_key, encode_if_key, encode_key
from fsmr.core.markers import INVALID
from fsmr.core.unpacking import unpack_rows
from fsmr.core.values import pack, packed_at, plain_packer, unpack
from fsmr.core.wording import arrows, show
from fsmr.plan.checks import WHOLE_TABLE
from fsmr.sources.dependencies import digest_of
from fsmr.sources.origins import row_of
from fsmr.store.runs import Entry
from fsmr.tasks import Absence, Attribution, RowPart
from fsmr.types.expressions import WHOLE_ROW, Follow, rounded
from fsmr.types.model import Path, Wanted, required
from fsmr.types.rules import typed_rule
from fsmr.worker.checks import Context, Screened
from fsmr.worker.checks.rules import Verdict, in_own_words, judge, place_of
from fsmr.worker.following import ROWS_KEPT, Follower, Reach
from fsmr.worker.plugin.inputs import Lookups, Row

PLACES_NAMED = 10
_INVALID = INVALID.encode()


class Member(NamedTuple):
    origin: bytes
    row: Any  # with only the fields that the check reads
    within: Sequence[Any] = ()  # where its row has that, if it is a struct with a unique field

    @property
    def key(self) -> bytes:
        return row_of(self.origin)[1]

    def place(self, path: Path) -> RowPart:
        return RowPart(self.origin, (*self.within, *path), packed_at(self.row, path))


class Fault(NamedTuple):
    verdict: Verdict
    members: Sequence[Member]
    paths: Sequence[Path]  # in each of them
    blamed: int = 0
    needs_all_rows: bool = False  # so it may follow from a row that another error has kept out
    cycle: Collection[bytes] = ()  # the keys of all rows that its members lie on a cycle with


class Grouping:
    """A rule with `group_by`, `unique`, `sequence` or `acyclic`. With no rule, a table's unique fields.

    A member's entry has its row, where that is within the table's, and a digest of what it leads to.
    """

    def __init__(self, context: Context) -> None:
        self._job, self._system = job, system = context.job, context.system
        [self._rule] = [rule] = job.checks or [Rule()]
        self._table = job.tables[0]
        table = system and system.tables.get(self._table)
        self._typed = typed_rule(system, rule, table.value if table else None)
        self._by = [FieldPath.parse(each) for each in (*(rule.group_by or ()), *rule.unique)]
        self._needed = [
            FieldPath.parse(each) for each in (*rule.unique, rule.sequence or rule.acyclic) if each
        ]
        self._fields = {name for _, path in rule.paths for name in (path, path.partition(".")[0])}
        self._fields = self._fields.union(*(each.fields for each in self._typed.expressions))
        self._is_struct = not (system and table) or bool(system.structs_of(required(table.value)))
        self._reach = Reach(system, self._typed.expressions)
        self._lookups: Lookups | None = None

    def _start_build(self, lookups: Lookups) -> None:
        if self._lookups is not lookups:
            self._lookups, self._follower = lookups, Follower(self._job, lookups)
            self._followed = lru_cache(ROWS_KEPT)(self._follow_all)

    def screen(self, origins: Sequence[bytes], values: list[bytes], lookups: Lookups) -> Screened:
        if not self._job.checks:
            return self._of_unique_fields(values)
        self._start_build(lookups)
        screened, pack = Screened(), plain_packer()
        if first := int(origins[0] == WHOLE_TABLE):  # which is checked even if it has no rows
            digest, reads = self._followed(pack(None))
            screened[0] = [_key(pack([]))], [digest], reads
        rows = unpack_rows(values[first:], {*self._fields, INVALID} if self._is_struct else None)
        rows = [_only(row, self._fields) for row in rows] if self._is_struct else rows
        columns = [_rounded(_column(rows, path)) for path in self._by]
        groups = [pack([*each]) for each in zip(*columns, strict=True)] or [pack([])] * len(rows)
        keys = {group: _key(group) for group in set(groups) if _INVALID not in group}
        strays, blank = self._strays(rows, lookups), self._without_value(rows)
        followed: Iterable[tuple[bytes, list[bytes]]] = repeat((b"", []))
        if self._reach.fields:
            self._reach.fetch(self._table, rows, lookups.rows)
            links = self._reach.finder(self._table).fields
            followed = (self._followed(pack(row if links is None else _only(row, links))) for row in rows)
        for number, (row, group, (digest, reads)) in enumerate(zip(rows, groups, followed, strict=False)):
            if group not in keys or number in strays or (type(row) is dict and INVALID in row):
                screened[first + number] = None
            elif number not in blank:
                screened[first + number] = [keys[group]], [pack([row, [], digest])], reads
        return screened

    def __call__(self, row: Row) -> None:
        row._skipped.add(0)  # its group is unknown, so any may lack it

    def _of_unique_fields(self, values: list[bytes]) -> Screened:
        """Each value of a field with `unique: true` is a group, wherever a row has that field."""
        assert self._system
        screened, pack = Screened(), plain_packer()
        find = self._system.visit(self._system.tables[self._table].value, Wanted.UNIQUE)
        for number, row in enumerate(unpack_rows(values)):
            keys, members = [], []
            for path, field, _, value, _ in find(row):
                assert field
                keys.append(_key(pack([field.declared_in, field.name, value])))
                members.append(pack([{field.name: value}, list(path[:-1]), b""]))
            screened[number] = keys, members, []
        return screened

    def _strays(self, rows: list[Any], lookups: Lookups) -> set[int]:
        """Those whose group a broken reference names. That has its own error, so no read is recorded."""
        strays = set()
        for name, tables in self._typed.group_tables.items():
            keys = [each is not None and encode_if_key(each) for each in _column(rows, FieldPath([name]))]
            lacking = {key for key in keys if key is not False}
            for table in tables:
                lacking = lookups.lacking(table, lacking)
            strays |= {number for number, key in enumerate(keys) if key in lacking}
        return strays

    def _without_value(self, rows: list[Any]) -> set[int]:
        return {
            number
            for path in self._needed
            for number, value in enumerate(_column(rows, path))
            if value is None and all(each is None for _, each in path.find(rows[number]))
        }

    def _follow_all(self, packed: bytes) -> tuple[bytes, list[bytes]]:
        """A digest of all that the rule can reach from a row, and its reads: a reducer's are not recorded."""
        if not (self._system and (read_in := self._reach.fields)):
            return b"", []
        follower, reached = self._follower, dict[tuple[str, bytes], Any]()
        follower.take_reads()
        singles = [(name, 0) for name in read_in if self._system.tables[name].single]
        rows = [(self._table, unpack(packed))]
        for _ in range(self._reach.hops):
            references = [found for table, each in rows for found in self._reach.finder(table).in_value(each)]
            rows = []
            for table, key in singles + [(name, each.value) for each in references for name in each.tables]:
                if table in read_in and (name := (table, encode_if_key(key))) not in reached:
                    other, fields = follower.follow(table, key), read_in[table]
                    reached[name] = other if WHOLE_ROW in fields else _only(other, fields)
                    rows.append((table, reached[name]))
        return digest_of(pack(list(reached.values()))), follower.take_reads()

    def reduce(self, entries: Iterator[Entry], lookups: Lookups) -> Iterator[tuple[Attribution, bool]]:
        found = [entry for entry in entries if entry[1] != WHOLE_TABLE]
        parts = unpack_rows([entry[3] for entry in found])
        members = [Member(entry[1], part[0], part[1]) for entry, part in zip(found, parts, strict=True)]
        self._start_build(lookups)
        rule, follower = self._rule, self._follower
        follower.take_reads()  # or they would add up
        if rule.assertion:
            faults = self._false(members, follower.follow)
        else:
            faults = (self._gap if rule.sequence else self._cycles if rule.acyclic else self._twins)(members)
        return ((self._attributed(each, follower.follow), each.verdict.is_warning) for each in faults)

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
        start = max(0, min(fault.blamed - 1, len(places) - PLACES_NAMED))
        named = places[start : start + PLACES_NAMED]
        attribution = Attribution(
            found._replace(field=()), job.name, absence=absence, cycle=cycle, places=named
        )
        return attribution._replace(choice=fault.blamed - start, unnamed=len(places) - len(named))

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
            row, names = members[0].row, self._rule.unique or list(members[0].row)
            message = _repeated(
                names, [_value_at(row, FieldPath.parse(each)) for each in names], len(members)
            )
            yield Fault(self._verdict(message), members, [place_of(names[0], row)] * len(members), blamed=1)

    def _gap(self, members: list[Member]) -> Iterator[Fault]:
        [path] = self._needed
        numbers = _column([each.row for each in members], path)
        if {*map(type, numbers)} != {int}:
            odd, number = next(
                each for each in zip(members, numbers, strict=True) if type(each[1]) is not int
            )
            if _INVALID not in pack(number):
                verdict = self._verdict(f"{path} is {show(number)}, which is not a whole number")
                yield Fault(verdict, [odd], [place_of(str(path), odd.row)])
            return
        for index, (before, number) in enumerate(pairwise(sorted(numbers)), 1):
            if number != before + 1:
                fault = f"has {number} twice" if number == before else f"goes from {before} to {number}"
                verdict = self._verdict(f"{path} must be a sequence, and {fault}")
                members = [members[at] for at in sorted(range(len(members)), key=numbers.__getitem__)]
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
        is_field = len(path) == 1 and type(row) is dict and path[0] in row
        for place, value in [((*path,), row[path[0]])] if is_field else path.find(row):
            if (key := encode_if_key(value)) in keys and not (isinstance(value, list) and len(value) == 1):
                yield key, place
            elif isinstance(value, list | dict):
                steps = enumerate(value) if isinstance(value, list) else zip(value, value, strict=True)
                found = ((encode_if_key(each), (*place, step)) for step, each in steps)
                yield from (each for each in found if each[0] in keys)


def _only(row: Any, fields: set[str]) -> Any:
    if not isinstance(row, dict) or row.keys() <= fields or INVALID in row:
        return row
    return {name: value for name, value in row.items() if name in fields}


def _value_at(row: Any, path: FieldPath) -> Any:
    if isinstance(row, dict) and len(path) == 1:
        return row.get(path[0])
    return next((value for _, value in path.find(row)), None)


def _column(rows: list[Any], path: FieldPath) -> list[Any]:
    if len(path) == 1 and {*map(type, rows)} == {dict}:
        return [row.get(path[0]) for row in rows]
    return [_value_at(row, path) for row in rows]


def _rounded(values: list[Any]) -> list[Any]:
    return [rounded(each) if type(each) is float and isfinite(each) else each for each in values]


def _key(group: bytes) -> bytes:
    return encode_key(digest_of(group))


def _group(members: Sequence[Member]) -> dict[str, Any]:
    """As its expressions see it: with the fields that it is grouped by, and its rows."""
    rows = [each.row for each in members]
    return {**(rows[0] if rows and isinstance(rows[0], dict) else {}), "rows": rows}


def _repeated(names: Sequence[str], values: Sequence[Any], count: int) -> str:
    times = "twice" if count == 2 else f"{count:,} times"
    if len(names) == 1:
        return f"{names[0]} must be unique, and has {show(values[0])} {times}"
    return f"({', '.join(names)}) must be unique, and has {show(tuple(values))} {times}"
