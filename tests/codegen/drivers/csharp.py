"""Builds the C# driver. Roslyn is called directly, since msbuild takes several times as long."""

import json
from pathlib import Path

from codegen.drivers import calls_of, write_reader

import toolchains
from fsmr.codegen.csharp import NAMING, Spelling
from fsmr.codegen.language import render
from fsmr.codegen.model import describe

STRICT = ["-langversion:9", "-nullable:enable", "-warn:9999", "-warnaserror", "-optimize+"]
READER = ["Tables.cs", "Tables.Runtime.cs"]


def _newest(pattern):
    root = Path(toolchains.dotnet().environment["DOTNET_ROOT"])
    return max(root.glob(pattern))


def sdk(scratch):
    """`dotnet` for building a project: it asks no package feed, and leaves no server running."""
    dotnet = toolchains.dotnet()
    (feed := Path(scratch, "no-packages")).mkdir(exist_ok=True)
    settings = {
        "RestoreSources": str(feed),
        "NuGetAudit": "false",
        "UseSharedCompilation": "false",
        "MSBUILDDISABLENODEREUSE": "1",
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
        "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    }
    return dotnet._replace(environment=dotnet.environment | settings)


def _compiler(libraries, checked):
    compiler = toolchains.dotnet().with_arguments(
        _newest("sdk/*/Roslyn/bincore/csc.dll"), "-nologo", "-nostdlib"
    )
    overflow = "-checked+" if checked else "-checked-"  # a project may have either
    return compiler.with_arguments(*STRICT, overflow, *(f"-r:{each}" for each in libraries))


def compile_program(folder, program, checked=True, as_one=False):
    """The reader is a netstandard2.1 library, so the program can use only what is public.

    `as_one` puts both in one assembly, as an engine does.
    """
    compiler = _compiler([_newest("packs/NETStandard.Library.Ref/*/ref/*/netstandard.dll")], checked)
    reader = READER
    if not as_one:
        compiler.run("-target:library", "-out:Tables.dll", "-doc:Tables.xml", *reader, cwd=folder)
        reader = ["-r:Tables.dll"]
    Path(folder, "Program.cs").write_text(program, encoding="utf-8")
    compiler.run(*reader, "-out:Program.exe", "Program.cs", cwd=folder)
    framework = {"name": "Microsoft.NETCore.App", "version": _newest("shared/Microsoft.NETCore.App/*").name}
    Path(folder, "Program.runtimeconfig.json").write_text(
        json.dumps({"runtimeOptions": {"framework": framework}})
    )
    return toolchains.dotnet().with_arguments(Path(folder, "Program.exe"))


def compile_for_mono(folder, program):
    """As Unity does: by Roslyn, against Mono's own libraries."""
    mono = toolchains.mono()
    libraries = Path(mono.command[0]).resolve().parents[1] / "lib/mono/4.5"
    compiler = _compiler([libraries / f"{name}.dll" for name in ("mscorlib", "System", "System.Core")], False)
    Path(folder, "Program.cs").write_text(program, encoding="utf-8")
    compiler.run(*READER, "-out:Program.exe", "Program.cs", cwd=folder)
    return mono.with_arguments(Path(folder, "Program.exe"))


def build(system, folder):
    write_reader("csharp", system, folder)
    reader = describe(system, NAMING)
    # The driver's own names must not meet the project's, so it spells those in full.
    spelling = Spelling(reader, "GameData", hidden=reader.identifiers.values())
    driver = render(__package__, "driver.cs.jinja", {}, reader=reader, cs=spelling, calls=calls_of(reader))
    return compile_program(folder, driver)
