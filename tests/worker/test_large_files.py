"""A large file of records is redone record by record, with the result of mapping it whole."""

import json
import random
import shutil

import openpyxl
import pytest

import fsmr
from fsmr.worker import mappers
from harness import places

FORMATS = ["csv", "xlsx", "jsonl", "yaml", "json"]
TYPES = {"Item": {"fields": {"id": "int32", "hp": "int32", "next": "ref<items>?", "zone": "str?"}}}


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr("fsmr.worker.large_files.LARGE_BYTES", 40)
    monkeypatch.setattr("fsmr.worker.large_files._BATCH", 5)
    monkeypatch.setattr("fsmr.worker.large_files._MOST_KEYS", 12)
    monkeypatch.setattr("fsmr.formats.sheets.sheet._BLOCK_ROWS", 5)
    monkeypatch.setattr("fsmr.formats.sheets.sheet._FIRST_BLOCK_ROWS", 3)
    monkeypatch.setattr("fsmr.formats.sheets.xlsx_stretches._LARGE_SHEET_BYTES", 0)
    monkeypatch.setattr("fsmr.formats.stretches._STRETCH_BYTES", 60)
    monkeypatch.setattr("fsmr.state.record_index._GAP", 3)
    monkeypatch.setattr("fsmr.state.record_index._LOOK_AHEAD", 6)
    monkeypatch.setattr("fsmr.worker.reduce_task.BLOCK_ENTRIES", 3)


@pytest.fixture
def redone(monkeypatch):
    """The positions of the records that reach the mapper."""
    seen, keyed = [], mappers.keyed_records

    def noting(file, numbers, *more):
        seen.extend(numbers)
        return keyed(file, numbers, *more)

    monkeypatch.setattr(mappers, "keyed_records", noting)
    return seen


def save(project, format, rows, header=("id", "hp", "next")):
    path = project.root / f"data/items.{format}"
    if format == "csv":
        lines = [",".join("" if cell is None else str(cell) for cell in row) for row in [header, *rows]]
    else:
        records = [
            {name: cell for name, cell in zip(header, row, strict=True) if cell is not None} for row in rows
        ]
        lines = ["- " * (format == "yaml") + json.dumps(record) for record in records]
    project.write({path: "[" + ",\n".join(lines) + "]" if format == "json" else "\n".join(lines)})
    if format == "xlsx":
        workbook = openpyxl.Workbook()
        for row in [header, *rows]:
            workbook.active.append(row)
        workbook.save(path)


def configure(project, key="id", **job):
    project.options = {"executor": "thread"}
    items = {"files": "items.*", "map": "records", "params": {"key": key, "inherit": True}} | job
    project.config(types=TYPES if "type" in job else {}, directory_files="_dir.yaml", jobs={"items": items})


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("job", [{}, {"type": "Item"}], ids=["untyped", "typed"])
def test_only_changed_records_are_redone_and_errors_have_todays_lines(project, redone, format, job):
    configure(project, **job)
    rows = [[n, n, None] for n in range(30)]
    save(project, format, rows)
    project.build()
    redone.clear()
    rows[20][1] = 99
    rows[3:3] = [[100, 0, None]]
    del rows[10]
    save(project, format, rows)
    assert project.build().jobs["items"].changed == 3
    assert redone == [3, 20]

    save(project, format, [[25, 1, None], *rows])
    first = 2 if format in ("csv", "xlsx") else 1
    [error] = project.errors()
    assert (error.line, "emitted twice" in error.message) == (first + 26, True)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_an_unchanged_row_becomes_a_total_by_an_edit_above_it(project, format):
    configure(project)
    rows = [*([f"r{n}", 1, None] for n in range(30)), ["Total", 31, None]]
    save(project, format, rows)
    assert len(project.rebuilt()["items"]) == 31
    rows[2][1] = 2
    save(project, format, rows)
    [error] = project.errors()
    assert (error.line, "looks like a total" in error.message) == (32, True)


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_a_bad_value_is_an_error_when_only_the_loader_has_a_type(project, format):
    project.options = {"executor": "thread"}
    items = {"files": "items.*", "map": "records", "params": {"key": "id"}}
    types = {"Item": {"fields": {"id": "int32", "hp": "int32", "next": "int32?"}}}
    project.config(types=types, jobs={"items": items | {"loader": {"use": format, "type": "Item"}}})
    save(project, format, [[n, "x" if n == 20 else n, None] for n in range(30)])
    assert places(project.errors()) == [(f"items.{format}", 22 if format == "csv" else 21)]


def test_a_key_by_position_redoes_the_rows_below(project, redone):
    configure(project, "@row", type="Item")
    rows = [[n, n, None] for n in range(12)]
    save(project, "csv", rows)
    project.build()
    redone.clear()
    save(project, "csv", rows[:9] + rows[10:])
    assert project.rebuilt()["items"][10]["id"] == 10
    assert redone == [9, 10]


def test_a_changed_header_or_directory_file_changes_every_record(project):
    configure(project, type="Item")
    rows = [[n, n % 3, (n + 1) % 3] for n in range(12)]
    save(project, "csv", rows)
    project.build()
    save(project, "csv", rows, header=("id", "next", "hp"))
    assert project.rebuilt()["items"][11] == {"id": 11, "hp": 0, "next": 2, "zone": None}
    project.write({"data/_dir.yaml": "zone: north"})
    assert {row["zone"] for row in project.rebuilt()["items"].values()} == {"north"}
    save(project, "csv", rows[1:], header=("id", "next", "hp"))
    assert places(project.errors()) == [("items.csv", line) for line in (4, 7, 10)]


def test_a_file_with_no_record_left_leaves_no_row_or_warning_behind(project):
    configure(project, refs={"hp": {"table": "items", "level": "warning"}})
    for rows in ([[n, 99, None] for n in range(20)], [[n, 10, None] for n in range(10, 25)]):
        save(project, "csv", rows)
        found = outcome(project, "build")
    assert found == outcome(project, "clean")
    save(project, "csv", rows[1:])
    assert len(project.rebuilt()["items"]) == 14


def test_a_file_with_no_record_left_has_its_references_listed(project, monkeypatch):
    monkeypatch.setattr("fsmr.engine.staleness._FEW_ROWS", 5)
    configure(project, refs={"hp": {"table": "items", "level": "warning"}})
    for target, is_broken in ((99, True), (3, False), (98, True), (4, False)):
        save(project, "csv", [[n, target, None] for n in range(20)])
        report = project.build()
        assert bool(report.warnings) == is_broken
        assert any("references" in each.label for each in report.timeline) == is_broken
    save(project, "csv", [[n, 4, None] for n in range(20) if n != 4])
    assert project.build().warnings


def outcome(project, output):
    try:
        report = project.build(output=project.root / output)
    except fsmr.BuildError as error:
        return list(error.errors)
    with fsmr.open(project.root / output) as tables:
        return json.dumps(list(tables["items"].items())), list(report.warnings)


@pytest.mark.parametrize(
    ("format", "job"),
    [
        ("csv", {"type": "Item"}),
        ("csv", {"reduce": "list", "refs": {"*.hp": {"table": "items", "level": "warning"}}}),
        ("jsonl", {"reduce": "merge", "type": "Item"}),
    ],
)
def test_random_edits_give_what_mapping_the_whole_file_does(project, monkeypatch, format, job):
    configure(project, **job)
    chance, verdicts = random.Random(1), set()
    ids = iter(range(10**6)) if "reduce" not in job else iter(lambda: chance.randrange(8), None)
    rows = [[next(ids), chance.randrange(9), None] for _ in range(20)]
    for step in range(40):
        at = chance.randrange(len(rows) + 1)
        new = [[next(ids), chance.randrange(9), None] for _ in range(chance.choice([0, 1, 1, 4, 9]))]
        rows[at : at + chance.choice([0, 0, 1, 8])] = new
        if rows and chance.random() < 0.3:
            rows.insert(chance.randrange(len(rows)), rows.pop())
        bad = chance.choice([[None, 1, None], [77777, "x", None], [77777, 1, 88888], *[None] * 9])
        save(project, format, rows[:at] + [bad] * bool(bad) + rows[at:])
        found = outcome(project, "build")
        with monkeypatch.context() as whole:
            whole.setattr("fsmr.worker.large_files.LARGE_BYTES", 1 << 30)
            shutil.rmtree(project.root / "clean", ignore_errors=True)
            assert found == outcome(project, "clean"), f"step {step}"
        verdicts.add(type(found))
    assert verdicts == {list, tuple}
