"""Runs usage.ts in Node.js and in a browser."""

import json
from pathlib import Path

import pytest
from codegen.drivers.typescript import compile_beside_reader, opened_in_browser
from codegen.samples import ROWS, SYSTEM

import toolchains
from packs import resealed

RUN = """async ([pack, patch, spoiled], bytes = (list) => new Uint8Array(list)) => {
    const { check } = await import("./usage.js");
    return check(bytes([0, ...pack]).subarray(1), new Uint8Array(patch).buffer, bytes(spoiled));
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("usage")
    compile_beside_reader(SYSTEM, folder, "usage", Path(__file__).with_name("usage.ts").read_text("utf-8"))
    return folder


@pytest.fixture
def inputs(files):
    """The files' bytes, and the id that they lead to."""
    old, new = files.pack(), files.pack(ROWS | {"rules": {0: {"amount": 1}}})
    spoiled = resealed(old.read_bytes().replace(b"bow.png", b"\xffow.png"))
    contents = [old.read_bytes(), files.patch(old, new).read_bytes(), spoiled]
    return list(map(list, contents)), new.read_bytes()[24:40].hex()


def test_in_node(folder, inputs):
    contents, pack_id = inputs
    script = f"console.log(await ({RUN})({json.dumps(contents)}, Buffer.from))"
    assert toolchains.node().run("--input-type=module", cwd=folder, input=script).strip() == pack_id


def test_rows_can_be_logged_and_serialised(folder, files):
    odd = {"wide": 2**64 - 1, "keys": {1: b"a", "1": None}, "__proto__": []}
    pack = files.pack(ROWS | {"items": ROWS["items"] | {8: ROWS["items"][8] | {"extra": odd}}})
    script = f"""
        const tables = (await import("./tables.js")).Tables.fromBytes(Buffer.from({list(pack.read_bytes())}));
        console.log(JSON.stringify([tables.items.get(7), tables.items.get(8), tables.links.get(1)]));
        console.log(tables.rules, [[[tables.rules]]], tables.items.get(8));
    """
    line, logged = toolchains.node().run("--input-type=module", cwd=folder, input=script).split("\n", 1)
    bow, other, links = json.loads(line)
    assert list(bow) == [field.name for field in SYSTEM.declarations["Item"].fields]
    assert (bow["blob"], bow["parts"]["8"], links["many"][0]) == ([0, 255], 0.5, [str(2**64 - 1), None])
    assert other["effect"] == {"kind": "heal", "amount": -3}
    assert other["extra"] == {"wide": str(2**64 - 1), "keys": [[1, [97]], ["1", None]], "__proto__": []}
    assert logged.startswith("Heal { amount: 100 } [ [ [ [Heal] ] ] ] Item {\n  id: 8,")
    assert "effect: Heal { kind: 'heal', amount: -3 }" in logged
    assert "$" not in logged


def test_in_a_browser(folder, inputs):
    contents, pack_id = inputs
    (folder / "index.html").write_text("<!doctype html>")
    with opened_in_browser(folder) as page:
        assert page.evaluate(RUN, contents) == pack_id
