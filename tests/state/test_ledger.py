from contextlib import closing

import pytest

from fsmr.state.ledger import Rewrite, block_name, entries_of, take_out
from fsmr.state.writer import Writer
from fsmr.store.runs import decode_block, encode_block

BLOCKS = ["bbc", "ef", "hh", "hhh", "jk", "mn"]  # each letter is an entry's key, and "h" is a huge one


def letters(blocks):
    return [b"".join(entry[0] for entry in decode_block(block)).decode() for block in blocks]


@pytest.fixture
def writer(tmp_path):
    names = [block_name(keys[-1].encode(), keys == "hhh") for keys in BLOCKS]
    blocks = [encode_block([(key.encode(), b"", n, b"") for n, key in enumerate(keys)]) for keys in BLOCKS]
    with closing(Writer(str(tmp_path), str(tmp_path / "staging"))) as writer:
        writer.put("ledger", names, blocks)
        yield writer


def test_a_keys_entries_are_found_in_one_block_or_in_several(writer, monkeypatch):
    monkeypatch.setattr("fsmr.state.ledger._KEPT_BLOCKS", 2)
    decoded = {}
    for key in "abcdehknz":
        found = entries_of(key.encode(), writer.scan("ledger", key.encode()), decoded)
        assert [entry[0] for entry in found] == [key.encode()] * "".join(BLOCKS).count(key)
        assert 1 <= len(decoded) <= 2


@pytest.mark.parametrize(
    ("keys", "taken", "fences"),
    [
        ("", [], ""),
        ("a", ["bbc"], ""),
        ("d", ["ef"], "c"),
        ("fe", ["ef"], "c"),
        ("h", ["hh", "hhh"], "f"),
        ("eh", ["ef", "hh", "hhh"], "c"),
        ("me", ["ef", "mn"], "ck"),
        ("z", ["mn"], "k"),
        ("myz", ["mn"], "k"),
        (None, BLOCKS, ""),
    ],
)
def test_only_the_blocks_that_would_hold_the_keys_are_taken_out(writer, keys, taken, fences):
    found, names = [], []
    wanted = None if keys is None else [key.encode() for key in keys]
    assert letters(take_out(writer, "ledger", wanted, found, names)) == taken
    Rewrite(writer, "ledger", names).finish()
    assert b"".join(found).decode() == fences
    assert letters(block for _, block in writer.scan("ledger")) == [
        each for each in BLOCKS if each not in taken
    ]


def test_an_empty_ledger_has_nothing_to_take(writer):
    assert list(take_out(writer, "new", [b"a"], [], [])) == []


def test_a_block_that_comes_out_the_same_is_not_written(writer, monkeypatch):
    names, blocks = map(list, zip(*writer.scan("ledger"), strict=True))
    rewrite, put, written = Rewrite(writer, "ledger", names[:3]), writer.put, []
    monkeypatch.setattr(
        writer, "put", lambda name, keys, *more, **options: written.extend(keys) or put(name, keys, *more)
    )
    rewrite.put(names[:2], [blocks[0], blocks[4]])
    rewrite.finish()
    assert written == [names[1]]
    assert letters(block for _, block in writer.scan("ledger")) == ["bbc", "jk", "hhh", "jk", "mn"]
