import os

from fsmr.worker import cache


def test_the_cache_is_trimmed_to_its_limit_oldest_first(tmp_path):
    folder = str(tmp_path)
    for number in range(10):
        added = cache.keep(folder, f"entry{number}", bytes(6000))
        os.utime(tmp_path / f"entry{number}", (number, number))
        cache.trim(folder, added, [], limit=65_000)
    kept = [number for number in range(10) if cache.fetch(folder, f"entry{number}")]
    assert kept == list(range(10))[-len(kept) :]
    assert 3 <= len(kept) <= 6


def test_edits_do_not_make_it_grow(project):
    project.config(jobs={"t": {"files": "*.yaml", "map": "entries"}})
    for number in range(5):
        project.write({"data/a.yaml": f"a: {number}"})
        project.build(executor="thread")
    assert len(list((project.root / "build/.fsmr/cache").glob("?" * 32))) == 1
