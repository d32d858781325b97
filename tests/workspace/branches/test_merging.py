"""What merges and what conflicts, with no git."""

import datetime
import io
import random
import zipfile

import openpyxl
import pytest
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Alignment, Border, Font, PatternFill
from openpyxl.styles import Side as Line
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.table import Table

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.formats import LoadError
from fsmr.formats.content import RawFile
from fsmr.sources.routes import Router
from fsmr.workspace.branches.cells import Side
from fsmr.workspace.branches.keys import readers_of
from fsmr.workspace.branches.merging import Merge
from fsmr.workspace.branches.reading import read_contents
from workbooks import rewritten, saved, saved_by_libreoffice, workbook

ITEMS = "id,price,name / axe,10,Axe / cap,20,Cap / bow,30,Bow"


@pytest.fixture
def merge(project):
    def merge(base, ours, theirs, winner=Side.OURS, *, jobs=None, key="id", **options):
        """Text is a CSV file, in the notation of `grid`."""
        use = "xlsx" if base[:2] == b"PK" else "csv"
        job = {"files": "t.*", "map": "records", "loader": {"use": use, **options}, "params": {"key": key}}
        project.config(jobs={name: job | more for name, more in (jobs or {"t": {}}).items()})
        config = read_config(str(project.root / "config.yaml"), Overrides())
        readers = readers_of(config, Router(config), str(project.root.resolve() / f"data/t.{use}"))
        files = (saved("csv", each) if isinstance(each, str) else each for each in (base, ours, theirs))
        return Merge(readers, *files).result(winner)

    return merge


def said(merged):
    return [f"{each.cell or each.line}: {each.message}" for each in merged.conflicts]


def text(merged):
    return " / ".join(merged.content.decode().splitlines())


def edited(content, *changes, **cells):
    """Each change takes the first sheet."""
    book = openpyxl.load_workbook(io.BytesIO(content))
    for change in changes:
        change(book.worksheets[0])
    for name, value in cells.items():
        book.worksheets[0][name] = value
    book.save(result := io.BytesIO())
    return result.getvalue()


def first_sheet(merged, **options):
    return openpyxl.load_workbook(io.BytesIO(merged.content), **options).worksheets[0]


def values(merged):
    return " / ".join(
        ",".join("" if c is None else str(c) for c in row) for row in first_sheet(merged).values
    )


def validate(sheet, cells="B2:B100"):
    sheet.add_data_validation(DataValidation("decimal", "0", operator="greaterThan", sqref=cells))


def add_chart(sheet):
    chart = BarChart()
    chart.add_data(Reference(sheet, 2, 2, 2, 4))
    sheet.add_chart(chart, "G2")


# Each is an edit that fsmr cannot write, and a way to see it.
EXTRAS = {
    "format": (
        lambda s: setattr(s["B3"], "number_format", "0.00"),
        lambda s: s["B3"].number_format == "0.00",
    ),
    "empty cell": (lambda s: setattr(s["H2"], "font", Font(i=True)), lambda s: s["H2"].font.i),
    "formula": (lambda s: s.cell(3, 2, "=B2*2"), lambda s: s["B3"].value == "=B2*2"),
    "comment": (lambda s: setattr(s["A2"], "comment", Comment("dear", "me")), lambda s: s["A2"].comment),
    "validation": (validate, lambda s: s.data_validations.count),
    "chart": (add_chart, lambda s: s._charts),
    "link": (lambda s: setattr(s["A4"], "hyperlink", "https://example.com"), lambda s: s["A4"].hyperlink),
    "hidden row": (
        lambda s: setattr(s.row_dimensions[3], "hidden", True),
        lambda s: s.row_dimensions[3].hidden,
    ),
    "protection": (lambda s: s.protection.enable(), lambda s: s.protection.sheet),
    "new tab": (lambda s: s.parent.create_sheet("New").append([1]), lambda s: "New" in s.parent),
    "name": (
        lambda s: s.parent.defined_names.add(DefinedName("n", attr_text="First!$B$2")),
        lambda s: s.parent.defined_names,
    ),
}


@pytest.mark.parametrize("name", EXTRAS)
def test_what_cannot_be_written_comes_from_one_side_or_is_a_conflict(merge, name):
    (change, is_there), base = EXTRAS[name], workbook(ITEMS)
    one, other = edited(base, change), edited(base, C2="Hatchet", A5="net", B5=5)
    for sides in (one, other), (other, one):
        merged = merge(base, *sides)
        assert not merged.conflicts
        assert is_there(sheet := first_sheet(merged))
        assert [sheet[each].value for each in ("C2", "A5", "B5")] == ["Hatchet", "net", 5]

    other = edited(other, lambda sheet: setattr(sheet["A1"], "font", Font(b=True)))
    for winner in Side:
        merged = merge(base, other, one, winner)
        assert "First!A1: ours has changed a format, which fsmr cannot carry over into theirs" in said(merged)
        assert any("theirs has changed" in each for each in said(merged))
        sheet = first_sheet(merged)
        assert (bool(is_there(sheet)), sheet["A1"].font.b) == (winner is Side.THEIRS, winner is Side.OURS)
        assert sheet["C2"].value == "Hatchet"


@pytest.mark.parametrize("name", ["comment", "validation", "formula", "format"])
def test_its_removal_is_an_edit_too(merge, name):
    (change, is_there), plain = EXTRAS[name], workbook(ITEMS)
    base = edited(plain, change)
    merged = merge(base, edited(base, C2="Hatchet"), plain)
    assert not merged.conflicts
    assert not is_there(first_sheet(merged))
    assert merge(base, edited(base, EXTRAS["protection"][0]), plain).conflicts


def furnish(sheet):
    for line in 2, 3, 4:
        sheet[f"D{line}"], sheet[f"E{line}"] = f"=B{line}*2", datetime.date(2020, 1, line)
        sheet[f"F{line}"], sheet[f"B{line}"].number_format = True, "0.00"
    sheet["D1"], sheet["E1"], sheet["F1"] = "twice", "since", "sold"
    for cell in sheet[1]:
        cell.font, cell.fill = Font(b=True), PatternFill("solid", fgColor="FFFF00")
        cell.border, cell.alignment = Border(bottom=Line("thin")), Alignment("center")
    for name in "comment", "validation", "link", "name":
        EXTRAS[name][0](sheet)
    red = PatternFill("solid", bgColor="FF0000")
    sheet.conditional_formatting.add("B2:B100", CellIsRule("greaterThan", ["25"], fill=red))
    sheet.add_table(Table(displayName="Items", ref="A1:F4"))
    sheet.parent.create_sheet("Sums").append(["all", "=SUM(First!B:B)"])


@pytest.mark.slow
def test_saving_again_in_another_program_is_no_edit(merge, tmp_path):
    base = edited(workbook(ITEMS), furnish)
    (tmp_path / "t.xlsx").write_bytes(edited(base, B2=11, F3=False, E4=datetime.date(2021, 2, 3)))
    [theirs] = saved_by_libreoffice(tmp_path, ["t.xlsx"], "xlsx")
    # Ours has a format, so the merge must find nothing but cells in theirs.
    ours = edited(base, lambda sheet: setattr(sheet["C3"], "font", Font(i=True)), B3=21)
    merged = merge(base, ours, theirs)
    assert said(merged) == []
    sheet = first_sheet(merged, data_only=True)
    assert [sheet[each].value for each in ("B2", "D2", "B3", "F3")] == [11, 22, 21, False]
    assert (sheet["E4"].value.year, sheet["C3"].font.i) == (2021, True)


def test_both_sides_add_a_row_with_formulas_to_a_table(merge):
    def append(key, price):
        def change(sheet):
            sheet.append([key, price, "New", "=B5*2", datetime.date(2022, 1, 1), False])
            sheet["B5"].number_format = "0.00"
            sheet.tables["Items"].ref = sheet.tables["Items"].autoFilter.ref = "A1:F5"

        return edited(base, change)

    base = edited(workbook(ITEMS), furnish)
    merged = merge(base, append("net", 4), append("rod", 7))
    assert said(merged) == []
    sheet = first_sheet(merged)
    assert [[c.value for c in row[:4]] for row in sheet["A5:F6"]] == [
        ["net", 4, "New", "=B5*2"],
        ["rod", 7, "New", "=B6*2"],
    ]
    assert (sheet.tables["Items"].ref, first_sheet(merged, data_only=True)["D6"].value) == ("A1:F6", 14)


def test_formulas_that_only_follow_a_new_row_are_no_edit(merge):
    base = workbook([["id", "n", "twice"], ["a", 1, "=B2*2"], ["c", 3, "=B3*2"]])
    theirs = workbook([["id", "n", "twice"], ["a", 1, "=B2*2"], ["b", 2, "=B3*2"], ["c", 3, "=B4*2"]])
    merged = merge(base, edited(base, C3="=B3*3"), theirs)
    assert (said(merged), values(merged)) == ([], "id,n,twice / a,1,=B2*2 / b,2,=B3*2 / c,3,=B4*3")
    merged = merge(base, edited(base, C3="=B3*3"), edited(theirs, C4="=B3*2"))
    assert 'First!C4: theirs has changed a formula to "=B3*2"' in " ".join(said(merged))


def test_a_new_column_of_formulas_reaches_the_other_sides_new_row(merge):
    base = workbook("id,n / a,1")
    sides = edited(base, C1="twice", C2="=B2*2"), edited(base, A3="b", B3=2)
    for merged in merge(base, *sides), merge(base, *sides[::-1]):
        assert (said(merged), values(merged)) == ([], "id,n,twice / a,1,=B2*2 / b,2,=B3*2")


def test_a_total_takes_in_the_new_rows_of_both_sides(merge):
    def book(*rows):
        return workbook([["id", "n"], ["a", 1], ["b", 2], *rows, ["Total", f"=SUM(B2:B{len(rows) + 3})"]])

    merged = merge(book(), book(["c", 3]), book(["d", 4]), skip_rows=[{"id": "Total"}])
    assert (said(merged), values(merged)) == ([], "id,n / a,1 / b,2 / c,3 / d,4 / Total,=SUM(B2:B5)")


def test_a_formula_and_a_value_in_one_cell(merge):
    base = workbook(ITEMS)
    sides = edited(base, B3="=B2+1"), edited(base, B3=7, C2="Hatchet")
    for winner, cell in (Side.OURS, "=B2+1"), (Side.THEIRS, 7):
        merged = merge(base, *sides, winner)
        assert said(merged) == ['First!B3: "price" of "cap" was 20; ours is a formula, theirs is 7']
        assert [first_sheet(merged)[each].value for each in ("B3", "C2")] == [cell, "Hatchet"]


def test_truth_values_as_libreoffice_saves_them(merge):
    base = workbook([["id", "on"], ["x", True], ["y", True]])
    ours = rewritten(base, lambda xml: xml.replace(b't="b"><v>', b't="b"><f>TRUE()</f><v>'))
    merged = merge(base, ours, edited(base, B3=False))
    assert (said(merged), values(merged)) == ([], "id,on / x,=TRUE() / y,False")


def test_a_text_in_several_fonts(merge):
    def book(font, price):
        text = CellRichText("A", TextBlock(font, "xe"))
        return workbook([["id", "name", "n"], ["axe", text, price]], lambda s: price == 2 and validate(s))

    plain, bold = InlineFont("Calibri", sz=11), InlineFont("Calibri", sz=11, b=True)
    base = workbook("id,name,n / axe,Axe,1")
    assert not merge(base, book(plain, 2), book(plain, 1)).conflicts
    assert "theirs has changed a format" in " ".join(said(merge(base, book(plain, 2), book(bold, 1))))


def test_true_is_not_one(merge):
    base = workbook([["id", "a", "b"], ["x", 1, 0.1]])
    merged = merge(base, edited(base, C2=0.25), edited(base, B2=True))
    assert values(merged) == "id,a,b / x,True,0.25"


def test_tabs(merge):
    def tabs(**notes):
        return workbook(ITEMS, **notes)

    base, written = tabs(Notes="a,b / c,d"), tabs(Notes="a,b / c,e / f,g")
    merged = merge(base, written, tabs(Remarks="z,b / c,d"))
    book = openpyxl.load_workbook(io.BytesIO(merged.content))
    assert (said(merged), list(book["Remarks"].values)) == ([], [("z", "b"), ("c", "e"), ("f", "g")])
    assert merge(base, written, tabs()).conflicts
    assert merge(base, tabs(), written).conflicts
    assert first_sheet(merge(base, edited(base, B2=1), tabs())).parent.sheetnames == ["First"]
    assert merge(tabs(), base, written).conflicts


def test_each_tab_has_the_key_of_its_job(merge):
    def book(price, levels):
        return workbook(f"id,price / axe,{price} / cap,2", Levels=f"id,level,hp,mp / {levels}")

    jobs = {
        "items": {},
        "levels": {"loader": {"use": "xlsx", "sheet": "Lev*"}, "params": {"key": ["id", "level"]}},
    }
    base = book(1, "axe,1,5,5 / axe,2,5,5")
    merged = merge(base, book(9, "axe,2,6,5 / axe,1,5,5"), book(1, "axe,1,5,5 / axe,2,5,7"), jobs=jobs)
    assert list(first_sheet(merged).parent["Levels"].values)[1:] == [("axe", 2, 6, 7), ("axe", 1, 5, 5)]


def test_rows_that_are_known_by_their_place(merge):
    base = workbook(ITEMS)
    assert not merge(base, edited(base, B2=1), edited(base, validate), key="@row").conflicts
    merged = merge(base, edited(base, B2=1), edited(base, B3=2), Side.THEIRS, key="@row")
    assert "whose key is not in its cells" in said(merged)[0]
    assert values(merged) == ITEMS.replace("20", "2")


HEROES = "id,name,levels.exp,levels.gift / mage,Mage,0, / ,,10,cap / monk,Monk,0,"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result", "options"),
    [
        # A column is renamed, also the key's.
        ("id,a / x,1 / y,2", "id,b / x,1 / y,2", "id,a / x,1 / y,3 / z,4", "id,b / x,1 / y,3 / z,4", {}),
        ("no,a / x,1 / y,2", "id,a / y,2 / x,1", "no,a / x,5 / y,2", "id,a / y,2 / x,5", {}),
        # The config has the type of a column that only ours has.
        ("id,a / x,1", "id,a,b / x,1,2", "id,a / x,3", "id,a,b / x,3,2", {"columns": {"b": "int"}}),
        # The same edit twice, and new rows at the end of a sorted sheet.
        ("id,a / x,1", "id,a / x,2 / y,1", "id,a / x,2 / y,1", "id,a / x,2 / y,1", {}),
        ("id,a / y,1 / x,2", "id,a / x,2 / y,1", "id,a / y,1 / x,2 / z,3", "id,a / x,2 / y,1 / z,3", {}),
        # Rows that share a key.
        ("id,a,b / x,1,1 / x,2,2", "id,a,b / x,2,2", "id,a,b / x,1,1 / x,2,3", "id,a,b / x,2,3", {}),
        # Notes beside the table and within it.
        (
            "id,a, / x,1, / y,2,",
            "id,a, / x,1,why / y,2,",
            "id,a, / x,1, / y,2,how",
            "id,a, / x,1,why / y,2,how",
            {"ignore_columns": [""]},
        ),
        (
            "id,a / x,1 / y,2",
            "id,a / #p, / x,1 / y,2",
            "id,a / x,1 / #q, / y,3",
            "id,a / #p, / x,1 / #q, / y,3",
            {"comment": "#"},
        ),
        # Records that run down the rows.
        (
            HEROES,
            HEROES + " / ,,5,",
            HEROES + " / bard,Bard,0, / ,,1,",
            HEROES + " / ,,5, / bard,Bard,0, / ,,1,",
            {"multi_row": "levels"},
        ),
        (
            HEROES,
            HEROES + " / bard,Bard,0,",
            HEROES + " / ,,5,",
            HEROES + " / ,,5, / bard,Bard,0,",
            {"multi_row": "levels"},
        ),
        (
            HEROES,
            HEROES.replace("10,", "11,"),
            HEROES.replace("cap", "axe"),
            HEROES.replace("10,cap", "11,axe"),
            {"multi_row": "levels"},
        ),
    ],
)
def test_clean_merges(merge, base, ours, theirs, result, options):
    merged = merge(base, ours, theirs, **options)
    assert (said(merged), text(merged)) == ([], result)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "message", "options"),
    [
        ("id,a / x,1", "id,a / x,2", "id,a / x,", '2: "a" of "x" was "1"; ours is "2", theirs is blank', {}),
        ("id,a / x,1", "id,a / x,1 / y,2", "id,a / x,1 / y,", '"a" of "y" is added on both sides', {}),
        (
            "id,a / x,1 / y,1",
            "id,a / y,1",
            "id,a / x,2 / y,1",
            'theirs is "2", and ours has deleted the row',
            {},
        ),
        (
            "id,a,b / x,1,2",
            "id,a,b / x,1,3",
            "id,a / x,1",
            'ours is "3", and theirs has deleted the column',
            {},
        ),
        ("id,a / x,1", "id,a / y,1", "id,a / z,1", 'was "x"; ours is "y", theirs is "z"', {}),
        ("id,a / x,1", "id,b / x,1", "id,c / x,1", 'was "a"; ours is "b", theirs is "c"', {}),
        ("Old / id,a / x,1", "One / id,a / x,1", "Two / id,a / x,1", '1: this cell was "Old"', {}),
        (
            HEROES,
            HEROES.replace(" / mage,Mage,0, / ,,10,cap", ""),
            HEROES.replace("cap", "cap / ,,20,"),
            "deleted the record",
            {"multi_row": "levels"},
        ),
        (
            HEROES,
            HEROES.replace("Mage,0,", "Mage,-5, / ,,0,"),
            HEROES.replace("Mage,0,", "Mage,0,axe"),
            'both sides have changed the rows of "mage"',
            {"multi_row": "levels"},
        ),
    ],
)
def test_conflicts(merge, base, ours, theirs, message, options):
    for winner, result in zip(Side, (ours, theirs), strict=True):
        merged = merge(base, ours, theirs, winner, **options)
        assert (len(merged.conflicts), text(merged)) == (1, result)
    assert message in said(merge(base, ours, theirs, **options))[0]


def test_text_keeps_its_bytes_and_a_new_delimiter(merge):
    base = b'\xef\xbb\xbfid,a\r\n"x","1"\r\ny,2'
    merged = merge(base, base.replace(b"y,2", b"y,3"), base.replace(b",", b";").replace(b"1", b"5"))
    assert merged.content == b'\xef\xbb\xbfid;a\r\n"x";"5"\r\ny;3'


def test_two_orders_are_told(merge):
    merged = merge("id,a / x,1 / y,2 / z,3", "id,a / z,3 / y,2 / x,1", "id,a / y,2 / x,4 / z,3")
    assert text(merged) == "id,a / z,3 / y,2 / x,4"
    assert merged.notices == ["both sides have sorted the rows, and the order is ours"]


def test_a_damaged_side_is_named(merge):
    with pytest.raises(LoadError, match="in their side, the workbook cannot be read"):
        merge(base := workbook(ITEMS), base, base[:200])


def test_an_edit_of_a_power_query_is_kept(merge):
    def with_query(rows, query):
        link = b'<Relationship Id="q" Type="x/customXml" Target="../customXml/item1.xml"/></Relationships>'
        old, content = zipfile.ZipFile(io.BytesIO(saved("xlsx", rows))), io.BytesIO()
        with zipfile.ZipFile(content, "w") as new:
            for name in old.namelist():
                is_links = name.endswith("workbook.xml.rels")
                new.writestr(name, old.read(name).replace(b"</Relationships>", link, is_links))
            new.writestr("customXml/item1.xml", f"<DataMashup>{query}</DataMashup>".encode("utf-16"))
        return content.getvalue()

    base, raised = with_query(ITEMS, "old"), ITEMS.replace("10", "11")
    merged = merge(base, with_query(raised, "old"), with_query(ITEMS, "new"))
    assert (said(merged), values(merged)) == ([], raised)
    assert "new" in zipfile.ZipFile(io.BytesIO(merged.content)).read("customXml/item1.xml").decode("utf-16")
    assert said(merge(base, with_query(raised, "ours"), with_query(ITEMS, "theirs")))


def with_break(line):
    return lambda sheet: sheet.row_breaks.append(Break(id=line))


def with_rules(order):
    def change(sheet):
        for priority, cells, limit in zip(order, ("B2:B4", "B3:B4"), ("5", "15"), strict=True):
            rule = CellIsRule(operator="greaterThan", formula=[limit], font=Font(bold=True))
            rule.priority = priority
            sheet.conditional_formatting.add(cells, rule)

    return change


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (with_break(2), with_break(3), lambda sheet: sheet.row_breaks.brk[0].id == 3),
        (
            with_rules([1, 2]),
            with_rules([2, 1]),
            lambda sheet: [each.rules[0].priority for each in sheet.conditional_formatting] == [2, 1],
        ),
    ],
)
def test_a_moved_page_break_and_a_new_order_of_formats_are_kept(merge, old, new, found):
    plain = workbook(ITEMS)
    merged = merge(edited(plain, old), edited(plain, old, B2=11), edited(plain, new))
    sheet = openpyxl.load_workbook(io.BytesIO(merged.content)).active
    assert (said(merged), sheet["B2"].value, found(sheet)) == ([], 11, True)


@pytest.mark.parametrize("seed", range(6))
def test_versions_of_a_large_sheet_share_only_the_rows_that_are_the_same(seed, monkeypatch):
    chance, known, is_plain = random.Random(seed), {}, seed > 1
    cells = [1, 2.5, "a", "b", True, None, datetime.date(2024, 1, 5), 45296]
    rows = [[f"k{n}", *chance.choices(cells, k=2)] for n in range(300)]
    for _ in range(3):
        rows[chance.randrange(300)][1] = chance.choice(cells)
        rows[chance.randrange(300)][0] = f"renamed{chance.random()}"
        rows.insert(chance.randrange(1, 300), chance.choice([[None] * 3, [f"new{chance.random()}", 1, "c"]]))
        # Each version numbers its shared strings anew, and its styles mean other things.
        formats = {"default_date_format": chance.choice(["yyyy-mm-dd", "0.0"]) if seed == 5 else "yyyy-mm-dd"}
        with xlsxwriter.Workbook(written := io.BytesIO(), formats) as book:
            sheet = book.add_worksheet()
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
        content = rewritten(
            written.getvalue(), lambda xml: xml if is_plain else xml.replace(b"<si>", b"<si >")
        )
        [whole] = read_contents(file := RawFile("xlsx", content, {}, 1)).tabs.values()
        with monkeypatch.context() as patch:
            patch.setattr("fsmr.formats.sheets.xlsx_stretches._LARGE_SHEET_BYTES", 0)
            [shared] = read_contents(file, known).tabs.values()
        assert repr(shared.rows) == repr(whole.rows)
    assert 200 < len(known) < (650 if seed == 5 else 320) if is_plain else not known
