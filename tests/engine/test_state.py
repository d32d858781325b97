"""Plugins that keep state get the rows of one fresh process; those that keep none stay incremental."""

import random
from contextlib import closing

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import Builder
from fsmr.engine.options import Listener, Options
from harness import Project

NAMES = [f"{number}.yaml" for number in range(6)]


def prepare(project, code, **jobs):
    base = {"files": "?.yaml", "map": "game:emit"}
    project.config(jobs={name: base | job for name, job in (jobs or {"t": {}}).items()})
    project.write({f"data/{name}": name[0] for name in NAMES} | {"game.py": code})


def emitting(setup, expression):
    return f"{setup}\ndef emit(file):\n    yield file.path, {expression}"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, executor="thread", workers=2)


@pytest.fixture(params=["process", "thread", "dask"])
def anywhere(request, tmp_path):
    scheduler = request.getfixturevalue("cluster").address if request.param == "dask" else None
    return Project(tmp_path, executor=request.param, scheduler=scheduler, workers=2)


STATES = {
    "game.n": ("n = 0\ndef take():\n global n\n n += 1\n return n", "take()"),
    "game.seen": ("seen = set()", "seen.add(file.path) or len(seen)"),
    "game.take.got": ("def take(got=[]):\n got.append(1)\n return len(got)", "take()"),
    "game.take.n": (
        "def make():\n n = 0\n def take():\n  nonlocal n\n  n += 1\n  return n\n return take\ntake = make()",
        "take()",
    ),
    "game.Ids.n": ("class Ids:\n n = 0\n def take(self):\n  Ids.n += 1\n  return Ids.n", "Ids().take()"),
    "game.ids.n": (
        "class Ids:\n def take(self):\n  self.n = getattr(self, 'n', 0) + 1\n  return self.n\nids = Ids()",
        "ids.take()",
    ),
    "game.slotted": (
        "class Ids:\n __slots__ = ['n']\n def take(self):\n  self.n += 1\n  return self.n\n"
        "slotted = Ids()\nslotted.n = 0",
        "slotted.take()",
    ),
    "game.take": ("def take():\n take.n = getattr(take, 'n', 0) + 1\n return take.n", "take()"),
    "game.counter": ("import itertools\ncounter = itertools.count().__next__", "counter()"),
    "game.numbers": ("numbers = iter(range(99))", "next(numbers)"),
    "game.squares": ("squares = (n * n for n in range(99))", "next(squares)"),
    "game.rng": ("import random\nrng = random.Random(4)", "rng.random()"),
    "the random module": ("import random", "random.random()"),
    "game.buffer": ("buffer = bytearray()", "buffer.append(1) or len(buffer)"),
    "game.free": ("free = set(range(9))\ndef take():\n s = free\n s -= {min(s)}\n return len(s)", "take()"),
    "game.flip": ("flip = [False]", "flip.append(not flip.pop()) or flip[0]"),
    "game.db": (
        "import sqlite3\ndb = sqlite3.connect(':memory:', check_same_thread=False)\n"
        "db.execute('create table t(a)')",
        "db.execute('insert into t values (1)').lastrowid",
    ),
    "game.large": (
        "large = {n: [0] for n in range(5000)}",
        "large[4999].append(1 - large[4999].pop()) or large[4999][0]",
    ),
}


def in_one_process(code, names):
    namespace = {}
    random.seed(0)
    exec(code, namespace)
    files = [type("File", (), {"path": name}) for name in names]
    return dict(pair for file in files for pair in namespace["emit"](file))


@pytest.mark.parametrize("variable", STATES)
def test_each_kind_of_state_gives_the_rows_of_one_process(project, capsys, variable):
    code = emitting(*STATES[variable])
    prepare(project, code)
    report = project.build()
    assert (project.tables()["t"], list(report.warnings)) == (in_one_process(code, NAMES), [])
    project.write({"data/0.yaml": None})
    assert project.rebuilt()["t"] == in_one_process(code, NAMES[1:])
    assert capsys.readouterr().err.count(f'job "t" keeps state in {variable},') == 1


@pytest.mark.parametrize(
    ("setup", "expression"),
    [
        ("import logging\nlog = logging.getLogger('x')", "log.debug('a')"),
        ("import re\nWORD = re.compile('a+')", "re.sub(WORD, '', re.sub('b', '', file.path))"),
        ("from pathlib import Path\nHERE = Path(__file__).parent", "str(HERE / 'a') == str(HERE)"),
        ("import enum\nF = enum.Flag('F', 'a b')", "(F.a | F.b).value"),
        (
            "import copy, dataclasses\n@dataclasses.dataclass\nclass P:\n x: int\np = P(1)",
            "copy.deepcopy(p).x",
        ),
        ("import functools\n@functools.singledispatch\ndef f(x): return 1", "f(file.data)"),
        ("import functools\n@functools.cache\ndef f(x): return x", "f(file.data)"),
        ("import functools\nclass C:\n @functools.cached_property\n def x(self): return 1\nc = C()", "c.x"),
        ("import warnings", "warnings.warn('old', ResourceWarning)"),
        ("import random", "random.Random(file.path).random()"),
        ("stack = []", "stack.append(1) or stack.pop()"),
        ("import json\nTABLE = {n: [n] for n in range(5000)}", "json.dumps(TABLE[file.data])"),
        ("def late():\n from package import part\n return part.N\nimport package", "late()"),
    ],
)
def test_what_is_no_state_stays_incremental(project, capsys, setup, expression):
    prepare(project, emitting(setup, expression))
    project.write({"package/__init__.py": "", "package/part.py": "N = 1"})
    project.build()
    project.write({"data/2.yaml": "7"})
    assert project.mapped() == {"t": 1}
    assert "fsmr:" not in capsys.readouterr().err


def test_jobs_that_share_a_helper_each_start_afresh(anywhere):
    code = """
        import helper
        def emit(file):
            helper.seen.append(file.path)
            yield file.path, len(helper.seen)
        def peek(file):
            yield file.path, len(helper.seen)
    """
    prepare(anywhere, code, a={}, b={}, plain={"map": "game:peek"})
    anywhere.write({"helper.py": "seen = []"})
    numbered = {name: number for number, name in enumerate(NAMES, 1)}
    assert anywhere.rebuilt() == {"a": numbered, "b": numbered, "plain": dict.fromkeys(NAMES, 0)}
    anywhere.write({"data/2.yaml": "7"})
    assert anywhere.mapped() == {"a": 6, "b": 6, "plain": 1}


def test_state_that_only_a_later_edit_touches(project):
    prepare(project, emitting("seen = []", "(file.data == 9 and seen.append(1)) or len(seen)"))
    assert set(project.rebuilt()["t"].values()) == {0}
    project.write({"data/3.yaml": "9"})
    assert list(project.rebuilt()["t"].values()) == [0, 0, 0, 1, 1, 1]
    project.write({"data/3.yaml": "3"})
    assert set(project.rebuilt()["t"].values()) == {0}


def test_reducers_combiners_and_loaders(anywhere):
    code = """
        import itertools
        ids = itertools.count()
        def emit(file):
            yield file.path, file.data
        def only(key, values):
            return next(values)
        def number(*_):
            return next(ids)
    """
    jobs = {
        "reduced": {"reduce": "game:number"},
        "combined": {"combine": "game:number", "reduce": "game:only"},
        "loaded": {"loader": "game:number"},
        "later": {"loader": "game:number", "uses": "loaded"},
    }
    prepare(anywhere, code, **jobs)
    for names in (NAMES, NAMES[1:]):
        assert anywhere.rebuilt() == {job: {name: names.index(name) for name in names} for job in jobs}
        anywhere.write({"data/0.yaml": None} if names is NAMES else {})


def test_an_import_that_fills_a_shared_module_reaches_only_its_own_job(project):
    peek = emitting("import helper", "list(helper.names)")
    prepare(project, f"{peek}\nhelper.names.append('mine')", filler={}, other={"map": "other:emit"})
    project.write({"helper.py": "names = []", "other.py": peek})
    assert project.rebuilt() == {"filler": {n: ["mine"] for n in NAMES}, "other": {n: [] for n in NAMES}}


REMEMBERING = {
    "dict": "kept = {{}}\ndef rate(file):\n if not kept: kept[0] = {}\n return kept[0]",
    "functools": (
        "import functools\nclass Any(list):\n __hash__, __eq__ = lambda _: 0, lambda *_: True\n"
        "@functools.cache\ndef read(held):\n [file] = held\n return {}\n"
        "def rate(file):\n return read(Any([file]))"
    ),
}


@pytest.mark.parametrize("read", ["file.read('rate.json')['x']", "file.lookup('rates', 'x')"])
@pytest.mark.parametrize(("cache", "stateless"), [("dict", False), ("dict", True), ("functools", False)])
def test_a_remembered_read_counts_for_every_row_of_every_job(project, capsys, read, cache, stateless):
    job = {"uses": "rates", "stateless": stateless}
    code = emitting(REMEMBERING[cache].format(read), "rate(file)")
    prepare(project, code, a=job, b=job, rates={"files": "rate.json", "map": "entries"})
    for rate in (1, 2):
        project.write({"data/rate.json": f'{{"x": {rate}}}'})
        tables = project.rebuilt()
        assert tables["a"] == tables["b"] == dict.fromkeys(NAMES, rate)
    project.write({"data/2.yaml": "7"})
    is_serial = cache == "dict" and not stateless
    assert project.mapped() == dict.fromkeys("ab", 6 if is_serial else 1)
    assert ("keeps state" in capsys.readouterr().err) == is_serial


def test_a_registry_that_is_read_and_written_back(project):
    code = """
        import json, pathlib
        def emit(file):
            ids = json.loads(pathlib.Path("ids.json").read_text())
            ids.setdefault(file.path, len(ids))
            pathlib.Path("ids.json").write_text(json.dumps(ids))
            yield file.path, ids[file.path]
    """
    prepare(project, code)
    project.write({"ids.json": "{}"})
    assert list(project.rebuilt(executor="process")["t"].values()) == [0, 1, 2, 3, 4, 5]
    project.build()
    assert project.mapped() == {}
    project.write({"ids.json": (project.root / "ids.json").read_text().replace(": 3", ": 30")})
    assert project.rebuilt()["t"]["3.yaml"] == 30


def test_locating_an_error_does_not_write_the_registry_again(project):
    count = "import pathlib\nCOUNT = pathlib.Path('count')"
    prepare(
        project, emitting(count, "{'n': COUNT.write_text(COUNT.read_text() + 'x')}"), t={"refs": {"n": "t"}}
    )
    project.write({"count": ""})
    assert [error.path for error in project.errors()] == NAMES
    assert (project.root / "count").read_text() == "x" * len(NAMES)


def test_a_job_with_extends_is_named_as_the_config_names_it(project, capsys):
    code = emitting("seen = []", "{'n': seen.append(1) or len(seen)}")
    prepare(project, code, t={"extends": "base"})
    assert [row["n"] for row in project.rebuilt()["t"].values()] == [1, 2, 3, 4, 5, 6]
    assert 'job "t" keeps state' in capsys.readouterr().err


def test_a_worker_that_dies_once_does_not_lose_the_state(project):
    dies = "file.data == 3 and seen and not glob('died') and (os.mkdir('died'), os._exit(1))"
    setup = "import os\nfrom os import listdir\nglob = lambda name: name in listdir()\nseen = []"
    prepare(project, emitting(setup, f"({dies}) or seen.append(1) or len(seen)"))
    assert list(project.rebuilt(executor="process")["t"].values()) == [1, 2, 3, 4, 5, 6]
    assert (project.root / "died").exists()


@pytest.mark.parametrize("executor", ["process", "thread"])
def test_a_variable_of_the_environment_that_a_call_sets_is_state(project, capsys, executor):
    take = (
        "def take():\n os.environ['TALLY'] = os.getenv('TALLY', '') + 'x'\n return len(os.environ['TALLY'])"
    )
    prepare(project, emitting(f"import os\n{take}", "take()"))
    for force in (False, True):
        assert project.rebuilt(executor=executor, force=force)["t"] == dict(
            zip(NAMES, range(1, 7), strict=True)
        )
    assert "keeps state in os.environ" in capsys.readouterr().err


def test_another_build_on_threads_does_not_hide_state_from_a_watcher(project):
    prepare(project, emitting("seen = []", "(file.data == 9 and seen.append(1)) or len(seen)"))
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with closing(Builder(config, Options(workers=1, executor="thread"), Listener())) as watcher:
        assert watcher.build().ok
        project.build(output=project.root / "other")
        project.write({"data/2.yaml": "9 # from here on, one is seen"})
        watcher.look([str(project.root / "data/2.yaml")])
        assert watcher.build().ok
    assert list(project.tables()["t"].values()) == [0, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    "save",
    [
        "os.replace('ids.json', 'ids.old'); pathlib.Path('ids.json').write_text(text)",
        "with tempfile.NamedTemporaryFile('w', dir='.', delete=False) as new: new.write(text)\n"
        "    os.replace(new.name, 'ids.json')",
    ],
)
def test_a_list_of_ids_that_is_saved_with_care_is_state_too(project, save):
    plugin = (
        "import json, os, pathlib, tempfile\n"
        "def number(file):\n"
        "    ids = json.loads(pathlib.Path('ids.json').read_text())\n"
        "    text = json.dumps(ids := {file.data: len(ids)} | ids)\n"
        f"    {save}\n"
        "    yield file.data, ids[file.data]\n"
    )
    project.config(jobs={"t": {"files": "*.txt", "map": "game:number"}})
    project.write({"game.py": plugin, "ids.json": '{"axe": 0}', "data/a.txt": "bow"})
    project.build(executor="thread")
    assert project.tables()["t"] == {"bow": 1}
    project.write({"ids.json": '{"bow": 7}'})
    project.build(executor="thread")
    assert project.tables()["t"] == {"bow": 7}
