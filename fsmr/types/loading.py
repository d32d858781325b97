"""Loads a file as its job's type directs, and finds where it spells each part of the result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from fsmr import formats
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath, part_at
from fsmr.core.markers import LIST_EDITS, REPLACE, marker_of
from fsmr.core.wording import show
from fsmr.formats import Document, LoadError
from fsmr.formats.catalog import YAML_FORMATS
from fsmr.formats.content import RawFile, conflict_marker, lfs_pointer
from fsmr.formats.format import Format
from fsmr.formats.yaml.written import Spelling, Written, resolved
from fsmr.types.model import (
    Field,
    ListOf,
    MapOf,
    Path,
    Scalar,
    TableType,
    Type,
    TypeSystem,
    element_of,
    required,
    without_list,
)
from fsmr.types.reading import NO_FIELDS, own_names, parts_reader, read_entries, readers_of, wrapper_of
from fsmr.types.scalars import Read, Reading

if TYPE_CHECKING:
    from fsmr.formats.stretches import Chooser
    from fsmr.types.screen import RecordScreen


@dataclass(eq=False)
class Records:
    """One value or a list of them: the whole document, or what is at a dotted path in it."""

    at: str | None = None


@dataclass(eq=False)
class Texts(Records):
    """A string table's records. A file with no columns, such as a PO, takes its fields' names from here."""

    key: str = ""
    languages: tuple[str, ...] = ()


@dataclass(eq=False)
class Entries:
    """A mapping of a table's keys to values."""

    table: TableType


@dataclass(eq=False)
class Defaults:
    """A directory file: one value."""


@dataclass(eq=False)
class Whole:
    """One value, or a list of them if the type is a struct or a union."""

    at: str | None = None


Shape = Records | Entries | Defaults | Whole


def load(
    system: TypeSystem,
    type: Type,
    file: RawFile,
    shape: Shape,
    extra_fields: Mapping[str, Type] = NO_FIELDS,
    screen: "RecordScreen | None" = None,
) -> tuple[Any, list[Diagnostic]]:
    """The data, with a marker for each bad value, and the errors. Raises LoadError if it does not parse."""
    file, format = _with_names(_untyped(file), shape), formats.format_of(file.loader)
    if format.tabular:
        from fsmr.types import sheets

        return sheets.load(system, without_list(type), file, extra_fields)
    reader, refusal = _FileReader(system, type, shape, extra_fields, screen), None
    try:
        data, spelling = _parse(file)
        reading = Reading(format=format, spelling=spelling)
        data = reader.read(data, reading)
    except LoadError as error:
        if format not in YAML_FORMATS:
            raise
        refusal = error  # 1e4050 may yet be text, and the keys 1.1 and 1.10 distinct
    if format in YAML_FORMATS and (refusal or _needs_spelling(file, reading)):
        reading = Reading(format=format)
        data = reader.read(_load_spelt(file, refusal), reading)
    if not reading.problems:
        return data, []
    span = document(system, type, file, shape, extra_fields).span
    return data, [
        Diagnostic(each.message, span=span(each.field), hint=each.hint) for each in reading.problems
    ]


def blocks(
    system: TypeSystem,
    type: Type,
    file: RawFile,
    extra_fields: Mapping[str, Type],
    errors: list[Diagnostic],
    chooser: "Chooser",
) -> Iterator[list[Any]]:
    """As `load`, for the chosen rows of a sheet, some thousands at a time."""
    from fsmr.types import sheets

    return sheets.blocks(system, without_list(type), _untyped(file), extra_fields, errors, chooser)


def read(
    system: TypeSystem, type: Type, data: Any, shape: Shape, extra_fields: Mapping[str, Type] = NO_FIELDS
) -> tuple[Any, list[Diagnostic]]:
    """As `load`, for data that is parsed already. Its errors have no lines."""
    reading = Reading()
    data = _FileReader(system, type, shape, extra_fields).read(data, reading)
    return data, reading.problems


def document(
    system: TypeSystem, type: Type, file: RawFile, shape: Shape, extra_fields: Mapping[str, Type] = NO_FIELDS
) -> Document:
    """Takes a place in what `load` gave, whatever names and forms the file uses."""
    file, format = _with_names(_untyped(file), shape), formats.format_of(file.loader)

    def typed(file: RawFile) -> Any:
        return load(system, type, file, shape, extra_fields)[0]

    if format.tabular:
        from fsmr.types import sheets

        return sheets.document(system, without_list(type), file, extra_fields).read_by(typed)
    written: Document
    try:
        if format in YAML_FORMATS:
            from fsmr.formats.yaml.document import YamlDocument
            from fsmr.formats.yaml.loader import outline

            top = outline(file, keep_spelling=True)
            data, written = top.data(), YamlDocument(file, top)
        else:
            data, written = _load_plain(file), formats.document(*file)
    except LoadError:
        return Document(file)
    follow = _written_path(system, format)

    if (start := _start(data, shape)) is None:
        return written.read_by(typed, partial(follow, Scalar.ANY, data))
    inner = part_at(data, start)
    if isinstance(shape, Entries):
        whole: Type = MapOf(shape.table.key[0] if len(shape.table.key) == 1 else Scalar.STR, type)
    else:
        whole = ListOf(type) if _is_list_of(system, type, inner, shape) else type

    def locate(at: Sequence[Any]) -> Any:
        if tuple(at[: len(start)]) != start:
            return follow(Scalar.ANY, data, at)
        return [*start, *follow(whole, inner, at[len(start) :])]

    from fsmr.types.notation import FieldNotation, notation_of

    notation = FieldNotation(system, Field("", whole), extra_fields)
    return written.read_by(typed, locate, notation_of({start: notation}))


def _untyped(file: RawFile) -> RawFile:
    return file._replace(options={name: value for name, value in file.options.items() if name != "type"})


def _with_names(file: RawFile, shape: Shape) -> RawFile:
    if not (isinstance(shape, Texts) and formats.format_of(file.loader).bilingual):
        return file
    return file._replace(options={**file.options, "key": shape.key, "languages": shape.languages})


def _parse(file: RawFile) -> tuple[Any, Spelling | None]:
    if formats.format_of(file.loader) in YAML_FORMATS:
        from fsmr.formats.yaml.loader import load_with_spelling

        if parsed := load_with_spelling(file):
            return parsed
    return _load_plain(file), None


def _load_plain(file: RawFile) -> Any:
    data = formats.load(*file)
    return list(data) if formats.format_of(file.loader).streamed else data


def _needs_spelling(file: RawFile, reading: Reading) -> bool:
    """Whether libyaml must tell a text: a comment, or a number in a file that the C parser gave up on."""
    from fsmr.formats.yaml.loader import may_have_comment_as_value

    return reading.needs_spelling or (reading.has_null_text and may_have_comment_as_value(file))


def _load_spelt(file: RawFile, refusal: LoadError | None) -> Any:
    from fsmr.formats.yaml import loader

    if refusal and lfs_pointer(file):
        raise refusal
    try:
        return loader.load(file, keep_spelling=True)
    except LoadError as error:
        # For the same fault, the first error has the better hints.
        raise (
            refusal if refusal and refusal.first.line == error.first.line else conflict_marker(file) or error
        ) from None


def _start(data: Any, shape: Shape) -> Path | None:
    """The place of the typed part of a document, or None if it has none."""
    place: list[Any] = []
    names: Sequence[str] = (
        FieldPath.parse(shape.at) if isinstance(shape, Records | Whole) and shape.at else ()
    )
    while names:
        if isinstance(data, list) and names[0].isdecimal() and int(names[0]) < len(data):
            count, key = 1, int(names[0])
        elif isinstance(data, dict):
            # A key may have dots of its own.
            keys = {str(each.value if type(each) is Written else each): each for each in data}
            keys |= {each.text: each for each in data if type(each) is Written}
            count = next((n for n in range(1, len(names) + 1) if ".".join(names[:n]) in keys), 0)
            if not count:
                return None
            key = keys[".".join(names[:count])]
        else:
            return None
        place.append(key)
        data, names = data[key], names[count:]
    return tuple(place)


def _is_list_of(system: TypeSystem, type: Type, data: Any, shape: Shape) -> bool:
    takes_list = isinstance(shape, Records) or (
        isinstance(shape, Whole) and system.structs_of(required(type))
    )
    return bool(takes_list) and isinstance(data, list)


class _FileReader:
    """Reads the values of one file. Messages name a field in its record, and paths its place in the file."""

    def __init__(
        self,
        system: TypeSystem,
        type: Type,
        shape: Shape,
        extra_fields: Mapping[str, Type],
        screen: "RecordScreen | None" = None,
    ) -> None:
        self._system, self._type, self._shape, self._screen = system, type, shape, screen
        self._read = readers_of(system).of(type, extra_fields)

    def read(self, data: Any, reading: Reading) -> Any:
        start = _start(data, self._shape)
        if start is None:
            return resolved(data)  # the mapper says that there is nothing at that path
        return _changed_at(data, start, partial(self._values, start, reading))

    def _values(self, start: Path, reading: Reading, data: Any) -> Any:
        if isinstance(self._shape, Entries):
            if not isinstance(data, dict):
                return resolved(data)
            read_value = partial(self._value, reading=reading)
            return read_entries(
                list(data.items()),
                self._key(self._shape.table),
                lambda key, value: read_value((key,), value),
                (),
                reading,
            )
        if _is_list_of(self._system, self._type, data, self._shape):
            return [self._value((*start, index), value, reading) for index, value in enumerate(data)]
        return self._value(start, data, reading)

    def _value(self, place: Path, value: Any, reading: Reading) -> Any:
        problems, before = reading.problems, len(reading.problems)
        if isinstance(self._shape, Records) and not isinstance(value, dict):
            return resolved(value)  # the mapper says that it is no record
        if self._screen and not reading.implicit_lists and self._screen.needs_no_reading(self._type, value):
            reading.has_null_text = True  # for all that the screen knows
            return value
        value = self._read(value, (), reading)
        if len(problems) > before:
            problems[before:] = [each._replace(field=(*place, *each.field)) for each in problems[before:]]
        return value

    def _key(self, table: TableType) -> Read:
        parts = [readers_of(self._system).of(part) for part in table.key]
        if table.is_key_implied:
            return _implied_key
        return parts[0] if len(parts) == 1 else parts_reader(parts)


def _implied_key(key: Any, path: Path, reading: Reading) -> Any:
    if isinstance(key, str) or key is None:
        return key
    hint = "Say what the keys are in the job, as with `key_type: int` or `key_type: str`."
    reading.problems.append(
        Diagnostic(
            f"the value is {show(reading.text(key))}, which may or may not be text", hint=hint, field=path
        )
    )
    return key


def _changed_at(data: Any, place: Path, change: Callable[[Any], Any]) -> Any:
    """The document with one part changed, and the rest as it is without a type."""
    if not place:
        return change(data)
    inner = _changed_at(data[place[0]], place[1:], change)
    rest = data.copy()
    rest[place[0]] = None
    rest = resolved(rest)
    rest[resolved(place[0])] = inner
    return rest


def _written_path(system: TypeSystem, format: Format) -> Callable[[Type, Any, Sequence[Any]], list[Any]]:
    """A function from a type, a source's value and a place to as much of that place as is written out."""
    known_keys: dict[int, dict[Any, Any]] = {}  # by the mapping's id, so that many errors in one stay cheap

    def keys_of(mapping: dict[Any, Any], key_type: Type) -> dict[Any, Any]:
        if id(mapping) not in known_keys:
            read, reading = readers_of(system).of(key_type), Reading(format=format)
            keys = {
                key: written for written in mapping if not isinstance(key := read(written, (), reading), dict)
            }
            spelt = {key.text if type(key) is Written else key: key for key in mapping}
            known_keys[id(mapping)] = keys | spelt
        return known_keys[id(mapping)]

    def follow(type: Type, value: Any, at: Sequence[Any]) -> list[Any]:
        path: list[Any] = []
        for step in at:
            if marker_of(value) == REPLACE:
                path.append(REPLACE)
                value = value[REPLACE]
                if step == REPLACE:
                    continue
            if step in LIST_EDITS and marker_of(value) in LIST_EDITS and step in value:
                path.append(step)
                value = value[step]
                continue
            type = required(type)
            if system.is_collection(type) and not isinstance(type, MapOf):
                type = element_of(type) or Scalar.ANY
                if format.implicit_lists and isinstance(value, dict):
                    if (wrapper := wrapper_of(value, own_names(system, type))) is not None:
                        path.append(wrapper)
                        value = value[wrapper]
                    if not isinstance(value, list):
                        continue
            elif isinstance(value, dict):
                keys = keys_of(value, type.key if isinstance(type, MapOf) else Scalar.ANY)
                names, type = _child(system, type, value, step)
                step = next((keys[name] for name in names if name in keys), step)
            if not isinstance(value, list | dict):
                break
            try:
                value = value[step]
            except (LookupError, TypeError):
                break
            path.append(step)
        return path

    return follow


def _child(system: TypeSystem, type: Type, mapping: dict[Any, Any], step: Any) -> tuple[list[Any], Type]:
    """The names that an entry may be written under, and its type."""
    if isinstance(type, MapOf):
        return [":".join(map(str, step)) if isinstance(step, tuple) else step], type.value
    children = system.children(type, step, mapping)
    aliases = [alias for each in children if each.field for alias in each.field.aliases]
    return [step, *aliases], children[0].type if children else Scalar.ANY
