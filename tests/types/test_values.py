"""Reading, completing, keys and finding, each on plain values."""

import copy
import datetime

import pytest
from declared import field_of, system_of

from fsmr.formats.sheets.cells import Converter
from fsmr.types.completing import Completers
from fsmr.types.errors import invalid
from fsmr.types.model import Named, Wanted
from fsmr.types.reading import KeyReader, Readers
from fsmr.types.scalars import Reading


def read(declaration, value, converter=None):
    system, field = field_of(declaration)
    reading, before = Reading(converter), copy.deepcopy(value)
    found = Readers(system).of_field(field)(value, ("f",), reading)
    assert repr(value) == repr(before)
    return found, reading.problems


def completed(declaration, row):
    problems = []
    return Completers(field_of(declaration)[0]).of(Named("Row"))(row, problems), problems


def said(problems):
    return " ".join(f"{each.message} {each.hint}" for each in problems)


@pytest.mark.parametrize(
    ("declaration", "given", "value"),
    [
        ("int", " 42", 42),
        ("int", 3.0, 3),
        ("float", 3, 3.0),
        ("float32", "0.1", 0.1),
        ("bool", "yes", True),
        ("bool", 0, False),
        ("date", "2024/1/5", "2024-01-05"),
        ("bytes", "aGk=", b"hi"),
        ("any", "[1]", "[1]"),
        ("int?", "", None),
        ("str?", "", ""),
        ("Rarity", "selten", "rare"),
        ("Element", "ice|fire", ["ice", "fire"]),
        ("{type: ref<items>, none: 0}", 0, None),
        ("{type: int, none: 0}", "0.0", None),
        ("{type: int, none: '-'}", "-", None),
        ("list<int>", "1;2;3", [1, 2, 3]),
        ("list<int>", 5, [5]),
        ("list<str>", "[1.10, 'a,b']", ["1.10", "a,b"]),
        ("{type: list<list<int>>, separator: ';'}", "1,2;3", [[1, 2], [3]]),
        ("list<Cost>", "ash:2, elm", [{"item": "ash", "count": 2}, {"item": "elm"}]),
        ("{type: Cost, separator: '*'}", "ash*2", {"item": "ash", "count": 2}),
        ("Cost", {"amount": "2"}, {"count": 2}),
        ("map<int, float>", "1:2|3:4", {1: 2.0, 3: 4.0}),
        ("map<Rarity, int>", {"selten": 1}, {"rare": 1}),
        ("ref<prices>", "ash:7", ["ash", 7]),
        ("Effect", "heal:5", {"kind": "heal", "amount": 5}),
        ("Effect", {"kind": "say", "amount": "5"}, {"kind": "say", "amount": "5"}),
        ("Cost", {"!replace": {"count": "2"}}, {"!replace": {"count": 2}}),
        ("Cost", {"count": {"!unset": True}}, {"count": {"!unset": True}}),
    ],
)
def test_reading(declaration, given, value):
    assert repr(read(declaration, given)) == repr((value, []))


@pytest.mark.parametrize(
    ("declaration", "given", "path", "words"),
    [
        ("int", "1.5", (), 'f is "1.5", which is not a whole number'),
        ("int", True, (), "not a whole number"),
        ("int64", 1e17, (), "lost digits"),
        ("float", "1,250", (), "without commas"),
        ("str", 1.1, (), "Put it in quotes"),
        ("date", "2024-02-30", (), "not a date"),
        ("Rarity", "rar", (), 'Did you mean "rare"?'),
        ("list<int>", "1;x", (1,), 'f.1 is "x"'),
        ("list<int>", "1;2,3", (), "`separator`"),
        ("list<int>", "[1, 2", (), "is not YAML"),
        ("list<int>", {"a": 1}, (), "not a list"),
        ("Cost", {"cont": 1}, ("cont",), 'not a field of Cost Did you mean "count"?'),
        ("Cost", {"amount": 1, "count": 2}, ("amount",), "given twice"),
        ("Cost", "ash:1:2", ("count",), "not a number"),
        ("map<int, int>", {"x": 1}, ("x",), 'a key of f is "x"'),
        ("map<int, int>", {"1": 1, "01": 2}, ("01",), "has the key 1 twice"),
        ("ref<prices>", "ash", (), "2 parts"),
        ("Effect", {"kind": "heel", "amount": 1}, ("kind",), 'Did you mean "heal"?'),
        ("Effect", {"amont": 1}, ("amont",), 'Did you mean "amount"?'),
    ],
)
def test_what_cannot_be_read(declaration, given, path, words):
    _, problems = read(declaration, given)
    assert [each.field for each in problems] == [("f", *path)]
    assert words in said(problems)


def test_cells():
    cells = Converter({"decimal": ","})
    assert read("list<float>", "1,5", Converter({"decimal": ",", "list_separator": ";"})) == ([1.5], [])
    assert read("str", 12.0, cells) == ("12", [])
    assert read("int", 100 * 1.1, cells) == (110, [])
    assert read("any", "{a: 1}", cells) == ({"a": 1}, [])


@pytest.mark.parametrize(("kind", "amount"), [("heal", 5), ("say", "5")])
def test_a_patch_without_its_tag_is_read_once_the_tag_is_known(kind, amount):
    patch, problems = read("Effect", {"amount": "5"})
    row, more = completed("Effect", {"f": {"kind": kind, **patch}})
    assert (row["f"]["amount"], problems, more) == (amount, [], [])


@pytest.mark.parametrize(
    ("declaration", "row", "value"),
    [
        ("{type: int, default: 3}", {}, 3),
        ("{type: 'int?', default: 3}", {"f": None}, None),
        ("int?", {}, None),
        ("list<int>", {}, []),
        ("map<str, int>", {}, {}),
        ("Element", {}, []),
        ("Element", {"f": ("acid", "fire", "acid")}, ["fire", "acid"]),
        ("float", {"f": 1}, 1.0),
        ("{type: float32, max: 0.1}", {"f": 0.1}, 0.1),
        ("uint64", {"f": 2**64 - 1}, 2**64 - 1),
        ("date", {"f": datetime.date(2024, 1, 5)}, "2024-01-05"),
        ("{type: int, none: 0, min: 1}", {"f": 0}, None),
        ("Cost", {"f": {"count": 2, "item": "ash"}}, {"item": "ash", "count": 2}),
        ("Effect", {"f": {"amount": 1, "kind": "heal"}}, {"kind": "heal", "amount": 1, "target": None}),
        ("{type: int, min: 1}", {"f": invalid()}, invalid()),
        ("{type: list<Cost>, min: 2}", {"f": invalid()}, invalid()),
    ],
)
def test_completing(declaration, row, value):
    assert repr(completed(declaration, row)) == repr(({"f": value}, []))


@pytest.mark.parametrize(
    ("declaration", "value", "words"),
    [
        ("int", "5", "not a whole number"),
        ("int", 2**53, "outside the range of int"),
        ("int32", -(2**31) - 1, "from -2,147,483,648 to 2,147,483,647"),
        ("float32", 1e39, "too large for float32"),
        ("float", float("nan"), "not a finite number"),
        ("float", float("inf"), "not a finite number"),
        ("{type: float, min: 0, max: 1}", 1.5, "f is 1.5, and the maximum is 1"),
        ("{type: int, min: 1}", 0, "the minimum is 1"),
        ("{type: str, max: 2}", "abc", "f has 3 characters, and the maximum is 2"),
        ("{type: list<int>, min: 1}", [], "has 0 items"),
        ("{type: str, pattern: '[a-z]+'}", "a1", "does not match"),
        ("Rarity", "epic", "Choose from: common, rare, 007."),
        ("list<int>", [None], "f.0 is null"),
        ("Cost", {"item": "ash", "cont": 1}, 'Did you mean "count"?'),
        ("Effect", {"kind": []}, "not a variant of Effect"),
    ],
)
def test_what_cannot_be_completed(declaration, value, words):
    _, [problem] = completed(declaration, {"f": value})
    assert words in said([problem])
    assert not problem.is_missing


@pytest.mark.parametrize(("declaration", "name"), [("Cost", "item"), ("Effect", "kind")])
def test_a_missing_field_is_told_apart(declaration, name):
    _, [problem] = completed(declaration, {"f": {}})
    assert (problem.field, problem.is_missing) == (("f", name), True)


def test_rows_do_not_share_a_default():
    complete = Completers(field_of("{type: list<int>, default: [1]}")[0]).of(Named("Row"))
    complete({}, [])["f"].append(2)
    assert complete({}, []) == {"f": [1]}


def test_depth():
    node = {}
    for _ in range(98):
        node = {"children": [node]}
    assert read("Node", node)[1] == completed("Node", {"f": node})[1] == []
    node["children"] = [node, node]
    assert "more than 200 levels deep, or contains itself" in said(completed("Node", {"f": node})[1])


@pytest.mark.parametrize(
    ("table", "given", "key"),
    [
        ("items", ["ash"], "ash"),
        ("items", 7, "7"),
        ("items", 1.5, None),
        ("prices", ["ash", "7"], ("ash", 7)),
        ("prices", ("ash", 2**31), None),
        ("prices", "ash", None),
        ("strings", ("de", "a"), ("de", "a")),
        ("strings", ("fr", "a"), None),
    ],
)
def test_keys(table, given, key):
    system, problems = system_of(), []
    assert KeyReader(system, system.tables[table])(given, problems) == key
    assert len(problems) == (key is None)


def test_finding():
    system = system_of("""
        Row:
          fields:
            code: {type: int, unique: true}
            icon: asset<art>?
            tree: Node
            effects: list<Effect>
            names: map<ref<items>, text<strings>>
    """)
    row = {
        "code": 1,
        "icon": "a.png",
        "tree": {"children": [{"children": [], "item": "elm"}, invalid()], "item": None},
        "effects": [{"kind": "heal"}, {"kind": "say", "gift": "ash"}, {"kind": "say", "gift": invalid()}],
        "names": {"oak": "oak_name"},
    }

    def found(wanted):
        return {path: value for path, _, _, value, _ in system.visit(Named("Row"), wanted)(row)}

    assert found(Wanted.REFS) == {
        ("tree", "children", 0, "item"): "elm",
        ("effects", 1, "gift"): "ash",
        ("names", "oak"): "oak",
    }
    assert found(Wanted.ASSETS | Wanted.TEXTS) == {("icon",): "a.png", ("names", "oak"): "oak_name"}
    assert found(Wanted.UNIQUE) == {("code",): 1}
    assert not system.contains(Named("Node"), Wanted.ASSETS)
