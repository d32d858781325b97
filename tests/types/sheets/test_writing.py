"""What each layout writes for a change, and what it refuses."""

import io
from datetime import date, datetime

import openpyxl
import pytest
from declared import system_of

from fsmr import formats
from fsmr.formats import Change, EditError
from fsmr.formats.content import RawFile
from fsmr.formats.sheets import layout, xlsx_stretches
from fsmr.formats.sheets import workbook as workbooks
from fsmr.types import loading
from fsmr.types.model import Named
from workbooks import Shown, saved, workbook

SYSTEM = system_of(
    """
    Size: {fields: {width: int32, height: int32, depth: int32?}}
    Row:
      fields:
        id: str
        n: int32?
        rate: float?
        lit: bool?
        since: date?
        next: {type: int32?, none: -1}
        rarity: Rarity?
        elements: Element
        size: Size?
        hits: list<int?>
        tags: list<str>
        drops: list<Cost>
        prices: map<str, float>
        odds: map<Rarity, int32>
        effect: Effect?
        shop: ref<prices>?
        max_hp: {type: int32?, aliases: [life]}
    """
)
DOWN = {"multi_row": ["drops", "tags"]}


def typed(content, options, loader="csv"):
    return loading.document(SYSTEM, Named("Row"), RawFile(loader, content, options, 1), loading.Records())


def untyped(content, options):
    return formats.document("csv", content, options)


def lines(text):
    return (text.replace(" / ", "\n") + "\n").encode()


def change(action, path, value=None):
    """The path is such as "0.drops.1"."""
    return Change(action, tuple(int(step) if step.isdigit() else step for step in path.split(".")), value)


@pytest.mark.parametrize(
    ("before", "options", "made", "after"),
    [
        ("id,lit / a,Yes / b,", {}, ("set", "1.lit", False), "id,lit / a,Yes / b,No"),
        ("id,lit / a,WAHR", {}, ("set", "0.lit", False), "id,lit / a,FALSCH"),
        ("id,rate / a,7%", {}, ("set", "0.rate", 0.125), "id,rate / a,12.5%"),
        ("id;rate / a;2 / b;1,50", {}, ("set", "1.rate", 0.5), "id;rate / a;2 / b;0,50"),
        ("id;n / a;1 200 / b;5", {}, ("set", "1.n", 34000), "id;n / a;1 200 / b;34 000"),
        ("id,n / a,007", {}, ("set", "0.n", 12), "id,n / a,012"),
        ("id,since / a,2024/1/5", {}, ("set", "0.since", "2025-03-09"), "id,since / a,2025/3/9"),
        ("id,next / a,4", {}, ("set", "0.next", None), "id,next / a,-1"),
        (
            "id,rarity / a,selten / b,common",
            {},
            ("set", "1.rarity", "rare"),
            "id,rarity / a,selten / b,selten",
        ),
        ("id,Life / a,4", {}, ("set", "0.max_hp", 5), "id,Life / a,5"),
        ("id,  n / axe, 4 ", {}, ("set", "0.n", 5), "id,  n / axe, 5 "),
        ("id,n / a,4", {}, ("set", "0.n", {"!unset": True}), "id,n / a,!unset"),
        ("id,tags / a,x", {}, ("set", "0.tags", {"!remove": ["y"]}), "id,tags / a,!remove y"),
        ("id,tags / a,!append x | y", {}, ("set", "0.tags.!append.1", "z"), "id,tags / a,!append x | z"),
        (
            "id,tags / a,!append x|y / b,",
            {},
            ("set", "1.tags", ["v", "w"]),
            "id,tags / a,!append x|y / b,v|w",
        ),
        ("id,tags / a,x", {}, ("set", "0.tags", []), "id,tags / a,[]"),
        ("id,tags / a,x", {}, ("insert", "0.tags.1", "y;z|"), 'id,tags / a,"[x, ""y;z|""]"'),
        ("id,tags / a,x", {"list_separator": "/"}, ("insert", "0.tags.0", "w"), "id,tags / a,w/x"),
        ("id,hits / a,01 | 2|3|", {}, ("set", "0.hits.1", 9), "id,hits / a,01 | 9|3|"),
        ("id,hits / a,1;2;3", {}, ("set", "0.hits.1", None), "id,hits / a,1;;3"),
        ("id,drops / a,ore : 2;coal", {}, ("set", "0.drops.1.count", 3), "id,drops / a,ore : 2;coal:3"),
        ("id,prices / a,x: 1.0; y: 2.0", {}, ("rename", "0.prices.x", "z"), "id,prices / a,z: 1.0; y: 2.0"),
        ("id,shop / a,smith:1", {}, ("set", "0.shop.1", 2), "id,shop / a,smith:2"),
        (
            "id;size / a;{ width:  1, height: 0x2 }",
            {},
            ("set", "0.size.width", 5),
            "id;size / a;{ width:  5, height: 0x2 }",
        ),
        (
            'id;size / a;{"!replace": {width: 1}}',
            {"quote": False},
            ("set", "0.size.!replace.width", 2),
            'id;size / a;{"!replace": {width: 2}}',
        ),
        ("id,hits.1,hits.2 / a,01,2", {}, ("delete", "0.hits.0"), "id,hits.1,hits.2 / a,2,"),
        (
            "id,elements,elements / a,,ice",
            {},
            ("insert", "0.elements.0", "fire"),
            "id,elements,elements / a,fire,ice",
        ),
        (
            "id,elements.fire,elements.ice / a,y,",
            {},
            ("set", "0.elements", ["ice"]),
            "id,elements.fire,elements.ice / a,,true",
        ),
        (
            "id,effect,effect.amount,effect.gift / a,say,hi,axe",
            {},
            ("set", "0.effect", {"kind": "heal", "amount": 3}),
            "id,effect,effect.amount,effect.gift / a,heal,3,",
        ),
        # Rows
        (
            "id,n / a,1 / Total,1",
            {"skip_rows": [{"id": "Total"}]},
            ("insert", "1", {"id": "b"}),
            "id,n / a,1 / b, / Total,1",
        ),
        (
            "id,n / Name,Count / # x,",
            {"skip_rows": [2], "comment": "#"},
            ("insert", "0", {"id": "b"}),
            "id,n / Name,Count / # x, / b,",
        ),
        ("id,a / n,1", {"transpose": True}, ("insert", "1", {"id": "b", "n": 2}), "id,a,b / n,1,2"),
        (
            "id,item,tags,note / a,ore,x, / ,coal,,rare",
            DOWN | {"ignore_columns": "note"},
            ("insert", "0.drops.1", {"item": "tin"}),
            "id,item,tags,note / a,ore,x, / ,tin,, / ,coal,,rare",
        ),
        (
            "id,item,tags / a,ore,x / ,coal,",
            DOWN,
            ("insert", "0.tags.1", "y"),
            "id,item,tags / a,ore,x / ,coal,y",
        ),
        (
            "id,item,tags / a,ore, / ,coal, / b,,",
            DOWN,
            ("delete", "0.drops.0"),
            "id,item,tags / a,coal, / b,,",
        ),
        ("id,item,tags / a,ore, / ,coal, / b,,", DOWN, ("delete", "0"), "id,item,tags / b,,"),
        # Columns
        (
            "id,n / string,int / a,1",
            {"type_row": 2},
            ("set", "0.rate", 0.5),
            "id,n,rate / string,int,float? / a,1,0.5",
        ),
        ("id,n / a,1,why?", {"ignore_columns": ""}, ("set", "0.lit", True), "id,n,,lit / a,1,why?,true"),
        ("id,Prices:gold / a,1", {}, ("set", "0.prices.gems", 2.0), "id,Prices:gold,Prices:gems / a,1,2"),
        (
            "id,prices / ,gold / a,1",
            {"header": [1, 2]},
            ("set", "0.prices.gems", 2.0),
            "id,prices,prices / ,gold,gems / a,1,2",
        ),
        ("id,size,size / a,1,2", {}, ("set", "0.size.depth", 3), "id,size,size,size / a,1,2,3"),
        (
            "id,drops[0].item,drops[0].amount / a,ore,1",
            {},
            ("insert", "0.drops.1", {"item": "tin", "count": 2}),
            "id,drops[0].item,drops[0].amount,drops[1].item,drops[1].amount / a,ore,1,tin,2",
        ),
        (
            "id,item / a,ore",
            {"multi_row": "drops"},
            ("set", "0.drops.0.count", 2),
            "id,item,drops.count / a,ore,2",
        ),
        ("id,prices.gold / a,1 / b,", {}, ("rename", "0.prices.gold", "tin"), "id,prices.tin / a,1 / b,"),
        (
            "id,prices.gold / a,1 / b,2",
            {},
            ("rename", "0.prices.gold", "tin"),
            "id,prices.gold,prices.tin / a,,1 / b,2,",
        ),
    ],
)
def test_a_change_is_written_as_the_sheet_would_have_it(before, options, made, after):
    assert typed(lines(before), options).edit([change(*made)]).content == lines(after)


@pytest.mark.parametrize(
    ("before", "options", "made", "after"),
    [
        ("id,n / a,1", {}, ("delete", "0.n"), "id,n / a,"),
        ("id,n / a,1", {}, ("set", "0.more", "x"), "id,n,more / a,1,x"),
        ("id,n / a,1", {"nest": True}, ("set", "0.s", {"x": "1", "y": "2"}), "id,n,s.x,s.y / a,1,1,2"),
        ("id,n / a,1", {"columns": {"n": "json"}}, ("set", "0.n", {"a": "b"}), 'id,n / a,"{""a"": ""b""}"'),
        ("id,n / a,x|y", {"columns": {"n": "list"}}, ("insert", "0.n.2", "z"), "id,n / a,x|y|z"),
        ("id,n / a,1", {"columns": {"N": "float"}}, ("set", "0.N", 0.5), "id,n / a,0.5"),
        (
            'id,n / str,"map,string,int" / a,x:1',
            {"type_row": 2},
            ("set", "0.n.y", 2),
            'id,n / str,"map,string,int" / a,x:1;y:2',
        ),
        (
            "id,n / string,int[] / a,1",
            {"type_row": 2},
            ("set", "0.m", [2, 3]),
            "id,n,m / string,int[],int[] / a,1,2;3",
        ),
        ("id,l.x / a,1", {"multi_row": "l"}, ("insert", "0.l.1", {"x": "2"}), "id,l.x / a,1 / ,2"),
        ("a,1", {"header": ["id", "n"]}, ("insert", "0", {"id": "b", "n": "2"}), "b,2 / a,1"),
    ],
)
def test_without_a_declared_type(before, options, made, after):
    assert untyped(lines(before), options).edit([change(*made)]).content == lines(after)


@pytest.mark.parametrize(
    ("opened", "before", "options", "made", "reason"),
    [
        (typed, "id,next / a,4", {}, ("set", "0.next", -1), "-1 means no value here"),
        (typed, "id,n / a,4", {}, ("set", "0.id", "#N/A"), "no cell of this column would be read as"),
        (typed, "id, n / a, 4", {}, ("set", "0.id", "a "), "no cell of this column would be read as"),
        (typed, "id,rate / a,4", {}, ("set", "0.rate", float("nan")), "no cell of this column"),
        (typed, "id,n / a,4", {}, ("set", "0.colour", 1), 'no column for "colour"'),
        (typed, "id,n / a,", {}, ("delete", "0.id"), "a row with no value"),
        (typed, "id,hits.1,hits.2 / a,1,2", {}, ("set", "0.hits.1", None), "without changing more"),
        (typed, "id,prices.x / a,1", {}, ("set", "0.prices", {"!replace": {}}), "over several columns"),
        (typed, "id,n / a,1 / b,2", {"comment": "#"}, ("set", "0.id", "#a"), "without changing more"),
        (typed, "id,n / a,1 / Sum,1", {"skip_rows": [3]}, ("insert", "1", {"id": "b"}), "would move line 3"),
        (typed, "id,n / a,1 / Sum,1 / b,2", {"skip_rows": [3]}, ("delete", "0"), "would move line 3"),
        (typed, "a,1", {"header": ["id", "n"]}, ("set", "0.lit", True), "named by the `header` option"),
        (untyped, "id,n / a,1 / #b,2", {}, ("set", "0.n", "x"), "does not parse"),
        (untyped, "id,n / a,1 / b,2", {}, ("set", "0.more", "x"), "each row would get"),
    ],
)
def test_what_cannot_be_written_exactly_is_refused(opened, before, options, made, reason):
    with pytest.raises(EditError, match=reason) as refusal:
        opened(lines(before), options).edit([change(*made)])
    assert list(refusal.value.reasons) == [change(*made).path]


@pytest.mark.parametrize(
    ("header", "options", "renaming", "after"),
    [
        ("id,Max HP", {}, ("Row", "max_hp", "health"), "id,health"),
        ("id,life", {}, ("Row", "max_hp", "health"), "id,life"),
        ("id,size, / ,width,height", {"header": [1, 2]}, ("Row", "size", "box"), "id,box, / ,width,height"),
        ("id,size, / ,width,height", {"header": [1, 2]}, ("Size", "height", "up"), "id,size, / ,width,up"),
        ("id,drops.1.item,drops:2:item", {}, ("Cost", "item", "ware"), "id,drops.1.ware,drops:2:ware"),
        ("id,item,drops.count", {"multi_row": "drops"}, ("Cost", "item", "ware"), "id,ware,drops.count"),
        ("id,elements.ice,prices.ice", {}, ("Element", "ice", "frost"), "id,elements.frost,prices.ice"),
        ("id,odds.rare,prices.rare", {}, ("Rarity", "rare", "odd"), "id,odds.odd,prices.rare"),
        ("id,effect.kind,effect.amount", {}, ("Effect", "kind", "type"), "id,effect.type,effect.amount"),
    ],
)
def test_a_declared_name_is_renamed_in_the_header(header, options, renaming, after):
    owner, old, new = renaming
    assert typed(lines(header), options).rename_columns({owner}, old, new).content == lines(after)


def test_a_change_in_a_large_sheet_reads_only_its_record(monkeypatch):
    content = b"id,n\n" + b"".join(b"k%d,%d\n" % (n, n) for n in range(5000))
    rows, read = [], layout.Cell.read
    monkeypatch.setattr(
        layout.Cell, "read", lambda cell, block: rows.extend(block.lines) or read(cell, block)
    )
    document = typed(content, {"skip_rows": [{"n": 9999}]})
    assert document.value_at((4000, "n")) == 4000
    assert document.edit([change("set", "4000.n", 1)]).content == content.replace(b"0,4000\n", b"0,1\n")
    assert set(rows) == {4002}
    with pytest.raises(EditError, match="without changing more"):
        document.edit([change("set", "4000.n", 9999)])


@pytest.mark.parametrize("count", [60, 2100])
def test_a_change_may_not_alter_how_the_first_rows_say_that_a_text_is_cut_up(count):
    rows = [f"k{n}, v" for n in range(count)]
    headless = untyped("\n".join(rows).replace(" ", "").encode(), {"header": ["id", "a"]})
    with pytest.raises(EditError, match="the delimiter is ambiguous"):
        headless.edit([change("set", f"{n}.a", "x;y") for n in range(50)])
    unspaced = untyped("\n".join(["id, a", "k,v", *rows]).encode(), {})
    with pytest.raises(EditError, match="without changing more"):
        unspaced.edit([change("set", "0. a", "")])


@pytest.mark.parametrize("loader", ["csv", "xlsx"])
@pytest.mark.parametrize("options", [{}, {"comment": "#"}])
def test_records_that_are_read_by_pages_keep_their_own_values(loader, options, monkeypatch):
    monkeypatch.setattr(xlsx_stretches, "_LARGE_SHEET_BYTES", 0)
    monkeypatch.setattr("fsmr.formats.sheets.records._PAGE", 32)
    rows = [[f"k{n}", n, "bad" if n % 9 == 0 else n, f"t{n};u"] for n in range(150)]
    document = typed(saved(loader, [["id", "n", "max_hp", "tags"], *rows]), options, loader)
    numbers = [n for n in reversed(range(150)) if n % 7 and not 40 < n < 100]
    assert [document.value_at((n,)) for n in numbers] == [document.data[n] for n in numbers]
    edited = document.edit([Change("set", (n, "n"), -n) for n in numbers]).content
    expected = [each | {"n": -n} if n in numbers else each for n, each in enumerate(document.data)]
    assert typed(edited, options, loader).data == expected


def cells_of(content, sheet=0):
    return [list(row) for row in openpyxl.load_workbook(io.BytesIO(content)).worksheets[sheet].values]


def test_a_workbook_gets_numbers_dates_and_text_where_its_neighbours_have_them():
    header = ["id", "n", "max_hp", "rate", "lit", "since", "hits"]
    content = workbook([header, [7, 1, "20", Shown(0.07, "0%", "7%"), 1, date(2024, 1, 5), 4]])
    record = {"id": "8", "n": 2, "max_hp": 30, "rate": 0.5, "lit": False, "since": "2025-02-03", "hits": [5]}
    edited = typed(content, {}, "xlsx").edit([change("insert", "1", record), change("set", "0.id", "=1+1")])
    assert [row[0] for row in cells_of(edited.content)] == ["id", "=1+1", 8]
    assert repr(cells_of(edited.content)[2]) == repr([8, 2, "30", 0.5, 0, datetime(2025, 2, 3), 5])
    assert typed(edited.content, {}, "xlsx").data[0]["id"] == "=1+1"


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize("last", [("since", date(2024, 1, 5)), ("rate", Shown(0.07, "0%", "7%"))])
def test_a_new_column_takes_no_number_format_from_the_last(last, is_turned):
    columns = [("id", "a"), last]
    content = workbook(columns if is_turned else zip(*columns, strict=True))
    changes = [change("set", "0.n", 5), change("insert", "1", {"id": "b", "n": 6})]
    edited = typed(content, {"transpose": is_turned}, "xlsx").edit(changes).content
    sheet = openpyxl.load_workbook(io.BytesIO(edited)).active
    cells = [(cell.value, cell.number_format) for cell in sheet["3" if is_turned else "C"]]
    assert cells == [("n", "General"), (5, "General"), (6, "General")]


def test_a_new_record_joins_the_sheet_of_the_one_before_it():
    document = typed(workbook("id,n / a,1", Second="n,id / 2,b"), {"sheet": "*"}, "xlsx")
    edited = document.edit([change("insert", "1", {"id": "c"}), change("insert", "2", {"id": "d"})]).content
    assert cells_of(edited) == [["id", "n"], ["a", 1], ["c", None]]
    assert cells_of(edited, 1) == [["n", "id"], [2, "b"], [None, "d"]]


def test_a_merged_cell_changes_only_for_all_of_its_rows():
    document = typed(saved("xlsx", "id,n / a,1 / b, / c,3", ["B2:B3"]), {}, "xlsx")
    for path in ("0.n", "1.n"):
        with pytest.raises(EditError, match="merged"):
            document.edit([change("set", path, 2)])
    edited = document.edit([change("set", "0.n", 2), change("set", "1.n", 2)]).content
    assert [record["n"] for record in typed(edited, {}, "xlsx").data] == [2, 2, 3]


def test_a_record_under_a_merged_key_gains_and_loses_lines():
    options = {"multi_row": "tags"}
    document = typed(saved("xlsx", "id,n,tags / a,1,x / ,,y / b,2,z", ["A2:A3", "B2:B3"]), options, "xlsx")
    for made, first in [
        (("set", "0.n", 5), {"id": "a", "n": 5, "tags": ["x", "y"]}),
        (("insert", "0.tags.1", "w"), {"id": "a", "n": 1, "tags": ["x", "w", "y"]}),
        (("delete", "0.tags.0"), {"id": "a", "n": 1, "tags": ["y"]}),
    ]:
        edited = document.edit([change(*made)]).content
        assert typed(edited, options, "xlsx").data == [first, {"id": "b", "n": 2, "tags": ["z"]}]


@pytest.mark.parametrize("blank", [None, "", " ", "\xa0"])
def test_a_large_workbook_is_skimmed_unless_a_row_may_be_no_record(blank, monkeypatch):
    rows = [["id", "n"], ["string", "int"], *([f"k{n}", n] for n in range(4300))]
    rows[4200] = rows[4200] if blank is None else [blank]
    monkeypatch.setattr(xlsx_stretches, "_LARGE_SHEET_BYTES", 0)
    document = typed(workbook(rows), {"type_row": 2}, "xlsx")
    records, last = document.data, len(document.data) - 1
    with monkeypatch.context() as patch:
        patch.setattr(workbooks.Workbook, "_whole", lambda *_: pytest.fail("the whole sheet was read"))
        assert [document.value_at((n,)) for n in (0, 4250, last)] == [records[n] for n in (0, 4250, last)]
        assert document.span((last, "n")).cell == "First!B4302"
        edited = document.edit([change("set", f"{last}.n", -1)]).content
    assert isinstance(document._records._places[0], range) == (blank is None)
    assert typed(edited, {"type_row": 2}, "xlsx").data == [*records[:-1], {"id": "k4299", "n": -1}]
    assert [document.value_at((n,)) for n in range(4150, last)] == records[4150:last]


def test_an_edit_may_leave_a_short_row_but_makes_none():
    turned = untyped(b"n\nN,e,l", {"transpose": True})  # a line of one cell may be a title, until it has two
    with pytest.raises(EditError, match="the row ends after"):
        turned.edit([change("insert", "0", {"n": "", "N": "x"})])
    assert untyped(b"a,b\n1,2\n3\n", {}).edit([change("set", "0.b", "5")]).content == b"a,b\n1,5\n3\n"
