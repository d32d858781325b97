"""Workers that die or hang, broken commands, full disks, interrupts and kills."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import fsmr
from harness import FSMR, eventually, is_running, read_tables, require

KILLS = int(os.environ.get("FSMR_KILLS", 8))
ON_POSIX = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or limits")


def counting(project, body, files=8, **more):
    """A job that counts files, after running `body` on each."""
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:count", "reduce": "sum", **more}})
    project.write({f"data/{number}.yaml": str(number) for number in range(files)})
    imports = "import ctypes, os, re, subprocess, sys, time"
    project.write({"game.py": f"{imports}\ndef count(file):\n    yield 'files', 1\n    {body}"})


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("os._exit(3)", "exited with status 3"),
        ("ctypes.string_at(0)", "signal" if os.name == "posix" else "access violation"),
        ("time.sleep(999)", "timeout of 0.3 s"),
        ("re.match('(a*)*b', 'a' * 99)", "timeout of 0.3 s"),  # this holds the GIL
        ("sys.exit(1)", "SystemExit"),
    ],
)
def test_the_file_that_ends_a_worker_is_named(project, body, cause):
    counting(project, f"if file.data == 1: {body}", **({"timeout": 0.3} if "timeout" in cause else {}))
    [error] = project.errors()
    assert (error.path, error.job) == ("1.yaml", "t")
    assert cause in error.message


def test_a_retried_tasks_rows_count_once(project):
    counting(project, "if file.data == 1 and not os.path.exists('died'): open('died', 'w'); os._exit(1)", 12)
    assert project.rebuilt(memory=100) == {"t": {"files": 12}}


def test_a_plugin_that_always_dies_does_not_try_every_file(project):
    counting(project, "os._exit(1)", files=100)
    errors = project.errors(workers=2)
    assert len(errors) == 11
    assert "stopped after 10 inputs" in errors[0].message


def test_a_reducer_that_dies_or_raises_names_its_key(project):
    project.config(jobs={"t": {"files": "*.yaml", "map": "entries", "reduce": "game:reduce"}})
    project.write({"data/a.yaml": "fine: 1\nfatal: 2"})
    project.write({"game.py": "import os\ndef reduce(key, values):\n    return key == 'fine' or os._exit(1)"})
    assert 'reducing key "fatal" failed twice' in project.errors()[0].message
    project.write({"game.py": "def reduce(key, values):\n    return key == 'fine' or 1 / 0"})
    [error] = project.errors()
    assert (error.path, error.line) == ("a.yaml", 2)
    assert error.message == 'the reducer failed on key "fatal": ZeroDivisionError: division by zero'


@pytest.mark.parametrize(
    ("pair", "words"),
    [
        ("True, 1", "a bool"),
        ("None, 1", "None"),
        ("(), 1", "is empty"),
        ("(1, (2,)), 1", "a tuple"),
        ("1 << 64, 1", "64 bits"),
        ("'k' * 600, 1", "600 bytes, and the limit is 480"),
        ("1, {1, 2}", "a set"),
        ("1, 1 << 64", "64 bits"),
        ("1, {(1, 2): 3}", "tuple as the key"),
        ("1, '\\ud800'", "not valid Unicode"),
        ("'ab'", "must yield (key, value) pairs"),
    ],
)
def test_a_wrong_key_or_value_is_a_located_error(project, pair, words):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:wrong"}})
    project.write({"data/a.yaml": "1", "game.py": f"def wrong(file):\n    yield {pair}"})
    [error] = project.errors(executor="thread")
    assert (error.path, error.job) == ("a.yaml", "t")
    assert words in error.message
    assert error.trace.endswith("line 2")


COMMAND = """
import sys, msgpack
out = sys.stdout.buffer
def send(**message):
    frame = msgpack.packb(message)
    out.write(len(frame).to_bytes(4) + frame); out.flush()
def read():
    return msgpack.unpackb(sys.stdin.buffer.read(int.from_bytes(sys.stdin.buffer.read(4))) or sys.exit())
read()
"""
HELLO = "send(type='hello', version=1); read()\n"


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("print('starting up', flush=True); read()", 'stray output, "starting up'),
        ("send(type='hello', version=2); read()", "speaks version 2"),
        (HELLO + "out.write(b'\\0\\0\\0\\x09abc')", "cut frame"),
        (HELLO + "out.write(b'\\xff\\0\\0\\0'); out.flush(); read()", "oversized frame"),
        (HELLO + "sys.exit(4)", "exited with status 4"),
        (HELLO + "send(type='error', message='no good'); read()", "reports: no good"),
        (None, "cannot be started"),
    ],
)
def test_a_broken_command_is_named_with_the_cause(project, script, words):
    command = [sys.executable, "plugin.py"] if script else ["./plugin.py.missing"]
    project.config(jobs={"t": {"files": "*.yaml", "map": {"command": command}}})
    project.write({"data/a.yaml": "1", "plugin.py": COMMAND + (script or "")})
    [error] = project.errors()
    assert error.job == "t"
    assert "plugin.py" in error.message
    assert words in error.message


def test_a_command_reducer_gets_many_values_in_frames_and_may_warn_and_look_up(project):
    reducer = {
        "files": "many.json",
        "map": "game:many",
        "uses": "rates",
        "reduce": {"command": [sys.executable, "sum.py"]},
    }
    project.config(jobs={"rates": {"files": "rates.json", "map": "entries"}, "t": reducer})
    script = """send(type='hello', version=1)
total = 0
while frame := read():
    total += sum(frame['values'])
    if not frame['more']:
        send(type='warn', message='summed'); send(type='lookup', table='rates', key='x')
        send(type='done', value=total * read()['value'])
"""
    project.write({"data/many.json": "2500", "sum.py": COMMAND + script})
    project.write({"game.py": "def many(file):\n    return [('x', 1)] * file.data"})
    for rate in (1, 2):
        project.write({"data/rates.json": f'{{"x": {rate}}}'})
        assert [each.message for each in project.build().warnings] == ["summed"]
        assert project.tables()["t"] == {"x": 2500 * rate}


@ON_POSIX
def test_unreadable_files_and_link_loops_are_all_reported(project):
    project.config(jobs={"t": {"files": "**/*.yaml", "map": "entries"}})
    project.write({"data/a/fine.yaml": "a: 1", "elsewhere/linked.yaml": "b: 2"})
    (project.root / "data/mod").symlink_to("../elsewhere")
    assert project.rebuilt() == {"t": {"a": 1, "b": 2}}
    (project.root / "elsewhere/loop").symlink_to("../data")
    (project.root / "data/dangling.yaml").symlink_to("nowhere")
    (project.root / "data/self.yaml").symlink_to("self.yaml")
    os.mkfifo(project.root / "data/pipe.yaml")
    project.write({"data/broken.yaml": "a: ["})
    assert [each.path for each in project.errors()] == [
        "broken.yaml",
        "dangling.yaml",
        "mod/loop",
        "pipe.yaml",
        "self.yaml",
    ]


def test_a_missing_source_is_an_error_and_an_unmatched_job_a_warning(project):
    project.config(jobs={"t": {"files": "*.yaml", "map": "entries"}})
    assert 'source folder "data" does not exist' in project.errors()[0].message
    project.write({"data/a.json": "{}"})
    assert [each.message for each in project.build().warnings] == ["its patterns match no file"]
    assert project.tables() == {"t": {}}


def limited(name, value):
    import resource

    return lambda: resource.setrlimit(getattr(resource, name), (value, value))


@ON_POSIX
@pytest.mark.parametrize("rows", [300, 3000], ids=["in the store", "in a spill file"])
def test_a_write_that_fails_changes_nothing(project, rows):
    counting(project, "pass", files=2, reduce="list")
    before = project.rebuilt()
    counting(project, f"yield from ((n, 'x' * 1000) for n in range({rows}))", files=2, reduce="list")
    result = project.cli("build", "-j1", preexec_fn=limited("RLIMIT_FSIZE", 1_300_000))
    assert result.returncode == 1
    assert "cannot write" in result.stderr
    assert "Traceback" not in result.stderr
    assert (project.tables(), project.spill_files()) == (before, [])


@ON_POSIX
def test_many_runs_merge_in_passes_with_few_open_files_into_a_growing_store(project):
    counting(
        project, "yield from ((n * 7919 % 4000, 'x' * 2000) for n in range(4000))", files=2, reduce="last"
    )
    result = project.cli("build", "--memory", "100kB", "-j1", preexec_fn=limited("RLIMIT_NOFILE", 40))
    assert result.returncode == 0
    assert len(project.tables()["t"]) == 4001
    assert (project.root / "build/data.mdb").stat().st_size > 10 << 20  # LMDB's usual first map


@ON_POSIX
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_stopping_leaves_no_process(project, stop):
    counting(project, "pass")
    before = project.rebuilt()
    counting(
        project, "subprocess.Popen(['sleep', '999']); open('started', 'w'); re.match('(a*)*b', 'a' * 99)"
    )
    build = project.start("build", "-j1", stderr=subprocess.PIPE)
    eventually((project.root / "started").exists)
    family = psutil.Process(build.pid).children(recursive=True)
    assert len(family) == 2
    build.send_signal(getattr(signal, stop))
    assert "Traceback" not in build.communicate()[1]
    eventually(lambda: not any(is_running(each.pid) for each in family))
    assert project.tables() == before
    assert stop == "SIGKILL" or (build.returncode, project.spill_files()) == (130, [])


def test_killed_at_random_moments_the_store_holds_one_whole_build(project):
    rng, output = random.Random(3), project.root / "build"
    jobs = {
        name: {"files": "*.yaml", "map": "game:rows", "reduce": reduce}
        for name, reduce in [("a", "unique"), ("b", "list")]
    }
    project.config(jobs=jobs)
    project.write(
        {"game.py": "def rows(file):\n    return (((file.path, n), file.data) for n in range(400))"}
    )

    def set_version(version):
        project.write({f"data/{number}.yaml": str(version) for number in range(10)})

    def versions(tables):
        assert [len(tables["a"]), len(tables["b"])] == [4000, 4000]
        return {*tables["a"].values(), *(value for [value] in tables["b"].values())}

    def read_on():
        while not done.wait(0.05):
            with reader.snapshot() as snapshot:
                seen.append(versions(snapshot))

    set_version(0)
    started = time.monotonic()
    project.cli("build", "-j2", check=True)
    duration = time.monotonic() - started
    reader, seen, done = fsmr.open(output), [], threading.Event()
    with ThreadPoolExecutor() as threads, reader:
        reading = threads.submit(read_on)
        try:
            for version in range(1, KILLS + 1):
                set_version(version)
                build = subprocess.Popen([*FSMR, "build", "-j2"], cwd=project.root, stdout=subprocess.DEVNULL)
                time.sleep(rng.uniform(0.2, 1.3) * duration)
                workers = psutil.Process(build.pid).children(recursive=True)
                build.kill()
                build.wait()
                assert versions(read_tables(output)) in ({version - 1}, {version})
                project.cli("build", "-j2", check=True)
                assert versions(read_tables(output)) == {version}
                assert not project.spill_files()
                assert not any(is_running(each.pid) for each in workers)
        finally:
            done.set()
        reading.result()
    assert {len(each) for each in seen} == {1}


def test_a_value_that_cannot_be_stored_is_shown_at_its_field(project):
    project.config(jobs={"t": {"files": "*.yaml", "map": "records", "params": {"key": "id"}}})
    project.write({"data/a.yaml": f"- id: 1\n- id: 2\n  stats:\n    hp: {10**30}"})
    [error] = project.errors()
    assert (error.line, error.message[-13:]) == (4, ", at stats.hp")


def test_project_files_named_like_pythons_modules_break_nothing(project):
    project.config(jobs={"t": {"files": "*.csv", "map": "statistics:rows"}})
    project.write({"data/a.csv": "a\n1", "csv.py": "", "numbers.py": "", "yaml.py": ""})
    for number in (1, 2):
        project.write(
            {"statistics.py": f"def rows(file):\n    file.warn('!', 0)\n    yield {number}, file.data"}
        )
        assert project.rebuilt() == {"t": {number: [{"a": "1"}]}}


def test_a_folder_whose_name_is_not_utf8(project):
    require(sys.platform == "linux", "other systems refuse such names")
    counting(project, "pass")
    output = project.root / os.fsdecode(b"caf\xe9")
    project.build(output=output)
    assert read_tables(output) == {"t": {"files": 8}}


@pytest.mark.parametrize("memory", [100, "1MiB"])
def test_values_without_an_order_fail_under_any_budget(project, memory):
    counting(
        project,
        "yield from [('nan', 1.0), ('nan', float('nan')), ('mixed', 1), ('mixed', 'a')]",
        1,
        reduce="max",
    )
    assert [each.message.split('"')[1] for each in project.errors(memory=memory)] == ["mixed", "nan"]
