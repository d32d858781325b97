"""Types and rows that use all of the pack format, for tests of its readers."""

import struct
import zlib

from msgpack import ExtType

from fsmr.core.keys import encode_key
from fsmr.export.pack.from_types import schema_of, untyped_table
from fsmr.export.pack.writer import Content, write_file
from fsmr.types.model import (
    AssetIn,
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
    TableType,
    TextIn,
    TypeSystem,
    Union,
)


def record(title, /, **fields):
    return Struct(title, tuple(Field(name, type_) for name, type_ in fields.items()))


def system_of(declarations, tables):
    return TypeSystem({each.name: each for each in declarations}, {each.name: each for each in tables})


def write_pack(path, system, tables):
    """From rows that are in memory, in any order. Each is complete, as a store holds it."""
    rows = {name: sorted(table.items(), key=lambda row: encode_key(row[0])) for name, table in tables.items()}
    write_file(str(path), schema_of(system), {name: Content(rows[name]) for name in rows})


def resealed(content):
    """The bytes with a right size and checksum, as a faulty writer would leave them."""
    return (
        bytes(content[:12]) + struct.pack("<II", len(content), zlib.crc32(content[20:])) + bytes(content[20:])
    )


SYSTEM = system_of(
    [
        Enumeration("Rarity", (Member("rare", 5), Member("common", 1), Member("epic", 9))),
        Flags("Element", (Member("ice", 4), Member("fire", 1))),
        record("Heal", amount=Scalar.INT32),
        record("Chain", first=Nullable(Named("Effect")), rest=ListOf(Named("Effect")), note=Scalar.STR),
        record("Nothing"),
        Union("Effect", "kind", {"heal": "Heal", "chain": "Chain", "nothing": "Nothing"}),
        record(
            "Numbers",
            yes=Scalar.BOOL,
            small=Scalar.INT32,
            safe=Scalar.INT,
            wide=Scalar.INT64,
            unsigned=Scalar.UINT64,
            narrow=Scalar.FLOAT32,
            real=Nullable(Scalar.FLOAT),
        ),
        record(
            "Item",
            id=Scalar.INT32,
            name=TextIn("strings"),
            icon=Nullable(AssetIn("art")),
            added=Scalar.DATE,
            blob=Scalar.BYTES,
            rarity=Named("Rarity"),
            elements=Named("Element"),
            effect=Nullable(Named("Effect")),
            grid=Nullable(ListOf(ListOf(Nullable(Scalar.INT)))),
            parts=MapOf(RefTo(("items",)), Scalar.FLOAT),
            price=Nullable(RefTo(("prices",))),
            extra=Scalar.ANY,
        ),
    ],
    [
        TableType("items", (Scalar.INT32,), Named("Item"), ("id",)),
        TableType("numbers", (Scalar.UINT64,), Named("Numbers")),
        TableType("prices", (Scalar.STR, RefTo(("items",))), Nullable(Scalar.INT)),
        TableType("by_rarity", (Named("Rarity"),), ListOf(RefTo(("items",)))),
        TableType("blobs", (Scalar.BYTES, Scalar.INT64), Scalar.BYTES),
        TableType("empty", (Scalar.STR,), Named("Item")),
        TableType("rules", (Scalar.INT,), Named("Heal"), single=True),
        TableType("strings", (Scalar.STR, Scalar.STR), Scalar.STR, languages=("en", "de")),
        untyped_table("loose"),
    ],
)

PLAIN_ITEM = {
    **{"id": 0, "name": "axe", "icon": None, "added": "2024-02-29", "blob": b"", "rarity": "common"},
    **{"elements": [], "effect": None, "grid": None, "parts": {}, "price": None, "extra": None},
}
_HEAL = {"kind": "heal", "amount": -3}
_CHAIN = {"kind": "chain", "first": _HEAL, "rest": [{"kind": "nothing"}, _HEAL], "note": "inner"}
_NUMBERS = ("yes", "small", "safe", "wide", "unsigned", "narrow", "real")
ROWS = {
    "items": {
        -4: PLAIN_ITEM | {"id": -4},
        7: {
            **{"id": 7, "name": "bow", "icon": "icons/bow.png", "added": "1999-12-31", "blob": b"\0\xff"},
            **{"rarity": "rare", "elements": ["ice", "fire"]},
            "effect": {"kind": "chain", "first": _CHAIN, "rest": [_CHAIN], "note": "outer"},
            **{"grid": [[1, None], [], [-1]], "parts": {8: 0.5, -4: 2.0}, "price": ["ash", 7]},
            "extra": {"a": [1, -1.5, None, True, b"x"], 2: 2**64 - 1},
        },
        8: PLAIN_ITEM | {"id": 8, "rarity": "epic", "elements": ["fire"], "effect": _HEAL, "grid": []},
    },
    "numbers": {
        0: dict(zip(_NUMBERS, (False, -(2**31), 1 - 2**53, -(2**63), 0, -0.0, 5e-324), strict=True)),
        2**63: dict(zip(_NUMBERS, (True, 0, 0, -1, 2**63, 0.1, None), strict=True)),
        2**64 - 1: dict(
            zip(
                _NUMBERS,
                (True, 2**31 - 1, 2**53 - 1, 2**63 - 1, 2**64 - 1, 1.7014118e38, -1.7e308),
                strict=True,
            )
        ),
    },
    "prices": {("", 8): 0, ("ash", -4): None, ("ash", 7): 30, ("a\0", 7): 1, ("\uff5e", 7): 2, ("😀", 7): 3},
    "by_rarity": {"rare": [7], "common": [-4], "epic": []},
    "blobs": {(b"", -(2**63)): b"low", (b"\xff", 2**63 - 1): b""},
    "empty": {},
    "rules": {0: {"amount": 100}},
    "strings": {("en", "axe"): "Axe", ("en", "bow"): "Bow", ("de", "axe"): "Axt", ("de", "bow"): "Bögen"},
    "loose": {7: {"x": 1.0}, -1: None, "7": [], b"7": ExtType(5, b"e"), ("7", 1): "longer", (7, "a", b""): 1},
}
