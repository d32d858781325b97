"""Compiles and runs the example's program in each language."""

import os
import shutil
import subprocess
import sys

import pytest
from codegen.drivers.cpp import STRICT
from codegen.drivers.csharp import sdk
from codegen.drivers.typescript import opened_in_browser

import toolchains
from fsmr.cli.main import main
from harness import REPOSITORY, require

START = """\
Railgun: 1150 credits
  12 x Steel Plate
  20 x Copper Wire
  3 x Circuit Board
Der erste Flug, at Flight School
  visit Wick
  visit Tallow
Öl für die Lampen, at Chandlers' Exchange
  deliver 8 x Jump Fuel
"""
PAGE = """\
import { Tables } from "./data/tables.js";

fetch("/game.pack").then(async (response) => {
  const { name, price } = Tables.fromBytes(await response.arrayBuffer()).items.get("railgun")!;
  document.querySelector("#app")!.innerHTML = `<p>${name}: ${price} credits</p>`;
});
"""


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "static_data"
    leftovers = shutil.ignore_patterns("build", "dist", "node_modules", "bin", "obj")
    shutil.copytree(REPOSITORY / "examples/static_data", folder, ignore=leftovers)
    assert main(["export", str(folder / "config.yaml"), "client"]) == 0
    return folder


def python(example):
    environment = {"PYTHONPATH": str(example / "dist/python"), "PYTHONUTF8": "1"}
    return toolchains.Program([sys.executable, str(example / "game/python/main.py")], environment)


def typescript(example):
    types = toolchains.INSTALLED / "typescript/node_modules/@types"
    require(types.is_dir(), "needs `make toolchains`")
    toolchains.tsc().run("--typeRoots", types, cwd=example / "game/typescript")
    return toolchains.node().with_arguments(example / "game/typescript/build/game/typescript/main.js")


def csharp(example):
    return sdk(example.parent).with_arguments("run", "--project", example / "game/csharp", "--")


def cpp(example):
    toolchains.cxx().run(*STRICT, "-I", "dist/cpp", "game/cpp/main.cpp", "-o", "program", cwd=example)
    return toolchains.Program([str(example / "program")])


def lua(example):
    return toolchains.lua("lua5.1", example / "dist/lua").with_arguments(example / "game/lua/main.lua")


@pytest.mark.parametrize("build", [python, typescript, csharp, cpp, lua])
def test_the_program_reads_the_pack(example, build):
    assert build(example).run(example / "dist/client.pack", "de").startswith(START)


def test_the_love_game_reloads_its_pack(example, tmp_path):
    folder = shutil.copytree(example, tmp_path / "static_data")
    command = toolchains.love().with_arguments(folder / "game/love").command
    environment = os.environ | {
        "HEADLESS": "1",
        "XDG_DATA_HOME": str(tmp_path),
        "XDG_RUNTIME_DIR": str(tmp_path),
    }
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as game:
        try:
            assert " ships; the fastest is " in game.stdout.readline()
            with open(folder / "base/ships/moth.yaml", "a") as ship:
                ship.write("stats: {speed: 9000}\n")
            assert main(["export", str(folder / "config.yaml"), "client"]) == 0
            assert game.stdout.readline().endswith("the fastest is Moth, at 9000\n")
            (tmp_path / "cut").write_bytes((folder / "dist/client.pack").read_bytes()[:20])
            (tmp_path / "cut").replace(folder / "dist/client.pack")
            assert game.stdout.readline().startswith("kept the old data: PackError: the pack is damaged")
        finally:
            game.kill()


@pytest.mark.slow
def test_the_typescript_builds_in_a_new_vite_project(example, tmp_path):
    npm, project = toolchains.npm(), tmp_path / "game"
    npm.run(
        "exec",
        "--yes",
        "--",
        "create-vite",
        "game",
        "--template",
        "vanilla-ts",
        "--no-interactive",
        cwd=tmp_path,
    )
    shutil.copytree(example / "dist/typescript", project / "src/data")
    shutil.copy(example / "dist/client.pack", project / "public/game.pack")
    (project / "src/main.ts").write_text(PAGE)
    npm.run("install", "--no-package-lock", "--no-audit", "--no-fund", cwd=project)
    npm.run("run", "build", cwd=project)
    with opened_in_browser(project / "dist") as page:
        assert page.wait_for_selector("#app p").inner_text() == START.splitlines()[0]
