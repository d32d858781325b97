"""A column that is accepted whole has the values that its cells have when each is read alone."""

import json
from datetime import date
from random import Random

import pytest
from declared import system_of

from fsmr.formats.content import RawFile
from fsmr.formats.sheets.layout import Cell
from fsmr.types import loading
from fsmr.types.model import Named
from fsmr.types.sheets import parts
from workbooks import saved

USUAL = [[0, 7, -12, 2**31 - 1], ["0", "7", "-12"], [0.5, -3, 2.25], ["1.250", "-0.5", "3"], ["a", "b c"]]
ODD = [
    *(2**31, -(2**31) - 1, 2**53, 2**63, 2**64, -1, 1.5, 1e300, True, date(2024, 1, 2)),
    *(
        "",
        " ",
        "\xa0",
        " 5",
        "007",
        "-0",
        "+1",
        "1,2",
        "1;2",
        "1e3",
        "1.0",
        "1_0",
        "٣",
        "true",
        "null",
        "[1]",
    ),
    *("!unset", " !unset", "#N/A", "a\r\nb", "nan", "9" * 400),
]
KINDS = ["int32", "int", "int64", "uint64", "float", "float32", "str", "int32?"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("loader", "options"),
    [("csv", {"delimiter": ","}), ("csv", {"delimiter": ",", "decimal": ","}), ("xlsx", {})],
)
def test_a_whole_column_is_read_as_its_cells_are(monkeypatch, kind, loader, options):
    monkeypatch.setattr(parts, "_MANY_CELLS", 2)
    chance = Random(1)
    kindred = USUAL[2:4] if "float" in kind else USUAL[4:] if kind == "str" else USUAL[:2]
    columns = [
        chance.sample([*chance.choices(usual, k=3), odd], 4) for usual in kindred for odd in (usual[0], *ODD)
    ]
    names = [f"v{n}" for n in range(len(columns))]
    system = system_of(json.dumps({"Row": {"fields": dict.fromkeys(names, kind)}}))
    content = saved(loader, [names, *zip(*columns, strict=True)])
    file = RawFile(loader, content, {"header": 1, "comment": False, "quote": True, **options}, 1)

    def outcome():
        data, errors = loading.load(system, Named("Row"), file, loading.Records())
        return [repr(record) for record in data], [(each.message, each.column) for each in errors]

    whole = outcome()
    assert len(whole[0]) == 4
    monkeypatch.setattr(parts.TypedCell, "_plain_values", Cell._plain_values)
    assert whole == outcome()
