"""A sheet whose unchanged stretches are passed over gives what it gives when it is read whole."""

import io
import os
import re
import zipfile
from collections import Counter
from random import Random
from xml.sax.saxutils import escape

import pytest
from choosing import Reader

from fsmr import formats
from fsmr.formats import Change, EditError, LoadError
from fsmr.formats.content import RawFile
from fsmr.formats.sheets import sheet, untyped, xlsx_stretches
from fsmr.formats.sheets.records import SheetRecords
from fsmr.formats.sheets.sheet import cell_name
from fsmr.formats.sheets.workbook import LargeWorksheet, Workbook
from workbooks import Shown, rewritten, saved, workbook

STEPS = int(os.environ.get("FSMR_SHEET_EDITS", 120))
HEADER = ["id", "hp", "name", "#note"]
CODES = ["yyyy-mm-dd", "0000", "General"]
TEMPLATE = zipfile.ZipFile(io.BytesIO(workbook([["id"]])))


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(sheet, "_FIRST_BLOCK_ROWS", 4)
    monkeypatch.setattr(sheet, "_BLOCK_ROWS", 6)
    monkeypatch.setattr(xlsx_stretches, "_LARGE_SHEET_BYTES", 0)


def resaved(rows, codes=CODES, merged=(), from_1904=False):
    """As spreadsheets save it: the shared strings are numbered in the order of their use."""
    strings = {}

    def cell(name, value):
        if isinstance(value, Shown):
            return f'<c r="{name}" s="{codes.index(value.code) + 1}"><v>{value.value}</v></c>'
        if isinstance(value, int):
            return f'<c r="{name}"><v>{value}</v></c>'
        if value.startswith("<"):
            return f'<c r="{name}"{value[1:]}</c>'
        return f'<c r="{name}" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'

    cells = (
        "".join(cell(cell_name(n, at), x) for at, x in enumerate(row) if x != "")
        for n, row in enumerate(rows, 1)
    )
    body = "".join(f'<row r="{line}">{each}</row>' for line, each in enumerate(cells, 1) if each)
    merges = "".join(f'<mergeCells><mergeCell ref="{each}"/></mergeCells>' for each in merged)
    formats = "".join(f'<numFmt numFmtId="{n}" formatCode="{code}"/>' for n, code in enumerate(codes, 164))
    styles = "".join(f'<xf numFmtId="{n}"/>' for n in (0, *range(164, 164 + len(codes))))
    link = '<Relationship Id="s" Type="a/sharedStrings" Target="sharedStrings.xml"/></Relationships>'
    parts = {name: TEMPLATE.read(name).decode() for name in TEMPLATE.namelist() if "theme" not in name}
    links, main = parts["xl/_rels/workbook.xml.rels"], parts["xl/workbook.xml"]
    items = "".join(f'<si><t xml:space="preserve">{escape(text)}</t></si>' for text in strings)
    parts |= {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{body}</sheetData>{merges}</worksheet>",
        "xl/sharedStrings.xml": f"<sst>{items}</sst>",
        "xl/styles.xml": f"<styleSheet><numFmts>{formats}</numFmts><cellXfs>{styles}</cellXfs></styleSheet>",
        "xl/_rels/workbook.xml.rels": links
        if "sharedStrings" in links
        else links.replace("</Relationships>", link),
        "xl/workbook.xml": main.replace("<workbookPr", f'<workbookPr date1904="{from_1904:d}"', 1),
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return content.getvalue()


def outcome(load, file):
    try:
        return load(file)
    except LoadError as error:
        return {(each.line, each.message) for each in error.diagnostics}


def read_whole(file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sheet, "_FIRST_BLOCK_ROWS", 10_000)
        patch.setattr(xlsx_stretches, "_LARGE_SHEET_BYTES", 1 << 30)
        return outcome(untyped.load, file)


def plain_rows(count):
    return [HEADER, *([f"k{n}", n, f"name {n}", "a note"] for n in range(count))]


def new_row(chance, loader, rows):
    names = ["a", 'a "b"', "two\nlines", "a\n\nb\nc", " ", "_x000D_ & <", "", "剣"]
    odd = [
        [],
        [],
        ["", "", "", "a note"],
        ["#x", 1, "c", ""],
        HEADER,
        ["id", "x", "y", ""],
        ["k", "bad", "", ""],
    ]
    odd += [["k", 1, "#N/A", ""], ["k", 1, "a", "", "stray"], ["k"], ["int", "int", "str", ""]]
    odd += [["Total", sum(row[1] for row in rows if row[1:] and type(row[1]) is int), "", ""]] * 3
    if loader == "xlsx":
        names += [Shown(45000, code, "") for code in CODES] + ['< t="s" s="0"><v>1</v>', 7]
        odd += [["k", "<><f>1+1</f>", "", ""], ["k", "<><f>SUM(B2:B3)</f><v>1</v>", "", ""]]
    if chance.random() < 0.15:
        return chance.choice(odd)
    return [
        f"k{chance.randrange(10**6)}",
        chance.randrange(99),
        chance.choice(names),
        chance.choice(["", "n"]),
    ]


@pytest.mark.parametrize("loader", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "more", [{}, {"comment": "#", "skip_rows": [20]}, {"columns": {"name": "str"}}], ids=str
)
def test_random_edits_give_what_reading_the_whole_sheet_does(loader, more):
    chance, reader, seen = Random(1), Reader(untyped.blocks), Counter()
    options = {"columns": {"hp": "int"}, "header": 1} | more
    good = plain_rows(40), {}
    for step in range(STEPS):
        rows, settings = list(good[0]), dict(good[1])
        for _ in range(chance.choice([1, 1, 3])):
            at = chance.choice([chance.randrange(1, len(rows) + 1)] * 5 + [len(rows)])
            gone = chance.choice([0, 0, 1, 1, 9] if len(rows) > 40 else [0, 1])
            rows[at : at + gone] = [new_row(chance, loader, rows) for _ in range(chance.choice([0, 1, 1, 4]))]
        line = chance.randrange(2, len(rows))
        settings |= chance.choice(
            [
                {"codes": chance.sample(CODES, 3)},
                {"from_1904": step % 2},
                {"merged": [f"C{line}:C{line + 1}"]},
            ]
            + [{"merged": []}] * 3
            + [{}] * 9
        )
        rows[0] = chance.choice([HEADER] * 20 + [HEADER[:3], ["id", "name", "hp", "#note"]])
        file = RawFile(
            loader, resaved(rows, **settings) if loader == "xlsx" else saved("csv", rows), options, 1
        )
        found, expected = outcome(reader.load, file), read_whole(file)
        if type(expected) is set:  # Which errors come before one that ends the reading depends on the blocks.
            assert type(found) is set, f"step {step}"
        else:
            assert found == expected, f"step {step}"
            good = rows, settings
            seen.update(records=len(found), passed_over=reader.passed_over)
        seen[type(expected)] += 1
    assert seen[set] > 3
    assert seen["passed_over"] > seen["records"] / 8


@pytest.mark.parametrize("loader", ["csv", "xlsx"])
@pytest.mark.parametrize("more", [0, 60])
def test_an_inserted_row_leaves_those_below_unread(loader, more):
    reader = Reader(untyped.blocks)
    rows = [[*row, *(f"arrow r={n}" for n in range(more))] for row in plain_rows(200)]
    rows[0] = [*HEADER, *(f"c{n}" for n in range(more))]
    for version in (rows, [*rows[:20], ["new", 1, "a new string", *rows[1][3:]], *rows[20:]]):
        file = RawFile(loader, resaved(version) if loader == "xlsx" else saved("csv", version), {}, 1)
        assert reader.load(file) == read_whole(file)
    assert reader.passed_over > 170


@pytest.mark.parametrize("count", range(20, 26))
def test_an_unchanged_row_becomes_a_total_or_a_header_by_its_neighbours(count):
    above, below = plain_rows(count), plain_rows(20)[1:]
    total, named = ["Total", sum(range(count)), "", ""], ["id", "x", "y", ""]
    for row, edited, message in (
        (total, [total], "like a total"),
        (named, [[], named, *below], "second header"),
    ):
        reader = Reader(untyped.blocks)
        reader.load(RawFile("csv", saved("csv", [*above, row, *below]), {}, 1))
        with pytest.raises(LoadError, match=message):
            reader.load(RawFile("csv", saved("csv", above + edited), {}, 1))


def test_a_text_that_ends_in_its_rows_number_is_not_taken_for_a_moved_one():
    reader = Reader(untyped.blocks)
    for count in (30, 31):
        rows = [*plain_rows(count), *([f"nail {n}", n, f'{count + n + 2}"'] for n in range(30))]
        file = RawFile("xlsx", resaved(rows), {}, 1)
        assert reader.load(file) == read_whole(file)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'<row r="30">', b"<row>"),
        (b'<row r="30">', b'<row spans="1:4" r="30">'),
        (b'<c r="B30">', b"<c>"),
        (b'<c r="B30">', b"<c r='B30'>"),
        (b'<c r="C30" t="s">', b"<c r=\"C30\" t='s'>"),
        (b'<c r="C30" t="s">', b'<c r="C30" tt="s">'),
        (b'<c r="D30"', b'<c r="XFD30"'),
        (b'<c r="D30"', b'<c r="XFD999999"'),
        (b'<row r="30">', b'<!-- <row r="30"> --><row r="30">'),
        (b"<si><t", b"<si><t/></si><si><t"),
        (b"<sst>", b"<sst><si/>"),
        (b'<xf numFmtId="166"', b'<xf numFmtId="none"'),
        (b"</sheetData>", b'<row r="1048576"/></sheetData>'),
        (b"</sheetData>", b'<row r="70"><c r="A70"><v>1</v></c ></row></sheetData>'),
        (b"</row>", b"</row>\n  "),
    ],
)
def test_unusual_markup_is_read_as_in_a_small_sheet(old, new):
    content = rewritten(usual := resaved(plain_rows(60)), lambda part: part.replace(old, new))
    reader, file = Reader(untyped.blocks), RawFile("xlsx", content, {"header": 1}, 1)
    reader.load(file._replace(content=usual))
    assert new in content
    assert [outcome(reader.load, file) for _ in range(2)] == [read_whole(file)] * 2


@pytest.mark.parametrize(
    ("pattern", "new"),
    [
        (rb'(<row r="20">.*?</row>)(.*)(<row r="50">.*?</row>)', rb"\3\2\1"),
        (rb'(<row r="3">.*?</row>)(.*<row r="50">.*?</row>)', rb"\2\1"),
        (rb'(<row r="60">.*?</row>)(.*</row>)', rb"\2\1"),
        (rb'(<row r="\d+">)(<c r="A.*?</c>)', rb"\1\2</row>\1"),
        (rb'<row r="(\d+)">', lambda found: b'<row r="%d">' % (int(found[1]) + 1)),
        (rb'r="B50"', b'r="B10"'),
        (rb'r="B10"', b'r="B50"'),
    ],
)
def test_rows_and_cells_that_are_out_of_order_are_read_as_in_a_small_sheet(pattern, new):
    content = rewritten(usual := resaved(plain_rows(60)), lambda part: re.sub(pattern, new, part))
    reader, file = Reader(untyped.blocks), RawFile("xlsx", content, {}, 1)
    expected = read_whole(file)
    reader.load(file._replace(content=usual))
    assert len(expected) == 60
    assert reader.load(file) == untyped.load(file) == expected
    records = SheetRecords(file, untyped.lay_out)
    assert [records.value(number) for number in range(len(records))] == expected
    if isinstance(merged := Workbook(file).sheet("First"), LargeWorksheet):
        merged.read_beside({})
    cells = [hp for block in merged.blocks() for hp in block.columns[1]]
    assert [None if hp == "" else hp for hp in cells[1:]] == [each["hp"] for each in expected]


def with_stray_cell(name):
    """It is written in row 50."""
    content = rewritten(resaved(plain_rows(60)), lambda part: part.replace(b'r="B50"', b'r="%b"' % name))
    return RawFile("xlsx", content, {"header": 1}, 1)


def test_a_page_has_its_cell_that_is_written_in_another_stretch(monkeypatch):
    monkeypatch.setattr("fsmr.formats.sheets.records._PAGE", 4)
    file = with_stray_cell(b"B10")
    assert SheetRecords(file, untyped.lay_out).value(8)["hp"] == read_whole(file)[8]["hp"] == 48


def test_an_edit_that_a_stray_cell_would_undo_is_refused(monkeypatch):
    monkeypatch.setattr("fsmr.formats.sheets.editing._FEW_RECORDS", 0)
    with pytest.raises(EditError):
        formats.document(*with_stray_cell(b"B10")).edit([Change("set", (8, "hp"), 7)])


@pytest.mark.parametrize("name", [b"B1", b"E1"])
def test_a_header_with_a_cell_in_another_stretch_is_refused(name):
    for read in (untyped.load, lambda file: SheetRecords(file, untyped.lay_out)):
        with pytest.raises(LoadError, match="out of order"):
            read(with_stray_cell(name))
