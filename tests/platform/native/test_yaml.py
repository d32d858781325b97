"""The C parser reads what the Python path reads, takes everyday files, and gives up on all else."""

from contextlib import nullcontext
from random import Random

import pytest

from fsmr import formats
from fsmr.formats.content import RawFile
from fsmr.formats.yaml import loader
from fsmr.formats.yaml.written import Written

from . import cases

EVERYDAY = """\
# A sword.
---
id: 17
name: Épée of 'dawn'  # shown in the shop
tags: [sharp, "two handed", {level: 3, note: http://a/b#c}]
drops:
- item: iron
  chance: 2.5e-1
- - ~
  - TRUE
-
stats: {
  "hp":-4,
}
plain: two
  lines
quoted: "a\\tb \\u20ac

  c\\
  d"
literal: |
  one
    two

folded: >-
  one
  two

  three
7: 'it''s'
unknown: ???
"""


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_everyday_file(mark, line_end):
    assert cases.parse((mark + EVERYDAY).replace("\n", line_end).encode()) == {
        "id": 17,
        "name": "Épée of 'dawn'",
        "tags": ["sharp", "two handed", {"level": 3, "note": "http://a/b#c"}],
        "drops": [{"item": "iron", "chance": 0.25}, [None, True], None],
        "stats": {"hp": -4},
        "plain": "two lines",
        "quoted": "a\tb €\ncd",
        "literal": "one\n  two\n",
        "folded": "one two\nthree",
        7: "it's",
        "unknown": "???",
    }


def test_it_agrees_with_python_on_random_files_and_keeps_no_references():
    chance = Random(1)
    contents = [cases.document(chance) for _ in range(3000)]
    taken = list(filter(cases.check_yaml, contents))
    changed = [cases.mutated(chance, chance.choice(taken)) for _ in range(12_000)]
    assert len(taken) > 1200
    assert sum(map(cases.check_yaml, changed)) > 3000
    cases.check_references(contents + changed[:3000], [])


def test_only_unusual_ints_and_bools_are_wrapped():
    data, _ = loader.load_with_spelling(RawFile("yaml", b"[0, -7, true, 1.50, 007, +7, -0, True]", {}, 1))
    wrapped = [Written("007", 7), Written("+7", 7), Written("-0", 0), Written("True", True)]
    assert data == [0, -7, True, 1.5, *wrapped]


def test_a_typed_file_needs_no_other_parser_for_its_text(project, monkeypatch):
    text = "id: 004512\r\ncodes: [1.10, 1.1, 1e5, 12, TRUE, false]\r\ncount: 010\r\n"
    project.config(
        types="types.yaml",
        jobs={"items": {"files": "*.yaml", "map": "records", "params": {"key": "id"}, "type": "Item"}},
    )
    project.write(
        {
            "types.yaml": "Item: {fields: {id: str, codes: list<str>, count: int}}",
            "data/a.yaml": text.encode(),
        }
    )
    monkeypatch.delattr("fsmr.types.loading._load_plain")
    monkeypatch.delattr("fsmr.types.loading._load_spelt")
    project.build(executor="thread")
    row = {"id": "004512", "codes": ["1.10", "1.1", "1e5", "12", "TRUE", "false"], "count": 10}
    assert project.tables() == {"items": {"004512": row}}


def test_numbers_that_cannot_be_text_have_their_own_lines(project):
    project.config(types="types.yaml", jobs={"t": {"files": "*.yaml", "map": "entries", "type": "Odds"}})
    types = "Die: {enum: [d6]}\nOdds: {fields: {of: 'map<Die, int>', names: list<str>}}"
    text = "a:\n  of:\n    7: 1\n    1.10: 1\n    08: 1\n  names: '[!!float 1.5]'\n"
    project.write({"types.yaml": types, "data/a.yaml": text})
    assert [error.line for error in project.errors(executor="thread")] == [3, 4, 5, 6]


def test_text_is_none_only_as_spelt_with_and_without_it(project):
    project.config(types="types.yaml", jobs={"t": {"files": "*.yaml", "map": "entries", "type": "Door"}})
    types = "Door: {fields: {code: {type: 'str?', none: 0}}}"
    project.write({"types.yaml": types, "data/a.yaml": "a: {code: 0}\nb: {code: 000}\n"})
    for parsers in (nullcontext(), cases.without_module()):
        with parsers:
            project.build(executor="thread", force=True)
        assert project.tables() == {"t": {"a": {"code": None}, "b": {"code": "000"}}}


def test_floats_are_rounded_correctly():
    chance = Random(2)
    words = [f"{chance.getrandbits(chance.randint(50, 58))}e{chance.randint(-25, 25)}" for _ in range(20_000)]
    words += ["5e-324", "1.7976931348623157e308", "0.000001", "123456789012345678901234567890.5"]
    assert cases.parse(f"[{', '.join(words)}]".encode()) == list(map(float, words))


@pytest.mark.parametrize(
    "content",
    [
        *[b"a: 1\na: 2", b"{1: a, 1.0: b}", b"a: 1e4050", b"a: 1e-999", b"a: 0e100", b"a: " + b"9" * 19],
        *[b"a: !t 1", b"a: &x 1", b"<<: {a: 1}", b"? a\n: 1", b"a: 1\n---\nb: 1", b"%YAML 1.1\n---\na: 1"],
        *[
            b"",
            b"text",
            b"a:\n\tb: 1",
            b"a: 1\rb: 2",
            b"a: 1\n\0",
            b"a: \xff",
            b"a: 1 # \xc3",
            b'a: "\\ud83d"',
        ],
        *[b"a: b: c", b"a:\n  b: 1\n c: 2", b"a: [1", b"a: 'b", b"k" * 1025 + b": 1"],
        *[b"[" * 100_000, b"- " * 100_000 + b"a", b"{a: " * 101 + b"1" + b"}" * 101],
    ],
    ids=lambda content: ascii(content[:16]),
)
def test_it_gives_up(content):
    assert cases.parse(content) is NotImplemented


def test_the_loader_and_its_encoding_are_heeded():
    assert formats.load("yaml", "a: é".encode(), {"encoding": "cp1252"}) == {"a": "Ã©"}
    assert formats.load("yaml-1.1", b"a: no", {}) == {"a": False}
    assert formats.load_quickly("yaml-docs", b"a: no", {}) == [{"a": "no"}]
