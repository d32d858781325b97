"""Checks that generated readers give a project's rows, and its links' rows, as its store has them.

    PYTHONPATH=tests python -m codegen.read_back CONFIG PACK [LANGUAGE...]

PACK must be an export of all that the project has.
"""

import sys
import tempfile
from pathlib import Path

from codegen.calls import Calls
from codegen.conformance import Driver

import fsmr
from fsmr.config.model import CODE_LANGUAGES, Overrides
from fsmr.config.read import read_config
from fsmr.export.pack.from_types import untyped_table
from fsmr.types.model import TypeSystem
from fsmr.types.system import type_system


def read_back(config_path, pack, language, folder):
    """The number of rows that were compared."""
    config = read_config(str(config_path), Overrides())
    typed = type_system(config)
    with fsmr.open(config.output) as store:
        rows = {name: dict(table.items()) for name, table in store.items()}
    system = TypeSystem(
        typed.declarations, {name: typed.tables.get(name) or untyped_table(name) for name in rows}
    )
    driver = Driver.built(language, system, folder)
    answer, expected = driver.ask("links", "", pack), driver.expects(rows).dump(links=True)
    assert isinstance(answer, dict), answer
    for name, table, wanted in zip(sorted(rows), answer["tables"], expected["tables"], strict=True):
        is_equal = table == wanted  # apart from the assert, or pytest would show every row
        assert is_equal, f'{language} reads the table "{name}" differently'
    calls = Calls(driver)
    if asked := calls.sample(rows, 5):
        is_equal = driver.ask(*calls.request(asked, pack)) == calls.expected(asked, rows)
        assert is_equal, f"{language} finds other rows by an index or a range"
    return sum(map(len, rows.values()))


if __name__ == "__main__":
    for each in sys.argv[3:] or CODE_LANGUAGES.built_in:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{each}: {read_back(*sys.argv[1:3], each, Path(scratch)):,} rows are equal")
