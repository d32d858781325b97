"""What C++ code looks like to a game, beyond what all readers share."""

import re
from pathlib import Path

import pytest
from codegen.drivers.cpp import STRICT, compile_program
from codegen.games import write_game_files
from codegen.samples import SYSTEM
from codegen.words import system_of_words

import toolchains
from fsmr.codegen.cpp import checked_namespace
from fsmr.codegen.language import generate
from fsmr.codegen.names import BadName, snake
from packs import system_of

PROGRAM = (Path(__file__).parent / "games/game.cpp").read_text(encoding="utf-8")
SHOWN = """\
7 rare 1 icons/bow.png 2
30 0
-478 none 3 -4
5 30 0.5 1
1 outer 0
-1.5 5 1 longer
0 1 1
bow Bow 0
Bögen 3
100 5
100 5
the data is not a pack
missing.pack cannot be read
. cannot be read
1 4 20 8 2 21 0 0
one few many other Axe 0
1 0
"""
# What Windows and Unreal define before a game includes the header, which also comes twice.
MACROS = (
    "min(a, b)|max(a, b)|check(a)|verify(a)|ensure(a)|unimplemented()|TEXT(a)|small|near|far|interface|ERROR"
)


def write_header(folder, system, namespace=None):
    (folder / "tables.hpp").write_text(generate("cpp", system, namespace)["tables.hpp"], encoding="utf-8")


def check_syntax(folder, before="", *options):
    (folder / "use.cpp").write_text(f'{before}\n#include "tables.hpp"\n#include "tables.hpp"\n')
    toolchains.cxx().run(*STRICT, *options, "-fsyntax-only", "use.cpp", cwd=folder)


def test_a_game_reads_rows_and_allocates_nothing(files, tmp_path):
    write_header(tmp_path, SYSTEM, "MyGame.Data")
    paths, identity = write_game_files(files)
    shown = compile_program(tmp_path, PROGRAM, options=[]).run(*paths)
    assert shown == f"{identity}\n{SHOWN}"


def test_any_word_of_the_code_can_be_a_name_among_an_engines_macros(tmp_path):
    text = generate("cpp", SYSTEM)["tables.hpp"]
    code, engines = re.sub("//.*", "", text), " " + re.sub(r"\(.*?\)", "", MACROS)
    system, _ = system_of_words(
        code + engines,
        code[code.index("runtime::expected {") :] + engines,
        code[code.index("class Tables") : code.index("inline auto")] + engines,
        snake,
    )
    write_header(tmp_path, system)
    includes = "\n".join(re.findall("#include <.*>", text))
    macros = "".join(f"\n#define {macro} @" for macro in MACROS.split("|"))
    check_syntax(tmp_path, includes + macros, "-std=gnu++20")


def test_a_namespace_may_have_a_name_of_the_c_library(tmp_path):
    names = ["Clock", "Random", "System.Data", "Signal", "Index", "Log", "Select", "Main", "Game.Time"]
    headers = ["cmath", "csignal", "cstdlib", "cstring", "ctime"]
    before = [f"#include <{header}>" for header in headers]
    before += [f"namespace {checked_namespace(name)} {{}}" for name in names]
    write_header(tmp_path, SYSTEM, "Time")
    use = 'int main() { return time_::Tables::open("") && time(nullptr); }'
    check_syntax(tmp_path, "\n".join([*before, '#include "tables.hpp"', use]))
    assert checked_namespace("Game.Time") == "game::time"


def test_no_tables(tmp_path):
    write_header(tmp_path, system_of([], []))
    check_syntax(tmp_path)


@pytest.mark.parametrize("namespace", ["", "My Game", "Game..Data", "Game.Class", "Game::Std", "1st", "A{}"])
def test_a_bad_namespace_is_refused(namespace):
    with pytest.raises(BadName, match="namespace"):
        generate("cpp", SYSTEM, namespace)
