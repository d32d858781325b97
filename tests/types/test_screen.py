"""What a screen accepts comes out as the plain way has it."""

import random
from copy import deepcopy

import pytest
from declared import system_of
from msgpack import ExtType, Timestamp

from fsmr.core.markers import INVALID
from fsmr.core.unpacking import unpack_rows
from fsmr.core.values import pack, unpack
from fsmr.formats.yaml.written import Written
from fsmr.types.completing import Completers
from fsmr.types.model import ListOf, Named, Scalar
from fsmr.types.reading import readers_of
from fsmr.types.scalars import Reading
from fsmr.types.screen import RecordScreen, RowScreen

SYSTEM = system_of(
    """
    Calm: {union: {heal: Heal, rest: Rest}, tag: kind}
    Rest: {fields: {amount: str, turns: {type: int32, default: 2}}}
    Lone: {union: {heal: Heal}, tag: kind}
    Box: {fields: {content: any}}
    Boxed: {union: {box: Box}, tag: kind}
    Row:
      fields:
        id: {type: int32, min: 0, max: 99.5}
        big: uint64?
        signed: {type: int64, default: 0}
        weight: {type: float?, min: 0}
        speed: {type: float, default: 1}
        small: float32?
        name: {type: str?, min: 1, max: 4}
        code: {type: str?, pattern: "[a-z]+"}
        slot: {type: int32?, none: -1}
        is on: {type: bool, default: true}
        blob: bytes?
        since: date?
        whatever: any
        perhaps: any?
        rarity: {type: Rarity, default: common}
        elements: Element
        sizes: {type: list<int?>, max: 3}
        some: {type: list<str>, min: 1}
        stock: map<int32, Cost>
        by_rarity: map<Rarity, any>
        cost: {type: Cost, default: {item: axe}}
        wish: ref<items>?
        counts: map<str, int>
        price: ref<prices>?
        calm: Calm?
        effects: list<Effect>
        lone: Lone?
        tree: Node?
        boxed: Boxed?
    """
)
SHORT = {"id": 1, "whatever": None, "some": ["a"]}
FULL = SHORT | {
    "big": 2**63 - 1,
    "signed": -(2**63),
    "weight": 2,
    "speed": -0.0,
    "small": 0.123456789,
    "name": "剑剑剑剑",
    "code": "ab",
    "slot": -1,
    "is on": False,
    "blob": b"\0",
    "since": "2024-02-29",
    "perhaps": {1: [float("nan"), b"x"]},
    "rarity": "007",
    "elements": ["ice", "fire"],
    "sizes": [1, None],
    "stock": {3: {"count": 2, "item": "axe"}},
    "by_rarity": {"rare": [1]},
    "cost": {"item": "bow"},
    "wish": "axe",
    "counts": {"a": 1},
    "price": ["inn", 1],
    "calm": {"amount": "1", "kind": "rest"},
    "effects": [{"kind": "say", "amount": "hi", "gift": ""}, {"kind": "heal", "amount": 1}],
    "lone": {"kind": "heal", "amount": 1},
    "tree": {"children": [{"item": "axe"}]},
}
STRANGERS = [
    *(None, True, 0, 1, -1, 99, 100, 2**31, 2**53, 2**63, 1.0, 1.5, 1e300, float("inf"), float("nan")),
    *("", "a", "ab\n", "hello", "1", "selten", "heal", "rest", b"", b"a"),
    *(
        [],
        [1, 2, 3, 4],
        ["a"],
        {},
        {"1": 1},
        {"amount": 1},
        {INVALID: True},
        {"!replace": 1},
        {"!unset": True},
    ),
]


def places_in(value):
    for step, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, step
        if isinstance(item, dict | list):
            yield from places_in(item)


def spoilt(chance, row=FULL):
    row = deepcopy(row)
    for _ in range(chance.randint(1, 2)):
        holder, step = chance.choice(list(places_in(row)))
        if (roll := chance.random()) < 0.2:
            del holder[step]
        else:
            holder["other" if roll < 0.25 and isinstance(holder, dict) else step] = deepcopy(
                chance.choice(STRANGERS)
            )
    return row


def accepted(type, rows):
    """Whether each is, once those that are have been compared."""
    completers, packed = Completers(SYSTEM), list(map(pack, rows))
    screened = RowScreen(SYSTEM, completers).completed(type, packed)
    for row, found in zip(packed, screened, strict=True):
        if found is not None:
            expected = completers.of(type)(unpack(row), problems := [])
            assert (found, problems) == (pack(expected), []), unpack(row)
    return [each is not None for each in screened]


def test_sound_rows_are_accepted_on_both_sides_of_one_that_is_not():
    assert accepted(Named("Row"), [FULL, SHORT, {}, SHORT, 7]) == [True, True, False, True, False]


def test_random_mistakes():
    chance = random.Random(1)
    assert 1000 < sum(accepted(Named("Row"), [spoilt(chance) for _ in range(8000)])) < 7000


@pytest.mark.parametrize("type", [Scalar.INT, Scalar.FLOAT, Scalar.STR, Scalar.ANY, ListOf(Scalar.STR)])
def test_rows_that_are_no_structs(type):
    assert any(accepted(type, STRANGERS))


def test_a_row_that_is_too_deep_is_left_to_have_its_error():
    def tree(depth):
        return {"children": [tree(depth - 1)]} if depth else {}

    assert accepted(Named("Node"), [tree(99), tree(100)]) == [True, False]


def test_rows_are_unpacked_in_part_unless_one_is_no_mapping():
    assert unpack_rows([pack(SHORT)] * 5000, ["id", "absent"]) == [{"id": 1}] * 5000
    assert unpack_rows([pack(SHORT), pack(7)] * 5000, ["id"]) == [SHORT, 7] * 5000


@pytest.mark.parametrize("extension", [Timestamp(5, 1), ExtType(3, b"a")])
def test_an_extension_type_stays_as_it_is(extension):
    rows = [{"id": [extension]}] * 5000
    assert unpack_rows(list(map(pack, rows))) == unpack_rows(list(map(pack, rows)), ["id"]) == rows
    rows = [SHORT | {"whatever": extension}, SHORT | {"boxed": {"kind": "box", "content": extension}}]
    assert accepted(Named("Row"), rows) == [True, False]


def test_a_record_that_passes_would_be_read_as_it_is():
    without_shape = {"slot", "since", "elements", "price", "effects", "lone"}
    sound = {name: value for name, value in FULL.items() if name not in without_shape} | {"perhaps": [1]}
    screen, read, chance = RecordScreen(SYSTEM), readers_of(SYSTEM).of(Named("Row")), random.Random(1)
    records = [sound, {}, *(spoilt(chance, chance.choice([sound, sound, FULL])) for _ in range(8000))]
    passed = [each for each in records if screen.needs_no_reading(Named("Row"), each)]
    assert passed[:2] == [sound, {}] and len(passed) > 1000
    for record in passed:
        found = read(deepcopy(record), (), reading := Reading())
        assert (repr(found) == repr(record) or found == record) and not reading.problems, record


def test_a_number_with_a_spelling_is_left_to_be_read():
    assert not RecordScreen(SYSTEM).needs_no_reading(Named("Row"), {"whatever": Written("007", 7)})
