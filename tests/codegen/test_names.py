import re

import pytest
from codegen.conformance import Driver
from codegen.samples import SYSTEM, changed, ref

from fsmr.codegen.language import generate
from fsmr.codegen.names import BadName, camel, pascal, snake, type_case
from fsmr.config.model import CODE_LANGUAGES
from fsmr.types.model import Enumeration, Member, Named, Scalar, TableType, TextIn, TypeSystem, Union
from packs import record, system_of

each_language = pytest.mark.parametrize("language", CODE_LANGUAGES.built_in)


def table_of(name, value):
    return TableType(name, (Scalar.INT,), value)


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("drop_rate", "drop_rate dropRate DropRate DropRate"),
        ("Drop rate (%)", "drop_rate dropRate DropRate DropRate"),
        ("maxHP", "max_hp maxHp MaxHp MaxHP"),
        ("NPCKind", "npc_kind npcKind NpcKind NPCKind"),
        ("slot_1_11", "slot_1_11 slot1_11 Slot1_11 Slot111"),
        ("稀有度", "稀有度 稀有度 稀有度 稀有度"),
    ],
)
def test_spellings(name, spellings):
    assert [spell(name) for spell in (snake, camel, pascal, type_case)] == spellings.split()


@each_language
def test_every_clash_is_refused_in_one_message(language):
    fields = {"drop_rate": Scalar.INT, "dropRate": Scalar.INT, "%": Scalar.INT, "size": Named("Size")}
    links = {"owner": ref("bad"), "owner_ref": Scalar.INT, "name": TextIn("strings"), "NameText": Scalar.STR}
    system = changed(
        SYSTEM,
        record("Bad", **fields, **links, other=Named("size")),
        Enumeration("Size", (Member("x-large", 0), Member("x_large", 1))),
        record("size"),
        tables=[table_of("bad", Named("Bad")), table_of("by-rarity", Scalar.INT)],
    )
    with pytest.raises(BadName) as raised:
        generate(language, system)
    lines = str(raised.value).splitlines()
    names = ["dropRate", "%", "owner_ref", "NameText", "x_large", "size", "by-rarity"]
    assert len(lines) == len(names)
    assert all(any(f'"{name}"' in line for line in lines) for name in names)


@pytest.mark.parametrize("language", ["python", "typescript", "lua"])
def test_a_tag_may_not_be_spelled_as_a_field(language):
    declared = [record("Heal", Kind=Scalar.INT), Union("Effect", "kind", {"heal": "Heal"})]
    with pytest.raises(BadName, match='the tag "kind" of Effect and field "Kind" of Heal'):
        generate(language, system_of(declared, [table_of("effects", Named("Effect"))]))


@each_language
def test_the_order_of_declarations_changes_nothing(language):
    turned = TypeSystem(dict(reversed(SYSTEM.declarations.items())), dict(reversed(SYSTEM.tables.items())))
    assert generate(language, turned) == generate(language, SYSTEM)


@each_language
def test_a_type_that_no_table_uses_leaves_no_trace(language):
    assert generate(language, changed(SYSTEM, record("Secret"))) == generate(language, SYSTEM)


@pytest.mark.parametrize("language", ["python", "typescript", "lua"])
def test_any_word_of_the_runtime_can_be_a_name(language, files, tmp_path):
    [text] = generate(language, system_of([], [])).values()
    found = sorted(set(re.findall(r"\b[A-Za-z][A-Za-z0-9_]*", text)))
    types = list({type_case(word): word for word in found if word[0].isupper()}.values())
    names = [*{camel(word).lower(): word for word in found}.values(), "道具"]
    # A table for each would be slow to compile, and only the members of `Tables` can clash with one.
    tables = [
        name for name in names if re.search(rf"(def|get|static|readonly) {name}\b", text) or name == "道具"
    ]
    declared = [
        *(record(name) for name in [*types, "道具"]),
        record("AllTypes", **{f"field{at}": Named(name) for at, name in enumerate([*types, "道具"])}),
        record("AllFields", **dict.fromkeys(names, Scalar.STR)),
    ]
    values = {"all_types": Named("AllTypes"), "all_fields": Named("AllFields")} | dict.fromkeys(
        tables, Scalar.INT
    )
    system = system_of(declared, [table_of(name, value) for name, value in values.items()])
    rows = {name: {1: 2} for name in tables} | {
        "all_types": {1: {field.name: {} for field in declared[-2].fields}},
        "all_fields": {1: {name: name for name in names}},
    }
    driver = Driver.built(language, system, tmp_path)
    assert driver.ask("dump", files.pack(rows, system)) == driver.expects(rows).dump()
