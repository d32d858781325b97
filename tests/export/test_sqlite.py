"""Typed tables in SQLite: their columns and indexes, and the view that gives them as JSON."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

from codegen.samples import ROWS, SYSTEM
from msgpack import packb

from fsmr.core.keys import encode_key
from fsmr.export.selection import Selection
from fsmr.export.sqlite import write_sqlite
from fsmr.types.model import Named, Nullable, Scalar, TableType, TypeSystem
from packs import record, system_of


def written(path, system, rows):
    def selection(table):
        raw = sorted((encode_key(key), packb(value)) for key, value in table.items())
        return Selection(SimpleNamespace(raw=lambda: iter(raw)))

    write_sqlite({name: selection(table) for name, table in rows.items()}, system, str(path))
    return closing(sqlite3.connect(path))


def check_views(folder, system, rows):
    with (
        written(folder / "typed", system, rows) as typed,
        written(folder / "plain", TypeSystem({}, {}), rows) as plain,
    ):
        for name in rows:
            views, tables = (each.execute(f'SELECT * FROM "{name}" ORDER BY 1, 2') for each in (typed, plain))
            assert (views.description, views.fetchall()) == (tables.description, tables.fetchall())


def test_the_view_is_what_the_table_would_be_without_a_type(tmp_path):
    check_views(tmp_path, SYSTEM, ROWS)


def test_floats_and_text_come_back_to_the_last_digit(tmp_path):
    floats = [0.1, 0.1 + 0.2, 2.0, 0.0, -0.0, 1e-4, 1e-5, 1e15, 123456789012345.0, float("nan"), float("inf")]
    texts = ["", "a\0b", "'\"\\\n\x1f\x7f", "007", "😀"]
    tables = [TableType(each.value, (Scalar.INT,), Nullable(each)) for each in (Scalar.FLOAT, Scalar.STR)]
    rows = {"float": dict(enumerate([*floats, None])), "str": dict(enumerate([*texts, None]))}
    check_views(tmp_path, system_of([], tables), rows)


def test_names_that_clash_and_very_many_fields(tmp_path):
    fields = dict.fromkeys(["key", "KEY", "_json", "value", *map(str, range(1500))], Scalar.INT)
    tables = [TableType(name, (Scalar.STR,), Named("Wide")) for name in ("wide", "Wide_columns")]
    rows = {"a": {name: at for at, name in enumerate(fields)}}
    check_views(tmp_path, system_of([record("Wide", **fields)], tables), {each.name: rows for each in tables})


def test_a_key_in_a_field_of_any_type_is_not_json(tmp_path):
    table = TableType("loose", (Scalar.ANY,), Named("Row"), key_fields=("id",))
    rows = {key: {"id": key} for key in (7, "7", "axe")}
    check_views(tmp_path, system_of([record("Row", id=Scalar.ANY)], [table]), {"loose": rows})


def test_columns_and_indexes(tmp_path):
    with written(tmp_path / "db", SYSTEM, ROWS) as database:

        def ask(query):
            return database.execute(query).fetchall()

        query = "SELECT id, icon, blob, elements FROM items_columns WHERE rarity = 'rare'"
        assert ask(query) == [(7, "icons/bow.png", b"\0\xff", '["ice","fire"]')]
        assert "items_by_" in str(ask(f"EXPLAIN QUERY PLAN {query}"))
        assert "PRIMARY KEY" in str(ask("EXPLAIN QUERY PLAN SELECT value FROM items WHERE key = 7"))
        assert ask("SELECT grid, key FROM items_by_cell ORDER BY grid") == [(-1, 7), (1, 7)]
        assert ask("SELECT value FROM strings_columns WHERE key1 = 'de' AND key2 = 'axe'") == [("Axt",)]


def test_a_row_that_lacks_a_field_lacks_it_in_the_view(tmp_path):
    row = {name: value for name, value in ROWS["items"][8].items() if name != "extra"}
    check_views(tmp_path, SYSTEM, {"items": {8: row}})
