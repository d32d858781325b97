import csv
import io
import random
from datetime import date

import pytest

from fsmr.formats.content import FileText, RawFile
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.changes import DeleteColumn, DeleteLine, InsertColumn, InsertLine, SetCell
from fsmr.formats.sheets.writing import write_changes


def written(text, *changes, **options):
    file = RawFile("csv", text.encode() if isinstance(text, str) else text, options, 1)
    edits, content = write_changes(file, changes)
    assert FileText(file).edited(edits) == content
    return content.decode() if isinstance(text, str) else content


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("id,x\r\na,1", 2, "id,x\r\na,2"),
        ('"id","x"\n"a","b"\n', "c", '"id","x"\n"a","c"\n'),
        ('"id","x"\n"a","b,c"\n', "d", '"id","x"\n"a","d"\n'),
        ('id,x\na,"b,c"\n', "d", "id,x\na,d\n"),
        ("id,x\na,b\n", 'say "hi"\n', 'id,x\na,"say ""hi""\n"\n'),
        ("id,x\na,b\n", " ", 'id,x\na," "\n'),
        ("id,x\na,b\n", "=1+1", "id,x\na,=1+1\n"),
        ("id;x\na;1\n", "2,5", "id;x\na;2,5\n"),
        ("id,x\na,1\n", 0.1 + 0.2, "id,x\na,0.30000000000000004\n"),
        ("id,x\na,\n", date(2024, 2, 1), "id,x\na,2024-02-01\n"),
        ("id,x\na\nb,1\n", 3, "id,x\na,3\nb,1\n"),
        ("id,x\na\nb,1\n", None, "id,x\na\nb,1\n"),
        ("id, x  , y\na,  b  , c\n", "d", "id, x  , y\na,  d  , c\n"),
    ],
)
def test_a_cell_is_quoted_as_its_neighbours_are(old, value, new):
    assert written(old, SetCell("", 2, 1, value)) == new


def test_the_encoding_and_its_mark_stay():
    old = "id,x\na,b\n".encode("utf-16")
    assert written(old, InsertLine("", 2, {0: "é"})) == "id,x\na,b\né,\n".encode("utf-16")
    with pytest.raises(LoadError, match="encoding cannot hold"):
        written(b"id,x\na,b\n", SetCell("", 2, 1, "剣"), encoding="cp1252")


def test_without_quotes_a_delimiter_is_refused():
    with pytest.raises(LoadError, match="needs quotes") as refusal:
        written("id,x\na,b\n", SetCell("", 2, 1, "c,d"), quote=False)
    assert (refusal.value.first.line, refusal.value.first.column) == (2, 3)


def test_a_new_column_passes_over_lines_that_are_no_rows():
    column = InsertColumn("", 0, {2: "y"})
    assert written("sep=;\nid;x\n\na;1\n", column) == "sep=;\nid;y;x\n\na;;1\n"


@pytest.mark.parametrize("seed", range(200))
def test_many_changes_give_what_a_model_does(seed):
    chance = random.Random(seed)
    quoting, newline = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), chance.choice(["\n", "\r\n"])
    is_open = chance.random() < 0.5

    def word():
        return chance.choice(["a", "bb", "", "c,d", 'e"f', "g\nh"])

    def saved(rows):
        text = io.StringIO()
        csv.writer(text, quoting=quoting, lineterminator=newline).writerows(rows)
        return text.getvalue().removesuffix(newline if is_open else "")

    rows = [[*"wxyz"], *([word() for _ in range(4)] for _ in range(4))]
    old, changes = saved(rows), []
    column = InsertColumn("", chance.randrange(4), {line: word() for line in range(1, 6)})
    has_column, gone = chance.random() < 0.3, chance.choice([None, None, *range(4)])
    changes += [column] * has_column + [DeleteColumn("", gone)] * (gone is not None)
    order = [
        each
        for at in range(4)
        for each in [at] * (at != gone) + [column] * (has_column and at == column.index)
    ]
    expected = []
    for line, row in enumerate(rows, 1):
        cells = {**dict(enumerate(row)), column: column.cells[line]}
        for index in chance.sample(range(4), chance.randrange(3)):
            cells[index] = word()
            changes.append(SetCell("", line, index, cells[index]))
        if line > 1 and chance.random() < 0.3:
            changes.append(DeleteLine("", line))
        else:
            expected.append([cells[each] for each in order])
        for _ in range(chance.choice([0, 0, 1, 2])):
            changes.append(InsertLine("", line, {each: word() for each in order}))
            expected.append(list(changes[-1].cells.values()))
    assert written(old, *changes, delimiter=",", quote=True) == saved(expected)
