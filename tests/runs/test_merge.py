import random
from itertools import chain

import pytest

from fsmr.runs.merge import HugeKey, merge, whole_keys
from fsmr.runs.spill import Spill, into_blocks


@pytest.mark.parametrize("seed", range(8))
def test_merging_is_sorting_within_a_range_less_what_sieves_drop(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("fsmr.runs.merge.CHUNK_BYTES", 20_000)
    rng = random.Random(seed)
    keys = sorted(rng.randbytes(rng.randint(1, 3)) for _ in range(rng.choice([3, 500])))
    lists = [
        sorted((rng.choice(keys), bytes([run]), number, b"v") for number in range(rng.choice([1, 300, 1500])))
        for run in range(5)
    ]
    with Spill(tmp_path) as spill:
        runs = [spill.write_run(into_blocks(entries)) for entries in lists]

    def even(entries):
        return [entry for entry in entries if entry[2] % 2 == 0]

    everything = sorted(chain(even(lists[0]), *lists[1:]))
    for low, high in [(b"", None), sorted(rng.sample(keys, 2))]:
        chunks = list(merge([(runs[0], even), *((run, None) for run in runs[1:])], low, high))
        assert list(chain(*chunks)) == [
            e for e in everything if low <= e[0] and (high is None or e[0] < high)
        ]
        assert all(0 < len(chunk) <= 100 for chunk in chunks)


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([], []),
        (["ab", "cd"], ["ab", "cd"]),
        (["ab", "bc", "cd"], ["a", "bb", "ccd"]),
        (["ab", "bb", "bb", "bc", "d"], ["a", "huge bbbbbb", "c", "d"]),
        (["aa", "aa", "bb", "b"], ["huge aaaa", "huge bbb"]),
    ],
)
def test_no_key_is_split_between_chunks_and_a_huge_one_is_streamed(chunks, expected):
    def letters(entries):
        return b"".join(entry[0] for entry in entries).decode()

    given = ([(key.encode(), b"", 0, b"") for key in chunk] for chunk in chunks)
    assert [
        f"huge {letters(chain(*each.chunks))}" if isinstance(each, HugeKey) else letters(each)
        for each in whole_keys(given)
    ] == expected
