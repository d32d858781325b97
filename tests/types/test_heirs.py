"""A struct that extends another."""

import pytest
from declared import system_of

import fsmr
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.report import ConfigError

CONFIG = """source: data
types: types.yaml
jobs:
  things: {files: "*", map: records, params: {key: id}, type: Thing}
"""


def test_an_heir_has_its_bases_fields_first_and_may_change_their_options():
    system = system_of("""
        Bow: {extends: Weapon, fields: {range: float, stack: {max: 5}}}
        Weapon: {extends: Thing, fields: {damage: int32, stack: {default: 1}}}
        Thing: {fields: {id: str, stack: {type: int32, default: 99, min: 1}}, separator: "/", doc: Any.}
        Junk: {extends: Thing}
    """)
    bow, thing, junk = (system.declarations[name] for name in ("Bow", "Thing", "Junk"))
    assert [(each.name, each.declared_in) for each in bow.fields] == [
        ("id", "Thing"),
        ("stack", "Thing"),
        ("damage", "Weapon"),
        ("range", "Bow"),
    ]
    stack = bow.fields[1]
    assert (stack.default, stack.min, stack.max) == (1, 1, 5)
    assert [stack.place(option)[1] for option in ("min", "default", "max")] == ["Thing", "Weapon", "Bow"]
    assert (bow.base, bow.separator, bow.doc) == ("Weapon", "/", None)
    assert [(each.default, each.max) for each in (thing.fields[1], junk.fields[1])] == [(99, None)] * 2


@pytest.mark.parametrize(
    ("lines", "line", "words"),
    [
        (["A: {extends: Thnig}"], 1, 'Did you mean "Thing"?'),
        (["A: {extends: [Thing]}"], 1, "extends must be text"),
        (["A: {extends: E}", "E: {enum: [a]}"], 1, "only a struct"),
        (["A: {extends: Thing, enum: [a]}"], 1, 'unknown key "extends"'),
        (["A: {extends: A}"], 1, "A -> A"),
        (["A: {extends: B}", "B: {extends: C}", "C: {extends: B}"], 3, "C -> B -> C"),
        (["A: {extends: Thing, fields: {id: int}}"], 1, 'Thing declares "id"'),
        (["A: {extends: Thing, fields: {n: {none: 0}}}"], 1, "cannot change its type"),
        (["A: {extends: Thing, fields: {ID: str}}"], 1, '"ID" is too like "id"'),
        (["A: {extends: Thing, fields: {count: int}}"], 1, '"count" is used twice'),
        (["A: {extends: Thing, fields: {n: {default: x}}}"], 1, "the default does not fit"),
        (["A: {extends: Thing, fields: {n: {max: 2}}}"], 1, "the default does not fit"),
        (["A: {extends: Thing, fields: {n: {max: 0}}}"], 1, "more than max"),
        (["A: {extends: Thing, fields: {n: {pattern: a}}}"], 1, "goes with text"),
        (["A: {extends: B}", "B: {fields: {a: {type: int, default: x}}}"], 2, "does not fit"),
        (["A: {extends: B, fields: {a: {min: 1}}}", "B: {fields: {a: Nope}}"], 2, "no type"),
        (["A: {extends: B}", "B: {fields: {a: int, A: int}}"], 2, "too like"),
        (["A: {extends: B}", "B: {fields: {a: A}}"], 2, "every A would have to hold another"),
    ],
)
def test_a_mistake_is_reported_once_where_it_is_written(project, lines, line, words):
    thing = "Thing: {fields: {id: str, n: {type: int, default: 5, min: 1, aliases: [count]}}}"
    project.write({"config.yaml": CONFIG, "types.yaml": "\n".join([*lines, thing])})
    with pytest.raises(ConfigError) as failure:
        read_config(str(project.root / "config.yaml"), Overrides())
    [error] = failure.value.errors
    assert (error.path, error.line) == ("types.yaml", line)
    assert words in f"{error.message} {error.hint}"


def test_heirs_in_a_union_share_a_unique_field_and_follow_their_base(project):
    types = """
        Base: {fields: {id: str, code: {type: int32, unique: true}, stack: {type: int32, default: %d}}}
        Sword: {extends: Base, fields: {damage: int32, code: {min: 1}}}
        Herb: {extends: Base}
        Thing: {union: {sword: Sword, herb: Herb}, tag: kind}
    """
    sheet = "id,kind,code,damage\na,sword,1,7\nb,herb,%d,\n"
    config = project.root / "config.yaml"
    for stack in (9, 8):
        project.write({"config.yaml": CONFIG, "types.yaml": types % stack, "data/a.csv": sheet % 2})
        fsmr.build(config)
        with fsmr.open(project.root / "build") as tables:
            row = [("kind", "sword"), ("id", "a"), ("code", 1), ("stack", stack), ("damage", 7)]
            assert list(tables["things"]["a"].items()) == row
    project.write({"data/a.csv": sheet % 1})
    with pytest.raises(fsmr.BuildError, match="code"):
        fsmr.build(config)
