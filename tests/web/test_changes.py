"""The Changes page's old and new values."""

import pytest

from fsmr.core.keys import encode_key
from fsmr.core.values import pack
from fsmr.report import RowChange
from fsmr.web.site.build_changes import changed_row
from fsmr.workspace.columns import Typed


@pytest.mark.parametrize(
    ("start", "old", "new"), [("word " * 200, "11", "22"), (bytes(99), b"\x11", b"\x22")]
)
def test_a_late_change_in_a_long_value_is_shown(start, old, new):
    [field] = changed_row(RowChange(encode_key("k"), pack(start + old), pack(start + new)), 5, Typed()).fields
    assert (field.old[0].text[-2:], field.new[0].text[-2:]) == ("11", "22")
