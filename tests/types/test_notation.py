"""Under a type, a new value is written so that it reads back, and as its neighbours are."""

import pytest
from declared import system_of

from fsmr.formats import Change, EditError
from fsmr.formats.content import RawFile
from fsmr.types import loading
from fsmr.types.loading import Entries, Records
from fsmr.types.model import Named

SYSTEM = system_of("""
Row:
  fields:
    id: str
    weight: float32
    price: {type: int?, none: -1, aliases: [cost]}
    rarity: Rarity
    elements: Element
    on: bool
    made: date
    icon: bytes
    tags: list<str>
    sizes: list<int>
    recipe: {type: list<Cost>, separator: ";"}
    stock: map<int32, Cost>
    effect: Effect
    shop: ref<prices>
""")


def document(loader, text, shape):
    return loading.document(SYSTEM, Named("Row"), RawFile(loader, text.encode(), {}, 1), shape)


@pytest.mark.parametrize(
    ("loader", "one", "other"),
    [
        ("yaml", "id: 004512", "id: 1.10"),
        ("yaml", "id: a", 'id: "1e3"'),
        ("yaml", "- weight: 2\n- weight: 3", "- weight: 0.1\n- weight: 3"),
        ("yaml", "- weight: 2.0\n- weight: 3.0", "- weight: 0.1\n- weight: 3.0"),
        ("toml", "price = -1", "price = 5"),
        ("json", '{"price": "7"}', '{"price": "8"}'),
        ("yaml", "- {id: a, cost: 1}\n- id: b", "- {id: a, cost: 1}\n- id: b\n  cost: 2"),
        ("yaml", "- rarity: selten\n- rarity: common", "- rarity: selten\n- rarity: selten"),
        ("yaml", "elements: fire|ice", "elements: fire|ice|acid"),
        ("yaml", "on: yes", "on: no"),
        ("json", '{"on": 1}', '{"on": 0}'),
        ("yaml", "made: 2024/01/02", "made: 2025/03/04"),
        ("toml", "made = 2024-01-02", "made = 2025-03-04"),
        ("json", "{}", '{"icon": "AAE="}'),
        ("yaml", "tags: a; b", "tags: a; c; b"),
        ("yaml", "tags: a\nsizes: 1", "tags: b\nsizes: 2"),
        ("json", '{"recipe": "ore:2;coal"}', '{"recipe": "ore:3;coal:4;tin:1"}'),
        ("yaml", "recipe: ['ore:2']", "recipe: ['ore:2', 'tin:3']"),
        ("yaml", "recipe: !replace ore:2", "recipe: !replace ore:2;tin:3"),
        ("yaml", "stock: {1: ore:2}", "stock: {1: ore:2, 2: tin:3}"),
        (
            "json",
            '{"stock": {"1": {"item": "a", "amount": 2}}}',
            '{"stock": {"2": {"item": "a", "amount": 2}}}',
        ),
        ("yaml", "tags: !append [a]", "tags: !append [a, b]"),
        ("yaml", "tags: [a]", "tags: !remove [b]"),
        ("json", '{"tags": {"!append": ["a"]}}', '{"tags": {"!append": ["a"], "!remove": ["b"]}}'),
        ("yaml", "effect: heal:5", "effect: say:hello"),
        ("yaml", "shop: inn:1", "shop: inn:2"),
    ],
)
def test_each_of_two_texts_is_edited_into_the_other(loader, one, other):
    for before, after in ((one, other), (other, one)):
        change = Change("set", (), document(loader, after, Records()).data)
        assert document(loader, before, Records()).edit([change]).content.decode() == after


@pytest.mark.parametrize(
    ("shape", "before", "change", "after"),
    [
        (Records("rows"), "rows: [{tags: a;b}]", ("set", ("rows", 0, "tags", 0), "x"), "rows: [{tags: x;b}]"),
        (Records(), "price: cheap", ("set", ("price",), 3), "price: 3"),
        (Records(), "tags: a;b", ("set", ("tags", 0), "x;y"), "tags:\n  - x;y\n  - b"),
        (
            Entries(SYSTEM.tables["prices"]),
            "a:1: {id: x}",
            ("set", (("b", 2), "id"), "y"),
            "a:1: {id: x}\nb:2: {id: y}",
        ),
    ],
)
def test_a_change(shape, before, change, after):
    assert document("yaml", before, shape).edit([Change(*change)]).content.decode() == after


def test_a_value_that_would_read_as_none_is_refused():
    with pytest.raises(EditError, match="means no value here"):
        document("yaml", "price: 1", Records()).edit([Change("set", ("price",), -1)])
