"""Finding the references in many rows at once."""

from random import Random

import pytest
from declared import system_of

from fsmr.core.keys import encode_key
from fsmr.core.markers import INVALID
from fsmr.types.model import Named, RefTo
from fsmr.types.references import ReferenceFinder


@pytest.mark.parametrize("odd", [[], [1.5, {INVALID: True}, [], {"a": 1}]])
def test_no_row_that_names_a_wanted_key_is_passed_over(odd):
    fields = 'item: ref<items>?, price: ref<prices>?, name: text<strings>?, loot: "map<ref<items>, Cost>"'
    finder, chance = ReferenceFinder(system_of(f"Chest: {{fields: {{{fields}}}}}"), Named("Chest")), Random(3)

    def name(*others):
        return chance.choice([f"n{chance.randrange(300)}"] * 9 + [*others])

    rows = [
        {
            "item": name(None, *odd),
            "price": chance.choice([None, [name(), chance.randrange(300)]]),
            "name": name(None),
            "loot": {name(): {"item": name(), "count": 1} for _ in range(chance.randrange(3))},
        }
        for _ in range(200)
    ]
    keys = [b""] * len(rows)
    named = [{each.key for each in finder.in_row(b"", row)} for row in rows]
    for _ in range(20):
        wanted = {*chance.sample(sorted(set().union(*named)), 10), *[b""] * bool(odd)}
        expected = {number for number, some in enumerate(named) if some & wanted}
        found = set(finder.rows_naming(keys, rows, wanted))
        assert expected <= found
        assert len(found) < len(expected) + 50


@pytest.mark.parametrize("no_key", [True, 1.0])
def test_what_only_equals_a_key_is_not_taken_for_it(no_key):
    finder = ReferenceFinder(None, RefTo(("items",)))
    assert list(finder.in_rows([], [1, no_key])) == [(("items",), {encode_key(1), b""})]
