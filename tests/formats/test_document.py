"""From a place in the loaded data to its line and column, and from a line to its excerpt."""

import pytest

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.spans import Span
from fsmr.formats import document, excerpter

YAML = """\
base: &base
  hp: 5
é:
  <<: *base
  recipe:
    - item: iron
    - [1, !ref {to: x}]
copy: *base
7: seven
"""
JSON5 = """\
{ // "b": [
  a: {'b': [1, {}, "]"]},
  "\\u0063": 2,
}"""
TOML = '''\
text = """
[fake]
"""
[[item]]
id = 1.5 # [x]
[[item]]
"s p".hp = [
  1979-05-27 07:32:00.5,
  {a = 'x'},
]
[item.more]
z = 1
'''
CSV = 'Title;;\nid;note;s.hp\n\n1;"a;\nb";5\n2;;6\n'


@pytest.mark.parametrize(
    ("name", "text", "places"),
    [
        (
            "yaml",
            YAML,
            {(): (1, 1), ("é", "recipe"): (5, 3), ("é", "recipe", 0, "item"): (6, 7), (7,): (9, 1)},
        ),
        ("yaml", YAML, {("é", "hp"): (2, 3), ("copy",): (8, 1), ("copy", "hp"): (2, 3)}),
        ("yaml", YAML, {("é", "recipe", 1, 1, "!ref", "to"): (7, 17), ("é", "recipe", -1): (7, 7)}),
        ("yaml", YAML, {("é", "recipe", 9): (5, 3), ("é", "recipe", "x"): (5, 3), (7, 0): (9, 1)}),
        ("yaml-docs", "a: 1\r---\rb: 2\r", {(1, "b"): (3, 1)}),
        ("yaml-1.1", "a: 1\non: 2", {(True,): (2, 1)}),
        ("json", '[\r\n {"a": "\\"{",\r\n  "b": [1, 2]}]', {(0,): (2, 2), (0, "b", 1): (3, 12)}),
        ("json5", JSON5, {("a", "b"): (2, 7), ("a", "b", 2): (2, 20), ("c",): (3, 3), ("b",): (1, 1)}),
        ("jsonl", '1\n\n{"a": 1, "b": 2}\n', {(1, "b"): (3, 10), (5,): (1, 1)}),
        ("toml", TOML, {("item", 0, "id"): (5, 1), ("item", 1): (6, 3), ("fake",): (1, 1)}),
        ("toml", TOML, {("item", 1, "s p", "hp", 1, "a"): (9, 4), ("item", 1, "more", "z"): (12, 1)}),
        (
            "toml",
            "t = { # }\n  a = {\n    b = 1, },\n  c = 2,\n}",
            {("t", "a", "b"): (3, 5), ("t", "c"): (4, 3)},
        ),
        ("csv", CSV, {(0, "note"): (4, 3), (0, "s.hp"): (5, 4), (1, "s.hp"): (6, 4), (1, "x"): (6, None)}),
        ("lines", "a\nb\n", {(1,): (2, 1), (2,): (1, 1)}),
        ("text", "a\nb\n", {(): (1, 1)}),
        ("bytes", "a", {(): None}),
        ("msgpack", "a", {(): None}),
        ("yaml", "a: [", {("a",): None}),
    ],
    ids=lambda value: value[:9] if isinstance(value, str) else "",
)
def test_places(name, text, places):
    locate = document(name, text.encode(), {}).span
    assert {at: (found := locate(at)) and found[:2] for at in places} == places


@pytest.mark.parametrize(
    ("name", "text", "path", "key", "value"),
    [
        ("yaml", "é:\r\n  - [1, {b: 2}]  # c\r\n\r\nz: 1", ("é",), "é", "- [1, {b: 2}]"),
        ("yaml", "'a': |\n  x\n\nb: 1", ("a",), "'a'", "|\n  x"),
        ("yaml", "a:\n  b:\n    c: 1\n\n# d\ne: 1", ("a",), "a", "b:\n    c: 1"),
        ("json", '{"a" : [1,\n 2] }', ("a",), '"a"', "[1,\n 2]"),
        ("json5", "{a: 'x\\\ny' /* c */}", ("a",), "a", "'x\\\ny'"),
        ("jsonl", '1\n{"a": -1.5e3}', (1, "a"), '"a"', "-1.5e3"),
        ("toml", "a.b = 1979-05-27 07:32:00.5 # c", ("a", "b"), "b", "1979-05-27 07:32:00.5"),
        ("toml", "[a]\nb = [1]\n\n[c]", ("a",), "a", "a]\nb = [1]"),
        ("toml", "[a.b]\n[a]", ("a",), "a", "a"),
        ("jsonl", '1\r\r\n{"a":\r2}\r\r\n', (1, "a"), '"a"', "2"),
        ("lines", "a\rb\nc\r", (1,), "c\r", "c\r"),
        ("xml", '<r><a b = "1>"/></r>', ("a", "b"), "b", '"1>"'),
        ("xml", "<r><a>é\n</a ></r>", ("a",), "<a", "é\n</a >"),
        ("unity", "--- !u!1 &2\nA:\n  b: {c: 1}\n", (0, "fields", "b"), "b", "{c: 1}"),
        ("csv", 'a,b\n"x\ny",2', (0, "a"), '"x\ny"', '"x\ny"'),
        ("lines", "a\nbc\n", (1,), "bc", "bc"),
    ],
)
def test_where_a_key_and_its_value_end(name, text, path, key, value):
    found = document(name, text.encode(), {})
    assert [found.text.of(found.span(path, extent)) for extent in ("key", "value")] == [key, value]


def test_an_error_underlines_its_span_as_far_as_its_first_line_goes():
    shown = [Diagnostic("bad").at(Span(1, 3, *end), "- a: bc ") for end in [(1, 3), (1, 5), (2, 1)]]
    assert [each.render("error").splitlines()[-1][8:] for each in shown] == ["  ^", "  ^^", "  ^^^^^"]
    assert {"end_line": 1, "end_column": 5}.items() <= shown[1].as_dict().items()


def test_nested_columns():
    locate = document("csv", CSV.encode(), {"nest": True}).span
    assert locate((1, "s", "hp")) == locate((1, "s")) == locate((1, "s", "hp", [])) == Span(6, 4, 6, 5)


@pytest.mark.parametrize("name", ["lines", "jsonl"])
def test_a_later_piece(name):
    assert document(name, b"1\r\n2\r\n", {}, first_line=40).span((1,)) == Span(41, 1, 41, 2)
    excerpt = excerpter(name, b"1\r\n2\r\n", {}, first_line=40)
    assert [excerpt(line) for line in (39, 41, 50)] == [None, "2", None]


def test_excerpts():
    assert excerpter("yaml", b"a: [\rb: \xff\r", {})(2) == "b: \ufffd"
    assert excerpter("csv", "a\nCafé".encode("utf-16"), {})(2) == "Café"
    assert excerpter("msgpack", b"abc", {})(1) is None
    assert excerpter("xlsx", b"abc", {})(1) is None
