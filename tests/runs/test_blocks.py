import pytest

from fsmr.runs.blocks import HEADER, Damaged, decode_block, encode_block, head_of

ENTRIES = [(b"a", b"one", 0, b"x"), (b"a", b"two", 5, b""), (b"b\0", b"one", 1, b"z")]


def test_a_block_gives_back_its_entries_with_or_without_values():
    assert decode_block(encode_block(ENTRIES)) == ENTRIES
    assert decode_block(encode_block(ENTRIES, with_values=False)) == [(*each[:3], b"") for each in ENTRIES]
    assert head_of(encode_block(ENTRIES)) == ((b"a", b"one", 0), b"b\0")


def test_any_cut_or_changed_byte_of_the_body_is_noticed():
    block = encode_block(ENTRIES)
    body = range(HEADER.size + HEADER.unpack_from(block)[0], len(block))
    flipped = [block[:at] + bytes([block[at] ^ 1]) + block[at + 1 :] for at in body]
    for damaged in [*flipped, *(block[:end] for end in range(len(block)))]:
        with pytest.raises(Damaged):
            decode_block(damaged)
    with pytest.raises(Damaged):
        head_of(block[: HEADER.size + 2])
