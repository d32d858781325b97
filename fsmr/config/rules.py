"""Reads the `checks` of a struct or a job. `fsmr.types.rules` holds them against the types."""

from collections.abc import Collection

from fsmr.config.model import Rule
from fsmr.config.section import Section, read_function, read_tables
from fsmr.core.wording import show

# Each kind of check, with the keys that go with it.
KINDS = {
    "assert": ("message", "at", "level", "group_by"),
    "unique": ("message", "at", "level", "group_by"),
    "sequence": ("message", "at", "level", "group_by"),
    "acyclic": ("message", "level"),
    "use": ("uses", "level"),
}
CHECK_KEYS = (*KINDS, "message", "at", "level", "group_by", "uses")
_OF_STRUCTS = ("assert", "message", "at", "level")
_QUOTE_HINT = 'An expression with "," or ": " in it needs quotes around all of it.'


def read_rules(owner: Section, tables: Collection[str] | None = None) -> list[Rule]:
    """`tables` are the config's, if the owner is a job. An empty rule keeps the place of a mistaken one."""
    given = owner.data.get("checks")
    if not isinstance(given, list | None):
        owner.wrong(("checks",), f"checks must be a list, not {show(given)}", 'Put "- " before each check.')
        return []
    rules = []
    for index, item in enumerate(given or ()):
        at, before = ("checks", index), len(owner.mistakes)
        if isinstance(item, str | dict):
            data = {"assert": item} if isinstance(item, str) else item
            rule = _read_rule(Section(data, (*owner.at, *at), owner.folder, owner.mistakes), tables)
        else:
            owner.wrong(at, f"a check is an expression or a mapping, not {show(item)}", "Put it in quotes.")
        if len(owner.mistakes) == before and rule in rules:
            owner.wrong(at, "the check is listed twice")
        rules.append(rule if len(owner.mistakes) == before else Rule())
    return rules


def _read_rule(check: Section, tables: Collection[str] | None) -> Rule:
    if pieces := [key for key in check.data if not (isinstance(key, str) and key.isidentifier())]:
        check.wrong((pieces[0],), f"YAML takes {show(pieces[0])} for a key", _QUOTE_HINT)
        return Rule()
    if not check.allow(CHECK_KEYS):
        return Rule()
    kinds = [kind for kind in KINDS if check.data.get(kind) not in (None, [])]
    if len(kinds) != 1:
        check.wrong((), 'a check has exactly one of "assert", "unique", "sequence", "acyclic" and "use"')
        return Rule()
    for key in check.data:
        if tables is None and key not in _OF_STRUCTS:
            check.wrong((key,), f'"{key}" is about a table', 'Move the check to the "checks" of a job.')
            return Rule()
        if key not in (*kinds, *KINDS[kinds[0]]):
            check.wrong((key,), f'"{key}" does not go with "{kinds[0]}"')
    rule = Rule(
        assertion=check.text("assert"),
        unique=check.distinct("unique"),
        sequence=check.text("sequence"),
        acyclic=check.text("acyclic"),
        use=read_function(check, "use"),
        uses=read_tables(check, "uses", tables or ()),
        group_by=check.distinct("group_by") if check.has("group_by") else None,
        message=check.text("message"),
        at=check.text("at"),
        is_warning=check.choice("level", ["error", "warning"]) == "warning",
    )
    for at, path in rule.paths:
        if at[0] != "acyclic" and "*" in path.split("."):
            check.wrong(at, f'"{at[0]}" takes one value of each row, so it cannot have "*"')
    return rule
