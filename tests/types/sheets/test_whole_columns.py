"""A column that is accepted whole has the values that its cells have when each is read alone."""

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


@pytest.mark.parametrize(
    ("loader", "options"),
    [("csv", {"delimiter": ","}), ("tsv", {"decimal": ",", "delimiter": "\t"}), ("xlsx", {})],
)
def test_a_whole_column_is_read_as_its_cells_are(monkeypatch, loader, options):
    monkeypatch.setattr(parts, "_MANY_CELLS", 2)
    chance = Random(1)
    columns = [
        (kind, chance.sample([*chance.choices(usual, k=3), odd], 4))
        for kind in KINDS
        for usual in USUAL
        for odd in (usual[0], *ODD)
    ]
    fields = ", ".join(f"v{n}: '{kind}'" for n, (kind, _) in enumerate(columns))
    system = system_of(f"Row: {{fields: {{{fields}}}}}")
    rows = [[f"v{n}" for n in range(len(columns))], *zip(*(cells for _, cells in columns), strict=True)]
    file = RawFile(loader, saved(loader, rows), {"header": 1, "comment": False, "quote": True, **options}, 1)

    def outcome():
        data, errors = loading.load(system, Named("Row"), file, loading.Records())
        return [repr(list(record.items())) for record in data], [
            (each.message, each.column) for each in errors
        ]

    whole = outcome()
    assert len(whole[0]) == 4
    monkeypatch.setattr(parts.TypedCell, "_plain_values", Cell._plain_values)
    assert whole == outcome()
