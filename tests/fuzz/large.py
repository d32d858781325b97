"""Has a small input read as a large one is: by stretches, by pages and by whole columns."""

import re
from contextlib import ExitStack
from unittest.mock import patch

from choosing import Reader

from fsmr.formats import LoadError, stretches
from fsmr.formats.sheets import delimited, editing, layout, records, sheet, xlsx_stretches
from fsmr.types.sheets import parts

from .targets import mutated


def patched(*settings):
    stack = ExitStack()
    for each in settings:
        stack.enter_context(patch.object(*each))
    return stack


def as_large(chance):
    return patched(
        (stretches, "_STRETCH_BYTES", chance.choice([1, 16, 64])),
        (sheet, "_FIRST_BLOCK_ROWS", first := chance.randint(2, 4)),
        (sheet, "_BLOCK_ROWS", chance.randint(first, 6)),
        (delimited, "_PIECE_BYTES", chance.randint(16, 200)),
        (xlsx_stretches, "_LARGE_SHEET_BYTES", 0),
        (records, "_PAGE", chance.randint(2, 4)),
        (editing, "_FEW_RECORDS", 0),
        (parts, "_MANY_CELLS", 1),
    )


def cell_by_cell():
    kinds = layout.UntypedCell, parts.TypedCell
    return patched(*((each, "_plain_values", layout.Cell._plain_values) for each in kinds))


def versions_of(content, chance):
    """It before and after a small edit, which in a workbook may be a blank row that moves the others."""
    line = chance.randint(2, 12)

    def moved(found):
        return b"%b%d" % (found[1], int(found[2]) + (int(found[2]) >= line))

    edited = re.sub(rb'( r="[A-Z]*)([0-9]{1,6})', moved, content) if chance.random() < 0.3 else content
    return [content, mutated(chance, content, content) if edited == content else edited, content]


def check_stretches(files, blocks, load, chance, may_doubt=False):
    """Read one after another by `blocks`, each version gives what `load` does, or both refuse it."""

    def outcome(load, file):
        try:
            return repr(load(file))
        except LoadError as error:
            return error

    with cell_by_cell():
        distinct = {file.content: file for file in files}
        whole = {content: outcome(load, file) for content, file in distinct.items()}
    reader = Reader(blocks)
    with as_large(chance):
        for file in files:
            found, expected = outcome(reader.load, file), whole[file.content]
            if isinstance(found, LoadError):
                assert may_doubt or isinstance(expected, LoadError), (found, file.content)
            else:
                assert found == expected, (found, expected, file.content)
