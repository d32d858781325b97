from typing import NamedTuple

from codegen.drivers import calls_of, write_reader

import toolchains
from fsmr.codegen.language import render
from fsmr.codegen.lua import NAMING, literal, member
from fsmr.codegen.model import describe, name_tags
from fsmr.export.pack.schema import ValueKind

WRITERS = {
    ValueKind.BOOL: "bool",
    **dict.fromkeys([ValueKind.INT32, ValueKind.INT, ValueKind.INT64, ValueKind.UINT64], "whole"),
    ValueKind.FLAGS: "whole",
    **dict.fromkeys([ValueKind.FLOAT32, ValueKind.FLOAT], "real"),
    **dict.fromkeys([ValueKind.STR, ValueKind.DATE], "text"),
    ValueKind.BYTES: "blob",
    ValueKind.ANY: "dynamic",
}


class EveryLua(NamedTuple):
    """Runs the driver in each version, and they must agree. Many requests are dealt out among them."""

    programs: list

    def run(self, input):
        requests = input.splitlines(keepends=True)
        if len(requests) < 10:
            first = self.programs[0].run(input=input)
            # For a large answer, one Lua with integers and one without are enough.
            others = self.programs[1:] if len(first) < 1_000_000 else self.programs[-1:]
            assert not [each.command[0] for each in others if each.run(input=input) != first]
            return first
        answers, step = [""] * len(requests), len(self.programs)
        for at, program in enumerate(self.programs):
            answers[at::step] = program.run(input="".join(requests[at::step])).splitlines()
        return "\n".join(answers)


def build(system, folder):
    reader = describe(system, NAMING)

    def write(shape, value, link=None, depth="depth", none="nil"):
        """An expression that gives the value as JSON."""
        if link and shape.kind not in (ValueKind.LIST, ValueKind.MAP):
            return write(link.row_shape(shape), value, None, "linked(depth)", none)
        if shape.optional:
            present = write(shape._replace(optional=False), "v", link, depth)
            return f"optional({value}, {none}, function(v) return {present} end)"
        if shape.kind in (ValueKind.LIST, ValueKind.MAP):
            item = f"function(v) return {write(shape.parts[-1], 'v', link, depth, 'game.null')} end"
            if shape.kind is ValueKind.LIST:
                return f"list({value}, {item})"
            return f"map({value}, function(k) return {write(shape.parts[0], 'k')} end, {item})"
        if shape.kind is ValueKind.TUPLE:
            parts = (write(part, f"{value}[{at}]") for at, part in enumerate(shape.parts, 1))
            return f"list({{ {', '.join(parts)} }})"
        if shape.kind in WRITERS:
            return f"{WRITERS[shape.kind]}({value})"
        return f"write[{literal(shape.name)}]({value}, {depth})"

    def make(call):
        """An expression that gives the call's rows."""
        own, size = f"tables{member(call.table.identifier)}", len(call.table.key)
        parts = [
            f"read.{WRITERS.get(shape.kind, 'whole')}(words[{at}])" for at, shape in enumerate(call.shapes, 1)
        ]
        given = ", ".join(parts)
        if call.method == "between" and size > 1:
            given = ", ".join(f"{{ {', '.join(each)} }}" for each in (parts[:size], parts[size:]))
        if call.method in ("get", "floor", "translate"):
            return f"one.{call.method}({own}, {given})"
        return f"{own}{member(call.index.identifier if call.index else call.method)}({own}, {given})"

    write_reader("lua", system, folder)
    filters, tags = {"literal": literal, "member": member}, name_tags(reader, NAMING)
    driver = render(
        __package__,
        "driver.lua.jinja",
        filters,
        reader=reader,
        write=write,
        tags=tags,
        calls=calls_of(reader),
        make=make,
    )
    (folder / "driver.lua").write_text(driver, encoding="utf-8")
    return EveryLua(
        [toolchains.lua(name, folder).with_arguments(folder / "driver.lua") for name in toolchains.LUAS]
    )
