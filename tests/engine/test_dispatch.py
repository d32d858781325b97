"""A call that does not end is named, and its build can be given up."""

from contextlib import closing

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import Builder
from fsmr.engine.options import Abandoned, Listener, Options


class Impatient(Listener):
    calls = ()

    def slow_calls(self, calls):
        self.calls = calls

    def check(self):
        if self.calls:
            raise Abandoned


@pytest.mark.parametrize("executor", ["process", "thread"])
@pytest.mark.parametrize("state", ["pass", "seen.append(1)"])
def test_an_endless_call_is_named_and_abandoned_and_the_mended_one_builds(
    project, monkeypatch, executor, state
):
    monkeypatch.setattr("fsmr.engine.dispatch.SLOW_SECONDS", 0.1)
    project.config(jobs={"items": {"files": "**/*.yaml", "map": "game:emit"}})
    code = f"import time\nseen = []\ndef emit(file):\n    {state}\n    yield file.path, 1\n"
    endless = "    while file.data:\n        time.sleep(0.01)"
    project.write({"data/a.yaml": "0", "data/b/c.yaml": "1", "game.py": code + endless})
    config, listener = read_config(str(project.root / "config.yaml"), Overrides()), Impatient()
    with closing(Builder(config, Options(workers=1, executor=executor), listener)) as builder:
        with pytest.raises(Abandoned):
            builder.build()
        [call] = listener.calls
        assert call.startswith('job "items" on b/c.yaml for ')
        monkeypatch.undo()
        listener.calls = ()
        project.write({"game.py": code})
        assert builder.build().ok
    assert project.tables() == {"items": {"a.yaml": 1, "b/c.yaml": 1}}
