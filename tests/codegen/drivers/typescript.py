import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from codegen.drivers import calls_of, write_reader

import toolchains
from fsmr.codegen.language import render
from fsmr.codegen.model import describe, name_tags
from fsmr.codegen.names import camel
from fsmr.codegen.typescript import NAMING
from fsmr.export.pack.schema import ValueKind
from harness import require

# No type definitions of a browser or of Node.js: the reader must need neither.
STRICTEST = [
    *["--strict", "--target", "es2020", "--lib", "es2020", "--module", "nodenext", "--declaration"],
    *["--noUncheckedIndexedAccess", "--exactOptionalPropertyTypes", "--noImplicitOverride"],
    *["--noImplicitReturns", "--noFallthroughCasesInSwitch", "--noPropertyAccessFromIndexSignature"],
    *["--noUnusedLocals", "--noUnusedParameters", "--isolatedModules", "--verbatimModuleSyntax"],
    *["--allowUnreachableCode", "false", "--stripInternal", "--erasableSyntaxOnly"],
]
WRITERS = {
    ValueKind.BOOL: "bool",
    **dict.fromkeys([ValueKind.INT32, ValueKind.INT], "whole"),
    **dict.fromkeys([ValueKind.INT64, ValueKind.UINT64], "big"),
    **dict.fromkeys([ValueKind.FLOAT32, ValueKind.FLOAT], "real"),
    **dict.fromkeys([ValueKind.STR, ValueKind.DATE], "text"),
    ValueKind.BYTES: "blob",
    ValueKind.ANY: "dynamic",
}


def compile_beside_reader(system, folder, name, text):
    """The program, compiled with the reader of these types."""
    tsc, node = toolchains.tsc(), toolchains.node()
    write_reader("typescript", system, folder)
    (folder / f"{name}.ts").write_text(text, encoding="utf-8")
    (folder / "package.json").write_text('{"type": "module"}')
    tsc.run(*STRICTEST, f"{name}.ts", cwd=folder)
    return node.with_arguments(folder / f"{name}.js")


@contextmanager
def opened_in_browser(folder):
    """The folder's index.html in Chromium, which gets every file from there."""
    from playwright.sync_api import sync_playwright  # the benchmarks use this module without it

    require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True).new_page()
        page.route("**/*", lambda route: route.fulfill(path=f"{folder}{urlsplit(route.request.url).path}"))
        page.goto("http://localhost/index.html")
        yield page
        browser.close()


def build(system, folder):
    reader = describe(system, NAMING)

    def write(shape, value, link=None, depth="depth"):
        """An expression that gives the value as JSON. tsc checks it against the accessor's type."""
        if link and shape.kind not in (ValueKind.LIST, ValueKind.MAP):
            return write(link.row_shape(shape), value, depth="linked(depth)")
        if shape.optional:
            return f"optional({value}, (v) => {write(shape._replace(optional=False), 'v', link, depth)})"
        if shape.kind is ValueKind.LIST:
            return f"list({value}.map((v) => {write(shape.parts[0], 'v', link, depth)}))"
        if shape.kind is ValueKind.MAP:
            key, item = write(shape.parts[0], "k"), write(shape.parts[1], "v", link, depth)
            return f"list(Array.from({value}, ([k, v]) => list([{key}, {item}])))"
        if shape.kind is ValueKind.TUPLE:
            return (
                f"list([{', '.join(write(part, f'{value}[{at}]') for at, part in enumerate(shape.parts))}])"
            )
        if shape.name:
            return f"write{reader.identifiers[shape.name]}({value}, {depth})"
        return f"{WRITERS[shape.kind]}({value})"

    def make(call):
        """An expression that gives the call's rows."""
        own, size = f"tables.{call.table.identifier}", len(call.table.key)
        parts = [
            f"read.{WRITERS.get(shape.kind, 'whole')}(words[{at}]!)" for at, shape in enumerate(call.shapes)
        ]
        given = ", ".join(parts)
        if call.method == "between" and size > 1:
            given = ", ".join(f"[{', '.join(each)}]" for each in (parts[:size], parts[size:]))
        made = f"{own}.{call.index.identifier if call.index else camel(call.method)}({given})"
        if call.method == "translate":
            return f"translated(() => {made})"
        return f"found({made})" if call.method in ("get", "floor") else made

    tags = name_tags(reader, NAMING)
    driver = render(
        __package__,
        "driver.ts.jinja",
        {},
        reader=reader,
        write=write,
        tags=tags,
        calls=calls_of(reader),
        make=make,
    )
    return compile_beside_reader(system, folder, "driver", driver)
