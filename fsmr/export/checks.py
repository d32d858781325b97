"""What must hold before an export is written: its names, its keys, and its `keep` and `drop` paths."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from fsmr.config.model import Config, Export
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath, part_at, values_at
from fsmr.core.keys import decode_key
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import unpack
from fsmr.core.wording import dotted, show
from fsmr.export.formats import format_of, is_folder_of_tables
from fsmr.export.projection import Mask, Projection, covers
from fsmr.export.selection import RawRows
from fsmr.store.reader import Table
from fsmr.types.formulas import formulas_of
from fsmr.types.model import Type, TypeSystem, required

Path = tuple[Any, ...]

ROWS_NAMED = 20  # in errors, for each table and kind of mistake
_ROWS_FOR_A_HINT = 10_000
_DEVICES = {"con", "prn", "aux", "nul", *(f"{port}{digit}" for port in ("com", "lpt") for digit in range(10))}
_RENAME = 'Rename the job, or leave it out of "tables".'


def check_names(export: Export) -> Iterator[Diagnostic]:
    """Whether the format can hold these tables under their names. An export travels, so on any system."""
    format, is_folder = format_of(export), is_folder_of_tables(export)
    if not format.write and not is_folder and len(export.tables) > 1:
        message = f"a .{export.format} file holds one table, and there are {len(export.tables)}"
        hint = 'Name one in "tables", or leave the extension out to get a folder with a file for each.'
        yield Diagnostic(message, hint=hint, field=("path",))
    yield from (
        Diagnostic(message, hint=_RENAME, field=("tables",)) for message in format.check_names(export.tables)
    )
    seen: dict[str, str] = {}
    for name in export.tables if is_folder else ():
        if (other := seen.setdefault(unicodedata.normalize("NFC", name).casefold(), name)) != name:
            message = f"the jobs {show(other)} and {show(name)} would be one file on Windows and macOS"
            yield Diagnostic(message, hint=_RENAME, field=("tables",))
        if name.lower().partition(".")[0] in _DEVICES:
            message = f"the job {show(name)} would be a file that Windows takes for a device"
            yield Diagnostic(message, hint=_RENAME, field=("tables",))


def check_groups(config: Config, projection: Projection) -> Iterator[Diagnostic]:
    """A field of another group must not get out as a key."""
    group = projection.export.group
    for name in projection.export.tables:
        for path in config.jobs[name].key_fields:
            if projection.hides_path(name, path):
                message = f"{show(path)} is not in the group {show(group)}, but it is the key of {show(name)}"
                yield Diagnostic(
                    message, hint='Keys always ship. Give the job those "groups" instead.', field=("group",)
                )


def check_vouched(config: Config, export: Export, system: TypeSystem) -> Iterator[Diagnostic]:
    """What `vouch` names, if it is no job, must be a computed field."""
    for index, name in enumerate(export.vouch):
        table = name.rpartition(".")[0]
        computed = [f"{table}.{each.field.name}" for each in formulas_of(system).of_table(table)]
        if name not in config.jobs and name not in computed:
            message = f"{show(name)} is neither a job nor a computed field"
            yield Diagnostic(message, hint=did_you_mean(name, computed), field=("vouch", index))


def check_paths(export: Export, system: TypeSystem, tables: Mapping[str, Table]) -> Iterator[Diagnostic]:
    for option, listed in (("keep", export.keep), ("drop", export.drop)):
        for name, paths in listed.items():
            if name not in tables or (option == "keep" and not tables[name]):
                continue
            undeclared = [path for path in paths if not types_at(system, name, path)]
            for path in unmatched(tables[name], undeclared):
                message = f"the path {show(path)} matches nothing in the table {show(name)}"
                hint = path_hint(tables[name], path)
                if option == "drop":
                    hint = hint or "A path that drops nothing could leak what it was meant to drop."
                yield Diagnostic(message, hint=hint, field=(option, name, paths.index(path)))


def check_dropped(name: str, mask: Mask, shipped: RawRows) -> Iterator[Diagnostic]:
    """For the rows that still have a dropped path's names."""
    searches = list(map(_LookAlike, mask.drop))
    for key, packed in shipped.raw() if searches else ():
        for number, search in enumerate(searches):
            if search.may_be_in(packed) and (place := search.find(unpack(packed))) is not None:
                hint = 'Mend the row, or drop that path too. If it is meant to ship, use "keep" instead.'
                yield Diagnostic(
                    _missed(name, key, place, search.path, "drop"), hint=hint, field=("drop", name, number)
                )


def check_kept(name: str, mask: Mask, stored: RawRows) -> Iterator[Diagnostic]:
    """For the rows that have a lone item where a kept path has `*`, and so would ship without it."""
    paths, named = [path for path in mask.keep or () if "*" in path[:-1]], (*(mask.keep or ()), *mask.drop)
    for key, packed in stored.raw() if paths else ():
        value = unpack(packed)
        for path in paths:
            for place, _ in path.find(value, any_shape=True):
                if not any(covers(each, place) for each in named):
                    hint = "Mend the row, or keep or drop that path too."
                    yield Diagnostic(_missed(name, key, place, path, "keep"), hint=hint, field=("keep", name))


def _missed(table: str, key: bytes, place: Path, path: FieldPath, option: str) -> str:
    row = f"the row {show(decode_key(key))} of the table {show(table)}"
    return f"{row} has {show(dotted(place))}, which the path {show(str(path))} does not {option}"


def types_at(system: TypeSystem, table: str, path: str) -> set[Type]:
    """What is declared at a path in a table's rows."""
    passed = system.follow(typed.value, FieldPath.parse(path)) if (typed := system.tables.get(table)) else ()
    return {required(child.type) for child, rest in passed if not rest}


def unmatched(table: Table, paths: Sequence[str]) -> Sequence[str]:
    """The paths that name nothing in any row."""
    for value in table.values():
        paths = [path for path in paths if not any(values_at(value, path))]
        if not paths:
            break
    return paths


def path_hint(table: Table, path: str) -> str | None:
    """What to write instead of a path that matches nothing."""
    parts = FieldPath.parse(path)
    for depth in reversed(range(len(parts))):
        siblings = ".".join([*parts[:depth], "*"])
        names: dict[str, None] = {}
        for value in islice(table.values(), _ROWS_FOR_A_HINT):
            for at, _ in values_at(value, siblings):
                names["*" if type(part_at(value, at[:-1])) is list else str(at[-1])] = None
        if names:
            break
    else:
        return "No row of this table has fields."
    before, after = parts[:depth], parts[depth + 1 :]
    reached = ".".join(parts[: depth + 1])
    if after and not unmatched(table, [reached]):
        is_empty = unmatched(table, [f"{reached}.*"])  # in all rows, and not only in those searched above
        return f"No row has anything inside {show(reached)}." if is_empty else None
    if "*" in names and not parts[depth].isdecimal():
        return f"Did you mean {show('.'.join([*before, '*', *parts[depth:]]))}?"
    return did_you_mean(path, (".".join([*before, name, *after]) for name in names))


class _LookAlike:
    """Finds a dropped path's names where a row has them in another letter case or at another depth."""

    def __init__(self, path: FieldPath) -> None:
        self.path = path
        self._names = [name.strip().casefold() for name in path if name != "*"]
        words = [name for name in self._names if name.isascii() and not name.lstrip("-").isdecimal()]
        self._clue = words[-1].encode() if words else b""

    def may_be_in(self, packed: bytes) -> bool:
        """A quick test that spares most rows the search."""
        return bool(self._names) and self._clue in packed.lower()

    def find(self, value: Any, matched: int = 0, place: Path = ()) -> Path | None:
        """The first such place in a value from which the path itself has been dropped."""
        if matched == len(self._names):
            is_emptied = self.path[-1] == "*" and _is_hollow(value)
            return None if is_emptied else place
        if type(value) is dict:
            steps = [(name, item, self._after(name, matched)) for name, item in value.items()]
        elif type(value) is list:
            # Where the path itself led, other items have moved up into the dropped one's index.
            counts = bool(matched) and not self._leads_to(place)
            steps = [
                (index, item, self._after(index, matched) if counts else matched)
                for index, item in enumerate(value)
            ]
        else:
            return None
        for name, item, count in steps:
            if (found := self.find(item, count, (*place, name))) is not None:
                return found
        return None

    def _after(self, name: object, matched: int) -> int:
        for part in str(name).casefold().split("."):
            matched += matched < len(self._names) and part.strip() == self._names[matched]
        return matched

    def _leads_to(self, place: Path) -> bool:
        return all(step in (str(name), "*") for step, name in zip(self.path, place, strict=False))


def _is_hollow(value: Any) -> bool:
    if type(value) in (dict, list):
        return all(map(_is_hollow, value.values() if type(value) is dict else value))
    return value is None
