"""Files with the kinds and bytes that a later writer may add within this version of the format."""

import re

from codegen.samples import ROWS, SYSTEM, with_field

from fsmr.export.pack import columns, writer
from fsmr.types.model import ListOf, Scalar
from packs import resealed


def with_unknown_kind(content, before):
    """Changes the kind that follows a pattern, which must occur once."""
    content, count = re.subn(b"(?s)(" + before + b").", b"\\1\x63", content)
    assert count == 1
    return resealed(content)


def test_an_unknown_kind_is_passed_over(driver, files):
    system = with_field(SYSTEM, "Numbers", "later", ListOf(Scalar.INT))
    rows = ROWS | {"numbers": {key: row | {"later": [1]} for key, row in ROWS["numbers"].items()}}
    content = with_unknown_kind(files.pack(rows, system).read_bytes(), b"\x05later.")
    assert driver.ask("dump", files.holding(content)) == driver.expects(ROWS).dump()


def test_an_unknown_kind_in_a_known_field_is_an_error(driver, files):
    content = with_unknown_kind(files.pack().read_bytes(), b"\x06narrow.")
    assert "Numbers.narrow" in driver.ask("dump", files.holding(content))


def test_bytes_at_the_end_of_any_block_are_passed_over(driver, files, monkeypatch):
    plain = files.pack()
    more = b"\0\0\xff\xff\xff"  # in a table, they follow its indexes and plurals
    monkeypatch.setattr(writer, "block", lambda *pieces: columns.block(*pieces, more))
    longer = files.pack()
    assert longer.stat().st_size > plain.stat().st_size + 300
    assert driver.ask("dump", longer) == driver.expects(ROWS).dump()
