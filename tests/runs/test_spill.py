import os

import pytest

from fsmr.runs.blocks import BLOCK_BYTES, BLOCK_ENTRIES, decode_block
from fsmr.runs.spill import Spill, SpillError, into_blocks, read_blocks


def entries_in(run):
    return [entry for block in read_blocks(run) for entry in decode_block(block)]


def numbered(count, size=lambda number: 1):
    return [(number.to_bytes(4), b"origin", number, b"v" * size(number)) for number in range(count)]


def test_blocks_stay_small_when_values_grow():
    entries = numbered(1000, lambda number: 50_000 if number % 400 == 399 else 1000 if number > 500 else 1)
    blocks = list(map(decode_block, into_blocks(entries)))
    assert [entry for block in blocks for entry in block] == entries
    assert max(map(len, blocks)) == BLOCK_ENTRIES
    assert all(len(block) == 1 or sum(len(each[3]) for each in block) <= 2 * BLOCK_BYTES for block in blocks)


def test_runs_share_a_file_and_a_range_reads_only_its_part(tmp_path):
    entries = numbered(20_000)
    with Spill(tmp_path) as spill:
        assert os.listdir(tmp_path) == []
        small, large = (spill.write_run(into_blocks(some)) for some in (entries[:3], entries))
    assert (entries_in(small), entries_in(large)) == (entries[:3], entries)
    for low, high in [(0, 10), (4095, 4097), (8192, 8193), (19_990, None)]:
        part = entries_in(large.between(low.to_bytes(4), high and high.to_bytes(4)))
        assert set(entries[low:high]) <= set(part)
        assert len(part) < len(entries) / 2


def test_a_failed_write_is_not_an_error_that_a_plugin_could_have_raised(tmp_path):
    with pytest.raises(SpillError), Spill(tmp_path / "missing") as spill:
        spill.write(b"x")
