"""A document's edits: they change what was asked for, and no other byte."""

import copy
import random

import pytest

from fsmr.core.fields import part_at
from fsmr.formats import Change, EditError, document, load

YAML = """\
# items
name: 'Iron'  # kept
stats:
  hp: 0x1F
  tags: [a, "b", {c: 1}]
recipe:
- item: ore
  count: 2
-   item: coal
blank:
notes: !replace
  - one  # kept
  - two
text: |-
  long
end: {}
"""
JSON = """\
{
  "name": "Iron",
  "stats": {"hp": 1, "tags": ["a", [], {"c": null}]},
  "recipe": [
    {"item": "ore"},
    2.5
  ]
}"""
JSON5 = """\
{ // items
  name: 'Iron', // kept
  stats: {hp: 0x1F, 'tags': ["a", {},],},
  recipe: [
    1,
    2 // kept
  ],
}
"""
TOML = """\
# items
name = 'Iron' # kept
size.w = 1
size.h = 2

[stats]
tags = ["a", {c = 1, d = \"""x\"""}]
made = 2020-01-02

[stats.more]
hp = 0x1F

[[recipe]]
item = "ore"
count = 2

[[recipe]]
item = "coal"
count = 1
"""
SAMPLES = {
    "yaml": YAML,
    "json": JSON,
    "json5": JSON5,
    "jsonl": '{"id": "a", "n": [1, 2]}\n\n{"id": "b"}\n3\n',
    "toml": TOML,
    "csv": 'id,note,n\na,"x, y",1\n\nb,"two\nlines",2\nc,,3',
    "tsv": "id\tnote\na\tx\nb\ty\n",
}
TEXTS = [
    "steel",
    "it's",
    'say "x"',
    "a, b",
    "no",
    "1.10",
    "[x]",
    "a: b",
    "é\\t",
    "日本😀",
    "- z",
    "*a",
    "a\nb",
    "#1",
]


def paths(data, path=()):
    if isinstance(data, list | dict):
        for step in data if isinstance(data, dict) else range(len(data)):
            yield (*path, step)
            yield from paths(data[step], (*path, step))


def edited(name, text, method, *arguments, **options):
    found = document(name, text.encode(), options)
    return found.edit([Change(method, *arguments)]).content.decode()


def some_edit(chance, name, data):
    """A method and its arguments. `data` is changed to what they ask for."""
    is_sheet = name in ("csv", "tsv")
    path = chance.choice(list(paths(data)))
    parent, step = part_at(data, path[:-1]), path[-1]
    value = chance.choice(TEXTS[:-1] if is_sheet else [*TEXTS, 7, -2.5, True])
    kind = chance.choice(["set", "key", "insert", "delete"])
    if is_sheet:
        kind = "set" if len(path) > 1 else kind if kind == "delete" else "insert"
    if kind == "set" and not isinstance(parent[step], list | dict):
        parent[step] = value
        return "set", path, value
    key = next(each for each in chance.sample(TEXTS, len(TEXTS)) if each not in parent)
    if kind == "key" and isinstance(parent, dict) and step != "!replace":
        parent[key] = parent.pop(step)
        return "rename", path, key
    if kind == "delete" and step != "!replace" and len(parent) > 1:
        del parent[step]
        return "delete", path
    if isinstance(parent, list):
        item = dict.fromkeys(parent[step], value) if isinstance(parent[step], dict) else value
        parent.insert(index := step + chance.randint(0, 1), item)
        return "insert", (*path[:-1], index), item
    if "!replace" in parent:
        return some_edit(chance, name, data)
    parent[key] = chance.choice([value, [value, {"k": 1}]])
    return "insert", (*path[:-1], key), parent[key]


@pytest.mark.parametrize("name", SAMPLES)
def test_any_edit_gives_the_data_that_was_asked_for(name):
    chance = random.Random(name)
    for _ in range(40):
        end, encoding = chance.choice(["\n", "\r\n"]), chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        content = SAMPLES[name].replace("\n", end).encode(encoding)
        data = load(name, content, {})
        for _ in range(4):
            found, (method, *arguments) = document(name, content, {}), some_edit(chance, name, data)
            edits = found.edit([Change(method, *copy.deepcopy(arguments))]).edits
            before, content = content.decode(encoding), found.text.edited(edits)
            assert load(name, content, {}) == data
            after = content.decode(encoding)
            assert after.encode(encoding) == content
            if method != "delete":
                assert after.count("kept") == before.count("kept")
            if len(edits) == 1 and method == "set":
                start, stop = found.text.offsets(edits[0].span)
                first, last = found.text.offsets(found.span(arguments[0]))
                assert first <= start <= stop <= last
                assert after == before[:start] + edits[0].text + before[stop:]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_path_at_a_scalar_is_its_own(name):
    found = document(name, SAMPLES[name].replace("\n", "\r\n").encode(), {})
    for path in paths(found.data):
        start, end = found.text.offsets(found.span(path, "value"))
        if end > start and not isinstance(part_at(found.data, path), list | dict):
            assert found.path_at(start) == found.path_at(end - 1) == path


@pytest.mark.parametrize(
    ("name", "before", "edit", "after"),
    [
        ("yaml", "a: &x 'b' # c\n", ("set", ["a"], "it's"), "a: &x 'it''s' # c\n"),
        ("yaml", "a: b", ("set", ["a"], "no"), 'a: "no"'),
        ("yaml", "a:\nb: 0x0F", ("set", ["a"], 1), "a: 1\nb: 0x0F"),
        ("yaml", "a: >\n  b\n", ("set", ["a"], "c\n"), "a: >\n  c\n"),
        ("yaml", "- a: 1\r\n  b: 2\r\n", ("delete", [0, "a"]), "- b: 2\r\n"),
        ("yaml", "- a: 1 # c\r\n", ("insert", [0, "b"], [1]), "- a: 1 # c\r\n  b: [1]\r\n"),
        ("yaml", "a:\n- 1\nb: 2", ("delete", ["a", 0]), "a:\n  []\nb: 2"),
        ("json", "[\n 1,\n 2\n]", ("delete", [1]), "[\n 1\n]"),
        ("json5", "{\n a: 1 // c\n}", ("insert", ["b"], 2), "{\n a: 1, // c\n b: 2\n}"),
        ("jsonl", "", ("insert", [0], {"a": 1}), '{"a": 1}\n'),
        ("toml", "[a]\n[a.b]\nc = 1", ("rename", ["a"], "x y"), '["x y"]\n["x y".b]\nc = 1'),
        ("toml", "[a]\n[a.b]\n", ("insert", ["a", "c"], 1), "[a]\nc = 1\n[a.b]\n"),
        ("csv", 'a;b\n"x";y\n', ("set", [0, "a"], "z"), 'a;b\n"z";y\n'),
        ("csv", "a,b\n", ("insert", [0], {"a": "1", "b": "x,y"}), 'a,b\n1,"x,y"\n'),
        ("xml", "<r a='x'><b> x </b></r>", ("set", ["b"], "<"), "<r a='x'><b> &lt; </b></r>"),
        ("xml", "<r a='x'>x</r>", ("set", ["a"], "'"), "<r a='&#39;'>x</r>"),
        ("xml", "<x a='x'>x</x>", ("set", ["#text"], "y"), "<x a='x'>y</x>"),
        ("unity", "--- !u!1 &2\nA:\n  b: c\n", ("set", [0, "fields", "b"], "d"), "--- !u!1 &2\nA:\n  b: d\n"),
        ("lines", "a\nb\n", ("set", [1], "c"), "a\nc\n"),
    ],
)
def test_the_style_stays(name, before, edit, after):
    assert edited(name, before, *edit) == after


@pytest.mark.parametrize(
    ("name", "text", "edit", "reason"),
    [
        ("yaml", "a: &x 1\nb: *x", ("set", ["a"], 2), "without changing more"),
        ("yaml", "a: &x 1\nb: *x", ("delete", ["a"]), "without changing more"),
        ("yaml", "a: 1\nb: 2", ("rename", ["a"], "b"), "a key already"),
        ("json", "[]", ("insert", [1], 2), "nor a place in a list"),
        ("json", "[", ("delete", [0]), "does not parse"),
        ("toml", "a = 1", ("set", ["a"], None), "no null"),
        ("csv", "a\nx\ny", ("rename", [0, "a"], "b"), "without changing more"),
        ("csv", "a,b\nx,y\nq,r", ("set", [0, "a"], "#1"), "without changing more"),
        ("msgpack", "a", ("set", [], 2), "does not edit this format"),
    ],
)
def test_what_cannot_be_done_exactly_is_refused(name, text, edit, reason):
    with pytest.raises(EditError, match=reason):
        edited(name, text, *edit)
