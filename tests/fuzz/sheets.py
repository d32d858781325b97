"""Targets for delimited text, workbooks and the merge of branches.

An input's first line may be `layout N`, which picks the types and the options that it is read with.
"""

import io
import re
import warnings
import zipfile
from contextlib import nullcontext, suppress
from functools import cache
from inspect import unwrap
from itertools import pairwise
from random import Random
from xml.etree import ElementTree

import yaml
from declared import system_of
from random_sheets import TEXTS, RandomSheet

from fsmr import formats
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.formats import Change, EditError, LoadError
from fsmr.formats.changes import changed, is_same
from fsmr.formats.content import RawFile
from fsmr.formats.sheets import untyped
from fsmr.formats.sheets.changes import DeleteColumn, DeleteLine, InsertColumn, InsertLine, SetCell
from fsmr.formats.sheets.delimited import DelimitedSheet
from fsmr.formats.sheets.writing import write_changes
from fsmr.sources.routes import Router
from fsmr.types import loading
from fsmr.types.model import Named
from fsmr.workspace.branches.cells import Side
from fsmr.workspace.branches.keys import readers_of
from fsmr.workspace.branches.markers import marked_text, settled_text
from fsmr.workspace.branches.merging import Merge
from fsmr.workspace.branches.model import Special
from fsmr.workspace.branches.reading import read_contents
from workbooks import Shown, grid, saved

from ..formats.sheets import test_stretches, test_xlsx_writer
from ..types.sheets.test_any_sheet import OPTIONS, check_spans
from ..types.sheets.test_random_edits import settled
from ..workspace.branches.test_random_branches import KINDS, Case, config_for
from .large import as_large, check_stretches, versions_of
from .targets import REPOSITORY, Target, examples, texts_in
from .texts import check_errors

LAYOUTS = 24
CUT = b"\n\f\n"  # between the parts of an archive, or the versions of a file


def with_layout(number, content):
    return b"layout %d\n%b" % (number, content)


def without_layout(content):
    found = re.match(rb"layout ([0-9]{1,9})\n", content)
    return (int(found[1]) % LAYOUTS, content[found.end() :]) if found else (None, content)


@cache
def typed_sheet(layout, loader):
    sheet = RandomSheet(Random(layout), loader)
    return sheet, system_of(yaml.safe_dump(sheet.types, sort_keys=False))


def check_records(loader, layout, content, chance):
    """Records have their cells, and an edit of them is refused or loads as was asked. At any size."""
    is_tall = re.search(rb' r="[A-Z]*[0-9]{6}', content)  # too slow in blocks of a few rows
    is_large, packed = chance.random() < 0.5 and not is_tall, zipped if loader == "xlsx" else bytes
    options = {
        name: chance.choice(OPTIONS[name]) for name in chance.sample(list(OPTIONS), chance.randint(0, 1))
    }
    sheet, system = typed_sheet(layout, loader) if layout is not None else (None, None)
    file = RawFile(loader, packed(content), sheet.options if sheet else options, 1)
    typed = system, Named("Row"), file, loading.Records()

    def load(file):
        records, errors = loading.load(*typed[:2], file, typed[3]) if sheet else (formats.load(*file), [])
        if errors:
            raise LoadError.of(errors)
        return records

    def blocks(file, chooser):
        errors = []
        if "multi_row" in file.options:  # nothing of such a sheet is passed over
            chooser.choose(b"", (), None)
            yield load(file)
        elif sheet:
            yield from loading.blocks(*typed[:2], file, {}, errors, chooser)
        else:
            yield from untyped.blocks(file, chooser)
        if errors:
            raise LoadError.of(errors)

    try:
        records = load(file)
    except LoadError as error:
        records = []
        check_errors(file, error.diagnostics)
    with as_large(chance) if is_large else nullcontext():
        document = loading.document(*typed) if sheet else formats.document(*file)
        is_read = records and (document.span((0,)) or is_in_order(content))
        edit = is_read and tried_edit(document, records, sheet, chance)
    if edit and not re.search(rb"<(\w+:)?f\b", content):  # a formula may get any value
        change, edited = edit
        assert is_same(filled(found := load(edited)), filled(changed(records, [change]))), (change, found)
    if is_large:
        versions = list(filter(is_well_formed, versions_of(content, chance)))
        # calamine refuses a damaged dimension, which bears on no cell, and which no stretch has.
        files = [
            file._replace(content=packed(re.sub(rb"<dimension[^<>]*/>", b"", each))) for each in versions
        ]
        files += [edit[1]] if edit else []
        check_stretches(files, blocks, load, chance, may_doubt=not all(map(is_in_order, versions)))


def tried_edit(document, records, sheet, chance):
    """A change and the file with it, unless it is refused."""
    check_spans(records, document.span)
    number = chance.randrange(len(records))
    for each in range(len(records))[number : number + 6]:  # the second brings in its page
        assert is_same(document.value_at((each,)), records[each])
    changes = [Change("delete", (number,)), Change("insert", (number,), chance.choice(records))]
    changes += [Change("set", (number, name), chance.choice(TEXTS)) for name in records[number]]
    change = chance.choice(changes)
    if sheet and "!" not in repr(records):  # it knows no markers
        sheet._chance, sheet._last_id = chance, 100  # so that an input always gets the same
        change = sheet.random_change(records)[0]
    with suppress(EditError):
        return change, document.file._replace(content=document.edit([change]).content)
    return None


def filled(records):
    return [{name: each for name, each in record.items() if each != ""} for record in settled(records)]


def check_delimited(content, chance):
    layout, content = without_layout(content)
    check_records("csv", layout, content, chance)
    with suppress(LoadError):
        sheet = DelimitedSheet(file := RawFile("csv", content, {}, 1))
        text = formats.Document(file).text
        for line, cells in [*sheet.rows()][:20]:  # Python's reader of CSV gave these, and fsmr the spans
            spelt = (re.sub("\r\n?", "\n", text.of(sheet.span(line, at))) for at in range(len(cells)))
            assert list(map(sheet.unquoted, spelt)) == list(cells)


def unzipped(content):
    """An archive's parts as one text, so that a change of it is one inside them."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return b""
    parts = test_xlsx_writer.parts(content).items()
    kept = (
        (name, re.sub(rb'\sxmlns:(\w+)="[^"]*"', used_in(xml), re.sub(b"<colors>.*</colors>", b"", xml)))
        for name, xml in parts
    )
    return CUT.join(
        name.encode() + b"\n" + xml for name, xml in kept if not re.search("theme|docProps", name)
    )


def used_in(xml):
    return lambda declared: declared[0] * (declared[1] + b":" in xml)


def zipped(text):
    text = re.sub(rb"<Relationship [^<>]*theme[^<>]*/>", b"", text)  # a merge would miss that part
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, _, xml in (part.partition(b"\n") for part in text.split(CUT)):
            archive.writestr(zipfile.ZipInfo(name[:200].decode(errors="replace").strip("\0") or "a"), xml)
    return content.getvalue()


def is_xml(content):
    try:
        return ElementTree.fromstring(content) is not None
    except (ElementTree.ParseError, LookupError, ValueError):
        return False


def is_well_formed(content):
    parts = (part for part in content.split(CUT) if re.search(rb"<sheetData|<sst", part))
    has_loose_text = re.search(rb"<c [^<>]*>\s*[^<\s]", content)  # in a cell, but in none of its elements
    return not has_loose_text and all(is_xml(part.partition(b"\n")[2]) for part in parts)


def is_in_order(content):
    """If not, a large sheet's header may be refused."""
    sheets = (re.findall(rb' r="([A-Z]*)([0-9]{1,9})"', part) for part in content.split(CUT))
    return all(
        line == above if letters else int(line) > int(above)
        for places in sheets
        for (_, above), (letters, line) in pairwise(places)
    )


def check_workbook(content, chance):
    layout, content = without_layout(content)
    # calamine makes what it can of XML that no spreadsheet would open. That need only raise nothing else.
    with suppress(() if is_well_formed(content) else (AssertionError, LoadError)):
        if layout is not None or b"content.xml" in content or chance.random() < 0.6:
            check_records("xlsx", layout, content, chance)
        else:
            check_cell_change(RawFile("xlsx", zipped(content), {}, 1), chance)


def check_cell_change(file, chance):
    """The other cells stay or move along, and XML stays well-formed."""
    line, index, value = chance.randint(1, 6), chance.randint(0, 4), chance.choice([*TEXTS, 7, 2.5])
    try:
        if not (tabs := [each for each in read_contents(file).tabs.values() if each.sheet]):
            return
        tab = chance.choice(tabs)
        changes = [
            SetCell(tab.name, line, index, value),
            InsertLine(tab.name, line, {}),
            DeleteLine(tab.name, line),
        ]
        change = chance.choice([*changes, InsertColumn(tab.name, index, {}), DeleteColumn(tab.name, index)])
        content = write_changes(file, [change]).content
    except LoadError as error:
        check_errors(file, error.diagnostics)
        return
    old, new = map(test_xlsx_writer.parts, (file.content, content))
    assert [name for name in new if is_xml(old.get(name, b"")) and not is_xml(new[name])] == [], change
    if len(old) != len(zipfile.ZipFile(io.BytesIO(file.content)).namelist()):  # a part is there twice
        return
    expected = {}
    for (row, column), cell in cells_of(tab).items():
        match change:
            case InsertLine():
                expected[row + (row > line), column] = cell
            case InsertColumn():
                expected[row, column + (column > index)] = cell
            case DeleteLine() if row != line:
                expected[row - (row > line), column] = cell
            case DeleteColumn() if column != index:
                expected[row, column - (column > index)] = cell
            case SetCell():
                expected[row, column] = cell
    expected |= {(line, index): value} if type(change) is SetCell else {}
    found = cells_of(read_contents(edited := file._replace(content=content)).tabs[tab.name])
    assert {place: found.get(place) for place in expected} == expected, change
    with as_large(chance):  # A merge parses only the rows that no other version has.
        known = {}
        beside = [cells_of(read_contents(each, known).tabs[tab.name]) for each in (file, edited)]
    assert beside == [cells_of(tab), found], change


def cells_of(tab):
    """But for formulas, whose values may change."""
    cells = (((line, at), cell) for line, row in enumerate(tab.rows, 1) for at, cell in enumerate(row))
    return {place: cell for place, cell in cells if cell not in ("", Special.FORMULA) and cell == cell}


def long_rows(seed, loader):
    """Enough for some stretches to be passed over."""
    chance, rows = Random(seed), test_stretches.plain_rows(8)
    return rows + [test_stretches.new_row(chance, loader, rows) for _ in range(10)]


def workbook_seeds():
    shown = [
        Shown(0.5, "0.00%", "50.00%"),
        Shown(7, '"No. "000;(0)', "No. 007"),
        Shown(45000, "d/m/yy", "15/3/23"),
    ]
    rows = [*grid("id,a,b / x,1,2 / y,3,4"), shown]
    formulas = test_xlsx_writer.with_formulas("SUM(A1:A5)", "S!$A$2*B1", "SUM(A:A)")
    plain = [
        saved("xlsx", rows, ["A2:A3"]),
        saved("ods", rows, ["A2:A3"]),
        formulas,
        saved("xlsx", long_rows(0, "csv")),
        *(test_stretches.resaved(long_rows(seed, "xlsx")) for seed in range(8)),
        unwrap(test_xlsx_writer.shop)(),
    ]
    typed = (with_layout(n, unzipped(typed_sheet(n, "xlsx")[0].content)) for n in range(8))
    return [*map(unzipped, plain + examples("*.xlsx")), *typed]


@cache
def readers(layout, loader):
    files = {name: yaml.safe_load(text) for name, text in config_for([(layout, loader)]).items()}
    config = read_config(files["config.yaml"] | {"types": files["types.yaml"]}, Overrides(), str(REPOSITORY))
    return readers_of(config, Router(config), str(REPOSITORY.resolve() / f"data/{layout}/a.{loader}"))


def check_merge(content, chance):
    """Of three versions of a text. Now and then, of two random branches of any sheet, against their model."""
    if chance.random() < 0.02:
        case = Case(chance.getrandbits(32))
        merge = Merge(readers(case.layout, case.loader), *map(case.file, (case.base, case.ours, case.theirs)))
        case.check(bool(merge.result(Side.OURS).conflicts), lambda winner: merge.result(winner).content)
    layout, content = without_layout(content)
    some = readers(KINDS[(layout or 0) % len(KINDS)][0], "csv")
    base, ours, theirs = [*content.split(CUT), content, content][:3]

    def raw(content):
        return RawFile("csv", content, some[0].loader.options, 1)

    def rows(content):
        return sorted(
            sorted(filter(None, row)) for row in read_contents(raw(content)).tabs[""].rows if any(row)
        )

    try:
        alone, merge = Merge(some, base, base, theirs).result(Side.OURS), Merge(some, base, ours, theirs)
        results = {side: merge.result(side) for side in Side}
        merge.result(None)
    except LoadError:
        return
    assert not alone.conflicts and rows(alone.content) == rows(theirs)
    known = {cell for each in (base, ours, theirs) for row in rows(each) for cell in row}
    assert {cell for each in results.values() for row in rows(each.content) for cell in row} <= known
    one, other = (raw(each.content) for each in results.values())
    if (conflicts := results[Side.OURS].conflicts) and one != other and not re.search(rb"[<>|=]{7}", content):
        marked = raw(marked_text(one, other, conflicts)[0])
        for side, result in results.items():
            assert rows(settled_text(marked, side) or marked.content) == rows(result.content), side


def merge_seeds():
    cases = (each for each in map(Case, range(3 * len(KINDS))) if each.loader == "csv")
    versions = ((each, map(each.file, (each.base, each.ours, each.theirs))) for each in cases)
    return [with_layout(each.seed % len(KINDS), CUT.join(files)) for each, files in versions]


def delimited_seeds():
    typed = (with_layout(number, typed_sheet(number, "csv")[0].content) for number in range(LAYOUTS))
    long = (saved("csv", long_rows(seed, "csv")) for seed in range(8))
    return [
        *typed,
        *long,
        *texts_in("formats/sheets/test_delimited.py", having="[,;\t].*\n"),
        *examples("*.csv"),
    ]


TARGETS = {
    "delimited": Target(check_delimited, delimited_seeds),
    "workbooks": Target(check_workbook, workbook_seeds, bytewise=0.1, from_file=unzipped),
    "merges": Target(check_merge, merge_seeds, bytewise=0.2),
}
