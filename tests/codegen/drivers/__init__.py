"""Programs that print all that a generated reader gives, through its public accessors.

Each language has a module here with `build(system, folder)`. It generates the reader and a driver for those
types, compiles both at the strictest settings, and returns the driver as a `toolchains.Program`.

A driver reads requests until its input ends, one to a line with tabs between the words, and answers each
with a line of JSON. FILES are the paths of a pack, its patches and its overlays.

    dump FILES            {"language": TEXT, "languages": [TEXT], "tables": [TABLE]}
    links LANGUAGE FILES  the same after setting the language, unless it is empty. Each field is followed by
                          its links, whose rows are written without their own
    threads FILES         [what `links` gives], from each of several threads that share one new `Tables`
    find OTHER FILES      for each table but single ones, and each key that it has in the pack OTHER:
                          [VALUE] if FILES have that key, or []
    constants             for each table that has constants, [the VALUE of each]
    calls LANGUAGE CALLS FILES
                          after setting the language as `links` does, [the result of each call]. CALLS has
                          ; between calls. Each is its position in `calls_of(reader)` and its arguments, with
                          spaces between them. Those are as below, without quotes, but a bool is 0 or 1.
                          A result is [the VALUE of each row]; for `get`, `floor` and `translate`, one or none

If the reader reports an error, the answer is {"error": TEXT}. So it is if structs nest over 100 deep,
as in a file with a cycle. Any other exception must end the driver.

Tables come in the order of `reader.tables`. A single one is its VALUE. Any other is
{"size": N, "rows": [[[KEY PARTS], VALUE, FOUND]]}, where FOUND says whether looking up that key gives
that value. Values are written so that no language needs a JSON library:

    None, bool, ints      null, true, -5
    float32, float        "f" and the 16 hex digits of its bits as a double
    str, date; bytes      "s" and the hex digits of its UTF-8 (this is TEXT); "b" and its hex digits
    enum, flags           its number; the TEXT of its name for a key that the enum does not list
    list, tuple, struct   [its items, parts or fields]
    map                   [[key, value]], with "lost" after an entry that its key does not find
    union                 [the variant's position as declared, its struct], or [-1] if it is unrecognized
    any                   as above, but a map is {"map": [[key, value]]}, an extension {"ext": [code, bytes]}
"""

from pathlib import Path
from typing import NamedTuple

from fsmr.codegen.language import generate
from fsmr.codegen.model import IndexCode, TableCode
from fsmr.export.pack.schema import Shape, ValueKind


class Call(NamedTuple):
    table: TableCode
    method: str  # get, with_prefix, between, floor, translate or index
    shapes: tuple[Shape, ...]  # of its arguments. `between` has the parts of one key, and then of the other
    index: IndexCode | None = None


def calls_of(reader):
    calls = []
    for table in (each for each in reader.tables if not each.single and not each.has_open_key):
        key = table.key
        calls += [Call(table, "get", key), Call(table, "floor", key), Call(table, "between", key + key)]
        calls += [Call(table, "with_prefix", key[:size]) for size in range(1, len(key))]
        for index in table.indexes:
            shapes = tuple(each.shape for each in index.parameters)
            calls += [Call(table, "index", shapes[: size + 1], index) for size in range(len(shapes))]
        for count in [(), (Shape(ValueKind.INT),)] if table.languages else ():
            calls.append(Call(table, "translate", (key[1], *count)))
    return calls


def write_reader(language, system, folder):
    for name, text in generate(language, system).items():
        Path(folder, name).write_text(text, encoding="utf-8")
