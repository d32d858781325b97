"""CSV and TSV as people and spreadsheets save them."""

from fnmatch import fnmatchcase

import pytest

from fsmr import formats

CLEAN = 'id,name,note\n1,Café bow,"two\nlines"\n2,Axe,\n'
ROWS = [{"id": "1", "name": "Café bow", "note": "two\nlines"}, {"id": "2", "name": "Axe", "note": ""}]
VARIATIONS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "blank rows": "\n,,\n" + CLEAN.replace("2,", " , ,\n\n2,") + ",,\n",
    "trailing columns": 'id,name,note,,\n1,Café bow,"two\nlines",,\n2,Axe,,,\n',
    "leading column": ',id,name,note\n,1,Café bow,"two\nlines"\n,2,Axe,\n',
    "title": "Weapons\n" + CLEAN,
    "saved title": "Weapons;;\nVersion 2;;\n" + CLEAN.replace(",", ";"),
    "title with a comma": "Weapons, winter\n\n" + CLEAN,
    "title over semicolons": "Weapons, winter\n\n" + CLEAN.replace(",", ";"),
    "padded header": CLEAN.replace("id,name,note", " id , name , note\xa0"),
    "space after commas": CLEAN.replace(",", ", "),
    "space except before quotes": CLEAN.replace(",", ", ").replace(', "', ',"'),
    "all quoted": '"id","name","note"\n"1","Café bow","two\nlines"\n"2","Axe",""',
}


@pytest.mark.parametrize("variation", VARIATIONS)
def test_variations_give_the_clean_rows(read, variation):
    assert read("csv", VARIATIONS[variation]) == ROWS
    assert read("csv", VARIATIONS[variation], columns={"id": "str"}) == ROWS


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("\n", {"header": ["id"]}, []),
        ("id,name\n", {}, []),
        ("name\nAxe\nBow\n", {}, [{"name": "Axe"}, {"name": "Bow"}]),
        ("id,tags\n1,a;b;c\n", {}, [{"id": "1", "tags": "a;b;c"}]),
        ("id;price\n1;2,5\n", {}, [{"id": "1", "price": "2,5"}]),
        ("id,name\n1, Axe \n", {}, [{"id": "1", "name": " Axe "}]),
        ("id,name\n1, Axe \n", {"trim": True}, [{"id": "1", "name": "Axe"}]),
        ('id,size\n1,5" nail\n', {}, [{"id": "1", "size": '5" nail'}]),
        ("level,1,2\nhp,5,6\n", {}, [{"level": "hp", "1": "5", "2": "6"}]),
        ("1,Axe\n", {"header": ["id", "name"]}, [{"id": "1", "name": "Axe"}]),
        ('"odd,title\nid,name\n1,Axe\n', {"header": 2}, [{"id": "1", "name": "Axe"}]),
        ("by,me\nid,name\n1,Axe\n", {"columns": {"id": "int"}}, [{"id": 1, "name": "Axe"}]),
        ("ID,Name\n1,Axe\n", {"columns": {"id": "int"}}, [{"id": 1, "Name": "Axe"}]),
        ("id,name\n1\n", {"short_rows": True}, [{"id": "1", "name": ""}]),
        ("tags\na;b\n", {"delimiter": ","}, [{"tags": "a;b"}]),
        ("tags\na;b\n", {"columns": {"tags": "list"}}, [{"tags": ["a", "b"]}]),
        ("s.hp,s.mp\n1,2\n", {}, [{"s.hp": "1", "s.mp": "2"}]),
        ("s.hp,s.mp\n1,2\n", {"nest": True, "columns": {"s.hp": "int"}}, [{"s": {"hp": 1, "mp": "2"}}]),
        ("name\nCafé\n".encode("cp1252"), {"encoding": "cp1252"}, [{"name": "Café"}]),
    ],
)
def test_tables(read, text, options, expected):
    assert read("csv", text, **options) == expected


def test_tsv_and_a_long_cell(read):
    assert read("tsv", f"id\tname\n1\ta,{'b' * 200_000}\n") == [{"id": "1", "name": "a," + "b" * 200_000}]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("id,hp, id\n", {}, '1:7: duplicate column "id"*'),
        ("id,name\n1,Axe,big\n", {}, '2:7: "big" is in a column that has no name*'),
        (",name\n0,Axe\n", {}, "2:1: *header is unclear*`header: 2`*"),
        ("1\n2\n", {"header": ["id", "hp"]}, "1:2: the row ends after 1 of*"),
        ('a\nstr[]\n"[[x]]"\n', {"type_row": 2}, "3:1: *is not a single value"),
        ("id,name,hp\n1,5\n", {}, "2:4: the row ends after 2 of*short_rows*"),
        ('id,name\n1,"Axe\n2,Bow\n', {}, "2:1: *never closed*"),
        ('id,name\n1,"Big" axe\n', {}, "2:1: *after its closing quote*"),
        ("1,Axe\n2,Bow\n", {}, "1:1: *looks like data*list of names*"),
        ("name,\nAxe,check\nBow,\n", {}, "2:5: *header is unclear*`header: 1`*"),
        ("a;b,c\nx;y,z\n", {}, "1:1: the delimiter is ambiguous*`delimiter*"),
        ("tags\na;b\nc;d\n", {}, "1:1: the delimiter is ambiguous*`delimiter*"),
        ("name\nDoe, Jo\nRoe, Al\n", {}, "1:1: the delimiter is ambiguous*`delimiter*"),
        ("id,name\n1,Axe\nid,name\n", {}, "3:1: this row is a second header*"),
        ("\ufeff\r\n", {}, "*the file is blank*"),
        ("id,price\n", {"columns": {"prize": "int"}}, '1:1: *no column "prize"*Did you mean "price"?'),
        ("id,name\n", {"header": 3}, "*line 3, where no row starts"),
        ("s,s.hp\n", {"nest": True}, '1:3: column "s.hp" cannot nest inside column "s"*'),
        ('a,b\n"x\ny",None\n', {"columns": {"b": "int"}}, '3:4: column "b" holds "None", which is not a*'),
        (b"PK\3\4\x14", {}, "*workbook*xlsx*"),
    ],
)
def test_mistakes(refusal, text, options, expected):
    assert fnmatchcase(refusal("csv", text, **options), expected)


def column(cells, delimiter):
    return f"id{delimiter}v\n" + "".join('x{}"{}"\n'.format(delimiter, c.replace('"', '""')) for c in cells)


@pytest.mark.parametrize(
    ("kind", "delimiter", "options", "cells"),
    [
        ("int", ",", {}, {" 12": 12, "": None, " ": None, "12.0": 12, "-3": -3, "007": 7, "1E+03": 1000}),
        ("int", ";", {}, {"12,0": 12, "1.234.567": 1234567, "1\xa0234": 1234, str(2**63): 2**63}),
        ("float", ",", {}, {"\uff11\uff12\uff0e\uff15": 12.5}),
        ("int", ",", {"decimal": "."}, {"1,234": 1234}),
        ("float", ",", {}, {"1.234": 1.234, "2": 2.0, "1,234.5": 1234.5, "7%": 0.07, "\u2212.5": -0.5}),
        ("float", ";", {}, {"1,234": 1.234, "2,5": 2.5, "1.234,5": 1234.5, "1,5E-3": 0.0015}),
        ("float", ";", {}, {"1,250": 1.25, "2.5": 2.5}),
        ("float", ",", {}, {"1.250": 1.25, "2,5": 2.5}),
        ("float", ";", {"decimal": ","}, {"1.234": 1234.0}),
        ("bool", ",", {}, {"TRUE": True, "false": False, "Yes": True, "0": False, "WAHR": True, "": None}),
        ("date", ",", {}, {"2024/1/2": "2024-01-02", "2024-01-03 0:00:00": "2024-01-03"}),
        ("date", ",", {}, {"2024-01-02 3:04": "2024-01-02T03:04:00"}),
        ("date", ",", {"date_format": "%d.%m.%Y"}, {"02.01.2024": "2024-01-02"}),
        ("json", ",", {}, {'{"a": [1]}': {"a": [1]}, "": None}),
        ("list", ",", {}, {"a, b": ["a", "b"], "a|b|": ["a", "b"], "a": ["a"], "[1, 2]": [1, 2], "": None}),
        ("list", ",", {"list_separator": "|"}, {"a, b|c": ["a, b", "c"]}),
        ("str", ",", {}, {"007": "007", "": None}),
    ],
)
def test_typed_cells(read, kind, delimiter, options, cells):
    rows = read("csv", column(cells, delimiter), columns={"v": kind}, **options)
    assert repr([row["v"] for row in rows]) == repr(list(cells.values()))


@pytest.mark.parametrize(
    ("kind", "delimiter", "cells", "expected"),
    [
        ("int", ",", ["12.5"], "not a whole number"),
        ("int", ",", ["1_0"], "not a number"),
        ("int", ",", ["1,000"], "`decimal"),
        ("int", ";", ["1.000"], "`decimal"),
        ("int", ",", ["1.23457E+15"], "lost digits"),
        ("float", ",", ["1,234"], "`decimal"),
        ("float", ";", ["1.234"], "`decimal"),
        ("float", ";", ["1.250", "2.5"], "`decimal"),
        ("float", ",", ["1,250", "2,5"], "`decimal"),
        ("float", ",", ["1e999"], "too large"),
        ("float", ",", ["nan"], "not a number"),
        ("bool", ",", ["maybe"], "not true or false"),
        ("date", ",", ["01/02/2024"], "`date_format"),
        ("date", ",", ["2024-02-30"], "not a date"),
        ("json", ",", ["{a}"], "not JSON"),
        ("list", ",", ["a, b|c"], "`list_separator"),
    ],
)
def test_unreadable_cells(refusal, kind, delimiter, cells, expected):
    message = refusal("csv", column(cells, delimiter), columns={"v": kind})
    assert message.startswith(f'2:3: column "v" holds "{cells[0]}"')
    assert expected in message


def test_stray_quotes_do_not_join_rows(read, refusal):
    text = 'id\ttext\n1\t"Run\n2\tWalk\n3\tNow!"\n'
    assert fnmatchcase(refusal("tsv", text), "2:3: this quote joins*`quote: false`*`quote: true`*")
    assert "`quote: false`" in refusal("csv", text.replace("\t", ","))
    assert "`quote: false`" in refusal("tsv", 'a\tb\tc\n1\t"x\ty\n2\tz\tw"\n', short_rows=True)
    assert [row["text"] for row in read("tsv", text, quote=False)] == ['"Run', "Walk", 'Now!"']
    assert [row["text"] for row in read("tsv", text, quote=True)] == ["Run\n2\tWalk\n3\tNow!"]
    assert read("csv", 'id,text\n1,"Run\nnow, Jo"\n') == [{"id": "1", "text": "Run\nnow, Jo"}]


def test_options_count_rows_as_a_spreadsheet_does_and_errors_count_lines(read, refusal):
    text = '"Its\nname",Health\nid,hp\n"a\nb",c\nrat,x\n'
    assert read("csv", text, header=2, skip_rows=[3]) == [{"id": "rat", "hp": "x"}]
    assert refusal("csv", text, header=2, skip_rows=[3], columns={"hp": "int"}).startswith("6:5: ")


def test_comments_do_not_decide_the_delimiter(read):
    assert read("csv", "# a,b,c\n# d,e,f\n# g,h,i\nid;v\n1;2\n", comment="#") == [{"id": "1", "v": "2"}]


def test_a_short_line_of_a_turned_file(read, refusal):
    assert refusal("csv", "id,a,b\nhp,1\n", transpose=True).startswith("2:5: the row ends")
    assert read("csv", "id,a,b\nhp,1\n", transpose=True, short_rows=True)[1] == {"id": "b", "hp": ""}


def test_a_turned_file_has_short_lines_however_late_its_longest_comes(refusal):
    text = "id,a,b\n" + "".join(f"f{number},1,2\n" for number in range(63)) + "last,1,2,3\n"
    assert "the row ends" in refusal("csv", text, transpose=True)


def test_an_edit_leaves_no_line_of_a_long_turned_file_short(monkeypatch):
    monkeypatch.setattr("fsmr.formats.sheets.editing._FEW_RECORDS", 0)
    document = formats.document("csv", b"id,a,b\nhp\n", {"transpose": True})
    with pytest.raises(formats.EditError, match="the row ends"):
        document.edit([formats.Change("set", (0, "hp"), "1")])
