"""What is particular to Lua: its idioms, its ints, its limits and its annotations."""

import json
import subprocess
from pathlib import Path

import pytest
from codegen.drivers import write_reader
from codegen.samples import ROWS, SYSTEM

import toolchains
from fsmr.types.model import Enumeration, Member, Named, Scalar, TableType
from packs import record, resealed, system_of


def test_as_a_game_uses_it(files, tmp_path):
    write_reader("lua", SYSTEM, tmp_path)
    old, new = files.pack(), files.pack(ROWS | {"rules": {0: {"amount": 1}}})
    spoiled = files.holding(resealed(old.read_bytes().replace(b"bow.png", b"\xffow.png")))
    arguments = Path(__file__).with_name("usage.lua"), old, files.patch(old, new), spoiled
    for name in toolchains.LUAS:
        assert toolchains.lua(name, tmp_path).run(*arguments).strip() == new.read_bytes()[24:40].hex()


def test_a_project_may_pass_the_limits_of_one_function(files, tmp_path):
    """LuaJIT allows a function 65,536 constants, and every Lua 200 locals."""
    structs = [record(f"Part{at}", value=Scalar.INT) for at in range(300)]
    declared = [*structs, Enumeration("Tint", tuple(Member(f"tint{at}", at) for at in range(300)))]
    keys = {f"name{at}": f"key{at}" for at in range(33_000)}
    tables = [TableType(each.name.lower(), (Scalar.INT,), Named(each.name)) for each in declared]
    system = system_of(declared, [*tables, TableType("many", (Scalar.STR,), Scalar.INT, constants=keys)])
    write_reader("lua", system, tmp_path)
    rows = {name: {} for name in system.tables} | {"part299": {1: {"value": 5}}, "many": {"key32999": 7}}
    script = """
        local game = require("tables")
        local tables = game.open(arg[1])
        print(tables.part299:get(1).value, tables.many:get(game.ManyKey.NAME32999), game.Tint.TINT299)
    """
    pack = files.pack(rows, system)
    for name in toolchains.LUAS:
        assert toolchains.lua(name, tmp_path).run("-", pack, input=script).split() == ["5", "7", "299"]


@pytest.mark.slow
def test_the_language_server_knows_the_types(tmp_path):
    (game := tmp_path / "game").mkdir()
    write_reader("lua", SYSTEM, game)
    lines = [
        'local game = require("tables")',
        'local tables = game.from_bytes("")',
        "for _, row in ipairs(tables.items:by_rarity(game.Rarity.RARE)) do print(#row.name_text) end",
        "for key, row in tables.links:entries() do print(key + row.one_ref.id, #tables.links) end",
        "for item in tables.items:values() do print(item.misspelt) end",
        'print(tables.items:get("7"), game.ItemsKey.CLASS)',
        "print(tables.rules.amount, game.ItemsKey.MISSPELT)",
    ]
    (game / "main.lua").write_text("\n".join(lines))
    options = ["--check_format=json", "--logpath", tmp_path, "--metapath", tmp_path / "meta"]
    # It fails if it finds anything.
    subprocess.run(toolchains.lua_language_server().with_arguments("--check", game, *options).command)
    found = json.loads((tmp_path / "check.json").read_text())
    problems = [
        (Path(uri).name, each["range"]["start"]["line"], each["code"]) for uri in found for each in found[uri]
    ]
    assert sorted(problems) == [
        ("main.lua", 4, "undefined-field"),
        ("main.lua", 5, "param-type-mismatch"),
        ("main.lua", 6, "undefined-field"),
    ]
