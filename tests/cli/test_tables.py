"""fsmr tables, get, dump and diff."""

import json
import math
import random
from argparse import Namespace

import msgpack
import pytest
import yaml

from fsmr import StoreError, formats
from fsmr.cli import tables as commands
from fsmr.export.jsonform import json_lines, to_json
from fsmr.export.yamlform import yaml_rows
from stores import write_store

ITEMS = {"axe": {"damage": 7, "tags": ["sharp"]}, "sword": {"damage": 10}}


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture
def read(tmp_path, capsysbinary):
    """Runs a command on a store whose one table, "t", has these rows."""

    def read(command, rows, **arguments):
        store = write_store(tmp_path / "build", {"t": rows})
        assert command(Namespace(**{"store": store, "table": "t", "where": None, **arguments})) == 0
        return capsysbinary.readouterr().out.decode(errors="surrogateescape")

    return read


@pytest.fixture
def diff(tmp_path, capsys):
    def diff(old, new, json=False):
        old, new = write_store(tmp_path / "old", old), write_store(tmp_path / "new", new)
        return commands.diff(
            Namespace(old=old, new=new, json=json, git=None, format=None)
        ), capsys.readouterr().out

    return diff


def test_tables_lists_rows_and_sizes_but_no_bookkeeping(read, tmp_path):
    write_store(tmp_path / "build", {".fsmr.files": {1: 1}, "empty": {}})
    lines = [line.split() for line in read(commands.tables, ITEMS, json=False).splitlines()]
    assert [line[:2] for line in lines] == [["table", "rows"], ["empty", "0"], ["t", "2"]]
    listed = strict_json(read(commands.tables, ITEMS, json=True))
    assert listed["empty"] == {"rows": 0, "bytes": 0}
    assert listed["t"]["bytes"] >= 4096


def test_get_reads_a_word_as_an_int_or_else_text_or_else_bytes(read):
    keys = [7, "7", "8", "007", -3, b"raw", ("en", 7), (9, "x"), ("9", "5"), (8, 1), "9" * 30]
    rows = {key: repr(key) for key in keys}
    for key in keys[:1] + keys[2:]:
        words = ["raw"] if key == b"raw" else list(map(str, key if isinstance(key, tuple) else [key]))
        assert strict_json(read(commands.get, rows, key=words)) == repr(key)


@pytest.mark.parametrize(
    ("table", "words", "said"),
    [
        ("t", ["swrod"], 'no key "swrod"\n  Did you mean "sword"'),
        ("t", ["en", "helo"], 'Did you mean "en hello"'),
        ("t", ["en"], "Give a word for each part"),
        ("t", ["x" * 600], "has no key"),
        ("t", [""], "has no key"),
        ("t", ["1026"], "has no key 1026$"),
        ("t", ["1025", "8"], r"has no key \(1025, 8\)$"),
        ("t", ["99999"], "has no key 99999$"),
        ("other", ["axe"], 'no table "other"\n  Its tables are: t'),
    ],
)
def test_a_missing_table_or_key_gets_a_hint(read, table, words, said):
    more = {("en", "hello"): 1, 1027: 2, (1025, 7): 3, "9999": 4}
    with pytest.raises(StoreError, match=said):
        read(commands.get, ITEMS | more, table=table, key=words)


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (b"\0\xff", {"$bytes": "AP8="}),
        ([math.nan, -math.inf, 1.5], [{"$float": "NaN"}, {"$float": "-Infinity"}, 1.5]),
        ({7: "a", "b": None}, {"7": "a", "b": None}),
        ({7: "a", "7": "b"}, {"$map": [[7, "a"], ["7", "b"]]}),
        ({b"k": 1, None: 2}, {"$map": [[{"$bytes": "aw=="}, 1], [None, 2]]}),
        (
            [msgpack.ExtType(5, b"k"), msgpack.Timestamp(1)],
            [{"$ext": [5, "aw=="]}, {"$ext": [-1, "AAAAAQ=="]}],
        ),
    ],
)
def test_every_command_writes_the_same_valid_json(read, tmp_path, capsysbinary, value, written):
    row = {"key": ["k", {"$bytes": "aw=="}], "value": written}
    rows = {("k", b"k"): value}
    assert strict_json(read(commands.get, rows, key=["k", "k"])) == written
    assert strict_json(read(commands.dump, rows, format="jsonl")) == row
    assert strict_json(read(commands.dump, rows, format="json")) == [row]
    commands.diff(
        Namespace(
            old=write_store(tmp_path / "old", {}),
            new=str(tmp_path / "build"),
            json=True,
            git=None,
            format=None,
        )
    )
    assert strict_json(capsysbinary.readouterr().out)["rows"][0]["new"] == written


@pytest.mark.parametrize("format", ["jsonl", "yaml", "csv", "text"])
def test_the_deepest_value_can_be_dumped(read, format):
    value = "innermost"
    for _ in range(1000):
        value = [value]
    assert "innermost" in read(commands.dump, {1: value}, format=format)


def test_dump_as_yaml_reads_back_in_both_yaml_versions(read):
    value = {7: ["no", "1e3", "09", "0o7", "2024-01-02", "é\n", 1e30, 5, None, "nan", "a b", "E5"]}
    text = read(commands.dump, {("a", 1): value, "b": 2}, format="yaml")
    rows = [{"key": ["a", 1], "value": value}, {"key": "b", "value": 2}]
    assert yaml.safe_load(text) == formats.load("yaml", text.encode(), {}) == rows


def random_value(draw, depth=0):
    plain = [None, True, 1, 1.0, -0.0, 2**63, 1e-7, "", "7", "=1", "a: b", '", "', "é\n" * 60, "\u2028"]
    plain += ["No", "~", "a ", "a b", "1_0", "<<", "- a", "a #b", "\x85\0\x7f\ufeff", "😀", 1e22]
    match draw.randrange(5 if depth < 3 else 3):
        case 3:
            return [random_value(draw, depth + 1) for _ in range(draw.randrange(3))]
        case 4:
            names = ["a", "7", "null", "é" * 2000] + [7, None, 1.5] * (draw.random() < 0.2)
            return {draw.choice(names): random_value(draw, depth + 1) for _ in range(draw.randrange(4))}
    return draw.choice(plain if draw.random() < 0.95 else [b"\0", float("inf")])


@pytest.mark.parametrize("seed", range(3))
def test_batches_are_written_as_their_rows_are_one_by_one(seed):
    draw = random.Random(seed)
    for _ in range(100):
        values = [random_value(draw) for _ in range(draw.randint(1, 4))]
        keys = [draw.choice([1, "a", ("a", 1), b"k"]) for _ in values]
        rows = [
            {"key": [*key] if type(key) is tuple else key, "value": value}
            for key, value in zip(keys, values, strict=True)
        ]
        assert "".join(json_lines([(keys, values)])) == "".join(to_json(row) + "\n" for row in rows)
        text = "".join(yaml_rows([(keys, values)] * 2))
        assert repr(yaml.load(text, yaml.CSafeLoader)) == repr(rows * 2)


def test_dump_as_csv(read):
    assert (
        read(commands.dump, ITEMS, format="csv") == 'key,damage,tags\r\naxe,7,"[""sharp""]"\r\nsword,10,\r\n'
    )


def test_dump_of_an_empty_table_still_parses(read):
    printed = [read(commands.dump, {}, format=format) for format in ("jsonl", "json", "yaml", "csv", "text")]
    assert printed == ["", "[]\n", "[]\n", "key,value\r\n", ""]


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        (12, "     12 k 1\n"),
        ("a line", "a line\n"),
        ({"count": 3, "line": ""}, "      3 \n"),
        ({"repeat": 2, "line": b"\xff"}, "\udcff\n\udcff\n"),
        (["a", {"repeat": 2, "line": "b"}], "a\nb\nb\n"),
        (True, "k 1\ttrue\n"),
        ([], "k 1\t[]\n"),
        (["a", 1.5], 'k 1\t["a", 1.5]\n'),
        ({"count": 1, "line": "a", "more": 0}, 'k 1\t{"count": 1, "line": "a", "more": 0}\n'),
    ],
)
def test_dump_as_text(read, value, printed):
    assert read(commands.dump, {("k", 1): value}, format="text") == printed


def test_diff_shows_tables_rows_and_fields(diff):
    old = {"gone": {}, "items": {**ITEMS, "club": 1, 5: 1}, "same": ITEMS}
    axe = {"damage": 8, "tags": ["iron", "sharp"], "two words": None}
    new = {"items": {"axe": axe, "bow": [], "sword": {}, 5: 1.0}, "loot": {(1, 2): 3}, "same": ITEMS}
    status, printed = diff(old, new)
    assert status == 1
    assert printed.splitlines() == [
        "table gone (removed)",
        "",
        "table items",
        '~ "axe"',
        "    ~ damage: 7 -> 8",
        '    + tags.0: "iron"',
        '    + "two words": null',
        '+ "bow": []',
        '- "club": 1',
        '~ "sword"',
        "    - damage: 10",
        "~ 5: 1 -> 1.0",
        "",
        "table loot (added)",
        "+ [1, 2]: 3",
        "",
        "2 rows added, 1 removed, 3 changed",
    ]


def test_diff_as_json(diff):
    status, printed = diff({"t": {1: [{"n": 1}, "x"]}}, {"t": {1: [{"n": True}]}, "u": {}}, json=True)
    fields = [
        {"path": [0, "n"], "change": "changed", "old": 1, "new": True},
        {"path": [1], "change": "removed", "old": "x"},
    ]
    assert status == 1
    assert strict_json(printed) == {
        "tables": {"u": "added"},
        "rows": [{"table": "t", "key": 1, "change": "changed", "fields": fields}],
        "counts": {"added": 0, "removed": 0, "changed": 1},
    }


def test_diff_ignores_the_order_of_fields_and_takes_nan_for_itself(diff):
    assert diff({"t": {1: {"a": math.nan, "b": 2}}}, {"t": {1: {"b": 2, "a": math.nan}}}) == (0, "")


def test_the_commands_take_a_config_or_a_folder(project):
    project.config({"source": "data", "output": "out", "jobs": {"t": {"files": "*", "map": "entries"}}})
    write_store(project.root / "out", {"t": {-1: "é"}})
    assert project.cli("get", "config.yaml", "t", "-1").stdout == '"é"\n'
    assert project.cli("dump", "out", "t").stdout == '{"key": -1, "value": "é"}\n'
    assert project.cli("diff", "out", "config.yaml").returncode == 0
    missing = project.cli("tables", "nowhere")
    assert missing.returncode == 1
    assert "there is no store" in missing.stderr
