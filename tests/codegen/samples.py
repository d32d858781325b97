"""The types that every driver is built for: those of `packs`, with awkward names and every kind of link."""

from dataclasses import replace

import packs
from fsmr.types.model import (
    Enumeration,
    Field,
    Flags,
    ListOf,
    MapOf,
    Member,
    Named,
    Nullable,
    RefTo,
    Scalar,
    Struct,
    TableIndex,
    TableType,
    TextIn,
    Union,
)
from packs import record, system_of

# If a piece of this escaped its comment, the code would not compile, or not without a warning.
DOC = (
    "Ends */ a /* comment \"\"\" or ''' <b> & </summary> ]]> {{ 1 }} \\N \\u12 \\\n"
    "#error no ??/\r@ts-expect-error\u2028)\x85)\x0c)\0 \u202e \ud800 \u9053 type: no\n"
    '@internal ends in "\\'
)
QUOTED = 'a"b\\c\n\u2028??/\u00e9{x}'
# Keywords, macros, names of runtimes, and what hides a type.
FIELDS = (
    "class",
    "int",
    "str",
    "self",
    "constructor",
    "to_string",
    "equals",
    "errno",
    "map",
    "2d",
    "道具",
    QUOTED,
)
MEMBERS = ("unknown", "unrecognized", "None", "NULL", "EOF", "infinity", "name", "1", "稀有", "a-b c", QUOTED)
# Each type, with the value that is most like null.
EMPTIEST = {
    "bool": (Scalar.BOOL, False),
    **{each.name.lower(): (each, 0) for each in (Scalar.INT32, Scalar.INT, Scalar.INT64, Scalar.UINT64)},
    **{each.name.lower(): (each, 0.0) for each in (Scalar.FLOAT32, Scalar.FLOAT)},
    **{"str": (Scalar.STR, ""), "date": (Scalar.DATE, "0001-01-01"), "bytes": (Scalar.BYTES, b"")},
    **{"list": (ListOf(Scalar.BYTES), []), "map": (MapOf(Scalar.STR, Scalar.BOOL), {})},
    "any": (Scalar.ANY, ""),
    **{"enum": (Named("Error"), "unrecognized"), "flags": (Named("Element"), [])},
    **{"struct": (Named("Nothing"), {}), "union": (Named("Effect"), {"kind": "nothing"})},
    **{"key": (RefTo(("blobs",)), [b"\xff", 2**63 - 1]), "text": (TextIn("words"), "hi")},
}


def ref(*tables):
    return RefTo(tables)


def members(names, values):
    return tuple(Member(name, value) for name, value in zip(names, values, strict=True))


def changed(system, *declarations, tables=(), without=()):
    """The system with these added, or put in the place of those of their names."""
    kept = [table for table in system.tables.values() if table.name not in without]
    return system_of([*system.declarations.values(), *declarations], [*kept, *tables])


def with_field(system, struct, name, type_):
    """The system with this field added or changed, or removed if the type is None."""
    declared = system.declarations[struct]
    fields = {each.name: each for each in declared.fields} | {name: type_ and Field(name, type_)}
    return changed(system, replace(declared, fields=tuple(filter(None, fields.values()))))


def indexed(name, constants, **indexes):
    """A table of `packs`, with each index's paths and their types."""
    made = (TableIndex(index, tuple(parts), tuple(parts.values())) for index, parts in indexes.items())
    return replace(packs.SYSTEM.tables[name], indexes=tuple(made), constants=constants)


SYSTEM = changed(
    packs.SYSTEM,
    Enumeration(
        "Error", (*members(MEMBERS, [-1, *range(9), 2**31 - 1]), Member("low", -(2**31), doc=DOC)), DOC
    ),
    Flags("Wide", members(["low", "sign", "top"], [1, 2**31, 2**63]), DOC),
    Union(
        "Table", "class", {"default": "Heal", "table": "Heal", "unrecognized": "道具", QUOTED: "Nothing"}, DOC
    ),
    record("道具", value=Scalar.INT32),
    record("Mark", id=Scalar.INT32, level=Scalar.INT32, rarity=Nullable(Named("Rarity"))),
    Struct(
        "Map",
        (
            *(Field(name, Named("道具") if name == "道具" else Scalar.INT32) for name in FIELDS),
            Field("error", Named("Error"), doc=DOC),
            Field("wide", Nullable(Named("Wide")), doc=" "),
            Field("table", ListOf(Named("Table"))),
        ),
        DOC,
    ),
    Struct(
        "Links",
        (
            Field("one", ref("items")),
            Field("many", Nullable(ListOf(ListOf(Nullable(ref("numbers")))))),
            Field("named", MapOf(Named("Rarity"), ref("by_rarity"))),
            Field("either", ref("items", "counts"), doc=DOC),
            Field("lost", ref("by_rarity"), is_warning=True),
            Field("loose", ListOf(ref("loose"))),
            Field("blob", ref("blobs")),
            Field("rules", ref("rules")),
            Field("lines", ListOf(TextIn("words"))),
        ),
    ),
    tables=[
        TableType("language", (Scalar.DATE, Named("Error")), Named("Map")),
        TableType(
            "marks",
            (Scalar.INT32,),
            Named("Mark"),
            indexes=(TableIndex("level", ("level", "rarity"), (Scalar.INT32, Named("Rarity"))),),
        ),
        TableType("links", (Scalar.INT,), Named("Links")),
        TableType("counts", (Scalar.INT64,), MapOf(Scalar.STR, Scalar.BOOL), constants={"low": -(2**63)}),
        TableType("open", (Scalar.INT,), Nullable(ListOf(Scalar.FLOAT32)), single=True),
        TableType("words", (Scalar.STR, Scalar.STR), Scalar.STR, languages=("de", "ja")),
        indexed(
            "items",
            dict(zip([*MEMBERS, "class", "items_key"], [-(2**31), *range(11), 2**31 - 1], strict=True)),
            rarity={"rarity": Named("Rarity")},
            same={"rarity": Named("Rarity")},
            cell={"grid.*": Scalar.INT, "blob": Scalar.BYTES},
            look={"effect.kind": Scalar.STR, "icon": Scalar.STR, "rarity": Named("Rarity")},
        ),
        indexed("numbers", {"top": 2**64 - 1}, yes={"yes": Scalar.BOOL, "wide": Scalar.INT64}),
        indexed("by_rarity", {"best": "epic"}),
        indexed("empty", {}),
        indexed("strings", {"axe": "axe", "odd": QUOTED}),
    ],
)

MAP = {
    **{name: {"value": 3} if name == "道具" else at for at, name in enumerate(FIELDS)},
    **{"error": QUOTED, "wide": ["low", "sign", "top"]},
    "table": [
        *({"class": name, "amount": len(name)} for name in ("default", "table")),
        *({"class": "unrecognized", "value": 4}, {"class": QUOTED}),
    ],
}
LINKS = {
    **{"one": 8, "many": [[2**64 - 1, None], []], "named": {"rare": "common", "epic": "rare"}, "either": 8},
    **{"lost": "rare", "loose": [7, ["7", 1]], "blob": [b"", -(2**63)], "rules": 0, "lines": ["hi"]},
}
ROWS = packs.ROWS | {
    "by_rarity": {"rare": [7], "common": [-4]},
    "language": {("2024-01-31", "unknown"): MAP, ("2024-01-31", "low"): MAP | {"wide": None, "table": []}},
    "links": {1: LINKS, 2: LINKS | {"many": None, "either": 2**32 + 8, "lost": "epic", "loose": []}},
    "marks": {},
    "counts": {2**32 + 8: {"b": True, "a": False}},
    "open": {0: [0.5]},
    "words": {("de", "hi"): "\ufeffHallo", ("ja", "hi"): "やあ"},
}


def with_rarities(*names):
    """The types, after Rarity has gained these."""
    known = SYSTEM.declarations["Rarity"]
    return changed(SYSTEM, replace(known, members=(*known.members, *map(Member, names, range(20, 30)))))
