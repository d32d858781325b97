"""Sets fields: finds the record in which each belongs, and checks that nothing else has changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import FieldPath, part_at, values_at
from fsmr.core.keys import Key
from fsmr.core.list_edits import as_items
from fsmr.core.markers import APPEND, BLANK, DEFAULT, LIST_EDITS, REMOVE, REPLACE, UNSET, marker_of
from fsmr.core.merging import settle
from fsmr.core.wording import counted, dotted, show
from fsmr.export.jsonform import to_json
from fsmr.formats import Change, LoadError
from fsmr.formats.changes import MISSING, is_same, steps_of
from fsmr.formats.sheets.cells import as_text
from fsmr.types.model import ABSENT
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.editing.passed_on import refusal_of_made, sources_of
from fsmr.workspace.editing.records import MAX_REFUSALS, EditedTable, Record, StringTable, edited_files
from fsmr.workspace.editing.values import Assignment, Target, Values
from fsmr.workspace.model import Occurrence, Path, refusal_at
from fsmr.workspace.proposal import Before, Plan, Trial
from fsmr.workspace.source_files import SourceFile

_NEIGHBOURS = 20  # rows on each side of one, whose files may show how a new field is written


class Update(NamedTuple):
    assignments: tuple[Assignment, ...]
    keys: tuple[Key, ...] | None = None  # None for all rows
    where: str | None = None  # or for those that pass this filter


class SetFields(NamedTuple):
    """Every expression reads the rows as they were before any of the updates."""

    table: str
    updates: tuple[Update, ...]

    def describe(self) -> tuple[str, str]:
        fields = list(dict.fromkeys(each.field for update in self.updates for each in update.assignments))
        names = [each if isinstance(each, str) else dotted(each) for each in fields]
        what = counted(len(names), "field") if len(names) > 3 else ", ".join(names) or "the value"
        keys = {key for update in self.updates for key in ([None] if update.keys is None else update.keys)}
        if None in keys:
            return "set", f"{what} in {self.table}"
        rows = f"{counted(len(keys), 'row')} of {self.table}"
        return "set", f"{what} of {f'{self.table}[{show(keys.pop())}]' if len(keys) == 1 else rows}"

    def plan(self, before: Before) -> Plan:
        setting = _Setting(EditedTable.of(before.analysis, self.table, before.report))
        for update in self.updates:
            for key in _selected(setting.table, update):
                setting.ask(key, update.assignments)
        return Plan(edited_files(setting.changes(), setting.siblings), setting.check)


def _selected(table: EditedTable, update: Update) -> Iterable[Key]:
    if update.where is None and update.keys is not None:
        return map(table.key, update.keys)
    table.check_complete()
    return table.row_keys() if update.where is None else table.keys_where(update.where)


def refusal_to_set(analysis: Analysis, table: str, key: Key, field: Path) -> Diagnostic | None:
    """Why no value can be set there, as far as that is known before one is tried."""
    try:
        _Setting(EditedTable.of(analysis, table)).check_editable(key, field)
    except Failure as failure:
        return failure.first
    return None


class _Wish(NamedTuple):
    value: Any  # MISSING takes it out
    finished: Any  # as the row will hold it
    is_tag: bool = False
    is_final: bool = False  # when it is taken out, nothing beneath may show either
    list_edit: Any = None  # the `!append` or `!remove` that it was given as


class _Reach(NamedTuple):
    """How far a layer goes along a path."""

    steps: Path  # in the file, where they also pass through markers
    rest: Path  # what is left of the path there
    value: Any
    hides: bool  # nothing beneath it has a say

    @property
    def gives(self) -> bool:
        return not self.rest and marker_of(self.value) not in (BLANK, UNSET)

    @property
    def has_say(self) -> bool:
        return self.hides or (not self.rest and marker_of(self.value) != BLANK)


def _reach(value: Any, path: Path) -> _Reach:
    steps, hides = list[Any](), False
    while True:
        while marker_of(value) == REPLACE:
            steps, value, hides = [*steps, REPLACE], value[REPLACE], True
        marker = marker_of(value)
        hides |= bool(path) and marker != BLANK and bool(marker or not isinstance(value, dict))
        if not path or marker or path[0] not in steps_of(value):
            return _Reach(tuple(steps), path, value, hides)
        steps, value, path = [*steps, path[0]], value[path[0]], path[1:]


def _last_word(layers: Sequence[Any], path: Path, row: Any) -> tuple[int, _Reach] | None:
    """Which layer decides a path of the row. An item that one of them appends is that one's."""
    above, found = 0, None  # how many items the higher layers append, and the highest that does
    for number in reversed(range(len(layers))):
        reach = _reach(layers[number], path)
        if not (reach.rest and marker_of(reach.value) == APPEND):
            if reach.has_say:
                return found if found and marker_of(reach.value) in LIST_EDITS else (number, reach)
            continue
        items, held = reach.value[APPEND], part_at(row, path[: -len(reach.rest)])
        found = found or (number, reach)
        if not (isinstance(items, list) and isinstance(held, list)):
            break
        if (index := reach.rest[0] - (len(held) - above - len(items))) >= 0:
            inner = _reach(items, (index, *reach.rest[1:]))
            return number, inner._replace(steps=(*reach.steps, APPEND, *inner.steps))
        if REMOVE in reach.value:  # the items beneath have other indexes
            break
        above += len(items)
    return found


class _Setting:
    def __init__(self, table: EditedTable) -> None:
        self.table, self._values = table, Values(table)
        self._wishes: dict[Key, dict[Path, _Wish]] = {}
        self._rows: dict[Key, tuple[Any, list[Record]]] = {}
        self._key_paths = [FieldPath.parse(each) for each in table.key_fields]
        self._refusals: list[Diagnostic] = []
        self._removed: dict[str, bool] = {}  # the items of `!remove`, and whether any of the rows has each
        self.siblings: dict[SourceFile, SourceFile] = {}  # of files that are one record, and get a new field
        self._writers: dict[Path, SourceFile | None] = {}

    def check_editable(self, key: Key, field: Path) -> None:
        row, records = self._open(key, field)
        try:
            for target in self._values.targets(field, row):
                self._check_not_key(target.path)
        except Failure as failure:
            raise Failure(records[-1].refusal(failure.first.message, failure.first.hint)) from None
        if self.table.may_pass_on:
            next(sources_of(self.table, [(key, field)]))

    def ask(self, key: Key, assignments: Sequence[Assignment]) -> None:
        row, records = self._open(key, assignments[0].field if assignments else ())
        wishes = self._wishes.setdefault(key, {})
        for assignment in assignments:
            try:
                for target in self._values.targets(assignment.field, row):
                    old = part_at(row, target.path, MISSING)
                    value = self._values.value(assignment, target, key, old, records[-1].file)
                    wishes |= self._wishes_for(target, value, row)
                    if assignment.was is not None:
                        new = self._values.completed(target.field, value)
                        _check_clash(assignment, target.path, old, new)
            except Failure as failure:
                self._refuse(key, failure.first)

    def changes(self) -> dict[SourceFile, list[Change]]:
        found: dict[SourceFile, list[Change]] = defaultdict(list)
        for item in (item for item, is_held in self._removed.items() if not is_held):
            hint = "`!remove` takes out only the items that are equal to it in all their parts."
            self._refuse(
                next(iter(self._wishes)), Diagnostic(f"there is no item {item} to remove", hint=hint)
            )
        if self.table.may_pass_on and not self._refusals:
            return self._changes_at_sources()
        for key in self._wishes if not self._refusals else ():
            try:
                # Several wishes within one list may each come to the same change of all of it.
                distinct = {(file, each.path): each for file, each in self._changes(key)}
                for (file, _), change in distinct.items():
                    found[file].append(change)
            except Failure as failure:
                self._refuse(key, failure.first)
        if self._refusals:
            raise Failure(*self._refusals)
        return found

    def check(self, trial: Trial) -> Iterator[Diagnostic]:
        after = EditedTable.of(trial.after, self.table.name)
        faults = [
            (key, paths[0], "would change too") for key, paths in after.changes(trial, self._is_asked).items()
        ]
        for key, wishes in self._wishes.items():
            row = after.row(key)
            for path, wish in wishes.items():
                if wish.value is not MISSING and not is_same(now := part_at(row, path), wish.finished):
                    faults.append((key, path, f"would be {show(now)}, and not {show(wish.value)}"))
        for key, path, why in faults[:MAX_REFUSALS]:
            [place] = trial.after.places([Occurrence(after.name, after.stored_keys(key)[0], None)])
            yield refusal_at(place, f"{dotted((after.shown(key), *path))} {why}", "Edit it by hand.")

    def _is_asked(self, key: Key, path: Path) -> bool:
        """Whether it lies within a part that is set, or holds one."""
        asked = (each[:-1] if wish.is_tag else each for each, wish in self._wishes.get(key, {}).items())
        return any(path[: len(each)] == each[: len(path)] for each in asked)

    def _open(self, key: Key, field: str | Path) -> tuple[Any, list[Record]]:
        """The row, and the records that make it."""
        table = self.table
        if key not in self._rows:
            if table.why_not_editable() and not table.may_pass_on:
                found = values_at(table.row(key), field if isinstance(field, str) else dotted(field))
                [place] = table.analysis.places([Occurrence(table.name, key, *next(found, (None, None)))])
                raise Failure(refusal_of_made(table, place))
            records = table.records(key)
            takes = slice(None) if table.declared.languages else table.job.reducer.takes
            self._rows[key] = table.row(key), records[takes]
        return self._rows[key]

    def _refuse(self, key: Key, problem: Diagnostic) -> None:
        """What is wrong with the request itself is wrong with it in every row, and is said once."""
        if all(each.message != problem.message for each in self._refusals):
            self._refusals.append(
                self._rows[key][1][-1].refusal(problem.message, problem.hint, problem.field)
            )
        if len(self._refusals) >= MAX_REFUSALS:
            raise Failure(*self._refusals)

    def _wishes_for(self, target: Target, value: Any, row: Any) -> dict[Path, _Wish]:
        """A mapping is set a field at a time, since that is how layers merge."""
        path, field, is_tag, _ = target
        old = part_at(row, path, MISSING)
        if value is MISSING or marker_of(value) == UNSET:
            self._check_not_key(path)
            return {path: _Wish(MISSING, MISSING, is_tag, is_final=value is not MISSING)}
        list_edit = value if marker_of(value) in LIST_EDITS else None
        value = self._values.edited_list(field, old, value, path) if list_edit else settle(value)
        for item in as_items(list_edit.get(REMOVE)) if list_edit else ():
            is_held = self._values.completed(field, [item])[0] in (old if isinstance(old, list) else ())
            self._removed[show(item)] = is_held or self._removed.get(show(item), False)
        if not (isinstance(value, dict) and isinstance(old, dict) and not marker_of(old)):
            if not is_same(finished := self._values.completed(field, value), old):
                self._check_not_key(path)
            return {path: _Wish(value, finished, is_tag, list_edit=list_edit)}
        wishes: dict[Path, _Wish] = {}
        for name in old | value:
            for inner in self._values.targets((name,), value if name in value else old, field):
                inner = inner._replace(path=(*path, name))
                if name in value or tuple(map(str, inner.path)) not in self._key_paths:
                    wishes |= self._wishes_for(inner, value.get(name, {UNSET: True}), row)
        return wishes

    def _check_not_key(self, path: Path) -> None:
        if path and FieldPath.parse(dotted(path)) in self._key_paths:
            hint = "Use `fsmr rename`, which also changes what refers to it."
            if self._key_paths[1:]:
                hint = "Add a row with `fsmr add --like`, and remove this one."
            raise Failure(Diagnostic(f"{dotted(path)} is the key", hint=hint))

    def _changes(self, key: Key) -> Iterator[tuple[SourceFile, Change]]:
        row, records = self._rows[key]
        for path, wish in self._wishes[key].items():
            if wish.value is MISSING and part_at(row, path, MISSING) is MISSING:
                continue
            if wish.value is not MISSING and self._will_hold(key, path, wish):
                continue
            start, own = 0, records
            if self.table.job.reducer.keeps_order:  # each item of the row is a record
                if not path or path[0] == len(records):
                    hint = "Set their fields, or use `fsmr add`."
                    raise Failure(Diagnostic("the row is a list of records", hint=hint))
                start, own = 1, [records[path[0]]]
            if found := self._change(key, own, path[:start], path[start:]):
                record, change = found
                is_new = not record.path and part_at(record.value, change.path, MISSING) is MISSING
                if is_new and (sibling := self._writer_of(change.path, key)):
                    self.siblings.setdefault(record.file, sibling)
                yield record.file, change._replace(path=(*record.path, *change.path))

    def _changes_at_sources(self) -> dict[SourceFile, list[Change]]:
        """Of a table that a plugin makes."""
        wishes = {
            (key, path): wish
            for key, some in self._wishes.items()
            for path, wish in some.items()
            if not is_same(part_at(self._rows[key][0], path, MISSING), wish.finished)
        }
        found: dict[SourceFile, dict[Path, Change]] = defaultdict(dict)  # rows may share a value
        for (file, path), wish in zip(sources_of(self.table, list(wishes)), wishes.values(), strict=True):
            if wish.value is MISSING:  # no trial could show that it was the right one
                raise Failure(refusal_of_made(self.table, file.place(path)))
            is_cell = file.loader.format.tabular and isinstance(Record(file, path).value, str)
            value = as_text(wish.value) if is_cell and isinstance(wish.value, int | float) else wish.value
            found[file][path] = Change("set", path, value)
        return {file: list(some.values()) for file, some in found.items()}

    def _writer_of(self, path: Path, key: Key) -> SourceFile | None:
        """The file of a record near a key that has a value at a path."""
        if path not in self._writers:
            near = (each for side in self.table.keys_around(key, _NEIGHBOURS) for each in side)
            records = (record for each in near for record in self.table.records(each))
            having = (each.file for each in records if not each.path and _reach(each.value, path).gives)
            self._writers[path] = None
            with suppress(Failure, LoadError):  # a neighbour that cannot be read is no obstacle
                self._writers[path] = next(having, None)
        return self._writers[path]

    def _will_hold(self, key: Key, path: Path, wish: _Wish) -> bool:
        """Whether the row gets the value with no change of its own, perhaps from a parent that is set too."""
        is_held = is_same(part_at(self._rows[key][0], path, MISSING), wish.finished)
        job = self.table.declared
        if not (job.extends and path) or path[0] in (job.extends, job.abstract):
            return is_held
        for each, record in reversed(self.table.ancestry(key).items()):
            reach = _reach(record, path)
            if marker_of(reach.value) == DEFAULT:
                continue
            theirs = self._wishes.get(each, {}).get(path) if each != key else None
            if theirs and not is_same(part_at(self._rows[each][0], path, MISSING), theirs.finished):
                return is_same(theirs.finished, wish.finished)
            if reach.has_say:
                break
        return is_held

    def _change(
        self, key: Key, records: list[Record], start: Path, path: Path
    ) -> tuple[Record, Change] | None:
        """`start` leads from the row to its records, and `path` on from there."""
        wish, row = self._wishes[key][*start, *path], part_at(self._rows[key][0], start, MISSING)
        found = None if row is MISSING else _last_word([each.layer for each in records], path, row)
        if not found:
            if isinstance(self.table, StringTable):
                return self.table.first_text(key, path[0], wish.value)
            found = len(records) - 1, _reach(records[-1].layer, path)
        number, reach = found
        record, steps = records[number], (*reach.steps, *reach.rest)

        def is_beneath(part: Path) -> bool:
            layers = [each.layer for each in records[:number]] + [*self.table.ancestry(key).values()][:-1]
            layers += [layer for each in records for layer in self.table.defaults(each)]
            return any(_reach(settle(each), part).gives for each in layers)

        def setting(part: Path, value: Any) -> tuple[Record, Change]:
            if isinstance(value, dict) and not _reach(record.layer, (*part, None)).hides and is_beneath(part):
                value = {REPLACE: value}
            return record, Change("set", steps[: len(steps) - len(path) + len(part)], value)

        reached = len(path) - len(reach.rest)
        if reach.rest and isinstance(reach.value, list):
            item = self._new_part(key, (*start, *path[: reached + 1]))
            return record, Change("insert", (*reach.steps, reach.rest[0]), item)
        # A list, and a mapping that only the type's default gives, are overridden whole.
        is_in_own_mapping = isinstance(reach.value, dict) and not marker_of(reach.value)
        for depth in range(reached + is_in_own_mapping, len(path)):
            held = part_at(row, part := path[:depth])
            if isinstance(held, list) or reach.hides or (held and not is_beneath(part)):
                return setting(part, self._new_part(key, (*start, *part)))
        if wish.list_edit and not reach.has_say:  # it then follows what it inherits
            return record, Change("set", steps, wish.list_edit)
        may_be_blank = wish.value is None and record.file.loader.format.tabular and is_beneath(path)
        if may_be_blank and self._values.field_at((*start, *path), self._rows[key][0]).none is ABSENT:
            return setting(path, {UNSET: True})  # a blank cell would let what lies beneath show
        if wish.value is not MISSING:
            return setting(path, wish.value)
        if not start and not path:
            raise Failure(Diagnostic("a row cannot be without a value", hint="Use `fsmr remove`."))
        steps = steps[:-1] if steps[-1:] == (REPLACE,) else steps
        must_hide = (wish.is_final or not reach.gives) and not _reach(record.layer, (*path[:-1], None)).hides
        if must_hide and is_beneath(path):
            return record, Change("set", steps, {UNSET: True})
        return (record, Change("delete", steps)) if reach.gives else None

    def _new_part(self, key: Key, path: Path) -> Any:
        """What is to be at a path of a row, with all the wishes that lie inside."""
        row = self._rows[key][0]
        field, wishes = self._values.field_at(path, row), self._wishes[key].items()
        inside = {each[len(path) :]: wish.value for each, wish in wishes if each[: len(path)] == path}
        return self._values.as_written(field, self._values.with_values(field, part_at(row, path), inside))


def _check_clash(assignment: Assignment, path: Path, old: Any, new: Any) -> None:
    now = to_json(None if old is MISSING else old)
    if assignment.was != now and not is_same(old, new):
        why = f"{dotted(path) or 'the value'} was {assignment.was}, but has become {now} meanwhile"
        raise Failure(Diagnostic(why, hint="Set it again to overwrite that.", field=path))
