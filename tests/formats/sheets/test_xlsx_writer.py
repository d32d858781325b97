import io
import random
import re
import struct
import sys
import zipfile
import zlib
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.changes import DeleteColumn, DeleteLine, InsertColumn, InsertLine, SetCell
from fsmr.formats.sheets.workbook import Workbook
from fsmr.formats.sheets.writing import write_changes
from fsmr.formats.sheets.xlsx_writer.formulas import Formula
from fsmr.formats.sheets.xlsx_writer.package import Worksheet
from workbooks import Shown, rewritten, saved, saved_by_libreoffice, workbook

pytestmark = pytest.mark.filterwarnings("ignore:.*extension is not supported")  # by openpyxl

ITEMS = [("axe", 10, 2), ("bow", 20, 3), ("cap", 30, 4), ("dart", 40, 5)]
SUMMARY = [
    ("SUM(Goods[worth])", 400),
    ("SUM(Items!B2:B5)", 100),
    ("Items!B4*2", 60),
    ("SUM(Prices)+A3", 160),
    ('VLOOKUP("cap",Items!A:C,3,FALSE)', 4),
    ('Items!A4&" B4"', "cap B4"),
    ("ROW(Items!A4)", 4),
    ("A2>100", False),
    ("SUM(OFFSET(Items!B1,1,0,2,1))", 30),
    ("1/(Items!B4-7)", 1 / 23),
]


def written(content, *changes):
    return write_changes(RawFile("xlsx", content, {}, 1), changes).content


def refusal(content, *changes):
    with pytest.raises(LoadError) as error:
        written(content, *changes)
    return f"{error.value.first.cell}: {error.value.first.message}"


def values(content):
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
        for name in book.sheet_names
    }


def opened(content):
    return openpyxl.load_workbook(io.BytesIO(content))


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def built(fill):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        fill(book)
    return content.getvalue()


def with_formulas(*formulas, more=lambda sheet: None):
    """1 to 5 down column A, and down column B the formulas, each with 7 as its saved value."""

    def fill(book):
        sheet = book.add_worksheet("S")
        sheet.write_column(0, 0, range(1, 6))
        for row, formula in enumerate(formulas):
            sheet.write_formula(row, 1, formula, None, 7)
        more(sheet)

    return built(fill)


def picture():
    chunks = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(b"\0\0"), b"IEND"
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return io.BytesIO(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.fixture(scope="module")
def shop():
    def fill(book):
        items, summary = book.add_worksheet("Items"), book.add_worksheet("My sums")
        bold, worth = book.add_format({"bold": True}), "[@price]*[@count]"
        columns = [{"header": each} for each in ("id", "price", "count")]
        items.add_table(
            "A1:D5", {"name": "Goods", "columns": [*columns, {"header": "worth", "formula": worth}]}
        )
        for row, (name, price, count) in enumerate(ITEMS, 1):
            items.set_row(row, 20 + row)
            items.write_row(row, 0, (name, price, count), bold)
            formula = "Goods[[#This Row],[price]]*Goods[[#This Row],[count]]"
            items.write_formula(row, 3, formula, None, price * count)
            items.write_formula(row, 5, f"SUM(B$2:B{row + 1})", None, sum(each[1] for each in ITEMS[:row]))
        items.set_column("C:C", 30)
        items.data_validation("B2:B5", {"validate": "custom", "value": "=B2>C2"})
        items.conditional_format("C2:C5", {"type": "data_bar", "data_bar_2010": True})
        items.write_comment("A3", "of yew")
        items.write_comment("A5", "sharp")
        items.merge_range("A8:C8", "Notes", bold)
        items.write_url("A9", "internal:Items!A8")
        items.insert_image("H7", "dot.png", {"image_data": picture()})
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"categories": "=Items!$A$2:$A$5", "values": "=Items!$B$2:$B$5"})
        summary.insert_chart("D2", chart)
        summary.add_sparkline("C1", {"range": "Items!B2:B5"})
        summary.data_validation("B1", {"validate": "list", "source": "=Items!$A$2:$A$5"})
        book.define_name("Prices", "=Items!$B$2:$B$5")
        for row, (formula, value) in enumerate(SUMMARY):
            summary.write_formula(row, 0, formula, None, value)

    return built(fill)


def sums(content):
    return [row[0] for row in values(content)["My sums"]]


@pytest.mark.parametrize(
    "value",
    [
        "=1+1",
        "_x000D_",
        " a ",
        "0012",
        "<&>\"'",
        "a\nb\t",
        "\x01",
        "剣😀",
        "#N/A",
        True,
        False,
        -3,
        0.1,
        1e-300,
    ],
)
def test_a_value_reads_back_as_it_was_given_and_keeps_its_format(value):
    new = written(workbook([["x"], [Shown(1, "0.00", "")]]), SetCell("First", 2, 0, value))
    found = values(new)["First"][1][0]
    assert (found, type(found) is bool) == (value, type(value) is bool)
    cell = opened(new)["First"]["A2"]
    assert cell.number_format == "0.00" and cell.data_type != "f"


@pytest.mark.parametrize(
    ("code", "value", "found"),
    [
        ("yyyy-mm-dd", date(2024, 2, 29), date(2024, 2, 29)),
        ("d/m/yy h:mm", datetime(2024, 2, 29, 1, 2, 3), datetime(2024, 2, 29, 1, 2, 3)),
        ("h:mm", time(13, 30), time(13, 30)),
        ("[h]:mm", timedelta(hours=30), timedelta(hours=30)),
        ("yyyy-mm-dd", date(1800, 1, 1), "1800-01-01"),
        ('0 "days"', date(2024, 2, 29), "2024-02-29"),
        ("0", 12345678901234567, "12345678901234567"),
    ],
)
def test_what_a_cell_cannot_show_as_a_number_is_text(code, value, found):
    new = written(workbook([[Shown(1, code, "")]]), SetCell("First", 1, 0, value))
    assert values(new)["First"] == [[found]]


def test_setting_a_cell_changes_nothing_else(shop):
    edits, new = write_changes(RawFile("xlsx", shop, {}, 1), [SetCell("Items", 8, 0, "Hints")])
    assert [(each.span.cell, each.span.excerpt, each.text) for each in edits] == [
        ("Items!A8", "Notes", "Hints")
    ]
    before, after = parts(shop), parts(new)
    assert list(before) == list(after)
    assert [name for name in before if before[name] != after[name]] == ["xl/worksheets/sheet1.xml"]
    old, new = (
        re.sub(rb'<c r="A8".*?</c>', b"", each["xl/worksheets/sheet1.xml"]) for each in (before, after)
    )
    assert old == new


def test_formulas_get_their_new_values(shop):
    new = written(shop, SetCell("Items", 4, 1, 32), SetCell("Items", 4, 0, "hat"))
    assert values(new)["Items"][3][:6] == ["hat", 32, 4, 128, "", 62]
    assert sums(new) == [408, 102, 64, 166, "", "hat B4", 4, True, 30, 1 / 25]
    assert openpyxl.load_workbook(io.BytesIO(new), data_only=True)["My sums"]["A5"].value == "#N/A"


def test_a_line_at_the_end_joins_the_table_with_its_formats_and_formulas(shop):
    new = written(shop, InsertLine("Items", 5, {0: "egg", 1: 1, 2: 6}))
    assert values(new)["Items"][5][:6] == ["egg", 1, 6, 6, "", 101]
    assert sums(new)[:4] == [406, 101, 60, 161]
    items = opened(new)["Items"]
    assert items.tables["Goods"].ref == items.tables["Goods"].autoFilter.ref == "A1:D6"
    assert (items["F5"].value, items["F6"].value) == ("=SUM(B$2:B5)", "=SUM(B$2:B6)")
    assert items["A6"].font.b and items.row_dimensions[6].height == 24
    assert str(items.data_validations.dataValidation[0].sqref) == "B2:B6"
    assert [str(each.sqref) for each in items.conditional_formatting] == ["C2:C6"]
    assert b"<xm:sqref>C2:C6<" in parts(new)["xl/worksheets/sheet1.xml"]
    assert b"Items!$B$2:$B$6" in parts(new)["xl/charts/chart1.xml"]


def test_everything_follows_its_cells(shop):
    changes = InsertLine("Items", 1, {}, before=True), DeleteLine("Items", 3), DeleteLine("Items", 6)
    new = written(shop, *changes, DeleteLine("Items", 7), InsertColumn("Items", 1, {1: "tax"}))
    book, found = opened(new), parts(new)
    items, summary = book["Items"], book["My sums"]
    assert sums(new)[:4] == [340, 80, 60, 140]
    assert [summary[each].value for each in ("A2", "A5", "A6")] == [
        "=SUM(Items!B3:B5)",
        '=VLOOKUP("cap",Items!A:D,3,FALSE)',
        '=Items!A4&" B4"',
    ]
    assert items.tables["Goods"].ref == "A2:E5"
    assert items.tables["Goods"].column_names == ["id", "price", "tax", "count", "worth"]
    assert book.defined_names["Prices"].value == "Items!$B$3:$B$5"
    rule = items.data_validations.dataValidation[0]
    assert (str(rule.sqref), rule.formula1) == ("B3:C5", "B3>D3")
    assert summary.data_validations.dataValidation[0].formula1 == "Items!$A$3:$A$5"
    assert [(cell.row, cell.comment.text) for cell in items["A"] if cell.comment] == [(5, "sharp")]
    assert re.findall(rb"<x:Row>(\d+)", found["xl/drawings/vmlDrawing1.vml"]) == [b"4"]
    assert str(items.merged_cells) == "A6:D6"
    assert items["A7"].hyperlink.location == "Items!A6"
    assert items.column_dimensions["D"].width > 30
    assert re.search(rb"<xdr:from><xdr:col>8<.*?<xdr:row>5<", found["xl/drawings/drawing1.xml"])
    assert b"<xm:f>Items!B3:B5<" in found["xl/worksheets/sheet2.xml"]


def test_a_tables_column_is_renamed_in_its_formulas(shop):
    new = written(shop, SetCell("Items", 1, 3, "value #"))
    assert opened(new)["Items"].tables["Goods"].column_names[3] == "value #"
    assert opened(new)["My sums"]["A1"].value == "=SUM(Goods[value '#])"
    assert sums(written(new, SetCell("Items", 2, 1, 11)))[0] == 402


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (SetCell("Items", 2, 3, 1), "Items!D2: the cell is computed by a formula"),
        (SetCell("Items", 8, 1, 1), "Items!B8: the cell is covered by the merged cells A8:C8"),
        (
            DeleteLine("Items", 4),
            "Items!B4: this cannot be deleted: the formula in My sums!A3 refers to Items!B4",
        ),
        (DeleteLine("Items", 1), 'Items!A1: the table "Goods" needs its header'),
        (DeleteColumn("Items", 3), "the formula in My sums!A1 refers to Goods[worth]"),
        (InsertColumn("Items", 3, {1: "ID"}), 'would have two columns "id"'),
        (
            InsertLine("Items", 5, {1: 2, 2: 2, 3: 5}),
            "Items!D5: the new row takes this formula, which gives 4",
        ),
        (SetCell("Items", 2, 0, "x" * 40_000), "at most 32,767 characters"),
        (SetCell("Items", 2, 1, float("inf")), "cannot hold the number inf"),
    ],
)
def test_refusals(shop, change, reason):
    assert reason in refusal(shop, change)


@pytest.mark.parametrize("loader", ["xls", "ods"])
def test_other_workbooks_are_refused_at_the_cell(loader):
    found = refusal(saved(loader, "id,hp / rat,1"), SetCell("First", 2, 1, 3))
    assert found == "First!B2: fsmr writes only .xlsx and .xlsm workbooks"


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("RARE(A1)", "the function RARE"),
        ("TODAY()+A1", "time or on chance"),
        ("[1]X!A1+A1", "another workbook"),
    ],
)
def test_a_formula_that_cannot_be_computed_matters_only_if_it_is_reached(formula, reason):
    old = with_formulas(formula, "B1+A2")
    assert re.fullmatch(f"S!B1: .*{reason}", refusal(old, SetCell("S", 1, 0, 9)))
    assert values(written(old, SetCell("S", 2, 0, 9), InsertLine("S", 4, {})))["S"][:2] == [[1, 7], [9, 16]]


def test_a_formula_whose_inputs_keep_their_values_needs_no_new_one():
    old = with_formulas("MAX(A1,7)", "RARE(B1)")
    assert values(written(old, SetCell("S", 1, 0, 2)))["S"][1] == [2, 7]
    assert refusal(old, SetCell("S", 1, 0, 8)).startswith("S!B2")


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ('INDIRECT("A"&3)', 9),
        ("SUM(A2:INDEX(A4:A4,1))", 15),
        ('SUMIF(A4:A5,">0",A2)', 11),
        ("SUM(S:S!A3)", 9),
        ("SUM(s!3:3)", 9),
    ],
)
def test_cells_that_a_formula_reads_without_naming_them(formula, value):
    assert values(written(with_formulas(formula), SetCell("S", 3, 0, 9)))["S"][0][1] == value


def test_a_total_takes_in_a_line_added_above_it():
    new = written(workbook([[1], [2], ["=SUM(A1:A2)"], ["=SUM(A1:A2)"]]), InsertLine("First", 2, {0: 4}))
    assert [cell.value for cell in opened(new)["First"]["A"][3:]] == ["=SUM(A1:A3)", "=SUM(A1:A2)"]
    assert values(new)["First"][3] == [7]


def test_a_line_just_under_a_tables_header_counts(shop):
    assert sums(written(shop, InsertLine("Items", 1, {0: "ace", 3: 1})))[0] == 401


@pytest.mark.parametrize("formula", ["A1*2", "A1>0"])
def test_a_computed_zero_is_not_taken_for_a_missing_value(formula):
    new = written(with_formulas(formula), SetCell("S", 1, 0, 0))
    assert next(Workbook(RawFile("xlsx", new, {}, 1)).sheet("S").rows()).cells == [0, 0]


def test_a_name_for_the_cell_above_goes_on_meaning_that():
    def fill(book):
        book.add_worksheet("S").write_column(0, 0, range(3))
        book.define_name("Above", "=S!$A1048576")

    assert opened(written(built(fill), DeleteLine("S", 1))).defined_names["Above"].value == "S!$A1048576"


def test_without_cellrune_the_refusal_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cellrune", None)
    assert values(written(with_formulas("A1"), SetCell("S", 2, 0, 9)))["S"][1][0] == 9
    with pytest.raises(LoadError) as error:
        written(with_formulas("A1"), SetCell("S", 1, 0, 9))
    assert "fsmr[formulas]" in error.value.first.hint


def test_dates_in_a_workbook_that_counts_from_1904():
    def change(sheet):
        sheet.parent.epoch = datetime(1904, 1, 1)

    old = workbook([[Shown(date(2000, 1, 1), "yyyy-mm-dd", "")]], change)
    assert values(written(old, SetCell("First", 1, 0, date(2024, 2, 29))))["First"] == [[date(2024, 2, 29)]]


@pytest.mark.parametrize("seed", range(60))
def test_many_changes_give_what_a_model_does(seed):
    chance = random.Random(seed)

    def cell():
        return chance.choice(["", 'a3"', 3, 12.5, True, Shown(4, "0.00", "")])

    def value():
        return chance.choice(["", "b", 7])

    rows = [[cell() for _ in range(3)] for _ in range(12)]
    column, gone = InsertColumn("First", chance.randrange(3), {3: "new"}), chance.choice([None, None, 0, 2])
    changes = [column] * (chance.random() < 0.3) + [DeleteColumn("First", gone)] * (gone is not None)
    order = [
        each
        for at in range(3)
        for each in [at] * (at != gone) + [column] * (column in changes and at == column.index)
    ]
    expected, rate = [], chance.choice([0, 0.1, 0.3])
    for line, row in enumerate([*rows, [""] * 3], 1):
        cells = {at: getattr(each, "value", each) for at, each in enumerate(row)}
        cells[column] = column.cells.get(line, "")
        for index in chance.sample(range(3), chance.choice([0, 0, 0, 1, 2])):
            cells[index] = value()
            changes.append(SetCell("First", line, index, cells[index]))
        if chance.random() < rate:
            changes.append(DeleteLine("First", line))
        else:
            expected.append([cells[each] for each in order])
        if chance.random() < rate:
            changes.append(InsertLine("First", line, {each: value() for each in order}))
            expected.append(list(changes[-1].cells.values()))
    assert filled(written(workbook(rows), *changes)) == filled(workbook(expected))


FILLED_DOWN = [
    *["A{n}*2", "A{n}+$A$3", "A{n}+Rates!$A$2", "SUM(A{n}:B{n})", "B{n}+1", "Rates!A{n}", "A{n}*{n}", "$B$9"],
    *["SUM(A$1:A{n})", "SUM(A:A)", "SUM(A{n}:A$9)", "ROW()+A{n}", "OFFSET(A{n},1,0)", "A1{n}", "Rate*A{n}"],
]


def test_rows_that_are_filled_down_get_the_values_that_they_would_get_one_by_one(monkeypatch):
    chance, parsed = random.Random(0), []
    formulas = Worksheet.formulas

    def noting(sheet, without=()):
        parsed.append(len(without))
        return formulas(sheet, without)

    def fill(book):
        sheet, rates = book.add_worksheet("S"), book.add_worksheet("Rates")
        book.define_name("Rate", "=Rates!$A$1")
        sheet.write_column(0, 0, range(2, 22))
        rates.write_column(0, 0, range(3, 23))
        for column, formula in enumerate(
            chance.sample(FILLED_DOWN[:3], 1) + chance.sample(FILLED_DOWN, 1), 1
        ):
            for row in range(12):
                sheet.write_formula(row, column, formula.format(n=row + 1), None, 7)

    monkeypatch.setattr(Worksheet, "formulas", noting)
    spared = 0
    for _ in range(120):
        content = built(fill)
        change = SetCell(chance.choice(["S", "S", "Rates"]), chance.randint(1, 16), 0, 99)
        parsed.clear()
        quick = parts(written(content, change))
        spared += parsed[-2] > 0
        with monkeypatch.context() as patch:
            patch.setattr(Worksheet, "filled_down", lambda sheet: [])
            assert quick == parts(written(content, change))
    assert 30 < spared < 100


def test_arrays():
    def arrays(sheet):
        sheet.write_array_formula("C1:C2", "{=A1:A2*2}", None, 2)
        sheet.write_dynamic_array_formula("D1:D2", "_xlfn._xlws.FILTER(A1:A5,A1:A5<3)", None, 1)

    old = with_formulas("C2+D2", more=arrays)
    assert values(written(old, SetCell("S", 2, 0, -1)))["S"][:2] == [[1, -3, 2, 1], [-1, "", -2, -1]]
    assert "computed by a formula" in refusal(old, SetCell("S", 2, 2, 1))
    assert "computed by a formula" in refusal(old, SetCell("S", 2, 3, 1))
    assert "would disturb C1:C2" in refusal(old, InsertLine("S", 1, {}))
    for change in (SetCell("S", 2, 0, 9), SetCell("S", 4, 0, 0)):
        assert refusal(old, change).endswith("fill other cells than it does now")
    assert opened(written(old, InsertLine("S", 1, {}, before=True)))["S"]["C2"].value.ref == "C2:C3"


@pytest.mark.parametrize(("tag", "reason"), [(b'<c ="B1"', "a broken cell"), (b'<c r="B2"', "B2 in row 1")])
def test_a_cell_that_is_written_wrongly_is_not_dropped_or_moved(tag, reason):
    old = rewritten(workbook([[1, 2, 3]]), lambda xml: xml.replace(b'<c r="B1"', tag))
    assert reason in refusal(old, SetCell("First", 1, 0, 7))


def test_shared_formulas():
    def shared(xml):
        xml = xml.replace(b"<f>A1*2<", b'<f t="shared" ref="B1:B3" si="0">A1*2<')
        return re.sub(rb"<f>A[23]\*2</f>", b'<f t="shared" si="0"/>', xml)

    old = rewritten(with_formulas("A1*2", "A2*2", "A3*2"), shared)
    assert "computed by a formula" in refusal(old, SetCell("S", 2, 1, 1))
    assert values(written(old, SetCell("S", 3, 0, 5)))["S"][:3] == [[1, 7], [2, 7], [5, 10]]
    new = opened(written(old, DeleteLine("S", 1), InsertLine("S", 2, {0: 8})))["S"]
    assert [cell.value for cell in new["B"][:3]] == ["=A1*2", "=A2*2", "=A3*2"]


def test_a_value_that_is_typed_as_a_formula_is_not_copied():
    new = written(
        workbook([["a", "=60*60", "=TRUE()"]]),
        InsertLine("First", 1, {0: "b"}),
        SetCell("First", 1, 2, False),
    )
    assert list(opened(new)["First"].values) == [("a", "=60*60", False), ("b", None, None)]


def added(content, name, xml, link):
    """With one more part of the workbook, whose link is of this kind."""
    entry = f'<Relationship Id="x" Type="http://x/{link}" Target="{name}"/></Relationships>'.encode()
    files = parts(content) | {f"xl/{name}": xml}
    files["xl/_rels/workbook.xml.rels"] = files["xl/_rels/workbook.xml.rels"].replace(
        b"</Relationships>", entry
    )
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        for each in files.items():
            archive.writestr(*each)
    return result.getvalue()


def test_the_source_of_a_pivot_table_is_not_changed():
    cache = '<pivotCacheDefinition><worksheetSource ref="A2:A4" sheet="S"/></pivotCacheDefinition>'
    old = added(with_formulas(), "cache.xml", cache, "pivotCacheDefinition")
    for change in (SetCell("S", 3, 0, 1), DeleteLine("S", 3)):
        assert refusal(old, change).startswith("S!A2: a pivot table")
    assert b'ref="A1:A3"' in parts(written(old, DeleteLine("S", 1)))["xl/cache.xml"]


def test_the_list_of_formulas_goes_when_cells_move():
    old = added(with_formulas("A1"), "calcChain.xml", '<calcChain><c r="B1" i="1"/></calcChain>', "calcChain")
    assert "xl/calcChain.xml" in parts(written(old, SetCell("S", 5, 0, 1)))
    assert "calcChain" not in str(parts(written(old, DeleteLine("S", 1))))


@pytest.mark.parametrize(
    "respell",
    [
        lambda xml: re.sub(rb'(<(?:c|row)) r="\w+"', rb"\1", xml),
        lambda xml: re.sub(rb'(<(?:c|row)) r="(\w+)"([^>]*)>', rb"\1\3\n r='\2'>", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    ],
)
def test_other_programs_spellings(respell):
    old = workbook([[1, '2"'], [2, '2"'], [3, "=A3*2"]])
    old = rewritten(old, lambda xml: respell(xml) if b"<sheetData" in xml else xml)
    new = written(old, InsertLine("First", 1, {0: "x"}), SetCell("First", 3, 0, 4), SetCell("First", 5, 2, 1))
    assert values(new)["First"] == [
        [1, '2"', ""],
        ["x", "", ""],
        [2, '2"', ""],
        [4, 8, ""],
        [""] * 3,
        ["", "", 1],
    ]


@pytest.mark.parametrize(
    ("formula", "copy"),
    [
        ('A1&"A1 ""B2"""&$A1&A$1', 'B2&"A1 ""B2"""&$A2&B$1'),
        ("İ1+A1", "İ1+B2"),  # a name, though its letter's lower case is in ASCII
        ("LOG10(A1)+1E5+ZZZ1+A1.x+_A1", "LOG10(B2)+1E5+ZZZ1+A1.x+_A1"),
        ("'A1 ''x'''!A1+Q1!A:$C+[1]Q2!1:2+#REF!", "'A1 ''x'''!B2+Q1!B:$C+[1]Q2!2:3+#REF!"),
        ("Goods[[#This Row],[A1 ']]]+表!A1", "Goods[[#This Row],[A1 ']]]+表!B2"),
    ],
)
def test_only_references_change_in_a_copy(formula, copy):
    assert str(Formula.parse(formula).copied(1, 1)) == copy


def test_the_name_of_a_sheet_holds_no_reference_when_its_cell_is_gone():
    assert str(Formula.parse("'Q1 prices'!#REF!+A1").copied(1, 1)) == "'Q1 prices'!#REF!+B2"


@pytest.mark.parametrize("opening", ["[", "['", "'"])
def test_a_formula_is_not_searched_to_its_end_for_each_opening(opening):
    openings = opening * 500_000  # which would take longer than any test may
    assert str(Formula.parse(f"A1+{openings}").copied(1, 1)) == f"B2+{openings}"


def recomputed(contents, folder):
    """As LibreOffice saves each workbook, having computed all its formulas."""
    settings = folder / "profile/user/registrymodifications.xcu"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        '<oor:items xmlns:oor="http://openoffice.org/2001/registry">'
        '<item oor:path="/org.openoffice.Office.Calc/Formula/Load">'
        '<prop oor:name="OOXMLRecalcMode"><value>0</value></prop></item></oor:items>'
    )
    names = [f"{number}.xlsx" for number in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        (folder / name).write_bytes(content)
    return saved_by_libreoffice(folder, names, "xlsx")


def filled(content):
    rows = ((name, *row) for name, sheet in values(content).items() for row in enumerate(sheet))
    return {(name, line, at): cell for name, line, row in rows for at, cell in enumerate(row) if cell != ""}


@pytest.mark.slow
def test_libreoffice_computes_the_same_values(shop, tmp_path):
    chance, results = random.Random(0), []
    stale, resaved = recomputed([with_formulas("A1"), shop], tmp_path / "first")
    assert values(stale)["S"][0] == [1, 1]
    for old in [shop, resaved] * 15:
        changes = [SetCell("Items", chance.randint(2, 5), chance.randint(1, 2), chance.randint(5, 9))]
        for number in range(chance.randrange(3)):
            cells = {0: f"new {number}", 1: chance.randint(1, 99), 2: chance.random()}
            changes.append(InsertLine("Items", chance.randint(2, 5), cells, before=chance.random() < 0.3))
        others = [DeleteLine("Items", line) for line in (2, 3, 5, 6)]
        others += [
            InsertColumn("Items", 2, {1: "tax", 3: 1}),
            DeleteColumn("Items", 4),
            DeleteLine("My sums", 6),
        ]
        results.append(written(old, *changes, *chance.sample(others, chance.randrange(3))))
    for ours, theirs in zip(results, recomputed(results, tmp_path), strict=True):
        assert filled(ours) == pytest.approx(filled(theirs))
