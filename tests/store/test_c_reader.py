"""examples/c_reader, compiled against the system's liblmdb and msgpack-c."""

import subprocess
from pathlib import Path

import pytest

import fsmr
from harness import require
from stores import export

SOURCE = Path(__file__).parents[2] / "examples/c_reader/lookup.c"
KEYS = [0, 1, 255, 256, 40009081, 2**64 - 1, -1, -256, -(2**63), "épée", "", "x" * 480, ("en", 7)]


@pytest.fixture(scope="module")
def lookup(tmp_path_factory):
    require("cc")
    require("pkg-config")
    # msgpack-c took its present name in version 6.
    asked = (["pkg-config", "--cflags", "--libs", "lmdb", name] for name in ("msgpack-c", "msgpack"))
    answers = (subprocess.run(command, capture_output=True, text=True) for command in asked)
    flags = next((answer.stdout.split() for answer in answers if answer.returncode == 0), None)
    require(flags is not None, "liblmdb and msgpack-c are not installed")
    program = tmp_path_factory.mktemp("c_reader") / "lookup"
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", SOURCE, "-o", program, *flags], check=True
    )
    return lambda *words: subprocess.run([program, *map(str, words)], capture_output=True, text=True)


@pytest.fixture
def client(tmp_path):
    rows = {key: {"n": index} for index, key in enumerate(KEYS)}
    assert export(tmp_path, {"items": rows}, client={"format": "lmdb", "path": "client"}) == []
    return tmp_path / "client"


def test_it_finds_every_kind_of_key_in_an_export(lookup, client):
    for index, key in enumerate(KEYS):
        words = key if isinstance(key, tuple) else [key]
        assert lookup(client, "items", *words).stdout == f'{{"n"=>{index}}}\n'
    assert not (client / "lock.mdb").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["items", "axe"], "axe: MDB_NOTFOUND"),
        (["loot", 1], "loot: MDB_NOTFOUND"),
        (["items", "x" * 481], "long"),
    ],
)
def test_it_says_what_is_missing(lookup, client, words, said):
    done = lookup(client, *words)
    assert (done.returncode, done.stdout) == (1, "")
    assert said in done.stderr


def test_it_reads_a_built_store_beside_a_python_reader(lookup, project):
    project.write({"data/items.yaml": "axe: {damage: 7}"})
    project.config({"source": "data", "jobs": {"items": {"files": "*.yaml", "map": "entries"}}})
    project.build()
    with fsmr.open(project.root / "build") as tables, tables.snapshot():
        assert lookup(project.root / "build", "items", "axe").stdout == '{"damage"=>7}\n'
