"""The SQLite export. A typed table gets real columns, and a view that gives its rows as JSON."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, compress, count, product, repeat
from typing import Any, NamedTuple

from fsmr.core.fields import FieldPath
from fsmr.core.keys import Key, elements_of
from fsmr.core.wording import show
from fsmr.export.jsonform import to_tight_json
from fsmr.export.selection import Selection
from fsmr.types.model import Enumeration, Scalar, Struct, TableIndex, TableType, Type, TypeSystem, required

_MAX_FIELDS = 1900  # SQLite takes 2,000 columns
_JOINED = 100  # pieces of text in one bracket, since an expression nests at most 1,000 deep


class _Storage(NamedTuple):
    """How a column holds the values of a type, None aside."""

    declared: str
    cell: Callable[[Any], Any] | None = None
    as_json: str = "json_quote({})"
    is_exact: Callable[[Any], bool] | None = None  # whether `as_json` gives this value back


def _unsigned(number: Any) -> Any:
    """SQLite's ints are signed."""
    return str(number) if type(number) is int and number >= 1 << 63 else number


def _prints_exactly(number: float) -> bool:
    """SQLite prints 15 digits, has no NaN, and drops the sign of a zero."""
    return repr(number) == "0.0" or (1e-4 <= abs(number) < 1e15 and float(f"{number:.15g}") == number)


_JSON = _Storage("TEXT", to_tight_json, "coalesce({}, 'null')")
_STORAGES: dict[Type, _Storage] = {
    Scalar.BOOL: _Storage("INTEGER", None, "CASE {} WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE 'null' END"),
    **dict.fromkeys([Scalar.INT32, Scalar.INT, Scalar.INT64], _Storage("INTEGER")),
    Scalar.UINT64: _Storage("", _unsigned, "coalesce(CAST({} AS TEXT), 'null')"),
    **dict.fromkeys([Scalar.FLOAT32, Scalar.FLOAT], _Storage("REAL", is_exact=_prints_exactly)),
    **dict.fromkeys([Scalar.STR, Scalar.DATE], _Storage("TEXT")),
    Scalar.BYTES: _Storage("BLOB", None, "'null'", lambda _: False),
}


def write_sqlite(tables: Mapping[str, Selection], types: TypeSystem, path: str) -> None:
    with closing(sqlite3.connect(path)) as database:
        # A file that is left unfinished is never published, so it needs no journal.
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        names = _Names(tables)
        for name, rows in tables.items():
            table = types.tables.get(name)
            if table and table.value is not Scalar.ANY:
                _TypedTable(database, types, table, rows, names).write()
            else:
                _write_untyped(database, name, rows)
        database.commit()


def check_sqlite_names(tables: Sequence[str]) -> Iterator[str]:
    seen: dict[bytes, str] = {}
    for name in tables:
        # SQLite ignores the case of ASCII letters only.
        if (other := seen.setdefault(name.encode().lower(), name)) != name:
            yield f"the jobs {show(other)} and {show(name)} would be one table in SQLite"
        if name.lower().startswith("sqlite_"):
            yield f'the job {show(name)} starts with "sqlite_", which SQLite keeps for itself'


class _Names:
    """Hands out quoted names that differ. SQLite ignores the case of ASCII letters."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.encode().lower() for name in taken}

    def new(self, name: str) -> str:
        while name.encode().lower() in self._taken:
            name += "_"
        self._taken.add(name.encode().lower())
        return _quoted(name)


def _write_untyped(database: sqlite3.Connection, name: str, table: Selection) -> None:
    # Key columns have no type, so that 7 and "7" stay apart.
    keys = list(map(_quoted, table.key_columns()))
    rows = ([*_key_cells(key, len(keys)), to_tight_json(value)] for key, value in table.rows())
    _fill(database, _quoted(name), [*keys, '"value" TEXT NOT NULL'], rows, keys)


class _TypedTable:
    def __init__(
        self,
        database: sqlite3.Connection,
        types: TypeSystem,
        table: TableType,
        rows: Selection,
        names: _Names,
    ) -> None:
        self._database, self._names = database, names
        self._types, self._table, self._rows = types, table, rows
        struct = types.declared(table.value)
        fields = struct.fields if isinstance(struct, Struct) and len(struct.fields) <= _MAX_FIELDS else ()
        self._fields = [field.name for field in fields]  # with none, the whole value is one column
        self._storages = list(map(self._storage, [field.type for field in fields] or [table.value]))
        self._name, columns = names.new(f"{table.name}_columns"), _Names()
        self._columns = list(map(columns.new, self._fields or ["value"]))
        self._column_of = dict(zip(self._fields, self._columns, strict=False))
        self._is_open = Scalar.ANY in map(types.stored, table.key)
        self._key_names = rows.key_columns()
        if len(self._key_names) < len(table.key):  # it has no row to tell by
            self._key_names = [f"key{number + 1}" for number in range(len(table.key))]
        key_fields = () if self._is_open else table.key_fields  # the column of an `any` holds JSON
        self._holds_key = bool(key_fields) and self._column_of.keys() >= set(key_fields)
        if self._holds_key:
            self._keys = [self._column_of[field] for field in key_fields]
        else:
            self._keys = list(map(columns.new, self._key_names))
        self._exact = columns.new("_json")

    def write(self) -> None:
        columns = [
            f"{name} {each.declared}" for name, each in zip(self._columns, self._storages, strict=True)
        ]
        columns = [*(() if self._holds_key else self._declared_keys(self._keys)), *columns]
        # A lone int is the row id. Any other key would be held twice, but only so may a part be NULL.
        is_row_id = [self._storage(part).declared for part in self._table.key] == ["INTEGER"]
        options = "" if is_row_id or self._is_open else " WITHOUT ROWID"
        rows = chain.from_iterable(self._cells())
        _fill(self._database, self._name, [*columns, f"{self._exact} TEXT"], rows, self._keys, options)
        view = f"{_quoted(self._table.name)} ({', '.join(map(_quoted, [*self._key_names, 'value']))})"
        selected = ", ".join([*self._keys, f"coalesce({self._exact}, {self._json()})"])
        self._database.execute(f"CREATE VIEW {view} AS SELECT {selected} FROM {self._name}")
        for index in self._table.indexes:
            self._write_index(index)

    def _storage(self, type: Type) -> _Storage:
        type = self._types.stored(required(type))
        return _STORAGES.get(
            Scalar.STR if isinstance(self._types.declared(type), Enumeration) else type, _JSON
        )

    def _declared_keys(self, names: list[str]) -> list[str]:
        if self._is_open:
            return names
        return [
            f"{name} {self._storage(part).declared}"
            for name, part in zip(names, self._table.key, strict=True)
        ]

    def _cells(self) -> Iterator[Iterable[Sequence[Any]]]:
        """The rows of each batch, which are made column by column."""
        fields = self._fields
        for keys, values in self._rows.batches():
            columns = [list(map(dict.get, values, repeat(field))) for field in fields] or [list(values)]
            # `keep` may take an `any` out of one row.
            inexact = set(compress(count(), map(fields.__ne__, map(list, values)))) if fields else set()
            for column, (_, cell, _, is_exact) in zip(columns, self._storages, strict=True):
                if is_exact:
                    inexact |= {at for at, each in enumerate(column) if not (each is None or is_exact(each))}
                if cell:
                    column[:] = [None if each is None else cell(each) for each in column]
            exact: list[str | None] = [None] * len(values)
            for at in inexact:
                exact[at] = to_tight_json(values[at])
            key_cells = () if self._holds_key else (_key_cells(key, len(self._keys)) for key in keys)
            yield zip(*zip(*key_cells, strict=True), *columns, exact, strict=True)

    def _json(self) -> str:
        values = [each.as_json.format(name) for name, each in zip(self._columns, self._storages, strict=True)]
        if not self._fields:
            return values[0]
        pieces = [
            _quoted(("," if at else "{") + to_tight_json(field) + ":", "'") + " || " + value
            for at, (field, value) in enumerate(zip(self._fields, values, strict=True))
        ]
        groups = (" || ".join(pieces[at : at + _JOINED]) for at in range(0, len(pieces), _JOINED))
        return " || ".join([*(f"({group})" for group in groups), "'}'"])

    def _write_index(self, index: TableIndex) -> None:
        """SQLite cannot index what is inside a column, so such an index is a table of values and keys."""
        name, table = self._names.new(f"{self._table.name}_by_{index.name}"), self._name
        storages = dict(zip(self._fields, self._storages, strict=False))
        if all(storages.get(field, _JSON) is not _JSON for field in index.fields):
            columns = [self._column_of[field] for field in index.fields]
        else:
            own = _Names()
            keys = self._declared_keys(list(map(own.new, self._key_names)))
            columns = [own.new(field.replace(".*", "")) for field in index.fields]
            declared = [
                f"{at} {self._storage(type).declared}" for at, type in zip(columns, index.types, strict=True)
            ]
            _fill(self._database, table := name, [*declared, *keys], self._entries(index))
            name = self._names.new(f"{self._table.name}_by_{index.name}_index")
        self._database.execute(f"CREATE INDEX {name} ON {table} ({', '.join(columns)})")

    def _entries(self, index: TableIndex) -> Iterator[list[Any]]:
        first, *later = map(FieldPath.parse, index.fields)
        for key, value in self._rows.rows():
            for parts in product(first.items_in(value), *(path.items_in(value) or [None] for path in later)):
                yield [*map(_unsigned, parts), *_key_cells(key, len(self._keys))]


def _fill(
    database: sqlite3.Connection,
    name: str,
    columns: list[str],
    rows: Iterable[Sequence[Any]],
    key: Sequence[str] = (),
    options: str = "",
) -> None:
    primary = f", PRIMARY KEY ({', '.join(key)})" if key else ""
    database.execute(f"CREATE TABLE {name} ({', '.join(columns)}{primary}){options}")
    database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)


def _key_cells(key: Key, width: int) -> list[Any]:
    parts = list(map(_unsigned, elements_of(key)))
    return parts + [None] * (width - len(parts))


def _quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, 2 * mark) + mark
