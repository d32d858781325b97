"""A cell means what its author saw: separators, gaps, spaces, and a workbook's formats."""

import csv
import json
from datetime import date, datetime, time, timedelta
from functools import cache

import pytest
from declared import system_of

from fsmr import formats
from fsmr.formats import LoadError
from fsmr.formats.content import RawFile
from fsmr.types import loading, sheets
from fsmr.types.model import Named
from fsmr.worker.large_files import LARGE_BYTES
from harness import places
from workbooks import Shown, rewritten, saved, saved_by_libreoffice

TYPES = """
Drop: {fields: {item: int32, count: {type: int32, default: 1}}, separator: ","}
Pair: {fields: {a: int32, b: {type: int32, default: 0}}, separator: _}
Odds: {fields: {item: int32, chance: {type: float, default: 1}}}
Code: {enum: ["1", "007"]}
"""
WORKBOOKS = ["xlsx", "xls", "ods"]
WIDE_COMMA, WIDE_COLON = "\uff0c", "\uff1a"
DROPS = [{"item": 1001, "count": 5}, {"item": 1002, "count": 3}]
AS_TEXT = "Format the cell as text"


@cache
def system(declaration):
    declared = declaration if declaration.startswith("{") else json.dumps(declaration)
    return system_of(f"{TYPES}Row: {{fields: {{id: str, v: {declared}}}}}")


def outcome(declaration, loader, content, **options):
    """The first record's `v`, or the errors as one text that starts with "error"."""
    try:
        data, errors = loading.load(
            system(declaration), Named("Row"), RawFile(loader, content, options, 1), loading.Records()
        )
    except LoadError as error:
        errors = error.diagnostics
    said = " ".join(f"error {each.line}:{each.column}: {each.message} {each.hint}" for each in errors)
    return said or data[0].get("v")


def cell(declaration, written, loader="csv", **options):
    return outcome(declaration, loader, saved(loader, [["id", "v"], ["a", written]]), **options)


def columns(declaration, sheet, **options):
    return outcome(declaration, "csv", saved("csv", sheet), **options)


def in_type_row(kind, written, loader="csv", **options):
    content = saved(loader, [["id", "v"], ["str", kind], ["a", written]])
    try:
        return formats.load(loader, content, {"type_row": 2, **options})[0]["v"]
    except LoadError as error:
        return f"error: {error.first.message} {error.first.hint}"


def is_error(found, *words):
    return isinstance(found, str) and found.startswith("error") and all(each in found for each in words)


@pytest.mark.parametrize(
    ("declaration", "text", "options", "expected"),
    [
        ("list<int32>", "101,102,103", {}, [101, 102, 103]),
        ("list<int32>", "1,5", {"decimal": ","}, [1, 5]),
        ("list<int32>", "1 000; 2 000", {}, [1000, 2000]),
        ("{type: list<int32>, separator: ' '}", "100  200 300", {}, [100, 200, 300]),
        ("{type: list<int32>, separator: ';'}", "1 000", {}, [1000]),
        ("list<float>", "1,5", {"decimal": ","}, [1.5]),
        ("list<float>", "1,5; -2,25; 3", {"decimal": ","}, [1.5, -2.25, 3.0]),
        ("list<float>", "1,5", {"decimal": "."}, [1.0, 5.0]),
        ("{type: list<float>, separator: ','}", "1,5", {}, [1.0, 5.0]),
        ("list<float>", "1, 5", {}, [1.0, 5.0]),
        ("list<float>", "1,2,3", {}, [1.0, 2.0, 3.0]),
        ("list<float>", "0.125,1", {}, [0.125, 1.0]),
        ("list<float>", "1,0.5", {}, [1.0, 0.5]),
        ("map<str, float>", "a:1,5;b:2", {"decimal": ","}, {"a": 1.5, "b": 2.0}),
        ("map<int, float>", "1:2,3:4", {}, {1: 2.0, 3: 4.0}),
        ("list<Odds>", "7:0,5", {"decimal": ","}, [{"item": 7, "chance": 0.5}]),
        ("list<Odds>", "7,8", {}, [{"item": 7}, {"item": 8}]),
        ("list<str>", "long sword", {}, ["long sword"]),
        (f"{{type: list<str>, separator: {WIDE_COMMA}}}", f"火{WIDE_COMMA}冰", {}, ["火", "冰"]),
        ("list<str>", f"火{WIDE_COMMA}冰;雷", {"list_separator": ";"}, [f"火{WIDE_COMMA}冰", "雷"]),
        ("list<Drop>", "1001,5;1002,3", {}, DROPS),
        ("list<Drop>", "1001,5", {}, DROPS[:1]),
        ("list<Drop>", "1001,5|1002,3", {"list_separator": ","}, DROPS),
        ("list<Pair>", "1001_5;1002_3", {}, [{"a": 1001, "b": 5}, {"a": 1002, "b": 3}]),
        ("map<str, Drop>", "x:1001,5;y:1002,3", {}, dict(zip("xy", DROPS, strict=True))),
        ("{type: Drop, separator: '*'}", "1001*5", {}, DROPS[0]),
        ("list<int32?>", "10;;30;;", {}, [10, None, 30]),
        ("list<int32?>", ";10", {}, [None, 10]),
        ("list<int32>", "10;30; ;", {}, [10, 30]),
        ("list<int32>", "001,002,010", {}, [1, 2, 10]),
        ("list<str>", "100,001", {}, ["100", "001"]),
        ("list<int32>", "\n10\n30\n", {}, [10, 30]),
        ("list<int32?>", "10;;30", {"close_gaps": True}, [10, 30]),
        ("Element", "fire||ice", {}, ["fire", "ice"]),
        ("map<str, int>", "a:1;;b:2", {}, {"a": 1, "b": 2}),
    ],
)
def test_text_that_is_cut_up(declaration, text, options, expected):
    assert repr(cell(declaration, text, **options)) == repr(expected)


@pytest.mark.parametrize("loader", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("declaration", "text", "option"),
    [
        ("list<float>", "1,5", "separator"),
        ("list<float32>", "1,5, 2,5", "separator"),
        ("list<Odds>", "7:0,5", "separator"),
        ("map<str, float>", "a:1,5", "separator"),
        ("list<int32>", "100 200 300", "separator"),
        ("list<int32>", "100.200.300", "separator"),
        ("list<int32>", "1,000", "separator"),
        ("list<int32>", "2,500,000", "separator"),
        ("list<Cost>", "gold:1,050", "separator"),
        ("list<float>", "100 200\n300 400", "separator"),
        ("{type: list<list<int>>, separator: ';'}", "100 200;300 400", "separator"),
        ("Odds", "100 200", "separator"),
        ("list<str>", f"火{WIDE_COMMA}冰", "separator"),
        ("list<str>", "火、冰;雷", "separator"),
        ("map<str, str>", f"a:火{WIDE_COMMA}b:冰", "separator"),
        ("Cost", f"铁{WIDE_COLON}2", "separator"),
        ("list<int32>", "10;;30", "close_gaps: true"),
        ("list<str>", ",b", "close_gaps: true"),
    ],
)
def test_text_that_can_be_cut_up_in_two_ways(loader, declaration, text, option):
    assert is_error(cell(declaration, text, loader), "2:", f"`{option}`")


def test_a_comma_is_not_both_a_mark_and_a_separator():
    assert is_error(cell("list<float>", "1,5, 2,5", decimal=","), "`separator`")


def test_the_lists_of_a_type_row_and_of_columns():
    assert in_type_row("float[]", "1,5;2", decimal=",") == [1.5, 2.0]
    assert in_type_row("list<int?>", "10;;30") == [10, None, 30]
    assert in_type_row("list", "a;;b", close_gaps=True) == ["a", "b"]
    for kind, text in ("float[]", "1,5"), ("int[]", "100 200"), ("list", f"火{WIDE_COMMA}冰"):
        assert is_error(in_type_row(kind, text), "`list_separator")
    assert is_error(in_type_row("int[]", "10;;30"), "`close_gaps: true`")
    assert is_error(in_type_row("list", "a;;b"), "`close_gaps: true`")


def test_the_same_text_in_a_document():
    def read(declaration, text):
        return outcome(declaration, "json", json.dumps([{"v": text}]).encode())

    assert read("list<float>", "1,5") == [1.0, 5.0]
    assert read("list<int?>", "10;;30") == [10, None, 30]
    assert read("list<Drop>", "1001,5;1002,3") == DROPS
    assert is_error(read("list<int>", "100 200 300"), "`separator`")
    assert is_error(gap := read("list<int>", "10;;30"), "remove the separator")
    assert "close_gaps" not in gap


def test_gaps_in_numbered_columns():
    sheet = "id,v.1,v.2,v.3,v.4 / a,10,,30,"
    assert columns("list<int32?>", sheet) == [10, None, 30]
    assert columns("list<int32>", sheet, close_gaps=True) == [10, 30]
    assert is_error(columns("list<int32>", sheet), "error 2:6: v has a blank item", "`close_gaps: true`")
    assert is_error(columns("list<Odds>", "id,v.1.item,v.2.item / a,,7"), "`close_gaps: true`")
    assert columns("list<int32>", "id,v,v,v / a,10,,30") == [10, 30]
    file = RawFile("xlsx", saved("xlsx", sheet), {}, 1)
    assert sheets.document(system("list<int32?>"), Named("Row"), file).span((0, "v", 2)).cell == "First!D2"


@pytest.mark.parametrize("sheet", ["id,v.1,v.2,v.3 / a,,X,", "id,v.2 / a,X"])
def test_a_mod_cannot_give_one_item_alone(sheet):
    assert is_error(columns("list<str>", sheet), "`close_gaps: true`")
    assert columns("list<str>", sheet, close_gaps=True) == ["X"]


def test_a_struct_keeps_its_separator_where_cells_set_the_items_apart():
    declaration = "{type: list<Drop>, separator: ';'}"
    assert columns(declaration, 'id,v,v / a,"1001,5","1002,3"') == DROPS
    assert columns(declaration, 'id,v / a,"1001,5" / ,"1002,3"', multi_row="v") == DROPS


@pytest.mark.parametrize(
    ("declaration", "text", "options", "expected"),
    [
        ("str", 'id,v\na," "\nb, ', {}, " "),
        ("str", 'id,v\na, \nb," "', {}, None),
        ("str?", 'id,v\n"a\nb","\t"', {}, "\t"),
        ("str", 'id, v\na, " "', {}, " "),
        ("str", 'id,a\nv," "', {"transpose": True}, " "),
        ("str", "id,v\na,\xa0", {}, "\xa0"),
        ("str", 'id,v\n" "," "\na,x', {}, "x"),
        ("str", 'id,v\na," "', {"trim": True}, None),
        ("int?", 'id,v\na," "', {}, None),
        ("ref<items>?", "id,v\na,\xa0", {}, None),
        ("list<str>", 'id,v\na," "', {}, None),
        ("list<str>", 'id,v.1,v.2\na," ",b', {}, [" ", "b"]),
    ],
)
def test_spaces_that_are_meant(declaration, text, options, expected):
    assert outcome(declaration, "csv", text.encode(), **options) == expected


@pytest.mark.parametrize("loader", WORKBOOKS)
def test_spaces_in_a_workbook(loader):
    assert cell("str", "\xa0", loader) == in_type_row("str", "\xa0", loader) == "\xa0"
    assert cell("str", " ", loader) is None


GROUPED = Shown(101102103, "#,##0", "101,102,103")
PADDED = Shown(1, "0000", "0001")
PERCENT = Shown(0.07, "0%", "7%")
MONEY = Shown(1200.5, '"$"#,##0.00', "$1,200.50")
DAY = Shown(date(2025, 1, 2), "m-d", "1-2")
CLOCK = Shown(time(12, 8), "h:mm", "12:08")
LONG_TIME = Shown(timedelta(hours=1001, minutes=5), "[h]:mm:ss", "1001:05:00")


@pytest.mark.parametrize("loader", WORKBOOKS)
@pytest.mark.parametrize(
    ("declaration", "written"),
    [
        *((each, GROUPED) for each in ("list<int32>", "list<Drop>", "Drop", "str")),
        *((each, PADDED) for each in ("str", "list<str>", "Code", "ref<items>", "Cost")),
        *((each, DAY) for each in ("str", "list<int32>", "int32", "float", "Pair")),
        *((each, CLOCK) for each in ("str", "Odds", "list<Odds>", "map<int, int>", "ref<prices>")),
        *((each, LONG_TIME) for each in ("str", "Odds", "list<Odds>", "map<int, int>", "Effect")),
        ("str", PERCENT),
        ("str", MONEY),
        ("str", Shown(1.1, "0.00", "1.10")),
        ("str", Shown(1000, "0.00E+00", "1.00E+03")),
        ("Drop", Shown(1001.5, "General", "1001,5")),
    ],
    ids=lambda each: getattr(each, "text", each),
)
def test_what_a_spreadsheet_made_of_typed_text(loader, declaration, written):
    assert is_error(cell(declaration, written, loader), "error 2:2: v", AS_TEXT)


@pytest.mark.parametrize("loader", WORKBOOKS)
@pytest.mark.parametrize(
    ("declaration", "written", "expected"),
    [
        ("int32", GROUPED, 101102103),
        ("{type: list<int32>, separator: ';'}", GROUPED, [101102103]),
        ("list<int32>", PADDED, [1]),
        ("list<float>", PERCENT, [0.07]),
        ("list<float>", MONEY, [1200.5]),
        ("list<float>", Shown(1.5, "0.000", "1,500"), [1.5]),
        ("list<any>", PERCENT, [0.07]),
        ("list<date>", DAY, ["2025-01-02"]),
        ("Odds", PADDED, {"item": 1}),
        ("{type: ref<items>, none: 0}", Shown(0, "0.00", "0.00"), None),
        ("date", DAY, "2025-01-02"),
        ("any", PADDED, 1),
        ("str", Shown(1001, "0000", "1001"), "1001"),
        ("str", Shown(-500, "#,##0_);[Red]\\-#,##0", "-500"), "-500"),
        ("str", Shown(1.25, "0.00", "1,25"), "1.25"),
        ("str", Shown(7, "@", "7"), "7"),
        ("str", Shown(date(2025, 1, 2), "yyyy\\-mm\\-dd;@", "2025-01-02"), "2025-01-02"),
        (
            "str",
            Shown(datetime(2025, 1, 2, 3, 4), "yyyy-mm-dd hh:mm", "2025-01-02 03:04"),
            "2025-01-02T03:04:00",
        ),
        ("str", Shown(time(12, 8), "hh:mm:ss", "12:08:00"), "12:08:00"),
        ("str", Shown(timedelta(seconds=90), "[h]:mm:ss", "0:01:30"), "PT90S"),
        ("str", Shown(timedelta(hours=36), "[h]:mm:ss", "36:00:00"), "PT129600S"),
        ("any", Shown(timedelta(minutes=-90), "[h]:mm", "-1:30"), "-PT5400S"),
        ("any", LONG_TIME, "PT3603900S"),
    ],
    ids=lambda each: getattr(each, "text", None),
)
def test_formats_that_change_no_meaning(loader, declaration, written, expected):
    assert repr(cell(declaration, written, loader)) == repr(expected)


@pytest.mark.parametrize("loader", WORKBOOKS)
def test_the_error_has_the_value_and_what_is_shown(loader):
    assert 'v is 1, which is a number that the workbook shows as "0001"' in cell("str", PADDED, loader)
    assert 'shows as "$1,200.50"' in cell("str", MONEY, loader)


def test_styles_as_other_programs_write_them():
    content = saved("xlsx", [["id", "v"], ["a", PADDED]])
    reordered = rewritten(content, lambda xml: xml.replace(b'r="B2" s="1"', b"s='1' r='B2'"))
    first = rewritten(
        saved("xlsx", "id,v / a,1"), lambda xml: xml.replace(b'<xf numFmtId="0"', b'<xf numFmtId="2"')
    )
    assert is_error(outcome("str", "xlsx", reordered), '"0001"')
    assert is_error(outcome("str", "xlsx", first), '"1.00"')


def test_formats_in_other_layouts():
    turned = saved("xlsx", [["id", "a", "b"], ["v", 2, PADDED]])
    assert is_error(outcome("str", "xlsx", turned, transpose=True), "error 2:3:", AS_TEXT)
    for kind, written in ("str", PADDED), ("int[]", GROUPED), ("list", GROUPED), ("map<int,int>", CLOCK):
        assert is_error(in_type_row(kind, written, "xlsx"), AS_TEXT)
    assert [in_type_row(kind, PERCENT, "xlsx") for kind in ("float[]", "any[]", "")] == [[0.07], [0.07], 0.07]


@pytest.mark.parametrize("loader", ["xlsx", "ods"])
def test_a_negative_time_of_day(loader):
    assert is_error(cell("any", Shown(timedelta(hours=-6), "h:mm", "18:00"), loader), "is negative")


def build_with(project, **job):
    project.options["executor"] = "thread"
    job = {"files": "rows.*", "map": "records", "params": {"key": "id"}, **job}
    project.config(types="types.yaml", jobs={"rows": job})


def test_a_no_break_space_is_a_translation(project):
    project.write({"types.yaml": "{}", "data/rows.csv": 'id,en,fr,de\nthousands,",",\xa0," "\n'})
    build_with(project, map="translations", languages=["en", "fr", "de"])
    assert dict(project.rebuilt()["rows"]) == {
        ("en", "thousands"): ",",
        ("fr", "thousands"): "\xa0",
        ("de", "thousands"): " ",
    }


def test_a_changed_separator_reads_the_files_again(project):
    types = "Row: {fields: {id: str, v: Name}}\nName: {fields: {a: str, b: 'str?'}, separator: '%s'}"
    project.write({"types.yaml": types % "_", "data/rows.csv": "id,v\nx,p_q-r"})
    build_with(project, type="Row")
    assert project.rebuilt()["rows"]["x"]["v"] == {"a": "p", "b": "q-r"}
    project.write({"types.yaml": types % "-"})
    assert project.rebuilt()["rows"]["x"]["v"] == {"a": "p_q", "b": "r"}


@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx"])
def test_a_large_sheet_in_which_only_a_format_or_quotes_change(project, name):
    def save(last):
        rows = [["id", "v"], *([f"row {n}", str(n * 7919) * 3] for n in range(6000)), ["last", last]]
        content = saved(name[5:], rows).replace(b"QUOTED", b'" "')
        assert len(content) > LARGE_BYTES
        project.write({f"data/{name}": content})

    project.write({"types.yaml": "Row: {fields: {id: str, v: 'str?'}}"})
    build_with(project, type="Row")
    save(" " if name == "rows.csv" else 1)
    project.build()
    if name == "rows.csv":
        save("QUOTED")
        assert project.rebuilt()["rows"]["last"]["v"] == " "
    else:
        save(PADDED)
        assert places(project.errors()) == [(name, 6002)]


@pytest.mark.slow
def test_what_libreoffice_makes_of_typed_text(tmp_path):
    """In a text field, a cell is the text that is shown, a duration in ISO form, or an error."""
    kept = {
        "1;2": "1;2",
        "12": "12",
        "2024-03-04": "2024-03-04",
        "36:00:00": "PT129600S",
        "-1:30": "-PT5400S",
    }
    typed = [*kept, "1/2", "1 1/2", "12:8", "1001:5", "1:30.5", "7%", "$5", "12e3", "Jan 5"]
    with open(tmp_path / "typed.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "v"), *((f"row {text}", text) for text in typed)])
    as_typed = "--infilter=CSV:44,34,76,1,,1033,false,true"
    for loader in WORKBOOKS:
        [content] = saved_by_libreoffice(tmp_path, ["typed.csv"], loader, as_typed)
        file = RawFile(loader, content, {}, 1)
        records, errors = sheets.load(system("str"), Named("Row"), file)
        assert [each["v"] for each in records[: len(kept)]] == list(kept.values())
        assert [AS_TEXT in each.hint for each in errors] == [True] * (len(typed) - len(kept))
