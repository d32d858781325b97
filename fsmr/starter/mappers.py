"""This project's mappers. Each is given a parsed file, and yields (key, value) pairs."""

from collections.abc import Iterator

import fsmr


def sheet_rows(file: fsmr.File) -> Iterator[tuple[object, object]]:
    """Keys a row by its sheet and its `id`, or else its number: `fsmr get config.yaml sheets levels 2`."""
    sheet = file.path.rpartition(".")[0]
    for number, row in enumerate(file.data, 1):
        yield (sheet, row.get("id", number)), row
