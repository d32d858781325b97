"""Workbooks as spreadsheet programs save them."""

import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from fsmr.loaders import excerpter, locator

CLEAN = [["id", "name"], [1, "Axe"], [2, "Bow"]]
ROWS = [{"id": 1, "name": "Axe"}, {"id": 2, "name": "Bow"}]


def workbook(rows, change=None, **later_sheets):
    book = openpyxl.Workbook()
    book.active.title = "First"
    for name, sheet_rows in {"First": rows, **later_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        for row in sheet_rows:
            sheet.append(row)
    if change:
        change(book["First"])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def with_cell(xml):
    """A workbook whose B2 is this XML, since openpyxl cannot save the result of a formula."""
    original = zipfile.ZipFile(io.BytesIO(workbook([["id", "v"], [1, 777]])))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as changed:
        for name in original.namelist():
            changed.writestr(name, original.read(name).replace(b'<c r="B2" t="n"><v>777</v></c>', xml))
    return content.getvalue()


@pytest.mark.parametrize(
    "rows",
    [
        CLEAN,
        [["Weapons"], *CLEAN],
        [[], [], *([None, *row] for row in CLEAN)],
        [CLEAN[0], [], CLEAN[1], [" ", ""], CLEAN[2]],
        [[" id ", "name ", " "], *CLEAN[1:]],
    ],
    ids=["clean", "title", "offset", "blank rows", "padded header"],
)
def test_variations_give_the_clean_rows(read, rows):
    assert repr(read("xlsx", workbook(rows))) == repr(ROWS)


def test_cell_values(read):
    cells = [12.0, 0.5, True, "007", None, date(2024, 1, 2), datetime(2024, 1, 2, 3, 4), time(3, 4)]
    (row,) = read("xlsx", workbook([list("abcdefghi"), [*cells, timedelta(hours=30)]]))
    expected = [12, 0.5, True, "007", None, "2024-01-02", "2024-01-02T03:04:00", "03:04:00", "PT108000S"]
    assert repr(list(row.values())) == repr(expected)


def test_typed_columns_take_numbers_and_text(read):
    columns = {"a": "int", "b": "float", "c": "str", "d": "bool", "e": "date", "f": "list"}
    content = workbook([list(columns), [" 12", 3, 7, 1, date(2024, 1, 2), 5]])
    expected = [{"a": 12, "b": 3.0, "c": "7", "d": True, "e": "2024-01-02", "f": ["5"]}]
    assert repr(read("xlsx", content, columns=columns, date_format="%d/%m/%Y")) == repr(expected)


def test_a_bad_cell_is_named(refusal):
    message = refusal("xlsx", workbook([["Title"], [], ["id", "hp"], [1, 2.5]]), columns={"hp": "int"})
    assert message == '4:2: cell B4 of sheet "First": column "hp" holds 2.5, which is not a whole number'
    assert refusal("xlsx", workbook([["id", "id"]])).startswith('1:2: cell B1 of sheet "First": duplicate')


def test_formulas_give_their_saved_values(read):
    assert read("xlsx", with_cell(b'<c r="B2"><f>A2*2</f><v>2</v></c>')) == [{"id": 1, "v": 2}]
    assert read("xlsx", with_cell(b'<c r="B2"><f t="shared" si="0"/><v>0</v></c>')) == [{"id": 1, "v": 0}]
    assert read("xlsx", with_cell(b'<c r="B2" t="str"><f>""</f><v></v></c>')) == [{"id": 1, "v": None}]


def test_formulas_without_a_value_are_errors(refusal):
    failed = with_cell(b'<c r="B2" t="e"><f>1/0</f><v>#DIV/0!</v></c>')
    assert refusal("xlsx", failed).startswith(
        '2:2: cell B2 of sheet "First": the formula gives the error #DIV'
    )
    unsaved = workbook([["id", "v"], [1, "=A2*2"]])
    assert refusal("xlsx", unsaved).startswith(
        '2:2: cell B2 of sheet "First": the formula has no saved value'
    )


def test_choosing_a_sheet(read, refusal):
    content = workbook([["Read me first"]], Items=CLEAN)
    assert read("xlsx", content, sheet="Items") == read("xlsx", content, sheet=2) == ROWS
    assert '("Items"), set the `sheet` option' in refusal("xlsx", content)
    assert "`sheet` option" in refusal("xlsx", content, columns={"id": "int"})
    assert 'Did you mean "Items"?' in refusal("xlsx", content, sheet="items")
    assert read("xlsx", workbook(CLEAN, Notes=[["x"]])) == ROWS


def test_a_hidden_first_sheet_is_passed_over(read):
    content = workbook([["a", "b"]], lambda sheet: setattr(sheet, "sheet_state", "hidden"), Items=CLEAN)
    assert read("xlsx", content) == ROWS


def test_a_merged_cell_fills_its_rows(read):
    content = workbook([["kind", "id"], ["axe", 1], [None, 2]], lambda sheet: sheet.merge_cells("A2:A3"))
    assert read("xlsx", content) == [{"kind": "axe", "id": 1}, {"kind": "axe", "id": 2}]


def test_a_far_cell_is_refused_but_its_formatting_is_not(read, refusal):
    stray = workbook(CLEAN, lambda sheet: sheet.cell(1_000_000, 16_000, "x"))
    assert 'cell WQJ1000000 makes sheet "First" span over' in refusal("xlsx", stray)
    styled = workbook(CLEAN, lambda sheet: setattr(sheet.cell(1_000_000, 16_000), "number_format", "0.0"))
    assert read("xlsx", styled) == ROWS


def test_files_that_are_no_workbook(refusal):
    assert "`csv` loader" in refusal("xlsx", "id,name\n")
    assert "password" in refusal("xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1")
    assert "cannot be read" in refusal("xlsx", workbook(CLEAN)[:500])


def test_places_and_excerpts():
    content = workbook([["Title"], [None, "id", "s.hp"], [], [None, 1, 5]])
    locate = locator("xlsx", content, {"nest": True})
    assert locate((0, "s", "hp")) == (4, 3, "First!C4", " | 1 | 5", 7)
    assert [locate((0, "nope"))[:2], locate(())[:2]] == [(4, 2), (2, 1)]
    assert [excerpter("xlsx", content, {})(line) for line in (1, 4, 5)] == ["Title", " | 1 | 5", None]
