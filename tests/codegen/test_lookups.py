"""What every language's reader must do with constants, indexes, ranges, overlays and translations."""

import os
import random
from dataclasses import replace

import pytest
from babel import Locale
from codegen.calls import Calls
from codegen.conformance import text
from codegen.samples import ROWS, SYSTEM, changed, with_field, with_rarities

from fsmr.types.model import Scalar
from packs import PLAIN_ITEM, resealed, system_of

BASE = ROWS | {"links": {}, "items": {}}
CHANGING = ("items", "numbers", "prices", "by_rarity", "blobs", "counts")


@pytest.fixture
def calls(driver):
    return Calls(driver)


def random_rows(generator, share):
    """About that share of all keys."""
    pick, texts = generator.choice, ["", "a", "a\0", "\uff5e", "😀"]

    def item(key):
        return PLAIN_ITEM | {
            **{"id": key, "rarity": pick(["rare", "common", "epic"]), "icon": pick([None, *texts])},
            "effect": pick([None, {"kind": "nothing"}, {"kind": "heal", "amount": 1}]),
            "grid": pick([None, [], [[1, 1], [None]], [[-2], [1, 2**40]]]),
            "blob": pick([b"", b"\xff"]),
        }

    def number(key):
        return ROWS["numbers"][0] | {"yes": pick([True, False]), "wide": pick([-(2**63), 0, 2**53 + 1])}

    every = {
        "items": {key: item(key) for key in range(-5, 25)},
        "numbers": {key: number(key) for key in (0, 1, 2, 2**53, 2**53 + 1, 2**63, 2**64 - 1)},
        "prices": {(name, key): pick([key, 99]) for name in texts for key in (-1, 0, 7)},
        "by_rarity": {key: [pick([1, 2])] for key in ("rare", "common", "epic")},
        "blobs": {(name, key): pick([name, b"x"]) for name in (b"", b"a", b"\xff") for key in (-(2**63), 3)},
        "counts": {key: {pick(texts): True} for key in range(0, 90, 9)},
    }
    return BASE | {
        name: {key: row for key, row in rows.items() if generator.random() < share}
        for name, rows in every.items()
    }


def edited(generator, rows):
    """Some rows are added, some changed, and some removed."""
    other = random_rows(generator, 0.3)
    return rows | {
        name: {key: row for key, row in rows[name].items() if generator.random() < 0.8} | other[name]
        for name in CHANGING
    }


def overlaid(rows, old, new):
    def table(name):
        kept = {key: row for key, row in rows[name].items() if key in new[name] or key not in old[name]}
        return kept | {key: row for key, row in new[name].items() if old[name].get(key, ...) != row}

    return {name: table(name) for name in rows}


def check(driver, calls, stacks):
    """Each is some files, and the rows that they must give."""
    asked = calls.sample(random_rows(random.Random(0), 1), 12)
    requests = [each for stack, _ in stacks for each in (("dump", *stack), calls.request(asked, *stack))]
    answers = driver.ask_all(requests)
    for (_, rows), dumped, called in zip(stacks, answers[::2], answers[1::2], strict=True):
        assert dumped == driver.expects(rows).dump()
        assert called == calls.expected(asked, rows)


def test_constants_are_their_keys(driver, calls):
    tables = [table for table in calls.reader.tables if table.constants]
    assert driver.ask("constants") == [
        [calls.value(table.key[-1], key) for key in SYSTEM.tables[table.name].constants.values()]
        for table in tables
    ]


def test_indexes_prefixes_and_ranges(driver, calls, files):
    versions = [random_rows(random.Random(1), share) for share in (1, 0.5, 0.1, 0)]
    check(driver, calls, [([files.pack(rows)], rows) for rows in versions])


def test_lookups_stay_right_once_they_are_warm(driver, calls, files):
    maps = {key: {f"k{at * key}": at % 2 == 0 for at in range(100)} for key in (1, 2, 3, 2**40)}
    every = random_rows(generator := random.Random(2), 1) | {"counts": maps}
    old = random_rows(generator, 0.7) | {"counts": maps}
    rows, pack = edited(generator, old), files.pack(old)
    asked = [each for each in calls.sample(every, 30) if each[0].method == "get"] * 20
    stacks = [([pack], old), ([pack, files.patch(pack, files.pack(rows))], rows)]
    answers = driver.ask_all([calls.request(asked, *stack) for stack, _ in stacks])
    assert answers == [calls.expected(asked, each) for _, each in stacks]


def test_through_patches_and_then_overlays(driver, calls, files):
    generator = random.Random(3)
    first = rows = random_rows(generator, 0.7)
    released = pack = files.pack(rows)
    stack, stacks = [pack], []
    for _ in range(3):
        old, pack = pack, files.pack(rows := edited(generator, rows))
        stacks.append((stack := [*stack, files.patch(old, pack)], rows))
    for step in range(4):  # each mod was made for the first release
        mod = edited(generator, first) | {"rules": {0: {"amount": step}}}
        rows = overlaid(rows, first, mod)
        stacks.append((stack := [*stack, files.overlay(released, files.pack(mod))], rows))
    check(driver, calls, stacks)


def test_an_index_orders_names_that_each_file_numbers_in_its_own_way(driver, calls, files):
    old = BASE | {"items": {key: PLAIN_ITEM | {"id": key, "rarity": "epic"} for key in (1, 3)}}
    added = {2: PLAIN_ITEM | {"id": 2, "rarity": "epic"}, 4: PLAIN_ITEM | {"id": 4, "rarity": "bold"}}
    rows, pack = old | {"items": old["items"] | added}, files.pack(old)
    asked = calls.sample(old, 2)
    patch = files.patch(pack, files.pack(rows, with_rarities("bold")))
    assert driver.ask(*calls.request(asked, pack, patch)) == calls.expected(asked, rows)


def test_a_new_first_name_of_an_enum_does_not_reorder_the_rows_that_have_none(driver, calls, files):
    def items(*keys):
        return BASE | {
            "marks": {key: {"id": key, "level": 1, "rarity": None if key else "epic"} for key in keys}
        }

    rows, pack = items(0, 1, 2, 3), files.pack(items(0, 1, 3))
    newer = files.pack(rows, with_rarities("bold"))
    asked = [(each, (1,)) for each in calls.all if each.table.name == "marks" and each.index][:1]
    # The last has an overlay from before the name was added.
    older = files.overlay(pack, files.pack(rows))
    stacks = [(pack, files.overlay(pack, newer)), (pack, files.patch(pack, newer))]
    stacks += [(files.pack(items(0, 1, 3), with_rarities("bold")), older)]
    answers = driver.ask_all([calls.request(asked, *stack) for stack in stacks])
    assert answers == [calls.expected(asked, rows)] * 3


def test_indexes_may_be_added_but_not_taken_away(driver, calls, files):
    def with_indexes(indexes):
        return files.pack(ROWS, changed(SYSTEM, tables=[replace(SYSTEM.tables["items"], indexes=indexes)]))

    own = SYSTEM.tables["items"].indexes
    more, none = (
        with_indexes((replace(own[0], fields=("added",), types=(Scalar.DATE,)), *own)),
        with_indexes(()),
    )
    check(driver, calls, [([more], ROWS), ([none, files.patch(none, more)], ROWS)])
    assert '"items"' in driver.ask("dump", none)


def test_overlays_must_fit_and_come_last(driver, files):
    first, second = (files.pack(ROWS | {"rules": {0: {"amount": amount}}}) for amount in range(2))
    overlay, strings = files.overlay(first, second), strings_pack(files, {("fr", "axe"): "Hache"})
    later = files.patch(strings, strings_pack(files, {("fr", "axe"): "La hache"}))
    for stack in [overlay], [first, overlay, files.patch(first, second)], [first, strings, later]:
        assert "patch" in driver.ask("dump", *stack)
    system = with_field(SYSTEM, "Heal", "amount", Scalar.INT64)
    other = files.overlay(*(files.pack(ROWS | {"rules": {0: {"amount": each}}}, system) for each in (1, 2)))
    assert "Heal.amount" in driver.ask("dump", first, other)


def strings_pack(files, strings, has_plurals=False):
    languages = tuple(dict.fromkeys(language for language, _ in strings))
    table = replace(SYSTEM.tables["strings"], languages=languages, has_plurals=has_plurals)
    return files.pack({"strings": strings}, system_of([], [table]))


def translations(calls, language, asked, *files):
    """A request for strings, each by its key, or its key and a number."""
    by_size = {len(each.shapes): each for each in calls.all if each[:2] == (strings_of(calls), "translate")}
    return calls.request([(by_size[len(parts)], parts) for parts in asked], *files, language=language)


def strings_of(calls):
    return next(table for table in calls.reader.tables if table.name == "strings")


def test_a_pack_of_strings_adds_its_languages(driver, calls, files):
    added = {("fr", "axe"): "Hache", ("de", "bow"): "Bogen"}
    stack, rows = [files.pack(), strings_pack(files, added)], ROWS | {"strings": ROWS["strings"] | added}
    languages = {"strings": ("en", "de", "fr")}
    assert driver.ask("dump", *stack) == driver.expects(rows, "", languages).dump()
    asked = [("axe",), ("bow",), ("bow", 2), ("none",)]
    answers = driver.ask_all([translations(calls, each, asked, *stack) for each in ("", "de", "fr", "ja")])
    texts = [("Axe", "Bow"), ("Axt", "Bogen"), ("Hache", "Bow"), ("Axe", "Bow")]
    assert answers == [[[text(axe)], [text(bow)], [text(bow)], []] for axe, bow in texts]
    # A field's text falls back on the first language too.
    filled = driver.expects(rows | {"strings": rows["strings"] | {("fr", "bow"): "Bow"}}, "fr", languages)
    at = sorted(SYSTEM.tables).index("items")
    assert driver.ask("links", "fr", *stack)["tables"][at] == filled.dump(links=True)["tables"][at]


def test_plurals_are_cldrs(driver, calls, files):
    rules = {each: Locale.parse(each).plural_form for each in ("en", "fr", "ru", "pl", "ar", "ja", "br")}
    strings = {
        (language, f"coins.{form}"): f"{language} {form}"
        for language, rule in rules.items()
        for form in ("other", *rule.tags)
    }
    strings |= {("en", "days.one"): "day", ("en", "days.other"): "days", ("pl", "days.other"): "dni"}
    stack = [files.pack(), strings_pack(files, strings, has_plurals=True)]
    numbers = [*range(1001), -1, -22, 10**6, 10**12 + 21]
    asked = [("coins", number) for number in numbers]
    answers = driver.ask_all([translations(calls, language, asked, *stack) for language in rules])
    assert answers == [[[text(f"{each} {rule(abs(n))}")] for n in numbers] for each, rule in rules.items()]
    # A missing form is the language's `other`. A missing plural is the first language's, by its own rule.
    answers = driver.ask_all([translations(calls, each, [("days", 21)], *stack) for each in ("pl", "ru")])
    assert answers == [[[text("dni")]], [[text("days")]]]


def test_a_faulty_index_or_overlay_cannot_crash_a_reader(driver, calls, files):
    generator = random.Random(4)
    rows = random_rows(generator, 0.2)
    system = changed(SYSTEM, tables=[replace(SYSTEM.tables["strings"], has_plurals=True)])
    mod = rows | {"items": edited(generator, rows)["items"], "strings": ROWS["strings"] | {("en", "a"): ""}}
    pack = files.pack(rows)
    content = files.overlay(pack, files.pack(mod, system)).read_bytes()
    asked = [each for each in calls.sample(mod, 2) if each[0].table.name == "items"]
    asked += [(each, ("a", 1)) for each in calls.all if each.method == "translate" and len(each.shapes) == 2]
    requests = []
    step = 1 if "FSMR_EVERY_BYTE" in os.environ else 4
    for at, byte in list(enumerate(content))[::step]:
        other = generator.choice([byte + 1, byte - 1, byte ^ 0x80, ~byte]) % 256
        spoiled = files.holding(resealed(content[:at] + bytes([other]) + content[at + 1 :]))
        requests.append(calls.request(asked, pack, spoiled))
    errors = sum(isinstance(answer, str) for answer in driver.ask_all(requests))
    assert len(requests) / 10 < errors < len(requests) * 9 / 10
