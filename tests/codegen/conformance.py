"""Asks a driver, and works out from plain rows what it must answer. `drivers` gives the notation."""

import json
import struct
from array import array
from importlib import import_module

from msgpack import ExtType, Timestamp

from fsmr.codegen.model import describe
from fsmr.codegen.python import NAMING
from fsmr.core.keys import elements_of, encode_key
from fsmr.export.pack.schema import ValueKind

NAME_NEW_KEYS = ("python", "typescript", "lua")  # their maps cannot hold a key twice


def build_driver(language, system, folder):
    return import_module(f"codegen.drivers.{language}").build(system, folder)


class Driver:
    def __init__(self, language, system, program):
        self.language, self.system, self._program = language, system, program

    @classmethod
    def built(cls, language, system, folder):
        return cls(language, system, build_driver(language, system, folder))

    def ask_all(self, requests):
        """An answer for each request. An error is its text."""
        lines = "".join("\t".join(map(str, words)) + "\n" for words in requests)
        answers = [json.loads(line) for line in self._program.run(input=lines).splitlines()]
        assert len(answers) == len(requests)
        return [
            bytes.fromhex(each["error"][1:]).decode(errors="replace") if "error" in each else each
            for each in answers
        ]

    def ask(self, *words):
        return self.ask_all([words])[0]

    def expects(self, rows, language="", languages=None):
        return Expected(self.system, rows, language, languages, self.language)


def text(value):
    return "s" + value.encode().hex()


def real(value):
    return "f" + struct.pack(">d", value).hex()


class Expected:
    """What a reader of `system` gives for these rows, which may be of types that have grown since."""

    def __init__(self, system, rows, language, languages, code_language):
        self._reader, self._rows = describe(system, NAMING), rows
        declared = (*self._reader.enums, *self._reader.flags, *self._reader.structs, *self._reader.unions)
        self._types = {each.name: each for each in declared}
        self._has_one_number_type = code_language in ("typescript", "lua")
        self._finds_new_keys = code_language in NAME_NEW_KEYS
        self._languages = {table.name: table.languages for table in self._reader.tables} | (languages or {})
        self._available = list(dict.fromkeys(each for own in self._languages.values() for each in own))
        self._language = language or next(iter(self._available), "")

    def dump(self, links=False):
        return {
            "language": text(self._language),
            "languages": list(map(text, self._available)),
            "tables": [self._table(table, links) for table in self._reader.tables],
        }

    def find(self, other):
        def found(table, key):
            rows = self._rows[table.name]
            return [self._value(table.value, rows[key], False)] if key in rows else []

        tables = [table for table in self._reader.tables if not table.single]
        return [[found(table, key) for key in sorted(other[table.name], key=encode_key)] for table in tables]

    def _table(self, table, links):
        rows = self._rows[table.name]
        if table.single:
            return self._value(table.value, rows[0], links)
        found = []
        for key in sorted(rows, key=encode_key):
            parts = elements_of(key)
            shapes = table.key * len(parts) if table.has_open_key else table.key
            pairs = list(zip(shapes, parts, strict=True))
            is_found = self._finds_new_keys or all(
                self._member(shape, part).name for shape, part in pairs if shape.kind is ValueKind.ENUM
            )
            written = [self._value(shape, part, False) for shape, part in pairs]
            found.append([written, self._value(table.value, rows[key], links), is_found])
        return {"size": len(rows), "rows": found}

    def _member(self, shape, name):
        enum = self._types[shape.name]
        return next((each for each in enum.members if each.name == name), enum.unrecognized)

    def _value(self, shape, value, links, link=None):
        if value is None:
            return None
        match shape.kind:
            case ValueKind.LIST:
                return [self._value(shape.parts[0], item, links, link) for item in value]
            case ValueKind.MAP:
                key, item = shape.parts
                return [
                    [self._value(key, k, links), self._value(item, v, links, link)] for k, v in value.items()
                ]
            case _ if link:
                return self._linked(link, value)
            case ValueKind.TUPLE:
                return [self._value(part, item, links) for part, item in zip(shape.parts, value, strict=True)]
            case ValueKind.ENUM:
                return self._member(shape, value).value
            case ValueKind.FLAGS:
                return sum({self._member(shape, name).value for name in value})
            case ValueKind.STRUCT:
                return self._struct(self._types[shape.name], value, links)
            case ValueKind.UNION:
                union = self._types[shape.name]
                for position, variant in enumerate(union.variants):
                    if variant.name == value[union.tag]:
                        return [position, self._struct(variant.struct, value, links)]
                return [-1]
            case ValueKind.FLOAT32:  # in every language, the very number that the 32 bits are
                return real(array("f", [value])[0])
            case ValueKind.FLOAT:
                return real(value)
        return self._dynamic(value)

    def _struct(self, declared, row, links):
        return [
            self._value(field.shape, row[field.name], links, link)
            for field in declared.fields
            for link in (None, *(field.links if links else ()))
        ]

    def _linked(self, link, key):
        parts = list(key) if isinstance(key, list) else [key]
        if link.is_text:
            own = self._languages[link.table.name]
            parts.insert(0, self._language if self._language in own else own[0])
        rows, key = self._rows[link.table.name], tuple(parts) if len(parts) > 1 else parts[0]
        return self._value(link.table.value, rows.get(key) if link.may_miss else rows[key], False)

    def _dynamic(self, value):
        match value:
            case float():
                is_int = value.is_integer() and abs(value) < 2**53 and str(value) != "-0.0"
                return int(value) if is_int and self._has_one_number_type else real(value)
            case str():
                return text(value)
            case bytes():
                return "b" + value.hex()
            case ExtType():
                return {"ext": [value.code, "b" + value.data.hex()]}
            case Timestamp():
                return {"ext": [-1, "b" + value.to_bytes().hex()]}
            case list():
                return list(map(self._dynamic, value))
            case dict():
                return {"map": [[self._dynamic(key), self._dynamic(item)] for key, item in value.items()]}
        return value
