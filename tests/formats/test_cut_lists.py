"""A list that is loaded a stretch at a time is the list that is loaded whole, or else leaves a doubt."""

import json
import os
from collections import Counter
from random import Random

import pytest
import yaml
from choosing import Reader

from fsmr import formats
from fsmr.formats import LoadError, stretches
from fsmr.formats.content import RawFile

STEPS = int(os.environ.get("FSMR_LIST_EDITS", 400))
VALUES = [1, "a", "two\nlines\n", "\n- a\n", '}, {"id"', [{"id": 1}, {"id": 2}], {"id": {}}, []]
TYPED = [
    *(b",", b"]", b"[", b"}", b"{", b'"', b"'", b"\n", b"\r", b" ", b"#", b"\xef\xbb\xbf", b"\xff", b"\n  "),
    *(b"\n...", b"\n---", b"\n- ", b"\n- |+\n  a\n\n", b"\n- &a 1", b"\n- *a", b"\na: 1", b"\n<<<<<<< x"),
]
WRITERS = {
    "jsonl": lambda records: "".join(f"{json.dumps(each)}\n" for each in records),
    "json": json.dumps,
    "json, indented": lambda records: json.dumps(records, indent=1),
    "yaml": lambda records: (
        "# Items\n---\n" + yaml.dump(json.loads(json.dumps(records)), Dumper=yaml.CSafeDumper)
    ),
}


def blocks(file, chooser):
    if not (found := stretches.cut_list(file)):
        raise LoadError("it is not cut")
    return found.blocks(lambda part: formats.load(*part), chooser)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("style", WRITERS)
def test_random_edits_give_what_loading_the_whole_file_does(monkeypatch, style, line_end):
    monkeypatch.setattr(stretches, "_STRETCH_BYTES", 64)
    chance, reader, seen = Random(1), Reader(blocks), Counter()
    good = [{"id": n, "v": n} for n in range(20)]
    for step in range(STEPS):
        records, at = list(good), chance.randrange(len(good) + 1)
        gone = chance.randrange(4 if len(good) > 20 else 2)
        records[at : at + gone] = [{"id": 100 + step, "v": chance.choice(VALUES)}] * chance.randrange(3)
        content = WRITERS[style](records).replace("\n", line_end).encode()
        if is_typed_in := chance.random() < 0.7:
            ends = [at for at, byte in enumerate(content) if byte in b"\n},]"]
            at = chance.choice([*ends, len(content)]) + chance.randrange(2)
            content = content[:at] + chance.choice([b"", *TYPED]) + content[at + (chance.random() < 0.3) :]
        file = RawFile(style.partition(",")[0], content, {}, 1)
        try:
            found = reader.load(file)
        except LoadError:
            continue
        assert found == formats.load(*file), f"step {step}"
        seen.update(accepted=1, records=len(found), passed_over=reader.passed_over)
        good = good if is_typed_in else records
    assert seen["accepted"] > STEPS / 10
    assert seen["passed_over"] > seen["records"] / 4


@pytest.mark.parametrize("content", [b"- a\r...\n- b\n", b"- a\r\n- b\r... # end\r\n- c\r\n"])
def test_a_yaml_document_may_end_after_a_lone_carriage_return(monkeypatch, content):
    monkeypatch.setattr(stretches, "_STRETCH_BYTES", 1)
    for load in (Reader(blocks).load, lambda file: formats.load(*file)):
        with pytest.raises(LoadError):
            load(RawFile("yaml", content, {}, 1))


@pytest.mark.parametrize("space", [b"\f", b"\v"])
def test_only_jsons_own_spaces_may_stand_before_a_list(space):
    for load in (Reader(blocks).load, lambda file: formats.load(*file)):
        with pytest.raises(LoadError):
            load(RawFile("json", space + b'[{"id": 1}]', {}, 1))
