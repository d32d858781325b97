"""Holds the checks of structs and jobs against the types: their expressions, and the fields they name."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fsmr.config.model import Config, Rule, Within, once_for_a_config
from fsmr.config.section import Section
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath
from fsmr.core.wording import show
from fsmr.types.expressions import Expression, WrittenKey, read_expression
from fsmr.types.model import (
    INT_RANGES,
    ListOf,
    MapOf,
    Named,
    Path,
    RefTo,
    Struct,
    Type,
    TypeSystem,
    required,
    without_list,
)
from fsmr.types.syntax import BadType, spell
from fsmr.types.system import type_at, type_system


class TypedRule(NamedTuple):
    rule: Rule
    type: Type | None  # of the rows, or the struct, that it is about. None in a job without one
    assertion: Expression | None
    message: Expression | None
    group_tables: Mapping[str, Sequence[str]]  # for each reference that it groups by, unless that may break

    @property
    def expressions(self) -> list[Expression]:
        return [each for each in (self.assertion, self.message) if each]

    @property
    def tables(self) -> set[str]:
        """Those whose rows it reads through references, or by name."""
        read = {table for each in self.expressions for table, _ in each.reads}
        return read.union(*self.group_tables.values())


def typed_rule(
    system: TypeSystem | None, rule: Rule, type: Type | None, at: Section | None = None
) -> TypedRule:
    """Mistakes go to `at`, which is the rule's place in the config."""
    if not (system and type):
        return TypedRule(rule, None, None, None, {})
    at = at or Section({}, (), "", [])
    group_by = rule.group_by
    if rule.unique or rule.sequence or rule.acyclic:
        group_by = [*(group_by or ()), *rule.unique]

    def read(key: str, text: str | None, **options: bool) -> Expression | None:
        return read_expression(system, at, (key,), text, type, group_by=group_by, **options) if text else None

    assertion = read("assert", rule.assertion, is_condition=True)
    children = (system.child(type, name) for name in (() if rule.unique else rule.group_by or ()))
    fields = [each.field for each in children if each and each.field and not each.field.is_warning]
    tables = {each.name: ref.tables for each in fields if isinstance(ref := required(each.type), RefTo)}
    return TypedRule(rule, type, assertion, read("message", rule.message, is_message=True), tables)


def rules_of_struct(system: TypeSystem, name: str) -> list[TypedRule]:
    """Its bases' first."""
    return [
        typed_rule(system, rule, Named(each.name)) for each in system.lineage(name) for rule in each.checks
    ]


def rules_in(config: Config, system: TypeSystem) -> Iterator[tuple[Path, Rule, Type, str | None]]:
    """Each that has a type: its place in the config, itself, that type, and its job if it has one."""
    for name, struct in system.declarations.items():
        for index, rule in enumerate(struct.checks if isinstance(struct, Struct) else ()):
            yield ("types", name, "checks", index), rule, Named(name), None
    for name, table in system.tables.items():
        for index, rule in enumerate(config.jobs[name].checks):
            yield ("jobs", name, "checks", index), rule, table.value, name


def expressions_in(config: Config, system: TypeSystem) -> Iterator[tuple[Path, Expression]]:
    """Of all formulas and rules, with their places in the config."""
    for field in (each for each in system.all_fields if each.compute):
        at = field.place("compute")
        yield at, Expression(system, str(field.compute), Named(at[1]), field)
    for at, rule, type, _ in rules_in(config, system):
        typed = typed_rule(system, rule, type)
        both = {"assert": typed.assertion, "message": typed.message}
        yield from (((*at, key), each) for key, each in both.items() if each)


@once_for_a_config
def written_keys(config: Config) -> list[tuple[Path, WrittenKey]]:
    return [
        ((*at, Within(expression.text, each.start, each.end)), each)
        for at, expression in expressions_in(config, type_system(config))
        for each in expression.keys
    ]


def check_rules(config: Config, system: TypeSystem) -> list[Diagnostic]:
    mistakes: list[Diagnostic] = []
    for place, rule, type, table in rules_in(config, system):
        section = Section({}, place, config.folder, mistakes)
        typed_rule(system, rule, type, section)
        for at, path in rule.paths:
            try:
                _check_path(system, type, at[0], FieldPath.parse(path), table)
            except BadType as error:
                section.wrong(at, error.message, error.hint)
    return mistakes


def _check_path(system: TypeSystem, row: Type, key: str, path: FieldPath, table: str | None) -> None:
    type = type_at(system, row, path)
    if any(_skips_list(system, row, path, size) for size in range(len(path))):
        raise BadType(f"{path} leads through a list", "Name an item by its number, or all by *.")
    item = type.key if isinstance(type, MapOf) else without_list(type)
    if key == "acyclic" and not (isinstance(item, RefTo) and table in item.tables):
        hint = f'Name a field of the type ref<{table}>, as in "parent" or "recipe.*.item".'
        raise BadType(f"{path} is {spell(type)}, and not a reference to {show(table)}", hint)
    if key == "sequence" and system.stored(type) not in INT_RANGES:
        raise BadType(f"{path} is {spell(type)}, and a sequence is of whole numbers")


def _skips_list(system: TypeSystem, row: Type, path: FieldPath, size: int) -> bool:
    if path[size] == "*" or path[size].isdecimal() or str(path) in system.fields_of(row):
        return False
    return isinstance(type_at(system, row, FieldPath(path[:size])), ListOf)
