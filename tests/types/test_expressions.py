"""Expressions give what a spreadsheet would, and a bad one is refused at its column."""

import pytest
from declared import system_of

from fsmr.config.model import ConfigText, Within
from fsmr.core.diagnostics import Failure
from fsmr.types.errors import invalid
from fsmr.types.expressions import BadExpression, Expression, Reported
from fsmr.types.model import Field, Named
from fsmr.types.syntax import parse_type

SYSTEM = system_of(
    """
    Tuning: {fields: {tax: float, steps: list<int>}}
    Level: {fields: {id: int, xp: int}}
    Row:
      fields:
        {name: str, min: int32, max: int32, weight: float32, spare: int?, rarity: Rarity, elements: Element,
         recipe: list<Cost>, item: ref<items>?, price: ref<prices>, effect: Effect, stock: "map<Rarity, int>",
         day: date, extra: any, level: ref<levels>?, class: str, größe: int}
    """,
    """
    tuning: {files: "*", map: records, single: true, type: Tuning}
    levels: {files: "*", map: records, params: {key: id}, type: Level}
    """,
)
ROW = {
    **{"name": "axe", "min": 12, "max": 9, "weight": 0.1, "spare": None, "rarity": "rare", "level": 0},
    **{"elements": ["ice"], "item": "ore", "price": ["mill", 2], "effect": {"kind": "heal", "target": "me"}},
    **{"recipe": [{"item": "ore", "count": 2}, {"item": "ore", "count": 0}], "stock": {"rare": 3}},
    **{"day": "2024-03-01", "extra": {"a": [1]}, "class": "tool", "größe": 2},
}
TABLES = {
    ("items", "ore"): {"id": "ore", "tags": ["raw"], "cost": {"item": "gone", "count": 7}},
    ("prices", ("mill", 2)): {"shop": "mill", "level": 2},
    ("tuning", 0): {"tax": 0.2, "steps": [5, 6]},
    ("levels", 0): {"id": 0, "xp": 40},
}


def follow(table, key):
    return TABLES.get((table, tuple(key) if isinstance(key, list) else key))


def parse(text, **options):
    return Expression(SYSTEM, text, Named("Row"), **options)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("min <= max", False),
        ("max(min, max) - min(min, max)", 3),
        (" 1 <\n max < min", True),
        ("7 / 2", 3.5),
        ("'a' if spare else None", None),
        ("2 ** 64 + 1", 18446744073709551617),
        ("2 ** (max - 10)", 0.5),
        ("weight + 0.2 == 0.3 and weight + 0.2 - 0.3 == 0 and not weight + 0.2 > 0.3", True),
        (
            "[round(2.5), round(-2.5), round(1250, -2), floor(4.35 * 100), ceil(1.1 * 100)]",
            [3, -3, 1300, 435, 110],
        ),
        ("round(1.005, 2)", 1.01),
        ("[0.3 // weight, 0.3 % weight]", [3.0, 0.0]),
        ("sum([weight, 0.2, -0.3])", 0.0),
        ("weight * 3 in [0.3] and weight * 3 in {0.3}", True),
        ("f'{name:>4} {weight * 3} {0.125:.2f} {spare or 0} {elements}'", ' axe 0.3 0.13 0 ["ice"]'),
        ("'common' < rarity < '007' and rarity in ('rare', 'common') and 'ice' in elements", True),
        ("max(rarity, '007')", "007"),
        ("{'common': 1, 'rare': 5}[rarity] + sum(stock[each] for each in stock)", 8),
        ("sum(c.item.cost.count * c.count for c in recipe)", 14),
        ("sum(c.count > 0 for c in recipe)", 1),
        ("item == 'ore' and price == ('mill', 2) and price.level == price[1]", True),
        ("level.xp if level else -1", 40),
        ("level and level.xp", 40),
        ("all([level]) and any(level for c in recipe)", True),
        ("(spare or 4) * tuning.steps[-1]", 24),
        ("spare is None or spare > 1", True),
        ("effect.kind == 'heal' and effect.gift is None", True),
        ("day < '2024-12-31'", True),
        ("int(extra['a'][0]) + int('4')", 5),
        ("row['class'][:2] + '-' * größe", "to--"),
        ("[each for each in {'b', name, 'c'} - set(item.tags)]", ["axe", "b", "c"]),
        ("sorted((c.count for c in recipe), reverse=True)", [2, 0]),
        ("len(set((c.item, c.count) for c in recipe))", 2),
        ("min((c.count for c in recipe if c.count > 5), default=-1)", -1),
    ],
)
def test_values(text, expected):
    assert repr(parse(text).evaluate(ROW, follow)) == repr(expected)


@pytest.mark.parametrize(
    ("text", "marked", "words"),
    [
        ("größe < mxa", "mxa", 'is not a field of Row Did you mean "max"?'),
        ("item.cost.cuont", "cuont", 'Did you mean "count"?'),
        ("f'{name} {nmae}'", "nmae", 'Did you mean "name"?'),
        ("rarity in ['common', 'rar']", "'rar'", 'not a name in Rarity Did you mean "rare"?'),
        ("'fier' in elements", "'fier'", '"fire"'),
        ("effect.kind == 'hael'", "'hael'", '"heal"'),
        ("effect.amount", "amount", "may be int or str"),
        ("day > '1.3.2024'", "'1.3.2024'", "not a date"),
        ("name + 1", "name + 1", "str and int"),
        ("min == '3'", "min == '3'", "cannot compare int with str"),
        ("extra + 1", "extra + 1", "int()"),
        ("sum(recipe)", "recipe", "list<Cost>, not a list of numbers"),
        ("name.__class__", "__class__", "str has no field"),
        ("row['__class__']", "__class__", "Row has no field"),
        ("name.upper()", "name.upper", "cannot call"),
        ("open('x')", "open", "cannot call"),
        ("(lambda: 1)", "lambda: 1", "cannot have"),
        ("[*elements]", "*elements", "cannot have"),
        ("", "", "cannot read"),
        ("min = 3", "=", "Compare with =="),
        ("=min * 2", "=", "no = in front"),
        ("rarity == rare", "rare", "written as text"),
        ("rarity == Rarity.rare", "Rarity", "written as text"),
        ("sum(recipe.count)", "count", "from each item"),
        ("sum(stock.values())", "stock.values", "A map gives its keys"),
        ("name.startswith('a')", "name.startswith", "Compare a part"),
        ("set(recipe)", "recipe", "recipe is list<Cost>"),
        ("min > 1 # or\n and max", "# or\n and max", "comment"),
        ("spare is true", "true", "True"),
        ("items", "items", "single"),
        ("min / 0", "0", "divides by zero"),
        ("9 ** 9 ** 9", "9 ** 9", "exponent"),
        ("1000 ** 1000", "1000 ** 1000", "too large"),
        ("name * 10 ** 9", "10 ** 9", "1,000,000 steps"),
        ("f'{min:999999999}'", "min", "wider than 100"),
        ("sum(1 for a in [0] * 9999 for b in [0] * 9999)", None, "1,000,000 steps"),
        ("[1 for a in stock for b in stock for c in stock for d in stock]", "d", "more than 3 deep"),
        ("-" * 60 + "1", None, "nested more than 50"),
        ("(" * 1000 + "1" + ")" * 1000, None, "cannot read"),
        ("1" * 5000, None, "longer than"),
    ],
    ids=lambda text: str(text)[:30],
)
def test_mistakes(text, marked, words):
    with pytest.raises(BadExpression) as caught:
        parse(text)
    error = caught.value
    assert words in f"{error.message} {error.hint}" and error.end <= len(text)
    assert marked in (None, text[error.start : error.end]) or text[error.start : error.end].endswith(marked)


@pytest.mark.parametrize(
    ("text", "words", "field"),
    [
        ("min + spare", "spare is None Guard it", ("spare",)),
        ("min / recipe[1].count", "recipe[1].count is 0", ("recipe", 1, "count")),
        ("recipe[min]", "has no item 12", ("recipe",)),
        ("max(c.count for c in recipe if c.count > 2)", "default=0", ("recipe",)),
        ("sum([spare])", "an item of [spare] is None", ("spare",)),
        ("min ** (max * 1000)", "too large", ()),
        ("1e308 * min > 1", "too large", ()),
        ("(-min) ** 0.5", "has no value", ("min",)),
        ("[name] * min ** 9", "1,000,000 steps", ("name",)),
        ("sum(1 for a in [0] * min ** 4 for b in [0] * min ** 4)", "1,000,000 steps", ("min",)),
    ],
)
def test_failures_at_a_row(text, words, field):
    with pytest.raises(Failure) as caught:
        parse(text).evaluate(ROW, follow)
    error = caught.value.first
    assert words in f"{error.message} {error.hint}"
    assert error.field == field


@pytest.mark.parametrize(
    "text", ["min == 1", "'ice' in elements", "sum(c.count for c in recipe)", "item.cost.item.id"]
)
def test_what_has_been_reported_is_no_second_error(text):
    with pytest.raises(Reported):
        parse(text).evaluate(ROW | {"min": invalid(), "elements": invalid(), "recipe": [invalid()]}, follow)


@pytest.mark.parametrize(
    ("text", "shown", "path"),
    [
        ("min <= max", "12 <= 9", ("min",)),
        ("tuning.tax * 3 > len(recipe)", "0.2 * 3 > 2", ("recipe",)),
        ("sum(c.count for c in recipe) == 100", "2 == 100", ("recipe", 0, "count")),
        ("all(c.count > 0 for c in recipe)", "0 > 0", ("recipe", 1, "count")),
        ("max(min, item.cost.count)", "max(12, 7)", ("min",)),
        ("spare and recipe[spare].count", "None and recipe[spare].count", ("spare",)),
    ],
)
def test_shown_with_values(text, shown, path):
    assert parse(text).with_values(ROW, follow) == (shown, path)


def test_what_it_uses_and_reads():
    text = "f'{größe}{größe}' and item.cost.count > tuning.tax and rarity == \"rare\" and item != 'ore'"
    expression = parse(text)
    assert [use[:3] for use in expression.uses] == [
        *[("field", "Row", "größe")] * 2,
        *[("field", "Row", "item"), ("field", "Item", "cost"), ("field", "Cost", "count")],
        *[("table", "tuning", "tuning"), ("field", "Tuning", "tax")],
        *[("field", "Row", "rarity"), ("member", "Rarity", "rare")],
        *[("field", "Row", "item"), ("key", "items", "ore")],
    ]
    assert all(text[use.start : use.end] == use.name for use in expression.uses)
    assert expression.fields == {"größe", "item", "rarity"}
    assert expression.reads == {("items", "cost"), ("tuning", "tax")}


def test_a_large_group_may_take_more_steps_but_not_their_square():
    group = {"rows": [ROW] * 30_000}
    assert parse("all(r.min in [12] * 50 for r in rows)", group_by=[]).evaluate(group, follow)
    with pytest.raises(Failure, match="4,000,000 steps"):
        parse("all(len(rows[1:]) for r in rows)", group_by=[]).evaluate(group, follow)


def test_a_message_about_a_group():
    message = parse("{rows[0].name}'s \\ {{x}} '{len(rows)}'", group_by=[], is_message=True)
    assert message.evaluate({"rows": [ROW]}, follow) == "axe's \\ {x} '1'"
    assert [message.text[use.start : use.end] for use in message.uses] == ["name"]


@pytest.mark.parametrize(
    ("text", "type", "expected"),
    [
        ("100 * 1.1", "int32", 110),
        ("min", "float", 12.0),
        ("1 / 3", "float32", 0.33333334),
        ("'rare' if min else 'common'", "Rarity", "rare"),
        ("{'acid', 'fire'}", "Element", ["fire", "acid"]),
        ("[c.item for c in recipe]", "list<ref<items>>", ["ore", "ore"]),
        ("(name, 2.0)", "ref<prices>", ["axe", 2]),
        ("spare", "int?", None),
        ("max / 2", "int", "f is 4.5, which is not a whole number"),
        ("min ** 9", "int32", "f is 5159780352, which is outside the range of int32"),
        ("name", "Rarity", 'f is "axe", which is not a name in Rarity'),
        ("spare", "int", "f cannot be None, which spare is"),
        ("spare + 1", "int", "f cannot be computed: spare is None"),
    ],
)
def test_results_for_a_field(text, type, expected):
    problems = []
    value = parse(text, field=Field("f", parse_type(type))).compute(ROW, follow, problems)
    assert repr(problems[0].message if value == invalid() else value) == repr(expected)


@pytest.mark.parametrize(
    ("text", "type"),
    [("name", "int"), ("min", "bool"), ("'rar'", "Rarity"), ("None", "int"), ("level", "ref<items>")],
)
def test_results_that_can_never_fit(text, type):
    with pytest.raises(BadExpression):
        parse(text, field=Field("f", parse_type(type)))


@pytest.mark.parametrize(
    "written", ["a == 'b' or b", "'a == ''b'' or b'", "\"a == 'b' or b\"", ">-\n  a == 'b'\n  or b"]
)
def test_a_place_within_a_text_of_the_config(written):
    content = f"k: {written}\n"
    span = ConfigText("config.yaml", content.encode()).span(("k", Within("a == 'b' or b", 12, 13)))
    last = content.splitlines()[-1]
    assert (span.line, span.column, span.end_column) == (
        content.count("\n"),
        last.rindex("b") + 1,
        last.rindex("b") + 2,
    )


@pytest.mark.parametrize("text", ["f'{spare}'", "f'{item if spare else None:>9}'", "str(spare)"])
def test_none_becomes_text_only_in_a_message(text):
    with pytest.raises(Failure, match="is None"):
        parse(text).evaluate(ROW, follow)
    assert parse("{spare}", is_message=True).evaluate(ROW, follow) == "None"


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("item != 'a' and 'b' == item.cost.item and name != 'c' and item != None", ["a", "b"]),
        ("item not in ('a', 'b', None) or level in {3: 1} or level == -1", ["a", "b", 3, -1]),
        (
            "'a' in [c.item for c in recipe] and any(c.item == ('b' if min else 'c') for c in recipe)",
            [*"abc"],
        ),
        ("{c.item for c in recipe} & {'a'} or {c.item for c in recipe} <= set(['b'])", ["a", "b"]),
        (
            "price == ('mill', 3) or price in [('mill', 4)] or (item, min) == ('a', 1)",
            [("mill", 3), ("mill", 4), "a"],
        ),
        ("{'a': 1}[item] and level < 100 and 'a' < item and (item or 'none') != 'none'", ["a"]),
    ],
)
def test_the_keys_that_references_are_held_against(text, keys):
    assert [each.key for each in parse(text, is_condition=True).keys] == keys
