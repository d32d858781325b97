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


def test_read_files_that_do_not_fit_in_memory_are_still_parsed_once(project, monkeypatch):
    monkeypatch.setattr("fsmr.worker.documents._KEPT_BYTES", 1)
    monkeypatch.setattr("fsmr.worker.documents._KEPT_AT_LEAST", 1)
    project.config(loaders={"*.own": "game:load"}, jobs={"t": {"files": "*.yaml", "map": "game:read"}})
    project.write(
        {
            **{f"data/{name}": "1" for name in ("a.yaml", "x.own", "y.own")},
            "game.py": """
                import itertools
                calls = itertools.count()

                def load(content, path):
                    return [path, next(calls)]

                def read(file):
                    yield 1, [file.read(f"{name}.own") for name in "xyx"]
            """,
        }
    )
    assert project.rebuilt(executor="thread")["t"] == {1: [["x.own", 0], ["y.own", 1], ["x.own", 0]]}
