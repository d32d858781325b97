"""JSON, JSON5, JSON lines, TOML and msgpack: their values and their errors."""

from fnmatch import fnmatchcase

import msgpack
import pytest

from fsmr.formats import LoadError, load


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("json", f'{{"a": [1, 1.0, null, {2**70}, "\\ud83d\\ude00"]}}', {"a": [1, 1.0, None, 2**70, "😀"]}),
        ("json", '"' + "[" * 500 + '"', "[" * 500),
        (
            "json5",
            "// c\n{a: 0x10, 'b': [.5, +1,], /* \"a\": */ c: '//',}",
            {"a": 16, "b": [0.5, 1], "c": "//"},
        ),
        ("jsonl", '{"a": "\u2028"}\r\n\r\n2\n', [{"a": "\u2028"}, 2]),
        ("jsonl", "", []),
        ("toml", "", {}),
        ("toml", 'a = {\n b = "\\e", # c\n t = 03:04,\n}', {"a": {"b": "\x1b", "t": "03:04:00"}}),
        ("toml", "a = [-inf, 1e308]", {"a": [float("-inf"), 1e308]}),
        ("json5", "[Infinity, '1e4050', 0x1e4050]", [float("inf"), "1e4050", 0x1E4050]),
        ("json5", f"[{10**400}]", [10**400]),
        ("toml", "d = 2024-01-02\nt = [03:04:05]", {"d": "2024-01-02", "t": ["03:04:05"]}),
        ("toml", "[a]\nat = 2024-01-02 03:04:05Z", {"a": {"at": "2024-01-02T03:04:05+00:00"}}),
        ("toml", f"a = [{'0.5, ' * 300}]", {"a": [0.5] * 300}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values(read, name, text, expected):
    assert repr(read(name, text)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("json", '{"a": 1,\n "b": {"a": 1},\n "\\u0061": 2}', '3:2: duplicate key "a" *line 1*'),
        ("json", "[1,\n 2,\n]", "2:3: *trailing comma*json5*"),
        ("json", '{"a": 1,\n}', "1:8: *trailing comma*json5*"),
        ("json", "// c\n{}", "1:1: *comments*json5*"),
        ("json", "{a: 1}", "1:2: *double quotes*json5*"),
        ("json", "['a']", "1:2: *double quotes*json5*"),
        ("json", "[\n NaN]", "2:2: JSON has no NaN*json5*"),
        ("json", "{}\n{}", "2:1: *jsonl*"),
        ("json", "[1,\n 2\n", "2:3: *ends before*"),
        ("json", " \n", "1:1: the file is empty*"),
        ("json", '["C:\\games"]', "1:*backslash*"),
        ("json", "[\u201ca\u201d]", "1:2: *U+201C*"),
        ("json", '["\\ud83d"]', "1:2: *surrogate*"),
        ("json", f"[\n{'1' * 5000}]", "2:1: *digits"),
        ("json5", f"[\n{'1' * 5000}]", "2:1: *digits"),
        ("toml", f"a = [\n{'1_0' * 2500}]", "2:1: *digits"),
        ("jsonl", b"1\n2\r\xff", "2:3: *not valid utf-8*"),
        ("json5", "{a: 1,\n 'a': 2}", '2:2: duplicate key "a"*'),
        ("json5", "[1,\n 2 3]", "2:4: invalid JSON5: expected comma or ']', found '3'"),
        ("json5", r"{a: 'C:\Users'}", "1:9: invalid JSON5: expected hexadecimal character, found 's'"),
        ("json5", r"{a: '\UFFFFFFFF'}", "1:5: the text has an invalid escape"),
        ("json5", r"{a\U00110000: 1}", "1:2: the text has an invalid escape"),
        ("json5", r"['\U0000d800']", "1:2: *half of a surrogate pair*"),
        ("json5", "{a: 'open}", "1:5: invalid JSON5: unclosed string"),
        ("jsonl", '1\n\n{"a": 1, "a": 2}', '3:10: duplicate key "a"*'),
        ("jsonl", "[\n1]", "1:2: *Each line must hold one whole value*"),
        ("jsonl", "1\r2\r", "1:3: *carriage return*"),
        ("toml", "a = 1\nb = 1\na = [\n 2,\n]", '3:1: duplicate key "a" *line 1*'),
        ("toml", "[t]\n[u]\n[t]", '3:2: duplicate key "t"*'),
        ("toml", "t = {a = 1, 'a' = 2}", '1:13: duplicate key "a"*'),
        ("toml", "a = 1\nb = sword", "2:5: *quotes*"),
        ("toml", 'a = "C:\\games"', "1:*backslash*"),
        ("toml", "t = {\n a = 1,\n a = 2,\n}", '3:2: duplicate key "a" *line 2*'),
        ("toml", "a = 1e4\nb = [1, -1.5e4_050]", '2:9: the number "-1.5e4_050" is too large*quotes*'),
        ("json", '{"1e4050": "1e4050",\n "b": 1e4050}', '2:7: the number "1e4050" is too large*'),
        ("json", f"[{'9' * 400}.5]", "1:2: *too large*"),
        ("json5", "{a: 1,\n b: +1e4050}", "2:5: *too large*"),
        ("jsonl", "1\n[-1E+999]", "2:2: *too large*"),
        ("toml", "a = 1e999f0", '1:5: the number "1e999" is too large*quotes*'),
        ("toml", "a = [1,\n", "1:8: invalid TOML*"),
        ("toml", "a =\xa01", "1:4: *no-break space*"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes(refusal, name, text, expected):
    assert fnmatchcase(refusal(name, text), expected)


def test_a_later_piece_counts_lines_from_its_first():
    with pytest.raises(LoadError) as caught:
        load("jsonl", b"1\nx\n", {}, first_line=100)
    assert caught.value.first.line == 101


def test_msgpack_values(read):
    packed = msgpack.packb({1: [b"x", msgpack.Timestamp(86400)]})
    assert read("msgpack", packed) == {1: [b"x", "1970-01-02T00:00:00+00:00"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"\x82\x01\x01\x01\x02", "duplicate key 1"),
        (b"\x81\x90\x01", "a key cannot be a list"),
        (b"\x01\x02", "1 more bytes follow"),
        (b"\x92\x01", "incomplete"),
        (b"\xc1", "a byte starts no value"),
        (msgpack.packb(msgpack.ExtType(5, b"x")), "extension type 5"),
    ],
)
def test_msgpack_mistakes(refusal, content, expected):
    assert expected in refusal("msgpack", content)
