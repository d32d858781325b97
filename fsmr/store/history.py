"""The `build` entry of a store: which build last changed each table."""

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple


class History(NamedTuple):
    number: int = 0
    tables: Mapping[str, int] = MappingProxyType({})  # dropped ones too
    identity: str | None = None

    @classmethod
    def decode(cls, entry: Any) -> "History":
        match entry:
            case {"number": int(number), "tables": dict(tables)}:
                return cls(number, tables, entry.get("identity"))
        return cls()

    def encode(self) -> dict[str, Any]:
        return self._asdict() | {"tables": dict(self.tables)}

    def with_build(self, changed: set[str]) -> "History":
        number = self.number + bool(changed)
        tables = {**self.tables, **dict.fromkeys(sorted(changed), number)}
        return History(number, tables, self.identity or os.urandom(8).hex())

    def after(self, earlier: "History") -> "History":
        """As a reader sees it who knew another store before: the numbers go on, and every table changed."""
        if not earlier.number or not self.number:
            return self
        tables = dict.fromkeys(earlier.tables, earlier.number + 1)
        tables |= {name: earlier.number + number for name, number in self.tables.items()}
        return History(earlier.number + self.number, tables, self.identity)

    def changed_since(self, build: int) -> set[str]:
        # A number from the future was another store's.
        return {name for name, number in self.tables.items() if not number <= build <= self.number}
