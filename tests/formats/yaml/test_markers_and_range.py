"""The tags that direct a merge, and numbers that a float cannot hold."""

import pytest

from fsmr import formats
from fsmr.formats.yaml import fast


def load(text, loader="yaml"):
    return formats.load(loader, text.encode(), {})


def test_markers():
    assert load("a: !replace [1]\nb: !replace 5\nc: !replace '5'\nd: !unset\ne: {f: !unset , g: 1}") == {
        "a": {"!replace": [1]},
        "b": {"!replace": 5},
        "c": {"!replace": "5"},
        "d": {"!unset": True},
        "e": {"f": {"!unset": True}, "g": 1},
    }


def test_unset_may_end_at_a_bracket_or_a_comma():
    assert load("{a: !unset, b: {c: !unset}}") == {"a": {"!unset": True}, "b": {"c": {"!unset": True}}}


def test_unset_inside_text_is_text():
    assert load("- &a '{b: !unset}'\n- a [!unset]") == ["{b: !unset}", "a [!unset]"]


def test_unset_takes_no_value():
    with pytest.raises(formats.LoadError, match="takes no value"):
        load("a: !unset 5")


@pytest.mark.parametrize(
    "text", ["1e4050", "-12E999", "1e-400", "00e400", "9" * 400 + ".0", f"0.{'0' * 400}1"]
)
@pytest.mark.parametrize("form", ["a: 1\ncolour: {}", "a: 1\nb: [x, {}]", "a: é\n{}: 1"])
def test_a_number_out_of_range(text, form):
    with pytest.raises(formats.LoadError) as failure:
        load(form.format(text))
    assert failure.value.first.line == 2
    assert "quotes" in failure.value.first.hint


def test_yaml_1_1_too():
    with pytest.raises(formats.LoadError, match="too large"):
        load("1.0e+4050", "yaml-1.1")


def test_what_is_in_range_or_is_text():
    found = load("[1e308, 5e-324, 0e0, 0.0, -.inf, '1e4050', a 1e4050, 1e4050f]")
    assert found == [1e308, 5e-324, 0.0, 0.0, float("-inf"), "1e4050", "a 1e4050", "1e4050f"]


def test_a_long_exponent_in_range_stays_with_the_fast_parser():
    assert fast.documents("a: 8e-105\nb: [1.5E+300, 1.2.3e400]\n") == [
        {"a": 8e-105, "b": [1.5e300, "1.2.3e400"]}
    ]


def test_a_bool_of_yaml_1_1_may_have_a_line_end():
    assert formats.load("yaml-1.1", b'a: !!bool "true\\n"', {}) == {"a": True}
    document = formats.document("yaml", b'a: "true\\n"\n', {})
    edited = document.edit([formats.Change("set", ("a",), "no")])
    assert formats.load("yaml", edited.content, {}) == {"a": "no"}
