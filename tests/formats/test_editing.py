"""A document's edits: they change what was asked for, and no other byte."""

import os
import random
import re

import pytest

from fsmr.core.fields import part_at
from fsmr.formats import Change, EditError, document, load
from fsmr.formats.changes import paths_in

ROUNDS = int(os.environ.get("FSMR_EDITS", "40"))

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
    "yaml-docs": "# items\n---\na: 1\n--- # kept\n- - x\n  - y\n- z: [\n    1,  # kept\n    2\n  ]\n",
    "json": JSON,
    "json5": JSON5,
    "jsonl": '{"id": "a", "n": [1, 2]}\n\n{"id": "b"}\n3\n',
    "toml": TOML,
}
TEXTS = [
    *("steel", "it's", 'say "x"', "a, b", "no", "1.10", "1e3", "004512", "#ff8800", "[x]", "a: b", "é\\t"),
    *("日本😀", "- z", "*a", "", " x", "2024-01-02", "a\nb", "a\n\nb c\n", "\x85", "---", "null"),
]


ODD_YAML = """\
%YAML 1.2
--- # items
"quoted key" :   &one 1
plain: over
  two lines
quotes: "over
  two lines"
below: # kept
    &list
    -   # kept
        a: 1

    - - - deep
    -
    - &map
      a: {b: , c: !replace [
        1, 2,
        3 ] }
folded: >2
   first
  second

last: [ # kept
  a, b,  # kept
  c, ]
...
"""
ODD_TOML = """\
# items
a.x = 1
b = [ # kept
  1, 2, # kept
  3,
]
a . "y" = {c = [], d = {}}
[t.u]
v = '''
x'''
[[recipe]]
[other]
  k = 1
[t] # kept
w.x = 1
[[recipe]]
[recipe.sub]
z = 1
"""
ODD_JSON5 = """\
// items
[ /* kept */ 1 /* kept */ , {a : 1
    , b : 2
    },
  [ // kept
  ], 3, // kept
  4 /* kept
  */
]"""


def edited(name, text, *changes, **options):
    return (
        document(name, text.encode(), {})
        .edit([Change(*each) for each in changes], **options)
        .content.decode()
    )


def some_value(chance, name, depth=2):
    count = chance.randint(0, 3)
    match chance.randrange(6 if depth else 4):
        case 0:
            return chance.choice([7, -2.5, 1e20, True, False, *[None] * (name != "toml")])
        case 4:
            return [some_value(chance, name, depth - 1) for _ in range(count)]
        case 5:
            return {
                chance.choice(["k", "item", *TEXTS]): some_value(chance, name, depth - 1)
                for _ in range(count)
            }
    return chance.choice(TEXTS)


def some_changes(chance, name, data, path=()):
    """Adds up to what is returned with them: a model that shares no code with the product."""
    changes, entries, is_list = [], [], isinstance(data, list)
    free = [key for key in chance.sample(TEXTS, 4) if key not in data]
    is_tag = not is_list and "!replace" in data
    is_tables = name == "toml" and is_list and data and isinstance(data[0], dict)

    def insert(index):
        while not is_tag and (is_list or free) and chance.random() < 0.06:
            value = some_value(chance, name)
            entries.append((index if is_list else free.pop(), {"item": value} if is_tables else value))
            changes.append(Change("insert", (*path, entries[-1][0]), entries[-1][1]))

    for step, value in enumerate(data) if is_list else data.items():
        insert(step)
        at, draw = (*path, step), chance.random()
        if draw < 0.06 and not is_tag:
            changes.append(Change("delete", at))
            continue
        if draw < 0.12:
            value = {"item": some_value(chance, name)} if is_tables else some_value(chance, name)
            value = {"item": value} if name == "toml" and step == "recipe" else value
            changes.append(Change("set", at, value))
        elif isinstance(value, list | dict):
            inner, value = some_changes(chance, name, value, at)
            changes += inner
        if not is_list and not is_tag and free and chance.random() < 0.04:
            changes.append(Change("rename", at, step := free.pop()))
        entries.append((step, value))
    insert(len(data))
    return changes, [value for _, value in entries] if is_list else dict(entries)


@pytest.mark.parametrize(
    ("name", "sample"),
    [*SAMPLES.items(), ("yaml", ODD_YAML), ("toml", ODD_TOML), ("json5", ODD_JSON5)],
    ids=lambda each: each[:9],
)
def test_any_changes_give_the_data_that_was_asked_for(name, sample):
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        end, encoding = chance.choice(["\n", "\r\n"]), chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        text = sample.rstrip() + chance.choice(["", "\n"])
        content = text.replace("\n", end).encode(encoding)
        data = load(name, content, {})
        for _ in range(4):
            changes, data = some_changes(chance, name, data)
            found = document(name, content, {})
            edits, content = found.edit(changes)
            assert load(name, content, {}) == data
            assert found.text.edited(edits) == content
            after = content.decode(encoding)
            assert after.encode(encoding) == content
            assert "# items" in after or "// items" in after or "items" not in text
            if "\n" not in found.text.text:
                break
            assert set(re.findall("\r?\n", after)) <= {end}


@pytest.mark.parametrize("name", SAMPLES)
def test_what_is_added_anywhere_can_be_taken_out_without_a_trace(name):
    chance = random.Random(name)
    for text in (SAMPLES[name].rstrip(), SAMPLES[name].replace("\n", "\r\n")):
        data = load(name, text.encode(), {})
        for path in [(), *paths_in(data)]:
            parent = part_at(data, path)
            if not isinstance(parent, list | dict) or "!replace" in parent:
                continue
            for step in range(len(parent) + 1) if isinstance(parent, list) else ["new"]:
                value = {"item": some_value(chance, name)} if chance.random() < 0.5 or "recipe" in path else 1
                after = edited(name, text, ("insert", (*path, step), value))
                assert edited(name, after, ("delete", (*path, step))) == text


def changed_to(name, before, after):
    """The text that comes of setting the whole of one text's data to another's."""
    return edited(name, before, ("set", (), document(name, after.encode(), {}).data))


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("yaml", "a: &x 'b' # c\n", "a: &x 'it''s' # c\n"),
        ("yaml", "a: b\nc: ''", "a: '004512'\nc: ''"),
        ("yaml", "a: b", 'a: "no"'),
        ("yaml", "a: b", 'a: "#ff8800"'),
        ("yaml", "a: b", "a: one, [two]"),
        ("yaml", "a: [b]", 'a: ["one, two"]'),
        ("yaml", "- a: no\n- a: x", "- a: no\n- a: yes"),
        ("yaml", 'a: "b"\nc: "d"', 'a: "1e3"\nc: "d"'),
        ("yaml", "a:   # c\nb:", "a: 1   # c\nb:"),
        ("yaml", "a: ~\nb: ~", "a: 1\nb: ~"),
        ("yaml", "a:     0x0F\nb: 1.50\nc: True", "a:     0x1A\nb: 2.00\nc: False"),
        ("yaml", "a: .inf", "a: 1.0e+20"),
        ("yaml", "a: !!str a", "a: !!str b"),
        ("yaml", "a: !!binary AAE=", "a: !!binary /w=="),
        ("yaml-1.1", "a: yes\nb: 1_000", "a: no\nb: 20_000"),
        ("yaml", "a: > # c\n    b\nd: 1\n", f"a: > # c\n    {'word ' * 14}word\n    more\n\n    end\nd: 1\n"),
        ("yaml", "a: b # c\nd: 1", "a: |- # c\n  one\n\n   two\nd: 1"),
        ("yaml", "a:\n  b\n", "a:\n  c\n"),
        ("yaml", "- a: 1\r\n  b: 2\r\n- a: 1\r\n", "- b: 2\r\n- a: 1\r\n"),
        ("yaml", "a: [] # c\nb:\n- 1", "a: # c\n- 2\n- 3\nb:\n- 1"),
        ("yaml", "a: 1\nb:\n    c: [ 1 ]", "a:\n    c: [ 2, 3 ]\nb:\n    c: [ 1 ]"),
        ("yaml", "- a: 1\n\n- a: 3\n", "- a: 1\n\n- a: 2\n\n- a: 3\n"),
        ("yaml", "-\n  a: 1\n# c\n-\n  a: 3\n", "-\n  a: 1\n-\n  a: 2\n# c\n-\n  a: 3\n"),
        ("yaml", "x: {a: 1, b: 2, c: 3}\ny: {a: 1, c: 3}", "x: {a: 1, b: 2, c: 3}\ny: {a: 1, b: 0, c: 3}"),
        ("yaml", "a: [1]\nb: 1", "a: !replace [2]\nb: !unset"),
        ("yaml", "a: !replace\n  - 1\n", "a: !replace\n  - 1\n  - 2\n"),
        ("yaml", "a: !replace 1", "a: !replace b"),
        ("yaml", "a: 1 # c\nb: 2", "z: 1 # c\nb: 2"),
        ("yaml", "a: &x {b: 1, c: 2}\nd: *x\n", "a: &x {b: 1, c: 2}\nd: {<<: *x, c: 3}\n"),
        ("yaml", "a: &x\n  b: 1\nd:\n  <<: *x\n  e: 1", "a: &x\n  b: 1\nd:\n  <<: *x\n  b: 2\n  e: 1"),
        ("yaml", "a: &x\n  b: 1\nd:\n  <<: *x\n", "a: &x\n  b: 2\nd:\n  <<: *x\n"),
        ("yaml", "a: &x 1\nb: *x", "a: &x 2\nb: *x"),
        ("yaml-docs", "a: 1\n---\na: 3\n", "a: 1\n---\na: 2\n---\na: 3\n"),
        ("yaml-docs", "a: 2\n", "a: 1\n---\na: 2\n"),
        ("json", "[\n 1,\n 2\n]", "[\n 1\n]"),
        ("json", '{"a":[1,2]}', '{"a":[1,2,{"b":[1,2],"c":0}]}'),
        ("json", '{\n\t"a": []\n}', '{\n\t"a": [\n\t\t{\n\t\t\t"b": 1\n\t\t}\n\t]\n}'),
        ("json", '["\\u00e9"]', '["\\u00e9", "\\u00fc"]'),
        ("json", '[{\n "a": 1\n}, {\n "a": 2\n}]', '[{\n "a": 1\n}, {\n "a": 2\n}, {\n "a": 3\n}]'),
        ("json5", "{\n a: 1 // c\n}", "{\n a: 1, // c\n b: 2\n}"),
        ("json5", "[\n { a: 'x' },\n]", "[\n { a: 'x' },\n { a: 'y', 'b c': \"it's\" },\n]"),
        ("json5", "[ // c\n]", "[ // c\n1]"),
        ("jsonl", "", '{"a": 1}\n'),
        ("jsonl", '{"a":1,"c":3}\n{"c":3}', '{"a":1,"c":3}\n{"a":2,"c":3}\n{"a":1,"c":[1,2]}'),
        ("toml", "[a]\n[a.b]\nc = 1", '["x y"]\n["x y".b]\nc = 1'),
        ("toml", "[a]\n[a.b]\n", "[a]\nc = 1\n[a.b]\n"),
        ("toml", "a.b = 1\nz = 1", "a.b = 1\na.c = { d = 2 }\nz = 1"),
        ("toml", "a = 1\n", "a = 1\n\n[b]\nc = 1\n"),
        ("toml", "a = 2020-01-02T03:04:05Z", "a = 2021-01-02T03:04:05Z"),
        ("toml", 'a = """\nb\n"""', 'a = """\nsay "x"\n\\\\\n"""'),
        (
            "toml",
            "[[a]]\n  b = 1\n\n[a.c]\n  d = 1\n",
            "[[a]]\n  b = 1\n\n[a.c]\n  d = 1\n\n[[a]]\n  b = 2\n\n[a.c]\n  d = 2\n",
        ),
        ("xml", "<r a='x'><b> x </b></r>", "<r a='&#39;'><b> &lt; </b></r>"),
        ("xml", "<x a='x'>x</x>", "<x b='x'>y</x>"),
        ("unity", "--- !u!1 &2\nA:\n  b: c\n", "--- !u!1 &2\nA:\n  b: d\n"),
        ("lines", "a\nb\n", "a\nc\n"),
    ],
)
def test_each_of_two_texts_is_edited_into_the_other(name, one, other):
    assert changed_to(name, one, other) == other
    assert changed_to(name, other, one) == one


@pytest.mark.parametrize(
    ("name", "before", "change", "after"),
    [
        ("yaml", "# c\n", ("set", ("a", "b"), 1), "# c\na:\n  b: 1\n"),
        ("yaml", "a: |\n  x", ("set", ("b",), 1), "a: |-\n  x\nb: 1"),
        ("yaml", "a: |\n  x\nb: 1", ("delete", ("b",)), "a: |\n  x\n"),
        ("yaml", "a:\nb: 1", ("insert", ("a", 0), "x"), "a:\n  - x\nb: 1"),
        ("yaml", "a: &x 1\nb: *x", ("set", ("b",), 2), "a: &x 1\nb: 2"),
        ("yaml", "a: &x [1]\nb: *x", ("insert", ("b", 1), 2), "a: &x [1]\nb: [1, 2]"),
        ("yaml", "- {a: 1, b: 2}", ("insert", (1,), {"b": 3, "a": 4}), "- {a: 1, b: 2}\n- {a: 4, b: 3}"),
        ("json5", "[1 /* a */, 2, // b\n 3]", ("delete", (2,)), "[1 /* a */, 2 // b\n]"),
        ("toml", "a.b = 1", ("delete", ("a", "b")), "a = {}"),
        ("toml", "[a.b]\nc = 1", ("set", ("a", "d"), 2), "[a.b]\nc = 1\n\n[a]\nd = 2"),
    ],
)
def test_a_change(name, before, change, after):
    assert edited(name, before, change) == after


SHARED = "base: &b\n  drop: ore\n  also: &o [ore]\nx:\n  <<: *b\ny: *b\nz: *o\n"


def test_a_tagged_value_that_is_merged_in_can_be_set():
    before = "a: &x !b 1\nd:\n  <<: *x\n"
    assert edited("yaml", before, ("set", ("d", "!b"), 2)) == "a: &x !b 1\nd: !b 2\n"


def test_an_item_of_a_long_list_with_an_anchor_costs_no_look_at_the_others():
    changes = [("set", ("all", number), 2) for number in range(10_000)]
    assert edited("yaml", "all: &all\n" + "- 1\n" * 10_000, *changes) == "all: &all\n" + "- 2\n" * 10_000


def test_a_shared_value_can_be_changed_at_its_anchor():
    changes = ("set", ("x", "drop"), "tin"), ("set", ("z", 0), "tin"), ("rename", ("y", "drop"), "loot")
    assert edited("yaml", SHARED, *changes, at_anchors=True) == SHARED.replace("ore", "tin").replace(
        "drop", "loot"
    )


@pytest.mark.parametrize(
    ("name", "sibling", "new"),
    [
        (
            "yaml",
            "# yaml-language-server: $schema=a\n# old\nid: 'a'\nt:\n- 1\n",
            "# yaml-language-server: $schema=a\nid: 'b'\nt:\n- 2\n",
        ),
        ("yaml", "\ufeff---\r\nid: a # old\r\nt: [1]", "\ufeff---\r\nid: b\r\nt: [2]"),
        ("json", '{\n\t"id": "a",\n\t"t": [1]\n}\n', '{\n\t"id": "b",\n\t"t": [2]\n}\n'),
        ("yaml", "", "t:\n  - 2\nid: b\n"),
        ("toml", "id='a' # old\nt=[ 1 ]\n", "id='b'\nt=[ 2 ]\n"),
    ],
)
def test_a_new_file_is_in_the_style_of_its_sibling(name, sibling, new):
    assert document(name, sibling.encode(), {}).new_file({"t": [2], "id": "b"}).decode() == new


def test_a_sibling_file_shows_where_a_key_goes_and_how():
    like = document("yaml", b"a: 1\nb: ['x']\nc: 3", {})
    assert edited("yaml", "a: 1\nc: 3", ("set", ("b",), ["y"]), like=like) == "a: 1\nb: ['y']\nc: 3"


@pytest.mark.parametrize(
    ("name", "text", "change", "reason"),
    [
        ("yaml", SHARED, ("set", ("base", "drop"), 2), "without changing more, at line 4"),
        ("yaml", SHARED, ("delete", ("x", "drop")), "`<<` brings this from line 2"),
        (
            "yaml",
            SHARED + "w:\n  <<: *b\n  drop: 1",
            ("delete", ("w", "drop")),
            "then bring this from line 2",
        ),
        ("yaml", "a: &x 1\nb: *x", ("delete", ("a",)), "the alias .x has no anchor"),
        ("yaml", "a: 1\nb: 2", ("rename", ("a",), "b"), "a key already"),
        ("yaml", "? a\n: 1\nb: 2", ("delete", ("a",)), "without changing more"),
        ("json", "[]", ("insert", (1,), 2), "nor a place in a list"),
        ("json", "[", ("delete", (0,)), "does not parse"),
        ("toml", "a = 1", ("set", ("a",), None), "no null"),
        ("xml", "<r a='x'/>", ("set", ("b",), "y"), "only texts and attributes"),
        ("msgpack", "a", ("set", (), 2), "does not edit this format"),
    ],
)
def test_what_cannot_be_done_exactly_is_refused(name, text, change, reason):
    with pytest.raises(EditError, match=reason):
        edited(name, text, change)
