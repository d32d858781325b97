"""What an export format is, and the built-in ones, which write in flat memory."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import lmdb

from fsmr.config.model import EXPORT_FORMATS, Export
from fsmr.export.csv_table import csv_lines
from fsmr.export.jsonform import json_lines, json_rows, to_json
from fsmr.export.pack.from_types import schema_of
from fsmr.export.pack.schema import Schema
from fsmr.export.pack.writer import Content, write_file
from fsmr.export.selection import Selection
from fsmr.export.sqlite import check_sqlite_names, write_sqlite
from fsmr.store.environment import DATA_FILE, EXPORT_SEAL, export_seal
from fsmr.types.model import TypeSystem

_BATCH_BYTES = 4 << 20  # LMDB holds a transaction's pages in memory
_ROW_OVERHEAD = 16


class Selections(dict[str, Selection]):
    """The tables that ship, by name."""

    types: TypeSystem
    schema: Schema  # only for a format that needs types


class ExportFormat(NamedTuple):
    """What an entry point in `fsmr.exports` names: one writer or both. Their path does not exist yet."""

    write: Callable[[Selections, str], None] | None = None  # all tables, as one file or a folder
    write_table: Callable[[Selection, str], None] | None = None  # a file with the format's name as extension
    needs_types: bool = False  # then `keep` and `drop` must leave rows that types can describe
    wide_ints_as_text: bool = False  # for readers whose numbers are doubles
    check_names: Callable[[Sequence[str]], Iterable[str]] = lambda tables: ()  # why it cannot hold them


def format_of(export: Export) -> ExportFormat:
    """Raises BadPackage."""
    if export.format is None:
        return LMDB  # in which a finalizer gets its tables
    format = EXPORT_FORMATS.load(export.format)
    if not isinstance(format, ExportFormat) or not (format.write or format.write_table):
        raise EXPORT_FORMATS.blame(export.format, "is not an fsmr.ExportFormat with write or write_table")
    return format


def is_folder_of_tables(export: Export) -> bool:
    """A path with the format's extension is one file."""
    return bool(format_of(export).write_table) and not export.path.lower().endswith(
        f".{export.format}".lower()
    )


def write_tables(export: Export, tables: Mapping[str, Selection], types: TypeSystem, path: str) -> None:
    format = format_of(export)
    if format.write_table and is_folder_of_tables(export):
        os.mkdir(path)
        for name, table in tables.items():
            format.write_table(table, os.path.join(path, f"{name}.{export.format}"))
    elif format.write:
        selections = Selections(tables)
        selections.types = types
        if format.needs_types:
            whole = schema_of(types)
            definitions = {name: whole.definitions[name] for name in whole.reached(tables)}
            selections.schema = Schema(definitions, {name: whole.tables[name] for name in tables})
        format.write(selections, path)
    elif format.write_table:
        [table] = tables.values()
        format.write_table(table, path)


def write_text(path: str, pieces: Iterable[str], encoding: str = "utf-8") -> None:
    # "x": where names ignore case, two tables must not silently share a file.
    with open(path, "x", encoding=encoding, newline="") as file:
        file.writelines(pieces)


def _write_pack(tables: Selections, path: str) -> None:
    contents = {
        name: Content(table.raw(), is_raw=True) if table.is_whole else Content(table.rows())
        for name, table in tables.items()
    }
    write_file(path, tables.schema, contents)


def _write_lmdb(tables: Selections, path: str) -> None:
    # Written afresh and never copied from the store, whose free pages still hold deleted rows.
    os.mkdir(path)  # py-lmdb's own mkdir fails on Windows for names that are not ASCII
    options: dict[str, Any] = {"create": False, "lock": False, "sync": False, "mode": 0o777, "lib_version": 0}
    env = lmdb.open(os.fsencode(path), map_size=1 << 20, max_dbs=len(tables), **options)
    with env:
        for name, table in tables.items():
            for batch, size in _batches(table.raw()):
                # The file records its map size and other readers adopt it, so it stays near the need.
                env.set_mapsize(_used_bytes(env) + ((4 * size >> 20) + 2 << 20))
                with env.begin(write=True) as transaction:
                    cursor = transaction.cursor(env.open_db(name.encode(), txn=transaction))
                    consumed, added = cursor.putmulti(batch, append=True)
                    assert consumed == added, "a store's keys are sorted and distinct"
        used = _used_bytes(env)
    os.truncate(os.path.join(path, DATA_FILE), used)  # Windows makes the file as large as the map
    with open(os.path.join(path, EXPORT_SEAL), "xb") as file:
        file.write(export_seal(path))


def _used_bytes(env: lmdb.Environment) -> int:
    return (env.info()["last_pgno"] + 1) * env.stat()["psize"]


def _batches(rows: Iterable[tuple[bytes, bytes]]) -> Iterator[tuple[list[tuple[bytes, bytes]], int]]:
    """At least one batch, so that an empty table is made too."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row[0]) + len(row[1]) + _ROW_OVERHEAD
        if size >= _BATCH_BYTES:
            yield batch, size
            batch, size = [], 0
    yield batch, size


def _json_object(tables: Selections) -> Iterator[str]:
    for index, (name, table) in enumerate(tables.items()):
        yield (",\n" if index else "{\n") + f"{to_json(name)}: "
        yield from json_rows(table.batches())
    yield "\n}\n"


def _json_document(table: Selection) -> Iterator[str]:
    yield from json_rows(table.batches())
    yield "\n"


PACK = ExportFormat(_write_pack, needs_types=True)
LMDB = ExportFormat(_write_lmdb)
SQLITE = ExportFormat(
    lambda tables, path: write_sqlite(tables, tables.types, path), check_names=check_sqlite_names
)
JSON = ExportFormat(
    lambda tables, path: write_text(path, _json_object(tables)),
    lambda table, path: write_text(path, _json_document(table)),
    wide_ints_as_text=True,
)
JSONL = ExportFormat(
    write_table=lambda table, path: write_text(path, json_lines(table.batches())), wide_ints_as_text=True
)
# Without a BOM, Excel reads the file in the machine's code page.
CSV = ExportFormat(write_table=lambda table, path: write_text(path, csv_lines(table), "utf-8-sig"))
