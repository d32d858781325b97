"""Compiles a type into its reader, which turns what a source holds into a part of a row, or into a key.

A reader converts, and leaves to `completing` all that a later merge could change: missing fields and limits.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache
from operator import call
from types import MappingProxyType
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.markers import LIST_EDITS, REPLACE, UNSET, edit_in, marker_of
from fsmr.core.suggest import did_you_mean
from fsmr.core.wording import counted, show
from fsmr.formats.errors import MAX_DEPTH, Unfit
from fsmr.formats.sheets.cells import TEXT_ITEM, Formatted, Item, has_spaced_numbers, not_as_typed, stored
from fsmr.formats.yaml.written import Written
from fsmr.types.errors import as_key, choices, invalid, subject, undeclared
from fsmr.types.model import (
    ABSENT,
    FLOATS,
    INT_RANGES,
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
    TableType,
    Type,
    TypeSystem,
    Union,
    required,
)
from fsmr.types.scalars import Read, Reading, member_reader, reader, refuse_date, scalar_reader, structured

NO_FIELDS: Mapping[str, Type] = MappingProxyType({})

# What needs no reading. Ranges and finiteness are checked when the row is completed.
_AS_IT_IS: dict[Type, type] = {
    **dict.fromkeys(INT_RANGES, int),
    Scalar.FLOAT32: float,
    Scalar.FLOAT: float,
    Scalar.STR: str,
    Scalar.BOOL: bool,
}
_WIDE_COLON = "\uff1a"
_MAY_BE_EMPTY = (Scalar.STR, Scalar.BYTES, Scalar.ANY)


class Readers:
    def __init__(self, system: TypeSystem) -> None:
        self.system = system
        self._compiled: dict[tuple[Any, ...], Read] = {}

    def of(
        self, type: Type, extra_fields: Mapping[str, Type] = NO_FIELDS, separator: str | None = None
    ) -> Read:
        """A struct or union also takes the `extra_fields` that it does not declare itself."""
        key = (type, separator, *extra_fields.items())
        if key not in self._compiled:
            self._compiled[key] = self._compile(self.system.stored(type), extra_fields, separator)
        return self._compiled[key]

    def of_field(self, field: Field) -> Read:
        read = self.of(field.type, separator=field.separator)
        if field.none is ABSENT:
            return read
        held = self.system.stored(required(field.type))
        return _with_none(
            read, field.none, held is Scalar.STR or isinstance(self.system.declared(held), Enumeration)
        )

    def _compile(self, type: Type, extra_fields: Mapping[str, Type], separator: str | None) -> Read:
        match type:
            case Scalar():
                return scalar_reader(type)
            case Nullable(inner):
                read = self.of(inner, extra_fields, separator)
                return read if inner in (Scalar.STR, Scalar.ANY) else _blank_as_none(read)
            case ListOf(item):
                is_text = self.system.stored(required(item)) in (Scalar.STR, Scalar.ANY)
                return _list(
                    self.of(item), separator, own_names(self.system, item), self._item(item), is_text
                )
            case MapOf(key, value):
                entry = self._item(value)
                if entry.before_fraction == "":
                    entry = entry._replace(before_fraction=":")
                return _map(self.of(key), self.of(value), separator, entry._replace(is_number=False))
            case RefTo():
                return parts_reader([self.of(part) for part in self.system.key_of(type)], separator)
        extra = [Field(name, each) for name, each in extra_fields.items()]
        match declared := self.system.declared(type):
            case Enumeration():
                return member_reader(declared)
            case Flags():
                return _list(member_reader(declared), separator, frozenset(), None)
            case Struct():
                return StructReader(self.system, declared, extra, self.of_field, separator).read
        assert isinstance(declared, Union)
        return UnionReader(self.system, declared, extra, self.of_field, separator).read

    def _item(self, type: Type) -> Item:
        """What the text of such an item may hold, at any depth, that does not end it."""
        system, is_optional = self.system, isinstance(type, Nullable)
        while isinstance(type := system.stored(required(type)), ListOf):
            type = type.item
        structs = system.reachable_structs([type])
        separators = tuple(each.separator for each in structs if each.separator)
        declared, before_fraction = system.declared(type), None
        first = (
            required(declared.fields[0].type) if isinstance(declared, Struct) and declared.fields else type
        )
        if first in FLOATS:
            before_fraction = ""
        elif any(required(field.type) in FLOATS for each in structs for field in each.fields):
            before_fraction = (isinstance(declared, Struct) and declared.separator) or ":"
        return Item(type in FLOATS or type in INT_RANGES, is_optional, separators, before_fraction)


@lru_cache(maxsize=4)
def readers_of(system: TypeSystem) -> Readers:
    return Readers(system.written)


def is_none(value: Any, none: Any) -> bool:
    """Whether a value is what a field's `none` names, or spells it."""
    if type(value) is Written:
        return is_none(value.text, none)
    if isinstance(value, str):
        return value.strip() == str(none) or (isinstance(none, bool) and value.lower() == show(none))
    return isinstance(value, bool) == isinstance(none, bool) and bool(stored(value) == none)


def _read_key(read: Read, key: Any, path: Path, reading: Reading) -> Any:
    """A key of the mapping at `path`, or ABSENT if it is bad."""
    before = len(reading.problems)
    found = read(key, (), reading)
    if found is None:
        reading.refuse((), key, Unfit("cannot be a key", "Put it in quotes if it is text."))
    if len(reading.problems) == before:
        return found
    place = (*path, reading.spelling(key))
    reading.problems[before:] = [as_key(each, place) for each in reading.problems[before:]]
    return ABSENT


def _with_none(read: Read, none: Any, is_text: bool) -> Read:
    def read_or_none(value: Any, path: Path, reading: Reading) -> Any:
        given = value[REPLACE] if marker_of(value) == REPLACE else value
        # As text, 000 is not the 0 that stands for none.
        if is_none(given, none) and (not is_text or reading.converter or is_none(reading.text(given), none)):
            return None
        found = read(value, path, reading)
        return None if is_none(found, none) else found

    return read_or_none


def _blank_as_none(read: Read) -> Read:
    return lambda value, path, reading: None if value == "" else read(value, path, reading)


def _list(
    read_item: Read,
    separator: str | None,
    item_names: frozenset[str] | None,
    item: Item | None,
    is_text: bool = False,
) -> Read:
    """Flags have no `item`: their order means nothing, and so neither does a gap."""

    def read(value: Any, path: Path, reading: Reading) -> Any:
        if len(path) >= MAX_DEPTH:
            raise Unfit(f"is nested more than {MAX_DEPTH} levels deep")
        if type(value) is str:
            if edit := edit_in(value):
                return read_edit(edit, path, reading)
            if reading.implicit_lists and is_text and not separator:
                return [value] if value else []  # a lone element reads as it would beside a second
            value = reading.unfold(value, "[")
        if type(value) is dict and marker_of(value) in LIST_EDITS:
            return read_edit(value, path, reading)
        if type(value) is str:
            parts = reading.split(value, separator, item or TEXT_ITEM)
            value = reading.without_gaps(parts, item) if item else list(filter(None, parts))
        elif type(value) is dict and reading.implicit_lists:
            if (wrapper := wrapper_of(value, item_names)) is not None:
                value = value[wrapper]
            value = value if type(value) is list else [value]
        elif isinstance(value, dict):
            raise Unfit("is not a list", 'Start each item with "- ", or put the items in [...].')
        elif type(value) is not list:
            value = [reading.lone_item(value, separator)]
        return [read_item(each, (*path, index), reading) for index, each in enumerate(value)]

    def read_edit(edit: dict[str, Any], path: Path, reading: Reading) -> Any:
        if any(items in (None, "") or marker_of(items) or edit_in(items) for items in edit.values()):
            raise Unfit("names no items", "Write them after it, as in `!append [a, b]`.")
        return {marker: read(items, (*path, marker), reading) for marker, items in edit.items()}

    return reader(read, takes_edits=True)


def _map(read_name: Read, read_value: Read, separator: str | None, entry: Item) -> Read:
    def read(value: Any, path: Path, reading: Reading) -> Any:
        value = reading.unfold(value, "{") if type(value) is str else value
        if type(value) is str:
            pairs = [item.partition(":") for item in reading.split(value, separator, entry) if item]
            if not all(colon for _, colon, _ in pairs):
                raise Unfit("is not a mapping", "Write each entry as key:value.")
            entries = [(key.strip(), item.strip()) for key, _, item in pairs]
        elif isinstance(value, dict):
            entries = list(value.items())
        else:
            refuse_date(value)
            raise Unfit("is not a mapping")
        return read_entries(
            entries, read_name, lambda key, item: read_value(item, (*path, key), reading), path, reading
        )

    return reader(read)


def read_entries(
    entries: list[tuple[Any, Any]],
    read_name: Read,
    read_value: Callable[[Any, Any], Any],
    path: Path,
    reading: Reading,
) -> dict[Any, Any]:
    found = {}
    for written, value in entries:
        key = _read_key(read_name, written, path, reading)
        if key is ABSENT:
            continue
        key = tuple(key) if type(key) is list else key
        if key in found:
            place = (*path, reading.spelling(written))
            reading.problems.append(
                Diagnostic(
                    f"{subject(path) if path else 'the mapping'} has the key {show(key)} twice", field=place
                )
            )
        found[key] = read_value(key, value)
    return found


def parts_reader(parts: list[Read], separator: str | None = None) -> Read:
    """A key of several parts."""

    def read(value: Any, path: Path, reading: Reading) -> Any:
        value = structured(value)
        if type(value) is str:
            value = [part.strip() for part in value.split(separator or ":", len(parts) - 1)]
        if type(value) not in (list, tuple) or len(value) != len(parts) or None in value:
            refuse_date(value)
            raise Unfit(
                f"is not a key of {len(parts)} parts", 'Write them as a list, or with ":" between them.'
            )
        return [each(value[index], (*path, index), reading) for index, each in enumerate(parts)]

    return reader(read)


def spellings(fields: Sequence[Field]) -> dict[str, Field]:
    return {name: field for field in fields for name in (field.name, *field.aliases)}


def own_names(system: TypeSystem, type: Type) -> frozenset[str] | None:
    """The keys that a value of this type may have, or None if it may have any."""
    type = required(type)
    if isinstance(type, MapOf):
        return None
    tags = [union.tag] if isinstance(union := system.declared(type), Union) else []
    return frozenset([*tags, *(name for each in system.structs_of(type) for name in spellings(each.fields))])


def wrapper_of(mapping: dict[Any, Any], item_names: frozenset[str] | None) -> Any:
    """The key around a list's items, as "li" is in XML's <tags><li>a</li></tags>. None if it is an item."""
    is_wrapped = len(mapping) == 1 and item_names is not None and item_names.isdisjoint(mapping)
    return next(iter(mapping)) if is_wrapped else None


def disputed(structs: Sequence[Struct]) -> frozenset[str]:
    """The names that a union's variants read in different ways."""
    ways: dict[str, set[tuple[Any, ...]]] = {}
    for struct in structs:
        for name, field in spellings(struct.fields).items():
            ways.setdefault(name, set()).add((field.name, field.type, field.none, field.separator))
    return frozenset(name for name, found in ways.items() if len(found) > 1)


def mark_meant(record: dict[Any, Any], misspelt: Any, fields: Iterable[Field]) -> None:
    """A misspelt name has its error, so the field that it stands for is not missing as well."""
    for field in fields:
        is_given = not record.keys().isdisjoint((field.name, *field.aliases))
        if not is_given and did_you_mean(str(misspelt), [field.name]):
            record[field.name] = invalid()


class StructReader:
    def __init__(
        self,
        system: TypeSystem,
        struct: Struct,
        extra: Sequence[Field],
        compile: Callable[[Field], Read],
        separator: str | None,
    ) -> None:
        self._struct, self._compile, self._separator = struct, compile, separator or struct.separator
        first = system.stored(required(struct.fields[0].type)) if struct.fields else None
        self._starts_with_number = first in FLOATS or first in INT_RANGES
        self.fields = spellings([*extra, *struct.fields])
        self._as_it_is = {
            name: _AS_IT_IS.get(system.stored(required(field.type)))
            for name, field in self.fields.items()
            if name == field.name and field.none is ABSENT and not _may_be_blank(field.type)
        }
        self._read_other = reader(self._convert)

    @cached_property
    def _readers(self) -> dict[str, Read]:
        # Compiled on first use, since a field may be of this very type.
        return {name: self._compile(field) for name, field in self.fields.items()}

    def read(self, record: Any, path: Path, reading: Reading) -> Any:
        if type(record) is not dict or (len(record) == 1 and marker_of(record)):
            return self._read_other(record, path, reading)
        found, as_it_is = record, self._as_it_is.get
        for name, value in record.items():
            if type(value) is as_it_is(name):
                continue
            if found is record:
                found = record.copy()
            field = self.fields.get(name)
            if reading.implicit_lists and value == "" and field and required(field.type) not in _MAY_BE_EMPTY:
                del found[name]
            elif field is not None and field.name == name:
                found[name] = self._readers[name](value, (*path, name), reading)
            else:
                self._rename(found, name, path, reading)
        return found

    def from_text(self, text: str) -> dict[str, str]:
        """The fields of one cell, in their declared order."""
        fields = self._struct.fields
        if not fields and text.strip():
            raise Unfit(f"gives values, and {self._struct.name} has no fields")
        if self._separator is None and ":" not in text and len(fields) > 1:
            self._check_one_part(text)
        parts = map(str.strip, text.split(self._separator or ":", len(fields) - 1))
        return {field.name: part for field, part in zip(fields, parts, strict=False) if part}

    def _check_one_part(self, text: str) -> None:
        if _WIDE_COLON in text or (self._starts_with_number and has_spaced_numbers(text)):
            hint = f'Put ":" between them, or give {self._struct.name} a `separator`.'
            raise Unfit("is ambiguous: it may be one field or several", hint)

    def _from_number(self, cell: Any, reading: Reading) -> Any:
        """A workbook's number. In much of the world, a spreadsheet makes one of 1001,5."""
        fields = self._struct.fields
        if self._separator == "," and len(fields) > 1 and stored(cell) % 1:
            raise not_as_typed(cell)
        if type(cell) is Formatted and fields:
            return {fields[0].name: reading.lone_item(cell, self._separator)}
        return reading.text(cell)

    def _convert(self, value: Any, path: Path, reading: Reading) -> Any:
        if len(path) >= MAX_DEPTH // 2:
            raise Unfit("is nested too deeply for one text")
        refuse_date(value := structured(value))
        if reading.converter and isinstance(value, int | float | Formatted):
            value = self._from_number(value, reading)
        if type(value) is str:
            value = self.from_text(value)
        if type(value) is not dict:
            names = ", ".join(field.name for field in self._struct.fields[:12])
            raise Unfit(f"is not a mapping of the fields of {self._struct.name}", f"They are: {names}.")
        return self.read(value, path, reading)

    def _rename(self, found: dict[Any, Any], written: Any, path: Path, reading: Reading) -> None:
        value, name = found.pop(written), reading.text(written)
        field = self.fields.get(name)
        if field is None:
            names = dict.fromkeys(each.name for each in (*self._struct.fields, *self.fields.values()))
            reading.problems.append(undeclared((*path, name), self._struct, names))
            mark_meant(found, name, self.fields.values())
        elif field.name in found:
            message = f"{subject((*path, field.name))} is given twice, once as {show(name)}"
            reading.problems.append(Diagnostic(message, hint="Remove one of the two.", field=(*path, name)))
        else:
            found[field.name] = self._readers[name](value, (*path, field.name), reading)


def _may_be_blank(type: Type) -> bool:
    """Whether "" stands for None, as it does in an optional reference, asset or text."""
    return type is not required(type) and not isinstance(required(type), Scalar)


class UnionReader:
    def __init__(
        self,
        system: TypeSystem,
        union: Union,
        extra: Sequence[Field],
        compile: Callable[[Field], Read],
        separator: str | None,
    ) -> None:
        self._union, self._separator = union, separator or ":"
        structs = system.structs_of(Named(union.name))
        extra = [*extra, Field(union.tag, Scalar.STR)]
        self._variants = {
            name: StructReader(system, struct, extra, compile, separator)
            for name, struct in zip(union.variants, structs, strict=True)
        }
        self._disputed = disputed(structs)
        every = Struct(
            union.name, tuple({field.name: field for each in structs for field in each.fields}.values())
        )
        self._any_variant = StructReader(system, every, extra, compile, separator)
        self._read_other, self._read_any = reader(self._convert), scalar_reader(Scalar.ANY)

    def read(self, record: Any, path: Path, reading: Reading) -> Any:
        if type(record) is not dict or marker_of(record):
            return self._read_other(record, path, reading)
        tag = record.get(self._union.tag)
        if marker_of(tag) == REPLACE:
            tag = record[self._union.tag][REPLACE]
        if tag is None or marker_of(tag) == UNSET:
            return self._read_untagged(record, path, reading)
        name = reading.text(tag)
        if type(name) is str and name in self._variants:
            return self._variants[name].read(record, path, reading)
        # The other fields stay, so that the record keeps its key and references to it hold.
        rest = {key: value for key, value in record.items() if key != self._union.tag}
        quiet = copy(reading)
        quiet.problems = []
        found = self._read_untagged(rest, path, quiet)
        reading.needs_spelling |= quiet.needs_spelling
        return {self._union.tag: reading.refuse((*path, self._union.tag), tag, self._unknown(name)), **found}

    def _unknown(self, name: Any) -> Unfit:
        return Unfit(f"is not a variant of {self._union.name}", choices(name, self._union.variants))

    def _convert(self, value: Any, path: Path, reading: Reading) -> Any:
        refuse_date(value := structured(value))
        if type(value) is str:
            name, _, rest = map(str.strip, value.partition(self._separator))
            if name not in self._variants:
                raise self._unknown(name)
            value = {self._union.tag: name, **self._variants[name].from_text(rest)}
        if type(value) is not dict or len(path) >= MAX_DEPTH // 2:
            raise Unfit(f"is not a mapping with the {show(self._union.tag)} of {self._union.name}")
        return self.read(value, path, reading)

    def _read_untagged(self, record: dict[Any, Any], path: Path, reading: Reading) -> Any:
        """A patch or a child, whose tag a merge will bring."""
        fitting = [each for each in self._variants.values() if each.fields.keys() >= record.keys()]
        if len(fitting) == 1:
            return fitting[0].read(record, path, reading)
        agreed = {name: value for name, value in record.items() if name not in self._disputed}
        # The rest is read when the row is completed. Until then a scalar is text, which loses nothing.
        return self._any_variant.read(agreed, path, reading) | {
            name: self._read_any(reading.text(value), (*path, name), reading)
            for name, value in record.items()
            if name in self._disputed
        }


class KeyReader:
    def __init__(self, system: TypeSystem, table: TableType) -> None:
        self._table, self._types = table, [system.stored(type) for type in table.key]
        self._readers = [readers_of(system).of(type) for type in self._types]
        self._tests = tests = [_test_of(type) for type in self._types]
        # A quick test that only accepts: such a key needs no reading.
        self.is_typed: Callable[[Any], bool] = tests[0]
        self.int_range = 1, 0  # of the ints that pass it
        if table.single or table.languages:
            self.is_typed = lambda key: False
        elif len(tests) > 1:
            self.is_typed = lambda key: (
                type(key) is tuple and len(key) == len(tests) and all(map(call, tests, key))
            )
        elif isinstance(only := self._types[0], Scalar) and only in INT_RANGES:
            self.int_range = INT_RANGES[only]

    def __call__(self, key: Any, problems: list[Diagnostic]) -> Any:
        """A key in the table's type, as a tuple if it has several parts. Either kind may come as a list.

        For a bad key it adds a problem and gives None.
        """
        table, count = self._table, len(self._types)
        if table.key == (Scalar.ANY,):
            return key
        given = key if isinstance(key, list | tuple) else (key,)
        if len(given) != count:
            has = counted(len(given), "part")
            problems.append(Diagnostic(f"the key {show(key)} has {has}, and this table's keys have {count}"))
            return None
        found = tuple([self._part(number, value, problems) for number, value in enumerate(given)])
        if None in found:
            return None
        if table.single and found[0]:
            problems.append(
                Diagnostic(f"the key is {show(found[0])}, and a single table's row has the key 0")
            )
            return None
        if table.languages and found[0] not in table.languages:
            message = f"{show(found[0])} is not one of the table's languages"
            problems.append(Diagnostic(message, hint=choices(found[0], table.languages)))
            return None
        return found if count > 1 else found[0]

    def _part(self, number: int, value: Any, problems: list[Diagnostic]) -> Any:
        if self._tests[number](value):
            return value
        if type(value) is int and self._types[number] not in INT_RANGES:
            value = str(value)
        found = self._readers[number](value, (), reading := Reading())
        problems += [as_key(each, ()) for each in reading.problems]
        if found is None:
            problems.append(Diagnostic("the key has no value"))
        return None if type(found) is dict else found


def _test_of(part: Type) -> Callable[[Any], bool]:
    if isinstance(part, Scalar) and part in INT_RANGES:
        low, high = INT_RANGES[part]
        return lambda value: type(value) is int and low <= value <= high
    kinds = (int, str) if part is Scalar.ANY else (str,) if part is Scalar.STR else ()
    return lambda value: type(value) in kinds
