"""Finds the compilers for generated code: those that `make toolchains` installs, or else those on the PATH.

Each function skips the test if its program is missing, which CI counts as a failure.
"""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

INSTALLED = Path(__file__).parent.parent / ".venv" / "toolchains"
LUAS = ("luajit", "lua5.1", "lua5.2", "lua5.3", "lua5.4")


class Program(NamedTuple):
    command: list
    environment: dict | None = None  # beside the test's own

    def with_arguments(self, *arguments):
        return self._replace(command=[*self.command, *map(str, arguments)])

    def run(self, *arguments, cwd=None, input=""):
        """Its output. The test fails, showing all that it printed, unless it succeeds."""
        done = subprocess.run(
            self.with_arguments(*arguments).command,
            cwd=cwd,
            env=os.environ | (self.environment or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        assert done.returncode == 0, (
            f"{done.args}: {done.returncode}\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
        )
        return done.stdout


def _find(name, folder=None):
    found = (folder and shutil.which(name, path=INSTALLED / folder)) or shutil.which(name)
    return found or pytest.skip(f"needs {name}")


def node():
    return Program([_find("node")])


def tsc():
    return Program([_find("tsc", "typescript/node_modules/.bin")])


def lua(name, modules):
    return Program([_find(name)], {"LUA_PATH": f"{modules}/?.lua"})


def lua_language_server():
    return Program([_find("lua-language-server", "lua-language-server/bin")])


def love():
    return Program([_find("love")])


def npm():
    return Program([_find("npm")])


def cxx():
    return Program([_find("g++")])


def mono():
    return Program([_find("mono")])


def dotnet():
    program = Path(_find("dotnet", "dotnet/lib/dotnet")).resolve()
    environment = {
        "DOTNET_ROOT": str(program.parent),
        "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
        "DOTNET_NOLOGO": "1",
    }
    libraries = program.parent.parent
    if (libraries.parent / "conda-meta").is_dir():
        environment["LD_LIBRARY_PATH"] = str(libraries)  # conda-forge keeps ICU and OpenSSL there
    return Program([str(program)], environment)


def neovim():
    return Program([_find("nvim", "nvim/bin")])


def code_server():
    return Program([_find("code-server", "code-server/bin")])
