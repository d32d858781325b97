import random
from contextlib import closing

from fsmr.state.transaction import Transaction


def test_random_writes_survive_the_growth_of_a_small_map(tmp_path, monkeypatch):
    monkeypatch.setattr("fsmr.store.environment.FILE_IS_MAP", True)
    rng, model = random.Random(1), {}
    with closing(Transaction(str(tmp_path), str(tmp_path), sync=False, was_killed=False)) as transaction:
        for step in range(300):
            name, keys = rng.choice("abc"), [rng.randbytes(2) for _ in range(40)]
            if step % 100 == 70:
                transaction.commit()
                transaction.begin()
            elif name in model and step % 50 == 20:
                transaction.drop(name)
                del model[name]
            elif name in model and step % 5 == 0:
                transaction.delete(name, gone := rng.sample(list(model[name]), 10))
                model[name] = {key: value for key, value in model[name].items() if key not in gone}
            else:
                transaction.put(name, keys, values := [rng.randbytes(1500) for _ in keys], False)
                model.setdefault(name, {}).update(zip(keys, values, strict=True))
        transaction.commit()
        transaction.begin()
        assert {name: dict(transaction.cursor(name)) for name in "abc" if transaction.has(name)} == model
    assert (tmp_path / "data.mdb").stat().st_size > 8 << 20
