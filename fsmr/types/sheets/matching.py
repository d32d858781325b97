"""Matches a header's columns with a type: gives the parts that read them, and errors for those left over."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from fsmr.core.suggest import followed_by
from fsmr.core.wording import show
from fsmr.formats.errors import MAX_DEPTH, LoadError, Unfit
from fsmr.formats.notation import UNTYPED, Notation
from fsmr.formats.sheets.cells import Holds, as_text
from fsmr.formats.sheets.grid import Grid
from fsmr.formats.sheets.headers import HEADER_HINT, Column
from fsmr.formats.sheets.layout import Group, MultiRow, Part
from fsmr.formats.sheets.options import listed
from fsmr.formats.sheets.type_names import is_type_name
from fsmr.types.errors import choices, is_computed, subject
from fsmr.types.model import (
    ABSENT,
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    Named,
    Nullable,
    Path,
    RefTo,
    Scalar,
    Struct,
    Type,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.notation import FieldNotation
from fsmr.types.reading import disputed, own_names, readers_of
from fsmr.types.scalars import Read, Reading
from fsmr.types.sheets.parts import (
    FieldsInOrder,
    FlagCell,
    FlagColumns,
    Items,
    NumberedItems,
    TypedCell,
    Variants,
)
from fsmr.types.syntax import folded, spell

_DECLARE = "Add the field to the type"
_STEP_END = re.compile(r"[.:]")
_SUBSCRIPT = re.compile(r"\[([0-9]+)\]")


class Heading(NamedTuple):
    column: Column
    rest: tuple[str, ...]  # what is still to follow, on each of the header's lines

    @classmethod
    def of(cls, column: Column) -> "Heading":
        return cls(column, tuple(_SUBSCRIPT.sub(r".\1", part) for part in column.parts))

    def steps(self) -> Iterator[tuple[str, "Heading"]]:
        """Each name that it may start with, shortest first, and what then remains."""
        text, *below = self.rest
        for end in _STEP_END.finditer(text):
            if after := text[end.end() :].strip():
                yield text[: end.start()].strip(), Heading(self.column, (after, *below))
        yield text, Heading(self.column, tuple(below))

    def step(self) -> tuple[str, "Heading"]:
        return next(self.steps())


class Names:
    """Finds a declared name by any of its spellings, in any letter case and with any spaces, `_` and `-`."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._exact = spellings
        self._most_steps = 1 + max((len(_STEP_END.findall(each)) for each in spellings), default=0)
        self._folded = {folded(spelling): name for spelling, name in spellings.items()}

    @classmethod
    def of(cls, declared: Iterable[tuple[str, Iterable[str]]]) -> "Names":
        """From each name with its aliases."""
        return cls({spelling: name for name, aliases in declared for spelling in (name, *aliases)})

    def get(self, written: str) -> str | None:
        return self._exact[written] if written in self._exact else self._folded.get(folded(written))

    def follow(self, heading: Heading) -> tuple[str, Heading] | None:
        """The longest name that the heading starts with, since an alias may hold a dot."""
        for written, rest in reversed(list(islice(heading.steps(), self._most_steps))):
            if (name := self.get(written)) is not None:
                return name, rest
        return None


Headings = Sequence[Heading]
_SPELT = (Scalar.STR, Scalar.BYTES)


class Misfit(NamedTuple):
    """Why a column is not read. `reason` continues the sentence "column ... "."""

    reason: str
    hint: str | None
    remedy: str | None  # the other way out, if `ignore_columns` is one


class ColumnMatcher:
    """Reports nothing, since a column that misses one variant of a union may fit another."""

    def __init__(self, system: TypeSystem, grid: Grid) -> None:
        self.system, self.grid = system, grid
        self.misfits: dict[int, Misfit] = {}  # by the column's index
        self._readers = readers_of(system)
        self._made: dict[tuple[Any, ...], Part] = {}

    def part(self, field: Field, headings: Headings, path: Path) -> Part:
        # The variants of a recursive union would otherwise each match the same columns anew, at each level.
        key = (field.type, field.separator, repr(field.none), path, *headings)
        if key not in self._made:
            self._made[key] = self._part(field, headings, path)
        return self._made[key]

    def struct(self, owner: str, fields: Sequence[Field], headings: Headings, path: Path) -> Group:
        by_name = {field.name: field for field in fields}
        groups = self._by_name(owner, {field.name: field.aliases for field in fields}, headings)
        parts = {name: self.part(by_name[name], each, (*path, name)) for name, each in groups.items()}
        return Group(self.grid, parts, self._notation(Named(owner)))

    def union(self, union: Union, extra: Sequence[Field], headings: Headings, path: Path) -> Part:
        structs = dict(zip(union.variants, self.system.structs_of(Named(union.name)), strict=True))
        if not any(heading.rest for heading in headings):
            tags, rest = headings[:1], headings[1:]
            variants = {name: self._in_order(each, headings, path, 1) for name, each in structs.items()}
            untagged = Group(self.grid, {}, self._notation(Named(union.name)))
        else:
            tags = [
                each for each in headings if not each.rest or folded(".".join(each.rest)) == folded(union.tag)
            ]
            rest = [each for each in headings if each not in tags]
            # A patch may leave the tag to a merge. What the variants disagree on is read after that.
            unsure = disputed(list(structs.values()))
            every = {field.name: field for each in structs.values() for field in each.fields}.values()
            fields = [Field(f.name, Scalar.ANY, aliases=f.aliases) if f.name in unsure else f for f in every]
            untagged = self.struct(union.name, [*extra, *fields], rest, path)
            variants = {
                name: self.struct(each.name, [*extra, *each.fields], rest, path)
                for name, each in structs.items()
            }
        tag = self._cell(tags, (*path, union.tag), _tag_reader(union)) if tags else None
        return Variants(self.grid, (union.tag, tag), variants, untagged)

    def misfit(self, headings: Headings, reason: str, hint: str | None, remedy: str | None = None) -> None:
        for heading in headings:
            self.misfits.setdefault(heading.column.at, Misfit(reason, hint, remedy))

    def _part(self, field: Field, headings: Headings, path: Path) -> Part:
        type = self.system.stored(required(field.type))
        declared = self.system.declared(type)
        named = [heading for heading in headings if heading.rest]
        direct = [heading for heading in headings if not heading.rest]
        if len(path) >= MAX_DEPTH // 2:
            self.misfit(headings, f"is nested more than {MAX_DEPTH // 2} levels deep", None)
            return Group(self.grid, {})
        if isinstance(declared, Union) and (named or len(direct) > 1):
            return self.union(declared, (), headings, path)
        if named and (found := self._named_parts(type, named, path)):
            hint = "Write the value in one cell, or give each of its parts a column."
            self.misfit(direct, f"gives all of {subject(path)}, and other columns give parts of it", hint)
            return found
        reason = f"names a part of {subject(path)}, but {spell(field.type)} has no parts"
        self.misfit(named, reason, None, remedy=_DECLARE)
        if len(direct) > 1 and (found := self._repeated(field, type, direct, path)):
            return found
        plain = type if field.none is ABSENT else None
        holds = Holds.VALUE if isinstance(type, Scalar) and type not in _SPELT else Holds.SPELLING
        holds = Holds.TEXT if required(field.type) is Scalar.STR else holds
        read, notation = self._readers.of_field(field), FieldNotation(self.system, field)
        return self._cell(direct, path, read, plain, holds, notation) if direct else Group(self.grid, {})

    def _notation(self, type: Type) -> Notation:
        return FieldNotation(self.system, Field("", type))

    def _cell(
        self,
        headings: Headings,
        path: Path,
        read: Read,
        plain: Type | None = None,
        holds: Holds = Holds.VALUE,
        notation: Notation = UNTYPED,
        kind: type[TypedCell] = TypedCell,
    ) -> Part:
        self._surplus(
            headings[1:], f"gives {subject(path)} again, after column {show(headings[0].column.name)}"
        )
        return kind(self.grid, headings[0].column.at, path, read, plain, holds, notation)

    def _surplus(self, headings: Headings, reason: str) -> None:
        # A merged name may be wider than its value. The grid sees to it that the rest stays blank.
        self.misfit([each for each in headings if not each.column.is_merged], reason, "Rename or remove it.")

    def _repeated(self, field: Field, type: Type, headings: Headings, path: Path) -> Part | None:
        """One name over several columns."""
        declared = self.system.declared(type)
        if isinstance(declared, Struct):
            return self._in_order(declared, headings, path)
        if isinstance(declared, Flags):
            return FlagColumns(
                self.grid, [self.part(field, [each], path) for each in headings], self._notation(type)
            )
        if isinstance(type, ListOf):
            item = self.system.item_of(field)
            return Items(self.grid, [self.part(item, [each], path) for each in headings])
        if isinstance(type, RefTo):
            key = tuple(Field(field.name, each) for each in self.system.key_of(type))
            self._surplus(headings[len(key) :], f"is one more than the key of {spell(type)} has parts")
            return Items(
                self.grid, [self.part(part, [each], path) for part, each in zip(key, headings, strict=False)]
            )
        return None

    def _in_order(self, struct: Struct, headings: Headings, path: Path, start: int = 0) -> Group:
        """A union's tag comes before the `start`."""
        column, headings = headings[0].column, headings[start:]
        self._surplus(headings[len(struct.fields) :], f"is repeated more often than {struct.name} has fields")
        pairs = zip(struct.fields, headings, strict=False)
        parts = {field.name: self.part(field, [each], (*path, field.name)) for field, each in pairs}
        return FieldsInOrder(self.grid, parts, self._notation(Named(struct.name)), column)

    def _named_parts(self, type: Type, headings: Headings, path: Path) -> Part | None:
        """Columns whose names go on into the value."""
        match self.system.declared(type) or type:
            case Struct() as struct:
                return self.struct(struct.name, struct.fields, headings, path)
            case Flags() as flags:
                groups = self._by_name(flags.name, {m.name: m.aliases for m in flags.members}, headings)
                cells = [self._flag(name, each, path) for name, each in groups.items()]
                return FlagColumns(self.grid, cells, self._notation(type), list(groups))
            case ListOf(item):
                return self._list(Field("", item), headings, path)
            case MapOf(key, value):
                return self._map(key, Field("", value), headings, path)
            case Scalar.ANY:
                return self._map(Scalar.STR, Field("", Scalar.ANY), headings, path)
        return None

    def _by_name(
        self, owner: str, aliases: dict[str, tuple[str, ...]], headings: Headings
    ) -> dict[str, list[Heading]]:
        names = Names.of(aliases.items())
        structs = self.system.structs_of(Named(owner)) if owner in self.system.declarations else []
        computed = Names.of((name, ()) for struct in structs for name in struct.computed)
        groups: dict[str, list[Heading]] = {}
        for heading in headings:
            if found := names.follow(heading):
                groups.setdefault(found[0], []).append(found[1])
            elif computed.follow(heading):
                self.misfit([heading], is_computed(owner), None, remedy="Remove it")
            else:
                hint = choices(heading.step()[0], aliases)
                self.misfit([heading], f"is not a field of {owner}", hint, remedy=_DECLARE)
        return groups

    def _flag(self, name: str, headings: Headings, path: Path) -> Part:
        read_bool = self._readers.of(Scalar.BOOL)
        self.misfit([each for each in headings if each.rest], "names a part of a flag", None)
        direct = [each for each in headings if not each.rest]

        def read(cell: Any, place: Path, reading: Reading) -> Any:
            return [name] if read_bool(cell, place, reading) is True else []

        return self._cell(direct, (*path, name), read, kind=FlagCell) if direct else Group(self.grid, {})

    def _list(self, item: Field, headings: Headings, path: Path) -> Part:
        numbered: dict[int, list[Heading]] = {}
        others = []
        for heading in headings:
            number, rest = heading.step()
            if number.isdecimal() and len(number) < 10:
                numbered.setdefault(int(number), []).append(rest)
            else:
                others.append(heading)
        if not numbered and self.system.structs_of(required(item.type)) and (runs := _equal_runs(others)):
            return Items(self.grid, [self.part(item, each, path) for each in runs])
        hint = f"Number the items, as in {subject(path)}.1, or list the field in `multi_row`."
        self.misfit(others, f"does not say which item of {subject(path)} it is", hint)
        numbers = sorted(numbered)
        parts = [self.part(item, numbered[number], (*path, number)) for number in numbers]
        if self.grid.converter.closes_gaps:
            return Items(self.grid, parts, numbers)
        if (first := min(numbered, default=0)) > 1:
            hint = "Add the columns before it, or set the loader option `close_gaps: true` if that is meant."
            self.misfit(numbered[first], f"would give the first item of {subject(path)}", hint)
            parts, numbers = parts[1:], numbers[1:]
        return NumberedItems(self.grid, parts, numbers, path, isinstance(item.type, Nullable))

    def _map(self, key_type: Type, value: Field, headings: Headings, path: Path) -> Part:
        value_type = self.system.stored(required(value.type))
        is_plain = isinstance(self.system.declared(value_type) or value_type, Scalar | Enumeration)
        members = getattr(self.system.declared(self.system.stored(key_type)), "members", ())
        names = Names.of((member.name, member.aliases) for member in members)
        groups: dict[Any, list[Heading]] = {}
        for heading in headings:
            # Where nothing can follow the key, it may hold dots itself.
            written, rest = list(heading.steps())[-1 if is_plain and value_type is not Scalar.ANY else 0]
            reading = Reading(self.grid.converter)
            key = self._readers.of(key_type)(names.get(written) or written, (), reading)
            if reading.problems:
                reason = (
                    f"names {show(written)}, which is no key of {subject(path)}: those are {spell(key_type)}"
                )
                self.misfit([heading], reason, reading.problems[0].hint, remedy=_DECLARE)
            else:
                groups.setdefault(tuple(key) if type(key) is list else key, []).append(rest)
        parts = {key: self.part(value, each, (*path, key)) for key, each in groups.items()}
        return Group(self.grid, parts, self._notation(MapOf(key_type, value.type)))


def _equal_runs(headings: Headings) -> list[Headings] | None:
    """The columns of each item, if they come as `item, count, item, count`."""
    names = [(folded(".".join(heading.rest)), heading.column.is_merged) for heading in headings]
    size = names.index(names[0], 1) if names[0] in names[1:] else len(names)
    if names != names[:size] * (len(names) // size):
        return None
    return [headings[start : start + size] for start in range(0, len(headings), size)]


def _tag_reader(union: Union) -> Read:
    def read(cell: Any, path: Path, reading: Reading) -> Any:
        if (name := as_text(cell).strip()) in union.variants:
            return name
        return reading.refuse(
            path, cell, Unfit(f"is not a variant of {union.name}", choices(name, union.variants))
        )

    return read


def lay_out(system: TypeSystem, type: Type, extra_fields: Mapping[str, Type], grid: Grid) -> Part:
    matcher, declared = ColumnMatcher(system, grid), system.declared(type)
    headings = [Heading.of(column) for column in grid.columns]
    extra = [Field(name, each) for name, each in extra_fields.items()]
    _check_type_row(system, grid)
    layout: Part
    if "multi_row" in grid.options:
        fields = [*extra, *declared.fields] if isinstance(declared, Struct) else []
        layout = _multi_row(matcher, spell(type), fields, headings)
    elif isinstance(declared, Struct):
        layout = matcher.struct(declared.name, [*extra, *declared.fields], headings, ())
    elif isinstance(declared, Union):
        layout = matcher.union(declared, extra, headings, ())
    else:
        layout = matcher.part(Field("", type), headings, ())
    _report_misfits(matcher, set(layout.indexes), type)
    return layout


def fits(system: TypeSystem, type: Type, extra_fields: Mapping[str, Type], first: Grid, other: Grid) -> bool:
    """Whether the other sheet's columns are all fields, and give each needed one that the first gives."""
    try:
        layout = lay_out(system, type, extra_fields, other)
    except LoadError:
        return False
    # What only some variants of a union need says nothing: each may have a sheet of its own.
    structs = system.structs_of(type)
    is_whole = any(_needed_in(system, each, first) <= _needed_in(system, each, other) for each in structs)
    # One column is a list for a drop-down.
    return len(layout.indexes) > 1 and not other.errors and (is_whole or not structs)


def _needed_in(system: TypeSystem, struct: Struct, grid: Grid) -> set[str]:
    names = Names.of(
        (field.name, field.aliases) for field in struct.fields if system.fallback_of(field) is ABSENT
    )
    return {found[0] for column in grid.columns if (found := names.follow(Heading.of(column)))}


def _check_type_row(system: TypeSystem, grid: Grid) -> None:
    """The declaration gives the types, so this row is only passed over: it must not be a record."""
    if line := grid.options.get("type_row"):
        texts = grid.type_names.values()
        if not any(is_type_name(text) or text.rstrip("?") in system.declarations for text in texts):
            message = "the `type_row` option names this row, but it holds no type"
            raise grid.sheet.error(message, line, None, "To pass over a row, list it in `skip_rows`.")


def _multi_row(
    matcher: ColumnMatcher, owner: str, fields: Sequence[Field], headings: Sequence[Heading]
) -> Part:
    items = _item_fields(matcher.system, matcher.grid, owner, fields)
    names = Names.of((field.name, field.aliases) for field in fields)
    names_in = {
        name: Names.of((each, ()) for each in own_names(matcher.system, item.type) or ())
        for name, item in items.items()
    }
    own: list[Heading] = []
    groups: dict[str, list[Heading]] = {}
    for heading in headings:
        found = names.follow(heading)
        lists = [] if found else [name for name, inner in names_in.items() if inner.follow(heading)]
        if found and found[0] in items:
            groups.setdefault(found[0], []).append(found[1])
        elif len(lists) == 1:
            groups.setdefault(lists[0], []).append(heading)
        elif lists:
            hint = f"Name it {' or '.join(show(f'{name}.{heading.column.name}') for name in lists)}."
            matcher.misfit([heading], f"could belong to {' or to '.join(lists)}", hint)
        else:
            own.append(heading)
    parts = {name: matcher.part(items[name], each, (name,)) for name, each in groups.items()}
    return MultiRow(matcher.grid, matcher.struct(owner, fields, own, ()), parts, keep_empty=False)


def _item_fields(system: TypeSystem, grid: Grid, owner: str, fields: Sequence[Field]) -> dict[str, Field]:
    """What one row gives of each list that `multi_row` names."""
    items = {
        field.name: system.item_of(field) for field in fields if isinstance(required(field.type), ListOf)
    }
    names = Names.of((item.name, item.aliases) for item in items.values())
    chosen = {}
    for written in listed(grid.options, "multi_row"):
        if (name := names.get(written)) is None:
            message = f"the `multi_row` option names {show(written)}, which is not a list field of {owner}"
            raise grid.sheet.error(message, max(grid.header[0].line, 1), None, choices(written, items))
        chosen[name] = items[name]
    return chosen


def _report_misfits(matcher: ColumnMatcher, read: set[int], type: Type) -> None:
    grid = matcher.grid
    if not read:
        names = sorted(own_names(matcher.system, type) or ())
        hints = (
            choices(grid.columns[0].name, names) if grid.columns else None,
            HEADER_HINT,
            grid.other_sheets_hint,
        )
        message = f"no column of this header is a field of {spell(type)}"
        raise grid.sheet.error(message, max(grid.header[0].line, 1), 0, " ".join(filter(None, hints)))
    reported = set()
    for column in grid.columns:
        misfit = matcher.misfits.get(column.at)
        if misfit is None or column.at in read or (column.is_merged and column.name in reported):
            continue
        hint = misfit.hint
        if misfit.remedy:
            if grid.is_ignored(column.name):
                continue
            hint = followed_by(hint, f"{misfit.remedy}, or list the column in `ignore_columns`.")
        reported.add(column.name)
        grid.report(f"column {show(column.name)} {misfit.reason}", column.line, column.at, hint)
        # Its cells are still checked, but each record would add an error for the field that it lacks.
        grid.is_refused = True
