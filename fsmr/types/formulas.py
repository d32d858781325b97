"""The formulas of a project's computed fields, and what they read."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from fsmr.config.section import Section
from fsmr.core.fields import part_at
from fsmr.core.graphs import cycles
from fsmr.core.wording import arrows
from fsmr.types.expressions import WHOLE_ROW, Expression, read_expression
from fsmr.types.model import Field, Named, Path, Struct, Type, TypeSystem


class Formula(NamedTuple):
    struct: Struct
    field: Field
    expression: Expression


class Formulas:
    """For the types of a config that has been checked."""

    def __init__(self, system: TypeSystem) -> None:
        self.system = system
        self.of_struct, self.within = cache(self._of_struct), cache(self._within)

    def _of_struct(self, struct: Struct) -> Mapping[str, Formula]:
        return {
            field.name: Formula(
                struct, field, Expression(self.system, field.compute, Named(struct.name), field)
            )
            for field in struct.fields
            if field.compute
        }

    def _within(self, type: Type) -> list[Formula]:
        """All that a value of this type may need, at any depth."""
        structs = self.system.reachable_structs([type])
        return [formula for struct in structs for formula in self.of_struct(struct).values()]

    def of_table(self, table: str) -> list[Formula]:
        return self.within(typed.value) if (typed := self.system.tables.get(table)) else []

    def reads(self, table: str) -> set[tuple[str, str]]:
        """The tables and fields that a table's formulas read in other rows."""
        return {read for formula in self.of_table(table) for read in formula.expression.reads}

    def fields_read(self, formula: Formula) -> list[tuple[Struct, str]]:
        """Those that it names, and all of each struct that it copies."""
        structs = self.system.declarations
        named = [(structs[use.owner], use.name) for use in formula.expression.uses if use.what == "field"]
        copied = self.system.reachable_structs([formula.field.type])
        found = [(struct, name) for struct, name in named if isinstance(struct, Struct)]
        return found + [(struct, field.name) for struct in copied for field in struct.fields]

    def is_computed(self, table: str, name: str) -> bool:
        """Whether a field of a table's rows is, or has a part that is."""
        row = self.system.tables[table].value
        if name == WHOLE_ROW:
            return bool(self.within(row))
        fields = (child.field for child in self.system.children(row, name))
        return any(field and (field.compute or self.within(field.type)) for field in fields)

    def at(self, table: str, row: Any, path: Path) -> tuple[Formula, Path] | None:
        """The formula that gives a row its value at a path, and the path of that field."""
        if not self.of_table(table):
            return None
        type = self.system.tables[table].value
        for depth, step in enumerate(path):
            if (child := self.system.child(type, step, part_at(row, path[:depth]))) is None:
                break
            if child.owner and (formula := self.of_struct(child.owner).get(step)):
                return formula, path[: depth + 1]
            type = child.type
        return None


@lru_cache(maxsize=4)
def formulas_of(system: TypeSystem) -> Formulas:
    return Formulas(system)


def check_formulas(system: TypeSystem, top: Section) -> None:
    for struct in (each for each in system.declarations.values() if isinstance(each, Struct)):
        places, needs = {}, {}
        for field in (field for field in struct.fields if field.compute):
            at = places[field.name] = field.place("compute")
            # An inherited formula is read in the struct that wrote it, so that its mistakes are told once.
            if expression := read_expression(system, top, at, str(field.compute), Named(at[1]), field=field):
                needs[field.name] = sorted(expression.fields)
        for _, cycle in cycles(needs):
            top.wrong(places[cycle[0]], f"{cycle[0]} is computed from itself: {arrows(cycle)}")
