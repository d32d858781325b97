"""What YAML files mean, and how their mistakes are reported."""

from fnmatch import fnmatchcase

import pytest

from fsmr.formats import LoadError
from fsmr.formats.yaml import composer

SCALARS = {
    **{"~": None, "Null": None, "": None, "TRUE": True, "false": False},
    **{"010": 10, "+7": 7, "0x1F": 31, "-0x1F": -31, "0o17": 15, str(2**70): 2**70},
    **{"1e3": 1000.0, "5.": 5.0, "-.5": -0.5, "-.inf": float("-inf"), "'1'": "1", '"\\u00e9"': "é"},
    **{text: text for text in ["No", "On", "tRUE", "_1", "1_000", "1_0.5", "0b11", "0X1F", "0O7", "0x_1"]},
    **{text: text for text in ["2024-01-02", "2024-01-02T03:04:05Z", "12:30", "1.2.3", "=", "<<", "a\x85b"]},
}


@pytest.mark.parametrize("other_line", ["", "z: !tag 1\n"], ids=["plain file", "file with a tag"])
def test_scalars_follow_the_core_schema(read, other_line):
    found = {text: read("yaml", f"a: {text}\n{other_line}")["a"] for text in SCALARS}
    assert repr(found) == repr(SCALARS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", None),
        ("# nothing\n", None),
        ("surnames: [Nang, No, On]", {"surnames": ["Nang", "No", "On"]}),
        ("waves: {0: 5, 10: 2}", {"waves": {0: 5, 10: 2}}),
        ("---\n- 1\n- 2\n...\n", [1, 2]),
        ("%YAML 1.2\n---\na: 1\n", {"a": 1}),
        ("a:\t1\n", {"a": 1}),
        ("a: &x 1\n\t\n\t# note\nb: *x\n", {"a": 1, "b": 1}),
        ("a: [\n1,\n2\n]\n", {"a": [1, 2]}),
        ("a: |\n  x", {"a": "x"}),
        ("a: |\n", {"a": ""}),
        ("a: |\r\n  x\r\n  y\r\n", {"a": "x\ny\n"}),
        ("[?a, !t b]", ["?a", {"!t": "b"}]),
        ("a: !ref 5\nb: !v [1]\nc: !m {k: v}", {"a": {"!ref": 5}, "b": {"!v": [1]}, "c": {"!m": {"k": "v"}}}),
        ("[!!str 1, !!float 1, !!int '2', !!binary aGk=, ! 3]", ["1", 1.0, 2, b"hi", "3"]),
        ("!!python/name:os.getcwd x", {"!!python/name:os.getcwd": "x"}),
        ("%TAG !u! tag:unity3d.com,2011:\n--- !u!1 &5\na: 1", {"!<tag:unity3d.com,2011:1>": {"a": 1}}),
        ("é: &one 1\nb: *one", {"é": 1, "b": 1}),
        ("[&武器 1, &防具 2, &a_ดี 3, *武器, *防具, *a_ดี]", [1, 2, 3, 1, 2, 3]),
        (
            "a: !t &größe {x: 1}\nb: x &武器 *武器\nc: '&武器'",
            {"a": {"!t": {"x": 1}}, "b": "x &武器 *武器", "c": "&武器"},
        ),
        ("- &武器 {x: 1}\n- <<: *武器\n  y: |\n    *注意*\n", [{"x": 1}, {"x": 1, "y": "*注意*\n"}]),
        ("- &a {x: 1, y: 1}\n- y: 2\n  <<: *a", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
        ("<<: [{x: 1}, {x: 2, y: 2}]", {"x": 1, "y": 2}),
        ("'<<': {x: 1}", {"<<": {"x": 1}}),
    ],
)
def test_documents(read, text, expected):
    assert repr(read("yaml", text)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hp: 1\nmp: 1\nhp: 2\n", '3:1: duplicate key "hp" It is first given on line 1.*'),
        ("a: {1: x, 0x1: y}", "1:11: duplicate key 1 *"),
        ("<<: {}\n<<: {}", '2:1: duplicate key "<<"*'),
        ("a: 1\n---\nb: 2\n", "3:1: *more than one YAML document*yaml-docs*"),
        ("a:\n\tb: 1\n", "2:1: *tab*spaces*"),
        ("a: b: c\n", "1:5: *quotes*"),
        ('a: "open\nb: 1\n', "1:4: *closing quote*"),
        ("a: [1, 2\n", "1:4: *closing bracket*"),
        ("a: 1\nb\nc: 2\n", "2:1: *needs a colon*"),
        ('a: "C:\\games"', "1:*backslash*"),
        ("a:\xa01\nb: 2\n", "2:2: *Line 1 holds U+00A0*"),
        ("```yaml\na: 1\n```\n", "1:1: *Markdown fence*"),
        ("a: {{x}}", "1:5: a key cannot be*quotes*"),
        ("? [1]\n: 2", "1:3: a key cannot be*"),
        ("a: *b", "1:4: the alias ?b has no anchor*"),
        ("a: &a [*a]", "1:8: *inside the value*"),
        ("é: &x:y 1", '1:4: the anchor name "x:y"*'),
        ("a: &武器 1\nb: *防具", "2:4: the alias ?防具 has no anchor*"),
        ("a: &武器 1\n武: b: c", "2:5: *quotes*"),
        ("a: &武器\uff0c好", "1:*quotes*"),
        ("<<: 5", "1:1: `<<` takes a mapping*"),
        ("a: !!int x", '1:4: cannot read "x"*'),
        ("a: !!str [1]", "1:4: the tag !!str does not fit*"),
        ("a: 1\n\0b: 2", "2:1: *NUL*"),
        pytest.param("a: " + "1" * 5000, "1:4: cannot read*5000 digits*", id="long number"),
    ],
)
def test_mistakes(refusal, text, expected):
    assert fnmatchcase(refusal("yaml", text), expected)


def test_several_documents_are_not_one_list(read):
    assert read("yaml-docs", "- 1\n- 2\n") == [[1, 2]]
    assert read("yaml-docs", "1\n---\n2\n") == [1, 2]
    assert read("yaml-docs", "---\na: 1\n---\n") == [{"a": 1}, None]
    assert read("yaml-docs", "") == []


def test_yaml_1_1_scalars(read, refusal):
    text = "[No, on, 010, 1_000, 1:30, 1e3, 2024-01-02, 2001-12-14 21:59:43 -5, =]"
    expected = [False, True, 8, 1000, 90, "1e3", "2024-01-02", "2001-12-14T21:59:43-05:00", "="]
    assert repr(read("yaml-1.1", text)) == repr(expected)
    assert refusal("yaml-1.1", "a: 2024-13-01").startswith('1:4: cannot read "2024-13-01"')
    assert refusal("yaml-1.1", "a: 1\na: 2").startswith("2:1: duplicate key")


def test_an_error_is_on_a_line_that_the_file_has(refusal):
    assert refusal("yaml", "a: 1\nb: [").startswith("2:5: invalid YAML")
    assert refusal("yaml", "a: 1\nb: [\n\n").startswith("2:5: invalid YAML")
    assert refusal("yaml", "a: 1\n---").startswith("2:1: the file holds more than one")
    assert refusal("yaml-1.1", "a: 'x\u2028y\x85z'\na: 2").startswith("2:1: duplicate key")
    assert refusal("yaml-1.1", "a: 'x\u2028y' }").startswith("1:10: invalid YAML")


def test_aliases_are_copies(read):
    data = read("yaml", "a: &a {tags: [x]}\nb: *a\nc: {<<: *a}")
    data["a"]["tags"].append("y")
    assert data["b"] == data["c"] == {"tags": ["x"]}


@pytest.mark.parametrize(
    "text",
    [
        "l0: &l0 [x]\n" + "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n}, ' * 9}]\n" for n in range(30)),
        "l0: &l0 {x: 1}\n" + "".join(f"l{n + 1}: &l{n + 1} {{<<: [*l{n}, *l{n}]}}\n" for n in range(60)),
        f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]",
    ],
    ids=["lists", "merges", "text"],
)
def test_alias_expansion_is_refused_unexpanded(refusal, monkeypatch, text):
    monkeypatch.setattr(composer.Outline, "data", pytest.fail)
    assert "aliases expand to more than" in refusal("yaml", text)


def test_depth_counts_through_aliases(refusal):
    text = f"a: &a {'[' * 150}{']' * 150}\nb: {'[' * 50}*a{']' * 50}"
    assert refusal("yaml", text) == "2:54: the data is nested more than 200 levels deep"


@pytest.mark.parametrize(
    "mistake",
    [
        "half",
        "a: b: c",
        "\ta: 1",
        " a: 1",
        'a: "b',
        "a: [1",
        "a: *b* c",
        "a: {{b}} c",
        "a: &b:c d: e",
        "a: \0",
        "a: @",
    ],
)
def test_a_long_file_has_the_error_of_a_short_one(monkeypatch, mistake):
    def error():
        with pytest.raises(LoadError) as raised:
            composer.compose(f"first: é\n{mistake}\nlast: 1\n", with_ends=False)
        return raised.value.diagnostics

    expected = error()
    monkeypatch.setattr(composer, "LONG_TEXT", 0)
    assert error() == expected
