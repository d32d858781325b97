import os
import sys

from codegen.drivers import calls_of, write_reader

from fsmr.codegen.language import render
from fsmr.codegen.model import describe
from fsmr.codegen.python import NAMING
from fsmr.export.pack.schema import ValueKind
from toolchains import Program

WRITERS = {
    ValueKind.BOOL: "bool",
    **dict.fromkeys([ValueKind.INT32, ValueKind.INT, ValueKind.INT64, ValueKind.UINT64], "whole"),
    **dict.fromkeys([ValueKind.FLOAT32, ValueKind.FLOAT], "real"),
    **dict.fromkeys([ValueKind.STR, ValueKind.DATE], "text"),
    ValueKind.BYTES: "blob",
    ValueKind.ANY: "dynamic",
}
READERS = {
    "bool": "{} == '1'",
    "whole": "int({})",
    "text": "bytes.fromhex({}[1:]).decode()",
    "blob": "bytes.fromhex({}[1:])",
}


def build(system, folder):
    reader = describe(system, NAMING)

    def write(shape, value, link=None, depth="depth"):
        """An expression that gives the value as JSON. mypy checks it against the accessor's type."""
        if link and shape.kind not in (ValueKind.LIST, ValueKind.MAP):
            return write(link.row_shape(shape), value, depth="depth.linked()")
        if shape.optional:
            return f"optional({value}, lambda v: {write(shape._replace(optional=False), 'v', link, depth)})"
        if shape.kind is ValueKind.LIST:
            return f"listed({value}, lambda v: {write(shape.parts[0], 'v', link, depth)})"
        if shape.kind is ValueKind.MAP:
            key, item = write(shape.parts[0], "k"), write(shape.parts[1], "v", link, depth)
            return f"mapped({value}, lambda k, v: [{key}, {item}])"
        if shape.kind is ValueKind.TUPLE:
            return f"[{', '.join(write(part, f'{value}[{at}]') for at, part in enumerate(shape.parts))}]"
        if shape.name:
            return f"write_{reader.identifiers[shape.name]}({value}, {depth})"
        return f"{WRITERS[shape.kind]}({value})"

    def read(shape, word):
        if shape.name:
            return f"game.{reader.identifiers[shape.name]}(int({word}))"
        return READERS[WRITERS[shape.kind]].format(word)

    def make(call):
        """An expression that gives the call's rows."""
        table, size = f"tables.{call.table.identifier}", len(call.table.key)
        parts = [read(shape, f"words[{at}]") for at, shape in enumerate(call.shapes)]
        low, high = (f"({', '.join(each)})" for each in (parts[:size], parts[size:]))
        return {
            "get": f"[{table}[{low}]] if {low} in {table} else []",
            "floor": f"floor({table}, {low})",
            "between": f"{table}.between({low}, {high})",
            "with_prefix": f"{table}.with_prefix{low}",
            "index": f"{table}.{call.index and call.index.identifier}({', '.join(parts)})",
            "translate": f"translated(lambda: {table}.translate({', '.join(parts)}))",
        }[call.method]

    write_reader("python", system, folder)
    driver = render(
        __package__, "driver.py.jinja", {}, reader=reader, write=write, calls=calls_of(reader), make=make
    )
    (folder / "driver.py").write_text(driver, encoding="utf-8")
    mypy = Program([sys.executable, "-m", "mypy", "--strict", "--python-version=3.10", "--no-site-packages"])
    mypy.run(f"--cache-dir={os.devnull}", "tables.py", "driver.py", cwd=folder)
    # Without site-packages, so that it can use nothing but the standard library.
    return Program([sys.executable, "-S", "-W", "error", "-X", "utf8", str(folder / "driver.py")])
