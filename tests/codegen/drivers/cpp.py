"""Builds the C++ driver, with the sanitizers."""

from pathlib import Path

from codegen.drivers import calls_of, write_reader

import toolchains
from fsmr.codegen.cpp import NAMING, Spelling
from fsmr.codegen.language import render
from fsmr.codegen.model import describe

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wsign-conversion", "-Wshadow", "-Werror"]
STRICT = ["-std=c++17", "-fno-exceptions", "-fno-rtti", *WARNINGS]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]


def compile_program(folder, program, options=SANITIZERS):
    Path(folder, "program.cpp").write_text(program, encoding="utf-8")
    toolchains.cxx().run(*STRICT, *options, "-pthread", "-o", "program", "program.cpp", cwd=folder)
    return toolchains.Program([str(Path(folder, "program"))])


def build(system, folder):
    write_reader("cpp", system, folder)
    reader = describe(system, NAMING)
    spelling = Spelling(reader, "game_data").in_table()  # which names types in full
    driver = render(__package__, "driver.cpp.jinja", {}, reader=reader, cpp=spelling, calls=calls_of(reader))
    return compile_program(folder, driver)
