"""What a build says of translations, and what an export makes of their gaps."""

import pytest

import fsmr
from fsmr.translations.placeholders import differences
from harness import places

ICU = "{n, plural, one {a coin} other {# coins for {name}}}"


@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("{0} gold", "{0} oro", ""),
        ("{0} gold", "{0 oro", "broken left_out"),
        ("{0} gold", "0} oro", "broken left_out"),
        ("{0:N2} of {1}", "{1}: {0:N0}", ""),
        ("{} of {}", "{}", "left_out"),
        ("{name}", "{Name}", "unknown left_out"),
        ("{{name}}", "{{name}}!", ""),
        ("gold", "oro %s", "unknown"),
        ("%s has %d", "%2$d hat %1$s", ""),
        ("%s has %d", "%d hat %s", "unknown left_out"),
        ("%(who)s at %.1f", "%.2f: %(who)s", ""),
        ("50% sure, 5%% off", "50%ige 100 % sicher {n}%ig", "unknown"),
        ("50% sure, 5%% off", "50%ige 100 % sicher", ""),
        (ICU, "{n, plural, one {eine} few {# {name}} other {Münzen}}", ""),
        (ICU, "{n} for {name}", ""),
        (ICU, "{n, plural, one {eine} andere {# {name}}}", "broken"),
        (ICU, "{n, plural, one {eine} other {# {name}}", "broken"),
        (ICU, "{n, plural, one {eine} other {# {nome}}}", "unknown left_out"),
        ("<b>Hi</b>", "<b>Hallo", "broken"),
        ("<b>Hi</b>", "</b>Hallo<b>", "broken"),
        ("<b>Hi</b>", "<i>Hallo</i>", "unknown left_out"),
        ("<color=#f00>Hi</color><br>", "<color=#0f0>Hallo</color><br/>", ""),
        ("<Gold>Hi</>", "<Gold>Hallo", "broken"),
        ("<sprite=1> [b]Hi[/b]", "<sprite=1> Hallo", "left_out"),
        ("[Enter] <none> a < b", "[Eingabe] <keine> a < b", ""),
        ("Press [A] for [I]tems", "[B] für <S>achen", ""),
        ("Hi", "[b]Hallo", "broken unknown"),
        ("sad :-{", "traurig :-{", ""),
        ("deep", "{" * 5000, "broken"),
    ],
)
def test_placeholders(source, text, expected):
    assert " ".join(name for name, some in differences(source, text)._asdict().items() if some) == expected


def test_a_placeholder_left_out_is_a_warning_and_nothing_in_a_plurals_one(strings):
    sheet = "id,en,de\ncoins.one,{n} coin,eine Münze\ncoins.other,{n} coins,Münzen\n"
    [warning] = strings({"text.csv": sheet}).build().warnings
    assert (warning.line, warning.message) == (3, 'the "de" text of "coins.other" lacks {n}')
    broken = {"text.csv": "id,en,de\ngold,{0} gold,{0 oro\nhi,Hi,Hallo %s\n"}
    assert places(strings(broken).errors()) == [("text.csv", 2), ("text.csv", 3)]
    assert not strings(broken, placeholders=False).build().warnings


def test_each_language_needs_its_own_forms(strings):
    sheet = "id,en,ru,ja\nc.one,a coin,{n} a,\nc.other,{n} coins,{n} d,{n} j\nc.few,,{n} b,\n"
    project = strings({"text.csv": sheet}, ["en", "ru", "ja"])
    [warning] = project.build().warnings
    assert (warning.line, warning.message) == (3, '"ru" lacks 1 translation, such as that of "c.many"')
    project.write({"data/text.csv": sheet + "c.many,,{n} c,{n} k\n"})
    assert [each.message for each in project.build().warnings] == ['no number chooses "c.many" in "ja"']


def test_the_param_names_the_plurals_of_a_language_with_one_form(strings):
    files = {"text.csv": "id,ja,en\nn.c.other,{n} j,{n} coins\nn.c.one,,a coin\nmenu.other,o,Other\n"}
    assert places(strings(files, ["ja", "en"]).errors()) == [("text.csv", 3)]
    assert not strings(files, ["ja", "en"], plurals="n.*").build().warnings


def test_an_export_fills_no_form_with_one_for_other_numbers(strings):
    sheet = "id,en,de,ru,pl,ja\nc.one,a coin,,,{n} a,\nc.other,{n} coins,,,{n} d,{n} j\n"
    exports = {"game": {"format": "lmdb", "path": "dist"}}
    project = strings({"text.csv": sheet}, ["en", "de", "ru", "pl", "ja"], config={"exports": exports})
    assert "3 unrecorded translations" in project.cli("export", "config.yaml").stderr
    with fsmr.open(project.root / "dist") as tables:
        shipped = dict(tables["text"].items())
    forms = ("one", "few", "many", "other")
    assert {
        each: [shipped.get((each, f"c.{form}")) for form in forms] for each in ("de", "ru", "pl", "ja")
    } == {
        "de": ["a coin", None, None, "{n} coins"],
        "ru": ["{n} coins"] * 4,
        "pl": ["{n} a", "{n} d", "{n} d", "{n} d"],
        "ja": ["{n} j", None, None, "{n} j"],
    }


def test_a_greatest_length_holds_in_every_file(strings):
    files = {
        "en.csv": "id,en,max\nok,OK,4\nquit,Quit,\n",
        "de.csv": "id,de\nquit,Beenden\nok,Einverstanden\n",
    }
    project = strings(files, max_length="max")
    [warning] = project.build().warnings
    assert (warning.path, warning.line) == ("de.csv", 3)
    assert warning.message == 'the "de" text of "ok" has 13 characters, and may have 4'
    project.write({"data/en.csv": "id,en,max\nok,OK,13\nquit,Quit,\n"})
    assert not project.build().warnings
    project.write({"data/en.csv": "id,en,max\nok,OK,many\nquit,Quit,\n"})
    assert places(project.errors()) == [("en.csv", 2)]


def test_status_says_if_there_is_no_string_table(project):
    project.write({"data/items.yaml": "axe: 1"})
    project.config(jobs={"items": {"files": "items.yaml", "map": "entries"}})
    result = project.cli("translations", "status")
    assert (result.returncode, result.stdout) == (0, "")
    assert "no string table" in result.stderr
