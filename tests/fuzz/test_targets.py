"""Each of the fuzzer's targets passes on its seeds, so that none falls behind the code."""

from random import Random

import pytest

from .targets import MODULES, target_named


@pytest.mark.parametrize("name", MODULES)
def test_a_target_passes_on_its_seeds(name):
    target = target_named(name)
    seeds = target.seeds()
    assert seeds
    for seed in seeds:
        target.check(seed, Random(seed))
